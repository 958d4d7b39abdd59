"""Two weights at once: prior × likelihood ∝ posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy import stats

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots import priors, regions
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.marks import arviz_plot, bulk, hidden, mark_modes, mark_truth, window
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.posterior import weight_density
from bayes_linreg.plots.results import Results, choose, typical_noise, with_weights

MOST_DOTS = 4000
VISIBLE = 0.08  # of the view's width: a prior narrower than this is lost in it


@plot
def plot_pair(page: Page, report: Any, names: Sequence[str] | None = None) -> Figure:
    """Contours of prior, likelihood and posterior for two weights, and a close-up with the draws.

    Unless named, they are the two that the prior moved furthest. A lone weight is drawn as curves.
    A given `ax` gets the first panel, and a result without data has only the close-up.
    """
    results = with_weights(report)
    fit = results.fit
    moved = np.abs(results.centre - (fit.ml.weights if fit else 0)) / results.spread
    moved[[j for j in range(len(moved)) if results.is_intercept(j)]] = -1
    pair = choose(results.names, names, moved, most=2)
    if len(pair) > 2:
        raise InputError(f"names has {len(pair)} weights. Give two, for the two axes.")
    notes = results.notes
    if len(results.names) > len(pair):
        likelihood = ", and refitted in the likelihood" if fit else ""
        notes.append(f"The other weights are averaged over in the posterior{likelihood}.")
    if len(pair) == 1:
        notes += _curves(page.panels(3.8)[0], results, pair[0])
    else:
        notes = ["Contours enclose 50% and 95%.", *notes, *_contours(page, results, pair)]
    title = "The posterior of two weights" if len(pair) == 2 else "The posterior of one weight"
    if fit and results.mode is not None:
        title = (
            f"{'The lasso' if fit.estimator == 'lasso' else 'Ridge'} is the peak of the posterior"
        )
    return page.finish(title, results.setting, notes)


def _contours(page: Page, results: Results, pair: list[int]) -> list[str]:
    fit, posterior, samples = results.fit, results.posterior, results.samples
    close = not fit or (not page.ax and (posterior is not None or samples is not None))
    count = int(fit is not None) + close
    axes, notes = page.panels(5.3, count, count), []
    outlines = regions.posterior_outlines(posterior, pair) if posterior else []
    if fit:
        notes = _overview(axes[0], results, fit, pair, _near(results, pair, outlines))
        regions.shade(axes[0], outlines, theme().posterior, "exact posterior", 0.25)
        if samples is not None and posterior is None:
            _scatter(axes[0], samples[..., pair], results.draws_label)
    if close:
        close_up(axes[-1], results, pair, outlines)
    mark_modes(axes[-1], results, lambda w: w[pair])
    mark_truth(axes[-1], results, lambda w: w[pair])
    return [*notes, regions.NOT_GAUSSIAN] if results.scales else notes


def close_up(ax: Axes, results: Results, pair: list[int], outlines: list[Array]) -> None:
    """The posterior's outlines, over a sampler's draws or, if it is not Gaussian, exact ones."""
    look, label, sampled = theme(), results.draws_label, results.samples is not None
    regions.frame(ax, _near(results, pair, outlines), *results.axis_labels(pair))
    alpha = 0 if sampled or results.scales else 0.25
    regions.shade(ax, outlines, look.posterior, "exact posterior", alpha)
    if results.samples is not None:
        _scatter(ax, results.samples[..., pair], label)
    elif results.scales:
        weights, _, label = results.draw(1500, np.random.default_rng(0))
        ax.plot(*weights[:, pair].T, ".", ms=4, c=look.draws, zorder=1, label=label)
    if results.ml:
        ax.plot(*results.ml.weights[pair], label="ML", **look.ml_mark)
        title = f"{label} on the exact posterior" if outlines else label
        ax.set_title(title if sampled else "the posterior, close up")


def _near(results: Results, pair: list[int], outlines: list[Array]) -> Array:
    corners = np.array([bulk(results, j, 3) for j in pair]).T
    return regions.view_of([corners, *outlines], not any(map(results.is_intercept, pair)), 0.03)


def _overview(ax: Axes, results: Results, fit: Fit, pair: list[int], near: Array) -> list[str]:
    """The prior and the likelihood, in a view of ML, the prior's centre and the posterior."""
    look, sigma, flat = theme(), typical_noise(fit), priors.flat_weights(fit)[pair]
    ml, (estimate, label) = fit.ml.weights[pair], results.estimate
    mode, M = estimate[pair], regions.profile(fit.data.factor, pair)
    notes = _about_likelihood(results, fit, pair, bool(M.any()))
    origin = np.where(flat, mode, priors.prior_centre(fit)[pair])
    reach = np.array(
        [0 if f else priors.prior_reach(fit, j)[1] for j, f in zip(pair, flat, strict=True)]
    )
    around_prior = origin + 1.25 * reach * regions.CIRCLE
    local = np.vstack([*near.T, around_prior])
    points = np.array([*near.T, ml, ml + 0.3 * (ml - mode), origin])
    if far_ml := (np.ptp(local, axis=0) < VISIBLE * np.ptp(points, axis=0)).any():
        points = local
    likelihood = regions.likelihood(M, ml, sigma, regions.view_of(points, False))
    for outline, growth in zip([around_prior, *likelihood.outlines()], [2, 1.5, 1.2], strict=True):
        room = growth * np.ptp(points, axis=0)
        if (np.ptp(grown := np.vstack([points, outline]), axis=0) < room).all():
            points = grown
    view = regions.view_of(
        points, not any(map(results.is_intercept, pair)), 0.2 if far_ml else 0.05
    )

    regions.frame(ax, view, *results.axis_labels(pair))
    ax.set_title("prior × likelihood ∝ posterior")
    prior = priors.prior_outlines(fit, pair, 10 * np.abs(view).max(axis=1))
    regions.shade(ax, prior, look.prior, "prior", 0.09)
    if far_ml:
        grid = np.dstack(np.meshgrid(*(np.linspace(low, high, 80) for low, high in view)))
        misfit = norms((grid.reshape(-1, 2) - ml) @ M.T, axis=1).reshape(80, 80)
        ax.contour(*grid.T, misfit.T, 5, colors=look.ml, linestyles="--", linewidths=1.2)
        ax.plot([], [], label="likelihood", **look.ml_line)
        notes.append("ML is far outside the prior, so the dashes are only the likelihood's slope.")
    else:
        outlines = regions.likelihood(M, ml, sigma, view).outlines() if M.any() else []
        regions.shade(ax, outlines, look.ml, "likelihood", 0.11, ls="--")
    ax.plot(*ml, label="ML", **look.ml_mark)
    ax.plot(*mode, label=label, **look.map_mark(fit.estimator))
    _name_parts(ax, results, ml, mode, origin, view, prior)
    return notes


