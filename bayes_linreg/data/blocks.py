"""Factors of data that never sit in memory at once: streams of blocks, and Dask arrays."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from bayes_linreg.data.columns import frame_names
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import observations
from bayes_linreg.errors import InputError


def factor_stream(pairs: Iterable[Any], intercept: bool) -> tuple[Factor, list[Any] | None]:
    """The factor of all (X, y) blocks, and the column names that they carry."""
    if not isinstance(pairs, Iterable):
        raise InputError("from_blocks takes an iterable of (X, y) pairs.")
    total, names = Factor.empty(0, intercept), None
    for number, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"Block {number} is not a pair. Yield (X, y) for each block.")
        factor = _factor_block(pair[0], pair[1], intercept, number, total.n_rows)
        if not factor.n_rows:
            continue
        if not total.n_rows:
            names = frame_names(pair[0])
        elif factor.n_columns != total.n_columns or frame_names(pair[0]) != names:
            raise InputError(
                f"Block {number} has other columns than the blocks before it. "
                "Give every block the same columns in the same order."
            )
        require_size(total.n_rows + factor.n_rows, factor.n_columns)
        total = total.merge(factor)
    return total, names


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__")


def factor_dask(X: Any, y: Any, intercept: bool) -> Factor:
    """Have Dask factor each block of rows and merge the triangles in a tree."""
    import dask
    import dask.array as da

    if any(hasattr(value, "columns") or hasattr(value, "divisions") for value in (X, y)):
        raise InputError("Pass Dask arrays, not frames: call .to_dask_array(lengths=True).")
    X, y = da.asarray(X), da.asarray(y)
    if np.isnan(X.shape + y.shape).any():
        raise InputError("The Dask arrays' lengths are unknown. Call .compute_chunk_sizes() first.")
    if X.ndim not in (1, 2) or y.shape not in (X.shape[:1], (X.shape[0], 1)):
        raise InputError(f"X has shape {X.shape} and y {y.shape}. Give one y for each row of X.")
    X = X[:, None] if X.ndim == 1 else X.rechunk({1: -1})
    require_size(*X.shape)
    sizes = X.chunks[0]
    blocks = zip(X.to_delayed().flat, y.rechunk({0: sizes}).to_delayed().flat, strict=True)
    starts = np.cumsum((0, *sizes)).tolist()
    level = [
        dask.delayed(_factor_block)(X_block, y_block, intercept, number, starts[number])
        for number, (X_block, y_block) in enumerate(blocks)
    ]
    while len(level) > 1:
        groups = (level[i : i + 4] for i in range(0, len(level), 4))
        level = [dask.delayed(reduce)(Factor.merge, group) for group in groups]
    return level[0].compute()


def _factor_block(X: Any, y: Any, intercept: bool, number: int, first_row: int) -> Factor:
    try:
        X, y = observations(X, y, first_row)
    except InputError as error:
        raise InputError(f"Block {number}, which starts at row {first_row}: {error}") from None
    require_size(*X.shape)
    return Factor.of(X, y, intercept)
