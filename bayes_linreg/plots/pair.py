"""Two weights at once: prior × likelihood ∝ posterior."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patheffects import withStroke
from matplotlib.typing import ColorType
from scipy import stats

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.result import Analysis, Fit
from bayes_linreg.plots import priors, regions
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.marks import (
    Aesthetic,
    arviz_plot,
    bulk,
    hidden,
    mark_modes,
    mark_truth,
    thinned,
    with_nearby,
)
from bayes_linreg.plots.page import Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.posterior import draw_scale_density, draw_weight_density
from bayes_linreg.plots.results import (
    Names,
    analysis_of,
    can_draw,
    largest,
    notes_on_weights,
    point_estimate,
    subtitle,
    typical_noise,
)
from bayes_linreg.plots.style import Look
from bayes_linreg.plots.variables import (
    Variable,
    axis_labels,
    names_of,
    samples_of,
    variables,
)

MOST_DOTS = 4000
EXACT_DOTS = 1500  # to show the shape of a posterior that is not Gaussian
VISIBLE = 0.08  # of the view's width: a prior narrower than this is lost in it


class Centres(NamedTuple):
    """The points in the plane around which the three distributions lie."""

    prior: Array
    ml: Array
    posterior: Array


def plot_pair(
    report: Analysis | Posterior,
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
    """Draw the prior, the likelihood and the posterior of two weights.

    The first panel shows prior × likelihood ∝ posterior, and the second is a close-up with any
    draws. Other weights are averaged over in the posterior, and refitted in the likelihood. A
    result without data has only the close-up, and a single weight is drawn as three curves.

    Parameters
    ----------
    report : Fit, Report or Posterior
        The result of `fit`, `posterior`, `solve` or any check.
    names : str or sequence of str, optional
        One or two weights, unknown scales or, for a solved model, Deterministics. The default is
        the two weights that the prior moved furthest.
    probability : float, default 0.95
        The probability within the outer contours. The inner ones hold 0.5, or half of this if it
        is 0.6 or less.
    ml : bool, default True
        Whether to draw the likelihood and its peak, ML.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes get both panels, and one gets the first. Limits, titles
        and labels that you have set are kept.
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
        If a name is unknown, or there are more than two.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("collinear"))
    >>> figure = blr.plot_pair(fit, colors={"posterior": "crimson"})
    >>> figure.axes[0].get_title()
    'prior × likelihood ∝ posterior'
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        result = analysis_of(report)
        pair = _choose_pair(result, names)
        index = _positions(pair)
        fit = result if isinstance(result, Fit) and len(index) == len(pair) else None
        remarks = notes_on_weights(result)
        if len(result.names) > len(index):
            refitted = ", and refitted in the likelihood" if fit and page.ml else ""
            remarks.append(f"The other weights are averaged over in the posterior{refitted}.")

        kind = "weight" if len(index) == len(pair) else "variable"
        if len(pair) == 1:
            heading = f"The posterior of one {kind}"
            remarks += _draw_one(page.panel(3.8), fit, pair[0])
        else:
            heading = f"The posterior of two {kind}s"
            remarks += _draw_two(page, fit, pair)
        if fit and fit.exact_map is not None:
            estimator = "The lasso" if fit.estimator == "lasso" else "Ridge"
            heading = f"{estimator} is the peak of the posterior"
        return page.finish(heading, subtitle(result), remarks)


def _choose_pair(result: Analysis, names: Names) -> list[Variable]:
    found = variables(result, names)
    if names is not None:
        if len(found) > 2:
            raise InputError(f"names has {len(found)} weights. Give two, for the two axes.")
        return found
    weights = [variable for variable in found if not variable.is_scale]
    if not weights:
        raise InputError("This model has no Gaussian weights. Use plot_scales.")
    single = [variable for variable in weights if not variable.group]
    candidates = single if len(single) >= 2 else weights
    moved = []
    for variable in candidates:
        start = variable.among(result.ml.weights) if result.ml else 0
        distance = abs(variable.centre - start) / variable.spread
        moved.append(-1 if variable.is_intercept else distance)
    return largest(candidates, moved, most=2)


def _draw_two(page: Page, fit: Fit | None, pair: list[Variable]) -> list[str]:
    """Draw the overview of a fit, the close-up or both, and return notes on them."""
    both = fit is not None and can_draw(fit) and not page.has_one_panel
    axes = page.panels(5.3, count=2 if both else 1)
    region = regions.posterior_region(pair)

    notes = []
    if fit or region.outlines:
        notes.append(f"Contours enclose {regions.masses_in_words()}.")
    if fit:
        notes += _draw_overview(axes[0], fit, pair, region.outlines)
    if both or fit is None:
        draw_close_up(axes[-1], pair, region)
    if pair[0].estimate.label == pair[1].estimate.label:
        mark_modes(axes[-1], pair, tuple)
    mark_truth(axes[-1], pair, tuple)
    if region.outlines and pair[0].result.scales:
        notes.append(regions.NOT_GAUSSIAN)
    return notes