def _about_likelihood(results: Results, fit: Fit, pair: list[int], informative: bool) -> list[str]:
    notes, flat = [], [j for j in pair if priors.flat_weights(fit)[j]]
    if flat and all(map(results.is_intercept, flat)):
        notes.append("The intercept's prior is flat.")
    elif flat:
        notes.append("A flat or improper prior is not drawn.")
    if not informative:
        notes.append("The likelihood is flat here: the data allow any value of these weights.")
    elif fit.noise_sd is None:
        notes.append(f"The likelihood is drawn at σ = {number(typical_noise(fit))}.")
    return notes


def _name_parts(
    ax: Axes,
    results: Results,
    ml: Array,
    mode: Array,
    origin: Array,
    view: Array,
    prior: list[Array],
) -> None:
    """An arrow for the prior's pull, and names on the picture where there is room for them."""
    look = theme()

    def placed(point: Array) -> Array:
        return (point - view[:, 0]) / np.ptp(view, axis=1)

    def name(
        text: str, colour: str, place: Array, point: Array | None = None, tip: str = "-"
    ) -> None:
        options: dict[str, Any] = {"xy": place, "xycoords": ax.transAxes}
        if point is not None:
            line = {"arrowstyle": tip, "color": colour, "shrinkA": 0, "shrinkB": 5}
            options |= {"xy": point, "xytext": place.clip(0.09, 0.91), "arrowprops": line}
        label = ax.annotate(text, color=colour, weight="bold", ha="center", va="center", **options)
        label.set(zorder=7, path_effects=[withStroke(linewidth=2.5, foreground=look.paper)])
        taken.append(np.array(label.xyann))

    taken = [placed(ml), placed(mode)]
    pull, side = placed(mode) - placed(ml), np.array([1.0, 1.0]) / np.sqrt(2)
    in_view = (np.abs(placed(ml) - 0.5) <= 0.5).all()
    if (length := np.hypot(*pull)) > 0.1:
        arrow = {"arrowstyle": "-|>", "color": look.ink, "lw": 1.5, "shrinkA": 8, "shrinkB": 7}
        ax.annotate("", tuple(mode), tuple(ml), arrowprops=arrow, zorder=5, visible=in_view)
        side = np.array([-pull[1], pull[0]]) / length
    side *= 0.18 * (np.sign(side @ np.sign(mode - origin)) or 1)  # away from the prior's centre
    if in_view:
        name("ML", look.ml, placed(ml) - side, placed(ml))
    else:
        edge = 0.5 - 0.5 * pull / np.abs(pull).max()
        text = f"ML at ({number(ml[0])}, {number(ml[1])})"
        name(text, look.ml, np.array([0.5, 0.1 if edge[1] < 0.5 else 0.9]), edge, "-|>")
    short = "MAP" if results.mode is not None else results.estimate[1].split()[-1]
    name(short, look.estimator(results.estimator), placed(mode) + side * (1.25, 1), placed(mode))
    places = [
        ("likelihood", look.ml, (placed(ml) - 0.15 * pull + side * (1.3, 0.45)).clip(0.16, 0.84))
    ]
    if prior:
        height = np.mean([outline[:, 1].max() for outline in prior]) - origin[1]
        between = origin - (0, np.sign(mode[1] - origin[1] or 1) * height)
        places.insert(0, ("prior", look.prior, placed(between)))
    for text, colour, place in places if in_view else places[:-1]:
        clear = (np.abs(place - taken) > (0.22, 0.07)).any(axis=1).all()
        if clear and length > 0.2 and (np.abs(place - 0.5) < (0.36, 0.45)).all():
            name(text, colour, place)


