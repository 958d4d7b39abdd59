"""`textbook.leave_one_out`, with no refit: row i, left out, misses by residualᵢ / (1 − hᵢᵢ)."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor, row_blocks
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.conjugate import StudentPosterior
from bayes_linreg.exact.folds import RunningMean, held_out_squares, ridge_path
from bayes_linreg.exact.mixture import MixturePosterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.exact.row_space import row_space
from bayes_linreg.exact.spectrum import Spectrum

LEAST_SLACK = 1e-4  # below this, 1 − h has lost too many digits to divide by


def leave_one_out(data: Dataset, found: Spectrum, penalties: Array) -> tuple[Array, Array]:
    """The mean squared leave-one-out error, and its standard error over the rows.

    Both the residual and 1 − h are ML's value plus what the penalty adds. Written so, nothing
    cancels as λ → 0.
    """
    squares, lost = RunningMean(), found.lost(penalties)
    # With ML's value as one more column of U, each of the two is a single matrix product.
    to_residuals = np.vstack([(lost * found.projections).T, np.ones(len(penalties))])
    to_slack = np.vstack([lost.T, np.ones(len(penalties))])
    ml_slack, rows = np.zeros(data.n_rows), np.arange(data.n_rows)
    interpolates = found.space.rank == data.factor.free_rows
    for block, U in () if interpolates else _left_vectors(data, found, len(penalties)):
        residuals = U @ to_residuals
        U *= U
        leverage = np.einsum("ij->i", U[:, :-1]) + data.intercept * _shares(data, block)
        U[:, -1] = ml_slack[block] = 1 - leverage
        slack = U @ to_slack
        if not (usable := U[:, -1] >= LEAST_SLACK).all():
            residuals, slack = residuals[usable], slack[usable]
        residuals /= slack
        squares.add(np.square(residuals, out=residuals))

    # A row that alone fixes a direction, such as a category's only member, has ML values of 0.
    alone = rows if interpolates else _all_alone(data, found, rows[ml_slack < 1e-8])
    if len(alone):
        lost = _relative_lost(found, penalties)
        for _, U in _left_vectors(data.subset(alone), found, len(penalties), data.factor):
            U = U[:, :-1]
            squares.add((U @ (lost * found.projections).T / (U**2 @ lost.T)) ** 2)
    if len(refitted := np.setdiff1d(rows[ml_slack < LEAST_SLACK], alone)):
        parts = [data.factor_of(row) for row in refitted[:, None]]
        rest = data.factor_of(np.delete(rows, refitted))
        squares.add(np.array(list(held_out_squares(parts, rest, ridge_path(penalties)))))
    return squares.result()


def _left_vectors(
    data: Dataset, found: Spectrum, width: int, factor: Factor | None = None
) -> Iterator[tuple[slice, Array]]:
    """Blocks of rows of U, in X = U diag(d) Vᵀ, with ML's residual as a last column."""
    factor, to_u = factor or data.factor, found.V / found.singular
    to_u = np.column_stack([to_u, -to_u @ found.projections])
    for block in row_blocks(data.n_rows, max(factor.n_columns, width)):
        U = (data.X[block] - factor.x_mean) @ to_u
        U[:, -1] += data.y[block] - factor.y_mean
        if data.row_weights is not None:
            U *= np.sqrt(data.row_weights[block])[:, None]
        yield block, U


def _shares(data: Dataset, block: slice) -> Array | float:
    """Each row's share of the mean, which is the leverage that an intercept gives it."""
    v = 1.0 if data.row_weights is None else data.row_weights[block]
    return v / data.factor.total_weight


def _all_alone(data: Dataset, found: Spectrum, rows: NDArray) -> NDArray:
    """The rows, if each of them adds 1 to the rank. One that only lies far out does not."""
    if len(rows) in (0, data.n_rows):
        return rows[:0]
    rest = data.factor_of(np.delete(np.arange(data.n_rows), rows))
    return rows if row_space(rest).rank + len(rows) == found.space.rank else rows[:0]


