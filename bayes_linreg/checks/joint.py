"""What the dependence among draws should be. Right marginals alone do not make a posterior.

Each variable is brought to a standard normal z, and gives two bounded features: an odd one for
its sign and an even one for its size. The mean product of two variables' features then shows a
correlation, a curved ridge or a funnel. Its right value is known in one of three ways:

- among the whitened weights, and between them and the scales, it is 0, since those are independent;
- among the scales it is a sum over the quadrature's nodes;
- if some scale was not drawn, it is estimated from exact draws.
"""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.exact.mixture import Mixture
from bayes_linreg.exact.posterior import Posterior, Sample
from bayes_linreg.inference.candidate import Draws

EXACT_DRAWS = 10_000
EXACT_BATCHES = 100
SEED = 604_271  # not one that a user would choose, for draws that are then compared with ours
MEAN_ODD_SQUARE = 1.5**-1.5  # E[z² exp(−z²/4)] under N(0, 1)
NEGLIGIBLE = 1e-6  # the total probability of the nodes that are left out


class Estimate(NamedTuple):
    """Some means, and the variance of each one's Monte Carlo error."""

    mean: Array | float
    variance: Array | float = 0.0


class Products(NamedTuple):
    """Two sets of features of the draws, and the mean products that right draws would give."""

    left: Array  # chain × draw × feature
    right: Array
    pairs: NDArray[np.bool_]  # which of the left × right products are tested
    expected: Estimate


def independence(first: Array, second: Array) -> Products:
    """The products of two sets of standard normals, of which neither depends on the other."""
    left = _features(first)
    right = _features(second)
    pairs = np.ones((left.shape[-1], right.shape[-1]), dtype=bool)
    return Products(left, right, pairs, Estimate(0.0))


def among_whitened(z: Array) -> Products:
    """The products among independent standard normals, but for those that show a correlation."""
    count = z.shape[-1]
    pairs = _distinct_pairs(count)[1:, 1:]
    pairs[:count, :count] = False
    features = _features(z)
    return Products(features, features, pairs, Estimate(0.0))


def derived_scale(given: Array, computed: Array) -> Products:
    """The product of two standard normals that should be one and the same."""
    odd = _features(given)[..., :1], _features(computed)[..., :1]
    return Products(*odd, np.ones((1, 1), dtype=bool), Estimate(MEAN_ODD_SQUARE))


def among_scales(post: Posterior, draws: Draws) -> tuple[Products, ...]:
    """The products among the unknown scalars, if two or more were drawn."""
    names = [name for name in post.free_scales if name in draws.scales]
    if len(names) < 2:
        return ()
    assert isinstance(post, Mixture)
    p = post.quadrature.probabilities
    kept = p > NEGLIGIBLE / len(p)
    p = p[kept] / p[kept].sum()

    def scores(scales: dict[str, Array]) -> Array:
        cdfs = [post.scales[name].cdf(scales[name]) for name in names]
        return ndtri(np.clip(np.stack(cdfs, axis=-1), EPS, 1 - EPS))

    # Removing the exact correlations widens a narrow ridge, so that an error across it shows.
    at_nodes = scores(post.by_name(post.quadrature.nodes[kept]))
    T = np.linalg.qr(np.sqrt(p)[:, None] * at_nodes, mode="r")
    decorrelate = np.linalg.pinv(T)
    exact = _with_constant(_features(at_nodes @ decorrelate))
    drawn = _with_constant(_features(scores(draws.scales) @ decorrelate))
    pairs = _distinct_pairs(len(names))
    return (Products(drawn, drawn, pairs, Estimate(((p * exact.T) @ exact)[pairs])),)


def against_exact_draws(post: Posterior, draws: Draws) -> Products:
    """The products among the weights, along their principal axes, and whatever scales there are."""
    sample = exact_draws(post)
    axes = _principal_axes(post)
    exact = np.column_stack([sample.weights @ axes.T, *(sample.scales[x] for x in draws.scales)])
    drawn = np.dstack([draws.weights @ axes.T, *draws.scales.values()])

    # One and the same map takes both sets of draws to about N(0, 1).
    normal = ndtri((np.arange(len(exact)) + 0.5) / len(exact))
    for j in range(exact.shape[1]):
        ordered = np.sort(exact[:, j])
        exact[:, j] = np.interp(exact[:, j], ordered, normal)
        drawn[..., j] = np.interp(drawn[..., j], ordered, normal)

    pairs = _distinct_pairs(exact.shape[1])
    batches = _with_constant(_features(exact.reshape(EXACT_BATCHES, -1, exact.shape[1])))
    features = _with_constant(_features(drawn))
    return Products(features, features, pairs, mean_products(batches, batches, pairs))


_SAMPLES: WeakKeyDictionary[Posterior, Sample] = WeakKeyDictionary()


def exact_draws(post: Posterior) -> Sample:
    """Independent draws to compare with. A diagnosis needs them many times, so they are kept."""
    if post not in _SAMPLES:
        _SAMPLES[post] = post.draw(EXACT_DRAWS, np.random.default_rng(SEED))
    return _SAMPLES[post]


def mean_products(left: Array, right: Array, pairs: NDArray[np.bool_]) -> Estimate:
    """The mean products of these pairs of columns, from arrays of batch × draw × column."""
    total = np.zeros(pairs.sum())
    total_squares = np.zeros_like(total)
    for a, b in zip(left, right, strict=True):  # one at a time, as there may be a million pairs
        products = (a.T @ b)[pairs] / len(a)
        total += products
        total_squares += products**2
    mean = total / len(left)
    return Estimate(mean, (total_squares / len(left) - mean**2) / (len(left) - 1))


def _features(z: Array) -> Array:
    """The odd features of the columns, and then the even ones. Each has mean 0 under N(0, 1).

    They are bounded, so that their means are soon normal, and smooth, so that a coarse grid
    integrates them well.
    """
    odd = z * np.exp(-(z**2) / 8)
    even = np.exp(-(z**2) / 2) - np.sqrt(0.5)
    return np.concatenate([odd, even], axis=-1)


def _with_constant(features: Array) -> Array:
    """Put a column of ones first, whose products test each feature alone."""
    return np.concatenate([np.ones_like(features[..., :1]), features], axis=-1)


def _distinct_pairs(count: int) -> NDArray[np.bool_]:
    """Among the constant and the features of `count` variables, the pairs of different origin."""
    variable = np.array([-1, *range(count), *range(count)])
    return variable[:, None] < variable


def _principal_axes(post: Posterior) -> Array:
    """The principal axes of the weights' correlations, one a row.

    They are estimated from draws of their own, since axes fit the draws that they came from better
    than any others.
    """
    count = max(1000, 5 * len(post.names))
    exact = post.draw(count, np.random.default_rng(SEED + 1)).weights
    lower, upper = np.quantile(exact, [0.25, 0.75], axis=0)
    unit = upper - lower
    directions = (exact - np.median(exact, axis=0)) / unit
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)  # heavy tails would dominate
    _, _, axes = np.linalg.svd(directions, full_matrices=False)
    return axes / unit
