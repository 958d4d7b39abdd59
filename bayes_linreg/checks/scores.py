"""Transform draws by the exact posterior, so that right draws become standard normal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_linreg.checks import joint
from bayes_linreg.checks.joint import Products
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.inference.candidate import Draws

LARGEST_SCORE = 8  # Φ⁻¹(1 − EPS) is just above this, and marks a value outside the support
KNOTS = 33  # the draws of each variable at which its exact cdf is evaluated


class Scores(NamedTuple):
    """The draws, transformed so that each column is N(0, 1) if they are right.

    Each array is chain × draw × column. The whitened weights are also independent, of one another
    and of the scales, and they show errors along narrow directions, which no one weight does.
    Whitening needs each draw's own scales. Without those, `whitened` has no columns.
    """

    weights: Array
    whitened: Array
    scales: Array
    joint: tuple[Products, ...] = ()  # for the dependence that whitening does not remove

    @classmethod
    def of(cls, post: Posterior, draws: Draws) -> Scores:
        """Score draws by the exact posterior that they should follow."""
        w = draws.weights
        no_columns = w[..., :0]
        if not post.scales:  # the posterior is Gaussian
            return cls((w - post.mean) / post.sd, post.whiten(w), no_columns)

        each_scale = [normal_scores(post.scales[name], x) for name, x in draws.scales.items()]
        scales = np.dstack([no_columns, *each_scale])
        among_scales = joint.among_scales(post, draws)
        if not post.names:
            return cls(no_columns, no_columns, scales, among_scales)

        weights = normal_scores(post.marginals, w)
        in_support = np.all(np.abs(scales) < LARGEST_SCORE)
        if not (in_support and draws.scales.keys() >= set(post.free_scales)):
            products = joint.against_exact_draws(post, draws)
            return cls(weights, no_columns, scales, (*among_scales, products))
        whitened = post.whiten(w, draws.scales)
        products = joint.independence(whitened, scales)
        return cls(weights, whitened, scales, (*among_scales, products, *_derived(post, draws)))

    @property
    def columns(self) -> Array:
        """All the scores, side by side."""
        return np.dstack([self.weights, self.whitened, self.scales])


def _derived(post: Posterior, draws: Draws) -> Iterator[Products]:
    """Compare the draws of a scale such as λ with the values that σ and s give in those draws."""
    computed = post.with_derived_scales({name: draws.scales[name] for name in post.free_scales})
    for name in computed:
        if name in draws.scales and name not in post.free_scales:
            both = (normal_scores(post.scales[name], x[name]) for x in (draws.scales, computed))
            yield joint.derived_scale(*both)


def normal_scores(marginal: Marginal, values: Array) -> Array:
    """Φ⁻¹(F(x)) for the exact cdf F, which is slow to evaluate for a mixture.

    So F is evaluated at a few of the sorted draws. Right draws that lie between two of those are
    evenly spread in F, whatever the distribution, so F is interpolated linearly in their ranks.
    """
    values = np.atleast_3d(values)
    ordered = np.sort(values.reshape(-1, values.shape[-1]), axis=0)
    last = len(ordered) - 1
    furthest = -ndtri(0.5 / len(ordered))
    places = last * ndtr(np.linspace(-furthest, furthest, KNOTS))  # these crowd in the tails
    knots = ordered[np.unique([0, *places.round().astype(int), last])]
    at_knots = marginal.cdf(knots.reshape(-1, *marginal.shape)).reshape(knots.shape)

    probabilities = np.empty(values.shape)
    for j, column in enumerate(np.ascontiguousarray(ordered.T)):
        ranks = np.searchsorted(column, values[..., j])
        knot_ranks = np.searchsorted(column, knots[:, j])
        probabilities[..., j] = np.interp(ranks, knot_ranks, at_knots[:, j])
    return ndtri(np.clip(probabilities, EPS, 1 - EPS))
