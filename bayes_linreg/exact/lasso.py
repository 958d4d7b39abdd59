"""The lasso: argmin ‖y − Xw‖² + penalty·‖w‖₁, the MAP under a Laplace prior."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve_triangular

from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import Factor, norms, triangulate
from bayes_linreg.data.validation import EPS, Array, penalty_values, read_only
from bayes_linreg.errors import InputError
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.posterior import Mode
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.row_space import rounding_level, row_space

ROUNDING = 4 * EPS  # of a sum, as a share of the size of its terms


@takes_dataset
def lasso(data: Dataset, penalty: ArrayLike) -> Array:
    r"""Compute the weights of the lasso, for one penalty or for many.

    With the penalty t, they are

    .. math:: \hat w = \arg\min_w \; \lVert y - Xw \rVert^2 + t \, \lVert w \rVert_1.

    This is the MAP estimate under the noise sd σ and a Laplace prior of sd s when t = 2√2·σ²/s.
    Unlike ridge, it sets some weights to exactly zero. An intercept is not penalised.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    penalty : float or array_like
        t, which is 0 or more, or a list of such values. 0 gives maximum likelihood.
        scikit-learn's ``Lasso(alpha=)`` is t/(2n), for n rows.

    Returns
    -------
    ndarray
        The weights, in the order of ``data.names``. A list of penalties gives one row for each.
        Where several solutions tie, as with duplicate columns, this is one of them.

    Raises
    ------
    InputError
        If a penalty is negative, or so small that float64 cannot tell which weights are zero.

    See Also
    --------
    fit : With ``prior="laplace"``, the lasso from σ and s.
    cross_validate : With ``estimator="lasso"``, choose the penalty.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("diabetes").standardized()
    >>> weights = blr.lasso(data, 10_000)
    >>> [name for name, weight in zip(data.names, weights) if weight != 0]
    ['intercept', 'bmi', 'bp', 's3', 's5']
    """
    factor = dataset(data).factor
    penalties = penalty_values(penalty, "penalty")
    rows = lasso_path(factor, penalties.reshape(-1))
    return rows if penalties.ndim else rows[0]


def lasso_path(factor: Factor, penalties: Array) -> Array:
    """Return a row of weights for each penalty. LARS comes close, and `_refine` finishes."""
    rows = []
    for start, penalty in zip(_lars(factor, penalties), penalties, strict=True):
        if penalty:
            rows.append(_refine(factor, start, penalty))
        else:
            space = row_space(factor)
            rows.append(space.expand(solve_ridge(space, 0.0).v))
    return factor.with_intercept(np.array(rows))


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
    """Return the penalty from which on every weight is zero."""
    return float(2 * np.abs(factor.R.T @ factor.z).max(initial=0))


def violations(factor: Factor, w: Array, penalty: float) -> Array:
    """Measure how far each weight is from optimal, by the slope of half the objective.

    At the optimum xⱼᵀ(y − Xw) is ±penalty/2 where wⱼ is not zero, and within that where it is.
    """
    correlations = factor.R.T @ (factor.z - factor.R @ w)
    bound = penalty / 2
    optimal = np.where(w != 0, np.sign(w) * bound, correlations.clip(-bound, bound))
    return correlations - optimal


def _lars(factor: Factor, penalties: Array) -> Array:
    """Run scikit-learn's LARS on the factor. Its path is linear between the knots."""
    from sklearn.linear_model import lars_path

    if largest_penalty(factor) == 0:
        return np.zeros((len(penalties), factor.n_columns))
    # LARS has absolute tolerances, so give it large numbers whatever the units are.
    x_unit = norms(factor.R).max() / 1e4
    y_unit = norms(factor.z) / 1e8
    penalties = penalties.clip(max=largest_penalty(factor))
    alphas = penalties / x_unit / y_unit / (2 * len(factor.z))  # scikit-learn's convention
    with warnings.catch_warnings(action="ignore"):  # of ties, which `_refine` resolves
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
    lengths = norms(factor.R)
    w = np.where(lengths > 0, w, 0.0)
    signs = np.sign(w)
    for _ in range(100 + 20 * len(w)):  # a few steps are usual, but rounding could make a cycle
        active = np.flatnonzero(signs)
        direction, distance = _step(factor, active, w[active], signs[active] * penalty / 2)
        shrinks = direction * signs[active] < 0
        to_zero = np.divide(-w[active], direction, out=np.full(len(active), np.inf), where=shrinks)
        if to_zero.min(initial=np.inf) < distance:
            w[active] += to_zero.min() * direction
            first_at_zero = active[to_zero.argmin()]
            w[first_at_zero] = 0.0
            signs[first_at_zero] = 0.0
            continue
        w[active] += direction

        residual_rounding = ROUNDING * (norms(factor.z) + lengths @ np.abs(w))
        slopes = np.where(signs == 0, violations(factor, w, penalty), 0.0)
        excess = np.abs(slopes) - residual_rounding * lengths
        if excess.max(initial=0) <= 0:
            return np.where(np.abs(w) * lengths > residual_rounding, w, 0.0)
        steepest = excess.argmax()
        signs[steepest] = np.sign(slopes[steepest])
    raise InputError(
        f"At penalty {penalty:g}, float64 cannot tell which of the lasso's weights are zero. "
        "Standardise the columns, or use a larger penalty."
    )


class _Step(NamedTuple):
    direction: Array
    distance: float  # in units of the direction: 1, or ∞ if the objective falls without end


def _step(factor: Factor, active: NDArray, w: Array, slope: Array) -> _Step:
    """Find a step in the active weights that lowers ½‖y − Xw‖² + slopeᵀw."""
    A = factor.R[:, active]
    k = len(active)
    triangle = triangulate(np.column_stack([A, factor.z - A @ w]))
    square = np.zeros((k + 1, k + 1))
    square[: len(triangle)] = triangle
    T = square[:k, :k]
    rotated_residuals = square[:k, k]

    dependent = np.abs(np.diag(T)) <= rounding_level(factor) * factor.lengths[active]
    if not dependent.any():
        target = rotated_residuals - solve_triangular(T, slope, trans="T")
        return _Step(solve_triangular(T, target), 1.0)

    # Trade a dependent column for those before it. The fit stays, and ‖w‖₁ does not grow.
    j = dependent.argmax()
    direction = np.zeros(k)
    direction[:j] = solve_triangular(T[:j, :j], T[:j, j])
    direction[j] = -1.0
    if slope @ direction > 0:
        direction = -direction
    return _Step(direction, np.inf)
