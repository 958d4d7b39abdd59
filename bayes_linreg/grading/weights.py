"""`check_weights`: are these numbers the posterior mean, and if not, what are they?

This file reads the numbers, decides how far each may lie off, and writes the mark.
`weight_causes.py` searches for what would explain wrong ones.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.data.columns import in_order
from bayes_linreg.data.dataset import Dataset, takes_dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array, flag, is_pandas, numbers
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.row_space import rounding_level
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.fit import fit as fit_model
from bayes_linreg.fitting.result import Fit
from bayes_linreg.grading.mistakes import hint
from bayes_linreg.grading.parameters import usage
from bayes_linreg.grading.verdict import WeightsCheck, sentences
from bayes_linreg.grading.weight_causes import Cause, CauseSearch, PenaltyRange

SOLVER_ERROR = 1e-6  # what an optimiser or the normal equations may leave, relative to the weights
FLOAT32_ERROR = 1e-6  # about ten roundings in float32, before collinearity magnifies them
MOST_FLOAT32_ERROR = 1e-4
SAME_RATIO = 1e-3  # a penalty or a factor this near the right one is not named as a cause
ROUGH_PENALTY = 1.005  # a range of λ wider than this ratio is worth a mention
SMALL_GAP = 0.1  # in posterior sds: three Monte Carlo errors of the mean of 1,000 draws
LEAST_FIGURES = 3  # fewer cannot pass
MOST_PRINTED_FIGURES = 9  # numbers with more were not copied from a printout
MOST_CAUSES = 3  # in one message
SCALES = {"noise_sd", "noise_variance", "prior_sd", "prior_variance", "penalty"}


@takes_dataset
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
    """Say whether weights are the posterior mean and, if they are not, what they are.

    Wrong weights are compared with ridge at every other penalty, with other treatments of the
    intercept and of the columns' scales, with the mistakes that ``check_formula`` knows, and with
    the lasso and the joint mode. Causes that have the right λ are preferred, and up to three are
    given. With more than 300 columns, the known mistakes are not tried.

    Parameters
    ----------
    w : array_like, dict, Series or DataFrame
        One weight for each column. An intercept goes first, or may be left out. A dict, a Series,
        or a DataFrame of one row or column is matched by name, and the message says what became
        of any other key.
    data : Dataset
        The data to which the weights were fitted.
    noise_sd : float or distribution, optional
        The noise's standard deviation σ, or a prior for it, as in ``fit``.
    prior_sd : float, array_like or distribution, optional
        The prior's standard deviation s, or a prior for it, as in ``fit``. A scale that is not
        determined by the other arguments is chosen to maximise the evidence.
    penalty : float, optional
        The ridge penalty λ = σ²/s², in place of one of the two scales.
    prior : str, default "normal"
        The kind of prior, as in ``fit``. Under ``"laplace"``, the weights should be the
        posterior's mode, which is the lasso.
    prior_mean : array_like, optional
        The prior's mean, if it is not zero.
    prior_cov : array_like, optional
        The prior's covariance matrix, in place of ``prior_sd``.
    hints : bool, default False
        If True, the message says where to look and does not give the right answer.

    Returns
    -------
    WeightsCheck
        The mark, with ``correct``, ``message`` and ``implied_penalty``.

    Raises
    ------
    InputError
        If the weights do not match the columns, or ``fit`` refuses the other arguments.

    Notes
    -----
    Rounded weights are judged to the digits that they have, and need three significant figures to
    pass. Weights at full precision may be off by 1e-6, unless they are exactly the solution for
    another penalty.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([[1, 0], [1, 1], [1, 2], [1, 3], [1, 5]], [1, 3, 2, 5, 7])
    >>> blr.check_weights([0.6486, 1.209], data, noise_sd=3, prior_sd=2).correct
    True

    These weights come from least squares, so they imply no penalty at all:

    >>> result = blr.check_weights([1.014, 1.176], data, noise_sd=3, prior_sd=2)
    >>> result.correct, float(result.implied_penalty)
    (False, 0.0)
    """
    fit = fit_model(
        data,
        noise_sd,
        prior_sd,
        penalty=penalty,
        prior=prior,
        prior_mean=prior_mean,
        prior_cov=prior_cov,
    )
    w, notes = _read_weights(w, data)
    with np.errstate(all="ignore"):  # an error that overflows is still an error
        result = _judge(w, fit, flag(hints, "hints"))
    if penalty is None and "evidence" in fit.origins:
        notes.append("A scale that you did not give was chosen to maximise the evidence.")
    return replace(result, message=sentences(result.message, *notes))


class _Target(NamedTuple):
    weights: Array
    noun: str


def _target(fit: Fit) -> _Target:
    if not fit.posterior:
        return _Target(fit.centre, "the lasso's weights")
    if np.isfinite(fit.posterior.mean).all():
        return _Target(fit.posterior.mean, "the posterior mean")
    return _Target(fit.centre, "the posterior's centre (it has no mean)")


def _judge(w: Array, fit: Fit, hints: bool) -> WeightsCheck:
    target = _target(fit)
    tolerances = _tolerances(w, fit)
    search = CauseSearch(w, tolerances.solver, fit)
    if len(w) > len(target.weights):
        return _failed(search, None, target, hints)

    # A weak prior moves the weights by less than a solver may err. So first ask whether they are
    # some other penalty's solution down to the last digits.
    exact = search.path.penalties_for(w, tolerances.rounding)
    rough = search.path.penalties_for(w, tolerances.solver)
    other_penalty = search.on_path and exact and not exact.allows(search.lam, SAME_RATIO)
    if (search.matches(target.weights) and not other_penalty) or _ties_with_lasso(search):
        return _passed(search, exact or rough, target)
    if rough and search.on_path and rough.allows(search.lam):
        return _failed(search, exact, target, hints)
    return _failed(search, exact or rough, target, hints)


def _ties_with_lasso(search: CauseSearch) -> bool:
    """On dependent columns, all weights with the lasso's fitted values and ‖w‖₁ are as good."""
    fit = search.fit
    if fit.posterior or fit.ml.unique:
        return False
    factor = fit.data.factor
    d = factor.n_columns
    slopes = search.w[-d:]
    if len(search.w) > d:
        allowed = search.tolerance @ np.abs(np.append(1, factor.x_mean))
        if abs(search.w[0] - factor.with_intercept(slopes)[0]) > allowed:
            return False
    right = fit.centre[-d:]
    tolerance = search.tolerance[-d:]
    same_fit = np.all(np.abs(factor.R @ (slopes - right)) <= np.abs(factor.R) @ tolerance)
    same_norm = abs(np.abs(slopes).sum() - np.abs(right).sum()) <= tolerance.sum()
    return bool(same_fit and same_norm)


