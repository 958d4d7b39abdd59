"""The weights' posterior given θ, by block elimination, for many θ at once.

Each block's own weights are eliminated first, and a dense QR then solves for the shared ones.
lme4 works in the same order. A model with no groups is the case with no blocks.

    shared weights = mean + root·z,    a block's weights = mean + gain·root·z + own root·z′

Arrays here have θ as their last axis, so that NumPy's inner loops are long.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.solver.blocks import SHARED
from bayes_linreg.solver.elimination import (
    PivotedQr,
    back_substitute,
    eliminate,
    inverse_triangles,
    pivoted_qr,
)
from bayes_linreg.solver.system import System
from bayes_linreg.solver.terms import GraphValues, Rows

CANCELLATION = 1e-9  # a pivot so much shorter than its column may be only rounding error
PERTURBATION = 64 * EPS  # of each entry, to see whether it is
LARGEST_CHANGE = 0.01  # in log density, that so small a perturbation may cause


class Factorisation(NamedTuple):
    """The triangular form of the system at each θ."""

    triangles: list[Array]  # for each batch of blocks
    shared: PivotedQr
    pivots: Array  # for each weight, the size of its diagonal entry; then the residual norm

    @property
    def log_integral(self) -> Array:
        """log ∫ exp(−‖Aw + b‖²/2) dw."""
        diagonal = self.pivots[:-1]
        log_volume = len(diagonal) * np.log(2 * np.pi) / 2 - np.log(diagonal).sum(axis=0)
        return log_volume - self.pivots[-1] ** 2 / 2


def factorise(system: System, cells: Array) -> Factorisation:
    """Eliminate the blocks, and then the shared weights from all the rows that are left."""
    count = cells.shape[1]
    width = len(system.shared) + 1
    pivots = np.empty((system.n_weights + 1, count))
    own_rows = cells[: system.n_shared_rows * width].reshape(-1, width, count)
    rows = [own_rows.transpose(2, 1, 0)]
    triangles = []
    for batch in system.batches:
        size = len(batch.weights)
        blocks = cells[batch.cells].reshape(*batch.shape, count)
        triangle, remainder = eliminate(blocks, batch.nonzero, size)
        pivots[batch.weights] = np.abs(triangle[range(size), range(size)])
        triangles.append(triangle)
        rows += [row.transpose(2, 0, 1) for row in remainder]

    dense = np.concatenate(rows, axis=2, out=np.empty((count, width, system.n_dense_rows)))
    shared = pivoted_qr(dense)
    pivots[system.shared] = np.nan  # a QR that failed may not name every column
    diagonal = shared.T.diagonal(axis1=1, axis2=2)
    pivots[system.shared[shared.order], np.arange(count)[:, None]] = np.abs(diagonal)
    pivots[-1] = shared.residual_norm
    return Factorisation(triangles, shared, pivots)


class Solution(NamedTuple):
    """The weights' means and roots. A last row stands for the offset, which is exactly 1."""

    mean: Array  # weight × θ
    root: Array  # weight × (the z′ of the weight's own block, then z) × θ


