"""The Bayesian linear model in PyMC. It is given the noise and the prior, never the answer.

With known scales, and leaving out what only makes it quick (`transform=` and `compress`), it is

    w = pm.Normal("w", 0, s)
    pm.Normal("y", pm.Flat("intercept") + X @ w, sigma, observed=y)
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from bayes_linreg.assumptions import Assumptions, GaussianPrior, LaplacePrior, Scale
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.precision import precision_root
from bayes_linreg.inference.runtime import float64
from bayes_linreg.inference.whitening import whiten_intercept, whiten_weights
from bayes_linreg.priors import ScalePrior

Sd: TypeAlias = np.float64 | TensorVariable  # known, or one of the model's variables


def linear_model(
    data: Dataset, assumptions: Assumptions, compress: bool = False, replaceable: bool = False
) -> pm.Model:
    """The model y | w ~ N(intercept + Xw, σ²I), with the assumed priors on w, σ and s."""
    with float64(), pm.Model(coords={"weight": data.columns.labels}, model=None) as model:
        sigma = _scale("noise", assumptions.noise)
        s = _scale("prior", assumptions.prior.scale)
        if assumptions.prior.follows_noise:
            s = s * sigma
        w, centred_intercept = _weights(data, assumptions, s)

        rows = _compressed_rows(data, sigma) if compress else _real_rows(data, replaceable)
        mean = rows.X @ w
        if centred_intercept is not None:
            mean += centred_intercept * rows.ones
        sd = sigma
        if rows.weights is not None:
            sd = sigma / pm.math.sqrt(rows.weights)
        pm.Normal("y", mean, sd, observed=rows.y, shape=mean.shape)
    return model


def _scale(part: str, scale: Scale) -> Sd:
    """σ or s: a number, or a variable named "noise_sd" or "prior_sd"."""
    if not isinstance(scale, ScalePrior):
        return np.float64(scale)  # PyMC 5 would keep a round Python number as float32
    name = f"{part}_{scale.on}"
    if scale.family == "Jeffreys":
        declared = pm.HalfFlat(name)
        pm.Potential(f"{name}_prior", -pm.math.log(declared))
    else:
        distribution = getattr(pm, scale.family)
        parameters = {key: np.float64(value) for key, value in scale.parameters.items()}
        declared = distribution(name, **parameters)
    if scale.on == "sd":
        return declared
    return pm.Deterministic(f"{part}_sd", declared ** np.float64(1 / scale.power))


def _weights(
    data: Dataset, assumptions: Assumptions, s: Sd
) -> tuple[TensorVariable, TensorVariable | None]:
    """Declare w, and the centred intercept, which is the fit's height at the columns' means."""
    x_mean = data.factor.x_mean
    slopes = data.columns.penalised
    if data.intercept and not assumptions.prior.flat[0]:  # it is then a weight like the others
        pm.modelcontext(None).add_coord("name", data.names)
        weights = _prior("weights", "name", slice(None), data, assumptions, s)
        w = pm.Deterministic("w", weights[slopes], dims="weight")
        intercept = pm.Deterministic("intercept", weights[0])
        return w, intercept + x_mean @ w

    w = _prior("w", "weight", slopes, data, assumptions, s)
    if not data.intercept:
        return w, None
    centred_intercept = pm.Flat("level", transform=whiten_intercept(data, assumptions))
    pm.Deterministic("intercept", centred_intercept - x_mean @ w)
    return w, centred_intercept


def _prior(
    name: str, dim: str, part: slice, data: Dataset, assumptions: Assumptions, s: Sd
) -> TensorVariable:
    """Declare this part of the weights, under the prior in the form in which it was given."""
    prior = assumptions.prior
    options: dict[str, Any] = {"dims": dim, "transform": whiten_weights(data, assumptions, part)}
    if isinstance(prior, LaplacePrior):
        return pm.Laplace(name, 0, s / np.sqrt(2), **options)

    assert isinstance(prior, GaussianPrior)
    mean = np.array(prior.mean[part])
    if prior.flat[part].any() or prior.nullity:
        # PyMC has no distribution that is flat in some directions. With PᵀP = C⁻¹, the prior says
        # only that P(w − mean) ~ N(0, s²I).
        w = pm.Flat(name, **options)
        P = precision_root(prior)[:, part]
        if len(P):
            log_det = np.log(np.abs(np.diag(np.linalg.qr(P.T, mode="r")))).sum()
            density = pm.logp(pm.Normal.dist(0, s), P @ (w - mean))
            pm.Potential(f"{name}_prior", density.sum() + log_det)
        return w
    if prior.cov is not None:
        return pm.MvNormal(name, mean, chol=s * np.linalg.cholesky(prior.cov), **options)
    if prior.precision is not None:
        return pm.MvNormal(name, mean, tau=np.array(prior.precision) / s**2, **options)
    if prior.sds is not None:
        return pm.Normal(name, mean, s * prior.sds, **options)
    return pm.Normal(name, mean, s, **options)


class ObservedRows(NamedTuple):
    """The rows of y ~ N(centred intercept·ones + Xw, σ²/weights). An intercept centres X."""

    ones: Array
    X: Array | TensorVariable
    y: Array | TensorVariable
    weights: Array | TensorVariable | None = None


def _real_rows(data: Dataset, replaceable: bool) -> ObservedRows:
    """The data's own rows, as constants, or as `pm.Data`, which samples a little more slowly."""
    X, y = data.rows("A model on the real rows", "Pass compress=True.")
    ones = np.ones(len(y))
    weights = data.row_weights
    if replaceable:
        ones = np.ones(1)  # it broadcasts to any number of rows
        X = pm.Data("X", X)
        y = pm.Data("y_data", y)
        if weights is not None:
            weights = pm.Data("row_weights", weights)
    return ObservedRows(ones, X - data.factor.x_mean, y, weights)


def _compressed_rows(data: Dataset, sigma: Sd) -> ObservedRows:
    """The triangular factor's rows, with a Potential that makes the density the same.

    Rotating the rows leaves N(0, σ²I) noise as it is. QR finds the rotation that turns all but a
    few rows into 0 = 0, each of which adds only −log(σ√2π) to the log density.
    """
    factor = data.factor
    X = factor.R
    y = factor.z
    ones = np.zeros(len(y))
    if data.intercept:  # one more row says that the centred intercept is about the mean of y
        root = np.sqrt(factor.total_weight)
        X = np.vstack([np.zeros(factor.n_columns), X])
        y = np.append(root * factor.y_mean, y)
        ones = np.append(root, ones)
    removed = np.float64(data.n_rows - len(y))
    log_normaliser = pm.math.log(sigma * np.sqrt(2 * np.pi))
    pm.Potential("removed_rows", np.float64(factor.log_weights / 2) - removed * log_normaliser)
    return ObservedRows(ones, np.array(X), np.array(y))
