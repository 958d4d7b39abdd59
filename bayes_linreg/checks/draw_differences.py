"""What is off in draws that failed, and by how much, with no guess at the cause."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_linreg.checks.joint import EXACT_DRAWS, exact_draws
from bayes_linreg.checks.monte_carlo import DrawTests
from bayes_linreg.checks.reported import reported
from bayes_linreg.checks.scores import normal_scores
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import listed
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.inference.candidate import Draws

WILD = 7  # sds: a right sampler goes so far once in 10¹¹ draws
BEYOND_CHANCE = 6  # standard errors of a correlation
LEVELS = np.array([0.16, 0.5, 0.84])  # the median, and one sd to each side of it for a normal


def differences(post: Posterior, draws: Draws, tests: DrawTests, hint: bool) -> list[str]:
    """Describe how the draws differ. `hint` allows a word on what that resembles."""
    scores = tests.scores
    sentences = []
    furthest = np.abs(scores.columns).max(axis=2)
    wild = np.sum(furthest > WILD)
    if 0 < wild < furthest.size / 100:
        chain, draw = np.unravel_index(furthest.argmax(), furthest.shape)
        sentences.append(
            f"{wild:,} of the draws lie where the posterior has no mass. The furthest is draw "
            f"{draw} of chain {chain} (counting from 0)."
        )

    moments = [*_wrong_moments(post, draws, tests), *_wrong_correlation(post, draws, tests, hint)]
    moments += _wrong_rank_correlation(post, draws, tests)
    if moments:
        return moments + sentences
    if any(check.name == "draws: joint" and check.status == "fail" for check in tests.all_checks()):
        sentences.append(
            "No one variable's mean or sd is off, but they do not vary together as they should. "
            "See that the values in each draw come from the same step of the sampler."
        )
        return sentences
    z = scores.whitened if scores.whitened.size else scores.columns
    means = z.mean(axis=(0, 1))
    sds = z.std(axis=(0, 1))
    sentences.append(
        "No one variable's mean or sd is off. After whitening, where they should be 0 and 1, "
        f"the means reach {np.abs(means).max():.2g} and the sds run from {sds.min():.3g} to "
        f"{sds.max():.3g}; the furthest draw is {furthest.max():.2g} sd out."
    )
    return sentences


@dataclass(frozen=True)
class Summaries:
    """One variable's centre and spread, exactly and in the draws."""

    centre_name: str
    spread_name: str
    centre: float
    spread: float
    drawn_centre: float
    drawn_spread: float

    @classmethod
    def of(cls, exact: Marginal, values: Array) -> Summaries:
        """Take the mean and sd, or quantiles if the sd is infinite."""
        if np.isfinite(exact.sd):
            return cls(
                "mean", "sd", float(exact.mean), float(exact.sd), values.mean(), values.std()
            )
        low, median, high = exact.quantile(LEVELS)
        drawn_low, drawn_median, drawn_high = np.quantile(values, LEVELS)
        drawn_spread = (drawn_high - drawn_low) / 2
        return cls("median", "spread", median, (high - low) / 2, drawn_median, drawn_spread)


def _wrong_moments(post: Posterior, draws: Draws, tests: DrawTests) -> Iterator[str]:
    """Describe the worst mean and the worst sd, and list the others that are off."""
    variables = reported(post, draws.weights, draws.scales)
    entries = [(x, i) for x in variables for i in range(len(x.labels))]
    names = [x.labels[i] for x, i in entries]
    z = np.dstack([normal_scores(x.marginal, x.values) for x in variables])

    def summaries(j: int) -> Summaries:
        x, i = entries[j]
        return Summaries.of(x.marginal[i], x.values[..., i])

    def others(columns: list[int]) -> str:
        if not columns:
            return ""
        return f"; it is also off for {listed([names[j] for j in columns], 4)}"

    # A shift alone changes the scores' sd, if the marginal is not normal, and the reverse. So each
    # sentence is given only if its own two numbers differ by more than chance.
    chance = 2 / np.sqrt(tests.health.effective)
    shifted = tests.wrong_means(z)
    if shifted:
        j, *rest = shifted
        x = summaries(j)
        gap = abs(x.drawn_centre - x.centre) / x.spread
        if not gap < chance:
            yield (
                f"The {x.centre_name} of {names[j]!r} is {x.drawn_centre:.4g}, not {x.centre:.4g} "
                f"({gap:.2g} posterior sd off){others(rest)}."
            )
    stretched = tests.wrong_sds(z)
    if stretched:
        j, *rest = stretched
        x = summaries(j)
        ratio = x.drawn_spread / x.spread
        if not abs(ratio - 1) < chance:
            yield (
                f"The {x.spread_name} of {names[j]!r} is {x.drawn_spread:.4g}, not {x.spread:.4g} "
                f"({ratio:.3g} times as large){others(rest)}."
            )


def _wrong_correlation(
    post: Posterior, draws: Draws, tests: DrawTests, hint: bool
) -> Iterator[str]:
    """Describe the worst correlation between two weights, if it is off."""
    if len(post.names) < 2 or not np.isfinite(post.sd).all():
        return
    pooled = (draws.weights / post.sd).reshape(-1, len(post.names))
    drawn = np.triu(np.corrcoef(pooled.T), 1)
    exact = np.triu(post.cov / post.sd / post.sd[:, None], 1)
    # The arctanh of a sample correlation has the standard error 1/√n.
    gaps = np.nan_to_num(np.abs(np.arctanh(drawn) - np.arctanh(exact)))
    limit = BEYOND_CHANCE / np.sqrt(tests.health.effective)
    i, j = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[i, j] > limit:
        yield (
            f"The correlation of {post.names[i]!r} and {post.names[j]!r} is {drawn[i, j]:.3g}, not "
            f"{exact[i, j]:.3g}."
        )
        if hint and np.abs(drawn).max() < 0.75 * limit:
            yield "No two weights are correlated in the draws, as in a mean-field fit."


def _wrong_rank_correlation(post: Posterior, draws: Draws, tests: DrawTests) -> Iterator[str]:
    """Describe the worst correlation of a scale with another variable, if it is off.

    It is Spearman's, which exists whatever the tails, and its right value is that of exact draws.
    """
    scales = [name for name in post.free_scales if np.ptp(draws.scales.get(name, 0.0))]
    names = [*post.names, *scales]
    if not scales or len(names) < 2:
        return

    def correlations(weights: Array, values: dict[str, Array]) -> Array:
        """Of each variable, with a row for each scale."""
        rows = weights.reshape(values[scales[0]].size, len(post.names))
        columns = np.column_stack([rows, *(values[name].ravel() for name in scales)])
        ranks = columns.argsort(axis=0).argsort(axis=0)
        return np.tril(np.corrcoef(ranks.T), -1)[len(post.names) :]

    drawn = correlations(draws.weights, draws.scales)
    exact = correlations(*exact_draws(post))
    gaps = np.nan_to_num(np.abs(np.arctanh(drawn) - np.arctanh(exact)))
    i, j = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[i, j] > BEYOND_CHANCE * np.sqrt(1 / tests.health.effective + 1 / EXACT_DRAWS):
        yield (
            f"The rank correlation of {names[j]!r} and {scales[i]!r} is {drawn[i, j]:.2f}, not "
            f"{exact[i, j]:.2f}."
        )
