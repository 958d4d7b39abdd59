"""Hold a candidate against what is known exactly. Nothing here runs PyMC."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.checks.monte_carlo import DrawTests, Health
from bayes_linreg.checks.report import Comparison, verdict
from bayes_linreg.checks.rounding import (
    EPS32,
    HOPELESS,
    TOLERANCE,
    TOO_COARSE,
    ModelRounding,
    Rounding,
)
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import MAGNITUDE, Array
from bayes_linreg.exact.lasso import violations
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.fit import Fit
from bayes_linreg.inference.candidate import Candidate, Density, FoundMode
from bayes_linreg.inference.precision import precision_root

SEVERAL_PEAKS = "The posterior of a scale has several peaks, and NUTS seldom crosses between them."


@np.errstate(all="ignore")  # a candidate may hold anything, and NaN fails its row
def judge(
    reference: Fit | Posterior,
    candidate: Candidate,
    *,
    raw_rows: bool = False,
    same_variables: bool = True,
) -> list[Comparison]:
    """A row for each thing that both sides have.

    `raw_rows` also tests the mode on a fit's own rows, for a model that was compressed.
    `same_variables` says that both sides declare the scales alike, so their modes should agree.
    """
    (mode, density, draws), rounding, rows = candidate, _rounding(reference), []
    if not isinstance(reference, Fit):
        post = reference
    elif reference.posterior:
        post = reference.posterior
    else:  # under a Laplace prior only the mode and the shape of the density are known
        rows += lasso_rows(reference, mode, rounding) if mode else []
        rows += [laplace_row(reference, density, rounding)] if density else []
        return rows + (Health.of(draws).rows() if draws else [])

    if mode:
        has_float32 = bool(density and density.has_float32)
        if post.names:
            rows.append(ridge_row(post, mode, rounding, has_float32))
        if mode.scales and same_variables:
            rows.append(scale_row(post, mode, rounding, has_float32))
        if raw_rows and isinstance(reference, Fit):
            rows.append(raw_rows_row(reference, mode, rounding))
    if density:
        rows += bayes_rows(post, density, rounding)
    if draws:
        tests = DrawTests.of(post, draws)
        moments = tests.if_healthy(tests.moment_rows())
        if not rounding.mean <= HOPELESS:
            moments = [row.undecided(TOO_COARSE) for row in moments]
        elif verdict(moments) != "pass" and post.has_several_peaks:
            moments = [row.undecided(SEVERAL_PEAKS) for row in moments]
        rows += [*moments, *tests.health.rows()]
    return rows


def _rounding(reference: Fit | Posterior) -> Rounding:
    if isinstance(reference, Fit | RegressionPosterior):
        return Rounding(reference.gaussian)
    weights, scales = reference.draw(1, np.random.default_rng(0))
    return ModelRounding(reference, weights[0], {name: value[0] for name, value in scales.items()})


# The rows on the MAP: ridge under a Gaussian prior, and the lasso under a Laplace prior.

LASSO_TOLERANCE = 1e-5
NOT_LOCATED = "The optimiser could not locate this model's mode precisely enough to judge it."
OTHER_PEAK = "find_MAP reached a peak that is not the exact posterior's highest."


def ridge_row(
    post: Posterior, mode: FoundMode, rounding: Rounding, has_float32: bool
) -> Comparison:
    if mode.scales:
        gaps, compared = post.whiten(mode.weights, mode.scales), "ridge at its own scales"
    else:
        gaps = (mode.weights - post.mean) / post.sd
        compared = "(XᵀX + λI)⁻¹Xᵀy" if getattr(post, "penalty", None) else "generalised ridge"
    error = np.abs(gaps).max()
    allowed = rounding.float32_mean if has_float32 else 0.0
    row = _within_rounding("MAP = ridge", error, f"PyMC's MAP with {compared}", rounding, allowed)
    if row.status == "fail" and not error > 10 * mode.error_bound:
        return row.undecided(NOT_LOCATED)
    return row


def scale_row(
    post: Posterior, mode: FoundMode, rounding: Rounding, has_float32: bool
) -> Comparison:
    """Only for a model that declares its scales as the posterior does: a mode depends on that."""
    exact = post.mode
    assert exact is not None
    widths = {name: np.ptp(post.scales[name].interval(0.68)) / 2 for name in mode.scales}
    error = max(abs(mode.scales[name] - exact.scales[name]) / widths[name] for name in widths)
    allowed = 1e-4 + (rounding.float32_mean if has_float32 else 0.0)  # both come from a search
    row = _within_rounding(
        "MAP: scales", error, "its scales with the exact mode", rounding, allowed
    )
    # A lower point is a local peak, or the optimiser's fault. A higher one would be ours.
    if row.status == "fail" and not post.log_density(*mode[:2]) > post.log_density(*exact) + 1e-6:
        return row.undecided(NOT_LOCATED if mode.error_bound > 1e-3 else OTHER_PEAK)
    return row


def raw_rows_row(fit: Fit, mode: FoundMode, rounding: Rounding) -> Comparison:
    """After compression both routes share one factor, so test the mode on the rows themselves."""
    data = fit.data
    (sigma, s), prior = fit.assumptions.scales_at(mode.scales), fit.assumptions.gaussian
    slopes = data.columns.penalised
    residuals = (
        data.y - data.X @ mode.weights[slopes] - mode.weights[: slopes.start].sum()
    ) / sigma
    if data.row_weights is not None:
        residuals *= data.row_weights
    gradient = np.append(np.full(slopes.start, residuals.sum()), residuals @ data.X) / sigma
    P = precision_root(prior) / s
    gradient -= P.T @ (P @ (mode.weights - prior.mean))
    # For a gradient g, Newton's step is Sg, whose length in posterior sds is √(gᵀSg).
    error = fit.gaussian.along(gradient).sd[0]
    return _within_rounding(
        "normal equations", error, "Xᵀ(y − Xw) with λw, on the raw rows", rounding
    )


def _within_rounding(
    name: str, error: Any, compared: str, rounding: Rounding, allowed: float = 0.0
) -> Comparison:
    limit = max(TOLERANCE, rounding.mean + allowed)
    row = Comparison.judged(name, error, limit, "posterior sd", compared)
    return row if rounding.mean <= HOPELESS else row.undecided(TOO_COARSE)


def lasso_rows(fit: Fit, mode: FoundMode, rounding: Rounding) -> list[Comparison]:
    """Errors are in sds of the Gaussian posterior, which are less than ML's standard errors."""
    found, lasso, sigma, penalty = mode.weights, fit.centre, fit.noise_sd, fit.l1_penalty
    assert sigma and penalty is not None
    factor, slopes = fit.data.factor, fit.data.columns.penalised
    limit, judged = max(LASSO_TOLERANCE, rounding.mean), Comparison.judged
    gaps = np.abs(found - lasso) / fit.spread
    if fit.ml.unique:
        # A weight that is about to enter may be zero on one side and rounding on the other.
        differing = np.sum((((found == 0) != (lasso == 0)) & (gaps > 10 * rounding.mean))[slopes])
        rows = [
            judged("MAP = lasso", gaps.max(), limit, "std. error", "PyMC's MAP with the lasso"),
            judged("zeros", differing, 0, "weights", "which weights are exactly zero"),
        ]
    else:  # dependent columns can trade weight, but all solutions give the same fitted values
        error = float(norms(factor.residuals(found) - factor.residuals(lasso))) / sigma
        rows = [judged("MAP = lasso", error, limit, "noise sd", "their fitted values")]

    excess, lengths = violations(factor, found[slopes], penalty), norms(factor.R)
    error = np.max(np.abs(excess) / np.where(lengths > 0, lengths, 1.0)) / sigma
    compared = "2Xᵀ(y − Xw) with the penalty's subgradient"
    rows.append(judged("optimality", error, limit, "std. error", compared))
    if not rounding.mean <= HOPELESS:
        return [row.undecided(TOO_COARSE) for row in rows]
    if np.isinf(mode.error_bound) and any(row.status == "fail" for row in rows):
        why = "The optimiser did not reach the mode. Standardising the columns usually lets it."
        return [row.undecided(why) for row in rows]
    return rows


