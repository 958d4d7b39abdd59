"""Maximum likelihood, which under Gaussian noise is least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular, svd
from scipy.special import stdtrit

from bayes_linreg.assumptions import GaussianPrior
from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array, fraction
from bayes_linreg.display import Result, Table, counted
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.standard_form import StandardForm

IN_ROW_SPACE = 1 - 1e-12  # a unit axis keeps this much of its squared length there, up to rounding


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
        """Return the lower and upper ends of Student's t confidence intervals."""
        t = stdtrit(self.residual_dof, (1 + fraction(probability, "probability")) / 2)
        return self.weights - t * self.standard_errors, self.weights + t * self.standard_errors

    def table(self) -> Table:
        columns = {"weight": self.names, "ML": self.weights, "std. error": self.standard_errors}
        noise = "an exact fit"
        if self.residual_dof:
            noise = f"residual sd {self.residual_sd:.6g}"
        dof = counted(self.residual_dof, "residual degree")
        title = f"Maximum likelihood: {noise}, {dof} of freedom"
        if self.standardized:
            title += ", on standardised columns"
        return Table(columns, title, self.notes)


def maximum_likelihood(data: Dataset) -> MaximumLikelihood:
    """Find the least-squares weights, as `textbook.maximum_likelihood` does.

    If several fit equally well, these are the shortest, not counting an intercept.
    """
    columns = dataset(data).columns
    form = StandardForm.of(GaussianPrior.of(columns, 1.0), columns, data.factor)
    solution = solve_ridge(form.space, 0.0)
    rank = form.space.rank + form.n_flat
    dof = form.free_rows - form.space.rank
    residual_sd = float(form.space.residual / np.sqrt(dof)) if dof else np.nan

    # The standard errors are the roots of the diagonal of σ²(XᵀX)⁻¹, and TᵀT = XᵀX.
    each = form.every_weight
    from_slopes = norms(solve_triangular(solution.T, each.row_space.T, trans="T"))
    from_intercept = norms(each.flat, axis=1)
    standard_errors = residual_sd * np.hypot(from_slopes, from_intercept)
    if dof and rank < len(data.names):
        standard_errors[~_determined(data.factor.design, rank)] = np.nan
    return MaximumLikelihood(
        names=data.names,
        weights=form.weights(solution.v),
        standard_errors=standard_errors,
        residual_sd=residual_sd,
        residual_dof=dof,
        rank=rank,
        standardized=bool(columns.scaling),
    )


def _determined(A: Array, rank: int) -> NDArray[np.bool_]:
    """Mark the weights on which all solutions agree: those whose axis is in the row space of A."""
    lengths = norms(A)
    _, _, Vt = svd(A / np.where(lengths > 0, lengths, 1.0), full_matrices=False)
    return np.sum(Vt[:rank] ** 2, axis=0) > IN_ROW_SPACE
