"""Maximum likelihood, which under Gaussian noise is least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular, svd
from scipy.special import stdtrit

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array, fraction
from bayes_linreg.display import Result, Table, counted
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.row_space import row_space


@dataclass(frozen=True, eq=False, repr=False)
class MaximumLikelihood(Result):
    """The ML estimate. `rank` counts the intercept.

    A standard error is NaN where the data do not determine that weight. All of them, and
    `residual_sd`, are NaN when no rows are left over to estimate the noise.
    """

    names: tuple[str, ...]
    weights: Array
    standard_errors: Array
    residual_sd: float
    residual_dof: int
    rank: int
    standardized: bool

    @property
    def unique(self) -> bool:
        return self.rank == len(self.names)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.unique:
            return ()
        return (
            f"ML is not unique: the data fix only {self.rank:,} of the {len(self.names):,} "
            "directions. Of the weights that fit equally well, these are the shortest.",
        )

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper ends of Student's t confidence intervals."""
        t = stdtrit(self.residual_dof, (1 + fraction(probability, "probability")) / 2)
        return self.weights - t * self.standard_errors, self.weights + t * self.standard_errors

    def table(self) -> Table:
        columns = {"weight": self.names, "ML": self.weights, "std. error": self.standard_errors}
        noise = f"residual sd {self.residual_sd:.6g}" if self.residual_dof else "an exact fit"
        title = f"Maximum likelihood: {noise}, with {counted(self.residual_dof, 'row')} to spare"
        return Table(columns, title + ", on standardised columns" * self.standardized, self.notes)


def maximum_likelihood(data: Dataset) -> MaximumLikelihood:
    """(XᵀX)⁺Xᵀy: of all least-squares solutions the shortest, an intercept not counted."""
    factor = dataset(data).factor
    space = row_space(factor)
    w, Z, residual = solve_ridge(space, 0.0)
    rank, spare = space.rank + data.intercept, factor.free_rows - space.rank
    residual_sd = residual / np.sqrt(spare) if spare else np.nan

    # Noise of sd 1 moves w by `spread`ᵀ times a standard normal vector.
    spread = space.expand(solve_triangular(Z, np.eye(space.rank)).T)
    unit_errors = norms(spread)
    if data.intercept:
        at_zero = np.hypot(1 / np.sqrt(data.n_rows), norms(spread @ factor.x_mean))
        unit_errors = np.append(at_zero, unit_errors)
    if spare and rank < len(data.names):
        unit_errors = np.where(_determined(factor, rank), unit_errors, np.nan)
    weights, errors = factor.with_intercept(w), residual_sd * unit_errors
    scaled = bool(data.columns.scaling)
    return MaximumLikelihood(data.names, weights, errors, float(residual_sd), spare, rank, scaled)


def _determined(factor: Factor, rank: int) -> NDArray:
    """Which weights all least-squares solutions agree on: those whose axis is in the row space."""
    A = factor.R
    if factor.intercept:
        means = np.sqrt(factor.n_rows) * np.append(1.0, factor.x_mean)
        A = np.vstack([means, np.column_stack([np.zeros(len(A)), A])])
    lengths = norms(A)
    basis = svd(A / np.where(lengths > 0, lengths, 1.0), full_matrices=False)[2][:rank]
    return np.sum(basis**2, axis=0) > 1 - 1e-12
