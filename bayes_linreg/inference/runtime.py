"""The conditions under which we run PyMC: quiet, interruptible, and with little compiling."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytensor
from pytensor.compile.mode import Mode, get_default_mode, get_mode
from pytensor.graph.rewriting.db import RewriteDatabaseQuery

from bayes_linreg import locks
from bayes_linreg.libraries import naming_versions

# Compiling takes seconds, and pays only for the gradient that NUTS calls thousands of times.
# The one rewrite kept gives an impossible parameter a log density of −inf, not an exception.
_KEPT = {"canonicalize": RewriteDatabaseQuery(["local_check_parameter_to_ninf_switch"])}
INTERPRETED = Mode("py", RewriteDatabaseQuery(["canonicalize"], subquery=_KEPT))


class _Interrupted(BaseException):
    """Raised on Ctrl-C, since PyMC would catch KeyboardInterrupt and return a partial result."""


@contextmanager
def float64() -> Iterator[None]:
    """Build graphs in double precision, whatever the user's `floatX`."""
    with naming_versions(), locks.PYTENSOR, pytensor.config.change_flags(floatX="float64"):
        yield


@contextmanager
def running_pymc() -> Iterator[Mode]:
    """Interpret every graph, and yield the mode for those that are worth compiling."""
    _ = pytensor.config.compiledir  # if it cannot be made, fail here and not in a user's model
    with float64():
        # Without a C compiler, PyMC 5's default would be plain Python.
        compiled = get_default_mode() if pytensor.config.cxx else get_mode("NUMBA")
        with (
            _interruptible(),
            _silenced("pymc"),
            _silenced("pytensor"),
            warnings.catch_warnings(action="ignore"),  # the check judges convergence itself
            np.errstate(all="ignore"),
            pytensor.config.change_flags(mode=INTERPRETED),
            # Recording where each node of a graph was made is slow, and no message of ours uses it.
            pytensor.config.change_flags(traceback__limit=0),
        ):
            # With σ and s kept out of the generated code, the cache serves the next check too.
            yield compiled.excluding("local_inline_composite_constants")


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C stop the whole check, unless the program has its own handler for it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    default_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not (in_main_thread and default_handler):
        yield
        return
    pressed = threading.Event()

    def stop(*_: object) -> None:
        pressed.set()
        raise _Interrupted

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed.is_set():
            raise KeyboardInterrupt from None
