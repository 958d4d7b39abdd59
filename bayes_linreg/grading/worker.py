"""Mark one hand-in in a process that can be thrown away.

    python -m bayes_linreg.grading.worker FOLDER

FOLDER/job says what to mark. Findings go to FOLDER/log as JSON lines, where nothing that the
hand-in prints can reach them.
"""

import faulthandler
import json
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

from bayes_linreg.errors import InputError
from bayes_linreg.grading import handin
from bayes_linreg.grading.attempts import described
from bayes_linreg.grading.exercises import FORMULAS, Answers, Exercise
from bayes_linreg.grading.verdict import FormulaCheck

IMPORT_SECONDS = 30  # PyMC can take this long the first time


def work(folder: Path) -> None:
    job = json.loads((folder / "job").read_text())
    exercises = Answers(job["answers"]).exercises if job["answers"] else FORMULAS
    with open(folder / "log", "w", buffering=1) as log, open(folder / "alarm", "w") as alarm:

        def record(seconds: float = 0, **finding: Any) -> None:
            seconds = max(seconds, job["seconds"])
            log.write(json.dumps(finding | {"seconds": seconds}) + "\n")
            # This watchdog fires inside compiled code too, and even if the parent has gone.
            faulthandler.dump_traceback_later(seconds, exit=True, file=alarm)

        record(IMPORT_SECONDS)
        try:
            statements = handin.statements(job["file"], exercises)
        except Exception as error:
            return record(error=f"The file cannot be read ({error}).", found=[])
        attempted = [e for e in exercises.values() if any(e.name in s.binds for s in statements)]
        for exercise in attempted:
            if not exercise.formula:
                exercise.validate()  # before the hand-in can change the folder or a random seed
        answers, faults = _run(statements, exercises, job, record)
        record(found=(found := [name for name in exercises if name in answers | faults]))
        for name in (name for name in found if name not in job["done"]):
            record(exercises[name].seconds, marking=name)
            try:
                if name in answers:
                    result = exercises[name].mark(answers[name], job["hints"])
                else:
                    message = f"Your {name} is not defined. {faults[name]}"
                    result = FormulaCheck(name, "error", message)
            except InputError as error:  # a slow worked answer, which nothing has tried yet
                result = FormulaCheck(name, "error", str(error))
            record(result=asdict(result))


def _run(
    statements: list[handin.Statement],
    exercises: Mapping[str, Exercise],
    job: dict[str, Any],
    record: Callable[..., None],
) -> tuple[dict[str, Any], dict[str, str]]:
    """The answers that the statements define, and why others that they try to define are not."""
    file, values = Path(job["file"]), {name for name, e in exercises.items() if e.is_value}
    sys.argv = [str(file)]
    # Last, so that someone else's random.py in the same folder shadows nothing.
    sys.path.append(str(file.parent))
    module = sys.modules["submission"] = ModuleType("submission")
    namespace = vars(module)
    namespace["__file__"] = str(file)
    if notebook := handin.is_notebook(job["file"]):
        os.chdir(file.parent)
        namespace["display"] = print
    assigned = values & {name for statement in statements for name in statement.binds}
    seconds = max((exercises[name].seconds for name in assigned), default=0)

    answers: dict[str, Any] = {}
    faults: dict[str, str] = {}
    for i, statement in enumerate(statements):
        fault = statement.fault or job["skip"].get(str(i))
        if statement.code and not fault:
            record(IMPORT_SECONDS if statement.imports else seconds, running=i)
            try:
                exec(statement.code, namespace)
            except BaseException as error:
                fault = f"raises {described(error)}"
        if fault:
            message = f"{statement.place} {fault}."
            record(**{"note" if notebook else "error": message})
            faults |= dict.fromkeys(statement.functions | (statement.binds & values), message)
            continue
        # Keep each function as it is defined, since `mean = mean(X, y)` may follow.
        for name in namespace.keys() & exercises:
            if name in statement.binds if name in values else _is_own(namespace[name]):
                answers[name] = namespace[name]
    answers = {name: answer for name, answer in answers.items() if name in namespace}  # `del`
    namespace.update(answers)  # one function may call another
    return answers, faults


def _is_own(f: object) -> bool:
    """`from numpy import *` brings a `mean` that is nobody's answer."""
    package = str(getattr(f, "__module__", "")).partition(".")[0]
    return callable(f) and package not in ("numpy", "scipy", "statistics", "bayes_linreg")


if __name__ == "__main__":
    work(Path(sys.argv[1]).absolute())
    os._exit(0)  # without waiting for the file's threads and exit handlers
