"""Find the peaks of a density over a few scalars. The grid then grows outwards from them."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.quadrature.integrand import Function, Integrand

SCAN_POINTS = {1: 120, 2: 18, 3: 8, 4: 5}  # on each axis, by the number of unknowns
LINE_POINTS = 120  # on a line through the highest peak
MOST_CLIMBS = 6  # from one scan. A line with more maxima than this may hide others between them
MOST_HINTS = 7  # for each unknown
STRIDE = 0.5  # the longest step of a climb, in u: a longer one could cross a valley
SHORTEST_STEP = 1e-12  # a shorter one would not change the unknown's last digits
LEAST_GAIN = 0.01  # in log density: a smaller one is not worth a step
UNMEASURABLE = 1e9  # so far below the peak, rounding hides small changes in a log density


class Peaks(NamedTuple):
    """Local maxima in u, with a row for each."""

    places: Array
    heights: Array
    sds: Array  # along each axis, with the others held

    @property
    def log_masses(self) -> Array:
        """A rough log mass for each, up to a constant."""
        return self.heights + np.log(self.sds).sum(axis=1)

    def take(self, chosen: NDArray | np.intp) -> Peaks:
        return Peaks(*(part[chosen] for part in self))

    def joined(self, other: Peaks) -> Peaks:
        return Peaks(*map(np.concatenate, zip(self, other, strict=True)))


def find_peaks(integrand: Integrand) -> Peaks:
    """Climb from the maxima of a scan, from the hints, and from any spikes."""
    starts = _best_hints(integrand)
    if len(integrand.unknowns) > 1 or not len(starts):  # one unknown is scanned on its line below
        starts = np.vstack([_scan(integrand), starts])
    peaks = _climb(integrand, starts, STRIDE / 2)
    for axis, unknown in enumerate(integrand.unknowns):
        # The scan is coarse, so look again along each axis through the highest peak.
        peaks = peaks.joined(_climb(integrand, _other_maxima(integrand, peaks, axis), STRIDE / 8))

        # Move each peak onto each spike, with a step that is too short to leave it.
        spikes = unknown.to_line(np.asarray(unknown.spikes, float))
        along = np.arange(len(integrand.unknowns)) == axis
        starts = np.where(along, spikes[:, None, None], peaks.places).reshape(-1, len(along))
        if len(starts):
            near_the_top = integrand(starts) > peaks.heights.max() - 60
            steps = np.where(along, 1e-6, STRIDE / 2)
            peaks = peaks.joined(_climb(integrand, starts[near_the_top], steps))
    return peaks


def _scan(integrand: Integrand) -> Array:
    """The highest local maxima on a regular grid, which is widened until the density shows."""
    k = len(integrand.unknowns)
    for margin in 4, 20, 60:
        axes = np.linspace(*integrand.box(margin), SCAN_POINTS[k]).T
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        heights = integrand(points.reshape(-1, k)).reshape(points.shape[:-1])
        if np.isfinite(heights).any():
            break
    else:
        raise InputError(
            f"The posterior density is zero, or overflows, at every {integrand.names} tried."
        )
    padded = np.pad(heights, 1, constant_values=-np.inf)
    highest = np.isfinite(heights)
    for axis, shift in product(range(k), (-1, 1)):
        highest &= heights >= np.roll(padded, shift, axis)[(slice(1, -1),) * k]
    return points[highest][np.argsort(-heights[highest])[:MOST_CLIMBS]]


def _best_hints(integrand: Integrand) -> Array:
    """The most promising combinations of the hints.

    A narrow peak can hide between the points of a scan. Rival peaks trust either the data or the
    prior on each unknown, so the best start is taken at each unknown's least and greatest hint.
    """
    axes = []
    for unknown in integrand.unknowns:
        hints = unknown.hints_on_line
        axes.append(np.unique(np.quantile(hints, np.linspace(0, 1, MOST_HINTS), method="nearest")))
    points = np.array(list(product(*axes)))
    heights = integrand(points)
    chosen = set(np.argsort(-heights)[:3])
    for column in points.T:
        for end in column.min(), column.max():
            chosen.add(np.where(column == end, heights, -np.inf).argmax())
    if points.shape[1] == 2:  # with so few unknowns, every corner can be afforded too
        low, high = integrand.box(0)
        chosen.update(np.flatnonzero(np.all((points == low) | (points == high), axis=1)))
    return points[[i for i in sorted(chosen) if np.isfinite(heights[i])]]


def _other_maxima(integrand: Integrand, peaks: Peaks, axis: int) -> Array:
    """The other local maxima along one axis through the highest peak."""
    top = peaks.heights.argmax()
    low, high = integrand.box(4)
    points = np.tile(peaks.places[top], (LINE_POINTS, 1))
    points[:, axis], spacing = np.linspace(low[axis], high[axis], LINE_POINTS, retstep=True)
    heights = integrand(points)
    padded = np.pad(heights, 1, constant_values=-np.inf)
    rise = heights - np.maximum(padded[:-2], padded[2:])
    is_maximum = (rise >= 0) & (heights > peaks.heights[top] - UNMEASURABLE)
    is_clear = is_maximum & (rise > LEAST_GAIN) & np.isfinite(padded[:-2] + padded[2:])
    if is_clear.sum() > MOST_CLIMBS:
        name = integrand.unknowns[axis].name
        raise InputError(
            f"The posterior has many peaks along {name}, as it does for an unknown period, so the "
            f"highest could be missed. Give {name} a prior with narrow bounds, or a fixed value."
        )
    is_maximum &= np.abs(points[:, axis] - peaks.places[top, axis]) > spacing
    return points[is_maximum][np.argsort(-heights[is_maximum])[:MOST_CLIMBS]]


def _climb(integrand: Integrand, starts: Array, first_step: Array | float) -> Peaks:
    """A pattern search from each start, until its steps are within one conditional sd."""
    count, k = starts.shape
    axes = np.eye(k, dtype=int)
    diagonals = [move for move in product((0, -1, 1), repeat=k) if np.count_nonzero(move) == 2]
    moves = np.vstack([0 * axes[:1], -axes, axes, np.reshape(diagonals, (-1, k))])
    u = starts.copy()
    steps = np.ones((count, k)) * first_step
    last_move = np.zeros((count, k))
    heights = np.empty(count)
    sds = np.empty((count, k))
    todo = np.arange(count)
    for _ in range(400):
        if not len(todo):
            break
        trials = (u[todo, None] + moves * steps[todo, None]).clip(*integrand.box(60))
        around = integrand(trials.reshape(-1, k)).reshape(len(todo), -1)
        here, behind, ahead, _ = np.split(around, [1, 1 + k, 1 + 2 * k], axis=1)
        curvature = 2 * here - behind - ahead
        best = np.where(around.max(axis=1) > here[:, 0] + LEAST_GAIN, around.argmax(axis=1), 0)
        rows = np.arange(len(todo))
        u[todo] = trials[rows, best]
        heights[todo] = around[rows, best]
        sds[todo] = (steps[todo] / np.sqrt(curvature.clip(1e-300))).clip(SHORTEST_STEP, 1)

        # A step grows while the climb keeps its direction, and shrinks if it spans over one sd.
        move = moves[best]
        coarse = (curvature > 1) & (steps[todo] > SHORTEST_STEP)
        onward = move * last_move[todo] > 0
        growth = np.where(onward, 2, np.where(coarse & (move == 0), 0.4, 1))
        steps[todo] = (steps[todo] * growth).clip(max=STRIDE)
        last_move[todo] = move

        # A climb ends when it comes within a step of a higher one.
        near = np.all(np.abs(u[todo, None] - u) <= steps[todo, None], axis=2)
        joined = np.any(near & (heights > heights[todo, None]), axis=1)
        heights[todo[joined]] = -np.inf
        todo = todo[((best > 0) | coarse.any(axis=1)) & ~joined]
    return Peaks(u, heights, sds).take(np.isfinite(heights))


def polish(f: Function, start: Array, sds: Array) -> Array | None:
    """The peak of f near `start`, to nearly full precision, or None if it has no smooth one."""
    k = len(start)
    h = 0.005  # sds: it balances rounding against the error of a fourth-order difference

    def depths(z: Array) -> Array:
        return -f(start + sds * z)

    def depth_and_gradient(z: Array) -> tuple[float, Array]:
        steps = np.multiply.outer([0, -2, -1, 1, 2], h * np.eye(k))
        around = depths((z + steps).reshape(-1, k)).reshape(5, k)
        return around[0, 0], np.array([0, 1, -8, 8, -1]) @ around / (12 * h)

    z = optimize.minimize(depth_and_gradient, np.zeros(k), jac=True, options={"maxiter": 50}).x
    # Comparing heights finds only half of the digits, and the gradient finds the rest. SciPy's
    # tolerance is relative, so the root is moved away from 0.
    z = optimize.root(lambda moved: depth_and_gradient(moved + 1)[1], z - 1).x + 1
    depth, gradient = depth_and_gradient(z)
    level = np.abs(gradient).max() < 1e-5 + 5 * EPS * abs(depth) / h
    one_sd_away = depths(z + np.vstack([np.eye(k), -np.eye(k)]))
    if level and np.all(one_sd_away > depth + 1e-3):
        return start + sds * z
    return None
