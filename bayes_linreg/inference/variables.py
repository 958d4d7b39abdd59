"""Find, among a PyMC model's variables, the weights and scales of a regression on some data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import jacobian
from pytensor.graph.traversal import ancestors
from scipy.optimize import linear_sum_assignment

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.errors import InputError, listed
from bayes_linreg.priors import ScalePrior

Shapes = dict[Any, tuple[int, ...]]


class ModelVariables(NamedTuple):
    """The quantities that a check compares, as expressions in the model's free variables."""

    model: pm.Model
    weights: Any  # one vector, in the order of the exact posterior's names
    scales: dict[str, Any]
    # Of the map from the free variables to those that the exact density is in.
    log_jacobian: Any
    shapes: Shapes  # of the free variables and Deterministics
    labels: tuple[str, ...] = ()  # the model's own name for each weight, if it is not `w`

    @property
    def scale_rvs(self) -> list[Any]:
        return sources(self.model, *self.scales.values())


def sources(model: pm.Model, *expressions: Any) -> list[Any]:
    """The free variables that these are computed from."""
    found = set(ancestors(expressions, blockers=model.free_RVs))
    return [rv for rv in model.free_RVs if rv in found]


def identify(model: Any, data: Dataset, priors: Mapping[str, ScalePrior]) -> ModelVariables:
    """`priors` are those of whichever of "noise_sd" and "prior_sd" should be unknown."""
    if not isinstance(model, pm.Model):
        raise InputError(
            f"model must be a pm.Model, not {type(model).__name__}. For a Bambi model, use "
            "check_model."
        )
    shapes = variable_shapes(model)
    scales = _scales(model, shapes, data, list(priors))
    scale_rvs = sources(model, *scales.values())
    rvs = [rv for rv in model.free_RVs if rv not in scale_rvs]
    labels: tuple[str, ...] = ()
    if "w" in model.named_vars and data.intercept == ("intercept" in model.named_vars):
        parts = [model[name] for name in ("intercept", "w") if name in model.named_vars]
        _require_weights(model, shapes, data, parts, rvs)
        weights = _flat(parts)
    else:
        parts = [_as_used(model, shapes, rv, scale_rvs, data.n_rows) for rv in rvs]
        _require_weights(model, shapes, data, parts, rvs)
        order = _column_order(model, [shapes[part] for part in parts], data, parts)
        entries = [f"{x.name}{list(i) or ''}" for x in parts for i in np.ndindex(shapes[x])]
        weights, labels = _flat(parts)[order], tuple(entries[j] for j in order)
    if (normal := gaussian_likelihood(model)) and set(scale_rvs) & set(
        ancestors([normal[0]], blockers=[*parts, *rvs])
    ):
        raise InputError(
            "The model's mean depends on a scale directly. Put the weights that multiply X in a "
            "pm.Deterministic, so that they can be compared."
        )

    log_jacobian = pt.constant(0.0, dtype="float64")
    if derived := [part for part in parts if part not in rvs]:
        log_jacobian += _log_jacobian(derived, [rv for rv in rvs if rv not in parts])
    if scales:
        declared = [sd ** np.float64(priors[name].power) for name, sd in scales.items()]
        log_jacobian += _log_jacobian(declared, scale_rvs)
    return ModelVariables(model, weights, scales, log_jacobian, shapes, labels)


def gaussian_likelihood(model: pm.Model) -> tuple[Any, Any] | None:
    """The mean and sd of the observed variable, if there is just one and it is Normal."""
    return _normal_parameters(model.observed_RVs[0]) if len(model.observed_RVs) == 1 else None


def _normal_parameters(rv: Any) -> Any:
    op = rv.owner.op
    return tuple(op.dist_params(rv.owner)) if isinstance(op, pm.Normal) else None


