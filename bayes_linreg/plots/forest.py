"""The posterior of each variable as an interval, in a list."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.result import Analysis
from bayes_linreg.plots.guest import Limits
from bayes_linreg.plots.labels import labels, plain
from bayes_linreg.plots.layout import ALWAYS_NAMED, limit_ticks
from bayes_linreg.plots.marks import (
    Aesthetic,
    arviz_plot,
    bulk,
    hidden,
    mark_modes,
    mark_truth,
    name_rows,
    padded,
    point_to_ml,
    with_nearby,
    with_samplers_answers,
)
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.results import (
    Names,
    analysis_of,
    can_draw,
    ml_label,
    notes_on_weights,
    shown_ml,
    subtitle,
    weight_unit,
)
from bayes_linreg.plots.style import Look
from bayes_linreg.plots.variables import (
    Variable,
    furthest_from_zero,
    is_solved,
    limited,
    marginals_of,
    names_of,
    samples_of,
    variables,
)

FOREST_ROWS = 17  # in one column
MOST_OWN_AXES = 24
MOST_BESIDE_GROUPS = 7  # variables with axes of their own
MOST_GROUPINGS = 3
MOST_EFFECTS = 200  # of one grouping
TITLE_HEIGHT = 0.6  # of a panel with one row
GAP = 0.2  # of a row: the posterior lies this far above its middle, and ML this far below
SHARED_AXIS_SDS = 120  # on a longer axis, the narrowest interval would be hidden by its own dot
NEAR = 25  # posterior sds: zero and the ends of ML's interval are kept in view if they are so near


class Row(NamedTuple):
    """A variable with its intervals, whose ends are NaN if it has none."""

    variable: Variable
    interval: Limits
    ml_interval: Limits


class ForestPanel(NamedTuple):
    """One Axes of a forest plot, and the rows that it shows."""

    ax: Axes
    rows: list[Row]
    limits: Limits
    depth: int  # in rows, some of which may be empty so that it lines up with its neighbour
    columns: int  # of panels across the figure
    whole: str = ""  # the variable that the title names, which the rows need not repeat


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
        result = analysis_of(report)
        shown = variables(result, names)
        if names is None and not is_solved(result):
            shown = [variable for variable in shown if not variable.is_scale]
        if page.guest:
            panels, remarks = _in_the_callers_axes(page, page.guest.axes, shown, names)
        elif any(variable.group for variable in shown):
            panels, remarks = _by_groups(page, shown, names)
        else:
            panels, remarks = _in_columns(page, shown, names)

        gap = GAP if shown_ml(result) else 0.0
        for panel in panels:
            _draw_rows(panel)
        _draw_sampled_intervals(panels, result.draws_label, gap)
        for panel in panels:
            _draw_exact_intervals(panel, gap)
            _draw_ml_intervals(panel, result)

        rows = [row for panel in panels for row in panel.rows]
        remarks = [*notes_on_weights(result), *_notes_on_errors(result, rows), *remarks]
        return page.finish(_heading(result, page.percent), subtitle(result), remarks)


def _heading(result: Analysis, percent: str) -> str:
    if not can_draw(result):
        return f"The lasso beside ML's {percent} intervals" if shown_ml(result) else "The lasso"
    if shown_ml(result):
        return f"{percent} intervals, with and without the prior"
    return f"{percent} intervals"


def _rows(shown: list[Variable]) -> list[Row]:
    result = shown[0].result
    probability = open_page().probability
    ends = np.full((len(shown), 2), np.nan)
    if result.posterior:
        for marginals, positions in marginals_of(shown):
            ends[positions] = np.transpose(marginals.interval(probability))
    ml = shown_ml(result)
    ml_low, ml_high = ml.interval(probability) if ml else (None, None)
    return [
        Row(variable, (low, high), (variable.among(ml_low), variable.among(ml_high)))
        for variable, (low, high) in zip(shown, ends, strict=True)
    ]


def _limits(rows: Sequence[Row]) -> Limits:
    """Return limits that hold these rows, and also zero and ML's intervals if they are near."""
    ends = []
    for variable, interval, ml_interval in rows:
        own = [*interval, variable.estimate.value]
        if variable.marginal is None:
            own += bulk(variable, sds=2)
        own_range = with_samplers_answers(variable, own)
        ends.append(with_nearby(variable, own_range, [0, *ml_interval], NEAR))
    return padded(ends, margin=0)


def _can_share_an_axis(rows: list[Row]) -> bool:
    left, right = _limits(rows)
    narrowest = min(row.variable.spread for row in rows)
    return len(rows) == 1 or right - left <= SHARED_AXIS_SDS * narrowest


def _at_most(most: int, shown: list[Variable], names: Names) -> tuple[list[Variable], list[str]]:
    """Return all of the variables if they were named, and otherwise as many as fit."""
    if names is None:
        return furthest_from_zero(shown, most)
    limited([variable for variable in shown if not variable.group])
    return shown, []


