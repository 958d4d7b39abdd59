"""The draws against the exact posterior, each error over its Monte Carlo standard error.

The standard errors come from batch means. They are estimates themselves, so the limits are
quantiles of Student's t, shared out among all the comparisons (Bonferroni).
"""

import numpy as np
from scipy.special import stdtrit

from bayes_linreg.checks.row import Row
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior

FALSE_ALARMS = 1e-4  # per run, over the three rows together
EFFECTIVE_PER_BATCH = 20  # enough for neighbouring batches to be nearly independent
BATCHES = 12, 64


def draw_rows(post: Posterior, samples: Array, effective: float) -> list[Row]:
    """`samples` is chain × draw × weight, and `effective` their least effective size."""
    batches = _batched(samples, effective)
    # If the draws are right, all of these are N(0, 1), and the whitened ones are uncorrelated.
    # Whitening shows errors along the posterior's narrow directions, which no one weight does.
    whitened = post.whiten(batches)
    z = np.concatenate([(batches - post.mean) / post.sd, whitened], axis=-1)

    def row(name: str, scores: Array, compared: str) -> Row:
        limit = -stdtrit(len(batches) - 1, FALSE_ALARMS / 3 / scores.size / 2)
        return Row.judged(f"draws: {name}", np.abs(scores).max(), limit, "MC errors", compared)

    with np.errstate(all="ignore"):
        rows = [
            row("means", _mean_scores(z), "their means with the exact mean"),
            row("spreads", _spread_scores(z), "their variances with the exact ones"),
        ]
        if len(post.mean) > 1:
            rows.append(row("correlations", _pair_scores(whitened), "each pair with the exact S"))
    return rows


def _batched(samples: Array, effective: float) -> Array:
    """Runs of consecutive draws, as batch × draw × weight."""
    chains, draws, weights = samples.shape
    wanted = np.clip(np.nan_to_num(effective) / EFFECTIVE_PER_BATCH, *BATCHES)
    per_chain = min(draws, int(np.ceil(wanted / chains)))
    return samples[:, draws % per_chain :].reshape(chains * per_chain, -1, weights)


def _mean_scores(z: Array) -> Array:
    means = z.mean(axis=1)
    return means.mean(axis=0) / np.sqrt(means.var(axis=0, ddof=1) / len(means))


def _spread_scores(z: Array) -> Array:
    """The mean of z² is about χ²/ν. That is skewed, but its cube root is close to normal."""
    squares = z**2
    means = squares.mean(axis=1)
    nu = len(means) * squares.var(axis=(0, 1)) / means.var(axis=0, ddof=1)
    variance = 2 / (9 * nu)
    return (np.cbrt(means.mean(axis=0)) - (1 - variance)) / np.sqrt(variance)


def _pair_scores(z: Array) -> Array:
    pairs = np.triu_indices(z.shape[-1], 1)
    total, total_squares = np.zeros((2, len(pairs[0])))
    for batch in z:
        products = (batch.T @ batch)[pairs]
        total += products
        total_squares += products**2
    return total / np.sqrt((len(z) * total_squares - total**2) / (len(z) - 1))
