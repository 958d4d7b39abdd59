"""How the weights shrink as the penalty grows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from scipy.optimize import isotonic_regression

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.lasso import largest_penalty, lasso
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.exact.ridge import ridge
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.fitting.result import Analysis, Fit
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.results import (
    Names,
    choose,
    largest,
    ml_label,
    penalised,
    point_estimate,
    require_data,
    subtitle,
    weight_unit,
)
from bayes_linreg.plots.style import but

MOST_NAMED = 12
MOST_CURVES = 200
PATH_POINTS = 200
NAME_HEIGHT = 0.058  # of the panel
TITLES = {"ridge": "Ridge shrinks weights towards zero", "lasso": "The lasso sets weights to zero"}
X_LABELS = {
    "ridge": {"penalty": "penalty λ", "dof": "effective degrees of freedom"},
    "lasso": {
        "penalty": "lasso penalty on ‖w‖₁",
        "dof": "degrees of freedom: weights that are not zero",
    },
}


class WeightPath(NamedTuple):
    """The weights at each of a rising series of penalties, so that it starts near ML."""

    x: Array  # the penalty, or the degrees of freedom
    weights: Array  # a row for each x
    fit_x: Array  # the x of the fit's own penalty; empty if there is no fit


def plot_path(
    source: Dataset | Fit,
    names: Names = None,
    *,
    estimator: str | None = None,
    against: str = "penalty",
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
    """Draw how the weights shrink as the penalty grows.

    Given a fit, the path follows its prior and marks its MAP. Where λ is unknown, its posterior is
    drawn along the foot. Each curve has the colour of its name, unless ``colors`` gives one for
    ``"posterior"`` or ``"lasso"``.

    Parameters
    ----------
    source : Dataset, Fit or Report
        The data, or the result of `fit` or `check`.
    names : str or sequence of str, optional
        The weights to draw. By default the 12 largest are named, and the rest are faint.
    estimator : {"ridge", "lasso"}, optional
        The default is that of the fit, or ridge.
    against : {"penalty", "dof"}, default "penalty"
        What the x axis shows: the penalty, or the effective degrees of freedom.
    probability : float, default 0.95
        The probability of the interval for λ, where λ is unknown.
    ml : bool, default True
        Whether to draw maximum likelihood (ML).
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes. Limits, titles and labels that you have set are kept.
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
        If no weight is penalised, or a name is unknown.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("diabetes").standardized())
    >>> blr.plot_path(fit, against="dof").axes[0].get_xlabel()
    'effective degrees of freedom'
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        fit = require_data(source) if isinstance(source, Analysis) else None
        data = fit.data if fit else dataset(source, "source")
        estimator = estimator or (fit.estimator if fit else "ridge")
        _check_options(data, estimator, against)
        if fit and fit.estimator != estimator:
            fit = None  # its MAP lies on another path
        is_plain = fit is None or fit.assumptions.prior.is_plain(data.columns)

        heading = TITLES[estimator]
        x_label = X_LABELS[estimator][against]
        if fit and not is_plain:
            path = _general_path(fit, against)
            heading = "Ridge shrinks weights towards the prior's mean"
            if against == "penalty":
                x_label = "penalty, as a multiple of the fit's own"
        elif estimator == "ridge":
            path = _ridge_path(data, _own_penalty(fit), against)
        else:
            path = _lasso_path(data, _own_penalty(fit), against)
        named, unnamed = _choose_curves(data, names, path)

        look = theme()
        panel = page.panel(max(5.2, 0.27 * len(named)))
        heights = padded([*path.weights[:, named].flat, 0])
        set_up(panel, xlabel=x_label, ylabel=weight_unit(data), ylim=heights)
        if against == "dof":
            set_up(panel, xlim=padded(path.x, 0.015))
            limit_ticks(panel, x=10, whole=True)
        else:
            panel.set_xscale("log")
            set_up(panel, xlim=np.exp(padded(np.log(path.x), 0.015)))
        panel.axhline(0, **look.guide_line)
        if unnamed:
            panel.plot(path.x, path.weights[:, unnamed], color=look.guide, lw=0.8, alpha=0.3)
        curves = _draw_curves(panel, path.x, path.weights[:, named], estimator)

        remarks = []
        if page.ml:
            remarks += _mark_ml(panel, data, path, named)
        if fit:
            _mark_fit(panel, fit, path.fit_x[0], named)
        if fit and is_plain and "penalty" in fit.scales:
            bottom, top = heights
            set_up(panel, ylim=(bottom - 0.2 * (top - bottom), top))  # a strip below the curves
            _draw_penalty_posterior(panel, data, fit.scales["penalty"], against)
            remarks.append("The posterior mean is an average of ridges, weighted by λ's posterior.")
        _name_curves(panel, curves, labels(data.names, named), on_left=against == "penalty")

        if unnamed:
            remarks.append(
                f"The {len(named)} largest of {len(data.columns.labels):,} weights are named."
            )
        lengths = norms(data.factor.R)
        if is_plain and lengths.max() > 10 * lengths[lengths > 0].min(initial=np.inf):
            remarks.append(
                "The columns' units differ widely: standardising puts them on one scale."
            )
        return page.finish(heading, subtitle(fit) if fit else "", remarks, unlisted=[estimator])


