"""From arguments to the kind of posterior that they call for."""

from __future__ import annotations

from bayes_linreg.arguments import PerWeight, PriorWidth, read_assumptions
from bayes_linreg.assumptions import Assumptions, Scale
from bayes_linreg.data import limits
from bayes_linreg.data.columns import Columns
from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import whole
from bayes_linreg.errors import InputError
from bayes_linreg.exact.conjugate import StudentPosterior, is_conjugate
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.regression import RegressionPosterior


def posterior(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
) -> RegressionPosterior:
    """The exact posterior, for a noise sd σ and one of `prior_sd`, `penalty` and `prior_cov`.

    σ, and a single prior sd s, may each be a number or a distribution from `priors`. A number
    applies to every weight but the intercept. A vector, matrix or dict covers `data.names`, or
    all but the intercept, which then stays flat. A penalty Λ means w | σ ~ N(m₀, σ²Λ⁻¹).
    `prior="weak"` sets a prior that is free of units.
    """
    assumptions = read_assumptions(
        dataset(data),
        noise_sd,
        prior_sd,
        penalty=penalty,
        prior=prior,
        prior_mean=prior_mean,
        prior_cov=prior_cov,
    )
    if assumptions.laplace:
        raise InputError("A Laplace prior's posterior has no closed form. Use fit or check.")
    return posterior_under(assumptions, data.columns, data.factor, data.warnings)


def posterior_under(
    assumptions: Assumptions, columns: Columns, factor: Factor, warnings: tuple[str, ...] = ()
) -> RegressionPosterior:
    """A Gaussian if σ and s are known, Student t if σ's prior is conjugate, or else a mixture."""
    if not assumptions.unknown:
        return GaussianPosterior.under(assumptions, columns, factor, warnings)
    if is_conjugate(assumptions):
        return StudentPosterior.under(assumptions, columns, factor, warnings)
    from bayes_linreg.exact.spectral import RegressionMixture  # slow to import

    return RegressionMixture.under(assumptions, columns, factor, warnings)


def prior(
    n_weights: int,
    noise_sd: Scale,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
) -> RegressionPosterior:
    """The posterior before any row, ready for `update`. It has no intercept."""
    n_weights = whole(n_weights, "n_weights", least=1)
    limits.require_size(0, n_weights)
    nothing = Dataset.empty(n_weights)
    return posterior(
        nothing, noise_sd, prior_sd, penalty=penalty, prior_mean=prior_mean, prior_cov=prior_cov
    )
