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
from bayes_linreg.fitting.result import Analysis
from bayes_linreg.plots.guest import Limits, make_printable
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.layout import root_of
from bayes_linreg.plots.page import open_page, set_up, theme
from bayes_linreg.plots.results import (
    point_estimate,
    shown_ml,
    true_weights,
)
from bayes_linreg.plots.style import Look

Placement = Callable[[Array], Iterable[Any]]  # turns a vector of weights into x and y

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


def bulk(result: Analysis, j: int, sds: float) -> Limits:
    """Return a range that holds the exact posterior of weight j to so many sds, and any draws."""
    centre = result.centre[j]
    reach = sds * result.spread[j]
    ends = [centre - reach, centre + reach]
    if result.posterior and result.scales:  # it may be skewed, or have heavy tails
        ends.extend(result.posterior.marginals[j].interval(0.96))
    if result.samples is not None:  # a wrong model must look wrong, not fall off the page
        ends.extend(np.quantile(result.samples[..., j], [0.005, 0.995]))
    if result.map is not None:
        ends.append(result.map[j])
    return float(np.nanmin(ends)), float(np.nanmax(ends))


def weight_limits(
    result: Analysis, j: int, sds: float, marks: Iterable[float] = (), near: float = NEAR
) -> Limits:
    """Return limits for weight j: its bulk, and ML, the truth and other marks that are near it."""
    marks = list(marks)
    ml = shown_ml(result)
    if ml:
        marks.append(ml.weights[j])
    truth = true_weights(result)
    if truth is not None:
        marks.append(truth[j])
    nearby = [x for x in marks if abs(x - result.centre[j]) <= near * result.spread[j]]
    return padded([*bulk(result, j, sds), *nearby])


def hide_y_axis(ax: Axes, top: float) -> None:
    """Leave out the y axis of a density, whose heights mean little in themselves."""
    set_up(ax, ylim=(0, top))
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Make the y axis a list of names, at the heights 0, 1, 2 and so on."""
    ax.set_yticks(range(len(names)), names)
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


def mark_modes(ax: Axes, result: Analysis, place: Placement, **options: Any) -> None:
    """Mark the exact MAP with a dot, and PyMC's with a ring, which should circle it."""
    estimate = point_estimate(result)
    dot = theme().map_mark(result.estimator) | options
    ax.plot(*place(estimate.weights), label=estimate.label, **dot)
    if result.map is not None:
        ring = theme().pymc_mark | options
        ax.plot(*place(result.map), label="PyMC's MAP", **ring)


def mark_truth(ax: Axes, result: Analysis, place: Placement, **options: Any) -> None:
    truth = true_weights(result)
    if truth is not None:
        star = theme().truth_mark | options
        ax.plot(*place(truth), label="true weights", **star)


class Aesthetic(NamedTuple):
    """The values that a property of ArviZ's lines, such as their colour, takes along a dim."""

    dim: str
    values: Sequence[Any]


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
