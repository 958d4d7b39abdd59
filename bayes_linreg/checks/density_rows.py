"""The rows on PyMC's log density, at points near the mode and far from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayes_linreg.checks import rounding
from bayes_linreg.checks.rounding import HOPELESS, TOLERANCE, TOO_COARSE
from bayes_linreg.checks.row import Row
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior

if TYPE_CHECKING:
    from bayes_linreg.inference.mode import Mode
    from bayes_linreg.inference.surface import Surface

REACHES = np.repeat([1, 3, 30], 4)  # where many rows drown the prior, its errors show only far out
POINTS = len(REACHES) + 3


class Gap(NamedTuple):
    """The model's log density minus the exact one, which should be the same everywhere."""

    at_mode: float
    rounding: float  # a bound on the error of that
    change: float  # the worst from there to another point
    limit: float  # what rounding could explain of it


def bayes_rows(post: Posterior, surface: Surface, mode: Mode, seed: int) -> list[Row]:
    """log p(y, w) − log p(w | y) is one number for all w, and that number is log p(y)."""
    gap = _gap(post.log_density, post, surface, mode, seed)
    allowed = gap.rounding + surface.has_float32 * rounding.float32_allowance(post)
    rule = f"log joint − log posterior at {POINTS} points"
    evidence = "that difference with the exact log p(y)"
    return [
        _row(post, "Bayes' rule", gap.change, gap.limit, rule),
        _row(post, "evidence", abs(gap.at_mode - post.log_evidence), allowed, evidence),
    ]


def laplace_row(gaussian: Posterior, surface: Surface, mode: Mode, seed: int) -> Row:
    """The MAP alone would pass a model whose σ and s are both off, but keep the lasso's penalty."""

    def log_density(weights: Array) -> Array:
        z = weights[:, int(gaussian.factor.intercept) :] / gaussian.prior_sd
        return gaussian.log_density(weights) + np.sum(z**2 / 2 - np.sqrt(2) * np.abs(z), axis=1)

    gap = _gap(log_density, gaussian, surface, mode, seed)
    compared = f"likelihood × Laplace prior at {POINTS} points"
    return _row(gaussian, "log joint", gap.change, gap.limit, compared)


def _gap(
    log_density: Callable[[Array], Array], post: Posterior, surface: Surface, mode: Mode, seed: int
) -> Gap:
    steps = np.random.default_rng(seed).normal(size=(len(REACHES), len(mode.u))) @ mode.spread
    points = np.vstack([mode.u, mode.u + steps * REACHES[:, None], 0 * mode.u, 2 * mode.u])
    weights = np.array([surface.weights(u) for u in points])
    joint = np.array([surface.logp(u) for u in points])
    usable = np.abs(weights).max(axis=1) < 1e140
    weights[~usable], joint[~usable] = post.mean, np.nan

    exact, bounds = log_density(weights), rounding.density_bound(post, weights)
    gaps, limits = joint - exact, bounds + bounds[0]
    if surface.has_float32:
        limits += np.finfo(np.float32).eps * np.abs(exact - exact[0])
    errors = np.abs(gaps - gaps[0])
    worst = np.argmax(errors / limits.clip(TOLERANCE))
    return Gap(gaps[0], bounds[0], errors[worst], limits[worst])


def _row(post: Posterior, name: str, error: float, limit: float, compared: str) -> Row:
    row = Row.judged(name, error, max(TOLERANCE, limit), "log density", compared)
    bound = max(float(rounding.density_bound(post, post.mean)), rounding.mean_bound(post))
    return row if bound <= HOPELESS else row.undecided(TOO_COARSE)
