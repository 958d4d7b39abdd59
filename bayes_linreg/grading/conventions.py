"""Other ways to treat the intercept and the columns. Each is our formula on a changed problem."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.columns import CENTRED, PREPROCESSINGS, Preprocessing
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.grading.problems import Change, Problem


class Treatment(NamedTuple):
    """One way to treat the intercept and the columns."""

    name: str  # the variants of one convention share a name
    description: str  # completes "a ridge solution"
    changes: list[Change]
    reporting: bool = False  # whether it differs from another only in how weights are reported

    def apply(self, p: Problem) -> Problem:
        for change in self.changes:
            p = change(p)
        return p


def treatments(intercept: bool = False) -> Iterator[Treatment]:
    """Yield every treatment but ours, the likeliest first.

    `intercept` says whether ours has one. They all apply to an X without it.
    """
    centre_X = partial(_preprocess, way=CENTRED)
    add_penalised = partial(add_ones, free=False)
    free = partial(Treatment, "unpenalised-intercept")
    penalised = partial(Treatment, "added-intercept")

    if intercept:
        yield penalised("with the intercept penalised too", [add_penalised])
        yield Treatment("no-intercept", "with no intercept", [])
    else:
        yield free("with the constant column as an unpenalised intercept", [_free_constant])
        yield free("with an unpenalised intercept added", [add_ones])
        yield free("with an unpenalised intercept, removed by centring", [centre_X, _centre_y])
        yield free("with the first weight unpenalised", [lambda p: replace(p, free=(0,))])
        yield free("with the last weight unpenalised", [lambda p: replace(p, free=(p.d - 1,))])
        yield free(
            "with an unpenalised intercept in place of the first column", [_drop_first, add_ones]
        )
        yield penalised("with a penalised intercept added", [add_penalised])
    yield free("with an unpenalised intercept given last", [partial(add_ones, last=True)])
    yield penalised("with a penalised intercept given last", [partial(add_penalised, last=True)])

    centred_y = partial(Treatment, "centred-y", "with y centred but not X")
    yield centred_y([_centre_y])
    yield centred_y([_report_mean_as_intercept, _centre_y], reporting=True)
    words = "whose intercept is that of centred columns (the mean of y)"
    yield Treatment("centred-columns", words, [centre_X, add_ones], reporting=True)

    for way in PREPROCESSINGS:
        if way.ddof is not None:
            yield from _standardised(way)


def _standardised(way: Preprocessing) -> Iterator[Treatment]:
    words = f"on standardised columns (ddof={way.ddof})"
    if not way.centred:
        words += ", not centred"
    scale = partial(_preprocess, way=way)
    scale_back = partial(_preprocess, way=way, back=True)
    endings: list[list[Change]] = [[add_ones], [], [_centre_y]]
    for ending in endings:
        yield Treatment("standardised", words, [scale, *ending])
        yield Treatment(
            "standardised", f"{words}, then scaled back", [scale_back, *ending], reporting=True
        )


def add_ones(p: Problem, last: bool = False, free: bool = True) -> Problem:
    """Add a column of ones, first or last, whose weight is free or penalised."""
    column = p.d if last else 0
    X = np.insert(p.X, column, p.ones, axis=1)
    X_new = np.insert(p.X_new, column, 1.0, axis=1)
    return replace(p, X=X, X_new=X_new, free=(column,) if free else ())


def _means(p: Problem, values: Array) -> Array:
    """Regress the values on the column of ones. That gives their means in any rotation of rows."""
    return p.ones @ values / (p.ones @ p.ones)


def centred(p: Problem, values: Array) -> Array:
    """Subtract the means, leaving exact zeros where only rounding error would remain."""
    deviations = values - np.multiply.outer(p.ones, _means(p, values))
    return np.where(np.abs(deviations) > 8 * EPS * np.abs(values), deviations, 0.0)


def _sds(p: Problem) -> Array:
    return np.hypot.reduce(centred(p, p.X), axis=0) / np.linalg.norm(p.ones)


def _preprocess(p: Problem, way: Preprocessing, back: bool = False) -> Problem:
    """Shift and scale the columns. With `back`, report the weights in the original units."""
    shift, scale = way.shift_and_scale(_means(p, p.X), _sds(p), p.n)

    def in_original_units(w: Array) -> Array:
        first_slope = w.shape[-1] - p.d
        slopes = w[..., first_slope:] / scale
        intercept = w[..., :first_slope] - (slopes @ shift)[..., None]
        return np.concatenate([intercept, slopes], axis=-1)

    X = centred(p, p.X) if way.centred else p.X
    changed = replace(p, X=X / scale, X_new=(p.X_new - shift) / scale)
    if back:
        return replace(changed, report=in_original_units)
    return changed


def _centre_y(p: Problem) -> Problem:
    return replace(p, y=centred(p, p.y))


def _report_mean_as_intercept(p: Problem) -> Problem:
    return replace(p, report=lambda w: np.insert(w, 0, _means(p, p.y), axis=-1))


def _free_constant(p: Problem) -> Problem:
    constant_columns = np.flatnonzero((_sds(p) == 0) & p.X.any(axis=0)).tolist()
    return replace(p, free=tuple(constant_columns[:1]))


def _drop_first(p: Problem) -> Problem:
    return replace(p, X=p.X[:, 1:], X_new=p.X_new[:, 1:])
