"""How ridge varies from one data set to the next, and how far off it is on average.

The inputs stay fixed, and the data sets differ in their noise. Ridge is linear in y, so its
average fit is its fit to the true function, without noise.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, penalty_values, vector, whole
from bayes_linreg.errors import InputError
from bayes_linreg.exact.ridge import ridge
from bayes_linreg.exact.risk import RiskCurve
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.curves import Curves, Function, Truth, true_values
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.marks import padded, thinned
from bayes_linreg.plots.page import MOST_IN_A_SERIES, Colors, Page, Panels, open_page, set_up, theme
from bayes_linreg.plots.results import require_data, typical_noise
from bayes_linreg.plots.style import but

REFITS = 20
MOST_ERROR_BARS = 16
FLATTENED = 12  # times the least error
ZERO_LEFT_OUT = "λ = 0 has no place on a logarithmic axis, and is left out."


def plot_risk(
    risk: RiskCurve,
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
    """Draw ridge's squared bias, variance and risk against the penalty.

    The risk is E‖ŵ − w‖² = bias² + variance. Shading shows the penalties at which it is below
    ML's risk, and dots show any simulation.

    Parameters
    ----------
    risk : RiskCurve
        The result of `risk`.
    probability : float, default 0.95
        The confidence of the error bars on a simulation.
    ml : bool, default True
        Whether to draw ML's risk, and where ridge beats it.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes. Limits, titles and labels that you have set are kept.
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
        If the curve has fewer than two positive penalties.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> curve = blr.risk(blr.example("collinear"), [1, 1], noise_sd=1.5)
    >>> blr.plot_risk(curve).axes[0].get_xscale()
    'log'
    """
    page = Page(
        ax, figure, title, size, legend, notes, mathtext, colors, probability=probability, ml=ml
    )
    with page:
        if not isinstance(risk, RiskCurve):
            raise InputError(f"Pass the result of risk(), not {type(risk).__name__}.")
        look = theme()
        order = positive_in_order(risk.penalties)
        x = risk.penalties[order]
        total = risk.total[order]

        panel = page.panel(4.8)
        _draw_trade_off(
            panel, x, risk.bias_squared[order], risk.variance[order], "ridge's risk", "risk"
        )
        set_up(panel, ylabel="risk  E‖ŵ − w‖²")
        if risk.simulation:
            some = order[thinned(len(order), MOST_ERROR_BARS)]
            panel.errorbar(
                risk.penalties[some],
                risk.simulation.total[some],
                ndtri(page.tails[1]) * risk.simulation.standard_errors[some],
                label=f"{risk.simulation.repeats:,} simulations, {page.percent} interval",
                **but(look.data_mark, color=look.draws, mec=look.posterior, elinewidth=1.5, ms=6),
            )
        if page.ml and risk.beats_ml_below > x[0]:
            end = min(risk.beats_ml_below, x[-1])
            panel.axvspan(x[0], end, color=look.posterior, alpha=0.06, lw=0, label="ridge beats ML")
        if page.ml and x[0] < risk.guaranteed_below < x[-1]:
            label = "2σ²/‖w‖²: the theorem's bound"
            panel.axvline(risk.guaranteed_below, color=look.guide, lw=1.3, ls=":", label=label)
        _draw_ml_risk(panel, x, total, risk.ml)

        remarks = list(risk.caveats)
        if (risk.penalties == 0).any():
            remarks.append(ZERO_LEFT_OUT)
        subtitle = f"Ridge's least risk is {number(total.min())}"
        if page.ml:
            subtitle += f", and ML's risk is {number(risk.ml)}"
        return page.finish("Shrinking trades variance for bias", subtitle, remarks)


def _draw_ml_risk(ax: Axes, x: Array, total: Array, ml: float) -> None:
    """Set limits that show ridge's risk, and draw ML's risk if it is within them."""
    least = total.min()
    top = max(ml, total.max()) or 1.0
    # ML's risk can be many orders of magnitude above the valley, which is what matters.
    ceiling = max(30 * least, 3 * total[-1])
    if ceiling > 0:
        top = min(top, ceiling)
    first_in_view = int(np.argmax(total <= top))
    _set_heights(ax, least, top)
    _set_penalties(ax, x[min(first_in_view, len(x) - 2) :])

    if not open_page().ml:
        return
    if ml <= ax.get_ylim()[1]:
        ax.axhline(ml, label="ML's risk", **theme().ml_line)
    else:
        ax.plot([], [], "^", color=theme().ml, label=f"ML's risk, far above: {number(ml)}")


def _set_heights(ax: Axes, least: float, top: float) -> None:
    """Show errors up to `top`, on a logarithmic axis if a linear one would flatten the valley."""
    if top > FLATTENED * least > 0:
        ax.set_yscale("log")
        set_up(ax, ylim=(least / 8, 1.5 * top))
    else:
        set_up(ax, ylim=(-0.02 * top, 1.08 * top))  # a curve along zero keeps its width


def _set_penalties(ax: Axes, x: Array) -> None:
    set_up(ax, xlabel="penalty λ", xlim=np.exp(padded(np.log(x), 0.015)))


def plot_bias_variance(
    report: Fit,
    penalties: ArrayLike | None = None,
    *,
    x: ArrayLike | None = None,
    truth: Truth = None,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw the squared bias and the variance of ridge's predictions.

    Both are exact expectations over the noise, averaged over the rows. With the hat matrix H and
    the true values f, they are ‖Hf − f‖²/n and σ² tr(H²)/n. The error on a new y adds σ².

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    penalties : array_like, optional
        The values of λ. The default runs from almost no shrinkage to almost all.
    x : array_like, optional
        The input of each row, if ``truth`` is a function and the model is no polynomial.
    truth : callable or array_like, optional
        The true function of x, or the true weights. The default is the data's ``true_weights``.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes. Limits, titles and labels that you have set are kept.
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
        If the truth is not known.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("line"))
    >>> blr.plot_bias_variance(fit).axes[0].get_ylabel()
    'mean squared error'
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors) as page:
        fit = require_data(report)
        data = fit.data
        sigma = typical_noise(fit)
        inputs = _inputs(data, x) if callable(truth) else np.empty(0)
        noiseless = _with_y(data, _signal(data, truth, inputs))
        found = spectrum(data.factor)
        if penalties is None:
            grid = found.penalty_grid()
        else:
            grid = penalty_values(penalties, "penalties").ravel()
        grid = grid[positive_in_order(grid)]

        total_weight = data.factor.total_weight
        average_weights = ridge(noiseless, grid)[:, data.columns.penalised]
        bias = noiseless.factor.z - average_weights @ noiseless.factor.R.T  # rotated by the QR
        bias_squared = np.sum(bias**2, axis=1) / total_weight
        # The fitted values are Hy, so their variances sum to σ² tr H².
        trace = np.sum(found.shrinkage(grid) ** 2, axis=1) + data.intercept
        variance = sigma**2 * trace / total_weight
        total = bias_squared + variance
        noise = sigma**2 * data.n_rows / total_weight

        panel = page.panel(4.8)
        _draw_trade_off(panel, grid, bias_squared, variance, "error of the function", "error")
        panel.plot(
            grid, total + noise, color=theme().ink, lw=1.6, label="error on new y: with σ² added"
        )
        _set_heights(panel, total.min(), total.max() + noise)
        _set_penalties(panel, grid)
        set_up(panel, ylabel="mean squared error")
        remarks = [
            "The errors are exact expectations over the noise, averaged over the rows' inputs."
        ]
        return page.finish("Bias and variance of the predictions", _subtitle(data, sigma), remarks)


def plot_refits(
    report: Fit,
    penalties: Sequence[float] | None = None,
    *,
    x: ArrayLike | None = None,
    basis: Function | None = None,
    truth: Truth = None,
    seed: int = 0,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw ridge's fits to 20 data sets with fresh noise, and its average fit.

    The spread of the fits is the variance. The gap between their exact average and the truth is
    the bias.

    Parameters
    ----------
    report : Fit or Report
        The result of `fit` or `check`.
    penalties : sequence of float, optional
        Up to six values of λ, each with a panel. The default is the fit's own and, unless ``ax``
        is a single Axes, 100 times more and less.
    x : array_like, optional
        The input of each row. Lines and polynomials need neither this nor ``basis``.
    basis : callable, optional
        The function that made the columns, so that X = ``basis(x)`` before any standardising.
    truth : callable or array_like, optional
        The true function of x, or the true weights. The default is the data's ``true_weights``.
    seed : int, default 0
        The seed of the random draws.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes for each penalty. Limits, titles and labels that you have
        set are kept.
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
        If the truth is not known, or the columns are not functions of one input.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> fit = blr.fit(blr.example("line"))
    >>> [ax.get_title() for ax in blr.plot_refits(fit, [10, 0.1]).axes]
    ['λ = 10', 'λ = 0.1']
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors) as page:
        fit = require_data(report)
        data = fit.data
        sigma = typical_noise(fit)
        curves = Curves.of(data, x, basis)
        signal = _signal(data, truth, curves.x)
        if penalties is not None:
            grid = penalty_values(penalties, "penalties").ravel()
        elif fit.penalty:
            grid = fit.penalty * np.array([1.0] if page.has_one_panel else [100, 1, 0.01])
        else:
            raise InputError("This fit has no single penalty. Give some, as penalties=.")
        if len(grid) > MOST_IN_A_SERIES:
            raise InputError(f"penalties has {len(grid)} values. Give up to 6, one for each panel.")

        rng = np.random.default_rng(whole(seed, "seed", least=0))
        noise_sds = sigma if data.row_weights is None else sigma / np.sqrt(data.row_weights)
        simulated = signal + noise_sds * rng.normal(size=(REFITS, len(signal)))
        refits = np.array([ridge(_with_y(data, y), grid) for y in simulated])
        averages = ridge(_with_y(data, signal), grid)

        axes = page.series(4, len(grid))
        for k, panel in enumerate(axes):
            curves.show_data(panel, count=0, truth=truth)
            curves.show_draws(panel, refits[:, k], "one data set's fit")
            average = curves.at(averages[k])
            panel.plot(
                curves.grid, average, color=theme().posterior, lw=2.8, label="the average fit"
            )
            set_up(panel, title=f"λ = {number(grid[k])}")
            set_up(panel, ylim=padded([signal - 2 * noise_sds, signal + 2 * noise_sds], 0.1))
        page.label_outer(axes)
        remarks = [
            "The fits' spread is the variance. Their average's gap from the truth is the bias."
        ]
        return page.finish("The same model, fitted to fresh noise", _subtitle(data, sigma), remarks)


def positive_in_order(penalties: Array) -> NDArray[np.intp]:
    """Return the positions of the distinct positive penalties, in rising order."""
    values, order = np.unique(penalties, return_index=True)
    if np.sum(values > 0) < 2:
        raise InputError("A curve needs two or more positive penalties. Give a grid, or none.")
    return order[values > 0]


def _draw_trade_off(
    ax: Axes, x: Array, bias_squared: Array, variance: Array, name: str, short_name: str
) -> None:
    """Draw squared bias, variance and their sum against the penalty, and mark the least sum."""
    look = theme()
    total = bias_squared + variance
    ax.set_xscale("log")
    ax.plot(x, bias_squared, color=look.prior, ls="-.", label="bias²")
    ax.plot(x, variance, color=look.noise, ls=(0, (1, 1)), lw=2.8, label="variance")
    ax.plot(x, total, color=look.posterior, lw=4, zorder=1.5, label=f"{name}: their sum")
    best = total.argmin()
    label = f"least {short_name}, at λ = {number(x[best])}"
    ax.plot(x[best], total[best], label=label, **but(look.map_mark(), ms=13))


def _inputs(data: Dataset, x: ArrayLike | None) -> Array:
    inputs = Curves.of(data).x if x is None else vector(x, "x")
    if len(inputs) != data.n_rows:
        raise InputError(f"x has {len(inputs)} values. Give one for each of {data.n_rows} rows.")
    return inputs


def _signal(data: Dataset, truth: Truth, x: Array) -> Array:
    """Return the y that the rows would have without noise."""
    X, _ = data.rows("Refitting")
    signal = true_values(data, truth, x, X)
    if signal is None:
        raise InputError("Bias is measured from the truth. Give its function or weights as truth=.")
    return signal


def _with_y(data: Dataset, y: Array) -> Dataset:
    return Dataset(data.X, y, data.intercept, row_weights=data.row_weights)


def _subtitle(data: Dataset, sigma: float) -> str:
    return f"ridge on {data.n_rows:,} fixed inputs;  noise sd σ = {number(sigma)}"
