"""Copy and run PyTensor graphs, with no compiling and no change to the model they came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Constant
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.random.type import RandomType

from bayes_linreg import locks
from bayes_linreg.data.validation import Array

NARROW = ("float16", "float32")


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


def operation(node: Any) -> str:
    """The name of what a node does to each element, or to each matrix of a stack."""
    op = getattr(node.op, "core_op", node.op)
    return type(op.scalar_op if type(op).__name__ == "Elemwise" else op).__name__


def run(node: Any, inputs: Sequence[Any]) -> list[Any]:
    """The outputs of one node, for these inputs."""
    node = node.clone_with_new_inputs([variable.type() for variable in node.inputs])
    storage = {variable: [value] for variable, value in zip(node.inputs, inputs, strict=True)}
    storage |= {variable: [None] for variable in node.outputs}
    node.op.make_thunk(node, storage, {variable: [False] for variable in storage}, [], "py")()
    return [storage[variable][0] for variable in node.outputs]


def inputs_of(graphs: Sequence[Any]) -> set[Any]:
    return {v for v in ancestors(graphs) if v.owner is None and not isinstance(v, Constant)}


class Snapshot:
    """Copies of graphs in float64, with today's `pm.Data` and all that is constant worked out.

    With `fixed_shapes`, a graph that uses only the shape of a variable no longer depends on it.
    """

    def __init__(self, fixed_shapes: bool = True) -> None:
        self.copies: dict[Any, Any] = {}
        self._values: dict[Any, Any] = {}
        self._fixed_shapes = fixed_shapes

    def bind(self, variable: Any, value: Array) -> Any:
        """Stand an input in for `variable`. `value` gives its shape, and a point to evaluate at."""
        self.copies[variable] = leaf = variable.type.clone(dtype="float64")(name=variable.name)
        self.copies[leaf], self._values[leaf] = leaf, value
        return leaf

    def value(self, copy: Any) -> Any:
        """The value of a copy at the point given to `bind`."""
        for node in toposort([copy], blockers=self._values):
            if node.outputs[0] not in self._values:
                inputs = [
                    v.data if isinstance(v, Constant) else self._values[v] for v in node.inputs
                ]
                self._values.update(zip(node.outputs, run(node, inputs), strict=True))
        return copy.data if isinstance(copy, Constant) else self._values[copy]

    def __call__(self, graph: Any) -> Any:
        return self._copy([graph], self.copies)[0]

    def _copy(self, graphs: Sequence[Any], copies: dict[Any, Any]) -> list[Any]:
        def copied(variable: Any) -> Any:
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

    def _rebuild(self, node: Any, inputs: list[Any]) -> list[Any]:
        name, output = operation(node), node.outputs[0]
        if isinstance(node.op, OpFromGraph):
            inner = node.op.fgraph
            inner = inner.unfreeze() if hasattr(inner, "unfreeze") else inner  # in PyTensor 3
            return self._copy(inner.outputs, dict(zip(inner.inputs, inputs, strict=True)))
        if isinstance(node.op, CheckParameterValue):
            return [self(pt.switch(pt.all(pt.stack(inputs[1:])), inputs[0], np.float64(-np.inf)))]
        if self._fixed_shapes and name in ("Shape", "Shape_i"):
            return [_constant(output, run(node, [self.value(inputs[0])])[0])]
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
            return list(map(_constant, node.outputs, run(node, [x.data for x in node.inputs])))
        self.copies.update({x: x for x in node.outputs})
        return node.outputs


def _constant(like: Any, data: Any) -> Any:
    if getattr(like.type, "dtype", None) in NARROW and isinstance(like.type, pt.TensorType):
        return like.type.clone(dtype="float64").make_constant(np.asarray(data, dtype=np.float64))
    return like.type.make_constant(data)


def batched(leaves: Sequence[Any], graphs: Sequence[Any]) -> Callable[..., list[Array]]:
    """The graphs as a function of a count, and that many values of each leaf along a first axis."""
    stacks = [pt.tensor(dtype="float64", shape=(None, *leaf.type.shape)) for leaf in leaves]
    with interpreted():
        outputs = vectorize_graph(list(graphs), dict(zip(leaves, stacks, strict=True)))
        function = pytensor.function(stacks, outputs, on_unused_input="ignore")

    def call(count: int, values: Sequence[Array]) -> list[Array]:
        with interpreted():
            results = function(*values)
        return [
            np.broadcast_to(result, (count, *result.shape[result.ndim - graph.ndim :]))
            for result, graph in zip(results, graphs, strict=True)
        ]

    return call
