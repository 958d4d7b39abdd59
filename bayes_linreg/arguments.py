"""Read the arguments that describe the noise and the prior, or say what is wrong with them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh

from bayes_linreg import priors
from bayes_linreg.assumptions import Assumptions, GaussianPrior, LaplacePrior, Scale
from bayes_linreg.data.columns import Columns, in_order, is_labelled
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.limits import MAGNITUDE
from bayes_linreg.data.validation import EPS, Array, is_pandas, numbers, positive, scales
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.priors import ScalePrior

FAMILIES = "normal", "laplace", "weak"
WEAK_SDS = 2.5  # of y, for a change of one sd in a column


def read_assumptions(
    data: Dataset,
    noise_sd: Any = None,
    prior_sd: Any = None,
    *,
    penalty: Any = None,
    prior: str = "normal",
    prior_mean: Any = None,
    prior_cov: Any = None,
) -> Assumptions:
    """The assumptions that these arguments state in full. Nothing is estimated."""
    stated = {"prior_sd": prior_sd, "penalty": penalty, "prior_cov": prior_cov}
    stated = {name: value for name, value in stated.items() if value is not None}
    if prior_family(prior) == "weak":
        if extra := [*stated, *([] if prior_mean is None else ["prior_mean"])]:
            raise InputError(f'prior="weak" sets the whole prior, so leave out {extra[0]}.')
        return _weak(data, noise_sd)
    if list(stated) == ["prior_sd", "penalty"] and all(
        map(is_plain, (noise_sd, prior_sd, penalty))
    ):
        noise_sd, stated = implied_noise_sd(noise_sd, prior_sd, penalty), {"prior_sd": prior_sd}
    if len(stated) > 1:
        raise InputError(f"{' and '.join(stated)} each set the prior's width. Give only one.")
    if noise_sd is None or not stated:
        missing = (
            "noise_sd (--noise-sd)"
            if noise_sd is None
            else "one of prior_sd, penalty and prior_cov"
        )
        raise InputError(
            f'Give {missing} too, or use prior="weak". A missing scale is estimated only in a fit, '
            "for a prior N(0, s²I) with a finite s, when no scale has a distribution."
        )
    noise = _scale(noise_sd, "noise_sd")
    gaussian = read_prior(data.columns, noise, prior_mean=prior_mean, **stated)
    assumptions = Assumptions(noise, gaussian)
    if prior == "normal":
        return assumptions
    if assumptions.unknown or assumptions.prior_sd is None or prior_mean is not None:
        raise InputError(
            "A Laplace prior needs one known number for each of σ and s, and has mean zero. "
            'Give those, or use prior="normal".'
        )
    return Assumptions(noise, LaplacePrior.of(data.columns, assumptions.prior_sd))


def prior_family(value: Any) -> str:
    if not isinstance(value, str) or value not in FAMILIES:
        raise unknown("prior", value, FAMILIES)
    return value


def is_plain(value: Any) -> bool:
    """Whether this is left out or a single value, and not a distribution, vector or matrix."""
    single = np.isscalar(value) or getattr(value, "shape", None) == ()
    return value is None or single


def is_matrix(value: Any) -> bool:
    try:
        return np.ndim(value) == 2
    except ValueError:  # rows of different lengths
        return True


def read_prior(
    columns: Columns,
    noise: Scale,
    *,
    prior_sd: Any = None,
    penalty: Any = None,
    prior_cov: Any = None,
    prior_mean: Any = None,
) -> GaussianPrior:
    """The Gaussian prior that one of `prior_sd`, `penalty` and `prior_cov` describes."""
    prior = GaussianPrior.of(columns, 1.0)
    if penalty is not None:
        prior = _from_penalty(
            prior, columns, penalty, 1.0 if isinstance(noise, ScalePrior) else noise
        )
        if isinstance(noise, ScalePrior) and prior.scale != np.inf:
            prior = replace(prior, follows_noise=True)
    elif prior_cov is not None:
        prior = _from_covariance(prior, _per_weight(prior_cov, columns, "prior_cov", np.inf, 2))
    elif isinstance(prior_sd, ScalePrior | type) or hasattr(prior_sd, "logpdf"):
        prior = replace(prior, scale=_scale(prior_sd, "prior_sd"))
    elif is_plain(prior_sd):
        prior = _isotropic(prior, np.inf if prior_sd == np.inf else _scale(prior_sd, "prior_sd"))
    else:
        prior = _independent(prior, _per_weight(prior_sd, columns, "prior_sd", np.inf), "prior_sd")
    if isinstance(noise, float) and isinstance(prior.scale, float) and prior.scale != np.inf:
        scales(noise, prior.scale)
    if prior_mean is not None:
        mean = _per_weight(prior_mean, columns, "prior_mean", 0.0)
        prior = replace(prior, mean=numbers(mean, "prior_mean"))
    return prior


def implied_noise_sd(noise_sd: Any, prior_sd: Any, penalty: Any) -> Any:
    """σ = s·√λ, which must agree with any σ that was given."""
    s, penalty = positive(prior_sd, "prior_sd"), positive(penalty, "penalty")
    if noise_sd is not None and abs(positive(noise_sd, "noise_sd") / s / penalty**0.5 - 1) > 1e-9:
        raise InputError(
            f"noise_sd {noise_sd:g} and prior_sd {s:g} disagree with penalty {penalty:g}, which "
            "must be noise_sd² / prior_sd². Give only two of the three."
        )
    return s * penalty**0.5 if noise_sd is None else noise_sd


def _scale(value: Any, name: str) -> Scale:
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


def _weak(data: Dataset, noise_sd: Any) -> Assumptions:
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
    p, d = len(columns.names), len(columns.labels)
    if isinstance(value, ScalePrior):
        raise InputError(f"{name} cannot have a distribution. Put one on noise_sd or prior_sd.")
    if isinstance(value, Mapping) or is_pandas(value):
        keys = value.axes[-1] if is_pandas(value) else value
        names = columns.names if "intercept" in list(keys) else columns.labels
        value = in_order(value, names, name)
        if is_pandas(value) and value.ndim == 2:
            by_name = [is_labelled(axis, names) for axis in value.axes]
            if by_name[0] != by_name[1]:
                raise InputError(
                    f"{name} must have the weights' names on both axes, or on neither."
                )
            value = in_order(value.T, names, name).T
    array = numbers(value, name, infinite=True)
    if array.ndim == 0 and ndim == 1:
        array = np.full(d, array)
    if array.shape not in ((p,) * ndim, (d,) * ndim):
        each = "a row and a column" if ndim == 2 else "one entry"
        fewer = ", or for all but the intercept" if p > d else ""
        raise InputError(
            f"{name} has shape {array.shape}. "
            f"Give {each} for each of {listed(columns.names)}{fewer}."
        )
    if len(array) < p:
        array = np.pad(array, (1, 0))
        array[(0,) * ndim] = default
    return array


def _isotropic(prior: GaussianPrior, s: Scale) -> GaussianPrior:
    return replace(prior, scale=s, flat=prior.flat | (s == np.inf))


def _independent(prior: GaussianPrior, sds: Array, name: str) -> GaussianPrior:
    flat = sds == np.inf
    if not np.all(sds[~flat] >= 1 / MAGNITUDE):
        raise InputError(f"{name} has {sds.min():g}. Each sd must be positive, or inf for flat.")
    return _isotropic(prior, np.inf) if flat.all() else replace(prior, flat=flat, sds=sds[~flat])


def _from_penalty(
    prior: GaussianPrior, columns: Columns, penalty: Any, sigma: float
) -> GaussianPrior:
    """N(0, σ²Λ⁻¹)."""
    prior = replace(prior, scale=sigma)
    if is_plain(penalty):
        is_zero = not isinstance(penalty, bool) and penalty == 0
        return _isotropic(prior, np.inf if is_zero else sigma / positive(penalty, "penalty") ** 0.5)
    values = _per_weight(penalty, columns, "penalty", 0.0, 1 + is_matrix(penalty))
    values = numbers(values, "penalty")
    diagonal = np.diag(values) if values.ndim == 2 else values
    if (diagonal < 0).any():
        raise InputError(f"penalty has {diagonal.min():g} for a weight. None may be negative.")
    if np.count_nonzero(values) == np.count_nonzero(diagonal):
        with np.errstate(divide="ignore"):
            return _independent(prior, diagonal**-0.5, "penalty")
    flat = diagonal == 0
    matrix, nullity = _symmetric(values, flat, "penalty", "semi-definite")
    return replace(prior, flat=flat, precision=matrix, nullity=nullity)


def _from_covariance(prior: GaussianPrior, cov: Array) -> GaussianPrior:
    flat = np.diag(cov) == np.inf
    if flat.all() and np.count_nonzero(cov) == len(cov):
        return _isotropic(prior, np.inf)
    cov = numbers(np.where(np.diag(flat), 0.0, cov), "prior_cov")
    matrix, nullity = _symmetric(cov, flat, "prior_cov", "definite")
    if nullity:
        raise InputError(
            "prior_cov is singular, not positive definite: it would fix a combination of the "
            "weights. Add a little to its diagonal."
        )
    return replace(prior, flat=flat, cov=matrix)


def _symmetric(full: Array, flat: Any, name: str, kind: str) -> tuple[Array, int]:
    """The matrix without its flat weights, and its nullity, judged on a unit diagonal."""
    matrix, fault = full[np.ix_(~flat, ~flat)], f"{name} is not positive {kind}"
    if np.count_nonzero(matrix) < np.count_nonzero(full):
        raise InputError(
            f"{fault}: a flat weight must have zeros in the rest of its row and column."
        )
    if np.diag(matrix).min() <= 0:
        raise InputError(f"{fault}: its diagonal has {np.diag(matrix).min():g}.")
    units = np.sqrt(np.diag(matrix))
    scaled = matrix / units / units[:, None]
    if np.abs(scaled - scaled.T).max() > 1e-8:  # a computed inverse is symmetric only to rounding
        raise InputError(f"{name} is not symmetric. Give the matrix itself, not a factor of it.")
    values = eigvalsh((scaled + scaled.T) / 2)
    rounding = 4 * len(values) * EPS * values[-1]
    if values[0] < -rounding:
        raise InputError(f"{fault}: it has a negative eigenvalue.")
    return (matrix + matrix.T) / 2, int(np.sum(values <= rounding))
