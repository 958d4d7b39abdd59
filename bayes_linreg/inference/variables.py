"""Find, among a PyMC model's variables, the weights and scales of a regression on some data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.gradient import jacobian
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from scipy.optimize import linear_sum_assignment

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.inference.logp import log_joint
from bayes_linreg.priors import ScalePrior

Shapes = dict[TensorVariable, tuple[int, ...]]
TIE_BREAK = 1e-12  # just above rounding, so that columns that are alike keep their order


class ModelVariables(NamedTuple):
    """The quantities that a check compares, as expressions in the model's free variables."""

    model: pm.Model
    weights: TensorVariable  # one vector, in the order of the exact posterior's names
    scales: dict[str, TensorVariable]
    log_jacobian: TensorVariable  # of the map from the free variables to the exact density's
    shapes: Shapes  # of the free variables and Deterministics
    labels: tuple[str, ...] = ()  # the model's own name for each weight, if it is not `w`

    @property
    def scale_rvs(self) -> list[TensorVariable]:
        """The free variables that the scales are computed from."""
        return sources(self.model, *self.scales.values())


class NormalParameters(NamedTuple):
    """The parameters of a `pm.Normal`, as expressions in the model's variables."""

    mean: TensorVariable
    sd: TensorVariable


def identify(model: pm.Model, data: Dataset, priors: Mapping[str, ScalePrior]) -> ModelVariables:
    """The model's weights and scales. `priors` has an entry for each scale that is unknown."""
    if not isinstance(model, pm.Model):
        raise InputError(
            f"model must be a pm.Model, not {type(model).__name__}. For a Bambi model, use "
            "check_model."
        )
    shapes = variable_shapes(model)
    scales = _scales(model, shapes, data, list(priors))
    scale_rvs = sources(model, *scales.values())
    weight_rvs = [rv for rv in model.free_RVs if rv not in scale_rvs]

    # `parts` are the variables that hold the weights. Their names settle it, if they are ours.
    by_name = "w" in model.named_vars and data.intercept == ("intercept" in model.named_vars)
    if by_name:
        parts = [model[name] for name in ("intercept", "w") if name in model.named_vars]
    else:
        parts = [_as_used(model, shapes, rv, scale_rvs, data.n_rows) for rv in weight_rvs]
    _require_weights(model, shapes, data, parts, weight_rvs)
    weights = _flat(parts)
    labels: tuple[str, ...] = ()
    if not by_name:
        order = _column_order(model, shapes, data, parts)
        entries = [f"{x.name}{list(i) or ''}" for x in parts for i in np.ndindex(shapes[x])]
        weights = weights[order]
        labels = tuple(entries[j] for j in order)

    normal = gaussian_likelihood(model)
    if normal and set(scale_rvs) & set(ancestors([normal.mean], blockers=[*parts, *weight_rvs])):
        raise InputError(
            "The model's mean depends on a scale directly. Put the weights that multiply X in a "
            "pm.Deterministic, so that they can be compared."
        )

    # The exact density is in the weights themselves, and in what each scale's prior is on.
    log_jacobian = zero()
    derived = [part for part in parts if part not in weight_rvs]
    if derived:
        log_jacobian += _log_jacobian(derived, [rv for rv in weight_rvs if rv not in parts])
    if scales:
        declared = [sd ** np.float64(priors[name].power) for name, sd in scales.items()]
        log_jacobian += _log_jacobian(declared, scale_rvs)
    return ModelVariables(model, weights, scales, log_jacobian, shapes, labels)


def _scales(
    model: pm.Model, shapes: Shapes, data: Dataset, names: Sequence[str]
) -> dict[str, TensorVariable]:
    """Each scale is the variable of that name, or else the sd of the likelihood or of the prior."""
    found = {name: model[name] for name in names if name in model.named_vars}
    normal = gaussian_likelihood(model)
    if "noise_sd" in names and "noise_sd" not in found and normal:
        found["noise_sd"] = normal.sd.ravel()[0]
        if data.row_weights is not None and not all(normal.sd.type.broadcastable):
            found["noise_sd"] *= np.sqrt(data.row_weights[0])
    if "prior_sd" in names and "prior_sd" not in found:
        taken = set(sources(model, *found.values()))
        unknown_sds = [sd for sd in _prior_sds(model) if set(sources(model, sd)) - taken]
        if unknown_sds:
            found["prior_sd"] = unknown_sds[0].ravel()[-1]

    for name in names:
        if name not in found or not sources(model, found[name]):
            raise InputError(
                f"{name} was given a prior, but the model has no free variable for it. Give "
                f"{name} as a number, or declare a variable named {name!r} in the model."
            )
    rvs = sources(model, *found.values())
    if size_of(shapes, rvs) != len(names):
        raise InputError(
            f"The model's scales come from {listed([rv.name for rv in rvs])}, but one free "
            f"number was expected for each of {listed(names)}. Use check_model for this model."
        )
    return {name: found[name].reshape(()) for name in names}


