"""Any PyMC model's log density, as a function of one flat vector."""

from __future__ import annotations

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import join_nonshared_inputs
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Cast

from bayes_linreg.data.validation import Array


class Surface:
    """The vector u joins the model's free variables, after any transforms that they have."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.start = model.initial_point(random_seed=0)
        wanted = [model[name] for name in ("intercept", "w") if name in model.named_vars]
        weights = pt.concatenate([part.ravel() for part in model.replace_rvs_by_values(wanted)])
        (logp, weights), u = join_nonshared_inputs(
            self.start, [model.logp(jacobian=False), weights], model.value_vars
        )
        gradient, direction = pt.grad(logp, u), u.type()
        bend = pt.grad((gradient * direction).sum(), u, disconnected_inputs="ignore")
        self.logp, self.gradient, self.weights = (
            pm.compile([u], output, on_unused_input="ignore")
            for output in (logp, gradient, weights)
        )
        self._bend = pm.compile([u, direction], bend, on_unused_input="ignore")
        # PyMC 5 keeps a round Python number as float32, and takes its logarithm as such.
        self.has_float32 = any(
            v.owner
            and getattr(v, "dtype", "") in ("float16", "float32")
            and _is_inexact(v.owner.op)
            for v in ancestors([logp])
        )

    def curvature(self, u: Array) -> Array:
        """Minus the Hessian."""
        return -np.array([self._bend(u, axis) for axis in np.eye(len(u))])

    def vector(self, point: dict[str, Any]) -> Array:
        parts = [np.ravel(point[value.name]) for value in self.model.value_vars]
        return np.concatenate(parts, dtype=np.float64)

    def point(self, u: Array) -> dict[str, Any]:
        shapes = {value.name: self.start[value.name].shape for value in self.model.value_vars}
        parts = np.split(u, np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()]))
        return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=False)}


def _is_inexact(op: Any) -> bool:
    """Arithmetic can round. Reshaping and casting a round number cannot."""
    return hasattr(op, "scalar_op") and not isinstance(op.scalar_op, Cast)
