"""Any PyMC model's log density, as a function of one flat vector."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.logprob.basic import conditional_logp
from pymc.pytensorf import join_nonshared_inputs
from pytensor.gradient import jacobian
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Cast

from bayes_linreg.data.validation import Array
from bayes_linreg.inference.candidate import Density
from bayes_linreg.inference.variables import ModelVariables, sources


class LogDensity:
    """The vector u joins the model's free variables, after any transforms that they have.

    `find_MAP` maximises the density without those transforms' Jacobians. NUTS needs them.
    """

    def __init__(self, unknowns: ModelVariables, jacobian: bool = False) -> None:
        self.unknowns, model = unknowns, unknowns.model
        self.model, start = model, model.initial_point(random_seed=0)
        start = {value.name: start[value.name] for value in model.value_vars}
        self.start, self._layout = DictToArrayBijection.map(start)
        outputs = [unknowns.log_jacobian, unknowns.weights, *unknowns.scales.values()]
        (logp, log_jacobian, *values), u = join_nonshared_inputs(
            start,
            [model.logp(jacobian=jacobian), *model.replace_rvs_by_values(outputs)],
            model.value_vars,
        )
        gradient, direction = pt.grad(logp, u), u.type()
        product = pt.grad((gradient * direction).sum(), u, disconnected_inputs="ignore")
        self.logp, self.gradient, self._log_jacobian, self._values = (
            pm.compile([u], output, on_unused_input="ignore")
            for output in (logp, gradient, log_jacobian, values)
        )
        self._hessian_times = pm.compile([u, direction], product, on_unused_input="ignore")
        # PyMC 5 keeps a round Python number as float32, and computes with it as such.
        self.has_float32 = any(
            v.owner and getattr(v, "dtype", "") in ("float16", "float32") and _rounds(v.owner.op)
            for v in ancestors([logp])
        )

    def curvature(self, u: Array) -> Array:
        """Minus the Hessian."""
        return -np.array([self._hessian_times(u, axis) for axis in np.eye(len(u))])

    def values(self, u: Array) -> tuple[Array, dict[str, Array]]:
        """The weights and the scales at u."""
        weights, *scales = self._values(u)
        return weights, dict(zip(self.unknowns.scales, scales, strict=True))

    def at(self, points: Array) -> Density:
        """The joint density of y, the weights and the scales, at each row u."""
        weights, scales = zip(*map(self.values, points), strict=True)
        return Density(
            np.array(weights),
            {name: np.array([each[name] for each in scales]) for name in self.unknowns.scales},
            np.array([self.logp(u) - self._log_jacobian(u) for u in points]),
            self.has_float32,
        )

    def vector(self, point: dict[str, Any]) -> Array:
        ordered = {v.name: np.asarray(point[v.name], float) for v in self.model.value_vars}
        return DictToArrayBijection.map(ordered).data

    def point(self, u: Array) -> dict[str, Any]:
        return DictToArrayBijection.rmap(RaveledVars(u, self._layout))

    def is_scale(self) -> NDArray[np.bool_]:
        """Which entries of u belong to unknown scales."""
        names = {self.model.rvs_to_values[rv].name for rv in self.unknowns.scale_rvs}
        point = self.point(self.start)
        return self.vector({n: np.full(v.shape, n in names) for n, v in point.items()}) > 0


def _rounds(op: Any) -> bool:
    """Arithmetic can round. Reshaping and casting a round number cannot."""
    return hasattr(op, "scalar_op") and not isinstance(op.scalar_op, Cast)


# A model's log density, split into the prior, the likelihood and the hyperprior.


class SplitDensity:
    """Each term is an expression in `weights` and in `declared`, the scales' free variables.

    `mixed` says that a Potential was counted as likelihood, though it may be part prior.
    """

    def __init__(self, unknowns: ModelVariables) -> None:
        model, scale_rvs = unknowns.model, unknowns.scale_rvs
        weight_rvs = [rv for rv in model.free_RVs if rv not in scale_rvs]
        free = {rv: rv.type() for rv in model.free_RVs}
        observed = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
        logps, zero = conditional_logp(free | observed), pt.constant(0.0, dtype="float64")
        totals = [
            sum((logps[(free | observed)[rv]].sum() for rv in rvs), zero)
            for rvs in (weight_rvs, observed, scale_rvs)
        ]
        scales = pt.stack([zero, *unknowns.scales.values()])[1:]
        outputs = [unknowns.weights, scales, *totals, *model.potentials]

        # Cut the weights' variables from one vector, and the scales' from another.
        v, self.declared, shapes = pt.dvector("v"), pt.dvector("declared"), model.eval_rv_shapes()
        given = _cut(v, weight_rvs, shapes) | _cut(self.declared, scale_rvs, shapes)
        swaps = given | {free[rv]: value for rv, value in given.items()}
        weights, *outputs = graph_replace(outputs, swaps, strict=False)
        self._v, self._weights_of = v, self.compile([v, self.declared], weights)
        self.size = sum(int(np.prod(shapes[rv.name])) for rv in weight_rvs)
        self.scales, self.prior, self.likelihood, self.hyperprior = outputs[:4]

        # A Potential does not say what it stands for, so go by what it depends on.
        self.mixed, point = False, np.random.default_rng(0).normal(size=self.size)
        for potential, term in zip(model.potentials, outputs[4:], strict=True):
            value = self.compile([v, self.declared], term := term.sum())
            at = [value(sign * point, np.ones(len(scale_rvs))) for sign in (1, -1)]
            if not set(sources(model, potential)) & set(weight_rvs):
                self.hyperprior += term
            elif at[0] == at[1]:
                self.prior += term
            else:
                self.likelihood, self.mixed = self.likelihood + term, True

    @staticmethod
    def compile(inputs: list[Any], outputs: Any) -> Any:
        return pm.compile(inputs, outputs, on_unused_input="ignore")

    def hyperprior_at(self, points: list[Array]) -> tuple[Array, Array]:
        """The scales, and their log prior density as sds, at values of the declared variables."""
        slopes = jacobian(self.scales, self.declared, vectorize=True)
        at = self.compile([self._v, self.declared], [self.scales, slopes, self.hyperprior])
        scales, slopes, logp = zip(*(at(np.zeros(self.size), x) for x in points), strict=True)
        return np.array(scales), logp - np.linalg.slogdet(slopes)[1]

    def functions(self, declared: Array) -> Parts:
        """The prior and the likelihood, each as a function from weights to value and gradient."""
        weights = pt.dvector("weights")
        return Parts._make(
            self.compile([weights], [term, pt.grad(term, weights, disconnected_inputs="ignore")])
            for term in self.at(weights, declared)
        )

    def at(self, weights: Any, declared: Array) -> Parts:
        """The prior and the likelihood for symbolic weights, with the scales held."""
        origin = self._weights_of(np.zeros(self.size), declared)
        axes = np.array([self._weights_of(axis, declared) - origin for axis in np.eye(self.size)])
        inverse = np.linalg.inv(axes)
        for j, k in np.argwhere((axes == 1) & (np.count_nonzero(axes, axis=0) == 1)):
            inverse[:, j] = np.eye(self.size)[k]  # a zero weight must stay exactly zero
        v = (weights - origin) @ inverse
        swaps = {self._v: v, self.declared: pt.as_tensor(declared)}
        return Parts(*graph_replace([self.prior, self.likelihood], swaps, strict=False))


class Parts(NamedTuple):
    prior: Any
    likelihood: Any


def _cut(vector: Any, rvs: list[Any], shapes: dict[str, Any]) -> dict[Any, Any]:
    ends = np.cumsum([0, *(np.prod(shapes[rv.name], dtype=int) for rv in rvs)])
    return {
        rv: vector[start:stop].reshape(shapes[rv.name])
        for rv, start, stop in zip(rvs, ends, ends[1:], strict=False)
    }
