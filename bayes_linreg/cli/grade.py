"""`bayes-linreg grade`: check the formulas in each of several Python files."""

import json
import os
import signal
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bayes_linreg.errors import InputError

NAMES = ("ml", "mean", "covariance", "predictive_variance", "log_evidence")
DESCRIPTION = (
    f"Check the functions named {', '.join(NAMES)} in each Python file, and name their mistakes. "
    "Each takes (X, y, noise_sd, prior_sd), and predictive_variance takes X_new last. "
    "This runs the files' code with your rights, in no sandbox: grade only files that you would "
    "run yourself. The exit status is 0 if all are correct, and 1 if not."
)
START_UP = 60  # seconds allowed for Python and NumPy to load

Record = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a Python file, which will be run")
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        choices=NAMES,
        metavar="NAME",
        help="fail a file that lacks this function; may be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=10.0,
        metavar="SECONDS",
        help="the time allowed for importing a file, and for each function (default: 10)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: Namespace) -> int:
    if not 0.01 <= args.timeout <= 86_400:
        raise InputError(f"--timeout must be from 0.01 to 86400 seconds, not {args.timeout:g}.")
    files = [_grade(file, args.timeout, args.require) for file in _paths(args.files)]
    correct = all(file["correct"] for file in files)
    report = {"format": 1, "correct": correct, "files": files}
    print(json.dumps(report, indent=2, allow_nan=False) if args.json else _text(files))
    return 0 if correct else 1


def _paths(given: list[str]) -> list[str]:
    # On Windows the shell leaves *.py to us.
    paths = [
        p for name in given for p in (not os.path.exists(name) and sorted(glob(name))) or [name]
    ]
    for path in paths:
        if not os.path.isfile(path):
            found = "is a folder" if os.path.isdir(path) else "does not exist"
            raise InputError(f"{path!r} {found}. Give Python files, such as answers/*.py.")
    return paths


def _grade(file: str, seconds: float, required: list[str]) -> Record:
    results: dict[str, Record] = {}
    left, error = list(NAMES), None
    # A function that hangs or kills its process costs only itself: a new process takes the rest.
    while left and not error:
        log, ending = _work(file, seconds, left)
        if "found" not in log:
            error = log.get("error", f"Importing the file {ending}.")
            break
        results |= {result["quantity"]: result for result in log["results"]}
        if left := [name for name in log["found"] if name not in results]:
            name = left.pop(0)
            results[name] = _failure(name, "error", f"Your function {ending}.")
    if not results and not error:
        error = f"The file has no function to check. Name each one of {', '.join(NAMES)}."
    for name in required:
        if name not in results and not error:
            results[name] = _failure(name, "unwritten", f"The file has no function named {name}.")

    functions = [
        results[name] | {"correct": results[name]["outcome"] == "correct"}
        for name in NAMES
        if name in results
    ]
    correct = not error and all(function["correct"] for function in functions)
    return {"file": file, "correct": correct, "error": error, "functions": functions}


def _failure(name: str, outcome: str, message: str) -> Record:
    return {"quantity": name, "outcome": outcome, "message": message, "mistake": None}


def _work(file: str, seconds: float, names: list[str]) -> tuple[Record, str]:
    """What one worker found, and how it ended if it did not finish."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        command = [sys.executable, "-B", "-P", "-m", "bayes_linreg.cli.worker"]
        process = subprocess.Popen(
            [*command, os.path.abspath(file), folder, str(seconds), *names],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MPLBACKEND": "Agg"},  # or plt.show() would wait for a click
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):  # the worker keeps its own time
                process.wait(START_UP + seconds * (len(names) + 1))
            late = process.returncode is None
        finally:
            _stop(process)
        log, alarm = Path(folder, "log"), Path(folder, "alarm")
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        late = late or (alarm.exists() and alarm.stat().st_size > 0)

    if not lines:
        return {"error": f"Python could not start the check (status {process.returncode})."}, ""
    found: Record = {"results": []}
    for finding in map(json.loads, lines):
        found["results"] += [finding.pop("result")] if "result" in finding else []
        found |= finding
    if late:
        return (
            found,
            f"did not finish in {seconds:g} s. Look for an endless loop, or raise --timeout",
        )
    return found, f"ended the Python process (status {process.returncode})"


def _stop(process: subprocess.Popen) -> None:
    """End the worker and whatever it started."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()


def _text(files: list[Record]) -> str:
    from bayes_linreg.display import MOST_ROWS, Table, cell, counted, paragraph

    rows, feedback = [], []
    for file in files:
        outcomes = {function["quantity"]: function["outcome"] for function in file["functions"]}
        verdict = "pass" if file["correct"] else "fail"
        rows.append([file["file"], verdict, *(outcomes.get(name, "–") for name in NAMES)])
        for function in file["functions"]:
            if not function["correct"] or "Note that" in function["message"]:
                feedback.append(f"{file['file']}, {function['quantity']}: {function['message']}")
        feedback += [f"{cell(file['file'])}: {file['error']}"] * bool(file["error"])

    # A long Table drops its middle rows, and here each is someone's mark.
    pages = (zip(*rows[i : i + MOST_ROWS], strict=True) for i in range(0, len(rows), MOST_ROWS))
    tables = [repr(Table(dict(zip(["file", "result", *NAMES], p, strict=True)))) for p in pages]
    total = f"{sum(file['correct'] for file in files)} of {counted(len(files), 'file')} passed."
    return "\n\n".join([*tables, *map(paragraph, feedback), total])
