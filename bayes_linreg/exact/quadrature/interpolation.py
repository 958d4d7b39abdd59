"""The density between the nodes of a grid, for cdfs and for continuous draws."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import Piece
from bayes_linreg.exact.quadrature.grid import Grid

MOST_CELLS = 2**24


def _masses(grid: Grid, axes: Sequence[int]) -> tuple[Array, Any]:
    """The probabilities as an array over these axes, and the grid's index of its first corner."""
    p = grid.probabilities
    index, p = grid.index[p > 1e-16][:, axes], p[p > 1e-16]
    corner = index.min(axis=0) - 1
    shape = (index.max(axis=0) - corner + 2) | 1  # odd, so that there is no Nyquist term
    if np.prod(shape, dtype=float) > MOST_CELLS:
        raise InputError("The posterior of the scales lies along too thin a ridge to tabulate.")
    cells = np.ravel_multi_index(tuple((index - corner).T), shape)
    return np.bincount(cells, p, shape.prod()).reshape(shape), corner


def _upsample(masses: Array, factors: Any) -> Array:
    """Fourier interpolation of the square root, which is smoother and keeps the result positive."""
    root = np.sqrt(masses)
    for axis, factor in enumerate(factors):
        if factor > 1:
            root = np.fft.irfft(np.fft.rfft(root, axis=axis), root.shape[axis] * factor, axis=axis)
    return root**2 / np.sum(root**2)


def draw(grid: Grid, count: int, rng: np.random.Generator) -> Array:
    """Independent draws of the unknowns: a small cell by its mass, then a point within it."""
    masses, corner = _masses(grid, range(len(grid.centre)))
    factor = int(np.clip((2**21 / masses.size) ** (1 / masses.ndim), 1, 64 // masses.ndim**2))
    fine = _upsample(masses, [factor] * masses.ndim)
    cells = np.unravel_index(rng.choice(fine.size, count, p=fine.ravel()), fine.shape)
    index = corner + (np.column_stack(cells) + rng.uniform(-0.5, 0.5, (count, fine.ndim))) / factor
    return grid.integrand.values(grid.stretch(index))


def tabulate(grid: Grid, f: Callable[[Array], Array]) -> list[Piece]:
    """The distribution of f(θ), as a piece for each line of the grid along which f is monotone.

    Axes that f ignores are summed out. The lines follow the axis along which f changes most.
    """

    def at(index: Any) -> Array:
        return f(grid.integrand.values(grid.stretch(index)))

    k, index, p = len(grid.centre), grid.index, grid.probabilities
    index, p = index[p > 1e-16], p[p > 1e-16]
    changes = np.nan_to_num([np.abs(at(index + step) - at(index)) for step in np.eye(k)])
    shares = np.nan_to_num(changes / changes.sum(axis=0)) @ p
    axes = [axis for axis in np.argsort(shares) if shares[axis] > 0]
    if not axes:
        return [Piece(np.repeat(at(index[:1]), 2), np.array([0.0, 1.0]), np.full(2, np.inf))]
    masses, corner = _masses(grid, axes)
    factors = {1: [256], 2: [4, 64], 3: [1, 1, 8]}[len(axes)]
    factors[-1] = int(np.clip(2**21 // (masses.size * np.prod(factors[:-1])), 1, factors[-1]))
    fine = _upsample(masses, factors)
    pieces = []
    for line in np.argwhere(fine.sum(axis=-1) > 1e-12):
        mass = fine[tuple(line)]
        index = np.zeros((len(mass), k))
        index[:, axes[:-1]] = corner[:-1] + line / factors[:-1]
        index[:, axes[-1]] = corner[-1] + np.arange(len(mass)) / factors[-1]
        pieces += _monotone_pieces(at(index), mass)
    total = sum(mass[-1] for _, mass, _ in pieces)
    return [Piece(values, mass / total, density / total) for values, mass, density in pieces]


def _monotone_pieces(values: Array, mass: Array) -> list[Piece]:
    values, mass = values[np.isfinite(values)], mass[np.isfinite(values)]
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
        run = np.arange(start, end + 1)[:: 1 if values[start] <= values[end] else -1]
        pieces.append(Piece(values[run], np.abs(below[run] - below[run[0]]), density[run]))
    return pieces