def _scales(model: pm.Model, shapes: Shapes, data: Dataset, names: Sequence[str]) -> dict[str, Any]:
    """Each is the variable of that name, or else the sd of the likelihood or of the prior."""
    found = {name: model[name] for name in names if name in model.named_vars}
    if "noise_sd" in names and "noise_sd" not in found and (normal := gaussian_likelihood(model)):
        sd = normal[1]
        found["noise_sd"] = sd.ravel()[0]
        if data.row_weights is not None and not all(sd.type.broadcastable):
            found["noise_sd"] *= np.sqrt(data.row_weights[0])
    if "prior_sd" in names and "prior_sd" not in found:
        taken = sources(model, *found.values())
        sds = [normal[1] for normal in map(_normal_parameters, model.free_RVs) if normal]
        # A non-centred model multiplies standard normals by a positive variable.
        sds += [rv for rv in model.free_RVs if rv.ndim == 0 and model.rvs_to_transforms[rv]]
        if sds := [sd for sd in sds if set(sources(model, sd)) - set(taken)]:
            found["prior_sd"] = sds[0].ravel()[-1]
    for name in names:
        if name not in found or not sources(model, found[name]):
            raise InputError(
                f"{name} was given a prior, but the model has no free variable for it. Give "
                f"{name} as a number, or declare a variable named {name!r} in the model."
            )
    if size_of(shapes, rvs := sources(model, *found.values())) != len(names):
        raise InputError(
            f"The model's scales come from {listed([rv.name for rv in rvs])}, but one free "
            f"number was expected for each of {listed(names)}. Use check_model for this model."
        )
    return {name: found[name].reshape(()) for name in names}


def _as_used(model: pm.Model, shapes: Shapes, rv: Any, scale_rvs: list[Any], n_rows: int) -> Any:
    """The variable, or the Deterministic that stands between it and the data, such as s·z."""
    if not (model.observed_RVs and size_of(shapes, [rv]) != n_rows):
        return rv
    for named in reversed(model.deterministics):
        alike = set(sources(model, named)) - set(scale_rvs) == {rv} and shapes[named] == shapes[rv]
        if alike and rv not in ancestors(model.observed_RVs, blockers=[named]):
            return named
    return rv


def _require_weights(
    model: pm.Model, shapes: Shapes, data: Dataset, parts: list[Any], rvs: list[Any]
) -> None:
    needed, found = len(data.names), size_of(shapes, rvs)
    if wrong := [rv.name for rv in rvs if rv.dtype != "float64"]:
        raise InputError(
            f"The model's {listed(wrong)} must be float64 for a check to this accuracy."
        )
    if found == needed == size_of(shapes, parts):
        return
    if others := [rv.name for rv in rvs if rv not in sources(model, *parts)]:
        cause = (
            f"The model also leaves {listed(others)} free, and the closed form has no such unknown."
        )
    elif data.intercept and found == needed - 1 and all(rv.ndim for rv in rvs):
        raise InputError(
            "The data have an intercept and the model has none. Add intercept = "
            "pm.Flat('intercept') to it, or build the data with intercept=False."
        )
    else:
        cause = (
            f"The model's weights ({listed([rv.name for rv in rvs]) or 'none'}) hold {found} "
            f"free values. For these data they must hold {needed}: {listed(data.names)}."
        )
    raise InputError(
        f"{cause} If a scale is unknown, give its prior as noise_sd or prior_sd, or use "
        "check_model. (PyMC makes a variable of any NaN in y.)"
    )


