"""The weights of a model that has been read, given its scales: one QR for each θ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayes_linreg.data.factor import norms, triangulate
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.exact.quadrature import MOST_NODES, quiet
from bayes_linreg.exact.quadrature.integrand import Unknown
from bayes_linreg.solver.elimination import LeastSquares, least_squares
from bayes_linreg.solver.model import LinearGaussianModel

CELLS = 2**19  # of the systems that are held at once
MOST_WORK = 1e11  # nodes × rows × weights², about a minute
USUAL_NODES = (1, 300, 2_000, 12_000)  # by the number of scales


@dataclass(frozen=True, eq=False)
class QrGaussians:
    """The weights' posterior at each of several θ, where log p(y, w, θ) = c − ‖Aw + b‖²/2."""

    systems: Array  # [A b]
    constants: Array  # c

    @cached_property
    def solved(self) -> LeastSquares:
        return least_squares(self.systems)

    @property
    def log_peak(self) -> Array:
        return self.constants - self.solved.misfit / 2

    @property
    def log_joint(self) -> Array:
        return self.log_peak + self.solved.log_volume

    @property
    def moments(self) -> Moments:
        return Moments(self.solved.mean, norms(self.solved.root, axis=2))

    def affine(self, rows: Array) -> Moments:
        """The moments of Aw + b, for the rows [A b]."""
        mean = (rows[..., :-1] @ self.solved.mean[..., None])[..., 0] + rows[..., -1]
        return Moments(mean, norms(rows[..., :-1] @ self.solved.root, axis=2))

    def within_root(self, probabilities: Array) -> Array:
        roots = np.sqrt(probabilities[:, None, None]) * self.solved.root
        return triangulate(np.vstack(list(roots.transpose(0, 2, 1))))

    def log_density(self, weights: Array) -> Array:
        residuals = (self.systems[..., :-1] @ weights[..., None])[..., 0] + self.systems[..., -1]
        return self.constants - np.sum(residuals**2, axis=-1) / 2

    def whiten(self, weights: Array) -> Array:
        # The Cholesky factor, unlike the root, does not change with the pivots of a QR.
        mean, sds = self.moments
        T = np.linalg.qr((self.solved.root / sds[..., None]).transpose(0, 2, 1), mode="r")
        T *= np.sign(T.diagonal(0, 1, 2))[..., None]
        return np.linalg.solve(T.transpose(0, 2, 1), ((weights - mean) / sds)[..., None])[..., 0]

    def draw(self, rng: np.random.Generator) -> Array:
        z = rng.normal(size=self.solved.mean.shape)
        return self.solved.mean + np.einsum("kij,kj->ki", self.solved.root, z)


class ModelConditional:
    """A model that has been read, as the mixture asks for it."""

    def __init__(self, reading: LinearGaussianModel) -> None:
        self.reading, self.d, self.k = reading, len(reading.names), len(reading.scale_names)
        self.start = np.concatenate([np.empty(0), *(x.start.ravel() for x in reading.scales)])
        rows = sum(len(block.rows.columns) for block in reading.blocks)
        # Rows whose covariance has to be factored again at each node.
        cov = sum(b.count for b in reading.blocks if b.spread is not None and b.spread.ndim > 1)
        self.batch_size = max(1, CELLS // (rows * (self.d + 1) + cov**2 + 1))
        work = rows * (self.d + 10) ** 2 + cov**3 / 6
        if work * USUAL_NODES[self.k] > MOST_WORK:
            raise InputError(
                f"This model is too large to solve: {USUAL_NODES[self.k]:,} values of "
                f"{listed(reading.scale_names)} would each need a QR of {rows:,} rows and "
                f"{self.d:,} weights. Fix a scale with pm.do, or use fewer weights."
            )
        self.most_nodes = int(min(MOST_NODES, 4 * MOST_WORK / work))
        self._require_determined()

    def given(self, theta: Array) -> QrGaussians:
        return QrGaussians(*self.reading.system(theta))

    def log_jacobian(self, theta: Array) -> float:
        return 0.0

    def _require_determined(self) -> None:
        """Refuse flat weights that the data do not determine. Other weights have their priors."""
        reading, theta = self.reading, self.start[None] * 1.01 + 0.01
        values = reading.evaluate(theta.clip(*reading.bounds))
        A = np.vstack([block.rows.at(values, self.d)[0, :, :-1] for block in reading.blocks])
        proper = {term.name for term in reading.terms}
        if all(x.name in proper for x in reading.weights) or not np.isfinite(A).all():
            return
        # Each block, and then each column, is brought to one size, so that units decide nothing.
        for block in np.split(A, np.cumsum([len(b.rows.columns) for b in reading.blocks])):
            block /= np.abs(block).max(initial=1e-300)
        _, singular, Vt = np.linalg.svd(A / (norms(A) + 1e-300))
        null = Vt[np.sum(singular > 100 * EPS * np.sqrt(self.d)) :]
        if loose := [name for name, x in zip(reading.names, norms(null), strict=True) if x > 1e-6]:
            raise InputError(
                f"The posterior is improper: the data do not determine {listed(loose)}, and a "
                "prior is flat. Use Normal priors, or drop a column that repeats others."
            )

    @cached_property
    def unknowns(self) -> list[Unknown]:
        """Hints for a scale are PyMC's starting point, and values that give an sd the size of y."""
        if not self.k:
            return []
        reading, targets, found = self.reading, np.log(self._sizes_of_y()), []
        scalars = reading.function([x for x in reading.graphs if x is not None and x.ndim == 0])
        ladder = np.exp(np.sinh(np.linspace(-7.2, 7.2, 401)))  # spans float64, finest near 1
        owners = [x for x in reading.scales for _ in range(x.size)]
        for j, name in enumerate(reading.scale_names):
            (low, high), tried = reading.bounds[:, j], np.append(-ladder, ladder)
            tried, hints = tried[(low < tried) & (tried < high)], []
            theta = np.where(np.arange(self.k) == j, tried[:, None], self.start)
            with quiet():
                for log_sd in np.log(np.abs(list(scalars(theta).values()))):
                    gaps = np.nan_to_num(np.abs(log_sd[:, None] - targets), nan=np.inf)
                    if len(np.unique(log_sd)) > 1:
                        hints += list(tried[gaps.argmin(axis=0)][gaps.min(axis=0) < 10])
            hints = [self.start[j], *(hints or np.exp(targets))]
            spikes = [x for x in reading.spikes(owners[j]) if low < x < high]
            found.append(Unknown(name, low, high, hints, spikes))
        return found

    def _sizes_of_y(self) -> list[float]:
        """The rms of each block of y, and of its least-squares residual unless that is rounding."""
        observed, sizes = [term for term in self.reading.terms if term.observed is not None], []
        for block in (block for term in observed for block in term.blocks):
            fixed = np.array([c is None and j < 0 for c, j in block.rows.keys], dtype=bool)
            y, X = block.rows.columns[:, fixed].sum(axis=1), block.rows.columns[:, ~fixed]
            X = X / (norms(X) + 1e-300)
            residual = y - X @ np.linalg.lstsq(X, y)[0]
            sizes += [norms(x) / np.sqrt(block.count) for x in (y, residual)]
        return [size for size in sizes if size > 1e-13 * max(sizes)]
