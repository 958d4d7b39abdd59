"""Write a graph as Σ coefficient(θ) × array × weight, from its operations alone.

No number of trial points could show that a mean is linear everywhere. Here each operation on the
weights must be one that is known to be linear, so a switch, clip or abs anywhere is found.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort

from bayes_linreg.data.validation import Array
from bayes_linreg.solver.graphs import Graph, Snapshot, is_elementwise, operation, runner

OFFSET = -1  # in place of a weight's position, for the part that has no weight


class Key(NamedTuple):
    """What one array of an expansion is multiplied by."""

    coefficient: Graph | None  # a scalar function of θ, or None for 1
    weight: int


class Sparse(NamedTuple):
    """An array that is mostly zeros, as the column of one group is."""

    shape: tuple[int, ...]
    places: NDArray[np.intp]  # in the flattened array
    values: Array


Part: TypeAlias = Sparse | NDArray
Expansion: TypeAlias = dict[Key, Part]
CONSTANT = Key(None, OFFSET)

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
NOT_LINEAR = {"Max", "Min", "Prod", "Softmax", "Argmax", "SortOp", "Cholesky", "MatrixInverse"}


class NotLinear(Exception):
    """The operation that makes `graph` is not known to be linear."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @property
    def is_certain(self) -> bool:
        """Whether the operation is one that we know. Any other might be linear after all."""
        node = self.graph.owner
        return is_elementwise(node) or operation(node) in {*LINEAR, *PRODUCTS, *NOT_LINEAR}


class Expander:
    """Expands graphs, given the expansions of their inputs.

    Any function of θ alone with up to `most` entries may serve as coefficients.
    """

    def __init__(self, snapshot: Snapshot, leaves: dict[Graph, Expansion], most: int) -> None:
        self._snapshot = snapshot
        self._known = dict(leaves)
        self._most = most
        self._products: dict[tuple[Graph, Graph], Graph] = {}

    def __call__(self, graph: Graph) -> Expansion:
        for node in toposort([graph], blockers=self._known):
            for output in node.outputs:
                if output not in self._known:
                    self._known[output] = self._expand(output)
        return self._of(graph)

    def _of(self, graph: Graph) -> Expansion:
        return {CONSTANT: graph.data} if isinstance(graph, Constant) else self._known[graph]

    def _expand(self, graph: Graph) -> Expansion:
        node = graph.owner
        name = operation(node)
        inputs = [self._of(x) for x in node.inputs]
        varying = {i for i, x in enumerate(node.inputs) if not isinstance(x, Constant)}
        if name == "Add":
            return add(inputs, self._snapshot.value(graph).shape)
        places = _linear_inputs(graph)
        if varying <= set(places):
            return self._linear(graph, inputs, places)
        has_weights = [any(key.weight != OFFSET for key in x) for x in inputs]
        if name in PRODUCTS and sum(has_weights) < 2:
            return self._product(graph, inputs)
        if name == "TrueDiv" and not has_weights[1]:
            return self(self._snapshot(node.inputs[0] * pt.reciprocal(node.inputs[1])))
        if any(has_weights):
            raise NotLinear(graph)

        # What is left is a function of θ alone.
        value = self._snapshot.value(graph)
        if name in MULTIPLICATIVE and varying == {0} and len(inputs[0]) == 1 and value.size > 1:
            [(key, part)] = inputs[0].items()
            rest = [x.data for x in node.inputs[1:]]
            if key.coefficient is not None and np.all(dense(part) > 0) and _all_single(rest):
                scalar = node.op(key.coefficient, *(np.float64(x.item()) for x in rest))
                return {Key(scalar, OFFSET): runner(node)([dense(part), *rest])[0]}
        if np.size(value) > self._most or not isinstance(graph.type, pt.TensorType):
            raise NotLinear(graph)
        return as_coefficients(graph, np.shape(value))

    def _linear(self, graph: Graph, inputs: list[Expansion], places: range) -> Expansion:
        """Apply a linear operation to each part in turn, with zeros for what a key lacks."""
        run = runner(graph.owner)
        defaults = [self._snapshot.value(x) for x in graph.owner.inputs]
        for i in places:
            defaults[i] = np.zeros_like(defaults[i])
        result: Expansion = {}
        for key in dict.fromkeys(key for i in places for key in inputs[i]):
            arguments = list(defaults)
            for i in places:
                arguments[i] = dense(inputs[i].get(key, defaults[i]))
            _accumulate(result, key, run(arguments)[graph.index])
        return result

    def _product(self, graph: Graph, inputs: list[Expansion]) -> Expansion:
        """Multiply out a product in which at most one factor has weights."""
        run = runner(graph.owner)
        result: Expansion = {}
        for factors in product(*(x.items() for x in inputs)):
            coefficient = reduce(self._times, (key.coefficient for key, _ in factors))
            weight = max(key.weight for key, _ in factors)
            [array] = run([dense(part) for _, part in factors])
            _accumulate(result, Key(coefficient, weight), array)
        return result

    def _times(self, a: Graph | None, b: Graph | None) -> Graph | None:
        """The product of two coefficients. The same two always give the same graph."""
        if a is None or b is None:
            return b if a is None else a
        if (a, b) not in self._products:
            self._products[a, b] = self._products[b, a] = a * b
        return self._products[a, b]


