"""Copy and run PyTensor graphs, with no compiling and no change to the model they came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.random.type import RandomType

from bayes_linreg import locks
from bayes_linreg.data.validation import Array

Graph: TypeAlias = pt.TensorVariable  # an expression, which stands for all that it is made from
NARROW = ("float16", "float32")
FEW = 10


class Unreadable(Exception):
    """A graph cannot be read. The message completes a sentence about the variable."""


@contextmanager
def interpreted() -> Iterator[None]:
    """Build graphs in float64 and run them in Python. Overflow gives inf, with no warning."""
    with (
        locks.PYTENSOR,
        pytensor.config.change_flags(mode=Mode("py", optimizer=None), floatX="float64"),
        np.errstate(all="ignore"),
    ):
        yield


def operation(node: Apply) -> str:
    """The name of what a node does to each element, or to each matrix of a stack."""
    op = getattr(node.op, "core_op", node.op)
    return type(op.scalar_op if is_elementwise(node) else op).__name__


def is_elementwise(node: Apply) -> bool:
    return type(getattr(node.op, "core_op", node.op)).__name__ == "Elemwise"


def runner(node: Apply) -> Callable[[Sequence[Any]], list[Any]]:
    """A function from the inputs of one node to its outputs."""
    node = node.clone_with_new_inputs([variable.type() for variable in node.inputs])
    storage: dict[Graph, list[Any]] = {x: [None] for x in [*node.inputs, *node.outputs]}
    thunk = node.op.make_thunk(node, storage, {x: [False] for x in storage}, [], "py")

    def run(inputs: Sequence[Any]) -> list[Any]:
        for variable, value in zip(node.inputs, inputs, strict=True):
            storage[variable][0] = value
        for variable in node.outputs:  # some operations would write over their last result
            storage[variable][0] = None
        thunk()
        return [storage[variable][0] for variable in node.outputs]

    return run


def inputs_of(graphs: Iterable[Graph | None]) -> set[Graph]:
    """The variables, other than constants, that these graphs are computed from."""
    found = ancestors([graph for graph in graphs if graph is not None])
    return {x for x in found if x.owner is None and not isinstance(x, Constant)}


def without_new_axes(graph: Graph) -> Graph:
    """What a graph was before PyTensor added axes to broadcast it."""
    while graph.owner and operation(graph.owner) == "DimShuffle":
        graph = graph.owner.inputs[0]
    return graph


class Snapshot:
    """Copies of graphs in float64, with today's `pm.Data` and all that is constant worked out.

    With `fixed_shapes`, a graph that uses only the shape of a variable no longer depends on it.
    """

    def __init__(self, fixed_shapes: bool = True) -> None:
        self.copies: dict[Graph, Graph] = {}
        self._values: dict[Graph, Any] = {}
        self._fixed_shapes = fixed_shapes

    def __call__(self, graph: Graph) -> Graph:
        """The copy of a graph."""
        return self._copy([graph], self.copies)[0]

    def bind(self, variable: Graph, value: Array) -> Graph:
        """Put an input in place of `variable`. `value` gives its shape, and a point to use."""
        leaf = variable.type.clone(dtype="float64")(name=variable.name)
        self.copies[variable] = leaf
        self.copies[leaf] = leaf
        self._values[leaf] = value
        return leaf

    def value(self, copy: Graph) -> Any:
        """The value of a copy at the point given to `bind`."""
        for node in toposort([copy], blockers=self._values):
            if node.outputs[0] not in self._values:
                outputs = runner(node)([self._known(x) for x in node.inputs])
                self._values.update(zip(node.outputs, outputs, strict=True))
        return self._known(copy)

    def _known(self, copy: Graph) -> Any:
        return copy.data if isinstance(copy, Constant) else self._values[copy]

    def with_data(self, data: dict[Graph, Array], kept: Iterable[Graph]) -> Snapshot:
        """A new snapshot with these values for some `pm.Data`, and the same copies of `kept`."""
        new = Snapshot()
        new.copies = {x: copy for x, copy in self.copies.items() if x.owner is None}
        new.copies.update({x: self.copies[x] for x in kept})
        for variable, value in data.items():
            new.copies[variable] = variable.type.clone(dtype=value.dtype.name).make_constant(value)
        new._values = {x: value for x, value in self._values.items() if x.owner is None}
        return new

    def _copy(self, graphs: Sequence[Graph], copies: dict[Graph, Graph]) -> list[Graph]:
        def copied(variable: Graph) -> Graph:
            if isinstance(variable.type, RandomType):
                raise Unreadable("is random, as a minibatch or an unnamed distribution is")
            if variable not in copies:
                data = variable.data if isinstance(variable, Constant) else variable.get_value()
                copies[variable] = _constant(variable, data)
            return copies[variable]

        for node in toposort(graphs, blockers=copies):
            if not all(output in copies for output in node.outputs):
                outputs = self._rebuild(node, [copied(variable) for variable in node.inputs])
                copies.update(zip(node.outputs, outputs, strict=True))
        return [copied(graph) for graph in graphs]

    def _rebuild(self, node: Apply, inputs: list[Graph]) -> list[Graph]:
        """The outputs of a node, once it is given the copies of its inputs."""
        name = operation(node)
        output = node.outputs[0]
        if isinstance(node.op, OpFromGraph):
            inner = inner_graph(node)
            return self._copy(inner.outputs, dict(zip(inner.inputs, inputs, strict=True)))
        if isinstance(node.op, CheckParameterValue):  # an impossible parameter has density 0
            return [self(pt.switch(pt.all(pt.stack(inputs[1:])), inputs[0], np.float64(-np.inf)))]
        if self._fixed_shapes and name in ("Shape", "Shape_i"):
            return [_constant(output, runner(node)([self.value(inputs[0])])[0])]
        if self._fixed_shapes and name == "Second":
            shape = np.broadcast_shapes(*(np.shape(self.value(x)) for x in inputs))
            return [self(pt.broadcast_to(inputs[1], shape))]
        if hasattr(node.op, "nfunc_spec") and output.dtype in NARROW:
            # PyMC 5 holds 2 as an int8, whose log or root would be a float32.
            inputs = [self(x.astype("float64")) for x in inputs]
            if name == "Cast":
                return inputs
        node = node.clone_with_new_inputs(inputs, strict=False)
        if all(isinstance(x, Constant) for x in node.inputs):
            values = runner(node)([x.data for x in node.inputs])
            return list(map(_constant, node.outputs, values))
        self.copies.update({x: x for x in node.outputs})
        if self._fixed_shapes and name.startswith("AdvancedIncSubtensor"):
            return [self._as_sum(node)]
        return node.outputs

    def _as_sum(self, node: Apply) -> Graph:
        """A few values that are set in a constant array, as a sum of each times its pattern.

        PyTensor would loop in Python to set them for many θ, as when it unpacks a Cholesky factor.
        """
        base, values, *index = node.inputs
        if not all(isinstance(x, Constant) for x in [base, *index]):
            return node.outputs[0]
        shape = np.shape(self.value(values))
        if np.prod(shape) > FEW or base.data.any() or base.data.size > FEW**2:
            return node.outputs[0]
        units = np.eye(np.prod(shape, dtype=int)).reshape(-1, *shape)
        run = runner(node)
        patterns = [run([base.data, np.asarray(x), *(i.data for i in index)])[0] for x in units]
        return self((np.stack(patterns, axis=-1) * values.ravel()).sum(axis=-1))


def inner_graph(node: Apply) -> Any:
    """The graph inside a node that wraps one, with its `inputs` and `outputs`."""
    inner = node.op.fgraph
    return inner.unfreeze() if hasattr(inner, "unfreeze") else inner  # in PyTensor 3


def _constant(like: Graph, data: Any) -> Graph:
    if getattr(like.type, "dtype", None) in NARROW and type(like.type) is pt.TensorType:
        return like.type.clone(dtype="float64").make_constant(np.asarray(data, dtype=np.float64))
    return like.type.make_constant(data)


def batched(
    leaves: Sequence[Graph], graphs: Sequence[Graph], shapes: Sequence[tuple[int, ...]]
) -> Callable[[int, Sequence[Array]], list[Array]]:
    """The graphs as a function of a count, and that many values of each leaf along a first axis.

    Each result has its entry of `shapes` after that axis. It is NaN where linear algebra fails.
    """
    stacks = [pt.tensor(dtype="float64", shape=(None, *leaf.type.shape)) for leaf in leaves]
    with interpreted():
        outputs = vectorize_graph(list(graphs), dict(zip(leaves, stacks, strict=True)))
        function = pytensor.function(stacks, outputs, on_unused_input="ignore")

    def call(count: int, values: Sequence[Array]) -> list[Array]:
        try:
            with interpreted():
                results = function(*values)
        except np.linalg.LinAlgError:  # one singular matrix stops the whole batch
            if count == 1:
                return [np.full((1, *shape), np.nan) for shape in shapes]
            half = count // 2
            first = call(half, [x[:half] for x in values])
            second = call(count - half, [x[half:] for x in values])
            return [np.concatenate(parts) for parts in zip(first, second, strict=True)]
        pairs = zip(results, shapes, strict=True)
        return [np.broadcast_to(result, (count, *shape)) for result, shape in pairs]

    return call
