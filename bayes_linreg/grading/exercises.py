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
from bayes_linreg.grading.attempts import Call, attempt, describe
from bayes_linreg.grading.formulas import check_formula
from bayes_linreg.grading.parameters import MATRICES, MEANINGS, usage
from bayes_linreg.grading.problems import PROBES, QUANTITIES, TOLERANCE, with_prior
from bayes_linreg.grading.values import difference, same, show, too_small, wrong_form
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
    meanings: Mapping[str, str] = field(default_factory=dict)
    replaces: str = ""

    def mark(self, answer: Any, hints: bool = False) -> FormulaCheck:
        """Mark a student's function or value."""
        if not (self.is_value or callable(answer)):
            return self._result("error", f"Your {self.name} must be a function.")
        if self.quantity:
            return replace(self._as_formula(answer, self.quantity, hints), quantity=self.name)
        result = self._run(answer, hints)
        if result.outcome in ("correct", "unwritten") or self.is_value:
            return result
        if _required(answer) == _required(self.worked):
            return result
        text = f"Check your parameters: the exercise passes ({', '.join(self.arguments[0])})."
        return replace(result, message=sentences(result.message, text))

    def _run(self, answer: Any, hints: bool) -> FormulaCheck:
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
                marks = (self._ask_judge(self.judge, value, hints) for value in values)
                return next((m for m in marks if not m), self._result("correct", "Correct."))
            return self._compare(values, hints)

    def validate(self) -> list[str]:
        """Raise InputError if the worked answer is at fault, and list any warnings about it."""
        result = self.mark(self.worked)
        if not result.correct:
            raise InputError(f"The worked answer {self.name} does not pass. {result.message}")
        if self.quantity or self.judge:
            return []
        cautions = []
        untested = [entry for value in self.expected for entry in too_small(value, self.tolerance)]
        if untested:
            cautions.append(
                f"{self.name} cannot test the entry {untested[0]:.4g}: even 0 would pass there, "
                f"since tolerance={self.tolerance:g} is a share of the largest entry. Lower it, or "
                "return a tuple, whose entries are each judged by their own size."
            )
        for message, wrong in self.mistakes.items():
            fault = attempt(_caller(wrong, callable(wrong)), self.arguments[0]).fault
            if fault:
                cautions.append(f"{self.name} will never say {message!r}: that mistake {fault}.")
        return cautions

    def _as_formula(self, f: Callable, quantity: str, hints: bool = False) -> FormulaCheck:
        """Mark f as a formula, with the stated meanings of any names that it has kept."""
        kept = inspect.signature(f).parameters if self.meanings else {}
        meanings = {name: meaning for name, meaning in self.meanings.items() if name in kept}
        return check_formula(f, quantity, meanings=meanings, hints=hints)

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
        if self.name in QUANTITIES and self._as_formula(self.worked, self.name):
            return self.name
        return None

    @cached_property
    def arguments(self) -> list[dict[str, Any]]:
        """The cases by parameter name. Without any, the names choose from our small problems."""
        if self.cases or self.is_value:
            return [dict(zip(self.parameters, case, strict=False)) for case in self.cases or [()]]
        meanings = {}
        for name, parameter in self.parameters.items():
            usual = usage(self.meanings.get(name, name)).meanings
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
            if made.fault or not same(made.returned, deepcopy(made.returned), 0):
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
            return [same(*pair, self.tolerance) for pair in zip(values, others, strict=True)]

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
        advice = wrong_form(given, expected)
        if advice:
            return self._not_yet("error", advice)
        if hints or self.hint:
            return self._not_yet("wrong", self.hint)
        arguments = self.arguments[first_wrong]
        case = ", ".join(f"{name} = {show(value)}" for name, value in arguments.items())
        text = difference(given, expected, self.tolerance)
        if case:
            return self._not_yet("wrong", f"With {case}, {text}.")
        return self._not_yet("wrong", f"{text[0].upper()}{text[1:]}.")

    def _ask_judge(self, judge: Callable[..., Any], value: Any, hints: bool) -> FormulaCheck:
        try:
            if "hints" in inspect.signature(judge).parameters:
                result = judge(value, hints=hints)
            else:
                result = judge(value)
        except AssertionError as error:
            if str(error):
                return self._result("wrong", str(error))
            result = False
        except InputError as error:  # one of our checks refuses it, and it may still be right
            return self._result("error", f"Your {self.name} cannot be judged. {error}")
        except Exception as error:  # as when the answer is of another type
            return self._result("error", f"Your {self.name} cannot be judged: {describe(error)}.")

        if isinstance(result, bool | np.bool_ | None):
            if result is not None and not result:
                return self._not_yet("wrong", self.hint)
        elif isinstance(result, Mark):
            if not result.correct:
                return self._result("wrong", result.message)
        elif _is_report(result):
            if result.verdict == "fail":
                return self._result("wrong", result.finding)
            if result.verdict != "pass":
                return self._result("error", result.finding)
        else:
            raise InputError(
                f"The judge of {self.name} must assert, or return True, False or the result of "
                f"one of our checks. It returns {type(result).__name__}."
            )
        return self._result("correct", "Correct.")


