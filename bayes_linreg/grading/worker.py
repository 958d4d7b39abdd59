"""Mark one hand-in in a process that can be thrown away.

    python -m bayes_linreg.grading.worker FOLDER

FOLDER/job says what to mark. Findings go to FOLDER/log as JSON lines, where nothing that the
hand-in prints can reach them.
"""

import faulthandler
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from bayes_linreg.errors import InputError
from bayes_linreg.grading import handin
from bayes_linreg.grading.attempts import describe
from bayes_linreg.grading.exercises import FORMULAS, Answers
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

    def work(self) -> None:
        self._record("reading", seconds=IMPORT_SECONDS)
        try:
            statements = handin.statements(self.job.file, self.exercises)
        except Exception as error:
            self._record("error", f"The file cannot be read ({error}).")
            return
        assigned = {name for statement in statements for name in statement.binds}
        for name, exercise in self.exercises.items():
            if name in assigned and not exercise.formula:
                exercise.validate()  # before the hand-in can change the folder or a random seed

        self._run(statements, assigned)
        self._record("loaded")
        for name, exercise in self.exercises.items():
            if name in self.answers | self.faults and name not in self.job.done:
                self._record("marking", name, exercise.seconds)
                self._record("result", asdict(self._mark(name)))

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
            fault = statement.fault or self.job.skip.get(str(number))
            if statement.code and not fault:
                allowed = IMPORT_SECONDS if statement.imports else seconds
                self._record("running", str(number), allowed)
                try:
                    exec(statement.code, namespace)
                except BaseException as error:
                    fault = f"raises {describe(error)}"
            if fault:
                message = f"{statement.place} {fault}."
                self._record("note" if handin.is_notebook(self.job.file) else "error", message)
                for name in statement.functions | (statement.binds & values):
                    self.faults[name] = message
                continue
            # Keep each function as it is defined, since `mean = mean(X, y)` may follow.
            for name in namespace.keys() & self.exercises:
                is_new_value = name in values and name in statement.binds
                is_function = name not in values and _is_own_function(namespace[name])
                if is_new_value or is_function:
                    self.answers[name] = namespace[name]

        for deleted in self.answers.keys() - namespace.keys():
            del self.answers[deleted]
        namespace.update(self.answers)  # one function may call another

    def _mark(self, name: str) -> FormulaCheck:
        if name not in self.answers:
            return FormulaCheck(name, "error", f"Your {name} is not defined. {self.faults[name]}")
        try:
            return self.exercises[name].mark(self.answers[name], self.job.hints)
        except InputError as error:  # from a slow worked answer, which nothing has tried yet
            return FormulaCheck(name, "error", str(error))


def _namespace_for(path: str) -> dict[str, Any]:
    """Set the process up as the hand-in expects it, and return the globals to run it in."""
    folder = os.path.dirname(path)
    sys.argv = [path]
    sys.path.append(folder)  # last, so that someone else's random.py there shadows nothing
    module = ModuleType("submission")
    module.__file__ = path
    sys.modules["submission"] = module
    namespace = vars(module)
    if handin.is_notebook(path):
        os.chdir(folder)
        namespace["display"] = print
    return namespace


def _is_own_function(f: object) -> bool:
    """Tell a student's function from a library's, such as the `mean` of `from numpy import *`."""
    package = str(getattr(f, "__module__", "")).partition(".")[0]
    return callable(f) and package not in ("numpy", "scipy", "statistics", "bayes_linreg")


def main(folder: Path) -> None:
    job = Job(*json.loads((folder / "job").read_text()))
    with open(folder / "log", "w", buffering=1) as log, open(folder / "alarm", "w") as alarm:
        Worker(job, log, alarm).work()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
    os._exit(0)  # without waiting for the hand-in's threads and exit handlers