def _linear_inputs(graph: Graph) -> range:
    """The positions of the inputs in which the operation that makes a graph is linear."""
    node = graph.owner
    name = operation(node)
    is_cumulative_product = getattr(node.op, "mode", "") == "mul"
    if name not in LINEAR or graph.dtype != "float64" or is_cumulative_product:
        return range(0)
    if name == "Join" and not hasattr(node.op, "axis"):  # in PyTensor 2 the axis comes first
        return range(1, len(node.inputs))
    return range(len(node.inputs))[LINEAR[name]]


def _all_single(arrays: list[Any]) -> bool:
    return all(x.size == 1 for x in arrays)


def dense(part: Part) -> NDArray:
    """A part as an ordinary array."""
    if not isinstance(part, Sparse):
        return part
    array = np.zeros(part.shape)
    array.ravel()[part.places] = part.values
    return array


def _accumulate(expansion: Expansion, key: Key, array: NDArray) -> None:
    """Add an array under a key. It is stored by its nonzero entries if that takes less memory."""
    if key in expansion:
        array = dense(expansion.pop(key)) + array
    array = np.asarray(array, dtype=float)
    nonzero = (array != 0).ravel()
    count = np.count_nonzero(nonzero)
    if 2 * count > array.size:
        expansion[key] = array
    elif count:
        places = np.flatnonzero(nonzero)
        expansion[key] = Sparse(array.shape, places, array.flat[places])


def add(expansions: Iterable[Expansion], shape: tuple[int, ...]) -> Expansion:
    """The sum of some expansions, broadcast to a shape."""
    total: Expansion = {}
    for expansion in expansions:
        for key, part in expansion.items():
            if isinstance(part, Sparse) and part.shape == shape and key not in total:
                total[key] = part
            else:
                _accumulate(total, key, np.broadcast_to(dense(part), shape))
    return total


def _units(shape: tuple[int, ...]) -> list[Sparse]:
    """For each entry of an array, the array with a 1 there."""
    return [Sparse(shape, np.array([i]), np.ones(1)) for i in range(math.prod(shape))]


def as_weights(shape: tuple[int, ...], first: int = 0) -> Expansion:
    """An array whose entries are the weights from position `first` on."""
    return {Key(None, first + i): unit for i, unit in enumerate(_units(shape))}


def as_coefficients(graph: Graph, shape: tuple[int, ...]) -> Expansion:
    """An array whose entries are each a coefficient."""
    graph = graph.astype("float64")
    entries = [graph[index] for index in np.ndindex(shape)] if shape else [graph]
    return {Key(x, OFFSET): unit for x, unit in zip(entries, _units(shape), strict=True)}
