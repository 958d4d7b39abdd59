"""The Gaussian whose log density is −‖Aw + b‖²/2 plus a constant, for many [A b] at once."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from bayes_linreg.data.validation import Array


class LeastSquares(NamedTuple):
    """For each system: w = mean + root @ z, with z ~ N(0, I)."""

    mean: Array
    root: Array
    misfit: Array  # the least ‖Aw + b‖²
    log_volume: Array  # log ∫ exp(−‖A(w − mean)‖²/2) dw


def least_squares(systems: Array) -> LeastSquares:
    """One QR for each [A b]. All is NaN for one that is singular or has overflowed.

    As a scale nears 0, its rows outweigh the others by any factor. Householder QR stays accurate
    with the rows sorted by size and the columns pivoted (Cox and Higham, 1998).
    """
    count, n_rows, d = *systems.shape[:2], systems.shape[2] - 1
    if d == 0:
        misfit = np.sum(systems**2, axis=(1, 2))
        return LeastSquares(np.empty((count, 0)), np.empty((count, 0, 0)), misfit, np.zeros(count))
    roots, diagonals = np.full((count, d, d), np.nan), np.full((count, d), np.nan)
    rotated, upper = np.full((count, n_rows), np.nan), np.triu(np.ones((d, d)))
    sizes = np.abs(systems[..., :d]).max(axis=2)
    for i in np.flatnonzero(np.isfinite(sizes + systems[..., d]).all(axis=1)):
        system = systems[i, np.argsort(-sizes[i])]
        factor, pivots, reflectors, _, _ = lapack.dgeqp3(system[:, :d])
        inverse, singular = lapack.dtrtri(factor[:d])
        if not singular:
            rotated[i] = lapack.dormqr("L", "T", factor, reflectors, system[:, d:], 1)[0][:, 0]
            roots[i, pivots - 1], diagonals[i] = inverse * upper, factor.diagonal()
    mean = -np.einsum("kij,kj->ki", roots, rotated[:, :d])
    log_volume = d * np.log(2 * np.pi) / 2 - np.log(np.abs(diagonals)).sum(axis=1)
    return LeastSquares(mean, roots, np.sum(rotated[:, d:] ** 2, axis=1), log_volume)
