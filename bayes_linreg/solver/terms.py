"""A Normal or MvNormal variable as rows of a least-squares problem, compressed once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy.linalg import qr

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.solver.expansion import OFFSET, Expander, Expansion, NotLinear
from bayes_linreg.solver.graphs import Unreadable


@dataclass(frozen=True, eq=False)
class Rows:
    """[A(θ) b(θ)], where each column is a sum of fixed columns times coefficients."""

    keys: list[tuple[Any, int]]  # the coefficient and the weight of each fixed column
    columns: Array

    @classmethod
    def of(cls, expansion: Expansion, size: int) -> Rows:
        columns = np.empty((size, len(expansion)), order="F")
        for j, part in enumerate(expansion.values()):
            columns[:, j] = part.ravel()
        return cls(list(expansion), columns)

    @cached_property
    def _groups(self) -> dict[Any, tuple[list[int], Array]]:
        places: dict[Any, list[int]] = {}
        for i, (coefficient, _) in enumerate(self.keys):
            places.setdefault(coefficient, []).append(i)
        return {c: ([self.keys[i][1] for i in x], self.columns[:, x]) for c, x in places.items()}

    def at(self, values: Mapping[Any, Array], n_weights: int) -> Array:
        """points × rows × (weights + 1), given each coefficient's value at each point."""
        groups, fixed = dict(self._groups), np.zeros((len(self.columns), n_weights + 1))
        if None in groups:
            weights, fixed_columns = groups.pop(None)
            fixed[:, weights] = fixed_columns
        result = np.tile(fixed, (len(values[None]), 1, 1))
        for coefficient, (weights, columns) in groups.items():
            result[:, :, weights] += values[coefficient][:, None, None] * columns
        return result

    def compressed(self) -> Rows:
        """As few rows as give the same sum of squares, for any weights and coefficients.

        Rows that are only rounding error are dropped, so that an exact fit or a repeated column
        is exact here too, and an improper posterior is seen to be improper.
        """
        if not self.columns.size:
            return self
        sizes = norms(self.columns) + 1e-300
        R = qr(self.columns / sizes, mode="raw", overwrite_a=True, check_finite=False)[1]
        R, order = qr(R, mode="r", pivoting=True)
        rank = np.sum(np.abs(np.diag(R)) > EPS * max(16, np.sqrt(len(self.columns))))
        return replace(self, columns=R[:rank, np.argsort(order)] * sizes)


@dataclass(frozen=True, eq=False)
class Block:
    """Residuals that share a spread: a graph of θ for one sd, an sd a row, or covariances."""

    rows: Rows
    count: int  # of rows before compression
    spread: Any
    log_det: float = 0.0  # of the known factors that the rows were divided by

    def standardised(self, values: Mapping[Any, Array], n_weights: int) -> tuple[Array, Array]:
        """The rows in units of their sds, and the log of the normal density's constant."""
        rows, spread = self.rows.at(values, n_weights), values[self.spread]
        if spread.ndim == 1:
            rows, log_det = rows / spread[:, None, None], self.count * np.log(spread)
        elif spread.ndim == 2:
            rows, log_det = rows / spread[:, :, None], np.log(spread).sum(axis=1)
        else:
            rows, log_det = map(np.array, zip(*map(_decorrelated, rows, spread), strict=True))
        return rows, -log_det - self.log_det - self.count * np.log(2 * np.pi) / 2


def _decorrelated(rows: Array, cov: Array) -> tuple[Array, float]:
    """L⁻¹ × rows and log det L, where LLᵀ = cov. NaN if there is no such L."""
    try:
        L = np.linalg.cholesky(cov)
        solved = np.linalg.solve(L, rows.reshape(*cov.shape[:-1], -1))
    except np.linalg.LinAlgError:
        return np.full(rows.shape, np.nan), np.nan
    return solved.reshape(rows.shape), np.log(np.diagonal(L, axis1=-2, axis2=-1)).sum()


@dataclass(frozen=True, eq=False)
class Term:
    """value − mean ~ N(0, spread), for one variable of the model."""

    name: str
    shape: tuple[int, ...]
    observed: Array | None
    whole: Block  # every row, as the model has it
    blocks: list[Block]  # the same density in fewer rows, where the spread allows

    @property
    def broadcast(self) -> bool:
        """Whether the mean or the sd has made more rows than there are observations."""
        return self.observed is not None and self.observed.size != self.whole.count


def term(
    name: str,
    residuals: Rows,
    shape: tuple[int, ...],
    spread: Any,
    multivariate: bool,
    observed: Array | None,
    expand: Expander,
) -> Term:
    """`spread` is the graph of a Normal's sd, or of an MvNormal's covariance."""
    if not np.isfinite(residuals.columns).all():
        raise Unreadable("has NaN or an infinity in its values, or in the data for its mean")
    full = (*shape, shape[-1]) if multivariate else shape
    graph = pt.broadcast_to(spread, full)
    whole = Block(residuals, len(residuals.columns), graph if multivariate else graph.ravel())
    try:
        parts = {c: np.broadcast_to(part, full) for (c, _), part in expand(spread).items()}
    except NotLinear:
        return Term(name, shape, observed, whole, [whole])

    blocks = []
    if multivariate and len(parts) == 1:
        [(coefficient, cov)] = parts.items()
        columns, log_det = _decorrelated(residuals.columns, cov.astype(float))
        sd = None if coefficient is None else pt.sqrt(coefficient)
        blocks = [Block(replace(residuals, columns=columns), whole.count, sd, log_det)]
    elif not multivariate and np.all(sum(part != 0 for part in parts.values()) == 1):
        for coefficient, part in parts.items():  # each row's sd is a number times one coefficient
            chosen = np.flatnonzero(part)
            sds = part.ravel()[chosen].astype(float)
            rows = replace(residuals, columns=residuals.columns[chosen] / sds[:, None])
            blocks.append(Block(rows, len(sds), coefficient, np.log(sds).sum()))
    if not blocks or not all(np.isfinite(block.log_det) for block in blocks):
        if set(parts) <= {None}:
            what = "positive definite covariance" if multivariate else "positive, finite sd"
            raise Unreadable(f"does not have a {what}")
        blocks = [whole]
    elif observed is not None:
        blocks = [replace(block, rows=block.rows.compressed()) for block in blocks]
    return Term(name, shape, observed, whole, blocks)


def offsets(rows: Rows) -> list[Any]:
    """The coefficients that enter with no weight."""
    return [c for c, j in rows.keys if j == OFFSET and c is not None]
