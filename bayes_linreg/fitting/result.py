"""What `fit` and the checks return: the exact answer, beside whatever a sampler found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.display import Result, Table, counted
from bayes_linreg.exact.cross_validation import CrossValidation
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.lasso import LassoMode
from bayes_linreg.exact.least_squares import MaximumLikelihood
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import SYMBOLS, RegressionPosterior
from bayes_linreg.fitting.hyperparameters import ORIGINS

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Result):
    """The members that every fit and every report has. Those that do not apply are None."""

    reference: Posterior | LassoMode  # all that is known exactly
    warnings: tuple[str, ...] = ()  # to be read before trusting the numbers

    # These need a Dataset, which a solved model does not have.
    data: Dataset | None = None
    assumptions: Assumptions | None = None
    ml: MaximumLikelihood | None = None
    selection: CrossValidation | None = None
    origins: tuple[str, ...] = ()  # of noise_sd, prior_sd and penalty: keys of ORIGINS

    # What a sampler found, which only a check fills in.
    map: Array | None = None
    samples: Array | None = None  # chain × draw × weight
    scale_samples: dict[str, Array] = field(default_factory=dict)  # each chain × draw
    draws: DataTree | None = None  # the same draws, for ArviZ
    draws_label: ClassVar[str] = "PyMC's draws"

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the weights. Every vector follows their order."""
        return self.reference.names

    @property
    def posterior(self) -> Posterior | None:
        """The exact posterior, or None under a Laplace prior, where it has no closed form."""
        return self.reference if isinstance(self.reference, Posterior) else None

    @property
    def scales(self) -> Mapping[str, Marginal]:
        """The posterior of each unknown scale, by name."""
        return self.posterior.scales if self.posterior else {}

    @property
    def exact_map(self) -> Array | None:
        """The MAP's weights, ridge or the lasso; None if there is no mode, as when s is unknown."""
        mode = self.reference.mode
        return mode.weights if mode else None

    @property
    def estimator(self) -> str:
        """What the MAP is called: "ridge" or "lasso"."""
        return "ridge" if self.posterior else "lasso"

    @property
    def centre(self) -> Array:
        """A finite value in the bulk of each weight's posterior: the MAP, if there is one."""
        return self.reference.centre

    @property
    def spread(self) -> Array:
        """A finite width for each weight's posterior: its sd, if it has one."""
        return self.reference.spread

    @property
    def ml_distance(self) -> Array | None:
        """How far each ML weight lies from the MAP, in posterior sds."""
        if self.ml is None:
            return None
        return np.abs(self.ml.weights - self.centre) / self.spread

    @property
    def prior(self) -> str:
        """The prior's family: "normal", "weak" or "laplace"."""
        return self.assumptions.prior.family if self.assumptions else "normal"

    @property
    def noise_sd(self) -> float | None:
        """The noise sd σ, or None unless it is one known number."""
        return self.assumptions.noise_sd if self.assumptions else None

    @property
    def prior_sd(self) -> float | None:
        """The prior sd s, or None unless it is one known number."""
        return self.assumptions.prior_sd if self.assumptions else None

    @property
    def penalty(self) -> float | None:
        """The penalty λ = σ²/s², or None unless it is one known number."""
        return self.assumptions.penalty if self.assumptions else None

    @property
    def l1_penalty(self) -> float | None:
        """The lasso's penalty on ‖w‖₁, or None unless the prior is Laplace."""
        return self.assumptions.l1_penalty if self.assumptions else None

    @property
    def summary(self) -> str:
        """The result in plain words."""
        return ""

    def tables(self) -> list[Table]:
        """Return the tables that are printed between the warnings and the summary.

        Returns
        -------
        list of Table
            The tables, in the order in which they are printed.
        """
        return []

    @property
    def notes(self) -> tuple[str, ...]:
        """The notes on the data, and those under the tables."""
        notes = list(self.data.notes) if self.data else []
        for table in self.tables():
            notes += table.notes
        return tuple(notes)

    def _parts(self) -> list[Table]:
        return [Table({}, warnings=self.warnings), *self.tables(), Table({}, self.summary)]

    def __repr__(self) -> str:
        texts = [repr(table) for table in self._parts()]
        return "\n\n".join(text for text in texts if text)

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self._parts())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Analysis):
    """Maximum likelihood beside the exact MAP and posterior, as `fit` returns them.

    It prints as its warnings, a table of the model, a table of the weights and a summary.

    Attributes
    ----------
    data : Dataset
        The data that were fitted.
    ml : MaximumLikelihood
        The least-squares estimate, with its standard errors.
    selection : CrossValidation or None
        The errors at all the penalties, if ``select`` chose λ by cross-validation.
    origins : tuple of str
        Where σ, s and λ came from, in that order. Each is ``"given"``, ``"implied"`` (by the
        other two), ``"example"``, ``"evidence"``, ``"residuals"``, ``"weak"``, or a method of
        `cross_validate`.
    warnings : tuple of str
        What to read before trusting the numbers.

    See Also
    --------
    Report : A fit together with what PyMC found.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> result = blr.fit(data, noise_sd=3, prior_sd=2)
    >>> result.origins
    ('given', 'given', 'implied')
    >>> result.table()
    weight          ML    ridge  posterior sd
    -----------------------------------------
    intercept  1.01351  1.35484       2.08683
    x          1.17568  1.02053      0.726539
    """

    reference: RegressionPosterior | LassoMode
    data: Dataset
    assumptions: Assumptions
    ml: MaximumLikelihood
    advice: tuple[str, ...]  # notes that matter less than the warnings

    if TYPE_CHECKING:  # a fit has narrower types for these

        @property
        def posterior(self) -> RegressionPosterior | None: ...

        @property
        def ml_distance(self) -> Array: ...

    @property
    def gaussian(self) -> GaussianPosterior:
        """The posterior itself, or the nearest one with a Gaussian prior and known scales."""
        return self.reference.gaussian

    def with_predictions(self, seed: int = 0) -> DataTree:
        """Return draws with the log likelihood and predictions that ArviZ needs.

        The draws are a check's own, or else independent exact ones. With many rows, only as many
        are kept as give 50,000,000 values.

        Parameters
        ----------
        seed : int, default 0
            The seed for the predictions, and for exact draws.

        Returns
        -------
        xarray.DataTree
            It has the groups ``posterior``, ``log_likelihood``, ``posterior_predictive`` and
            ``observed_data``.

        Raises
        ------
        InputError
            If the data came in blocks or have too many rows, or for a Laplace fit with no draws.

        Notes
        -----
        Pass the result to ``arviz_stats`` and ``arviz_plots``, which are installed with this
        package and work on every Python. On Python 3.11, ``arviz`` itself is version 0.23, whose
        ``az.loo`` and ``az.summary`` raise ``TypeError`` for a DataTree. Convert it for them with
        ``az.from_datatree(tree)``.

        Examples
        --------
        >>> import arviz_stats
        >>> import bayes_linreg as blr
        >>> tree = blr.fit(blr.example("line")).with_predictions()
        >>> round(arviz_stats.loo(tree).elpd)
        -6
        """
        from bayes_linreg.fitting.predictions import with_predictions  # xarray is slow to import

        return with_predictions(self, seed)

    def model_table(self) -> Table:
        """Describe the model in words, with σ, s and λ and where each came from.

        Returns
        -------
        Table
            The first of the tables that are printed.
        """
        table: dict[str, list[Any]] = {"setting": [], "value": [], "from": []}
        symbols = dict(SYMBOLS)
        origins = dict(zip(symbols, self.origins, strict=True))
        if self.selection and self.selection.estimator == "lasso":  # it chose this, and not λ
            symbols["l1_penalty"] = "lasso penalty on ‖w‖₁"
            origins |= {"l1_penalty": origins["penalty"], "penalty": "implied"}
        for name, origin in origins.items():
            value = getattr(self, name)
            source = ORIGINS[origin]
            if name in self.scales:
                low, value, high = self.scales[name].quantile([0.025, 0.5, 0.975])
                source = f"its posterior median; 95% from {low:.3g} to {high:.3g}"
            if value is not None:
                table["setting"].append(symbols[name])
                table["value"].append(value)
                table["from"].append(source)
        notes = list(self.selection.notes) if self.selection else []
        if self.l1_penalty:
            notes.append(f"The lasso's penalty on ‖w‖₁ is 2√2·σ²/s = {self.l1_penalty:.6g}.")
        if self.exact_map is None:
            notes.append(self.reference.why_no_mode)
        return Table(table, self._model_in_words(), notes)

    def _model_in_words(self) -> str:
        data = self.data
        columns = counted(len(data.columns.labels), "column")
        if data.columns.scaling:
            columns += " (standardised)"
        rows = counted(data.n_rows, "weighted row" if data.factor.weight_sums else "row")
        sentences = [
            f"The model explains {data.target!r} by {columns} in {rows}.",
            self.assumptions.describe(values=False),
            *self.assumptions.prior.notes(data.columns),
        ]
        if not data.intercept:
            sentences.append("There is no separate intercept.")
        return " ".join(sentences)

    def _estimates(self) -> dict[str, Array]:
        """The columns of the table of weights."""
        columns = {"ML": self.ml.weights}
        if self.exact_map is not None:
            columns[self.estimator] = self.exact_map
        if self.posterior and self.scales:
            columns["posterior mean"] = self.posterior.mean
        if self.posterior:
            columns["posterior sd"] = self.posterior.sd
        return columns

    def table(self) -> Table:
        """Set each weight's ML estimate beside its MAP and its posterior.

        Returns
        -------
        Table
            One row for each weight. Standardised data add a column in the original units.
        """
        columns: dict[str, Any] = {"weight": self.names, **self._estimates()}
        title = ""
        if self.data.columns.scaling:
            title = "Weights per standard deviation of each column, except in the last column."
            name = "mean" if self.exact_map is None else self.estimator
            columns[f"{name} in original units"] = self.data.columns.original_weights(self.centre)
        return Table(columns, title, notes=[*self.ml.notes, *self.advice])

    def tables(self) -> list[Table]:
        return [self.model_table(), self.table()]

    @property
    def summary(self) -> str:
        """In plain words, how far the prior moved the fit from ML."""
        if self.posterior is None:
            return self._lasso_summary()
        if self.penalty == 0:
            return "The prior is flat, so the posterior is centred on ML."
        j = self.ml_distance.argmax()
        distance = float(f"{self.ml_distance[j]:.2g}")
        return (
            f"The prior moved the fit from ML by up to {distance:g} posterior sd "
            f"({self.names[j]!r}, from {self.ml.weights[j]:.4g} to {self.centre[j]:.4g}), and "
            f"leaves {self.posterior.effective_dof:.3g} effective degrees of freedom "
            f"of ML's {self.ml.rank}."
        )

    def _lasso_summary(self) -> str:
        penalised = self.data.columns.penalised
        lasso = self.centre[penalised]
        ml = self.ml.weights[penalised]
        j = np.abs(ml - lasso).argmax()
        return (
            f"The Laplace prior sets {np.sum(lasso == 0)} of {counted(len(lasso), 'weight')} to "
            f"zero. It moves {self.names[penalised][j]!r} furthest from ML, from {ml[j]:.4g} to "
            f"{lasso[j]:.4g}."
        )
