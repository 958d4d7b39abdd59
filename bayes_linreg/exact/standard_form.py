"""Any Gaussian prior, turned into the isotropic one of ridge regression.

Write w = m₀ + Lu + Ff, where u ~ N(0, s²I) and f is flat. For each u the data fix the best f, so
f drops out, and what remains is a plain ridge regression on u. With a flat intercept and nothing
else, this is the familiar centring of X and y. Then u = Vv + (a part in the null space of X).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh, qr, solve_triangular

from bayes_linreg.assumptions import GaussianPrior
from bayes_linreg.data.columns import Columns
from bayes_linreg.data.factor import Factor, norms, triangulate
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.row_space import RowSpace, rounding_level, row_space

CANCELLED = 0.01  # 1 − ‖row of V‖² has lost two digits below this, so it is computed afresh


class Coordinates(NamedTuple):
    """Weights in three parts that are independent in the posterior, given σ and s."""

    row_space: Array  # v
    null_space: Array  # the rest of u, which keeps its prior N(0, s²I)
    flat: Array  # ε, the error of the flat weights, which is N(0, σ²I)


class Combinations(NamedTuple):
    """Each row stands for some cᵀw = offset + row_space·v + null_space·u + flat·ε."""

    offset: Array
    row_space: Array
    null_space: Array
    flat: Array

    def take(self, rows: slice | NDArray[np.intp]) -> Combinations:
        return Combinations(*(part[rows] for part in self))


class Basis(NamedTuple):
    """The columns of L and F together."""

    B: Array  # a matrix, or its diagonal
    flat: NDArray[np.bool_]  # which columns are F's
    condition: float  # their error, in units of rounding


@dataclass(frozen=True, eq=False)
class StandardForm:
    """w = m₀ + Bt, where the entries of t are u, apart from those that `flat` marks.

    Those are f = f̂ − Ku + R⁻¹ε, with f̂ `fitted`, K `slopes` and R `triangle`.
    """

    prior_mean: Array
    B: Array  # a matrix, or its diagonal
    flat: NDArray[np.bool_]
    fitted: Array
    slopes: Array
    triangle: Array
    factor: Factor  # of the ridge regression on u

    @classmethod
    def of(cls, prior: GaussianPrior, columns: Columns, factor: Factor) -> StandardForm:
        if prior.is_plain(columns):
            return cls._of_plain_ridge(prior, columns, factor)

        # The factor of the columns that f and u multiply, and of y − Xm₀.
        whole = factor.uncentred()
        B, flat, condition = _basis(prior, whole.lengths[:-1])
        A = _times(whole.R, B)
        z = whole.z - whole.R @ prior.mean
        T = triangulate(np.column_stack([A[:, flat], A[:, ~flat], z]))
        lengths = _times(whole.lengths[:-1], np.abs(B))
        z_length = whole.lengths @ np.append(np.abs(prior.mean), 1)

        # The data alone must determine f.
        k = prior.n_flat
        scaled = T[:k, :k] / np.where(lengths[flat] > 0, lengths[flat], 1.0)
        pivoted, order = qr(scaled, mode="r", pivoting=True)
        rank = np.sum(np.abs(np.diag(pivoted)) > condition * rounding_level(factor))
        if rank < k:
            raise _improper(columns.names, B, np.flatnonzero(flat)[order[rank:].max()])

        solved = solve_triangular(T[:k, :k], T[:k, k:])
        lengths = np.append(lengths[~flat], z_length)
        rest = Factor(factor.n_rows, False, 0 * lengths, T[k:, k:], factor.weight_sums, lengths)
        return cls(prior.mean, B, flat, solved[:, -1], solved[:, :-1], T[:k, :k], rest)

    @classmethod
    def _of_plain_ridge(
        cls, prior: GaussianPrior, columns: Columns, factor: Factor
    ) -> StandardForm:
        """Only the intercept can be flat, and the factor is centred already."""
        B = np.ones(len(prior.flat))
        if factor.intercept and not factor.n_rows:
            raise _improper(columns.names, B, 0)
        triangle = np.sqrt(factor.total_weight) * np.eye(prior.n_flat)
        means = np.tile(factor.centre, (prior.n_flat, 1))
        return cls(prior.mean, B, prior.flat, means[:, -1], means[:, :-1], triangle, factor)

    @cached_property
    def space(self) -> RowSpace:
        return row_space(self.factor)

    @property
    def n_flat(self) -> int:
        return len(self.triangle)

    @property
    def free_rows(self) -> int:
        """The rows that are left once each flat weight has used one."""
        return self.factor.n_rows - self.n_flat

    @property
    def nullity(self) -> int:
        """The number of directions of u that the data say nothing about."""
        return self.factor.n_columns - self.space.rank

    @property
    def log_constant(self) -> float:
        """The terms of the log evidence that hold neither σ nor s."""
        two_pi = self.free_rows * np.log(2 * np.pi)
        return float((self.factor.log_weights - two_pi) / 2 - self._log_det_triangle)

    @cached_property
    def log_volume(self) -> float:
        """The log Jacobian of the map from u and ε to w."""
        log_det = np.log(self.B).sum() if self.B.ndim == 1 else np.linalg.slogdet(self.B)[1]
        return float(log_det - self._log_det_triangle)

    @property
    def _log_det_triangle(self) -> float:
        return np.log(np.abs(np.diag(self.triangle))).sum()

    @cached_property
    def _null_slopes(self) -> Array:
        return self.space.null_part_of_data(self.slopes)

    def weights(self, v: Array, null_part: Array | None = None, flat: Array | None = None) -> Array:
        """w for each row v. The part of u in the null space and ε are 0, unless both are given."""
        u = self.space.expand(v)
        f = self.fitted - v @ self.space.coordinates(self.slopes).T
        if null_part is not None and flat is not None:
            u = u + null_part
            f = f - null_part @ self._null_slopes.T + solve_triangular(self.triangle, flat.T).T
        t = np.empty((*v.shape[:-1], len(self.flat)))
        t[..., ~self.flat] = u
        t[..., self.flat] = f
        return self.prior_mean + _times(t, self.B.T)

    def draw(self, v: Array, sigma: ArrayLike, s: ArrayLike, rng: np.random.Generator) -> Array:
        """w for each draw of v, with the other two parts drawn here."""
        u = np.reshape(s, (-1, 1)) * rng.normal(size=(len(v), self.factor.n_columns))
        flat = np.reshape(sigma, (-1, 1)) * rng.normal(size=(len(v), self.n_flat))
        return self.weights(v, self.space.null_part(u), flat)

    def coordinates(self, changes: Array) -> Coordinates:
        """The change in each part, for each row of changes in w."""
        t = changes / self.B if self.B.ndim == 1 else changes @ self._inverse.T
        u = t[..., ~self.flat]
        f = t[..., self.flat]
        flat = (f + u @ self.slopes.T) @ self.triangle.T
        return Coordinates(self.space.coordinates(u), self.space.null_coordinates(u), flat)

    @cached_property
    def _inverse(self) -> Array:
        units = norms(self.B, axis=1)
        return np.linalg.solve(self.B / units[:, None], np.diag(1 / units))

    def combinations(self, C: Array, *, like_data: bool = False) -> Combinations:
        """cᵀw for each row c. `like_data` says that they are rows of X, with its rounding error."""
        t = _times(C, self.B)
        on_u = t[:, ~self.flat]
        on_f = t[:, self.flat]
        through_u = on_u - on_f @ self.slopes
        if like_data:
            null_part = self.space.null_part_of_data(through_u)
        else:
            null_part = self.space.null_part(on_u) - on_f @ self._null_slopes
        flat = solve_triangular(self.triangle, on_f.T, trans="T", check_finite=False).T
        offset = C @ self.prior_mean + on_f @ self.fitted
        return Combinations(offset, self.space.coordinates(through_u), null_part, flat)

    def flat_columns(self, design: Array) -> Array:
        """The columns that f multiplies, for rows with an entry for each weight."""
        return _times(design, self.B)[:, self.flat]

    def single_weights(self, index: ArrayLike) -> Combinations:
        """The weights at these positions, as combinations."""
        index = np.asarray(index, dtype=int)
        picks = np.zeros((len(index), len(self.flat)))
        picks[np.arange(len(index)), index] = 1.0
        return self.combinations(picks)

    @cached_property
    def every_weight(self) -> Combinations:
        """All the weights. Only the length of each null part is kept, to avoid a d × d array."""
        count = len(self.flat)
        if self.B.ndim == 2 or self.space.V is None:
            return self.single_weights(np.arange(count))
        V = np.zeros((count, self.space.rank))
        V[~self.flat] = self.space.V
        null_share = 1 - np.sum(V**2, axis=1)
        every = Combinations(
            offset=self.prior_mean.copy(),
            row_space=V * self.B[:, None],
            null_space=(np.sqrt(null_share.clip(0)) * self.B)[:, None],
            flat=np.zeros((count, self.n_flat)),
        )
        index = np.flatnonzero(self.flat | (null_share < CANCELLED))
        afresh = self.single_weights(index)
        afresh = afresh._replace(null_space=norms(afresh.null_space, axis=1)[:, None])
        for whole, part in zip(every, afresh, strict=True):
            whole[index] = part
        return every


def _times(rows: Array, B: Array) -> Array:
    return rows * B if B.ndim == 1 else rows @ B


def _basis(prior: GaussianPrior, lengths: Array) -> Basis:
    """L and F for a prior. `lengths` are those of the columns of X."""
    proper = np.flatnonzero(~prior.flat)
    flat = prior.flat.copy()
    matrix = prior.cov if prior.precision is None else prior.precision
    if matrix is None:
        diagonal = np.ones(len(flat))
        diagonal[proper] = prior.times_root(diagonal[proper])
        return Basis(diagonal, flat, 1.0)

    # A precision may be singular, so its root comes from eigenvalues and not from Cholesky.
    units = np.sqrt(np.diag(matrix))
    values, vectors = eigh(matrix / units / units[:, None])
    power = 1 if prior.precision is None else -1
    vectors *= units[:, None] ** power
    k = prior.nullity
    L = vectors[:, k:] * values[k:] ** (power / 2)
    F, _ = qr(vectors[:, :k], mode="economic")

    # Any rotation of L will do. A triangular one keeps a dominant column out of the others.
    order = np.argsort(-lengths[proper] * norms(L, axis=1), kind="stable")
    L[order] = triangulate(L[order].T).T
    B = np.eye(len(flat))
    B[np.ix_(proper, proper)] = np.column_stack([F, L])
    flat[proper[:k]] = True
    return Basis(B, flat, values[-1] / values[k] if k else 1.0)


def _improper(names: tuple[str, ...], B: Array, j: int) -> InputError:
    single = B.ndim == 1 or np.count_nonzero(B[:, j]) == 1
    what = repr(names[j]) if single else "a direction that the penalty leaves free"
    return InputError(
        f"The posterior is improper: {what} has a flat prior, and the data do not determine it. "
        "There are too few rows, or its column is constant or a combination of other flat ones. "
        "Give it a proper prior, or leave it out."
    )
