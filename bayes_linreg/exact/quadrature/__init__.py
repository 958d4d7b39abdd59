"""Integrate a posterior density over one to three scalar unknowns θ, such as σ and s.

Every function of θ here takes an array with a row for each point and a column for each unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import optimize

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import (
    Deferred,
    Marginal,
    Moments,
    NormalMixture,
    Piece,
    Tabulated,
    mixture_moments,
    normal,
)
from bayes_linreg.exact.quadrature import interpolation
from bayes_linreg.exact.quadrature.grid import MIDDLE, NEGLIGIBLE, Grid
from bayes_linreg.exact.quadrature.integrand import FLAT, Integrand, Tails, Unknown, find_peaks

__all__ = ["Divergent", "Quadrature", "Unknown", "integrate"]

TOLERANCE = {1: 1e-8, 2: 5e-7, 3: 3e-4}  # for the change on half the nodes, by number of unknowns
MOST_NODES = 150_000
quiet = partial(np.errstate, all="ignore")  # far tails overflow, and are tested for it


class Divergent(InputError):
    """The integral does not converge. `signs` says which way each unknown goes, if it moves."""

    def __init__(self, message: str, signs: dict[str, float] | None = None) -> None:
        super().__init__(message)
        self.signs = signs or {}


def integrate(
    log_density: Callable[[Array], Array], unknowns: Sequence[Unknown], most_nodes: int = MOST_NODES
) -> Quadrature:
    """Find the peaks, test the tails, and refine a grid until half of it gives the same answer."""
    if not unknowns:
        return SingleNode(float(log_density(np.empty((1, 0)))[0]))
    integrand = Integrand(log_density, unknowns)
    with quiet():
        peaks, heights, sds = find_peaks(integrand)
        masses = heights + np.log(sds).sum(axis=1)
        tails = Tails.of(integrand, peaks[masses.argmax()], peaks)
        if (level := tails.slopes()[:, 0] > -FLAT).any():
            direction = tails.directions[level.argmax()]
            raise Divergent(
                "The posterior is improper: its integral does not converge as "
                f"{integrand.limits(direction)}. Give that a proper prior, such as a half-normal, "
                "or add rows.",
                {x.name: sign for x, sign in zip(unknowns, direction, strict=True)},
            )
        kept = masses >= masses.max() - NEGLIGIBLE[len(unknowns)]
        peaks, sds = peaks[kept], sds[kept]
        # Each axis is finest at its centre, so that goes to the peak that is narrowest along it.
        centre, width = np.diag(peaks[sds.argmin(axis=0)]), 5 * sds.min(axis=0)
        # Steps start at 1.9 sds. Two halvings bring a normal density within the tolerance.
        step = 1.9 * np.min(sds / np.hypot(width, peaks - centre), axis=0)
        grid = Grid(integrand, centre, width, step, tails.powers(), most_nodes)
        grid.seed(peaks)
        _refine(grid)
        return Quadrature(grid, tails)


def _refine(grid: Grid) -> None:
    while True:
        p, index = grid.probabilities, grid.index
        z = index - p @ index
        z /= np.sqrt(p @ z**2) + 1e-300
        axes, signs = grid.half_grids()
        errors = np.abs((signs * p) @ np.column_stack([np.ones(len(p)), z, z**2])).max(axis=1)
        coarse = axes[errors > TOLERANCE[len(grid.centre)]]
        # Refining cannot mend a density that is cut off, so give that up early.
        if not len(coarse) or (len(p) > 5000 and np.max(grid.cut_off() @ p) > 1e-3):
            break
        single = coarse[coarse.sum(axis=1) == 1]
        halved = (single if len(single) else coarse).max(axis=0)
        if len(p) * 2 ** halved.sum() > grid.most_nodes or np.abs(index).max() > MIDDLE // 4:
            break
        grid.halve(halved)
    lost = grid.cut_off() @ p
    if lost.max() > 1e-6:
        direction = np.where(lost.max(axis=0) > 1e-6, np.sign(lost[1] - lost[0]), 0)
        raise InputError(
            f"The posterior does not die away as {grid.integrand.limits(direction)}: it is "
            "improper, or is cut off inside its prior's support. Use a proper prior, with bounds."
        )
    if errors.max() > 0.02:
        raise grid.too_rough()


class Quadrature:
    """The posterior of θ, as `nodes` with `probabilities`, and the log of its normaliser."""

    def __init__(self, grid: Grid, tails: Tails) -> None:
        self._grid, self._tails = grid, tails
        self.unknowns = grid.integrand.unknowns
        kept = (grid.margin > 0) & (grid.probabilities > 0)
        self.nodes = grid.integrand.values(grid.stretch(grid.index[kept]))
        self.probabilities = grid.probabilities[kept] / grid.probabilities[kept].sum()
        self.log_integral = grid.log_integral
        self._signs = grid.half_grids()[1][:, kept]
        # The outermost nodes outweigh the tail beyond them, unless it could not be computed.
        edge = (grid.margin < 2) + 10 * grid.cut_off().any(axis=(0, 1))
        self._uncertain = edge[kept] + EPS * (100 + np.abs(grid.heights[kept]))  # and rounding

    def error(self, values: Any) -> Any:
        """A bound on the error of E[values], given at the nodes: its change on half of them.

        The whole grid is usually far better. A bound on the tails left out is added.
        """
        terms = np.moveaxis(np.asarray(values, dtype=float), 0, -1) * self.probabilities
        return np.abs(terms @ self._signs.T).max(axis=-1) + np.abs(terms) @ self._uncertain

    def exists(self, f: Callable[[Array], Array], power: float = 1) -> Any:
        """Whether E|f(θ)|^power is finite, for each entry of f, judged by the tails."""
        with quiet():
            return self._tails.moments_exist(f, [power])[0]

    def mixture(
        self,
        conditional: Callable[[Array], tuple[Array, Array]],
        at_nodes: tuple[Array, Array] | None = None,
    ) -> tuple[NormalMixture, float]:
        """The marginal of a variable that is normal given θ, and its largest error, in sds.

        `conditional(θ)` gives the means and sds. Pass them `at_nodes` if they are at hand.
        """
        with quiet():
            means, sds = at_nodes or conditional(self.nodes)
            has_mean, has_sd = self._tails.moments_exist(
                lambda x: np.hypot(*conditional(x)), [1, 2]
            )
            mean, sd = mixture_moments(self.probabilities, means, sds)
            z, spread = (means - mean) / sd, sds / sd
            errors = np.maximum(self.error(z), self.error(z * z + spread * spread - 1) / 2)
            # Rounding alone separates the nodes' means when the sd is as small as this.
            counted = has_sd & (sd > 1e-13 * np.abs(mean))
            error = max(np.max(errors, where=counted, initial=0), self.error(np.ones(len(z))))
        mean, sd = np.where(has_mean, mean, np.nan), np.where(has_sd, sd, np.inf)
        return NormalMixture(self.probabilities, means, sds, Moments(mean, sd)), float(error)

    def marginal(self, of: int | Callable[[Array], Array]) -> Marginal:
        """The marginal of the unknown at this position, or of each entry of a function of θ."""
        f = of if callable(of) else partial(np.take, indices=of, axis=1)
        with quiet():
            values, (has_mean, has_sd) = f(self.nodes), self._tails.moments_exist(f, [1, 2])
            mean, sd = mixture_moments(self.probabilities, values)
            # A variable of one sign has an infinite mean, where one of both signs has none.
            missing = np.where(np.all(values >= 0, axis=0), np.inf, np.nan)
            mean, sd = np.where(has_mean, mean, missing), np.where(has_sd, sd, np.inf)
        moments = Moments(mean, sd)
        return Deferred(moments, partial(self._tabulate, f, moments), 1)

    @quiet()
    def _tabulate(self, f: Callable[[Array], Array], moments: Moments, entries: Any) -> Marginal:
        def table(entry: int) -> list[Piece]:
            return interpolation.tabulate(self._grid, lambda x: f(x).reshape(len(x), -1)[:, entry])

        chosen = Moments(np.ravel(moments.mean)[entries], np.ravel(moments.sd)[entries])
        return Tabulated(chosen, [table(entry) for entry in entries])

    @property
    def centre(self) -> Array:
        """The most probable node."""
        return self.nodes[self.probabilities.argmax()]

    @quiet()
    def maximise(self, f: Callable[[Array], Array], more: Array | None = None) -> Array | None:
        """The θ at which f peaks, from the best of the nodes and of `more`. None if on a bound."""
        k = len(self.unknowns)
        line = Integrand(f, self.unknowns)

        def on_line(theta: Array) -> Array:
            return np.column_stack([x.to_line(theta[:, j]) for j, x in enumerate(self.unknowns)])

        u = on_line(self.nodes)
        sd = mixture_moments(self.probabilities, u).sd.clip(max=1)
        tried = u[:: 1 + len(u) // 300]
        if more is not None:
            tried = np.vstack([tried, on_line(more)])
        tried = tried[np.isfinite(tried).all(axis=1)]
        start = tried[f(line.values(tried)).argmax()]

        def heights(z: Array) -> Array:
            return f(line.values(start + sd * z))

        def depth(z: Array) -> tuple[float, Array]:
            """Minus the height at z sds from the start, and its gradient to fourth order."""
            steps = np.multiply.outer([0, -2, -1, 1, 2], 0.005 * np.eye(k))
            around = heights((z + steps).reshape(-1, k)).reshape(5, k)
            return -around[0, 0], -np.array([0, 1, -8, 8, -1]) @ around / 0.06

        z = optimize.minimize(depth, np.zeros(k), jac=True, options={"maxiter": 50}).x
        # Comparing heights finds only half of the digits. The gradient finds the rest.
        z = optimize.root(lambda z: depth(z + 1)[1], z - 1).x + 1
        lowest, gradient = depth(z)
        around = heights(z + np.vstack([np.eye(k), -np.eye(k)]))
        if np.abs(gradient).max() < 1e-5 + 1e3 * EPS * abs(lowest) and np.all(
            around < -lowest - 1e-3
        ):
            return line.values((start + sd * z)[None])[0]
        return None

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws of θ, one a row. They are continuous, and not only nodes."""
        with quiet():
            return interpolation.draw(self._grid, count, rng)

    @cached_property
    def peaks(self) -> dict[str, list[tuple[float, float]]]:
        """For each unknown, the place and probability of each peak with 0.1% of the mass or more.

        Peaks are those of the density of u, which for a scale is its log. Between two of them
        the density falls below half of the lower.
        """
        grid, found = self._grid, {}
        for axis, unknown in enumerate(self.unknowns):
            index, which = np.unique(grid.index[:, axis], return_inverse=True)
            mass = np.bincount(which, grid.probabilities)
            density = mass / np.cosh(index * grid.step[axis])
            rim = np.minimum(
                np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
            )
            valleys = np.flatnonzero(np.diff(density < rim / 2)).reshape(-1, 2) + 1
            cuts = [0, *(a + density[a:b].argmin() for a, b in valleys), len(mass)]
            with quiet():
                places = unknown.from_line(grid.stretch(index[:, None])[:, axis])[0]
            found[unknown.name] = [
                (float(places[a + density[a:b].argmax()]), float(mass[a:b].sum()))
                for a, b in pairwise(cuts)
                if mass[a:b].sum() > 1e-3
            ]
        return found


class SingleNode(Quadrature):
    """With no unknowns there is nothing to integrate, and one node is exact."""

    def __init__(self, log_integral: float) -> None:
        self.unknowns = ()
        self.nodes = np.empty((1, 0))
        self.probabilities = np.ones(1)
        self.log_integral = log_integral
        self.peaks = {}

    def mixture(self, conditional: Any, at_nodes: Any = None) -> tuple[NormalMixture, float]:
        means, sds = conditional(self.nodes)
        return normal(means[0], sds[0]), 0.0

    def marginal(self, of: Any) -> Marginal:
        return normal(of(self.nodes)[0], 0)

    def maximise(self, f: Callable[[Array], Array], more: Array | None = None) -> Array:
        return self.centre

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.empty((count, 0))
