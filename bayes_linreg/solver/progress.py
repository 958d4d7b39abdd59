"""Say that long work is going on, in a terminal or a notebook."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

PATIENCE = 3.0  # seconds before anything is shown
REFRESH = 0.5  # seconds


@contextmanager
def shown_if_slow(describe: Callable[[], str]) -> Iterator[None]:
    """Keep `describe()` on one line of standard error, and clear that line at the end."""
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield
        return
    finished = threading.Event()

    def show() -> None:
        line = ""
        while not finished.wait(REFRESH if line else PATIENCE):
            line = describe()
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
