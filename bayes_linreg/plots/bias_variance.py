"""How ridge's predictions vary from one data set to the next, and how far off they are on average.

The inputs stay fixed, and the data sets differ in their noise. Ridge is linear in y, so its
average fit is its fit to the true function, without noise.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, penalty_values, vector, whole
from bayes_linreg.errors import InputError
from bayes_linreg.exact.ridge import ridge
from bayes_linreg.exact.risk import RiskCurve
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.curves import Curves, true_values
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.results import typical_noise, with_data
from bayes_linreg.plots.style import but

ZERO = "λ = 0 has no place on a logarithmic axis, and is left out."


@plot
def plot_risk(page: Page, risk: RiskCurve) -> Figure:
    """Ridge's squared bias, variance and their sum, against ML's risk and any simulation."""
    if not isinstance(risk, RiskCurve):
        raise InputError(f"Pass the result of risk(), not {type(risk).__name__}.")
    order, look = rising(risk.penalties), theme()
    x, total = risk.penalties[order], risk.total[order]
    (ax,) = page.panels(4.8)
    trade_off(ax, x, risk.bias_squared[order], risk.variance[order], "ridge's risk", "risk")
    if risk.simulation:
        some = order[:: -(-len(order) // 25)]
        ax.errorbar(
            risk.penalties[some],
            risk.simulation.total[some],
            2 * risk.simulation.standard_errors[some],
            label=f"{risk.simulation.repeats:,} simulations ± 2 s.e.",
            **but(look.data_mark, color=look.draws, mec=look.posterior, elinewidth=1.5),
        )
    if risk.beats_ml_below > x[0]:
        span = x[0], min(risk.beats_ml_below, x[-1])
        ax.axvspan(*span, color=look.posterior, alpha=0.06, lw=0, label="ridge beats ML")
    if x[0] < risk.guaranteed_below < x[-1]:
        promise = "2σ²/‖w‖²: the theorem's bound"
        ax.axvline(risk.guaranteed_below, color=look.guide, lw=1.3, ls=":", label=promise)

    top = max(risk.ml, total.min(), min(total.max(), 2 * risk.ml)) or 1.0
    # ML's risk can be many orders of magnitude above the valley, which is what matters.
    top = min(top, max(30 * total.min(), 3 * total[-1])) or top
    if risk.ml <= top:
        ax.axhline(risk.ml, label="ML's risk", **look.ml_line)
    else:
        ax.plot([], [], "^", color=look.ml, label=f"ML's risk, far above: {number(risk.ml)}")
        ax.set_xlim(left=x[max(0, int(np.argmax(total < 3 * top)) - 1)])
    if top > 10 * total.min() > 0:
        ax.set(yscale="log", ylim=(total.min() / 8, 2 * top))
    else:
        ax.set_ylim(0, 1.15 * top)
    ax.set_ylabel("risk  E‖ŵ − w‖²")
    notes = [*risk.notes[1:], ZERO] if (risk.penalties == 0).any() else risk.notes[1:]
    subtitle = f"ML's risk is {number(risk.ml)}; ridge's least is {number(total.min())}"
    return page.finish("Shrinking trades variance for bias", subtitle, notes)


def trade_off(
    ax: Axes, x: Array, bias_squared: Array, variance: Array, name: str, short: str
) -> None:
    """Squared bias, variance and their sum against the penalty, and where the sum is least."""
    look, total = theme(), bias_squared + variance
    ax.set(xscale="log", xlim=x[[0, -1]], xlabel="penalty λ")
    ax.plot(x, bias_squared, color=look.prior, ls="-.", label="bias²")
    ax.plot(x, variance, color=look.noise, ls=(0, (1, 1)), lw=2.8, label="variance")
    ax.plot(x, total, color=look.posterior, lw=4, zorder=1.5, label=f"{name}: their sum")
    best = f"least {short}, at λ = {number(x[total.argmin()])}"
    ax.plot(x[total.argmin()], total.min(), label=best, **but(look.map_mark(), ms=13))


def rising(penalties: Array) -> NDArray[np.intp]:
    """The positions of the positive penalties, in rising order."""
    values, order = np.unique(penalties, return_index=True)
    if np.sum(values > 0) < 2:
        raise InputError("A curve needs two or more positive penalties. Give a grid, or none.")
    return order[values > 0]


REFITS = 20


@plot
def plot_refits(
    page: Page,
    report: Fit,
    penalties: Sequence[float] | None = None,
    *,
    x: Any = None,
    basis: Callable[[Array], Any] | None = None,
    truth: Any = None,
    seed: int = 0,
) -> Figure:
    """For each penalty, ridge's fits to 20 data sets with fresh noise, and its exact average fit.

    The penalties default to the fit's own and, without `ax`, 100 times more and less.
    """
    fit, look = with_data(report)[1], theme()
    data, curves, sigma = fit.data, Curves.of(fit.data, x, basis), typical_noise(fit)
    signal = _signal(data, truth, curves.x)
    if penalties is None and not fit.penalty:
        raise InputError("This fit has no single penalty. Give some, as penalties=.")
    if penalties is None:
        grid = np.multiply(fit.penalty or 0, [1.0] if page.ax else [100, 1, 0.01])
    elif len(grid := penalty_values(penalties, "penalties").reshape(-1)) > 6:
        raise InputError(f"penalties has {len(grid)} values. Give up to 6, one for each panel.")
    sds = sigma / np.sqrt(1 if data.row_weights is None else data.row_weights)
    noise = sds * np.random.default_rng(whole(seed, "seed", 0)).normal(size=(REFITS, len(signal)))
    fits = np.array([ridge(_with_y(data, y), grid) for y in (signal, *(signal + noise))])

    columns = 2 if len(grid) == 4 else min(3, len(grid))
    axes = page.panels(4 if len(grid) == columns else 6.2, len(grid), columns, sharey=True)
    for ax, penalty, weights in zip(axes, grid, fits.swapaxes(0, 1), strict=True):
        curves.scatter(ax, 0, truth)
        curves.draws(ax, weights[1:], "one data set's fit")
        average = curves.at(weights[0])
        ax.plot(curves.grid, average, color=look.posterior, lw=2.8, label="the average fit")
        ax.set(
            title=f"λ = {number(penalty)}", ylim=padded([signal - 2 * sds, signal + 2 * sds], 0.1)
        )
        if len(axes) > 1:
            ax.label_outer()
    notes = ["The fits' spread is the variance. Their average's gap from the truth is the bias."]
    return page.finish("The same model, fitted to fresh noise", _setting(data, sigma), notes)


@plot
def plot_bias_variance(
    page: Page, report: Fit, penalties: Any = None, *, x: Any = None, truth: Any = None
) -> Figure:
    """The exact squared bias and variance of ridge's predictions, averaged over the rows.

    `truth` is the true weights, or the true function of `x`, unless the data know their own.
    """
    fit = with_data(report)[1]
    data, sigma, found = fit.data, typical_noise(fit), spectrum(fit.data.factor)
    inputs = np.empty(0)
    if callable(truth):
        inputs = Curves.of(data, None, None).x if x is None else vector(x, "x")
        if len(inputs) != data.n_rows:
            raise InputError(
                f"x has {len(inputs)} values. Give one for each of {data.n_rows} rows."
            )
    signal = _signal(data, truth, inputs)
    grid = found.penalty_grid() if penalties is None else penalty_values(penalties, "penalties")
    grid = grid.reshape(-1)[rising(grid.reshape(-1))]
    exact, total_weight = _with_y(data, signal).factor, data.factor.total_weight
    average = ridge(_with_y(data, signal), grid)[:, data.columns.penalised]
    bias_squared = np.sum((exact.z - average @ exact.R.T) ** 2, axis=1) / total_weight
    # The fitted values are Hy, so their variances sum to σ² tr H².
    variance = sigma**2 * (np.sum(found.kept(grid) ** 2, axis=1) + data.intercept) / total_weight
    total, noise = bias_squared + variance, sigma**2 * data.n_rows / total_weight

    (ax,) = page.panels(4.8)
    trade_off(ax, grid, bias_squared, variance, "error of the function", "error")
    ax.plot(grid, total + noise, color=theme().ink, lw=1.6, label="error on new y: with σ² added")
    top = min(total.max(), max(2 * total[0], 4 * total.min())) + noise
    ax.set(ylim=(0, 1.15 * top), ylabel="mean squared error")
    notes = ["The errors are exact expectations over the noise, averaged over the rows' inputs."]
    return page.finish("Bias and variance of the predictions", _setting(data, sigma), notes)


def _signal(data: Dataset, truth: Any, x: Array) -> Array:
    if (values := true_values(data, truth, x, data.rows("Refitting")[0])) is None:
        raise InputError("Bias is measured from the truth. Give its function or weights as truth=.")
    return values


def _with_y(data: Dataset, y: Array) -> Dataset:
    return Dataset(data.X, y, data.intercept, row_weights=data.row_weights)


def _setting(data: Dataset, sigma: float) -> str:
    return f"ridge on {data.n_rows:,} fixed inputs;  noise sd σ = {number(sigma)}"
