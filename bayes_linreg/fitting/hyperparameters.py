"""Settle the assumptions: take what was given, and estimate any scale that was not."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.arguments import is_plain, prior_family, read_assumptions
from bayes_linreg.assumptions import Assumptions, LaplacePrior
from bayes_linreg.data.dataset import Dataset, dataset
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


class Settled(NamedTuple):
    assumptions: Assumptions
    origins: tuple[str, ...]  # where each of SCALES came from: a key of ORIGINS
    selection: CrossValidation | None = None
    notes: tuple[str, ...] = ()


def settle(
    data: Dataset,
    noise_sd: Any = None,
    prior_sd: Any = None,
    *,
    penalty: Any = None,
    prior: str = "normal",
    prior_mean: Any = None,
    prior_cov: Any = None,
    select: str | None = None,
    folds: Any = 5,
    seed: int = 0,
) -> Settled:
    """The arguments are those of `fit`."""
    data, prior = dataset(data), prior_family(prior)
    if select is not None and (not isinstance(select, str) or select not in (*METHODS, "evidence")):
        raise unknown("select", select, [*METHODS, "evidence"])
    values = dict(zip(SCALES, (noise_sd, prior_sd, penalty), strict=True))
    given = {name: value for name, value in values.items() if value is not None}
    is_flat = is_plain(prior_sd) and is_plain(penalty) and (prior_sd == np.inf or penalty == 0)
    shaped = prior == "weak" or prior_mean is not None or prior_cov is not None or is_flat
    if shaped or not all(map(is_plain, given.values())):
        if select:
            raise InputError(
                "select (--select) chooses one penalty for a prior N(0, s²I) with known scales, "
                "and these arguments state another prior. Leave it out."
            )
        assumptions = read_assumptions(
            data, **values, prior=prior, prior_mean=prior_mean, prior_cov=prior_cov
        )
        origins = dict.fromkeys([*given, *([] if prior_cov is None else ["prior_sd"])], "given")
        default = "weak" if prior == "weak" else "implied"
        settled = Settled(assumptions, tuple(origins.get(name, default) for name in SCALES))
    else:
        settled = _estimate(data, given, prior, select, folds, seed)
    if select != "kfold" and not (np.isscalar(folds) and folds == 5):
        return settled._replace(notes=('folds was not used: it applies only to select="kfold".',))
    return settled


def _estimate(
    data: Dataset, values: dict[str, Any], prior: str, select: str | None, folds: Any, seed: int
) -> Settled:
    """σ and s as numbers. Any two of σ, s and λ fix the third."""
    origins, selection = dict.fromkeys(values, "given"), None
    if select and (len(values) > 1 or ("penalty" in values and select != "evidence")):
        raise InputError(
            f"select (--select) chooses the penalty, which {' and '.join(values)} would "
            "fix. Leave one of them out."
        )
    if prior == "laplace" and not data.columns.labels:
        raise InputError("A Laplace prior needs a column to act on. Add one.")
    if select and select != "evidence":
        estimator = "lasso" if prior == "laplace" and select in ("kfold", "holdout") else "ridge"
        folds = folds if select == "kfold" else 5
        selection = cross_validate(data, method=select, folds=folds, seed=seed, estimator=estimator)
        origins["penalty"] = select
    for name, own in ("noise_sd", data.noise_sd), ("prior_sd", data.prior_sd):
        if own and name not in origins and len(origins) < 2 and select != "evidence":
            values[name], origins[name] = own, "example"

    if selection and selection.estimator == "lasso":
        sigma, s = _lasso_scales(data, selection.best, **values)
        method = "residuals"
    else:
        sigma, s = best_scales(data, **values, **({"penalty": selection.best} if selection else {}))
        method = "evidence"
    for name in "noise_sd", "prior_sd":
        if name not in origins and len(origins) < 2:
            origins[name] = method
    assumptions = Assumptions.ridge(data.columns, sigma, s)
    if prior == "laplace":
        assumptions = Assumptions(sigma, LaplacePrior.of(data.columns, s))
    return Settled(assumptions, tuple(origins.get(name, "implied") for name in SCALES), selection)


def _lasso_scales(
    data: Dataset, l1_penalty: float, noise_sd: Any = None, prior_sd: Any = None
) -> tuple[float, float]:
    """σ and s with 2√2·σ²/s = `l1_penalty`. If neither is given, the residuals estimate σ."""
    ratio = l1_penalty / 8**0.5  # σ²/s
    if prior_sd is not None:
        return scales((ratio * positive(prior_sd, "prior_sd")) ** 0.5, prior_sd)
    if noise_sd is None:
        w = lasso(data, l1_penalty)
        dof = data.factor.free_rows - int(np.count_nonzero(w[data.columns.penalised]))
        noise_sd = float(norms(data.factor.residuals(w))) / max(dof, 1) ** 0.5
        if dof < 1 or not noise_sd:
            raise InputError(
                "The chosen lasso leaves no residuals from which to estimate σ. "
                "Give noise_sd (--noise-sd)."
            )
    sigma = positive(noise_sd, "noise_sd")
    return scales(sigma, sigma * (sigma / ratio))
