"""The rows that need no draws: the MAP is ridge, and Bayes' rule holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayes_linreg.checks import rounding
from bayes_linreg.checks.rounding import HOPELESS, TOLERANCE, TOO_COARSE
from bayes_linreg.checks.row import Row
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior

if TYPE_CHECKING:
    from bayes_linreg.inference.mode import Mode
    from bayes_linreg.inference.surface import Surface


def map_row(post: Posterior, mode: Mode) -> Row:
    error = np.max(np.abs(mode.weights - post.mean) / post.sd)
    row = _within_rounding(post, "MAP = ridge", error, "PyMC's MAP with (XᵀX + λI)⁻¹Xᵀy")
    if row.status == "fail" and not error > 10 * mode.doubt:
        return row.undecided(
            "The optimiser could not locate this model's mode precisely enough to judge it."
        )
    return row


def raw_rows_row(post: Posterior, data: Dataset, weights: Array) -> Row:
    """After compression both routes rest on one factor, so ask the rows themselves."""
    w = weights[int(data.intercept) :]
    residuals = (data.y - data.X @ w - weights[0] * data.intercept) / post.noise_sd
    level = residuals.sum()
    pull = (residuals @ data.X - level * post.factor.x_mean) / post.noise_sd
    pull -= w / post.prior_sd / post.prior_sd
    # The equations still ask for the step S·pull, whose length in posterior sds is √(pullᵀS·pull).
    error = np.hypot(post._sd_along(pull[None])[0], data.intercept * level / np.sqrt(data.n_rows))
    return _within_rounding(post, "normal equations", error, "Xᵀ(y − Xw) with λw, on the raw rows")


def _within_rounding(post: Posterior, name: str, error: float, compared: str) -> Row:
    bound = rounding.mean_bound(post)
    row = Row.judged(name, error, max(TOLERANCE, bound), "posterior sd", compared)
    return row if bound <= HOPELESS else row.undecided(TOO_COARSE)


def bayes_rows(post: Posterior, surface: Surface, mode: Mode, seed: int) -> list[Row]:
    """log p(y, w) − log p(w | y) is one number for all w, and that number is log p(y)."""
    steps = np.random.default_rng(seed).normal(size=(12, len(mode.u))) @ mode.spread
    # Where many rows drown the prior, its errors show only far from the mode.
    near = mode.u + steps * np.repeat([1, 3, 30], 4)[:, None]
    points = np.vstack([mode.u, near, 0 * mode.u, 2 * mode.u])
    weights = np.array([surface.weights(u) for u in points])
    joint = np.array([surface.logp(u) for u in points])
    usable = np.abs(weights).max(axis=1) < 1e140
    weights[~usable], joint[~usable] = post.mean, np.nan

    exact = post.log_density(weights)
    gaps, bounds = joint - exact, rounding.density_bound(post, weights)
    limits, limit = bounds + bounds[0], bounds[0]
    if surface.has_float32:
        limits += np.finfo(np.float32).eps * np.abs(exact - exact[0])
        limit += rounding.float32_allowance(post)
    errors, limits = np.abs(gaps - gaps[0]), limits.clip(TOLERANCE)
    worst = np.argmax(errors / limits)
    rows = [
        Row.judged(
            "Bayes' rule",
            errors[worst],
            limits[worst],
            "log density",
            f"log joint − log posterior at {len(points)} points",
        ),
        Row.judged(
            "evidence",
            abs(gaps[0] - post.log_evidence),
            max(TOLERANCE, limit),
            "log density",
            "that difference with the exact log p(y)",
        ),
    ]
    if max(float(rounding.density_bound(post, post.mean)), rounding.mean_bound(post)) <= HOPELESS:
        return rows
    return [row.undecided(TOO_COARSE) for row in rows]
