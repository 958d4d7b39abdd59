"""Mark one hand-in in worker processes, whatever hangs or ends one of them."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any, Literal, NamedTuple

from bayes_linreg.errors import InputError
from bayes_linreg.grading.verdict import FormulaCheck

START_UP = 60  # seconds allowed for Python, NumPy and the worked answers to load
POLL_SECONDS = 0.02
MOST_SKIPPED = 5  # statements of one hand-in that may hang before it is given up
# Without these, plt.show() waits for a click, and print("λ") fails on Windows.
ENVIRONMENT = {"MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8:backslashreplace"}
# Code with these words may miss a data file and raise no error.
SEARCHES_FILES = re.compile(rb"(exists|is_?file|r?glob|listdir|iterdir|except)\b")

Step = Literal[
    "reading",
    "left out",
    "running",
    "note",
    "error",
    "unmarked",
    "loaded",
    "marking",
    "result",
    "bad answers",
]


class Job(NamedTuple):
    """What a worker is to do."""

    file: str
    folder: str  # in which the hand-in runs
    answers: str | None  # the file of worked answers
    hints: bool
    seconds: float  # allowed for each statement and each answer
    skip: dict[str, str]  # how each statement ended an earlier worker, by its number
    done: list[str]  # the exercises that have their marks


class LogEntry(NamedTuple):
    """What a worker has found or is about to do, and how long it may take until its next entry."""

    step: Step
    value: Any
    seconds: float


class Findings(NamedTuple):
    """The marks of one hand-in, and what went wrong outside its answers."""

    results: dict[str, FormulaCheck]
    notes: list[str]
    error: str | None
    left_out: list[str]  # the lines of a notebook that only IPython could have run
    unmarked: list[str]  # the functions that are no answer, and that no answer uses
    stopped: dict[str, FormulaCheck]  # the results of the answers that hung or ended the process

    @property
    def correct(self) -> dict[str, FormulaCheck]:
        return {name: result for name, result in self.results.items() if result.correct}

    @property
    def failures(self) -> int:
        """The number of statements and answers that failed, perhaps for want of a file."""
        errors = [name for name, result in self.results.items() if result.outcome == "error"]
        return bool(self.error) + len(self.notes) + len(errors) - len(self.stopped)


def mark_file(path: str, answers: str | None, hints: bool, seconds: float, stop: Event) -> Findings:
    """Mark a hand-in in its own folder and, if something fails there, in the current one too.

    Its data files may lie in either. The run that goes better stands.
    """
    path = os.path.abspath(path)
    job = Job(path, os.path.dirname(path), answers, hints, seconds, skip={}, done=[])
    first = _mark_in_folder(job, {}, stop)
    passed = first.results and first.correct == first.results and not first.error
    if passed or os.path.samefile(job.folder, os.curdir):
        return first
    if not (first.failures or _may_read_current_folder(Path(path).read_bytes())):
        return first
    second = _mark_in_folder(job._replace(folder=os.getcwd()), first.correct | first.stopped, stop)
    second.stopped.update(first.stopped)
    return max(first, second, key=lambda found: (len(found.correct), -found.failures))


def _may_read_current_folder(source: bytes) -> bool:
    """Say whether a hand-in searches for files, or names one that the current folder has."""
    is_named = any(os.fsencode(name) in source for name in os.listdir())
    return is_named or bool(SEARCHES_FILES.search(source))


def _mark_in_folder(job: Job, known: dict[str, FormulaCheck], stop: Event) -> Findings:
    """Add to the known marks. After something hangs or exits, a new process does the rest."""
    results = dict(known)
    stopped = {}
    while True:
        log, ending = _run_worker(job._replace(done=list(results)), stop)
        for message in _values(log, "bad answers"):
            raise InputError(message)
        for fields in _values(log, "result"):
            results[fields["quantity"]] = FormulaCheck(**fields)
        if stop.is_set() or not log:
            break
        last = log[-1]
        if last.step == "marking":
            stopped[last.value] = FormulaCheck(last.value, "error", f"Your {last.value} {ending}.")
            results |= stopped
        elif last.step == "running" and len(job.skip) < MOST_SKIPPED:
            job.skip[last.value] = ending
        else:
            break

    errors = _values(log, "error")
    if not _values(log, "loaded"):
        errors.append(f"Running the file {ending}.")
    return Findings(
        results,
        notes=_values(log, "note"),
        error=next(iter(errors), None),
        left_out=next(iter(_values(log, "left out")), []),
        unmarked=next(iter(_values(log, "unmarked")), []),
        stopped=stopped,
    )


def _values(log: list[LogEntry], step: Step) -> list[Any]:
    return [entry.value for entry in log if entry.step == step]


def _run_worker(job: Job, stop: Event) -> tuple[list[LogEntry], str]:
    """Return a worker's log, and the words for how it ended, in case it did not finish."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "job").write_text(json.dumps(job))
        log_file = Path(folder, "log")
        log_file.touch()
        alarm_file = Path(folder, "alarm")
        alarm_file.touch()
        process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-m", "bayes_linreg.grading.worker", folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT,
            start_new_session=True,
        )
        try:
            while process.poll() is None:
                if stop.wait(POLL_SECONDS) or _is_overdue(log_file):
                    break
            still_running = process.returncode is None
        finally:
            _kill(process)
        log = _read(log_file)
        timed_out = still_running or alarm_file.stat().st_size > 0

    if not timed_out:
        return log, f"ended the Python process (status {process.returncode})"
    seconds = log[-1].seconds if log else START_UP
    return log, f"did not finish in {seconds:g} s. Look for an endless loop, or raise --timeout"


def _is_overdue(log_file: Path) -> bool:
    """Say whether a worker is long past its time, as when its own watchdog was switched off."""
    overdue = time.time() - log_file.stat().st_mtime - START_UP
    if overdue <= 0:
        return False
    log = _read(log_file)
    return not log or overdue > log[-1].seconds


def _read(log_file: Path) -> list[LogEntry]:
    *lines, _unfinished = log_file.read_text().split("\n")
    return [LogEntry(*json.loads(line)) for line in lines]


def _kill(process: subprocess.Popen) -> None:
    """End the worker and whatever it started."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
