"""Factors of data that never sit in memory at once: streams of blocks, and Dask arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.columns import frame_names
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import observations, weights_of_rows
from bayes_linreg.errors import InputError

if TYPE_CHECKING:
    import dask.array

MERGED_AT_ONCE = 4  # the factors that one Dask task merges


def factor_stream(
    blocks: Iterable[Sequence[ArrayLike]], intercept: bool
) -> tuple[Factor, list[Hashable] | None]:
    """Return the factor of all the blocks, and the column names that they carry."""
    if not isinstance(blocks, Iterable):
        raise InputError("from_blocks takes an iterable of (X, y) pairs.")
    total = Factor.empty(0, intercept)
    names = None
    first_row = 0
    for number, block in enumerate(blocks):
        if not isinstance(block, tuple | list) or len(block) not in (2, 3):
            raise InputError(
                f"Block {number} is not a pair. Yield (X, y) or (X, y, row_weights) for each block."
            )
        factor = _factor_block(intercept, number, first_row, *block)
        X, y = block[:2]
        first_row += np.size(y)
        if not factor.n_rows:
            continue
        if not total.n_rows:
            names = frame_names(X)
        elif factor.n_columns != total.n_columns or frame_names(X) != names:
            raise InputError(
                f"Block {number} has other columns than the blocks before it. "
                "Give every block the same columns in the same order."
            )
        require_size(total.n_rows + factor.n_rows, factor.n_columns)
        total = total.merge(factor)
    return total, names


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__")


def factor_dask(
    X: ArrayLike, y: ArrayLike, row_weights: ArrayLike | None, intercept: bool
) -> Factor:
    """Have Dask factor each block of rows, and merge the factors in a tree."""
    from dask import delayed

    arrays = _dask_arrays(X, y, row_weights)
    sizes = arrays[0].chunks[0]
    blocks = [array.rechunk({0: sizes}).to_delayed().flat for array in arrays]
    starts = np.cumsum((0, *sizes)).tolist()
    factors = [
        delayed(_factor_block)(intercept, number, starts[number], *block)
        for number, block in enumerate(zip(*blocks, strict=True))
    ]
    while len(factors) > 1:
        factors = [
            delayed(reduce)(Factor.merge, factors[i : i + MERGED_AT_ONCE])
            for i in range(0, len(factors), MERGED_AT_ONCE)
        ]
    return factors[0].compute()


def _dask_arrays(
    X: ArrayLike, y: ArrayLike, row_weights: ArrayLike | None
) -> list[dask.array.Array]:
    """Check the shapes, and return X in chunks of whole rows, y, and any row weights."""
    import dask.array

    given = [X, y]
    if row_weights is not None:
        given.append(row_weights)
    if any(hasattr(value, "columns") or hasattr(value, "divisions") for value in given):
        raise InputError("Pass Dask arrays, not frames: call .to_dask_array(lengths=True).")
    matrix, *vectors = map(dask.array.asarray, given)
    if any(np.isnan(array.shape).any() for array in (matrix, *vectors)):
        raise InputError("The Dask arrays' lengths are unknown. Call .compute_chunk_sizes() first.")
    for name, array in zip(["y", "row weight"], vectors, strict=False):
        if matrix.ndim not in (1, 2) or array.shape not in [(len(matrix),), (len(matrix), 1)]:
            raise InputError(
                f"X has shape {matrix.shape} and {name} {array.shape}. "
                f"Give one {name} for each row of X."
            )
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    require_size(*matrix.shape)
    return [matrix.rechunk({1: -1}), *vectors]


def _factor_block(
    intercept: bool,
    number: int,
    first_row: int,
    X: ArrayLike,
    y: ArrayLike,
    row_weights: ArrayLike | None = None,
) -> Factor:
    v = None
    kept = None
    try:
        rows = observations(X, y, first_row)
        if row_weights is not None:
            v = weights_of_rows(row_weights, y, first_row)
            kept = np.flatnonzero(v)
    except InputError as error:
        raise InputError(f"Block {number}, which starts at row {first_row}: {error}") from None
    require_size(*rows.X.shape)
    return Factor.of(rows.X, rows.y, intercept, kept, v)
