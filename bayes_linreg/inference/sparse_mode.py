"""The MAP under a Laplace prior, with exact zeros.

`find_MAP` stalls at the kink of |w|. So write w = up − down, with neither part negative, and
give each part the model's own prior. The mode stays where it was, and the kink becomes a bound,
which L-BFGS-B lands on exactly.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.candidate import Mode
from bayes_linreg.inference.density import LogDensity
from bayes_linreg.inference.mode import Approximation, find_map, find_mode, inverse_root, newton
from bayes_linreg.inference.terms import Terms
from bayes_linreg.inference.unknowns import Unknowns


def find_sparse_mode(
    density: LogDensity, data: Dataset, assumptions: Assumptions
) -> tuple[Mode, Approximation]:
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
    return Mode(weights, {}, error_bound=0.0 if converged else np.inf), Approximation(centre, root)


def _split(unknowns: Unknowns, data: Dataset, assumptions: Assumptions) -> Unknowns:
    terms, factor, (sigma, s) = Terms(unknowns), data.factor, assumptions.scales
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
    return Unknowns(split, weights, {}, pt.constant(0.0, dtype="float64"), {})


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
