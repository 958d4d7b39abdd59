"""The variables that a plot can show: weights, unknown scales, and a model's Deterministics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.posterior import Quantity, Sample
from bayes_linreg.exact.regression import SYMBOLS, RegressionPosterior
from bayes_linreg.fitting.result import Analysis
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.results import (
    MOST_NAMES,
    Names,
    choose,
    largest,
    map_label,
    shown_ml,
    true_weights,
)

FEWEST_DIGITS = 1e-13  # of their size: values closer together than this differ only by rounding


class Estimate(NamedTuple):
    value: float
    label: str  # in a legend


@dataclass(frozen=True, eq=False)
class Variable:
    """One number, with all that a result knows about it. What it does not know is NaN or None."""

    result: Analysis
    name: str
    quantity: Quantity | None  # None under a Laplace prior, which has no exact marginals
    entry: int  # its position in that quantity
    weight: int | None  # its position among the weights, if it is one
    samples: Array | None  # a sampler's draws, chain × draw

    @property
    def is_scale(self) -> bool:
        return self.weight is None and self.name in self.result.scales

    @property
    def is_intercept(self) -> bool:
        return self.weight == 0 and self.result.data is not None and self.result.data.intercept

    @property
    def group(self) -> str | None:
        """The name of the whole variable, if this is the effect of one group among several."""
        if not (self.quantity and self.quantity.grouped):
            return None
        was_named_alone = self.quantity.name == self.name
        return self.name.partition("[")[0] if was_named_alone else self.quantity.name

    @cached_property
    def marginal(self) -> Marginal | None:
        return self.quantity.marginal[self.entry] if self.quantity else None

    @cached_property
    def estimate(self) -> Estimate:
        """A weight's MAP if there is one, and otherwise the mean, or a scale's median."""
        if self.weight is not None and self.result.exact_map is not None:
            return Estimate(self.result.exact_map[self.weight], map_label(self.result))
        assert self.marginal  # the lasso is always a mode
        if self.is_scale or not np.isfinite(self.marginal.mean):
            return Estimate(self.marginal.quantile(0.5), "posterior median")
        return Estimate(self.marginal.mean, "posterior mean")

    @cached_property
    def centre(self) -> float:
        """A value in the posterior's bulk, found with no search for the mode."""
        if self.quantity and np.isfinite(self.quantity.marginal.mean[self.entry]):
            return self.quantity.marginal.mean[self.entry]
        return self.estimate.value

    @cached_property
    def spread(self) -> float:
        """The posterior sd or, if that is infinite, half of the 68% interval."""
        if self.quantity is None:
            return self.result.spread[self.entry]
        sd = self.quantity.marginal.sd[self.entry]
        if np.isfinite(sd):
            return sd
        return np.ptp(self.quantity.marginal[self.entry].interval(0.68)) / 2

    @property
    def is_constant(self) -> bool:
        """Whether a Deterministic has only one value, as on a correlation matrix's diagonal."""
        return self.weight is None and self.spread <= FEWEST_DIGITS * abs(self.centre)

    @property
    def pymc_map(self) -> float:
        return self.among(self.result.map)

    @property
    def truth(self) -> float:
        return self.among(true_weights(self.result))

    @property
    def ml(self) -> float:
        ml = shown_ml(self.result)
        return self.among(ml.weights if ml else None)

    def among(self, weights: Array | None) -> float:
        """Return this variable's entry in a vector of all the weights."""
        return np.nan if weights is None or self.weight is None else weights[self.weight]


def is_solved(result: Analysis) -> bool:
    """Return whether the result is that of a user's own model, with names of its own."""
    return not isinstance(result.posterior, RegressionPosterior | None)


def variables(result: Analysis, names: Names = None) -> list[Variable]:
    """Return the named variables, or else all that the printed table shows."""
    posterior = result.posterior
    if posterior is None:
        found = _entries(result, None, range(len(result.names)))
    elif is_solved(result):
        return _of_a_model(result, posterior.quantities(names))
    else:
        weights, *scales = posterior.quantities()
        found = _entries(result, weights, range(len(result.names)))
        for scale in scales:
            found += _entries(result, scale, [None])
    if names is None:
        return found
    known = [variable.name for variable in found]
    return [found[k] for k in choose(known, names)]


def _of_a_model(result: Analysis, quantities: list[Quantity]) -> list[Variable]:
    """Return each entry once. A model's coords may repeat, so a label alone does not say which."""
    if not quantities:
        raise InputError(f"names has 0 entries. Give from 1 to {MOST_NAMES}.")
    positions = {key: j for j, key in enumerate(_numbered(result.names))}
    found: dict[tuple[str, int], Variable] = {}
    for quantity in quantities:
        keys = _numbered(quantity.labels)
        entries = _entries(result, quantity, [positions.get(key) for key in keys])
        found.update(zip(keys, entries, strict=True))
    return list(found.values())