def draw_close_up(ax: Axes, pair: list[Variable], region: regions.Region) -> None:
    """Draw the outlines over a sampler's draws or, if the posterior is not Gaussian, ours."""
    look = theme()
    result = pair[0].result
    regions.square_panel(ax, _close_view(pair, region.outlines), *axis_labels(pair))
    is_sampled = all(variable.samples is not None for variable in pair)
    has_dots = is_sampled or region.draws is not None
    regions.shade_posterior(ax, region.outlines, "exact posterior", alpha=0 if has_dots else 0.25)
    title = "the posterior, close up"
    if is_sampled:
        _scatter(ax, samples_of(pair), result.draws_label)
        title = result.draws_label
        if region.outlines:
            title += " on the exact posterior"
    if region.draws is not None and not (is_sampled and region.outlines):
        colour = look.posterior if is_sampled else look.draws
        ax.plot(*region.draws[:EXACT_DOTS].T, ".", ms=4, c=colour, zorder=1, label="exact draws")
    if isinstance(result, Fit):
        set_up(ax, title=title)
        if _marks_ml(result, pair):
            ax.plot(pair[0].ml, pair[1].ml, label="ML", **look.ml_mark)


def _positions(pair: list[Variable]) -> list[int]:
    return [variable.weight for variable in pair if variable.weight is not None]


def _marks_ml(fit: Fit, pair: list[Variable]) -> bool:
    """ML is a point only where the data fix both weights. Otherwise it is a whole line."""
    if np.isnan([variable.ml for variable in pair]).any():
        return False
    M = regions.profile(fit.data.factor, _positions(pair))
    return bool(M.any(axis=1).all())


def _close_view(pair: list[Variable], outlines: list[Array]) -> Array:
    corners = np.array([bulk(variable, sds=3) for variable in pair]).T
    return regions.view_of([corners, *outlines], _same_units(pair), margin=0.03)


def _same_units(pair: list[Variable]) -> bool:
    return not any(variable.is_intercept or variable.is_scale for variable in pair)


def _scatter(ax: Axes, samples: Array, label: str) -> None:
    """Have ArviZ draw a dot for each of chain × draw × 2 samples."""
    import xarray as xr

    samples = samples[:, thinned(samples[..., 0].size, MOST_DOTS)]
    chains = range(len(samples))
    visuals = hidden("xlabel", "ylabel")
    visuals["scatter"] = {"color": theme().draws, "alpha": 0.5, "size": 8, "zorder": 1}
    arviz_plot(
        "pair_focus",
        samples[..., :1],
        [ax],
        {"overlay": Aesthetic("chain", chains)},
        focus_var=xr.DataArray(samples[..., 1], {"chain": chains}, ("chain", "draw")),
        visuals=visuals,
    )
    ax.plot([], [], "o", ms=5, color=theme().draws, label=label)  # for the legend


def _draw_overview(ax: Axes, fit: Fit, pair: list[Variable], outlines: list[Array]) -> list[str]:
    """Draw the prior, the likelihood and the posterior together, and return notes on them."""
    look = theme()
    index = _positions(pair)
    estimate = point_estimate(fit).weights[index]
    flat = priors.flat_weights(fit)[index]
    prior_centre = np.where(flat, estimate, fit.assumptions.prior.mean[index])
    centres = Centres(prior_centre, fit.ml.weights[index], estimate)
    M = regions.profile(fit.data.factor, index)
    notes = _notes_on_flatness(fit, index, informative=bool(M.any()))

    view, ml_is_far = _wide_view(fit, pair, outlines, centres, M)
    view = regions.square_panel(ax, view, *axis_labels(pair))
    with_likelihood = open_page().ml
    set_up(ax, title="prior × likelihood ∝ posterior" if with_likelihood else "prior and posterior")
    prior = priors.prior_outlines(fit, index, far=10 * np.abs(view).max(axis=1))
    regions.shade(ax, prior, look.prior, "prior", alpha=0.09)
    if ml_is_far:
        _draw_likelihood_slope(ax, M, centres.ml, view)
        notes.append("ML is far outside the prior, so the dashes are only the likelihood's slope.")
    elif with_likelihood and M.any():
        likelihood = regions.likelihood(M, centres.ml, typical_noise(fit), view)
        regions.shade(ax, likelihood.outlines(), look.ml, "likelihood", alpha=0.11, ls="--")
    if _marks_ml(fit, pair):
        ax.plot(*centres.ml, label="ML", **look.ml_mark)
        _name_parts(ax, fit, centres, view, prior)
    ax.plot(*estimate, label=point_estimate(fit).label, **look.map_mark(fit.estimator))

    regions.shade_posterior(ax, outlines, "exact posterior", alpha=0.25)
    if fit.posterior is None and fit.samples is not None:
        _scatter(ax, samples_of(pair), fit.draws_label)
    return notes


