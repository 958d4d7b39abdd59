"""Compare a candidate's mode, log density and draws with what is known exactly.

Nothing here runs PyMC. A candidate may hold any numbers, and a NaN fails its check.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_linreg.checks.monte_carlo import DrawTests, Health
from bayes_linreg.checks.report import Comparison, all_undecided, verdict
from bayes_linreg.checks.rounding import EPS32, HOPELESS, TOLERANCE, Rounding, rounding_of
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import MAGNITUDE, Array
from bayes_linreg.exact.lasso import violations
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.fit import Fit
from bayes_linreg.inference.candidate import Candidate, Density, Draws, FoundMode
from bayes_linreg.inference.precision import precision_root

# Where both answers come from a search, they cannot be held to TOLERANCE. These are in sds.
LASSO_TOLERANCE = 1e-5
SCALE_TOLERANCE = 1e-4
LOCATED = 1e-3  # a search whose next step is shorter than this has found a peak
MARGIN = 10  # an estimate of an error may itself be too small by this factor

NOT_LOCATED = "The optimiser could not locate this model's mode precisely enough to judge it."
NOT_REACHED = "The optimiser did not reach the mode. Standardising the columns usually lets it."
OTHER_PEAK = "find_MAP reached a peak that is not the exact posterior's highest."
SEVERAL_PEAKS = "The posterior of a scale has several peaks, and NUTS seldom crosses between them."
TOO_COARSE = (
    "Rounding in float64 could hide a real difference on this problem. Standardising the "
    "columns, a narrower prior or a larger noise sd would let the check decide."
)


@np.errstate(all="ignore")
def judge(
    post: Posterior,
    candidate: Candidate,
    *,
    raw_rows: Dataset | None = None,
    same_variables: bool = True,
) -> list[Comparison]:
    """Make a check of each thing that both the posterior and the candidate have.

    With `raw_rows`, the mode is also tested on those data. `same_variables` says that both sides
    declare the scales alike, since the scales' mode depends on how they are declared.
    """
    mode, density, draws = candidate
    rounding = rounding_of(post)
    checks = []
    if mode:
        allowance = rounding.float32_mean if density and density.has_float32 else 0.0
        if post.names:
            checks.append(_map_is_ridge(post, mode, rounding, allowance))
        if mode.scales and same_variables:
            checks.append(_scales_at_mode(post, mode, rounding, allowance))
        if raw_rows is not None:
            assert isinstance(post, RegressionPosterior)
            checks.append(_normal_equations(post, raw_rows, mode, rounding))
    if density:
        checks += _bayes_rule(post, density, rounding)
    if draws:
        checks += _draws_match(post, draws, rounding)
    return checks


# The mode


def _map_is_ridge(
    post: Posterior, mode: FoundMode, rounding: Rounding, allowance: float
) -> Comparison:
    """Given the scales, the posterior is Gaussian, so the MAP must be its mean, which is ridge."""
    if mode.scales:
        gaps = post.whiten(mode.weights, mode.scales)
        ridge = "ridge at its own scales"
    else:
        gaps = (mode.weights - post.mean) / post.sd
        one_penalty = isinstance(post, RegressionPosterior) and post.penalty
        ridge = "(XᵀX + λI)⁻¹Xᵀy" if one_penalty else "generalised ridge"
    error = np.abs(gaps).max()
    check = _in_sds("MAP = ridge", error, f"PyMC's MAP with {ridge}", rounding, allowance)
    if check.status == "fail" and not error > MARGIN * mode.error_bound:
        return check.undecided(NOT_LOCATED)
    return check


def _scales_at_mode(
    post: Posterior, mode: FoundMode, rounding: Rounding, allowance: float
) -> Comparison:
    """The MAP's scales must be those of the exact joint mode."""
    exact = post.mode
    assert exact is not None
    errors = []
    for name, value in mode.scales.items():
        lower, upper = post.scales[name].interval(0.68)  # the sd itself may be infinite
        errors.append(abs(value - exact.scales[name]) / ((upper - lower) / 2))
    compared = "its scales with the exact mode"
    check = _in_sds("MAP: scales", max(errors), compared, rounding, SCALE_TOLERANCE + allowance)
    if check.status != "fail":
        return check
    # A higher point shows the exact mode to be wrong. A lower one is only the optimiser's doing.
    height = post.log_density(mode.weights, mode.scales)
    if height > post.log_density(exact.weights, exact.scales) + TOLERANCE:
        return check
    return check.undecided(NOT_LOCATED if mode.error_bound > LOCATED else OTHER_PEAK)


