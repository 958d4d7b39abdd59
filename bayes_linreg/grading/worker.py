"""Mark one hand-in in a process that can be thrown away.

    python -m bayes_linreg.grading.worker FOLDER

FOLDER/job says what to mark. Findings go to FOLDER/log as JSON lines, where nothing that the
hand-in prints can reach them.
"""

import contextlib
import faulthandler
import functools
import inspect
import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from bayes_linreg.errors import InputError
from bayes_linreg.grading import handin
from bayes_linreg.grading.attempts import describe
from bayes_linreg.grading.exercises import FORMULAS, Answers
from bayes_linreg.grading.parameters import in_words
from bayes_linreg.grading.supervisor import Job, LogEntry, Step
from bayes_linreg.grading.verdict import FormulaCheck

IMPORT_SECONDS = 30  # PyMC can take this long the first time


class Worker:
    """Runs a hand-in's statements, marks the answers that they define, and logs each step."""

    def __init__(self, job: Job, log: TextIO, alarm: TextIO) -> None:
        self.job = job
        self.log = log
        self.alarm = alarm
        self.exercises = Answers(job.answers).exercises if job.answers else FORMULAS
        self.answers: dict[str, Any] = {}
        self.faults: dict[str, str] = {}  # why an answer that the hand-in has is not defined
        self.lost: dict[str, str] = {}  # the first error behind each name that is not defined
        self.guarded: set[str] = set()  # names that only a run as the main program would assign

    def work(self) -> None:
        self._record("reading", seconds=IMPORT_SECONDS)
        try:
            found = handin.read(self.job.file)
        except Exception as error:
            self._record("error", f"The file cannot be read ({error}).")
            return
        self._record("left out", found.left_out)
        statements = handin.statements(self.job.file, self.exercises)
        assigned = {name for statement in statements for name in statement.binds}
        for name, exercise in self.exercises.items():
            if name in assigned and not (exercise.formula or exercise.seconds):
                exercise.validate()  # before the hand-in can change a random seed

        home = os.getcwd()
        os.chdir(self.job.folder)
        self._run(statements, assigned)
        folder = os.getcwd()
        os.chdir(home)  # where the worked answers and their judges find their own files
        self._record("unmarked", self._unmarked(found.statements))
        self._record("loaded")
        for name, exercise in self.exercises.items():
            if name in self.answers | self.faults and name not in self.job.done:
                self._record("marking", name, exercise.seconds)
                self._record("result", asdict(self._mark(name, folder)))

    def _record(self, step: Step, value: object = None, seconds: float = 0) -> None:
        """Log a step, and end the process unless the next one follows in time."""
        seconds = max(seconds, self.job.seconds)
        self.log.write(json.dumps(LogEntry(step, value, seconds)) + "\n")
        # This watchdog fires inside compiled code too, and even if the parent has gone.
        faulthandler.dump_traceback_later(seconds, exit=True, file=self.alarm)

    def _run(self, statements: list[handin.Statement], assigned: set[str]) -> None:
        """Run the statements, and collect the answers and the faults."""
        namespace = _namespace_for(self.job.file)
        values = {name for name, exercise in self.exercises.items() if exercise.is_value}
        # Any statement may be the one that computes a slow value.
        seconds = max((self.exercises[name].seconds for name in values & assigned), default=0)

        for number, statement in enumerate(statements):
            earlier = ""  # the error that this statement's own follows from
            fault = statement.fault or self.job.skip.get(str(number))
            if statement.code and not fault:
                allowed = IMPORT_SECONDS if statement.imports else seconds
                self._record("running", str(number), allowed)
                try:
                    exec(statement.code, namespace)
                except BaseException as error:
                    fault = f"raises {describe(error)}"
                    if isinstance(error, NameError):
                        earlier = self.lost.get(error.name or "", "")
            if fault:
                message = earlier or f"{statement.place} {fault}."
                if not earlier:
                    self._record("note" if handin.is_notebook(self.job.file) else "error", message)
                self.lost |= dict.fromkeys(statement.binds - namespace.keys(), message)
                for name in statement.functions | (statement.binds & values):
                    self.faults[name] = message
                continue
            if "__name__" in statement.uses and not handin.is_notebook(self.job.file):
                self.guarded |= statement.binds - namespace.keys()
            # Keep each function as it is defined, since `mean = mean(X, y)` may follow.
            for name in namespace.keys() & self.exercises:
                is_new_value = name in values and name in statement.binds
                is_function = name not in values and _is_own_function(namespace[name])
                if is_new_value or is_function:
                    self.answers[name] = namespace[name]

        for deleted in self.answers.keys() - namespace.keys():
            del self.answers[deleted]
        namespace.update(self.answers)  # one function may call another
        guarded = [name for name in self.exercises if name in self.guarded - namespace.keys()]
        if guarded and self.job.answers:
            text = (
                'A .py file is imported, so the code under `if __name__ == "__main__":` is not '
                f"run. Move {in_words(guarded)} out of it."
            )
            self._record("note", text)

    def _unmarked(self, statements: list[handin.Statement]) -> list[str]:
        """List the public functions and classes that are no answer, and that no answer uses."""
        used = set(self.exercises)
        for _ in statements:  # each round follows the calls one step further
            calls = {name for s in statements if s.binds & used for name in s.uses}
            if calls <= used:
                break
            used |= calls
        names = dict.fromkeys(name for s in statements for name in s.functions - used)
        return [name for name in names if not name.startswith("_")]

    def _mark(self, name: str, folder: str) -> FormulaCheck:
        if name not in self.answers:
            return FormulaCheck(name, "error", f"Your {name} is not defined. {self.faults[name]}")
        answer = self.answers[name]
        if inspect.isfunction(answer):
            answer = _run_in(folder, answer)
        result = self.exercises[name].mark(answer, self.job.hints)
        for missing, cause in self.lost.items():
            if f"NameError: name {missing!r}" in result.message:
                message = f"Your {name} needs `{missing}`, which is not defined. {cause}"
                return replace(result, message=message)
        return result


