"""A Normal or MvNormal variable as rows of a least-squares problem: mean − value, over the sd."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from scipy import sparse

from bayes_linreg.data.validation import Array
from bayes_linreg.solver.elimination import inverse_cholesky
from bayes_linreg.solver.expansion import (
    OFFSET,
    Expander,
    Expansion,
    Key,
    NotLinear,
    Sparse,
    dense,
)
from bayes_linreg.solver.graphs import Graph, Unreadable

Index: TypeAlias = NDArray[np.intp]
GraphValues: TypeAlias = Mapping[Graph | None, Array]  # each graph at each θ; None stands for 1


@dataclass(frozen=True, eq=False)
class Rows:
    """A(θ)·w + b(θ), as fixed columns that are each multiplied by a coefficient and a weight."""

    keys: list[Key]
    columns: sparse.csc_array

    @classmethod
    def of(cls, expansion: Expansion, size: int) -> Rows:
        every_row = np.arange(size, dtype=np.int32)
        places = [every_row[:0]]
        values = [np.empty(0)]
        for part in expansion.values():
            places.append(part.places.astype(np.int32) if isinstance(part, Sparse) else every_row)
            values.append(part.values if isinstance(part, Sparse) else np.ravel(part))
        ends = np.cumsum([len(x) for x in places], dtype=np.int32)
        contents = np.concatenate(values), np.concatenate(places), ends
        columns = sparse.csc_array(contents, shape=(size, len(expansion)))
        columns.eliminate_zeros()
        return cls(list(expansion), columns)

    def __len__(self) -> int:
        return self.columns.shape[0]

    @cached_property
    def weights(self) -> Index:
        """The weight that each column multiplies, or OFFSET."""
        return np.array([key.weight for key in self.keys], dtype=int)

    @cached_property
    def coefficients(self) -> list[Graph | None]:
        """The different coefficients among the keys."""
        return list(dict.fromkeys(key.coefficient for key in self.keys))

    @cached_property
    def which_coefficient(self) -> Index:
        """The position of each column's coefficient among `coefficients`."""
        positions = {coefficient: i for i, coefficient in enumerate(self.coefficients)}
        return np.array([positions[key.coefficient] for key in self.keys], dtype=int)

    def coefficients_at(self, values: GraphValues) -> Array:
        """The value of each of `coefficients`, with a column for each θ."""
        found = [values[coefficient] for coefficient in self.coefficients]
        return np.reshape(found, (len(found), len(values[None])))

    def at(self, values: GraphValues, n_weights: int) -> sparse.csr_array:
        """[A b] at the first θ."""
        multiples = self.coefficients_at(values)[self.which_coefficient, 0]
        places = np.arange(len(self.keys)), self.weights % (n_weights + 1)
        gather = sparse.csr_array((multiples, places), shape=(len(self.keys), n_weights + 1))
        return (self.columns @ gather).tocsr()

    def take(self, rows: Index | slice) -> Rows:
        return Rows(self.keys, self.columns[rows])

    def times(self, matrix: sparse.sparray) -> Rows:
        """These rows, multiplied on the left by a matrix."""
        return Rows(self.keys, (matrix @ self.columns).tocsc())


class Mixing(NamedTuple):
    """Standardised row `target` is the sum, over these entries, of factor × row `source`."""

    target: Index
    source: Index
    factor: Index  # a position in `Standardisation.factors`


class Standardisation(NamedTuple):
    """What standardises some rows, with a column for each θ."""

    factors: Array
    log_constant: Array  # of the normal density


@dataclass(frozen=True, eq=False)
class RowGroup:
    """Rows that share one sd, which is a function of θ. They can be compressed once for all θ."""

    rows: Rows  # already divided by their known factors
    spread: Graph | None
    log_known: Array  # the log of the known factor in each row's sd
    members: Index  # the rows' places in their variable
    observed: bool

    @property
    def can_compress(self) -> bool:
        return self.observed

    def mixing(self) -> Mixing:
        rows = np.arange(len(self.rows))
        return Mixing(rows, rows, np.zeros_like(rows))

    def standardisation(self, values: GraphValues) -> Standardisation:
        sd = values[self.spread]
        return Standardisation(1 / sd[None], self._log_constant - len(self.members) * np.log(sd))

    @cached_property
    def _log_constant(self) -> float:
        return -self.log_known.sum() - len(self.members) * np.log(2 * np.pi) / 2

    def without(self, member: int) -> RowGroup:
        """The same group without one row of its variable."""
        kept = np.flatnonzero(self.members != member)
        rows = self.rows.take(kept)
        return replace(self, rows=rows, log_known=self.log_known[kept], members=self.members[kept])


