"""One SVD, from which every penalty follows by arithmetic alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, svd

from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.row_space import RowSpace, row_space, unless_rounding

LIKE_UNITS = 100  # columns whose lengths differ by less lose at most two digits in a plain SVD


@dataclass(frozen=True, eq=False)
class Spectrum:
    """X = U diag(singular) Vᵀ, without zero singular values. X is centred under an intercept.

    The eigenvalues of XᵀX are e = singular². Methods return a row for each penalty.
    """

    space: RowSpace
    singular: Array
    rotation: Array  # V, in the coordinates of the row space
    projections: Array  # Uᵀy

    @classmethod
    def of(cls, space: RowSpace) -> Spectrum:
        lengths = norms(space.Z)
        if space.rank == 0 or lengths.max() < LIKE_UNITS * lengths.min():
            U, singular, Vt = svd(space.Z, check_finite=False)
            return cls(space, singular, Vt.T, U.T @ space.z)
        # Jacobi's method is slower, but keeps the small singular values of columns whose units
        # differ. joba=2 asks for that accuracy, and jobr=0 and jobp=0 for no shortcuts.
        singular, U, V, work, _, failed = lapack.dgejsv(space.Z, joba=2, jobr=0, jobp=0)
        if failed:
            raise np.linalg.LinAlgError("The SVD did not converge.")
        return cls(space, singular * (work[0] / work[1]), V, U.T @ space.z)

    @cached_property
    def V(self) -> Array:
        return self.space.expand(self.rotation.T).T

    def without_rounding(self, factor: Factor) -> Spectrum:
        """The same, with zeros for the parts of y that are only rounding error."""
        space = replace(self.space, residual=unless_rounding(self.space.residual, factor))
        varies = unless_rounding(float(norms(factor.z)), factor) > 0
        return replace(self, space=space, projections=self.projections * varies)

    def shrinkage(self, penalties: Array) -> Array:
        """The shrinkage factor e / (e + λ): the share of ML's fit that ridge keeps."""
        return (self.singular / self._padded(penalties)) ** 2

    def one_minus_shrinkage(self, penalties: Array) -> Array:
        """λ / (e + λ). Subtracting the shrinkage factor from 1 would lose it when λ is tiny."""
        return (np.sqrt(penalties)[:, None] / self._padded(penalties)) ** 2

    def gain(self, penalties: Array) -> Array:
        """√e / (e + λ): what ridge multiplies each projection of y by."""
        padded = self._padded(penalties)
        return self.singular / padded / padded

    def ridge_path(self, penalties: Array) -> Array:
        """`textbook.ridge` for each penalty."""
        return self.space.expand(self.coordinate_path(penalties))

    def coordinate_path(self, penalties: Array) -> Array:
        """The same path, in the coordinates of the row space."""
        return (self.gain(penalties) * self.projections) @ self.rotation.T

    def _padded(self, penalties: Array) -> Array:
        """√(e + λ)."""
        return np.hypot(self.singular, np.sqrt(penalties)[:, None])

    def penalty_grid(self, count: int = 100) -> Array:
        """Log-spaced penalties, from keeping 99.9% of every direction to keeping 0.1% of any."""
        ends = self.singular[[-1, 0]] if len(self.singular) else np.ones(2)
        low, high = np.clip(ends, 1e-150, 1e150) ** 2  # so that the squares are in range
        return np.geomspace(low / 1e3, high * 1e3, count)

    def projection_sds(self, sigma: ArrayLike, s: ArrayLike) -> Array:
        """√(σ² + s²e): the sd of each entry of Uᵀy before y is seen, for each σ and s."""
        return hypot(np.asarray(sigma)[..., None], np.asarray(s)[..., None] * self.singular)

    def log_evidence(self, sigma: ArrayLike, s: ArrayLike, n_rows: int) -> Array:
        """`textbook.log_evidence`, log p(y | σ, s), without its constant −n·log(2π)/2.

        The entries of Uᵀy are independent. In the other directions y has variance σ².
        """
        sds = self.projection_sds(sigma, s)
        along_U = np.sum(np.log(sds) + (self.projections / sds) ** 2 / 2, axis=-1)
        others = n_rows - len(self.singular)
        elsewhere = others * np.log(sigma) + np.divide(self.space.residual, sigma) ** 2 / 2
        return -along_U - elsewhere


def spectrum(factor: Factor) -> Spectrum:
    return Spectrum.of(row_space(factor))


def hypot(a: Array, b: Array) -> Array:
    """√(a² + b²). `np.hypot` is slow, so it is kept for squares that leave float64's range."""
    with np.errstate(over="ignore"):
        squares = a * a + b * b
    if squares.min(initial=1) > 1e-290 and squares.max(initial=1) < 1e290:
        return np.sqrt(squares)
    return np.hypot(a, b)
