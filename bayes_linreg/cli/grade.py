"""`bayes-linreg grade`: mark the formulas or exercises in a class's files and notebooks."""

from __future__ import annotations

import csv
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from difflib import get_close_matches
from glob import glob
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from bayes_linreg.display import MOST_ROWS, Table, cell, counted, paragraph
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.grading.parameters import in_words
from bayes_linreg.grading.supervisor import Findings, mark_file
from bayes_linreg.grading.verdict import FormulaCheck

if TYPE_CHECKING:
    from bayes_linreg.grading.exercises import Exercise

MAIN_FORMULAS = ("ml", "mean", "covariance", "predictive_variance", "log_evidence")
# A hand-in may also use these names for helpers of its own.
FURTHER_FORMULAS = ("posterior", "predictive_mean", "leave_one_out", "normal_inverse_gamma")
COURSE = Path(__file__).parents[1] / "course" / "answers.py"
MOST_COLUMNS = 9  # of outcomes in the table. With more, it gives only the score
MOST_LEFT_OUT = 5  # lines that a note quotes
DESCRIPTION = (
    f"Mark the functions named {', '.join(MAIN_FORMULAS + FURTHER_FORMULAS)} in each Python file "
    "or notebook, or the exercises of a file of worked answers, and name their mistakes. "
    "This runs the files' code with your rights, in no sandbox: grade only files that you would "
    "run yourself. The exit status is 0 if all are correct, and 1 if not."
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a .py or .ipynb file, which will be run")
    questions = parser.add_mutually_exclusive_group()
    questions.add_argument(
        "--answers", metavar="FILE", help="your worked answers, which set the exercises"
    )
    questions.add_argument(
        "--course", action="store_true", help="mark the exercises of this package's course"
    )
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


@dataclass(frozen=True)
class MarkedFile:
    """The marks of one hand-in, with one for each answer that it should have had."""

    path: str
    results: list[FormulaCheck]
    points: dict[str, float]  # earned by each answer
    out_of: float
    notes: list[str]
    error: str | None

    @property
    def correct(self) -> bool:
        return not self.error and all(result.correct for result in self.results)

    @property
    def verdict(self) -> str:
        return "pass" if self.correct else "fail"

    @property
    def score(self) -> float:
        return sum(self.points.values())

    @property
    def written_score(self) -> str:
        return f"{self.score:g} of {self.out_of:g}"

    def feedback(self) -> Iterator[tuple[str, str]]:
        """Yield each thing to say, after the name of its answer, which is "" for the whole file."""
        for result in self.results:
            if not result.correct or result.caveat:
                yield result.quantity, result.message
        for text in [self.error, *self.notes]:
            if text and not any(text in result.message for result in self.results):
                yield "", text

    def record(self) -> dict[str, Any]:
        """Return the marks as `--json` prints them."""
        functions = [
            {
                "quantity": result.quantity,
                "outcome": result.outcome,
                "message": result.message,
                "mistake": result.mistake,
                "correct": result.correct,
                "points": self.points[result.quantity],
            }
            for result in self.results
        ]
        return {
            "file": self.path,
            "correct": self.correct,
            "error": self.error,
            "functions": functions,
            "score": self.score,
            "out_of": self.out_of,
            "notes": self.notes,
        }


def run(args: Namespace) -> int:
    if not 0.01 <= args.timeout <= 86_400:
        raise InputError(f"--timeout must be from 0.01 to 86400 seconds, not {args.timeout:g}.")
    if args.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {args.jobs}.")
    answers = str(COURSE) if args.course else args.answers
    exercises = _exercises(answers)
    paths = _paths(args.files, answers)
    names = list(exercises)
    for name in args.require:
        if name not in names:
            raise unknown("name for --require", name, names)
    if answers:
        answers = os.path.abspath(answers)
    stop = Event()

    def mark(path: str) -> MarkedFile:
        found = mark_file(path, answers, args.hints, args.timeout, stop)
        if answers is None:
            _excuse_helpers(found, args.require)
            if found.unmarked:
                text = f"Not marked: {in_words(found.unmarked)}. Only these names are: "
                found.notes.append(f"{text}{', '.join(names)}.")
        return _score(path, found, exercises, args.require)

    # In a log, a line for each file is worth having only for a whole class.
    show_progress = len(paths) >= (2 if sys.stderr.isatty() else 10)
    files: list[MarkedFile] = []
    untried = {name: exercise for name, exercise in exercises.items() if exercise.seconds}
    with _gradebook(args.csv, names) as add_row, ThreadPoolExecutor(args.jobs) as pool:
        try:
            for file in pool.map(mark, paths):
                # A slow worked answer is tried only when a student is about to lose its points.
                for result in file.results:
                    has_failed = result.outcome not in ("correct", "unwritten")
                    if has_failed and result.quantity in untried:
                        _validate(untried.pop(result.quantity))
                files.append(file)
                add_row(file)
                if show_progress:
                    line = f"[{len(files)}/{len(paths)}] {cell(file.path)}: {file.written_score}"
                    print(line, file=sys.stderr, flush=True)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

    correct = all(file.correct for file in files)
    if args.json:
        report = {"format": 1, "correct": correct, "files": [file.record() for file in files]}
        print(json.dumps(report, indent=2, allow_nan=False))
    else:
        print(_text(files, names))
    return 0 if correct else 1


def _exercises(path: str | None) -> dict[str, Exercise]:
    """Load the exercises, and try the quick ones, so that no student is blamed for their faults."""
    from bayes_linreg.grading.exercises import FORMULAS, Answers

    if path is None:
        return FORMULAS
    if not os.path.isfile(path):
        raise InputError(f"{path!r} is not a file. Give --answers a Python file.")
    with redirect_stdout(sys.stderr):
        exercises = Answers(path).exercises
    for exercise in exercises.values():
        # Finding a slow exercise's arguments is quick, and raises if they are missing.
        if (exercise.quantity or exercise.arguments) and not exercise.seconds:
            _validate(exercise)
    return exercises


def _validate(exercise: Exercise) -> None:
    with redirect_stdout(sys.stderr):
        for caution in exercise.validate():
            print(paragraph(f"Warning: {caution}"))


def _paths(given: list[str], answers: str | None) -> list[str]:
    paths = []
    for name in given:
        if os.path.exists(name):
            paths.append(name)
        else:  # on Windows the shell leaves *.py to us
            paths += sorted(glob(name, recursive=True)) or [name]
    for path in paths:
        if not os.path.isfile(path):
            fault = "is a folder" if os.path.isdir(path) else "does not exist"
            raise InputError(f"{path!r} {fault}. Give files, such as handins/*.ipynb.")
    # A pattern may catch the worked answers too. Given alone, they are marked as a trial.
    handins = [path for path in paths if not (answers and os.path.samefile(path, answers))]
    return handins or paths


def _excuse_helpers(found: Findings, required: list[str]) -> None:
    """Beside a main formula, turn the mark of a wrong further one into a note."""
    if not found.results.keys() & MAIN_FORMULAS:
        return
    for name in FURTHER_FORMULAS:
        if name in found.results and name not in required and not found.results[name].correct:
            message = found.results.pop(name).message
            found.notes.append(f"{name} counts only with --require {name}. {message}")


def _score(
    path: str, found: Findings, exercises: dict[str, Exercise], required: list[str]
) -> MarkedFile:
    """Add up a file's marks, with a 0 for each answer that it should have had and lacks."""
    error = found.error
    if not found.results and not error:
        error = f"The file has no function to check. Name each one of {', '.join(exercises)}."
    begun = {"", *(exercises[name].part for name in found.results)}
    replaced = {exercises[name].replaces for name in found.results} - found.results.keys()
    results = []
    points = {}
    for name, exercise in exercises.items():
        if (exercise.part in begun and name not in replaced) or name in required:
            result = found.results.get(name, _absent(name, found.unmarked))
            results.append(result)
            points[name] = exercise.points if result.correct else 0
    out_of = sum(exercises[name].points for name in points)
    notes = list(found.notes)
    if found.left_out and (error or not all(results)):
        lines = "; ".join(found.left_out[:MOST_LEFT_OUT])
        if len(found.left_out) > MOST_LEFT_OUT:
            lines += f"; and {len(found.left_out) - MOST_LEFT_OUT} more"
        notes.append(f"Left out, since only IPython can run it: {lines}. Use plain Python there.")
    return MarkedFile(path, results, points, out_of, notes, error)


def _absent(name: str, unmarked: list[str]) -> FormulaCheck:
    message = f"No answer named {name} was found."
    for similar in get_close_matches(name, unmarked, n=1, cutoff=0.8):
        message += f" If `{similar}` is meant, rename it."
    return FormulaCheck(name, "unwritten", message)


@contextmanager
def _gradebook(path: str | None, names: list[str]) -> Iterator[Callable[[MarkedFile], None]]:
    """Give a function that writes a file's row at once, so that an interrupted run keeps it."""
    if path is None:
        yield lambda file: None
        return
    if not path.lower().endswith(".csv"):  # or `--csv *.py` would overwrite the first hand-in
        raise InputError(f"--csv needs a name that ends in .csv, not {path!r}.")
    try:
        stream = open(path, "w", newline="", encoding="utf-8-sig", buffering=1)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot write {path!r}: {error.strerror}.") from error

    def add_row(file: MarkedFile) -> None:
        head = [_as_text(file.path), file.verdict, file.score, file.out_of]
        points = [file.points.get(name, "") for name in names]
        feedback = [f"{name}: {text}" if name else text for name, text in file.feedback()]
        writer.writerow([*head, *points, _as_text(" | ".join(feedback))])

    with stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["file", "result", "score", "out of", *names, "feedback"])
        yield add_row


