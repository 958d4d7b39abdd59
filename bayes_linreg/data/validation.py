"""Turn what callers pass into float64, or say what is wrong with it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_linreg.data.limits import MAGNITUDE
from bayes_linreg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Array: TypeAlias = NDArray[np.float64]
EPS = float(np.finfo(np.float64).eps)


class Observations(NamedTuple):
    """The rows of a regression: X is n × d, and y holds n numbers."""

    X: Array
    y: Array


def read_only(array: NDArray) -> NDArray:
    array.flags.writeable = False
    return array


def is_pandas(value: object) -> TypeGuard[pd.DataFrame | pd.Series]:
    """Recognise a DataFrame or a Series without importing pandas."""
    return hasattr(value, "iloc")


def numbers(value: object, name: str, first_row: int = 0, *, infinite: bool = False) -> Array:
    """Return a float64 copy of `value`, which must be finite unless `infinite` allows +∞.

    Messages count the rows from `first_row`.
    """

    def refusal(index: Sequence[int], found: str, remedy: str) -> InputError:
        return InputError(f"{name} has {found}{_place(value, index, first_row)}. {remedy}")

    rescale = f"Rescale it to within ±{MAGNITUDE:g}."
    raw = _as_array(value, name)
    if np.ma.is_masked(raw):
        first_masked = np.argwhere(np.ma.getmaskarray(raw))[0].tolist()
        raise refusal(first_masked, "a masked value", "Drop or fill it.")
    if raw.dtype.kind == "O":
        for index, item in np.ndenumerate(raw):
            if not isinstance(item, Real | Decimal | np.bool_):
                raise refusal(index, f"{item!r:.40}", "Give a number there.")
            if isinstance(item, int) and abs(item) > MAGNITUDE:
                raise refusal(index, "a huge integer", rescale)
    elif raw.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {raw.dtype} values. Convert them to real numbers.")

    array = np.array(raw, dtype=np.float64)
    flat = array.ravel(order="K")
    # One quick pass, which NaN fails too. `@` would wake NumPy's threads to compete with SciPy's.
    if np.einsum("i,i", flat, flat) < MAGNITUDE**2:
        return array
    allowed = (np.abs(array) <= MAGNITUDE) | (infinite & (array == np.inf))
    if allowed.all():
        return array
    index = tuple(map(int, np.unravel_index(allowed.argmin(), allowed.shape)))
    if np.isfinite(array[index]):
        raise refusal(index, f"{array[index]:g}", rescale)
    found = "NaN" if np.isnan(array[index]) else "an infinity"
    raise refusal(index, found, "Drop it or give a finite number.")


def _as_array(value: object, name: str) -> NDArray:
    """Make an array of any type, in which masks and cells that are no numbers can be found."""
    if hasattr(value, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if isinstance(value, np.ma.MaskedArray):
        return value
    try:
        if isinstance(value, list | tuple) and any(map(np.ma.isMaskedArray, value)):
            return np.ma.array(value)  # np.asarray would drop the masks
        if is_pandas(value) and value.ndim == 2 and _all_real(value):
            return value.to_numpy(np.float64)  # NumPy would turn mixed types into slow objects
        array = np.asarray(value)
        if array.dtype.kind in "US":  # one word among numbers has turned them all into text
            return np.asarray(value, dtype=object)
        return array
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a rectangular array: give rows of one length.") from error


def _place(value: object, index: Sequence[int], first_row: int) -> str:
    """Say where an entry is, for a message. A single number has no place."""
    if not index:
        return ""
    place = f" in row {index[0] + first_row}"
    if len(index) > 1:
        label = value.columns[index[1]] if is_pandas(value) else index[1]
        if isinstance(label, str):
            label = repr(label)
        place += f", column {label}"
    return f"{place} (counting from 0)"


def _all_real(frame: pd.DataFrame) -> bool:
    """Say whether every column holds numbers, without pandas' own missing value."""
    return all(
        dtype.kind in "biuf" and (isinstance(dtype, np.dtype) or not frame.iloc[:, j].hasnans)
        for j, dtype in enumerate(frame.dtypes)
    )


def vector(value: object, name: str, first_row: int = 0) -> Array:
    """Return one number a row. A column shape is flattened, since it would broadcast."""
    array = numbers(value, name, first_row)
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        raise InputError(f"{name} has shape {array.shape}. Give a single column of numbers.")
    return array.reshape(-1)


