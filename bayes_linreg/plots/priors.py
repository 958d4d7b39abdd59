"""A fit's prior in the forms that plots need: densities, outlines and draws.

The prior is w = mean + s·Lz. Where s is unknown, each of these is an average over the prior of s.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, stats

from bayes_linreg.assumptions import Assumptions, Scale, is_proper
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.regions import CIRCLE, DIAMOND, SQUARE, masses
from bayes_linreg.plots.results import LabelledDraws
from bayes_linreg.priors import ScalePrior

LEVELS = (np.arange(400) + 0.5) / 400  # a scale's quantiles at these stand for its distribution
SD_RANGE = 1e-150, 1e150  # beyond this, the square of an sd is no float
NEGLIGIBLE = 20  # a log density this far below its peak holds no mass that a plot could show


def flat_weights(fit: Fit) -> NDArray[np.bool_]:
    """Return which weights have no proper prior of their own."""
    prior = fit.assumptions.prior
    proper = prior.nullity == 0 and is_proper(prior.scale)
    if prior.follows_noise:
        proper = proper and is_proper(fit.assumptions.noise)
    return prior.flat | (not proper)


def weight_prior(fit: Fit, j: int, x: Array) -> Array:
    """Return the prior density of weight j."""
    prior = fit.assumptions.prior
    sds = linalg.norm(prior.root([j])) * _values_of_s(fit)[:, None]
    with np.errstate(over="ignore"):  # far out in the tails, which rightly gives zero
        densities = prior.standard().pdf((x - prior.mean[j]) / sds) / sds
    return densities.mean(axis=0)


def prior_reach(fit: Fit, j: int) -> Array:
    """Return the half-widths of the intervals that hold the `masses` of weight j's prior."""
    prior = fit.assumptions.prior
    z = prior.standard()
    return linalg.norm(prior.root([j])) * _radii(fit, lambda mass: z.ppf((1 + mass) / 2))


def prior_outlines(fit: Fit, pair: list[int], far: Array) -> list[Array]:
    """Return the outlines that hold the `masses` of the prior of two weights.

    They are ellipses or diamonds. If one weight is flat, they are strips that reach as `far`.
    """
    prior = fit.assumptions.prior
    flat = flat_weights(fit)[pair]
    centre = prior.mean[pair]
    if flat.all():
        return []
    if flat.any():
        proper = pair[int(flat.argmin())]
        return [centre + SQUARE * np.where(flat, far, half) for half in prior_reach(fit, proper)]
    if fit.assumptions.laplace:  # |z₁| + |z₂| is a sum of two exponentials, each with mean 1/√2
        return [radius * DIAMOND for radius in _radii(fit, stats.gamma(2, scale=2**-0.5).ppf)]
    axes = np.linalg.qr(prior.root(pair).T, mode="r")
    return [centre + radius * CIRCLE @ axes for radius in _radii(fit, stats.chi(2).ppf)]


def draw_prior(fit: Fit, count: int, rng: np.random.Generator) -> LabelledDraws:
    """Draw weights and σ from the prior. A flat intercept is set to match the data's mean of y."""
    assumptions = fit.assumptions
    flat = flat_weights(fit)
    if flat[fit.data.columns.penalised].any() or not is_proper(assumptions.noise):
        raise InputError(
            "A flat or improper prior cannot be drawn from. Give proper priors, or check the "
            'posterior alone, with which="posterior".'
        )
    unknown = assumptions.unknown
    scales = {name: _quantiles(unknown[name], rng.uniform(size=count)) for name in unknown}
    s = np.broadcast_to(assumptions.scales_at(scales).s, count)
    weights = assumptions.prior.draw(s, rng)
    if flat.any():
        weights = np.array([fit.data.factor.with_intercept(w) for w in weights[:, ~flat]])
    return LabelledDraws(weights, scales, "draws from the prior")


def scale_prior(assumptions: Assumptions, name: str, x: Array) -> Array | None:
    """Return the prior density of "noise_sd", "prior_sd" or "penalty", or None if improper."""
    noise = assumptions.noise
    s = assumptions.prior.scale
    if name == "penalty":
        if not (is_proper(noise) and is_proper(s)):
            return None
        # Change variables from σ = s√λ and average over s, or else from s = σ/√λ.
        if isinstance(noise, ScalePrior):
            prior = noise
            sd = _quantiles(s, LEVELS)[:, None] * np.sqrt(x)
        else:
            prior = assumptions.unknown["prior_sd"]
            sd = noise / np.sqrt(x)[None]
        return np.mean(np.exp(prior.log_density(sd)) * sd, axis=0) / (2 * x)

    multiple = 1.0
    if name == "prior_sd" and assumptions.prior.follows_noise:  # s is a known multiple of σ
        name = "noise_sd"
        multiple = assumptions.scales_at({"noise_sd": 1.0}).s
    prior = assumptions.unknown[name]
    if not prior.proper:
        return None
    return np.exp(prior.log_density(x / multiple)) / multiple


def _values_of_s(fit: Fit) -> Array:
    """Return equally likely values of s, or its one value if it is known."""
    unknown = fit.assumptions.unknown
    values = {name: _quantiles(prior, LEVELS) for name, prior in unknown.items()}
    return np.atleast_1d(fit.assumptions.scales_at(values).s)


def _radii(fit: Fit, quantiles_of_z: Callable[[Array], Array]) -> Array:
    """Return the quantiles of s·‖z‖ at the `masses`, given the quantile function of ‖z‖."""
    s = _values_of_s(fit)
    if len(s) == 1:
        return s * quantiles_of_z(masses())
    return np.quantile(np.outer(s, quantiles_of_z(LEVELS)), masses())


def _quantiles(scale: Scale, levels: Array) -> Array:
    """Invert the cdf on a grid of log sd, which a first pass narrows to where the mass is."""
    if not isinstance(scale, ScalePrior):
        return np.array([scale])
    low, high = np.log(np.clip(scale.support, *SD_RANGE))
    for _ in range(2):
        log_sd = np.linspace(low, high, 20_001)
        log_density = scale.log_density(np.exp(log_sd)) + log_sd
        inside = np.flatnonzero(log_density > log_density.max() - NEGLIGIBLE)
        low = log_sd[max(inside[0] - 1, 0)]
        high = log_sd[min(inside[-1] + 1, len(log_sd) - 1)]
    mass = np.cumsum(np.exp(log_density - log_density.max()))
    return np.exp(np.interp(levels, mass / mass[-1], log_sd))
