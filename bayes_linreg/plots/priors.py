"""A fit's prior in the forms that plots need: densities, outlines and draws."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, stats

from bayes_linreg.assumptions import Assumptions, GaussianPrior, LaplacePrior, Scale
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.regions import CIRCLE, DIAMOND, MASSES
from bayes_linreg.priors import ScalePrior

LEVELS = (np.arange(400) + 0.5) / 400  # a scale's quantiles at these stand for its distribution
SQUARE = np.array([[1.0, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])


def is_plain_ridge(fit: Fit) -> bool:
    """Whether every weight but the intercept has mean 0 and one sd, known or not."""
    prior = fit.assumptions.prior
    if isinstance(prior, LaplacePrior):
        return True
    return fit.assumptions.prior.has_one_sd and not (
        prior.mean.any() or prior.n_flat != fit.data.intercept
    )


def flat_weights(fit: Fit) -> NDArray[np.bool_]:
    """Which weights have no proper prior of their own."""
    prior = fit.assumptions.prior
    if isinstance(prior, LaplacePrior):
        return GaussianPrior.of(fit.data.columns, prior.scale).flat
    widths = [prior.scale, fit.assumptions.noise] if prior.follows_noise else [prior.scale]
    return prior.flat | (prior.nullity > 0 or not all(map(_proper, widths)))


def scale_priors(assumptions: Assumptions) -> dict[str, Callable[[Array], Array]]:
    """The densities of the unknown scales whose priors are proper, λ's included."""
    noise, scale = assumptions.noise, assumptions.prior.scale

    def density(prior: ScalePrior) -> Callable[[Array], Array]:
        return lambda sd: np.exp(prior.log_density(sd))

    def of_penalty(penalty: Array) -> Array:
        """Change variables from σ = s√λ and average over s, or else from s = σ/√λ."""
        if isinstance(noise, ScalePrior):
            sd, prior = _quantiles(scale, LEVELS)[:, None] * np.sqrt(penalty), noise
        else:
            sd, prior = noise / np.sqrt(penalty)[None], assumptions.unknown["prior_sd"]
        return np.mean(density(prior)(sd) * sd, axis=0) / (2 * penalty)

    found = {name: density(p) for name, p in assumptions.unknown.items() if p.proper}
    if not assumptions.laplace and assumptions.gaussian.follows_noise:
        multiple: Any = scale  # s = multiple × σ
        if of_noise := found.get("noise_sd"):
            found["prior_sd"] = lambda s: of_noise(s / multiple) / multiple
    return found | {"penalty": of_penalty} if _proper(noise) and _proper(scale) else found


def weight_prior(fit: Fit, j: int, x: Array) -> Array:
    """The prior density of weight j."""
    prior = fit.assumptions.prior
    if isinstance(prior, LaplacePrior):
        return stats.laplace.pdf(x, scale=prior.b)
    sds = linalg.norm(_root(prior, [j])) * _widths(fit)
    with np.errstate(over="ignore"):
        return stats.norm.pdf(x, prior.mean[j], sds[:, None]).mean(axis=0)


def prior_centre(fit: Fit) -> Array:
    prior = fit.assumptions.prior
    return np.zeros(len(fit.names)) if isinstance(prior, LaplacePrior) else prior.mean


def prior_reach(fit: Fit, j: int) -> Array:
    """The half-widths of the intervals that hold 50% and 95% of weight j's prior."""
    prior = fit.assumptions.prior
    if isinstance(prior, LaplacePrior):
        return stats.expon.ppf(MASSES, scale=prior.b)
    return linalg.norm(_root(prior, [j])) * _radii(fit, 1)


