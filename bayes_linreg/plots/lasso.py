"""Why the lasso's mode is sparse, and that its posterior is not."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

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
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import mark_modes, name_rows, padded
from bayes_linreg.plots.page import Colors, Page, Panels, set_up, theme
from bayes_linreg.plots.results import (
    Names,
    choose,
    ml_label,
    penalised,
    point_estimate,
    require_data,
    require_draws,
    subtitle,
    takes_fit,
    weight_unit,
)
from bayes_linreg.plots.style import but
from bayes_linreg.plots.variables import axis_labels, variables

MOST_ROWS = 14
SHAPES = {"lasso": regions.DIAMOND, "ridge": regions.CIRCLE}
CONSTRAINTS = {"lasso": "|w₁| + |w₂|", "ridge": "‖w‖"}


@takes_fit
def plot_constraints(
    report: Fit,
    *,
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
    """Draw where the likelihood's contours touch the lasso's diamond and ridge's circle.

    Each estimate has the least squared error within its region. Both priors have the fit's sd s,
    which sets the sizes of the regions.

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    ml : bool, default True
        Whether to mark ML at the centre of the contours.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes: for the lasso, and for ridge. Limits, titles and labels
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
        Unless the data have two columns, and σ and s are each one number.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> figure = blr.plot_constraints(blr.fit(blr.example("collinear")))
    >>> len(figure.axes)
    2
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors, ml=ml) as page:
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
        shown = [variables(fit)[j] for j in pair]
        scales = Scales(fit.noise_sd, fit.prior_sd)
        centre = fit.ml.weights[pair]
        modes = {
            "lasso": lasso(data, scales.l1_penalty)[pair],
            "ridge": ridge(data, scales.penalty)[pair],
        }
        bounds = {"lasso": np.abs(modes["lasso"]).sum(), "ridge": norms(modes["ridge"])}
        corner = np.full(2, max(bounds.values()))
        opposite_modes = [2 * centre - mode for mode in modes.values()]  # across the contours
        view = regions.view_of([corner, -corner, *opposite_modes], equal=True)
        M = regions.profile(data.factor, pair)
        likelihood = regions.likelihood(M, centre, scales.sigma, view)

        look = theme()
        for panel, (name, mode) in zip(page.panels(5.3, count=2), modes.items(), strict=True):
            regions.square_panel(panel, view, *axis_labels(shown))
            set_up(panel, title=f"{name}: {CONSTRAINTS[name]} ≤ {number(bounds[name])}")
            regions.shade(
                panel, [bounds[name] * SHAPES[name]], look.prior, "weights allowed", alpha=0.25
            )
            touching = float(norms(M @ (mode - centre))) / scales.sigma
            contours = [likelihood.outline(share * touching) for share in (1 / 3, 2 / 3, 1)]
            regions.shade(panel, contours, look.ml, "equal squared error", alpha=0.05, ls="--")
            if page.ml:
                panel.plot(*centre, label=ml_label(fit.ml), **look.ml_mark)
            panel.plot(*mode, label=name, **but(look.map_mark(name), ms=11))
            if fit.map is not None and fit.estimator == name:
                panel.plot(*fit.map[pair], label="PyMC's MAP", **but(look.pymc_mark, ms=18))
        priors = f"Laplace and Gaussian priors with sd s = {number(scales.s)}"
        noise = f"noise sd σ = {number(scales.sigma)}"
        heading = "A diamond has corners, where a weight is zero"
        return page.finish(heading, f"{priors};  {noise}", fit.ml.notes if page.ml else ())


def plot_sparsity(
    report: Fit,
    names: Names = None,
    *,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw the lasso's exact zeros beside draws from the posterior whose mode it is.

    Under a Laplace prior the mode is sparse, but no draw has a weight of exactly zero.

    Parameters
    ----------
    report : Report
        The result of `check` with ``prior="laplace"``.
    names : str or sequence of str, optional
        The weights to draw. The default is up to 14, of all sizes.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes: for the mode, and for the draws. Limits, titles and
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
        If the result has no draws, or its prior is not Laplace.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("collinear")
    >>> report = blr.check(data, prior="laplace", draws=20, tune=20, chains=1)
    >>> len(blr.plot_sparsity(report).axes)
    2
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors) as page:
        samples = require_draws(report).samples
        if report.estimator != "lasso":
            raise InputError('Only a Laplace prior gives zeros. Pass check(data, prior="laplace").')
        slopes = penalised(report.data)
        mode = point_estimate(report).weights
        draws = samples.reshape(-1, len(mode))

        remarks = []
        if names is None:
            # Of a long list take evenly spaced ranks, which keeps the share of zeros.
            by_size = sorted(slopes, key=lambda j: abs(mode[j]))
            index = sorted(by_size[:: -math.ceil(len(slopes) / MOST_ROWS)])
            if len(index) < len(slopes):
                remarks.append(f"{len(index)} of {len(slopes):,} weights, of all sizes.")
        else:
            index = choose(report.names, names)
        units = np.ones(len(index))
        x_label = weight_unit(report.data)
        if report.spread[index].max() > 10 * report.spread[index].min():
            units = np.abs(draws[:, index]).max(axis=0)
            x_label = "weight, over its largest draw"
        shown_mode = mode[index] / units
        shown_draws = draws[:, index] / units
        rows = np.arange(len(index))

        look = theme()
        left, right = page.panels(1.6 + 0.38 * len(index), count=2, sharex=True, sharey=True)
        for panel in left, right:
            name_rows(panel, labels(report.names, index))
            panel.axvline(0, **look.guide_line)
            set_up(panel, xlabel=x_label, xlim=padded([*shown_draws.flat, 0], 0.02))
            set_up(panel, ylim=(len(index) - 0.4, -0.7))
            limit_ticks(panel, x=6)

        zeros = np.sum(mode[slopes] == 0)
        set_up(left, title=f"mode: {zeros:,} of {counted(len(slopes), 'weight')} at zero")
        left.hlines(rows, 0, shown_mode, color=look.lasso, lw=3)
        weights = variables(report)
        mark_modes(left, [weights[j] for j in index], lambda values: (values / units, rows))
        for row in rows[shown_mode == 0]:
            text = left.annotate("exactly 0", (0, row), (1.1, 0), textcoords="offset fontsize")
            text.set(color=look.lasso, va="center", size="small")

        with_a_zero = np.sum((draws[:, slopes] == 0).any(axis=1))
        set_up(right, title=f"posterior: {with_a_zero:,} of {len(draws):,} draws have a zero")
        _draw_histograms(right, shown_draws)
        right.plot(shown_mode, rows, **look.map_mark("lasso"))
        return page.finish("The lasso is sparse; its posterior is not", subtitle(report), remarks)


def _draw_histograms(ax: Axes, draws: Array) -> None:
    """Draw a histogram in each row, for each column of draws. The y axis runs downwards."""
    for row, values in enumerate(draws.T):
        counts, edges = np.histogram(values, bins=40, range=padded(values, 0))
        base = row + 0.3
        tops = base - 0.85 * counts / counts.max()
        ax.stairs(tops, edges, baseline=base, fill=True, color=theme().draws, label="PyMC's draws")
