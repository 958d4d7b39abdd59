"""The conditions under which we run PyMC: quiet, interruptible, and with little compiling."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytensor
from pytensor.compile.mode import Mode, get_default_mode

# Compiling takes seconds, and pays only for the gradient that NUTS calls thousands of times.
INTERPRETED = Mode("py", optimizer=None)


class _Interrupted(BaseException):
    """Ctrl-C under another name. PyMC catches KeyboardInterrupt and returns what it has so far."""


@contextmanager
def running_pymc() -> Iterator[Mode]:
    """Interpret every graph, and yield the mode for those that are worth compiling."""
    # With σ and s kept out of the generated code, PyTensor's cache serves the next check too.
    compiled = get_default_mode().excluding("local_inline_composite_constants")
    with (
        _interruptible(),
        _silenced("pymc"),
        _silenced("pytensor"),
        warnings.catch_warnings(action="ignore"),  # our rows judge convergence themselves
        np.errstate(all="ignore"),
        pytensor.config.change_flags(mode=INTERPRETED),
    ):
        yield compiled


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
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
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
