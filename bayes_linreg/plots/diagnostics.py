"""Did the sampler do its job? Its chains against one another, and against the exact posterior."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.typing import ColorType
from numpy.typing import NDArray
from scipy.special import ndtri

from bayes_linreg.checks.report import Report
from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import Aesthetic, arviz_plot, hidden, padded, thinned
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.pair import draw_close_up
from bayes_linreg.plots.posterior import draw_densities
from bayes_linreg.plots.regions import masses_in_words, posterior_outlines
from bayes_linreg.plots.results import Names, choose, require_draws

MOST_CHAINS = 8  # in a legend, or in a small trace
RANKED_DRAWS = 100  # from each chain
QUANTILE_DRAWS = 1000  # from all the chains together
MOST_CORRELATED = 200  # weights, among which the worst pair is sought
TAIL = 1e-7  # its normal quantile is 5.2, so a draw far out stays within the panel


def plot_diagnostics(
    report: Report,
    names: Names = None,
    *,
    probability: float = 0.99,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw each chain's trace, and how far its ranks are from uniform.

    Chains that have mixed cover the same ground, and their ranks stay within the band.

    Parameters
    ----------
    report : Report
        The result of `check`, `check_model` or `check_draws`.
    names : str or sequence of str, optional
        The variables to draw. The default is the four on which the chains disagree most.
    probability : float, default 0.99
        The probability that a chain which has mixed stays within the band.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes for each variable: its trace, and then its ranks. Limits,
        titles and labels that you have set are kept.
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
        If the result has no draws, or a name is unknown.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> post = blr.fit(blr.example("line")).posterior
    >>> report = blr.check_draws(post.sample(400).reshape(2, 200, 2), post)
    >>> len(blr.plot_diagnostics(report).axes)
    4
    """
    page = Page(ax, figure, title, size, legend, notes, mathtext, colors, probability=probability)
    with page:
        report = require_draws(report)
        known, samples = _weights_and_scales(report)
        n_chains, n_draws, n_variables = samples.shape
        ranks = _ranks(samples.reshape(-1, n_variables)).reshape(samples.shape)
        index = choose(known, names, np.ptp(ranks.mean(axis=1), axis=0), most=4)
        height = max(3, 0.9 + 1.25 * len(index))
        axes = page.panels(height, 2 * len(index), columns=2, width_ratios=[3, 2])
        trace_axes = axes[::2]
        rank_axes = axes[1::2]

        colours = _chain_colours(n_chains)
        by_chain = {
            "color": Aesthetic("chain", colours),
            "overlay": Aesthetic("chain", range(n_chains)),
        }
        diverging = _divergences(report)
        visuals = hidden("title", "xlabel", "ticklabels")
        visuals["trace"] = {"width": 0.6, "alpha": 0.8}
        visuals["divergence"] = {"color": theme().ink, "size": 90}
        arviz_plot("trace", samples[..., index], trace_axes, by_chain, diverging, visuals=visuals)
        remarks = [_draw_ranks(rank_axes, samples[..., index], by_chain)]

        texts = labels(known, index, 18)
        for trace, rank, j, text in zip(trace_axes, rank_axes, index, texts, strict=True):
            set_up(trace, xlim=(0, n_draws), ylim=padded(samples[..., j]))
            set_up(trace, ylabel=text)
            set_up(rank, xlim=(0, 1))
            for panel in trace, rank:
                limit_ticks(panel, y=3)
            if not page.guest:
                trace.set_ylabel(text, rotation=0, ha="right", va="center", labelpad=12)
                trace.tick_params(labelbottom=j == index[-1])
                rank.tick_params(labelbottom=j == index[-1])
        if not page.guest:
            trace_axes[0].figure.align_ylabels(trace_axes)
        set_up(trace_axes[0], title="traces should overlap, with no drift")
        set_up(trace_axes[-1], xlabel="draw")
        set_up(rank_axes[0], title="ranks should stay in the band")
        set_up(rank_axes[-1], xlabel="fractional rank")
        for chain, colour in enumerate(colours[:MOST_CHAINS]):  # for the legend
            trace_axes[0].plot([], [], color=colour, lw=3, label=f"chain {chain}")

        subtitle = _chains_and_draws(samples)
        if diverging is not None:
            subtitle += f";  {counted(int(diverging.sum()), 'divergence')}"
            if diverging.any():
                subtitle += ", ticked below"
        if names is None and len(index) < n_variables:
            count = f"{len(index)} of {n_variables:,}"
            remarks.append(f"These are the {count} on which the chains disagree most.")
        return page.finish("Did the sampler mix?", subtitle, remarks)