@dataclass(frozen=True, eq=False)
class UnequalRows(RowGroup):
    """Rows whose sds change in different ways with θ. `spread` has one for each."""

    @property
    def can_compress(self) -> bool:
        return False

    def mixing(self) -> Mixing:
        rows = np.arange(len(self.rows))
        return Mixing(rows, rows, rows)

    def standardisation(self, values: GraphValues) -> Standardisation:
        sds = values[self.spread].T[self.members]
        return Standardisation(1 / sds, self._log_constant - np.log(sds).sum(axis=0))


@dataclass(frozen=True, eq=False)
class CorrelatedRows(RowGroup):
    """Vectors whose covariances change shape with θ. `spread` is a stack of those matrices."""

    which_matrix: Index  # for each vector

    @property
    def can_compress(self) -> bool:
        return False

    def mixing(self) -> Mixing:
        return _triangular_mixing(self.which_matrix, len(self.rows) // len(self.which_matrix))

    def standardisation(self, values: GraphValues) -> Standardisation:
        inverse = inverse_cholesky(values[self.spread])
        log_dets = np.log(inverse.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)
        total = log_dets @ np.bincount(self.which_matrix)
        return Standardisation(inverse.reshape(len(inverse), -1).T, self._log_constant + total)


def _triangular_mixing(which_matrix: Index, size: int) -> Mixing:
    """Multiply each vector of this size by its own lower triangle, from a flattened stack."""
    i, j = np.tril_indices(size)
    starts = size * np.arange(len(which_matrix))[:, None]
    factor = which_matrix[:, None] * size**2 + i * size + j
    return Mixing((starts + i).ravel(), (starts + j).ravel(), factor.ravel())


@dataclass(frozen=True, eq=False)
class Term:
    """mean − value ~ N(0, spread), for one variable of the model."""

    name: str
    shape: tuple[int, ...]
    observed: Array | None
    residuals: Rows
    sds: Graph | None  # one for each row; None for an MvNormal
    groups: list[RowGroup]

    @property
    def broadcast(self) -> bool:
        """Whether the mean or the sd has made more rows than there are observations."""
        return self.observed is not None and self.observed.size != len(self.residuals)


def normal_groups(
    residuals: Rows, shape: tuple[int, ...], sd: Graph, observed: bool, expand: Expander
) -> list[RowGroup]:
    """Sort rows by the function of θ that their sd is a multiple of."""
    size = len(residuals)
    parts = {c: np.broadcast_to(x, shape).ravel() for c, x in _parts(sd, expand).items()}
    owners = sum(part != 0 for part in parts.values())
    if np.all(owners == 1) and all(np.all((x >= 0) & (x < np.inf)) for x in parts.values()):
        groups = []
        for coefficient, part in parts.items():
            members = np.flatnonzero(part)
            known = part[members].astype(float)
            rows = residuals if len(members) == size else residuals.take(members)
            if np.any(known != 1):
                rows = rows.times(sparse.diags_array(1 / known))
            groups.append(RowGroup(rows, coefficient, np.log(known), members, observed))
        return groups
    if set(parts) == {None}:
        raise Unreadable("does not have a positive, finite sd")
    each = pt.broadcast_to(sd, shape).ravel()
    return [UnequalRows(residuals, each, np.zeros(size), np.arange(size), observed)]


def multivariate_group(
    residuals: Rows,
    shape: tuple[int, ...],
    cov: Graph,
    cov_shape: tuple[int, ...],
    observed: bool,
    expand: Expander,
) -> RowGroup:
    """Decorrelate the rows now if θ only scales their covariance, and otherwise at each θ."""
    size = shape[-1]
    members = np.arange(len(residuals))
    matrices = np.arange(math.prod(cov_shape[:-2])).reshape(cov_shape[:-2])
    which_matrix = np.broadcast_to(matrices, shape[:-1]).ravel()
    parts = _parts(cov, expand)
    if len(parts) == 1:
        [(coefficient, known)] = parts.items()
        inverse = inverse_cholesky(known.astype(float).reshape(-1, size, size))
        if np.isfinite(inverse).all():
            target, source, factor = _triangular_mixing(which_matrix, size)
            whitening = sparse.csr_array((inverse.ravel()[factor], (target, source)))
            whitening.eliminate_zeros()
            sd = None if coefficient is None else pt.sqrt(coefficient)
            log_known = -np.log(whitening.diagonal())
            return RowGroup(residuals.times(whitening), sd, log_known, members, observed)
        if coefficient is None:
            raise Unreadable("does not have a positive definite covariance")
    stack = cov.reshape((matrices.size, size, size))
    return CorrelatedRows(residuals, stack, np.zeros(len(members)), members, observed, which_matrix)


def _parts(spread: Graph, expand: Expander) -> dict[Graph | None, NDArray]:
    """A spread as Σ coefficient × array, or nothing if it has no such form."""
    try:
        return {key.coefficient: dense(part) for key, part in expand(spread).items()}
    except NotLinear:
        return {}


def offsets(rows: Rows) -> list[Graph]:
    """The coefficients that enter with no weight."""
    return [c for c, weight in rows.keys if weight == OFFSET and c is not None]
