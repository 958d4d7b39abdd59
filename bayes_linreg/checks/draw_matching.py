"""Find a posterior's weights and scales among draws, in the forms that samplers give them.

The forms are told apart by their members, so that no sampler's library need be imported.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.inference.candidate import Draws

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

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
CHAIN_COLUMNS = "chain", "chain__", ".chain"
COUNTERS = *CHAIN_COLUMNS, "draw", ".draw", ".iteration", "lp"
DIVERGENCES = "diverging", "divergent__"
NamedDraws = dict[str, Array]  # each chain × draw, under a name such as "sigma" or "beta[2]"


def match(draws: object, post: Posterior) -> tuple[Draws, list[str]]:
    """The draws as arrays, and remarks on how they were read."""
    named = _named_draws(draws, post)
    remarks: list[str] = []
    if named is None:
        found = _from_array(draws, post)
    else:
        found, remarks = _by_name(named, post)

    values = found.stacked
    chains, length, _ = values.shape
    # Few people run so many chains, so the axes may have been swapped.
    if chains >= 100 and (length <= 16 or _runs_along_first_axis(values)):
        raise InputError(
            f"These read as {chains:,} chains of {length} draws. Put the chains first, as with "
            "draws.swapaxes(0, 1)."
        )
    distinct = sorted({chain.tobytes(): k for k, chain in enumerate(values)}.values())
    if len(distinct) < chains:
        found = found.subset(distinct)._replace(divergences=found.divergences)
        remarks.append(
            f"Only {len(distinct)} of the {chains} chains were judged, since the others are "
            "identical copies. Give each chain its own seed."
        )
    return found, remarks


def _runs_along_first_axis(values: Array) -> bool:
    """Whether neighbours on that axis are alike, as emcee's steps are and chains are not."""

    def distance(shift: int, axis: int) -> Array:
        return np.abs(values - np.roll(values, shift, axis)).mean(axis=(0, 1))

    unrelated = np.minimum(distance(len(values) // 2, axis=0), distance(1, axis=1))
    return bool(np.any(distance(1, axis=0) < 0.9 * unrelated))  # chance gives nearly 1


# The forms in which draws come


def _named_draws(draws: Any, post: Posterior) -> NamedDraws | None:
    """The draws of each entry of each variable, or None if they come with no names."""
    if hasattr(draws, "free_RVs"):
        raise InputError("This is a model, not its draws. Pass the result of pm.sample().")
    if isinstance(draws, Mapping) and not hasattr(draws, "groups") and not hasattr(draws, "dims"):
        return _from_dict(draws, post)
    if hasattr(draws, "iloc"):  # from pandas, which numbers any columns that have no names
        columns = list(draws.columns) if draws.ndim > 1 else [0]
        if columns != list(range(len(post.names))):
            return _from_frame(draws)
    if hasattr(draws, "coords") and hasattr(draws, "dtype"):  # a DataArray
        return _from_arviz(draws.to_dataset(name=draws.name or "w"))
    if hasattr(draws, "groups") or hasattr(draws, "data_vars"):
        return _from_arviz(draws)
    return None


def _from_array(draws: Any, post: Posterior) -> Draws:
    values = numbers(draws, "draws")
    p = len(post.names)
    if p == 1 and values.ndim in (1, 2) and values.shape[1:] != (1,):
        values = values[..., None]
    if values.ndim not in (2, 3) or values.shape[-1] != p or not values.size:
        raise InputError(
            f"draws has shape {values.shape}. Give draws × {p} or chains × draws × {p}, in the "
            f"order {listed(post.names)}. To add scales, give a dict by name."
        )
    return Draws(values.reshape(-1, *values.shape[-2:]), {})


def _from_arviz(tree: xr.DataTree | xr.Dataset) -> NamedDraws:
    group = tree["posterior"] if "posterior" in tree else tree  # noqa: SIM401
    named: NamedDraws = {}
    for name, variable in getattr(group, "data_vars", {}).items():
        if "sample" in variable.dims and "draw" in variable.coords:
            variable = _unstacked(variable)
        if "draw" not in variable.dims:
            continue
        if "chain" not in variable.dims:
            variable = variable.expand_dims("chain")
        variable = variable.transpose("chain", "draw", ...)
        labels = [variable[dim].values for dim in variable.dims[2:]]
        named |= _entries(name, variable.values, labels)
    if "sample_stats" in tree and "diverging" in tree["sample_stats"]:
        named["diverging"] = np.asarray(tree["sample_stats"]["diverging"])
    return named


def _unstacked(variable: xr.DataArray) -> xr.DataArray:
    """Undo `az.extract`. A subset of the draws is taken as one chain."""
    whole = variable.unstack("sample")
    if whole.size <= variable.size:
        return whole
    return variable.sortby("sample").reset_index("sample", drop=True).rename(sample="draw")


def _from_frame(frame: pd.DataFrame | pd.Series) -> NamedDraws:
    if frame.ndim == 1:
        frame = frame.to_frame()
    if "chain" in frame.index.names:
        frame = frame.reset_index()
    chains = [frame]
    chain_columns = [name for name in CHAIN_COLUMNS if name in frame]
    if chain_columns:
        chains = [rows for _, rows in frame.groupby(chain_columns[0])]
    lengths = {len(chain) for chain in chains}
    if len(lengths) != 1:
        raise InputError(f"The chains have {sorted(lengths)} draws. Cut them to one length.")
    return {str(name): np.array([chain[name].to_numpy() for chain in chains]) for name in frame}


def _from_dict(draws: Mapping[Any, Any], post: Posterior) -> NamedDraws:
    """Read the arrays as one chain or as several, whichever gives the posterior's weights."""
    arrays = {
        name: numbers(values, f"draws[{name!r}]")
        for name, values in draws.items()
        if not np.isscalar(values)
    }
    one_chain = {name: values[None] for name, values in arrays.items()}
    readings = []
    for variables in one_chain, arrays:
        shapes = {values.shape[:2] for values in variables.values()}
        if len(shapes) != 1 or len(shapes.pop()) != 2:
            continue
        named: NamedDraws = {}
        for name, values in variables.items():
            # "#" marks a position, which must not be taken for a label that is a number.
            labels = [[f"#{i}" for i in range(size)] for size in values.shape[2:]]
            named |= _entries(name, values, labels)
        readings.append(named)
    if not readings:
        sizes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items()) or "none"
        raise InputError(f"Give each variable the same number of draws. The shapes are: {sizes}.")
    if _locate(list(readings[0]), post) is not None:
        return readings[0]
    return readings[-1]


def _entries(name: object, values: Array, labels: Sequence[Sequence[object]]) -> NamedDraws:
    """The draws of each entry of a variable that is chain × draw × its own shape."""
    if not labels:
        return {str(name): values}
    named = {}
    for index in np.ndindex(values.shape[2:]):
        label = ", ".join(str(axis[i]) for axis, i in zip(labels, index, strict=True))
        named[f"{name}[{label}]"] = values[:, :, *index]
    return named


# From the sampler's names to the posterior's


def _by_name(named: NamedDraws, post: Posterior) -> tuple[Draws, list[str]]:
    found = _locate(list(named), post)
    variables = _grouped(named)
    if not found or not next(iter(named.values())).size:
        message = (
            f"The draws have {listed(list(variables)) or 'no variables'}, and the posterior's "
            f"weights are {listed(post.names or [*post.scales])}. Give draws of each under its "
            "name, or one array in that order."
        )
        if any("_offset[" in name for name in post.names):
            message += " Bambi keeps its offsets with fit(omit_offsets=False)."
        raise InputError(message)

    # A scale that is still missing may be one of the scalars that are left, under another name.
    unused = {
        variable: names[0]
        for variable, names in variables.items()
        if len(names) == 1 and names[0] not in found.values()
    }
    powers = dict.fromkeys(found, 1)
    aliases = ALIASES if isinstance(post, RegressionPosterior) else {}
    for name, patterns in aliases.items():
        for power, pattern in patterns.items():
            matches = _matching(pattern, unused)
            if matches and name in post.free_scales and name not in found:
                found[name] = unused.pop(matches[0])
                powers[name] = power

    remarks = _renaming_remarks(found, powers)
    unknown = [x for x in unused if x not in (*COUNTERS, *DIVERGENCES) and not x.endswith("__")]
    if unknown and not found.keys() >= set(post.free_scales):
        remarks.append(f"These names were not recognised: {listed(unknown)}.")

    values = {name: numbers(named[given], given) for name, given in found.items()}
    no_columns = np.empty((*next(iter(values.values())).shape, 0))
    weights = np.dstack([no_columns, *(values[name] for name in post.names)])
    scales = {
        name: np.sign(values[name]) * np.abs(values[name]) ** (1 / powers[name])
        for name in post.scales
        if name in found and name not in post.names
    }
    divergences = next((int(named[name].sum()) for name in DIVERGENCES if name in named), None)
    return Draws(weights, scales, divergences), remarks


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
    for variable, names in _grouped([*post.names, *post.scales]).items():
        if set(names) <= set(given):
            found |= {name: name for name in names}
        elif len(numbered.get(variable, ())) == len(names):
            found |= dict(zip(names, numbered[variable], strict=True))
    if found.keys() >= set(post.names):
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
