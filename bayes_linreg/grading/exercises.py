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
from bayes_linreg.grading.attempts import attempt, described, fits, numbers_in
from bayes_linreg.grading.formulas import check_formula
from bayes_linreg.grading.parameters import MATRICES, MEANINGS, usual_meanings
from bayes_linreg.grading.problems import PROBES, QUANTITIES, TOLERANCE, with_prior
from bayes_linreg.grading.verdict import FormulaCheck, Outcome, Verdict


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

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.worked).parameters)

    @property
    def is_value(self) -> bool:
        return not self.parameters

    @cached_property
    def arguments(self) -> list[dict[str, Any]]:
        """The cases by parameter name. Without any, the names choose from our small problems."""
        if self.cases or self.is_value:
            return [dict(zip(self.parameters, case, strict=False)) for case in self.cases or [()]]
        meanings = {}
        for name, parameter in self.parameters.items():
            if usual := usual_meanings(name):
                meanings[name] = usual[0]
            elif parameter.default is parameter.empty:
                raise InputError(
                    f"The worked answer {self.name} takes {name!r}, so it needs values: add "
                    "@blr.exercise(cases=[(...)]). If it is a helper, begin its name with _."
                )
        mean, matrix = "prior_mean" in meanings.values(), not MATRICES.isdisjoint(meanings.values())
        problems = [replace(with_prior(p, mean, matrix), a0=2, b0=3) for p in PROBES[4:11:2]]
        return [{name: MEANINGS[m].value(p) for name, m in meanings.items()} for p in problems]

    @cached_property
    def quantity(self) -> str | None:
        """The formula that this is, if it says so, or has that name and passes as one."""
        plain = not (self.formula or self.cases or self.judge or self.mistakes or self.is_value)
        if plain and self.name in QUANTITIES and check_formula(self.worked, self.name):
            return self.name
        return self.formula

    def validate(self) -> None:
        """Raise InputError if the worked answer is at fault. One that takes long is not run."""
        quick = (self.quantity or self.arguments) and not self.seconds
        if quick and not (result := self.mark(self.worked)):
            raise InputError(f"The worked answer {self.name} does not pass. {result.message}")

    @cached_property
    def expected(self) -> list[Any]:
        attempts = [attempt(_caller(self.worked), case) for case in self.arguments]
        for a in attempts:
            if a.fault or not _same(a.returned, deepcopy(a.returned), 0):
                fault = a.fault or "returns something that cannot be compared: give it a judge"
                raise InputError(f"The worked answer {self.name} {fault}.")
        return [a.returned for a in attempts]

    def mark(self, answer: Any, hints: bool = False) -> FormulaCheck:
        if not (self.is_value or callable(answer)):
            return self._mark("error", f"Your {self.name} must be a function.")
        if self.quantity:
            return replace(check_formula(answer, self.quantity, hints=hints), quantity=self.name)
        function = not self.is_value or inspect.isfunction(answer)
        call = _caller(answer) if function else lambda _: answer
        values: list[Any] = []
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for case in self.arguments:
                a = attempt(call, case)
                if a.unwritten and not values:
                    why = f"the function {a.fault}" if function else "it has no value"
                    return self._mark("unwritten", f"Your {self.name} is not written yet: {why}.")
                if a.fault:
                    return self._mark("error", f"Your {self.name} {a.fault}.")
                values.append(a.returned)
            if self.judge:
                marks = (self._judged(self.judge, value, hints) for value in values)
                return next((mark for mark in marks if not mark), self._mark("correct", "Correct."))
            return self._compared(values, hints)

    def _mark(self, outcome: Outcome, message: str) -> FormulaCheck:
        return FormulaCheck(self.name, outcome, message)

    def _compared(self, values: list[Any], hints: bool) -> FormulaCheck:
        def agree(others: list[Any]) -> list[bool]:
            return [_same(*pair, self.tolerance) for pair in zip(values, others, strict=True)]

        if all(right := agree(self.expected)):
            return self._mark("correct", "Correct.")

        def results(wrong: Any) -> list[Any]:
            call = _caller(wrong) if callable(wrong) else lambda _: wrong
            return [attempt(call, case).returned for case in self.arguments]

        causes = [why for why, wrong in self.mistakes.items() if all(agree(results(wrong)))]
        if causes:
            return self._mark("mistake", f"Not yet. {' Or: '.join(causes)}")

        i = right.index(False)
        given, expected = values[i], self.expected[i]
        if (wanted := numbers_in(expected)) is not None and not isinstance(expected, tuple):
            if (found := numbers_in(given)) is None:
                return self._mark("error", f"Not yet. You give {given!r:.40}. Return numbers.")
            if not fits(found, wanted.shape):
                form = f"shape {wanted.shape}" if wanted.ndim else "one number"
                return self._mark("error", f"Not yet. You give shape {found.shape}. Return {form}.")
        if hints or self.hint:
            return self._mark("wrong", f"Not yet. {self.hint}".strip())
        case = ", ".join(f"{name} = {_shown(value)}" for name, value in self.arguments[i].items())
        start = f"With {case}, yours" if case else "Yours"
        message = f"Not yet. {start} is {_shown(given)} and the right answer is {_shown(expected)}."
        return self._mark("wrong", message)

    def _judged(self, judge: Callable[..., Any], value: Any, hints: bool) -> FormulaCheck:
        try:
            takes_hints = "hints" in inspect.signature(judge).parameters
            result = judge(value, hints=hints) if takes_hints else judge(value)
        except (AssertionError, InputError) as error:
            return self._mark("wrong", str(error) or f"Not yet. {self.hint}".strip())
        except Exception as error:  # as when the answer is of another type
            return self._mark("error", f"Your {self.name} cannot be judged: {described(error)}.")
        if not isinstance(result, Verdict | bool | np.bool_ | None):
            raise InputError(f"The judge of {self.name} must assert, or return True or False.")
        if result is None or result:
            return self._mark("correct", "Correct.")
        return self._mark("wrong", getattr(result, "message", f"Not yet. {self.hint}".strip()))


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
    if not all(isinstance(v, int | float) and 0 <= v < 1e9 for v in (tolerance, points, seconds)):
        raise InputError("tolerance, points and seconds must be numbers, 0 or more.")
    settings = cases, hint, mistakes or {}, formula, judge, tolerance, points, part, seconds

    def decorate(worked: Callable) -> Callable:
        if any(len(case) > len(inspect.signature(worked).parameters) for case in cases):
            raise InputError(f"A case needs one argument for each parameter of {worked.__name__}.")
        vars(worked)["exercise"] = Exercise(worked.__name__, worked, *settings)
        return worked

    return decorate