def prior_outlines(fit: Fit, pair: Sequence[int], far: Array) -> list[Array]:
    """Ellipses or diamonds that hold 50% and 95%; beside a flat weight, strips as long as `far`."""
    prior, flat, centre = fit.assumptions.prior, flat_weights(fit)[pair], prior_centre(fit)[pair]
    if flat.all():
        return []
    if flat.any():
        halves = prior_reach(fit, pair[int(flat.argmin())])
        return [centre + SQUARE * np.where(flat, far, half) for half in halves]
    if isinstance(prior, LaplacePrior):  # |w₁| + |w₂| is a sum of two exponentials
        return [size * DIAMOND for size in stats.gamma.ppf(MASSES, 2, scale=prior.b)]
    axes = np.linalg.qr(_root(prior, pair).T, mode="r")
    return [centre + radius * CIRCLE @ axes for radius in _radii(fit, 2)]


def draw_prior(fit: Fit, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Weights and σ from the prior. A flat intercept is set so that the mean of y is the data's."""
    data, prior, flat = fit.data, fit.assumptions.prior, flat_weights(fit)
    if flat[data.columns.penalised].any() or not _proper(fit.assumptions.noise):
        raise InputError(
            "A flat or improper prior cannot be drawn from. Give proper priors, or check the "
            'posterior alone, with which="posterior".'
        )
    unknown = fit.assumptions.unknown
    values = {name: _quantiles(unknown[name], rng.uniform(size=count)) for name in unknown}
    sigma, s = (np.broadcast_to(x, count) for x in fit.assumptions.scales_at(values))
    shape, weights = (count, int(np.sum(~flat))), np.zeros((count, len(flat)))
    if isinstance(prior, LaplacePrior):
        weights[:, ~flat] = rng.laplace(0, prior.b, shape)
    else:
        weights[:, ~flat] = prior.mean[~flat] + s[:, None] * _coloured(
            prior, rng.normal(size=shape)
        )
    if flat.any():
        weights = np.array([data.factor.with_intercept(w) for w in weights[:, ~flat]])
    return weights, sigma


def _coloured(prior: GaussianPrior, z: Array, transposed: bool = False) -> Array:
    """Lz or Lᵀz for each row z, where LLᵀ = C."""
    if prior.cov is not None:
        L = linalg.cholesky(prior.cov, lower=True)
        return z @ (L if transposed else L.T)
    if prior.precision is not None:
        return linalg.solve_triangular(linalg.cholesky(prior.precision), z.T, int(transposed)).T
    return z if prior.sds is None else z * prior.sds


def _root(prior: GaussianPrior, index: Sequence[int]) -> Array:
    """The rows of L for these weights."""
    picks = np.equal.outer(index, np.flatnonzero(~prior.flat)).astype(float)
    return _coloured(prior, picks, transposed=True)


def _widths(fit: Fit) -> Array:
    """Equally likely values of s. A prior that follows the noise has a known multiple of σ."""
    values = {name: _quantiles(p, LEVELS) for name, p in fit.assumptions.unknown.items()}
    return np.atleast_1d(fit.assumptions.scales_at(values)[1])


def _radii(fit: Fit, dimensions: int) -> Array:
    """Within these, s times a standard normal vector has 50% and 95% of its mass."""
    widths = _widths(fit)
    if len(widths) == 1:
        return widths * stats.chi.ppf(MASSES, dimensions)
    return np.quantile(np.outer(widths, stats.chi.ppf(LEVELS, dimensions)), MASSES)


def _proper(scale: Scale) -> bool:
    return scale.proper if isinstance(scale, ScalePrior) else bool(np.isfinite(scale))


def _quantiles(scale: Scale, levels: Array) -> Array:
    """By inverting the cdf on a grid of log sd, which a first pass narrows to the mass."""
    if not isinstance(scale, ScalePrior):
        return np.array([scale])
    low, high = np.log(np.clip(scale.support, 1e-150, 1e150))
    for _ in range(2):
        t = np.linspace(low, high, 20_001)
        log_density = scale.log_density(np.exp(t)) + t
        inside = np.flatnonzero(log_density > log_density.max() - 20)
        low, high = t[max(inside[0] - 1, 0)], t[min(inside[-1] + 1, len(t) - 1)]
    mass = np.cumsum(np.exp(log_density - log_density.max()))
    return np.exp(np.interp(levels, mass / mass[-1], t))
