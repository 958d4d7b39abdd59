"""Call someone's function, and record what it returned or how it failed."""

from __future__ import annotations

import dis
import os
import traceback
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.grading.problems import TOLERANCE, Quantity, relative_error

OUR_FILES = (str(Path(__file__).parents[1]) + os.sep, "<frozen ")
Call = Callable[[dict[str, Any]], Any]  # a function that takes its arguments as one dict


@dataclass(frozen=True, eq=False)
class Attempt:
    """What came of one call."""

    returned: Any = None
    value: Array | None = None  # the part of `returned` that is being judged
    fault: str = ""  # why there is no value: completes "your function"
    unwritten: bool = False
    numerical: bool = False  # NaN, or a matrix that could not be inverted
    refused: bool = False  # the method does not extend to this problem, which is no bug
    altered: tuple[str, ...] = ()  # the arguments that it changed in place
    is_part: bool = False  # whether `value` is one of several that came back
    unclear: bool = False  # whether another of them may have been meant
    spare_axis: bool = False


def attempt(call: Call, arguments: dict[str, Any]) -> Attempt:
    """Make the call, with copies of the arguments."""
    copies = deepcopy(arguments)
    try:
        returned = call(copies)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() too
        return _failure(error)
    if returned is None:
        return Attempt(fault="returns None, as if it had no `return`", unwritten=True)
    entries = _entries(returned) or [returned]
    if all(entry is ... or entry is None or entry is NotImplemented for entry in entries):
        return Attempt(fault="returns a placeholder", unwritten=True)
    altered = tuple(
        name
        for name, value in arguments.items()
        if isinstance(value, np.ndarray) and value.tobytes() != copies[name].tobytes()
    )
    return Attempt(returned, altered=altered)


def _failure(error: BaseException) -> Attempt:
    # Arithmetic on a blank such as `lam = ...` gives an error that names the blank's type.
    if isinstance(error, TypeError | AttributeError) and type(...).__name__ in str(error):
        return Attempt(
            fault="still has a `...` to fill in", unwritten=True, refused=_is_refusal(error)
        )
    return Attempt(
        fault=f"raises {describe(error)}",
        unwritten=isinstance(error, NotImplementedError),
        numerical=isinstance(error, np.linalg.LinAlgError | ArithmeticError),
        refused=_is_refusal(error),
    )


def pick(made: Attempt, q: Quantity, right: Array) -> Attempt:
    """Find q in what was returned, which may be a column, or a tuple that holds more."""
    if made.fault:
        return made
    shape = right.shape
    value = numbers_in(made.returned)
    if not has_shape(value, shape):
        entries = [numbers_in(entry) for entry in _entries(made.returned)]
        usual = entries[q.position : q.position + 1]
        fitting = [entry for entry in entries if has_shape(entry, shape)]
        if fitting or (usual and value is None):
            value = _choose_entry(q, right, usual, fitting)
            made = replace(made, is_part=True, unclear=len(entries) > 2 and len(fitting) > 1)

    if value is None:
        kind = type(made.returned).__name__
        return replace(made, fault=f"returns something ({kind}) that is not {q.form}")
    if np.isnan(value).any():
        return replace(made, fault="returns NaN", numerical=True)
    if np.isinf(value).any():
        return replace(made, fault="returns an infinity", numerical=True)
    if has_shape(value, shape):
        return replace(made, value=value.reshape(shape), spare_axis=value.ndim > len(shape) > 0)
    return replace(made, value=value)


def _choose_entry(q: Quantity, right: Array, usual: list[Any], fitting: list[Any]) -> Array | None:
    """Prefer an entry that is right, then the one in q's usual place, then one of q's shape."""
    if q.name in ("shape", "scale"):  # only their order tells a from b
        return next(iter(usual or fitting[-1:]))
    for entry in fitting:
        if relative_error(entry.reshape(right.shape), right) <= TOLERANCE:
            return entry
    # Beside a variance of the wrong shape, the entry of the right shape is the mean.
    if usual and (has_shape(usual[0], right.shape) or q.name == "predictive_variance"):
        return usual[0]
    return next(iter(fitting + usual))


def has_shape(value: Array | None, shape: tuple[int, ...]) -> bool:
    """Say whether the value has this shape, apart from axes of length 1."""
    return value is not None and value.squeeze().shape == tuple(k for k in shape if k != 1)


def _entries(returned: object) -> list[Any]:
    """List the entries of a tuple, list or dict, or the moments of a distribution."""
    if isinstance(returned, Mapping):
        return list(returned.values())
    if isinstance(returned, tuple | list):
        return list(returned)
    moments = [getattr(returned, name, None) for name in ("mean", "cov")]
    if all(isinstance(moment, np.ndarray) for moment in moments):
        return moments
    return []


def numbers_in(returned: object) -> Array | None:
    """Convert a result to real numbers, or return None if it is something else."""
    try:
        # np.linalg.eig leaves imaginary parts of rounding size. `tol` is in machine epsilons.
        raw = np.real_if_close(np.asarray(returned), tol=1e6)
        if raw.dtype.kind not in "iufO":
            return None
        return np.array(raw, dtype=np.float64)
    except Exception:  # any object may have come back, and may raise anything
        return None


def _authors_steps(error: BaseException) -> list[TracebackType]:
    """List the steps of the traceback that lie in the first file that is not ours."""
    steps = []
    step = error.__traceback__
    while step:
        if not _filename(step).startswith(OUR_FILES):
            steps.append(step)
        step = step.tb_next
    return [step for step in steps if _filename(step) == _filename(steps[0])]


def _filename(step: TracebackType) -> str:
    return step.tb_frame.f_code.co_filename


def _is_refusal(error: BaseException) -> bool:
    """Say whether an error shows a limit of the author's method, and no bug.

    It does if the author raised it, or if it is a clash of shapes in code with no `if`. In code
    with one, the clash may be a bug in a branch for this very case. This asks the compiled code,
    since a function that was typed at Python's prompt has no source.
    """
    has_branch = False
    failed_at = ""
    for step in _authors_steps(error):
        code = step.tb_frame.f_code
        operations = {op.offset: op.opname for op in dis.get_instructions(code)}
        has_branch |= any("_IF_" in name for name in operations.values())
        failed_at = operations.get(step.tb_lasti, "")
    if failed_at == "RAISE_VARARGS":
        return not isinstance(error, NameError)
    return isinstance(error, ValueError | IndexError) and not has_branch


def describe(error: BaseException) -> str:
    """Describe an error in one line, with the last of its author's lines that it passed."""
    message = " ".join(str(error).split())
    text = f"{type(error).__name__}: {message:.200}".rstrip(":. ")
    steps = _authors_steps(error)
    if not steps:
        return text
    (frame,) = traceback.extract_tb(steps[-1], limit=1)
    if not frame.line:
        return f"{text} (line {frame.lineno})"
    return f"{text} (line {frame.lineno}, `{frame.line:.100}`)"
