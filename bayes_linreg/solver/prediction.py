"""Read an observed variable's mean and noise again, at new values of the model's `pm.Data`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.solver.expansion import NotLinear
from bayes_linreg.solver.graphs import Graph, Unreadable, interpreted
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.terms import Rows
from bayes_linreg.solver.variables import family, parameters

FAILURES = (ValueError, TypeError, IndexError, AssertionError, Unreadable, NotLinear)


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
    rv = _observed(model, name)
    mean, spread = parameters(rv)
    data = _new_data(model, new)
    if not _uses(model, [mean, spread]) & data.keys():
        raise InputError(
            f"{rv.name!r} does not depend on {listed([x.name for x in data])}, so its predictions "
            "would be those of the old rows."
        )

    _require_equal_lengths(model, rv, data)

    with interpreted():
        snapshot = model.snapshot.with_data(data, kept=model.model.free_RVs)
        try:
            for other in model.model.observed_RVs:
                snapshot.copies[other] = snapshot(model.model.rvs_to_values[other])
            mean = snapshot(mean)
            shape = np.shape(snapshot.value(mean))
            # An sd for each old row says nothing of a new row, even if there are as many of them.
            is_one_sd = np.size(model.snapshot.value(model.snapshot(spread))) == 1
            noise = None
            if family(rv) == "Normal" and (is_one_sd or _uses(model, [spread]) & data.keys()):
                noise = snapshot(spread)
                shape = np.broadcast_shapes(shape, np.shape(snapshot.value(noise)))
                noise = pt.broadcast_to(noise, shape).ravel()
            rows = model.rows(snapshot(pt.broadcast_to(mean, shape)), snapshot)
        except FAILURES as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{rv.name!r} cannot be evaluated at these values ({cause}). Use only groups that "
                "the model has. Every array with an entry for each row must be a pm.Data, and be "
                "given new values."
            ) from error
        if noise is not None and not np.all(model.snapshot.value(noise) > 0):
            raise InputError(f"The sd of {rv.name!r} is not positive at these values.")
    if not len(rows) or not np.isfinite(rows.columns.data).all():
        raise InputError(f"The mean of {rv.name!r} is empty, or is not finite, at these values.")
    return NewRows(shape, rows, noise)


def _observed(model: LinearGaussianModel, name: str | None) -> Graph:
    names = [rv.name for rv in model.model.observed_RVs]
    if name is None and len(names) > 1:
        raise InputError(f"The model observes {listed(names)}. Say which to predict, with name=.")
    if name is not None and name not in names:
        raise unknown("observed variable", name, names)
    return model.model[name or names[0]]


def _uses(model: LinearGaussianModel, graphs: list[Graph]) -> set[Graph]:
    """The `pm.Data` that graphs of the model depend on, other than through its free variables."""
    pymc = model.model
    found = set(ancestors(graphs, blockers=pymc.basic_RVs))
    found |= set(ancestors([pymc.rvs_to_values[rv] for rv in found & set(pymc.observed_RVs)]))
    return found & set(pymc.data_vars)


def _require_equal_lengths(model: LinearGaussianModel, rv: Graph, data: dict[Graph, Array]) -> None:
    """NumPy would repeat one new row against all the old ones, which nobody means."""
    old = {x.name: x.start for x in model.data["constant_data"]}
    [term] = [term for term in model.observed if term.name == rv.name]
    lengths = {}
    for x in _uses(model, parameters(rv)[:1]):
        if x.name in old and old[x.name].shape[:1] == term.shape[:1] != ():
            lengths[x.name] = len(data.get(x, old[x.name]))
    if 1 in lengths.values() and len(set(lengths.values())) > 1:
        raise InputError(f"Give {listed(sorted(lengths))} the same number of rows.")


def _new_data(model: LinearGaussianModel, new: object) -> dict[Graph, Array]:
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
    data = {}
    for name, given in new.items():
        if name not in known:
            raise unknown("pm.Data", name, list(known))
        variable = known[name]
        values = numbers(given, name)
        if values.ndim != variable.ndim:
            raise InputError(
                f"{name} has shape {values.shape}, but the model's has {variable.ndim} dimensions."
            )
        # Whole numbers may be an index. Others are kept as they are, and never cut to whole ones.
        if not variable.dtype.startswith("float") and np.all(
            values == values.astype(variable.dtype)
        ):
            values = values.astype(variable.dtype)
        data[variable] = values
    return data
