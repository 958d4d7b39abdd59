"""What a model's prior really is."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayes_linreg.checks.explain.slips import SAME, wrong_sd
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.inference.terms import Terms


def prior_findings(terms: Terms, data: Dataset, post: Posterior) -> Iterator[str]:
    rng = np.random.default_rng(0)
    s, labels = post.prior_sd, data.columns.labels
    points = s * rng.normal(size=(6, len(labels))) * np.array([[0.1], [1], [1], [3], [30], [300]])
    points = np.vstack([points, -points])
    readings = [terms(w) for w in points]
    slopes = np.array([reading.prior_slope for reading in readings])
    # A Gaussian's slope is (centre − w)/sd², a straight line in each weight.
    at_zero = terms(0 * points[0]).prior_slope
    precision = (at_zero - terms(np.full(len(labels), s)).prior_slope) / s
    if not all(np.isfinite(reading.prior) for reading in readings):
        yield "Your prior on w is not Gaussian: it rules out some values, as a bounded one does."
    elif not slopes.any():
        yield f"Your prior on w is flat, so its MAP is ML. Give w a Gaussian prior with sd {s:.6g}."
    elif not (np.all(precision > 0) and _close(slopes, at_zero - precision * points)):
        if _close(slopes[1] + slopes[4], terms(points[1] + points[4]).prior_slope + at_zero):
            yield "Your prior correlates the weights. They should be independent: N(0, s²I)."
        elif _close(slopes, -np.abs(slopes[0]) * np.sign(points)):
            yield "Your prior on w is not Gaussian but Laplace, whose MAP is the lasso, not ridge."
        else:
            yield "Your prior on w is not Gaussian: its log density is not a quadratic in w."
    else:
        sds, centres = precision**-0.5, at_zero / precision
        if np.abs(centres).max() > 1e-9 * s:
            j = np.abs(centres).argmax()
            yield f"Your prior is not centred on zero: {labels[j]!r} has mean {centres[j]:.6g}."
        if np.ptp(sds) > SAME * sds.max():
            yield (
                f"Your prior's sd differs between the weights, from {sds.min():.6g} to "
                f"{sds.max():.6g}, where {s:.6g} was meant for all."
            )
        else:
            yield from wrong_sd("prior", sds[0], s, post.noise_sd)
    levels = data.factor.y_mean + post.noise_sd * np.array([0, 1, -1e3, 1e6])
    if any(terms(points[0], level).level_prior != 0 for level in levels):
        yield "Your intercept has a prior of its own. An unpenalised one is `pm.Flat`."


def _close(a: Array, b: Array) -> bool:
    """Equal to ten digits of the largest value in each row."""
    return bool(np.all(np.abs(a - b) <= 1e-10 * np.abs(a).max(axis=-1, keepdims=True)))
