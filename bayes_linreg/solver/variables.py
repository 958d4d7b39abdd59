"""The variables of a model: their shapes, labels, priors and supports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import support_point
from pymc.distributions.transforms import _default_transform
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.type import RandomType

from bayes_linreg.data.validation import Array
from bayes_linreg.solver.graphs import (
    Graph,
    Snapshot,
    Unreadable,
    inner_graph,
    inputs_of,
    operation,
    without_new_axes,
)

ELEMENTWISE = {"LogTransform", "LogOddsTransform", "Interval", "IntervalTransform", "LogExpM1"}
RENAMED = {"InvGamma": "InverseGamma", "WeibullBeta": "Weibull"}
# PyTensor holds some parameters in another form than PyMC takes. Only known forms are printed.
AS_DECLARED = [
    "Normal",
    "Cauchy",
    "HalfCauchy",
    "StudentT",
    "HalfStudentT",
    "Laplace",
    "LogNormal",
    "Uniform",
    "Beta",
    "InverseGamma",
    "TruncatedNormal",
    "Logistic",
    "Gumbel",
    "Weibull",
    "Pareto",
    "Flat",
    "HalfFlat",
]
REWRITTEN = {
    "HalfNormal": "{1}",
    "MvNormal": "{0}, cov={1}",
    "Rice": "b={0}, sigma={1}",
    "LKJCholeskyCov": "n={0}, eta={1}, …",
}
# These put probability on single points, where PyMC's logp is a log probability and no density.
POINT_MASSES = {"DiracDelta", "Censored", "Hurdle"}
ROUNDINGS = {"Clip", "Floor", "Ceil", "RoundHalfToEven", "RoundHalfAwayFromZero"}


@dataclass(frozen=True, eq=False)
class Variable:
    """A free variable or a Deterministic, and its copy in the snapshot."""

    name: str
    graph: Graph
    start: Array  # a value of the right shape; for a free variable, PyMC's starting point
    dims: tuple[str, ...]
    coords: tuple[Sequence[Any], ...]

    @classmethod
    def of(cls, model: pm.Model, name: str, graph: Graph, start: Array) -> Variable:
        named = [*model.named_vars_to_dims.get(name, ()), *[None] * start.ndim]
        dims = []
        coords = []
        for axis, length in enumerate(start.shape):
            dims.append(named[axis] or f"{name}_dim_{axis}")
            labels = model.coords.get(dims[-1]) or ()
            coords.append(labels if len(labels) == length else range(length))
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


class Bounds(NamedTuple):
    """The least and greatest value of each entry."""

    lower: Array
    upper: Array


def family(rv: Graph) -> str:
    """The distribution's name in PyMC."""
    name = type(rv.owner.op).__name__.removesuffix("RV").removeprefix("PyMC").lstrip("_")
    return RENAMED.get(name, "CustomDist" if name.startswith("CustomDist") else name)


def parameters(rv: Graph) -> list[Graph]:
    return list(rv.owner.op.dist_params(rv.owner))


def starting_point(rv: Graph, snapshot: Snapshot) -> Array:
    try:
        return np.array(snapshot.value(snapshot(support_point(rv))), dtype=float)
    except Unreadable:  # some distributions take their shape from a draw
        return np.array(support_point(rv).eval(), dtype=float)


def has_point_mass(rv: Graph, others: Sequence[Graph]) -> bool:
    """Whether a distribution, or one that it is built from, gives a single value a probability."""
    for x in ancestors([rv], blockers=others):
        if x.owner is None or x in others:
            continue
        if family(x) in POINT_MASSES:
            return True
        if operation(x.owner) in ROUNDINGS and _is_random(x, others):
            return True
        if family(x) == "CustomDist" and hasattr(x.owner.op, "fgraph"):
            draws = [y for y in inner_graph(x.owner).outputs if not isinstance(y.type, RandomType)]
            if any(has_point_mass(draw, []) for draw in draws):
                return True
    return False


def _is_random(graph: Graph, others: Sequence[Graph]) -> bool:
    return any(isinstance(x.type, RandomType) for x in ancestors([graph], blockers=others))


def support(rv: Graph, shape: tuple[int, ...], given: Any, snapshot: Snapshot) -> Bounds:
    """The bounds of each entry: those of the distribution, and of any transform `given` to it."""
    size = np.prod(shape, dtype=int)
    lower = np.full(size, -np.inf)
    upper = np.full(size, np.inf)
    for transform in filter(None, [_default_transform(rv.owner.op, rv), given]):
        kind = type(transform).__name__
        if kind == "CircularTransform" or (size > 1 and kind not in ELEMENTWISE):
            raise Unreadable(
                f"is constrained by its transform, {kind}. Build it from scalars that each have "
                "bounds of their own, or give it a Normal prior"
            )
        # A transform takes the ends of the real line to the bounds.
        far = [pt.as_tensor(np.full(shape, x)) for x in (-1e300, 1e300)]
        ends = [snapshot(transform.backward(x, *rv.owner.inputs)) for x in far]
        others = inputs_of(ends)
        if others:
            raise Unreadable(f"has bounds that depend on {min(x.name for x in others)!r}")
        low, high = np.sort([end.data.ravel() for end in ends], axis=0)
        lower = np.maximum(lower, np.where(low < -1e150, -np.inf, low))
        upper = np.minimum(upper, np.where(high > 1e150, np.inf, high))
    if not np.all(lower < upper):
        raise Unreadable("has a transform whose range cannot be found")
    return Bounds(lower, upper)


def written(rv: Graph, snapshot: Snapshot) -> str:
    """A distribution as text, such as `Normal(mu, 10)`."""

    def text(parameter: Graph) -> str:
        try:
            graph = snapshot(parameter)
        except Unreadable:  # it is itself a distribution
            return "…"
        if isinstance(graph, Constant):
            values = np.unique(graph.data)
            return f"{values[0]:.4g}" if len(values) == 1 else "…"
        names = ", ".join(sorted(x.name for x in inputs_of([graph])))
        return f"f({names})" if without_new_axes(graph).owner else names

    name = family(rv)
    if name in ("Exponential", "Gamma"):  # PyMC takes a rate, and PyTensor a scale
        *shape, scale = parameters(rv)
        return f"{name}({', '.join(map(text, [*shape, 1 / scale]))})"
    if name in AS_DECLARED:
        return f"{name}({', '.join(map(text, parameters(rv)))})"
    if name in REWRITTEN:
        return f"{name}({REWRITTEN[name].format(*map(text, parameters(rv)))})"
    return f"{name}(…)"
