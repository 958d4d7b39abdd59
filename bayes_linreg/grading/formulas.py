"""`check_formula`: is this formula right, and if not, what did its author do?

The function is tried under each binding of its parameters (`parameters.py`), on small problems
(`problems.py`), and its answers are compared with those of known mistakes (`diagnosis.py`).
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.data.validation import flag
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.grading.attempts import Attempt, attempt, has_shape, pick
from bayes_linreg.grading.diagnosis import diagnose, unwritten
from bayes_linreg.grading.parameters import MATRICES, MEANINGS, ParameterBinding, bindings
from bayes_linreg.grading.problems import (
    LINES,
    PROBES,
    QUANTITIES,
    SLOPE_FIRST,
    Problem,
    Quantity,
    with_prior,
)
from bayes_linreg.grading.verdict import FormulaCheck, sentences

Layout = dict[str, Callable]  # what to do to the argument with each meaning
AS_COLUMNS: Layout = dict.fromkeys(["y", "prior_mean", "posterior_mean"], np.vstack)
TRANSPOSED: Layout = dict.fromkeys(["X", "X_new"], np.transpose)


def check_formula(
    f: Callable[..., Any],
    quantity: str,
    *,
    meanings: Mapping[str, str] | None = None,
    hints: bool = False,
) -> FormulaCheck:
    """Try f on small problems, and say what is wrong with it.

    `quantity` is "ml", "mean", "covariance", "posterior", "predictive_mean", "predictive_variance",
    "log_evidence", "leave_one_out" or "normal_inverse_gamma". The names of f's parameters say what
    it takes, and unknown ones go by position in (X, y, noise_sd, prior_sd, X_new). `meanings`, such
    as {"v": "noise_variance"}, overrides them. With `hints`, the message keeps the answer back.
    """
    if not callable(f):
        raise InputError(f"f must be a function, not {f!r:.40}. Pass it without calling it.")
    if not isinstance(quantity, str) or quantity not in QUANTITIES:
        raise unknown("quantity", quantity, list(QUANTITIES))
    if not isinstance(meanings, Mapping | None):
        raise InputError("meanings must be a dict, such as {'v': 'noise_variance'}.")
    q = QUANTITIES[quantity]
    hints = flag(hints, "hints")

    failures = []
    # Wrong formulas divide by zero and invert singular matrices, ours as much as theirs.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for binding in bindings(f, q, meanings or {}):
            result = _in_any_layout(Trial(f, q, binding, hints))
            if result.correct:
                return _mention_binding(result, binding)
            failures.append(_Failure(result, binding))
    if failures:
        return _across_bindings(failures)
    message = (
        f"Your function must take ({', '.join(q.orders[-1])}), in that order or under names "
        "that say which is which. For other names, pass meanings={name: meaning}."
    )
    return FormulaCheck(q.name, "error", message)


class _Failure(NamedTuple):
    result: FormulaCheck
    binding: ParameterBinding


def _extend(result: FormulaCheck, text: str) -> FormulaCheck:
    return replace(result, message=f"{result.message} {text}")


def _mention_binding(result: FormulaCheck, binding: ParameterBinding) -> FormulaCheck:
    """Say how the parameters were understood, where their names leave room for doubt."""
    if binding.unnamed and result.outcome in ("mistake", "wrong"):
        text = f"This takes {binding}, by position. If they mean something else, pass meanings=."
        return _extend(result, text)
    if binding.in_doubt and result.outcome != "unwritten":
        return _extend(result, f"This takes {binding}.")
    return result


def _across_bindings(failures: list[_Failure]) -> FormulaCheck:
    """Give the mark under the most usual binding, unless another binding finds another cause."""
    ran = [failure for failure in failures if failure.result.outcome != "error"]
    first, *others = ran or failures
    rivals = [other for other in others if other.result.mistake not in (None, first.result.mistake)]
    if not rivals:
        return _mention_binding(first.result, first.binding)
    cases = " ".join(f"With {case.binding}: {case.result.message}" for case in [first, *rivals])
    message = f"It is not right under any usual reading, and the cause depends on which. {cases}"
    return FormulaCheck(first.result.quantity, "wrong", message)


@dataclass(frozen=True, eq=False)
class Trial:
    """A function under one binding of its parameters, and one layout of their values."""

    f: Callable
    q: Quantity
    binding: ParameterBinding
    hints: bool
    problems: tuple[Problem, ...] = PROBES
    layout: Layout = field(default_factory=dict)
    row_by_row: bool = False  # whether it is called once for each row of X_new
    attempts: dict[Problem, Attempt] = field(default_factory=dict, init=False)

    def judge(self) -> FormulaCheck:
        """Mark the function on all the problems."""
        takes = self.binding.takes
        probes = [
            with_prior(p, takes("prior_mean"), takes(*MATRICES), takes("a0")) for p in self.problems
        ]
        if self.q.parts:
            result = self._judge_parts(probes)
        else:
            result = diagnose(self.q, probes, self.run, self.binding, self.hints)

        altered = next((a.altered for a in self.attempts.values() if a.altered), None)
        if not altered:
            return result
        fault = (
            f"your function changes {' and '.join(altered)} in place, which spoils the caller's "
            "data. Work on a copy."
        )
        if result.correct:
            return FormulaCheck(self.q.name, "error", f"Your values are right, but {fault}")
        return _extend(result, f"Also, {fault}")

    def run(self, part: Quantity, p: Problem) -> Attempt:
        """Return one part of the function's answer to a problem, calling it only once for all."""
        if p not in self.attempts:
            values = {m: MEANINGS[m].value(p) for m in self.binding.meanings.values()}
            for meaning in self.layout.keys() & values.keys():
                values[meaning] = self.layout[meaning](values[meaning])
            self.attempts[p] = attempt(self._call, values)
        return pick(self.attempts[p], part, part.right(p).shape)

    def _call(self, values: dict[str, Any]) -> Any:
        if not self.row_by_row:
            return self.binding.call(self.f, values)
        rows = [self.binding.call(self.f, values | {"X_new": x}) for x in values["X_new"]]
        if isinstance(rows[0], tuple):
            return tuple(zip(*rows, strict=True))
        return np.ravel(rows)

    def _judge_parts(self, probes: list[Problem]) -> FormulaCheck:
        """Mark each part of a result such as (mean, covariance), and join the marks."""
        q = self.q
        results = [diagnose(part, probes, self.run, self.binding, self.hints) for part in q.parts]
        if self.binding.takes("prior_precision_matrix"):  # then a precision may come back too
            results = [result for result in results if result.mistake != "precision"]
        failed = {result.quantity: result for result in results if not result.correct}
        if not failed:
            caveat = results[0].caveat
            message = sentences(f"Your {q.noun} is correct.", caveat)
            return FormulaCheck(q.name, "correct", message, caveat=caveat)
        first, *later = failed.values()
        if first.outcome == "unwritten":
            return unwritten(q, self.attempts[probes[0]])

        # Later parts are computed from the first, so only a new, known mistake in them is news.
        shown = [first]
        for result in later:
            if result.mistake and all(result.mistake != other.mistake for other in shown):
                shown.append(result)
        texts = [result.message for result in shown]
        if first.outcome == "error":
            texts.append(f"The whole result should be {q.form}.")
        else:
            for part in q.parts:
                if part.name not in failed:
                    texts.append(f"Your {part.noun} is right.")
                elif failed[part.name] not in shown:
                    texts.append(f"Your {part.noun} is wrong too.")
        return replace(first, quantity=q.name, message=sentences(*texts))