class BlockGaussians:
    """The posterior of a model's weights at each of several θ."""

    def __init__(self, system: System, theta: Array, functions: Array, log_prior: Array) -> None:
        self.system = system
        self.theta = theta
        self._functions = functions[:-1]
        self._log_constant = functions[-1] + log_prior
        self.factors = factorise(system, system.to_cells @ self._functions)

    @cached_property
    def lengths(self) -> Array:
        """A bound on the length of each column, and last of the offset."""
        return self.system.to_lengths @ np.abs(self._functions)

    @cached_property
    def log_joint(self) -> Array:
        """log p(y, θ), or NaN where rounding error would decide it.

        When one prior is 1e16 times as wide as the noise, a column that should cancel leaves an
        error that the weights can fit. That shows in a result that a tiny perturbation changes.
        """
        result = self.factors.log_integral
        cancelled = np.any(self.factors.pivots < CANCELLATION * self.lengths, axis=0)
        suspects = np.flatnonzero(cancelled & np.isfinite(result))
        if len(suspects):
            cells = self.system.to_cells @ self._functions[:, suspects]
            cells *= 1 + PERTURBATION * np.random.default_rng(0).uniform(-1, 1, (len(cells), 1))
            change = np.abs(factorise(self.system, cells).log_integral - result[suspects])
            stable = change < LARGEST_CHANGE + CANCELLATION * np.abs(result[suspects])
            result[suspects[~stable]] = np.nan
        return self._log_constant + result

    @property
    def log_peak(self) -> Array:
        return self._log_constant - self.factors.shared.residual_norm**2 / 2

    @cached_property
    def _shared_root(self) -> Array:
        """θ × shared weight × z."""
        qr = self.factors.shared
        root = np.full(qr.T.shape, np.nan)
        root[np.arange(len(root))[:, None], qr.order] = inverse_triangles(qr.T)
        return root

    @cached_property
    def solution(self) -> Solution:
        system = self.system
        count = len(self.theta)
        n_shared = len(system.shared)
        first = system.widest_block  # the first column of z
        mean = np.ones((system.n_weights + 1, count))
        root = np.zeros((system.n_weights + 1, first + n_shared, count))

        shared_mean = -self._shared_root @ self.factors.shared.t[..., None]
        mean[system.shared] = shared_mean[..., 0].T
        root[system.shared, first:] = self._shared_root.transpose(1, 2, 0)
        both = np.concatenate([self._shared_root, shared_mean], axis=2)
        for batch, triangles in zip(system.batches, self.factors.triangles, strict=True):
            size, n_blocks = batch.weights.shape
            solved = back_substitute(triangles)
            gain = -solved[:, size:-1].transpose(3, 0, 2, 1).reshape(count, size * n_blocks, -1)
            through = (gain @ both).transpose(1, 2, 0).reshape(size, n_blocks, -1, count)
            mean[batch.weights] = through[:, :, -1] - solved[:, -1]
            root[batch.weights, first:] = through[:, :, :-1]
            root[batch.weights, :size] = solved[:, :size].transpose(0, 2, 1, 3)
        return Solution(mean, root)

    @property
    def moments(self) -> Moments:
        mean, root = self.solution
        return Moments(mean[:-1].T, norms(root[:-1], axis=1).T)

    def weights_at(self, z: Array) -> Array:
        """The weights for a row of standard normal scores at each θ."""
        mean, root = self.solution
        system = self.system
        scores = z.T
        weights = mean + np.einsum(
            "ijk,jk->ik", root[:, system.widest_block :], scores[system.shared]
        )
        for batch in system.batches:
            own = root[batch.weights, : len(batch.weights)]
            weights[batch.weights] += np.einsum("ibjk,jbk->ibk", own, scores[batch.weights])
        return weights[:-1].T

    def draw(self, rng: np.random.Generator) -> Array:
        return self.weights_at(rng.normal(size=(len(self.theta), self.system.n_weights)))

    def _scores(self, weights: Array) -> Array:
        """The inverse of `weights_at`: the triangular form, times the distance from the mean."""
        system = self.system
        qr = self.factors.shared
        gaps = weights - self.solution.mean[:-1].T
        shared = gaps[..., system.shared]
        unpivoted = np.take_along_axis(qr.T, np.argsort(qr.order)[:, None], axis=2)
        scores = np.empty(gaps.shape)
        scores[..., system.shared] = np.einsum("...ij,...j->...i", unpivoted, shared)
        for batch, triangles in zip(system.batches, self.factors.triangles, strict=True):
            size = len(batch.weights)
            rows = np.moveaxis(triangles, -1, 0)
            own = np.einsum("...ijb,...jb->...ib", rows[:, :, :size], gaps[..., batch.weights])
            through = np.einsum("...ijb,...j->...ib", rows[:, :, size:-1], shared)
            scores[..., batch.weights] = own + through
        return scores

    def log_density(self, weights: Array) -> Array:
        return self.log_peak - np.sum(self._scores(weights) ** 2, axis=-1) / 2

    def whiten(self, weights: Array) -> Array:
        """Scores that vary smoothly with θ, as those of a pivoted QR do not."""
        scores = self._scores(weights)
        shared = self.system.shared
        if len(shared):  # rotate to the scores of the covariance's Cholesky factor
            root = self._shared_root / norms(self._shared_root, axis=2)[..., None]
            Q, R = np.linalg.qr(root.transpose(0, 2, 1))
            Q *= np.sign(R.diagonal(axis1=1, axis2=2))[:, None]
            scores[..., shared] = np.einsum("...ij,...i->...j", Q, scores[..., shared])
        for batch, triangles in zip(self.system.batches, self.factors.triangles, strict=True):
            size = len(batch.weights)
            signs = np.sign(triangles[range(size), range(size)])
            scores[..., batch.weights] *= np.moveaxis(signs, -1, 0)
        return scores


class LinearFunctions:
    """Some rows A(θ)·w + b(θ), arranged so that their moments follow from a `Solution`."""

    def __init__(self, rows: Rows, system: System) -> None:
        self._rows = rows
        self._first = system.widest_block
        entries = rows.columns.tocoo()
        # BLAS is far quicker than a sparse product, once many entries are filled.
        is_dense = 4 * entries.nnz > np.prod(entries.shape)
        self._columns = rows.columns.toarray() if is_dense else rows.columns.tocsr()

        # Blocks are independent given z, so a row's variance is a sum over the blocks in it.
        block = system.partition.block[rows.weights[entries.col]]
        own = block != SHARED
        stride = system.n_weights + 1
        pairs, pair = np.unique(
            entries.row[own] * np.int64(stride) + block[own], return_inverse=True
        )
        contents = entries.data[own], (pair, entries.col[own])
        self._by_block = sparse.csr_array(contents, shape=(len(pairs), len(rows.keys)))
        contents = np.ones(len(pairs)), (pairs // stride, np.arange(len(pairs)))
        self._sum_blocks = sparse.csr_array(contents, shape=(len(rows), len(pairs)))
        self.cells = (len(rows) + len(pairs) + len(rows.keys)) * (
            len(system.shared) + self._first + 1
        )

    def moments(self, given: BlockGaussians, values: GraphValues) -> Moments:
        """The mean and sd of each row, with a first axis for θ."""
        rows = self._rows
        count = len(given.theta)
        multiples = rows.coefficients_at(values)[rows.which_coefficient]
        mean = self._columns @ (multiples * given.solution.mean[rows.weights])
        root = multiples[:, None] * given.solution.root[rows.weights]

        def times(matrix: Array, part: Array) -> Array:
            product = matrix @ part.reshape(len(part), part.shape[1] * count)
            return product.reshape(len(product), part.shape[1], count)

        sd = norms(times(self._columns, root[:, self._first :]), axis=1)
        if self._first:
            own = times(self._by_block, root[:, : self._first])
            sd = np.hypot(sd, np.sqrt(self._sum_blocks @ np.sum(own**2, axis=1)))
        return Moments(mean.T, sd.T)