def _divergences(report: Report) -> NDArray[np.bool_] | None:
    """Return which draws diverged. That is known only if we ran the sampler ourselves."""
    if report.draws is None or "sample_stats" not in report.draws:
        return None
    return np.asarray(report.draws["sample_stats"]["diverging"])


def _draw_ranks(axes: Sequence[Axes], samples: Array, by_chain: dict[str, Aesthetic]) -> str:
    """Have ArviZ draw the ranks, and return a note on how to read them."""
    n_chains, n_draws, _ = samples.shape
    if n_chains < 2 or n_draws < 10:
        return "Comparing ranks needs at least 2 chains of 10 draws."
    # The band assumes independent draws, and thinning brings them close to that.
    samples = samples[:, thinned(n_draws, RANKED_DRAWS)]
    page = open_page()
    band: dict[str, Any] = {"method": "envelope", "envelope_prob": page.probability, "thin": False}
    if version("arviz-plots").startswith("0."):
        band = {"ci_prob": page.probability}
    # Ask for one chain's band: ArviZ's joint band holds anything at 2 chains, and little at 8.
    band["stats"] = {"ecdf_pit": {"n_chains": 1}}
    visuals = hidden("title", "xlabel", "remove_axis")
    visuals["ecdf_lines"] = {"width": 1.6}
    visuals["credible_interval"] = {"color": theme().ink, "alpha": 0.1}
    arviz_plot("rank", samples, axes, by_chain, visuals=visuals, **band)
    return (
        "Right: how far the distribution of each chain's ranks is from uniform, on "
        f"{samples.shape[1]} evenly spaced draws, in a {page.percent} band."
    )