def _check_options(data: Dataset, estimator: str, against: str) -> None:
    estimators = list(X_LABELS)
    if estimator not in estimators:
        raise unknown("estimator", estimator, estimators)
    axes = list(X_LABELS[estimator])
    if against not in axes:
        raise unknown("value of against", against, axes)
    if not data.columns.labels:
        raise InputError("An intercept is not penalised, so it has no path. Add a column.")


def _at_own_scales(fit: Fit) -> Assumptions:
    """Fix the unknown scales at the mode or, if there is none, at their posterior medians."""
    mode = fit.reference.mode
    if mode:
        return fit.assumptions.given(mode.scales)
    return fit.assumptions.given({name: scale.quantile(0.5) for name, scale in fit.scales.items()})


def _own_penalty(fit: Fit | None) -> list[float]:
    """Return the penalty at which to mark the fit, in a list that is empty if there is no fit."""
    if fit is None:
        return []
    if fit.exact_map is None and "penalty" in fit.scales:
        return [float(fit.scales["penalty"].quantile(0.5))]
    scales = _at_own_scales(fit).scales
    return [scales.l1_penalty if fit.estimator == "lasso" else scales.penalty]


def _ridge_path(data: Dataset, own: list[float], against: str) -> WeightPath:
    penalties = np.union1d(spectrum(data.factor).penalty_grid(PATH_POINTS), own)
    if against == "penalty":
        return WeightPath(penalties, ridge(data, penalties), np.array(own))
    penalties = np.append(0.0, penalties)  # this axis has room for ML itself
    dof = _ridge_dof(data, penalties)
    return WeightPath(dof, ridge(data, penalties), dof[np.searchsorted(penalties, own)])


def _ridge_dof(data: Dataset, penalties: Array) -> Array:
    return spectrum(data.factor).shrinkage(penalties).sum(axis=1) + data.intercept


def _lasso_path(data: Dataset, own: list[float], against: str) -> WeightPath:
    end = largest_penalty(data.factor) or 1.0  # from here on, every weight is zero
    grid = np.geomspace(_smallest_lasso_penalty(data, end), 1.5 * end, PATH_POINTS)
    penalties = np.union1d(grid, [end, *own])
    weights = lasso(data, penalties)
    if against == "penalty":
        return WeightPath(penalties, weights, np.array(own))

    # Many penalties share a count. Take the least of them, unless the fit's own is among them.
    dof = np.count_nonzero(weights[:, data.columns.penalised], axis=1) + data.intercept
    counts, rows = np.unique(dof, return_index=True)
    own_rows = np.searchsorted(penalties, own)
    rows[np.searchsorted(counts, dof[own_rows])] = own_rows
    rows = rows[::-1]
    return WeightPath(dof[rows], weights[rows], dof[own_rows])


