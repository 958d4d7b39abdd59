"""The rows on a model's log density, at points near the mode and far from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayes_linreg.checks.comparison import Comparison
from bayes_linreg.checks.rounding import EPS32, HOPELESS, TOLERANCE, TOO_COARSE, Rounding
from bayes_linreg.data.validation import MAGNITUDE, Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.fit import Fit
from bayes_linreg.inference.candidate import Density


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
