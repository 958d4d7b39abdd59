"""A user's model read back from its log density: its prior and likelihood, as plain arrays."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.density import SplitDensity
from bayes_linreg.inference.variables import ModelVariables, evaluator, gaussian_likelihood, sources

CLOSE = 1e-11  # of the size of the terms in a gradient


class Quadratic(NamedTuple):
    """A term of the log density as slope·w − wᵀ·precision·w/2, and how well that describes it."""

    slope: Array
    precision: Array
    finite: bool
    exact: Any  # for each weight, whether its gradient follows this at every point tried
    laplace: Array  # for each weight, b if its gradient is −sign(w)/b instead, and otherwise NaN

    @classmethod
    def of(cls, term: Callable[[Array], Any], steps: Array) -> Quadratic:
        slope = term(0 * steps)[1]
        precision = np.array([slope - term(step)[1] for step in np.diag(steps)]) / steps[:, None]
        points = steps * np.random.default_rng(0).normal(size=(6, len(steps)))
        points = np.vstack([points, -points]) * np.tile([1e-3, 0.1, 1, 3, 30, 300], 2)[:, None]
        values, gradients = map(np.array, zip(*map(term, points), strict=True))
        size = np.abs(slope) + (steps + np.abs(points)) @ np.abs(precision)
        exact = np.abs(gradients - slope + points @ precision) <= 100 * CLOSE * size
        b = -np.sign(points) / gradients
        laplace = np.where(np.ptp(b, axis=0) <= CLOSE * b[0], b[0], np.nan)
        return cls(slope, precision, bool(np.isfinite(values).all()), exact.all(axis=0), laplace)

    def noise_sd(self, factor: Factor) -> float | None:
        """The σ for which this is a constant − ‖y − Xw‖²/2σ², if there is one."""
        whole = factor.uncentred()
        lengths = np.where(whole.lengths > 0, whole.lengths, 1.0)
        meant = (whole.triangle / lengths).T @ (whole.R / lengths[:-1])
        found = np.vstack([self.precision, self.slope]) / lengths[:, None] / lengths[:-1]
        ratio = np.trace(found) / np.trace(meant)
        fits = ratio > 0 and np.abs(found / ratio - meant).max() <= CLOSE
        return float(ratio**-0.5) if fits else None


class DensityProbe(NamedTuple):
    scales: dict[str, float]  # the values at which the unknown scales were held
    prior: Quadratic
    likelihood: Quadratic
    mixed: bool  # a Potential was counted as likelihood, though it may be part prior
    y: Array | None  # what it observes, unless it has Potentials that may observe more
    noise_sd: float | None  # as its likelihood declares it, if that is one fixed number
    # For each unknown scale: several of its values, and the log prior density at each.
    hyperpriors: dict[str, tuple[Array, Array]]


def read(unknowns: ModelVariables, data: Dataset) -> DensityProbe:
    model, terms, names = unknowns.model, SplitDensity(unknowns), list(unknowns.scales)
    rvs, start = unknowns.scale_rvs, model.initial_point(random_seed=0)
    untransformed = evaluator(model, rvs)

    def moved(shifts: Array) -> Array:
        """The scales' variables, some way from PyMC's start and so inside their support."""
        point = deepcopy(start)
        for rv, shift in zip(rvs, shifts, strict=True):
            point[model.rvs_to_values[rv].name] += shift
        return np.ravel(untransformed(point))

    held, scales, hyperpriors = moved(np.full(len(rvs), 0.37)), {}, {}
    for axis in np.eye(len(rvs)):
        sds, logps = terms.hyperprior_at([moved(0.37 + t * axis) for t in (0, -1, -0.5, 0.5, 1)])
        k = np.ptp(np.log(sds), axis=0).argmax()
        scales[names[k]], hyperpriors[names[k]] = sds[0, k], (sds[:, k], logps)

    # Steps that change the mean by about the size of y leave the differences all their digits.
    lengths = data.factor.uncentred().lengths
    lengths = np.where(lengths > 0, lengths, 1.0)
    parts = (Quadratic.of(term, lengths[-1] / lengths[:-1]) for term in terms.functions(held))
    observed = [np.ravel(model.rvs_to_values[rv].eval()) for rv in model.observed_RVs]
    y = np.concatenate(observed) if observed and not model.potentials else None
    normal, sigma = gaussian_likelihood(model), None
    if normal and not sources(model, normal[1]) and len(sds := np.unique(normal[1].eval())) == 1:
        sigma = float(sds[0])
    return DensityProbe(scales, next(parts), next(parts), terms.mixed, y, sigma, hyperpriors)
