"""From the prior to the posterior, row by row."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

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
from bayes_linreg.plots.layout import WIDTH, limit_ticks
from bayes_linreg.plots.marks import mark_truth, padded
from bayes_linreg.plots.page import MOST_IN_A_SERIES, Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.results import (
    analysis_of,
    draw_posterior,
    require_data,
    subtitle,
    takes_fit,
    typical_noise,
)
from bayes_linreg.plots.variables import variables

BOTH_WEIGHTS = [0, 1]


@takes_fit
def plot_updates(
    report: Fit,
    *,
    rows: Sequence[int] | None = None,
    seed: int = 0,
    functions: int = 12,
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
    """Draw the posterior of two weights as the rows arrive.

    Each posterior is the prior for the next rows. It is drawn with the one before it, and with the
    likelihood of the rows between them. Where the model is a line, a second row of panels has the
    data so far, and lines drawn from each posterior.

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    rows : sequence of int, optional
        Up to six counts of first rows, which are drawn in rising order. 0 gives the prior. The
        default is the three smallest counts that have a posterior, and all the rows.
    seed : int, default 0
        The seed of the random draws.
    functions : int, default 12
        How many lines to draw from each posterior.
    probability : float, default 0.95
        The probability within the outer contours. The inner ones hold 0.5, or half of this if it
        is 0.6 or less.
    ml : bool, default True
        Whether to draw the likelihood of the new rows.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes for each count, and then, if you want the lines, one more
        for each. For a grid with a row for each count, pass ``axes.T``. Limits, titles and labels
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
        Unless there are exactly two weights, with a Gaussian prior.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("line"))
    >>> figure = blr.plot_updates(fit, rows=[0, 1, 20])
    >>> [ax.get_title() for ax in figure.axes[:3]]
    ['before any row', 'after 1 row', 'after 20 rows']
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        fit = require_data(report)
        data = fit.data
        rng = np.random.default_rng(whole(seed, "seed", least=0))
        functions = whole(functions, "functions", least=0)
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
        columns = len(counts)
        if page.guest and len(page.guest.axes) == columns:  # there is room only for the weights
            curves = None
        panel_rows = 2 if curves else 1
        row_height = min(3.4, WIDTH / columns + 0.35)
        axes = page.panels(panel_rows * row_height, panel_rows * columns, columns, sharey="row")

        _draw_regions(axes[:columns], fit, counts, posteriors, names)
        if curves:
            for panel, count, posterior in zip(axes[columns:], counts, posteriors, strict=True):
                source = fit if count == data.n_rows else analysis_of(posterior)
                lines = draw_posterior(source, max(functions, 1), rng).weights[:functions]
                _draw_lines(panel, fit, curves, count, lines)
        for k, panel in enumerate(axes):
            limit_ticks(panel, x=4, y=4)
            if k % columns and not page.guest:
                panel.set_ylabel("")

        remarks = [f"Contours enclose {regions.masses_in_words()}."]
        if curves and fit.samples is not None and counts[-1] == data.n_rows:
            remarks[0] += " The last panel's lines are PyMC's draws; the others are exact draws."
        if fit.assumptions.unknown:
            remarks.append(regions.NOT_GAUSSIAN)
        return page.finish("Each posterior is the prior for the next rows", subtitle(fit), remarks)


def _draw_lines(ax: Axes, fit: Fit, curves: Curves, count: int, weights: Array) -> None:
    """Draw the first `count` rows, and the line of each row of weights across the whole panel."""
    y = fit.data.y
    sigma = typical_noise(fit)
    set_up(ax, xlim=curves.grid[[0, -1]], ylim=padded([y - sigma, y + sigma], 0.15))
    regions.make_square(ax)
    across = Curves.of(fit.data, x_range=ax.get_xbound())
    across.show_data(ax, count)
    across.show_draws(ax, weights, "draws")


def _draw_regions(
    axes: list[Axes],
    fit: Fit,
    counts: list[int],
    posteriors: list[RegressionPosterior],
    names: list[str],
) -> None:
    """Draw each posterior with the one before it, and the likelihood of the rows between them."""
    pairs = [variables(analysis_of(posterior))[:2] for posterior in posteriors]
    outlines = [regions.posterior_region(pair).outlines for pair in pairs]
    view = regions.view_of([outer for _, outer in outlines], equal=not fit.data.intercept)
    prior_label = "prior: known so far"
    earlier_count = 0
    earlier_outer: list[Array] = []
    for ax, count, (inner, outer) in zip(axes, counts, outlines, strict=True):
        regions.square_panel(ax, view, *names)
        if count == 0:
            set_up(ax, title="before any row")
            regions.shade(ax, [inner, outer], theme().prior, prior_label, alpha=0.2)
        else:
            set_up(ax, title=f"after {counted(count, 'row')}")
            regions.shade(ax, earlier_outer, theme().prior, prior_label, alpha=0)
            if open_page().ml:
                new_rows = fit.data.subset(np.arange(earlier_count, count))
                _draw_likelihood(ax, new_rows, typical_noise(fit), view)
            regions.shade_posterior(ax, [inner, outer], "posterior", alpha=0.3)
        mark_truth(ax, variables(fit)[:2], lambda w: w, ms=13)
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