def _wide_view(
    fit: Fit, pair: list[Variable], outlines: list[Array], centres: Centres, M: Array
) -> tuple[Array, bool]:
    """Return the overview's limits, and whether ML is too far off to be within them."""
    flat = priors.flat_weights(fit)
    reach = np.array([0 if flat[j] else priors.prior_reach(fit, j)[-1] for j in _positions(pair)])
    around_prior = centres.prior + 1.25 * reach * regions.CIRCLE
    around_posterior = _close_view(pair, outlines).T
    without_ml = np.vstack([around_posterior, around_prior])
    if not open_page().ml:
        return regions.view_of([without_ml], _same_units(pair), margin=0.05), False

    beyond_ml = centres.ml + 0.3 * (centres.ml - centres.posterior)
    points = np.vstack([around_posterior, centres.ml, beyond_ml, centres.prior])
    ml_is_far = bool((np.ptp(without_ml, axis=0) < VISIBLE * np.ptp(points, axis=0)).any())
    if ml_is_far:
        points = without_ml

    # Take in each outline whole, unless that would widen the view by more than its factor.
    view = regions.view_of([points], equal=False)
    inner, outer = regions.likelihood(M, centres.ml, typical_noise(fit), view).outlines()
    for outline, factor in (around_prior, 2), (inner, 1.5), (outer, 1.2):
        wider = np.vstack([points, outline])
        if (np.ptp(wider, axis=0) < factor * np.ptp(points, axis=0)).all():
            points = wider
    margin = 0.2 if ml_is_far else 0.05  # a far ML is written at the edge
    return regions.view_of([points], _same_units(pair), margin), ml_is_far


def _draw_likelihood_slope(ax: Axes, M: Array, ml: Array, view: Array) -> None:
    """Draw a few of the likelihood's contours, where the usual two are out of view."""
    x, y = np.meshgrid(*(np.linspace(low, high, 80) for low, high in view))
    points = np.column_stack([x.ravel(), y.ravel()])
    distances = norms((points - ml) @ M.T, axis=1).reshape(x.shape)
    ax.contour(x, y, distances, levels=5, colors=[theme().ml], linestyles="--", linewidths=1.2)
    ax.plot([], [], label="likelihood", **theme().ml_line)  # for the legend


def _notes_on_flatness(fit: Fit, shown: list[int], informative: bool) -> list[str]:
    notes = []
    flat = [j for j in shown if priors.flat_weights(fit)[j]]
    if flat == [0] and fit.data.intercept:
        notes.append("The intercept's prior is flat.")
    elif flat:
        notes.append("A flat or improper prior is not drawn.")
    if not open_page().ml:
        return notes
    if not informative:
        notes.append("The likelihood is flat here: the data allow any value of these weights.")
    elif fit.noise_sd is None:
        notes.append(f"The likelihood is drawn at σ = {number(typical_noise(fit))}.")
    return notes