def observations(X: ArrayLike, y: ArrayLike, first_row: int = 0) -> Observations:
    """Return checked copies of X and y. A 1-D X is one column."""
    _require_same_index(y, "y", X, "X")
    X = numbers(X, "X", first_row)
    y = vector(y, "y", first_row)
    if X.ndim not in (1, 2):
        raise InputError(f"X has shape {X.shape}. Give a table with one observation a row.")
    if len(X) != len(y):
        remedy = "Give one y for each row."
        if X.ndim == 2 and X.shape[1] == len(y):
            remedy = "Observations go in rows: pass X.T."
        raise InputError(f"X has {len(X)} rows but y has {len(y)}. {remedy}")
    if X.ndim == 1:
        X = X[:, None]
    return Observations(X, y)


def _require_same_index(value: object, name: str, other: object, other_name: str) -> None:
    """Refuse two pandas objects whose rows pair up differently by label and by position."""
    if not (is_pandas(value) and is_pandas(other)):
        return
    if len(value) == len(other) and not value.index.equals(other.index):
        raise InputError(
            f"{other_name} and {name} have different pandas indexes. Pair rows by label with "
            f"{name}.loc[{other_name}.index], or by position with {name}.to_numpy()."
        )


def weights_of_rows(value: ArrayLike, y: ArrayLike, first_row: int = 0) -> Array:
    """Return one weight for each y, of which none is negative."""
    _require_same_index(value, "row_weights", y, "y")
    v = vector(value, "row_weights", first_row)
    if len(v) != np.size(y):
        raise InputError(
            f"row_weights has {len(v):,} values. Give one for each of {np.size(y):,} rows."
        )
    if (v < 0).any():
        i = int(np.argmax(v < 0))
        raise InputError(
            f"row_weights is negative, {v[i]:g}, in row {i + first_row} (counting from 0). "
            "Row i has variance σ²/vᵢ, so give a positive weight, or 0 to drop the row."
        )
    return v


def _is_finite(value: object) -> TypeGuard[float]:
    try:
        return isinstance(value, Real) and math.isfinite(value)
    except OverflowError:  # an integer past float64
        return False


def finite(value: object, name: str) -> float:
    if isinstance(value, bool) or not _is_finite(value):
        raise InputError(f"{name} must be one finite number, not {value!r:.40}.")
    return float(value)


def positive(value: object, name: str) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not _is_finite(value) or value <= 0:
        raise InputError(f"{name} must be one positive, finite number, not {value!r:.40}.")
    return float(value)


def scales(noise_sd: object, prior_sd: object) -> tuple[float, float]:
    """Return σ and s, if their squares and λ = σ²/s² can be held in float64."""
    sigma = positive(noise_sd, "noise_sd")
    s = positive(prior_sd, "prior_sd")
    values = {"noise_sd": sigma, "prior_sd": s, "noise_sd / prior_sd": sigma / s}
    for name, value in values.items():
        if not 1 / MAGNITUDE <= value <= MAGNITUDE:
            raise InputError(
                f"{name} is {value:g}, outside {1 / MAGNITUDE:g} to {MAGNITUDE:g}. "
                "Express X and y in units that bring it closer to 1."
            )
    return sigma, s


def penalty_values(value: object, name: str) -> Array:
    """Return one penalty (0-D) or several (1-D), of which none is negative."""
    try:
        raw = np.asarray(value)
    except ValueError:  # lists of unequal lengths, which are refused below
        raw = np.empty(0)
    if raw.dtype.kind not in "iufO" or raw.ndim > 1 or raw.size == 0:
        raise InputError(f"{name} must be a number or a flat list of numbers, not {value!r:.40}.")
    for item in raw.reshape(-1).tolist():
        if not _is_finite(item) or item < 0:
            raise InputError(f"{name} must be finite and not negative, but has {item!r:.40}.")
    return raw.astype(np.float64)


def whole(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r:.40}.")
    return int(value)


def fraction(value: object, name: str) -> float:
    if not _is_finite(value) or not 0 < value < 1:
        raise InputError(f"{name} must lie between 0 and 1, not {value!r:.40}.")
    return float(value)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r:.40}.")
    return bool(value)
