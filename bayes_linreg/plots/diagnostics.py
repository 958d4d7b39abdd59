"""Did the sampler do its job? Its chains against one another, and against the exact posterior."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.marks import arviz_plot, hidden, padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.pair import close_up
from bayes_linreg.plots.posterior import densities
from bayes_linreg.plots.regions import posterior_outlines
from bayes_linreg.plots.results import choose, with_draws

RANKED = 100  # draws a chain


@plot
def plot_diagnostics(page: Page, report: Any, names: Sequence[str] | None = None) -> Figure:
    """Each chain's trace, and how its ranks depart from uniform.

    Unless named, the weights or scales are the four on which the chains disagree most.
    """
    results, samples = with_draws(report)
    known, look = [*results.names, *results.scale_samples], theme()
    samples = np.dstack([samples, *results.scale_samples.values()])
    chains, draws, total = samples.shape
    ranks = samples.reshape(-1, total).argsort(axis=0).argsort(axis=0).reshape(samples.shape)
    index = choose(known, names, np.ptp(ranks.mean(axis=1), axis=0), most=4)
    axes = page.panels(max(3, 0.9 + 1.25 * len(index)), 2 * len(index), 2, width_ratios=[3, 2])
    traces, ranked = axes[::2], axes[1::2]

    colours = [look.chains[chain % len(look.chains)] for chain in range(chains)]
    aes = {"color": ("chain", colours), "overlay": ("chain", range(chains))}
    subtitle, diverging = _size(samples), None
    if isinstance(report, Fit):
        diverging = np.asarray(report.draws["sample_stats"]["diverging"])
        subtitle += f";  {counted(int(diverging.sum()), 'divergence')}"
        subtitle += ", ticked below" if diverging.any() else ""
    lines = {"trace": {"width": 0.6, "alpha": 0.8}, "divergence": {"color": look.ink, "size": 90}}
    visuals = hidden("title", "xlabel", "ticklabels") | lines
    arviz_plot("trace", samples[..., index], traces, aes, diverging, visuals=visuals)
    notes = [_ranks(ranked, samples[..., index], aes)]

    for trace, rank, j, label in zip(traces, ranked, index, labels(known, index, 18), strict=True):
        trace.set(xlim=(0, draws), ylim=padded(samples[..., j]))
        trace.set_ylabel(label, rotation=0, ha="right", va="center", labelpad=12)
        rank.set_xlim(0, 1)
        for ax in trace, rank:
            ax.tick_params(labelbottom=j == index[-1])
            ax.locator_params(axis="y", nbins=3)
    traces[0].figure.align_ylabels(traces)
    traces[0].set_title("traces should overlap, with no drift")
    ranked[0].set_title("ranks should stay in the band")
    traces[-1].set_xlabel("draw")
    ranked[-1].set_xlabel("fractional rank")
    for chain, colour in enumerate(colours[:8]):
        traces[0].plot([], [], color=colour, lw=3, label=f"chain {chain}")
    if names is None and len(index) < total:
        notes.append(f"These are the {len(index)} of {total:,} on which the chains disagree most.")
    return page.finish("Did the sampler mix?", subtitle, notes)


@plot
def plot_draws(page: Page, result: Any, names: Sequence[str] | None = None) -> Figure:
    """A sampler's draws against the exact posterior: one variable at a time, a pair, and a trace.

    Unless named, the variables are the three whose draws are furthest from their exact marginals.
    """
    (results, samples), look = with_draws(result), theme()
    if (posterior := results.posterior) is None:
        raise InputError("A Laplace prior has no exact posterior. Use plot_diagnostics.")
    known, weights = [*results.names, *results.scale_samples], len(results.names)
    samples = np.dstack([samples, *results.scale_samples.values()])
    pooled = samples.reshape(-1, len(known))[:: -(-samples[..., 0].size // 1000)]
    levels = [posterior.marginals.cdf(pooled[:, :weights])] if weights else []
    levels += [results.scales[known[j]].cdf(pooled[:, j]) for j in range(weights, len(known))]
    ranked = np.sort(np.column_stack(levels), axis=0)
    uniform = (np.arange(len(ranked)) + 0.5) / len(ranked)
    distances = np.abs(ranked.T - uniform).max(axis=1)
    if len(index := sorted(choose(known, names, distances, most=3))) > 5:
        raise InputError(f"names has {len(index)} entries. Give up to 5.")

    axes = page.panels(5.6, 2 * len(index) + 2, len(index) + 1)
    *top, joint = axes[: len(index) + 1]
    *bottom, trace = axes[len(index) + 1 :]
    densities(
        top, results, [j for j in index if j < weights], [known[j] for j in index if j >= weights]
    )
    for ax, j in zip(bottom, index, strict=True):
        scores = ndtri(ranked[:, j].clip(1e-7, 1 - 1e-7))
        ax.plot(ndtri(uniform), scores, ".", ms=5, color=look.draws)
        ax.axline((0, 0), slope=1, color=look.posterior, lw=1.5)
        ax.set(xlim=(-4, 4), ylim=(-5.5, 5.5), xlabel="exact quantile")
    bottom[0].set_ylabel("draws' quantile")
    if weights > 1:
        pair = _worst_pair(posterior, pooled[:, :weights])
        close_up(joint, results, pair, posterior_outlines(posterior, pair))
        joint.set(title="50% and 95% regions", box_aspect=None)
    else:
        joint.remove()
    worst = index[int(distances[index].argmax())]
    for chain, values in enumerate(samples[:8, :, worst]):
        trace.plot(values, lw=0.6, alpha=0.8, color=look.chains[chain % len(look.chains)])
    trace.set(xlabel="draw", ylabel=labels(known, [worst], 18)[0])

    notes = [
        "Quantiles are in normal units, and right draws follow the line. A shift is a wrong "
        "centre; a flatter slope is too little spread, and a steeper one too much."
    ]
    if names is None and len(index) < len(known):
        notes.append(f"These are the {len(index)} of {len(known):,} variables that agree least.")
    subtitle = f"{_size(samples)};  verdict: {result.verdict}"
    return page.finish("The draws against the exact posterior", subtitle, notes)


def _worst_pair(posterior: Posterior, draws: Array) -> list[int]:
    """The two weights, of the first 200, whose rank correlation is furthest from exact draws'."""
    if len(draws) < 3:
        return [0, 1]
    both = draws[:, :200], posterior.sample(2000)[:, :200]
    theirs, exact = (np.corrcoef(x.argsort(axis=0).argsort(axis=0).T) for x in both)
    rows, columns = np.triu_indices(both[0].shape[1], 1)
    worst = np.abs(theirs - exact)[rows, columns].argmax()
    return [int(rows[worst]), int(columns[worst])]


