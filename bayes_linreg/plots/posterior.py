"""The posterior of each variable on its own, as a density or as an interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.least_squares import MaximumLikelihood
from bayes_linreg.exact.regression import SYMBOLS, RegressionPosterior
from bayes_linreg.plots.labels import labels, number, plain
from bayes_linreg.plots.marks import (
    arviz_plot,
    hidden,
    mark_modes,
    mark_truth,
    padded,
    point_to_ml,
    window,
)
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.priors import scale_priors
from bayes_linreg.plots.results import Results, choose, with_weights
from bayes_linreg.plots.style import but


@plot
def plot_posterior(page: Page, report: Any, names: Sequence[str] | None = None) -> Figure:
    """A panel a weight, with the draws' histogram, the exact density, the MAP and ML."""
    results = Results.of(report)
    index, notes = results.clearest(names, most=12)
    scales = [] if results.fit or names is not None or page.ax else list(results.scales)
    _draw(page, results, index, scales)
    title = "The posterior beside maximum likelihood" if results.ml else "The exact posterior"
    return page.finish(title, results.setting, [*results.notes, *notes])


@plot
def plot_scales(page: Page, report: Any, names: Sequence[str] | None = None) -> Figure:
    """The prior and posterior of each unknown scale: σ, s and λ, or those of a user's model."""
    results = Results.of(report)
    known = list(results.scales)
    if not known:
        raise InputError(
            "Every scale of this model is a fixed number. Give one a prior, as in "
            "fit(data, priors.HalfNormal(2), prior_sd=2)."
        )
    index = choose(known, names, np.zeros(len(known)), len(known), kind="scale")
    _draw(page, results, [], [known[k] for k in index])
    return page.finish("What the data say of the scales", results.setting)


