"""Between arrays of weights and θ, and draws under the model's own names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayes_linreg.data import limits
from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.errors import InputError
from bayes_linreg.solver.graphs import inputs_of
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.variables import Variable


def values_of(
    model: LinearGaussianModel, variables: Sequence[Variable], weights: Array, theta: Array
) -> list[Array]:
    """Any variables at these weights and θ, which may have any leading axes."""
    leading = theta.shape[:-1]
    count = np.prod(leading, dtype=int)
    weights = weights.reshape(count, weights.shape[-1])
    theta = theta.reshape(count, theta.shape[-1])
    own = model.split(weights, theta)
    values = {x: own[x.name] for x in model.weights + model.scales}
    derived = [x for x in variables if x not in values]
    if derived:
        evaluate = model.evaluator([x.graph for x in derived])
        values.update(zip(derived, evaluate(weights, theta), strict=True))
    return [np.array(values[x]).reshape(leading + x.shape) for x in variables]


def labelled(model: LinearGaussianModel, weights: Array, theta: Array, chains: int) -> xr.Dataset:
    """Draws of the free variables and the Deterministics, as PyMC would name them."""
    inside_lkj = [x for lkj in model.lkjs for x in (lkj.sds, lkj.correlation)]
    variables = [x for x in model.weights + model.scales if x not in inside_lkj]
    variables += [x for x in model.derived if x.size * len(theta) <= limits.SAMPLED_VALUES]
    values = values_of(model, variables, weights, theta)
    by_chain = [x.reshape(chains, len(theta) // chains, *x.shape[1:]) for x in values]
    return _dataset(variables, by_chain, ("chain", "draw"))


def _dataset(
    variables: Sequence[Variable], values: Sequence[Array], leading: tuple[str, ...] = ()
) -> xr.Dataset:
    arrays = {}
    coords = {}
    for x, value in zip(variables, values, strict=True):
        arrays[x.name] = leading + x.dims, value
        for dim, labels in zip(x.dims, x.coords, strict=True):
            coords[dim] = pd.Index(list(labels), tupleize_cols=False)
    return xr.Dataset(arrays, coords)


def with_data(model: LinearGaussianModel, posterior: xr.Dataset) -> Any:
    """A posterior group beside the model's observations and its `pm.Data`."""
    groups = {"posterior": posterior}
    for group, variables in model.data.items():
        if variables:
            groups[group] = _dataset(variables, [x.start for x in variables])
    return for_pymc(groups)


def for_pymc(groups: dict[str, xr.Dataset]) -> Any:
    """Datasets as the container that this PyMC takes: InferenceData on 5, and then DataTree."""
    if pm.__version__.startswith("5."):
        from arviz import InferenceData

        return InferenceData(**groups)
    return xr.DataTree.from_dict(groups)


def pick(model: LinearGaussianModel, values: Any, centred: bool) -> tuple[Array, Array]:
    """The weights and θ, from arrays by name that have any leading axes."""
    if isinstance(values, xr.Dataset | xr.DataTree):
        values = complete(model, xr.Dataset(dict(values.data_vars)))
    arrays = {}
    leading = set()
    for rv in model.model.free_RVs:
        if rv.name not in values:
            raise InputError(
                f"There are no values of {rv.name!r}, which is a variable of the model."
            )
        shape = np.shape(model.snapshot.value(model.snapshot.copies[rv]))
        arrays[rv.name] = array = numbers(values[rv.name], rv.name)
        if array.shape[array.ndim - len(shape) :] != shape:
            raise InputError(f"{rv.name} has shape {array.shape}, which must end in {shape}.")
        leading.add(array.shape[: array.ndim - len(shape)])
    if len(leading) > 1:
        raise InputError("The variables have different numbers of draws.")
    [draws] = leading
    own = model.from_pymc(arrays, centred)

    def joined(variables: list[Variable]) -> Array:
        parts = [np.reshape(own[x.name], (*draws, x.size)) for x in variables]
        return np.concatenate([np.empty((*draws, 0)), *parts], axis=-1)

    return joined(model.weights), joined(model.scales)


def complete(model: LinearGaussianModel, draws: xr.Dataset) -> xr.Dataset:
    """The draws, with those of our variables that follow from them."""
    draws = draws.copy()
    for x in model.weights + model.scales + model.derived:
        if x.name in draws and set(x.dims) <= set(draws[x.name].dims):
            draws[x.name] = draws[x.name].transpose(..., *x.dims)

    for lkj in model.lkjs:
        if lkj.name in draws:
            *leading, _ = draws[lkj.name].dims
            scalars = lkj.unpacked(draws[lkj.name].values)
            for x in lkj.sds, lkj.correlation:
                if x.name not in draws:
                    draws[x.name] = (*leading, *x.dims), scalars[x.name]

    values: Mapping[Any, Array] = {name: array.values for name, array in draws.items()}
    for x in model.scales:
        name = x.graph.name
        needed = {name, *model.centring.get(name, ())}
        if name in model.centring and x.name not in draws and needed <= set(draws):
            draws[x.name] = draws[name] + model.centring.shift(name, values)

    # Bambi reports a group's effects, which are their sd times the offsets.
    derived = {x.name: x for x in model.derived if model.from_bambi}
    for x in model.weights:
        effects = derived.get(x.name.removesuffix("_offset"))
        if effects and x.name not in draws:
            sds = [y.name for y in model.scales if y.graph in inputs_of([effects.graph])]
            if len(sds) == 1 and {effects.name, *sds} <= set(draws):
                draws[x.name] = draws[effects.name] / draws[sds[0]]
    return draws
