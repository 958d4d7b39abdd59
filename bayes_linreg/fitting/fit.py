"""The exact half of a check: ML, the MAP and the posterior. It never imports PyMC."""

from __future__ import annotations

from numpy.typing import ArrayLike

from bayes_linreg.arguments import PerWeight, PriorWidth
from bayes_linreg.assumptions import Assumptions, Scale
from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.lasso import LassoMode, lasso
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting import advice
from bayes_linreg.fitting.hyperparameters import choose_hyperparameters
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.fitting.result import Fit

__all__ = ["Fit", "fit"]


def fit(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
    select: str | None = None,
    folds: ArrayLike = 5,
    seed: int = 0,
) -> Fit:
    """ML, the exact MAP and the exact posterior, for the priors that `posterior` takes.

    Where σ, s and λ are plain numbers, any two fix the third, and the rest may be left out.
    `select` picks λ by a method of `cross_validate`. What is still free is a made-up example's
    own value, unless `select="evidence"`, and otherwise maximises the evidence.
    """
    chosen = choose_hyperparameters(
        dataset(data),
        noise_sd,
        prior_sd,
        penalty=penalty,
        prior=prior,
        prior_mean=prior_mean,
        prior_cov=prior_cov,
        select=select,
        folds=folds,
        seed=seed,
    )
    exact = reference(data, chosen.assumptions)
    ml = maximum_likelihood(data)
    return Fit(
        data=data,
        assumptions=chosen.assumptions,
        reference=exact,
        ml=ml,
        origins=chosen.origins,
        selection=chosen.selection,
        warnings=tuple(advice.warnings(data, chosen, exact, ml)),
        advice=(*chosen.notes, *advice.unit_notes(data, chosen.assumptions)),
    )


def reference(data: Dataset, assumptions: Assumptions) -> RegressionPosterior | LassoMode:
    """All that is known exactly under these assumptions."""
    if not assumptions.laplace:
        return posterior_under(assumptions, data.columns, data.factor, data.warnings)
    same_sd = Assumptions.ridge(data.columns, assumptions.noise_sd, assumptions.prior_sd)
    gaussian = GaussianPosterior.under(same_sd, data.columns, data.factor, data.warnings)
    return LassoMode(lasso(data, assumptions.scales.l1_penalty), gaussian)
