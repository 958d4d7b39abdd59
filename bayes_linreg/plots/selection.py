"""Plots that help to choose a penalty or a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.cross_validation import METHODS, CrossValidation
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.compare import ModelComparison, compare
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.bias_variance import ZERO_LEFT_OUT, positive_in_order
from bayes_linreg.plots.labels import labels, number
from bayes_linreg.plots.marks import Limits, name_rows, padded
from bayes_linreg.plots.page import MOST_IN_A_SERIES, Page, plot, theme
from bayes_linreg.plots.style import but

SHORT_METHODS = METHODS | {"gcv": "GCV", "holdout": "hold-out"}
EVIDENCE = "log evidence"
LEAVE_ONE_OUT = "leave-one-out log predictive density"


@plot
def plot_validation(
    page: Page,
    validation: CrossValidation | Sequence[CrossValidation],
    *,
    evidence: RegressionPosterior | None = None,
) -> Figure:
    """Draw a panel for each result of `cross_validate`, with its choices of λ.

    `evidence` is the result of `maximize_evidence`, whose λ is then marked too.
    """
    results = _validations(validation)
    by_evidence = _penalty_of(evidence)
    orders = [positive_in_order(result.penalties) for result in results]

    axes = page.series(4.6, len(results))
    notes = []
    heights: list[float] = []
    for ax, result, order in zip(axes, results, orders, strict=True):
        x = result.penalties[order]
        errors = result.errors[order]
        spread = np.nan_to_num(result.standard_errors[order])
        _draw_errors(ax, x, errors, spread, f"{result.estimator}'s error")
        heights += _heights_near_best(errors, spread)
        ax.set_title(_method(result))
        ax.locator_params(axis="x", numticks=12 // min(3, len(axes)) + 1)
        cell = ax.get_subplotspec()
        if len(axes) == 1 or (cell and cell.is_first_col()):
            ax.set_ylabel("mean squared error")
        if by_evidence:
            ax.axvline(by_evidence, color=theme().ink, lw=1.5, ls="-.", label="greatest evidence")
            ax.set_xlim(min(x[0], by_evidence / 2), max(x[-1], by_evidence * 2))
        _mark_choices(ax, result, by_evidence)
        _on_the_choices, *caveats = result.notes  # the marks already show the choices
        notes += [f"{caveat} ({_method(result)})" for caveat in caveats]
        if (result.penalties == 0).any():
            notes.append(ZERO_LEFT_OUT)

    if max(heights) > 20 * min(heights) > 0:
        axes[0].set(yscale="log", ylim=(min(heights) / 1.3, max(heights) * 2))
    else:
        axes[0].set_ylim(padded(heights, 0.1))
    subtitle = f"The evidence is greatest at λ = {number(by_evidence)}" if by_evidence else ""
    return page.finish("Choosing the penalty", subtitle, notes)


def _validations(given: object) -> list[CrossValidation]:
    items: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    all_valid = all(isinstance(item, CrossValidation) for item in items)
    if not (all_valid and 0 < len(items) <= MOST_IN_A_SERIES):
        raise InputError("Pass the result of cross_validate(), or a list of up to six of them.")
    return items


def _penalty_of(evidence: RegressionPosterior | None) -> float | None:
    if evidence is None:
        return None
    if not (isinstance(evidence, RegressionPosterior) and evidence.penalty):
        raise InputError(
            "evidence must be a Posterior with one penalty. Pass maximize_evidence(data)."
        )
    return evidence.penalty


def _method(result: CrossValidation) -> str:
    if result.method == "kfold" and result.folds is not None:
        return f"{len(np.unique(result.folds))}-fold"
    return SHORT_METHODS[result.method]


def _draw_errors(ax: Axes, x: Array, errors: Array, spread: Array, label: str) -> None:
    colour = theme().posterior
    ax.set(xscale="log", xlim=x[[0, -1]], xlabel="penalty λ")
    ax.plot(x, errors, color=colour, label=label)
    if spread.any():
        ax.fill_between(
            x, errors - spread, errors + spread, color=colour, alpha=0.13, lw=0, label="± 1 s.e."
        )


def _heights_near_best(errors: Array, spread: Array) -> Limits:
    """Far from the best penalty the error can be huge, and would flatten the part that matters."""
    best = errors.argmin()
    least = errors[best]
    bottom = np.clip(least - spread[best], least / 2, 0.97 * least)
    ceiling = max(2.5 * least, errors[-1] + spread[-1])
    return bottom, min((errors + spread).max(), ceiling)


def _mark_choices(ax: Axes, result: CrossValidation, by_evidence: float | None) -> None:
    """Mark the best penalty, and the largest within one standard error of it."""
    look = theme()
    dot = but(look.map_mark(), ms=12, clip_on=False)
    square = but(dot, marker="s", ms=9, mfc=look.paper, mec=look.posterior, mew=2)

    def point_at(penalty: float) -> tuple[float, float]:
        return penalty, result.errors[result.penalties == penalty][0]

    if result.one_standard_error:
        ax.plot(*point_at(result.one_standard_error), label="largest λ within 1 s.e.", **square)
    best = result.best
    if best == 0:
        ax.text(0.03, 0.97, "best λ = 0", color=look.posterior, va="top", transform=ax.transAxes)
        return
    ax.plot(*point_at(best), label="best λ", **dot)

    # The value stands by its dot, on the side with more room, or away from the evidence's line.
    left, right = np.log(ax.get_xlim())
    across = (np.log(best) - left) / (right - left)
    evidence_is_right = by_evidence is not None and by_evidence > best
    if across > 0.6 or (across > 0.4 and evidence_is_right):
        offset = (-0.5, -1.5)
        side = "right"
    else:
        offset = (0.5, -1.5)
        side = "left"
    text = ax.annotate(
        f"best λ = {number(best)}", point_at(best), offset, textcoords="offset fontsize"
    )
    text.set(color=look.posterior, ha=side, size="small", weight="bold", zorder=9)
    text.set_bbox({"fc": look.paper, "ec": "none", "alpha": 0.8, "pad": 1.5})


@plot
def plot_evidence(page: Page, comparison: ModelComparison | Mapping[str, Fit]) -> Figure:
    """Draw each model's log evidence and posterior probability, and its leave-one-out log density.

    It takes the result of `compare`, or the named fits themselves. `ax` gets the first panel.
    """
    table = compare(comparison) if isinstance(comparison, Mapping) else comparison
    if not isinstance(table, ModelComparison):
        raise InputError(f"Pass the result of compare(), not {type(comparison).__name__}.")
    names = labels(table.names, range(len(table.names)))
    notes = list(table.warnings)
    comparable = bool(np.isfinite(table.probabilities).all())
    if comparable:
        for k, probability in enumerate(table.probabilities):
            names[k] += f" ({_percentage(probability)})"
        notes.append("Percentages are posterior probabilities: the evidences, with equal priors.")

    with_loo = not page.has_one_panel and np.isfinite(table.loo).any()
    axes = page.panels(max(2.8, 1.2 + 0.38 * len(names)), 2 if with_loo else 1, sharey=True)
    _draw_scores(axes[0], names, table.log_evidence, EVIDENCE, mark_best=comparable)
    if with_loo:
        _draw_scores(axes[1], names, table.loo, LEAVE_ONE_OUT, mark_best=True)
    return page.finish("Which model do the data favour?", "", notes, [EVIDENCE, LEAVE_ONE_OUT])


def _draw_scores(ax: Axes, names: list[str], scores: Array, title: str, mark_best: bool) -> None:
    look = theme()
    rows = np.arange(len(names))
    left, right = padded(scores[np.isfinite(scores)], 0.08)
    ax.set(title=title, xlim=(left, right), ylim=(len(rows) - 0.5, -0.5))
    name_rows(ax, names)
    ax.hlines(rows, left, scores, **look.guide_line)
    ax.plot(scores, rows, label=title, **look.map_mark())
    if mark_best:
        best = np.nanargmax(scores)
        ax.plot(scores[best], best, label="the best", **but(look.pymc_mark, marker="s"))


def _percentage(probability: float) -> str:
    """Round to a whole percentage, but never to certainty."""
    percent = round(100 * probability)
    return {0: "<1%", 100: ">99%"}.get(percent, f"{percent}%")
