"""The trapezoid rule on a lattice that covers only where the density matters.

For a smooth density that dies away at both ends, the rule's error falls exponentially with the
number of nodes. Each axis is stretched, u = centre + width·sinh(t), so that long tails cost little.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.quadrature.integrand import Integrand
from bayes_linreg.exact.quadrature.peaks import Peaks
from bayes_linreg.exact.quadrature.stretch import fitted_stretch, plain_stretch

Integers: TypeAlias = NDArray[np.int64]

NEGLIGIBLE = {1: 32, 2: 22, 3: 15, 4: 15}  # log density below the peak, by the number of unknowns
FURTHEST = 120  # in u, beyond the hints: squares of larger values would leave float64's range


@dataclass(frozen=True)
class Grid:
    """Nodes at t = step × integers, with the log density of t at each."""

    integrand: Integrand
    centre: Array
    width: Array
    step: Array
    peak: Array  # the highest one, in u
    spread: Array  # a few of its sds
    powers: Array  # the moments that the tails must cover, as `Tails.powers` gives them
    most_nodes: int
    # A node's key packs its integer coordinates into one number.
    keys: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    heights: Array = field(default_factory=lambda: np.empty(0))
    importance: Array = field(default_factory=lambda: np.empty(0))  # heights, with the moments

    @classmethod
    def around(
        cls, integrand: Integrand, peaks: Peaks, powers: Array, most_nodes: int, tolerance: float
    ) -> Grid:
        """A coarse grid, grown from the nodes that are nearest to the peaks."""
        k = len(integrand.unknowns)
        peaks = peaks.take(peaks.log_masses >= peaks.log_masses.max() - NEGLIGIBLE[k])
        if k < 3:  # there are too few nodes to repay a better choice
            centre, width, step = plain_stretch(peaks)
        else:
            centre, width, step = fitted_stretch(integrand, peaks, NEGLIGIBLE[k], tolerance)
        place, _, sds = peaks.take(peaks.heights.argmax())
        grid = cls(integrand, centre, width, step, place, 5 * sds, powers, most_nodes)
        index = np.rint(np.arcsinh((peaks.places - centre) / width) / step)
        if not np.all(np.abs(index) < grid._middle // 2):
            raise grid.too_rough()
        return grid._grown(grid._pack(index.astype(np.int64)))

    @property
    def k(self) -> int:
        return len(self.centre)

    @property
    def _bits(self) -> int:
        return 62 // self.k

    @property
    def _middle(self) -> int:
        return 1 << (self._bits - 1)

    @property
    def _strides(self) -> Integers:
        return 1 << (self._bits * np.arange(self.k, dtype=np.int64))

    def _pack(self, index: Integers) -> Integers:
        return (index + self._middle) @ self._strides

    def _unpack(self, keys: Integers) -> Integers:
        shifts = self._bits * np.arange(self.k, dtype=np.int64)
        return ((keys[:, None] >> shifts) & (2 * self._middle - 1)) - self._middle

    @cached_property
    def index(self) -> Integers:
        """The integer coordinates of each node."""
        return self._unpack(self.keys)

    @cached_property
    def probabilities(self) -> Array:
        weights = np.exp(self.heights - self.heights.max())
        return weights / weights.sum()

    @property
    def log_integral(self) -> float:
        top = self.heights.max()
        return float(top + np.log(np.exp(self.heights - top).sum()) + np.log(self.step).sum())

    @cached_property
    def margin(self) -> Array:
        """How far each node is from being negligible, in log density."""
        return self.importance - self.heights.max() + NEGLIGIBLE[self.k]

    def stretch(self, index: NDArray) -> Array:
        """u at these coordinates, which need not be whole numbers."""
        return self.centre + self.width * np.sinh(index * self.step)

    def values(self, index: NDArray) -> Array:
        """θ at these coordinates."""
        return self.integrand.values(self.stretch(index))

    def heights_at(self, index: NDArray) -> Array:
        """The log density of t at these coordinates."""
        u = self.stretch(index)
        low, high = self.integrand.box(FURTHEST)
        inside = np.all((low < u) & (u < high), axis=1)
        heights = np.full(len(index), -np.inf)
        if inside.any():
            heights[inside] = self.integrand(u[inside])
        return heights + np.log(self.width * np.cosh(index * self.step)).sum(axis=1)

    def can_halve(self, axes: Integers) -> bool:
        """Whether halving these steps would stay within the limits."""
        count = np.count_nonzero(self.margin > 0) * 2 ** axes.sum()
        return bool(count <= self.most_nodes and np.abs(self.index).max() < self._middle // 4)

    def halved(self, axes: Integers) -> Grid:
        """The grid with half the step on the axes that are marked 1. It keeps the nodes so far."""
        finer = replace(self, keys=self._pack(self.index * (1 + axes)), step=self.step / (1 + axes))
        offsets = np.array(list(product(*[range(1 + axis) for axis in axes]))) @ self._strides
        kept = finer.keys[self.margin > 0, None]
        return finer._grown(np.append(kept + offsets, kept - self._strides))

    def _grown(self, keys: Integers) -> Grid:
        """Add these nodes, then the neighbours of all that matter, until the edge is negligible."""
        reach = 12 if self.k == 1 else 1  # on a line, more calls would cost more than more nodes
        offsets = np.outer([*range(-reach, 0), *range(1, reach + 1)], self._strides).ravel()
        grid = self
        while True:
            keys = np.sort(keys, axis=None)  # several times quicker than NumPy's own `unique`
            keys = np.setdiff1d(keys[np.diff(keys, prepend=-1) > 0], grid.keys, assume_unique=True)
            if not len(keys):
                return grid
            index = self._unpack(keys)
            too_far = np.abs(index).max() >= self._middle - 2 * reach
            if too_far or len(grid.keys) + len(keys) > 3 * self.most_nodes:
                raise self.too_rough()
            heights = self.heights_at(index)
            grid = replace(
                grid,
                keys=np.append(grid.keys, keys),
                heights=np.append(grid.heights, heights),
                importance=np.append(grid.importance, heights + self._log_moments(index)),
            )
            keys = keys[grid.margin[-len(keys) :] > 0, None] + offsets

    def _log_moments(self, index: Integers) -> Array:
        """Far from the peak, a node counts for more in a moment of the unknown, or of u."""
        distance = self.stretch(index) - self.peak
        of_unknown = np.maximum(-self.powers[0] * distance, self.powers[1] * distance)
        of_u = np.log1p((distance / self.spread) ** 2)
        return np.maximum(of_unknown, of_u).max(axis=1)

    def too_rough(self) -> InputError:
        return InputError(
            f"The posterior of {self.integrand.names} is too rough, or lies along too thin a "
            f"ridge, to integrate with {self.most_nodes:,} nodes. A ridge comes from unknowns that "
            "are very highly correlated. If they are weights, centre the predictors or use Normal "
            "priors. Otherwise simplify the model, or sample it."
        )

    @cached_property
    def half_grids(self) -> Integers:
        """The ways to drop every other node, as the axes that each involves.

        A ridge along a diagonal shows only in a chequerboard, so those are among them.
        """
        return np.array(list(product((0, 1), repeat=self.k)))[1:]

    @cached_property
    def signs(self) -> Array:
        """±1 for each half grid and node. Σ sign·probability·f is the change in E[f] there."""
        return 1.0 - 2 * ((self.half_grids @ self.index.T) & 1)

    @cached_property
    def neighbours(self) -> Array:
        """For each end, axis and node: the height of the next node that way, or NaN if none."""
        order = np.argsort(self.keys)
        wanted = self.keys + np.outer([-1, 1], self._strides)[..., None]
        found = order[np.searchsorted(self.keys[order], wanted).clip(max=len(order) - 1)]
        return np.where(self.keys[found] == wanted, self.heights[found], np.nan)

    @cached_property
    def cut_off(self) -> NDArray[np.bool_]:
        """For each end, axis and node: whether the next node that way could not be computed."""
        lost = self.keys[np.isinf(self.heights)]
        return np.isin(self.keys + np.outer([-1, 1], self._strides)[..., None], lost)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws of θ, by rejection sampling within the cells around the nodes."""
        # In a cell, the log density rises by about half of the way to its highest neighbours.
        rise = np.nan_to_num(self.neighbours - self.heights, posinf=0).max(axis=0).clip(0) / 2
        bulge = 0.05 * (1 + self.k)  # above those straight lines, for steps of up to 0.7 sd
        ceilings = np.where(self.margin > 0, self.heights + rise.sum(axis=0) + bulge, -np.inf)
        masses = np.exp(ceilings - self.heights.max())
        accepted_share = 1 / (masses.sum() * self.probabilities.max())
        found = np.empty((0, self.k))
        while len(found) < count:
            tries = int(min((count - len(found)) / accepted_share, 1e6)) + 10
            cells = rng.choice(len(masses), tries, p=masses / masses.sum())
            index = self.index[cells] + rng.uniform(-0.5, 0.5, (tries, self.k))
            accepted = rng.exponential(size=tries) > ceilings[cells] - self.heights_at(index)
            found = np.vstack([found, index[accepted]])
        return self.values(found[:count])
