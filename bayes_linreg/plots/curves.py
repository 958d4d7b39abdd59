"""A regression on one input, seen as curves through the data."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_linreg.data.columns import frame_names
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, numbers, vector, whole
from bayes_linreg.errors import InputError
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.labels import plain
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import theme
from bayes_linreg.plots.style import but

MOST_POINTS = 5000


@dataclass(frozen=True, eq=False)
class Curves:
    """The input of each row, and the rows of X that a fine grid of inputs would have."""

    data: Dataset
    name: str
    x: Array
    grid: Array
    X: Array  # scaled as the data's are

    @classmethod
    def of(cls, data: Dataset, x: Any, basis: Any, x_range: Any = None) -> Curves:
        if x is None and basis is None:
            if found := cls.of_powers(data, x_range):
                return found
            raise InputError(
                "The columns are not powers of one input. Give that input as x=, and as basis= "
                "the function that turns it into the columns."
            )
        if x is None or not callable(basis):
            raise InputError("Give both x, one input a row, and basis, a function from x to X.")
        name, x, X = str((frame_names(x) or "x")[0]), vector(x, "x"), _original(data)
        if data.row_numbers is not None and len(x) > data.row_numbers.max() and len(x) != len(X):
            x = x[data.row_numbers]  # rows of weight 0 were dropped
        if not _same(numbers(basis(x), "basis(x)"), X):
            raise InputError(
                f"basis(x) is not the data's X, of shape {X.shape}. Give the x and the function "
                "that made it, before any standardising."
            )
        grid = _grid(x, x_range)
        made = numbers(basis(grid), "basis(x)").reshape(len(grid), -1)
        return cls(data, name, x, grid, data.columns.scaled(made))

    @classmethod
    def of_powers(cls, data: Dataset, x_range: Any = None) -> Curves | None:
        """For the columns x, x², … or 1, x, x², …, which need no explaining."""
        X, columns = _original(data), data.columns
        d = X.shape[1]
        first = int(d > 1 and (X[:, 0] == 1).all())
        if not d:
            return None
        x, powers = X[:, first], np.arange(d) + 1 - first
        with np.errstate(all="ignore"):
            if not _same(x[:, None] ** powers, X):
                return None
        name = columns.labels[first] if columns.named else "x"
        if power := re.fullmatch(r"poly\((.+?),.*raw\s*=\s*True\)\[\d\]", name):
            name = power[1]
        grid = _grid(x, x_range)
        return cls(data, name, x, grid, columns.scaled(grid[:, None] ** powers))

    def at(self, weights: Array) -> Array:
        """The curve of each row of weights."""
        return weights @ self.data.columns.with_ones(self.X).T

    def scatter(self, ax: Axes, count: int, truth: Any = None) -> None:
        """Set up the axes, with the first `count` rows and the true curve if it is known."""
        ax.set(xlim=self.grid[[0, -1]], xlabel=plain(self.name), ylabel=plain(self.data.target))
        if (heights := true_values(self.data, truth, self.grid, self.X)) is not None:
            ax.plot(self.grid, heights, color=theme().ink, lw=1.5, ls=":", zorder=4, label="truth")
        if count:
            dots(ax, self.x[:count], self.data.y[:count])

    def draws(self, ax: Axes, weights: Array, label: str) -> None:
        for curve in self.at(weights):
            ax.plot(self.grid, curve, color=theme().draws, lw=1.1, label=label)


def dots(ax: Axes, x: Array, y: Array) -> None:
    """A dot for each row. Of very many, evenly spaced rows and the most extreme stand for all."""
    some = np.arange(0, len(x), -(-len(x) // MOST_POINTS))
    some = np.union1d(some, [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    mark = theme().data_mark
    if len(x) > 100:
        mark = but(mark, ms=4 if len(x) < 1000 else 3, mew=0, alpha=0.45, zorder=1.5)
    ax.plot(x[some], y[some], label="data", **mark)


def true_values(data: Dataset, truth: Any, x: Array, X: Array) -> Array | None:
    """The true function at these inputs or rows. `truth` is a function of x, weights or None."""
    if callable(truth):
        values = numbers(truth(x), "truth(x)").ravel()
        if len(values) not in (1, len(x)):
            raise InputError(
                f"truth(x) has {len(values)} values for {len(x)} inputs. Give one each."
            )
        return values * np.ones(len(x))
    weights = data.true_weights if truth is None else data.weights(truth, "truth")
    return None if weights is None else data.columns.with_ones(X) @ weights


def row_counts(fit: Fit, rows: Any) -> list[int]:
    """The numbers of rows after which to show the posterior."""
    if fit.estimator == "lasso":
        raise InputError('Only a Gaussian prior can be updated exactly. Use prior="normal".')
    rows = list(rows) if isinstance(rows, Iterable) else [rows]
    counts = [whole(count, "Each of rows", least=fewest_rows(fit)) for count in rows]
    if not 0 < len(counts) <= 6 or max(counts) > fit.data.n_rows:
        raise InputError(f"rows must be one to six counts, none over {fit.data.n_rows:,}.")
    return counts


def fewest_rows(fit: Fit) -> int:
    """Each flat weight or improper scale needs rows before there is a distribution to draw."""
    improper = [prior for prior in fit.assumptions.unknown.values() if not prior.proper]
    flat = 0 if fit.estimator == "lasso" else fit.assumptions.gaussian.n_flat
    return min(flat + 2 * len(improper), fit.data.n_rows)


def after(fit: Fit, count: int) -> RegressionPosterior:
    """The posterior that the first `count` rows give."""
    fit.data.rows("Showing the first rows")
    if fit.posterior and count == fit.data.n_rows:
        return fit.posterior
    return posterior_under(fit.assumptions, fit.data.columns, fit.data.factor_of(np.arange(count)))


def _grid(x: Array, x_range: Any) -> Array:
    if x_range is None:
        return np.linspace(*padded(x, 0.05) if np.ptp(x) else padded([0, 2 * x[0]]), 301)
    ends = vector(x_range, "x_range")
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError("x_range must be two numbers, the lower first.")
    return np.linspace(ends[0], ends[1], 301)


def _original(data: Dataset) -> Array:
    X, scaling = data.rows("Drawing the data")[0], data.columns.scaling
    return X * scaling.scale + scaling.shift if scaling else X


def _same(made: Array, X: Array) -> bool:
    made = made[:, None] if made.ndim == 1 else made
    tolerance = 1e-5 * np.ptp(X, axis=0) + 1e-12 * np.abs(X).max(axis=0)
    return made.shape == X.shape and bool((np.abs(made - X) <= tolerance).all())
