"""How far float64 alone can move the two routes apart.

Each route solves exactly a problem whose columns are off by a few roundings of their length.
These are the first-order effects of that, on the mean and on the log density.
"""

import numpy as np

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.row_space import rounding_level

TOLERANCE = 1e-6  # the limit wherever rounding allows it
HOPELESS = 0.01  # past this bound, neither agreement nor disagreement means anything
TOO_COARSE = (
    "Rounding in float64 could hide a real difference on this problem. Standardising the "
    "columns, a narrower prior or a larger noise sd would let the check decide."
)


def mean_bound(post: Posterior) -> float:
    """In posterior sds, in any direction."""
    moved = _size(post, post.mean) + _misfit(post, post.mean) * _sensitivity(post)
    return float(rounding_level(post.factor) * moved)


def density_bound(post: Posterior, weights: Array) -> Array:
    """In log density, at each row of weights."""
    away = norms(post.whiten(weights), axis=-1)
    terms = (_size(post, weights) + _size(post, post.mean)) * (_misfit(post, weights) + away)
    terms += away**2 + abs(post.log_evidence) + _logarithms(post) + _sensitivity(post)
    return EPS * (16 + len(post.factor.triangle)) * terms + mean_bound(post) * away


def float32_allowance(post: Posterior) -> float:
    """What log σ and log s, taken in float32, can add to the log density's constant."""
    return float(np.finfo(np.float32).eps) * _logarithms(post)


def _logarithms(post: Posterior) -> float:
    rows = post.n_rows * (1 + abs(np.log(post.noise_sd)))
    return float(rows + len(post.mean) * (1 + abs(np.log(post.prior_sd))))


def _lengths(post: Posterior) -> Array:
    """‖xⱼ‖/σ for each weight."""
    ones = [np.sqrt(post.n_rows)] * post.factor.intercept
    return np.concatenate([ones, post.factor.lengths[:-1]]) / post.noise_sd


def _size(post: Posterior, weights: Array) -> Array:
    """The size, in noise sds, of the terms that cancel in y − Xw."""
    return post.factor.lengths[-1] / post.noise_sd + np.abs(weights) @ _lengths(post)


def _misfit(post: Posterior, weights: Array) -> Array:
    return norms(post.factor.residuals(weights), axis=-1) / post.noise_sd


def _sensitivity(post: Posterior) -> float:
    """Large when columns nearly cancel and the prior does not hold their weights."""
    return float(_lengths(post) @ post.sd)
