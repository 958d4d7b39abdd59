"""The warnings of a fit: the few things to read before trusting its numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtri

from bayes_linreg import priors
from bayes_linreg.assumptions import Assumptions, GaussianPrior
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.lasso import LassoMode
from bayes_linreg.exact.least_squares import MaximumLikelihood
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.hyperparameters import Hyperparameters
from bayes_linreg.fitting.outliers import outlier_warnings
from bayes_linreg.fitting.posterior import posterior_under

UNEQUAL_SDS = 3  # a ratio of the columns' sds below which their units hardly matter
VERY_UNEQUAL_SDS = 30  # here the penalty weighs 900 times more on one column
LEAST_COVERAGE = 0.9  # of a 95% interval, which then misses twice as often as it says
NEARLY_COLLINEAR = 1e11  # of a column's length over its distance from the others
# Estimated scales are as good as known when this many degrees of freedom stand behind them.
AMPLE_DOF_FOR_NOISE = 60
AMPLE_DOF_FOR_PRIOR = 30
HARDLY_SHRUNK = 0.98  # with this share of the rank as effective dof, s does not matter
BROAD = 5  # the scale of a broad prior, over the estimate that it replaces
MOST_INTERVALS = 50  # the coverage is averaged over so many weights
TAIL = 0.001  # two estimates of σ disagree if their ranges between these tails do not meet


def warnings(
    data: Dataset,
    chosen: Hyperparameters,
    exact: RegressionPosterior | LassoMode,
    ml: MaximumLikelihood,
) -> Iterator[str]:
    yield from exact.warnings
    yield from outlier_warnings(data)
    about_units = list(_units_decide_the_fit(data, exact.gaussian))
    yield from about_units
    if isinstance(exact, LassoMode):
        yield from _chosen_for_ridge(chosen)
    elif not about_units:  # mending the units would change these anyway
        yield from _intervals_too_narrow(data, chosen.origins, exact.gaussian)
        yield from _prior_at_odds(exact, ml)
    yield from _nearly_collinear(data, ml)


def unit_notes(data: Dataset, assumptions: Assumptions) -> list[str]:
    sds = _sds(data)
    if not assumptions.prior.has_one_sd or _ratio(sds) < VERY_UNEQUAL_SDS:
        return []
    wide = data.columns.labels[np.nanargmax(sds)]
    narrow = data.columns.labels[np.nanargmin(sds)]
    return [
        f"The sd of {wide!r} is {_ratio(sds):.3g} times that of {narrow!r}, so one prior treats "
        "them very unequally: consider --standardize."
    ]


def _sds(data: Dataset) -> Array:
    """Return the columns' sds, with NaN for a constant one.

    Data that came in blocks with no intercept have lost their means, so theirs are about 0.
    """
    has_means = data.has_rows or data.intercept
    sds = data.column_sds() if has_means else data.factor.spreads[:-1]
    return np.where(sds > 0, sds, np.nan)


def _ratio(sds: Array) -> float:
    """Divide the largest sd by the smallest."""
    if np.isnan(sds).all():
        return 1.0
    return float(np.nanmax(sds) / np.nanmin(sds))


def _units_decide_the_fit(data: Dataset, post: GaussianPosterior) -> Iterator[str]:
    """Warn if a weight moves by over one sd under a prior that treats the columns alike."""
    sds = _sds(data)
    if not post.assumptions.prior.has_one_sd or _ratio(sds) < UNEQUAL_SDS:
        return
    alike = _under_standardised_prior(data, post, sds)
    if alike is None:
        return
    gaps = np.abs(post.mean - alike.mean) / np.maximum(post.sd, alike.sd)
    j = data.intercept + gaps[data.columns.penalised].argmax()
    if gaps[j] > 1:
        yield (
            "The columns' units decide this fit. One prior sd serves columns whose sds differ by "
            f"a factor of {_ratio(sds):,.0f}, so ridge gives {data.names[j]!r} {post.mean[j]:.3g} "
            f"± {post.sd[j]:.2g}, where an equally strong prior on standardised columns gives "
            f"{alike.mean[j]:.3g} ± {alike.sd[j]:.2g}. Standardise the columns (--standardize, or "
            "data.standardized()), or use a prior that is free of units (--prior weak)."
        )


def _under_standardised_prior(
    data: Dataset, post: GaussianPosterior, sds: Array
) -> GaussianPosterior | None:
    """Refit with one prior sd on standardised columns, and the same effective dof as `post`.

    Return None if the prior shrinks next to nothing, or everything.
    """
    geometric_mean = np.exp(np.nanmean(np.log(sds)))
    sds = np.nan_to_num(sds, nan=geometric_mean)
    svd = spectrum(data.factor.rescaled(np.zeros(len(sds)), sds))

    def excess_dof(log_penalty: float) -> float:
        return svd.shrinkage(np.exp([log_penalty])).sum() + data.intercept - post.effective_dof

    low, high = np.log(svd.penalty_grid(2))
    if not excess_dof(low) > 0 > excess_dof(high):
        return None
    log_penalty = brentq(excess_dof, low, high, xtol=1e-3)  # the warning shows three figures
    s = post.assumptions.scales.sigma / np.exp(log_penalty / 2)
    prior = replace(post.assumptions.gaussian, scale=1.0, sds=s / sds)
    assumptions = replace(post.assumptions, prior=prior)
    return GaussianPosterior.under(assumptions, data.columns, data.factor)


def _intervals_too_narrow(
    data: Dataset, origins: tuple[str, ...], post: GaussianPosterior
) -> Iterator[str]:
    """Find what the intervals hold once the scales that were estimated get broad priors instead."""
    sigma_origin, s_origin = origins[:2]
    if "evidence" not in (sigma_origin, s_origin):
        return
    enough_dof = min(AMPLE_DOF_FOR_PRIOR, HARDLY_SHRUNK * post.form.space.rank)
    s_matters = s_origin == "evidence" and post.effective_dof - data.intercept < enough_dof
    if data.n_rows - post.effective_dof > AMPLE_DOF_FOR_NOISE and not s_matters:
        return

    sigma, s = post.assumptions.scales
    noise = sigma
    prior = GaussianPrior.of(data.columns, s)
    estimated = []
    if sigma_origin == "evidence":
        estimated.append("σ")
        noise = priors.HalfCauchy(BROAD * sigma)
    if s_origin == "evidence":
        estimated.append("s")
        prior = replace(prior, scale=priors.HalfCauchy(BROAD * s))
    elif s_origin == "implied":  # λ is held, so s goes with σ
        prior = replace(prior, scale=s / sigma, follows_noise=True)
    try:
        full = posterior_under(Assumptions(noise, prior), data.columns, data.factor)
    except InputError:  # an exact fit, which leaves σ without a posterior
        return

    some = np.unique(np.linspace(0, len(data.names) - 1, MOST_INTERVALS).astype(int))
    marginals = full.some_marginals(some)
    low, high = post.interval()
    coverage = float(np.mean(marginals.cdf(high[some]) - marginals.cdf(low[some])))
    if coverage < LEAST_COVERAGE:
        what = " and ".join(estimated)
        yield (
            f"The intervals are too narrow, because they take the estimate of {what} as known. "
            f"Allowing for that uncertainty, a 95% interval holds only about {coverage:.0%}. "
            'Use --prior weak (prior="weak"), or give the scales distributions.'
        )


def _prior_at_odds(post: RegressionPosterior, ml: MaximumLikelihood) -> Iterator[str]:
    """Compare σ with the residual sd of least squares.

    A prior on the wrong scale shows in σ, which it holds down or leaves to absorb the signal.
    """
    if "noise_sd" not in post.scales or not ml.residual_sd > 0:
        return
    # The weak prior expects σ near sd(y), but row weights near v make it √v times as large.
    mean_weight = post.factor.total_weight / post.n_rows
    sd_y = post.factor.spreads[-1]
    if post.assumptions.prior.family == "weak" and ml.residual_sd > 3 * sd_y and mean_weight > 2:
        yield (
            f"The row weights average {mean_weight:.3g}, but the weak prior on σ suits weights "
            "near 1, so the intervals are too narrow. Divide the row weights by their mean."
        )
        return

    low, median, high = post.scales["noise_sd"].quantile([TAIL, 0.5, 1 - TAIL])
    dof = ml.residual_dof
    ml_low, ml_high = ml.residual_sd * np.sqrt(dof / chdtri(dof, [TAIL, 1 - TAIL]))
    disagree = high < ml_low or ml_high < low
    close_anyway = 2 / 3 < median / ml.residual_sd < 3 / 2
    if disagree and not close_anyway:
        yield (
            f"A prior is at odds with the data: σ comes out near {median:.3g}, where least squares "
            f"leaves a residual sd of {ml.residual_sd:.3g}. See that the priors suit the units of "
            "y and of the columns, or use one that is free of units (--prior weak)."
        )


def _chosen_for_ridge(chosen: Hyperparameters) -> Iterator[str]:
    if chosen.selection:
        for_ridge = chosen.selection.estimator == "ridge"
    else:
        for_ridge = "evidence" in chosen.origins
    if for_ridge:
        yield (
            "The penalty was chosen for ridge, not for the lasso, so it may keep too many or too "
            'few weights. --select kfold (select="kfold") cross-validates the lasso itself.'
        )


def _nearly_collinear(data: Dataset, ml: MaximumLikelihood) -> Iterator[str]:
    """Warn of columns that have lost an exact relation, as by being centred elsewhere."""
    if not (ml.unique and ml.residual_sd > 0 and data.columns.labels):
        return
    # A weight's standard error is σ over its column's distance from the other columns.
    standard_errors = ml.standard_errors[data.columns.penalised]
    inflation = standard_errors / ml.residual_sd * data.factor.lengths[:-1]
    if inflation.max() > NEARLY_COLLINEAR:
        yield (
            f"{data.columns.labels[inflation.argmax()]!r} is a combination of the other columns to "
            f"{np.log10(inflation.max()):.0f} digits, so ML's weights may be only rounding error."
        )