# The message


def _passed(search: CauseSearch, penalties: PenaltyRange | None, target: _Target) -> WeightsCheck:
    message = f"These are {target.noun}"
    figures = _figures(search.w)
    if LEAST_FIGURES <= figures <= MOST_PRINTED_FIGURES:
        message += f", to the {figures} figures given"
    if search.is_ridge:
        message += f": ridge with λ = σ²/s² = {search.lam:.6g}"
    message += "."
    if len(search.w) < len(target.weights):
        message += " The intercept was not given, and so not checked."
    if not search.is_ridge:
        return WeightsCheck(True, message)
    if penalties and not penalties.sharp and search.lam:
        message += f" But they cannot tell the penalty: {penalties} gives the same digits."
        return WeightsCheck(True, message)
    if penalties and penalties.high > ROUGH_PENALTY * penalties.low > 0:
        message += f" They tell the penalty only roughly: {penalties} gives the same digits."
    return WeightsCheck(True, message, search.lam)


def _failed(
    search: CauseSearch, penalties: PenaltyRange | None, target: _Target, hints: bool
) -> WeightsCheck:
    """Explain wrong weights. `penalties` is a wrong range of λ at which our own fit gives them."""
    w = search.w
    if not w.any():
        return WeightsCheck(False, f"These are all zero, and so not {target.noun}.")
    head = f"These are not {target.noun}."
    causes = search.causes(penalties)
    if len(w) > len(target.weights):
        if causes:
            return _with_causes(head, causes, w, hints)
        advice = "If it is an intercept, put it first and build the Dataset with intercept=True."
        return WeightsCheck(False, f"{head} There is one number too many. {advice}")

    right = target.weights[-len(w) :]
    could_be_rounded = np.all(np.abs(w - right) <= _printing_error(w, least_figures=1))
    if could_be_rounded and (not causes or _figures(w) < LEAST_FIGURES):
        message = (
            f"These could be {target.noun}, rounded, but with {counted(_figures(w), 'figure')} "
            "they could be much else. Give four or more."
        )
        return WeightsCheck(False, message)
    small_gap = _small_gap(search, right)
    if causes:
        return _with_causes(head, causes, w, hints, _common_factor(search, right), small_gap)
    return WeightsCheck(False, sentences(head, small_gap, _unexplained(search, target, hints)))


def _with_causes(
    head: str, causes: list[Cause], w: Array, hints: bool, factor: str = "", small_gap: str = ""
) -> WeightsCheck:
    texts = [cause.message for cause in causes]
    if hints:
        texts = [hint(cause.name) for cause in causes]
    distinct = list(dict.fromkeys(texts))[:MOST_CAUSES]
    parts = [head, " Another cause fits as well. ".join(distinct)]
    if not hints:
        parts.append(factor)
    if all(cause.fitted for cause in causes):
        if len(w) == 1:
            parts += ["A single number can fit a penalty by accident.", small_gap]
        elif len(w) <= 3 and _figures(w) <= 6:
            parts += ["So few digits can fit a penalty by accident.", small_gap]
    penalties = {cause.penalty for cause in causes}
    implied = penalties.pop() if len(penalties) == 1 else None
    return WeightsCheck(False, sentences(*parts), implied)


