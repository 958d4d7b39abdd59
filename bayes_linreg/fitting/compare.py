"""Compare models of the same y, by their evidence and by leave-one-out prediction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.display import Result, Table
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.leave_one_out import loo_densities
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.result import Fit


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Result):
    """Arrays follow `names`, in the order given. Higher is better.

    `probabilities` take the models as equally probable beforehand. They are NaN if flat priors
    make the evidences incomparable.
    """

    names: tuple[str, ...]
    log_evidence: Array
    probabilities: Array
    loo_pointwise: Array  # model × row: log p(yᵢ | the other rows); NaN if no rows were kept
    warnings: tuple[str, ...]

    @property
    def loo(self) -> Array:
        """The leave-one-out log predictive density, which ArviZ estimates as elpd_loo."""
        return self.loo_pointwise.sum(axis=1)

    @property
    def loo_standard_errors(self) -> Array:
        """Of each model's difference from the best, from the spread over the rows."""
        with np.errstate(invalid="ignore"):
            gaps = self.loo_pointwise - self.loo_pointwise[self._best]
            return np.sqrt(gaps.shape[1] * gaps.var(axis=1))

    @property
    def _best(self) -> int:
        return int(np.nan_to_num(self.loo, nan=-np.inf).argmax())

    def table(self) -> Table:
        with np.errstate(invalid="ignore"):
            behind = self.loo[self._best] - self.loo
        columns = {
            "model": self.names,
            "log evidence": self.log_evidence,
            "probability": self.probabilities,
            "leave-one-out": self.loo,
            "behind the best": behind,
            "std. error": self.loo_standard_errors,
        }
        note = (
            "The evidence scores how well each prior predicted all the rows. Leave-one-out sums "
            "the log density of each row given the others, and depends much less on the prior."
        )
        return Table(columns, notes=[note], warnings=self.warnings)


def compare(fits: Mapping[str, Fit]) -> ModelComparison:
    """The evidence, posterior probability and exact leave-one-out score of each named fit."""
    if not isinstance(fits, Mapping) or not fits:
        raise InputError('compare takes a dict of fits, such as {"line": fit(a), "cubic": fit(b)}.')
    named = {str(name): fit for name, fit in fits.items()}
    if len(named) < len(fits):
        raise InputError("Two of the fits have names that print alike. Give each its own.")
    posteriors = {name: _posterior(name, fit) for name, fit in named.items()}
    _require_one_y(named)
    log_evidence = np.array([post.log_evidence for post in posteriors.values()])
    pointwise = np.full((len(named), 1), np.nan)
    if all(fit.data.has_rows for fit in named.values()):
        pointwise = np.array([loo_densities(posteriors[k], fit.data) for k, fit in named.items()])
    flat = list(_flat_priors(named))
    probabilities = softmax(log_evidence) * (np.nan if flat else 1)
    warnings = (*flat, *_other_warnings(named, pointwise))
    return ModelComparison(tuple(named), log_evidence, probabilities, pointwise, warnings)


def _posterior(name: str, fit: Fit) -> RegressionPosterior:
    if not isinstance(fit, Fit):
        raise InputError(
            f"{name!r} is a {type(fit).__name__} without the rows. Pass the result of fit or "
            "check, which take the same arguments as posterior."
        )
    if fit.posterior is None:
        raise InputError(f"{name!r} has a Laplace prior, whose evidence has no closed form.")
    return fit.posterior


def _require_one_y(fits: dict[str, Fit]) -> None:
    (first, one), *others = ((name, fit.data) for name, fit in fits.items())
    for name, data in others:
        if one.n_rows != data.n_rows:
            difference = f"{one.n_rows:,} and {data.n_rows:,} rows, perhaps from missing values"
        elif one.has_rows and data.has_rows and not np.array_equal(one.y, data.y):
            difference = "different values of y, or the same in another order"
        elif not (one.has_rows and data.has_rows) and not (
            (one.factor.weight_sums or data.factor.weight_sums)
            or np.isclose(one.factor.lengths[-1] / data.factor.lengths[-1], 1, rtol=1e-9)
        ):
            difference = "different values of y"
        else:
            continue
        raise InputError(
            f"{first!r} and {name!r} have {difference}. Densities of different data cannot be "
            "compared: fit every model to the same y."
        )


def _flat_priors(fits: dict[str, Fit]) -> Iterator[str]:
    """An improper prior's height is arbitrary. It cancels only if all the models share it."""
    (first, one), *others = fits.items()
    for name, fit in others:
        if _improper_scales(one) != _improper_scales(fit) or not _same_flat_weights(one, fit):
            yield (
                f"The evidences cannot be compared: {first!r} and {name!r} differ in their flat or "
                "improper priors, whose height is arbitrary. Give those weights or scales proper "
                "priors, or go by leave-one-out."
            )
            return


def _improper_scales(fit: Fit) -> dict:
    return {name: prior for name, prior in fit.assumptions.unknown.items() if not prior.proper}


def _same_flat_weights(a: Fit, b: Fit) -> bool:
    """Whether their columns span the same space, with the same volume, whatever their names."""
    forms = a.gaussian.form, b.gaussian.form
    if forms[0].n_flat != forms[1].n_flat:
        return False
    if not (a.data.has_rows and b.data.has_rows):  # only an intercept is known to be the same
        return forms[0].n_flat == 0 or (forms[0].n_flat == 1 and _flat_intercepts(a, b))
    A, B = (
        fit.gaussian.form.flat_columns(fit.data.columns.with_ones(fit.data.X)) for fit in (a, b)
    )
    Q, R = np.linalg.qr(A)
    same_span = np.all(norms(B - Q @ (Q.T @ B)) <= 1e-8 * norms(B))
    return bool(same_span and abs(np.linalg.slogdet(Q.T @ B)[1] - np.linalg.slogdet(R)[1]) < 1e-6)


def _flat_intercepts(*fits: Fit) -> bool:
    return all(fit.data.intercept and fit.assumptions.gaussian.flat[0] for fit in fits)


def _other_warnings(fits: dict[str, Fit], pointwise: Array) -> Iterator[str]:
    chosen = [
        name for name, fit in fits.items() if fit.selection is not None or "evidence" in fit.origins
    ]
    if chosen:
        yield (
            f"For {listed(chosen)}, σ or s was chosen on these same rows, so both scores are "
            'optimistic. Give the scales priors, or use prior="weak".'
        )
    if np.isnan(pointwise).any():
        yield "Leave-one-out needs the rows, and data that came in blocks kept only their factor."
    for name, values in zip(fits, pointwise, strict=True):
        if np.isneginf(values).any():
            yield (
                f"Without row {values.argmin()} (counting from 0), the posterior of {name!r} is "
                "improper, so it cannot predict that row. Give its flat weights proper priors."
            )
