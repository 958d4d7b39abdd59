"""All of a model's rows as one least-squares problem, laid out for block elimination.

Every entry of that problem is a fixed number times a function of θ. So one sparse matrix, which is
made once, takes the values of those functions to every entry, for many θ at a time.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bayes_linreg.data.validation import Array
from bayes_linreg.solver.blocks import SHARED, compressed, find_blocks, positions_in_runs
from bayes_linreg.solver.terms import GraphValues, Index, RowGroup


class Batch(NamedTuple):
    """Blocks of one shape. The columns of each are its own weights, the shared ones, the offset."""

    weights: Index  # own column × block
    nonzero: NDArray[np.bool_]  # row × column: whether any of the blocks has that entry
    start: int  # of its cells, which run over row × column × block

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.nonzero.shape[0], self.nonzero.shape[1], self.weights.shape[1]

    @property
    def cells(self) -> slice:
        return slice(self.start, self.start + math.prod(self.shape))


class Contributions(NamedTuple):
    """Each adds value × (the function of θ with this number) to a row, in a weight's column."""

    row: Index
    weight: Index
    function: Index
    value: Array


class System:
    """log p(y, w | θ) = constant(θ) − ‖A(θ)·w + b(θ)‖²/2.

    The column b is called the offset. A `RowGroup` is some rows that are divided by their sds in
    the same way. It is not one of the model's groups, such as a county: those become blocks.
    """

    def __init__(self, groups: Sequence[RowGroup], n_weights: int) -> None:
        self.n_weights = n_weights
        self.partition = find_blocks(groups, n_weights)
        self.shared = self.partition.shared
        # The priors' rows are alike in every block, so they go first.
        self.groups = [
            replace(group, rows=compressed(group.rows, self.partition))
            if group.can_compress
            else group
            for group in sorted(groups, key=lambda group: group.observed)
        ]
        self._lay_out(*self._contributions())

    def functions(
        self, values: GraphValues, data_scale: float = 1, prior_scale: float = 1
    ) -> Array:
        """The functions of θ that the entries are multiples of, and last the constant.

        The two scales multiply the rows of the data and of the priors.
        """
        parts = []
        constant = np.zeros(len(values[None]))
        for group, used in zip(self.groups, self._used, strict=True):
            factors, log_constant = group.standardisation(values)
            coefficients = group.rows.coefficients_at(values)
            scale = data_scale if group.observed else prior_scale
            factor, coefficient = used
            parts.append(scale * factors[factor] * coefficients[coefficient])
            constant += log_constant
        return np.vstack([*parts, constant])

    def _contributions(self) -> tuple[Contributions, int]:
        """Every group's contributions, with rows and functions numbered throughout."""
        parts = []
        self._used: list[tuple[Index, Index]] = []  # each function's factor and coefficient
        n_rows = 0
        n_functions = 0
        for group in self.groups:
            rows = group.rows
            mixing = group.mixing()
            entries = rows.columns.tocsr()[mixing.source].tocoo()
            width = len(rows.coefficients) or 1
            pairs = mixing.factor[entries.row] * width + rows.which_coefficient[entries.col]
            used, function = np.unique(pairs, return_inverse=True)
            self._used.append(np.divmod(used, width))
            row = n_rows + mixing.target[entries.row]
            weight = rows.weights[entries.col] % (self.n_weights + 1)
            parts.append(Contributions(row, weight, n_functions + function, entries.data))
            n_rows += len(rows)
            n_functions += len(used)
        self._n_functions = n_functions
        return Contributions(*map(np.concatenate, zip(*parts, strict=True))), n_rows

    def _lay_out(self, entries: Contributions, n_rows: int) -> None:
        """Give each contribution its cell. The shared rows' cells come first, then each batch's."""
        block, place = self.partition
        row_block = np.full(n_rows, SHARED)
        np.maximum.at(row_block, entries.row, block[entries.weight])
        order = np.argsort(row_block, kind="stable")
        row_place = np.empty(n_rows, dtype=int)
        row_place[order] = positions_in_runs(row_block[order])

        width = len(self.shared) + 1
        self.n_shared_rows = max(int(np.sum(row_block == SHARED)), width)
        row = row_place[entries.row]
        owner = row_block[entries.row]
        cell = row * width + place[entries.weight]
        n_cells = self.n_shared_rows * width

        # Blocks with as many weights, and about as many rows, are padded to one shape.
        sizes = np.bincount(block[block != SHARED])
        heights = np.maximum(np.bincount(row_block + 1, minlength=len(sizes) + 1)[1:], sizes)
        kinds = np.column_stack([sizes, np.ceil(np.log2(heights))])
        self.batches = []
        for kind in np.unique(kinds, axis=0):
            blocks = np.flatnonzero((kinds == kind).all(axis=1))
            size = sizes[blocks[0]]
            own = np.flatnonzero(np.isin(block, blocks))
            weights = own[np.lexsort([block[own], place[own]])].reshape(size, -1)
            chosen = np.flatnonzero(np.isin(owner, blocks))
            weight = entries.weight[chosen]
            column = place[weight] + size * (block[weight] == SHARED)
            nonzero = np.zeros((heights[blocks].max(), size + width), dtype=bool)
            nonzero[row[chosen], column] = True
            batch = Batch(weights, nonzero, n_cells)
            places = row[chosen], column, np.searchsorted(blocks, owner[chosen])
            cell[chosen] = n_cells + np.ravel_multi_index(places, batch.shape)
            n_cells = batch.cells.stop
            self.batches.append(batch)

        self.widest_block = int(sizes.max(initial=0))
        self.to_cells = sparse.csr_array(
            (entries.value, (cell, entries.function)), shape=(n_cells, self._n_functions)
        )
        # From the functions' absolute values to a bound on the length of each column.
        self.to_lengths = sparse.csr_array(
            (np.abs(entries.value), (entries.weight, entries.function)),
            shape=(self.n_weights + 1, self._n_functions),
        )

    @property
    def n_dense_rows(self) -> int:
        """The rows of the shared weights' QR: their own, and those that the blocks leave."""
        left = [(len(x.nonzero) - len(x.weights)) * x.weights.shape[1] for x in self.batches]
        return self.n_shared_rows + sum(left)
