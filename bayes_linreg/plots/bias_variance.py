"""How ridge varies from one data set to the next, and how far off it is on average.

The inputs stay fixed, and the data sets differ in their noise. Ridge is linear in y, so its
average fit is its fit to the true function, without noise.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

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
from bayes_linreg.plots.page import MOST_IN_A_SERIES, Page, plot, theme
from bayes_linreg.plots.results import require_data, typical_noise
from bayes_linreg.plots.style import but

REFITS = 20
MOST_ERROR_BARS = 25
ZERO_LEFT_OUT = "λ = 0 has no place on a logarithmic axis, and is left out."


@plot
def plot_risk(page: Page, risk: RiskCurve) -> Figure:
    """Draw ridge's squared bias, variance and their sum, against ML's risk and any simulation."""
    if not isinstance(risk, RiskCurve):
        raise InputError(f"Pass the result of risk(), not {type(risk).__name__}.")
    look = theme()
    order = positive_in_order(risk.penalties)
    x = risk.penalties[order]
    total = risk.total[order]

    ax = page.panel(4.8)
    _draw_trade_off(ax, x, risk.bias_squared[order], risk.variance[order], "ridge's risk", "risk")
    ax.set_ylabel("risk  E‖ŵ − w‖²")
    if risk.simulation:
        some = order[thinned(len(order), MOST_ERROR_BARS)]
        ax.errorbar(
            risk.penalties[some],
            risk.simulation.total[some],
            2 * risk.simulation.standard_errors[some],
            label=f"{risk.simulation.repeats:,} simulations ± 2 s.e.",
            **but(look.data_mark, color=look.draws, mec=look.posterior, elinewidth=1.5),
        )
    if risk.beats_ml_below > x[0]:
        end = min(risk.beats_ml_below, x[-1])
        ax.axvspan(x[0], end, color=look.posterior, alpha=0.06, lw=0, label="ridge beats ML")
    if x[0] < risk.guaranteed_below < x[-1]:
        label = "2σ²/‖w‖²: the theorem's bound"
        ax.axvline(risk.guaranteed_below, color=look.guide, lw=1.3, ls=":", label=label)
    _draw_ml_risk(ax, x, total, risk.ml)

    _on_the_range, *notes = risk.notes  # the shading already shows where ridge beats ML
    if (risk.penalties == 0).any():
        notes.append(ZERO_LEFT_OUT)
    subtitle = f"ML's risk is {number(risk.ml)}; ridge's least is {number(total.min())}"
    return page.finish("Shrinking trades variance for bias", subtitle, notes)


def _draw_ml_risk(ax: Axes, x: Array, total: Array, ml: float) -> None:
    """Set limits that show the valley of ridge's risk, and draw ML's risk if it is within them."""
    least = total.min()
    top = max(ml, least, min(total.max(), 2 * ml)) or 1.0
    # ML's risk can be many orders of magnitude above the valley, which is what matters.
    ceiling = max(30 * least, 3 * total[-1])
    if ceiling > 0:
        top = min(top, ceiling)

    if ml <= top:
        ax.axhline(ml, label="ML's risk", **theme().ml_line)
    else:
        ax.plot([], [], "^", color=theme().ml, label=f"ML's risk, far above: {number(ml)}")
        first_near_view = int(np.argmax(total < 3 * top))
        ax.set_xlim(left=x[max(0, first_near_view - 1)])
    if top > 10 * least > 0:
        ax.set(yscale="log", ylim=(least / 8, 2 * top))
    else:
        ax.set_ylim(0, 1.15 * top)


@plot
def plot_bias_variance(
    page: Page,
    report: Fit,
    penalties: ArrayLike | None = None,
    *,
    x: ArrayLike | None = None,
    truth: Truth = None,
) -> Figure:
    """Draw the exact squared bias and variance of ridge's predictions, averaged over the rows.

    `truth` is the true weights, or the true function of `x`, unless the data know their own.
    """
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

    ax = page.panel(4.8)
    _draw_trade_off(ax, grid, bias_squared, variance, "error of the function", "error")
    ax.plot(grid, total + noise, color=theme().ink, lw=1.6, label="error on new y: with σ² added")
    # The bias at large penalties would flatten the valley, so it may leave the panel.
    top = min(total.max(), max(2 * total[0], 4 * total.min())) + noise
    ax.set(ylim=(0, 1.15 * top), ylabel="mean squared error")
    notes = ["The errors are exact expectations over the noise, averaged over the rows' inputs."]
    return page.finish("Bias and variance of the predictions", _subtitle(data, sigma), notes)


@plot
def plot_refits(
    page: Page,
    report: Fit,
    penalties: Sequence[float] | None = None,
    *,
    x: ArrayLike | None = None,
    basis: Function | None = None,
    truth: Truth = None,
    seed: int = 0,
) -> Figure:
    """For each penalty, draw ridge's fits to 20 data sets with fresh noise, and its average fit.

    The penalties default to the fit's own and, without `ax`, 100 times more and less.
    """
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
    for k, ax in enumerate(axes):
        curves.show_data(ax, count=0, truth=truth)
        curves.show_draws(ax, refits[:, k], "one data set's fit")
        average = curves.at(averages[k])
        ax.plot(curves.grid, average, color=theme().posterior, lw=2.8, label="the average fit")
        ax.set_title(f"λ = {number(grid[k])}")
        ax.set_ylim(padded([signal - 2 * noise_sds, signal + 2 * noise_sds], 0.1))
        if len(axes) > 1:
            ax.label_outer()
    notes = ["The fits' spread is the variance. Their average's gap from the truth is the bias."]
    return page.finish("The same model, fitted to fresh noise", _subtitle(data, sigma), notes)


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
    ax.set(xscale="log", xlim=x[[0, -1]], xlabel="penalty λ")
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
