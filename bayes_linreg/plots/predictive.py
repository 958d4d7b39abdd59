"""What the posterior predicts, beside the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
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
from bayes_linreg.plots.labels import plain
from bayes_linreg.plots.marks import Limits, hide_y_axis, padded, thinned
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.results import (
    NO_CLOSED_FORM,
    analysis_of,
    can_draw,
    draw_posterior,
    point_estimate,
    require_data,
    subtitle,
    typical_noise,
)
from bayes_linreg.plots.updates import posterior_after, row_counts

REPLICATES = 40  # data sets that a predictive check simulates
MOST_SIMULATED_ROWS = 2000
DRAWS_FOR_BANDS = 4000  # where the posterior has no closed form
IN_VIEW = [0.1, 0.9]  # quantiles of a curve's heights: its wild ends may leave the panel


class PredictiveDensity(NamedTuple):
    x: Array
    height: Array


@plot
def plot_predictive(
    page: Page,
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
) -> Figure:
    """Draw 95% bands for the function and for a new observation, sampled functions, and ML's curve.

    Lines and polynomials need no more. Otherwise give `x` and `basis`, with X = basis(x).
    `rows`, such as (1, 2, 4, 25), draws a panel for each number of first rows. `truth` is the
    true function of x, or the true weights. `functions` is how many to sample, and may be 0.
    """
    fit = require_data(report)
    data = fit.data
    curves = Curves.of(data, x, basis, x_range)
    counts = [data.n_rows] if rows is None else row_counts(fit, rows)
    functions = whole(functions, "functions", least=0)
    bands = flag(bands, "bands")
    seed = whole(seed, "seed", least=0)
    steps = [fit if n == data.n_rows else analysis_of(posterior_after(fit, n)) for n in counts]

    axes = page.series(4.8, len(counts), sharex=True)
    notes: list[str] = []
    heights = [data.y]
    for ax, count, step in zip(axes, counts, steps, strict=True):
        curves.show_data(ax, count, truth)
        heights += _draw_predictions(ax, curves, fit, step, functions, bands, seed)
        if count:
            ml = step.ml or maximum_likelihood(data.subset(np.arange(count)))
            if ml.unique or rows is None:
                curves.show_ml(ax, ml.weights, zorder=4)
                notes += ml.notes
            else:
                notes.append("ML is left out where it is not unique.")
        if rows is not None:
            ax.set_title(f"after {counted(count, 'row')}" if count else "the prior")
        if len(axes) > 1:
            ax.label_outer()
    axes[0].set_ylim(padded(np.concatenate(heights), 0.12))
    if bands:
        notes += _notes_on_bands(fit)
    return page.finish("What the posterior predicts", subtitle(fit), notes)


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
    if isinstance(step.posterior, RegressionPosterior):
        every = 3 if step.scales else 1  # a mixture's quantiles are slow, so it gets fewer points
        grid = curves.grid[::every]
        prediction = step.posterior.predict_design(curves.X[::every])
        low, high = prediction.interval(noise=False)
        noisy_low, noisy_high = prediction.interval()
    else:
        grid = curves.grid
        values = curves.at(draw_posterior(step, DRAWS_FOR_BANDS, rng).weights)
        noisy = values + rng.normal(0, typical_noise(fit), (len(values), 1))
        low, high = np.quantile(values, [0.025, 0.975], axis=0)
        noisy_low, noisy_high = np.quantile(noisy, [0.025, 0.975], axis=0)

    look = theme()
    ax.fill_between(
        grid, low, high, color=look.posterior, alpha=0.2, lw=0, label="95% for the function"
    )
    ax.fill_between(grid, noisy_low, low, color=look.noise, alpha=0.2, lw=0, label="95% with noise")
    ax.fill_between(grid, high, noisy_high, color=look.noise, alpha=0.2, lw=0)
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


@plot
def plot_fit(
    page: Page,
    report: Fit,
    *,
    x: ArrayLike | None = None,
    basis: Function | None = None,
    truth: Truth = None,
    x_range: Limits | None = None,
) -> Figure:
    """Draw the data with their curve, or observed against fitted values; and the residuals.

    The arguments are those of `plot_predictive`. A given `ax` gets the first panel.
    """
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
        curves.show_ml(main, fit.ml.weights, zorder=6)
        main.set(title="the data and the fit", ylim=padded(np.concatenate([y, *heights]), 0.1))
        notes = [*fit.ml.notes, *_notes_on_bands(fit)]
    else:
        limits = padded([fitted, y])
        target = plain(data.target)
        main.set(xlim=limits, ylim=limits, title="observed against fitted")
        main.set(xlabel=f"fitted {target}", ylabel=f"observed {target}")
        main.plot(limits, limits, color=theme().estimator(fit.estimator), label="a perfect fit")
        dots(main, fitted, y)
        notes = [f"Fitted values are those of the {estimate.name}."]
    if len(axes) > 1:
        _draw_residuals(axes[1], fit, curves.x if curves else fitted, y - fitted)
        axes[1].set_xlabel(main.get_xlabel())
    if data.n_rows > MOST_POINTS:
        notes.append(f"The dots are an even sample of the {data.n_rows:,} rows, and the extremes.")
    return page.finish("The fit and its residuals", subtitle(fit), notes)


def _draw_residuals(ax: Axes, fit: Fit, x: Array, residuals: Array) -> None:
    look = theme()
    sigma = typical_noise(fit)
    ax.set(title="residuals should show no pattern", ylabel="observed − fitted")
    if fit.data.row_weights is not None:
        residuals = residuals * np.sqrt(fit.data.row_weights)
        ax.set_ylabel("residual × √row weight")
    ax.axhspan(-2 * sigma, 2 * sigma, color=look.noise, alpha=0.2, lw=0, label="± 2σ")
    ax.axhline(0, color=look.estimator(fit.estimator), lw=1.5)
    dots(ax, x, residuals)
    ax.set_ylim(padded([*residuals, -2.5 * sigma, 2.5 * sigma]))


@plot
def plot_predictive_check(page: Page, report: Fit, which: str = "both", *, seed: int = 0) -> Figure:
    """Draw the distribution of y, beside that of data sets simulated from the model at the same X.

    `which` is "prior", "posterior" or "both". A given `ax` takes one of the first two.
    """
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
    for ax, (source, draws) in zip(axes, sources.items(), strict=True):
        noise_sds = np.reshape(draws.scales.get("noise_sd", sigma), (-1, 1))
        noise = noise_sds * rng.normal(size=(REPLICATES, len(design)))
        if data.row_weights is not None:
            noise /= np.sqrt(data.row_weights[rows])
        _draw_replicates(ax, source, y[rows], draws.weights @ design.T + noise, sigma)
        ax.set(title=f"{source} predictive check", xlabel=plain(data.target))

    notes = [f"Each thin curve is the density of y in one of {REPLICATES} simulated data sets."]
    if "prior" in sources and priors.flat_weights(fit).any():
        notes.append(
            "The intercept's prior is flat, so the prior's data are given the observed mean."
        )
    return page.finish("Could the model have made these data?", subtitle(fit), notes)


def _draw_replicates(ax: Axes, source: str, y: Array, simulated: Array, noise_sd: float) -> None:
    look = theme()
    colour = look.prior if source == "prior" else look.draws
    observed = _kernel_density(y, noise_sd)
    replicates = [_kernel_density(values, noise_sd) for values in simulated]
    for density in replicates:
        ax.plot(*density, color=colour, lw=1, alpha=0.55, label=f"simulated from the {source}")
    ax.plot(*observed, color=look.ink, lw=2.8, label="observed")

    # A few very narrow or very distant replicates may leave the panel.
    peaks = [density.height.max() for density in (observed, *replicates)]
    hide_y_axis(ax, top=1.1 * max(observed.height.max(), np.quantile(peaks, 0.9)))
    ax.set_xlim(padded([*np.quantile(simulated, [0.01, 0.99]), observed.x[0], observed.x[-1]]))


def _kernel_density(values: Array, fallback_sd: float) -> PredictiveDensity:
    """Smooth the values by Scott's rule. If all are equal, the fallback serves as their sd."""
    bandwidth = (values.std() or fallback_sd) * len(values) ** -0.2
    x = np.linspace(values.min() - 3 * bandwidth, values.max() + 3 * bandwidth, 200)
    return PredictiveDensity(x, stats.norm.pdf(x[:, None], values, bandwidth).mean(axis=1))