def _draw(page: Page, results: Results, index: list[int], scales: list[str]) -> None:
    count = len(index) + len(scales)
    columns = count if count < 4 else 3 if count in (5, 6, 9) else 4
    rows = -(-count // columns)
    densities(page.panels(3.8 if rows == 1 else 1.9 * rows, count, columns), results, index, scales)


def densities(axes: list[Axes], results: Results, index: list[int], scales: list[str]) -> None:
    """The weights on the first panels, and the scales on the rest."""
    columns = min(4, len(axes))
    for ax, j, label in zip(axes, index, labels(results.names, index, 80 // columns), strict=False):
        ax.set(title=label, xlim=window(results, j, 3.5))
        weight_density(ax, results, j)
    for ax, name in zip(axes[len(index) :], scales, strict=True):
        ax.set_title(SYMBOLS.get(name) or plain(name, 80 // columns))
        _scale_density(ax, results, name)
    for ax in axes:
        if ax.get_xscale() == "linear":
            ax.locator_params(axis="x", nbins=max(3, 8 // columns))


def weight_density(ax: Axes, results: Results, j: int) -> None:
    """The draws and exact density of weight j, with the MAP and ML, within the limits set."""
    look = theme()
    if results.samples is not None:
        _histogram(ax, results.samples[..., j], results.draws_label)
    if results.posterior:
        core = results.centre[j] + results.spread[j] * np.linspace(-6, 6, 241)
        x = np.union1d(core, np.linspace(*ax.get_xlim(), 201))
        ax.plot(x, results.posterior.marginals[j].pdf(x), c=look.posterior, label="exact posterior")
    _bare_y(ax, ax.dataLim.y1 if ax.has_data() else 1)

    across = ax.get_xaxis_transform()
    ax.axvline(results.estimate[0][j], ymax=0.8, color=look.estimator(results.estimator), lw=1.3)
    mark_modes(ax, results, lambda w: (w[j], 0.12), transform=across)
    mark_truth(ax, results, lambda w: (w[j], 0.3), transform=across)
    if results.ml:
        low, high = ax.get_xlim()
        if low <= (ml := results.ml.weights[j]) <= high:
            line = but(look.ml_mark | look.ml_line, markevery=[1])
            ax.plot([ml, ml], [0, 0.93], transform=across, label="ML", **line)
        point_to_ml(ax, ml, 0.93, ax.transAxes)


def _scale_density(ax: Axes, results: Results, name: str) -> None:
    """λ spans orders of magnitude, so its density is that of log λ, on a logarithmic axis."""
    look, marginal, samples = theme(), results.scales[name], results.scale_samples.get(name)
    low, lower, median, upper, high = marginal.quantile([0.001, 0.025, 0.5, 0.975, 0.999])
    high = min(high, 2 * upper - lower)
    if samples is not None:
        low, high = min(low, np.quantile(samples, 0.02)), max(high, np.quantile(samples, 0.98))
    logarithmic = name == "penalty" and low > 0
    if logarithmic:
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        x = np.geomspace(min(low, lower / 4), max(high, upper * 4), 400)
    else:
        left, right = padded([low, high], 0.15)
        x = np.linspace(max(left, 0) if low > 0 else left, right, 801)[1:]
    jacobian = x if logarithmic else 1.0
    if samples is not None:
        edges = x[:: len(x) // 40]
        widths = np.diff(np.log(edges) if logarithmic else edges)
        heights = np.histogram(samples, edges)[0] / samples.size / widths
        ax.stairs(heights, edges, fill=True, fc=look.draws, alpha=0.55, label=results.draws_label)
    ax.plot(x, marginal.pdf(x) * jacobian, color=look.posterior, label="exact posterior")
    _bare_y(ax, ax.dataLim.y1)
    ours = isinstance(results.posterior, RegressionPosterior) and results.posterior.assumptions
    if ours and (prior := scale_priors(ours).get(name)):
        ax.plot(x, prior(x) * jacobian, color=look.prior, ls="-.", label="prior")
    ax.set_xlim(x[0] if logarithmic else 2 * x[0] - x[1], x[-1])
    ax.set_xlabel(f"median {number(median)}\n95%: {number(lower)} to {number(upper)}", size="small")


def _bare_y(ax: Axes, peak: float) -> None:
    ax.set(ylim=(0, 1.2 * peak), yticks=[])
    ax.spines["left"].set_visible(False)


def _histogram(ax: Axes, samples: Array, label: str) -> None:
    """Draws that float64 can hardly tell apart leave no room for bins."""
    if np.ptp(samples) > 1e-13 * np.abs(samples).max():
        face = {"color": theme().draws, "alpha": 0.55, "linewidth": 0, "label": label}
        unused = "credible_interval", "point_estimate", "point_estimate_text", "title"
        # Heavy tails stretch the range, so keep 24 bins across the middle 99%.
        middle = np.ptp(np.quantile(samples, [0.005, 0.995])) or np.ptp(samples)
        bins = int(np.clip(24 * np.ptp(samples) / middle, 32, 2000))
        arviz_plot(
            "dist",
            samples[..., None],
            [ax],
            kind="hist",
            stats={"dist": {"bins": bins, "density": True}},
            visuals=hidden("dist", "remove_axis", *unused) | {"face": face},
        )


GAP = 0.2  # of a row: the posterior lies this far above its middle, and ML this far below
SHARED = 120  # one axis will do while it is at most this many of the smallest sd long


@plot
def plot_forest(page: Page, report: Any, names: Sequence[str] | None = None) -> Figure:
    """95% intervals for each weight. Where their scales differ, each row has its own axis.

    On a given `ax` all share one axis, and the intercept is left out unless it is named.
    """
    results, look = with_weights(report), theme()
    marks = np.column_stack(
        [np.zeros(len(results.names)), *(results.ml.interval() if results.ml else ())]
    )

    def limits(rows: Sequence[int]) -> tuple[float, float]:
        return padded([window(results, j, 2, marks[j], near=25) for j in rows], 0)

    index, notes = results.clearest(names, most=17 if page.ax else 51)
    # An intercept is in other units than the rest, so it stands apart.
    apart = [[j] for j in index if results.is_intercept(j) and len(index) > 1]
    rest = [j for j in index if [j] not in apart]
    if page.ax:
        index = rest if names is None else index
        axes, groups, views, columns = page.panels(0), [index], [(limits(index), len(index))], 1
        axes[0].set_xlabel("weight")
    elif np.ptp(whole := limits(rest)) <= SHARED * results.spread[rest].min() or len(rest) == 1:
        short = max(len(results.names[j]) for j in rest) < 10
        columns = min(3 if short else 2, -(-len(rest) // 17))
        groups = [group.tolist() for group in np.array_split(rest, columns)]
        depth, rows = len(groups[0]), len(apart) + 1
        ratios = [1] * len(apart) + [depth]
        height = 1 + 0.4 * depth + 0.8 * len(apart)
        axes = page.panels(height, rows * columns, columns, height_ratios=ratios)
        for spare in axes[1:-columns] if apart else []:
            spare.remove()
        axes = axes[: len(apart)] + axes[-columns:]
        views = [(limits(group), 1) for group in apart] + [(whole, depth)] * columns
        groups = apart + groups
        for ax in axes[-columns:]:
            ax.set_xlabel("weight")
    else:
        index, notes = results.clearest(names, most=24)
        notes.append("The weights' scales differ, so each has an axis of its own.")
        columns, groups = 1 if len(index) < 6 else 2, [[j] for j in index]
        axes = page.panels(0.3 + 0.88 * -(-len(index) // columns), len(index), columns)
        views = [(limits([j]), 1) for j in index]

    text = dict(zip(index, labels(results.names, index, 6 + 24 // columns), strict=True))
    for ax, group, (view, depth) in zip(axes, groups, views, strict=True):
        ax.set(xlim=view, ylim=(depth - 0.5, -0.55))
        ax.set_yticks(range(len(group)), [text[j] for j in group], size="medium")
        ax.tick_params(axis="y", length=0, pad=9)
        ax.grid(False, axis="y")
        ax.spines["left"].set_visible(False)
        ax.locator_params(axis="x", nbins=5 if columns > 1 else 8)
        ax.axvline(0, **look.guide_line)
        for row in range(1, len(group), 2):
            ax.axhspan(row - 0.5, row + 0.5, color=look.guide, alpha=0.09, lw=0, zorder=0)
    gap = GAP if results.ml else 0.0
    if results.samples is not None:
        _sampled(axes, groups, results.samples, results.draws_label, gap)
    for ax, group in zip(axes, groups, strict=True):
        _exact(ax, group, results, gap)
    title = "95% intervals, with and without the prior" if results.ml else "95% intervals"
    return page.finish(title, results.setting, [*results.notes, *_lacks(results.ml, index), *notes])


def _sampled(
    axes: list[Axes], groups: list[list[int]], samples: Array, label: str, gap: float
) -> None:
    band = {"color": theme().draws, "width": 9, "alpha": 0.6, "solid_capstyle": "butt"}
    unused = hidden("trunk", "point_estimate", "ticklabels", "remove_axis")
    arviz_plot(
        "forest",
        samples[..., [j for group in groups for j in group]],
        [ax for ax, group in zip(axes, groups, strict=True) for _ in group],
        {"y": ("weight", [row - gap for group in groups for row in range(len(group))])},
        combined=True,
        labels=[],
        ci_kind="eti",
        ci_probs=(0.5, 0.95),
        visuals=unused | {"twig": band | {"label": label}},
    )


def _exact(ax: Axes, group: list[int], results: Results, gap: float) -> None:
    rows, look = np.arange(len(group)), theme()
    if results.posterior:
        low, high = results.posterior.marginals[group].interval()
        ax.hlines(rows - gap, low, high, look.posterior, zorder=3, label="exact posterior")
    mark_modes(ax, results, lambda w: (w[group], rows - gap))
    mark_truth(ax, results, lambda w: (w[group], rows), ms=13)
    if results.ml is None:
        return
    low, high = (end[group] for end in results.ml.interval())
    ml, (left, right) = results.ml.weights[group], ax.get_xlim()
    inside = (left <= ml) & (ml <= right)
    if inside.any():
        ax.plot(ml[inside], rows[inside] + gap, label="ML", **look.ml_mark)
    if (drawn := inside & np.isfinite(low)).any():
        ax.hlines(rows[drawn] + gap, low[drawn], high[drawn], look.ml, label="ML's interval")
    for edge, marker, beyond in (left, "<", low < left), (right, ">", high > right):
        for row in rows[inside & beyond]:
            ax.plot(edge, row + gap, marker, color=look.ml, clip_on=False)
    for row in rows:
        point_to_ml(ax, ml[row], row + 1.3 * gap, ax.get_yaxis_transform(), (high - ml)[row])


def _lacks(ml: MaximumLikelihood | None, index: list[int]) -> list[str]:
    if ml and not ml.residual_dof:
        return ["ML has no standard errors: there are no residual degrees of freedom."]
    if ml and np.isnan(ml.standard_errors[index]).any():
        return ["ML has no standard errors for the weights that the data do not fix."]
    return []
