"""From the prior to the posterior, row by row."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, whole
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots import regions
from bayes_linreg.plots.curves import Curves
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.layout import WIDTH
from bayes_linreg.plots.marks import mark_truth, padded
from bayes_linreg.plots.page import MOST_IN_A_SERIES, Page, plot, theme
from bayes_linreg.plots.results import (
    analysis_of,
    draw_posterior,
    require_data,
    subtitle,
    typical_noise,
)

LINES = 12  # drawn from each posterior
BOTH_WEIGHTS = [0, 1]


@plot
def plot_updates(
    page: Page, report: Fit, *, rows: Sequence[int] | None = None, seed: int = 0
) -> Figure:
    """Draw the posterior of two weights after each number of `rows`, as the prior for the next.

    Where the model is a line, lines drawn from each posterior stand below it.
    """
    fit = require_data(report)
    data = fit.data
    rng = np.random.default_rng(whole(seed, "seed", least=0))
    if len(fit.names) != 2:
        raise InputError(
            f"This plot needs exactly 2 weights, and the data have {len(fit.names):,}. "
            "For curves, use plot_predictive with rows=."
        )
    if rows is None:
        first = _fewest_rows(fit)
        rows = [min(count, data.n_rows) for count in (first, first + 1, first + 2, data.n_rows)]
    counts = sorted(set(row_counts(fit, rows)))
    posteriors = [posterior_after(fit, count) for count in counts]

    curves = Curves.of_polynomial(data)
    names = labels(fit.names, BOTH_WEIGHTS, 16)
    if curves and (data.intercept or (curves.X[:, 0] == 1).all()):
        names = ["intercept", "slope"]
    panel_rows = 2 if curves else 1
    columns = len(counts)
    row_height = min(3.4, WIDTH / columns + 0.35)
    axes = page.panels(panel_rows * row_height, panel_rows * columns, columns, sharey="row")

    _draw_regions(axes[:columns], fit, counts, posteriors, names)
    for ax in axes[:columns]:
        mark_truth(ax, fit, lambda w: w, ms=13)
    if curves:
        sigma = typical_noise(fit)
        for ax, count, posterior in zip(axes[columns:], counts, posteriors, strict=True):
            source = fit if count == data.n_rows else analysis_of(posterior)
            curves.show_data(ax, count)
            curves.show_draws(ax, draw_posterior(source, LINES, rng).weights, "draws")
            ax.set(ylim=padded([data.y - sigma, data.y + sigma], 0.15), box_aspect=1)
    for k, ax in enumerate(axes):
        ax.locator_params(nbins=4)
        if k % columns:
            ax.set_ylabel("")

    notes = ["Outer contours enclose 95%, and inner ones 50%."]
    if curves and fit.samples is not None and counts[-1] == data.n_rows:
        notes[0] += " The last panel's lines are PyMC's draws; the others are exact draws."
    if fit.assumptions.unknown:
        notes.append(regions.NOT_GAUSSIAN)
    return page.finish("Each posterior is the prior for the next rows", subtitle(fit), notes)


def _draw_regions(
    axes: list[Axes],
    fit: Fit,
    counts: list[int],
    posteriors: list[RegressionPosterior],
    names: list[str],
) -> None:
    """Draw each posterior with the one before it, and the likelihood of the rows between them."""
    outlines = [regions.posterior_outlines(posterior, BOTH_WEIGHTS) for posterior in posteriors]
    view = regions.view_of([outer for _, outer in outlines], equal=not fit.data.intercept)
    prior_label = "prior: known so far"
    earlier_count = 0
    earlier_outer: list[Array] = []
    for ax, count, (inner, outer) in zip(axes, counts, outlines, strict=True):
        regions.square_panel(ax, view, *names)
        if count == 0:
            ax.set_title("before any row")
            regions.shade(ax, [inner, outer], theme().prior, prior_label, alpha=0.2)
        else:
            ax.set_title(f"after {counted(count, 'row')}")
            regions.shade(ax, earlier_outer, theme().prior, prior_label, alpha=0)
            new_rows = fit.data.subset(np.arange(earlier_count, count))
            _draw_likelihood(ax, new_rows, typical_noise(fit), view)
            regions.shade_posterior(ax, [inner, outer], "posterior", alpha=0.3)
        earlier_count = count
        earlier_outer = [outer]


def _draw_likelihood(ax: Axes, new_rows: Dataset, noise_sd: float, view: Array) -> None:
    M = regions.profile(new_rows.factor, BOTH_WEIGHTS)
    if M.any():
        ml = maximum_likelihood(new_rows).weights
        _, outer = regions.likelihood(M, ml, noise_sd, view).outlines()
        regions.shade(ax, [outer], theme().ml, "likelihood of the new rows", alpha=0.12, ls="--")


def row_counts(fit: Fit, rows: Iterable[int] | int) -> list[int]:
    """Check the numbers of rows after which the user wants to see the posterior."""
    if fit.posterior is None:
        raise InputError('Only a Gaussian prior can be updated exactly. Use prior="normal".')
    if not isinstance(rows, Iterable):
        rows = [rows]
    counts = [whole(count, "Each of rows", least=_fewest_rows(fit)) for count in rows]
    if not 0 < len(counts) <= MOST_IN_A_SERIES or max(counts) > fit.data.n_rows:
        raise InputError(f"rows must be one to six counts, none over {fit.data.n_rows:,}.")
    return counts


def _fewest_rows(fit: Fit) -> int:
    """Each flat weight or improper scale needs rows before there is a distribution to draw."""
    if fit.posterior is None:
        return 0
    improper = [prior for prior in fit.assumptions.unknown.values() if not prior.proper]
    return min(fit.assumptions.gaussian.n_flat + 2 * len(improper), fit.data.n_rows)


def posterior_after(fit: Fit, count: int) -> RegressionPosterior:
    """Return the posterior that the first `count` rows give."""
    data = fit.data
    data.rows("Showing the first rows")  # this refuses data whose rows were not kept
    if fit.posterior and count == data.n_rows:
        return fit.posterior
    return posterior_under(fit.assumptions, data.columns, data.factor_of(np.arange(count)))
