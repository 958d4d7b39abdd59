"""`bayes-linreg grade`: mark the formulas or exercises in a class's files and notebooks."""

import csv
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from glob import glob
from pathlib import Path
from threading import Event
from typing import Any

from bayes_linreg.display import MOST_ROWS, Table, cell, counted, paragraph
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.grading.supervisor import Record, failure, mark_file

NAMES = ("ml", "mean", "covariance", "predictive_variance", "log_evidence")
LATER = ("posterior", "predictive_mean", "leave_one_out", "normal_inverse_gamma")
COURSE = Path(__file__).parents[1] / "course" / "answers.py"
DESCRIPTION = (
    f"Mark the functions named {', '.join(NAMES + LATER)} in each Python file or notebook, or the "
    "exercises of a file of worked answers, and name their mistakes. "
    "This runs the files' code with your rights, in no sandbox: grade only files that you would "
    "run yourself. The exit status is 0 if all are correct, and 1 if not."
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a .py or .ipynb file, which will be run")
    questions = parser.add_mutually_exclusive_group().add_argument
    questions("--answers", metavar="FILE", help="your worked answers, which set the exercises")
    questions("--course", action="store_true", help="mark the exercises of this package's course")
    add(
        "--require",
        action="append",
        default=[],
        metavar="NAME",
        help="fail a file that lacks this answer; may be repeated",
    )
    add("--hints", action="store_true", help="say where to look, and keep the right answer back")
    add(
        "--timeout",
        type=float,
        default=10.0,
        metavar="SECONDS",
        help="the time allowed for each statement and each answer (default: 10)",
    )
    add(
        "--jobs",
        type=int,
        default=min(os.cpu_count() or 1, 4),
        metavar="N",
        help="files marked at once (default: one a core, up to 4)",
    )
    add("--csv", metavar="FILE", help="write a gradebook, with one row a file")
    add("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> int:
    if not 0.01 <= args.timeout <= 86_400:
        raise InputError(f"--timeout must be from 0.01 to 86400 seconds, not {args.timeout:g}.")
    if args.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {args.jobs}.")
    answers = COURSE if args.course else args.answers
    exercises, paths = _exercises(answers), _paths(args.files, answers)
    names = list(exercises)
    for name in args.require:
        if name not in names:
            raise unknown("name for --require", name, names)
    job = {
        "answers": answers and os.path.abspath(answers),
        "hints": args.hints,
        "seconds": args.timeout,
    }
    stop = Event()

    def marked(path: str) -> Record:
        found = mark_file(path, job, stop)
        if answers is None:
            _excuse_helpers(found, args.require)
        return _scored(path, found, exercises, args.require)

    files: list[Record] = []
    with _gradebook(args.csv, names) as enter, ThreadPoolExecutor(args.jobs) as pool:
        try:
            for file in pool.map(marked, paths):
                files.append(file)
                enter(file)
                if len(paths) >= (2 if sys.stderr.isatty() else 10):
                    line = f"[{len(files)}/{len(paths)}] {cell(file['file'])}: {_score(file)}"
                    print(line, file=sys.stderr, flush=True)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    correct = all(file["correct"] for file in files)
    report = {"format": 1, "correct": correct, "files": files}
    print(json.dumps(report, indent=2, allow_nan=False) if args.json else _text(files, names))
    return 0 if correct else 1


def _exercises(path: str | Path | None) -> dict[str, Any]:
    """The exercises, each tried once here so that no student is blamed for a fault in them."""
    from bayes_linreg.grading.exercises import FORMULAS, Answers

    if path is None:
        return FORMULAS
    if not os.path.isfile(path):
        raise InputError(f"{str(path)!r} is not a file. Give --answers a Python file.")
    with redirect_stdout(sys.stderr):
        exercises = Answers(path).exercises
        for exercise in exercises.values():
            exercise.validate()
    return exercises


def _paths(given: list[str], answers: str | Path | None) -> list[str]:
    paths = []
    for name in given:  # on Windows the shell leaves *.py to us
        paths += [name] if os.path.exists(name) else sorted(glob(name, recursive=True)) or [name]
    for path in paths:
        if not os.path.isfile(path):
            found = "is a folder" if os.path.isdir(path) else "does not exist"
            raise InputError(f"{path!r} {found}. Give files, such as handins/*.ipynb.")
    # A pattern may catch the worked answers too. Given alone, they are marked as a trial.
    return [path for path in paths if not (answers and os.path.samefile(path, answers))] or paths


def _excuse_helpers(found: Record, required: list[str]) -> None:
    """Beside any of NAMES, a wrong function named as in LATER may be a helper, and no answer."""
    results = found["results"]
    for name in LATER if results.keys() & NAMES else ():
        if name in results and name not in required and results[name]["outcome"] != "correct":
            message = results.pop(name)["message"]
            found["notes"].append(f"{name} counts only with --require {name}. {message}")


def _scored(path: str, found: Record, exercises: dict[str, Any], required: list[str]) -> Record:
    """A file's marks, with a 0 for each answer that it should have had and lacks."""
    results, error = found["results"], found["error"]
    if not results and not error:
        error = f"The file has no function to check. Name each one of {', '.join(exercises)}."
    begun = {"", *(exercises[name].part for name in results)}
    due = [e for e in exercises.values() if e.part in begun or e.name in required]
    functions = []
    for e in due:
        absent = failure(e.name, "unwritten", f"No answer named {e.name} was found.")
        result = results.get(e.name, absent)
        correct = result["outcome"] == "correct"
        functions.append(result | {"correct": correct, "points": e.points if correct else 0})
    return {
        "file": path,
        "correct": not error and all(function["correct"] for function in functions),
        "error": error,
        "functions": functions,
        "score": sum(function["points"] for function in functions),
        "out_of": sum(e.points for e in due),
        "notes": found["notes"],
    }


def _feedback(file: Record) -> Iterator[tuple[str, str]]:
    """What there is to say, and of which answer."""
    for function in file["functions"]:
        if not function["correct"] or "Note that" in function["message"]:
            yield function["quantity"], function["message"]
    said = " ".join(function["message"] for function in file["functions"])
    yield from (("", text) for text in [file["error"], *file["notes"]] if text and text not in said)


@contextmanager
def _gradebook(path: str | None, names: list[str]) -> Iterator[Callable[[Record], None]]:
    """A function that adds a file's row at once, so that an interrupted run keeps its marks."""
    if path is None:
        yield lambda file: None
        return
    if not path.lower().endswith(".csv"):  # or `--csv *.py` would overwrite the first hand-in
        raise InputError(f"--csv needs a name that ends in .csv, not {path!r}.")
    try:
        stream = open(path, "w", newline="", encoding="utf-8-sig", buffering=1)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot write {path!r}: {error.strerror}.") from error

    def text(value: str) -> str:
        """A spreadsheet would run a cell that begins like a formula."""
        return f"'{cell(value)}" if value.lstrip().startswith(tuple("=+-@")) else cell(value)

    def enter(file: Record) -> None:
        points = {function["quantity"]: function["points"] for function in file["functions"]}
        feedback = " | ".join(f"{name}: {say}" if name else say for name, say in _feedback(file))
        head = [text(file["file"]), _result(file), file["score"], file["out_of"]]
        writer.writerow([*head, *(points.get(name, "") for name in names), text(feedback)])

    with stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["file", "result", "score", "out of", *names, "feedback"])
        yield enter


def _result(file: Record) -> str:
    return "pass" if file["correct"] else "fail"


def _score(file: Record) -> str:
    return f"{file['score']:g} of {file['out_of']:g}"


def _text(files: list[Record], names: list[str]) -> str:
    marked = {function["quantity"] for file in files for function in file["functions"]}
    always = NAMES if names == [*NAMES, *LATER] else ()
    shown = [name for name in names if name in marked or name in always]
    rows, feedback = [], []
    for file in files:
        outcomes = {function["quantity"]: function["outcome"] for function in file["functions"]}
        marks = [outcomes.get(name, "–") for name in shown]
        rows.append([file["file"], _result(file), *(marks if len(shown) <= 9 else [_score(file)])])
        for name, message in _feedback(file):
            feedback.append(f"{', '.join(filter(None, [file['file'], name]))}: {message}")

    # A long Table drops its middle rows, and here each is someone's mark.
    header = ["file", "result", *(shown if len(shown) <= 9 else ["score"])]
    pages = (zip(*rows[i : i + MOST_ROWS], strict=True) for i in range(0, len(rows), MOST_ROWS))
    tables = [repr(Table(dict(zip(header, page, strict=True)))) for page in pages]
    total = f"{sum(file['correct'] for file in files)} of {counted(len(files), 'file')} passed."
    return "\n\n".join([*tables, *map(paragraph, feedback), total])