def _smallest_lasso_penalty(data: Dataset, end: float) -> float:
    """Return a penalty at which the path has come within 2% of ML, if ML is unique."""
    ml = maximum_likelihood(data)
    if not ml.unique:
        return end / 1000
    slopes = data.columns.penalised
    for decades in 2, 3, 4, 6, 9:
        penalty = end / 10**decades
        gaps = lasso(data, penalty) - ml.weights
        if np.abs(gaps[slopes]).max() <= 0.02 * np.abs(ml.weights[slopes]).max():
            break
    return penalty


def _general_path(fit: Fit, against: str) -> WeightPath:
    """Return the path of any Gaussian prior, as all of its penalty is multiplied by one number."""
    known = _at_own_scales(fit)
    if known.prior.flat.all():
        raise InputError("A flat prior has no penalty to vary. Pass fit.data for ridge's path.")

    def posterior_at(multiple: float) -> RegressionPosterior:
        prior = replace(known.prior, scale=known.scales.s / np.sqrt(multiple))
        return posterior_under(replace(known, prior=prior), fit.data.columns, fit.data.factor)

    # Cover the decades in which the degrees of freedom change, and the fit's own multiple of 1.
    decades = np.arange(-12, 13)
    dof = np.array([posterior_at(10.0**k).effective_dof for k in decades])
    changing = (dof < dof[0] - 0.01) & (dof > dof[-1] + 0.01)
    covered = np.append(decades[changing], 0)
    multiples = np.union1d(np.logspace(covered.min() - 1, covered.max() + 1, 80), [1.0])

    posteriors = [posterior_at(multiple) for multiple in multiples]
    x = multiples
    if against == "dof":
        x = np.array([posterior.effective_dof for posterior in posteriors])
    return WeightPath(x, np.array([posterior.mean for posterior in posteriors]), x[multiples == 1])


def _choose_curves(data: Dataset, names: Names, path: WeightPath) -> tuple[list[int], list[int]]:
    """Return the weights to draw with their names, and those to draw faintly behind them."""
    if names is not None:
        return choose(data.names, names), []
    slopes = penalised(data)
    sizes = np.abs(path.weights[:, slopes]).max(axis=0)
    named = largest(slopes, sizes, MOST_NAMED)
    return named, [j for j in largest(slopes, sizes, MOST_CURVES) if j not in named]


def _draw_curves(ax: Axes, x: Array, weights: Array, label: str) -> list[Line2D]:
    """Each curve has a colour of its own, unless the caller gave one for the estimator."""
    look = theme()
    colours = look.series
    role = "lasso" if label == "lasso" else "posterior"
    if role in (open_page().colors or {}):
        colours = (look.estimator(label),)
    ranks = weights[0].argsort().argsort()  # so that neighbours differ most
    curves = []
    for heights, rank in zip(weights.T, ranks, strict=True):
        curves += ax.plot(x, heights, color=colours[rank % len(colours)], lw=2, label=label)
    return curves


def _mark_ml(ax: Axes, data: Dataset, path: WeightPath, named: list[int]) -> list[str]:
    """Mark ML where the path starts, and return notes on it."""
    ml = maximum_likelihood(data)
    # Where ML is not unique, the lasso starts from another solution than the shortest.
    gap = np.abs(path.weights[0] - ml.weights)[named].max()
    if gap <= 0.03 * np.ptp(padded([*path.weights[:, named].flat, 0])):
        diamond = but(theme().ml_mark, ms=8, label=ml_label(ml))
        ax.plot(np.full(len(named), path.x[0]), ml.weights[named], **diamond)
    return [] if ml.unique else ["ML is not unique: many weights fit the data equally well."]


