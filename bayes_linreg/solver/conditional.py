"""Integrate a model that has been read: its weights by QR, and its scales by quadrature."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from scipy import optimize

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.conditional import Gaussians, gaussians
from bayes_linreg.exact.marginals import Marginal, normal
from bayes_linreg.exact.quadrature import MOST_NODES, integrate, quiet
from bayes_linreg.exact.quadrature.integrand import Integrand, Unknown
from bayes_linreg.solver.model import LinearGaussianModel

CELLS = 2**19  # of the systems that are held at once
MOST_WORK = 1e11  # nodes × rows × weights², about a minute
USUAL_NODES = (1, 300, 2_000, 12_000)  # by the number of scales


class ModelIntegral:
    """The nodes of θ with their probabilities, and the weights' Gaussian at any θ."""

    def __init__(self, reading: LinearGaussianModel) -> None:
        self.reading, self.d, self.k = reading, len(reading.names), len(reading.scale_names)
        self.start = np.concatenate([np.empty(0), *(x.start.ravel() for x in reading.scales)])
        rows = sum(len(block.rows.columns) for block in reading.blocks)
        # Rows whose covariance has to be factored again at each node.
        cov = sum(b.count for b in reading.blocks if b.spread is not None and b.spread.ndim > 1)
        self._chunk = max(1, CELLS // (rows * (self.d + 1) + cov**2 + 1))
        work = rows * (self.d + 10) ** 2 + cov**3 / 6
        if work * USUAL_NODES[self.k] > MOST_WORK:
            raise InputError(
                f"This model is too large to solve: {USUAL_NODES[self.k]:,} values of "
                f"{listed(reading.scale_names)} would each need a QR of {rows:,} rows and "
                f"{self.d:,} weights. Fix a scale with pm.do, or use fewer weights."
            )
        self._moments: dict[bytes, tuple[Array, Array]] = {}
        self._require_determined()
        self.quadrature = None
        if self.k:
            most = int(min(MOST_NODES, 4 * MOST_WORK / work))
            self.quadrature = integrate(self.log_joint, self.unknowns, most)
            self.nodes, self.probabilities = self.quadrature.nodes, self.quadrature.probabilities
            self.log_evidence = self.quadrature.log_integral
        else:
            self.nodes, self.probabilities = np.empty((1, 0)), np.ones(1)
            self.log_evidence = float(self.log_joint(self.nodes)[0])
        self.centre = self.nodes[self.probabilities.argmax()]

    def systems(self, theta: Array, most: int = CELLS) -> Iterator[tuple[slice, Array, Array]]:
        """`LinearGaussianModel.system`, for at most `most` rows of θ at a time."""
        count = min(most, self._chunk)
        for start in range(0, len(theta), count):
            part = slice(start, start + count)
            with quiet():
                system = self.reading.system(theta[part])
            yield part, *system

    def given(self, theta: Array, most: int = CELLS) -> Iterator[tuple[slice, Gaussians, Array]]:
        """The weights' Gaussians, and log p(y, w, θ) at their means."""
        for part, systems, constants in self.systems(theta, most):
            with quiet():
                found = gaussians(systems)
            yield part, found, constants - found.misfit / 2

    def log_joint(self, theta: Array) -> Array:
        """log p(y, θ). The weights' means and sds are kept, to save a second QR at the nodes."""
        result = np.empty(len(theta))
        for part, found, peak in self.given(theta):
            result[part] = peak + found.log_volume
            moments = zip(found.mean, norms(found.root, axis=2), strict=True)
            self._moments.update(zip((row.tobytes() for row in theta[part]), moments, strict=True))
        return result

    def moments(self, theta: Array) -> tuple[Array, Array]:
        """The mean and sd of each weight at each θ."""
        self.log_joint(theta[[row.tobytes() not in self._moments for row in theta]])
        means, sds = zip(*(self._moments[row.tobytes()] for row in theta), strict=True)
        return np.array(means), np.array(sds)

    def mixture(
        self, conditional: Callable[[Array], tuple[Array, Array]]
    ) -> tuple[Marginal, float]:
        """The marginal of what is normal given θ, and its error in sds."""
        if self.quadrature:
            return self.quadrature.mixture(conditional)
        means, sds = conditional(self.nodes)
        return normal(means[0], sds[0]), 0.0

    def affine(self, maps: Callable[[Array], Array], shape: tuple[int, ...]) -> Marginal:
        """The marginal of Aw + b, in this shape, where `maps(θ)` gives [A b]."""
        size = math.prod(shape)

        def conditional(theta: Array) -> tuple[Array, Array]:
            means, sds = np.empty((2, len(theta), size))
            for part, found, _ in self.given(theta, most=CELLS // (size * (self.d + 1) + 1) + 1):
                rows = maps(theta[part])
                means[part] = (rows[..., :-1] @ found.mean[..., None])[..., 0] + rows[..., -1]
                sds[part] = norms(rows[..., :-1] @ found.root, axis=2)
            return means.reshape(len(theta), *shape), sds.reshape(len(theta), *shape)

        return self.mixture(conditional)[0]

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

    def peak(self) -> Array | None:
        """θ at the joint mode, with no Jacobian. None if that is at a bound, or does not exist."""
        if not self.quadrature:
            return self.centre
        line = Integrand(self.log_joint, self.unknowns)
        u = np.column_stack([x.to_line(self.nodes[:, j]) for j, x in enumerate(self.unknowns)])
        sd = np.sqrt(self.probabilities @ (u - self.probabilities @ u) ** 2).clip(max=1)

        def heights(u: Array) -> Array:
            peaks = [peak for _, _, peak in self.given(line.values(u))]
            return np.nan_to_num(np.concatenate(peaks), nan=-np.inf)

        def depth(z: Array) -> tuple[float, Array]:
            """Minus the height at z sds from the start, and its gradient to fourth order."""
            steps = np.multiply.outer([0, -2, -1, 1, 2], 0.005 * np.eye(self.k))
            f = heights(start + sd * (z + steps).reshape(-1, self.k)).reshape(5, self.k)
            return -f[0, 0], -np.array([0, 1, -8, 8, -1]) @ f / 0.06

        with quiet():
            some = u[:: 1 + len(u) // 300]
            start = some[heights(some).argmax()]
            z = optimize.minimize(depth, np.zeros(self.k), jac=True, options={"maxiter": 50}).x
            # Comparing heights finds only half of the digits. The gradient finds the rest.
            z = optimize.root(lambda z: depth(z + 1)[1], z - 1).x + 1
            height, gradient = depth(z)
            around = heights(start + sd * (z + np.vstack([np.eye(self.k), -np.eye(self.k)])))
            if np.abs(gradient).max() < 1e-5 and np.all(around < -height - 1e-3):
                return line.values((start + sd * z)[None])[0]
        return None