def _normal_equations(
    post: RegressionPosterior, data: Dataset, mode: FoundMode, rounding: Rounding
) -> Comparison:
    """The log density's gradient, worked out from the rows themselves, must vanish at the MAP."""
    sigma, s = post.assumptions.scales_at(mode.scales)
    slopes = data.columns.penalised
    intercept = mode.weights[0] if data.intercept else 0.0
    residuals = (data.y - data.X @ mode.weights[slopes] - intercept) / sigma
    if data.row_weights is not None:
        residuals *= data.row_weights
    gradient = residuals @ data.X / sigma
    if data.intercept:
        gradient = np.append(residuals.sum() / sigma, gradient)
    prior = post.assumptions.prior
    P = precision_root(prior) / s
    gradient -= P.T @ (P @ (mode.weights - prior.mean))
    # For a gradient g, Newton's step is Sg, whose length in posterior sds is √(gᵀSg).
    error = post.gaussian.along(gradient).sd[0]
    return _in_sds("normal equations", error, "Xᵀ(y − Xw) with λw, on the raw rows", rounding)


def _in_sds(
    name: str, error: float, compared: str, rounding: Rounding, allowance: float = 0.0
) -> Comparison:
    """Judge an error that is measured in posterior sds."""
    limit = max(TOLERANCE, rounding.mean + allowance)
    check = Comparison.judged(name, error, limit, "posterior sd", compared)
    if rounding.is_hopeless:
        return check.undecided(TOO_COARSE)
    return check


# The log density


def _bayes_rule(post: Posterior, density: Density, rounding: Rounding) -> list[Comparison]:
    """By Bayes' rule, log p(y, w) − log p(w | y) is the same for all w, and equals log p(y)."""
    gap = _gap(lambda weights: post.log_density(weights, density.scales), density, rounding)
    compared = f"log joint − log posterior at {len(density.weights)} points"
    rule = _in_log_density("Bayes' rule", gap.change, gap.change_bound, compared, rounding)

    limit = gap.first_bound + MARGIN * post.evidence_error
    if density.has_float32:
        limit += rounding.float32_evidence
    error = abs(gap.first - post.log_evidence)
    compared = "that difference with the exact log p(y)"
    return [rule, _in_log_density("evidence", error, limit, compared, rounding)]


class Gap(NamedTuple):
    """The model's log density minus the exact one, which should be the same everywhere."""

    first: float  # at the first point
    first_bound: float  # on the rounding error of that
    change: float  # the worst change from there to another point
    change_bound: float


def _gap(log_density: Callable[[Array], Array], density: Density, rounding: Rounding) -> Gap:
    usable = np.abs(density.weights).max(axis=1, initial=0) < MAGNITUDE
    weights = np.where(usable[:, None], density.weights, 0.0)
    exact = log_density(weights)
    gaps = np.where(usable, density.log_joint - exact, np.nan)
    changes = np.abs(gaps - gaps[0])

    bounds = rounding.density(weights, density.scales)
    limits = bounds + bounds[0]
    if density.has_float32:
        fall = np.abs(exact - exact[0])
        limits += 2 * EPS32 * fall + rounding.float32_mean * np.sqrt(2 * fall)
    worst = np.argmax(changes / limits.clip(TOLERANCE))
    limit = limits[worst] if np.isfinite(limits[worst]) else 0.0
    return Gap(first=gaps[0], first_bound=bounds[0], change=changes[worst], change_bound=limit)