# The rows on a model's log density, at points near the mode and far from it.


class Gap(NamedTuple):
    """The model's log density minus the exact one, which should be the same everywhere."""

    first: float  # at the first point
    first_bound: float  # on the rounding error of that
    change: float  # the worst from there to another point
    change_bound: float


def bayes_rows(post: Posterior, density: Density, rounding: Rounding) -> list[Comparison]:
    """log p(y, w) − log p(w | y) is one number for all w, and that number is log p(y)."""
    gap = _gap(lambda weights: post.log_density(weights, density.scales), density, rounding)
    allowed = gap.first_bound + 10 * post.error
    if density.has_float32:
        allowed += rounding.float32_evidence
    rule = f"log joint − log posterior at {len(density.weights)} points"
    evidence = "that difference with the exact log p(y)"
    return [
        _row("Bayes' rule", gap.change, gap.change_bound, rule, rounding),
        _row("evidence", abs(gap.first - post.log_evidence), allowed, evidence, rounding),
    ]


def laplace_row(fit: Fit, density: Density, rounding: Rounding) -> Comparison:
    """The MAP alone would pass a model whose σ and s are both off, but keep the lasso's penalty."""

    def log_joint(weights: Array) -> Array:
        z = weights[:, fit.data.columns.penalised] / fit.assumptions.scales.s
        return fit.gaussian.log_density(weights) + np.sum(z**2 / 2 - np.sqrt(2) * np.abs(z), axis=1)

    gap = _gap(log_joint, density, rounding)
    compared = f"likelihood × Laplace prior at {len(density.weights)} points"
    return _row("log joint", gap.change, gap.change_bound, compared, rounding)


def _gap(log_density: Callable[[Array], Array], density: Density, rounding: Rounding) -> Gap:
    usable = np.abs(density.weights).max(axis=1, initial=0) < MAGNITUDE
    weights = np.where(usable[:, None], density.weights, 0.0)
    exact, bounds = log_density(weights), rounding.density(weights, density.scales)
    gaps, limits = np.where(usable, density.log_joint - exact, np.nan), bounds + bounds[0]
    if density.has_float32:
        fall = np.abs(exact - exact[0])
        limits += 2 * EPS32 * fall + rounding.float32_mean * np.sqrt(2 * fall)
    errors = np.abs(gaps - gaps[0])
    worst = np.argmax(errors / limits.clip(TOLERANCE))
    return Gap(
        gaps[0], bounds[0], errors[worst], limits[worst] if np.isfinite(limits[worst]) else 0
    )


def _row(name: str, error: float, limit: float, compared: str, rounding: Rounding) -> Comparison:
    row = Comparison.judged(name, error, max(TOLERANCE, limit), "log density", compared)
    return row if max(rounding.at_peak, rounding.mean) <= HOPELESS else row.undecided(TOO_COARSE)
