"""The Bayesian linear model in PyMC. It is given σ and s, and has never heard of λ."""

import numpy as np
import pymc as pm

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.limits import require_sampled
from bayes_linreg.data.validation import flag, prior_family, scales
from bayes_linreg.inference.design import design
from bayes_linreg.inference.whitening import whiten_level, whiten_weights


def build_model(
    data: Dataset,
    noise_sd: float,
    prior_sd: float,
    *,
    compress: bool = False,
    prior: str = "normal",
) -> pm.Model:
    """y | w ~ N(Xw, σ²I) with w ~ N(0, s²I), or with a Laplace prior of the same sd s.

    `compress=True` gives the same density at a cost free of n, but `y` is then no longer the
    real rows, which posterior predictive checks and LOO need. An intercept's flat prior cannot
    be drawn from: for prior predictions, fix it first with `pm.do(model, {"level": value})`.
    """
    # PyMC 5 would keep a round Python number as float32.
    sigma, s = map(np.float64, scales(noise_sd, prior_sd))
    require_sampled(len(dataset(data).columns.labels))
    ones, X, y, rows_removed = design(data, flag(compress, "compress"))
    whitening = whiten_weights(data.factor, sigma, s)

    with pm.Model(coords={"weight": data.columns.labels}, model=None) as model:
        if prior_family(prior) == "normal":
            w = pm.Normal("w", 0, s, dims="weight", transform=whitening)
        else:
            w = pm.Laplace("w", 0, s / np.sqrt(2), dims="weight", transform=whitening)
        mean = X @ w
        if data.intercept:  # X is centred, so the level is the height of the fit at the means
            level = pm.Flat("level", transform=whiten_level(data.factor, sigma))
            pm.Deterministic("intercept", level - data.factor.x_mean @ w)
            mean += level * ones
        pm.Normal("y", mean, sigma, observed=y)
        if rows_removed:
            constant = -rows_removed * np.log(sigma * np.sqrt(2 * np.pi))
            pm.Potential("removed_rows", pm.math.constant(constant, dtype="float64"))
    return model