def _prior_sds(model: pm.Model) -> list[TensorVariable]:
    """The expressions that may be the weights' prior sd, with the likeliest first."""
    normals = [_normal_parameters(rv) for rv in model.free_RVs]
    centred = [normal.sd for normal in normals if normal]
    # A non-centred model multiplies standard normals by a positive variable.
    positive = [rv for rv in model.free_RVs if rv.ndim == 0 and model.rvs_to_transforms[rv]]
    return centred + positive


def _as_used(
    model: pm.Model,
    shapes: Shapes,
    rv: TensorVariable,
    scale_rvs: list[TensorVariable],
    n_rows: int,
) -> TensorVariable:
    """The variable, or the Deterministic that stands between it and the data, such as s·z."""
    if not model.observed_RVs or size_of(shapes, [rv]) == n_rows:  # it could be the rows' mean
        return rv
    for named in reversed(model.deterministics):
        of_rv_alone = set(sources(model, named)) - set(scale_rvs) == {rv}
        if not of_rv_alone or shapes[named] != shapes[rv]:
            continue
        if rv not in ancestors(model.observed_RVs, blockers=[named]):
            return named
    return rv


def _require_weights(
    model: pm.Model,
    shapes: Shapes,
    data: Dataset,
    parts: list[TensorVariable],
    rvs: list[TensorVariable],
) -> None:
    """Refuse a model unless its free variables, scales apart, are just the data's weights."""
    imprecise = [rv.name for rv in rvs if rv.dtype != "float64"]
    if imprecise:
        raise InputError(
            f"The model's {listed(imprecise)} must be float64 for a check to this accuracy."
        )
    needed = len(data.names)
    found = size_of(shapes, rvs)
    if found == needed == size_of(shapes, parts):
        return
    others = [rv.name for rv in rvs if rv not in sources(model, *parts)]
    if others:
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


def _column_order(
    model: pm.Model, shapes: Shapes, data: Dataset, parts: list[TensorVariable]
) -> NDArray[np.intp]:
    """For each of the data's weights, the entry of `parts` that multiplies the most similar column.

    Where columns cannot be compared, a lone scalar is the intercept and the rest stay in order.
    """
    p = len(data.names)
    order = np.arange(p)
    sizes = [size_of(shapes, [part]) for part in parts]
    scalar_intercept = data.intercept and sizes.count(1) == 1
    if scalar_intercept:
        position = sum(sizes[: sizes.index(1)])
        order = np.append(position, np.delete(order, position))

    observed = model.observed_RVs
    if not all(isinstance(rv.owner.op, pm.Normal | pm.MvNormal) for rv in observed):
        return order
    if not (observed and data.has_rows):
        if len(parts) - scalar_intercept > 1:
            raise InputError(
                f"Cannot tell which columns {listed([part.name for part in parts])} multiply. "
                "Join them, in the data's order, in a pm.Deterministic named 'w', and name any "
                "intercept 'intercept'."
            )
        return order

    theirs = _model_columns(model, shapes, parts)[:, order]
    if len(theirs) != data.n_rows or not np.isfinite(theirs).all():
        return order
    ours = data.columns.with_ones(data.X)
    y = _flat([model.rvs_to_values[rv] for rv in observed]).eval()
    if np.array_equal(np.sort(y), np.sort(data.y)):  # the model may hold the rows in groups
        ours = ours[np.argsort(data.y, kind="stable")]
        theirs = theirs[np.argsort(y, kind="stable")]
    similarity = _similarity(ours, theirs) + TIE_BREAK * np.eye(p)
    _, matches = linear_sum_assignment(similarity, maximize=True)
    return order[matches]


