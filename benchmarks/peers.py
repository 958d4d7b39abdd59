"""The data for the races, and what people would write without this package."""

from typing import Any

import numpy as np


def correlated(n: int, d: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Columns that correlate at 0.9, and noise of sd 1. No second copy of X is ever made."""
    rng = np.random.default_rng(seed)
    X = rng.normal(0, np.sqrt(0.1), (n, d))
    X += rng.normal(0, np.sqrt(0.9), (n, 1))
    return X, X @ rng.normal(size=d) + rng.normal(size=n)


def plain_model(
    X: np.ndarray, y: np.ndarray, sigma: float, s: float, intercept: bool, prior: str = "normal"
) -> Any:
    import pymc as pm

    with pm.Model() as model:
        family, scale = (pm.Normal, s) if prior == "normal" else (pm.Laplace, s / np.sqrt(2))
        mean = X @ family("w", 0, scale, shape=X.shape[1])
        pm.Normal("y", mean + pm.Flat("intercept") if intercept else mean, sigma, observed=y)
    return model


PLAIN_CHECK = """
import json, pymc as pm
from sklearn.datasets import load_diabetes
X, y = load_diabetes(return_X_y=True, scaled=False)
with pm.Model():
    w = pm.Normal("w", 0, 30, shape=10)
    pm.Normal("y", pm.Flat("intercept") + X @ w, 54, observed=y)
    pm.find_MAP(progressbar=False)
    draws = pm.sample(1000, tune=1000, chains=4, cores=2, nuts_sampler="pymc", progressbar=False,
                      random_seed=0)
print(json.dumps(draws.posterior["w"].mean(["chain", "draw"]).values.tolist()))
"""

PLAIN_FIT = """
import json
from sklearn.datasets import load_diabetes
from sklearn.linear_model import BayesianRidge
fit = BayesianRidge().fit(*load_diabetes(return_X_y=True, scaled=False))
print(json.dumps({"weights": fit.coef_.tolist(), "penalty": fit.lambda_ / fit.alpha_}))
"""
