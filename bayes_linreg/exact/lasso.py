"""The lasso: argmin ‖y − Xw‖² + penalty·‖w‖₁, the MAP under a Laplace prior."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import Factor, norms, triangulate
from bayes_linreg.data.validation import EPS, Array, penalty_values, read_only
from bayes_linreg.errors import InputError
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.posterior import Mode
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.row_space import rounding_level, row_space


def lasso(data: Dataset, penalty: Any) -> Array:
    """The lasso's weights, with exact zeros; for several penalties, one row each.

    An intercept is not penalised. Where several solutions tie, as with duplicate columns, this
    is one of them. A penalty of 0 gives the maximum-likelihood estimate.
    """
    factor, penalties = dataset(data).factor, penalty_values(penalty, "penalty")
    rows = lasso_path(factor, penalties.reshape(-1))
    return rows if penalties.ndim else rows[0]


def lasso_path(factor: Factor, penalties: Array) -> Array:
    def solve(start: Array, penalty: float) -> Array:
        if penalty:
            return _refine(factor, start, penalty)
        space = row_space(factor)
        return space.expand(solve_ridge(space, 0.0).v)

    return factor.with_intercept(np.array(list(map(solve, _lars(factor, penalties), penalties))))


@dataclass(frozen=True, eq=False)
class LassoMode:
    """All that is known exactly of the posterior under a Laplace prior."""

    weights: Array
    gaussian: GaussianPosterior  # under a Gaussian prior of the same sd, to measure errors by
    why_no_mode = ""

    @property
    def names(self) -> tuple[str, ...]:
        return self.gaussian.names

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.gaussian.warnings

    @property
    def centre(self) -> Array:
        return self.mode.weights

    @property
    def spread(self) -> Array:
        return self.gaussian.sd

    @property
    def mode(self) -> Mode:
        return Mode(read_only(self.weights), {})


def largest_penalty(factor: Factor) -> float:
    """The penalty from which every weight is zero."""
    return float(2 * np.abs(factor.R.T @ factor.z).max(initial=0))


def violations(factor: Factor, w: Array, penalty: float) -> Array:
    """How far each weight is from optimal, as the slope of half the objective.

    At the optimum xⱼᵀ(y − Xw) is ±penalty/2 where wⱼ is not zero, and within that where it is.
    """
    pull = factor.R.T @ (factor.z - factor.R @ w)
    return pull - np.where(w != 0, np.sign(w) * penalty / 2, pull.clip(-penalty / 2, penalty / 2))


def _lars(factor: Factor, penalties: Array) -> Array:
    """scikit-learn's path on the triangle. It is linear between its knots."""
    from sklearn.linear_model import lars_path

    if largest_penalty(factor) == 0:
        return np.zeros((len(penalties), factor.n_columns))
    # LARS has absolute tolerances, so give it large numbers whatever the units are.
    x_unit, y_unit = norms(factor.R).max() / 1e4, norms(factor.z) / 1e8
    alphas = penalties.clip(max=largest_penalty(factor)) / x_unit / y_unit / (2 * len(factor.z))
    with warnings.catch_warnings(action="ignore"):  # of ties, which `_refine` settles
        knots, _, path = lars_path(
            factor.R / x_unit,
            factor.z / y_unit,
            method="lasso",
            alpha_min=alphas.min(),
            max_iter=10 * len(factor.z) + 100,
        )
    starts = np.array([np.interp(-alphas, -knots, weight) for weight in path]).T
    return np.nan_to_num(starts) * (y_unit / x_unit)


def _refine(factor: Factor, w: Array, penalty: float) -> Array:
    """Make the optimality conditions hold to rounding error.

    LARS works through XᵀX, and on raw columns can end with few digits or a wrong zero. Given the
    signs, the lasso is a linear system: solve it, stop where a weight would cross zero, and
    otherwise free the zero weight whose gradient is largest.
    """
    lengths, noise = norms(factor.R), rounding_level(factor)
    w = np.where(lengths > 0, w, 0.0)
    signs = np.sign(w)
    for _ in range(100 + 20 * len(w)):
        active = np.flatnonzero(signs)
        step, reach = _step(factor, active, w[active], signs[active] * penalty / 2, noise)
        shrinks = step * signs[active] < 0
        room = np.divide(-w[active], step, out=np.full(len(step), np.inf), where=shrinks)
        if room.min(initial=np.inf) < reach:
            w[active] += room.min() * step
            w[active[room.argmin()]] = signs[active[room.argmin()]] = 0.0
            continue
        w[active] += step
        size = norms(factor.z) + lengths @ np.abs(w)
        pull = np.where(signs == 0, violations(factor, w, penalty), 0.0)
        excess = np.abs(pull) - 4 * EPS * size * lengths
        if excess.max(initial=0) <= 0:
            return np.where(np.abs(w) * lengths > 4 * EPS * size, w, 0.0)
        signs[excess.argmax()] = np.sign(pull[excess.argmax()])
    raise InputError(
        f"At penalty {penalty:g}, float64 cannot tell which of the lasso's weights are zero. "
        "Standardise the columns, or use a larger penalty."
    )


def _step(
    factor: Factor, active: NDArray, w: Array, slope: Array, noise: float
) -> tuple[Array, float]:
    """A direction that lowers ½‖y − Xw‖² + slopeᵀw on the active columns, and how far to go."""
    A, k = factor.R[:, active], len(active)
    T = np.zeros((k + 1, k + 1))
    found = triangulate(np.column_stack([A, factor.z - A @ w]))
    T[: len(found)] = found
    dependent = np.flatnonzero(np.abs(np.diag(T)[:k]) <= noise * factor.lengths[active])
    if len(dependent):  # trade that column for those before it: the fit stays, ‖w‖₁ does not grow
        j, step = dependent[0], np.zeros(k)
        step[:j], step[j] = solve_triangular(T[:j, :j], T[:j, j]), -1.0
        return (-step if slope @ step > 0 else step), np.inf
    T, t = T[:k, :k], T[:k, k]
    return solve_triangular(T, t - solve_triangular(T, slope, trans="T")), 1.0
