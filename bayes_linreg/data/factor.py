"""The triangular factor: all that a Gaussian likelihood needs to know about the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack, svdvals

from bayes_linreg.data.limits import MAGNITUDE
from bayes_linreg.data.validation import EPS, Array, read_only

BLOCK_ROWS = 600  # stays in cache; a power of two would collide there
CACHED_NUMBERS = 60_000  # about half a megabyte
CHOLESKY_ROWS = 20_000  # below this, QR is quick enough
CHOLESKY_ROWS_PER_COLUMN = 50  # only tall data repay the two tests of the condition number
CHOLESKY_CONDITION = 100  # Cholesky's error is QR's times the condition number: two digits
UNEQUAL_WEIGHTS = 1e6  # past this ratio of row weights, the order of the rows costs QR three digits


class WeightSums(NamedTuple):
    """All that the likelihood needs of the row weights v."""

    total: float  # Σv
    log_total: float  # Σ log v


@dataclass(frozen=True, eq=False)
class Factor:
    """[X y] − centre = Q [R z], so that ‖y − Xw‖² = ‖z − Rw‖² for every w.

    With an intercept, `centre` holds the means of [X y]; without one it is zero. The triangle
    [R z] has d + 1 columns and at most d + 1 rows, however many rows the data have. A row of
    weight v enters multiplied by √v, and the means are weighted.
    """

    n_rows: int
    intercept: bool
    centre: Array
    triangle: Array
    weight_sums: WeightSums | None = None  # None if the rows have no weights
    # The lengths of what the columns of [X y] were computed from, as by standardising.
    source_lengths: Array | float = 0.0

    def __post_init__(self) -> None:
        read_only(self.centre)
        read_only(self.triangle)

    @classmethod
    def empty(cls, n_columns: int, intercept: bool) -> Factor:
        return cls(0, intercept, np.zeros(n_columns + 1), np.zeros((0, n_columns + 1)))

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        intercept: bool,
        rows: NDArray | None = None,
        row_weights: Array | None = None,
    ) -> Factor:
        """Factor all the rows, or those numbered in `rows`."""
        n = len(y if rows is None else rows)
        if n == 0:
            return cls.empty(X.shape[1], intercept)
        sums = None
        if row_weights is not None:
            v = row_weights if rows is None else row_weights[rows]
            sums = WeightSums(float(v.sum()), float(np.log(v).sum()))
            if v.max() > UNEQUAL_WEIGHTS * v.min():
                # QR keeps the digits of the light rows if they come last.
                heaviest_first = np.argsort(-v, kind="stable")
                rows = heaviest_first if rows is None else rows[heaviest_first]
        centre, triangle = _TallMatrix(X, y, intercept, n, rows, row_weights).factorize()
        return cls(n, intercept, centre, triangle, sums)

    @property
    def R(self) -> Array:
        return self.triangle[:, :-1]

    @property
    def z(self) -> Array:
        return self.triangle[:, -1]

    @property
    def x_mean(self) -> Array:
        return self.centre[:-1]

    @property
    def y_mean(self) -> float:
        return float(self.centre[-1])

    @property
    def n_columns(self) -> int:
        return len(self.centre) - 1

    @property
    def free_rows(self) -> int:
        """The number of rows that are left once the intercept has used one."""
        return self.n_rows - self.intercept

    @property
    def total_weight(self) -> float:
        """Σv, which is n for rows without weights."""
        return self.weight_sums.total if self.weight_sums else self.n_rows

    @property
    def log_weights(self) -> float:
        """Σ log v, which is 0 for rows without weights."""
        return self.weight_sums.log_total if self.weight_sums else 0.0

    @cached_property
    def lengths(self) -> Array:
        """The length of each column of [X y] before centring, which sets its rounding error."""
        own = np.hypot(norms(self.triangle), np.sqrt(self.total_weight) * self.centre)
        return read_only(np.maximum(own, self.source_lengths))

    @property
    def spreads(self) -> Array:
        """The root mean square of each column of [X y] − centre: its sd, under an intercept.

        It is zero for a column that varies only in its last two bits, as 0.1 + 0.2 does from 0.3.
        """
        lengths = norms(self.triangle)
        varies = lengths > 4 * EPS * self.lengths
        return np.where(varies, lengths / np.sqrt(self.total_weight), 0.0)

    @property
    def design(self) -> Array:
        """A matrix A with a column for each weight: AᵀA = [1 X]ᵀ[1 X], or XᵀX with no intercept."""
        return self.uncentred().R

    def uncentred(self) -> Factor:
        """Return the factor of [1 X y], in which the intercept is a column like any other."""
        if not self.intercept:
            return self
        length_of_ones = np.sqrt(self.total_weight)
        triangle = np.pad(self.triangle, ((1, 0), (1, 0)))
        triangle[0] = length_of_ones * np.append(1.0, self.centre)
        lengths = np.append(length_of_ones, self.lengths)
        centre = np.zeros_like(lengths)
        return Factor(self.n_rows, False, centre, triangle, self.weight_sums, lengths)

    def merge(self, other: Factor) -> Factor:
        """Return the factor of both sets of rows together."""
        if not self.n_rows:
            return other
        if not other.n_rows:
            return self
        total = self.total_weight + other.total_weight
        gap = other.centre - self.centre
        stack = [self.triangle, other.triangle]
        if self.intercept:  # the difference between the two means is one more row
            stack.append(np.sqrt(self.total_weight * other.total_weight / total) * gap[None])
        sums = None
        if self.weight_sums or other.weight_sums:
            sums = WeightSums(total, self.log_weights + other.log_weights)
        return Factor(
            n_rows=self.n_rows + other.n_rows,
            intercept=self.intercept,
            centre=self.centre + gap * (other.total_weight / total),
            triangle=triangulate(np.vstack(stack)),
            weight_sums=sums,
            source_lengths=np.hypot(self.source_lengths, other.source_lengths),
        )

    def rescaled(self, shift: Array, scale: Array) -> Factor:
        """Return the factor of (X − shift) / scale. Only data with an intercept can be shifted."""
        shift = np.append(shift, 0.0)
        scale = np.append(scale, 1.0)
        return replace(
            self,
            centre=(self.centre - shift) / scale,
            triangle=self.triangle / scale,
            source_lengths=self.lengths / scale,
        )

    def reordered(self, order: list[int]) -> Factor:
        """Return the factor of X[:, order]."""
        columns = [*order, -1]
        return replace(
            self,
            centre=self.centre[columns],
            triangle=triangulate(self.triangle[:, columns]),
            source_lengths=self.lengths[columns],
        )

    def with_intercept(self, w: Array) -> Array:
        """Put the intercept that fits best before w, or before each row w, if there is one."""
        if not self.intercept:
            return w
        intercept = self.y_mean - w @ self.x_mean
        return np.concatenate([intercept[..., None], w], axis=-1)

    def residuals(self, weights: Array) -> Array:
        """Return the residuals y − X·weights, rotated by the QR. Their norm is unchanged.

        Several rows of weights give a row of residuals each.
        """
        w = weights[..., int(self.intercept) :]
        residuals = self.z - w @ self.R.T
        if not self.intercept:
            return residuals
        mean_residual = self.y_mean - w @ self.x_mean - weights[..., 0]
        along_ones = np.sqrt(self.total_weight) * mean_residual
        return np.concatenate([along_ones[..., None], residuals], axis=-1)


@dataclass(frozen=True, eq=False)
class _TallMatrix:
    """The weighted rows of [1 X y], or of [X y] with no intercept, formed a block at a time."""

    X: Array
    y: Array
    intercept: bool
    n_rows: int
    rows: NDArray | None
    row_weights: Array | None

    def factorize(self) -> tuple[Array, Array]:
        """Return the centre of [X y], and the triangle of its columns about that centre."""
        d = self.X.shape[1]
        ones = int(self.intercept)
        origin = np.zeros(d + 1)
        if self.intercept:
            # Measuring from the first row keeps the digits of a column like 1e8 + (0, 1, 2), and
            # leaves a constant column exactly zero.
            first = 0 if self.rows is None else self.rows[0]
            origin = np.append(self.X[first], self.y[first])

        head = max(ones + d + 1, BLOCK_ROWS)
        R = triangulate(self._block(0, head, origin, "F"))
        is_tall = self.n_rows >= max(CHOLESKY_ROWS, CHOLESKY_ROWS_PER_COLUMN * d)
        if is_tall and _well_conditioned(R[ones:, ones:]):
            rough_centre = self._centre(R, origin)
            U = self._cholesky(rough_centre)
            if U is not None:
                return self._centre(U, rough_centre), U[ones:, ones:]
        for start in range(head, self.n_rows, BLOCK_ROWS):
            below = self._block(start, start + BLOCK_ROWS, origin, "F")
            R = lapack.dtpqrt(0, _panel(len(R)), R, below, overwrite_a=True, overwrite_b=True)[0]
        return self._centre(R, origin), R[ones:, ones:]

    def _block(self, start: int, stop: int, origin: Array, order: Literal["C", "F"]) -> Array:
        """Form these rows, with X and y measured from `origin`."""
        stop = min(stop, self.n_rows)
        taken = slice(start, stop) if self.rows is None else self.rows[start:stop]
        ones = int(self.intercept)
        block = np.empty((stop - start, ones + len(origin)), order=order)
        block[:, :ones] = 1.0
        np.subtract(self.X[taken], origin[:-1], out=block[:, ones:-1])
        block[:, -1] = self.y[taken] - origin[-1]
        if self.row_weights is not None:
            block *= np.sqrt(self.row_weights[taken])[:, None]
        return block

    def _centre(self, R: Array, origin: Array) -> Array:
        """Read off the means, which eliminating the column of ones leaves in the first row of R."""
        return origin + R[0, 1:] / R[0, 0] if self.intercept else origin

    def _cholesky(self, origin: Array) -> Array | None:
        """Solve RᵀR = AᵀA, four times quicker than QR. Return None if that would cost accuracy."""
        starts = range(0, self.n_rows, BLOCK_ROWS)
        blocks = (self._block(start, start + BLOCK_ROWS, origin, "C") for start in starts)
        gram = sum(blas.dsyrk(1.0, block.T) for block in blocks)
        R, failed = lapack.dpotrf(gram)
        if failed or not _well_conditioned(R):
            return None
        return R


def _well_conditioned(R: Array) -> bool:
    """Say whether the columns, scaled to unit length, are fit for Cholesky's method."""
    lengths = norms(R)
    # The squares of the lengths, and their rounding errors, must lie within float64's range.
    if not np.all((lengths > 1e-130) & (lengths < 1e150)):
        return False
    singular = svdvals(R / lengths)
    return bool(singular[0] <= CHOLESKY_CONDITION * singular[-1])


