"""Maximum likelihood, which under Gaussian noise is least squares."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular, svd
from scipy.special import stdtrit

from bayes_linreg.assumptions import GaussianPrior
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array, fraction
from bayes_linreg.display import Result, Table, counted
from bayes_linreg.errors import listed
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.standard_form import StandardForm

IN_ROW_SPACE = 1 - 1e-12  # a unit axis keeps this much of its squared length there, up to rounding


@dataclass(frozen=True, eq=False, repr=False)
class MaximumLikelihood(Result):
    """The least-squares estimate with its standard errors, as `maximum_likelihood` returns it.

    Attributes
    ----------
    names : tuple of str
        The names of the weights. Every vector follows their order.
    weights : ndarray
        The estimate. If several fit equally well, this is the shortest.
    standard_errors : ndarray
        The square roots of the diagonal of σ̂²(XᵀX)⁻¹. One is NaN if the data do not determine
        that weight, and all are NaN if ``residual_dof`` is 0.
    residual_sd : float
        σ̂, the root of the residual sum of squares over ``residual_dof``; NaN if that is 0.
    residual_dof : int
        The number of rows, less the rank.
    rank : int
        The number of independent columns, counting the intercept.
    standardized : bool
        Whether the weights are for standardised columns.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> ml = blr.maximum_likelihood(data)
    >>> ml.rank, ml.residual_dof, round(ml.residual_sd, 3)
    (2, 3, 0.956)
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
        """Whether only one set of weights fits best. It is false if columns are dependent."""
        return self.rank == len(self.names)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that are printed under the table: one if ML is not unique, or else none."""
        if self.unique:
            return ()
        undetermined = [self.names[j] for j in np.flatnonzero(np.isnan(self.standard_errors))]
        if self.rank + self.residual_dof < len(self.names):
            cause = "There are fewer rows than weights."
        elif len(undetermined) == 1:
            cause = f"The column {listed(undetermined)} is zero, or a combination of the others."
        else:
            cause = f"The columns that are linearly dependent are {listed(undetermined)}."
        return (
            f"ML is not unique: the data fix only {self.rank:,} of the {len(self.names):,} "
            f"directions. {cause} Of the weights that fit equally well, these are the shortest.",
        )

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """Compute each weight's confidence interval, from Student's t.

        Parameters
        ----------
        probability : float, default 0.95
            The confidence level, between 0 and 1.

        Returns
        -------
        lower : ndarray
            The lower end for each weight, or NaN where its standard error is NaN.
        upper : ndarray
            The upper end for each weight.
        """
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


@takes_dataset
def maximum_likelihood(data: Dataset) -> MaximumLikelihood:
    r"""Estimate the weights by maximum likelihood (ML), which is least squares.

    Under Gaussian noise, the weights that make y most probable minimise ‖y − Xw‖²:

    .. math:: \hat w = (X^\top X)^{-1} X^\top y.

    With dependent columns, or more columns than rows, many weights fit equally well. The result
    is then the shortest of them, not counting an intercept, and its ``unique`` is false.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.

    Returns
    -------
    MaximumLikelihood
        The ``weights``, with their ``standard_errors`` and confidence intervals.

    Raises
    ------
    InputError
        If ``data`` is not a `Dataset`.

    See Also
    --------
    textbook.maximum_likelihood : The same formula on plain arrays.
    ridge : Least squares with a penalty.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> ml = blr.maximum_likelihood(data)
    >>> ml.weights.round(3).tolist()
    [1.014, 1.176]
    >>> lower, upper = ml.interval(0.95)
    >>> lower.round(2).tolist(), upper.round(2).tolist()
    ([-1.2, 0.38], [3.22, 1.97])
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
