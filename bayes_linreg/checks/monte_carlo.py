"""Compare draws with the exact posterior, each error over its Monte Carlo standard error.

The standard errors come from batch means. They are estimates themselves, so the limits are
quantiles of Student's t, shared out among all the errors of one check (Bonferroni).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from bayes_linreg.checks.joint import Products, among_whitened, mean_products
from bayes_linreg.checks.report import Comparison, all_undecided, verdict
from bayes_linreg.checks.scores import Scores
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.inference.candidate import Draws

FALSE_ALARMS = 1e-4 / 3  # the chance that right draws fail one check
EFFECTIVE_PER_BATCH = 20  # enough for neighbouring batches to be nearly independent
FEWEST_BATCHES = 12
MOST_BATCHES = 64
MOST_PAIRED = 100  # of more weights, each pair is tested only for its correlation
# The largest of many R-hats passes 1.01 by chance in healthy runs. Milder disagreement between
# chains still counts, since it widens the Monte Carlo errors.
MOST_RHAT = 1.05
LEAST_EFFECTIVE = 200
ADVICE = "The sampler's draws do not allow a judgement. Run it with more draws, tune or chains."
DIVERGED = (
    "NUTS diverged, so it may have missed a narrow part of the posterior, such as a funnel at a "
    "small scale. Write the model non-centred if it is not, give the scale a more informative "
    "prior, or sample it yourself with a higher target_accept."
)


@dataclass(frozen=True)
class DrawTests:
    """Some draws' scores and health, and the checks that follow from them."""

    scores: Scores
    health: Health

    @classmethod
    def of(cls, post: Posterior, draws: Draws) -> DrawTests:
        return cls(Scores.of(post, draws), Health.of(draws))

    def moment_checks(self) -> list[Comparison]:
        """Check that the scores have mean 0, variance 1 and the right dependence."""
        scores = self.scores
        checks = []
        z = self._batched(np.dstack([scores.weights, scores.whitened]))
        if z.size:
            means = self._check("means", _mean_errors(z), "their means with the exact mean")
            compared = "their variances with the exact ones"
            checks += [means, self._check("spreads", _variance_errors(z), compared)]
        if scores.whitened.shape[-1] > 1:
            errors = _correlation_errors(self._batched(scores.whitened))
            checks.append(self._check("correlations", errors, "each pair with the exact S"))
        if scores.scales.size:
            compared = "the scales with their exact distributions"
            checks.append(self._check("scales", self._scale_errors(), compared))
        if scores.joint:
            errors = np.concatenate([self._product_errors(each) for each in scores.joint])
            checks.append(self._check("joint", errors, "their dependence with the exact one"))
        return checks

    def distribution_checks(self) -> list[Comparison]:
        """Check the moments, and the characteristic function at 2, which shows skew and tails."""
        z = self.scores.columns
        terms = np.dstack([np.cos(2 * z) - np.exp(-2), np.sin(2 * z)])
        shapes = self.zero_means("shapes", terms, "each distribution's shape with the exact one")
        return [*self._with_curves().moment_checks(), shapes]

    def _with_curves(self) -> DrawTests:
        """The same tests, joined by those for a curve or a funnel among the whitened weights."""
        scores = self.scores
        if not 1 < scores.whitened.shape[-1] <= MOST_PAIRED:
            return self
        products = (*scores.joint, among_whitened(scores.whitened))
        return replace(self, scores=scores._replace(joint=products))

    def all_checks(self) -> list[Comparison]:
        """Check a sampler of which nothing is known. One wild draw fails it, healthy or not."""
        z = self.scores.columns
        if self.scores.scales.shape[-1] > 2 and self.scores.whitened.size:
            z = self.scores.whitened  # a grid over three scales leaves out their farthest tails
        limit = -ndtri(FALSE_ALARMS / z.size / 2)
        compared = "the furthest draw with the exact tails"
        extremes = Comparison.judged("draws: extremes", np.abs(z).max(), limit, "sd", compared)
        return [*self.if_healthy(self.distribution_checks()), extremes, *self.health.checks()]

    def if_healthy(self, checks: list[Comparison]) -> list[Comparison]:
        """These checks, made inconclusive if the draws are too poor to be judged."""
        if self.health.good:
            return checks
        return all_undecided(checks, self.health.advice)

    def zero_means(self, name: str, terms: Array, compared: str) -> Comparison:
        """Check that each column of `terms` has mean 0."""
        return self._check(name, _mean_errors(self._batched(terms)), compared)

    def wrong_means(self, z: Array) -> list[int]:
        """The columns whose mean is not 0, worst first."""
        errors = _mean_errors(self._batched(z))
        return self._beyond_limit(errors, sizes=np.abs(z.mean(axis=(0, 1))))

    def wrong_sds(self, z: Array) -> list[int]:
        """The columns whose sd is not 1, worst first."""
        errors = _variance_errors(self._batched(z - z.mean(axis=(0, 1))))
        return self._beyond_limit(errors, sizes=np.abs(np.log(z.std(axis=(0, 1)))))

    def _beyond_limit(self, errors: Array, sizes: Array) -> list[int]:
        limit = self._limit(errors)
        return [j for j in np.argsort(-sizes) if not abs(errors[j]) <= limit]

    def _scale_errors(self) -> Array:
        scores = self.scores
        z = self._batched(scores.scales)
        errors = [_mean_errors(z), _variance_errors(z)]
        if scores.whitened.size:
            # The weights must widen with their own draw's scales. Then the whitened weights have
            # E|z| = √(2/π), whatever the scales are.
            excess = np.mean(np.abs(scores.whitened), axis=-1, keepdims=True) - np.sqrt(2 / np.pi)
            errors.append(_mean_errors(self._batched(excess * np.tanh(scores.scales))))
        return np.concatenate(errors)

    def _product_errors(self, products: Products) -> Array:
        left = self._batched(products.left)
        right = self._batched(products.right)
        drawn = mean_products(left, right, products.pairs)
        exact = products.expected
        return (drawn.mean - exact.mean) / np.sqrt(drawn.variance + exact.variance)

    def _check(self, name: str, errors: Array, compared: str) -> Comparison:
        worst = np.abs(errors).max()
        limit = self._limit(errors)
        return Comparison.judged(f"draws: {name}", worst, limit, "MC errors", compared)

    def _limit(self, errors: Array) -> float:
        batches = len(self._batched(self.scores.scales))
        return -stdtrit(batches - 1, FALSE_ALARMS / errors.size / 2)

    def _batched(self, z: Array) -> Array:
        """Runs of consecutive draws, as batch × draw × column."""
        chains, draws, columns = z.shape
        wanted = np.nan_to_num(self.health.effective) / EFFECTIVE_PER_BATCH
        wanted = np.clip(wanted, FEWEST_BATCHES, MOST_BATCHES)
        per_chain = min(draws, int(np.ceil(wanted / chains)))
        length, left_over = divmod(draws, per_chain)
        return z[:, left_over:].reshape(chains * per_chain, length, columns)


