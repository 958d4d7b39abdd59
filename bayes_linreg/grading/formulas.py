"""Is this formula right? If not, what did its author do?"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np

from bayes_linreg.data.validation import flag
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.grading.attempts import Attempt, attempt, fits, picked
from bayes_linreg.grading.diagnosis import diagnose
from bayes_linreg.grading.parameters import MATRICES, MEANINGS, Reading, readings
from bayes_linreg.grading.problems import (
    LINES,
    PROBES,
    QUANTITIES,
    SLOPE_FIRST,
    Problem,
    Quantity,
    with_prior,
)
from bayes_linreg.grading.verdict import FormulaCheck, Outcome

COLUMNS: dict[str, Callable] = dict.fromkeys(["y", "prior_mean", "posterior_mean"], np.vstack)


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
    q, hints, results = QUANTITIES[quantity], flag(hints, "hints"), []
    # Wrong formulas divide by zero and invert singular matrices, ours as much as theirs.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for reading in readings(f, q, meanings or {}):
            result = _in_any_layout(Trial(f, q, reading, hints))
            if result.correct:
                return _with_reading(result, reading)
            results.append((result, reading))
    if not results:
        message = (
            f"Your function must take ({', '.join(q.orders[-1])}), in that order or under names "
            "that say which is which. For other names, pass meanings={name: meaning}."
        )
        return FormulaCheck(q.name, "error", message)
    return _across_readings(results)


def _with_reading(result: FormulaCheck, reading: Reading) -> FormulaCheck:
    if reading.unnamed and result.outcome in ("mistake", "wrong"):
        note = f"This takes {reading}, by position. If they mean something else, pass meanings=."
        return replace(result, message=f"{result.message} {note}")
    if not reading.in_doubt or result.outcome == "unwritten":
        return result
    return replace(result, message=f"{result.message} This takes {reading}.")


def _across_readings(results: list[tuple[FormulaCheck, Reading]]) -> FormulaCheck:
    """The verdict under the most usual reading, unless another reading finds another cause."""
    (first, reading), *rest = [pair for pair in results if pair[0].outcome != "error"] or results
    rivals = [pair for pair in rest if pair[0].mistake not in (None, first.mistake)]
    if not rivals:
        return _with_reading(first, reading)
    cases = " ".join(f"With {way}: {result.message}" for result, way in [(first, reading), *rivals])
    message = f"It is not right under any usual reading, and the cause depends on which. {cases}"
    return FormulaCheck(first.quantity, "wrong", message)


@dataclass(frozen=True, eq=False)
class Trial:
    """A function under one reading of its parameters, and one layout of their values."""

    f: Callable
    q: Quantity
    reading: Reading
    hints: bool
    problems: tuple[Problem, ...] = PROBES
    layout: Mapping[str, Callable] = field(default_factory=dict)  # what to do to each argument
    row_by_row: bool = False
    made: dict[Problem, Attempt] = field(default_factory=dict, init=False)

    def call(self, values: dict[str, Any]) -> Any:
        if not self.row_by_row:
            return self.reading.call(self.f, values)
        rows = [self.reading.call(self.f, values | {"X_new": x}) for x in values["X_new"]]
        return tuple(zip(*rows, strict=True)) if isinstance(rows[0], tuple) else np.ravel(rows)

    def run(self, part: Quantity, p: Problem) -> Attempt:
        if p not in self.made:
            values = {m: MEANINGS[m].value(p) for m in self.reading.meanings.values()}
            values |= {m: change(values[m]) for m, change in self.layout.items() if m in values}
            self.made[p] = attempt(self.call, values)
        return picked(self.made[p], part, part.right(p).shape)

    def judge(self) -> FormulaCheck:
        q, takes = self.q, self.reading.takes
        prior = takes("prior_mean"), takes(*MATRICES), takes("a0")
        probes = [with_prior(p, *prior) for p in self.problems]
        results = [
            diagnose(part, probes, self.run, self.reading, self.hints) for part in q.parts or [q]
        ]
        result = self._together(results) if q.parts else results[0]
        if altered := next((a.altered for a in self.made.values() if a.altered), ()):
            fault = f"changes {' and '.join(altered)} in place, which spoils the caller's data"
            start = "Your values are right, but" if result.correct else f"{result.message} Also,"
            message = f"{start} your function {fault}. Work on a copy."
            outcome: Outcome = "error" if result.correct else result.outcome
            return replace(result, outcome=outcome, message=message)
        return result

    def _together(self, results: list[FormulaCheck]) -> FormulaCheck:
        q = self.q
        if self.reading.takes("prior_precision_matrix"):  # then a precision may come back too
            results = [result for result in results if result.mistake != "precision"]
        if not (failed := [result for result in results if not result.correct]):
            _, found, note = results[0].message.partition(" Note that it fails")
            return FormulaCheck(q.name, "correct", f"Your {q.noun} is correct.{found}{note}")
        # Later parts are computed from the first, so an unexplained error in them adds nothing.
        shown = [failed[0], *(result for result in failed[1:] if result.mistake)]
        shown = list({result.mistake: result for result in reversed(shown)}.values())[::-1]
        message = " ".join(result.message for result in shown)
        if failed[0].outcome == "error":
            message += f" The whole result should be {q.layout}."
        elif failed[0].outcome == "unwritten":
            message = message.replace(q.parts[0].noun, q.noun, 1)
        else:
            told = {result.quantity for result in shown}
            for part in q.parts:
                if part.name not in told:
                    wrong = any(result.quantity == part.name for result in failed)
                    message += f" Your {part.noun} is {'wrong too' if wrong else 'right'}."
        return replace(failed[0], quantity=q.name, message=message)


def _in_any_layout(trial: Trial) -> FormulaCheck:
    """The verdict on n×d arrays or, if the function cannot take those, on a layout that it can."""
    q, result = trial.q, trial.judge()
    if result.outcome in ("error", "wrong"):
        other = replace(trial, layout=COLUMNS).judge()
        if other or other.mistake not in (None, "y-broadcast"):
            return replace(other, message=f"{other.message} It was given its vectors as columns.")
    vector_name = trial.reading.meanings.get("x") == "X" and result.mistake == "added-intercept"
    if result.outcome != "error" and not vector_name:
        return result

    transposed = replace(trial, layout=dict.fromkeys(["X", "X_new"], np.transpose))
    ways = [("transposed", transposed, "observations as columns (X is d×n)", "X is n×d")]
    if trial.reading.takes("X_new"):
        one_row = replace(trial, row_by_row=True)
        ways += [("one-row", one_row, "one new x at a time", "X_new has a row for each x")]
    for name, adapted, theirs, ours in ways:
        if other := adapted.judge():
            message = f"Your {q.noun} is right with {theirs}. Here {ours}."
            return FormulaCheck(q.name, "convention", message, name)
        if other.mistake:
            message = f"Your function expects {theirs}, but here {ours}. There is more. "
            return FormulaCheck(q.name, "wrong", message + other.message)

    on_lines = _on_lines(trial)
    # A function that fits some matrices X has a bug, whatever it makes of a vector.
    part, matrices = (q.parts or [q])[0], list(trial.made)
    ran = any(fits(trial.run(part, p).value, part.right(p).shape) for p in matrices)
    return on_lines if on_lines or not (ran or on_lines.outcome == "error") else result


def _on_lines(trial: Trial) -> FormulaCheck:
    """The verdict on a function that takes a vector x, and builds the columns 1 and x itself."""
    results = []
    for words, problems, column in ("(1, x)", LINES, 1), ("(x, 1)", SLOPE_FIRST, 0):
        for index, rest in (column, {}), ([column], {}), ([column], COLUMNS):
            layout = dict.fromkeys(["X", "X_new"], itemgetter((slice(None), index))) | rest
            result = replace(trial, problems=problems, layout=layout).judge()
            if not (result or index == column or "x" in trial.reading.meanings):
                continue  # a broken function of a matrix may happen to run on one column
            note = f"It was judged on straight lines, with the columns {words} built from x."
            results.append(replace(result, message=f"{result.message} {note}"))
            if result:
                return results[-1]
    return max(results, key=lambda r: (bool(r.mistake), r.outcome != "error"))
