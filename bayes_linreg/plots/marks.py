"""The limits and marks that plots of the weights share, and ArviZ's drawing of draws."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Transform
from numpy.typing import ArrayLike

from bayes_linreg.data.validation import Array
from bayes_linreg.libraries import naming_versions
from bayes_linreg.plots.guest import Limits, make_printable
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.layout import RowLocator, root_of
from bayes_linreg.plots.page import open_page, set_up, theme
from bayes_linreg.plots.style import Look, but
from bayes_linreg.plots.variables import Variable

Placement = Callable[[Array], Iterable[Any]]  # turns a value for each variable into x and y

MARKERS = {"posterior median": "s"}  # any other estimate is a dot
NEAR = 10  # posterior sds: a mark further off would squeeze the posterior out of sight
NARROWEST = 1e-11  # of the values' size: matplotlib cannot put ticks on a much narrower axis


def padded(values: Any, margin: float = 0.06) -> Limits:
    """Return limits around the values, with a margin that is a share of their range."""
    low = float(np.min(values))
    high = float(np.max(values))
    pad = max(margin * (high - low), NARROWEST * max(abs(low), abs(high))) or 1.0
    return low - pad, high + pad


def thinned(count: int, most: int) -> slice:
    """Return a slice that takes at most so many evenly spaced items of `count`."""
    return slice(0, None, math.ceil(count / most))


def bulk(variable: Variable, sds: float) -> Limits:
    """Return a range that holds a variable's exact posterior to so many sds, and any draws."""
    reach = sds * variable.spread
    ends = [variable.centre - reach, variable.centre + reach]
    if variable.marginal and variable.result.scales:  # it may be skewed, or have heavy tails
        ends.extend(variable.marginal.interval(0.96))
    if variable.marginal and variable.is_scale:  # which is bounded, as an sd is by zero
        ends = list(variable.marginal.interval(0.99))
    return with_samplers_answers(variable, ends)


def with_samplers_answers(variable: Variable, ends: Iterable[float]) -> Limits:
    """Widen a range to a sampler's draws and MAP. A wrong model must not fall off the page."""
    ends = [*ends, variable.pymc_map]
    if variable.is_constant:  # an axis needs some width
        ends += [variable.centre - 1, variable.centre + 1]
    if variable.samples is not None:
        ends.extend(np.quantile(variable.samples, [0.005, 0.995]))
    return float(np.nanmin(ends)), float(np.nanmax(ends))


def with_nearby(
    variable: Variable, ends: Limits, marks: Iterable[float] = (), near: float = NEAR
) -> Limits:
    """Return limits around a range, and around ML, the truth and other marks if they are near."""
    marks = [*marks, variable.ml, variable.truth]
    nearby = [x for x in marks if abs(x - variable.centre) <= near * variable.spread]
    return padded([*ends, *nearby])


def hide_y_axis(ax: Axes, top: float) -> None:
    """Leave out the y axis of a density, whose heights mean little in themselves."""
    set_up(ax, ylim=(0, top))
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Make the y axis a list of names, at the heights 0, 1, 2 and so on."""
    ax.set_yticks(range(len(names)), names)
    ax.yaxis.set_major_locator(RowLocator(len(names)))
    for text in ax.get_yticklabels():
        make_printable(text)
    if not open_page().guest:
        ax.tick_params(axis="y", labelsize="medium")
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def point_to_ml(
    ax: Axes, ml: float, y: float, transform: Transform, half_width: float = np.nan
) -> None:
    """Write ML's value at the edge beyond which it lies. `transform` has x from 0 to 1."""
    text = f"ML {number(ml)}"
    if half_width > 0:
        text += f" ± {number(half_width)}"
    look: Look = {"color": theme().ml, "size": "small", "va": "center", "transform": transform}
    if ml > ax.get_xlim()[1]:
        ax.text(0.99, y, f"{text} →", ha="right", **look)
    else:
        ax.text(0.01, y, f"← {text}", ha="left", **look)


def mark_modes(ax: Axes, shown: Sequence[Variable], place: Placement, **options: Any) -> None:
    """Mark the exact estimates with dots, and PyMC's MAP with rings, which should circle them."""
    estimates = [variable.estimate for variable in shown]
    for label in dict.fromkeys(estimate.label for estimate in estimates):
        values = np.array([x.value if x.label == label else np.nan for x in estimates])
        dot = but(theme().map_mark(shown[0].result.estimator), marker=MARKERS.get(label, "o"))
        ax.plot(*place(values), label=label, **dot | options)
    values = np.array([variable.pymc_map for variable in shown])
    if not np.isnan(values).all():
        ax.plot(*place(values), label="PyMC's MAP", **theme().pymc_mark | options)


def mark_truth(ax: Axes, shown: Sequence[Variable], place: Placement, **options: Any) -> None:
    values = np.array([variable.truth for variable in shown])
    if not np.isnan(values).all():
        ax.plot(*place(values), label="true weights", **theme().truth_mark | options)


class Aesthetic(NamedTuple):
    """The values that a property of ArviZ's lines, such as their colour, takes along a dim."""

    dim: str
    values: Sequence[Any]


@naming_versions()
def arviz_plot(
    name: str,
    samples: Array,
    axes: Sequence[Axes],
    aesthetics: dict[str, Aesthetic] | None = None,
    diverging: ArrayLike | None = None,
    **options: Any,
) -> None:
    """Call `arviz_plots.plot_<name>` on chain × draw × weight samples, with one Axes a weight.

    ArviZ sees the weights by number only, so no column's name can clash with one of its own.
    """
    import arviz_plots  # this takes seconds, and a Fit has no use for it
    import xarray as xr

    sample_dims = ["chain", "draw"]
    dims = [*sample_dims, "weight"]
    coords = {dim: np.arange(size) for dim, size in zip(dims, samples.shape, strict=True)}
    groups = {"posterior": xr.Dataset({"w": (dims, samples)}, coords)}
    if diverging is not None:
        groups["sample_stats"] = xr.Dataset({"diverging": (sample_dims, diverging)}, coords)

    aesthetics = aesthetics or {}
    targets = {"figure": np.array(root_of(axes[0])), "plot": ("weight", np.array(axes))}
    collection = arviz_plots.PlotCollection(
        groups["posterior"],
        xr.DataTree(xr.Dataset(targets, {"weight": coords["weight"]})),
        backend="matplotlib",
        aes={key: [aesthetic.dim] for key, aesthetic in aesthetics.items()},
        **{key: list(aesthetic.values) for key, aesthetic in aesthetics.items()},
    )
    draw = getattr(arviz_plots, f"plot_{name}")
    tree = xr.DataTree.from_dict(groups)
    with warnings.catch_warnings(action="ignore"):  # of its own use of xarray, and of short chains
        draw(tree, sample_dims=sample_dims, plot_collection=collection, **options)


def hidden(*visuals: str) -> dict[str, Any]:
    """Return the part of ArviZ's `visuals` argument that turns these off."""
    return dict.fromkeys(visuals, False)