def _in_the_callers_axes(
    page: Page, axes: list[Axes], shown: list[Variable], names: Names
) -> tuple[list[ForestPanel], list[str]]:
    """Divide the rows among the Axes. An intercept is in other units, so it must be named."""
    shown, notes = _at_most(len(axes) * FOREST_ROWS, shown, names)
    if names is None:
        without_intercept = [variable for variable in shown if not variable.is_intercept]
        shown = without_intercept if len(without_intercept) >= len(axes) else shown
    rows = _rows(_in_order_of_size(shown) if len(axes) == 1 and _is_long_group(shown) else shown)
    axes = page.panels(0, min(len(axes), len(rows)))
    return _side_by_side(axes, rows), notes


def _in_columns(
    page: Page, shown: list[Variable], names: Names
) -> tuple[list[ForestPanel], list[str]]:
    """Put the rows on one axis, in up to three columns, or else give each an axis of its own."""
    chosen, notes = _at_most(3 * FOREST_ROWS, shown, names)
    rows = _rows(chosen)
    # An intercept is in other units than the rest, so it stands apart unless it is alone.
    together = [row for row in rows if not row.variable.is_intercept] or rows
    apart = [row for row in rows if row not in together]
    if not _can_share_an_axis(together):
        chosen, notes = _at_most(MOST_OWN_AXES, shown, names)
        rows = [row for row in rows if row.variable in chosen]
        columns = 1 if len(rows) < 6 else 2
        axes = page.panels(0.3 + 0.88 * math.ceil(len(rows) / columns), len(rows), columns)
        notes.append("Their scales differ, so each row has an axis of its own.")
        return _one_each(axes, rows, columns), notes

    has_long_names = max(len(row.variable.name) for row in together) >= 10
    columns = min(2 if has_long_names else 3, math.ceil(len(together) / FOREST_ROWS))
    depth = math.ceil(len(together) / columns)
    height = 1 + 0.4 * depth + 0.8 * len(apart)
    ratios = [1] * len(apart) + [depth]
    axes = page.panels(height, len(ratios) * columns, columns, height_ratios=ratios)
    for spare in axes[1:-columns]:
        spare.remove()
    above = _one_each(axes[: len(apart)], apart, columns)
    return above + _side_by_side(axes[-columns:], together), notes


def _by_groups(
    page: Page, shown: list[Variable], names: Names
) -> tuple[list[ForestPanel], list[str]]:
    """Give the effects of each grouping one axis, beside a column of the other variables."""
    single, notes = _at_most(MOST_BESIDE_GROUPS, [x for x in shown if not x.group], names)
    groupings = list(dict.fromkeys(variable.group for variable in shown if variable.group))
    if len(groupings) > MOST_GROUPINGS:
        notes.append(f"There is no room for {plain(', '.join(groupings[MOST_GROUPINGS:]), 60)}.")
    groups = {}
    for name in groupings[:MOST_GROUPINGS]:
        effects = [variable for variable in shown if variable.group == name]
        if len(effects) > ALWAYS_NAMED:
            notes.append("Long lists are in order of size, and are named where there is room.")
            if len(effects) > MOST_EFFECTS:
                notes.append(f"Of more than {MOST_EFFECTS} groups, evenly spaced ranks are drawn.")
            effects = _in_order_of_size(effects)
        groups[name] = _rows(effects)

    counts = [1] * len(groups)
    parts = list(groups.items())
    if single:
        counts.insert(0, len(single))
        parts = [(row.variable.name, [row]) for row in _rows(single)] + parts
    longest = max(len(rows) for rows in groups.values())
    height = max(min(1.2 + 0.36 * longest, 7.2), 1.1 * len(single))
    titles = labels([name for name, _ in parts], range(len(parts)), 80 // len(counts))
    panels = []
    for ax, title, (name, rows) in zip(page.stacks(height, counts), titles, parts, strict=True):
        # Above its panel, a lone row's name would read as the label of the axis before it.
        ax.set_title(title, y=None if rows[0].variable.group else TITLE_HEIGHT)
        panels.append(ForestPanel(ax, rows, _limits(rows), len(rows), len(counts), name))
    return panels, notes


def _is_long_group(shown: list[Variable]) -> bool:
    groups = {variable.group for variable in shown}
    return len(shown) > ALWAYS_NAMED and len(groups) == 1 and None not in groups


def _in_order_of_size(effects: list[Variable]) -> list[Variable]:
    """Sort the effects, from the largest down. Of very many, keep evenly spaced ranks."""
    ordered = sorted(effects, key=lambda variable: -variable.centre)
    ranks = np.linspace(0, len(ordered) - 1, min(len(ordered), MOST_EFFECTS))
    return [ordered[round(rank)] for rank in ranks]


def _one_each(axes: list[Axes], rows: list[Row], columns: int) -> list[ForestPanel]:
    return [
        ForestPanel(ax, [row], _limits([row]), 1, columns)
        for ax, row in zip(axes, rows, strict=True)
    ]


def _side_by_side(axes: list[Axes], rows: list[Row]) -> list[ForestPanel]:
    """Divide the rows among panels that have the same limits."""
    limits = _limits(rows)
    depth = math.ceil(len(rows) / len(axes))
    panels = []
    for ax, share in zip(axes, np.array_split(range(len(rows)), len(axes)), strict=True):
        if all(row.variable.weight is not None for row in rows):
            set_up(ax, xlabel=weight_unit(rows[0].variable.result.data))
        panels.append(ForestPanel(ax, [rows[k] for k in share], limits, depth, len(axes)))
    return panels


def _draw_rows(panel: ForestPanel) -> None:
    """Name the rows, shade every second one, and draw a line at zero."""
    ax = panel.ax
    shown = [row.variable for row in panel.rows]
    letters = 8 + 24 // panel.columns
    names = names_of(shown, letters)
    if panel.whole:
        levels = [x.name.removeprefix(panel.whole)[1:-1] for x in shown]  # within the brackets
        names = labels(levels, range(len(levels)), letters)

    is_long = panel.depth > ALWAYS_NAMED
    margin = 0.02 * panel.depth if is_long else 0.5
    set_up(ax, xlim=panel.limits, ylim=(panel.depth - 1 + margin, -0.05 - margin))
    name_rows(ax, names)
    limit_ticks(ax, x=5 if panel.columns > 1 else 8)
    ax.tick_params(axis="y", pad=9)
    ax.grid(False, axis="y")
    has_title_inside = panel.whole and not shown[0].group
    ax.axvline(0, ymax=TITLE_HEIGHT if has_title_inside else 1, **theme().guide_line)
    if is_long:  # only some rows are named, so a tick shows which
        ax.tick_params(axis="y", length=6, pad=3, labelsize="x-small")
        return
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=theme().guide, alpha=0.09, lw=0, zorder=0)


