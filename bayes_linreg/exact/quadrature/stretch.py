"""Choose how each axis of the grid is stretched: u = centre + width·sinh(t).

An axis is finest at its centre, and its steps grow in proportion to the distance from there. The
log of an sd that may be near 0 has one steep side and one long tail. Putting the centre on the
steep side saves half of that axis's nodes, which matters with three or four unknowns.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.exact.quadrature.integrand import Integrand
from bayes_linreg.exact.quadrature.peaks import Peaks

STRAIGHT = 5  # sds from the centre, within which a plain axis is hardly stretched
FIRST_STEP = 1.9  # sds: two halvings bring a normal density within every tolerance
# What is tried for an axis that is fitted, in sds of the peak.
SHIFTS = (0, -1, 1, -2, 2)
WIDTHS = (12, 5, 3)
COUNTS = np.geomspace(12, 120, 40)  # of nodes along it
RIDGE = 1.5  # an unknown's sd over its sd with the others held, from which a line says too little
SAFETY = 2  # a line through the peak is smoother than some that run beside it


class Stretch(NamedTuple):
    """The map and the first step in t, for each axis."""

    centre: Array
    width: Array
    step: Array


def plain_stretch(peaks: Peaks) -> Stretch:
    """Centre each axis on the peak that is narrowest along it, with steps that suit them all."""
    places, _, sds = peaks
    centre = np.diag(places[sds.argmin(axis=0)])
    width = STRAIGHT * sds.min(axis=0)
    step = FIRST_STEP * np.min(sds / np.hypot(width, places - centre), axis=0)
    return Stretch(centre, width, step)


def fitted_stretch(integrand: Integrand, peaks: Peaks, depth: float, tolerance: float) -> Stretch:
    """For each axis, the map that needs the fewest nodes on a line through the highest peak.

    `depth` is how far below the peak the grid must reach, in log density.
    """
    centre, width, step = map(np.array, plain_stretch(peaks))
    place, _, sds = peaks.take(peaks.heights.argmax())
    widening = _widening(integrand, place, sds)
    for axis, sd in enumerate(sds):
        if np.abs(peaks.places[:, axis] - place[axis]).max() > 2 * sd:
            continue  # another peak is off that line
        if widening[axis] > RIDGE:  # the steps must stay as fine along all of the ridge
            width[axis] *= widening[axis]
            step[axis] /= widening[axis]
            continue
        spread_out = np.linspace(-1, 1, 401) * np.arcsinh(2 * depth / sd)
        points = np.tile(place, (len(spread_out), 1))
        points[:, axis] += sd * np.sinh(spread_out)
        heights = integrand(points) + np.log(np.cosh(spread_out))
        kept = heights > heights.max() - depth
        p = np.exp(heights[kept] - heights.max())
        fewest = np.inf
        for shift, size in product(SHIFTS, WIDTHS):
            t = np.arcsinh((np.sinh(spread_out[kept]) - shift) / size)
            count = _nodes_needed(t, p / p.sum(), tolerance / SAFETY)
            if count < fewest:
                fewest = count
                centre[axis] = place[axis] + shift * sd
                width[axis] = size * sd
                step[axis] = 4 * np.ptp(t) / count  # it will be halved twice
    return Stretch(centre, width, step)


def _widening(integrand: Integrand, peak: Array, sds: Array) -> Array:
    """Each unknown's sd over its sd with the others held, from the curvature at the peak."""
    steps = np.diag(sds) / 20
    corners = [peak + a * steps[:, None] + b * steps for a, b in product((1, -1), repeat=2)]
    heights = integrand(np.reshape(corners, (-1, len(peak)))).reshape(4, *steps.shape)
    curvature = heights[1] + heights[2] - heights[0] - heights[3]
    if not (np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 0):
        return np.ones(len(peak))
    return np.sqrt(np.diag(curvature) * np.diag(np.linalg.inv(curvature)))


def _nodes_needed(t: Array, p: Array, tolerance: float) -> float:
    """How many equal steps in t integrate these probabilities well enough, if any of COUNTS do.

    Dropping every other node changes a sum by twice its Fourier transform at π / step, at most.
    """
    z = (t - p @ t) / np.sqrt(p @ (t - p @ t) ** 2)
    waves = np.exp(1j * np.pi * np.outer(COUNTS, t / np.ptp(t)))
    changes = 2 * np.abs((waves * p) @ np.column_stack([np.ones(len(z)), z, z**2])).max(axis=1)
    enough = np.maximum.accumulate(changes[::-1])[::-1] < tolerance
    return COUNTS[enough.argmax()] if enough.any() else np.inf
