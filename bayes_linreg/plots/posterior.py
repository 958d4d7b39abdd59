"""The posterior of each variable on its own, as a density or as an interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullFormatter

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.least_squares import MaximumLikelihood
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import SYMBOLS, RegressionPosterior
from bayes_linreg.fitting.result import Analysis
from bayes_linreg.plots.guest import Limits
from bayes_linreg.plots.labels import labels, number, plain
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import (
    Aesthetic,
    arviz_plot,
    hidden,
    hide_y_axis,
    mark_modes,
    mark_truth,
    name_rows,
    padded,
    point_to_ml,
    thinned,
    weight_limits,
)
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.priors import scale_prior
from bayes_linreg.plots.results import (
    Names,
    analysis_of,
    can_draw,
    choose,
    choose_weights,
    is_intercept,
    ml_label,
    notes_on_weights,
    point_estimate,
    require_weights,
    shown_ml,
    subtitle,
    weight_unit,
)
from bayes_linreg.plots.style import but

MOST_COLUMNS = 4  # of densities
TITLE_LETTERS = 80  # that fit across the figure
HEADROOM = 1.2  # times a density's peak, which leaves room for ML's mark above it
FEWEST_DIGITS = 1e-13  # of their size: draws closer together than this leave no room for bins

FOREST_ROWS = 17  # in one column
FOREST_GAP = 0.2  # of a row: the posterior lies this far above its middle, and ML this far below
SHARED_AXIS_SDS = 120  # on a longer axis, the narrowest interval would be hidden by its own dot


def plot_posterior(
    report: Analysis | Posterior,
    names: Names = None,
    *,
    probability: float = 0.95,
    ml: bool = True,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw the posterior density of each weight, with the MAP and ML.

    The curve is the exact marginal density. A check's draws stand behind it as a histogram, and a
    ring marks PyMC's MAP, which should circle the exact one.

    Parameters
    ----------
    report : Fit, Report or Posterior
        The result of `fit`, `posterior`, `solve` or any check.
    names : str or sequence of str, optional
        Up to 60 weights, unknown scales or, for a solved model, Deterministics. ``"beta"`` stands
        for every ``beta[…]``. The default is the 12 that lie furthest from zero; for a solved
        model it is the scales and the variables that are not a group's effects.
    probability : float, default 0.95
        The probability of the interval that is written below a scale.
    ml : bool, default True
        Whether to draw maximum likelihood (ML).
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes for each variable. Limits, titles and labels that you
        have set are kept.
    figure : Figure or SubFigure, optional
        An empty figure of yours, for the whole plot with its heading and notes.
    title : str, optional
        A heading in place of ours. ``""`` removes it.
    size : tuple of float, optional
        The figure's width and height, in inches.
    legend, notes : bool, default True
        Whether to draw the legend, and the subtitle and notes.
    mathtext : bool, default False
        Whether to typeset ``$…$`` in names.
    colors : dict, optional
        A matplotlib colour for any of ``"posterior"``, ``"ml"``, ``"prior"``, ``"lasso"``,
        ``"draws"``, ``"noise"``, ``"data"`` and ``"truth"``. ``"none"`` hides that part.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which is not shown.

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("diabetes").standardized())
    >>> figure = blr.plot_posterior(fit, ["bmi", "s1"])
    >>> [ax.get_title() for ax in figure.axes]
    ['bmi', 's1']
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        result = analysis_of(report)
        index, remarks = choose_weights(result, names, most=12)
        scales = []
        if result.data is None and names is None and not page.has_one_panel:
            scales = list(result.scales)
        draw_densities(_density_panels(page, len(index) + len(scales)), result, index, scales)
        heading = (
            "The posterior beside maximum likelihood" if shown_ml(result) else "The exact posterior"
        )
        return page.finish(heading, subtitle(result), [*notes_on_weights(result), *remarks])


def plot_scales(
    report: Analysis | Posterior,
    names: Names = None,
    *,
    probability: float = 0.95,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw the prior and the posterior of each unknown scale.

    The scales are σ, s and λ = σ²/s², or those of a solved model. λ has a logarithmic axis, on
    which the density is that of log λ.

    Parameters
    ----------
    report : Fit, Report or Posterior
        The result of `fit`, `posterior`, `solve` or any check.
    names : str or sequence of str, optional
        Some of the scales, such as ``"noise_sd"``. The default is all of them.
    probability : float, default 0.95
        The probability of the interval that is written below each panel.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes for each scale. Limits, titles and labels that you have
        set are kept.
    figure : Figure or SubFigure, optional
        An empty figure of yours, for the whole plot with its heading and notes.
    title : str, optional
        A heading in place of ours. ``""`` removes it.
    size : tuple of float, optional
        The figure's width and height, in inches.
    legend, notes : bool, default True
        Whether to draw the legend, and the subtitle and notes.
    mathtext : bool, default False
        Whether to typeset ``$…$`` in names.
    colors : dict, optional
        A matplotlib colour for any of ``"posterior"``, ``"ml"``, ``"prior"``, ``"lasso"``,
        ``"draws"``, ``"noise"``, ``"data"`` and ``"truth"``. ``"none"`` hides that part.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which is not shown.

    Raises
    ------
    InputError
        If every scale is a fixed number, or a name is unknown.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("line"), blr.priors.HalfNormal(1), prior_sd=1)
    >>> figure = blr.plot_scales(fit, "noise_sd", probability=0.9)
    >>> len(figure.axes)
    1
    """
    page = Page(ax, figure, title, size, legend, notes, mathtext, colors, probability=probability)
    with page:
        result = analysis_of(report)
        scales = list(result.scales)
        if not scales:
            raise InputError(
                "Every scale of this model is a fixed number. Give one a prior, as in "
                "fit(data, priors.HalfNormal(2), prior_sd=2)."
            )
        index = choose(scales, names, np.zeros(len(scales)), most=len(scales), kind="scale")
        draw_densities(_density_panels(page, len(index)), result, [], [scales[k] for k in index])
        return page.finish("What the data say of the scales", subtitle(result))