def _run_in(folder: str, f: Callable) -> Callable:
    """Make a function find its files in this folder, wherever it is called from."""

    @functools.wraps(f)
    def call(*args: Any, **kwargs: Any) -> Any:
        with contextlib.chdir(folder):
            return f(*args, **kwargs)

    return call


def _namespace_for(path: str) -> dict[str, Any]:
    """Set the process up as the hand-in expects it, and return the globals to run it in."""
    sys.argv = [path]
    # This goes last, so that someone else's random.py in the folder shadows nothing.
    sys.path.append(os.path.dirname(path))
    module = ModuleType("submission")
    module.__file__ = path
    sys.modules["submission"] = module
    namespace = vars(module)
    if handin.is_notebook(path):
        # pickle looks for classes in __main__, and multiprocessing imports what its spec names.
        namespace.update(__name__="__main__", __spec__=__spec__, display=print)
        sys.modules["__main__"] = module
    return namespace


def _is_own_function(f: object) -> bool:
    """Tell a student's function from a library's, such as the `mean` of `from numpy import *`."""
    package = str(getattr(f, "__module__", "")).partition(".")[0]
    return callable(f) and package not in ("numpy", "scipy", "statistics", "bayes_linreg")


def main(folder: Path) -> None:
    job = Job(*json.loads((folder / "job").read_text()))
    with open(folder / "log", "w", buffering=1) as log, open(folder / "alarm", "w") as alarm:
        try:
            Worker(job, log, alarm).work()
        except InputError as error:  # the hand-in's own errors never get this far
            print(json.dumps(LogEntry("bad answers", str(error), 0)), file=log)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
    os._exit(0)  # without waiting for the hand-in's threads and exit handlers
