"""Choose the hyperparameters σ, s and λ: take those that were given, and estimate the rest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.arguments import PerWeight, PriorWidth, is_plain, prior_family, read_assumptions
from bayes_linreg.assumptions import Assumptions, GaussianPrior, LaplacePrior, Scale, Scales
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import positive, scales
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.cross_validation import METHODS, CrossValidation, cross_validate
from bayes_linreg.exact.evidence import best_scales
from bayes_linreg.exact.lasso import lasso

SCALES = "noise_sd", "prior_sd", "penalty"
ORIGINS = {
    "given": "given",
    "example": "the example's own",
    "evidence": "maximising the evidence",
    "residuals": "the lasso's residuals",
    "implied": "the other two",
    "weak": "the weak prior",
} | METHODS
DEFAULT_FOLDS = 5


class Hyperparameters(NamedTuple):
    """The assumptions, and how their hyperparameters were chosen."""

    assumptions: Assumptions
    origins: tuple[str, ...]  # where each of SCALES came from: a key of ORIGINS
    selection: CrossValidation | None = None
    notes: tuple[str, ...] = ()


def choose_hyperparameters(
    data: Dataset,
    noise_sd: Scale | None,
    prior_sd: PriorWidth | None,
    *,
    penalty: PerWeight | None,
    prior: str,
    prior_mean: PerWeight | None,
    prior_cov: PerWeight | None,
    select: str | None,
    folds: ArrayLike,
    seed: int,
) -> Hyperparameters:
    """Turn the arguments of `fit` into assumptions, estimating any scale that they leave out."""
    prior = prior_family(prior)
    methods = [*METHODS, "evidence"]
    if select is not None and (not isinstance(select, str) or select not in methods):
        raise unknown("select", select, methods)
    values = zip(SCALES, (noise_sd, prior_sd, penalty), strict=True)
    given: dict[str, Any] = {name: value for name, value in values if value is not None}

    # Only plain ridge and the plain lasso may leave a scale out.
    shaped = prior == "weak" or prior_mean is not None or prior_cov is not None
    if is_plain(*given.values()) and not (shaped or prior_sd == np.inf or penalty == 0):
        chosen = _estimate(data, given, prior, select, folds, seed)
    elif select:
        raise InputError(
            "select (--select) chooses one penalty for a prior N(0, s²I) with known scales, "
            "and these arguments state another prior. Leave it out."
        )
    else:
        assumptions = read_assumptions(
            data, **given, prior=prior, prior_mean=prior_mean, prior_cov=prior_cov
        )
        origins = dict.fromkeys(SCALES, "weak" if prior == "weak" else "implied")
        origins |= dict.fromkeys(given, "given")
        if prior_cov is not None:
            origins["prior_sd"] = "given"
        chosen = Hyperparameters(assumptions, tuple(origins.values()))

    if select != "kfold" and not (np.isscalar(folds) and folds == DEFAULT_FOLDS):
        return chosen._replace(notes=('folds was not used: it applies only to select="kfold".',))
    return chosen


def _estimate(
    data: Dataset,
    given: dict[str, Any],
    prior: str,
    select: str | None,
    folds: ArrayLike,
    seed: int,
) -> Hyperparameters:
    """σ and s as numbers. Any two of σ, s and λ fix the third, so two origins are enough."""
    if select and (len(given) > 1 or ("penalty" in given and select != "evidence")):
        raise InputError(
            f"select (--select) chooses the penalty, which {' and '.join(given)} would "
            "fix. Leave one of them out."
        )
    if prior == "laplace" and not data.columns.labels:
        raise InputError("A Laplace prior needs a column to act on. Add one.")
    values = dict(given)
    origins = dict.fromkeys(given, "given")

    selection = None
    if select and select != "evidence":
        estimator = "lasso" if prior == "laplace" and select in ("kfold", "holdout") else "ridge"
        if select != "kfold":
            folds = DEFAULT_FOLDS
        selection = cross_validate(data, method=select, folds=folds, seed=seed, estimator=estimator)
        values["penalty"] = selection.best
        origins["penalty"] = select

    for name, own in ("noise_sd", data.noise_sd), ("prior_sd", data.prior_sd):
        if own and name not in origins and len(origins) < 2 and select != "evidence":
            values[name] = own
            origins[name] = "example"

    if selection and selection.estimator == "lasso":
        sigma, s = _lasso_scales(data, **values)
        method = "residuals"
    else:
        sigma, s = best_scales(data, **values)
        method = "evidence"
    for name in "noise_sd", "prior_sd":
        if name not in origins and len(origins) < 2:
            origins[name] = method

    family = LaplacePrior if prior == "laplace" else GaussianPrior
    assumptions = Assumptions(sigma, family.of(data.columns, s))
    in_order = tuple(origins.get(name, "implied") for name in SCALES)
    return Hyperparameters(assumptions, in_order, selection)


def _lasso_scales(
    data: Dataset, penalty: float, noise_sd: float | None = None, prior_sd: float | None = None
) -> Scales:
    """σ and s whose 2√2·σ²/s is the lasso's penalty. With neither given, residuals estimate σ."""
    ratio = penalty / 8**0.5  # σ²/s
    if prior_sd is not None:
        return Scales(*scales((ratio * positive(prior_sd, "prior_sd")) ** 0.5, prior_sd))
    if noise_sd is None:
        w = lasso(data, penalty)
        dof = data.factor.free_rows - int(np.count_nonzero(w[data.columns.penalised]))
        residual_norm = float(norms(data.factor.residuals(w)))
        if dof < 1 or not residual_norm:
            raise InputError(
                "The chosen lasso leaves no residuals from which to estimate σ. "
                "Give noise_sd (--noise-sd)."
            )
        noise_sd = residual_norm / dof**0.5
    sigma = positive(noise_sd, "noise_sd")
    return Scales(*scales(sigma, sigma * (sigma / ratio)))