def _model_columns(model: pm.Model, shapes: Shapes, parts: list[TensorVariable]) -> Array:
    """The model's own X: how its mean changes when each entry of `parts` goes from 0 to 1."""
    means = [rv.owner.op.dist_params(rv.owner)[0] for rv in model.observed_RVs]
    evaluate = pytensor.function(parts, _flat(means), on_unused_input="ignore")
    ends = np.cumsum([size_of(shapes, [part]) for part in parts])

    def mean(weights: Array) -> Array:
        pieces = zip(np.split(weights, ends[:-1]), parts, strict=True)
        return evaluate(*(piece.reshape(shapes[part]) for piece, part in pieces))

    origin = mean(np.zeros(ends[-1]))
    return np.column_stack([mean(axis) - origin for axis in np.eye(ends[-1])])


def _similarity(A: Array, B: Array) -> Array:
    """How alike each column of A is to each of B.

    The correlation recognises a rescaled column, and the cosine a constant one. Equal lengths
    decide between columns that are multiples of one another.
    """
    correlations = _cosines(A - A.mean(axis=0), B - B.mean(axis=0))
    cosines = _cosines(A, B)
    equal_lengths = np.isclose(np.linalg.norm(A, axis=0)[:, None], np.linalg.norm(B, axis=0))
    return correlations + cosines + cosines * equal_lengths


def _cosines(A: Array, B: Array) -> Array:
    lengths = np.outer(np.linalg.norm(A, axis=0), np.linalg.norm(B, axis=0))
    return np.nan_to_num(np.abs(A.T @ B) / lengths)


def _log_jacobian(outputs: list[TensorVariable], rvs: list[TensorVariable]) -> TensorVariable:
    flat = _flat(outputs)
    blocks = jacobian(flat, rvs, disconnected_inputs="ignore", vectorize=True)
    matrix = pt.concatenate([block.reshape((flat.shape[0], -1)) for block in blocks], axis=1)
    return pt.log(pt.linalg.svd(matrix, compute_uv=False)).sum()  # a determinant could underflow


def variable_shapes(model: pm.Model) -> Shapes:
    """The shape of each free variable and Deterministic. A model with no density is refused."""
    variables = [*model.free_RVs, *model.deterministics]
    try:
        evaluate = evaluator(model, [*variables, log_joint(model, jacobian=True)])
        *values, _ = evaluate(model.initial_point(random_seed=0))
    except (AssertionError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        remedy = "See that the shapes of X, w and y agree."
        if any(model.rvs_to_values[rv].ndim > 1 for rv in model.observed_RVs):
            remedy = (
                "Its y is column-shaped, and would be broadcast against the mean: pass y.ravel()."
            )
        raise InputError(f"PyMC cannot evaluate this model ({cause}). {remedy}") from error
    return {variable: value.shape for variable, value in zip(variables, values, strict=True)}


def gaussian_likelihood(model: pm.Model) -> NormalParameters | None:
    """The mean and sd of the observed variable, if there is just one and it is Normal."""
    if len(model.observed_RVs) != 1:
        return None
    return _normal_parameters(model.observed_RVs[0])


def _normal_parameters(rv: TensorVariable) -> NormalParameters | None:
    if not isinstance(rv.owner.op, pm.Normal):
        return None
    return NormalParameters(*rv.owner.op.dist_params(rv.owner))


def sources(model: pm.Model, *expressions: TensorVariable) -> list[TensorVariable]:
    """The free variables that these expressions are computed from."""
    found = set(ancestors(expressions, blockers=model.free_RVs))
    return [rv for rv in model.free_RVs if rv in found]


def evaluator(
    model: pm.Model, variables: list[TensorVariable]
) -> Callable[[dict[str, Array]], list[Array]]:
    """A function from a point of the model's transformed variables to the values of these."""
    expressions = model.replace_rvs_by_values(variables)
    return model.compile_fn(expressions, inputs=model.value_vars, on_unused_input="ignore")


def size_of(shapes: Shapes, variables: list[TensorVariable]) -> int:
    """The number of entries in all these variables."""
    return sum(int(np.prod(shapes[variable])) for variable in variables)


def zero() -> TensorVariable:
    """The constant 0 in double precision, from which to start a sum of terms."""
    return pt.constant(0.0, dtype="float64")


def _flat(parts: list[TensorVariable]) -> TensorVariable:
    return pt.concatenate([part.ravel() for part in parts])
