"""What the posterior predicts, beside the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import ArrayLike
from scipy import stats

from bayes_linreg.data.validation import Array, flag, whole
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.result import Analysis, Fit
from bayes_linreg.plots import priors
from bayes_linreg.plots.curves import MOST_POINTS, Curves, Function, Truth, dots
from bayes_linreg.plots.guest import Limits
from bayes_linreg.plots.labels import plain
from bayes_linreg.plots.marks import hide_y_axis, padded, thinned
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.results import (
    NO_CLOSED_FORM,
    analysis_of,
    can_draw,
    draw_posterior,
    point_estimate,
    require_data,
    subtitle,
    takes_fit,
    typical_noise,
)
from bayes_linreg.plots.style import Look, but
from bayes_linreg.plots.updates import posterior_after, row_counts

REPLICATES = 40  # data sets that a predictive check simulates
MOST_SIMULATED_ROWS = 2000
DRAWS_FOR_BANDS = 4000  # where the posterior has no closed form
IN_VIEW = [0.1, 0.9]  # quantiles of a curve's heights: its wild ends may leave the panel


class PredictiveDensity(NamedTuple):
    x: Array
    height: Array


@takes_fit
def plot_predictive(
    report: Fit,
    *,
    x: ArrayLike | None = None,
    basis: Function | None = None,
    rows: Sequence[int] | None = None,
    seed: int = 0,
    truth: Truth = None,
    x_range: Limits | None = None,
    functions: int = 8,
    bands: bool = True,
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
    """Draw what the posterior predicts along one input.

    The inner band is for the function φ(x)ᵀw, whose variance is φᵀSφ. The outer band is for a new
    observation, and adds σ². Thin curves are functions drawn from the posterior.

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    x : array_like, optional
        The input of each row. Lines and polynomials need neither this nor ``basis``.
    basis : callable, optional
        The function that made the columns, so that X = ``basis(x)`` before any standardising.
    rows : sequence of int, optional
        Up to six counts, such as ``(1, 2, 4, 25)``. Each gets a panel with the posterior after
        that many of the first rows.
    seed : int, default 0
        The seed of the random draws.
    truth : callable or array_like, optional
        The true function of x, or the true weights. The default is the data's ``true_weights``.
    x_range : tuple of float, optional
        The ends of the curves. By default they reach a little beyond the data.
    functions : int, default 8
        How many functions to draw from the posterior. It may be 0.
    bands : bool, default True
        Whether to draw the bands.
    probability : float, default 0.95
        The probability within the bands. 0.6827 gives ±1 sd of a Gaussian.
    ml : bool, default True
        Whether to draw the curve of maximum likelihood (ML).
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes, or one for each of ``rows``. Limits, titles and labels
        that you have set are kept.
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
        If the columns are neither powers of one input nor ``basis(x)``.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("polynomial"))
    >>> figure = blr.plot_predictive(fit, rows=[2, 8], probability=0.68, ml=False)
    >>> [ax.get_title() for ax in figure.axes]
    ['after 2 rows', 'after 8 rows']
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        fit = require_data(report)
        data = fit.data
        curves = Curves.of(data, x, basis, x_range)
        counts = [data.n_rows] if rows is None else row_counts(fit, rows)
        functions = whole(functions, "functions", least=0)
        bands = flag(bands, "bands")
        seed = whole(seed, "seed", least=0)
        steps = [fit if n == data.n_rows else analysis_of(posterior_after(fit, n)) for n in counts]

        axes = page.series(4.8, len(counts), sharex=True)
        remarks: list[str] = []
        heights = [data.y]
        for panel, count, step in zip(axes, counts, steps, strict=True):
            curves.show_data(panel, count, truth)
            heights += _draw_predictions(panel, curves, fit, step, functions, bands, seed)
            if count and page.ml:
                found = step.ml or maximum_likelihood(data.subset(np.arange(count)))
                if found.unique or rows is None:
                    curves.show_ml(panel, found, zorder=4)
                    remarks += found.notes
                else:
                    remarks.append("ML is left out where it is not unique.")
            if rows is not None:
                set_up(panel, title=f"after {counted(count, 'row')}" if count else "the prior")
        for panel in axes:
            set_up(panel, ylim=padded(np.concatenate(heights), 0.12))
        page.label_outer(axes)
        if bands:
            remarks += _notes_on_bands(fit)
        return page.finish("What the posterior predicts", subtitle(fit), remarks)


def _draw_predictions(
    ax: Axes, curves: Curves, fit: Fit, step: Analysis, functions: int, bands: bool, seed: int
) -> list[Array]:
    """Draw the bands, sampled functions and the MAP, and return the heights to keep in view."""
    rng = np.random.default_rng(seed)
    heights = []
    if bands and can_draw(step):
        heights += _draw_bands(ax, curves, fit, step, rng)
    if functions and can_draw(step):
        draws = draw_posterior(step, functions, rng)
        curves.show_draws(ax, draws.weights, draws.label)
        if not bands:
            heights.append(np.quantile(curves.at(draws.weights), [0.02, 0.98]))

    estimate = point_estimate(step)
    line = curves.at(estimate.weights)
    label = estimate.label if step.exact_map is None else f"MAP = {fit.estimator}"
    ax.plot(
        curves.grid, line, color=theme().estimator(fit.estimator), lw=2.8, zorder=5, label=label
    )
    return [*heights, np.quantile(line, IN_VIEW)]


