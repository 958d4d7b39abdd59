"""Find a model's groups in the pattern of its zeros, and compress each group's rows once.

A few weights, such as fixed effects and population means, share rows with many others. Once they
are taken out, the rest fall into small blocks that share no row: a block for each group.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import qr
from scipy.sparse.csgraph import connected_components

from bayes_linreg.data.factor import norms, triangulate
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.solver.elimination import SMALL
from bayes_linreg.solver.expansion import OFFSET
from bayes_linreg.solver.terms import Index, RowGroup, Rows

SHARED = -1  # in place of a block's number
TRIALS = 40  # choices of the shared weights that are compared


class Partition(NamedTuple):
    """The block of each weight. One more entry at the end puts the offset among the shared."""

    block: Index
    place: Index  # of each weight among those of its block, or among the shared ones

    @property
    def shared(self) -> Index:
        return np.flatnonzero(self.block[:-1] == SHARED)


def find_blocks(groups: Sequence[RowGroup], n_weights: int) -> Partition:
    """Take out the weights with the most neighbours, as far as makes the elimination cheapest."""
    neighbours, common = _neighbours(groups, n_weights)
    degree = np.where(common, n_weights + 1, np.diff(neighbours.indptr))
    limits = np.unique(np.append(0, degree[~common]))
    limits = np.union1d(limits[:TRIALS], limits[:: 1 + len(limits) // TRIALS])
    candidates = []
    for limit in limits:
        kept = np.flatnonzero(degree <= limit) if limit else np.empty(0, dtype=int)
        block = np.full(n_weights + 1, SHARED)
        if len(kept):
            block[kept] = connected_components(neighbours[kept][:, kept], directed=False)[1]
        candidates.append(block)
    block = min(candidates, key=_cost)

    # In each block, weights with few neighbours come first, which keeps the most zeros.
    rank = np.append(np.where(block[:-1] == SHARED, 0, degree), 0)
    order = np.lexsort([rank, block])
    place = np.empty_like(block)
    place[order] = positions_in_runs(block[order])
    return Partition(block, place)


def positions_in_runs(labels: Index) -> Index:
    """0, 1, 2, … within each run of equal labels, which must be sorted."""
    return np.arange(len(labels)) - np.searchsorted(labels, labels)


def _neighbours(groups: Sequence[RowGroup], n_weights: int) -> tuple[sparse.csr_array, NDArray]:
    """Which weights share a row for some θ, and which are in most rows and so need no test."""
    counts = np.zeros(n_weights + 1)
    for group in groups:
        np.maximum.at(counts, group.rows.weights, np.diff(group.rows.columns.indptr))
    common = counts > sum(len(group.rows) for group in groups) / 2
    common[OFFSET] = True

    neighbours = sparse.csr_array((n_weights, n_weights))
    for group in groups:
        keys = np.flatnonzero(~common[group.rows.weights])
        if len(keys):
            entries = group.rows.columns[:, keys].tocoo()
            places = entries.row, group.rows.weights[keys][entries.col]
            shape = len(group.rows), n_weights
            pattern = sparse.csr_array((np.ones(entries.nnz), places), shape=shape)
            target, source, _ = group.mixing()
            pattern = sparse.csr_array((np.ones(len(target)), (target, source))) @ pattern
            neighbours = neighbours + pattern.T @ pattern
    return neighbours.tocsr(), common[:-1]


def _cost(block: Index) -> float:
    """Roughly the nanoseconds that one θ takes, if each block has twice as many rows as weights."""
    sizes = np.bincount(block[block != SHARED]).astype(float)
    width = np.sum(block == SHARED)
    rotations = 4 * np.sum(sizes**2 * (sizes + width))
    each_entry = 4 * width if width <= SMALL else 40 + width / 2
    return rotations + (sizes.sum() + 2 * width) * width * each_entry


def compressed(rows: Rows, partition: Partition) -> Rows:
    """As few rows as give the same sum of squares, for any weights and coefficients.

    Each block's own columns are reduced first, then the shared ones, and y last. What is only
    rounding error becomes an exact zero. So a repeated column, or an intercept that is the sum of
    its groups' indicators, is exactly that here too, and no prior is wide enough to fit the error.
    """
    block = partition.block[rows.weights]
    others = np.flatnonzero(block == SHARED)
    others = others[np.argsort(rows.weights[others] == OFFSET, kind="stable")]
    n_offsets = int(np.sum(rows.weights == OFFSET))
    rounding = EPS * (16 + np.sqrt(len(rows)))

    rest = rows.columns[:, others].toarray(order="F")
    lengths = norms(rest) + 1e-300
    rest /= lengths
    found: list[tuple[Index, Array]] = []  # some keys, and rows that have only those
    remainders = []
    in_a_block = np.zeros(len(rows), dtype=bool)
    for keys in _keys_by_block(block):
        own = rows.columns[:, keys]
        members, places = np.unique(own.indices, return_inverse=True)
        if not len(members):
            continue
        in_a_block[members] = True
        columns = np.zeros((len(members), len(keys)))
        columns[places, np.repeat(np.arange(len(keys)), np.diff(own.indptr))] = own.data
        sizes = norms(columns) + 1e-300
        top, below = _reduce(np.hstack([columns / sizes, rest[members]]), len(keys), rounding)
        found.append((np.append(keys, others), top * np.append(sizes, lengths)))
        remainders.append(below)

    if remainders:
        rest = np.vstack([rest[~in_a_block], *remainders])
    n_shared = len(others) - n_offsets
    top, below = _reduce(rest, n_shared, rounding)
    found.append((others, top * lengths))
    top, _ = _reduce(below, n_offsets, rounding)
    found.append((others[n_shared:], top * lengths[n_shared:]))

    values = np.concatenate([array.ravel() for _, array in found])
    keys = np.concatenate([np.tile(keys, len(array)) for keys, array in found])
    widths = np.concatenate([np.full(len(array), len(keys)) for keys, array in found])
    ends = np.append(0, np.cumsum(widths))
    result = sparse.csr_array((values, keys, ends), shape=(len(widths), len(rows.keys))).tocsc()
    result.eliminate_zeros()
    return Rows(rows.keys, result)


def _keys_by_block(block: Index) -> list[Index]:
    keys = np.flatnonzero(block != SHARED)
    keys = keys[np.argsort(block[keys], kind="stable")]
    return np.split(keys, np.flatnonzero(np.diff(block[keys])) + 1) if len(keys) else []


class Reduced(NamedTuple):
    """Rows after an orthogonal transformation."""

    top: Array  # as many as the rank of the leading columns
    below: Array  # the others, without those columns, in which they are zero


def _reduce(A: Array, leading: int, rounding: float) -> Reduced:
    """Find the rank of the leading columns by a pivoted QR. Columns have lengths of about 1."""
    if not (len(A) and leading):
        return Reduced(A[:0], A[:, leading:])
    A = triangulate(A)
    Q, R, order = qr(A[:, :leading], pivoting=True, check_finite=False)
    rank = np.sum(np.abs(np.diag(R)) > rounding)
    rotated = np.hstack([R[:, np.argsort(order)], Q.T @ A[:, leading:]])
    rotated[np.abs(rotated) < rounding / 4] = 0.0
    return Reduced(rotated[:rank], rotated[rank:, leading:])