def plot_draws(
    result: Report,
    names: Names = None,
    *,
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
    """Draw a sampler's draws against the exact posterior.

    The top row has histograms on the exact densities, and the pair of weights whose correlation
    agrees least. The bottom row has quantile plots, on which right draws follow the line, and the
    trace of the variable that agrees least.

    Parameters
    ----------
    result : Report
        The result of `check`, `check_model` or `check_draws`.
    names : str or sequence of str, optional
        Up to five variables. The default is the three that are furthest from their exact marginals.
    probability : float, default 0.95
        The probability within the outer contour of the pair.
    ml : bool, default True
        Whether to mark maximum likelihood (ML), if the result has it.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two rows of Axes, each with one more than there are variables.
        Limits, titles and labels that you have set are kept.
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
        If the result has no draws or no exact posterior, or a name is unknown.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> post = blr.fit(blr.example("line")).posterior
    >>> report = blr.check_draws(post.sample(400).reshape(2, 200, 2), post)
    >>> len(blr.plot_draws(report).axes)
    6
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        report = require_draws(result)
        posterior = report.posterior
        if posterior is None:
            raise InputError("A Laplace prior has no exact posterior. Use plot_diagnostics.")
        known, samples = _weights_and_scales(report)
        n_weights = len(report.names)
        pooled = samples.reshape(-1, len(known))
        pooled = pooled[thinned(len(pooled), QUANTILE_DRAWS)]

        # Under its exact cdf, each variable's draws should be uniform.
        levels = np.sort(_exact_cdfs(posterior, known, pooled), axis=0)
        uniform = (np.arange(len(levels)) + 0.5) / len(levels)
        distances = np.abs(levels.T - uniform).max(axis=1)
        index = sorted(choose(known, names, distances, most=3))
        if len(index) > 5:
            raise InputError(f"names has {len(index)} entries. Give up to 5.")

        columns = len(index) + 1
        axes = page.panels(5.6, 2 * columns, columns)
        *density_axes, pair_ax = axes[:columns]
        *quantile_axes, trace_ax = axes[columns:]
        weights = [j for j in index if j < n_weights]
        scales = [known[j] for j in index if j >= n_weights]
        draw_densities(density_axes, report, weights, scales)
        for panel, j in zip(quantile_axes, index, strict=True):
            _draw_quantiles(panel, uniform, levels[:, j])
        set_up(quantile_axes[0], ylabel="draws' quantile")
        if n_weights > 1:
            pair = _worst_pair(posterior, pooled[:, :n_weights])
            draw_close_up(pair_ax, report, pair, posterior_outlines(posterior, pair))
            set_up(pair_ax, title=f"{masses_in_words()} regions")
            pair_ax.set_box_aspect(None)
        else:
            pair_ax.set_axis_off()
        worst = index[int(distances[index].argmax())]
        traces = samples[:MOST_CHAINS, :, worst]
        for trace, colour in zip(traces, _chain_colours(len(traces)), strict=True):
            trace_ax.plot(trace, lw=0.6, alpha=0.8, color=colour)
        set_up(trace_ax, xlabel="draw", ylabel=labels(known, [worst], 18)[0])

        remarks = [
            "Quantiles are in normal units, and right draws follow the line. A shift is a wrong "
            "centre; a flatter slope is too little spread, and a steeper one too much."
        ]
        if names is None and len(index) < len(known):
            remarks.append(
                f"These are the {len(index)} of {len(known):,} variables that agree least."
            )
        subtitle = f"{_chains_and_draws(samples)};  verdict: {report.verdict}"
        return page.finish("The draws against the exact posterior", subtitle, remarks)


def _exact_cdfs(posterior: Posterior, names: list[str], draws: Array) -> Array:
    """Put each column of draws through its exact cdf. The weights come first, then the scales."""
    n_weights = len(posterior.names)
    columns = []
    if n_weights:
        columns.append(posterior.marginals.cdf(draws[:, :n_weights]))
    for j in range(n_weights, len(names)):
        columns.append(posterior.scales[names[j]].cdf(draws[:, j]))
    return np.column_stack(columns)


def _draw_quantiles(ax: Axes, uniform: Array, levels: Array) -> None:
    scores = ndtri(levels.clip(TAIL, 1 - TAIL))
    ax.plot(ndtri(uniform), scores, ".", ms=5, color=theme().draws)
    ax.axline((0, 0), slope=1, color=theme().posterior, lw=1.5)
    set_up(ax, xlim=(-4, 4), ylim=(-5.5, 5.5), xlabel="exact quantile")


def _worst_pair(posterior: Posterior, draws: Array) -> list[int]:
    """Return the two weights whose rank correlation is furthest from that of exact draws."""
    if len(draws) < 3:  # too few for a correlation
        return [0, 1]
    sampled = np.corrcoef(_ranks(draws[:, :MOST_CORRELATED]).T)
    exact = np.corrcoef(_ranks(posterior.sample(2000)[:, :MOST_CORRELATED]).T)
    rows, columns = np.triu_indices(min(draws.shape[1], MOST_CORRELATED), 1)
    worst = np.abs(sampled - exact)[rows, columns].argmax()
    return [int(rows[worst]), int(columns[worst])]


def _weights_and_scales(report: Report) -> tuple[list[str], Array]:
    """Return the names of all the sampled variables, and their chain × draw × variable samples."""
    names = [*report.names, *report.scale_samples]
    return names, np.dstack([report.samples, *report.scale_samples.values()])


def _ranks(draws: Array) -> NDArray[np.intp]:
    return draws.argsort(axis=0).argsort(axis=0)


def _chain_colours(count: int) -> list[ColorType]:
    """The chains have colours of their own, unless the caller gave one for all draws."""
    colours: Sequence[ColorType] = theme().chains
    if "draws" in (open_page().colors or {}):
        colours = [theme().draws]
    return [colours[chain % len(colours)] for chain in range(count)]


def _chains_and_draws(samples: Array) -> str:
    n_chains, n_draws, _ = samples.shape
    return f"{counted(n_chains, 'chain')} of {counted(n_draws, 'draw')}"
