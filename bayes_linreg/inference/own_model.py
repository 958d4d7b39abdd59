"""What a user's model must be like for a check to make sense of it."""

from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.errors import InputError, listed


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
    _require_density(model)
    shapes = model.eval_rv_shapes()
    for name, size in ("w", len(data.columns.labels)), *((name, 1) for name in level):
        if np.prod(shapes[name]) != size or free[name].dtype != "float64":
            raise InputError(
                f"The model's {name!r} is {free[name].dtype} of shape "
                f"{tuple(map(int, shapes[name]))}. For these data it must hold {size} float64 "
                "values. w has one for each column, and none for an intercept."
            )


def _require_density(model: pm.Model) -> None:
    try:
        model.compile_logp()(model.initial_point(random_seed=0))
    except (AssertionError, TypeError, ValueError) as error:
        column = any(model.rvs_to_values[rv].ndim > 1 for rv in model.observed_RVs)
        remedy = (
            "Its y is column-shaped, and would be broadcast against the mean: pass y.ravel()."
            if column
            else "See that the shapes of X, w and y agree."
        )
        cause = str(error).partition("\n")[0]
        raise InputError(f"PyMC cannot evaluate this model ({cause}). {remedy}") from error
