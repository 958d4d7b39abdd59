"""Integrate a posterior density over up to four scalar unknowns θ, such as σ and s.

Every function of θ here takes an array with a row for each point and a column for each unknown.
The error of an average is measured by how much it changes when half of the nodes are dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bayes_linreg.data.factor import row_blocks
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import (
    Deferred,
    Entries,
    Marginal,
    Moments,
    NormalMixture,
    Tabulated,
    mixture_moments,
    normal,
)
from bayes_linreg.exact.quadrature.grid import Grid
from bayes_linreg.exact.quadrature.integrand import Function, Integrand, Unknown
from bayes_linreg.exact.quadrature.interpolation import interpolation_error, tabulate
from bayes_linreg.exact.quadrature.peaks import find_peaks, polish
from bayes_linreg.exact.quadrature.tails import FLAT, Divergent, Finite, Tails

__all__ = ["Average", "Divergent", "Finite", "Quadrature", "Unknown", "integrate"]

# By the number of unknowns: the error that is aimed at for θ itself, and for what depends on it.
TOLERANCE = {1: 1e-8, 2: 5e-7, 3: 3e-4, 4: 5e-4}
GOAL = {1: 1e-7, 2: 5e-7, 3: 8e-4, 4: 8e-4}
WORST = 0.02  # with a larger error in θ itself there is no answer worth giving
MOST_LOST = 1e-6  # of the mass, beside where the density cannot be computed
MOST_NODES = 150_000
MOST_MOMENTS = 8e7  # nodes × entries: a grid is not refined for a variable past this
# Quantiles are tested for the few entries whose normal components are narrowest. Components whose
# sds are over this share of the entry's own overlap so much that its moments are test enough.
OVERLAP = 0.5
TESTED_ENTRIES = 6
TESTED_LEVELS = np.array([0.02, 0.03, 0.1, 0.3, 0.55, 0.7, 0.9, 0.97, 0.98])
quiet = partial(np.errstate, all="ignore")  # far tails overflow, and are tested for it


@quiet()
def integrate(
    log_density: Function,
    unknowns: Sequence[Unknown],
    most_nodes: int = MOST_NODES,
    log_prior: Function | None = None,
) -> Quadrature:
    """Find the peaks, test the tails, and refine a grid until half of it gives the same answer.

    `log_prior` is the prior's part of the density. It serves to say why a tail does not fall.
    """
    if not unknowns:
        return SingleNode(float(log_density(np.empty((1, 0)))[0]))
    integrand = Integrand(log_density, unknowns)
    peaks = find_peaks(integrand)
    tails = Tails.of(integrand, peaks)
    tails.require_convergence(log_prior)

    grid = Grid.around(integrand, peaks, tails.powers(), most_nodes, TOLERANCE[len(unknowns)])
    while True:
        # How much the mass, and θ's standardised mean and variance, change on each half grid.
        p = grid.probabilities
        z = grid.index - p @ grid.index
        z /= np.sqrt(p @ z**2)
        changes = np.abs((grid.signs * p) @ np.column_stack([np.ones(len(p)), z, z**2])).max(axis=1)
        lost = grid.cut_off @ p
        hopeless = len(p) > 5000 and lost.max() > 1e3 * MOST_LOST  # more nodes cannot mend that
        finer = None if hopeless else _refined(grid, changes, TOLERANCE[grid.k])
        if finer is None:
            break
        grid = finer

    if lost.max() > MOST_LOST:
        direction = np.where(lost.max(axis=0) > MOST_LOST, np.sign(lost[1] - lost[0]), 0)
        cause = "Its tail may be too heavy, or the model may be undefined there"
        if any(sign and not x.proper for x, sign in zip(unknowns, direction, strict=True)):
            cause = "The prior there may be improper, and so may the posterior"
        raise InputError(
            f"The posterior still has mass where it can no longer be computed, as "
            f"{integrand.limits(direction) or integrand.names}. {cause}. Use a proper prior with "
            "a light tail, or with bounds."
        )
    if not changes.max() <= WORST:
        raise grid.too_rough()
    return Quadrature(grid, tails)


def _refined(grid: Grid, changes: Array, tolerance: float) -> Grid | None:
    """A finer grid, if the change on some half grid is too large and there is room for one."""
    coarse = grid.half_grids[~(changes <= tolerance)]
    if not len(coarse):
        return None
    # A single axis that is too coarse also spoils the chequerboards that involve it.
    single = coarse[coarse.sum(axis=1) == 1]
    axes = single.max(axis=0) if len(single) else coarse.max(axis=0)
    if len(single) and not grid.can_halve(axes):  # there may be room for the worst axis alone
        axes = grid.half_grids[np.where(grid.half_grids.sum(axis=1) == 1, changes, 0).argmax()]
    return grid.halved(axes) if grid.can_halve(axes) else None


def _quantile_gaps(p: Array, means: Array, sds: Array, unit: float) -> Array:
    """Values at the nodes whose averages are the errors of some quantiles of a mixture, in units.

    A quantile's error is that of the cdf there, over the density. A staircase has a huge density on
    each step, so a normal one or a slope between quantiles is taken, whichever is less.
    """
    points = NormalMixture(p, means, sds, accuracy=1e-3).quantile(TESTED_LEVELS)
    cdfs = np.nan_to_num(ndtr((points - means[:, None]) / sds[:, None]))
    if_normal = np.exp(-(ndtri(TESTED_LEVELS) ** 2) / 2) / np.sqrt(2 * np.pi)
    between = unit / np.abs(np.gradient(points, TESTED_LEVELS))
    return (cdfs - p @ cdfs) / np.fmin(if_normal, between)


class Average(NamedTuple):
    """A variable that is normal given θ, averaged over θ."""

    quadrature: Quadrature  # the one that was used, which may have been refined for it
    at_nodes: Moments
    moments: Moments
    errors: Array  # for each entry, of its mean, sd and quantiles, in its own sds

    def marginal(self) -> Marginal:
        p = self.quadrature.probabilities
        accuracy = GOAL.get(len(self.quadrature.unknowns), 0.0) / 100
        return NormalMixture(p, *self.at_nodes, self.moments, accuracy)


class Peak(NamedTuple):
    """One peak in the posterior of an unknown."""

    place: float
    probability: float


class Quadrature:
    """The posterior of θ, as `nodes` with `probabilities`, and the log of its normaliser."""

    def __init__(self, grid: Grid, tails: Tails) -> None:
        self._grid = grid
        self._tails = tails
        self.unknowns = grid.integrand.unknowns
        self.log_integral = grid.log_integral
        kept = (grid.margin > 0) & (grid.probabilities > 0)
        self.nodes = grid.values(grid.index[kept])
        self.probabilities = grid.probabilities[kept] / grid.probabilities[kept].sum()
        self._signed = grid.signs[:, kept] * self.probabilities

        # What lies beyond the outermost nodes weighs less than they do. But where the density
        # could not be computed, the tail may fall as slowly as FLAT.
        spacing = grid.width * grid.step * np.cosh(grid.index[kept] * grid.step)
        beyond = np.max(grid.cut_off[:, :, kept].any(axis=0).T / (FLAT * spacing), axis=1)
        rounding = EPS * (100 + np.abs(grid.heights[kept]))
        self._uncertain = ((grid.margin[kept] < 1.5) + beyond + rounding) * self.probabilities

    @property
    def centre(self) -> Array:
        """The most probable node."""
        return self.nodes[self.probabilities.argmax()]

    def error(self, values: Array) -> Array:
        """A bound on the error of E[values], for each column of values at the nodes.

        The whole grid is usually far better than the half grids that measure it.
        """
        return np.abs(self._signed @ values).max(axis=0) + self._uncertain @ np.abs(values)

    @property
    def integral_error(self) -> float:
        """A bound on the error of `log_integral`."""
        return float(self.error(np.ones(len(self.nodes))))

    @quiet()
    def finite_moments(self, size: Function) -> Finite:
        """Whether each entry of a function of θ has a mean and an sd, judged by the tails."""
        return self._tails.finite_moments(size)

    @quiet()
    def average(self, given: Callable[[Array], Moments]) -> Average:
        """Average a variable over θ, on a finer grid if it needs one.

        `given(θ)` is the variable's mean and sd. With an sd of 0 it is a function of θ.
        """
        finite = self.finite_moments(lambda theta: np.hypot(*given(theta)))
        quadrature = self
        while True:
            average, changes = quadrature._average(given(quadrature.nodes), finite)
            finer = _refined(quadrature._grid, changes, GOAL[self._grid.k])
            if finer is None or len(finer.keys) * finite.sd.size > MOST_MOMENTS:
                return average
            quadrature = Quadrature(finer, self._tails)

    def _average(self, at_nodes: Moments, finite: Finite) -> tuple[Average, Array]:
        """The average on this grid, and the largest change in it on each half grid."""
        p = self.probabilities
        shape = finite.sd.shape
        means = at_nodes.mean.reshape(len(p), -1)
        sds = np.broadcast_to(at_nodes.sd, at_nodes.mean.shape).reshape(len(p), -1)
        mean, sd, errors = np.zeros((3, finite.sd.size))
        changes = np.zeros(len(self._signed))

        def test(values: Array, entries: Entries) -> None:
            """E[values] is the error of these entries, in sds."""
            change = np.nan_to_num(np.abs(self._signed @ values), nan=np.inf)
            np.maximum(changes, change.max(axis=1, initial=0), out=changes)
            np.maximum.at(errors, entries, change.max(axis=0) + self._uncertain @ np.abs(values))

        top = p.argmax()
        has_mean = finite.mean.ravel()
        has_sd = finite.sd.ravel()
        unit = np.empty(len(mean))  # the sd or, where that is infinite, a typical distance
        narrow = np.empty(len(mean))  # the harmonic mean of the sds, which the small ones decide
        for block in row_blocks(len(mean), len(p)):
            mean[block], sd[block] = mixture_moments(p, means[:, block], sds[:, block])
            unit[block] = sd[block]
            narrow[block] = 1 / (p @ (1 / sds[:, block]))
            for entry in block.start + np.flatnonzero(~has_sd[block]):
                distances = np.hypot(means[:, entry] - means[top, entry], sds[:, entry])
                unit[entry] = np.quantile(distances, 0.68, weights=p, method="inverted_cdf")

            # Rounding alone separates the nodes' means when the sd is as small as this.
            varies = ~(unit[block] <= 1e3 * EPS * np.abs(means[top, block]))
            entries = block.start + np.flatnonzero(varies & has_mean[block])
            z = (means[:, entries] - mean[entries]) / unit[entries]
            test(z, entries)
            squares = z**2 + (sds[:, entries] / unit[entries]) ** 2
            test(np.where(has_sd[entries], squares - 1, 0.0) / 2, entries)

        # Components that are narrow beside the gaps between them would make the cdf a staircase.
        overlap = np.where(sds[top] > 1e3 * EPS * np.abs(means[top]), narrow / unit, np.inf)
        for entry in np.argsort(overlap)[: min(TESTED_ENTRIES, np.sum(overlap < OVERLAP))]:
            gaps = _quantile_gaps(p, means[:, entry], sds[:, entry], unit[entry])
            test(gaps, np.full(len(TESTED_LEVELS), entry))

        # A variable of one sign has an infinite mean, where one of both signs has none.
        positive = np.all((means >= 0) & (sds == 0), axis=0).reshape(shape)
        moments = Moments(
            np.where(finite.mean, mean.reshape(shape), np.where(positive, np.inf, np.nan)),
            np.where(finite.sd, sd.reshape(shape), np.inf),
        )
        errors = np.nan_to_num(errors, nan=np.inf).reshape(shape)
        return Average(self, at_nodes, moments, errors), changes

    def marginal(self, f: Function) -> tuple[Marginal, Array]:
        """The marginal of each entry of a function of θ, and its error in sds."""
        quadrature, _, moments, errors = self.average(lambda theta: Moments(f(theta), 0.0))
        marginal = Deferred(moments, partial(quadrature._tabulated, f, moments), 1)
        return marginal, errors + interpolation_error(quadrature._grid)

    @quiet()
    def _tabulated(self, f: Function, moments: Moments, entries: Entries) -> Marginal:
        def entry_of(j: int, theta: Array) -> Array:
            return f(theta).reshape(len(theta), -1)[:, j]

        chosen = Moments(np.ravel(moments.mean)[entries], np.ravel(moments.sd)[entries])
        return Tabulated(chosen, [tabulate(self._grid, partial(entry_of, j)) for j in entries])

    @quiet()
    def maximise(self, f: Function, more: Array | None = None) -> Array | None:
        """The θ at which f peaks, from the best of the nodes and of `more`. None if on a bound."""
        line = self._grid.integrand
        u = line.on_line(self.nodes)
        sds = mixture_moments(self.probabilities, u).sd.clip(max=1)
        starts = u[:: 1 + len(u) // 300]
        if more is not None:
            starts = np.vstack([starts, line.on_line(more)])
        starts = starts[np.isfinite(starts).all(axis=1)]
        start = starts[f(line.values(starts)).argmax()]
        peak = polish(lambda points: f(line.values(points)), start, sds)
        return None if peak is None else line.values(peak[None])[0]

    @quiet()
    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Independent draws of θ, one a row. They are continuous, and not only nodes."""
        return self._grid.draw(count, rng)

    @cached_property
    @quiet()
    def peaks(self) -> dict[str, list[Peak]]:
        """For each unknown, its peaks that hold 0.1% of the mass or more.

        They are those of the density of u, which for a scale is its log. Between two of them the
        density falls below half of the lower.
        """
        grid = self._grid
        found = {}
        for axis, unknown in enumerate(self.unknowns):
            index, which = np.unique(grid.index[:, axis], return_inverse=True)
            places = grid.values(np.repeat(index[:, None], grid.k, axis=1))[:, axis]
            mass = np.bincount(which, grid.probabilities)
            density = mass / np.cosh(index * grid.step[axis])
            highest_before = np.maximum.accumulate(density)
            highest_after = np.maximum.accumulate(density[::-1])[::-1]
            is_low = density < np.minimum(highest_before, highest_after) / 2
            valleys = np.flatnonzero(np.diff(is_low)).reshape(-1, 2) + 1
            cuts = [0, *(a + density[a:b].argmin() for a, b in valleys), len(mass)]
            peaks = [
                Peak(float(places[a + density[a:b].argmax()]), float(mass[a:b].sum()))
                for a, b in pairwise(cuts)
            ]
            found[unknown.name] = [peak for peak in peaks if peak.probability > 1e-3]
        return found


class SingleNode(Quadrature):
    """With no unknowns there is nothing to integrate, and one node is exact."""

    def __init__(self, log_integral: float) -> None:
        self.unknowns = ()
        self.log_integral = log_integral
        self.nodes = np.empty((1, 0))
        self.probabilities = np.ones(1)
        self.peaks = {}

    def error(self, values: Array) -> Array:
        return np.zeros(values.shape[1:])

    def average(self, given: Callable[[Array], Moments]) -> Average:
        means, sds = given(self.nodes)
        return Average(self, Moments(means, sds), Moments(means[0], sds[0]), self.error(means))

    def marginal(self, f: Function) -> tuple[Marginal, Array]:
        values = f(self.nodes)
        return normal(values[0], 0), self.error(values)

    def maximise(self, f: Function, more: Array | None = None) -> Array:
        return self.centre

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return np.empty((count, 0))
