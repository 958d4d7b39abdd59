"""The Bayesian linear model in PyMC. It is given the noise and the prior, never the answer.

With known scales, and leaving out what only makes it quick (`transform=` and `compress`), it is

    w = pm.Normal("w", 0, s)
    pm.Normal("y", pm.Flat("intercept") + X @ w, sigma, observed=y)
"""

from typing import Any, NamedTuple

import numpy as np
import pymc as pm

from bayes_linreg.assumptions import Assumptions, GaussianPrior, LaplacePrior, Scale
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.inference.precision import precision_root
from bayes_linreg.inference.runtime import float64
from bayes_linreg.inference.whitening import whiten_level, whiten_weights
from bayes_linreg.priors import ScalePrior


def linear_model(
    data: Dataset, assumptions: Assumptions, compress: bool = False, replaceable: bool = False
) -> pm.Model:
    """y | w ~ N(intercept + Xw, σ²I), with the assumed priors on w, σ and s."""
    with float64(), pm.Model(coords={"weight": data.columns.labels}, model=None) as model:
        sigma = _scale("noise", assumptions.noise)
        s = _scale("prior", assumptions.prior.scale)
        level, w = _weights(data, assumptions, sigma, s)

        rows = compressed_rows(data, sigma) if compress else real_rows(data, replaceable)
        mean = rows.X @ w + level * rows.ones if data.intercept else rows.X @ w
        sd = sigma if rows.weights is None else sigma / pm.math.sqrt(rows.weights)
        pm.Normal("y", mean, sd, observed=rows.y, shape=mean.shape)
    return model


def _scale(part: str, scale: Scale) -> Any:
    """σ or s: a number, or a variable named "noise_sd" or "prior_sd"."""
    if not isinstance(scale, ScalePrior):
        return np.float64(scale)  # PyMC 5 would keep a round Python number as float32
    name = f"{part}_{scale.on}"
    if scale.family == "Jeffreys":
        declared = pm.HalfFlat(name)
        pm.Potential(f"{name}_prior", -pm.math.log(declared))
    else:
        parameters = {key: np.float64(value) for key, value in scale.parameters.items()}
        declared = getattr(pm, scale.family)(name, **parameters)
    if scale.on == "sd":
        return declared
    return pm.Deterministic(f"{part}_sd", declared ** np.float64(1 / scale.power))


def _weights(data: Dataset, assumptions: Assumptions, sigma: Any, s: Any) -> tuple[Any, Any]:
    """The level, which is the height of the fit at the columns' means, and w."""
    prior, x_mean, slopes = assumptions.prior, data.factor.x_mean, data.columns.penalised
    if isinstance(prior, LaplacePrior):
        transform = whiten_weights(data, assumptions, slopes)
        w = pm.Laplace("w", 0, s / np.sqrt(2), dims="weight", transform=transform)
    else:
        s = s * sigma if prior.follows_noise else s
        if data.intercept and not prior.flat[0]:  # the intercept is a weight like the others
            transform = whiten_weights(data, assumptions, slice(None))
            pm.modelcontext(None).add_coord("name", data.names)
            both = _gaussian("weights", prior, s, slice(None), dims="name", transform=transform)
            w = pm.Deterministic("w", both[slopes], dims="weight")
            return pm.Deterministic("intercept", both[0]) + x_mean @ w, w
        transform = whiten_weights(data, assumptions, slopes)
        w = _gaussian("w", prior, s, slopes, dims="weight", transform=transform)
    if not data.intercept:
        return None, w
    level = pm.Flat("level", transform=whiten_level(data, assumptions))
    pm.Deterministic("intercept", level - x_mean @ w)
    return level, w


def _gaussian(name: str, prior: GaussianPrior, s: Any, part: slice, **options: Any) -> Any:
    """N(mean, s²C) for this part of the weights."""
    mean, flat = np.array(prior.mean[part]), prior.flat[part]
    if not (flat.any() or prior.nullity):
        if prior.cov is not None:
            return pm.MvNormal(name, mean, chol=s * np.linalg.cholesky(prior.cov), **options)
        if prior.precision is not None:
            return pm.MvNormal(name, mean, tau=np.array(prior.precision) / s**2, **options)
        return pm.Normal(name, mean, s if prior.sds is None else s * prior.sds, **options)
    # PyMC has no distribution that is flat in some directions. With PᵀP = C⁻¹, the prior says
    # only that P(w − mean) ~ N(0, s²I).
    w = pm.Flat(name, **options)
    if len(P := precision_root(prior)[:, part]):
        log_det = np.log(np.abs(np.diag(np.linalg.qr(P.T, mode="r")))).sum()
        density = pm.logp(pm.Normal.dist(0, s), P @ (w - mean))
        pm.Potential(f"{name}_prior", density.sum() + log_det)
    return w


# The rows that the PyMC likelihood is declared on: the real ones, or a few that stand for them.


class ObservedRows(NamedTuple):
    """y ~ N(level·ones + Xw, σ²/weights). Under an intercept, X is centred."""

    ones: Any
    X: Any
    y: Any
    weights: Any = None


def real_rows(data: Dataset, replaceable: bool) -> ObservedRows:
    """`replaceable` makes them `pm.Data`, for `pm.set_data`. Constants sample a little faster."""
    X, y = data.rows("A model on the real rows", "Pass compress=True.")
    ones, weights = np.ones(len(y)), data.row_weights
    if replaceable:
        ones, X, y = np.ones(1), pm.Data("X", X), pm.Data("y_data", y)
        weights = None if weights is None else pm.Data("row_weights", weights)
    return ObservedRows(ones, X - data.factor.x_mean, y, weights)


def compressed_rows(data: Dataset, sigma: Any) -> ObservedRows:
    """The triangular factor's rows, with a Potential that makes the density the same.

    Rotating the rows leaves N(0, σ²I) noise as it is. QR finds the rotation that turns all but a
    few rows into 0 = 0, each of which adds only −log(σ√2π) to the log density.
    """
    factor = data.factor
    ones, X, y = np.zeros(len(factor.z)), factor.R, factor.z
    if data.intercept:
        root = np.sqrt(factor.total_weight)
        ones, y = np.append(root, ones), np.append(root * factor.y_mean, y)
        X = np.vstack([np.zeros(factor.n_columns), X])
    removed = np.float64(data.n_rows - len(y))
    log_normaliser = pm.math.log(sigma * np.sqrt(2 * np.pi))
    pm.Potential("removed_rows", np.float64(factor.log_weights / 2) - removed * log_normaliser)
    return ObservedRows(ones, np.array(X), np.array(y))
