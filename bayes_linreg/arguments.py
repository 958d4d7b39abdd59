"""Read the arguments that describe the noise and the prior, or say what is wrong with them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigvalsh

from bayes_linreg import priors
from bayes_linreg.assumptions import Assumptions, GaussianPrior, LaplacePrior, Scale
from bayes_linreg.data.columns import Columns, in_order, is_labelled
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.limits import MAGNITUDE
from bayes_linreg.data.validation import EPS, Array, is_pandas, numbers, positive, scales
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.priors import ScalePrior

PerWeight: TypeAlias = ArrayLike | Mapping[str, float]  # a number, vector, matrix or dict
PriorWidth: TypeAlias = PerWeight | ScalePrior

FAMILIES = "normal", "laplace", "weak"
WEAK_SDS = 2.5  # of y, for a change of one sd in a column
AGREEMENT = 1e-9  # σ, s and λ that were computed from one another agree at least this well
ASYMMETRY = 1e-8  # a computed inverse is symmetric only to rounding times its condition number


def read_assumptions(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
) -> Assumptions:
    """The assumptions that these arguments state in full. Nothing is estimated."""
    widths = _given(prior_sd=prior_sd, penalty=penalty, prior_cov=prior_cov)
    if prior_family(prior) == "weak":
        extra = list(_given(**widths, prior_mean=prior_mean))
        if extra:
            raise InputError(f'prior="weak" sets the whole prior, so leave out {extra[0]}.')
        return _weak(data, noise_sd)

    # As plain numbers, s and λ together fix σ.
    if list(widths) == ["prior_sd", "penalty"] and is_plain(noise_sd, prior_sd, penalty):
        noise_sd = implied_noise_sd(noise_sd, prior_sd, widths.pop("penalty"))
    if len(widths) > 1:
        raise InputError(f"{' and '.join(widths)} each set the prior's width. Give only one.")
    if noise_sd is None:
        raise _missing("noise_sd (--noise-sd)")
    if not widths:
        raise _missing("one of prior_sd, penalty and prior_cov")

    noise = _scale(noise_sd, "noise_sd")
    gaussian = Assumptions(noise, read_prior(data.columns, noise, prior_mean=prior_mean, **widths))
    if prior == "normal":
        return gaussian
    if gaussian.unknown or gaussian.prior_sd is None or prior_mean is not None:
        raise InputError(
            "A Laplace prior needs one known number for each of σ and s, and has mean zero. "
            'Give those, or use prior="normal".'
        )
    return Assumptions(noise, LaplacePrior.of(data.columns, gaussian.prior_sd))


def _given(**arguments: object) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _missing(what: str) -> InputError:
    return InputError(
        f'Give {what} too, or use prior="weak". A missing scale is estimated only in a fit, '
        "for a prior N(0, s²I) with a finite s, when no scale has a distribution."
    )


def prior_family(value: object) -> str:
    """The value of `prior=`, once it is known to be one of the families."""
    if not isinstance(value, str) or value not in FAMILIES:
        raise unknown("prior", value, FAMILIES)
    return value


def is_plain(*values: object) -> bool:
    """Whether each is left out or a single value, and not a distribution, vector or matrix."""
    return all(x is None or np.isscalar(x) or getattr(x, "shape", None) == () for x in values)


def is_matrix(value: Any) -> bool:
    try:
        return np.ndim(value) == 2
    except ValueError:  # rows of different lengths
        return True


def read_prior(
    columns: Columns,
    noise: Scale,
    *,
    prior_sd: PriorWidth | None = None,
    penalty: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
    prior_mean: PerWeight | None = None,
) -> GaussianPrior:
    """The Gaussian prior that one of `prior_sd`, `penalty` and `prior_cov` describes."""
    if penalty is not None:
        prior = _from_penalty(columns, penalty, noise)
    elif prior_cov is not None:
        prior = _from_covariance(columns, prior_cov)
    else:
        prior = _from_sd(columns, prior_sd)
    if isinstance(noise, float) and isinstance(prior.scale, float) and not prior.is_flat:
        scales(noise, prior.scale)  # refuses a ratio that float64 cannot square
    if prior_mean is not None:
        mean = _per_weight(prior_mean, columns, "prior_mean", default=0.0)
        prior = replace(prior, mean=numbers(mean, "prior_mean"))
    return prior


def implied_noise_sd(noise_sd: Any, prior_sd: object, penalty: object) -> float:
    """σ = s·√λ, which must agree with any σ that was given."""
    s = positive(prior_sd, "prior_sd")
    penalty = positive(penalty, "penalty")
    if noise_sd is None:
        return s * penalty**0.5
    if abs(positive(noise_sd, "noise_sd") / s / penalty**0.5 - 1) > AGREEMENT:
        raise InputError(
            f"noise_sd {noise_sd:g} and prior_sd {s:g} disagree with penalty {penalty:g}, which "
            "must be noise_sd² / prior_sd². Give only two of the three."
        )
    return noise_sd


def _scale(value: object, name: str) -> Scale:
    """One known sd, or the prior of an unknown one."""
    if isinstance(value, ScalePrior):
        return value
    if isinstance(value, type) and issubclass(value, ScalePrior):
        raise InputError(f"{name} is the class {value.__name__}. Call it: {value.__name__}(...).")
    if not is_plain(value):
        raise InputError(
            f"{name} must be one number or a distribution from bayes_linreg.priors, not "
            f"{value!r:.40}. For noise that differs between rows, use Dataset(row_weights=)."
        )
    sd = positive(value, name)
    if not 1 / MAGNITUDE <= sd <= MAGNITUDE:
        raise InputError(
            f"{name} is {sd:g}, outside {1 / MAGNITUDE:g} to {MAGNITUDE:g}. "
            "Express X and y in units that bring it closer to 1."
        )
    return sd


def _weak(data: Dataset, noise_sd: Scale | None) -> Assumptions:
    """wⱼ ~ N(0, (2.5·sd(y)/sd(xⱼ))²) and σ ~ Exponential(1/sd(y)). A constant column is flat."""
    *sds, sd_y = data.centred.spreads
    if not sd_y:
        raise InputError('prior="weak" is scaled by the sd of y, which is 0. Give a y that varies.')
    constant = [label for label, sd in zip(data.columns.labels, sds, strict=True) if not sd]
    if len(constant) + data.intercept > 1:
        raise InputError(
            f'prior="weak" is scaled by each column\'s sd, which is 0 for {listed(constant)}. '
            "Leave out constant columns, and use the intercept."
        )
    with np.errstate(divide="ignore"):
        widths = WEAK_SDS * sd_y / np.array(sds)
    noise = priors.Exponential(1 / sd_y) if noise_sd is None else _scale(noise_sd, "noise_sd")
    prior = read_prior(data.columns, noise, prior_sd=widths)
    return Assumptions(noise, replace(prior, weak=True))


def _per_weight(value: Any, columns: Columns, name: str, default: float, ndim: int = 1) -> Array:
    """A vector or matrix over all the weights. An intercept that it leaves out gets `default`."""
    if isinstance(value, ScalePrior):
        raise InputError(f"{name} cannot have a distribution. Put one on noise_sd or prior_sd.")
    if isinstance(value, Mapping) or is_pandas(value):
        value = _by_name(value, columns, name)
    array = numbers(value, name, infinite=True)
    n_weights = len(columns.names)
    n_slopes = len(columns.labels)
    if array.ndim == 0 and ndim == 1:
        array = np.full(n_slopes, array)
    if array.shape not in ((n_weights,) * ndim, (n_slopes,) * ndim):
        each = "a row and a column" if ndim == 2 else "one entry"
        fewer = ", or for all but the intercept" if columns.intercept else ""
        raise InputError(
            f"{name} has shape {array.shape}. "
            f"Give {each} for each of {listed(columns.names)}{fewer}."
        )
    if len(array) < n_weights:
        array = np.pad(array, (1, 0))
        array[(0,) * ndim] = default
    return array


def _by_name(value: Any, columns: Columns, name: str) -> ArrayLike:
    """A dict, Series or DataFrame, put in the order of the weights."""
    keys = list(value.axes[-1] if is_pandas(value) else value)
    names = columns.names if "intercept" in keys else columns.labels
    value = in_order(value, names, name)
    if not (is_pandas(value) and value.ndim == 2):
        return value
    if is_labelled(value.index, names) != is_labelled(value.columns, names):
        raise InputError(f"{name} must have the weights' names on both axes, or on neither.")
    return in_order(value.T, names, name).T


def _flat(columns: Columns) -> GaussianPrior:
    count = len(columns.names)
    return GaussianPrior(np.inf, np.ones(count, dtype=bool), np.zeros(count))


def _independent(columns: Columns, scale: float, sds: Array, name: str) -> GaussianPrior:
    """N(0, scale²·diag(sds²)), where an infinite sd is flat."""
    flat = sds == np.inf
    if flat.all():
        return _flat(columns)
    if not np.all(sds[~flat] >= 1 / MAGNITUDE):
        raise InputError(f"{name} has {sds.min():g}. Each sd must be positive, or inf for flat.")
    return replace(GaussianPrior.of(columns, scale), flat=flat, sds=sds[~flat])


def _from_sd(columns: Columns, prior_sd: object) -> GaussianPrior:
    if is_plain(prior_sd) and prior_sd == np.inf:
        return _flat(columns)
    meant_as_distribution = isinstance(prior_sd, type) or hasattr(prior_sd, "logpdf")
    if is_plain(prior_sd) or meant_as_distribution:
        return GaussianPrior.of(columns, _scale(prior_sd, "prior_sd"))
    sds = _per_weight(prior_sd, columns, "prior_sd", default=np.inf)
    return _independent(columns, 1.0, sds, "prior_sd")


def _from_penalty(columns: Columns, penalty: PerWeight, noise: Scale) -> GaussianPrior:
    """N(0, σ²Λ⁻¹)."""
    if isinstance(noise, ScalePrior):
        prior = _from_penalty(columns, penalty, 1.0)
        return replace(prior, follows_noise=not prior.is_flat)
    if is_plain(penalty):
        if penalty == 0 and not isinstance(penalty, bool):
            return _flat(columns)
        return GaussianPrior.of(columns, noise / positive(penalty, "penalty") ** 0.5)

    ndim = 2 if is_matrix(penalty) else 1
    values = numbers(_per_weight(penalty, columns, "penalty", default=0.0, ndim=ndim), "penalty")
    diagonal = np.diag(values) if ndim == 2 else values
    if (diagonal < 0).any():
        raise InputError(f"penalty has {diagonal.min():g} for a weight. None may be negative.")
    if np.count_nonzero(values) == np.count_nonzero(diagonal):
        with np.errstate(divide="ignore"):
            return _independent(columns, noise, diagonal**-0.5, "penalty")
    flat = diagonal == 0
    matrix, nullity = _symmetric(values, flat, "penalty", "semi-definite")
    return replace(GaussianPrior.of(columns, noise), flat=flat, precision=matrix, nullity=nullity)


def _from_covariance(columns: Columns, prior_cov: PerWeight) -> GaussianPrior:
    cov = _per_weight(prior_cov, columns, "prior_cov", default=np.inf, ndim=2)
    flat = np.diag(cov) == np.inf
    if flat.all() and np.count_nonzero(cov) == len(cov):
        return _flat(columns)
    cov = numbers(np.where(np.diag(flat), 0.0, cov), "prior_cov")
    matrix, nullity = _symmetric(cov, flat, "prior_cov", "definite")
    if nullity:
        raise InputError(
            "prior_cov is singular, not positive definite: it would fix a combination of the "
            "weights. Add a little to its diagonal."
        )
    return replace(GaussianPrior.of(columns, 1.0), flat=flat, cov=matrix)


class _Symmetric(NamedTuple):
    matrix: Array
    nullity: int


def _symmetric(full: Array, flat: NDArray[np.bool_], name: str, kind: str) -> _Symmetric:
    """The matrix without its flat weights, and its nullity, judged on a unit diagonal."""
    matrix = full[np.ix_(~flat, ~flat)]
    fault = f"{name} is not positive {kind}"
    if np.count_nonzero(matrix) < np.count_nonzero(full):
        raise InputError(
            f"{fault}: a flat weight must have zeros in the rest of its row and column."
        )
    if np.diag(matrix).min() <= 0:
        raise InputError(f"{fault}: its diagonal has {np.diag(matrix).min():g}.")
    units = np.sqrt(np.diag(matrix))
    scaled = matrix / units / units[:, None]
    if np.abs(scaled - scaled.T).max() > ASYMMETRY:
        raise InputError(f"{name} is not symmetric. Give the matrix itself, not a factor of it.")
    values = eigvalsh((scaled + scaled.T) / 2)
    rounding = 4 * len(values) * EPS * values[-1]
    if values[0] < -rounding:
        raise InputError(f"{fault}: it has a negative eigenvalue.")
    return _Symmetric((matrix + matrix.T) / 2, int(np.sum(values <= rounding)))
