"""The MAP by `pm.find_MAP`, finished by Newton's method on the model's gradient and Hessian."""

from __future__ import annotations

from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_linreg.assumptions import Scales
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.inference.candidate import FoundMode
from bayes_linreg.inference.density import LogDensity, Point, PriorAndLikelihood, SplitDensity
from bayes_linreg.inference.variables import ModelVariables, zero

# L-BFGS-B is to stop on the gradient alone, since the density is flat to rounding near its peak.
SMOOTH_SEARCH = {"ftol": 0, "gtol": 1e-10, "maxiter": 200}
BOUNDED_SEARCH = {"ftol": 0, "gtol": 1e-13, "maxiter": 2000, "maxcor": 30}
FLATTEST = 1e-13  # a scaled Hessian's eigenvalue below this share of the largest is rounding
NEAR_PEAK = 1e-3  # posterior sds: from here one Hessian serves for all the remaining steps
# The multiples of Newton's step that a line search tries. The first is no step at all.
STEP_SIZES = np.array([0, *2.0 ** np.arange(4, -4, -1), *16.0 ** -np.arange(1, 9)])
GUESSED_SD = 0.3  # of a scale's logarithm, until NUTS has tuned it


class Approximation(NamedTuple):
    """N(centre, BᵀB) over a `LogDensity`'s vector u, to say roughly where the posterior lies."""

    centre: Array
    root: Array  # B


def find_mode(density: LogDensity) -> tuple[FoundMode, Approximation]:
    """The mode of a smooth density, and the Gaussian that has the same curvature there.

    An optimiser that stops early must not make a right model look wrong, so Newton's method goes
    on from where `find_MAP` stops.
    """
    found = density.vector(find_map(density.model, options=SMOOTH_SEARCH))
    if not np.isfinite(found).all():
        found = density.start
    u = found
    if density.variables.scales:  # the curvature then changes from point to point
        u, at_peak = climb(density, u)
        if not at_peak:
            u = _second_climb(density, u)
    root, resolved = inverse_root(density.curvature(u))
    u, error_bound = newton(density, u, root)
    mode = FoundMode(
        weights=density.weights(u),
        scales=density.scales(u),
        shortfall=float(np.linalg.norm(np.linalg.solve(root.T, u - found))),
        error_bound=error_bound if resolved else np.inf,
    )
    return mode, Approximation(u, root)


def _second_climb(density: LogDensity, first: Array) -> Array:
    """Climb from weights that fit the data, and return the higher of that point and the first.

    From weights that fit badly, `find_MAP` inflates the noise sd. If that has a bound, its
    transform can end so far out that the gradient vanishes there.
    """
    second, _ = climb(density, given_scales(density).centre)
    return first if density.logp(first) > density.logp(second) else second


def find_map(model: pm.Model, start: Point | None = None, **options: Any) -> Point:
    """Call `pm.find_MAP` with L-BFGS-B, and get a point whatever PyMC's generation and defaults."""
    if "jitter" in signature(pm.find_MAP).parameters:
        options |= {"initvals": start, "jitter": False, "return_inferencedata": False}
    else:
        options |= {"start": start}
    try:
        return pm.find_MAP(model=model, method="L-BFGS-B", progressbar=False, **options)
    except pm.exceptions.SamplingError as error:
        raise InputError(
            "The model's log density is not finite where PyMC starts. Look for NaN in its data, "
            "or a noise sd that is not positive or is far too small for y."
        ) from error


def newton(density: LogDensity, u: Array, root: Array) -> tuple[Array, float]:
    """Step with one Hessian while the gradient shrinks. Returns u and the next step's length."""
    step = root @ density.gradient(u)
    for _ in range(10):
        next_u = u + step @ root
        next_step = root @ density.gradient(next_u)
        if not np.linalg.norm(next_step) < np.linalg.norm(step):
            break
        u = next_u
        step = next_step
    return u, float(np.nan_to_num(np.linalg.norm(step), nan=np.inf))


def climb(density: LogDensity, u: Array) -> tuple[Array, bool]:
    """Take Newton's steps with a line search. Returns u, and whether it is at a peak."""
    for _ in range(100):
        root, resolved = inverse_root(density.curvature(u))
        step = root @ density.gradient(u)
        if np.linalg.norm(step) < NEAR_PEAK:
            return u, resolved
        trials = u + np.outer(STEP_SIZES, step @ root)
        heights = np.nan_to_num([density.logp(trial) for trial in trials], nan=-np.inf)
        best = heights.argmax()
        if best == 0:
            break
        u = trials[best]
    return u, False


def given_scales(density: LogDensity) -> Approximation:
    """The weights' posterior with the scales held at PyMC's starting values."""
    held = density.is_scale()
    axes = np.eye(len(held))
    root, _ = inverse_root(density.curvature(density.start)[np.ix_(~held, ~held)])
    root = root @ axes[~held]
    centre, _ = newton(density, density.start, root)
    return Approximation(centre, np.vstack([root, GUESSED_SD * axes[held]]))