def _scatter(ax: Axes, samples: Array, label: str) -> None:
    import xarray as xr

    samples = samples[:, :: -(-samples[..., 0].size // MOST_DOTS)]
    chains = range(len(samples))
    dots = {"color": theme().draws, "alpha": 0.5, "size": 8, "zorder": 1}
    arviz_plot(
        "pair_focus",
        samples[..., :1],
        [ax],
        {"overlay": ("chain", chains)},
        focus_var=xr.DataArray(samples[..., 1], {"chain": chains}, ("chain", "draw")),
        visuals=hidden("xlabel", "ylabel") | {"scatter": dots},
    )
    ax.plot([], [], "o", ms=5, color=theme().draws, label=label)


def _curves(ax: Axes, results: Results, j: int) -> list[str]:
    """The same picture for one weight, each curve a density."""
    fit, look, notes = results.fit, theme(), []
    ax.set(xlim=window(results, j, 4), xlabel=results.axis_labels([j])[0])
    if fit:
        steepness, proper = (
            abs(regions.profile(fit.data.factor, [j]).item()),
            not priors.flat_weights(fit)[j],
        )
        ml, sd = fit.ml.weights[j], typical_noise(fit) / steepness if steepness else np.inf
        marks = [ml - 2.5 * sd, ml + 2.5 * sd]
        if proper:
            marks += list(
                priors.prior_centre(fit)[j] + np.array([-1, 0, 1]) * priors.prior_reach(fit, j)[1]
            )
        x = np.linspace(*ax.set_xlim(window(results, j, 4, marks)), 601)
        if proper:
            ax.plot(x, priors.weight_prior(fit, j, x), color=look.prior, label="prior")
        if steepness:
            with np.errstate(over="ignore"):
                ax.plot(x, stats.norm.pdf(x, ml, sd), label="likelihood", **look.ml_line)
        notes = _about_likelihood(results, fit, [j], steepness > 0)
    weight_density(ax, results, j)
    return notes
