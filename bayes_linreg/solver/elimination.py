"""Orthogonal transformations of many small least-squares problems at once.

As a scale nears 0, its rows outweigh the others by any factor. A Givens rotation is accurate
whichever of its two rows is heavier. Householder QR is too, if it pivots on both rows and
columns (Cox and Higham, 1998). Whatever is singular or has overflowed comes out as NaN.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.spectrum import hypot

SMALL = 12  # columns: up to here, NumPy over all θ is quicker than a call of LAPACK for each


class Eliminated(NamedTuple):
    """Blocks of rows, once each block's own columns are in triangular form."""

    triangles: Array  # a row for each of the block's own weights
    remainder: list[Array]  # the other rows, which hold only the shared columns and the offset


def eliminate(blocks: Array, nonzero: NDArray[np.bool_], size: int) -> Eliminated:
    """Rotate the first `size` columns of each block into a triangle. `blocks` is overwritten.

    Its axes are row × column × block × θ. `nonzero` marks the entries that any block has.
    """
    nonzero = nonzero.copy()
    rest = list(range(len(blocks)))
    pivots = []
    for j in range(size):
        pivot, *others = [i for i in rest if nonzero[i, j]] or rest[:1]
        for i in others:
            _rotate(blocks[pivot, j:], blocks[i, j:])
            nonzero[[pivot, i]] = nonzero[pivot] | nonzero[i]
        rest.remove(pivot)
        pivots.append(pivot)
    return Eliminated(blocks[pivots], [blocks[i, size:] for i in rest])


def _rotate(upper: Array, lower: Array) -> None:
    """Rotate two rows in place, so that the lower one begins with 0."""
    empty = (upper[0] == 0) & (lower[0] == 0)  # such rows are left as they are
    first = upper[0] + empty
    length = hypot(first, lower[0])
    cosine = first / length
    sine = lower[0] / length
    for above, below in zip(upper[1:], lower[1:], strict=True):
        moved = sine * above
        above *= cosine
        above += sine * below
        below *= cosine
        below -= moved
    upper[0] = length - empty
    lower[0] = 0.0


def back_substitute(triangles: Array) -> Array:
    """R⁻¹[I B], for the rows [R B] of each block."""
    size = len(triangles)
    solved = triangles.copy()
    solved[:, :size] = np.eye(size)[..., None, None]
    for i in reversed(range(size)):
        for j in range(i + 1, size):
            solved[i] -= triangles[i, j] * solved[j]
        solved[i] /= triangles[i, i]
    return solved


class PivotedQr(NamedTuple):
    """‖Aw + b‖² = ‖T·w[order] + t‖² + residual_norm², with a first axis for θ."""

    T: Array
    t: Array
    order: NDArray[np.intp]
    residual_norm: Array


def pivoted_qr(systems: Array) -> PivotedQr:
    """The QR of each [A b], from an array of θ × column × row. That array is overwritten."""
    return _by_numpy(systems) if systems.shape[1] - 1 <= SMALL else _by_lapack(systems)


def _by_numpy(systems: Array) -> PivotedQr:
    """Householder QR that pivots on the largest entry, and sets what is finished to zero."""
    count, width, n_rows = systems.shape
    d = width - 1
    each = np.arange(count)
    finished = np.empty((count, d, width))
    order = np.empty((count, d), dtype=int)
    for step in range(d):
        largest = np.abs(systems[:, :d]).reshape(count, -1).argmax(axis=1)
        column, row = np.divmod(largest, n_rows)
        v = systems[each, column] / systems[each, column, row, None]
        length = np.sqrt(np.einsum("ki,ki->k", v, v))
        v[each, row] += length
        multiples = np.einsum("kji,ki->kj", systems, v) / (length * (1 + length))[:, None]
        systems -= multiples[..., None] * v[:, None]
        finished[:, step] = systems[each, :, row]
        order[:, step] = column
        systems[each, :, row] = 0.0
        systems[each, column] = 0.0
    T = np.take_along_axis(finished, order[:, None], axis=2)
    return PivotedQr(T, finished[..., d], order, norms(systems[:, d], axis=1))


def _by_lapack(systems: Array) -> PivotedQr:
    """LAPACK pivots on columns. Sorting the rows by size does as well as pivoting on them."""
    count, width, n_rows = systems.shape
    d = width - 1
    T = np.full((count, d, d), np.nan)
    rotated = np.full((count, n_rows), np.nan)
    order = np.tile(np.arange(d), (count, 1))
    sizes = np.abs(systems[:, :d]).max(axis=1)
    for i in np.flatnonzero(np.isfinite(sizes + systems[:, d]).all(axis=1)):
        system = systems[i].take(np.argsort(-sizes[i]), axis=1).T
        factor, pivots, reflectors, _, _ = lapack.dgeqp3(system[:, :d], overwrite_a=True)
        rotated[i] = lapack.dormqr("L", "T", factor, reflectors, system[:, d:], 1)[0][:, 0]
        T[i] = factor[:d]
        order[i] = pivots - 1
    return PivotedQr(np.triu(T), rotated[:, :d], order, norms(rotated[:, d:], axis=1))


def inverse_triangles(T: Array) -> Array:
    """The inverse of each upper triangle in a stack."""
    usable = np.isfinite(T).all(axis=(1, 2)) & T.diagonal(axis1=1, axis2=2).all(axis=1)
    inverse = np.full(T.shape, np.nan)
    if T.shape[-1] <= SMALL:
        inverse[usable] = np.linalg.inv(T[usable])
        return inverse
    for i in np.flatnonzero(usable):
        inverse[i] = lapack.dtrtri(T[i])[0]
    return inverse


def inverse_cholesky(cov: Array) -> Array:
    """L⁻¹, with LLᵀ = cov, for each matrix in the last two axes."""
    stack = cov.reshape(-1, *cov.shape[-2:])
    upper = _cholesky(stack).transpose(0, 2, 1)
    return inverse_triangles(upper).transpose(0, 2, 1).reshape(cov.shape)


def _cholesky(stack: Array) -> Array:
    try:
        return np.linalg.cholesky(stack)
    except np.linalg.LinAlgError:  # one matrix that is not positive definite stops them all
        if len(stack) == 1:
            return np.full(stack.shape, np.nan)
        return np.concatenate([_cholesky(half) for half in np.array_split(stack, 2)])
