"""What a check judges: a mode, a log density and draws, as plain arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

from bayes_linreg.data.validation import Array


class FoundMode(NamedTuple):
    weights: Array
    scales: dict[str, Array]
    # Both in the model's own posterior sds:
    shortfall: float = 0.0  # how far from here find_MAP stopped
    error_bound: float = 0.0  # how far the true mode may still be; inf if that is unknown


class Density(NamedTuple):
    """The log joint density at some points. The first lies in the bulk of the posterior."""

    weights: Array  # point × weight
    scales: dict[str, Array]
    log_joint: Array
    has_float32: bool = False  # some of the model's arithmetic was in single precision


class Draws(NamedTuple):
    weights: Array  # chain × draw × weight
    scales: dict[str, Array]  # each chain × draw
    divergences: int | None = None  # None if the sampler does not count them
    tree: Any = None  # the sampler's own output, as a DataTree


class Candidate(NamedTuple):
    mode: FoundMode | None = None
    density: Density | None = None
    draws: Draws | None = None