def _density_panels(page: Page, count: int) -> list[Axes]:
    if count <= MOST_COLUMNS:
        return page.panels(3.8, count)
    columns = 3 if count in (5, 6, 9) else MOST_COLUMNS  # whichever leaves fewer empty cells
    return page.panels(1.9 * math.ceil(count / columns), count, columns)


def draw_densities(axes: list[Axes], result: Analysis, index: list[int], scales: list[str]) -> None:
    """Draw the weights on the first panels, and the scales on the rest."""
    columns = min(MOST_COLUMNS, len(axes))
    letters = TITLE_LETTERS // columns
    titles = labels(result.names, index, letters)
    for ax, j, title in zip(axes[: len(index)], index, titles, strict=True):
        set_up(ax, title=title, xlim=weight_limits(result, j, sds=3.5))
        draw_weight_density(ax, result, j)
    for ax, name in zip(axes[len(index) :], scales, strict=True):
        set_up(ax, title=SYMBOLS.get(name) or plain(name, letters))
        _draw_scale_density(ax, result, name)
    for ax in axes:
        limit_ticks(ax, x=max(3, 8 // columns))


def draw_weight_density(ax: Axes, result: Analysis, j: int) -> None:
    """Draw the draws and exact density of weight j, with the MAP and ML, within the limits set."""
    look = theme()
    left, right = ax.get_xlim()
    if result.samples is not None:
        _draw_histogram(ax, result.samples[..., j], result.draws_label)
    if result.posterior:
        around_peak = result.centre[j] + result.spread[j] * np.linspace(-6, 6, 241)
        x = np.union1d(around_peak, np.linspace(left, right, 201))
        ax.plot(x, result.posterior.marginals[j].pdf(x), c=look.posterior, label="exact posterior")
    peak = ax.dataLim.y1 if ax.has_data() else 1
    hide_y_axis(ax, top=HEADROOM * peak)

    across = ax.get_xaxis_transform()  # heights run from 0 to 1
    colour = look.estimator(result.estimator)
    ax.axvline(point_estimate(result).weights[j], ymax=0.8, color=colour, lw=1.3)
    mark_modes(ax, result, lambda w: (w[j], 0.12), transform=across)
    mark_truth(ax, result, lambda w: (w[j], 0.3), transform=across)
    if result.ml and open_page().ml:
        ml = result.ml.weights[j]
        if left <= ml <= right:
            pin = but(look.ml_mark | look.ml_line, markevery=[1])
            ax.plot([ml, ml], [0, 0.93], transform=across, label=ml_label(result.ml), **pin)
        else:
            point_to_ml(ax, ml, 0.93, ax.transAxes)


def _draw_histogram(ax: Axes, samples: Array, label: str) -> None:
    whole_range = np.ptp(samples)
    if whole_range <= FEWEST_DIGITS * np.abs(samples).max():
        return
    # Heavy tails stretch the range, so keep 24 bins across the middle 99%.
    middle = np.ptp(np.quantile(samples, [0.005, 0.995])) or whole_range
    bins = int(np.clip(24 * whole_range / middle, 32, 2000))
    visuals = hidden(
        "dist", "remove_axis", "credible_interval", "point_estimate", "point_estimate_text", "title"
    )
    visuals["face"] = {"color": theme().draws, "alpha": 0.55, "linewidth": 0, "label": label}
    stats = {"dist": {"bins": bins, "density": True}}
    arviz_plot("dist", samples[..., None], [ax], kind="hist", stats=stats, visuals=visuals)


def _draw_scale_density(ax: Axes, result: Analysis, name: str) -> None:
    """λ spans orders of magnitude, so its density is that of log λ, on a logarithmic axis."""
    look = theme()
    marginal = result.scales[name]
    samples = result.scale_samples.get(name)
    least, lower, median, upper, most = marginal.quantile([0.001, 0.025, 0.5, 0.975, 0.999])
    most = min(most, 2 * upper - lower)  # a long tail would squeeze the rest
    if samples is not None:
        least = min(least, np.quantile(samples, 0.02))
        most = max(most, np.quantile(samples, 0.98))

    if name == "penalty" and least > 0:
        x = np.geomspace(min(least, lower / 4), max(most, upper * 4), 400)
        along_axis = np.log(x)
        jacobian = x
        ax.set_xscale("log")
        set_up(ax, xlim=(x[0], x[-1]))
        ax.xaxis.set_minor_formatter(NullFormatter())
    else:
        left, right = padded([least, most], 0.15)
        if least > 0:
            left = max(left, 0)
        x = np.linspace(left, right, 801)[1:]  # the density may be infinite at 0
        along_axis = x
        jacobian = np.ones(len(x))
        set_up(ax, xlim=(left, right))

    if samples is not None:
        edges = thinned(len(x), most=40)
        counts, _ = np.histogram(samples, x[edges])
        heights = counts / samples.size / np.diff(along_axis[edges])
        label = result.draws_label
        ax.stairs(heights, x[edges], fill=True, fc=look.draws, alpha=0.55, label=label)
    ax.plot(x, marginal.pdf(x) * jacobian, color=look.posterior, label="exact posterior")
    hide_y_axis(ax, top=HEADROOM * ax.dataLim.y1)
    if isinstance(result.posterior, RegressionPosterior):
        prior = scale_prior(result.posterior.assumptions, name, x)
        if prior is not None:
            ax.plot(x, prior * jacobian, color=look.prior, ls="-.", label="prior")
    page = open_page()
    low, high = marginal.quantile(page.tails)
    set_up(ax, xlabel=f"median {number(median)}\n{page.percent}: {number(low)} to {number(high)}")
    if not page.guest:
        ax.xaxis.label.set_fontsize("small")


class ForestPanel(NamedTuple):
    """One Axes of a forest plot, and the weights that it shows."""

    ax: Axes
    weights: list[int]
    limits: Limits
    depth: int  # in rows, some of which may be empty so that it lines up with its neighbour


class Forest(NamedTuple):
    panels: list[ForestPanel]
    columns: int


def plot_forest(
    report: Analysis | Posterior,
    names: Names = None,
    *,
    probability: float = 0.95,
    ml: bool = True,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw each weight's credible interval beside ML's confidence interval.

    Weights of like size share an axis. Otherwise each has its own, as does an intercept. In a
    multilevel model, the effects of each grouping share one axis.

    Parameters
    ----------
    report : Fit, Report or Posterior
        The result of `fit`, `posterior`, `solve` or any check.
    names : str or sequence of str, optional
        Weights, unknown scales or, for a solved model, Deterministics. ``"beta"`` stands for
        every ``beta[…]``. By default all are drawn, or as many as fit.
    probability : float, default 0.95
        The probability of the central intervals.
    ml : bool, default True
        Whether to draw maximum likelihood (ML).
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. With one Axes, all rows share it, and the intercept is left out
        unless it is named. With several, the rows are divided among them in order. Limits, titles
        and labels that you have set are kept.
    figure : Figure or SubFigure, optional
        An empty figure of yours, for the whole plot with its heading and notes.
    title : str, optional
        A heading in place of ours. ``""`` removes it.
    size : tuple of float, optional
        The figure's width and height, in inches.
    legend, notes : bool, default True
        Whether to draw the legend, and the subtitle and notes.
    mathtext : bool, default False
        Whether to typeset ``$…$`` in names.
    colors : dict, optional
        A matplotlib colour for any of ``"posterior"``, ``"ml"``, ``"prior"``, ``"lasso"``,
        ``"draws"``, ``"noise"``, ``"data"`` and ``"truth"``. ``"none"`` hides that part.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which is not shown.

    Raises
    ------
    InputError
        If a name is unknown.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("diabetes").standardized())
    >>> figure = blr.plot_forest(fit, ["bmi", "s1", "s2"], probability=0.9)
    >>> figure.get_suptitle()
    '90% intervals, with and without the prior'
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        result = require_weights(report)
        most_columns = 1 if page.has_one_panel else 3
        index, remarks = choose_weights(result, names, most=most_columns * FOREST_ROWS)
        # An intercept is in other units than the rest, so it stands apart unless it is alone.
        together = [j for j in index if not is_intercept(result, j)] or index
        apart = [j for j in index if j not in together]

        if page.guest:
            rows = together if names is None else index
            forest = _on_one_axis(page, result, rows, [], min(len(page.guest.axes), len(rows)))
        elif _can_share_an_axis(result, together):
            if max(len(result.names[j]) for j in together) >= 10:
                most_columns = 2
            columns = min(most_columns, math.ceil(len(together) / FOREST_ROWS))
            forest = _on_one_axis(page, result, together, apart, columns)
        else:
            index, remarks = choose_weights(result, names, most=24)
            remarks.append("The weights' scales differ, so each has an axis of its own.")
            forest = _on_their_own_axes(page, result, index)

        shown = [j for panel in forest.panels for j in panel.weights]
        letters = 6 + 24 // forest.columns
        texts = dict(zip(shown, labels(result.names, shown, letters), strict=True))
        for panel in forest.panels:
            _draw_rows(panel, [texts[j] for j in panel.weights])
            limit_ticks(panel.ax, x=5 if forest.columns > 1 else 8)
        likelihood = shown_ml(result)
        gap = FOREST_GAP if likelihood else 0.0
        if result.samples is not None:
            _draw_sampled_intervals(
                forest.panels, result.samples[..., shown], result.draws_label, gap
            )
        for panel in forest.panels:
            _draw_exact_intervals(panel, result, gap)
            if likelihood:
                _draw_ml_intervals(panel, likelihood)

        heading = f"{page.percent} intervals"
        if not can_draw(result):
            heading = f"The lasso beside ML's {heading}" if likelihood else "The lasso's weights"
        elif likelihood:
            heading += ", with and without the prior"
        remarks = [*notes_on_weights(result), *_notes_on_errors(likelihood, shown), *remarks]
        return page.finish(heading, subtitle(result), remarks)


def _forest_limits(result: Analysis, weights: Sequence[int]) -> Limits:
    """Return limits that hold these weights, and also zero and ML's intervals if they are near."""
    marks = [np.zeros(len(result.names))]
    if result.ml and open_page().ml:
        marks.extend(result.ml.interval(open_page().probability))
    ends = [weight_limits(result, j, 2, [mark[j] for mark in marks], near=25) for j in weights]
    return padded(ends, margin=0)


def _can_share_an_axis(result: Analysis, weights: list[int]) -> bool:
    left, right = _forest_limits(result, weights)
    narrowest = float(result.spread[weights].min())
    return len(weights) == 1 or right - left <= SHARED_AXIS_SDS * narrowest


def _on_one_axis(
    page: Page, result: Analysis, together: list[int], apart: list[int], columns: int
) -> Forest:
    """Divide the weights among columns with the same limits, below a row for each one apart."""
    depth = math.ceil(len(together) / columns)
    height = 1 + 0.4 * depth + 0.8 * len(apart)
    ratios = [1] * len(apart) + [depth]
    axes = page.panels(height, len(ratios) * columns, columns, height_ratios=ratios)
    panels = []
    for row, j in enumerate(apart):
        ax, *spares = axes[row * columns : (row + 1) * columns]
        for spare in spares:
            spare.set_axis_off()
        panels.append(ForestPanel(ax, [j], _forest_limits(result, [j]), depth=1))
    limits = _forest_limits(result, together)
    for ax, weights in zip(axes[-columns:], np.array_split(together, columns), strict=True):
        set_up(ax, xlabel=weight_unit(result))
        panels.append(ForestPanel(ax, weights.tolist(), limits, depth))
    return Forest(panels, columns)


def _on_their_own_axes(page: Page, result: Analysis, index: list[int]) -> Forest:
    columns = 1 if len(index) < 6 else 2
    axes = page.panels(0.3 + 0.88 * math.ceil(len(index) / columns), len(index), columns)
    panels = [
        ForestPanel(ax, [j], _forest_limits(result, [j]), depth=1)
        for ax, j in zip(axes, index, strict=True)
    ]
    return Forest(panels, columns)


def _draw_rows(panel: ForestPanel, names: list[str]) -> None:
    """Name the rows, shade every second one, and draw a line at zero."""
    ax = panel.ax
    set_up(ax, xlim=panel.limits, ylim=(panel.depth - 0.5, -0.55))
    name_rows(ax, names)
    ax.tick_params(axis="y", pad=9)
    ax.grid(False, axis="y")
    ax.axvline(0, **theme().guide_line)
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=theme().guide, alpha=0.09, lw=0, zorder=0)


def _draw_sampled_intervals(
    panels: list[ForestPanel], samples: Array, label: str, gap: float
) -> None:
    """Have ArviZ draw the interval of each weight's draws. `samples` follow the panels' order."""
    axes = [panel.ax for panel in panels for _ in panel.weights]
    heights = [row - gap for panel in panels for row in range(len(panel.weights))]
    probability = open_page().probability
    visuals = hidden("trunk", "point_estimate", "ticklabels", "remove_axis")
    band = {"color": theme().draws, "width": 9, "alpha": 0.6, "solid_capstyle": "butt"}
    visuals["twig"] = band | {"label": label}
    arviz_plot(
        "forest",
        samples,
        axes,
        {"y": Aesthetic("weight", heights)},
        combined=True,
        labels=[],
        ci_kind="eti",
        ci_probs=(probability / 2, probability),
        visuals=visuals,
    )


def _draw_exact_intervals(panel: ForestPanel, result: Analysis, gap: float) -> None:
    ax = panel.ax
    rows = np.arange(len(panel.weights))
    if result.posterior:
        low, high = result.posterior.marginals[panel.weights].interval(open_page().probability)
        ax.hlines(rows - gap, low, high, color=theme().posterior, zorder=3, label="exact posterior")
    mark_modes(ax, result, lambda w: (w[panel.weights], rows - gap))
    mark_truth(ax, result, lambda w: (w[panel.weights], rows), ms=13)


def _draw_ml_intervals(panel: ForestPanel, ml: MaximumLikelihood) -> None:
    ax = panel.ax
    look = theme()
    left, right = ax.get_xlim()
    heights = np.arange(len(panel.weights)) + FOREST_GAP
    weights = ml.weights[panel.weights]
    low, high = (ends[panel.weights] for ends in ml.interval(open_page().probability))

    inside = (left <= weights) & (weights <= right)
    if inside.any():
        ax.plot(weights[inside], heights[inside], label=ml_label(ml), **look.ml_mark)
    drawn = inside & np.isfinite(low)
    if drawn.any():
        ax.hlines(heights[drawn], low[drawn], high[drawn], color=look.ml, label="ML's interval")
    # An arrowhead shows that an interval runs past the edge.
    for height in heights[inside & (low < left)]:
        ax.plot(left, height, "<", color=look.ml, clip_on=False)
    for height in heights[inside & (high > right)]:
        ax.plot(right, height, ">", color=look.ml, clip_on=False)
    for row in np.flatnonzero(~inside):
        half_width = high[row] - weights[row]
        point_to_ml(ax, weights[row], heights[row] + 0.06, ax.get_yaxis_transform(), half_width)


def _notes_on_errors(ml: MaximumLikelihood | None, index: list[int]) -> list[str]:
    if ml and not ml.residual_dof:
        return ["ML has no standard errors: there are no residual degrees of freedom."]
    if ml and np.isnan(ml.standard_errors[index]).any():
        return ["ML has no standard errors for the weights that the data do not fix."]
    return []