def _small_gap(search: CauseSearch, right: Array) -> str:
    """Say so if the weights are as near as Monte Carlo error or a loose solver leaves them."""
    fit = search.fit
    gaps = search.w - right
    largest = np.max(np.abs(gaps) / fit.spread[-len(gaps) :])
    # Correlated weights can each be near, and yet fit the data quite differently.
    design = fit.data.factor.design if len(gaps) == len(fit.names) else fit.data.factor.R
    change_in_fit = norms(design @ gaps) - norms(np.abs(design) @ search.tolerance)
    allowed_change = 3 * SMALL_GAP * search.scales.sigma * len(gaps) ** 0.5
    if not (largest <= SMALL_GAP and change_in_fit <= allowed_change):
        return ""
    return (
        f"But they are within {largest:.2g} posterior sds, and sampling error or a solver's "
        "tolerance leaves a gap this small. If they are a mean of draws, give the draws to "
        "check_draws. If a solver found them, tighten its tolerance (tol in scikit-learn, thresh "
        "in glmnet) and try again."
    )


def _common_factor(search: CauseSearch, right: Array) -> str:
    """Say so if the weights are a multiple of the right ones."""
    if len(right) == 1:
        return ""
    # Each number confines the factor to an interval, and the intervals must overlap.
    ends = np.array([search.w - search.tolerance, search.w + search.tolerance]) / right
    low = ends.min(axis=0).max()
    high = ends.max(axis=0).min()
    factor = (low + high) / 2
    if not (low <= high and abs(factor - 1) > SAME_RATIO):
        return ""
    return f"They are the {'mean' if search.fit.posterior else 'mode'} times {factor:.4g}."


def _unexplained(search: CauseSearch, target: _Target, hints: bool) -> str:
    w = search.w
    right = target.weights[-len(w) :]
    names = search.fit.names[-len(w) :]
    if len(w) > 1 and search.matches(np.roll(right, -1)):
        return f"They are right in another order: {names[0]!r} goes first, not last."
    no_cause = "No penalty, intercept treatment, scaling or known mistake gives them exactly."
    if hints:
        return no_cause
    is_off = np.abs(w - right) > search.tolerance
    gaps = np.abs(w - right) / search.fit.spread[-len(w) :]
    worst = int(np.argmax(np.where(is_off, gaps, -1)))
    start = "All agree but" if is_off.sum() == 1 < len(w) else "Furthest off is"
    return _common_factor(search, right) or (
        f"{no_cause} {start} {names[worst]!r}: {w[worst]:.7g} in place of {right[worst]:.7g}, a "
        f"gap of {gaps[worst]:.2g} posterior sds."
    )


# How far each number may lie off


class _Tolerances(NamedTuple):
    rounding: Array  # from printing and floating point alone
    solver: Array  # from an ordinary solver too


def _tolerances(w: Array, fit: Fit) -> _Tolerances:
    gaussian = fit.gaussian
    factor = fit.data.factor
    d = factor.n_columns
    root_penalty = np.sqrt(gaussian.penalty or 0.0)
    column_norms = norms(factor.R)
    # The norm of each column once the prior is stacked under X as further rows.
    at_least = gaussian.assumptions.scales.sigma / gaussian.sd[fit.data.columns.penalised]
    stacked_norms = np.maximum(np.hypot(column_norms, root_penalty), at_least)

    # A weight's error goes with the largest term of the fit, not with its own size.
    slopes = np.abs(w[len(w) - d :])
    largest_term = (stacked_norms * slopes).max(initial=0)
    size = np.minimum(largest_term / stacked_norms, slopes.max(initial=0))
    # Rounding in y moves even a weight that should be zero.
    rounding = rounding_level(factor)
    floor = rounding * factor.lengths[-1] / stacked_norms * (column_norms / stacked_norms)
    if len(w) > d:  # the same two for the intercept
        typical = factor.lengths / np.sqrt(factor.total_weight)
        size = np.append(abs(w[0]) + typical[:-1] @ size, size)
        floor = np.append(rounding * typical[-1], floor)

    # Collinearity magnifies rounding by the variance inflation factor, taken in the row space.
    svd = spectrum(factor)
    sds = norms(svd.V / np.hypot(svd.singular, root_penalty), axis=1)
    inflation = np.max((stacked_norms * sds) ** 2, initial=1)
    unavoidable = min(rounding * inflation, SOLVER_ERROR)
    allowed = SOLVER_ERROR
    if _is_float32(w):
        unavoidable = allowed = min(FLOAT32_ERROR * inflation, MOST_FLOAT32_ERROR)

    # Numbers with one or two figures are held to four, so that they pass only if they are exact.
    least_figures = LEAST_FIGURES if _figures(w) == LEAST_FIGURES else 4
    base = _printing_error(w, least_figures) + floor + np.finfo(float).tiny
    return _Tolerances(base + unavoidable * size, base + allowed * size)