def _mean_errors(z: Array) -> Array:
    """Each column's mean, over its Monte Carlo standard error."""
    means = z.mean(axis=1)
    return means.mean(axis=0) / np.sqrt(means.var(axis=0) / (len(means) - 1))


def _variance_errors(z: Array) -> Array:
    """How far each column's mean square is from 1, in Monte Carlo standard errors.

    The mean of z² is about χ²/ν. That is skewed, but its cube root is close to normal.
    """
    squares = z**2
    means = squares.mean(axis=1)
    nu = (len(means) - 1) * squares.var(axis=(0, 1)) / means.var(axis=0)
    variance = 2 / (9 * nu)
    return (np.cbrt(means.mean(axis=0)) - (1 - variance)) / np.sqrt(variance)


def _correlation_errors(z: Array) -> Array:
    """The mean product of each pair of columns, over its Monte Carlo standard error."""
    drawn = mean_products(z, z, pairs=~np.tri(z.shape[-1], dtype=bool))
    return drawn.mean / np.sqrt(drawn.variance)


class Health(NamedTuple):
    """Whether the draws are good enough to be judged at all."""

    rhat: float  # the worst over the weights and scales
    effective: float  # the smallest effective sample size, bulk or tail
    divergences: int | None

    @classmethod
    def of(cls, draws: Draws) -> Health:
        """Measure the draws' health with ArviZ."""
        from arviz_stats.base import array_stats  # slow to import

        # A scale that never changes is a wrong answer, not slow mixing.
        moving = [values for values in draws.scales.values() if np.ptp(values)]
        samples = np.dstack([draws.weights, *moving])
        if len(samples) == 1:  # R-hat needs two chains, so compare the halves
            half = samples.shape[1] // 2
            samples = samples[0, : 2 * half].reshape(2, half, samples.shape[2])
        too_short = samples.shape[1] < 8  # ArviZ halves each chain, and needs four draws in each
        if too_short or not np.isfinite(samples).all():
            return cls(np.nan, np.nan, draws.divergences)
        # ArviZ takes a range under 1e-15 for a constant, whatever the units.
        ranges = np.ptp(samples, axis=(0, 1))
        samples = samples / np.where(ranges > 0, ranges, 1.0)
        axes = {"chain_axis": 0, "draw_axis": 1}
        rhat = array_stats.rhat(samples, **axes)
        bulk = array_stats.ess(samples, method="bulk", **axes)
        tail = array_stats.ess(samples, method="tail", prob=(0.05, 0.95), **axes)
        return cls(float(np.max(rhat)), float(np.min([bulk, tail])), draws.divergences)

    def checks(self) -> list[Comparison]:
        """Poor health says nothing against the model, so it is inconclusive, never a failure."""
        compared = "the chains with one another"
        rhat = Comparison.judged("R-hat", self.rhat, MOST_RHAT, "ratio", compared)
        effective = Comparison(
            name="effective draws",
            status="pass" if self.effective >= LEAST_EFFECTIVE else "fail",
            error=self.effective,
            limit=LEAST_EFFECTIVE,
            unit="draws",
            compared=f"smallest effective sample size; must be at least {LEAST_EFFECTIVE}",
        )
        checks = [rhat, effective]
        if self.divergences is not None:
            compared = "divergent trajectories; must be none"
            checks.append(Comparison.judged("divergences", self.divergences, 0, "draws", compared))
        return [each if each.status == "pass" else each.undecided(self.advice) for each in checks]

    @property
    def advice(self) -> str:
        """What to do about poor health. A run that has barely begun diverges for that reason."""
        if self.divergences and self.effective > EFFECTIVE_PER_BATCH:
            return DIVERGED
        return ADVICE

    @property
    def good(self) -> bool:
        return verdict(self.checks()) == "pass"


def missed_tails(post: Posterior, draws: Draws) -> list[str]:
    """Say where the draws of a scale leave out a tail of its exact distribution, as in a funnel."""
    sentences = []
    for name, values in draws.scales.items():
        exact = post.scales[name]
        least_mass = max(0.01, 20 / values.size)  # a tail that 20 draws should have reached
        tails = [("below", values.min(), exact.cdf), ("above", values.max(), exact.sf)]
        for side, end, mass_beyond in tails:
            mass = mass_beyond(end)
            if mass > least_mass:
                sentences.append(
                    f"No draw of {name} is {side} {end:.3g}, where {mass:.0%} of its mass lies."
                )
    return sentences
