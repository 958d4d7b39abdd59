"""Two weights at once: prior × likelihood ∝ posterior."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from bayes_linreg.checks.fit import Fit
from bayes_linreg.checks.report import Report
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.plots import regions, style
from bayes_linreg.plots.draws import arviz_plot, hidden
from bayes_linreg.plots.labels import labels
from bayes_linreg.plots.posterior import density, histograms
from bayes_linreg.plots.slide import slide, styled
from bayes_linreg.plots.weights import (
    NO_CLOSED_FORM,
    bulk,
    choose,
    fitted,
    mark_modes,
    setting,
    window,
)

MOST_DOTS = 4000


@styled()
def plot_pair(report: Fit, names: Sequence[str] | None = None) -> Figure:
    """Contours of prior, likelihood and posterior for two weights, and a close-up with the draws.

    Unless named, they are the two that the prior moved furthest. A lone weight is drawn as curves.
    """
    fit = fitted(report)
    moved = fit.ml_distance.copy()
    moved[: int(fit.data.intercept)] = -1
    pair = choose(fit.names, names, moved, most=2)
    if len(pair) > 2:
        raise InputError(f"names has {len(pair)} weights. Give two, for the two axes.")
    notes = list(fit.ml.notes)
    if len(fit.names) > len(pair):
        notes.append(
            "The other weights are averaged over in the posterior, and refitted in the "
            "likelihood. Choose another pair with names=."
        )
    if fit.data.intercept and 0 in pair:
        notes.append("The intercept's prior is flat.")
    M = regions.profile(fit.data.factor, pair)
    if not M.any():
        notes.append("The likelihood is flat here: the data allow any value of these weights.")
    notes += [NO_CLOSED_FORM] * (not fit.posterior and not isinstance(fit, Report))

    if len(pair) == 1:
        figure = slide(3.8)
        _curves(figure.subplots(), fit, pair[0], abs(M.item()))
    else:
        figure = slide(5.3)
        _contours(figure.panels(2, 2), fit, pair, M)
        notes.insert(0, "Contours enclose 50% and 95%.")
    title = f"{'Ridge' if fit.posterior else 'The lasso'} is the peak of the posterior"
    return figure.finish(title, setting(fit), notes)


def _contours(axes: list[Axes], fit: Fit, pair: list[int], M: Array) -> None:
    whole, close = axes
    flat = [fit.data.intercept and j == 0 for j in pair]
    ml, mode = fit.ml.weights[pair], fit.exact_map[pair]
    near = regions.view_of(np.array([bulk(fit, j, 3) for j in pair]).T, not any(flat), 0.03)
    far = _overview(fit, pair, M, near, flat)

    prior = regions.prior_outlines(fit.prior, fit.prior_sd, flat, far)
    likelihood = regions.likelihood(M, ml, fit.noise_sd, far).outlines() if M.any() else []
    posterior = regions.marginal(fit._gaussian, pair)
    regions.shade(whole, prior, style.PRIOR, "prior", 0.09)
    regions.shade(whole, likelihood, style.ML, "likelihood", 0.11, ls="--")
    for ax, view, alpha in (whole, far, 0.25), (close, near, 0 if isinstance(fit, Report) else 0.2):
        regions.frame(ax, view, *(f"weight of {name}" for name in labels(fit.names, pair, 28)))
        if fit.posterior:
            regions.shade(ax, posterior.outlines(), style.POSTERIOR, "exact posterior", alpha)
        ax.plot(*ml, label="ML", **style.ML_MARK)
    whole.plot(*mode, label=f"MAP = {fit.estimator}", **style.MAP_MARK[fit.estimator])
    mark_modes(close, fit, lambda w: w[pair])
    if fit.data.true_weights is not None:
        close.plot(*fit.data.true_weights[pair], label="true weights", **style.TRUTH_MARK)
    _name_peaks(whole, fit, ml, mode, far)
    whole.set_title("prior × likelihood ∝ posterior")
    close.set_title("the posterior, close up")
    if isinstance(fit, Report):
        _scatter(close, fit, pair)
        close.set_title("PyMC's draws on the exact posterior" if fit.posterior else "PyMC's draws")


def _overview(fit: Fit, pair: list[int], M: Array, near: Array, flat: list[bool]) -> Array:
    """A view of ML, the origin and the posterior, and of the other contours if they are near."""
    ml, mode = fit.ml.weights[pair], fit.exact_map[pair]
    origin = np.where(flat, mode, 0.0)
    points = np.array([*near.T, ml, ml + 0.3 * (ml - mode), origin])
    likelihood = regions.likelihood(M, ml, fit.noise_sd, regions.view_of(points, False))
    prior = origin + np.where(flat, 0.0, regions.RADII[-1] * fit.prior_sd) * regions.CIRCLE
    for outline, growth in zip([prior, *likelihood.outlines()], [2, 1.5, 1.2], strict=True):
        room = growth * np.ptp(points, axis=0)
        if (np.ptp(grown := np.vstack([points, outline]), axis=0) < room).all():
            points = grown
    return regions.view_of(points, not any(flat), 0.05)


def _name_peaks(ax: Axes, fit: Fit, ml: Array, mode: Array, view: Array) -> None:
    """An arrow for the prior's pull, and the names of its ends to either side."""
    pull = (mode - ml) / np.ptp(view, axis=1)
    side = np.array([1.0, 1.0]) / np.sqrt(2)
    if (length := np.hypot(*pull)) > 0.1:
        arrow = {"arrowstyle": "-|>", "color": style.INK, "lw": 1.5, "shrinkA": 8, "shrinkB": 7}
        ax.annotate("", tuple(mode), tuple(ml), arrowprops=arrow, zorder=5)
        side = np.array([-pull[1], pull[0]]) / length
    side *= np.sign(side @ np.sign(mode)) or 1  # the MAP's name goes away from the origin
    halo = [withStroke(linewidth=3, foreground="white")]
    ends = ("ML", ml, style.ML, -1), ("MAP", mode, style.ESTIMATOR[fit.estimator], 1)
    for text, point, colour, sign in ends:
        place = (point - view[:, 0]) / np.ptp(view, axis=1) + sign * side * (0.17, 0.15)
        line = {"arrowstyle": "-", "color": colour, "shrinkA": 0, "shrinkB": 5}
        name = ax.annotate(
            text, tuple(point), place.clip(0.08, 0.92), textcoords=ax.transAxes, arrowprops=line
        )
        name.set(color=colour, weight="bold", ha="center", va="center", zorder=7)
        name.set_path_effects(halo)


