"""The MAP under a Laplace prior, with exact zeros.

`find_MAP` stalls at the kink of |w|. So write w = up − down, with neither part negative, and
charge each part the model's own prior. The mode stays where it was, and the kink becomes a bound,
which L-BFGS-B lands on exactly.
"""

import numpy as np
import pymc as pm

from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.mode import Mode, find_map, find_mode, inverse_root, newton
from bayes_linreg.inference.surface import Surface
from bayes_linreg.inference.terms import Terms


def find_sparse_mode(surface: Surface, factor: Factor, noise_sd: float, prior_sd: float) -> Mode:
    """X, σ and s only set the units of the search. Every density is the model's own."""
    split = Surface(split_model(surface.model, factor, noise_sd, prior_sd))
    d = factor.n_columns
    start = np.zeros(2 * d + factor.intercept)
    if not np.isfinite(split.logp(start)):  # a prior with bounds, so no Laplace and no kink
        return find_mode(surface)
    u, converged = _climb(split, start, d)
    weights = split.weights(u)

    # For NUTS: that point in the model's coordinates, and the shape that a Gaussian prior of the
    # same sd would give, since |w| has no curvature.
    origin = surface.weights(np.zeros(len(weights)))
    axes = np.array([surface.weights(axis) - origin for axis in np.eye(len(weights))]).T
    centre, prior = np.linalg.solve(axes, weights - origin), axes[-d:] / prior_sd
    spread, _ = inverse_root(surface.curvature(centre) + prior.T @ prior)
    return Mode(weights, centre, spread, shortfall=0.0, doubt=0.0 if converged else np.inf)


def split_model(model: pm.Model, factor: Factor, noise_sd: float, prior_sd: float) -> pm.Model:
    terms, lengths = Terms(model), norms(factor.R)
    unit = np.divide(noise_sd, lengths, out=np.full(len(lengths), prior_sd), where=lengths > 0)
    with pm.Model(model=None) as split:
        # A hair above zero, where each part has the slope of its own side of the kink.
        u = pm.HalfFlat("u", shape=(2, len(unit)), default_transform=None) + 1e-100
        up, down = unit * u[0], unit * u[1]
        w, level = pm.Deterministic("w", up - down), pm.math.constant(0.0, dtype="float64")
        if factor.intercept:
            level = pm.Flat("level") * np.float64(noise_sd / np.sqrt(factor.n_rows))
            if model["intercept"] in model.free_RVs:  # search for the level at the means instead
                level -= factor.x_mean @ w
            pm.Deterministic("intercept", terms.at(w, level).weights[0])
        prior = terms.at(up, level).prior + terms.at(-down, level).prior
        whole = terms.at(w, level)
        pm.Potential("joint", prior + whole.level_prior + whole.likelihood)
    return split


def _climb(split: Surface, u: Array, d: int) -> tuple[Array, bool]:
    """The split model's mode, and whether its gradient confirms it."""
    bounded = np.arange(len(u)) < 2 * d
    bounds = [(0 if at_least_zero else None, None) for at_least_zero in bounded]
    limits = {"ftol": 0, "gtol": 1e-13, "maxiter": 2000, "maxcor": 30}
    curvature = split.curvature(u)
    for _ in range(40):
        u = split.vector(find_map(split.model, split.point(u), bounds=bounds, options=limits))
        u[bounded] -= np.tile(np.minimum(u[:d], u[d : 2 * d]), 2)
        # With the zeros held, the density is Gaussian and Newton's method is exact.
        free = ~bounded | (u > 0)
        root, _ = inverse_root(curvature[np.ix_(free, free)])
        target, _, doubt = newton(split, u, root @ np.eye(len(u))[free])
        crosses = bounded & (target < 0)
        if crosses.any():  # go as far as the first bound, and search on from there
            u += (target - u) * np.min(u[crosses] / (u - target)[crosses])
            u[bounded] = u[bounded].clip(0)
            continue
        u = target
        if doubt < 1e-7 and np.all(split.gradient(u)[~free] < 1e-9):
            return u, True
    return u, False