def _size(samples: Array) -> str:
    return f"{counted(samples.shape[0], 'chain')} of {counted(samples.shape[1], 'draw')}"


def _ranks(axes: Sequence[Axes], samples: Array, aes: dict[str, Any]) -> str:
    """Draw the ranks, and return a note on how to read them."""
    chains, draws, _ = samples.shape
    if chains < 2 or draws < 10:
        return "Comparing ranks needs at least 2 chains of 10 draws."
    # The band assumes independent draws, and thinning brings them close to that.
    thinned = samples[:, :: -(-draws // RANKED)]
    band: dict[str, Any] = {"method": "envelope", "envelope_prob": 0.99, "thin": False}
    if version("arviz-plots").startswith("0."):
        band = {"ci_prob": 0.99}
    # Ask for one chain's band: ArviZ's joint band holds anything at 2 chains, and little at 8.
    band["stats"] = {"ecdf_pit": {"n_chains": 1}}
    visuals = hidden("title", "xlabel", "remove_axis") | {"ecdf_lines": {"width": 1.6}}
    visuals["credible_interval"] = {"color": theme().ink, "alpha": 0.1}
    arviz_plot("rank", thinned, axes, aes, visuals=visuals, **band)
    return (
        "Right: how far the distribution of each chain's ranks is from uniform, on "
        f"{thinned.shape[1]} evenly spaced draws, in a 99% band."
    )
