"""Find a posterior's weights and scales among draws, under the names that samplers give them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.checks.chains import arranged
from bayes_linreg.checks.draw_forms import CHAIN_COLUMNS, NamedDraws, distinct, readings
from bayes_linreg.data.validation import numbers
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.inference.candidate import Draws

# Other names for a scale, by the power of it that they stand for. "tau" is used for too many.
ALIASES = {
    "prior_sd": {1: "s", 2: "prior_variance", -2: "prior_precision"},
    "noise_sd": {
        1: "sigma|σ|sig|sigma_y|sd|s",
        2: "(sigma|σ|sig)_?(2|²|sq|squared)|noise_variance",
        -2: "noise_precision",
    },
}
INTERCEPT = r"\(?intercept\)?|alpha|α|a|const|(b|beta|w)_?0"
# What samplers store beside the draws. So is any name that ends in "__".
BOOKKEEPING = *CHAIN_COLUMNS, "draw", ".draw", ".iteration", "lp", "lprior", "deviance", "diverging"
DIVERGENCES = "diverging", "divergent__"


class Matched(NamedTuple):
    """A user's draws, as the posterior's weights and scales."""

    draws: Draws
    remarks: list[str]  # on how they were read
    unused: list[str]  # the variables that stand for nothing in the posterior


def match(draws: object, post: Posterior) -> Matched:
    """Take the first reading of the draws that has all the posterior's weights."""
    variables = None
    for reading in readings(draws, post):
        named, renaming = _without_brms_prefixes(reading, post)
        found = _locate(list(named), post)
        if found:
            matched = _by_name(named, found, post)
            by_chain, remarks = arranged(matched.draws)
            return Matched(by_chain, renaming + matched.remarks + remarks, matched.unused)
        variables = list(_grouped(reading))
    if variables is None:
        return Matched(*arranged(_from_array(draws, post)), unused=[])
    raise InputError(
        f"The draws have {listed(variables) or 'no variables'}, and the posterior's weights are "
        f"{listed(post.names or post.free_scales)}. Give draws of each under its name, or one "
        "array in that order."
    )


def _from_array(draws: Any, post: Posterior) -> Draws:
    """An array holds the weights or, if the posterior has none, its other unknowns."""
    values = numbers(draws, "draws")
    names = post.names or post.free_scales
    p = len(names)
    if p == 1 and values.ndim in (1, 2) and values.shape[1:] != (1,):
        values = values[..., None]
    if values.ndim not in (2, 3) or values.shape[-1] != p or not values.size:
        raise InputError(
            f"draws has shape {values.shape}. Give draws × {p} or chains × draws × {p}, in the "
            f"order {listed(names)}. To add scales, give a dict by name."
        )
    values = values.reshape(-1, *values.shape[-2:])
    if post.names:
        return Draws(values, {})
    return Draws(values[..., :0], {name: values[..., j] for j, name in enumerate(names)})


def _without_brms_prefixes(named: NamedDraws, post: Posterior) -> tuple[NamedDraws, list[str]]:
    """brms calls each weight b_<its name>. Its plain "Intercept" is that of centred columns."""
    is_brms = "b_Intercept" in named or any(
        f"b_{name}" in named and name not in named for name in post.names
    )
    if not is_brms or any(name.startswith("b_") for name in (*post.names, *post.scales)):
        return named, []
    renamed = {name.removeprefix("b_"): x for name, x in named.items() if name.startswith("b_")}
    others = {name: x for name, x in named.items() if not name.startswith("b_")}
    remark = "Read the names that begin with b_ as the weights, as brms writes them."
    return others | renamed, [remark]


def _by_name(named: NamedDraws, found: dict[str, str], post: Posterior) -> Matched:
    variables = _grouped(named)
    # A scale that is still missing may be one of the scalars that are left, under another name.
    scalars = {
        variable: names[0]
        for variable, names in variables.items()
        if len(names) == 1 and names[0] not in found.values()
    }
    powers = dict.fromkeys(found, 1)
    aliases = ALIASES if isinstance(post, RegressionPosterior) else {}
    for name, patterns in aliases.items():
        for power, pattern in patterns.items():
            matches = _matching(pattern, scalars)
            if matches and name in post.free_scales and name not in found:
                found[name] = scalars.pop(matches[0])
                powers[name] = power

    taken = set(found.values())
    unused = []
    for variable, names in variables.items():
        left = [name for name in names if name not in taken]
        if variable not in BOOKKEEPING and not variable.endswith("__"):
            unused += [variable] if left == names else left

    values = {name: numbers(named[given], given) for name, given in found.items()}
    _require_one_shape({found[name]: x for name, x in values.items()})
    no_columns = np.empty((*next(iter(values.values())).shape, 0))
    weights = np.dstack([no_columns, *(values[name] for name in distinct(post.names))])
    scales = {
        name: np.sign(values[name]) * np.abs(values[name]) ** (1 / powers[name])
        for name in post.scales
        if name in found and name not in post.names
    }
    flags = [numbers(named[name], name) for name in DIVERGENCES if name in named]
    divergences = int(flags[0].sum()) if flags else None
    return Matched(Draws(weights, scales, divergences), _renaming_remarks(found, powers), unused)


