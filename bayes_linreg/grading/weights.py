"""Are these numbers the posterior mean? If not, what are they?"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array, flag, is_pandas, numbers
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.row_space import rounding_level
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.fit import fit as fit_model
from bayes_linreg.fitting.result import Fit
from bayes_linreg.grading.mistakes import hint
from bayes_linreg.grading.parameters import usual_meanings
from bayes_linreg.grading.verdict import Verdict
from bayes_linreg.grading.weight_causes import Implied, Search

SOLVER_ERROR = 1e-6  # what an optimiser or the normal equations may leave, relative to the weights
SAME_PENALTY = 1e-3
SMALL_GAP = 0.1  # in posterior sds: three Monte Carlo errors of the mean of 1,000 draws


@dataclass(frozen=True, repr=False)
class WeightsCheck(Verdict):
    """`implied_penalty` is None if no λ gives the weights, or they cannot tell which."""

    correct: bool
    message: str
    implied_penalty: float | None = None


def check_weights(
    w: Any,
    data: Dataset,
    noise_sd: Any = None,
    prior_sd: Any = None,
    *,
    penalty: Any = None,
    prior: str = "normal",
    prior_mean: Any = None,
    prior_cov: Any = None,
    hints: bool = False,
) -> WeightsCheck:
    """Say whether w is the posterior mean, or else which penalty, convention or mistake it fits.

    The priors are those of `fit`. Under a Laplace prior, w should be the mode: the lasso. An
    intercept goes first, or may be left out. A dict, Series or DataFrame is matched by name.
    Rounded numbers are judged to the digits that they have, of which it takes three to pass. With
    `hints`, the message keeps the answer back.
    """
    general = {"prior": prior, "prior_mean": prior_mean, "prior_cov": prior_cov}
    fit = fit_model(data, noise_sd, prior_sd, penalty=penalty, **general)
    w, note = read_weights(w, data)
    with np.errstate(all="ignore"):  # a misfit that overflows is still a misfit
        result = _judge(w, fit, flag(hints, "hints"))
    if penalty is None and "evidence" in fit.origins:
        note += " A scale that you did not give was chosen to maximise the evidence."
    return replace(result, message=result.message + note)


def _target(fit: Fit) -> tuple[Array, str]:
    if not fit.posterior:
        return fit.centre, "the lasso's weights"
    if np.isfinite(fit.posterior.mean).all():
        return fit.posterior.mean, "the posterior mean"
    return fit.centre, "the posterior's centre (it has no mean)"


def _judge(w: Array, fit: Fit, hints: bool) -> WeightsCheck:
    (right, noun), (tight, loose) = _target(fit), _tolerances(w, fit)
    search, own = Search(w, loose, fit), None
    if len(w) <= len(right):
        # A weak prior moves the weights by less than a solver may err. So first ask whether they
        # are some other penalty's solution down to the last digits.
        exact, rough = search.path.implied(w, tight), search.path.implied(w, loose)
        other_penalty = search.on_path and exact and not exact.allows(search.lam, SAME_PENALTY)
        if (search.matches(right) and not other_penalty) or _ties_with_lasso(search):
            return _passed(search, (exact or rough) if search.is_ridge else None)
        own = exact or (None if rough and search.on_path and rough.allows(search.lam) else rough)

    head = f"These are not {noun}."
    causes = search.causes(own) if w.any() else []
    if (not causes or figures(w) < 3) and (clue := _coarse(w, right, noun)):
        return WeightsCheck(False, clue)
    small = _small_gap(search, right)
    if not causes:
        details = _unexplained(search, right, hints)
        return WeightsCheck(False, " ".join(filter(None, [head, small, details])))

    texts = list(dict.fromkeys(hint(cause.name) if hints else cause.message for cause in causes))
    message = f"{head} {' Another cause fits as well. '.join(texts[:3])}"
    if not hints and (factor := _factor(search, right)):
        message += f" {factor}"
    if all(cause.fitted for cause in causes) and (len(w) == 1 or (len(w) < 4 and figures(w) < 7)):
        few = "A single number" if len(w) == 1 else "So few digits"
        message += f" {few} can fit a penalty by accident. {small}".rstrip()
    penalties = {cause.penalty for cause in causes}
    return WeightsCheck(False, message, causes[0].penalty if len(penalties) == 1 else None)


def _tolerances(w: Array, fit: Fit) -> tuple[Array, Array]:
    """How far each number may lie off: from rounding alone, and from an ordinary solver too."""
    gaussian, factor = fit.gaussian, fit.data.factor
    d, root_penalty = factor.n_columns, np.sqrt(gaussian.penalty or 0.0)
    seen = norms(factor.R)
    at_least = gaussian.assumptions.scales.sigma / gaussian.sd[fit.data.columns.penalised]
    lengths = np.maximum(np.hypot(seen, root_penalty), at_least)
    # A weight's error goes with the largest term of the fit, not with its own size.
    slopes = np.abs(w[len(w) - d :])
    size = np.minimum((lengths * slopes).max(initial=0) / lengths, slopes.max(initial=0))
    noise = rounding_level(factor) * factor.lengths[-1] / lengths * (seen / lengths)
    if len(w) > d:
        typical = factor.lengths / np.sqrt(factor.total_weight)
        size = np.append(abs(w[0]) + typical[:-1] @ size, size)
        noise = np.append(rounding_level(factor) * typical[-1], noise)

    # Collinearity magnifies rounding by the variance inflation factor, taken in the row space.
    found = spectrum(factor)
    reach = norms(found.V / np.hypot(found.singular, root_penalty), axis=1)
    inflation = np.max((lengths * reach) ** 2, initial=1)
    unavoidable, allowed = min(rounding_level(factor) * inflation, SOLVER_ERROR), SOLVER_ERROR
    if is_float32(w):
        unavoidable = allowed = min(1e-6 * inflation, 1e-4)
    printed = rounding(w, 3 if figures(w) == 3 else 4) + noise + np.finfo(float).tiny
    return printed + unavoidable * size, printed + allowed * size


def _ties_with_lasso(search: Search) -> bool:
    """On dependent columns, all weights with the lasso's fitted values and ‖w‖₁ are as good."""
    fit, w, tolerance = search.fit, search.w, search.tolerance
    if fit.posterior or fit.ml.unique:
        return False
    R, d = fit.data.factor.R, fit.data.factor.n_columns
    if len(w) > d and abs(w[0] - fit.data.factor.with_intercept(w[1:])[0]) > (
        tolerance @ np.abs(np.append(1, fit.data.factor.x_mean))
    ):
        return False
    w, right, tolerance = w[-d:], fit.centre[-d:], tolerance[-d:]
    same_fit = np.all(np.abs(R @ (w - right)) <= np.abs(R) @ tolerance)
    return bool(same_fit and abs(np.abs(w).sum() - np.abs(right).sum()) <= tolerance.sum())


