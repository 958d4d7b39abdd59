"""Run workers on one hand-in until it is marked, whatever hangs or ends a process."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

START_UP = 60  # seconds allowed for Python, NumPy and the worked answers to load
MOST_SKIPPED = 5  # statements of one hand-in that may hang before it is given up
# Without these, plt.show() waits for a click, and print("λ") fails on Windows.
ENVIRONMENT = {"MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8:backslashreplace"}

Record = dict[str, Any]


def failure(name: str, outcome: str, message: str) -> Record:
    return {"quantity": name, "outcome": outcome, "message": message, "mistake": None}


def mark_file(path: str, job: Record, stop: Event) -> Record:
    """A statement or answer that hangs or exits costs only itself: a new process does the rest."""
    results: dict[str, Record] = {}
    skip: dict[int, str] = {}
    while True:
        state = {"file": os.path.abspath(path), "skip": skip, "done": list(results)}
        log, ending = _work(job | state, stop)
        results |= {line["result"]["quantity"]: line["result"] for line in log if "result" in line}
        errors = [line["error"] for line in log if "error" in line]
        last = log[-1] if log else {}
        if stop.is_set():
            break
        if "marking" in last:
            name = last["marking"]
            results[name] = failure(name, "error", f"Your {name} {ending}.")
        elif "running" in last and len(skip) < MOST_SKIPPED:
            skip[last["running"]] = ending
        else:
            if not any("found" in line for line in log):
                errors.append(f"Running the file {ending}.")
            break
    notes = [line["note"] for line in log if "note" in line]
    return {"results": results, "notes": notes, "error": errors[0] if errors else None}


def _work(job: Record, stop: Event) -> tuple[list[Record], str]:
    """What one worker found, and how it ended if it did not finish."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log, alarm = Path(folder, "log"), Path(folder, "alarm")
        Path(folder, "job").write_text(json.dumps(job))
        log.touch()
        alarm.touch()
        process = subprocess.Popen(
            [sys.executable, "-B", "-P", "-m", "bayes_linreg.grading.worker", folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT,
            start_new_session=True,
        )
        try:
            # The worker keeps its own time. This is for one whose watchdog has been switched off.
            while process.poll() is None and not stop.wait(0.02):
                if (idle := time.time() - log.stat().st_mtime) > START_UP and (
                    idle > START_UP + sum(line["seconds"] for line in _lines(log)[-1:])
                ):
                    break
            late = process.returncode is None
        finally:
            _stop(process)
        lines, late = _lines(log), late or alarm.stat().st_size > 0
    if not late:
        return lines, f"ended the Python process (status {process.returncode})"
    seconds = lines[-1]["seconds"] if lines else START_UP
    return lines, f"did not finish in {seconds:g} s. Look for an endless loop, or raise --timeout"


def _lines(log: Path) -> list[Record]:
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]]


def _stop(process: subprocess.Popen) -> None:
    """End the worker and whatever it started."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
