"""Call someone's function, and survive whatever it does."""

from __future__ import annotations

import dis
import os
import traceback
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayes_linreg.data.validation import Array
from bayes_linreg.grading.problems import Quantity

OURS = (str(Path(__file__).parents[2]) + os.sep, "<frozen ")


@dataclass(frozen=True, eq=False)
class Attempt:
    returned: Any = None
    value: Array | None = None  # the part of `returned` that is being judged
    fault: str = ""  # why there is no value: completes "your function"
    unwritten: bool = False
    numerical: bool = False  # NaN, or a matrix that could not be inverted
    refused: bool = False  # the method does not extend to this problem; not a bug in the code
    altered: tuple[str, ...] = ()
    note: str = ""


def attempt(call: Callable[[dict[str, Any]], Any], arguments: dict[str, Any]) -> Attempt:
    """Call with copies of the arguments."""
    copies = deepcopy(arguments)
    try:
        returned = call(copies)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # sys.exit() too
        # A blank such as `lam = ...` shows up as a complaint about an ellipsis.
        blank = isinstance(error, TypeError | AttributeError) and "ellipsis" in str(error)
        return Attempt(
            fault="still has a `...` to fill in" if blank else f"raises {described(error)}",
            unwritten=blank or isinstance(error, NotImplementedError),
            numerical=isinstance(error, np.linalg.LinAlgError | ArithmeticError),
            refused=_is_refusal(error),
        )
    if returned is None:
        return Attempt(fault="returns None, as if it had no `return`", unwritten=True)
    if all(p is ... or p is None or p is NotImplemented for p in parts(returned) or [returned]):
        return Attempt(fault="returns a placeholder", unwritten=True)
    arrays = {name: a for name, a in arguments.items() if isinstance(a, np.ndarray)}
    altered = [name for name, a in arrays.items() if a.tobytes() != copies[name].tobytes()]
    return Attempt(returned, altered=tuple(altered))


def picked(a: Attempt, q: Quantity, shape: tuple[int, ...]) -> Attempt:
    """Find q in what was returned, which may be a column, or a tuple that holds more."""
    if a.fault:
        return a
    value, note = numbers_in(a.returned), ""
    if not fits(value, shape) and (entries := [*map(numbers_in, parts(a.returned))]):
        usual = entries[q.place : q.place + 1]
        # A variance has the shape of a mean, and comes after it.
        others = entries[:0:-1] if q.place and len(shape) < 2 else entries
        found = [entry for entry in usual + others if fits(entry, shape)]
        if found or (usual and value is None):
            value = (found or usual)[0]
            note = f"Of the values that it returns, only the {q.noun} was checked."
    if value is None:
        kind = type(a.returned).__name__
        return replace(a, fault=f"returns something ({kind}) that is not {q.layout}")
    if not np.isfinite(value).all():
        found_text = "NaN" if np.isnan(value).any() else "an infinity"
        return replace(a, fault=f"returns {found_text}", numerical=True)
    if fits(value, shape):
        if value.ndim > len(shape) > 0:
            note = f"{note} Note that it has a spare axis, which broadcasts against a flat y."
        value = value.reshape(shape)
    return replace(a, value=value, note=note.strip())


def fits(value: Array | None, shape: tuple[int, ...]) -> bool:
    """Whether the value has this shape, but for axes of length 1."""
    return value is not None and value.squeeze().shape == tuple(k for k in shape if k != 1)


def parts(returned: Any) -> list[Any]:
    """The entries of a tuple, list or dict, or the moments of a distribution."""
    if isinstance(returned, tuple | list | Mapping):
        return list(returned.values() if isinstance(returned, Mapping) else returned)
    moments = [getattr(returned, name, None) for name in ("mean", "cov")]
    return moments if all(isinstance(moment, np.ndarray) for moment in moments) else []


def numbers_in(returned: Any) -> Array | None:
    try:
        raw = np.real_if_close(np.asarray(returned), tol=1e6)  # np.linalg.eig gives complex
        return np.array(raw, dtype=np.float64) if raw.dtype.kind in "iufO" else None
    except Exception:  # any object may have come back, and may raise anything
        return None


def _is_refusal(error: BaseException) -> bool:
    """Whether the author raised the error on purpose, or it is a clash of shapes in plain algebra.

    In code with an `if`, such a clash may well be a bug in a branch for this very case.
    """
    steps, step = [], error.__traceback__
    while step:
        if not step.tb_frame.f_code.co_filename.startswith(OURS):
            steps.append((step.tb_frame.f_code, step.tb_lasti))
        step = step.tb_next
    own = [(code, at) for code, at in steps if code.co_filename == steps[0][0].co_filename]
    if own and dis.opname[own[-1][0].co_code[own[-1][1]]] == "RAISE_VARARGS":
        return not isinstance(error, NameError)
    branches = any("_IF_" in op.opname for code, _ in own for op in dis.get_instructions(code))
    return isinstance(error, ValueError | IndexError) and not branches


def described(error: BaseException) -> str:
    """The error, and the last line that it passed in the first file that is not ours."""
    text = f"{type(error).__name__}: {' '.join(str(error).split()):.200}".rstrip(":. ")
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith(OURS)]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    if not own:
        return text
    source = f", `{own[-1].line:.100}`" if own[-1].line else ""
    return f"{text} (line {own[-1].lineno}{source})"
