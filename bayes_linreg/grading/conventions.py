"""Other ways to treat the intercept and the columns. Each is our formula on a changed problem."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.columns import CENTRED, PREPROCESSINGS, Preprocessing
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.grading.problems import Problem, Step


class Convention(NamedTuple):
    name: str  # the variants of one convention share a name
    description: str  # completes "a ridge solution"
    steps: tuple[Step, ...]
    reporting: bool  # whether it differs from another only in how the mean is reported

    def apply(self, p: Problem) -> Problem:
        return reduce(lambda problem, step: step(problem), self.steps, p)


def conventions(intercept: bool = False) -> Iterator[Convention]:
    """All but ours, the likeliest first. They apply to X without the `intercept` that ours has."""

    def entry(name: str, description: str, *steps: Step, reporting: bool = False) -> Convention:
        return Convention(name, description, steps, reporting)

    centred_X, last = partial(_preprocessed, way=CENTRED), partial(add_ones, last=True)
    penalised, penalised_last = partial(add_ones, free=False), partial(last, free=False)
    name, free = "unpenalised-intercept", "an unpenalised intercept"
    if intercept:
        yield entry("added-intercept", "with the intercept penalised too", penalised)
        yield entry("no-intercept", "with no intercept")
    else:
        yield entry(name, f"with the constant column as {free}", _constant_free)
        yield entry(name, f"with {free} added", add_ones)
        yield entry(name, f"with {free}, removed by centring", centred_X, _centred_y)
        yield entry(name, "with the first weight unpenalised", lambda p: replace(p, free=(0,)))
        yield entry(name, "with the last weight unpenalised", lambda p: replace(p, free=(p.d - 1,)))
        yield entry(name, f"with {free} in place of the first column", _first_dropped, add_ones)
        yield entry("added-intercept", "with a penalised intercept added", penalised)
    yield entry(name, f"with {free} given last", last)
    yield entry("added-intercept", "with a penalised intercept given last", penalised_last)
    words = "with y centred but not X"
    yield entry("centred-y", words, _centred_y)
    yield entry("centred-y", words, _mean_as_intercept, _centred_y, reporting=True)
    words = "whose intercept is that of centred columns (the mean of y)"
    yield entry("centred-columns", words, centred_X, add_ones, reporting=True)

    endings: list[tuple[Step, ...]] = [(add_ones,), (), (_centred_y,)]
    for way in PREPROCESSINGS:
        if way.ddof is None:
            continue
        words = f"on standardised columns (ddof={way.ddof}){'' if way.centred else ', not centred'}"
        scaled, back = partial(_preprocessed, way=way), partial(_preprocessed, way=way, back=True)
        for ending in endings:
            yield entry("standardised", words, scaled, *ending)
            yield entry("standardised", f"{words}, then scaled back", back, *ending, reporting=True)


def add_ones(p: Problem, last: bool = False, free: bool = True) -> Problem:
    at = p.d if last else 0
    X, X_new = np.insert(p.X, at, p.ones, axis=1), np.insert(p.X_new, at, 1.0, axis=1)
    return replace(p, X=X, X_new=X_new, free=(at,) if free else ())


def regress_out(column: Array, values: Array) -> tuple[Array, Array]:
    """The coefficients of the values on one column, and what is left. On ones, this centres."""
    coefficients = column @ values / (column @ column)
    left = values - np.multiply.outer(column, coefficients)
    return coefficients, np.where(np.abs(left) > 8 * EPS * np.abs(values), left, 0.0)


def _sds(p: Problem) -> Array:
    return np.hypot.reduce(regress_out(p.ones, p.X)[1], axis=0) / np.linalg.norm(p.ones)


def _preprocessed(p: Problem, way: Preprocessing, back: bool = False) -> Problem:
    means, centred = regress_out(p.ones, p.X)
    shift, scale = way.shift_and_scale(means, _sds(p), p.n)

    def in_original_units(w: Array) -> Array:
        intercept, slopes = w[..., : w.shape[-1] - p.d], w[..., w.shape[-1] - p.d :] / scale
        return np.concatenate([intercept - (slopes @ shift)[..., None], slopes], axis=-1)

    X, X_new = (centred if way.centred else p.X) / scale, (p.X_new - shift) / scale
    return replace(p, X=X, X_new=X_new, report=in_original_units if back else p.report)


def _centred_y(p: Problem) -> Problem:
    return replace(p, y=regress_out(p.ones, p.y)[1])


def _mean_as_intercept(p: Problem) -> Problem:
    return replace(p, report=lambda w: np.insert(w, 0, regress_out(p.ones, p.y)[0], axis=-1))


def _constant_free(p: Problem) -> Problem:
    return replace(p, free=tuple(np.flatnonzero((_sds(p) == 0) & p.X.any(axis=0))[:1].tolist()))


def _first_dropped(p: Problem) -> Problem:
    return replace(p, X=p.X[:, 1:], X_new=p.X_new[:, 1:])