def _mark_fit(ax: Axes, fit: Fit, x: float, named: list[int]) -> None:
    """Mark the fit's own weights. The marks are small, and PyMC's rings lie under the curves."""
    look = theme()
    estimate = point_estimate(fit)
    xs = np.full(len(named), x)
    is_median = fit.exact_map is None and "penalty" in fit.scales
    label = "λ's median" if is_median else "the fit's penalty"
    ax.axvline(x, color=look.guide, lw=1.2, ls=":", zorder=1, label=label)
    dot = but(look.map_mark(fit.estimator), ms=6, mew=0.5)
    ax.plot(xs, estimate.weights[named], label=estimate.label, **dot)
    if fit.map is not None:
        ring = but(look.pymc_mark, ms=10, mew=0.9, zorder=1.5)
        ax.plot(xs, fit.map[named], label="PyMC's MAP", **ring)


def _draw_penalty_posterior(ax: Axes, data: Dataset, penalty: Marginal, against: str) -> None:
    """Draw λ's interval, and along the panel's foot its density in the axis's own variable."""
    tail = np.linspace(0.0005, 0.0095, 10)  # the tails are long, so they get closer levels
    levels = np.concatenate([tail, np.linspace(0.01, 0.99, 197), 1 - tail[::-1]])
    x = penalty.quantile(levels)
    ends = penalty.quantile(open_page().tails)
    density = penalty.pdf(x) * x  # of log λ
    if against == "dof":
        found = spectrum(data.factor)
        # Divide by |d dof / d log λ|.
        density /= np.sum(found.shrinkage(x) * found.one_minus_shrinkage(x), axis=1)
        x = _ridge_dof(data, x)
        ends = _ridge_dof(data, ends)

    colour = theme().posterior
    label = f"{open_page().percent} for λ"
    ax.axvspan(ends[0], ends[1], color=colour, alpha=0.08, lw=0, label=label)
    heights = 0.16 * density / density.max()
    across = ax.get_xaxis_transform()
    ax.fill_between(
        x, heights, color=colour, alpha=0.5, lw=0, label="λ's posterior", transform=across
    )


def _name_curves(ax: Axes, curves: list[Line2D], names: list[str], on_left: bool) -> None:
    """Write the names beside the starts of their curves, on the side where ML is."""
    side = "right" if on_left else "left"  # of a name, which faces its curve
    name_x = -0.03 if on_left else 1.03
    if on_left:  # the names take the place of the y axis
        ax.yaxis.set(ticks_position="right", label_position="right")
        ax.spines["left"].set_visible(False)
        ax.spines["right"].set_visible(True)

    starts = np.array([_first_in_view(ax, np.asarray(curve.get_xydata())) for curve in curves])
    bottom, top = ax.get_ylim()
    heights = _spread_apart((starts[:, 1] - bottom) / (top - bottom))
    line = {"arrowstyle": "-", "color": theme().guide, "lw": 0.7, "shrinkB": 5}
    line["relpos"] = (float(on_left), 0.5)
    for curve, name, start, height in zip(curves, names, starts, heights, strict=True):
        text = ax.annotate(name, start, (name_x, height), textcoords=ax.transAxes, arrowprops=line)
        text.set(ha=side, va="center", color=curve.get_color())
        text.set_fontsize(0.93 * float(text.get_fontsize()))


def _first_in_view(ax: Axes, points: Array) -> Array:
    """The caller's limits may cut off the start of a curve, and its name with it."""
    low, high = np.transpose([ax.get_xbound(), ax.get_ybound()])
    in_view = ((low <= points) & (points <= high)).all(axis=1)
    return points[in_view.argmax()]


def _spread_apart(heights: Array) -> Array:
    """Move heights between 0 and 1 by as little as leaves room for a name at each.

    Taking away the room that the names below need leaves only the condition that the heights
    rise, and the nearest rising heights are an isotonic regression.
    """
    order = np.argsort(heights)
    room_below = min(NAME_HEIGHT, 1 / len(heights)) * np.arange(len(heights))
    rising = isotonic_regression(heights[order] - room_below).x
    rising = rising.clip(0.02, max(0.02, 0.98 - room_below[-1]))
    moved = np.empty(len(heights))
    moved[order] = rising + room_below
    return moved
