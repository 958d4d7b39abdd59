"""A regression on one input, seen as curves through the data."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayes_linreg.data.bases import as_polynomial
from bayes_linreg.data.columns import frame_names
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, numbers, vector
from bayes_linreg.errors import InputError
from bayes_linreg.exact.least_squares import MaximumLikelihood
from bayes_linreg.plots.guest import Limits
from bayes_linreg.plots.labels import plain
from bayes_linreg.plots.marks import padded, thinned
from bayes_linreg.plots.page import set_up, theme
from bayes_linreg.plots.results import ml_label
from bayes_linreg.plots.style import but

Function = Callable[[Array], ArrayLike]
Truth = Function | ArrayLike | None  # the true function of x, or the true weights

MOST_POINTS = 5000
GRID_POINTS = 301
RAW_POLYNOMIAL = re.compile(r"poly\((?P<input>.+?),.*raw\s*=\s*True\)\[\d\]")  # a formula's column


@dataclass(frozen=True, eq=False)
class Curves:
    """The input of each row, and the rows of X that a fine grid of inputs would have."""

    data: Dataset
    name: str  # of the input
    x: Array
    grid: Array
    X: Array  # for the grid, and standardised if the data are

    @classmethod
    def of(
        cls,
        data: Dataset,
        x: ArrayLike | None = None,
        basis: Function | None = None,
        x_range: Limits | None = None,
    ) -> Curves:
        """Take the input and basis that the user gave, or else recognise a polynomial."""
        if x is None and basis is None:
            curves = cls.of_polynomial(data, x_range)
            if curves is None:
                raise InputError(
                    "The columns are not powers of one input. Give that input as x=, and as "
                    "basis= the function that turns it into the columns."
                )
            return curves
        if x is None or not callable(basis):
            raise InputError("Give both x, one input a row, and basis, a function from x to X.")

        X = _unstandardised(data)
        inputs = vector(x, "x")
        rows = data.row_numbers
        if rows is not None and len(inputs) != len(X) and len(inputs) > rows.max():
            inputs = inputs[rows]  # rows of weight 0 were dropped
        columns = _columns(basis, inputs)
        if columns.shape != X.shape or (np.abs(columns - X) > _tolerance(X)).any():
            raise InputError(
                f"basis(x) is not the data's X, of shape {X.shape}. Give the x and the function "
                "that made it, before any standardising."
            )
        names = frame_names(x) or ["x"]
        grid = _grid(inputs, x_range)
        return cls(data, str(names[0]), inputs, grid, data.columns.scaled(_columns(basis, grid)))

    @classmethod
    def of_polynomial(cls, data: Dataset, x_range: Limits | None = None) -> Curves | None:
        """Return the curves of the columns x, x², … or 1, x, x², …, and None for any others."""
        X = _unstandardised(data)
        polynomial = as_polynomial(X, _tolerance(X))
        if polynomial is None:
            return None
        n_constants = int(polynomial.constant)
        name = data.columns.labels[n_constants] if data.columns.named else "x"
        from_formula = RAW_POLYNOMIAL.fullmatch(name)
        if from_formula:
            name = from_formula["input"]
        grid = _grid(polynomial.x, x_range)
        powers = np.arange(1 - n_constants, polynomial.degree + 1)
        return cls(data, name, polynomial.x, grid, data.columns.scaled(grid[:, None] ** powers))

    def at(self, weights: Array) -> Array:
        """Return the curve of each row of weights."""
        return weights @ self.data.columns.with_ones(self.X).T

    def show_data(self, ax: Axes, count: int, truth: Truth = None) -> None:
        """Set up the axes, with the first `count` rows and the true curve if it is known."""
        set_up(ax, xlabel=plain(self.name), ylabel=plain(self.data.target))
        set_up(ax, xlim=self.grid[[0, -1]])
        heights = true_values(self.data, truth, self.grid, self.X)
        if heights is not None:
            ax.plot(self.grid, heights, c=theme().truth, lw=1.8, ls=":", zorder=4, label="truth")
        if count:
            dots(ax, self.x[:count], self.data.y[:count])

    def show_draws(self, ax: Axes, weights: Array, label: str) -> None:
        for curve in self.at(weights):
            ax.plot(self.grid, curve, color=theme().draws, lw=1.1, label=label)

    def show_ml(self, ax: Axes, ml: MaximumLikelihood, zorder: float) -> None:
        ax.plot(
            self.grid, self.at(ml.weights), label=ml_label(ml), zorder=zorder, **theme().ml_line
        )


def dots(ax: Axes, x: Array, y: Array) -> None:
    """Draw a dot for each row. Of very many, draw evenly spaced rows and the most extreme."""
    extremes = [x.argmin(), x.argmax(), y.argmin(), y.argmax()]
    shown = np.union1d(np.arange(len(x))[thinned(len(x), MOST_POINTS)], extremes)
    mark = theme().data_mark
    if len(x) > 100:  # so many dots would hide the curves
        mark = but(mark, ms=4 if len(x) < 1000 else 3, mew=0, alpha=0.45, zorder=1.5)
    ax.plot(x[shown], y[shown], label="data", **mark)


def true_values(data: Dataset, truth: Truth, x: Array, X: Array) -> Array | None:
    """Return the true function at the inputs x, whose rows are X, or None if it is not known."""
    if callable(truth):
        values = numbers(truth(x), "truth(x)").ravel()
        if len(values) not in (1, len(x)):
            raise InputError(
                f"truth(x) has {len(values)} values for {len(x)} inputs. Give one each."
            )
        return values * np.ones(len(x))
    weights = data.true_weights if truth is None else data.weights(truth, "truth")
    if weights is None:
        return None
    return data.columns.with_ones(X) @ weights


def _grid(x: Array, x_range: Limits | None) -> Array:
    if x_range is not None:
        ends = vector(x_range, "x_range")
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise InputError("x_range must be two numbers, the lower first.")
        low, high = ends
    elif np.ptp(x) > 0:
        low, high = padded(x, 0.05)
    else:
        low, high = padded([0, 2 * x[0]])
    return np.linspace(low, high, GRID_POINTS)


def _columns(basis: Function, x: Array) -> Array:
    columns = numbers(basis(x), "basis(x)")
    return columns[:, None] if columns.ndim == 1 else columns


def _unstandardised(data: Dataset) -> Array:
    X, _ = data.rows("Drawing the data")
    scaling = data.columns.scaling
    return X * scaling.scale + scaling.shift if scaling else X


def _tolerance(X: Array) -> Array:
    """Allow each column an error too small to see, and the rounding that standardising leaves."""
    return 1e-5 * np.ptp(X, axis=0) + 1e-12 * np.abs(X).max(axis=0)
