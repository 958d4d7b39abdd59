"""Leave-one-out without refitting: row i, left out, misses by residualᵢ / (1 − hᵢᵢ)."""

from __future__ import annotations

import numpy as np

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.folds import RunningMean, held_out_squares, row_blocks
from bayes_linreg.exact.spectrum import Spectrum

LEAST_SLACK = 1e-4  # below this, 1 − h has lost too many digits to divide by


def leave_one_out(data: Dataset, found: Spectrum, penalties: Array) -> tuple[Array, Array]:
    """The mean squared leave-one-out error, and its standard error over the rows.

    Both the residual and 1 − h are ML's value plus what the penalty adds. Written so, nothing
    cancels as λ → 0.
    """
    factor, squares = data.factor, RunningMean()
    lost, interpolates = _lost(factor, found, penalties)
    # With ML's value as one more column of U, each of the two is a single matrix product.
    of_ml = np.full(len(penalties), 0.0 if interpolates else 1.0)
    to_residuals = np.vstack([(lost * found.projections).T, of_ml])
    to_slack = np.vstack([lost.T, of_ml])
    to_u = found.V / found.singular
    to_u = np.column_stack([to_u, -to_u @ found.projections])
    pivotal: list[int] = []
    for block in row_blocks(data.n_rows, max(factor.n_columns, len(penalties))):
        U = (data.X[block] - factor.x_mean) @ to_u
        U[:, -1] += data.y[block] - factor.y_mean
        residuals = U @ to_residuals
        U *= U
        U[:, -1] = 1 - data.intercept / data.n_rows - np.einsum("ij->i", U[:, :-1])
        slack = U @ to_slack
        if not interpolates and (alone := U[:, -1] < LEAST_SLACK).any():
            pivotal.extend(block.start + np.flatnonzero(alone))
            residuals, slack = residuals[~alone], slack[~alone]
        residuals /= slack
        squares.add(np.square(residuals, out=residuals))
    if pivotal:  # rows that alone fix a direction, such as a category's only member, are refitted
        others = np.delete(np.arange(data.n_rows), pivotal)
        rest = Factor.of(data.X, data.y, data.intercept, others)
        parts = [Factor.of(data.X, data.y, data.intercept, np.array([i])) for i in pivotal]
        squares.add(np.array(list(held_out_squares(parts, rest, penalties))))
    return squares.result()


def generalized(factor: Factor, found: Spectrum, penalties: Array) -> tuple[Array, Array]:
    """GCV, n‖y − Xw‖² / (n − dof)²: leave-one-out with every leverage set to their mean.

    It needs no rows, so its standard error is that of a mean of n squared Gaussians.
    """
    lost, interpolates = _lost(factor, found, penalties)
    rss = lost**2 @ found.projections**2 + (0.0 if interpolates else found.space.residual**2)
    slack = factor.free_rows - found.space.rank + lost.sum(axis=1)
    errors = factor.n_rows * rss / slack**2
    return errors, errors * np.sqrt(2 / factor.n_rows)


def _lost(factor: Factor, found: Spectrum, penalties: Array) -> tuple[Array, bool]:
    """λ/(e + λ), and whether ML passes through every row.

    If it does, λ cancels between residual and slack, and is left out so that λ = 0 works too.
    """
    if found.space.rank < factor.free_rows:
        return found.lost(penalties), False
    padded = np.hypot(found.singular, np.sqrt(penalties)[:, None])
    return (padded.min(axis=1, keepdims=True) / padded) ** 2, True
