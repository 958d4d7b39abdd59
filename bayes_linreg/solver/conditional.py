"""A model that has been read, as `Mixture` asks for it: the weights' Gaussian at any θ."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayes_linreg.data.factor import norms, triangulate
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.mixture import stacked_root
from bayes_linreg.exact.quadrature import Unknown, quiet
from bayes_linreg.solver.gaussians import BlockGaussians
from bayes_linreg.solver.hints import unknowns_of
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.system import System
from bayes_linreg.solver.terms import CorrelatedRows, GraphValues, RowGroup

CELLS = 2**19  # of the systems that are held at once
MOST_WORK = 1e11  # nodes × operations at each: about a minute
MOST_MOMENTS = 6e7  # nodes × weights, whose means and sds are kept
# By the number of scalars.
USUAL_NODES = (1, 300, 2_000, 12_000, 100_000)
MOST_NODES = (1, 150_000, 150_000, 150_000, 500_000)


class FlatDirections(NamedTuple):
    """How all the weights move, at no cost in any prior, when each flat weight moves by 1."""

    flat: Array  # the flat weights' positions
    moves: sparse.csr_array  # weight × flat weight


class ModelConditional:
    """The model's least-squares system, with the limits on what it may cost."""

    def __init__(self, model: LinearGaussianModel, groups: Sequence[RowGroup]) -> None:
        self.model = model
        self.system = system = System(groups, len(model.names))
        self.evaluations = 0  # of θ so far, to show progress

        # Covariances that have to be factored again at each θ.
        matrices = [
            np.shape(model.snapshot.value(group.spread))
            for group in groups
            if isinstance(group, CorrelatedRows)
        ]
        width = len(system.shared) + system.widest_block + 1
        cells = max(system.to_cells.shape[0], system.n_weights * width)
        self.batch_size = max(1, CELLS // (cells + sum(map(math.prod, matrices))))

        work = system.n_dense_rows * (len(system.shared) + 5) ** 2
        work += 3 * sum(math.prod(batch.shape) * len(batch.weights) for batch in system.batches)
        work += sum(count * size**3 / 6 for count, size, _ in matrices)
        affordable = min(MOST_WORK / work, MOST_MOMENTS / (system.n_weights + 1))
        k = len(model.scalars)
        if USUAL_NODES[k] > affordable:
            raise self._too_large(matrices)
        most = min(MOST_NODES[k], 4 * MOST_WORK / work, 1.5 * MOST_MOMENTS / (system.n_weights + 1))
        self.most_nodes = int(most)

    def _too_large(self, matrices: list[tuple[int, ...]]) -> InputError:
        system = self.system
        work = (
            f"a QR of {system.n_dense_rows:,} rows and {len(system.shared):,} shared weights, of "
            f"{system.n_weights:,} in all"
        )
        if matrices:
            work += f", and a covariance matrix of {max(size for _, size, _ in matrices):,} rows"
        return InputError(
            f"This model is too large to solve: about {USUAL_NODES[len(self.model.scalars)]:,} "
            f"values of {listed(self.model.scale_names)} would each need {work}. Use fewer "
            "unknown scales, weights or rows."
        )

    @cached_property
    def unknowns(self) -> list[Unknown]:
        return unknowns_of(self.model, self.system)

    def given(self, theta: Array, data_scale: float = 1, prior_scale: float = 1) -> BlockGaussians:
        """The weights' posterior at each θ. The scales multiply the data's and the priors' rows."""
        self.evaluations += len(theta)
        values = self.model.evaluate(theta)
        functions = self.system.functions(values, data_scale, prior_scale)
        return BlockGaussians(self.system, theta, functions, self.model.log_prior(values))

    def log_prior(self, theta: Array) -> Array:
        parts = np.array_split(theta, 1 + len(theta) // (self.batch_size + 1))
        return np.concatenate([self.model.log_prior(self.model.evaluate(x)) for x in parts])

    def log_jacobian(self, theta: Array) -> float:
        return 0.0

    def within_root(self, weighted: Iterable[tuple[Array, BlockGaussians]]) -> Array:
        """The shared weights' part is dense. Each block's own part is kept as a small triangle."""
        system = self.system
        d = system.n_weights
        own = [np.empty((x.weights.shape[1], 0, len(x.weights))) for x in system.batches]

        def through_shared(probabilities: Array, given: BlockGaussians) -> Array:
            root = np.sqrt(probabilities) * given.solution.root[:d]
            for i, batch in enumerate(system.batches):
                size, n_blocks = batch.weights.shape
                rows = root[batch.weights, :size].transpose(1, 2, 3, 0).reshape(n_blocks, -1, size)
                own[i] = np.linalg.qr(np.concatenate([own[i], rows], axis=1), mode="r")
            return root[:, system.widest_block :].reshape(d, -1).T

        shared = stacked_root(through_shared(*batch) for batch in weighted)
        blocks = np.zeros((d, d))
        for batch, triangles in zip(system.batches, own, strict=True):
            weights = batch.weights.T
            blocks[weights[:, :, None], weights[:, None, :]] = triangles
        return np.vstack([shared, np.delete(blocks, system.shared, axis=0)])

    def flat_directions(self, values: GraphValues) -> FlatDirections:
        """A weight whose prior mean is a flat weight moves with it, as a group's level does."""
        model = self.model
        d = len(model.names)
        terms = {term.name: term for term in model.terms}
        rows = []
        flat = []
        for x in model.weights:  # each prior's rows begin with its own weights, so they are square
            positions = model.positions(x).ravel()
            if x.name in terms:
                rows.append(terms[x.name].residuals.at(values, d)[:, :d])
            else:
                rows.append(sparse.eye_array(d, format="csr")[positions])
                flat += list(positions)
        units = sparse.eye_array(d, format="csc")[:, flat].toarray()
        moves = splu(sparse.vstack(rows).tocsc()).solve(units) if flat else units
        return FlatDirections(np.array(flat, dtype=int), sparse.csr_array(moves))

    @quiet()
    def require_determined(self) -> None:
        """Refuse flat weights that the data do not determine. Other weights have their priors."""
        model = self.model
        d = len(model.names)
        # A point near the start, but with nothing special about it.
        theta = np.array(
            [[np.clip(1.01 * x.start + 0.01, x.lower, x.upper) for x in model.scalars]]
        )
        values = model.evaluate(theta)
        flat, moves = self.flat_directions(values)
        if not len(flat):
            return
        columns = []
        sizes = []
        for group in self.system.groups:
            A = group.rows.at(values, d)[:, :d]
            if A.nnz:  # each group is brought to one size, so that its units decide nothing
                A = A / abs(A).max()
                columns.append((A @ moves).toarray())
                sizes.append(norms((abs(A) @ abs(moves)).toarray()))
        lengths = norms(np.reshape(sizes, (-1, len(flat)))) + 1e-300
        A = np.vstack([np.zeros((len(flat), len(flat))), *columns]) / lengths
        if not np.isfinite(A).all():
            return
        _, singular, Vt = np.linalg.svd(triangulate(A))
        null = Vt[singular <= 100 * EPS * np.sqrt(d)]
        loose = [model.names[j] for j in flat[norms(null) > 1e-6]]
        if loose:
            raise InputError(
                f"The posterior is improper: the data do not determine {listed(loose)}, and a "
                "prior is flat. Use Normal priors, or drop a column that repeats others."
            )
