"""A model's log density taken apart, in the weights' own units, to see what it really says."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pytensor.graph.replace import graph_replace

from bayes_linreg.data.validation import Array


class Reading(NamedTuple):
    weights: Array  # with the intercept first, if there is one
    prior: Array
    prior_slope: Array  # in w
    level_prior: Array
    likelihood: Array


class Terms:
    """Call it with w and a value for the free variable behind the intercept.

    `doubtful` says that a Potential was counted as likelihood, though it may be part prior.
    """

    def __init__(self, model: pm.Model) -> None:
        w, level = pt.dvector("w"), pt.dscalar("level")
        shapes = model.eval_rv_shapes()
        free = {rv: rv.type() for rv in model.free_RVs}
        observed = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        logps = conditional_logp(free | observed)
        zero = pt.constant(0.0, dtype="float64")
        prior = logps[free[model["w"]]].sum()
        level_prior = sum((logps[v].sum() for rv, v in free.items() if rv.name != "w"), zero)
        likelihood = sum((logps[value].sum() for value in observed.values()), zero)
        named = [model[name].ravel() for name in ("intercept", "w") if name in model.named_vars]
        given = {rv: (w if rv.name == "w" else level).reshape(shapes[rv.name]) for rv in free}
        swaps = given | {free[rv]: value for rv, value in given.items()}
        outputs = [pt.concatenate(named), prior, level_prior, likelihood, *model.potentials]
        weights, prior, level_prior, likelihood, *potentials = graph_replace(
            outputs, swaps, strict=False
        )

        # A Potential does not say what it stands for, so go by what it depends on.
        v = np.random.default_rng(0).normal(size=np.prod(shapes["w"], dtype=int))
        self.has_potentials, self.doubtful = bool(potentials), False
        for term in (potential.sum() for potential in potentials):
            f = pm.compile([w, level], term, on_unused_input="ignore")
            if f(v, 0.5) == f(-v, 2.5):
                prior += term
            elif f(v, 0.5) == f(3 * v, 0.5):
                level_prior += term
            else:
                likelihood, self.doubtful = likelihood + term, True

        slope = pt.grad(prior, w, disconnected_inputs="ignore")
        self._inputs, self._outputs = [w, level], [weights, prior, slope, level_prior, likelihood]
        self._read = pm.compile(self._inputs, self._outputs, on_unused_input="ignore")
        self.observed = [np.ravel(value.eval()) for value in observed.values()]

    def __call__(self, w: Array, level: float = 0.0) -> Reading:
        return Reading(*self._read(w, level))

    def at(self, w: Any, level: Any) -> Reading:
        """The same for symbolic w and level, to build another model from."""
        swaps = dict(zip(self._inputs, [w, level], strict=True))
        return Reading(*graph_replace(self._outputs, swaps, strict=False))
