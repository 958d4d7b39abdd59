"""Why the lasso's mode is sparse, and that its posterior is not."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from bayes_linreg.assumptions import Scales
from bayes_linreg.data.factor import norms
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.lasso import lasso
from bayes_linreg.exact.ridge import ridge
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots import regions
from bayes_linreg.plots.labels import labels, number
from bayes_linreg.plots.marks import mark_modes, padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.priors import is_plain_ridge
from bayes_linreg.plots.results import choose, penalised, with_data, with_draws
from bayes_linreg.plots.style import but


@plot
def plot_constraints(page: Page, report: Fit) -> Figure:
    """Where the likelihood's contours first touch the lasso's diamond and ridge's circle.

    The data need two columns. Both priors have the fit's sd, which sets the regions' sizes.
    """
    results, fit = with_data(report)
    data, look, sigma, s = fit.data, theme(), fit.noise_sd, fit.prior_sd
    if sigma is None or s is None or not is_plain_ridge(fit):
        raise InputError(
            "This plot needs one number for each of noise_sd and prior_sd, and no more."
        )
    if len(data.columns.labels) != 2:
        raise InputError(
            f"This plot needs exactly 2 columns, and the data have {len(data.columns.labels):,}. "
            "Build a Dataset from two of them."
        )
    pair, penalty = list(penalised(data)), Scales(sigma, s).l1_penalty
    modes = {"lasso": lasso(data, penalty)[pair], "ridge": ridge(data, (sigma / s) ** 2)[pair]}
    sizes = {"lasso": np.abs(modes["lasso"]).sum(), "ridge": norms(modes["ridge"])}
    ml, reach = fit.ml.weights[pair], max(sizes.values()) * np.ones(2)
    view = regions.view_of([reach, -reach, *(2 * ml - mode for mode in modes.values())], equal=True)
    M = regions.profile(data.factor, pair)
    likelihood = regions.likelihood(M, ml, sigma, view)

    shapes = (regions.DIAMOND, "lasso: |w₁| + |w₂| ≤ {}"), (regions.CIRCLE, "ridge: ‖w‖ ≤ {}")
    for ax, name, (shape, title) in zip(page.panels(5.3, 2, 2), modes, shapes, strict=True):
        regions.frame(ax, view, *results.axis_labels(pair))
        ax.set_title(title.format(number(sizes[name])))
        regions.shade(ax, [sizes[name] * shape], look.prior, "weights allowed", 0.25)
        touching = float(norms(M @ (modes[name] - ml))) / sigma
        contours = [likelihood.outline(share * touching) for share in (1 / 3, 2 / 3, 1)]
        regions.shade(ax, contours, look.ml, "equal squared error", 0.05, ls="--")
        ax.plot(*ml, label="ML", **look.ml_mark)
        ax.plot(*modes[name], label=name, **but(look.map_mark(name), ms=11))
        if fit.map is not None and fit.estimator == name:
            ax.plot(*fit.map[pair], label="PyMC's MAP", **but(look.pymc_mark, ms=18))
    subtitle = f"Laplace and Gaussian priors with sd s = {number(s)};  noise sd σ = {number(sigma)}"
    return page.finish("A diamond has corners, where a weight is zero", subtitle, fit.ml.notes)


@plot
def plot_sparsity(page: Page, report: Fit, names: Sequence[str] | None = None) -> Figure:
    """The lasso's exact zeros, beside PyMC's draws from the posterior of which it is the mode."""
    results, samples = with_draws(report)
    if results.estimator != "lasso":
        raise InputError('Only a Laplace prior gives zeros. Pass check(data, prior="laplace").')
    slopes, exact, look = np.array(penalised(report.data)), results.estimate[0], theme()
    draws, count, notes = np.vstack(list(samples)), len(slopes), []
    # Of a long list take evenly spaced ranks, which keeps the share of zeros.
    ranked = slopes[np.argsort(np.abs(exact[slopes]), kind="stable")]
    spaced = np.isin(range(len(report.names)), ranked[:: -count // 14])
    index = choose(report.names, names, spaced.astype(float), most=int(spaced.sum()))
    if names is None and len(index) < count:
        notes.append(f"{len(index)} of {count:,} weights, of all sizes.")
    unit, sd = np.ones(len(index)), report.spread[index]
    if unequal := sd.max() > 10 * sd.min():
        unit = np.abs(draws[:, index]).max(axis=0)
    rows, mode = np.arange(len(index)), exact[index] / unit

    left, right = page.panels(1.6 + 0.38 * len(index), 2, 2, sharex=True, sharey=True)
    left.set(ylim=(len(index) - 0.4, -0.7), xlim=padded([*(draws[:, index] / unit).flat, 0], 0.02))
    left.set_yticks(rows, labels(report.names, index), size="medium")
    left.hlines(rows, 0, mode, look.lasso, lw=3)
    mark_modes(left, results, lambda w: (w[index] / unit, rows))
    for row, values in enumerate((draws[:, index] / unit).T):
        heights, edges = np.histogram(values, np.linspace(*padded(values, 0), 41))
        base, label = row + 0.3, "PyMC's draws"
        tops = base - 0.85 * heights / heights.max()
        right.stairs(tops, edges, baseline=base, fill=True, color=look.draws, label=label)
        if mode[row] == 0:
            note = left.annotate("exactly 0", (0, row), (1.1, 0), textcoords="offset fontsize")
            note.set(color=look.lasso, va="center", size="small")
    right.plot(mode, rows, **look.map_mark("lasso"))
    for ax in left, right:
        ax.axvline(0, **look.guide_line)
        ax.set_xlabel("weight, over its largest draw" if unequal else "weight")
        ax.tick_params(axis="y", length=0)
        ax.locator_params(axis="x", nbins=6)
        ax.spines["left"].set_visible(False)
    zeros = np.sum(exact[slopes] == 0)
    left.set_title(f"mode: {zeros:,} of {counted(count, 'weight')} at zero")
    sparse = np.sum((draws[:, slopes] == 0).any(axis=1))
    right.set_title(f"posterior: {sparse:,} of {len(draws):,} draws have a zero")
    return page.finish("The lasso is sparse; its posterior is not", results.setting, notes)