def generalized(factor: Factor, found: Spectrum, penalties: Array) -> tuple[Array, Array]:
    """GCV, n‖y − Xw‖² / (n − dof)²: leave-one-out with every leverage set to their mean.

    It needs no rows, so its standard error is that of a mean of n squared Gaussians.
    """
    ml_dof = factor.free_rows - found.space.rank
    lost = found.lost(penalties) if ml_dof else _relative_lost(found, penalties)
    rss = lost**2 @ found.projections**2 + (found.space.residual**2 if ml_dof else 0.0)
    errors = factor.n_rows * rss / (ml_dof + lost.sum(axis=1)) ** 2
    return errors, errors * np.sqrt(2 / factor.n_rows)


def _relative_lost(found: Spectrum, penalties: Array) -> Array:
    """λ/(e + λ) over its largest value. Where ML fits exactly, λ cancels, so λ = 0 works too."""
    padded = np.hypot(found.singular, np.sqrt(penalties)[:, None])
    return (padded.min(axis=1, keepdims=True) / padded) ** 2


LEAST_SHARE = 1e-6  # a difference below this share of its terms has too few digits


def loo_densities(post: RegressionPosterior, data: Dataset) -> Array:
    """−inf for a row without which the posterior is improper."""
    if isinstance(post, MixturePosterior):
        found, (sigma, s) = post.spectrum, post.scales_of(post.quadrature.nodes)
    else:
        found = Spectrum.of(post.form.space)
        sigma, s = np.atleast_1d(*post.gaussian.assumptions.scales)
    lost, densities = found.lost((sigma / s) ** 2), np.empty(data.n_rows)
    v = np.ones(data.n_rows) if data.row_weights is None else data.row_weights
    interpolates = post.form.free_rows == found.space.rank
    for block in row_blocks(data.n_rows, max(len(sigma), len(post.names))):
        rows = post.form.combinations(data.columns.with_ones(data.X[block]), like_data=True)
        root_v = np.sqrt(v[block])
        U = root_v[:, None] * rows.seen @ (found.rotation / found.singular)
        # Each is ML's value plus what the prior adds, so that nothing cancels as λ → 0.
        residuals, slack = lost * found.projections @ U.T, lost @ U.T**2
        if not interpolates:
            residuals += root_v * (data.y[block] - rows.offset) - U @ found.projections
            slack += 1 - np.sum(U**2, axis=1) - v[block] * np.sum(rows.flat**2, axis=1)
            slack[slack < LEAST_SHARE] = np.nan
        with np.errstate(all="ignore"):
            densities[block] = np.log(root_v) + _log_density(post, residuals, slack, sigma)
    for i in np.flatnonzero(~np.isfinite(densities)).tolist():
        densities[i] = _refitted(post, data, i)
    return densities


def _log_density(post: RegressionPosterior, residuals: Array, slack: Array, sigma: Array) -> Array:
    """Of rows of weight 1, from arrays with a row for each σ. NaN asks for a refit."""
    from scipy import stats

    if isinstance(post, StudentPosterior):
        a, root_b = post.shape_and_root
        kept = 1 - (residuals[0] / root_b) ** 2 / slack[0] / 2  # the share of b without the row
        scale = root_b * np.sqrt(np.where(kept > LEAST_SHARE, kept, np.nan) / (a - 0.5) / slack[0])
        return stats.t.logpdf(residuals[0] / slack[0], 2 * a - 1, scale=scale)
    given = stats.norm.logpdf(residuals / slack, scale=sigma[:, None] / np.sqrt(slack))
    if not isinstance(post, MixturePosterior):
        return given[0]
    q = post.quadrature
    densities = -logsumexp(-given, b=q.probabilities[:, None], axis=0)
    # Without an outlying row, σ's posterior may lie beyond the grid.
    return np.where(q.error(np.exp(densities - given)) < 1e-5, densities, np.nan)


def _refitted(post: RegressionPosterior, data: Dataset, i: int) -> float:
    rest = data.factor_of(np.delete(np.arange(data.n_rows), i))
    try:
        return post.log_evidence - post.under(post.assumptions, post.columns, rest).log_evidence
    except InputError:
        return -np.inf
