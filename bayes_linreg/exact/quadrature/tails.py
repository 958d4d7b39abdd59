"""Measure how a density falls far from its peak, to learn which of its integrals are finite.

A grid always gives a number, so it cannot tell. But a tail that is a power of θ is a straight
line in u, and two distant points give its slope. The integral is finite if every slope falls.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.quadrature.integrand import Function, Integrand
from bayes_linreg.exact.quadrature.peaks import UNMEASURABLE, Peaks

REACH = 22  # in u, beyond every peak and hint: what is not a power has died away by e⁻²²
NEARER = 0.8  # the inner point's share of the outer one's distance
RETREATS = 20  # steps back towards the peak, where the density cannot be computed
ADVANCES = 8  # steps outwards, while the slope still changes
STEEP = -5  # no moment in use could make up for a steeper slope
SAME_SLOPE = 0.01
FLAT = 1e-3  # a tail that falls more slowly than exp(-FLAT·u) cannot be integrated in float64
LEVEL = 1e-5  # and one that falls more slowly than this does not fall at all, to within rounding


class Divergent(InputError):
    """The integral cannot be found, because a tail does not fall."""

    def __init__(self, message: str, signs: dict[str, float] | None = None) -> None:
        super().__init__(message)
        self.signs = signs or {}  # which way each unknown runs along that tail, if it is improper


class Finite(NamedTuple):
    """Whether each entry of a variable has a mean, and whether it has an sd."""

    mean: NDArray[np.bool_]
    sd: NDArray[np.bool_]


@dataclass(frozen=True)
class Tails:
    """An inner and an outer point on each of several rays from the peak.

    The rays include diagonals, since two scales can run off together, as sds or as variances.
    """

    integrand: Integrand
    centre: Array
    top: float  # the log density at the centre
    directions: Array  # rays × unknowns
    points: Array  # inner and outer × rays × unknowns
    heights: Array  # inner and outer × rays
    straight: NDArray[np.bool_]  # whether each ray's slope has stopped changing

    @classmethod
    def of(cls, integrand: Integrand, peaks: Peaks) -> Tails:
        best = peaks.log_masses.argmax()
        centre = peaks.places[best]
        rays = np.array(list(product((0, -1, 1, -0.5, 0.5), repeat=len(centre))))
        rays = rays[np.abs(rays).max(axis=1) == 1]
        rays = rays[np.argsort(np.count_nonzero(rays, axis=1), kind="stable")]
        reach = REACH + np.abs(np.vstack([peaks.places, *integrand.box(0)]) - centre).max()
        points = centre + np.multiply.outer([NEARER * reach, reach], rays)
        heights = integrand(points.reshape(-1, len(centre))).reshape(2, -1)
        every = np.ones(len(rays), dtype=bool)
        tails = cls(integrand, centre, peaks.heights[best], rays, points, heights, every)
        for _ in range(RETREATS):
            lost = np.isinf(tails.heights[1])
            if not lost.any():
                break
            tails = tails._moved(lost, outwards=False)

        # A density can still be curving, as a steep one is close to a bound. Follow it further.
        before = tails._moved(every, outwards=False)._measured_slopes()
        curving = every
        for _ in range(ADVANCES):
            slopes = tails._measured_slopes()
            curving = curving & (slopes > STEEP) & ~(np.abs(before - slopes) < SAME_SLOPE)
            can_go_on = curving & np.isfinite(tails._moved(curving, outwards=True).heights[1])
            if not can_go_on.any():
                break
            before = np.where(can_go_on, slopes, before)
            tails = tails._moved(can_go_on, outwards=True)
        return replace(tails, straight=~curving)

    def _moved(self, rays: NDArray[np.bool_], outwards: bool) -> Tails:
        """Move the pair of points by one step along these rays."""
        if not rays.any():
            return self
        new, old = (1, 0) if outwards else (0, 1)
        points = self.points.copy()
        heights = self.heights.copy()
        points[old, rays] = points[new, rays]
        heights[old, rays] = heights[new, rays]
        factor = 1 / NEARER if outwards else NEARER
        points[new, rays] = self.centre + factor * (points[new, rays] - self.centre)
        heights[new, rays] = self.integrand(points[new, rays])
        return replace(self, points=points, heights=heights)

    def _slopes_of(self, heights: Array) -> Array:
        """The slope along each ray, of values whose first axes are inner and outer × rays."""
        lengths = np.abs(self.points[1] - self.points[0]).max(axis=1)
        return ((heights[1] - heights[0]).T / lengths).T

    def _measured_slopes(self) -> Array:
        """The slope of the log density. One too far down to be measured counts as steep."""
        slopes = self._slopes_of(self.heights)
        measurable = np.all(self.heights > self.top - UNMEASURABLE, axis=0)
        return np.where(measurable, slopes, -np.inf)

    def slopes(self) -> Array:
        """The slope of each tail. One that is still curving, far below the peak, is no tail."""
        negligible = ~self.straight & (self.heights[1] < self.top - 100)
        return np.where(negligible, -np.inf, self._measured_slopes())

    def _levels_off(self, rays: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which of these rays end on a plateau, however far below the peak it lies.

        The likelihood does so as a prior sd goes to 0. The prior alone then decides the tail.
        """
        tails = self
        for _ in range(3):  # twice as far out
            tails = tails._moved(rays, outwards=True)
        inner, outer = tails.heights
        return rays & np.isfinite(outer) & (np.abs(outer - inner) <= LEVEL + 100 * EPS * -outer)

    def require_convergence(self, log_prior: Function | None) -> None:
        """Raise `Divergent` unless every tail falls. It says "improper" only if that is true."""
        unknowns = self.integrand.unknowns
        slopes = self.slopes()
        prior_slopes = slopes
        if log_prior is not None:
            prior = Integrand(log_prior, unknowns)
            prior_slopes = self._slopes_of(np.array([prior(u) for u in self.points]))
            slopes = np.where(self._levels_off(prior_slopes > -FLAT), prior_slopes, slopes)
        rising = slopes > -FLAT
        if not rising.any():
            return

        # Under proper priors, only a likelihood that grows without bound makes it improper.
        has_improper_prior = (self.directions != 0) @ [not x.proper for x in unknowns]
        likelihood_grows = self.straight & (slopes - prior_slopes > FLAT)
        lasting = self.straight | (self.heights[1] > self.top)
        improper = (slopes > -LEVEL) & lasting & (has_improper_prior | likelihood_grows)
        ray = improper.argmax() if improper.any() else rising.argmax()
        where = self.integrand.limits(self.directions[ray])
        if not improper[ray]:
            raise Divergent(
                f"The posterior's tail falls too slowly to integrate as {where}. Use a prior with "
                "a lighter tail there, such as a half-normal."
            )
        remedy = "Give that a proper prior, such as a half-normal, or add rows."
        if likelihood_grows[ray]:
            remedy = (
                "The likelihood grows without bound there, as it does when a model can fit y "
                "exactly. Use a prior that rules that end out, such as an inverse gamma."
            )
        raise Divergent(
            f"The posterior is improper: its integral does not converge as {where}. {remedy}",
            {x.name: sign for x, sign in zip(unknowns, self.directions[ray], strict=True)},
        )

    def finite_moments(self, size: Function) -> Finite:
        """Whether E[size] and E[size²] are finite, for each entry of a function of θ."""
        tails = self
        for _ in range(RETREATS):
            values = size(self.integrand.values(np.vstack(list(tails.points))))
            log_sizes = np.log(np.abs(values)).reshape(*tails.heights.shape, values[0].size)
            overflowed = np.isposinf(log_sizes).any(axis=(0, 2)) & (tails.slopes() > -np.inf)
            if not overflowed.any():
                break
            tails = tails._moved(overflowed, outwards=False)
        slopes = tails.slopes()[:, None]
        growth = tails._slopes_of(log_sizes)
        infinite = [np.any(slopes + power * growth >= -FLAT, axis=0) for power in (1, 2)]
        return Finite(*(~entries.reshape(values.shape[1:]) for entries in infinite))

    def powers(self) -> Array:
        """For the lower and upper end of each axis, the highest moment in use that is finite."""
        outward = np.array([-self.directions, self.directions]).clip(0)
        powers = np.zeros((2, self.directions.shape[1]))
        for power in 0.5, 1, 2, 4:  # an sd's mean if θ is a variance, up to the variance of λ
            finite = np.all(self.slopes()[:, None] + power * outward < -FLAT, axis=1)
            powers[finite] = power
        return powers
