"""From the prior to the posterior, row by row."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bayes_linreg.data.validation import Array, whole
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots import regions
from bayes_linreg.plots.curves import Curves, after, fewest_rows, row_counts
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.layout import WIDTH
from bayes_linreg.plots.marks import mark_truth, padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.results import Results, typical_noise, with_data

LINES = 12


@plot
def plot_updates(
    page: Page, report: Fit, *, rows: Sequence[int] | None = None, seed: int = 0
) -> Figure:
    """The posterior of two weights after each number of `rows`, as the prior for the next.

    Where the model is a line, lines drawn from each posterior stand below it.
    """
    results, fit = with_data(report)
    data, first, look = fit.data, fewest_rows(fit), theme()
    rng = np.random.default_rng(whole(seed, "seed", least=0))
    if len(fit.names) != 2:
        raise InputError(
            f"This plot needs exactly 2 weights, and the data have {len(fit.names):,}. "
            "For curves, use plot_predictive with rows=."
        )
    default = np.minimum([first, first + 1, first + 2, data.n_rows], data.n_rows)
    counts = sorted(set(row_counts(fit, default if rows is None else rows)))
    steps = [after(fit, count) for count in counts]
    outlines = [regions.posterior_outlines(step, [0, 1]) for step in steps]
    view = regions.view_of([outer for _, outer in outlines], not data.intercept)
    curves, names = Curves.of_powers(data), labels(fit.names, [0, 1], 16)
    if curves and (data.intercept or (curves.X[:, 0] == 1).all()):
        names = ["intercept", "slope"]

    levels, columns = 2 if curves else 1, len(counts)
    height = levels * min(3.4, WIDTH / columns + 0.35)
    axes = page.panels(height, levels * columns, columns, sharey="row")
    for k, (ax, count) in enumerate(zip(axes[:columns], counts, strict=True)):
        regions.frame(ax, view, names[0], "" if k else names[1])
        ax.locator_params(nbins=4)
        ax.set_title(f"after {counted(count, 'row')}" if count else "before any row")
        if k or not count:
            known = outlines[k - 1][-1:] if k else outlines[0]
            regions.shade(ax, known, look.prior, "prior: known so far", 0 if k else 0.2)
        if count:
            _likelihood(ax, fit, np.arange(counts[k - 1] if k else 0, count), view)
            regions.shade(ax, outlines[k], look.posterior, "posterior", 0.3)
        mark_truth(ax, results, lambda w: w, ms=13)

    if curves:
        sigma = typical_noise(fit)
        for k, (ax, count, step) in enumerate(zip(axes[columns:], counts, steps, strict=True)):
            curves.scatter(ax, count)
            source = results if count == data.n_rows else Results.of(step)
            curves.draws(ax, source.draw(LINES, rng)[0], "draws")
            ax.set(ylim=padded([data.y - sigma, data.y + sigma], 0.15), box_aspect=1)
            ax.set_ylabel("" if k else ax.get_ylabel())
            ax.locator_params(nbins=4)
    notes = ["Outer contours enclose 95%, and inner ones 50%."]
    if curves and fit.samples is not None and counts[-1] == data.n_rows:
        notes[0] += " The last panel's lines are PyMC's draws; the others are exact draws."
    if fit.assumptions.unknown:
        notes.append(regions.NOT_GAUSSIAN)
    return page.finish("Each posterior is the prior for the next rows", results.setting, notes)


def _likelihood(ax: Axes, fit: Fit, rows: NDArray[np.intp], view: Array) -> None:
    new = fit.data.subset(rows)
    if (M := regions.profile(new.factor, [0, 1])).any():
        outer = regions.likelihood(M, maximum_likelihood(new).weights, typical_noise(fit), view)
        label = "likelihood of the new rows"
        regions.shade(ax, outer.outlines()[-1:], theme().ml, label, 0.12, ls="--")