def _numbered(names: Sequence[str]) -> list[tuple[str, int]]:
    """Pair each name with the number of times that it has come up so far."""
    uses: Counter[str] = Counter()
    keys = []
    for name in names:
        uses[name] += 1
        keys.append((name, uses[name]))
    return keys


def _entries(
    result: Analysis, quantity: Quantity | None, weights: Sequence[int | None]
) -> list[Variable]:
    """Return a variable for each entry of a quantity, given their positions among the weights."""
    names = quantity.labels if quantity else result.names
    samples = None
    if result.samples is not None:
        samples = _sampled(result, Sample(result.samples, result.scale_samples), quantity, weights)
    return [
        Variable(result, name, quantity, k, weight, None if samples is None else samples[..., k])
        for k, (name, weight) in enumerate(zip(names, weights, strict=True))
    ]


def _sampled(
    result: Analysis, sample: Sample, quantity: Quantity | None, weights: Sequence[int | None]
) -> Array | None:
    """Return a quantity's draws, or None if it needs a scale that the sampler did not give."""
    if quantity is None or None not in weights:
        return sample.weights[..., np.array(weights, dtype=int)]
    if all(name in sample.scales for name in quantity.labels):
        return np.dstack([sample.scales[name] for name in quantity.labels])
    if result.posterior and all(name in sample.scales for name in result.posterior.free_scales):
        return quantity.at(*sample)
    return None


def limited(shown: list[Variable]) -> list[Variable]:
    """Return the variables that the user named, unless they are too many to draw."""
    if len(shown) > MOST_NAMES:
        raise InputError(f"names has {len(shown):,} entries. Give from 1 to {MOST_NAMES}.")
    return shown


def furthest_from_zero(candidates: list[Variable], most: int) -> tuple[list[Variable], list[str]]:
    """Return at most so many variables, and a note if any are left out. Scales are kept first."""
    if len(candidates) <= most:
        return candidates, []
    sizes = [np.inf if x.is_scale else abs(x.centre) / (x.spread or np.inf) for x in candidates]
    count = f"{most} of {len(candidates):,}"
    note = f"These are the {count} weights that lie furthest from zero, in sds."
    if any(variable.is_scale for variable in candidates):
        note = f"These are {count}: the scales, and the weights furthest from zero, in sds."
    return largest(candidates, sizes, most), [note]


def marginals_of(shown: Sequence[Variable]) -> Iterator[tuple[Marginal, list[int]]]:
    """Yield the marginals of each run of entries of one quantity, with their positions in `shown`.

    A long variable's marginals may be worked out on demand, so ask for its entries together.
    """
    for _, run in groupby(range(len(shown)), key=lambda k: id(shown[k].quantity)):
        positions = list(run)
        quantity = shown[positions[0]].quantity
        assert quantity
        yield quantity.marginal[np.array([shown[k].entry for k in positions])], positions


def values_at(shown: Sequence[Variable], sample: Sample) -> Array:
    """Return the variables' values at exact draws, with a column for each."""
    by_quantity: dict[int, Array] = {}
    columns = []
    for variable in shown:
        assert variable.quantity
        key = id(variable.quantity)
        if variable.weight is not None:
            columns.append(sample.weights[:, variable.weight])
            continue
        if key not in by_quantity:
            by_quantity[key] = variable.quantity.at(*sample)
        columns.append(by_quantity[key][:, variable.entry])
    return np.column_stack(columns)


def samples_of(shown: Sequence[Variable]) -> Array:
    """Return a sampler's draws of the variables, as chain × draw × variable."""
    columns = []
    for variable in shown:
        if variable.samples is None:
            raise InputError(f"The draws do not include {variable.name!r}, or a scale it needs.")
        columns.append(variable.samples)
    return np.dstack(columns)


def names_of(shown: Sequence[Variable], width: int) -> list[str]:
    """Return labels that tell the variables from one another, and from the weights not shown."""
    result = shown[0].result
    names = list(result.names)
    index = []
    for variable in shown:
        if variable.weight is not None:
            index.append(variable.weight)
            continue
        index.append(len(names))
        names.append(variable.name if is_solved(result) else SYMBOLS[variable.name])
    return labels(names, index, width)


def axis_labels(shown: Sequence[Variable]) -> list[str]:
    """Label the axes of these variables. A column's name alone would suggest its own values."""
    texts = names_of(shown, 28)
    for k, variable in enumerate(shown):
        if variable.result.data and variable.weight is not None and not variable.is_intercept:
            texts[k] = f"weight of {texts[k]}"
    return texts
