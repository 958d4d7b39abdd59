"""The limits and marks that plots of the weights share, and ArviZ's drawing of draws."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_linreg.data.validation import Array
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.page import theme
from bayes_linreg.plots.results import Results

NEAR = 10  # posterior sds: a mark further off would squeeze the posterior out of sight


def padded(values: Any, margin: float = 0.06) -> tuple[float, float]:
    """Limits around the values, wide enough for float64 to tell them apart."""
    low, high = float(np.min(values)), float(np.max(values))
    pad = max(margin * (high - low), 1e-11 * max(abs(low), abs(high))) or 1.0
    return low - pad, high + pad


def bulk(results: Results, j: int, sds: float) -> tuple[float, float]:
    """A range that holds the exact posterior of weight j to so many sds, and the sampler's."""
    centre, sd = results.centre[j], results.spread[j]
    ends = [centre - sds * sd, centre + sds * sd, results.estimate[0][j]]
    if results.posterior and results.scales:  # skewed, or with heavy tails
        ends += results.posterior.marginals[j].interval(0.96)
    if results.samples is not None:  # a wrong model must look wrong, not fall off the page
        ends += list(np.quantile(results.samples[..., j], [0.005, 0.995]))
    if results.map is not None:
        ends.append(results.map[j])
    return float(np.nanmin(ends)), float(np.nanmax(ends))


def window(
    results: Results, j: int, sds: float, marks: Iterable[float] = (), near: float = NEAR
) -> tuple[float, float]:
    """Limits for weight j: its bulk, and ML, the truth and other marks if they are near enough."""
    known = results.ml.weights if results.ml else None, results.truth
    marks = [*marks, *(weights[j] for weights in known if weights is not None)]
    kept = [x for x in marks if abs(x - results.centre[j]) <= near * results.spread[j]]
    return padded([*bulk(results, j, sds), *kept])


def point_to_ml(ax: Axes, ml: float, y: float, transform: Any, reach: float = np.nan) -> None:
    """Say at the edge where ML lies, if it is beyond the limits. `transform` is y's."""
    low, high = ax.get_xlim()
    if not low <= ml <= high:
        text = f"ML {number(ml)}" + (f" ± {number(reach)}" if reach > 0 else "")
        x, side, text = (0.99, "right", f"{text} →") if ml > high else (0.01, "left", f"← {text}")
        ax.text(x, y, text, color=theme().ml, size="small", ha=side, va="center").set(
            transform=transform
        )


def mark_modes(ax: Axes, results: Results, place: Callable[[Array], Any], **options: Any) -> None:
    """The exact MAP, inside a ring at PyMC's. `place` turns a vector of weights into x and y."""
    weights, label = results.estimate
    ax.plot(*place(weights), label=label, **theme().map_mark(results.estimator) | options)
    if results.map is not None:
        ax.plot(*place(results.map), label="PyMC's MAP", **theme().pymc_mark | options)


def mark_truth(ax: Axes, results: Results, place: Callable[[Array], Any], **options: Any) -> None:
    if results.truth is not None:
        ax.plot(*place(results.truth), label="true weights", **theme().truth_mark | options)


def arviz_plot(
    plot: str,
    samples: Array,
    axes: Sequence[Axes],
    aes: dict[str, tuple[str, Sequence[Any]]] | None = None,
    diverging: Any = None,
    **options: Any,
) -> None:
    """Call `arviz_plots.plot_<plot>` on chain × draw × weight samples, with one Axes a weight.

    `aes` maps a property such as "color" to a dimension and its values. ArviZ sees the weights
    by number only, so no column's name can clash with one of its own.
    """
    import arviz_plots  # takes seconds, and a Fit has no use for it
    import xarray as xr

    dims = "chain", "draw", "weight"
    coords = {dim: np.arange(size) for dim, size in zip(dims, samples.shape, strict=True)}
    groups = {"posterior": xr.Dataset({"w": (dims, samples)}, coords)}
    if diverging is not None:
        groups["sample_stats"] = xr.Dataset({"diverging": (dims[:2], diverging)}, coords)
    page = {"figure": np.array(axes[0].get_figure(root=True)), "plot": ("weight", np.array(axes))}
    collection = arviz_plots.PlotCollection(
        groups["posterior"],
        xr.DataTree(xr.Dataset(page, {"weight": coords["weight"]})),
        backend="matplotlib",
        aes={name: [dim] for name, (dim, _) in (aes or {}).items()},
        **{name: list(values) for name, (_, values) in (aes or {}).items()},
    )
    with warnings.catch_warnings(action="ignore"):  # of its own use of xarray, and of short chains
        getattr(arviz_plots, f"plot_{plot}")(
            xr.DataTree.from_dict(groups),
            sample_dims=list(dims[:2]),
            plot_collection=collection,
            **options,
        )


def hidden(*visuals: str) -> dict[str, Any]:
    return dict.fromkeys(visuals, False)
