"""Read draws from the containers that samplers give, as one array for each named entry.

The containers are told apart by their members, so that no sampler's library need be imported.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from bayes_linreg.data.validation import Array, numbers
from bayes_linreg.errors import InputError
from bayes_linreg.exact.posterior import Posterior, Sample
from bayes_linreg.exact.regression import RegressionPosterior

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayes_linreg.solver.posterior import ModelPosterior
    from bayes_linreg.solver.variables import Variable

CHAIN_COLUMNS = "chain", "chain__", ".chain"
NamedDraws = dict[str, Array]  # each chain × draw, under a name such as "sigma" or "beta[2]"


class Layout(NamedTuple):
    """Where the arrays of a dict keep their draws."""

    axes: int  # 1 for the draws alone, and 2 with the chains
    rearrange: Callable[[Array], Array]  # to chain × draw × the variable's own shape


LAYOUTS = [
    Layout(1, lambda x: x[None]),  # draws first
    Layout(2, lambda x: x),  # chains and draws first, as in ArviZ
    Layout(1, lambda x: np.moveaxis(x, -1, 0)[None]),  # draws last, as in PyStan
    Layout(2, lambda x: np.moveaxis(x, (-1, -2), (0, 1))),  # draws and chains last, as in PyJAGS
]
FEW_DRAWS = 8  # a layout that gives no more than this in a chain is tried last


def readings(draws: Any, post: Posterior) -> Iterator[NamedDraws]:
    """Each way to read the draws by name, the likeliest first. A plain array has none."""
    if hasattr(draws, "free_RVs"):
        raise InputError("This is a model, not its draws. Pass the result of pm.sample().")
    if isinstance(draws, Sample):
        weights = dict(zip(distinct(post.names), draws.weights.T, strict=False))
        yield from _from_dict({**draws.scales, **weights})
    elif hasattr(draws, "iloc"):  # from pandas, which numbers any columns that have no names
        columns = list(draws.columns) if draws.ndim > 1 else [0]
        if columns != list(range(len(post.names or post.free_scales))):
            yield _from_frame(draws)
    elif hasattr(draws, "coords") and hasattr(draws, "dtype"):  # a DataArray
        if {"draw", "sample"} & set(draws.dims):  # with other dims, it is a plain array
            yield _from_arviz(draws.to_dataset(name=draws.name or "w"), post)
    elif hasattr(draws, "groups") or hasattr(draws, "data_vars"):
        yield _from_arviz(draws, post)
    elif isinstance(draws, Mapping):
        yield from _from_dict(draws)
    elif hasattr(draws, "columns"):  # another library's frame, such as polars'
        import pandas as pd  # slow to import

        yield _from_frame(pd.DataFrame({name: np.asarray(draws[name]) for name in draws.columns}))


def distinct(names: Iterable[str]) -> list[str]:
    """The names, numbered from their second use. Entries share one if their coords repeat."""
    uses: Counter[str] = Counter()
    result = []
    for name in names:
        uses[name] += 1
        result.append(name if uses[name] == 1 else f"{name.removesuffix(']')} ({uses[name]})]")
    return result


def _from_arviz(tree: xr.DataTree | xr.Dataset, post: Posterior) -> NamedDraws:
    import xarray as xr  # slow to import

    group = tree["posterior"] if "posterior" in tree else tree  # noqa: SIM401
    variables = {}
    for name, variable in getattr(group, "data_vars", {}).items():
        if "sample" in variable.dims and "draw" in variable.coords:
            variable = _unstacked(variable)
        if "draw" not in variable.dims:
            continue
        if "chain" not in variable.dims:
            variable = variable.expand_dims("chain")
        variables[name] = variable

    declared = {}
    if not isinstance(post, RegressionPosterior):
        solved = cast("ModelPosterior", post)  # importing it would load PyMC
        variables = _completed(xr.Dataset(variables), solved)
        declared = {x.name: x for x in (*solved.reading.weights, *solved.reading.scales)}

    named: NamedDraws = {}
    for name, variable in variables.items():
        variable = variable.transpose("chain", "draw", ...)
        values = _as_declared(variable, declared[name]) if name in declared else None
        if values is None:
            labels = [variable[dim].values for dim in variable.dims[2:]]
            named |= _entries(name, variable.values, labels)
        else:
            named |= _entries(name, values, declared[name].coords)
    if "sample_stats" in tree and "diverging" in tree["sample_stats"]:
        named["diverging"] = np.asarray(tree["sample_stats"]["diverging"])
    return named


def _completed(draws: xr.Dataset, post: ModelPosterior) -> dict[Hashable, xr.DataArray]:
    """The draws, with a packed LKJ factor and Bambi's group effects as the posterior has them."""
    model = post.reading
    draws = post.complete(draws)
    replaced = [lkj.name for lkj in model.lkjs]
    if model.from_bambi:
        offsets = [x.name for x in model.weights if x.name.endswith("_offset") and x.name in draws]
        replaced += [name.removesuffix("_offset") for name in offsets]
    return dict(draws.drop_vars(replaced, errors="ignore").data_vars)


