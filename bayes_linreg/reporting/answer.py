"""The weights with their intervals, rounded to the digits that those intervals leave meaningful."""

from __future__ import annotations

import math

import numpy as np

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.display import Table
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.regression import SYMBOLS
from bayes_linreg.fitting.result import Fit

LEVELS = [0.025, 0.5, 0.975]
FINEST = 1e-11  # of a value: its digits beyond this are rounding, however small its error


def answer(fit: Fit, original_units: bool) -> Table:
    """Put the posterior beside ML, in the columns' own units or in those of the fit."""
    data = fit.data
    convert = original_units and data.columns.scaling is not None
    columns = {"weight of": list(fit.names)}

    quantiles = weight_quantiles(fit, convert)
    if quantiles is not None:
        columns["estimate"], columns["95% credible interval"] = _written(*quantiles)

    ml = fit.ml
    weights = ml.weights
    if convert:
        weights = data.columns.original_weights(weights)
        ml = maximum_likelihood(unstandardised(data))  # only for its standard errors
    _, upper = ml.interval()
    half_width = upper - ml.weights
    if fit.estimator == "lasso":
        lasso = data.columns.original_weights(fit.centre) if convert else fit.centre
        columns["lasso (MAP)"] = list(map(_lasso_weight, lasso, half_width))
    values, intervals = _written(weights - half_width, weights, weights + half_width)
    columns["least squares (ML)"] = values
    columns["its 95% confidence interval"] = intervals
    units = "per unit of each column, as in your table"
    if data.columns.scaling and not convert:
        units = "per standard deviation of each column, as in the figures"
    return Table(columns, f"Weights {units}")


def _lasso_weight(weight: float, ml_error: float) -> str:
    """Round as ML is rounded beside it, but write 0 only for a weight that is exactly zero."""
    return rounded(weight, min(abs(weight), ml_error))


def scales(fit: Fit) -> Table | None:
    """Give the median and interval of each unknown scale, if there are any."""
    if not fit.scales:
        return None
    medians = []
    intervals = []
    for marginal in fit.scales.values():
        # A scale's interval can span orders of magnitude, so each end keeps three figures.
        low, median, high = (float(f"{x:.3g}") for x in marginal.quantile(LEVELS))
        medians.append(f"{median:g}")
        intervals.append(f"{low:g} to {high:g}")
    names = [SYMBOLS[name] for name in fit.scales]
    return Table({"unknown scale": names, "estimate": medians, "95% credible interval": intervals})


def weight_quantiles(fit: Fit, convert: bool) -> Array | None:
    """Return a row of weights for each of LEVELS, from the exact posterior or else from draws."""
    columns = fit.data.columns
    if fit.posterior is None:
        if fit.samples is None:
            return None
        samples = columns.original_weights(fit.samples) if convert else fit.samples
        return np.quantile(samples, LEVELS, axis=(0, 1))

    quantiles = fit.posterior.marginals.quantile(np.reshape(LEVELS, (-1, 1)))
    if convert and columns.scaling:
        quantiles = columns.original_weights(quantiles)
        if columns.intercept:  # it takes a share of every weight, so its quantiles do not convert
            combination = np.append(1.0, -columns.scaling.shift / columns.scaling.scale)
            quantiles[:, 0] = fit.posterior.along(combination[None])[0].quantile(LEVELS)
    return quantiles


def unstandardised(data: Dataset) -> Dataset:
    """Return the data with their columns in the original units."""
    scaling = data.columns.scaling
    if scaling is None:
        return data
    X = data.X * scaling.scale + scaling.shift
    return Dataset(X, data.y, data.intercept, row_weights=data.row_weights)


def _written(lows: Array, middles: Array, highs: Array) -> tuple[list[str], list[str]]:
    """Return the texts of the values and of their intervals."""
    values = []
    intervals = []
    for low, middle, high in zip(lows, middles, highs, strict=True):
        error = (high - low) / 2
        values.append(rounded(middle, error))
        if np.isfinite(error):
            intervals.append(f"{rounded(low, error)} to {rounded(high, error)}")
        else:
            intervals.append("–")
    return values, intervals


def rounded(value: float, error: float) -> str:
    """Round to the place of the error's second figure, or to three figures if there is no error."""
    if value == 0 and not 0 < error < np.inf:
        return "0"
    if not np.isfinite(value):
        return "–"
    if not 0 < error < np.inf:
        error = abs(value) / 10
    size = max(abs(value), error)
    places = 1 - _exponent(max(error, FINEST * size))
    value = round(float(value), places) + 0.0  # adding 0 turns −0 into 0
    if 1e-5 <= size < 1e10:  # short enough to write out
        text = f"{abs(value):,.{max(places, 0)}f}"
    elif value:
        text = f"{abs(value):.{max(places + _exponent(value), 0)}e}"
    else:
        text = "0"
    return f"−{text}" if value < 0 else text


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