def triangulate(A: Array) -> Array:
    """Return R of A = QR, with no more rows than A has. A may be overwritten."""
    k = min(A.shape)
    if k == 0:
        return A[:0]
    packed = lapack.dgeqrt(_panel(k), A, overwrite_a=True)[0]
    R = np.asfortranarray(packed[:k])
    R[:, :k] = np.triu(R[:, :k])
    return R


def _panel(width: int) -> int:
    """Choose how many columns LAPACK reflects at a time."""
    return min(width, 8 if width < 100 else 32)


def norms(A: Array, axis: int = 0) -> Array:
    """Return the Euclidean lengths along an axis, even where squares would overflow or vanish."""
    A = np.moveaxis(A, axis, -1)
    lengths = np.sqrt(np.einsum("...i,...i", A, A))
    if np.all((lengths > 1 / MAGNITUDE) & (lengths < MAGNITUDE)):
        return lengths
    return np.hypot.reduce(A, axis=-1, initial=0.0)


def product(A: Array, B: Array) -> Array:
    """Return A @ B by SciPy's BLAS, for long loops that follow a decomposition.

    NumPy and SciPy each bring their own threads, which keep a core busy for a while after use.
    So `@` would compete with the threads that the decomposition has just woken.
    """
    if not (A.size and B.size):
        return A @ B
    result = np.empty((len(A), B.shape[1]))  # SciPy would first fill its own with zeros
    return blas.dgemm(1.0, B.T, A.T, c=result.T, overwrite_c=True).T


def row_blocks(n: int, width: int, size: int = CACHED_NUMBERS) -> Iterator[slice]:
    """Split n rows of `width` numbers into blocks of about `size` numbers, to stay in cache."""
    step = max(16, size // max(width, 1))
    return (slice(start, start + step) for start in range(0, n, step))