def _as_declared(variable: xr.DataArray, declared: Variable) -> Array | None:
    """The draws with their dims and coords in the model's order, or None if they have others.

    Coords are compared as values and not as text, since a date has many spellings.
    """
    import pandas as pd  # slow to import

    if sorted(map(str, variable.dims[2:])) != sorted(declared.dims):
        return None
    for dim, coords in zip(declared.dims, declared.coords, strict=True):
        wanted = pd.Index(list(coords), tupleize_cols=False)
        given = variable.get_index(dim)
        if given.equals(wanted):
            continue
        if not (given.is_unique and wanted.is_unique) or (given.get_indexer(wanted) < 0).any():
            return None
        variable = variable.isel({dim: given.get_indexer(wanted)})
    return variable.transpose("chain", "draw", *declared.dims).values


def _unstacked(variable: xr.DataArray) -> xr.DataArray:
    """Undo `az.extract`. A subset of the draws is taken as one chain."""
    whole = variable.unstack("sample")
    if whole.size <= variable.size:
        return whole
    return variable.sortby("sample").reset_index("sample", drop=True).rename(sample="draw")


def _from_frame(frame: pd.DataFrame | pd.Series) -> NamedDraws:
    if frame.ndim == 1:
        frame = frame.to_frame()
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()]
        raise InputError(f"The draws have two columns named {repeated[0]!r}. Keep one of them.")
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


def _from_dict(draws: Mapping[Any, Any]) -> Iterator[NamedDraws]:
    """Read the arrays in each layout that gives all of them the same chains and draws."""
    arrays = {
        name: numbers(values, f"draws[{name!r}]")
        for name, values in draws.items()
        if not np.isscalar(values)
    }
    fewest_axes = min((values.ndim for values in arrays.values()), default=0)
    possible = []
    for layout in LAYOUTS:
        if fewest_axes < layout.axes:
            continue
        variables = {name: layout.rearrange(values) for name, values in arrays.items()}
        shapes = {values.shape[:2] for values in variables.values()}
        if len(shapes) == 1:
            _, length = shapes.pop()
            possible.append((length <= FEW_DRAWS, variables))
    if not possible:
        sizes = ", ".join(f"{name} {values.shape}" for name, values in arrays.items()) or "none"
        raise InputError(f"Give each variable the same number of draws. The shapes are: {sizes}.")

    for _, variables in sorted(possible, key=lambda each: each[0]):
        named: NamedDraws = {}
        for name, values in variables.items():
            # "#" marks a position, which must not be taken for a label that is a number.
            labels = [[f"#{i}" for i in range(size)] for size in values.shape[2:]]
            named |= _entries(name, values, labels)
        yield named


def _entries(name: object, values: Array, labels: Sequence[Iterable[object]]) -> NamedDraws:
    """The draws of each entry of a variable that is chain × draw × its own shape."""
    if not labels:
        return {str(name): values}
    names = distinct(f"{name}[{', '.join(map(str, entry))}]" for entry in product(*labels))
    columns = values.reshape(*values.shape[:2], len(names))
    return {entry: columns[..., j] for j, entry in enumerate(names)}
