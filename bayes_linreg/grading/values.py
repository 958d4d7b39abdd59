"""Compare a student's value with a worked answer's, and say in words how they differ."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayes_linreg.data.validation import Array, is_pandas
from bayes_linreg.grading.attempts import has_shape, numbers_in
from bayes_linreg.grading.diagnosis import write_numbers

MOST_SHOWN = 16  # entries of an array that a message writes out
ROUNDING = 1e-12  # an entry this small, as a share of the largest, stands for zero


def same(given: Any, expected: Any, tolerance: float) -> bool:
    """Say whether two answers agree: numbers to the tolerance, and text in any case."""
    given = _in_form_of(expected, given)
    if isinstance(expected, Mapping):
        same_keys = isinstance(given, Mapping) and given.keys() == expected.keys()
        return same_keys and all(same(given[key], expected[key], tolerance) for key in expected)
    if isinstance(expected, str):
        return isinstance(given, str) and given.strip().casefold() == expected.strip().casefold()
    if _has_parts(expected):
        if not isinstance(given, tuple) or len(given) != len(expected):
            return False
        return all(same(*pair, tolerance) for pair in zip(given, expected, strict=True))
    wanted = numbers_in(expected)
    if wanted is None:
        return np.array_equal(given, expected)
    found = numbers_in(given)
    if found is None or not has_shape(found, wanted.shape):
        return False
    found = found.reshape(wanted.shape)
    return np.allclose(found, wanted, rtol=0, atol=tolerance * _size(wanted), equal_nan=True)


def wrong_form(given: object, expected: object) -> str:
    """Say what to return, if an array or a number is expected and something else was given."""
    wanted = numbers_in(expected)
    if wanted is None or isinstance(expected, tuple):
        return ""
    found = numbers_in(given)
    form = f"shape {wanted.shape}" if wanted.ndim else "one number"
    if found is None:
        return f"You give {show(given)}. Return only numbers: {form}."
    if has_shape(found, wanted.shape):
        return ""
    return f"You give shape {found.shape}. Return {form}."


def difference(given: Any, expected: Any, tolerance: float, place: str = "") -> str:
    """Say how a wrong value differs: in full if it is short, and otherwise at one entry."""
    given = _in_form_of(expected, given)
    ours = _parts(expected)
    theirs = _parts(given)
    if ours and ours.keys() == theirs.keys():
        for key in ours:
            if not same(theirs[key], ours[key], tolerance):
                return difference(theirs[key], ours[key], tolerance, f"{place}[{key!r}]")

    wanted = numbers_in(expected)
    found = numbers_in(given)
    if wanted is not None and found is not None and has_shape(found, wanted.shape):
        found = found.reshape(wanted.shape)
        differs = ~np.isclose(found, wanted, 0, tolerance * _size(wanted), equal_nan=True)
        if wanted.size > MOST_SHOWN and differs.any():
            index = tuple(np.argwhere(differs)[0].tolist())
            entry = difference(found[index], wanted[index], tolerance, f"{place}{list(index)}")
            return f"you differ in {differs.sum()} of {wanted.size} entries: {entry}"
    subject = f"your entry {place}" if place else "yours"
    return f"{subject} is {show(given)} and the right answer is {show(expected)}"


def too_small(expected: object, tolerance: float) -> list[float]:
    """List the entries that are not zero, but for which the tolerance would let zero pass."""
    if isinstance(expected, Mapping) or _has_parts(expected):
        return [entry for part in _parts(expected).values() for entry in too_small(part, tolerance)]
    wanted = numbers_in(expected)
    if wanted is None:
        return []
    shares = np.abs(wanted) / _size(wanted)
    return wanted[(shares > ROUNDING) & (shares <= tolerance)].tolist()


def show(value: Any) -> str:
    """Write a value for a message. Of a long array, give only the shape."""
    if isinstance(value, np.generic):
        value = value.item()
    parts = _parts(value)
    if isinstance(value, Mapping) and len(parts) <= MOST_SHOWN:
        return "{" + ", ".join(f"{show(key)}: {show(part)}" for key, part in parts.items()) + "}"
    if _has_parts(value) and len(parts) <= MOST_SHOWN:
        return "(" + ", ".join(map(show, parts.values())) + ")"
    numbers = None if value is None else numbers_in(value)
    if numbers is not None and numbers.size <= MOST_SHOWN:
        return write_numbers(numbers)
    if isinstance(value, np.ndarray) and value.size <= MOST_SHOWN:  # of truth values or text
        return repr(value.tolist())
    if numbers is not None or isinstance(value, np.ndarray):
        return f"an array of shape {np.shape(value)}"
    text = repr(value)
    if len(text) > 80 or "\n" in text:
        return f"a {type(value).__name__}"
    return text


def _in_form_of(expected: object, given: Any) -> Any:
    """Let a Series stand for a dict, and a list, an array or a Series for a tuple."""
    is_series = is_pandas(given) and given.ndim == 1
    if isinstance(expected, Mapping) and is_series:
        return dict(given.items())
    is_array = isinstance(given, np.ndarray) and given.ndim > 0
    if _has_parts(expected) and (is_series or is_array or isinstance(given, list)):
        return tuple(given)
    return given


def _has_parts(value: object) -> bool:
    """Say whether this is a sequence whose entries are each judged by their own size."""
    return isinstance(value, tuple) or (isinstance(value, list) and numbers_in(value) is None)


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    if _has_parts(value):
        return dict(enumerate(value))
    return {}


def _size(array: Array) -> float:
    return np.abs(array[np.isfinite(array)]).max(initial=0) or 1.0
