"""An instructor's own questions, set by writing a file of worked answers."""

from __future__ import annotations

import inspect
import os
import runpy
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from bayes_linreg.errors import InputError, unknown
from bayes_linreg.grading.attempts import Call, attempt, describe, has_shape, numbers_in
from bayes_linreg.grading.formulas import check_formula
from bayes_linreg.grading.parameters import MATRICES, MEANINGS, usage
from bayes_linreg.grading.problems import PROBES, QUANTITIES, TOLERANCE, with_prior
from bayes_linreg.grading.verdict import FormulaCheck, Mark, Outcome, sentences

DEFAULT_PROBES = PROBES[4:11:2]  # four ordinary problems, for an exercise with no cases
LARGEST_SETTING = 1e9  # keeps inf out of the marks, and `seconds` within what a timer takes


@dataclass(frozen=True, eq=False)
class Exercise:
    """A worked answer, and how to mark another. `exercise` describes the fields."""

    name: str
    worked: Callable[..., Any]
    cases: Sequence[tuple] = ()
    hint: str = ""
    mistakes: Mapping[str, Any] = field(default_factory=dict)
    formula: str | None = None
    judge: Callable[..., Any] | None = None
    tolerance: float = TOLERANCE
    points: float = 1
    part: str = ""
    seconds: float = 0

    def mark(self, answer: Any, hints: bool = False) -> FormulaCheck:
        """Mark a student's function or value."""
        if not (self.is_value or callable(answer)):
            return self._result("error", f"Your {self.name} must be a function.")
        if self.quantity:
            return replace(check_formula(answer, self.quantity, hints=hints), quantity=self.name)

        is_function = not self.is_value or inspect.isfunction(answer)
        call = _caller(answer, is_function)
        values: list[Any] = []
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for case in self.arguments:
                made = attempt(call, case)
                if made.unwritten and not values:
                    why = f"the function {made.fault}" if is_function else "it has no value"
                    return self._result("unwritten", f"Your {self.name} is not written yet: {why}.")
                if made.fault:
                    return self._result("error", f"Your {self.name} {made.fault}.")
                values.append(made.returned)
            if self.judge:
                return self._ask_judge(self.judge, values, hints)
            return self._compare(values, hints)

    def validate(self) -> None:
        """Raise InputError if the worked answer is at fault. One that takes long is not run."""
        # Finding the arguments can raise too, even for an answer that is not run.
        can_run = self.quantity or self.arguments
        if can_run and not self.seconds:
            result = self.mark(self.worked)
            if not result.correct:
                raise InputError(f"The worked answer {self.name} does not pass. {result.message}")

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.worked).parameters)

    @property
    def is_value(self) -> bool:
        """Whether the exercise asks for a value, and not for a function."""
        return not self.parameters

    @cached_property
    def quantity(self) -> str | None:
        """The formula that this is, if it says so, or has that name and passes as one."""
        if self.formula or self.cases or self.judge or self.mistakes or self.is_value:
            return self.formula
        if self.name in QUANTITIES and check_formula(self.worked, self.name):
            return self.name
        return None

    @cached_property
    def arguments(self) -> list[dict[str, Any]]:
        """The cases by parameter name. Without any, the names choose from our small problems."""
        if self.cases or self.is_value:
            return [dict(zip(self.parameters, case, strict=False)) for case in self.cases or [()]]
        meanings = {}
        for name, parameter in self.parameters.items():
            usual = usage(name).meanings
            if usual:
                meanings[name] = usual[0]
            elif parameter.default is parameter.empty:
                raise InputError(
                    f"The worked answer {self.name} takes {name!r}, so it needs values: add "
                    "@blr.exercise(cases=[(...)]). If it is a helper, begin its name with _."
                )
        mean = "prior_mean" in meanings.values()
        matrix = not MATRICES.isdisjoint(meanings.values())
        problems = [replace(with_prior(p, mean, matrix), a0=2, b0=3) for p in DEFAULT_PROBES]
        return [{name: MEANINGS[m].value(p) for name, m in meanings.items()} for p in problems]

    @cached_property
    def expected(self) -> list[Any]:
        """What the worked answer returns in each case."""
        attempts = [attempt(_caller(self.worked), case) for case in self.arguments]
        for made in attempts:
            if made.fault or not _same(made.returned, deepcopy(made.returned), 0):
                fault = made.fault or "returns something that cannot be compared: give it a judge"
                raise InputError(f"The worked answer {self.name} {fault}.")
        return [made.returned for made in attempts]

    def _result(self, outcome: Outcome, message: str) -> FormulaCheck:
        return FormulaCheck(self.name, outcome, message)

    def _not_yet(self, outcome: Outcome, text: str) -> FormulaCheck:
        return self._result(outcome, sentences("Not yet.", text).strip())

    def _compare(self, values: list[Any], hints: bool) -> FormulaCheck:
        """Compare the values with the worked answer's, and then with each known mistake's."""

        def agreement(others: list[Any]) -> list[bool]:
            return [_same(*pair, self.tolerance) for pair in zip(values, others, strict=True)]

        right = agreement(self.expected)
        if all(right):
            return self._result("correct", "Correct.")
        causes = []
        for message, wrong in self.mistakes.items():
            call = _caller(wrong, callable(wrong))
            if all(agreement([attempt(call, case).returned for case in self.arguments])):
                causes.append(message)
        if causes:
            return self._not_yet("mistake", " Or: ".join(causes))

        first_wrong = right.index(False)
        given = values[first_wrong]
        expected = self.expected[first_wrong]
        wrong_form = _wrong_form(given, expected)
        if wrong_form:
            return self._not_yet("error", wrong_form)
        if hints or self.hint:
            return self._not_yet("wrong", self.hint)
        arguments = self.arguments[first_wrong]
        case = ", ".join(f"{name} = {_show(value)}" for name, value in arguments.items())
        start = f"With {case}, yours" if case else "Yours"
        text = f"{start} is {_show(given)} and the right answer is {_show(expected)}."
        return self._not_yet("wrong", text)

    def _ask_judge(self, judge: Callable[..., Any], values: list[Any], hints: bool) -> FormulaCheck:
        for value in values:
            try:
                if "hints" in inspect.signature(judge).parameters:
                    result = judge(value, hints=hints)
                else:
                    result = judge(value)
            except (AssertionError, InputError) as error:
                if str(error):
                    return self._result("wrong", str(error))
                result = False
            except Exception as error:  # as when the answer is of another type
                message = f"Your {self.name} cannot be judged: {describe(error)}."
                return self._result("error", message)
            if not isinstance(result, Mark | bool | np.bool_ | None):
                raise InputError(f"The judge of {self.name} must assert, or return True or False.")
            if isinstance(result, Mark) and not result.correct:
                return self._result("wrong", result.message)
            if result is not None and not result:
                return self._not_yet("wrong", self.hint)
        return self._result("correct", "Correct.")


