"""What the posterior predicts, beside the data."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from bayes_linreg.data.validation import Array, flag, whole
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots import priors
from bayes_linreg.plots.curves import MOST_POINTS, Curves, after, dots, row_counts
from bayes_linreg.plots.labels import plain
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.results import NO_CLOSED_FORM, Results, typical_noise, with_data

Function = Callable[[Array], Any]
REPLICATES = 40
ENDS = 0.025, 0.975


@plot
def plot_predictive(
    page: Page,
    report: Fit,
    *,
    x: Any = None,
    basis: Function | None = None,
    rows: Sequence[int] | None = None,
    seed: int = 0,
    truth: Any = None,
    x_range: tuple[float, float] | None = None,
    functions: int = 8,
    bands: bool = True,
) -> Figure:
    """95% bands for the function and for a new observation, sampled functions, and ML's curve.

    Lines and polynomials need no more. Otherwise give `x` and `basis`, with X = basis(x).
    `rows`, such as (1, 2, 4, 25), draws a panel for each number of first rows. `truth` is the
    true function of x, or the true weights. `functions` is how many to sample, and may be 0.
    """
    results, fit = with_data(report)
    curves = Curves.of(fit.data, x, basis, x_range)
    counts = [fit.data.n_rows] if rows is None else row_counts(fit, rows)
    shown = whole(functions, "functions", least=0), flag(bands, "bands"), whole(seed, "seed", 0)
    steps = [results if n == fit.data.n_rows else Results.of(after(fit, n)) for n in counts]
    columns = 2 if len(counts) == 4 else min(3, len(counts))
    height = 4.8 if len(counts) == columns else 6.2
    axes = page.panels(height, len(counts), columns, sharex=True, sharey=True)
    notes, heights = list[str](), [fit.data.y]
    for ax, count, step in zip(axes, counts, steps, strict=True):
        curves.scatter(ax, count, truth)
        heights += _predictions(ax, curves, fit, step, *shown)
        if count:
            ml = (
                fit.ml if step is results else maximum_likelihood(fit.data.subset(np.arange(count)))
            )
            if ml.unique or rows is None:
                ax.plot(curves.grid, curves.at(ml.weights), label="ML", zorder=4, **theme().ml_line)
                notes += ml.notes
            else:
                notes.append("ML is left out where it is not unique.")
        if rows is not None:
            ax.set_title(f"after {counted(count, 'row')}" if count else "the prior")
        if len(axes) > 1:
            ax.label_outer()
    axes[0].set_ylim(padded(np.concatenate(heights), 0.12))
    notes += _about_bands(results, fit) if bands else []
    return page.finish("What the posterior predicts", results.setting, notes)


@plot
def plot_fit(
    page: Page,
    report: Fit,
    *,
    x: Any = None,
    basis: Function | None = None,
    truth: Any = None,
    x_range: tuple[float, float] | None = None,
) -> Figure:
    """The data with their curve or, with several inputs, observed against fitted; and residuals.

    The arguments are those of `plot_predictive`. A given `ax` gets the first panel.
    """
    results, fit = with_data(report)
    data, look, (weights, estimate) = fit.data, theme(), results.estimate
    X, y = data.rows("Drawing the data")
    fitted, target = data.columns.with_ones(X) @ weights, plain(data.target)
    along_x = callable(truth) or any(given is not None for given in (x, basis, x_range))
    curves = Curves.of(data, x, basis, x_range) if along_x else Curves.of_powers(data)
    count = 1 if page.ax else 2
    ax, *others = page.panels(4.6, count, count)
    if curves:
        curves.scatter(ax, data.n_rows, truth)
        heights = _predictions(ax, curves, fit, results, functions=0, bands=True, seed=0)
        ax.plot(curves.grid, curves.at(fit.ml.weights), label="ML", zorder=6, **look.ml_line)
        ax.set(title="the data and the fit", ylim=padded(np.concatenate([y, *heights]), 0.1))
        notes = [*fit.ml.notes, *_about_bands(results, fit)]
    else:
        view = padded([fitted, y])
        ax.set(xlim=view, ylim=view, title="observed against fitted")
        ax.set(xlabel=f"fitted {target}", ylabel=f"observed {target}")
        ax.plot(view, view, color=look.estimator(fit.estimator), label="a perfect fit")
        dots(ax, fitted, y)
        notes = [f"Fitted values are those of the {estimate.partition(' = ')[0]}."]
    for ax in others:
        weighted, sigma = data.row_weights is not None, typical_noise(fit)
        residuals = (y - fitted) * np.sqrt(1 if data.row_weights is None else data.row_weights)
        ax.axhspan(-2 * sigma, 2 * sigma, color=look.noise, alpha=0.2, lw=0, label="± 2σ")
        ax.axhline(0, color=look.estimator(fit.estimator), lw=1.5)
        dots(ax, curves.x if curves else fitted, residuals)
        ax.set(
            title="residuals should show no pattern",
            ylim=padded([*residuals, -2.5 * sigma, 2.5 * sigma]),
        )
        ax.set_xlabel(plain(curves.name) if curves else f"fitted {target}")
        ax.set_ylabel("residual × √row weight" if weighted else "observed − fitted")
    if data.n_rows > MOST_POINTS:
        notes.append(f"The dots are an even sample of the {data.n_rows:,} rows, and the extremes.")
    return page.finish("The fit and its residuals", results.setting, notes)


@plot
def plot_predictive_check(page: Page, report: Fit, which: str = "both", *, seed: int = 0) -> Figure:
    """The distribution of y, beside that of data sets simulated from the model at the same X.

    `which` is "prior", "posterior" or "both". A given `ax` takes one of the first two.
    """
    results, fit = with_data(report)
    if which not in (kinds := ["prior", "posterior", "both"]):
        raise unknown("value of which", which, kinds)
    if which == "both" and page.ax:
        raise InputError('ax= holds one panel. Choose which="prior" or which="posterior".')
    data, look, rng = fit.data, theme(), np.random.default_rng(whole(seed, "seed", least=0))
    some = slice(0, None, -(-data.n_rows // 2000))
    X, y = (values[some] for values in data.rows("A predictive check"))
    unit = 1.0 if data.row_weights is None else data.row_weights[some] ** -0.5
    drawn = {}
    if which != "posterior":
        drawn["prior"] = priors.draw_prior(fit, REPLICATES, rng)
    if which != "prior":
        weights, scales, _ = results.draw(REPLICATES, rng)
        drawn["posterior"] = (
            weights,
            np.broadcast_to(scales.get("noise_sd", typical_noise(fit)), REPLICATES),
        )

    axes = page.panels(4.2, len(drawn), len(drawn))
    for ax, (kind, (weights, sigma)) in zip(axes, drawn.items(), strict=True):
        noise = sigma[:, None] * unit * rng.normal(size=(REPLICATES, len(y)))
        simulated = weights @ data.columns.with_ones(X).T + noise
        colour = look.prior if kind == "prior" else look.draws
        curves = [_smoothed(values, typical_noise(fit)) for values in (y, *simulated)]
        for curve in curves[1:]:
            ax.plot(*curve, color=colour, lw=1, alpha=0.55, label=f"simulated from the {kind}")
        ax.plot(*curves[0], color=look.ink, lw=2.8, label="observed")
        peak = max(curves[0][1].max(), np.quantile([height.max() for _, height in curves], 0.9))
        ends = [*np.quantile(simulated, [0.01, 0.99]), *curves[0][0][[0, -1]]]
        ax.set(xlim=padded(ends), ylim=(0, 1.1 * peak), yticks=[])
        ax.set(title=f"{kind} predictive check", xlabel=plain(data.target))
        ax.spines["left"].set_visible(False)
    notes = [f"Each thin curve is the density of y in one of {REPLICATES} simulated data sets."]
    if "prior" in drawn and priors.flat_weights(fit).any():
        notes.append(
            "The intercept's prior is flat, so the prior's data are given the observed mean."
        )
    return page.finish("Could the model have made these data?", results.setting, notes)


def _smoothed(values: Array, fallback: float) -> tuple[Array, Array]:
    """A kernel density by Scott's rule. Values that are all equal get the fallback's width."""
    width = (values.std() or fallback) * len(values) ** -0.2
    grid = np.linspace(values.min() - 3 * width, values.max() + 3 * width, 200)
    return grid, stats.norm.pdf(grid[:, None], values, width).mean(axis=1)


def _predictions(
    ax: Axes, curves: Curves, fit: Fit, step: Results, functions: int, bands: bool, seed: int
) -> list[Array]:
    """Draw the bands, sampled functions and the MAP; return the heights that the view needs."""
    look, rng, heights = theme(), np.random.default_rng(seed), []
    can_draw = step.posterior is not None or step.samples is not None
    if bands and can_draw:
        # A mixture's quantiles are found by iteration, so it gets fewer points.
        some = slice(0, None, 3 if fit.assumptions.unknown else 1)
        if isinstance(step.posterior, RegressionPosterior):
            prediction = step.posterior.predict_design(curves.X[some])
            function, observed = prediction.interval(noise=False), prediction.interval()
        else:
            values = curves.at(step.draw(4000, rng)[0])
            noisy = values + rng.normal(0, typical_noise(fit), (len(values), 1))
            function, observed = (tuple(np.quantile(f, ENDS, axis=0)) for f in (values, noisy))
        band = partial(ax.fill_between, curves.grid[some], alpha=0.2, lw=0)
        band(*function, color=look.posterior, label="95% for the function")
        band(observed[0], function[0], color=look.noise, label="95% with noise")
        band(function[1], observed[1], color=look.noise)
        heights += [np.quantile(end, [0.1, 0.9]) for end in observed]
    if functions and can_draw:
        weights, _, label = step.draw(functions, rng)
        curves.draws(ax, weights, label)
        heights += [] if bands else [np.quantile(curves.at(weights), [0.02, 0.98])]
    weights, label = step.estimate
    label = label if step.mode is None else f"MAP = {fit.estimator}"
    line = curves.at(weights)
    ax.plot(curves.grid, line, color=look.estimator(fit.estimator), lw=2.8, zorder=5, label=label)
    return [*heights, np.quantile(line, [0.1, 0.9])]


def _about_bands(results: Results, fit: Fit) -> list[str]:
    notes = (
        [] if fit.data.row_weights is None else ["The noise shown is that of a row of weight 1."]
    )
    if results.posterior is None:
        notes.append(NO_CLOSED_FORM if fit.samples is None else "The bands come from PyMC's draws.")
    return notes