def _is_report(result: object) -> bool:
    from bayes_linreg.checks.report import Report  # slow to load, and most judges need none

    return isinstance(result, Report)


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
    meanings: Mapping[str, str] | None = None,
    replaces: str = "",
) -> Callable[[Callable], Callable]:
    """Say how to mark the worked answer that this decorates.

    In a file of worked answers, every public function is an exercise, with or without this
    decorator. A function with parameters asks the student for a function of the same name. One
    with no parameters asks for a value, which the student assigns to that name.

    Parameters
    ----------
    cases : list of tuple, optional
        The arguments on which a student's function is tried. Without them, four of our own small
        problems are used, and every parameter needs a name that ``check_formula`` knows, which is
        taken in its most usual meaning.
    hint : str, optional
        What to say about a wrong answer. Without it, the message shows the case that fails and
        the right value, unless the marking is done with ``hints=True``.
    mistakes : dict, optional
        Maps a message to a wrong function, or to the value that it gives. The message is shown if
        the student's answer matches in every case.
    formula : str, optional
        A quantity of ``check_formula``, which then does the marking. A plain worked answer that
        is named after a quantity, and passes as that quantity, is marked in this way too.
    judge : callable, optional
        A function of the student's result, for results such as a PyMC model or draws. It asserts,
        or returns a truth value, or returns the result of ``check``, ``check_model``,
        ``check_draws``, ``check_weights`` or ``check_formula``. An inconclusive check earns no
        points, and has the outcome ``"error"``. A parameter named ``hints`` is passed on.
    tolerance : float, default 1e-6
        The error allowed, as a share of an array's largest entry. Tuples and dicts are compared
        entry by entry, and text is compared without regard to case.
    points : float, default 1
        What the exercise is worth.
    part : str, optional
        A hand-in is marked on each part in which it has an answer, and on all the exercises that
        have no part.
    seconds : float, optional
        The time that the exercise needs in ``bayes-linreg grade``, if more than ``--timeout``.
    meanings : dict, optional
        What the parameters stand for in your notation, as in ``check_formula``. It holds for
        each student who keeps those names.
    replaces : str, optional
        An exercise of an earlier edition of the assignment. A hand-in that has this exercise is
        not asked for that one, so both editions can earn full marks.

    Returns
    -------
    callable
        A decorator, which returns the function itself.

    Raises
    ------
    InputError
        If a formula or meaning is unknown, a number is negative, or a case does not fit the
        function.

    See Also
    --------
    Answers : Load a file of worked answers, and mark with it.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> @blr.exercise(cases=[(4.0, 3.0)], mistakes={"That is the variance.": 2.25})
    ... def prior_sd_for(penalty, noise_sd):
    ...     return noise_sd / penalty**0.5
    >>> prior_sd_for(4.0, 3.0)
    1.5
    """
    if formula is not None and formula not in QUANTITIES:
        raise unknown("formula", formula, list(QUANTITIES))
    if not all(isinstance(case, tuple) for case in cases):
        raise InputError("cases must be a list of tuples of arguments, such as [(X, y)] or [(3,)].")
    for number in tolerance, points, seconds:
        if not (isinstance(number, int | float) and 0 <= number < LARGEST_SETTING):
            raise InputError("tolerance, points and seconds must be numbers, 0 or more.")
    if not isinstance(meanings, Mapping | None):
        raise InputError("meanings must be a dict, such as {'v': 'noise_variance'}.")

    def decorate(worked: Callable) -> Callable:
        parameters = inspect.signature(worked).parameters
        for name, meaning in (meanings or {}).items():
            if name not in parameters:
                raise unknown("parameter in meanings", name, list(parameters))
            if meaning not in list(MEANINGS):
                raise unknown("meaning", meaning, list(MEANINGS))
        if any(len(case) > len(parameters) for case in cases):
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
            meanings or {},
            replaces,
        )
        return worked

    return decorate


