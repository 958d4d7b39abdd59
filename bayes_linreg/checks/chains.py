"""Put draws into their true chains. Monte Carlo errors are right only if the chains are."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.inference.candidate import Draws

FEWEST_STEPS = 4  # in a chain that can be told from the others by its autocorrelation
BEYOND_CHANCE = 6  # standard errors
MOST_OPPOSED = 2  # a sum of squared negative correlations; chains that never move give about ½


def arranged(draws: Draws) -> tuple[Draws, list[str]]:
    """The draws with interleaved chains apart and copies left out, and remarks that say so."""
    _require_chains_first(draws.stacked)
    remarks = []
    interleaved = _interleaved_chains(draws.stacked)
    if interleaved > 1:
        draws = _separated(draws, interleaved)
        remarks.append(
            f"The rows were read as {interleaved} chains that take turns, since each row is most "
            f"like the one {interleaved} rows before it. emcee and PyStan flatten chains that way."
        )

    chains = len(draws.weights)
    distinct = sorted({chain.tobytes(): k for k, chain in enumerate(draws.stacked)}.values())
    if len(distinct) < chains:
        draws = draws.subset(distinct)._replace(divergences=draws.divergences)
        remarks.append(
            f"Only {len(distinct)} of the {chains} chains were judged, since the others are "
            "identical copies. Give each chain its own seed."
        )

    order = _copies_together(draws.stacked)
    if order is not None:
        chain = np.arange(len(order))[:, None]
        scales = {name: values[chain, order] for name, values in draws.scales.items()}
        draws = Draws(draws.weights[chain, order], scales, draws.divergences)
        remarks.append(
            "Some draws occur again later, as after resampling. The copies were put side by side, "
            "so that they do not count as independent draws."
        )
    return draws, remarks


def _copies_together(values: Array) -> NDArray[np.intp] | None:
    """An order for each chain that makes neighbours of equal draws, or None if none is needed."""
    rng = np.random.default_rng(0)
    orders = []
    for chain in values:
        rows, labels = np.unique(chain, axis=0, return_inverse=True)
        labels = labels.ravel()
        n_runs = 1 + np.count_nonzero(np.diff(labels))
        # Rounding makes equal draws too, but then still more of them are equal in one variable.
        if chain.shape[1] < 2 or len(np.unique(rows[:, 0])) < len(rows) or n_runs == len(rows):
            return None
        orders.append(rng.permutation(len(rows))[labels].argsort())
    return np.array(orders)


def _require_chains_first(values: Array) -> None:
    """Refuse many chains that look like the steps of a few, whose axes were swapped."""
    chains, length, _ = values.shape
    implausible = chains >= 100 and length <= 16
    if implausible or (chains >= 20 and _runs_along_first_axis(values)):
        raise InputError(
            f"These read as {chains:,} chains of {length} draws. Put the chains first, as with "
            "draws.swapaxes(0, 1)."
        )


def _runs_along_first_axis(values: Array) -> bool:
    """Whether neighbours on that axis are alike, as emcee's steps are and chains are not."""

    def distance(shift: int, axis: int) -> Array:
        return np.abs(values - np.roll(values, shift, axis)).mean(axis=(0, 1))

    unrelated = np.minimum(distance(len(values) // 2, axis=0), distance(1, axis=1))
    margin = max(0.1, BEYOND_CHANCE / np.sqrt(values[..., 0].size))
    return bool(np.any(distance(1, axis=0) < (1 - margin) * unrelated))


def _interleaved_chains(values: Array) -> int:
    """How many chains take turns in what looks like one, or 1 if none do.

    A single chain is most correlated with itself at lag 1. If k chains take turns, neighbouring
    rows belong to different chains, and the peak is at lag k.
    """
    length = values.shape[1]
    if length < 2 * FEWEST_STEPS:
        return 1
    # Ranks, so that heavy tails and wild draws do no harm. A constant has no ranks.
    moving = values[..., np.ptp(values, axis=1).all(axis=0)]
    ranks = moving.argsort(axis=1).argsort(axis=1) - (length - 1) / 2
    power = np.abs(np.fft.rfft(ranks, 2 * length, axis=1)) ** 2
    covariances = np.fft.irfft(power.mean(axis=0), axis=0)[: length // FEWEST_STEPS + 1]
    correlations = covariances[1:] / covariances[0]
    excess = correlations - np.abs(correlations[0])
    chance = BEYOND_CHANCE / np.sqrt(length)
    significant = excess.max(axis=0) > chance
    if not significant.any():
        return 1
    lag = int(excess[:, significant].sum(axis=1).argmax()) + 1
    # Rows of different chains are unrelated. Quasi-random rows oppose one another at many lags.
    opposed = np.minimum(correlations[: lag - 1] + chance, 0) ** 2
    if opposed.sum(axis=0).mean() > MOST_OPPOSED:
        return 1
    # Each variable must agree: one that moves slowly from row to row shows a single chain.
    return lag if excess[lag - 1].min() > -chance else 1


def _separated(draws: Draws, count: int) -> Draws:
    """Deal each chain's rows out into `count` chains. An incomplete first round is dropped."""

    def dealt(values: Array) -> Array:
        chains, length, *rest = values.shape
        steps, extra = divmod(length, count)
        rounds = values[:, extra:].reshape(chains, steps, count, *rest)
        return rounds.swapaxes(1, 2).reshape(chains * count, steps, *rest)

    scales = {name: dealt(values) for name, values in draws.scales.items()}
    return Draws(dealt(draws.weights), scales, draws.divergences)
