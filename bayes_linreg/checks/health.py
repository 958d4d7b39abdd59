"""Whether the draws are good enough to be judged at all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from bayes_linreg.checks.row import Row
from bayes_linreg.data.validation import Array

# The largest of many R-hats passes 1.01 by chance in healthy runs. Milder disagreement between
# chains is not lost: it widens the Monte Carlo errors.
MOST_RHAT = 1.05
LEAST_EFFECTIVE = 200
ADVICE = "The sampler's draws do not allow a judgement. Run it with more draws, tune or chains."


class Health(NamedTuple):
    rhat: float  # the worst over the weights
    effective: float  # the least effective size, bulk or tail
    divergences: int

    @classmethod
    def of(cls, samples: Array, divergences: int) -> Health:
        if len(samples) == 1:  # R-hat needs two chains, so compare the halves
            half = samples.shape[1] // 2
            samples = samples[0, : 2 * half].reshape(2, half, samples.shape[2])
        if samples.shape[1] < 8 or not np.isfinite(samples).all():
            return cls(np.nan, np.nan, divergences)
        # ArviZ takes a range under 1e-15 for a constant, whatever the units.
        ranges = np.ptp(samples, axis=(0, 1))
        samples = samples / np.where(ranges > 0, ranges, 1.0)
        axes = {"chain_axis": 0, "draw_axis": 1}
        with np.errstate(all="ignore"):
            rhat = array_stats.rhat(samples, **axes)
            bulk = array_stats.ess(samples, method="bulk", **axes)
            tail = array_stats.ess(samples, method="tail", prob=(0.05, 0.95), **axes)
        return cls(float(np.max(rhat)), float(np.min([bulk, tail])), divergences)

    def rows(self) -> list[Row]:
        """Poor health says nothing against the model, so it is inconclusive, never a failure."""
        rows = [
            Row.judged("R-hat", self.rhat, MOST_RHAT, "ratio", "the chains with one another"),
            Row(
                "effective draws",
                "pass" if self.effective >= LEAST_EFFECTIVE else "fail",
                self.effective,
                LEAST_EFFECTIVE,
                "draws",
                "the fewest of any weight; a lower limit",
            ),
            Row.judged(
                "divergences", self.divergences, 0, "draws", "how many trajectories blew up"
            ),
        ]
        return [row if row.status == "pass" else row.undecided(ADVICE) for row in rows]

    @property
    def good(self) -> bool:
        return all(row.status == "pass" for row in self.rows())
