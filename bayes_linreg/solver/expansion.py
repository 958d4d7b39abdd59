"""Write a graph as Σ coefficient(θ) × array × weight, from its operations alone.

No number of trial points could show that a mean is linear everywhere. Here each operation on the
weights must be one that is known to be linear, so a switch, clip or abs anywhere is found.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort

from bayes_linreg.solver.graphs import Snapshot, operation, run

OFFSET = -1  # in place of a weight's position, for the part that has no weight
# A coefficient (a scalar graph of θ, or None for 1) and a weight's position, to the array.
Expansion: TypeAlias = dict[tuple[Any, int], Any]
CONSTANT = (None, OFFSET)

# Operations that are linear in these inputs together, when the others are constant.
LINEAR = {
    name: inputs
    for inputs, names in [
        (slice(None), "Add Sub Neg Identity Join MakeVector"),
        (slice(1), "DimShuffle Reshape Alloc SpecifyShape ViewOp Repeat Split ExtractDiag"),
        (slice(1), "Subtensor AdvancedSubtensor AdvancedSubtensor1 Sum CumOp Cast TrueDiv"),
        (slice(2), "IncSubtensor AdvancedIncSubtensor AdvancedIncSubtensor1"),
        (slice(1, None), "Switch Solve SolveTriangular CholeskySolve"),
    ]
    for name in names.split()
}
PRODUCTS = {"Mul", "Dot", "BatchedDot", "StructuredDot", "Convolve1d"}  # linear in each input
MULTIPLICATIVE = {"Abs", "Sign", "Sqrt", "Sqr", "Pow", "Reciprocal"}  # f(c·k) = f(c)·f(k)


class NotLinear(Exception):
    def __init__(self, graph: Any) -> None:
        self.graph = graph


class Expander:
    """Expands graphs, given the expansions of their inputs.

    Any function of θ alone with up to `most` entries may serve as coefficients.
    """

    def __init__(self, snapshot: Snapshot, leaves: dict[Any, Expansion], most: int) -> None:
        self._snapshot, self._known, self._most = snapshot, dict(leaves), most
        self._coefficients: dict[tuple, Any] = {}

    def __call__(self, graph: Any) -> Expansion:
        for node in toposort([graph], blockers=self._known):
            for output in node.outputs:
                if output not in self._known:
                    parts = self._expand(output).items()
                    self._known[output] = {key: part for key, part in parts if np.any(part)}
        return self._of(graph)

    def _of(self, graph: Any) -> Expansion:
        return {CONSTANT: graph.data} if isinstance(graph, Constant) else self._known[graph]

    def _expand(self, graph: Any) -> Expansion:
        node, name = graph.owner, operation(graph.owner)
        inputs = [self._of(x) for x in node.inputs]
        varying = {i for i, x in enumerate(node.inputs) if not isinstance(x, Constant)}
        places = range(len(inputs))[LINEAR.get(name, slice(0))]
        if name == "Join" and not hasattr(node.op, "axis"):
            places = places[1:]  # in PyTensor 2 the axis is the first input
        # These two cover a cast to integers and a cumulative product.
        linear = graph.dtype == "float64" and getattr(node.op, "mode", "") != "mul"
        if name == "Add":
            return add(inputs, self._snapshot.value(graph).shape)
        if linear and varying <= set(places):
            return self._linear(graph, inputs, places)
        weighted = [any(j != OFFSET for _, j in x) for x in inputs]
        if name in PRODUCTS and sum(weighted) < 2:
            return self._product(graph, inputs)
        if name == "TrueDiv" and not weighted[1]:
            return self(self._snapshot(node.inputs[0] * pt.reciprocal(node.inputs[1])))
        if any(weighted):
            raise NotLinear(graph)
        value = self._snapshot.value(graph)
        if name in MULTIPLICATIVE and varying == {0} and len(inputs[0]) == 1 and value.size > 1:
            [((coefficient, _), part)] = inputs[0].items()
            rest = [x.data for x in node.inputs[1:]]
            if coefficient is not None and np.all(part > 0) and all(x.size == 1 for x in rest):
                scalar = node.op(coefficient, *(np.float64(x.item()) for x in rest))
                return {(scalar, OFFSET): run(node, [part, *rest])[0]}
        if np.size(value) > self._most or not isinstance(graph.type, pt.TensorType):
            raise NotLinear(graph)
        return entries(graph, np.shape(value), offsets=True)

    def _linear(self, graph: Any, inputs: list[Expansion], places: range) -> Expansion:
        values = [self._snapshot.value(x) for x in graph.owner.inputs]
        zeros = [np.zeros_like(x) if i in places else x for i, x in enumerate(values)]
        keys = dict.fromkeys(key for i in places for key in inputs[i])
        return {
            key: run(
                graph.owner,
                [inputs[i].get(key, x) if i in places else x for i, x in enumerate(zeros)],
            )[graph.index]
            for key in keys
        }

    def _product(self, graph: Any, inputs: list[Expansion]) -> Expansion:
        terms = []
        for factors in product(*(x.items() for x in inputs)):
            keys, parts = zip(*factors, strict=True)
            coefficient = reduce(self._times, (coefficient for coefficient, _ in keys))
            if np.any(part := run(graph.owner, parts)[0]):
                terms.append({(coefficient, max(j for _, j in keys)): part})
        return add(terms, self._snapshot.value(graph).shape)

    def _times(self, a: Any, b: Any) -> Any:
        if a is None or b is None:
            return b if a is None else a
        if (a, b) not in self._coefficients:
            self._coefficients[a, b] = self._coefficients[b, a] = a * b
        return self._coefficients[a, b]


def add(expansions: Iterable[Expansion], shape: tuple[int, ...]) -> Expansion:
    total: Expansion = {}
    for expansion in expansions:
        for key, part in expansion.items():
            total[key] = total[key] + part if key in total else part
    return {key: np.broadcast_to(np.asarray(part, float), shape) for key, part in total.items()}


def transformed(expansion: Expansion, function: Callable[[Any], Any]) -> Expansion:
    return {key: function(part) for key, part in expansion.items()}


def entries(graph: Any, shape: tuple[int, ...], *, offsets: bool = False, start: int = 0) -> Any:
    """An array whose entries are each a weight, from `start`, or each a coefficient."""
    units = np.eye(np.prod(shape, dtype=int)).reshape(-1, *shape)
    if not offsets:
        return {(None, start + i): np.asarray(unit) for i, unit in enumerate(units)}
    graph = graph.astype("float64")
    return {
        (graph[index] if shape else graph, OFFSET): np.asarray(unit)
        for index, unit in zip(np.ndindex(shape), units, strict=True)
    }
