"""Cut a regression down to the directions of w that the data determine: the row space of X."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack, qr, solve_triangular

from bayes_linreg.data.factor import Factor, norms, triangulate
from bayes_linreg.data.validation import EPS, Array

SAFELY_INVERTIBLE = 1e-8  # a least singular value so far above rounding that no pivoting is needed
LIKE_UNITS = 1e3  # columns whose lengths differ by less lose at most three digits in a plain QR
UNDERFLOWING = np.finfo(float).tiny / EPS  # a column this short has lost digits to underflow


class Dependence(NamedTuple):
    """How the columns depend on one another: X = X[:, independent] @ coefficients."""

    independent: NDArray[np.intp]
    coefficients: Array


@dataclass(frozen=True, eq=False)
class RowSpace:
    """‖y − Xw‖² = ‖z − Zv‖² + residual², with v = Vᵀw and Z an invertible triangle.

    The columns of V are an orthonormal basis of X's row space. In the null space the likelihood
    is flat: ML and ridge put zero there, and the posterior keeps the prior. So duplicate columns
    and d > n need no formulas of their own, and the cost follows the rank.
    """

    Z: Array
    z: Array
    residual: float
    V: Array | None  # None stands for the identity, when X has full column rank
    rounding: Array | float = 0.0  # how far rounding may have moved each column
    dependence: Dependence | None = None  # known if the rank was found by pivoting

    @property
    def rank(self) -> int:
        return len(self.z)

    def expand(self, v: Array) -> Array:
        """Vv, for each row v."""
        if self.V is None:
            return v
        if v.ndim == 1:  # waking NumPy's threads beside SciPy's would cost more than the product
            return np.einsum("ij,j", self.V, v)
        return v @ self.V.T

    def coordinates(self, x: Array) -> Array:
        """Vᵀx, for each row x."""
        return x if self.V is None else x @ self.V

    def null_part(self, x: Array) -> Array:
        """The part of each row x that lies in X's null space."""
        for _ in range(2):  # once would leave rounding in the weight of a huge column
            x = x - self.expand(self.coordinates(x))
        return x

    @np.errstate(over="ignore", invalid="ignore")  # only in rows that are swamped
    def null_part_of_data(self, x: Array) -> Array:
        """`null_part` for rows like those of X, without what is only their rounding error.

        The prior's sd multiplies this part, so beside a column near 1e19 that error would
        be taken for uncertainty.
        """
        if self.V is None:
            return np.zeros_like(x)
        if self.dependence is None:
            rest = self.null_part(x)
            return self.null_part(np.where(np.abs(rest) > np.max(self.rounding), rest, 0.0))

        independent, coefficients = self.dependence
        rest = x - x[:, independent] @ coefficients
        terms = np.abs(x[:, independent]) @ np.abs(coefficients)
        inherited = np.asarray(self.rounding)[independent] @ np.abs(coefficients)
        rest[np.abs(rest) <= self.rounding + inherited + 4 * EPS * terms] = 0.0
        # A new row may be large in a column that is tiny in the data, as a distant basis function
        # is. The subtraction then swamps the row, so that row is projected as it stands.
        swamped = terms.max(axis=1) > LIKE_UNITS * np.abs(x).max(axis=1)
        rest[swamped] = x[swamped]
        return self.null_part(rest)

    def null_coordinates(self, x: Array) -> Array:
        """Each row x along an orthonormal basis of the null space, which is never formed."""
        if self.V is None or not self.rank or not x.size:
            return x[..., self.rank :]
        columns = x.reshape(-1, x.shape[-1]).T
        workspace = 64 * columns.shape[1]
        rotated = lapack.dormqr("L", "T", *self._reflections, columns, workspace)[0]
        return rotated.T.reshape(x.shape)[..., self.rank :]

    @cached_property
    def _reflections(self) -> tuple[Array, Array]:
        return qr(self.V, mode="raw")[0]


def rounding_level(factor: Factor) -> float:
    """How far rounding may have moved a column, as a share of its length."""
    return EPS * (16 + len(factor.triangle) + np.sqrt(factor.n_rows))