def _scatter(ax: Axes, report: Report, pair: list[int]) -> None:
    import xarray as xr

    samples = report.samples[:, :: -(-report.samples[..., 0].size // MOST_DOTS)]
    chains = range(len(samples))
    dots = {"color": style.DRAWS, "alpha": 0.5, "size": 8, "zorder": 1}
    arviz_plot(
        "pair_focus",
        samples[..., pair[:1]],
        [ax],
        {"overlay": ("chain", chains)},
        focus_var=xr.DataArray(samples[..., pair[1]], {"chain": chains}, ("chain", "draw")),
        visuals=hidden("xlabel", "ylabel") | {"scatter": dots},
    )
    ax.plot([], [], "o", ms=5, color=style.DRAWS, label="PyMC's draws")


def _curves(ax: Axes, fit: Fit, j: int, steepness: float) -> None:
    """The same picture for one weight, each curve a density."""
    ml, s, penalised = fit.ml.weights[j], fit.prior_sd, j or not fit.data.intercept
    sd = fit.noise_sd / steepness if steepness else np.inf
    ax.set_xlim(window(fit, j, 4, [ml, ml - 2.5 * sd, ml + 2.5 * sd, 0.0, -2 * s, 2 * s]))
    ax.set_xlabel(labels(fit.names, [j], 60)[0])
    x = np.linspace(*ax.get_xlim(), 601)
    with np.errstate(over="ignore"):
        laplace = np.exp(-np.sqrt(2) * np.abs(x) / s) / (np.sqrt(2) * s)
        gaussian = np.exp(-((x / s) ** 2) / 2) / (np.sqrt(2 * np.pi) * s)
        likelihood = np.exp(-(((x - ml) / sd) ** 2) / 2) / (np.sqrt(2 * np.pi) * sd)
    if penalised:
        ax.plot(x, gaussian if fit.posterior else laplace, color=style.PRIOR, label="prior")
    if steepness:
        ax.plot(x, likelihood, label="likelihood", **style.ML_LINE)
    histograms([ax], fit, [j])
    density(ax, fit, j)
