"""A density over a few scalars θ, mapped to coordinates u that run over the whole real line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit

from bayes_linreg.data.validation import Array

Function: TypeAlias = Callable[[Array], Array]  # of θ, with a row for each point


class Mapped(NamedTuple):
    """The value of an unknown at some u."""

    value: Array
    log_slope: Array  # log(d value / du)


class Box(NamedTuple):
    """Two opposite corners of a range of u."""

    low: Array
    high: Array


@dataclass(frozen=True)
class Unknown:
    """A scalar to integrate over.

    It is mapped to u by a log, a logit or, if it has no bounds, asinh. A tail that is a power of
    the unknown is then a straight line in u.
    """

    name: str
    lower: float = 0.0
    upper: float = np.inf
    hints: Sequence[float] = ()  # rough values for it, from the data and from its prior
    spikes: Sequence[float] = ()  # where its prior may have a peak too narrow for a scan to find
    proper: bool = False  # whether its prior is known to integrate to 1
    straight: tuple[float, float] | None = None  # an origin and a unit for asinh, if known

    @cached_property
    def _possible_hints(self) -> Array:
        hints = np.asarray(self.hints, dtype=float)
        return hints[(self.lower < hints) & (hints < self.upper)]

    @cached_property
    def _origin(self) -> float:
        """The value at u = 0, if there are no bounds."""
        if self.straight:
            return self.straight[0]
        return float(np.median(self._possible_hints)) if len(self._possible_hints) else 0.0

    @cached_property
    def _unit(self) -> float:
        """The distance from the origin at which asinh turns from a straight line to a log."""
        if self.straight:
            return self.straight[1]
        gaps = np.abs(self._possible_hints - self._origin)
        if gaps.any():
            return float(gaps[gaps > 0].min())
        return abs(self._origin) or 1.0

    @cached_property
    def hints_on_line(self) -> Array:
        if not len(self._possible_hints):
            return np.zeros(1)
        return np.unique(self.to_line(self._possible_hints))

    def to_line(self, value: Array) -> Array:
        """u for each value."""
        if np.isinf(self.lower) and np.isinf(self.upper):
            return np.arcsinh((value - self._origin) / self._unit)
        u = np.zeros_like(value)
        if np.isfinite(self.lower):
            u += np.log(value - self.lower)
        if np.isfinite(self.upper):
            u -= np.log(self.upper - value)
        return u

    def from_line(self, u: Array) -> Mapped:
        """The value at each u."""
        if np.isinf(self.lower) and np.isinf(self.upper):
            log_cosh = np.logaddexp(u, -u) - np.log(2)
            return Mapped(self._origin + self._unit * np.sinh(u), np.log(self._unit) + log_cosh)
        if np.isinf(self.upper):
            value = self.lower + np.exp(u)
            log_slope = u
        elif np.isinf(self.lower):
            value = self.upper - np.exp(-u)
            log_slope = -u
        else:
            width = self.upper - self.lower
            value = np.where(u < 0, self.lower + width * expit(u), self.upper - width * expit(-u))
            log_slope = np.log(width) - np.logaddexp(0, u) - np.logaddexp(0, -u)
        just_inside = np.nextafter([self.lower, self.upper], [self.upper, self.lower])
        return Mapped(value.clip(*just_inside), log_slope)

    def limit(self, sign: float) -> str:
        """One end of the support in words, such as `s → 0`."""
        end = f"{self.upper if sign > 0 else self.lower:g}"
        return f"{self.name} → {end.replace('inf', '∞')}"


@dataclass(frozen=True)
class Integrand:
    """The log density of u. Points are rows, and where it cannot be computed it is -inf."""

    log_density: Function
    unknowns: Sequence[Unknown]

    def __call__(self, u: Array) -> Array:
        mapped = [x.from_line(u[:, j]) for j, x in enumerate(self.unknowns)]
        theta = np.column_stack([x.value for x in mapped])
        heights = self.log_density(theta) + sum(x.log_slope for x in mapped)
        return np.where(np.isfinite(heights), heights, -np.inf)

    def values(self, u: Array) -> Array:
        """θ for each row of u."""
        return np.column_stack([x.from_line(u[:, j]).value for j, x in enumerate(self.unknowns)])

    def on_line(self, theta: Array) -> Array:
        """u for each row of θ."""
        return np.column_stack([x.to_line(theta[:, j]) for j, x in enumerate(self.unknowns)])

    def box(self, margin: float) -> Box:
        """The range of the hints, widened by a margin."""
        low = np.array([x.hints_on_line.min() for x in self.unknowns])
        high = np.array([x.hints_on_line.max() for x in self.unknowns])
        return Box(low - margin, high + margin)

    @property
    def names(self) -> str:
        return " and ".join(unknown.name for unknown in self.unknowns)

    def limits(self, direction: Array) -> str:
        """Where a direction leads, in words."""
        pairs = zip(self.unknowns, direction, strict=True)
        return " and ".join(unknown.limit(sign) for unknown, sign in pairs if sign)
