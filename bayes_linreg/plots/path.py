"""How the weights shrink as the penalty grows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.optimize import isotonic_regression

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.lasso import largest_penalty, lasso
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.exact.ridge import ridge
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.marks import mark_modes, padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.priors import is_plain_ridge
from bayes_linreg.plots.results import choose, penalised, with_data

MOST_CURVES = 200
TITLES = {"ridge": "Ridge shrinks weights towards zero", "lasso": "The lasso sets weights to zero"}
X_LABELS = {
    "ridge": {"penalty": "penalty λ", "dof": "effective degrees of freedom"},
    "lasso": {"penalty": "penalty on ‖w‖₁", "dof": "degrees of freedom: weights that are not zero"},
}


@plot
def plot_path(
    page: Page,
    source: Dataset | Fit,
    names: Sequence[str] | None = None,
    *,
    estimator: str | None = None,
    against: str = "penalty",
) -> Figure:
    """The "ridge" or "lasso" weights against the "penalty" or the degrees of freedom, "dof".

    Given the result of `fit` or `check`, it follows that prior and marks that MAP. Where λ is
    unknown, its posterior is drawn along the path.
    """
    results, fit = with_data(source) if isinstance(source, Fit) else (None, None)
    data = fit.data if fit else dataset(source, "source")
    estimator = estimator or (fit.estimator if fit else "ridge")
    for kind, given, known in [
        ("estimator", estimator, list(X_LABELS)),
        ("value of against", against, ["penalty", "dof"]),
    ]:
        if given not in known:
            raise unknown(kind, given, known)
    if not data.columns.labels:
        raise InputError("An intercept is not penalised, so it has no path. Add a column.")
    fit = fit if fit and fit.estimator == estimator else None
    plain = fit is None or is_plain_ridge(fit)
    unsure = fit.posterior.scales.get("penalty") if fit and fit.posterior and plain else None
    if fit and not plain:
        x, path, x_own = _general(fit, against)
    else:
        own = [_own_penalty(fit)] if fit else []
        x, path, x_own = (_ridge if estimator == "ridge" else _lasso)(data, own, against)

    ml, size, slopes = maximum_likelihood(data), np.full(len(data.names), -1.0), penalised(data)
    size[slopes] = np.abs(path[:, slopes]).max(axis=0)
    named = choose(data.names, names, size, most=min(12, len(slopes)))
    faint = (
        [] if names is not None else choose(data.names, None, size, min(MOST_CURVES, len(slopes)))
    )
    faint = [j for j in faint if j not in named]

    (ax,), look = page.panels(max(5.2, 0.27 * len(named))), theme()
    ax.set(xlabel=X_LABELS[estimator][against], ylabel="weight")
    ax.set_ylim(padded([*path[:, named].flat, 0]))
    ax.margins(x=0.015)
    if against == "dof":
        ax.locator_params(axis="x", integer=True)
    else:
        ax.set_xscale("log")
        if not plain:
            ax.set_xlabel("penalty, as a multiple of the fit's own")
    ax.axhline(0, **look.guide_line)
    if faint:
        ax.plot(x, path[:, faint], color=look.guide, lw=0.8, alpha=0.3)
    # Neighbours differ in colour and dashes, and a halo shows which line passes over which.
    ranks = path[0, named].argsort().argsort()
    colours = [look.series[k % len(look.series)] for k in ranks]
    halo = [withStroke(linewidth=4, foreground=look.paper, alpha=0.8)]
    for j, k, colour in zip(named, ranks, colours, strict=True):
        dashes = "-" if k // len(look.series) % 2 == 0 else (0, (4, 1.2))
        ax.plot(x, path[:, j], c=colour, ls=dashes, lw=1.9, label=estimator, path_effects=halo)
    # Where ML is not unique, the lasso ends at another solution than the shortest.
    if np.abs(path[0] - ml.weights)[named].max() <= 0.03 * np.ptp(ax.get_ylim()):
        ax.plot(np.full(len(named), x[0]), ml.weights[named], label="ML", **look.ml_mark)
    notes = [] if ml.unique else ["ML is not unique: many weights fit the data equally well."]
    if fit and results:
        ax.axvline(x_own[0], color=look.guide, lw=1, ls=":")
        mark_modes(ax, results, lambda w: (np.repeat(x_own, len(named)), w[named]))
    if unsure:
        _penalty_posterior(ax, data, unsure, against)
        notes.append("The posterior mean is an average of ridges, weighted by λ's posterior.")
    texts = labels(data.names, named)
    _name_ends(ax, x[0], path[0, named], texts, colours, left=against == "penalty")

    if faint:
        notes.append(f"The {len(named)} largest of {len(slopes):,} weights are named.")
    lengths = norms(data.factor.R)
    if plain and lengths.max() > 10 * lengths[lengths > 0].min(initial=np.inf):
        notes.append("The columns' units differ widely: standardising puts them on one scale.")
    title = TITLES[estimator] if plain else "Ridge shrinks weights towards the prior's mean"
    return page.finish(title, results.setting if fit and results else "", notes, [estimator])


def _own_scales(fit: Fit) -> dict[str, float]:
    """The unknown scales at the mode or, if there is none, their posterior medians."""
    if fit.posterior is None:
        return {}
    if fit.posterior.mode:
        return dict(fit.posterior.mode.scales)
    return {name: scale.quantile(0.5) for name, scale in fit.posterior.scales.items()}


def _own_penalty(fit: Fit) -> float:
    scales = _own_scales(fit)
    known: Any = fit.assumptions.given(scales)
    return scales.get("penalty") or known.l1_penalty or known.penalty


def _penalty_posterior(ax: Axes, data: Dataset, penalty: Marginal, against: str) -> None:
    """λ's density along the foot of the panel, in the axis's own variable, and its 95% interval."""
    levels = np.linspace(0.0005, 0.9995, 2000)[np.r_[0:20:2, 20:1980:10, 1980:2000:2]]
    values = penalty.quantile(np.append(levels, [0.025, 0.975]))
    x, height = values, penalty.pdf(values) * values  # the density of log λ
    if against == "dof":
        found = spectrum(data.factor)
        x = found.kept(values).sum(axis=1) + data.intercept
        height = height / np.sum(found.kept(values) * found.lost(values), axis=1)  # d dof / d log λ
    look, limits = theme(), ax.get_xlim()
    ax.axvspan(x[-2], x[-1], color=look.posterior, alpha=0.08, lw=0, label="95% for λ")
    low, high = ax.get_ylim()
    ax.set(xlim=limits, ylim=(low - 0.2 * (high - low), high))
    shape = x[:-2], 0.16 * height[:-2] / height.max()
    options: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "alpha": 0.5, "lw": 0}
    ax.fill_between(*shape, color=look.posterior, label="λ's posterior", **options)


def _general(fit: Fit, against: str) -> tuple[Array, Array, Array]:
    """The path of any Gaussian prior, as all of its penalty is multiplied by one number."""
    known = fit.assumptions.given(_own_scales(fit))
    if known.gaussian.flat.all():
        raise InputError("A flat prior has no penalty to vary. Pass fit.data for ridge's path.")

    def at(multiple: float) -> Any:
        scale: Any = known.gaussian.scale
        prior = replace(known.gaussian, scale=scale / np.sqrt(multiple))
        return posterior_under(replace(known, prior=prior), fit.data.columns, fit.data.factor)

    decades = np.arange(-12, 13)
    dof = np.array([at(10.0**k).effective_dof for k in decades])
    moving = np.append(decades[(dof < dof[0] - 0.01) & (dof > dof[-1] + 0.01)], 0)
    grid = np.union1d(np.logspace(moving.min() - 1, moving.max() + 1, 80), [1.0])
    steps = [at(multiple) for multiple in grid]
    x = grid if against == "penalty" else np.array([step.effective_dof for step in steps])
    return x, np.array([step.mean for step in steps]), x[grid == 1]


def _ridge(data: Dataset, own: list[float], against: str) -> tuple[Array, Array, Array]:
    """x and the weights, from ML's end to zero's, and the x of the fit's own penalty."""
    found = spectrum(data.factor)
    grid = np.union1d(found.penalty_grid(200), own)
    if against == "penalty":
        return grid, ridge(data, grid), np.array(own)
    grid = np.append(0.0, grid)
    dof = found.kept(np.append(grid, own)).sum(axis=1) + data.intercept
    return dof[: len(grid)], ridge(data, grid), dof[len(grid) :]


