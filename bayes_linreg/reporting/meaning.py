"""What a fit means, in plain sentences: its main result, and how to read its weights."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bayes_linreg.data.bases import Polynomial, as_polynomial
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.fitting.hyperparameters import ORIGINS
from bayes_linreg.fitting.result import Fit
from bayes_linreg.reporting.answer import rounded, unstandardised, weight_quantiles

POWERS_TOLERANCE = 1e-9  # of a column's largest value; it allows for undoing a standardisation
NOT_ESTIMATED = "given", "example", "implied", "weak"  # keys of ORIGINS


class Term(NamedTuple):
    """A column of the design matrix, with the predictors that it was made from."""

    label: str
    predictors: tuple[str, ...]  # none for a column of ones
    is_interaction: bool = False
    level: str | None = None  # if the column indicates one level of a category
    baseline: str | None = None


def terms_of(data: Dataset) -> list[Term]:
    """Describe each column, from its name if it came from a table and otherwise from its values."""
    labels = data.columns.labels
    inputs = data.columns.inputs
    if inputs and inputs != labels:
        return [_named_term(label, inputs) for label in labels]
    polynomial = _polynomial(data)
    if polynomial is None:
        return [Term(label, (label,)) for label in labels]
    first = int(polynomial.constant)
    return [Term(label, (labels[first],) if j >= first else ()) for j, label in enumerate(labels)]


def _named_term(label: str, inputs: tuple[str, ...]) -> Term:
    """Read a name such as "log(x)", "sex[male vs female]" or "x:sex[male vs female]"."""
    if label in inputs:
        return Term(label, (label,))
    names = "|".join(map(re.escape, sorted(inputs, key=len, reverse=True)))
    # A level is matched along with its category, so that it is never taken for a predictor.
    predictor = re.compile(rf"(?<!\w)({names})(?![\w(])(?:\[(.*?)\](?=:|$))?")
    whole = predictor.match(label)
    if whole and whole[0] == label:
        level, _, baseline = whole[2].partition(" vs ")
        return Term(label, (whole[1],), level=level, baseline=baseline or None)
    predictors = tuple(dict.fromkeys(found[1] for found in predictor.finditer(label)))
    return Term(label, predictors, is_interaction=":" in predictor.sub("", label))


def _polynomial(data: Dataset) -> Polynomial | None:
    X = unstandardised(data).X
    return as_polynomial(X, POWERS_TOLERANCE * np.abs(X).max(axis=0))


def _entangled(terms: list[Term]) -> list[str]:
    """Return the predictors that make several columns, other than levels and interactions."""
    columns = defaultdict(list)
    for term in terms:
        if not term.is_interaction:
            for predictor in term.predictors:
                columns[predictor].append(term)
    return [
        predictor
        for predictor, made in columns.items()
        if len(made) > 1 and not all(term.level for term in made)
    ]


def how_to_read(data: Dataset) -> list[str]:
    """Return a sentence on each kind of weight that the model has."""
    target = data.target
    terms = terms_of(data)
    entangled = _entangled(terms)
    interactions = [term for term in terms if term.is_interaction]
    interacting = {predictor for term in interactions for predictor in term.predictors}
    dependent = interacting.union(entangled)
    contrast = next((t for t in terms if t.baseline and t.predictors[0] not in entangled), None)
    plain = [
        term
        for term in terms
        if term.predictors and not term.level and dependent.isdisjoint(term.predictors)
    ]

    held = ", the others held fixed" if len(_predictors(terms)) > 1 else ""
    sentences = []
    if plain:
        subject = "A weight" if len(plain) == len(terms) else f"The weight of {plain[0].label}"
        change = f"the change in {target} that goes with one more unit of that column"
        sentences.append(f"{subject} is {change}{held}.")
    if contrast:
        if interacting.intersection(contrast.predictors):
            held = ", where whatever it interacts with is zero or at its baseline"
        sentences.append(
            f"The weight of {contrast.label} is how much higher {target} is for {contrast.level} "
            f"than for the baseline {contrast.baseline}{held}."
        )
    elif any(term.level for term in terms):
        sentences.append("The weight of a category's level is added in the rows of that level.")
    if interactions:
        sentences.append(
            f"A column such as {interactions[0].label} is an interaction, the product of its "
            "parts. It lets the effect of one part depend on the others. So a part's own weight "
            "gives its effect only where the other parts are zero, or at their baseline."
        )
    if entangled:
        sentences.append(
            f"Several columns are made from {' and from '.join(entangled)}. They cannot change one "
            "at a time, so their weights have a meaning only together."
        )
    if data.intercept:
        baselines = ", so that each category is at its baseline" if contrast else ""
        sentences.append(
            f"The intercept is the value of {target} where all columns are zero{baselines}."
        )
    return sentences


def _predictors(terms: list[Term]) -> set[str]:
    return {predictor for term in terms for predictor in term.predictors}


def headline(fit: Fit) -> str:
    """State the result in one sentence if there is one predictor, and otherwise return ""."""
    terms = terms_of(fit.data)
    if len(_predictors(terms)) != 1:
        return ""
    varying = [j for j, term in enumerate(terms) if term.predictors]
    if np.ptp(fit.data.X[:, varying], axis=0).max() == 0:
        return ""  # with one value of the predictor, the data say nothing about its effect
    if len(varying) > 1:
        return _lowest_and_highest(fit, terms)
    return _one_effect(fit, terms[varying[0]], varying[0] + fit.data.intercept)


def _one_effect(fit: Fit, term: Term, j: int) -> str:
    """Describe weight j, which is a slope or the difference between two levels."""
    target = fit.data.target
    comparison = f"for each extra unit of {term.label}"
    if term.baseline:
        comparison = f"where {term.predictors[0]} is {term.level} than where it is {term.baseline}"

    quantiles = weight_quantiles(fit, convert=True)
    if quantiles is None:
        weight = fit.data.columns.original_weights(fit.centre)[j]
        if weight == 0:
            return f"The lasso sets the weight of {term.label} to zero."
        change = f"{rounded(abs(weight), error=0)} {'higher' if weight > 0 else 'lower'}"
        return f"By the lasso, {target} is on average {change} {comparison}."

    low, median, high = quantiles[:, j]
    error = (high - low) / 2
    direction = "higher" if median >= 0 else "lower"
    claim = f"On average, {target} is {rounded(abs(median), error)} {direction} {comparison}"
    if low < 0 < high:
        interval = f"{rounded(-low, error)} lower to {rounded(high, error)} higher"
        return f"{claim}, but the direction is uncertain (95% credible interval {interval})."
    least, most = sorted([abs(low), abs(high)])
    return f"{claim} (95% credible interval {rounded(least, error)} to {rounded(most, error)})."


def _lowest_and_highest(fit: Fit, terms: list[Term]) -> str:
    """Describe a curve, or a category of several levels, by the extremes of its fitted values."""
    data = fit.data
    (predictor,) = _predictors(terms)
    fitted = data.columns.with_ones(data.X) @ fit.centre
    if np.ptp(fitted) == 0:
        return f"The fitted {data.target} does not depend on {predictor}."
    rows = fitted.argmin(), fitted.argmax()
    low, high = (rounded(fitted[i], error=np.ptp(fitted) / 10) for i in rows)

    polynomial = _polynomial(data)
    if all(term.level for term in terms):
        X = unstandardised(data).X
        places = [_level_in(X[i], terms) for i in rows]
    elif polynomial:
        predictor = terms[polynomial.constant].label  # it may be a function, such as log(x)
        places = [f"{polynomial.x[i]:.6g}".replace("-", "−") for i in rows]
    else:
        return f"The fitted {data.target} ranges from {low} to {high} as {predictor} varies."
    return (
        f"Among these rows, the fitted {data.target} is lowest ({low}) where {predictor} is "
        f"{places[0]}, and highest ({high}) where {predictor} is {places[1]}."
    )


def _level_in(indicators: Array, terms: list[Term]) -> str:
    j = indicators.argmax()
    return str(terms[j].level if indicators[j] > 0.5 else terms[j].baseline)


def how_scales_were_chosen(fit: Fit) -> str:
    """Say what the prior and the noise sd owe to the data, if anything."""
    if fit.prior == "weak":
        return "The prior is a wide one, scaled to the spread of these data."
    names = "the noise sd σ", "the prior sd s", "the penalty"
    chosen = defaultdict(list)
    for name, origin in zip(names, fit.origins, strict=True):
        if origin not in NOT_ESTIMATED:
            chosen[origin].append(name)
    if not chosen:
        return "The prior was stated beforehand."
    clauses = [f"{' and '.join(scales)} by {ORIGINS[origin]}" for origin, scales in chosen.items()]
    return (
        f"These same data were used to choose {', and '.join(clauses)}. The fit then takes those "
        "values as known."
    )