# What `grade` marks without worked answers: each formula that a hand-in has.
FORMULAS = {
    name: Exercise(name, q.formula, formula=name, part=name) for name, q in QUANTITIES.items()
}


class Answers:
    """A file or module of worked answers. Each public function that it defines is an exercise."""

    def __init__(self, source: str | os.PathLike | ModuleType) -> None:
        if isinstance(source, ModuleType):
            names = vars(source)
        else:
            sys.path.append(os.path.dirname(os.path.abspath(source)))  # for its own helpers
            try:
                names = runpy.run_path(os.fspath(source), run_name="worked_answers")
            except (Exception, SystemExit) as error:
                raise InputError(f"Loading {str(source)!r} raises {described(error)}.") from error
        self.exercises: dict[str, Exercise] = {
            name: getattr(f, "exercise", None) or Exercise(name, f)
            for name, f in names.items()
            if inspect.isfunction(f) and (f.__module__, f.__name__) == (names["__name__"], name)
            and not name.startswith("_")
        }  # fmt: skip
        if not self.exercises:
            raise InputError(f"{str(source)!r} defines no function. Write one for each exercise.")

    def mark(self, answer: Any, name: str | None = None, *, hints: bool = False) -> FormulaCheck:
        """Mark a function by its name, as `mark(f)`, or a value, as `mark(value, "name")`."""
        if name is None and not inspect.isfunction(answer):
            raise InputError('Say which exercise this answers: mark(value, "name").')
        if (name := name or answer.__name__) not in self.exercises:
            raise InputError(f"No exercise is called {name}. Keep the name that it came with.")
        return self.exercises[name].mark(answer, hints)


def _caller(f: Callable) -> Callable[[dict[str, Any]], Any]:
    """Pass a case by name if f has the worked answer's names, and else by position."""

    def call(case: dict[str, Any]) -> Any:
        theirs = inspect.signature(f).parameters
        by_name = all(n in theirs and theirs[n].kind != theirs[n].POSITIONAL_ONLY for n in case)
        return f(**case) if by_name else f(*case.values())

    return call


def _same(given: Any, expected: Any, tolerance: float) -> bool:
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
    if (found := numbers_in(given)) is None or not fits(found, wanted.shape):
        return False
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) or 1.0
    return np.allclose(found.reshape(wanted.shape), wanted, 0, tolerance * size, equal_nan=True)


def _shown(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    return f"{' '.join(repr(value).split()):.300}"
