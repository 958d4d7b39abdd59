"""A PyMC model's log density as a function of plain vectors: whole, or split into its parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.logprob.utils import replace_rvs_by_values
from pymc.pytensorf import join_nonshared_inputs
from pytensor.gradient import jacobian
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Cast
from pytensor.tensor import TensorVariable
from pytensor.tensor.elemwise import CAReduce, Elemwise

from bayes_linreg.data.validation import Array
from bayes_linreg.inference.candidate import Density
from bayes_linreg.inference.logp import log_joint, log_terms
from bayes_linreg.inference.variables import ModelVariables, Shapes, size_of, sources, zero

Point = dict[str, Array]  # a value for each of a model's transformed free variables, by name


class LogDensity:
    """The whole log density, as a function of one vector u.

    u joins the model's free variables, after any transforms that they have. `jacobian` adds the
    Jacobians of those transforms, as NUTS does and `find_MAP` does not.
    """

    def __init__(self, variables: ModelVariables, jacobian: bool = False) -> None:
        model = variables.model
        self.variables = variables
        self.model = model
        initial = model.initial_point(random_seed=0)
        start = {value.name: initial[value.name] for value in model.value_vars}
        self.start, self._layout = DictToArrayBijection.map(start)

        compared = [variables.log_jacobian, variables.weights, *variables.scales.values()]
        graphs = [log_joint(model, jacobian=jacobian), *model.replace_rvs_by_values(compared)]
        graphs, u = join_nonshared_inputs(start, graphs, model.value_vars)
        logp, log_jacobian, *values = graphs
        gradient = pt.grad(logp, u)
        direction = u.type()
        hessian_times = pt.grad((gradient * direction).sum(), u, disconnected_inputs="ignore")

        self.logp = compiled([u], logp)
        self.gradient = compiled([u], gradient)
        self._hessian_times = compiled([u, direction], hessian_times)
        self._log_jacobian = compiled([u], log_jacobian)
        self._values = compiled([u], values)
        # PyMC 5 keeps a round Python number as float32, and computes with it as such.
        self.has_float32 = any(_rounds_to_float32(variable) for variable in ancestors([logp]))

    def curvature(self, u: Array) -> Array:
        """Minus the Hessian at u."""
        return -np.array([self._hessian_times(u, axis) for axis in np.eye(len(u))])

    def weights(self, u: Array) -> Array:
        """The regression's weights at u."""
        return self._values(u)[0]

    def scales(self, u: Array) -> dict[str, Array]:
        """The regression's unknown scales at u, by name."""
        return dict(zip(self.variables.scales, self._values(u)[1:], strict=True))

    def at(self, points: Array) -> Density:
        """The joint density of y, the weights and the scales, at each row u."""
        values = [self._values(u) for u in points]
        weights, *scales = (np.array(column) for column in zip(*values, strict=True))
        return Density(
            weights=weights,
            scales=dict(zip(self.variables.scales, scales, strict=True)),
            log_joint=np.array([self.logp(u) - self._log_jacobian(u) for u in points]),
            has_float32=self.has_float32,
        )

    def vector(self, point: Point) -> Array:
        """The u that stands for one of PyMC's points."""
        ordered = {v.name: np.asarray(point[v.name], float) for v in self.model.value_vars}
        return DictToArrayBijection.map(ordered).data

    def point(self, u: Array) -> Point:
        """The point, as PyMC takes it, that u stands for."""
        return DictToArrayBijection.rmap(RaveledVars(u, self._layout))

    def is_scale(self) -> NDArray[np.bool_]:
        """Which entries of u belong to unknown scales."""
        names = {self.model.rvs_to_values[rv].name for rv in self.variables.scale_rvs}
        marks = {
            name: np.full(value.shape, name in names)
            for name, value in self.point(self.start).items()
        }
        return self.vector(marks) > 0


def _rounds_to_float32(variable: TensorVariable) -> bool:
    """Whether this is arithmetic in low precision. Reshaping or casting a round number is exact."""
    op = variable.owner and variable.owner.op
    if not isinstance(op, Elemwise | CAReduce) or isinstance(op.scalar_op, Cast):
        return False
    return variable.dtype in ("float16", "float32")


class PriorAndLikelihood(NamedTuple):
    """The two terms of the log density that depend on the weights."""

    prior: TensorVariable
    likelihood: TensorVariable


