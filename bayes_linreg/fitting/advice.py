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
from bayes_linreg.fitting.hyperparameters import Settled
from bayes_linreg.fitting.outliers import outlier_warnings
from bayes_linreg.fitting.posterior import posterior_under

UNEQUAL_SDS = 3  # a ratio of the columns' sds below which their units hardly matter
VERY_UNEQUAL_SDS = 30  # here the penalty weighs 900 times more on one column
LEAST_COVERAGE = 0.9  # of a 95% interval, which then misses twice as often as it says
NEARLY_COLLINEAR = 1e11  # of a column's length over its distance from the others


def warnings(
    data: Dataset, settled: Settled, exact: RegressionPosterior | LassoMode, ml: MaximumLikelihood
) -> Iterator[str]:
    gaussian = exact.gaussian
    yield from exact.warnings
    yield from outlier_warnings(data)
    yield from (units := list(_units(data, gaussian)))
    if settled.assumptions.laplace:
        yield from _chosen_for_ridge(settled)
    elif not units:  # mending those would change the intervals anyway
        yield from _plugged_in(data, settled.origins, gaussian)
    if isinstance(exact, RegressionPosterior) and "noise_sd" in exact.scales and not units:
        yield from _at_odds(exact, ml)
    yield from _collinear(data, ml)


def unit_notes(data: Dataset, assumptions: Assumptions) -> list[str]:
    sds = _sds(data)
    if not assumptions.prior.has_one_sd or _ratio(sds) < VERY_UNEQUAL_SDS:
        return []
    wide, narrow = (data.columns.labels[j] for j in (np.nanargmax(sds), np.nanargmin(sds)))
    return [
        f"The sd of {wide!r} is {_ratio(sds):.3g} times that of {narrow!r}, so one prior treats "
        "them very unequally: consider --standardize."
    ]


def _sds(data: Dataset) -> Array:
    """The columns' sds, with NaN for a constant one. Blocks with no intercept keep only lengths."""
    known = data.has_rows or data.intercept
    sds = data.column_sds() if known else data.factor.spreads[:-1]
    return np.where(sds > 0, sds, np.nan)


def _ratio(sds: Array) -> float:
    return 1.0 if np.isnan(sds).all() else float(np.nanmax(sds) / np.nanmin(sds))


def _units(data: Dataset, post: GaussianPosterior) -> Iterator[str]:
    """Compare with a prior that shrinks as much in all, but treats the columns alike."""
    sds, assumptions = _sds(data), post.assumptions
    if not assumptions.prior.has_one_sd or _ratio(sds) < UNEQUAL_SDS:
        return
    sds = np.nan_to_num(sds, nan=np.exp(np.nanmean(np.log(sds))))
    found = spectrum(data.factor.rescaled(np.zeros(len(sds)), sds))

    def excess_dof(log_penalty: float) -> float:
        return found.kept(np.exp([log_penalty])).sum() + data.intercept - post.effective_dof

    low, high = np.log(found.penalty_grid(2))
    if not excess_dof(low) > 0 > excess_dof(high):  # the prior does next to nothing, or everything
        return
    s = assumptions.scales.sigma / np.exp(brentq(excess_dof, low, high, xtol=1e-3) / 2)
    prior = replace(assumptions.gaussian, scale=1.0, sds=s / sds)
    alike = GaussianPosterior.under(replace(assumptions, prior=prior), data.columns, data.factor)
    gaps = (np.abs(post.mean - alike.mean) / np.maximum(post.sd, alike.sd))[data.columns.penalised]
    if gaps.max() > 1:
        name = data.columns.labels[gaps.argmax()]
        j = data.names.index(name)
        yield (
            f"The columns' units decide this fit. One prior sd serves columns whose sds differ by "
            f"a factor of {_ratio(sds):,.0f}, so ridge gives {name!r} {post.mean[j]:.3g} ± "
            f"{post.sd[j]:.2g}, where an equally strong prior on standardised columns gives "
            f"{alike.mean[j]:.3g} ± {alike.sd[j]:.2g}. Standardise the columns (--standardize, or "
            "data.standardized()), or use a prior that is free of units (--prior weak)."
        )


