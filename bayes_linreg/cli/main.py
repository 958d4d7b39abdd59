"""The entry point: turn whatever happens into text and an exit status."""

from __future__ import annotations

import io
import logging
import os
import shlex
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress

from bayes_linreg.display import cell
from bayes_linreg.errors import InputError
from bayes_linreg.libraries import naming_versions

# These are the exit statuses that are no verdict. The last three are the customary ones on Unix.
BAD_INPUT = 2
INTERNAL_ERROR = 70
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the ``bayes-linreg`` command from Python.

    Errors are printed to standard error, and are not raised.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments, without the command's own name. The default is those of this process.

    Returns
    -------
    int
        The exit status: 0 for a pass or a finished job, 1 for a fail, 2 for bad input, 3 for an
        inconclusive check, and 70 for a fault in this package.

    Raises
    ------
    SystemExit
        After ``--help`` or ``--version``.

    Examples
    --------
    >>> from bayes_linreg.cli.main import main
    >>> main(["fit", "line"])  # doctest: +ELLIPSIS
    Made-up data: known weights plus noise of sd 0.4.
    ...
    0
    """
    if argv is None:
        argv = sys.argv[1:]
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows has no σ otherwise
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stdout is None:
        return _stop(BAD_INPUT, "Standard output is closed, so there is nowhere to print.")
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            status = _run(list(argv))
        sys.stdout.flush()
        return status
    except InputError as error:
        return _stop(BAD_INPUT, str(error))
    except MemoryError:
        return _stop(
            BAD_INPUT, "There is not enough memory for these data. Use fewer rows or columns."
        )
    except KeyboardInterrupt:
        return _stop(INTERRUPTED, "Interrupted.")
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _flush_or_discard()
        return BROKEN_PIPE
    except Exception as error:  # Python's own status, 1, would read as a failed check
        # PyTensor reports a cache folder that it cannot make as a ValueError.
        for cause in error, error.__context__:
            if isinstance(cause, OSError):
                _flush_or_discard()
                return _stop(BAD_INPUT, _describe(cause))
        traceback.print_exc()
        return _stop(INTERNAL_ERROR, "This is a fault in bayes-linreg, not a verdict.")
    finally:
        logging.disable(logging.NOTSET)


@naming_versions()
def _run(argv: list[str]) -> int:
    from bayes_linreg.cli import grade, options

    args = options.parser().parse_args(argv)
    if args.command == "grade":
        return grade.run(args)
    from bayes_linreg.cli import regression

    if args.command == "explore":
        return regression.explore(args)
    return regression.fit_or_check(args, shlex.join(["bayes-linreg", *argv]))


def _describe(error: OSError) -> str:
    place = repr(str(error.filename)) if error.filename else "a file or the output"
    text = f"The system refused to use {place}: {error.strerror or error}."
    if str(error.filename).startswith(os.path.expanduser("~")):
        text += " PyMC and ArviZ keep caches there, so set HOME to a folder that you can write to."
    return text


def _flush_or_discard() -> None:
    """Discard output that cannot be written, or it would fail again when Python exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _stop(status: int, message: str) -> int:
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"bayes-linreg: {cell(message)}", file=sys.stderr)
    return status