def _column_order(model: pm.Model, shapes: list[Any], data: Dataset, parts: list[Any]) -> Any:
    """For each of the data's weights, the entry of `parts` that multiplies the most similar column.

    Where columns cannot be compared, a lone scalar is the intercept and the rest stay in order.
    """
    sizes, p = [int(np.prod(shape)) for shape in shapes], len(data.names)
    order = np.arange(p)
    if data.intercept and sizes.count(1) == 1:
        first = sum(sizes[: sizes.index(1)])
        order = np.append(first, np.delete(order, first))
    observed = model.observed_RVs
    gaussian = all(isinstance(rv.owner.op, pm.Normal | pm.MvNormal) for rv in observed)
    if not (data.has_rows and observed and gaussian):
        if gaussian and len(parts) - (data.intercept and sizes.count(1) == 1) > 1:
            raise InputError(
                f"Cannot tell which columns {listed([part.name for part in parts])} multiply. "
                "Join them, in the data's order, in a pm.Deterministic named 'w', and name any "
                "intercept 'intercept'."
            )
        return order
    located = [rv.owner.op.dist_params(rv.owner)[0] for rv in observed]
    mean = pytensor.function(parts, _flat(located), on_unused_input="ignore")
    means = np.array(
        [
            mean(*map(np.reshape, np.split(weights, np.cumsum(sizes)[:-1]), shapes))
            for weights in np.vstack([np.zeros(p), np.eye(p)[order]])
        ]
    )
    if means.shape[1] != data.n_rows or not np.isfinite(means).all():
        return order
    ours = np.column_stack([np.ones((data.n_rows, p - data.X.shape[1])), data.X])
    theirs = (means[1:] - means[0]).T
    y = _flat([model.rvs_to_values[rv] for rv in observed]).eval()
    if len(y) == data.n_rows and np.array_equal(np.sort(y), np.sort(data.y)):
        ours = ours[np.argsort(data.y, kind="stable")]  # the model may hold the rows in groups
        theirs = theirs[np.argsort(y, kind="stable")]
    # Correlation recognises a rescaled column, and the cosine a constant one.
    similarity = _cosines(ours - ours.mean(0), theirs - theirs.mean(0)) + _cosines(ours, theirs)
    similarity += _cosines(ours, theirs) * np.isclose(*np.ix_(*map(_lengths, (ours, theirs))))
    return order[linear_sum_assignment(similarity + 1e-12 * np.eye(p), maximize=True)[1]]


def _lengths(columns: Any) -> Any:
    return np.linalg.norm(columns, axis=0)


def _cosines(A: Any, B: Any) -> Any:
    return np.nan_to_num(np.abs(A.T @ B) / np.outer(_lengths(A), _lengths(B)))


def evaluator(model: pm.Model, variables: list[Any]) -> Any:
    """From a point of the model's transformed free variables to the values of these."""
    expressions = model.replace_rvs_by_values(variables)
    return model.compile_fn(expressions, inputs=model.value_vars, on_unused_input="ignore")


def size_of(shapes: Shapes, variables: list[Any]) -> int:
    return sum(int(np.prod(shapes[variable])) for variable in variables)


def _flat(parts: list[Any]) -> Any:
    return pt.concatenate([part.ravel() for part in parts])


def _log_jacobian(outputs: list[Any], rvs: list[Any]) -> Any:
    flat = _flat(outputs)
    blocks = jacobian(flat, rvs, disconnected_inputs="ignore", vectorize=True)
    matrix = pt.concatenate([block.reshape((flat.shape[0], -1)) for block in blocks], axis=1)
    return pt.log(pt.linalg.svd(matrix, compute_uv=False)).sum()  # a determinant could underflow


def variable_shapes(model: pm.Model) -> Shapes:
    """This also refuses a model whose log density cannot be evaluated."""
    variables = [*model.free_RVs, *model.deterministics]
    try:
        values = evaluator(model, [*variables, model.logp()])(model.initial_point(random_seed=0))
    except (AssertionError, TypeError, ValueError) as error:
        column = any(model.rvs_to_values[rv].ndim > 1 for rv in model.observed_RVs)
        remedy = (
            "Its y is column-shaped, and would be broadcast against the mean: pass y.ravel()."
            if column
            else "See that the shapes of X, w and y agree."
        )
        cause = str(error).partition("\n")[0]
        raise InputError(f"PyMC cannot evaluate this model ({cause}). {remedy}") from error
    return {variable: value.shape for variable, value in zip(variables, values, strict=False)}