def _lasso(data: Dataset, own: list[float], against: str) -> tuple[Array, Array, Array]:
    top, ml = largest_penalty(data.factor) or 1.0, maximum_likelihood(data)
    for decades in (2, 3, 4, 6, 9) if ml.unique else (3,):  # until the path has all but reached ML
        gap = (lasso(data, top / 10**decades) - ml.weights)[data.columns.penalised]
        if np.abs(gap).max() <= 0.02 * np.abs(ml.weights[data.columns.penalised]).max():
            break
    grid = np.union1d(np.geomspace(top / 10**decades, 1.5 * top, 200), [top, *own])
    path = lasso(data, grid)
    if against == "penalty":
        return grid, path, np.array(own)
    dof = np.count_nonzero(path[:, data.columns.penalised], axis=1) + data.intercept
    # Many penalties share a count. Take the least of them, unless the fit's own is among them.
    mine = np.searchsorted(grid, own)
    rows = {dof[k]: k for k in [*range(len(grid))[::-1], *mine]}
    kept = [rows[count] for count in sorted(rows, reverse=True)]
    return dof[kept], path[kept], dof[mine]


def _name_ends(
    ax: Axes, x: float, ends: Array, texts: list[str], colours: list[str], left: bool
) -> None:
    """Names beside the curves' ends, moved apart by as little as lets them be read."""
    low, high = ax.get_ylim()
    order, gap = np.argsort(ends), min(0.058, 1 / len(ends))
    steps = gap * np.arange(len(ends))
    heights = isotonic_regression((ends[order] - low) / (high - low) - steps).x
    heights = heights.clip(0.02, max(0.02, 0.98 - steps[-1])) + steps
    if left:  # the names take the place of the y axis
        ax.yaxis.set(ticks_position="right", label_position="right")
        ax.spines["left"].set_visible(False)
        ax.spines["right"].set_visible(True)
    line = {
        "arrowstyle": "-",
        "color": theme().guide,
        "lw": 0.7,
        "shrinkB": 5,
        "relpos": (left, 0.5),
    }
    for k, height in zip(order, heights, strict=True):
        place = -0.03 if left else 1.03, height
        name = ax.annotate(texts[k], (x, ends[k]), place, textcoords=ax.transAxes, arrowprops=line)
        name.set(
            ha="right" if left else "left",
            va="center",
            size=0.93 * float(name.get_fontsize()),
            color=colours[k],
        )
