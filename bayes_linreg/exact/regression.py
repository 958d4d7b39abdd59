"""What the posteriors of a `Dataset` share: predictions, updates and printing."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data import limits
from bayes_linreg.data.columns import Columns
from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array, numbers, read_only
from bayes_linreg.display import Table, counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.prediction import Prediction
from bayes_linreg.exact.standard_form import Combinations, StandardForm
from bayes_linreg.priors import ScalePrior

SYMBOLS = {"noise_sd": "noise sd σ", "prior_sd": "prior sd s", "penalty": "penalty λ = σ²/s²"}


@dataclass(frozen=True, eq=False, repr=False)
class RegressionPosterior(Posterior):
    """`noise_sd`, `prior_sd` and `penalty` are None where they are not one known number."""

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
        form = StandardForm.of(assumptions.gaussian, columns, factor)
        return cls(assumptions, columns, factor, form, warnings)

    def __post_init__(self) -> None:
        _ = self.log_evidence  # an improper posterior is refused now, not at its first use

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields. What was cached holds closures, and is quick to work out."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def _marginal(self, combinations: Combinations, noise: Array | None = None) -> Marginal:
        """The posterior of each combination, plus independent noise of sd σ·`noise`."""

    @property
    @abstractmethod
    def effective_dof(self) -> float:
        """Σ eᵢ/(eᵢ + λ) over the eigenvalues of XᵀX, plus 1 for each flat weight."""

    @property
    @abstractmethod
    def gaussian(self) -> Any:
        """The Gaussian posterior at typical values of any unknown scales."""

    @property
    def _rms_noise(self) -> float:
        """√E[σ²]."""
        if self.noise_sd:
            return self.noise_sd
        return float(np.hypot(self.scales["noise_sd"].mean, self.scales["noise_sd"].sd))

    def _moments(self, combinations: Combinations) -> tuple[Array, Array]:
        marginal = self._marginal(combinations)
        return marginal.mean, marginal.sd

    def _interval(
        self, combinations: Combinations, probability: float, noise: Array | None = None
    ) -> tuple[Array, Array]:
        return self._marginal(combinations, noise).interval(probability)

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
        return self.assumptions.noise_sd

    @property
    def prior_sd(self) -> float | None:
        return self.assumptions.prior_sd

    @property
    def penalty(self) -> float | None:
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

    @cached_property
    def _mean_and_sd(self) -> tuple[Array, ...]:
        return tuple(read_only(np.array(x)) for x in self._moments(self.form.every_weight))

    @cached_property
    def mean(self) -> Array:
        return self._mean_and_sd[0]

    @cached_property
    def sd(self) -> Array:
        return self._mean_and_sd[1]

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper ends of each weight's central credible interval."""
        return self._interval(self.form.every_weight, probability)

    def marginal(self, name: str) -> Marginal:
        """A weight, a scale, or "w" for all but the intercept, as in `to_datatree`."""
        if isinstance(name, str) and name in self.names:
            return self.some_marginals([self.names.index(name)])[0]
        is_w = isinstance(name, str) and name == "w"
        return self.marginals[self.columns.penalised] if is_w else super().marginal(name)

    def some_marginals(self, index: Any) -> Marginal:
        return self._marginal(self.form.single_weights(np.array(index)))

    def along(self, combinations: Array) -> Marginal:
        return self._marginal(self.form.combinations(np.atleast_2d(self._read(combinations))))

    def predict(self, X_new: Any, *, row_weights: Any = 1.0) -> Prediction:
        """Predict at rows in the original units. A DataFrame is matched by column name.

        A new observation has noise of variance σ²/v, where v is its entry of `row_weights`.
        """
        return self.predict_design(self.columns.rows(X_new), row_weights)

    def predict_design(self, X: Array, row_weights: Any = 1.0) -> Prediction:
        """`textbook.predictive`, at rows that are already transformed and scaled as `data.X` is."""
        v = numbers(row_weights, "row_weights")
        if v.shape not in ((), (len(X),)) or (v <= 0).any():
            raise InputError(f"row_weights must be one positive number, or {len(X):,} of them.")
        rows = self.form.combinations(self.columns.with_ones(X), like_data=True)
        mean, sd = self._moments(rows)
        noise, per_row = np.broadcast_to(v**-0.5, len(X)), v**-0.5 if v.ndim else float(v) ** -0.5
        return Prediction(mean, sd, self._rms_noise * per_row, noise, partial(self._interval, rows))

    def update(self, more_data: Dataset) -> Self:
        """The posterior after these rows too, given in the original units, under the same prior."""
        more = dataset(more_data, "more_data")
        warnings = [*self.data_warnings, *more.warnings]
        if not (self.n_rows or more.intercept) and len(more.names) == len(self.names):
            columns, factor = more.columns, more.factor  # the first rows set the columns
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

    def _scales_at(self, scales: Mapping[str, Any]) -> tuple[Any, Any]:
        """σ and s, from values for the unknown ones."""
        if missing := [name for name in self.assumptions.unknown if name not in scales]:
            raise InputError(f"scales lacks {missing[0]!r}. Give a value for each unknown scale.")
        given = {name: np.asarray(scales[name], float) for name in self.assumptions.unknown}
        return self.assumptions.scales_at(given)

    def _scale_functions(self) -> dict[str, Any]:
        """Each unknown one of σ, s and λ, as a function of σ and s."""
        a, functions = self.assumptions, dict[str, Any]()
        if a.noise_sd is None:
            functions["noise_sd"] = lambda sigma, s: sigma
        if a.prior.has_one_sd and a.prior_sd is None:
            functions["prior_sd"] = lambda sigma, s: s
        if a.prior.has_one_sd and a.penalty is None:
            functions["penalty"] = lambda sigma, s: (sigma / s) ** 2
        return functions

    def _variables(self, weights: Array, scales: dict[str, Array]) -> tuple[dict, dict]:
        variables = {"w": (["weight"], weights[:, self.columns.penalised])}
        if self.columns.intercept:
            variables = {"intercept": ([], weights[:, 0])} | variables
        variables |= {name: ([], values) for name, values in scales.items()}
        return variables, {"weight": list(self.columns.labels)}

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
    return InputError(
        f"The posterior is improper: the model fits y exactly, and σ ~ {noise} lets σ go to 0. "
        "Give noise_sd as a number, or a prior that rules out 0, such as "
        'InverseGamma(2, 1, on="variance").'
    )
