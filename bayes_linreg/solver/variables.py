"""The free variables of a model: their shapes, labels, priors and supports."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import support_point
from pymc.distributions.transforms import _default_transform
from pytensor.graph.basic import Constant

from bayes_linreg.data.validation import Array
from bayes_linreg.solver.graphs import Snapshot, Unreadable, inputs_of

ELEMENTWISE = {"LogTransform", "LogOddsTransform", "Interval", "IntervalTransform", "LogExpM1"}
# How to write the parameters that PyTensor holds in another form than PyMC takes.
PARAMETERS = {
    "HalfNormal": "{1}",
    "Exponential": "scale={0}",
    "Gamma": "{0}, scale={1}",
    "MvNormal": "{0}, cov={1}",
}


def family(rv: Any) -> str:
    """The distribution's name in PyMC."""
    name = type(rv.owner.op).__name__.removesuffix("RV").removeprefix("PyMC")
    return "InverseGamma" if name == "InvGamma" else name


def parameters(rv: Any) -> list[Any]:
    return list(rv.owner.op.dist_params(rv.owner))


@dataclass(frozen=True, eq=False)
class Variable:
    """A free variable or a Deterministic, and its copy in the snapshot."""

    name: str
    graph: Any
    start: Array  # a value of the right shape; for a free variable, PyMC's starting point
    dims: tuple[str, ...]
    coords: tuple[Any, ...]

    @classmethod
    def of(cls, model: Any, name: str, graph: Any, start: Array) -> Variable:
        named = [*model.named_vars_to_dims.get(name, ()), *[None] * start.ndim]
        dims = [named[i] or f"{name}_dim_{i}" for i in range(start.ndim)]
        labels = [model.coords.get(dim) or () for dim in dims]
        coords = [x if len(x) == n else range(n) for x, n in zip(labels, start.shape, strict=True)]
        return cls(name, graph, start, tuple(dims), tuple(coords))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.start.shape

    @property
    def size(self) -> int:
        return self.start.size

    @property
    def labels(self) -> list[str]:
        """A name for each entry, as ArviZ writes it."""
        if not self.shape:
            return [self.name]
        return [f"{self.name}[{', '.join(map(str, entry))}]" for entry in product(*self.coords)]


def starting_point(rv: Any, snapshot: Snapshot) -> Array:
    try:
        return np.array(snapshot.value(snapshot(support_point(rv))), dtype=float)
    except Unreadable:  # some distributions take their shape from a draw
        return np.array(support_point(rv).eval(), dtype=float)


def support(model: Any, rv: Any, snapshot: Snapshot) -> tuple[Array, Array]:
    """The bounds of each entry: those of the distribution, and of any transform given to it."""
    start = snapshot.value(snapshot(rv))
    lower, upper = np.full(start.size, -np.inf), np.full(start.size, np.inf)
    transforms = [_default_transform(rv.owner.op, rv), model.rvs_to_transforms[rv]]
    for transform in filter(None, transforms):
        kind = type(transform).__name__
        if kind == "CircularTransform" or (start.size > 1 and kind not in ELEMENTWISE):
            raise Unreadable(f"is constrained by its transform, {kind}")
        far = (pt.as_tensor(np.full(start.shape, x)) for x in (-1e300, 1e300))
        ends = [snapshot(transform.backward(x, *rv.owner.inputs)) for x in far]
        if others := inputs_of(ends):
            raise Unreadable(f"has bounds that depend on {min(x.name for x in others)!r}")
        low, high = np.sort([end.data.ravel() for end in ends], axis=0)
        lower = np.maximum(lower, np.where(low < -1e150, -np.inf, low))
        upper = np.minimum(upper, np.where(high > 1e150, np.inf, high))
    if not np.all(lower < upper):
        raise Unreadable("has a transform whose range cannot be found")
    return lower, upper


def written(rv: Any, snapshot: Snapshot) -> str:
    """A distribution as text, such as `Normal(mu, 10)`."""

    def text(graph: Any) -> str:
        if isinstance(graph, Constant):
            values = np.unique(graph.data)
            return f"{values[0]:.4g}" if len(values) == 1 else "…"
        names = ", ".join(sorted(x.name for x in inputs_of([graph])))
        while graph.owner and type(graph.owner.op).__name__ == "DimShuffle":
            graph = graph.owner.inputs[0]
        return f"f({names})" if graph.owner else names

    try:
        texts = [text(snapshot(x)) for x in parameters(rv)]
    except (Unreadable, AttributeError, ValueError):  # it is built from other distributions
        texts = ["…"]
    form = PARAMETERS.get(family(rv))
    return f"{family(rv)}({form.format(*texts) if form else ', '.join(texts)})"
