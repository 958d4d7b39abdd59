"""What the posteriors of a `Dataset` share: predictions, updates and printing."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data import limits
from bayes_linreg.data.columns import Columns
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.display import Table, counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Posterior, Predictive, Sample
from bayes_linreg.exact.standard_form import Combinations, StandardForm
from bayes_linreg.priors import ScalePrior

if TYPE_CHECKING:
    import xarray as xr

    from bayes_linreg.exact.gaussian import GaussianPosterior

SYMBOLS = {"noise_sd": "noise sd σ", "prior_sd": "prior sd s", "penalty": "penalty λ = σ²/s²"}


@dataclass(frozen=True, eq=False, repr=False)
class RegressionPosterior(Posterior):
    """The posterior of a regression on a `Dataset`, as `bayes_linreg.posterior` returns it.

    It keeps the data's triangular factor and not the rows, so its size does not grow with them.
    Its ``scales`` hold whichever of ``"noise_sd"``, ``"prior_sd"`` and ``"penalty"`` are unknown.
    It can be pickled, for the version of the package that wrote the pickle.

    Attributes
    ----------
    columns : Columns
        The columns' names and any scaling, by which new rows are read.
    factor : Factor
        The triangular factor of [X y].

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> post.penalty, round(post.effective_dof, 2)
    (2.25, 1.87)
    """

    assumptions: Assumptions
    columns: Columns
    factor: Factor
    form: StandardForm
    data_warnings: tuple[str, ...] = ()

    @classmethod
    def under(
        cls,
        assumptions: Assumptions,
        columns: Columns,
        factor: Factor,
        warnings: tuple[str, ...] = (),
    ) -> Self:
        """The posterior of these data under these assumptions."""
        form = StandardForm.of(assumptions.gaussian, columns, factor)
        return cls(assumptions, columns, factor, form, warnings)

    def __post_init__(self) -> None:
        _ = self.log_evidence  # an improper posterior is refused now, not at its first use

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields. What was cached can be large, and is quick to work out."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def _marginal(self, combinations: Combinations, noise: Array | None = None) -> Marginal:
        """The posterior of each combination, plus independent noise of sd σ·`noise`."""

    @property
    @abstractmethod
    def effective_dof(self) -> float:
        """The effective degrees of freedom: how many weights the data have in effect fitted.

        It is Σ eᵢ/(eᵢ + λ) over the eigenvalues of XᵀX, plus 1 for each flat weight.
        """

    @property
    @abstractmethod
    def gaussian(self) -> GaussianPosterior:
        """The Gaussian posterior at typical values of any unknown scales."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.data_warnings

    @property
    def n_rows(self) -> int:
        return self.factor.n_rows

    @property
    def noise_sd(self) -> float | None:
        """The noise sd σ, or None if it is unknown."""
        return self.assumptions.noise_sd

    @property
    def prior_sd(self) -> float | None:
        """The prior sd s, or None unless it is one known number."""
        return self.assumptions.prior_sd

    @property
    def penalty(self) -> float | None:
        """The penalty λ = σ²/s², or None unless it is one known number."""
        return self.assumptions.penalty

    @property
    def free_scales(self) -> tuple[str, ...]:
        return tuple(self.assumptions.unknown)

    def with_derived_scales(self, values: Mapping[str, Array]) -> dict[str, Array]:
        if not values.keys() >= set(self.free_scales):
            return dict(values)
        return self.assumptions.uncertain_scales(self.assumptions.scales_at(values))

    @cached_property
    def marginals(self) -> Marginal:
        return self._marginal(self.form.every_weight)

    def marginal(self, name: str) -> Marginal:
        """Return the posterior of one weight or scale, with all the others integrated out.

        Parameters
        ----------
        name : str
            One of ``names``, a key of ``scales``, or ``"w"`` for all the weights but the intercept.

        Returns
        -------
        Marginal
            Its ``mean``, ``sd``, ``pdf``, ``cdf``, ``quantile`` and ``interval``.

        Raises
        ------
        InputError
            If there is no such variable.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> post.marginal("x")
        Marginal(mean=1.02053, sd=0.726539)
        """
        if isinstance(name, str) and name == "w" and name not in self.names:
            return self.marginals[self.columns.penalised]
        return super().marginal(name)

    def some_marginals(self, index: ArrayLike) -> Marginal:
        return self._marginal(self.form.single_weights(index))

    def along(self, combinations: ArrayLike) -> Marginal:
        rows = np.atleast_2d(self._read(combinations))
        return self._marginal(self.form.combinations(rows))

    def predict(self, X_new: ArrayLike, *, row_weights: ArrayLike = 1.0) -> Predictive:
        """Predict the function, and a new observation, at new rows.

        With σ and s known, a new observation at x is N(xᵀm, xᵀSx + σ²), where N(m, S) is this
        posterior. Unknown scales are averaged over.

        Parameters
        ----------
        X_new : array_like or DataFrame
            The new rows, in the original units and with no column for the intercept. A DataFrame
            is matched by column name, and gets the table's categories and transforms.
        row_weights : float or array_like, default 1
            A new observation of weight v has the noise variance σ²/v.

        Returns
        -------
        Predictive
            The ``mean``, ``function_sd``, ``sd`` and ``interval`` at each row.

        Raises
        ------
        InputError
            If the rows do not fit the columns, or if an array could be read in two ways.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> prediction = post.predict([4, 6])
        >>> prediction.mean.round(2).tolist(), prediction.sd.round(2).tolist()
        ([5.44, 7.48], [3.54, 4.29])
        """
        return self.predict_design(self.columns.rows(X_new), row_weights)

    def predict_design(self, X: Array, row_weights: ArrayLike = 1.0) -> Predictive:
        """`textbook.predictive`, at rows that are already transformed and scaled as `data.X` is."""
        v = numbers(row_weights, "row_weights")
        if v.shape not in ((), (len(X),)) or (v <= 0).any():
            raise InputError(f"row_weights must be one positive number, or {len(X):,} of them.")
        noise = v**-0.5  # each row's noise sd, in units of σ
        rows = self.form.combinations(self.columns.with_ones(X), like_data=True)
        observation = partial(self._marginal, rows, np.broadcast_to(noise, len(X)))
        return Predictive(self._marginal(rows), observation, self._rms_noise * noise)

    @property
    def _rms_noise(self) -> float:
        """√E[σ²]."""
        if self.noise_sd:
            return self.noise_sd
        sigma = self.scales["noise_sd"]
        return float(np.hypot(sigma.mean, sigma.sd))

    @takes_dataset
    def update(self, more_data: Dataset) -> Self:
        """Return the posterior after more rows. It equals that of all the rows at once.

        The prior stays as it was, even a weak one that was scaled by the first rows.

        Parameters
        ----------
        more_data : Dataset
            The new rows, in the original units. Named columns are matched by name.

        Returns
        -------
        RegressionPosterior
            A new posterior. This one is unchanged.

        Raises
        ------
        InputError
            If the new rows have other columns.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> post.update(blr.Dataset([4], [5], intercept=True)).mean.round(3).tolist()
        [1.365, 0.987]
        """
        more = dataset(more_data, "more_data")
        warnings = [*self.data_warnings, *more.warnings]
        first_rows = not (self.n_rows or more.intercept) and len(more.names) == len(self.names)
        if first_rows:  # they set the columns
            columns = more.columns
            factor = more.factor
        else:
            columns, factor = self.columns.admit(more.columns, more.factor)
        if self.columns.has_other_target(more.columns):
            warnings.append(
                f"Rows of {more.columns.target!r} were added to a posterior for "
                f"{self.columns.target!r}. That is right only if both name the same quantity."
            )
        limits.require_size(self.n_rows + factor.n_rows, factor.n_columns)
        merged = self.factor.merge(factor)
        return self.under(self.assumptions, columns, merged, tuple(dict.fromkeys(warnings)))

    def _labelled(self, sample: Sample, chains: int) -> xr.Dataset:
        import xarray as xr  # slow to import

        dims = ("chain", "draw")
        weights = sample.weights.reshape(chains, -1, len(self.names))
        variables = xr.Dataset(coords={"weight": list(self.columns.labels)})
        if self.columns.intercept:
            variables["intercept"] = dims, weights[..., 0]
        variables["w"] = (*dims, "weight"), weights[..., self.columns.penalised]
        for name, values in sample.scales.items():
            variables[name] = dims, values.reshape(chains, -1)
        return variables

    def table(self) -> Table:
        title = f"Posterior after {counted(self.n_rows, 'row')}. {self.assumptions.describe()}"
        notes = [
            f"Log evidence {self.log_evidence + 0:.6g}; effective dof {self.effective_dof:.4g}.",
            *self.assumptions.prior.notes(self.columns),
        ]
        if self.columns.scaling:
            notes.append("The weights are for standardised columns.")
        columns = {
            "weight": [*self.names, *(SYMBOLS[name] for name in self.scales)],
            "mean": [*self.mean, *(scale.mean for scale in self.scales.values())],
            "sd": [*self.sd, *(scale.sd for scale in self.scales.values())],
        }
        return Table(columns, title, notes, warnings=self.warnings)


def no_residuals(noise: ScalePrior) -> InputError:
    """The error for a model that fits y exactly, under a prior that lets σ go to 0."""
    return InputError(
        f"The posterior is improper: the model fits y exactly, and σ ~ {noise} lets σ go to 0. "
        "Give noise_sd as a number, or a prior that rules out 0, such as "
        'InverseGamma(2, 1, on="variance").'
    )