def exercise(
    *,
    cases: Sequence[tuple] = (),
    hint: str = "",
    mistakes: Mapping[str, Any] | None = None,
    formula: str | None = None,
    judge: Callable[..., Any] | None = None,
    tolerance: float = TOLERANCE,
    points: float = 1,
    part: str = "",
    seconds: float = 0,
) -> Callable[[Callable], Callable]:
    """Say how to mark the worked answer below. One with no parameters asks for a value.

    cases      tuples of arguments to try. Without them, names such as X and noise_sd get our own
    hint       what to say of a wrong answer, in place of the right one
    mistakes   {what to say: a wrong function, or the value that it gives}
    formula    a quantity of `check_formula`, which then does the marking
    judge      a function of the student's result that asserts, or returns a truth value
    tolerance  the error allowed, as a share of the largest entry
    points     what it is worth
    part       a hand-in is marked only on the parts that it has begun
    seconds    the time that it needs in `grade`, if more than --timeout
    """
    if formula is not None and formula not in QUANTITIES:
        raise unknown("formula", formula, list(QUANTITIES))
    if not all(isinstance(case, tuple) for case in cases):
        raise InputError("cases must be a list of tuples of arguments, such as [(X, y)] or [(3,)].")
    for number in tolerance, points, seconds:
        if not (isinstance(number, int | float) and 0 <= number < LARGEST_SETTING):
            raise InputError("tolerance, points and seconds must be numbers, 0 or more.")

    def decorate(worked: Callable) -> Callable:
        if any(len(case) > len(inspect.signature(worked).parameters) for case in cases):
            raise InputError(f"A case needs one argument for each parameter of {worked.__name__}.")
        vars(worked)["exercise"] = Exercise(
            worked.__name__,
            worked,
            cases,
            hint,
            mistakes or {},
            formula,
            judge,
            tolerance,
            points,
            part,
            seconds,
        )
        return worked

    return decorate