# Without worked answers, `grade` marks each of these formulas that a hand-in has.
FORMULAS = {
    name: Exercise(name, q.formula, formula=name, part=name) for name, q in QUANTITIES.items()
}


class Answers:
    """A teacher's worked answers, with which students' answers are marked.

    Each public function that the file defines is an exercise. Begin a helper's name with an
    underscore, and use ``exercise`` to say how an answer is marked.

    Parameters
    ----------
    source : str, path or module
        A Python file, which is run, or a module that has been imported.

    Attributes
    ----------
    exercises : dict
        The exercises by name, in the order of the file.

    Raises
    ------
    InputError
        If the file cannot be run, or defines no public function.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> from bayes_linreg.course import answers
    >>> "prior_sd_for" in blr.Answers(answers).exercises
    True
    """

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
        for entry in self.exercises.values():
            if entry.replaces and entry.replaces not in self.exercises:
                raise unknown("exercise to replace", entry.replaces, list(self.exercises))

    def mark(self, answer: Any, name: str | None = None, *, hints: bool = False) -> FormulaCheck:
        """Mark a student's function or value.

        Parameters
        ----------
        answer : object
            The student's function, or the value that the exercise asks for.
        name : str, optional
            The exercise. By default, it is the name of the function.
        hints : bool, default False
            If True, the message does not give the right answer.

        Returns
        -------
        FormulaCheck
            The mark. An exception in the student's function is reported there, and is not raised.

        Raises
        ------
        InputError
            If no exercise has this name, or the worked answer or its judge is at fault.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> from bayes_linreg.course import answers
        >>> def prior_sd_for(penalty, noise_sd):
        ...     return noise_sd / penalty**0.5
        >>> blr.Answers(answers).mark(prior_sd_for)
        Correct.
        """
        if name is None and not inspect.isfunction(answer):
            raise InputError('Say which exercise this answers: mark(value, "name").')
        name = name or answer.__name__
        if name not in self.exercises:
            raise InputError(f"No exercise is called {name}. Keep the name that it came with.")
        return self.exercises[name].mark(answer, hints)

    def validate(self) -> list[str]:
        """Mark every worked answer against itself, to find faults before the students do.

        Returns
        -------
        list of str
            A warning for each entry that a tolerance leaves untested, and for each of the
            ``mistakes`` that cannot be computed. The list is empty if there are none.

        Raises
        ------
        InputError
            If a worked answer does not pass its own exercise.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> import bayes_linreg as blr
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "answers.py")
        ...     _ = path.write_text("def slope(): return 3.93")
        ...     blr.Answers(path).validate()
        []
        """
        return [text for exercise in self.exercises.values() for text in exercise.validate()]


def _load(source: str | os.PathLike | ModuleType) -> dict[str, Any]:
    if isinstance(source, ModuleType):
        return vars(source)
    sys.path.append(os.path.dirname(os.path.abspath(source)))  # for the file's own helpers
    try:
        return runpy.run_path(os.fspath(source), run_name="worked_answers")
    except (Exception, SystemExit) as error:
        raise InputError(f"Loading {str(source)!r} raises {describe(error)}.") from error


def _required(f: Callable) -> set[str]:
    """Return the names of the parameters that have no default."""
    try:
        parameters = inspect.signature(f).parameters
    except ValueError:  # a compiled function may have no signature
        return set()
    return {name for name, p in parameters.items() if p.default is p.empty}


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
