"""Draws beside their exact marginals, under the names that the posterior's own table uses."""

from __future__ import annotations

from typing import NamedTuple

from bayes_linreg.data.validation import Array
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior


class Reported(NamedTuple):
    """The entries of one variable."""

    labels: list[str]
    marginal: Marginal  # with an entry for each label
    values: Array  # chain × draw × label


def reported(post: Posterior, weights: Array, scales: dict[str, Array]) -> list[Reported]:
    """The variables to show. Bambi's group effects, for one, stand in place of their offsets."""
    if not isinstance(post, RegressionPosterior) and scales.keys() >= set(post.free_scales):
        return [Reported(x.labels, x.marginal, x.at(weights, scales)) for x in post.quantities()]
    variables = [Reported(list(post.names), post.marginals, weights)] if post.names else []
    for name, values in scales.items():
        [scale] = post.quantities(name)
        variables.append(Reported([name], scale.marginal, values[..., None]))
    return variables
