"""The MAP under a Laplace prior, with exact zeros.

`find_MAP` stalls at the kink of |w|. But the difference of two exponentials has the Laplace
distribution and the same mode, and turns the kink into a bound, which L-BFGS-B lands on exactly.
"""

import numpy as np
import pymc as pm

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.design import design
from bayes_linreg.inference.mode import find_map, inverse_root, newton
from bayes_linreg.inference.surface import Surface


def split_model(data: Dataset, noise_sd: float, prior_sd: float, compress: bool) -> pm.Model:
    ones, X, y, _ = design(data, compress)
    sigma, b = np.float64(noise_sd), prior_sd / np.sqrt(2)
    lengths = norms(data.factor.R)
    unit = np.divide(sigma, lengths, out=np.full(len(lengths), b), where=lengths > 0)
    with pm.Model(model=None) as model:
        u = pm.Exponential("u", unit / b, shape=(2, len(unit)), default_transform=None)
        w = pm.Deterministic("w", unit * (u[0] - u[1]))
        mean = X @ w
        if data.intercept:
            level = pm.Flat("level") * sigma / np.sqrt(data.n_rows)
            pm.Deterministic("intercept", level - data.factor.x_mean @ w)
            mean += level * ones
        pm.Normal("y", mean, sigma, observed=y)
    return model


def find_sparse_mode(
    data: Dataset, noise_sd: float, prior_sd: float, compress: bool
) -> tuple[Array, bool]:
    """The weights, and whether the model's own gradient says that they are its mode."""
    surface = Surface(split_model(data, noise_sd, prior_sd, compress))
    d = len(data.columns.labels)
    u = np.zeros(2 * d + data.intercept)
    bounded = np.arange(len(u)) < 2 * d
    bounds = [(0 if at_least_zero else None, None) for at_least_zero in bounded]
    limits = {"ftol": 0, "gtol": 1e-13, "maxiter": 2000, "maxcor": 30}
    curvature = surface.curvature(u)
    for _ in range(40):
        u = surface.vector(find_map(surface.model, surface.point(u), bounds=bounds, options=limits))
        u[bounded] -= np.tile(np.minimum(u[:d], u[d : 2 * d]), 2)
        # With the zeros held, the density is Gaussian and Newton's method is exact.
        free = ~bounded | (u > 0)
        root, _ = inverse_root(curvature[np.ix_(free, free)])
        target, _, doubt = newton(surface, u, root @ np.eye(len(u))[free])
        crosses = bounded & (target < 0)
        if crosses.any():  # go as far as the first bound, and search on from there
            u += (target - u) * np.min(u[crosses] / (u - target)[crosses])
            u[bounded] = u[bounded].clip(0)
            continue
        u = target
        if doubt < 1e-7 and np.all(surface.gradient(u)[~free] < 1e-9):
            return surface.weights(u), True
    return surface.weights(u), False