def _draw_bands(
    ax: Axes, curves: Curves, fit: Fit, step: Analysis, rng: np.random.Generator
) -> list[Array]:
    """Draw the bands without and with noise, and return the heights to keep in view."""
    page = open_page()
    if isinstance(step.posterior, RegressionPosterior):
        every = 3 if step.scales else 1  # a mixture's quantiles are slow, so it gets fewer points
        grid = curves.grid[::every]
        prediction = step.posterior.predict_design(curves.X[::every])
        low, high = prediction.interval(page.probability, noise=False)
        noisy_low, noisy_high = prediction.interval(page.probability)
    else:
        grid = curves.grid
        values = curves.at(draw_posterior(step, DRAWS_FOR_BANDS, rng).weights)
        noisy = values + rng.normal(0, typical_noise(fit), (len(values), 1))
        low, high = np.quantile(values, page.tails, axis=0)
        noisy_low, noisy_high = np.quantile(noisy, page.tails, axis=0)

    look = theme()
    function: Look = {"color": look.posterior, "alpha": 0.2, "lw": 0}
    noise = but(function, color=look.noise)
    ax.fill_between(grid, low, high, label=f"{page.percent} for the function", **function)
    ax.fill_between(grid, noisy_low, low, label=f"{page.percent} with noise", **noise)
    ax.fill_between(grid, high, noisy_high, **noise)
    return [np.quantile(noisy_low, IN_VIEW), np.quantile(noisy_high, IN_VIEW)]


def _notes_on_bands(fit: Fit) -> list[str]:
    notes = []
    if fit.data.row_weights is not None:
        notes.append("The noise shown is that of a row of weight 1.")
    if not can_draw(fit):
        notes.append(NO_CLOSED_FORM)
    elif fit.posterior is None:
        notes.append("The bands come from PyMC's draws.")
    return notes


