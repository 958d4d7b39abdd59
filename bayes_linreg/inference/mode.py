"""The MAP by `pm.find_MAP`, finished by Newton's method on the model's gradient and Hessian."""

from __future__ import annotations

from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.inference.candidate import FoundMode
from bayes_linreg.inference.density import LogDensity, SplitDensity
from bayes_linreg.inference.variables import ModelVariables

FLATTEST = 1e-13  # a scaled Hessian's eigenvalue below this share of the largest is rounding


class Approximation(NamedTuple):
    """N(centre, BᵀB) over a `LogDensity`'s vector u, to say roughly where the posterior lies."""

    centre: Array
    root: Array  # B


def find_map(
    model: pm.Model, start: dict[str, Any] | None = None, **options: Any
) -> dict[str, Any]:
    """`pm.find_MAP` by L-BFGS-B, returning a point whatever PyMC's generation and defaults."""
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


def find_mode(density: LogDensity) -> tuple[FoundMode, Approximation]:
    """An optimiser that stops early must not make a right model look wrong, so Newton follows."""
    limits = {"ftol": 0, "gtol": 1e-10, "maxiter": 200}
    found = density.vector(find_map(density.model, options=limits))
    if not np.isfinite(found).all():
        found = density.start
    near = climb(density, found)[0] if density.unknowns.scales else found
    root, resolved = inverse_root(density.curvature(near))
    u, error_bound = newton(density, near, root)
    shortfall = float(np.linalg.norm(np.linalg.solve(root.T, u - found)))
    mode = FoundMode(*density.values(u), shortfall, error_bound if resolved else np.inf)
    return mode, Approximation(u, root)


def newton(density: LogDensity, u: Array, root: Array) -> tuple[Array, float]:
    """Step with one Hessian while the gradient shrinks. Returns u and the next step's length."""
    step = root @ density.gradient(u)
    for _ in range(10):
        next_step = root @ density.gradient(u + step @ root)
        if not np.linalg.norm(next_step) < np.linalg.norm(step):
            break
        u, step = u + step @ root, next_step
    return u, float(np.nan_to_num(np.linalg.norm(step), nan=np.inf))


def climb(density: LogDensity, u: Array) -> tuple[Array, bool]:
    """Newton's method with a line search, for unknown scales. Also whether it reached a peak."""
    for _ in range(100):
        root, resolved = inverse_root(density.curvature(u))
        step = root @ density.gradient(u)
        if np.linalg.norm(step) < 1e-3:
            return u, resolved
        trials = u + np.outer(
            [0, *2.0 ** np.arange(4, -4, -1), *16.0 ** -np.arange(1, 9)], step @ root
        )
        best = np.nan_to_num([density.logp(trial) for trial in trials], nan=-np.inf).argmax()
        if best == 0:
            break
        u = trials[best]
    return u, False


def given_scales(density: LogDensity) -> Approximation:
    """The weights' posterior with the scales held at PyMC's starting values."""
    held, axes = density.is_scale(), np.eye(len(density.start))
    root = inverse_root(density.curvature(density.start)[np.ix_(~held, ~held)])[0] @ axes[~held]
    centre, _ = newton(density, density.start, root)
    return Approximation(centre, np.vstack([root, 0.3 * axes[held]]))


def inverse_root(curvature: Array) -> tuple[Array, bool]:
    """B with BᵀB = curvature⁻¹, and whether that is so. If not, B is the nearest usable one."""
    scale = np.sqrt(np.abs(np.diag(curvature)))
    if not (np.isfinite(curvature).all() and scale.all()):
        return np.eye(len(scale)), False
    values, vectors = np.linalg.eigh(curvature / scale / scale[:, None])
    floor = FLATTEST * np.abs(values).max(initial=0)
    return (vectors / np.sqrt(np.abs(values).clip(floor))).T / scale, bool(np.all(values > floor))


# The MAP under a Laplace prior, with exact zeros.
#
# `find_MAP` stalls at the kink of |w|. So write w = up − down, with neither part negative, and
# give each part the model's own prior. The mode stays where it was, and the kink becomes a bound,
# which L-BFGS-B lands on exactly.


def find_sparse_mode(
    density: LogDensity, data: Dataset, assumptions: Assumptions
) -> tuple[FoundMode, Approximation]:
    """X, σ and s only set the units of the search. Every density is the model's own."""
    split = LogDensity(_split(density.unknowns, data, assumptions))
    if not np.isfinite(split.logp(0 * split.start)):  # a prior with bounds, so not Laplace
        return find_mode(density)
    u, converged = _bounded_mode(split, data.factor.n_columns)
    weights, _ = split.values(u)

    # For NUTS: that point in the model's coordinates, and the shape that a Gaussian prior of the
    # same sd would give, since |w| has no curvature.
    origin = density.values(np.zeros(len(weights)))[0]
    axes = np.array([density.values(axis)[0] - origin for axis in np.eye(len(weights))]).T
    centre = np.linalg.solve(axes, weights - origin)
    prior = axes[data.columns.penalised] / assumptions.scales.s
    root, _ = inverse_root(density.curvature(centre) + prior.T @ prior)
    return FoundMode(weights, {}, error_bound=0.0 if converged else np.inf), Approximation(
        centre, root
    )


def _split(unknowns: ModelVariables, data: Dataset, assumptions: Assumptions) -> ModelVariables:
    terms, factor, (sigma, s) = SplitDensity(unknowns), data.factor, assumptions.scales
    lengths = norms(factor.R)
    unit = np.divide(sigma, lengths, out=np.full(len(lengths), s), where=lengths > 0)
    with pm.Model(model=None) as split:
        # Just above zero, where each part has the slope of its own side of the kink.
        u = pm.HalfFlat("u", shape=(2, len(unit)), default_transform=None) + 1e-100
        up, down, intercept = unit * u[0], unit * u[1], []
        if data.intercept:
            level = pm.Flat("level", shape=1) * np.float64(sigma / np.sqrt(factor.total_weight))
            intercept = [level - factor.x_mean @ (up - down)]
        weights, *parts = (pt.concatenate([*intercept, w]) for w in (up - down, up, -down, 0 * up))
        above, below, neither = (terms.at(part, np.zeros(0)).prior for part in parts)
        pm.Potential("joint", above + below - neither + terms.at(weights, np.zeros(0)).likelihood)
    return ModelVariables(split, weights, {}, pt.constant(0.0, dtype="float64"), {})


def _bounded_mode(split: LogDensity, d: int) -> tuple[Array, bool]:
    """The split model's mode, and whether its gradient confirms it."""
    u = 0 * split.start
    bounded = np.arange(len(u)) < 2 * d
    bounds = [(0 if at_least_zero else None, None) for at_least_zero in bounded]
    limits = {"ftol": 0, "gtol": 1e-13, "maxiter": 2000, "maxcor": 30}
    curvature, heights = split.curvature(u), [-np.inf] * 4
    for _ in range(40):
        heights.append(split.logp(u))
        if heights[-1] <= heights[-5] + 1e-12:  # stalled, as at a kink away from zero
            break
        u = split.vector(find_map(split.model, split.point(u), bounds=bounds, options=limits))
        u[bounded] -= np.tile(np.minimum(u[:d], u[d : 2 * d]), 2)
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
        if error_bound < 1e-7 and np.all(split.gradient(u)[~free] < 1e-9):
            return u, True
    return u, False