# Without worked answers, `grade` marks each of these formulas that a hand-in has.
FORMULAS = {
    name: Exercise(name, q.formula, formula=name, part=name) for name, q in QUANTITIES.items()
}


class Answers:
    """A file or module of worked answers. Each public function that it defines is an exercise."""

    def __init__(self, source: str | os.PathLike | ModuleType) -> None:
        namespace = _load(source)
        self.exercises: dict[str, Exercise] = {}
        for name, f in namespace.items():
            if name.startswith("_") or not inspect.isfunction(f):
                continue
            if f.__module__ == namespace["__name__"] and f.__name__ == name:  # no import or alias
                self.exercises[name] = getattr(f, "exercise", None) or Exercise(name, f)
        if not self.exercises:
            raise InputError(f"{str(source)!r} defines no function. Write one for each exercise.")

    def mark(self, answer: Any, name: str | None = None, *, hints: bool = False) -> FormulaCheck:
        """Mark a function by its name, as `mark(f)`, or a value, as `mark(value, "name")`."""
        if name is None and not inspect.isfunction(answer):
            raise InputError('Say which exercise this answers: mark(value, "name").')
        name = name or answer.__name__
        if name not in self.exercises:
            raise InputError(f"No exercise is called {name}. Keep the name that it came with.")
        return self.exercises[name].mark(answer, hints)


def _load(source: str | os.PathLike | ModuleType) -> dict[str, Any]:
    if isinstance(source, ModuleType):
        return vars(source)
    sys.path.append(os.path.dirname(os.path.abspath(source)))  # for the file's own helpers
    try:
        return runpy.run_path(os.fspath(source), run_name="worked_answers")
    except (Exception, SystemExit) as error:
        raise InputError(f"Loading {str(source)!r} raises {describe(error)}.") from error


def _caller(answer: Any, is_function: bool = True) -> Call:
    """Wrap an answer as a function of a case.

    A value ignores the case. A function gets it by name if it has the worked answer's names, and
    otherwise by position.
    """

    def call(case: dict[str, Any]) -> Any:
        if not is_function:
            return answer
        parameters = inspect.signature(answer).parameters.values()
        keywords = {p.name for p in parameters if p.kind is not p.POSITIONAL_ONLY}
        if case.keys() <= keywords:
            return answer(**case)
        return answer(*case.values())

    return call


def _same(given: Any, expected: Any, tolerance: float) -> bool:
    """Say whether two answers agree: numbers to the tolerance, and text in any case."""
    if isinstance(expected, Mapping):
        same_keys = isinstance(given, Mapping) and given.keys() == expected.keys()
        return same_keys and all(_same(given[key], expected[key], tolerance) for key in expected)
    if isinstance(expected, str):
        return isinstance(given, str) and given.strip().casefold() == expected.strip().casefold()
    wanted = numbers_in(expected)
    if isinstance(expected, tuple) or (isinstance(expected, list) and wanted is None):
        listed = isinstance(given, tuple | list) or (isinstance(given, np.ndarray) and given.ndim)
        if not listed or len(given) != len(expected):
            return False
        return all(_same(*pair, tolerance) for pair in zip(given, expected, strict=True))
    if wanted is None:
        return np.array_equal(given, expected)
    found = numbers_in(given)
    if found is None or not has_shape(found, wanted.shape):
        return False
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) or 1.0
    found = found.reshape(wanted.shape)
    return np.allclose(found, wanted, rtol=0, atol=tolerance * size, equal_nan=True)


def _wrong_form(given: object, expected: object) -> str:
    """Say what to return, if an array or a number is expected and something else was given."""
    wanted = numbers_in(expected)
    if wanted is None or isinstance(expected, tuple):
        return ""
    found = numbers_in(given)
    if found is None:
        return f"You give {given!r:.40}. Return numbers."
    if has_shape(found, wanted.shape):
        return ""
    form = f"shape {wanted.shape}" if wanted.ndim else "one number"
    return f"You give shape {found.shape}. Return {form}."


def _show(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    return " ".join(repr(value).split())[:300]
