"""Curves along the penalty: the risk, and the error on held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.cross_validation import METHODS, CrossValidation
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.risk import Risk
from bayes_linreg.plots import style
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.slide import slide, styled
from bayes_linreg.plots.weights import padded

ZERO = "λ = 0 has no place on a logarithmic axis, and is left out."


@styled()
def plot_risk(risk: Risk) -> Figure:
    """Ridge's squared bias, variance and their sum, against ML's risk and any simulation."""
    if not isinstance(risk, Risk):
        raise InputError(f"Pass the result of risk(), not {type(risk).__name__}.")
    figure = slide(4.8)
    order = _penalty_axis(ax := figure.subplots(), risk.penalties)
    x, total = risk.penalties[order], risk.total[order]
    ax.plot(x, risk.bias_squared[order], color=style.PRIOR, ls="-.", label="bias²")
    ax.plot(x, risk.variance[order], color=style.NOISE, ls=(0, (1, 1)), lw=2.8, label="variance")
    ax.plot(x, total, color=style.POSTERIOR, lw=4, zorder=1.5, label="ridge's risk: their sum")
    ax.axhline(risk.ml, label="ML's risk", **style.ML_LINE)
    if risk.simulation:
        some = order[:: -(-len(order) // 25)]
        ax.errorbar(
            risk.penalties[some],
            risk.simulation.total[some],
            2 * risk.simulation.standard_errors[some],
            label=f"{risk.simulation.repeats:,} simulations ± 2 s.e.",
            **style.but(style.DATA_MARK, color=style.DRAWS, mec=style.POSTERIOR, elinewidth=1.5),
        )
    if risk.beats_ml_below > x[0]:
        span = x[0], min(risk.beats_ml_below, x[-1])
        ax.axvspan(*span, color=style.POSTERIOR, alpha=0.06, lw=0, label="ridge beats ML")
    if x[0] < risk.guaranteed_below < x[-1]:
        promise = "2σ²/‖w‖²: the theorem's bound"
        ax.axvline(risk.guaranteed_below, color=style.GUIDE, lw=1.3, ls=":", label=promise)
    best = f"least risk, at λ = {number(x[total.argmin()])}"
    ax.plot(x[total.argmin()], total.min(), label=best, **style.but(style.MAP_MARK["ridge"], ms=13))

    top = max(risk.ml, total.min(), min(total.max(), 2 * risk.ml)) or 1.0
    if top > 10 * total.min() > 0:
        ax.set(yscale="log", ylim=(total.min() / 8, 2 * top))
    else:
        ax.set_ylim(0, 1.15 * top)
    ax.set_ylabel("risk  E‖ŵ − w‖²")
    notes = [*risk.notes[1:], *[ZERO] * (len(order) < len(risk.penalties))]
    subtitle = f"ML's risk is {number(risk.ml)}; ridge's least is {number(total.min())}"
    return figure.finish("Shrinking trades variance for bias", subtitle, notes)


@styled()
def plot_validation(
    validation: CrossValidation | Sequence[CrossValidation], *, evidence: Posterior | None = None
) -> Figure:
    """A panel for each result of `cross_validate`, with its choices of λ.

    `evidence` is the result of `maximize_evidence`, whose λ is then marked too.
    """
    results: list[Any] = list(validation) if isinstance(validation, list | tuple) else [validation]
    if not 0 < len(results) <= 6 or not all(isinstance(r, CrossValidation) for r in results):
        raise InputError("Pass the result of cross_validate(), or a list of up to six of them.")
    if evidence is not None and not isinstance(evidence, Posterior):
        raise InputError("evidence must be a Posterior. Pass maximize_evidence(data).")
    columns = 2 if len(results) == 4 else min(3, len(results))
    figure = slide(4.6 if len(results) == columns else 6.4)
    axes = figure.panels(len(results), columns, sharey=True)
    notes = []
    heights = []
    for ax, result in zip(axes, results, strict=True):
        order = _penalty_axis(ax, result.penalties)
        x, errors = result.penalties[order], result.errors[order]
        spread = np.nan_to_num(result.standard_errors[order])
        ax.plot(x, errors, color=style.POSTERIOR, label="ridge's error")
        if spread.any():
            band = errors - spread, errors + spread
            ax.fill_between(x, *band, color=style.POSTERIOR, alpha=0.13, lw=0, label="± 1 s.e.")
        _choices(ax, result)
        ax.locator_params(axis="x", numticks=12 // columns + 1)
        if evidence:
            ax.axvline(
                evidence.penalty, color=style.INK, lw=1.5, ls="-.", label="greatest evidence"
            )
            ax.set_xlim(min(x[0], evidence.penalty / 2), max(x[-1], evidence.penalty * 2))
        if ax in axes[::columns]:
            ax.set_ylabel("mean squared error")
        # Far from the best the error can be huge, and would flatten the part that matters.
        best = errors.argmin()
        ceiling = max(2.5 * errors[best], errors[-1] + spread[-1])
        floor = max((errors - spread)[best], errors[best] / 2)
        heights += [floor, min((errors + spread).max(), ceiling)]
        if result.at_edge and result.best:
            notes.append(f"{result.notes[-1]} ({_method(result)})")
        if len(order) < len(result.penalties):
            notes.append(ZERO)
    if max(heights) > 20 * min(heights) > 0:
        axes[0].set(yscale="log", ylim=(min(heights) / 1.3, max(heights) * 2))
    else:
        axes[0].set_ylim(padded(heights))
    subtitle = f"The evidence is greatest at λ = {number(evidence.penalty)}" if evidence else ""
    return figure.finish("Choosing the penalty", subtitle, notes)


def _choices(ax: Axes, result: CrossValidation) -> None:
    """Mark the best penalty, and the largest within one standard error of it."""
    best, wary, mark = (
        result.best,
        result.one_standard_error,
        style.but(style.MAP_MARK["ridge"], ms=12),
    )
    hollow = style.but(mark, marker="s", ms=9, mfc="white", mec=style.POSTERIOR, mew=2)
    for penalty, label, look in (wary, "largest λ within 1 s.e.", hollow), (best, "best λ", mark):
        if penalty:
            error = result.errors[result.penalties == penalty][0]
            ax.plot(penalty, error, label=label, **style.but(look, clip_on=False))
    ax.set_title(f"{_method(result)}\nbest λ = {number(best)}")


def _method(result: CrossValidation) -> str:
    if result.method == "kfold" and result.folds is not None:
        return f"{len(np.unique(result.folds))}-fold"
    return {"gcv": "GCV", "holdout": "hold-out"}.get(result.method, METHODS[result.method])


def _penalty_axis(ax: Axes, penalties: Array) -> NDArray[np.intp]:
    """Set up the x axis, and return the positions of the positive penalties in rising order."""
    values, order = np.unique(penalties, return_index=True)
    values, order = values[values > 0], order[values > 0]
    if len(values) < 2:
        raise InputError("A curve needs two or more positive penalties. Give a grid, or none.")
    ax.set(xscale="log", xlim=(values[0], values[-1]), xlabel="penalty λ")
    return order