def _name_parts(ax: Axes, fit: Fit, centres: Centres, view: Array, prior: list[Array]) -> None:
    """Draw an arrow for the prior's pull, and write names on the picture where there is room.

    Places here are shares of the panel's width and height, from its lower left corner.
    """
    look = theme()

    def place_of(point: Array) -> Array:
        return (point - view[:, 0]) / (view[:, 1] - view[:, 0])

    ml = place_of(centres.ml)
    estimate = place_of(centres.posterior)
    pull = estimate - ml
    length = np.hypot(*pull)
    ml_in_view = (np.abs(ml - 0.5) <= 0.5).all()

    # The two points are named on opposite sides of the arrow, the MAP away from the prior's centre.
    sideways = np.array([1.0, 1.0]) / np.sqrt(2)
    if length > 0.1:
        sideways = np.array([-pull[1], pull[0]]) / length
        if ml_in_view:
            arrow = {"arrowstyle": "-|>", "color": look.ink, "lw": 1.5, "shrinkA": 8, "shrinkB": 7}
            ax.annotate("", tuple(centres.posterior), tuple(centres.ml), arrowprops=arrow, zorder=5)
    if sideways @ np.sign(centres.posterior - centres.prior) < 0:
        sideways = -sideways
    offset = 0.18 * sideways

    if ml_in_view:
        ml_name = _point_at(ax, ml, "ML", ml - offset, look.ml)
    else:
        edge = 0.5 - 0.5 * pull / np.abs(pull).max()
        text = f"ML at ({number(centres.ml[0])}, {number(centres.ml[1])})"
        height = 0.1 if edge[1] < 0.5 else 0.9
        ml_name = _point_at(ax, edge, text, np.array([0.5, height]), look.ml, tip="-|>")
    colour = look.estimator(fit.estimator)
    beside = estimate + offset * (1.25, 1)
    estimate_name = _point_at(ax, estimate, point_estimate(fit).short_name, beside, colour)
    if length <= 0.2:  # the regions lie on one another, so a name could mean any of them
        return

    taken = [ml, estimate, ml_name, estimate_name]
    if prior:  # between its two outlines, on the side away from the posterior
        radius = np.mean([outline[:, 1].max() for outline in prior]) - centres.prior[1]
        away = -1 if centres.posterior[1] >= centres.prior[1] else 1
        place = place_of(centres.prior + np.array([0, away * radius]))
        _write_if_clear(ax, "prior", place, look.prior, taken)
    if ml_in_view:
        place = ml - 0.15 * pull + offset * (1.3, 0.45)
        _write_if_clear(ax, "likelihood", place.clip(0.16, 0.84), look.ml, taken)


def _point_at(
    ax: Axes, point: Array, text: str, place: Array, colour: ColorType, tip: str = "-"
) -> Array:
    """Write a name with a line to its point, and return where the name stands."""
    place = place.clip(0.09, 0.91)
    line = {"arrowstyle": tip, "color": colour, "shrinkA": 0, "shrinkB": 5}
    ax.annotate(text, tuple(point), tuple(place), ax.transAxes, arrowprops=line, **_bold(colour))
    return place


def _write_if_clear(
    ax: Axes, text: str, place: Array, colour: ColorType, taken: list[Array]
) -> None:
    """Write a word unless it would touch the frame or a place that is taken, and add its own."""
    clear = (np.abs(place - taken) > (0.22, 0.07)).any(axis=1).all()
    inside = (np.abs(place - 0.5) < (0.36, 0.45)).all()
    if clear and inside:
        ax.annotate(text, tuple(place), xycoords=ax.transAxes, **_bold(colour))
        taken.append(place)


def _bold(colour: ColorType) -> Look:
    halo = withStroke(linewidth=2.5, foreground=theme().paper)
    centred = {"ha": "center", "va": "center", "zorder": 7}
    return centred | {"color": colour, "weight": "bold", "path_effects": [halo]}


def _draw_one(ax: Axes, fit: Fit | None, variable: Variable) -> list[str]:
    """Draw the same picture for one variable, as three densities, and return notes on them."""
    if variable.is_scale:
        set_up(ax, title=names_of([variable], 28)[0])
        draw_scale_density(ax, variable)
        return []
    set_up(ax, xlim=with_nearby(variable, bulk(variable, sds=4)), xlabel=axis_labels([variable])[0])
    notes = _draw_prior_and_likelihood(ax, fit, variable) if fit else []
    draw_weight_density(ax, variable)
    return notes


def _draw_prior_and_likelihood(ax: Axes, fit: Fit, variable: Variable) -> list[str]:
    (j,) = _positions([variable])
    ml = fit.ml.weights[j]
    steepness = abs(regions.profile(fit.data.factor, [j]).item())
    ml_sd = typical_noise(fit) / steepness if steepness else np.inf
    has_prior = not priors.flat_weights(fit)[j]
    with_likelihood = open_page().ml and steepness > 0
    marks = [ml - 2.5 * ml_sd, ml + 2.5 * ml_sd] if with_likelihood else []
    if has_prior:
        centre = fit.assumptions.prior.mean[j]
        reach = priors.prior_reach(fit, j)[-1]
        marks += [centre - reach, centre, centre + reach]
    set_up(ax, xlim=with_nearby(variable, bulk(variable, sds=4), marks))

    x = np.linspace(*ax.get_xlim(), 601)
    if has_prior:
        ax.plot(x, priors.weight_prior(fit, j, x), color=theme().prior, label="prior")
    if with_likelihood:
        with np.errstate(over="ignore"):  # far from ML, which rightly gives zero
            ax.plot(x, stats.norm.pdf(x, ml, ml_sd), label="likelihood", **theme().ml_line)
    return _notes_on_flatness(fit, [j], informative=steepness > 0)
