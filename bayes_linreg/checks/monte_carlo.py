"""The draws against the exact posterior, each error over its Monte Carlo standard error.

The standard errors come from batch means. They are estimates themselves, so the limits are
quantiles of Student's t, shared out among all the comparisons (Bonferroni).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from bayes_linreg.checks.report import Comparison
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.inference.candidate import Draws

FALSE_ALARMS = 1e-4 / 3  # for each row
EFFECTIVE_PER_BATCH = 20  # enough for neighbouring batches to be nearly independent
BATCHES = 12, 64
# The largest of many R-hats passes 1.01 by chance in healthy runs. Milder disagreement between
# chains still counts, since it widens the Monte Carlo errors.
MOST_RHAT = 1.05
LEAST_EFFECTIVE = 200
ADVICE = "The sampler's draws do not allow a judgement. Run it with more draws, tune or chains."
DIVERGED = (
    "NUTS diverged, so it may have missed a narrow part of the posterior, such as a funnel at a "
    "small scale. A non-centred model or a more informative prior on the scale usually helps."
)


class Scores(NamedTuple):
    """The draws, transformed so that each column is N(0, 1) if they are right.

    Each array is chain × draw × column. Whitening shows errors along the posterior's narrow
    directions, which no one weight does.
    """

    weights: Array
    whitened: Array
    scales: Array
    independent: bool = True  # whether the whitened columns are independent, also of the scales

    @classmethod
    def of(cls, post: Posterior, draws: Draws) -> Scores:
        w, drawn = draws.weights, draws.scales
        if not post.scales:
            return cls((w - post.mean) / post.sd, post.whiten(w), w[..., :0])
        scales = [_normal_scores(post.scales[name], drawn[name]) for name in drawn]
        of_scales = np.dstack([w[..., :0], *scales])
        if not post.names:
            return cls(w, w, of_scales, False)
        marginal = _normal_scores(post.marginals, w)
        possible = np.all(np.abs(of_scales) < 8)  # a scale outside its support whitens nothing
        if possible and drawn.keys() >= set(post.free_scales):
            return cls(marginal, post.whiten(w, drawn), of_scales)
        # Without each draw's scales, take the principal axes of the exact correlations.
        exact = post.sample(max(2000, 20 * len(post.names)))
        unit = np.subtract(*np.quantile(exact, [0.75, 0.25], axis=0))
        directions = (exact - np.median(exact, axis=0)) / unit
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)  # tames heavy tails
        axes = np.linalg.svd(directions, full_matrices=False)[2] / unit
        return cls(marginal, _normal_scores(post.along(axes), w @ axes.T), of_scales, False)

    @property
    def columns(self) -> Array:
        return np.dstack([self.weights, self.whitened, self.scales])


def _normal_scores(marginal: Any, values: Array) -> Array:
    """Φ⁻¹(F(x)) for the exact cdf F. It is nearly linear in x, so it is interpolated."""
    ordered = np.sort(values.reshape(-1, *marginal.shape), axis=0)
    ranks = (len(ordered) - 1) * (1 + np.tanh(np.linspace(-7, 7, 281))) / 2
    knots = ordered[np.unique([0, *ranks.round().astype(int), len(ordered) - 1])]
    scores = ndtri(np.clip(marginal.cdf(knots), EPS, 1 - EPS)).reshape(len(knots), -1)
    columns = np.moveaxis(np.atleast_3d(values), -1, 0)
    return np.dstack(list(map(np.interp, columns, knots.reshape(len(knots), -1).T, scores.T)))


@dataclass(frozen=True)
class DrawTests:
    """Some draws' scores and health, and the rows that follow from them."""

    scores: Scores
    health: Health

    @classmethod
    def of(cls, post: Posterior, draws: Draws) -> DrawTests:
        return cls(Scores.of(post, draws), Health.of(draws))

    def moment_rows(self) -> list[Comparison]:
        scores, rows = self.scores, []
        if (z := self._batched(np.dstack([scores.weights, scores.whitened]))).size:
            rows.append(self._row("means", _mean_errors(z), "their means with the exact mean"))
            rows.append(
                self._row("spreads", _spread_errors(z), "their variances with the exact ones")
            )
        if scores.independent and scores.whitened.shape[-1] > 1:
            errors = _pair_errors(self._batched(scores.whitened))
            rows.append(self._row("correlations", errors, "each pair with the exact S"))
        if (z := self._batched(scores.scales)).size:
            parts = [_mean_errors(z), _spread_errors(z)]
            if scores.independent:  # the weights must widen with their own draw's scales
                size = np.mean(np.abs(scores.whitened), axis=-1, keepdims=True) - np.sqrt(2 / np.pi)
                parts.append(_mean_errors(self._batched(size * np.tanh(scores.scales))))
            compared = "the scales with their exact distributions"
            rows.append(self._row("scales", np.concatenate(parts), compared))
        return rows

    def distribution_rows(self) -> list[Comparison]:
        """The moments, and two values of the characteristic function, which see skew and tails."""
        z = self.scores.columns
        terms = np.dstack([np.cos(2 * z) - np.exp(-2), np.sin(2 * z)])
        shapes = self.zero_means("shapes", terms, "each distribution's shape with the exact one")
        return [*self.moment_rows(), shapes]

    def all_rows(self) -> list[Comparison]:
        """For a sampler of which nothing is known. One wild draw fails it, whatever its health."""
        z = self.scores.columns
        if self.scores.scales.shape[-1] > 2 and self.scores.independent:
            z = self.scores.whitened  # a grid over three scales leaves out their farthest tails
        limit, compared = (
            -ndtri(FALSE_ALARMS / z.size / 2),
            "the furthest draw with the exact tails",
        )
        extreme = Comparison.judged("draws: extremes", np.abs(z).max(), limit, "sd", compared)
        return [*self.if_healthy(self.distribution_rows()), extreme, *self.health.rows()]

    def if_healthy(self, rows: list[Comparison]) -> list[Comparison]:
        return rows if self.health.good else [row.undecided(self.health.advice) for row in rows]

    def zero_means(self, name: str, terms: Array, compared: str) -> Comparison:
        return self._row(name, _mean_errors(self._batched(terms)), compared)

    def wrong_columns(self, z: Array) -> list[list[int]]:
        """The columns whose mean is not 0, and those whose sd is not 1, worst first."""
        sizes = np.abs(z.mean(axis=(0, 1))), np.abs(np.log(z.std(axis=(0, 1))))
        errors = (
            _mean_errors(self._batched(z)),
            _spread_errors(self._batched(z - z.mean(axis=(0, 1)))),
        )
        return [
            [j for j in np.argsort(-size) if not abs(error[j]) <= self._row("", error, "").limit]
            for size, error in zip(sizes, errors, strict=True)
        ]

    def _row(self, name: str, errors: Array, compared: str) -> Comparison:
        batches = len(self._batched(self.scores.scales))
        limit = -stdtrit(batches - 1, FALSE_ALARMS / errors.size / 2)
        return Comparison.judged(
            f"draws: {name}", np.abs(errors).max(), limit, "MC errors", compared
        )

    def _batched(self, z: Array) -> Array:
        """Runs of consecutive draws, as batch × draw × column."""
        chains, draws, columns = z.shape
        wanted = np.clip(np.nan_to_num(self.health.effective) / EFFECTIVE_PER_BATCH, *BATCHES)
        per_chain = min(draws, int(np.ceil(wanted / chains)))
        return z[:, draws % per_chain :].reshape(chains * per_chain, draws // per_chain, columns)


def missed_tails(post: Posterior, draws: Draws) -> list[str]:
    """Where the draws of a scale leave out a tail of its exact distribution, as in a funnel."""
    said = []
    for name, values in draws.scales.items():
        ends = {"below": values.min(), "above": values.max()}
        for side, end in ends.items():
            mass = post.scales[name].cdf(end) if side == "below" else post.scales[name].sf(end)
            if mass > max(0.01, 20 / values.size):
                said.append(
                    f"No draw of {name} is {side} {end:.3g}, where {mass:.0%} of its mass lies."
                )
    return said


def _mean_errors(z: Array) -> Array:
    """Each column's mean, over its Monte Carlo standard error."""
    means = z.mean(axis=1)
    return means.mean(axis=0) / np.sqrt(means.var(axis=0) / (len(means) - 1))


def _spread_errors(z: Array) -> Array:
    """The mean of z² is about χ²/ν. That is skewed, but its cube root is close to normal."""
    squares = z**2
    means = squares.mean(axis=1)
    nu = (len(means) - 1) * squares.var(axis=(0, 1)) / means.var(axis=0)
    variance = 2 / (9 * nu)
    return (np.cbrt(means.mean(axis=0)) - (1 - variance)) / np.sqrt(variance)


def _pair_errors(z: Array) -> Array:
    pairs = np.triu_indices(z.shape[-1], 1)
    total, total_squares = np.zeros((2, len(pairs[0])))
    for batch in z:
        products = (batch.T @ batch)[pairs]
        total += products
        total_squares += products**2
    return total / np.sqrt((len(z) * total_squares - total**2) / (len(z) - 1))


class Health(NamedTuple):
    """Whether the draws are good enough to be judged at all."""

    rhat: float  # the worst over the weights and scales
    effective: float  # the smallest effective sample size, bulk or tail
    divergences: int | None

    @classmethod
    def of(cls, draws: Draws) -> Health:
        from arviz_stats.base import array_stats  # slow to import

        # A scale that never changes is a wrong answer, not slow mixing.
        samples = np.dstack([draws.weights, *(v for v in draws.scales.values() if np.ptp(v))])
        if len(samples) == 1:  # R-hat needs two chains, so compare the halves
            half = samples.shape[1] // 2
            samples = samples[0, : 2 * half].reshape(2, half, samples.shape[2])
        if samples.shape[1] < 8 or not np.isfinite(samples).all():
            return cls(np.nan, np.nan, draws.divergences)
        # ArviZ takes a range under 1e-15 for a constant, whatever the units.
        ranges = np.ptp(samples, axis=(0, 1))
        samples = samples / np.where(ranges > 0, ranges, 1.0)
        axes = {"chain_axis": 0, "draw_axis": 1}
        rhat = array_stats.rhat(samples, **axes)
        bulk = array_stats.ess(samples, method="bulk", **axes)
        tail = array_stats.ess(samples, method="tail", prob=(0.05, 0.95), **axes)
        return cls(float(np.max(rhat)), float(np.min([bulk, tail])), draws.divergences)

    def rows(self) -> list[Comparison]:
        """Poor health says nothing against the model, so it is inconclusive, never a failure."""
        status = "pass" if self.effective >= LEAST_EFFECTIVE else "fail"
        smallest = f"smallest effective sample size; must be at least {LEAST_EFFECTIVE}"
        rows = [
            Comparison.judged(
                "R-hat", self.rhat, MOST_RHAT, "ratio", "the chains with one another"
            ),
            Comparison(
                "effective draws", status, self.effective, LEAST_EFFECTIVE, "draws", smallest
            ),
        ]
        if self.divergences is not None:
            count = "divergent trajectories; must be none"
            rows.append(Comparison.judged("divergences", self.divergences, 0, "draws", count))
        return [row if row.status == "pass" else row.undecided(self.advice) for row in rows]

    @property
    def advice(self) -> str:
        return DIVERGED if self.divergences and self.effective > 20 else ADVICE

    @property
    def good(self) -> bool:
        return all(row.status == "pass" for row in self.rows())