def _as_text(value: str) -> str:
    """Quote a cell that begins like a formula, which a spreadsheet would otherwise run."""
    if value.lstrip().startswith(tuple("=+-@")):
        return f"'{cell(value)}"
    return cell(value)


def _text(files: list[MarkedFile], names: list[str]) -> str:
    marked = {name for file in files for name in file.points}
    if names == [*MAIN_FORMULAS, *FURTHER_FORMULAS]:
        marked.update(MAIN_FORMULAS)
    shown = [name for name in names if name in marked]
    # A long Table drops its middle rows, and here each is someone's mark.
    blocks = [
        repr(_table(files[start : start + MOST_ROWS], shown))
        for start in range(0, len(files), MOST_ROWS)
    ]
    for file in files:
        for name, text in file.feedback():
            about = f"{file.path}, {name}" if name else file.path
            blocks.append(paragraph(f"{about}: {text}"))
    passed = sum(file.correct for file in files)
    blocks.append(f"{passed} of {counted(len(files), 'file')} passed.")
    return "\n\n".join(blocks)


def _table(files: list[MarkedFile], names: list[str]) -> Table:
    columns = {"file": [file.path for file in files], "result": [file.verdict for file in files]}
    if len(names) > MOST_COLUMNS:
        return Table(columns | {"score": [file.written_score for file in files]})
    outcomes = [{result.quantity: result.outcome for result in file.results} for file in files]
    for name in names:
        columns[name] = [row.get(name, "–") for row in outcomes]
    return Table(columns)
