"""Any PyMC model's log density, as a function of one flat vector."""

from __future__ import annotations

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import join_nonshared_inputs
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Cast

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed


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
            v.owner and getattr(v, "dtype", "") in ("float16", "float32") and _is_inexact(v.owner.op)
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


def require_comparable(model: Any, data: Dataset) -> None:
    """Refuse a model whose unknowns are not just `w` and, if the data have one, `intercept`."""
    if not isinstance(model, pm.Model):
        raise InputError(f"model must be a pm.Model, not {type(model).__name__}.")
    free = {rv.name: rv for rv in model.free_RVs}
    if "w" not in free:
        raise InputError(
            f"The model has no free variable named 'w'; it has {listed(list(free)) or 'none'}. "
            "Declare the weights as w = pm.Normal('w', 0, prior_sd, shape=d)."
        )
    if data.intercept != ("intercept" in model.named_vars):
        raise InputError(
            "The data have an intercept and the model has none. Add intercept = "
            "pm.Flat('intercept') to it, or build the data with intercept=False."
            if data.intercept
            else "The model has a variable 'intercept' and the data have none. "
            "Remove it, or build the data with intercept=True."
        )
    sources = set(ancestors([model["intercept"]])) if data.intercept else set()
    level = [name for name, rv in free.items() if name != "w" and rv in sources][:1]
    if others := [name for name in free if name not in ("w", *level)]:
        raise InputError(
            f"The model also leaves {listed(others)} free, and the closed form has no such "
            "unknown. Fix each to a number. (PyMC makes a variable of any NaN in y.)"
        )
    if data.intercept and not level:
        raise InputError("The model's 'intercept' is fixed. Declare it as pm.Flat('intercept').")
    shapes = model.eval_rv_shapes()
    for name, size in ("w", len(data.columns.labels)), *((name, 1) for name in level):
        if np.prod(shapes[name]) != size or free[name].dtype != "float64":
            raise InputError(
                f"The model's {name!r} is {free[name].dtype} of shape "
                f"{tuple(map(int, shapes[name]))}. For these data it must hold {size} float64 "
                "values. w has one for each column, and none for an intercept."
            )