def _plugged_in(data: Dataset, origins: tuple[str, ...], post: GaussianPosterior) -> Iterator[str]:
    """What the intervals hold once the scales that were estimated get broad priors instead."""
    by_evidence = [origin == "evidence" for origin in origins[:2]]
    if not any(by_evidence):
        return
    (sigma, s), dof = post.assumptions.scales, post.effective_dof - data.intercept
    s_matters = by_evidence[1] and dof < min(30, 0.98 * post.form.space.rank)
    if data.n_rows - post.effective_dof > 60 and not s_matters:
        return  # so many degrees of freedom leave little uncertainty to ignore
    noise = priors.HalfCauchy(5 * sigma) if by_evidence[0] else sigma
    prior = GaussianPrior.of(data.columns, priors.HalfCauchy(5 * s) if by_evidence[1] else s)
    if origins[1] == "implied":  # λ is held, so s goes with σ
        prior = replace(prior, scale=s / sigma, follows_noise=True)
    try:
        full = posterior_under(Assumptions(noise, prior), data.columns, data.factor)
    except InputError:  # an exact fit, which leaves σ without a posterior
        return
    some = np.unique(np.linspace(0, len(data.names) - 1, 50).astype(int))
    marginals, (low, high) = full.some_marginals(some), (end[some] for end in post.interval())
    coverage = float(np.mean(marginals.cdf(high) - marginals.cdf(low)))
    if coverage < LEAST_COVERAGE:
        what = " and ".join(name for name, by in zip("σs", by_evidence, strict=True) if by)
        yield (
            f"The intervals are too narrow, because they take the estimate of {what} as known. "
            f"Allowing for that uncertainty, a 95% interval holds only about {coverage:.0%}. "
            'Use --prior weak (prior="weak"), or give the scales distributions.'
        )


def _at_odds(post: RegressionPosterior, ml: MaximumLikelihood) -> Iterator[str]:
    """A prior on the wrong scale shows in σ, which it holds down or leaves to absorb the signal."""
    if not ml.residual_sd > 0:
        return
    sd_y, mean_weight = post.factor.spreads[-1], post.factor.total_weight / post.n_rows
    if post.assumptions.prior.family == "weak" and ml.residual_sd > 3 * sd_y and mean_weight > 2:
        yield (
            f"The row weights average {mean_weight:.3g}, but the weak prior on σ suits weights "
            "near 1, so the intervals are too narrow. Divide the row weights by their mean."
        )
        return
    sigma, dof = post.scales["noise_sd"], ml.residual_dof
    low, median, high = sigma.quantile([0.001, 0.5, 0.999])
    least, most = ml.residual_sd * np.sqrt(dof / chdtri(dof, [0.001, 0.999]))
    if (high < least or most < low) and not 2 / 3 < median / ml.residual_sd < 3 / 2:
        yield (
            f"A prior is at odds with the data: σ comes out near {median:.3g}, where least squares "
            f"leaves a residual sd of {ml.residual_sd:.3g}. See that the priors suit the units of "
            "y and of the columns, or use one that is free of units (--prior weak)."
        )


def _chosen_for_ridge(settled: Settled) -> Iterator[str]:
    selection = settled.selection
    if selection.estimator == "ridge" if selection else "evidence" in settled.origins:
        yield (
            "The penalty was chosen for ridge, not for the lasso, so it may keep too many or too "
            'few weights. --select kfold (select="kfold") cross-validates the lasso itself.'
        )


def _collinear(data: Dataset, ml: MaximumLikelihood) -> Iterator[str]:
    """As when columns were centred or converted elsewhere, and so lost their exact relation."""
    if not (ml.unique and ml.residual_sd > 0 and data.columns.labels):
        return
    inflation = (
        ml.standard_errors[data.columns.penalised] / ml.residual_sd * data.factor.lengths[:-1]
    )
    if inflation.max() > NEARLY_COLLINEAR:
        yield (
            f"{data.columns.labels[inflation.argmax()]!r} is a combination of the other columns to "
            f"{np.log10(inflation.max()):.0f} digits, so ML's weights may be only rounding error."
        )
