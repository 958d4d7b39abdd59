"""A user's model, probed through its log density: its prior and likelihood, as plain arrays."""

from __future__ import annotations

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.density import SplitDensity, compiled
from bayes_linreg.inference.variables import ModelVariables, evaluator, gaussian_likelihood, sources

CLOSE = 1e-11  # what rounding can explain, as a share of the size of the terms in a gradient
DISTANCES = np.array([1e-3, 0.1, 1, 3, 30, 300])  # in steps: a term is tested near and far
# The scales are held this far from PyMC's start. That is often 1, where all powers are alike.
OFFSET = 0.37


class Quadratic(NamedTuple):
    """A term of the log density as slope·w − wᵀ·precision·w/2, and how well that describes it."""

    slope: Array
    precision: Array
    finite: bool  # whether the term was finite at every point tried
    exact: NDArray[np.bool_]  # for each weight, whether its gradient followed this at all of them
    laplace: Array  # for each weight, b if its gradient is −sign(w)/b instead, and otherwise NaN

    @classmethod
    def of(cls, term: pt.TensorVariable, weights: pt.TensorVariable, steps: Array) -> Quadratic:
        """Fit the quadratic by one step in each weight, and test it at other points."""
        gradient = pt.grad(term, weights, disconnected_inputs="ignore")
        evaluate = compiled([weights], [term, gradient])

        def at(points: Array) -> tuple[Array, Array]:
            values, gradients = zip(*(evaluate(point) for point in points), strict=True)
            return np.array(values), np.array(gradients)

        _, slope = evaluate(0 * steps)
        _, gradients = at(np.diag(steps))
        precision = (slope - gradients) / steps[:, None]

        directions = np.random.default_rng(0).normal(size=(len(DISTANCES), len(steps)))
        points = steps * directions * DISTANCES[:, None]
        points = np.vstack([points, -points])
        values, gradients = at(points)
        errors = np.abs(gradients - slope + points @ precision)
        size = np.abs(slope) + (steps + np.abs(points)) @ np.abs(precision)
        b = -np.sign(points) / gradients
        return cls(
            slope=slope,
            precision=precision,
            finite=bool(np.isfinite(values).all()),
            exact=np.all(errors <= 100 * CLOSE * size, axis=0),  # far points magnify the rounding
            laplace=np.where(np.ptp(b, axis=0) <= CLOSE * b[0], b[0], np.nan),
        )

    def noise_sd(self, factor: Factor) -> float | None:
        """The σ for which this is a constant − ‖y − Xw‖²/2σ², if there is one."""
        # Then σ² times the precision and the slope are XᵀX and Xᵀy. Compare them in unit columns.
        whole = factor.uncentred()
        lengths = _column_lengths(whole)
        meant = (whole.triangle / lengths).T @ (whole.R / lengths[:-1])
        found = np.vstack([self.precision, self.slope]) / lengths[:, None] / lengths[:-1]
        ratio = np.trace(found) / np.trace(meant)
        if ratio > 0 and np.abs(found / ratio - meant).max() <= CLOSE:
            return float(ratio**-0.5)
        return None


class Hyperprior(NamedTuple):
    """Several values of an unknown scale, and the model's log prior density at each."""

    sds: Array
    logps: Array


class DensityProbe(NamedTuple):
    """What a model's log density shows of its prior and its likelihood."""

    scales: dict[str, float]  # the values at which the unknown scales were held
    prior: Quadratic
    likelihood: Quadratic
    mixed: bool  # a Potential was counted as likelihood, though it may be part prior
    y: Array | None  # what it observes, unless it has Potentials that may observe more
    noise_sd: float | None  # as its likelihood declares it, if that is one fixed number
    hyperpriors: dict[str, Hyperprior]


def probe(variables: ModelVariables, data: Dataset) -> DensityProbe:
    """Evaluate the parts of a model's log density at chosen points, to learn what they are."""
    model = variables.model
    density = SplitDensity(variables)
    rvs = variables.scale_rvs
    start = model.initial_point(random_seed=0)
    untransformed = evaluator(model, rvs)

    def theta(shifts: Array) -> Array:
        """The scales' variables. They move after their transforms, so stay in their support."""
        point = deepcopy(start)
        for rv, shift in zip(rvs, shifts, strict=True):
            point[model.rvs_to_values[rv].name] += OFFSET + shift
        return np.ravel(untransformed(point))

    scales = {}
    hyperpriors = {}
    for axis in np.eye(len(rvs)):
        sds, logps = density.hyperprior_at([theta(t * axis) for t in (0, -1, -0.5, 0.5, 1)])
        moved = np.ptp(np.log(sds), axis=0).argmax()  # the scale that this variable stands for
        name = list(variables.scales)[moved]
        scales[name] = sds[0, moved]
        hyperpriors[name] = Hyperprior(sds[:, moved], logps)

    # Steps that change the mean by about the size of y leave the differences all their digits.
    lengths = _column_lengths(data.factor.uncentred())
    steps = lengths[-1] / lengths[:-1]
    weights = pt.dvector("weights")
    terms = density.at(weights, theta(np.zeros(len(rvs))))
    return DensityProbe(
        scales=scales,
        prior=Quadratic.of(terms.prior, weights, steps),
        likelihood=Quadratic.of(terms.likelihood, weights, steps),
        mixed=density.mixed,
        y=_observed(model),
        noise_sd=_declared_noise_sd(model),
        hyperpriors=hyperpriors,
    )


def _column_lengths(factor: Factor) -> Array:
    """The length of each column of [X y], or 1 for a column of zeros."""
    return np.where(factor.lengths > 0, factor.lengths, 1.0)


def _observed(model: pm.Model) -> Array | None:
    if model.potentials or not model.observed_RVs:
        return None
    return np.concatenate([np.ravel(model.rvs_to_values[rv].eval()) for rv in model.observed_RVs])


def _declared_noise_sd(model: pm.Model) -> float | None:
    normal = gaussian_likelihood(model)
    if normal is None or sources(model, normal.sd):
        return None
    sds = np.unique(normal.sd.eval())
    return float(sds[0]) if len(sds) == 1 else None