def _draw_sampled_intervals(panels: list[ForestPanel], label: str, gap: float) -> None:
    """Have ArviZ draw the interval of each variable's draws."""
    axes = []
    heights = []
    sampled = []
    for panel in panels:
        for k, row in enumerate(panel.rows):
            if row.variable.samples is not None:
                axes.append(panel.ax)
                heights.append(k - gap)
                sampled.append(row.variable)
    if not sampled:
        return
    probability = open_page().probability
    width = 4 if max(panel.depth for panel in panels) > ALWAYS_NAMED else 9
    visuals = hidden("trunk", "point_estimate", "ticklabels", "remove_axis")
    band = {"color": theme().draws, "width": width, "alpha": 0.6, "solid_capstyle": "butt"}
    visuals["twig"] = band | {"label": label}
    arviz_plot(
        "forest",
        samples_of(sampled),
        axes,
        {"y": Aesthetic("weight", heights)},
        combined=True,
        labels=[],
        ci_kind="eti",
        ci_probs=(probability / 2, probability),
        visuals=visuals,
    )


def _draw_exact_intervals(panel: ForestPanel, gap: float) -> None:
    ax = panel.ax
    shown = [row.variable for row in panel.rows]
    heights = np.arange(len(shown)) - gap
    line: Look = {"color": theme().posterior, "zorder": 3}
    mark: Look = {}
    if panel.depth > ALWAYS_NAMED:
        line["lw"] = 1.2
        mark = {"ms": 4, "mew": 0.3}
    if shown[0].marginal:
        low, high = np.transpose([row.interval for row in panel.rows])
        ax.hlines(heights, low, high, label="exact posterior", **line)
    mark_modes(ax, shown, lambda values: (values, heights), **mark)
    mark_truth(ax, shown, lambda values: (values, heights + gap), ms=13)


def _draw_ml_intervals(panel: ForestPanel, result: Analysis) -> None:
    ml = shown_ml(result)
    if ml is None:
        return
    ax = panel.ax
    look = theme()
    left, right = ax.get_xbound()
    heights = np.arange(len(panel.rows)) + GAP
    weights = np.array([row.variable.ml for row in panel.rows])
    low, high = np.transpose([row.ml_interval for row in panel.rows])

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
    for k in np.flatnonzero(~inside & np.isfinite(weights)):
        half_width = high[k] - weights[k]
        point_to_ml(ax, weights[k], heights[k] + 0.06, ax.get_yaxis_transform(), half_width)


def _notes_on_errors(result: Analysis, rows: list[Row]) -> list[str]:
    ml = shown_ml(result)
    if ml and not ml.residual_dof:
        return ["ML has no standard errors: there are no residual degrees of freedom."]
    if any(np.isfinite(row.variable.ml) and np.isnan(row.ml_interval[0]) for row in rows):
        return ["ML has no standard errors for the weights that the data do not fix."]
    return []