@takes_fit
def plot_fit(
    report: Fit,
    *,
    x: ArrayLike | None = None,
    basis: Function | None = None,
    truth: Truth = None,
    x_range: Limits | None = None,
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
    """Draw the data with the fit, and the residuals.

    With one input, the first panel has the data and their curve. With several, it has each
    observed value against its fitted value.

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    x : array_like, optional
        The input of each row. Lines and polynomials need neither this nor ``basis``.
    basis : callable, optional
        The function that made the columns, so that X = ``basis(x)`` before any standardising.
    truth : callable or array_like, optional
        The true function of x, or the true weights. The default is the data's ``true_weights``.
    x_range : tuple of float, optional
        The ends of the curves. By default they reach a little beyond the data.
    probability : float, default 0.95
        The probability within the bands, around the curve and around zero.
    ml : bool, default True
        Whether to draw the curve of maximum likelihood (ML).
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes get both panels, and one gets the first. Limits, titles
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
        If the data did not keep their rows, or X is not ``basis(x)``.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("line"))
    >>> [ax.get_title() for ax in blr.plot_fit(fit).axes]
    ['the data and the fit', 'residuals should show no pattern']
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        fit = require_data(report)
        data = fit.data
        X, y = data.rows("Drawing the data")
        estimate = point_estimate(fit)
        fitted = data.columns.with_ones(X) @ estimate.weights
        wants_curves = callable(truth) or any(given is not None for given in (x, basis, x_range))
        curves = Curves.of(data, x, basis, x_range) if wants_curves else Curves.of_polynomial(data)

        axes = page.panels(4.6, count=1 if page.has_one_panel else 2)
        main = axes[0]
        if curves:
            curves.show_data(main, data.n_rows, truth)
            heights = _draw_predictions(main, curves, fit, fit, functions=0, bands=True, seed=0)
            remarks = _notes_on_bands(fit)
            if page.ml:
                curves.show_ml(main, fit.ml, zorder=6)
                remarks += fit.ml.notes
            set_up(
                main, title="the data and the fit", ylim=padded(np.concatenate([y, *heights]), 0.1)
            )
        else:
            limits = padded([fitted, y])
            target = plain(data.target)
            set_up(main, xlim=limits, ylim=limits, title="observed against fitted")
            set_up(main, xlabel=f"fitted {target}", ylabel=f"observed {target}")
            main.plot(limits, limits, color=theme().estimator(fit.estimator), label="a perfect fit")
            dots(main, fitted, y)
            remarks = [f"Fitted values are those of the {estimate.name}."]
        if len(axes) > 1:
            _draw_residuals(axes[1], fit, curves.x if curves else fitted, y - fitted)
            set_up(axes[1], xlabel=main.get_xlabel())
        if data.n_rows > MOST_POINTS:
            remarks.append(
                f"The dots are an even sample of the {data.n_rows:,} rows, and the extremes."
            )
        return page.finish("The fit and its residuals", subtitle(fit), remarks)


def _draw_residuals(ax: Axes, fit: Fit, x: Array, residuals: Array) -> None:
    look = theme()
    sigma = typical_noise(fit)
    set_up(ax, title="residuals should show no pattern", ylabel="observed − fitted")
    if fit.data.row_weights is not None:
        residuals = residuals * np.sqrt(fit.data.row_weights)
        set_up(ax, ylabel="residual × √row weight")
    page = open_page()
    low, high = stats.norm.ppf(page.tails, scale=sigma)
    ax.axhspan(low, high, color=look.noise, alpha=0.2, lw=0, label=f"{page.percent} of the noise")
    ax.axhline(0, color=look.estimator(fit.estimator), lw=1.5)
    dots(ax, x, residuals)
    set_up(ax, xlim=padded(x), ylim=padded([*residuals, 1.25 * low, 1.25 * high]))


def plot_predictive_check(
    report: Fit,
    which: str = "both",
    *,
    seed: int = 0,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw the distribution of y beside that of data simulated from the model.

    Each of 40 data sets has the observed X, weights drawn from the prior or the posterior, and
    fresh noise. If the model suits the data, the observed curve looks like one of the others.

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    which : {"both", "prior", "posterior"}, default "both"
        Where the weights are drawn from.
    seed : int, default 0
        The seed of the random draws.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes for ``"both"``, and otherwise one. Limits, titles and
        labels that you have set are kept.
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
        If the prior is asked for and is improper. A flat intercept is allowed.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("line"))
    >>> blr.plot_predictive_check(fit, "prior").axes[0].get_title()
    'prior predictive check'
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors) as page:
        fit = require_data(report)
        data = fit.data
        choices = ["prior", "posterior", "both"]
        if which not in choices:
            raise unknown("value of which", which, choices)
        if which == "both" and page.has_one_panel:
            raise InputError('ax= holds one panel. Choose which="prior" or which="posterior".')
        rng = np.random.default_rng(whole(seed, "seed", least=0))
        X, y = data.rows("A predictive check")
        rows = thinned(data.n_rows, MOST_SIMULATED_ROWS)
        design = data.columns.with_ones(X[rows])
        sigma = typical_noise(fit)

        sources = {}
        if which != "posterior":
            sources["prior"] = priors.draw_prior(fit, REPLICATES, rng)
        if which != "prior":
            sources["posterior"] = draw_posterior(fit, REPLICATES, rng)
        axes = page.panels(4.2, len(sources))
        for panel, (source, draws) in zip(axes, sources.items(), strict=True):
            noise_sds = np.reshape(draws.scales.get("noise_sd", sigma), (-1, 1))
            noise = noise_sds * rng.normal(size=(REPLICATES, len(design)))
            if data.row_weights is not None:
                noise /= np.sqrt(data.row_weights[rows])
            _draw_replicates(panel, source, y[rows], draws.weights @ design.T + noise, sigma)
            set_up(panel, title=f"{source} predictive check", xlabel=plain(data.target))

        remarks = [
            f"Each thin curve is the density of y in one of {REPLICATES} simulated data sets."
        ]
        if "prior" in sources and priors.flat_weights(fit).any():
            remarks.append(
                "The intercept's prior is flat, so the prior's data are given the observed mean."
            )
        return page.finish("Could the model have made these data?", subtitle(fit), remarks)


def _draw_replicates(ax: Axes, source: str, y: Array, simulated: Array, noise_sd: float) -> None:
    look = theme()
    colour = look.prior if source == "prior" else look.draws
    observed = _kernel_density(y, noise_sd)
    replicates = [_kernel_density(values, noise_sd) for values in simulated]
    for density in replicates:
        ax.plot(*density, color=colour, lw=1, alpha=0.55, label=f"simulated from the {source}")
    ax.plot(*observed, color=look.data, lw=2.8, label="observed")

    # A few very narrow or very distant replicates may leave the panel.
    peaks = [density.height.max() for density in (observed, *replicates)]
    highest = min(max(peaks), 1.3 * np.quantile(peaks, 0.9))
    hide_y_axis(ax, top=1.05 * max(observed.height.max(), highest))
    set_up(ax, xlim=padded([*np.quantile(simulated, [0.01, 0.99]), *observed.x[[0, -1]]]))


def _kernel_density(values: Array, fallback_sd: float) -> PredictiveDensity:
    """Smooth the values by Scott's rule. If all are equal, the fallback serves as their sd."""
    bandwidth = (values.std() or fallback_sd) * len(values) ** -0.2
    x = np.linspace(values.min() - 3 * bandwidth, values.max() + 3 * bandwidth, 200)
    return PredictiveDensity(x, stats.norm.pdf(x[:, None], values, bandwidth).mean(axis=1))
