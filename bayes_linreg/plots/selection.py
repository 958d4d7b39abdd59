"""Plots that help to choose a penalty or a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_linreg.errors import InputError
from bayes_linreg.exact.cross_validation import METHODS, CrossValidation
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.compare import ModelComparison, compare
from bayes_linreg.plots.bias_variance import ZERO, rising
from bayes_linreg.plots.labels import labels, number
from bayes_linreg.plots.marks import padded
from bayes_linreg.plots.page import Page, plot, theme
from bayes_linreg.plots.style import but


@plot
def plot_validation(
    page: Page,
    validation: CrossValidation | Sequence[CrossValidation],
    *,
    evidence: RegressionPosterior | None = None,
) -> Figure:
    """A panel for each result of `cross_validate`, with its choices of λ.

    `evidence` is the result of `maximize_evidence`, whose λ is then marked too.
    """
    results: list[Any] = list(validation) if isinstance(validation, list | tuple) else [validation]
    if not 0 < len(results) <= 6 or not all(isinstance(r, CrossValidation) for r in results):
        raise InputError("Pass the result of cross_validate(), or a list of up to six of them.")
    if evidence is not None and not (
        isinstance(evidence, RegressionPosterior) and evidence.penalty
    ):
        raise InputError(
            "evidence must be a Posterior with one penalty. Pass maximize_evidence(data)."
        )
    columns = 2 if len(results) == 4 else min(3, len(results))
    orders, look = [rising(result.penalties) for result in results], theme()
    axes = page.panels(4.6 if len(results) == columns else 6.4, len(results), columns, sharey=True)
    notes, heights, chosen = [], [], evidence.penalty if evidence else None
    for ax, result, order in zip(axes, results, orders, strict=True):
        x, errors = result.penalties[order], result.errors[order]
        ax.set(xscale="log", xlim=x[[0, -1]], xlabel="penalty λ", title=_method(result))
        spread = np.nan_to_num(result.standard_errors[order])
        ax.plot(
            x,
            errors,
            color=look.posterior,
            label=f"{result.estimator}'s error",
        )
        if spread.any():
            band = errors - spread, errors + spread
            ax.fill_between(x, *band, color=look.posterior, alpha=0.13, lw=0, label="± 1 s.e.")
        ax.locator_params(axis="x", numticks=12 // columns + 1)
        if chosen:
            ax.axvline(chosen, color=look.ink, lw=1.5, ls="-.", label="greatest evidence")
            ax.set_xlim(min(x[0], chosen / 2), max(x[-1], chosen * 2))
        _choices(ax, result, chosen)
        if ax in axes[::columns]:
            ax.set_ylabel("mean squared error")
        # Far from the best the error can be huge, and would flatten the part that matters.
        best = errors.argmin()
        ceiling = max(2.5 * errors[best], errors[-1] + spread[-1])
        floor = max(min((errors - spread)[best], 0.97 * errors[best]), errors[best] / 2)
        heights += [floor, min((errors + spread).max(), ceiling)]
        if result.at_edge and result.best:
            notes.append(f"{result.notes[-1]} ({_method(result)})")
        if (result.penalties == 0).any():
            notes.append(ZERO)
    if max(heights) > 20 * min(heights) > 0:
        axes[0].set(yscale="log", ylim=(min(heights) / 1.3, max(heights) * 2))
    else:
        axes[0].set_ylim(padded(heights, 0.1))
    subtitle = f"The evidence is greatest at λ = {number(chosen)}" if chosen else ""
    return page.finish("Choosing the penalty", subtitle, notes)


def _choices(ax: Axes, result: CrossValidation, evidence: float | None) -> None:
    """Mark the best penalty, and the largest within one standard error of it."""
    look, best = theme(), result.best
    mark = look.map_mark() | {"ms": 12, "clip_on": False}
    hollow = mark | {"marker": "s", "ms": 9, "mfc": look.paper, "mec": look.posterior, "mew": 2}
    wary = result.one_standard_error, "largest λ within 1 s.e.", hollow
    for penalty, label, options in wary, (best, "best λ", mark):
        if penalty:
            error = result.errors[result.penalties == penalty][0]
            ax.plot(penalty, error, label=label, **options)
    if not best:
        ax.text(0.03, 0.97, "best λ = 0", color=look.posterior, va="top", transform=ax.transAxes)
        return
    # The value stands by its dot and in its colour, on the side away from the evidence's line.
    left, right = np.log(ax.get_xlim())
    place = (np.log(best) - left) / (right - left)
    leftwards = place > 0.6 or (place > 0.4 and (evidence or 0) > best)
    offset, side = ((-0.5, -1.5), "right") if leftwards else ((0.5, -1.5), "left")
    text = ax.annotate(
        f"best λ = {number(best)}", (best, error), offset, textcoords="offset fontsize"
    )
    text.set(color=look.posterior, ha=side, size="small", weight="bold", zorder=9)
    text.set_bbox({"fc": look.paper, "ec": "none", "alpha": 0.8, "pad": 1.5})


def _method(result: CrossValidation) -> str:
    if result.method == "kfold" and result.folds is not None:
        return f"{len(np.unique(result.folds))}-fold"
    return {"gcv": "GCV", "holdout": "hold-out"}.get(result.method, METHODS[result.method])


@plot
def plot_evidence(page: Page, comparison: Any) -> Figure:
    """Each model's log evidence and posterior probability, and its leave-one-out log density.

    It takes the result of `compare`, or the named fits themselves. `ax` gets the first panel.
    """
    table = compare(comparison) if isinstance(comparison, Mapping) else comparison
    if not isinstance(table, ModelComparison):
        raise InputError(f"Pass the result of compare(), not {type(comparison).__name__}.")
    look, rows = theme(), np.arange(len(table.names))
    scores = {"log evidence": table.log_evidence}
    if not page.ax and np.isfinite(table.loo).any():
        scores["leave-one-out log predictive density"] = table.loo
    comparable = np.isfinite(table.probabilities).all()
    names = labels(table.names, list(rows))
    if comparable:
        shares = (f"{probability:.0%}" for probability in table.probabilities)
        rounded = {"0%": "<1%", "100%": ">99%"}
        names = [f"{name} ({rounded.get(p, p)})" for name, p in zip(names, shares, strict=True)]
    axes = page.panels(max(2.8, 1.2 + 0.38 * len(rows)), len(scores), len(scores), sharey=True)
    for ax, (name, values) in zip(axes, scores.items(), strict=True):
        finite, best = values[np.isfinite(values)], np.nanargmax(values)
        ax.set(title=name, xlim=padded(finite, 0.08), ylim=(len(rows) - 0.5, -0.5))
        ax.set_yticks(rows, names, size="medium")
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.hlines(rows, ax.get_xlim()[0], values, **look.guide_line)
        ax.plot(values, rows, label=name, **look.map_mark())
        if ax is not axes[0] or comparable:
            ax.plot(values[best], best, label="the best", **but(look.pymc_mark, marker="s"))
    notes = list(table.warnings)
    if comparable:
        notes.append("Percentages are posterior probabilities: the evidences, with equal priors.")
    return page.finish("Which model do the data favour?", "", notes, unlisted=list(scores))
