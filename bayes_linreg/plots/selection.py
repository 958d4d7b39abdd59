"""Plots that help to choose a penalty or a model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.offsetbox import AnnotationBbox, TextArea
from matplotlib.ticker import LogLocator

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.cross_validation import METHODS, CrossValidation
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.compare import ModelComparison, compare
from bayes_linreg.plots.bias_variance import ZERO_LEFT_OUT, positive_in_order
from bayes_linreg.plots.guest import Limits
from bayes_linreg.plots.labels import labels, number
from bayes_linreg.plots.layout import limit_ticks
from bayes_linreg.plots.marks import name_rows, padded
from bayes_linreg.plots.page import MOST_IN_A_SERIES, Colors, Page, Panels, set_up, theme
from bayes_linreg.plots.style import Look, but

SHORT_METHODS = METHODS | {"gcv": "GCV", "holdout": "hold-out"}
EVIDENCE = "log evidence"
LEAVE_ONE_OUT = "leave-one-out log predictive density"
PENALTIES = {"ridge": "penalty λ", "lasso": "lasso penalty on ‖w‖₁"}
SHORT_PENALTIES = {"ridge": "λ", "lasso": "penalty"}
CONTENDING = 20  # a log density this far below the best is a factor of 500 million: no contender


def plot_validation(
    validation: CrossValidation | Sequence[CrossValidation],
    *,
    evidence: RegressionPosterior | None = None,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw the validation error against the penalty, with the penalties that it chooses.

    A dot marks the best penalty, and a square the largest whose error is within one standard error
    of the best. The band is that standard error, which the rule uses, so it has no probability.

    Parameters
    ----------
    validation : CrossValidation or sequence of CrossValidation
        Up to six results of `cross_validate`, each with a panel.
    evidence : Posterior, optional
        The result of `maximize_evidence`, whose λ is then marked on ridge's panels.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. One Axes for each result. Limits, titles and labels that you have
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
        If a result has fewer than two positive penalties.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> validation = blr.cross_validate(blr.example("polynomial"), method="loo")
    >>> blr.plot_validation(validation).axes[0].get_title()
    'leave-one-out'
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors) as page:
        results = _validations(validation)
        by_evidence = _penalty_of(evidence)
        orders = [positive_in_order(result.penalties) for result in results]

        axes = page.series(4.6, len(results))
        remarks = []
        heights: list[float] = []
        for panel, result, order in zip(axes, results, orders, strict=True):
            x = result.penalties[order]
            errors = result.errors[order]
            spread = np.nan_to_num(result.standard_errors[order])
            _draw_errors(panel, result, x, errors, spread)
            heights += _heights_near_best(errors, spread)
            set_up(panel, title=_method(result), xlim=x[[0, -1]], ylabel="mean squared error")
            if isinstance(panel.xaxis.get_major_locator(), LogLocator):
                panel.locator_params(axis="x", numticks=12 // min(3, len(axes)) + 1)
            if by_evidence and result.estimator == "ridge":  # the lasso's penalty is in other units
                line: Look = {"color": theme().ink, "lw": 1.5, "ls": "-."}
                panel.axvline(by_evidence, ymin=0.09, label="greatest evidence", **line)
                set_up(panel, xlim=(min(x[0], by_evidence / 2), max(x[-1], by_evidence * 2)))
            _mark_choices(panel, result)
            remarks += [f"{caveat} ({_method(result)})" for caveat in result.caveats]
            if (result.penalties == 0).any():
                remarks.append(ZERO_LEFT_OUT)

        for panel in axes:
            if max(heights) > 20 * min(heights) > 0:
                panel.set_yscale("log")
                set_up(panel, ylim=(min(heights) / 2, max(heights) * 2))
            else:
                set_up(panel, ylim=padded(heights, 0.14))
            cell = panel.get_subplotspec()
            if cell and not cell.is_first_col() and not page.guest:
                panel.set_ylabel("")
        subtitle = f"The evidence is greatest at λ = {number(by_evidence)}" if by_evidence else ""
        return page.finish("Choosing the penalty", subtitle, remarks)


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


def _draw_errors(ax: Axes, result: CrossValidation, x: Array, errors: Array, spread: Array) -> None:
    colour = theme().estimator(result.estimator)
    ax.set_xscale("log")
    set_up(ax, xlabel=PENALTIES[result.estimator])
    ax.plot(x, errors, color=colour, label=f"{result.estimator}'s error")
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


def _mark_choices(ax: Axes, result: CrossValidation) -> None:
    """Mark the best penalty, and the largest within one standard error of it."""
    look = theme()
    colour = look.estimator(result.estimator)
    name = SHORT_PENALTIES[result.estimator]
    dot = but(look.map_mark(result.estimator), ms=12)
    square = but(dot, marker="s", ms=9, mfc=look.paper, mec=colour, mew=2)
    choices = (
        (result.one_standard_error, f"largest {name} within 1 s.e.", square),
        (result.best, f"best {name}", dot),
    )
    left, right = ax.get_xbound()
    for penalty, label, mark in choices:
        if left <= penalty <= right:
            error = result.errors[result.penalties == penalty][0]
            ax.plot(penalty, error, label=label, clip_on=False, **mark)

    # The value stands along the foot, below its dot. At either edge it is aligned with that edge.
    across = np.log(np.clip(result.best, left, right) / left) / np.log(right / left)
    place = (0.02 + 0.96 * across, 0.015)
    font = {"color": colour, "size": "small", "weight": "bold"}
    words = TextArea(f"● best {name} = {number(result.best)}", textprops=font)
    ax.add_artist(
        AnnotationBbox(
            words,
            place,
            xycoords="axes fraction",
            box_alignment=(across, 0),
            frameon=False,
            pad=0.1,
        )
    )


def plot_evidence(
    comparison: ModelComparison | Mapping[str, Any],
    *,
    ax: Panels | None = None,
    figure: Figure | SubFigure | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    legend: bool = True,
    notes: bool = True,
    mathtext: bool = False,
    colors: Colors | None = None,
) -> Figure:
    """Draw each model's log evidence and its leave-one-out score.

    The evidence is p(y | model), and the percentages are the models' posterior probabilities if
    they were equally probable beforehand. A model far behind the best is written at the edge.

    Parameters
    ----------
    comparison : ModelComparison or mapping
        The result of `compare`, or the named fits and solved models that it takes.
    ax : Axes or sequence of Axes, optional
        Axes of yours to draw in. Two Axes get both panels, and one gets the evidence. Limits,
        titles and labels that you have set are kept.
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
        If the models were not fitted to the same y.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("line")
    >>> fits = {"narrow": blr.fit(data, 0.4, 0.5), "wide": blr.fit(data, 0.4, 50)}
    >>> blr.plot_evidence(fits).axes[0].get_title()
    'log evidence'
    """
    with Page(ax, figure, title, size, legend, notes, mathtext, colors) as page:
        table = compare(comparison) if isinstance(comparison, Mapping) else comparison
        if not isinstance(table, ModelComparison):
            raise InputError(f"Pass the result of compare(), not {type(comparison).__name__}.")
        names = labels(table.names, range(len(table.names)))
        remarks = list(table.warnings)
        comparable = bool(np.isfinite(table.probabilities).all())
        if comparable:
            for k, probability in enumerate(table.probabilities):
                names[k] += f" ({_percentage(probability)})"
            remarks.append(
                "Percentages are posterior probabilities: the evidences, with equal priors."
            )

        with_loo = not page.has_one_panel and np.isfinite(table.loo).any()
        axes = page.panels(max(2.8, 1.2 + 0.38 * len(names)), 2 if with_loo else 1, sharey=True)
        _draw_scores(axes[0], names, table.log_evidence, EVIDENCE, mark_best=comparable)
        if with_loo:
            _draw_scores(axes[1], names, table.loo, LEAVE_ONE_OUT, mark_best=True)
        return page.finish(
            "Which model do the data favour?", "", remarks, [EVIDENCE, LEAVE_ONE_OUT]
        )


def _draw_scores(ax: Axes, names: list[str], scores: Array, title: str, mark_best: bool) -> None:
    """The axis spans the models near the best. Any far behind are written at its edge."""
    look = theme()
    rows = np.arange(len(names))
    ranked = np.sort(scores[np.isfinite(scores)])[::-1]
    contenders = max(2, np.sum(ranked > ranked[0] - CONTENDING))
    limits = padded(ranked[:contenders], 0.12)
    set_up(ax, title=title, xlim=limits, ylim=(len(rows) - 0.5, -0.5))
    name_rows(ax, names)
    limit_ticks(ax, x=6)
    left, _ = ax.get_xlim()
    behind = scores < left
    ax.hlines(rows[~behind], left, scores[~behind], **look.guide_line)
    ax.plot(scores, rows, label=title, **look.map_mark())
    for row in rows[behind]:
        text = ax.text(0.01, row, f"← {number(scores[row])}", transform=ax.get_yaxis_transform())
        text.set(color=look.posterior, size="small", va="center")
    if mark_best:
        best = np.nanargmax(scores)
        ax.plot(scores[best], best, label="the best", **but(look.pymc_mark, marker="s"))


def _percentage(probability: float) -> str:
    """Round to a whole percentage, but never to certainty."""
    percent = round(100 * probability)
    return {0: "<1%", 100: ">99%"}.get(percent, f"{percent}%")