def _passed(search: Search, penalties: Implied | None) -> WeightsCheck:
    w, fit = search.w, search.fit
    digits = f", to the {figures(w)} figures given" if 3 <= figures(w) <= 9 else ""
    ridge = f": ridge with λ = σ²/s² = {search.lam:.6g}" if search.is_ridge else ""
    message = f"These are {_target(fit)[1]}{digits}{ridge}."
    if len(w) < len(fit.names):
        message += " The intercept was not given, and so not checked."
    if penalties and not penalties.sharp and search.lam:
        message += f" But they cannot tell the penalty: {penalties} gives the same digits."
        return WeightsCheck(True, message)
    if penalties and penalties.high > 1.005 * penalties.low > 0:
        message += f" They tell the penalty only roughly: {penalties} gives the same digits."
    return WeightsCheck(True, message, search.lam if search.is_ridge else None)


def _coarse(w: Array, right: Array, noun: str) -> str:
    if not w.any():
        return f"These are all zero, and so not {noun}."
    if len(w) > len(right) or np.any(np.abs(w - right[-len(w) :]) > rounding(w, 1)):
        return ""
    return (
        f"These could be {noun}, rounded, but with {counted(figures(w), 'figure')} they could be "
        "much else. Give four or more."
    )


def _small_gap(search: Search, right: Array) -> str:
    w, fit = search.w, search.fit
    if len(w) > len(right):
        return ""
    gaps = w - right[-len(w) :]
    # Correlated weights can each be near, and yet fit the data quite differently.
    design = fit.data.factor.design if len(w) == len(right) else fit.data.factor.R
    moved = norms(design @ gaps) - norms(np.abs(design) @ search.tolerance)
    largest = np.max(np.abs(gaps) / fit.spread[-len(w) :])
    if not (largest <= SMALL_GAP and moved <= 3 * SMALL_GAP * search.scales[0] * len(w) ** 0.5):
        return ""
    return (
        f"But they are within {largest:.2g} posterior sds, and sampling error or a solver's "
        "tolerance leaves a gap this small. If they are a mean of draws, give the draws to "
        "check_draws. If a solver found them, tighten its tolerance (tol in scikit-learn, thresh "
        "in glmnet) and try again."
    )


def _factor(search: Search, right: Array) -> str:
    """Each number confines a common factor to an interval, and the intervals must overlap."""
    w, tolerance = search.w, search.tolerance
    if not 1 < len(w) <= len(right):
        return ""
    low, high = np.sort(np.array([w - tolerance, w + tolerance]) / right[-len(w) :], axis=0)
    factor = (low.max() + high.min()) / 2
    if not (low.max() <= high.min() and abs(factor - 1) > 1e-3):
        return ""
    return f"They are the {'mean' if search.fit.posterior else 'mode'} times {factor:.4g}."


