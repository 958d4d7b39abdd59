"""Why the lasso's mode is sparse, and that its posterior is not."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_linreg.assumptions import Scales
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.lasso import lasso
from bayes_linreg.exact.ridge import ridge
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots import regions
from bayes_linreg.plots.labels import labels, number
from bayes_linreg.plots.marks import mark_modes, name_rows, padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.results import (
    Names,
    axis_labels,
    choose,
    penalised,
    point_estimate,
    require_data,
    require_draws,
    subtitle,
)
from bayes_linreg.plots.style import but

MOST_ROWS = 14
SHAPES = {"lasso": regions.DIAMOND, "ridge": regions.CIRCLE}
CONSTRAINTS = {"lasso": "|w₁| + |w₂|", "ridge": "‖w‖"}


@plot
def plot_constraints(page: Page, report: Fit) -> Figure:
    """Draw where the likelihood's contours first touch the lasso's diamond and ridge's circle.

    The data need two columns. Both priors have the fit's sd, which sets the regions' sizes.
    """
    fit = require_data(report)
    data = fit.data
    if (
        fit.noise_sd is None
        or fit.prior_sd is None
        or not fit.assumptions.prior.is_plain(data.columns)
    ):
        raise InputError(
            "This plot needs one number for each of noise_sd and prior_sd, and no more."
        )
    pair = penalised(data)
    if len(pair) != 2:
        raise InputError(
            f"This plot needs exactly 2 columns, and the data have {len(pair):,}. "
            "Build a Dataset from two of them."
        )
    scales = Scales(fit.noise_sd, fit.prior_sd)
    ml = fit.ml.weights[pair]
    modes = {
        "lasso": lasso(data, scales.l1_penalty)[pair],
        "ridge": ridge(data, scales.penalty)[pair],
    }
    bounds = {"lasso": np.abs(modes["lasso"]).sum(), "ridge": norms(modes["ridge"])}
    corner = np.full(2, max(bounds.values()))
    opposite_modes = [2 * ml - mode for mode in modes.values()]  # on the far side of the contours
    view = regions.view_of([corner, -corner, *opposite_modes], equal=True)
    M = regions.profile(data.factor, pair)
    likelihood = regions.likelihood(M, ml, scales.sigma, view)

    look = theme()
    for ax, (name, mode) in zip(page.panels(5.3, count=2), modes.items(), strict=True):
        regions.square_panel(ax, view, *axis_labels(fit, pair))
        ax.set_title(f"{name}: {CONSTRAINTS[name]} ≤ {number(bounds[name])}")
        regions.shade(ax, [bounds[name] * SHAPES[name]], look.prior, "weights allowed", alpha=0.25)
        touching = float(norms(M @ (mode - ml))) / scales.sigma
        contours = [likelihood.outline(share * touching) for share in (1 / 3, 2 / 3, 1)]
        regions.shade(ax, contours, look.ml, "equal squared error", alpha=0.05, ls="--")
        ax.plot(*ml, label="ML", **look.ml_mark)
        ax.plot(*mode, label=name, **but(look.map_mark(name), ms=11))
        if fit.map is not None and fit.estimator == name:
            ax.plot(*fit.map[pair], label="PyMC's MAP", **but(look.pymc_mark, ms=18))
    priors = f"Laplace and Gaussian priors with sd s = {number(scales.s)}"
    noise = f"noise sd σ = {number(scales.sigma)}"
    title = "A diamond has corners, where a weight is zero"
    return page.finish(title, f"{priors};  {noise}", fit.ml.notes)


@plot
def plot_sparsity(page: Page, report: Fit, names: Names = None) -> Figure:
    """Draw the lasso's exact zeros, beside PyMC's draws from the posterior whose mode it is."""
    samples = require_draws(report).samples
    if report.estimator != "lasso":
        raise InputError('Only a Laplace prior gives zeros. Pass check(data, prior="laplace").')
    slopes = penalised(report.data)
    mode = point_estimate(report).weights
    draws = samples.reshape(-1, len(mode))

    notes = []
    if names is None:
        # Of a long list take evenly spaced ranks, which keeps the share of zeros.
        by_size = sorted(slopes, key=lambda j: abs(mode[j]))
        index = sorted(by_size[:: -math.ceil(len(slopes) / MOST_ROWS)])
        if len(index) < len(slopes):
            notes.append(f"{len(index)} of {len(slopes):,} weights, of all sizes.")
    else:
        index = choose(report.names, names, mode, MOST_ROWS)
    units = np.ones(len(index))
    x_label = "weight"
    if report.spread[index].max() > 10 * report.spread[index].min():
        units = np.abs(draws[:, index]).max(axis=0)
        x_label = "weight, over its largest draw"
    shown_mode = mode[index] / units
    shown_draws = draws[:, index] / units
    rows = np.arange(len(index))

    look = theme()
    left, right = page.panels(1.6 + 0.38 * len(index), count=2, sharex=True, sharey=True)
    left.set(ylim=(len(index) - 0.4, -0.7), xlim=padded([*shown_draws.flat, 0], 0.02))
    for ax in left, right:
        name_rows(ax, labels(report.names, index))
        ax.axvline(0, **look.guide_line)
        ax.set_xlabel(x_label)
        ax.locator_params(axis="x", nbins=6)

    zeros = np.sum(mode[slopes] == 0)
    left.set_title(f"mode: {zeros:,} of {counted(len(slopes), 'weight')} at zero")
    left.hlines(rows, 0, shown_mode, look.lasso, lw=3)
    mark_modes(left, report, lambda w: (w[index] / units, rows))
    for row in rows[shown_mode == 0]:
        text = left.annotate("exactly 0", (0, row), (1.1, 0), textcoords="offset fontsize")
        text.set(color=look.lasso, va="center", size="small")

    with_a_zero = np.sum((draws[:, slopes] == 0).any(axis=1))
    right.set_title(f"posterior: {with_a_zero:,} of {len(draws):,} draws have a zero")
    _draw_histograms(right, shown_draws)
    right.plot(shown_mode, rows, **look.map_mark("lasso"))
    return page.finish("The lasso is sparse; its posterior is not", subtitle(report), notes)


def _draw_histograms(ax: Axes, draws: Array) -> None:
    """Draw a histogram in each row, for each column of draws. The y axis runs downwards."""
    for row, values in enumerate(draws.T):
        counts, edges = np.histogram(values, bins=40, range=padded(values, 0))
        base = row + 0.3
        tops = base - 0.85 * counts / counts.max()
        ax.stairs(tops, edges, baseline=base, fill=True, color=theme().draws, label="PyMC's draws")
