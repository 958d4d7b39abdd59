"""A model once it has been read: given its scalars θ, a least-squares problem in its weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pymc as pm

from bayes_linreg.data.validation import Array
from bayes_linreg.solver.bambi import Centring
from bayes_linreg.solver.expansion import OFFSET, Expander, Expansion, add
from bayes_linreg.solver.graphs import Graph, Snapshot, batched, inputs_of, interpreted
from bayes_linreg.solver.lkj import Lkj
from bayes_linreg.solver.terms import GraphValues, Index, RowGroup, Rows, Term
from bayes_linreg.solver.variables import Variable

MOST_COEFFICIENTS = 2_000  # entries of one function of θ in a Deterministic


class Scalar(NamedTuple):
    """One entry of θ."""

    owner: str  # the name of its variable in the PyMC model
    graph: Graph
    start: float
    lower: float
    upper: float
    proper: bool  # whether its prior is known to integrate to 1


@dataclass(frozen=True, eq=False)
class LinearGaussianModel:
    """Functions here take θ and the weights as arrays with a row for each point."""

    model: pm.Model
    from_bambi: bool
    weights: list[Variable]
    scales: list[Variable]  # every free variable that is not a Gaussian weight
    scalars: list[Scalar]  # their entries
    derived: list[Variable]  # the Deterministics
    terms: list[Term]
    log_priors: dict[str, Graph]  # of θ: its priors, and Potentials
    priors: dict[str, str]  # each variable's distribution, as text
    # Where our variables differ from PyMC's.
    centring: Centring
    lkjs: list[Lkj]
    # What is needed to read further graphs of the model.
    snapshot: Snapshot
    leaves: dict[Graph, Expansion]
    data: dict[str, list[Variable]]  # ArviZ's groups for the observations and for pm.Data

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(label for x in self.weights for label in x.labels)

    @cached_property
    def scale_names(self) -> tuple[str, ...]:
        return tuple(label for x in self.scales for label in x.labels)

    @property
    def observed(self) -> list[Term]:
        return [term for term in self.terms if term.observed is not None]

    @property
    def groups(self) -> list[RowGroup]:
        return [group for term in self.terms for group in term.groups]

    @property
    def graphs(self) -> list[Graph | None]:
        """The functions of θ that the rows need: their spreads and their coefficients."""
        return [x for group in self.groups for x in (group.spread, *group.rows.coefficients)]

    def function(self, graphs: Iterable[Graph | None]) -> Callable[[Array], GraphValues]:
        """A function from θ to the value of each of these graphs."""
        distinct = [graph for graph in dict.fromkeys(graphs) if graph is not None]
        with interpreted():
            shapes = [np.shape(self.snapshot.value(graph)) for graph in distinct]
        call = batched([x.graph for x in self.scales], distinct, shapes)

        def values(theta: Array) -> GraphValues:
            results = call(len(theta), list(_split(self.scales, theta).values()))
            results = [np.asarray(result, dtype=float) for result in results]
            return {None: np.ones(len(theta)), **dict(zip(distinct, results, strict=True))}

        return values

    @cached_property
    def evaluate(self) -> Callable[[Array], GraphValues]:
        """A function from θ to the value of everything that the density needs."""
        return self.function([*self.graphs, *self.log_priors.values()])

    def log_prior(self, values: GraphValues) -> Array:
        """log p(θ), with any Potentials."""
        return sum((values[graph] for graph in self.log_priors.values()), 0 * values[None])

    def rows(self, graph: Graph, snapshot: Snapshot | None = None) -> Rows:
        """A graph as a linear function of the weights. Raises `NotLinear` if it is not one."""
        snapshot = snapshot or self.snapshot
        with interpreted():
            value = np.asarray(snapshot.value(graph))
            expansion = Expander(snapshot, self.leaves, MOST_COEFFICIENTS)(graph)
            return Rows.of(add([expansion], value.shape), value.size)

    def positions(self, weight: Variable) -> Index:
        """The places of a variable's entries among the weights, in its shape."""
        first = sum(x.size for x in self.weights[: self.weights.index(weight)])
        return first + np.arange(weight.size).reshape(weight.shape)

    def weights_in(self, graph: Graph) -> list[Variable]:
        leaves = inputs_of([graph])
        return [x for x in self.weights if x.graph in leaves]

    def scaled_by(self, weight: Variable) -> set[Graph]:
        """The scalars that set the size of some weights, in a centred model or not."""
        positions = set(self.positions(weight).flat)
        graphs = []
        for term in self.terms:
            if term.name == weight.name:
                graphs += [group.spread for group in term.groups]
            graphs += [c for c, j in term.residuals.keys if j != OFFSET and j in positions]
        return inputs_of(graphs)

    @cached_property
    def prior_scales(self) -> list[str]:
        """The scales that set the size of weights, and not that of the noise."""
        noise = inputs_of(group.spread for term in self.observed for group in term.groups)
        prior = set().union(*map(self.scaled_by, self.weights))
        return [x.name for x in self.scales if x.graph in prior - noise]

    @cached_property
    def grouped(self) -> list[Variable]:
        """The weights that are pooled: several entries, whose size the model estimates."""
        pooling = {x.graph for x in self.scales if x.name in self.prior_scales}
        return [x for x in self.weights if x.size > 1 and self.scaled_by(x) & pooling]

    # Between our variables and PyMC's.

    def split(self, weights: Array, theta: Array) -> dict[str, Array]:
        """Each of our variables, in its shape."""
        return _split(self.weights, weights) | _split(self.scales, theta)

    def evaluator(self, graphs: Sequence[Graph]) -> Callable[[Array, Array], list[Array]]:
        """A function from the weights and θ to the values of any copies in the snapshot."""
        free = self.weights + self.scales
        with interpreted():
            shapes = [np.shape(self.snapshot.value(graph)) for graph in graphs]
        call = batched([x.graph for x in free], graphs, shapes)

        def values(weights: Array, theta: Array) -> list[Array]:
            own = self.split(weights, theta)
            for x in self.weights:  # the graphs have Bambi's centred intercept
                own[x.name] = own[x.name] + self.centring.shift(x.name, own)
            return call(len(theta), list(own.values()))

        return values

    def from_pymc(self, values: Mapping[str, Any], centred: bool = True) -> dict[str, Any]:
        """Our variables by name, from arrays or graphs for PyMC's free variables.

        `centred` says that Bambi's intercepts are as PyMC samples them, and not as it reports them.
        """
        own = dict(values)
        for lkj in self.lkjs:
            own.update(lkj.unpacked(values[lkj.name]))
        for x in self.weights if centred else []:
            own[x.name] = values[x.name] - self.centring.shift(x.name, values)
        for x in self.scales:
            shift = 0.0 if centred else self.centring.shift(x.graph.name, values)
            own[x.name] = own[x.graph.name] + shift
        return {x.name: own[x.name] for x in self.weights + self.scales}

    def log_correction(self, values: Mapping[str, Graph]) -> Graph:
        """What turns PyMC's log density into that of our variables."""
        return sum(lkj.correction(values[lkj.name]) for lkj in self.lkjs)


def _split(variables: list[Variable], rows: Array) -> dict[str, Array]:
    ends = np.cumsum([x.size for x in variables], dtype=int)
    return {
        x.name: rows[:, end - x.size : end].reshape(len(rows), *x.shape)
        for x, end in zip(variables, ends, strict=True)
    }