def _in_any_layout(trial: Trial) -> FormulaCheck:
    """Mark the function on n×d arrays or, if it cannot take those, on a layout that it can."""
    result = trial.judge()
    if result.outcome in ("error", "wrong"):
        on_columns = replace(trial, layout=AS_COLUMNS).judge()
        if on_columns.correct or on_columns.mistake not in (None, "y-broadcast"):
            return _extend(on_columns, "It was given its vectors as columns.")

    # A function of a lower-case x that adds the ones itself may be meant for straight lines.
    builds_line = trial.binding.meanings.get("x") == "X" and result.mistake == "added-intercept"
    if result.outcome != "error" and not builds_line:
        return result

    transposed = replace(trial, layout=TRANSPOSED)
    other = _in_other_shape(
        transposed, "transposed", "observations as columns (X is d×n)", "X is n×d"
    )
    if other is None and trial.binding.takes("X_new"):
        by_row = replace(trial, row_by_row=True)
        other = _in_other_shape(
            by_row, "one-row", "one new x at a time", "X_new has a row for each x"
        )
    if other is not None:
        return other

    on_lines = _on_lines(trial)
    if on_lines.correct:
        return on_lines
    # A function that runs on some matrices X has a bug, whatever it makes of a vector.
    if on_lines.outcome == "error" or _ran_on_a_matrix(trial):
        return result
    return on_lines


def _in_other_shape(trial: Trial, name: str, theirs: str, ours: str) -> FormulaCheck | None:
    """Mark a function that expects another shape of X. Return None if that explains nothing."""
    result = trial.judge()
    if result.correct:
        message = f"Your {trial.q.noun} is right with {theirs}. Here {ours}."
        return FormulaCheck(trial.q.name, "convention", message, name)
    if result.mistake:
        message = f"Your function expects {theirs}, but here {ours}. There is more."
        return FormulaCheck(trial.q.name, "wrong", f"{message} {result.message}")
    return None


def _ran_on_a_matrix(trial: Trial) -> bool:
    part = (trial.q.parts or [trial.q])[0]
    return any(has_shape(trial.run(part, p).value, part.right(p).shape) for p in trial.attempts)


def _on_lines(trial: Trial) -> FormulaCheck:
    """Mark a function that takes a vector x, and builds the columns 1 and x itself."""
    results = []
    for words, problems, column in [("(1, x)", LINES, 1), ("(x, 1)", SLOPE_FIRST, 0)]:
        note = f"It was judged on straight lines, with the columns {words} built from x."
        as_vector = _only(column)
        as_column = _only([column])
        for layout in as_vector, as_column, as_column | AS_COLUMNS:
            result = _extend(replace(trial, problems=problems, layout=layout).judge(), note)
            if result.correct:
                return result
            # A broken function of a matrix may happen to run on one column.
            if layout is as_vector or "x" in trial.binding.meanings:
                results.append(result)
    return max(results, key=lambda result: (bool(result.mistake), result.outcome != "error"))


def _only(columns: int | list[int]) -> Layout:
    return dict.fromkeys(["X", "X_new"], lambda X: X[:, columns])
