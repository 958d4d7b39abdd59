"""A model once it has been read: given its scales θ, a least-squares problem in its weights."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.errors import InputError
from bayes_linreg.inference.logp import log_terms
from bayes_linreg.solver.bambi import Centring
from bayes_linreg.solver.expansion import OFFSET, Expander, NotLinear
from bayes_linreg.solver.graphs import Snapshot, batched, inputs_of, interpreted
from bayes_linreg.solver.terms import Block, Rows, Term
from bayes_linreg.solver.variables import Variable


class Arrays(NamedTuple):
    """A model at given scales: y ~ N(offset + design @ w, noise_sd²), w ~ N(prior_mean, ·).

    The prior's precision is prior_rootᵀ prior_root. A flat weight has mean 0 and sd inf. In a
    hierarchy `prior_sd` is each weight's sd given the others.
    """

    y: Array
    design: Array
    offset: Array
    noise_sd: Array
    prior_mean: Array
    prior_sd: Array
    prior_root: Array


@dataclass(frozen=True, eq=False)
class LinearGaussianModel:
    """Functions here take θ and the weights as arrays with a row for each point."""

    model: Any  # the pm.Model
    weights: list[Variable]
    scales: list[Variable]  # every free variable that is not a Gaussian weight
    derived: list[Variable]  # the Deterministics
    bounds: Array  # lower and upper × θ
    terms: list[Term]
    log_priors: dict[str, Any]  # graphs of θ: its priors, and Potentials
    priors: dict[str, str]  # each variable's distribution, as text
    centring: Centring
    expand: Expander
    data: dict[str, list[Variable]]  # ArviZ's groups for the observations and for pm.Data

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(label for x in self.weights for label in x.labels)

    @cached_property
    def scale_names(self) -> tuple[str, ...]:
        return tuple(label for x in self.scales for label in x.labels)

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for term in self.terms for block in term.blocks]

    @property
    def graphs(self) -> list[Any]:
        """The spreads and coefficients of the blocks."""
        return _graphs(self.blocks)

    @cached_property
    def prior_scales(self) -> list[str]:
        """The scales that set the size of weights, centred or not, and not that of the noise."""
        noise: list[Any] = []
        prior: list[Any] = []
        for term in self.terms:
            (prior if term.observed is None else noise).append(term.whole.spread)
            prior += [c for c, j in term.whole.rows.keys if c is not None and j != OFFSET]
        return [x.name for x in self.scales if x.graph in inputs_of(prior) - inputs_of(noise)]

    def spikes(self, scale: Variable) -> Array:
        """Where a mixture or a custom prior may peak: at the numbers in its graph."""
        constants = [
            v.data.ravel()
            for name, graph in self.log_priors.items()
            if re.search(r"Mixture|Custom|Truncated\(", self.priors.get(name, "Custom"))
            and scale.graph in inputs_of([graph])
            for v in ancestors([graph])
            if isinstance(v, pt.TensorConstant) and v.data.size <= 20
        ]
        found = np.concatenate([[0.0], *constants]) if constants else np.empty(0)
        return np.unique([found, np.exp(found.clip(-50, 50))])  # a log-normal holds the logarithm

    def function(self, graphs: Sequence[Any]) -> Callable[[Array], dict[Any, Array]]:
        """θ to the value of each of these graphs. None stands for 1."""
        graphs = [graph for graph in dict.fromkeys(graphs) if graph is not None]
        call = batched([x.graph for x in self.scales], graphs)

        def values(theta: Array) -> dict[Any, Array]:
            results = call(len(theta), list(_split(self.scales, theta).values()))
            return {None: np.ones(len(theta)), **dict(zip(graphs, results, strict=True))}

        return values

    @cached_property
    def evaluate(self) -> Callable[[Array], dict[Any, Array]]:
        """θ to the value of everything that the density needs."""
        return self.function([*self.graphs, *self.log_priors.values()])

    def system(self, theta: Array) -> tuple[Array, Array]:
        """[A b] and c at each θ, such that log p(y, w, θ) = c − ‖Aw + b‖²/2."""
        values = self.evaluate(theta)
        parts = [block.standardised(values, len(self.names)) for block in self.blocks]
        log_prior = sum(values[graph] for graph in self.log_priors.values())
        rows, constants = zip(*parts, strict=True)
        return np.concatenate(rows, axis=1), np.sum(constants, axis=0) + log_prior

    def arrays(self, scales: Mapping[str, float] | None = None) -> Arrays:
        """The whole model at these scales. Observed variables follow one another, flattened."""
        theta = np.array([[(scales or {})[name] for name in self.scale_names]], dtype=float)
        values, d = self.function(_graphs([t.whole for t in self.terms]))(theta), len(self.names)
        y, rows, sds, prior = [], [], [], [np.empty((0, d + 1))]
        for term in self.terms:
            if term.observed is None:
                prior.append(term.whole.standardised(values, d)[0][0])
                continue
            y.append(np.broadcast_to(term.observed, term.shape).ravel())
            rows.append(term.whole.rows.at(values, d)[0])
            spread = values[term.whole.spread][0]
            sds.append(spread if spread.ndim == 1 else np.sqrt(spread.diagonal(0, -2, -1)).ravel())
        observed, residuals, root = np.concatenate(y), np.vstack(rows), np.vstack(prior)
        sizes = np.linalg.norm(root[:, :d], axis=0)
        units = np.where(sizes > 0, sizes, 1)
        mean = -np.linalg.lstsq(root[:, :d] / units, root[:, d])[0] / units
        sd = np.where(sizes > 0, 1 / units, np.inf)
        design, offset = -residuals[:, :d], observed - residuals[:, d]
        return Arrays(observed, design, offset, np.concatenate(sds), mean, sd, root[:, :d])

    def linear(self, variable: Variable) -> Callable[[Array], Array] | None:
        """θ to [A b], where the flattened variable is Aw + b; None if it is not of that form."""
        try:
            with interpreted():
                rows = Rows.of(self.expand(variable.graph), variable.size)
        except NotLinear:
            return None
        values = self.function([coefficient for coefficient, _ in rows.keys])
        return lambda theta: rows.at(values(theta), len(self.names))

    def uses_weights(self, variable: Variable) -> bool:
        return not inputs_of([variable.graph]).isdisjoint(x.graph for x in self.weights)

    def values(self, weights: Array, theta: Array, *, centred: bool = False) -> dict[str, Array]:
        """Each free variable, in its shape. `centred` gives Bambi's intercept as its graph does."""
        values = _split(self.weights, weights) | _split(self.scales, theta)
        for x in self.weights if centred else []:
            values[x.name] = values[x.name] + self.centring.shift(x.graph.name, values)
        return values

    def pick(self, values: Mapping[str, Any], centred: bool) -> tuple[Array, Array]:
        """The inverse of `values`, for arrays with any leading dimensions."""
        given = {x.graph.name: _find(x, values) for x in self.weights + self.scales}
        leading = {
            x.shape[: x.ndim - len(v.shape)]
            for x, v in zip(given.values(), self.weights + self.scales, strict=True)
        }
        if len(leading) > 1:
            raise InputError("The variables have different numbers of draws.")
        [shape] = leading
        weights = [
            given[x.name] - (self.centring.shift(x.graph.name, given) if centred else 0)
            for x in self.weights
        ]
        theta = [
            given[x.graph.name] + (0 if centred else self.centring.shift(x.graph.name, given))
            for x in self.scales
        ]
        return _join(weights, shape), _join(theta, shape)

    def deterministics(self, chosen: list[Variable], weights: Array, theta: Array) -> list[Array]:
        call = batched([x.graph for x in self.weights + self.scales], [x.graph for x in chosen])
        return call(len(theta), list(self.values(weights, theta, centred=True).values()))

    def logp(self, weights: Array, theta: Array) -> Array:
        """PyMC's own log density, with no Jacobian. It shares none of the reading above."""
        snapshot = Snapshot(fixed_shapes=False)
        free = self.weights + self.scales
        with interpreted():
            values = {self.model[x.graph.name]: self.model[x.graph.name].type() for x in free}
            leaves = [snapshot.bind(v, x.start) for v, x in zip(values.values(), free, strict=True)]
            broadcast = any(term.broadcast for term in self.terms)
            terms = log_terms(self.model, values, any_shape=broadcast)
            total = pt.add(*(snapshot(term) for term in terms.values()))
            function = pytensor.function(leaves, total, on_unused_input="ignore")
            points = self.values(weights, theta, centred=True).values()
            return np.array([function(*(x[i] for x in points)) for i in range(len(theta))])


def _graphs(blocks: Sequence[Block]) -> list[Any]:
    return [x for block in blocks for x in (block.spread, *(c for c, _ in block.rows.keys))]


def _split(variables: list[Variable], rows: Array) -> dict[str, Array]:
    ends = np.cumsum([x.size for x in variables], dtype=int)
    return {
        x.name: rows[:, end - x.size : end].reshape(len(rows), *x.shape)
        for x, end in zip(variables, ends, strict=True)
    }


def _join(arrays: list[Array], leading: tuple[int, ...]) -> Array:
    return np.concatenate([np.empty((*leading, 0)), *(x.reshape(*leading, -1) for x in arrays)], -1)


def _find(variable: Variable, values: Mapping[str, Any]) -> Array:
    name = variable.graph.name
    if name not in values:
        raise InputError(f"There are no values of {name!r}, which is a variable of the model.")
    found = numbers(values[name], name)
    if found.shape[found.ndim - len(variable.shape) :] != variable.shape:
        raise InputError(f"{name} has shape {found.shape}, which must end in {variable.shape}.")
    return found