def _unexplained(search: Search, right: Array, hints: bool) -> str:
    w, fit = search.w, search.fit
    if len(w) > len(right):
        return (
            "There is one number too many. If it is an intercept, put it first and build the "
            "Dataset with intercept=True."
        )
    right, sd, names = right[-len(w) :], fit.spread[-len(w) :], fit.names[-len(w) :]
    if len(w) > 1 and search.matches(np.roll(right, -1)):
        return f"They are right in another order: {names[0]!r} goes first, not last."
    unknown = "No penalty, intercept treatment, scaling or known mistake gives them exactly."
    if hints:
        return unknown
    off = np.abs(w - right) > search.tolerance
    worst = int(np.argmax(np.where(off, np.abs(w - right) / sd, -1)))
    return _factor(search, right) or (
        f"{unknown} {'All agree but' if off.sum() == 1 < len(w) else 'Furthest off is'} "
        f"{names[worst]!r}: {w[worst]:.7g} in place of {right[worst]:.7g}, a gap of "
        f"{abs(w[worst] - right[worst]) / sd[worst]:.2g} posterior sds."
    )


SCALES = {"noise_sd", "noise_variance", "prior_sd", "prior_variance", "penalty"}


def read_weights(w: Any, data: Dataset) -> tuple[Array, str]:
    """One weight a column, after an intercept if there is a number to spare, and any note."""
    labels, note = data.columns.labels, ""
    if is_pandas(w) and w.ndim == 2 and 1 in w.shape:
        w = w.iloc[:, 0] if w.shape[1] == 1 else w.iloc[0]
    if isinstance(w, Mapping) or (is_pandas(w) and w.ndim == 1):
        w, note = _by_name([str(key) for key, _ in w.items()], [v for _, v in w.items()], data)
    array = numbers(w, "w")
    if array.squeeze().ndim > 1 or not array.size or array.size - len(labels) not in (0, 1):
        raise InputError(
            f"w has shape {array.shape}, but the data have {counted(len(labels), 'column')}. "
            f"Give one weight for each of {listed(data.names)}."
        )
    return array.ravel(), note


def _by_name(keys: list[str], values: list[Any], data: Dataset) -> tuple[list[Any], str]:
    labels = data.columns.labels
    if not set(labels) <= set(keys):  # ArviZ writes w[bmi]
        inner = [re.sub(r"^\w+\[(.*)\]$", r"\1", key) for key in keys]
        keys = inner if set(labels) <= set(inner) else keys
    if not set(labels) <= set(keys):
        pairs = zip(reversed(keys), reversed(labels), strict=False)
        if data.columns.named and any(key != label and key in labels for key, label in pairs):
            raise InputError(
                f"w is labelled {listed(keys)}, but the columns are {listed(labels)}. "
                "Rename its entries, or pass an array to match by position."
            )
        return values, ""
    place = {label: j for j, label in enumerate(labels)}
    others = [key for key in keys if key not in place]
    # PyMC and Stan end the names of their own variables in two underscores.
    intercepts = [key for key in others if key.casefold() == "intercept"] or [
        key for key in others if SCALES.isdisjoint(usual_meanings(key)[:1]) and key[-2:] != "__"
    ]
    left_out = [key for key in others if key not in intercepts]
    order = sorted(range(len(keys)), key=lambda i: place.get(keys[i], -1))
    order = [i for i in order if keys[i] not in left_out]
    note = f" Left out, as not weights: {listed(left_out)}." if left_out else ""
    if intercepts and intercepts[0].casefold() != "intercept":
        note += f" The entry {intercepts[0]!r} was taken for the intercept."
    return [values[i] for i in order], note


def figures(w: Array) -> int:
    """The most significant figures that any of the numbers has."""
    return max(len(_decimal(value).as_tuple().digits) for value in w)


def rounding(w: Array, least_figures: int) -> Array:
    """How far printing may have moved each number.

    A printout keeps so many figures, or so many decimals, or mixes the two as statsmodels does.
    Trailing zeros leave no trace, so the longest number tells how many were kept.
    """
    written = [_decimal(value) for value in w]
    first = np.array([number.adjusted() for number in written], dtype=np.float64)
    last = np.array([number.as_tuple().exponent for number in written], dtype=np.float64)
    by_figures = np.maximum(first + 1 - max(figures(w), least_figures), np.minimum(last, first - 3))
    by_decimals = min(last.min(), 0) if figures(w) >= least_figures else -np.inf
    return 0.5 * 10 ** np.maximum(np.where(w == 0, -np.inf, by_figures), by_decimals)


def is_float32(w: Array) -> bool:
    """Whether the numbers were held in float32. Short ones, like 0.125, prove nothing."""
    return figures(w) > 9 and bool(np.all(w.astype(np.float32) == w))


def _decimal(value: float) -> Decimal:
    return Decimal(repr(float(value))).normalize()
