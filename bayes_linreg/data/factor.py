"""The triangular factor: all that a Gaussian likelihood needs to know about the rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from bayes_linreg.data.validation import Array, read_only

BLOCK_ROWS = 600  # stays in cache; a power of two would collide there


@dataclass(frozen=True, eq=False)
class Factor:
    """[X y] − centre = Q [R z], so that ‖y − Xw‖² = ‖z − Rw‖² for every w.

    With an intercept, `centre` holds the means of [X y]; without one it is zero. The triangle
    [R z] has d + 1 columns and at most d + 1 rows, however many rows the data have.
    """

    n_rows: int
    intercept: bool
    centre: Array
    triangle: Array

    def __post_init__(self) -> None:
        read_only(self.centre)
        read_only(self.triangle)

    @classmethod
    def empty(cls, n_columns: int, intercept: bool) -> Factor:
        return cls(0, intercept, np.zeros(n_columns + 1), np.zeros((0, n_columns + 1)))

    @classmethod
    def of(cls, X: Array, y: Array, intercept: bool, rows: NDArray | None = None) -> Factor:
        """The factor of all rows, or of those numbered in `rows`, by a blocked QR."""
        n, d = len(y if rows is None else rows), X.shape[1]
        if n == 0:
            return cls.empty(d, intercept)
        ones = int(intercept)
        width = ones + d + 1
        # Measuring from the first row keeps the digits of a column like 1e8 + (0, 1, 2), and
        # leaves a constant column exactly zero.
        first = 0 if rows is None else rows[0]
        origin = np.append(X[first], y[first]) if intercept else np.zeros(d + 1)

        def block(start: int, stop: int) -> Array:
            taken = slice(start, stop) if rows is None else rows[start:stop]
            values = np.empty((min(stop, n) - start, width), order="F")
            values[:, :ones], values[:, ones:-1], values[:, -1] = 1.0, X[taken], y[taken]
            if intercept:
                values[:, 1:] -= origin
            return values

        head = max(width, BLOCK_ROWS)
        R = triangulate(block(0, head))
        for start in range(head, n, BLOCK_ROWS):
            below = block(start, start + BLOCK_ROWS)
            R = lapack.dtpqrt(0, _panel(width), R, below, overwrite_a=True, overwrite_b=True)[0]
        # The ones column's reflection centres the others, and leaves their means in its row.
        centre = origin + R[0, 1:] / R[0, 0] if intercept else origin
        return cls(n, intercept, centre, R[ones:, ones:])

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
        """The rows that are left once the intercept has used one."""
        return self.n_rows - self.intercept

    @cached_property
    def lengths(self) -> Array:
        """The length of each column of [X y] before centring, which sets its rounding error."""
        return read_only(np.hypot(norms(self.triangle), np.sqrt(self.n_rows) * self.centre))

    def merge(self, other: Factor) -> Factor:
        """The factor of both sets of rows together."""
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        n = self.n_rows + other.n_rows
        gap = other.centre - self.centre
        stack = [self.triangle, other.triangle]
        if self.intercept:  # the spread between the two means is one more row
            stack.append(np.sqrt(self.n_rows * other.n_rows / n) * gap[None])
        centre = self.centre + gap * (other.n_rows / n)
        return Factor(n, self.intercept, centre, triangulate(np.vstack(stack)))

    def rescaled(self, shift: Array, scale: Array) -> Factor:
        """The factor of (X − shift) / scale. Only data with an intercept can be shifted."""
        shift, scale = np.append(shift, 0.0), np.append(scale, 1.0)
        centre = (self.centre - shift) / scale
        return Factor(self.n_rows, self.intercept, centre, self.triangle / scale)

    def reordered(self, order: list[int]) -> Factor:
        """The factor of X[:, order]."""
        columns = [*order, -1]
        triangle = triangulate(self.triangle[:, columns])
        return Factor(self.n_rows, self.intercept, self.centre[columns], triangle)

    def with_intercept(self, w: Array) -> Array:
        """Put first, where there is one, the intercept that fits best beside w (or each row w)."""
        if not self.intercept:
            return w
        return np.concatenate([(self.y_mean - w @ self.x_mean)[..., None], w], axis=-1)

    def residuals(self, weights: Array) -> Array:
        """A short vector with the length of y − X·weights, for each row of weights."""
        w = weights[..., int(self.intercept) :]
        residuals = self.z - w @ self.R.T
        if not self.intercept:
            return residuals
        offset = self.y_mean - w @ self.x_mean - weights[..., 0]
        return np.concatenate([np.sqrt(self.n_rows) * offset[..., None], residuals], axis=-1)


def triangulate(A: Array) -> Array:
    """R of A = QR, with no more rows than A has. It may overwrite A."""
    k = min(A.shape)
    if k == 0:
        return A[:0]
    R = np.asfortranarray(lapack.dgeqrt(_panel(k), A, overwrite_a=True)[0][:k])
    R[:, :k] = np.triu(R[:, :k])
    return R


def norms(A: Array, axis: int = 0) -> Array:
    """Euclidean lengths along an axis, even where the squares would overflow or vanish."""
    A = np.moveaxis(A, axis, -1)
    lengths = np.sqrt(np.einsum("...i,...i", A, A))
    if np.all((lengths > 1e-140) & (lengths < 1e140)):
        return lengths
    return np.hypot.reduce(A, axis=-1, initial=0.0)


def _panel(width: int) -> int:
    """How many columns LAPACK reflects at a time."""
    return min(width, 8 if width < 100 else 32)
