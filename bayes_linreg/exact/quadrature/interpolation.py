"""The density between the nodes of a grid, for the cdf of a function of θ."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import Piece
from bayes_linreg.exact.quadrature.grid import Grid, Integers
from bayes_linreg.exact.quadrature.integrand import Function

MOST_CELLS = 2**24  # before interpolation
FINE_CELLS = 2**21  # after it
# How many points are put in each step, by the number of axes that a function depends on.
FACTORS = {1: [256], 2: [3, 32], 3: [1, 1, 8], 4: [1, 1, 1, 8]}
LEAST_MASS = {1: 0, 2: 1e-12, 3: 1e-8, 4: 1e-9}  # of a line: less would not show beside the error
LEAST_ERROR = 2e-7  # in sds: that of a cdf between points so close, and of the tails left out
IGNORED = 1e-9  # an axis with a smaller share in a function's changes gives it only rounding


class Masses(NamedTuple):
    """Probabilities as an array over some axes of the grid."""

    array: Array
    corner: Integers  # the grid's coordinates of its first entry


def tabulate(grid: Grid, f: Function) -> list[Piece]:
    """The distribution of f(θ), as a piece for each line of the grid along which f is monotone.

    Axes that f ignores are summed out. Lines along which f hardly changes would make the cdf a
    staircase. So each point's mass is shared among the axes, by how fast f changes along each.
    """
    axes = _axes_of(grid, f)
    if not axes:
        value = f(grid.values(grid.index[[grid.probabilities.argmax()]]))
        return [Piece(np.repeat(value, 2), np.array([0.0, 1.0]), np.full(2, np.inf))]
    pieces = []
    for along in axes:
        pieces += _along_lines(grid, f, [*(axis for axis in axes if axis != along), along])
    total = sum(piece.mass_below[-1] for piece in pieces)
    return [Piece(values, below / total, density / total) for values, below, density in pieces]


def interpolation_error(grid: Grid) -> float:
    """A bound on the error of a tabulated quantile, in sds.

    Fourier interpolation misses the frequencies past the last that the grid holds. Those are
    smaller than the last ones, and a cdf, being an integral, is changed by under a quarter of them.
    """
    spectra = [np.abs(np.fft.rfft(np.sqrt(_masses(grid, [j]).array))) for j in range(grid.k)]
    return LEAST_ERROR + max(spectrum[-2:].max() / spectrum[0] for spectrum in spectra) / 4


def _along_lines(grid: Grid, f: Function, axes: list[int]) -> list[Piece]:
    """The last axis's share of the distribution, on the lines that run along it."""
    masses, corner = _masses(grid, axes)
    *factors, last = FACTORS[len(axes)]
    last = int(np.clip(FINE_CELLS // (masses.size * np.prod(factors)), 1, last))
    fine = _upsample(masses, [*factors, last])
    lines = np.argwhere(fine.sum(axis=-1) > LEAST_MASS[grid.k])
    fine = fine[tuple(lines.T)].reshape(len(lines), -1)
    index = np.zeros((*fine.shape, grid.k))
    index[..., axes[:-1]] = (corner[:-1] + lines / factors)[:, None]
    index[..., axes[-1]] = corner[-1] + np.arange(fine.shape[-1]) / last

    def at(shift: Array | float) -> Array:
        return f(grid.values((index + shift).reshape(-1, grid.k))).reshape(fine.shape)

    values = at(0.0)
    if len(axes) > 1:
        slopes = np.abs([at(step) - values for step in 1e-4 * np.eye(grid.k)[axes]])
        weights = np.nan_to_num((slopes / slopes.max(axis=0)) ** 2, nan=1.0)
        fine = fine * weights[-1] / weights.sum(axis=0)
    return [piece for line in zip(values, fine, strict=True) for piece in _monotone_pieces(*line)]


def _axes_of(grid: Grid, f: Function) -> list[int]:
    """The axes that f depends on."""
    some = np.flatnonzero(grid.probabilities > EPS)
    some = some[:: 1 + len(some) // 5000]
    index = grid.index[some]
    values = f(grid.values(index))
    # Each coordinate in turn is exchanged for that of another node, which shows a step too.
    others = np.random.default_rng(0).permutation(index)
    moved = [np.where(axis, others, index) for axis in np.eye(grid.k, dtype=bool)]
    changes = np.array([np.abs(f(grid.values(points)) - values) for points in moved])
    changes = np.where(changes > 100 * EPS * np.abs(values), changes, 0.0)
    shares = np.nan_to_num(changes / changes.sum(axis=0)) @ grid.probabilities[some]
    return np.flatnonzero(shares > IGNORED * shares.max()).tolist()


def _masses(grid: Grid, axes: Sequence[int]) -> Masses:
    counted = grid.probabilities > 0
    index = grid.index[counted][:, axes]
    corner = index.min(axis=0) - 1
    shape = (index.max(axis=0) - corner + 2) | 1  # odd, so that there is no Nyquist term
    if np.prod(shape, dtype=float) > MOST_CELLS:
        raise InputError("The posterior of the scales lies along too thin a ridge to tabulate.")
    cells = np.ravel_multi_index(tuple((index - corner).T), shape)
    array = np.bincount(cells, grid.probabilities[counted], shape.prod())
    return Masses(array.reshape(shape), corner)


def _upsample(masses: Array, factors: Sequence[int]) -> Array:
    """Fourier interpolation of the square root, which is smoother and keeps the result positive."""
    root = np.sqrt(masses)
    for axis, factor in enumerate(factors):
        if factor > 1:
            root = np.fft.irfft(np.fft.rfft(root, axis=axis), root.shape[axis] * factor, axis=axis)
    return root**2 / np.sum(root**2)


def _monotone_pieces(values: Array, mass: Array) -> list[Piece]:
    """Cut a line, with a value and a mass at each point, wherever the values turn."""
    mass = mass[np.isfinite(values)]
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return []
    # The trapezoid rule up to each point, with the Euler-Maclaurin correction.
    below = np.maximum.accumulate(np.cumsum(mass) - mass / 2 - np.gradient(mass) / 12)
    slope = np.abs(np.gradient(values))
    density = np.divide(mass, slope, out=np.zeros(len(mass)), where=slope > 0)
    signs = np.sign(np.diff(values))
    moving = np.flatnonzero(signs)
    turns = moving[1:][np.diff(signs[moving]) != 0]
    pieces = []
    for start, end in pairwise([0, *turns, len(values) - 1]):
        run = np.arange(start, end + 1)
        if values[start] > values[end]:
            run = run[::-1]
        pieces.append(Piece(values[run], np.abs(below[run] - below[run[0]]), density[run]))
    return pieces