class SplitDensity:
    """The log density, split into the prior, the likelihood and the scales' own prior.

    The terms are expressions in two vectors, which join the free variables as they were declared:
    v those of the weights, and θ those of the scales. `mixed` says that a Potential was counted as
    likelihood, though it may be part prior.
    """

    def __init__(self, variables: ModelVariables) -> None:
        model = variables.model
        scale_rvs = variables.scale_rvs
        weight_rvs = [rv for rv in model.free_RVs if rv not in scale_rvs]
        self._size = size_of(variables.shapes, weight_rvs)
        self._v = pt.dvector("v")
        self._theta = pt.dvector("theta")
        values = _cut(self._v, weight_rvs, variables.shapes)
        values |= _cut(self._theta, scale_rvs, variables.shapes)

        scales = pt.stack([zero(), *variables.scales.values()])[1:]  # there may be none to stack
        weights, self._scales = replace_rvs_by_values(
            [variables.weights, scales], rvs_to_values=values
        )
        self._weights = self._compiled(weights)

        terms = log_terms(model, values)
        self._prior = sum((terms[rv] for rv in weight_rvs), zero())
        self._likelihood = sum((terms[rv] for rv in model.observed_RVs), zero())
        self._hyperprior = sum((terms[rv] for rv in scale_rvs), zero())
        # A Potential does not say what it stands for, so go by how it depends on the weights.
        self.mixed = False
        for potential in model.potentials:
            if set(sources(model, potential)).isdisjoint(weight_rvs):
                self._hyperprior += terms[potential]
            elif self._is_even(terms[potential], np.ones(len(scale_rvs))):
                self._prior += terms[potential]
            else:
                self._likelihood += terms[potential]
                self.mixed = True

    def at(self, weights: TensorVariable, theta: Array) -> PriorAndLikelihood:
        """The prior and the likelihood as expressions in these weights, with the scales held."""
        # The weights are an affine function of v, which is inverted here.
        identity = np.eye(self._size)
        origin = self._weights(np.zeros(self._size), theta)
        axes = np.array([self._weights(axis, theta) - origin for axis in identity])
        inverse = np.linalg.inv(axes)
        copies = (axes == 1) & (np.count_nonzero(axes, axis=0) == 1)
        for j, k in np.argwhere(copies):
            inverse[:, j] = identity[k]  # a zero weight must stay exactly zero
        swaps = {self._v: (weights - origin) @ inverse, self._theta: pt.as_tensor(theta)}
        terms = graph_replace([self._prior, self._likelihood], swaps, strict=False)
        return PriorAndLikelihood(*terms)

    def hyperprior_at(self, thetas: Sequence[Array]) -> tuple[Array, Array]:
        """The scales at each θ, and their log prior density as a density in the sds."""
        slopes = jacobian(self._scales, self._theta, vectorize=True)
        evaluate = self._compiled([self._scales, slopes, self._hyperprior])
        results = [evaluate(np.zeros(self._size), theta) for theta in thetas]
        scales, jacobians, logps = zip(*results, strict=True)
        return np.array(scales), logps - np.linalg.slogdet(jacobians)[1]

    def _is_even(self, term: TensorVariable, theta: Array) -> bool:
        """Whether a term is the same at v and −v, as a prior that is centred on zero is."""
        evaluate = self._compiled(term)
        v = np.random.default_rng(0).normal(size=self._size)
        return evaluate(v, theta) == evaluate(-v, theta)

    def _compiled(self, outputs: TensorVariable | list[TensorVariable]) -> Callable[..., Any]:
        return compiled([self._v, self._theta], outputs)


def _cut(
    vector: TensorVariable, rvs: list[TensorVariable], shapes: Shapes
) -> dict[TensorVariable, TensorVariable]:
    """A piece of the vector for each variable, in that variable's shape."""
    pieces = {}
    start = 0
    for rv in rvs:
        stop = start + size_of(shapes, [rv])
        pieces[rv] = vector[start:stop].reshape(shapes[rv])
        start = stop
    return pieces


def compiled(
    inputs: list[TensorVariable], outputs: TensorVariable | list[TensorVariable]
) -> Callable[..., Any]:
    """A function from arrays for the inputs to arrays for the outputs."""
    return pm.compile(inputs, outputs, on_unused_input="ignore")