def _decimal(value: float) -> Decimal:
    return Decimal(repr(float(value))).normalize()


def _figures(w: Array) -> int:
    """Count the significant figures of the longest number."""
    return max(len(_decimal(value).as_tuple().digits) for value in w)


def _printing_error(w: Array, least_figures: int) -> Array:
    """Return how far printing may have moved each number.

    A printout keeps so many figures, or so many decimals, or mixes the two as statsmodels does.
    Trailing zeros leave no trace, so the longest number tells how many were kept.
    """
    written = [_decimal(value) for value in w]
    # The powers of ten of each number's first and last digits.
    first = np.array([number.adjusted() for number in written], dtype=np.float64)
    last = np.array([number.as_tuple().exponent for number in written], dtype=np.float64)
    kept = first + 1 - max(_figures(w), least_figures)
    kept = np.maximum(kept, np.minimum(last, first - 3))  # a shorter number may have kept four
    kept[w == 0] = -np.inf
    if _figures(w) >= least_figures:
        kept = np.maximum(kept, min(last.min(), 0))  # all may have kept the same decimals
    return 0.5 * 10**kept


def _is_float32(w: Array) -> bool:
    """Say whether the numbers were held in float32. Short ones, like 0.125, prove nothing."""
    return _figures(w) > MOST_PRINTED_FIGURES and bool(np.all(w.astype(np.float32) == w))


# Reading the numbers


def _read_weights(w: Any, data: Dataset) -> tuple[Array, list[str]]:
    """Return a weight for each column, after any intercept, and notes on how they were read."""
    if is_pandas(w) and w.ndim == 2 and 1 in w.shape:
        w = w.squeeze(axis=1 if w.shape[1] == 1 else 0)
    notes: list[str] = []
    if isinstance(w, Mapping) or (is_pandas(w) and w.ndim == 1):
        w, notes = _by_name(w, data)
    array = numbers(w, "w")
    d = len(data.columns.labels)
    if array.squeeze().ndim > 1 or not array.size or array.size not in (d, d + 1):
        raise InputError(
            f"w has shape {array.shape}, but the data have {counted(d, 'column')}. "
            f"Give one weight for each of {listed(data.names)}."
        )
    return array.ravel(), notes


def _by_name(w: Any, data: Dataset) -> tuple[list[Any], list[str]]:
    """Pick the weights out of a dict or a Series, which may hold other things too."""
    labels = data.columns.labels
    known = set(labels)
    keys = [str(key) for key, _ in w.items()]
    values = [value for _, value in w.items()]
    if not known <= set(keys):
        inner = [re.sub(r"^\w+\[(.*)\]$", r"\1", key) for key in keys]  # ArviZ writes w[bmi]
        if not known <= set(inner):
            _require_same_positions(keys, data)
            return values, []
        keys = inner

    others = [key for key in keys if key not in known]
    intercepts = [key for key in others if key.casefold() == "intercept"]
    guessed = not intercepts
    if guessed:
        intercepts = [key for key in others if _could_be_intercept(key)]
    left_out = [key for key in others if key not in intercepts]
    notes = []
    if left_out:
        notes.append(f"Left out, as not weights: {listed(left_out)}.")
    if guessed and intercepts:
        notes.append(f"The entry {intercepts[0]!r} was taken for the intercept.")

    weights = {key: value for key, value in zip(keys, values, strict=True) if key not in left_out}
    if len(weights) + len(left_out) < len(keys):
        raise InputError(f"w is labelled {listed(keys)}, but each weight is needed once.")
    return in_order(weights, [*intercepts, *labels], "w"), notes


def _could_be_intercept(key: str) -> bool:
    # PyMC and Stan end the names of their own variables in two underscores.
    return SCALES.isdisjoint(usage(key).meanings[:1]) and not key.endswith("__")


def _require_same_positions(keys: list[str], data: Dataset) -> None:
    """Refuse to match by position if some key is the name of a column in another position."""
    labels = data.columns.labels
    pairs = zip(reversed(keys), reversed(labels), strict=False)
    if data.columns.named and any(key != label and key in labels for key, label in pairs):
        raise InputError(
            f"w is labelled {listed(keys)}, but the columns are {listed(labels)}. "
            "Rename its entries, or pass an array to match by position."
        )