def unless_rounding(length: float, factor: Factor) -> float:
    """The length of some part of y, or 0 if rounding alone could have made it.

    Otherwise an exact fit would seem to have σ = 1e-16, and would hide an improper posterior.
    """
    rounding = rounding_level(factor) * factor.lengths[-1]
    return float(length) if length > rounding else 0.0


def row_space(factor: Factor) -> RowSpace:
    """The row space of a factor. Rank is judged on unit columns, so their units do not matter."""
    R = factor.R
    lengths = np.where(factor.lengths[:-1] > 0, factor.lengths[:-1], 1.0)
    k = min(R.shape)
    if k and _safely_invertible(R[:k, :k] / lengths[:k]):
        if k == factor.n_columns:
            return _full_rank(factor)
        if lengths.max() < LIKE_UNITS * lengths.min():  # wide data, where Rᵀ = VU will do
            V, U = _thin_qr(R.T)
            space = _triangular(U.T, factor.z, 0.0, V)
            return replace(space, rounding=rounding_level(factor) * lengths)
    return _by_pivoting(factor, lengths)


def _full_rank(factor: Factor) -> RowSpace:
    d = factor.n_columns
    return RowSpace(factor.R[:d], factor.z[:d], float(norms(factor.z[d:])), None)


def _safely_invertible(T: Array) -> bool:
    """Whether LAPACK's estimate of 1/‖T⁻¹‖ leaves no need for the slower, pivoted QR."""
    reciprocal_condition, _ = lapack.dtrcon(T)
    return bool(reciprocal_condition * np.abs(T).sum(axis=0).max() > SAFELY_INVERTIBLE)


def _thin_qr(A: Array) -> tuple[Array, Array]:
    """As `scipy.linalg.qr` for a tall A, but quicker, and with only one copy."""
    k = A.shape[1]
    Y, T, _ = lapack.dgeqrt(k, A)  # Q = I − YTYᵀ, and U lies on top of Y
    U = np.triu(Y[:k])
    Y[:k] = np.tril(Y[:k], -1) + np.eye(k)
    Q = blas.dtrmm(-1.0, blas.dtrmm(1.0, T, Y[:k].T), Y, side=1, overwrite_b=True)
    Q[:k] += np.eye(k)
    return Q, U


def _by_pivoting(factor: Factor, lengths: Array) -> RowSpace:
    rounding = rounding_level(factor)
    lengths = np.where(lengths > UNDERFLOWING, lengths, 1.0)  # such a column then counts as zero
    Q, T, order = qr(factor.R / lengths, mode="economic", pivoting=True, check_finite=False)
    rank = int(np.sum(np.abs(np.diag(T)) > rounding))
    if rank == factor.n_columns:
        return _full_rank(factor)

    # Each scaled column as a combination of the first `rank`. A share that is mere rounding must
    # go: between columns of very different units it would be taken for a real one.
    basic = T[:rank, :rank]
    shares = solve_triangular(basic, T[:rank], check_finite=False)
    shares[np.abs(shares) < rounding] = 0.0
    spanning = shares * lengths[order]

    # Householder QR respects rows of very different sizes if the long ones come first.
    longest_first = np.argsort(-lengths[order], kind="stable")
    V, U, pivots = qr(spanning.T[longest_first], mode="economic", pivoting=True, check_finite=False)
    V = V[np.argsort(order[longest_first])]

    fitted = Q[:, :rank].T @ factor.z
    residual = norms(factor.z - Q[:, :rank] @ fitted) if rank < len(factor.z) else 0.0
    space = _triangular(basic[:, pivots] @ U.T, fitted, float(residual), V)
    independent = order[:rank]
    with np.errstate(over="ignore"):  # beside a column near 1e-290; the largest float will do
        coefficients = np.nan_to_num(spanning / lengths[independent, None])
    dependence = Dependence(independent, coefficients[:, np.argsort(order)])
    return replace(space, rounding=rounding * factor.lengths[:-1], dependence=dependence)


def _triangular(Z: Array, z: Array, residual: float, V: Array) -> RowSpace:
    both = triangulate(np.column_stack([Z, z]))
    return RowSpace(both[:, :-1], both[:, -1], residual, V)
