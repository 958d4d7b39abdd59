"""Read an observed variable's mean and noise again, at new values of the model's `pm.Data`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import CAReduce

from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.solver.expansion import NotLinear
from bayes_linreg.solver.graphs import Graph, Unreadable, interpreted, operation
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.terms import Rows
from bayes_linreg.solver.variables import family, parameters

FAILURES = (ValueError, TypeError, IndexError, AssertionError, Unreadable, NotLinear)
ALL_ROWS = "Every array with an entry for each row must be a pm.Data, and be given new values."


class NewRows(NamedTuple):
    """What is to be predicted."""

    shape: tuple[int, ...]
    mean: Rows
    noise: Graph | None  # an sd for each row, or None if the model does not define one


def read_new_rows(model: LinearGaussianModel, new: object, name: str | None) -> NewRows:
    """The rows of the observed variable `name`, with these values for some `pm.Data`."""
    if model.from_bambi:
        raise InputError(
            "A Bambi model has no pm.Data to replace. Pass to_datatree() to the Bambi model's own "
            "predict, with the new rows as data=."
        )
    rv = _observed(model.model, name)
    mean, spread = parameters(rv)
    data = _new_data(model, rv, new)
    [old_shape] = [term.shape for term in model.observed if term.name == rv.name]
    by_row = [x for x in data if _old_values(model, x).shape[:1] == old_shape[:1] != ()]
    _require_no_summary(model.model, rv, by_row)

    with interpreted():
        snapshot = model.snapshot.with_data(data, kept=model.model.free_RVs)
        # An sd for each old row says nothing of a new row, even if there are as many of them.
        is_one_sd = np.size(model.snapshot.value(model.snapshot(spread))) == 1
        has_noise = is_one_sd or not _uses(model.model, [spread]).isdisjoint(data)
        try:
            for other in model.model.observed_RVs:
                snapshot.copies[other] = snapshot(model.model.rvs_to_values[other])
            shape = np.shape(snapshot.value(snapshot(mean)))
            noise = None
            if has_noise and family(rv) == "Normal":
                shape = np.broadcast_shapes(shape, np.shape(snapshot.value(snapshot(spread))))
                noise = pt.broadcast_to(snapshot(spread), shape).ravel()
            rows = model.rows(snapshot(pt.broadcast_to(mean, shape)), snapshot)
        except FAILURES as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{rv.name!r} cannot be evaluated at these values ({cause}). Use only groups that "
                f"the model has. {ALL_ROWS}"
            ) from error
        if noise is not None and not np.all(model.snapshot.value(noise) > 0):
            raise InputError(f"The sd of {rv.name!r} is not positive at these values.")

        # NumPy counts a negative index from the end, and pandas gives −1 to an unseen category.
        for index in _indices(model.model, rv):
            if isinstance(index, pt.TensorVariable) and index.dtype.startswith("int"):
                old, now = (
                    np.min(s.value(s(index)), initial=0) for s in (model.snapshot, snapshot)
                )
                if now < 0 <= old:
                    raise InputError(
                        f"These values select entry {now}. Use groups that the model has."
                    )

    for x in _uses(model.model, [mean]).intersection(by_row):
        if len(data[x]) == 1 and shape[:1] != (1,):
            raise InputError(
                f"The one row of {x.name!r} would be repeated {shape[0]} times. {ALL_ROWS}"
            )
    if not len(rows) or not np.isfinite(rows.columns.data).all():
        raise InputError(f"The mean of {rv.name!r} is empty, or is not finite, at these values.")
    return NewRows(shape, rows, noise)


def _observed(model: pm.Model, name: str | None) -> Graph:
    names = [rv.name for rv in model.observed_RVs]
    if name is None and len(names) > 1:
        raise InputError(f"The model observes {listed(names)}. Say which to predict, with name=.")
    if name is not None and name not in names:
        raise unknown("observed variable", name, names)
    return model[name or names[0]]


def _uses(model: pm.Model, graphs: list[Graph]) -> set[Graph]:
    """All that some graphs of the model are made from, short of its free variables' priors."""
    found = set(ancestors(graphs, blockers=model.basic_RVs))
    observations = [model.rvs_to_values[rv] for rv in found & set(model.observed_RVs)]
    return found | set(ancestors(observations))


def _indices(model: pm.Model, rv: Graph) -> list[Graph]:
    """The graphs by which a variable's mean and sd select entries."""
    nodes = [x.owner for x in _uses(model, parameters(rv)) if x.owner]
    return [x for node in nodes if "Subtensor" in operation(node) for x in node.inputs[1:]]


def _old_values(model: LinearGaussianModel, data: Graph) -> Array:
    return model.snapshot(data).data


def _new_data(model: LinearGaussianModel, rv: Graph, new: object) -> dict[Graph, Array]:
    """The new values of each `pm.Data` that the variable depends on."""
    known = {x.name: x for x in model.model.data_vars}
    if not known:
        raise InputError(
            'This model has no pm.Data to replace. Declare each predictor as pm.Data("x", x), and '
            "solve it again."
        )
    if not isinstance(new, Mapping) or not new:
        raise InputError(
            f"Give a dict of new values for some of {listed(list(known))}, as for pm.set_data. "
            "For draws, use to_datatree() and pm.sample_posterior_predictive."
        )
    for name in new.keys() - known.keys():
        raise unknown("pm.Data", name, list(known))
    used = _uses(model.model, parameters(rv))
    unused = [name for name in new if known[name] not in used]
    # As with pm.set_data, a placeholder for the observations does no harm.
    placeholders = set(ancestors([model.model.rvs_to_values[rv]]))
    if len(unused) == len(new) or any(known[name] not in placeholders for name in unused):
        raise InputError(
            f"The mean and sd of {rv.name!r} do not depend on {listed(unused)}, so new values "
            "would change nothing. Data in a prior cannot be changed after solving."
        )

    indices = _uses(model.model, _indices(model.model, rv))
    data = {}
    for name in new.keys() - unused:
        x = known[name]
        values = numbers(new[name], name)
        if values.ndim != x.ndim:
            raise InputError(f"{name} has shape {values.shape}, but the model's has {x.ndim} axes.")
        # Other whole numbers become floats, whose powers cannot overflow in silence.
        if x.dtype == "bool" or (x in indices and not x.dtype.startswith("float")):
            if np.any(values != values.astype(x.dtype)):
                raise InputError(
                    f"{name} selects rows, so it takes only groups that the model has."
                )
            values = values.astype(x.dtype)
        data[x] = values
    return data


def _require_no_summary(model: pm.Model, rv: Graph, by_row: list[Graph]) -> None:
    """In x − x.mean(), new rows would get a mean of their own, and not the one that was fitted."""
    for graph in _uses(model, parameters(rv)):
        op = graph.owner.op if graph.owner else None
        if isinstance(op, CAReduce) and (op.axis is None or 0 in op.axis):
            [summed] = graph.owner.inputs
            shapes = [x for x in ancestors([summed]) if x.owner and "Shape" in operation(x.owner)]
            sources = set(ancestors([summed], blockers=[*shapes, *model.basic_RVs]))
            if sources.isdisjoint(model.free_RVs) and not sources.isdisjoint(by_row):
                names = sorted(x.name for x in sources.intersection(by_row))
                raise InputError(
                    f"The model takes a sum, mean or sd over the rows of {listed(names)}, which "
                    "new rows would change. Compute that number with NumPy, outside the model."
                )