def inverse_root(curvature: Array) -> tuple[Array, bool]:
    """B with BᵀB = curvature⁻¹, and whether that is so. If not, B is the nearest usable one."""
    scale = np.sqrt(np.abs(np.diag(curvature)))
    if not (np.isfinite(curvature).all() and scale.all()):
        return np.eye(len(scale)), False
    values, vectors = np.linalg.eigh(curvature / scale / scale[:, None])
    floor = FLATTEST * np.abs(values).max(initial=0)
    usable = np.abs(values).clip(floor)
    root = (vectors / np.sqrt(usable)).T / scale
    return root, bool(np.all(values > floor))


def find_sparse_mode(
    density: LogDensity, data: Dataset, scales: Scales
) -> tuple[FoundMode, Approximation]:
    """The mode under a Laplace prior, with exact zeros.

    `find_MAP` stalls at the kink of |w|. So write w = up − down, with neither part negative, and
    give each part the model's own prior. The mode stays where it was, and the kink becomes a
    bound, which L-BFGS-B lands on exactly. X, σ and s only set the units of the search.
    """
    split = LogDensity(_up_and_down(density.variables, data, scales))
    if not np.isfinite(split.logp(0 * split.start)):  # the prior has bounds, so it is not Laplace
        return find_mode(density)
    u, converged = _bounded_mode(split, data.factor.n_columns)
    weights = split.weights(u)
    mode = FoundMode(weights, {}, error_bound=0.0 if converged else np.inf)

    # NUTS needs that point in the model's coordinates, and a shape. |w| has no curvature, so take
    # that of a Gaussian prior with the same sd.
    origin = density.weights(np.zeros(len(weights)))
    axes = np.array([density.weights(axis) - origin for axis in np.eye(len(weights))]).T
    centre = np.linalg.solve(axes, weights - origin)
    prior_root = axes[data.columns.penalised] / scales.s
    root, _ = inverse_root(density.curvature(centre) + prior_root.T @ prior_root)
    return mode, Approximation(centre, root)


def _up_and_down(variables: ModelVariables, data: Dataset, scales: Scales) -> ModelVariables:
    """The same model in the two parts of each weight, and then any centred intercept."""
    density = SplitDensity(variables)
    factor = data.factor
    lengths = norms(factor.R)
    unit = np.divide(scales.sigma, lengths, out=np.full(len(lengths), scales.s), where=lengths > 0)
    with pm.Model(model=None) as model:
        # The tiny offset gives a part that is zero the slope of its own side of the kink.
        parts = pm.HalfFlat("parts", shape=(2, len(unit)), default_transform=None) + 1e-100
        up = unit * parts[0]
        down = unit * parts[1]
        intercept = []
        if data.intercept:
            sd = np.float64(scales.sigma / np.sqrt(factor.total_weight))
            centred = pm.Flat("centred_intercept", shape=1) * sd
            intercept = [centred - factor.x_mean @ (up - down)]

        def terms(w: pt.TensorVariable) -> PriorAndLikelihood:
            return density.at(pt.concatenate([*intercept, w]), theta=np.zeros(0))

        prior = terms(up).prior + terms(-down).prior - terms(0 * up).prior
        pm.Potential("joint", prior + terms(up - down).likelihood)
    weights = pt.concatenate([*intercept, up - down])
    return ModelVariables(model, weights, scales={}, log_jacobian=zero(), shapes={})


def _bounded_mode(split: LogDensity, d: int) -> tuple[Array, bool]:
    """The mode of the model in up and down, and whether its gradient confirms it."""
    u = 0 * split.start
    bounded = np.arange(len(u)) < 2 * d
    bounds = [(0, None)] * (2 * d) + [(None, None)] * (len(u) - 2 * d)
    curvature = split.curvature(u)
    heights = [-np.inf] * 4
    for _ in range(40):
        # Four searches that gain only rounding have stalled, as at a kink away from zero.
        heights.append(split.logp(u))
        if heights[-1] <= heights[-5] + 1e-12:
            break
        found = find_map(split.model, split.point(u), bounds=bounds, options=BOUNDED_SEARCH)
        u = split.vector(found)
        overlap = np.minimum(u[:d], u[d : 2 * d])  # taking it from both parts leaves w the same
        u[bounded] -= np.tile(overlap, 2)

        # With the zeros held, the density is Gaussian and Newton's method is exact.
        free = ~bounded | (u > 0)
        root, _ = inverse_root(curvature[np.ix_(free, free)])
        target, error_bound = newton(split, u, root @ np.eye(len(u))[free])
        crosses = bounded & (target < 0)
        if crosses.any():  # go as far as the first bound, and search on from there
            u += (target - u) * np.min(u[crosses] / (u - target)[crosses])
            u[bounded] = u[bounded].clip(0)
            continue
        u = target
        # No free part would move, and no zero would rise, by a hundredth of what a check allows.
        if error_bound < 1e-7 and np.all(split.gradient(u)[~free] < 1e-9):
            return u, True
    return u, False
