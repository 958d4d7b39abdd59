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
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import Aesthetic, arviz_plot, hidden, padded, thinned
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.pair import draw_close_up
from bayes_linreg.plots.posterior import draw_densities
from bayes_linreg.plots.regions import masses_in_words, posterior_region
from bayes_linreg.plots.results import Names, largest, require_draws
from bayes_linreg.plots.variables import (
    Variable,
    limited,
    marginals_of,
    names_of,
    samples_of,
    values_at,
    variables,
)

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
        candidates = _sampled_variables(report, names)
        shown = limited(candidates) if names is not None else _least_mixed(candidates)
        samples = samples_of(shown)
        n_chains, n_draws, _ = samples.shape
        height = max(3, 0.9 + 1.25 * len(shown))
        axes = page.panels(height, 2 * len(shown), columns=2, width_ratios=[3, 2])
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
        arviz_plot("trace", samples, trace_axes, by_chain, diverging, visuals=visuals)
        remarks = [_draw_ranks(rank_axes, samples, by_chain)]

        for j, text in enumerate(names_of(shown, 18)):
            trace = trace_axes[j]
            rank = rank_axes[j]
            set_up(trace, xlim=(0, n_draws), ylim=padded(samples[..., j]))
            set_up(trace, ylabel=text)
            set_up(rank, xlim=(0, 1))
            for panel in trace, rank:
                limit_ticks(panel, y=3)
            if not page.guest:
                trace.set_ylabel(text, rotation=0, ha="right", va="center", labelpad=12)
                trace.tick_params(labelbottom=j == len(shown) - 1)
                rank.tick_params(labelbottom=j == len(shown) - 1)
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
        if len(shown) < len(candidates):
            count = f"{len(shown)} of {len(candidates):,}"
            remarks.append(f"These are the {count} on which the chains disagree most.")
        return page.finish("Did the sampler mix?", subtitle, remarks)


def _sampled_variables(report: Report, names: Names) -> list[Variable]:
    found = variables(report, names)
    return [variable for variable in found if variable.samples is not None or names is not None]


def _least_mixed(candidates: list[Variable]) -> list[Variable]:
    """Return the four variables whose mean ranks differ most between the chains."""
    samples = samples_of(candidates)
    ranks = _ranks(samples.reshape(-1, len(candidates))).reshape(samples.shape)
    return largest(candidates, np.ptp(ranks.mean(axis=1), axis=0), most=4)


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
        candidates = _sampled_variables(report, names)
        if names is not None and len(candidates) > 5:
            raise InputError(f"names has {len(candidates)} entries. Give up to 5.")

        # Under its exact cdf, each variable's draws should be uniform.
        levels = _pooled(candidates)
        for marginals, positions in marginals_of(candidates):
            levels[:, positions] = np.sort(marginals.cdf(levels[:, positions]), axis=0)
        uniform = (np.arange(len(levels)) + 0.5) / len(levels)
        distances = np.abs(levels.T - uniform).max(axis=1)
        shown = largest(candidates, distances, most=3 if names is None else 5)

        columns = len(shown) + 1
        axes = page.panels(5.6, 2 * columns, columns)
        *density_axes, pair_ax = axes[:columns]
        *quantile_axes, trace_ax = axes[columns:]
        draw_densities(density_axes, shown)
        for panel, variable in zip(quantile_axes, shown, strict=True):
            _draw_quantiles(panel, uniform, levels[:, candidates.index(variable)])
        set_up(quantile_axes[0], ylabel="draws' quantile")
        _draw_worst_pair(pair_ax, report, posterior)
        worst = candidates[distances.argmax()]
        traces = samples_of([worst])[:MOST_CHAINS, :, 0]
        for trace, colour in zip(traces, _chain_colours(len(traces)), strict=True):
            trace_ax.plot(trace, lw=0.6, alpha=0.8, color=colour)
        set_up(trace_ax, xlabel="draw", ylabel=names_of([worst], 18)[0])

        remarks = [
            "Quantiles are in normal units, and right draws follow the line. A shift is a wrong "
            "centre; a flatter slope is too little spread, and a steeper one too much."
        ]
        if len(shown) < len(candidates):
            remarks.append(
                f"These are the {len(shown)} of {len(candidates):,} variables that agree least."
            )
        subtitle = f"{_chains_and_draws(report.samples)};  verdict: {report.verdict}"
        return page.finish("The draws against the exact posterior", subtitle, remarks)


def _pooled(shown: list[Variable]) -> Array:
    """Return evenly spaced draws from all the chains, with a column for each variable."""
    draws = samples_of(shown).reshape(-1, len(shown))
    return draws[thinned(len(draws), QUANTILE_DRAWS)]


def _draw_quantiles(ax: Axes, uniform: Array, levels: Array) -> None:
    scores = ndtri(levels.clip(TAIL, 1 - TAIL))
    ax.plot(ndtri(uniform), scores, ".", ms=5, color=theme().draws)
    ax.axline((0, 0), slope=1, color=theme().posterior, lw=1.5)
    set_up(ax, xlim=(-4, 4), ylim=(-5.5, 5.5), xlabel="exact quantile")


def _draw_worst_pair(ax: Axes, report: Report, posterior: Posterior) -> None:
    """Draw the two weights whose rank correlation is furthest from that of exact draws."""
    weights = [x for x in _sampled_variables(report, None) if not x.is_scale][:MOST_CORRELATED]
    if len(weights) < 2:
        ax.set_axis_off()
        return
    pair = weights[:2]
    draws = _pooled(weights)
    if len(weights) > 2 and len(draws) > 2:
        exact = values_at(weights, posterior.draw(2000, np.random.default_rng(0)))
        gaps = np.abs(np.corrcoef(_ranks(draws).T) - np.corrcoef(_ranks(exact).T))
        pair = [weights[k] for k in sorted(np.unravel_index(gaps.argmax(), gaps.shape))]
    draw_close_up(ax, pair, posterior_region(pair))
    set_up(ax, title=f"{masses_in_words()} regions")
    ax.set_box_aspect(None)


def _ranks(draws: Array) -> NDArray[np.intp]:
    return draws.argsort(axis=0).argsort(axis=0)


def _chain_colours(count: int) -> list[ColorType]:
    colours = theme().chains
    return [colours[chain % len(colours)] for chain in range(count)]


def _chains_and_draws(samples: Array) -> str:
    n_chains, n_draws, _ = samples.shape
    return f"{counted(n_chains, 'chain')} of {counted(n_draws, 'draw')}"