def _require_one_shape(values: NamedDraws) -> None:
    examples = {x.shape: name for name, x in values.items()}
    if len(examples) > 1 or any(0 in shape for shape in examples):
        sizes = ", ".join(f"{name} {shape}" for shape, name in examples.items())
        raise InputError(
            f"Give each variable the same number of chains and draws, at least one: not {sizes}."
        )


def _renaming_remarks(found: dict[str, str], powers: dict[str, int]) -> list[str]:
    """Say which of the sampler's names were taken for which of the posterior's."""
    pairs = []
    for name, given in found.items():
        shown = given.replace("#", "")
        if shown not in (name, f"w[{name}]"):
            power = "" if powers[name] == 1 else f"^{powers[name]}"
            pairs.append(f"{shown} for {name}{power}")
    if not pairs:
        return []
    if len(pairs) > 8:
        pairs = [*pairs[:4], "…", *pairs[-3:]]
    return [f"Took {', '.join(pairs)}."]


def _locate(given: list[str], post: Posterior) -> dict[str, str] | None:
    """The given name for each of the posterior's weights, and for any scales among them."""
    numbered = _numbered(given)
    found: dict[str, str] = {}
    weights = distinct(post.names)
    for variable, names in _grouped([*weights, *post.scales]).items():
        if set(names) <= set(given):
            found |= {name: name for name in names}
        elif len(numbered.get(variable, ())) == len(names):
            found |= dict(zip(names, numbered[variable], strict=True))
    if found.keys() >= set(weights):
        return found
    if not isinstance(post, RegressionPosterior):
        return None

    # Weights that are named after columns may also come as one vector, and a scalar intercept.
    vector = _labelled_vector(given, post.columns.labels)
    for name in post.names:
        if vector and name not in found and f"{vector}[{name}]" in given:
            found[name] = f"{vector}[{name}]"
    missing = [name for name in post.names if name not in found]
    if not missing:
        return found
    options = _unlabelled_vectors(given, set(found.values()), missing[0] == post.names[0])
    options = [names for names in options if len(names) == len(missing)]
    if len(options) > 1:  # as when Stan stores "beta" beside "beta_raw"
        options = [names for names in options if _split(names[-1])[0] in ("beta", "w")]
    if len(options) != 1:
        return None
    return found | dict(zip(missing, options[0], strict=True))


def _labelled_vector(given: list[str], labels: Sequence[str]) -> str | None:
    """The variable that has an entry for each label. Of several, only "w" is taken."""
    vectors = [x for x in _grouped(given) if all(f"{x}[{label}]" in given for label in labels)]
    if len(vectors) == 1:
        return vectors[0]
    return "w" if "w" in vectors else None


def _unlabelled_vectors(given: list[str], taken: set[str], with_first: bool) -> list[list[str]]:
    """Each run of names that could be the weights. `with_first` lets an intercept lead them."""
    vectors = [
        names for names in _numbered(given).values() if _index(names[0]) and taken.isdisjoint(names)
    ]
    left = [name for name in given if name not in taken]
    for stem in "b", "beta", "w":  # as in b0, b1, …
        series = [name for name in left if re.fullmatch(rf"{stem}_?\d+", name)]
        if series:
            vectors.append(sorted(series, key=lambda name: (len(name), name)))
    intercepts = _matching(INTERCEPT, left)
    if with_first and len(intercepts) == 1:
        vectors += [intercepts + rest for rest in [[], *vectors] if intercepts[0] not in rest]
    return vectors


def _numbered(given: list[str]) -> dict[str, list[str]]:
    """The variables whose entries are only numbered, each in order, from 0 or from 1."""

    def position(name: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", _index(name))]

    return {
        variable: sorted(names, key=position)
        for variable, names in _grouped(given).items()
        if all(re.fullmatch(r"[#\d., ]*", _index(name)) for name in names)
    }


def _grouped(names: Iterable[str]) -> dict[str, list[str]]:
    """The names of the entries of each variable."""
    variables: dict[str, list[str]] = {}
    for name in names:
        variable, _ = _split(name)
        variables.setdefault(variable, []).append(name)
    return variables


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]


def _index(name: str) -> str:
    _, index = _split(name)
    return index


def _split(name: str) -> tuple[str, str]:
    """Split "beta[2]", or Stan's "beta.2", into "beta" and "2"."""
    found = re.fullmatch(r"(.+?)\[(.*)\]", name) or re.fullmatch(r"(.+?)\.([\d.]+)", name)
    if found:
        return found[1], found[2]
    return name, ""