def _in_log_density(
    name: str, error: float, limit: float, compared: str, rounding: Rounding
) -> Comparison:
    """Judge an error in the log density."""
    check = Comparison.judged(name, error, max(TOLERANCE, limit), "log density", compared)
    if max(rounding.at_peak, rounding.mean) <= HOPELESS:
        return check
    return check.undecided(TOO_COARSE)


# The draws


def _draws_match(post: Posterior, draws: Draws, rounding: Rounding) -> list[Comparison]:
    """The draws must have the exact moments, and must be healthy enough to show it."""
    tests = DrawTests.of(post, draws)
    moments = tests.if_healthy(tests.moment_checks())
    if rounding.is_hopeless:
        moments = all_undecided(moments, TOO_COARSE)
    elif verdict(moments) != "pass" and post.has_several_peaks:
        moments = all_undecided(moments, SEVERAL_PEAKS)
    return moments + tests.health.checks()


# A Laplace prior


@np.errstate(all="ignore")
def judge_lasso(fit: Fit, candidate: Candidate) -> list[Comparison]:
    """Make the checks under a Laplace prior, where only the mode and the density are known."""
    mode, density, draws = candidate
    rounding = rounding_of(fit.gaussian)
    checks = []
    if mode:
        checks += _map_is_lasso(fit, mode, rounding)
    if density:
        checks.append(_laplace_density(fit, density, rounding))
    if draws:
        checks += Health.of(draws).checks()
    return checks


def _map_is_lasso(fit: Fit, mode: FoundMode, rounding: Rounding) -> list[Comparison]:
    """The MAP must be the lasso. Errors are in the Gaussian posterior's sds, under ML's errors."""
    found = mode.weights
    lasso = fit.centre
    scales = fit.assumptions.scales
    factor = fit.data.factor
    slopes = fit.data.columns.penalised
    limit = max(LASSO_TOLERANCE, rounding.mean)

    if fit.ml.unique:
        gaps = np.abs(found - lasso) / fit.spread
        compared = "PyMC's MAP with the lasso"
        checks = [Comparison.judged("MAP = lasso", gaps.max(), limit, "std. error", compared)]
        # A weight that is about to enter may be zero on one side and rounding on the other.
        differs = ((found == 0) != (lasso == 0)) & (gaps > MARGIN * rounding.mean)
        compared = "which weights are exactly zero"
        checks.append(Comparison.judged("zeros", differs[slopes].sum(), 0, "weights", compared))
    else:  # dependent columns can trade weight, but all solutions give the same fitted values
        error = float(norms(factor.residuals(found) - factor.residuals(lasso))) / scales.sigma
        checks = [Comparison.judged("MAP = lasso", error, limit, "noise sd", "their fitted values")]

    excess = violations(factor, found[slopes], scales.l1_penalty)
    lengths = norms(factor.R)
    error = np.max(np.abs(excess) / np.where(lengths > 0, lengths, 1.0)) / scales.sigma
    compared = "2Xᵀ(y − Xw) with the penalty's subgradient"
    checks.append(Comparison.judged("optimality", error, limit, "std. error", compared))

    if rounding.is_hopeless:
        return all_undecided(checks, TOO_COARSE)
    if np.isinf(mode.error_bound) and verdict(checks) == "fail":
        return all_undecided(checks, NOT_REACHED)
    return checks


def _laplace_density(fit: Fit, density: Density, rounding: Rounding) -> Comparison:
    """The MAP alone would pass a model whose σ and s are both off, but keep the lasso's penalty."""

    def log_joint(weights: Array) -> Array:
        """Up to a constant: the Gaussian posterior, with its prior exchanged for Laplace's."""
        z = weights[:, fit.data.columns.penalised] / fit.assumptions.scales.s
        return fit.gaussian.log_density(weights) + np.sum(z**2 / 2 - np.sqrt(2) * np.abs(z), axis=1)

    gap = _gap(log_joint, density, rounding)
    compared = f"likelihood × Laplace prior at {len(density.weights)} points"
    return _in_log_density("log joint", gap.change, gap.change_bound, compared, rounding)
