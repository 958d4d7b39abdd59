"""The posterior of each variable on its own, as a density."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullFormatter

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.result import Analysis
from bayes_linreg.plots.labels import number, plain
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import (
    arviz_plot,
    bulk,
    hidden,
    hide_y_axis,
    mark_modes,
    mark_truth,
    padded,
    point_to_ml,
    thinned,
    with_nearby,
)
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.priors import scale_prior
from bayes_linreg.plots.results import (
    Names,
    analysis_of,
    choose,
    ml_label,
    notes_on_weights,
    shown_ml,
    subtitle,
)
from bayes_linreg.plots.style import but
from bayes_linreg.plots.variables import (
    FEWEST_DIGITS,
    Variable,
    furthest_from_zero,
    is_solved,
    limited,
    names_of,
    variables,
)

MOST_PANELS = 12  # unless more are named
MOST_COLUMNS = 4  # of densities
TITLE_LETTERS = 80  # that fit across the figure
HEADROOM = 1.2  # times a density's peak, which leaves room for ML's mark above it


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
        for every ``beta[…]``. The default is the 12 weights that lie furthest from zero. For a
        solved model it is the rows of the printed table, less any long list of groups.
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
        shown = variables(result, names)
        remarks: list[str] = []
        if names is None:
            shown, remarks = _most_telling(page, shown)
        draw_densities(_density_panels(page, limited(shown)), shown)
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
        names = scales if names is None else names
        if is_solved(result):
            shown = limited(variables(result, names))
        else:
            everything = [variable for variable in variables(result) if variable.is_scale]
            shown = [everything[k] for k in choose(scales, names, kind="scale")]
        draw_densities(_density_panels(page, shown), shown)
        return page.finish("What the data say of the scales", subtitle(result))


def _most_telling(page: Page, everything: list[Variable]) -> tuple[list[Variable], list[str]]:
    """Choose the variables to draw where none were named, and return notes on the choice."""
    result = everything[0].result
    if result.data or page.has_one_panel:
        everything = [x for x in everything if not x.is_scale] or everything
    groups = list(dict.fromkeys(x.group for x in everything if x.group))
    single = [x for x in everything if not x.group]
    if len(everything) <= MOST_PANELS or not (groups and single):
        return furthest_from_zero(everything, MOST_PANELS)
    shown, notes = furthest_from_zero(single, MOST_PANELS)
    return shown, [
        *notes,
        f"plot_forest draws the groups' effects: {plain(', '.join(groups), 60)}.",
    ]


def _density_panels(page: Page, shown: list[Variable]) -> list[Axes]:
    count = len(shown)
    if count <= MOST_COLUMNS:
        return page.panels(3.8, count)
    columns = 3 if count in (5, 6, 9) else MOST_COLUMNS  # whichever leaves fewer empty cells
    row_height = 2.5 if any(x.is_scale for x in shown) else 1.9  # a scale has text below it
    return page.panels(row_height * math.ceil(count / columns), count, columns)


def draw_densities(axes: list[Axes], shown: list[Variable]) -> None:
    """Draw each variable's density on a panel of its own, under its name."""
    columns = min(MOST_COLUMNS, len(axes))
    titles = names_of(shown, TITLE_LETTERS // columns)
    for ax, variable, title in zip(axes, shown, titles, strict=True):
        set_up(ax, title=title)
        if variable.is_scale:
            draw_scale_density(ax, variable)
        else:
            set_up(ax, xlim=with_nearby(variable, bulk(variable, sds=3.5)))
            draw_weight_density(ax, variable)
        limit_ticks(ax, x=max(3, 8 // columns))


def draw_weight_density(ax: Axes, variable: Variable) -> None:
    """Draw a variable's draws and exact density, with the MAP and ML, within the limits set."""
    look = theme()
    result = variable.result
    left, right = ax.get_xbound()
    if variable.samples is not None:
        _draw_histogram(ax, variable.samples, result.draws_label)
    if variable.is_constant:
        set_up(ax, xlabel=f"always {number(variable.centre)}")
    elif variable.marginal:
        around_peak = variable.centre + variable.spread * np.linspace(-6, 6, 241)
        x = np.union1d(around_peak, np.linspace(left, right, 201))
        ax.plot(x, variable.marginal.pdf(x), color=look.posterior, label="exact posterior")
    peak = ax.dataLim.y1 if ax.has_data() else 1
    hide_y_axis(ax, top=HEADROOM * peak)

    across = ax.get_xaxis_transform()  # heights run from 0 to 1
    ax.axvline(variable.estimate.value, ymax=0.8, color=look.estimator(result.estimator), lw=1.3)
    mark_modes(ax, [variable], lambda value: (value, 0.12), transform=across)
    mark_truth(ax, [variable], lambda value: (value, 0.3), transform=across)
    if result.ml and left <= variable.ml <= right:
        pin = but(look.ml_mark | look.ml_line, markevery=[1], label=ml_label(result.ml))
        ax.plot([variable.ml, variable.ml], [0, 0.93], transform=across, **pin)
    elif np.isfinite(variable.ml):
        point_to_ml(ax, variable.ml, 0.93, ax.transAxes)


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


def draw_scale_density(ax: Axes, variable: Variable) -> None:
    """λ spans orders of magnitude, so its density is that of log λ, on a logarithmic axis."""
    look = theme()
    result = variable.result
    name = variable.name
    marginal = result.scales[name]
    samples = variable.samples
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
