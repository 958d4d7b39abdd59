"""What a check judges: a mode, a log density and draws, as plain arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayes_linreg.data.validation import Array

if TYPE_CHECKING:
    from xarray import DataTree


class FoundMode(NamedTuple):
    """The peak of a model's log density, as the optimiser found it."""

    weights: Array
    scales: dict[str, Array]
    # Both are in the model's own posterior sds.
    shortfall: float = 0.0  # how far from here find_MAP stopped
    error_bound: float = 0.0  # how far the true mode may still be, or inf if that is unknown


class Density(NamedTuple):
    """The log joint density at some points. The first lies in the bulk of the posterior."""

    weights: Array  # point × weight
    scales: dict[str, Array]
    log_joint: Array
    has_float32: bool = False  # some of the model's arithmetic was in single precision


class Draws(NamedTuple):
    """A sampler's draws of the weights and of any unknown scales."""

    weights: Array  # chain × draw × weight
    scales: dict[str, Array]  # each chain × draw
    divergences: int | None = None  # None if the sampler does not count them
    tree: DataTree | None = None  # the sampler's own output

    @property
    def stacked(self) -> Array:
        """The weights and then the scales, as chain × draw × variable."""
        return np.dstack([self.weights, *self.scales.values()])

    def subset(self, index: list[int] | tuple[slice, slice]) -> Draws:
        """The chains, or the chains and draws, that this NumPy index picks."""
        scales = {name: values[index] for name, values in self.scales.items()}
        return Draws(self.weights[index], scales)


class Candidate(NamedTuple):
    """All that was found by running a model. Any part may be absent."""

    mode: FoundMode | None = None
    density: Density | None = None
    draws: Draws | None = None
