"""Find a posterior's weights and scales among draws, in the forms that samplers give them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_linreg.data.validation import Array, numbers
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
CHAIN_COLUMNS = "chain", "chain__", ".chain"
COUNTERS = *CHAIN_COLUMNS, "draw", ".draw", ".iteration", "lp"
DIVERGENCES = "diverging", "divergent__"
Columns = dict[str, Array]  # each chain × draw, under a name such as "sigma" or "beta[2]"


def match(draws: Any, post: Posterior) -> tuple[Draws, list[str]]:
    """The draws as arrays, and remarks on how they were read."""
    found, remarks = _read(draws, post)
    chains, length = found.weights.shape[:2]
    values = np.dstack([found.weights, *found.scales.values()])
    if chains >= 100 and (length <= 16 or _runs_along_first_axis(values)):
        raise InputError(
            f"These read as {chains:,} chains of {length} draws. Put the chains first, as with "
            "draws.swapaxes(0, 1)."
        )
    distinct = sorted({chain.tobytes(): k for k, chain in enumerate(values)}.values())
    if len(distinct) < chains:
        scales = {name: drawn[distinct] for name, drawn in found.scales.items()}
        found = found._replace(weights=found.weights[distinct], scales=scales)
        remarks.append(
            f"Only {len(distinct)} of the {chains} chains were judged, since the others are "
            "identical copies. Give each chain its own seed."
        )
    return found, remarks


def _runs_along_first_axis(values: Array) -> bool:
    """Whether neighbours on that axis are alike, as emcee's steps are and chains are not."""
    first, distant, second = (
        np.abs(values - np.roll(values, shift, axis)).mean(axis=(0, 1))
        for shift, axis in [(1, 0), (len(values) // 2, 0), (1, 1)]
    )
    return bool(np.any(first < 0.9 * np.minimum(distant, second)))


def _read(draws: Any, post: Posterior) -> tuple[Draws, list[str]]:
    if hasattr(draws, "free_RVs"):
        raise InputError("This is a model, not its draws. Pass the result of pm.sample().")
    if isinstance(draws, Mapping) and not hasattr(draws, "groups") and not hasattr(draws, "dims"):
        return _by_name(_from_dict(draws, post), post)
    if hasattr(draws, "iloc") and list(getattr(draws, "columns", [0])) != list(
        range(len(post.names))
    ):
        return _by_name(_from_frame(draws), post)
    if hasattr(draws, "coords") and hasattr(draws, "dtype"):  # a DataArray
        draws = draws.to_dataset(name=draws.name or "w")
    if hasattr(draws, "groups") or hasattr(draws, "data_vars"):
        return _by_name(_from_arviz(draws), post)
    values, p = numbers(draws, "draws"), len(post.names)
    if p == 1 and values.ndim in (1, 2) and values.shape[1:] != (1,):
        values = values[..., None]
    if values.ndim not in (2, 3) or values.shape[-1] != p or not values.size:
        raise InputError(
            f"draws has shape {values.shape}. Give draws × {p} or chains × draws × {p}, in the "
            f"order {listed(post.names)}. To add scales, give a dict by name."
        )
    return Draws(values.reshape(-1, *values.shape[-2:]), {}), []


def _entries(name: Any, values: Array, labels: list[Any]) -> Columns:
    """A column for each entry of a variable that is chain × draw × its own shape."""
    return {
        f"{name}[{', '.join(str(axis[i]) for axis, i in zip(labels, index, strict=True))}]"
        if index
        else str(name): values[:, :, *index]
        for index in np.ndindex(values.shape[2:])
    }


def _from_arviz(tree: Any) -> Columns:
    group = tree["posterior"] if "posterior" in tree else tree  # noqa: SIM401
    columns: Columns = {}
    for name, variable in getattr(group, "data_vars", {}).items():
        if "sample" in variable.dims and "draw" in variable.coords:  # from az.extract
            whole = variable.unstack("sample")
            if whole.size > variable.size:  # a subset of the draws, taken as one chain
                whole = variable.sortby("sample").reset_index("sample", drop=True)
                whole = whole.rename(sample="draw")
            variable = whole
        if "draw" in variable.dims:
            variable = variable if "chain" in variable.dims else variable.expand_dims("chain")
            variable = variable.transpose("chain", "draw", ...)
            columns |= _entries(
                name, variable.values, [variable[d].values for d in variable.dims[2:]]
            )
    if "sample_stats" in tree and "diverging" in tree["sample_stats"]:
        columns["diverging"] = tree["sample_stats"]["diverging"].values
    return columns


def _from_frame(frame: Any) -> Columns:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    if "chain" in frame.index.names:
        frame = frame.reset_index()
    column = next((name for name in CHAIN_COLUMNS if name in frame), None)
    chains = [rows for _, rows in frame.groupby(column)] if column else [frame]
    if len(lengths := {len(chain) for chain in chains}) != 1:
        raise InputError(f"The chains have {sorted(lengths)} draws. Cut them to one length.")
    return {str(name): np.array([chain[name].to_numpy() for chain in chains]) for name in frame}


def _from_dict(draws: Mapping[Any, Any], post: Posterior) -> Columns:
    """Whether the first axis counts chains shows only in which reading has the right weights."""
    arrays = {k: numbers(v, f"draws[{k!r}]") for k, v in draws.items() if not np.isscalar(v)}
    readings: list[Columns] = []
    for lead in 1, 2:
        shapes = {values.shape[:lead] for values in arrays.values()}
        if len(shapes) == 1 and len(shapes.pop()) == lead:
            columns: Columns = {}
            readings.append(columns)
            for name, values in arrays.items():
                values = values[None] if lead == 1 else values
                # "#" marks a position, which must not be taken for a label that is a number.
                columns |= _entries(
                    name, values, [[f"#{i}" for i in range(size)] for size in values.shape[2:]]
                )
    if not readings:
        sizes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items()) or "none"
        raise InputError(f"Give each variable the same number of draws. The shapes are: {sizes}.")
    return next((r for r in readings if _locate(list(r), post) is not None), readings[-1])


def _split(name: str) -> tuple[str, str]:
    """("beta", "2") from "beta[2]", or from Stan's "beta.2"."""
    found = re.fullmatch(r"(.+?)\[(.*)\]|(.+?)\.([\d.]+)", name)
    return (found[1] or found[3], found[2] or found[4]) if found else (name, "")


def _locate(given: list[str], post: Posterior) -> dict[str, str] | None:
    """The given name for each of the posterior's weights, and for any scales among them."""
    wanted, variables = _grouped([*post.names, *post.scales]), _grouped(given)
    # Entries that are only numbered go by position, whether they count from 0 or from 1.
    numbered = {
        variable: sorted(names, key=lambda name: [*map(int, re.findall(r"\d+", _split(name)[1]))])
        for variable, names in variables.items()
        if all(re.fullmatch(r"[#\d., ]*", _split(name)[1]) for name in names)
    }
    found: dict[str, str] = {}
    for variable, names in wanted.items():
        if set(names) <= set(given):
            found |= {name: name for name in names}
        elif len(numbered.get(variable, ())) == len(names):
            found |= dict(zip(names, numbered[variable], strict=True))
    missing = [name for name in post.names if name not in found]
    if not (missing and isinstance(post, RegressionPosterior)):
        return None if missing else found

    # Weights that are named after columns may also come as one vector, and a scalar intercept.
    labelled = [
        v for v in variables if all(f"{v}[{name}]" in given for name in post.columns.labels)
    ]
    if labelled and (labelled[0] == labelled[-1] or "w" in labelled):
        vector = "w" if "w" in labelled else labelled[0]
        found |= {name: f"{vector}[{name}]" for name in missing if f"{vector}[{name}]" in given}
    if not (missing := [name for name in missing if name not in found]):
        return found
    taken = set(found.values())
    vectors = [v for v in numbered.values() if _split(v[0])[1] and not taken.intersection(v)]
    scalars = [name for name in given if name not in taken]
    for stem in "b", "beta", "w":  # b0, b1, …
        series = [name for name in scalars if re.fullmatch(rf"{stem}_?\d+", name)]
        vectors += [sorted(series, key=lambda name: (len(name), name))] if series else []
    firsts = [name for name in scalars if re.fullmatch(INTERCEPT, name, re.IGNORECASE)]
    options = vectors
    if len(firsts) == 1 and missing[0] == post.names[0]:
        options = [*vectors, *(firsts + v for v in [[], *vectors] if firsts[0] not in v)]
    options = [names for names in options if len(names) == len(missing)]
    return found | dict(zip(missing, options[0], strict=True)) if len(options) == 1 else None


def _grouped(names: list[str]) -> dict[str, list[str]]:
    variables: dict[str, list[str]] = {}
    for name in names:
        variables.setdefault(_split(name)[0], []).append(name)
    return variables


def _by_name(columns: Columns, post: Posterior) -> tuple[Draws, list[str]]:
    found, remarks = _locate(list(columns), post), []
    variables = _grouped(list(columns))
    if not found or not next(iter(columns.values())).size:
        offsets = any("_offset[" in name for name in post.names)
        hint = " Bambi keeps its offsets with fit(omit_offsets=False)." if offsets else ""
        raise InputError(
            f"The draws have {listed(list(variables)) or 'no variables'}, and the posterior's "
            f"weights are {listed(post.names or [*post.scales])}. Give draws of each under its "
            f"name, or one array in that order.{hint}"
        )
    powers = dict.fromkeys(found, 1)
    unused = {v: names[0] for v, names in variables.items() if len(names) == 1}
    unused = {v: given for v, given in unused.items() if given not in found.values()}
    for name in ALIASES if isinstance(post, RegressionPosterior) else ():
        for power, pattern in ALIASES[name].items():
            alias = next((v for v in unused if re.fullmatch(pattern, v, re.IGNORECASE)), None)
            if alias and name in post.free_scales and name not in found:
                found[name], powers[name] = unused.pop(alias), power
    renamed = [
        f"{given.replace('#', '')} for {name}{'' if powers[name] == 1 else f'^{powers[name]}'}"
        for name, given in found.items()
        if given.replace("#", "") not in (name, f"w[{name}]")
    ]
    if renamed:
        shown = renamed if len(renamed) < 9 else [*renamed[:4], "…", *renamed[-3:]]
        remarks.append(f"Took {', '.join(shown)}.")
    unused_names = [v for v in unused if v not in (*COUNTERS, *DIVERGENCES) and v[-2:] != "__"]
    if unused_names and not found.keys() >= set(post.free_scales):
        remarks.append(f"These names were not recognised: {listed(unused_names)}.")

    values = {name: numbers(columns[given], given) for name, given in found.items()}
    scales = {
        name: np.sign(values[name]) * np.abs(values[name]) ** (1 / powers[name])
        for name in post.scales
        if name in found and name not in post.names
    }
    empty = np.empty((*next(iter(values.values())).shape, 0))
    weights = np.dstack([empty, *(values[name] for name in post.names)])
    divergences = next((int(columns[name].sum()) for name in DIVERGENCES if name in columns), None)
    return Draws(weights, scales, divergences), remarks
