"""The columns' names and scaling, and how new rows are brought into the same form."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.validation import Array, is_pandas, numbers, read_only
from bayes_linreg.errors import InputError, listed

if TYPE_CHECKING:
    import pandas as pd

    from bayes_linreg.data.factor import Factor  # it loads SciPy, which marking does without


@dataclass(frozen=True, eq=False)
class Scaling:
    """Standardised columns are (original − shift) / scale."""

    shift: Array
    scale: Array

    def __post_init__(self) -> None:
        read_only(self.shift)
        read_only(self.scale)

    def apply(self, factor: Factor) -> Factor:
        return factor.rescaled(self.shift, self.scale)

    def undo(self, factor: Factor) -> Factor:
        return factor.rescaled(-self.shift / self.scale, 1 / self.scale)


@dataclass(frozen=True, eq=False)
class Columns:
    """The penalised columns of a data set. Results keep this, and let go of the rows."""

    labels: tuple[str, ...]
    intercept: bool
    named: bool  # whether the user gave the labels
    scaling: Scaling | None = None
    # For a table: the columns that were used, and what turns a frame of them into these.
    inputs: tuple[str, ...] = ()
    encode: Callable[[pd.DataFrame], Array] | None = None
    learnt: bool = False  # whether `encode` took numbers from the rows, as center(x) does
    target: str | None = None
    # The size of the numbers that each column was computed from, which sets its rounding error.
    magnitudes: Array | None = None

    @classmethod
    def of(cls, names: Iterable[Hashable] | None, count: int, intercept: bool) -> Columns:
        if names is None:
            return cls(numbered(count), intercept, named=False)
        if isinstance(names, str | dict | set | frozenset) or not isinstance(names, Iterable):
            raise InputError(f"names must be a list, in the columns' order, not {names!r:.40}.")
        names = list(names)
        if len(names) != count:
            raise InputError(
                f"names has {len(names)} entries but X has {count} columns. "
                "Give one name a column, and none for the intercept."
            )
        return cls(distinct(names, intercept), intercept, named=True)

    @property
    def names(self) -> tuple[str, ...]:
        return ("intercept", *self.labels) if self.intercept else self.labels

    @property
    def penalised(self) -> slice:
        """The place of the columns' own weights in a vector: after any intercept."""
        return slice(int(self.intercept), None)

    def with_ones(self, X: Array) -> Array:
        """Give each row of X an entry for each of `names`, with a 1 for any intercept."""
        return np.column_stack([np.ones(len(X)), X]) if self.intercept else X

    def rows(self, X_new: ArrayLike) -> Array:
        """Turn new rows, given in the original units, into rows of the design matrix."""
        if is_pandas(X_new) and X_new.ndim == 1 and self.named:
            X_new = self._as_frame(X_new)
        is_frame = hasattr(X_new, "columns")
        if is_frame:
            encode = self.encode or self._match_by_name
            X_new = encode(X_new)
        X = numbers(X_new, "X_new")
        d = len(self.labels)
        if self._transformed and not is_frame and (X.ndim < 2 or len(self.inputs) == d):
            raise InputError(
                f"An array could hold {listed(self.inputs)}, or the {listed(self.labels)} made "
                "from them. Pass X_new as a DataFrame with the table's own columns."
            )
        if X.ndim < 2:  # many values of the only column, or else one row
            X = X.reshape((-1, 1) if d == 1 else (1, -1))
        if X.ndim > 2 or X.shape[1] != d:
            remedy = f"Give rows of {d} values ({listed(self.labels)})"
            if self.intercept:
                remedy += ", with none for the intercept"
            raise InputError(f"X_new has shape {np.shape(X_new)}. {remedy}.")
        return self.scaled(X)

    @property
    def _transformed(self) -> bool:
        """Whether these columns were computed from a table's, as by a formula."""
        return bool(self.encode) and self.inputs != self.labels

    def scaled(self, X: Array) -> Array:
        if not self.scaling:
            return X
        return (X - self.scaling.shift) / self.scaling.scale

    def _as_frame(self, series: pd.Series) -> pd.DataFrame | pd.Series:
        """Take a Series as one row if its index names our columns, and otherwise as one column."""
        needed = set(self.inputs or self.labels)
        has_names = len(needed) > 1 and series.index.inferred_type == "string"
        if has_names or needed <= set(map(str, series.index)):
            return series.to_frame().T.infer_objects()
        if len(needed) == 1 and series.name is not None:
            return series.to_frame()
        return series

    def _match_by_name(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self.named and frame_names(frame) is None:
            return frame
        place = {name: j for j, name in enumerate(distinct(frame.columns, self.intercept))}
        missing = [label for label in self.labels if label not in place]
        if missing:
            raise InputError(
                f"X_new lacks {listed(missing)}; its columns are {listed(list(place))}. "
                "Rename them, or pass an array to match by position."
            )
        return frame.iloc[:, [place[label] for label in self.labels]]

    def admit(self, other: Columns, factor: Factor) -> tuple[Columns, Factor]:
        """Bring the factor of further rows, whose columns are `other`, into our order and scaling.

        Return the columns that describe all the rows, and that factor.
        """
        self._require_compatible(other)
        if other.scaling:
            factor = other.scaling.undo(factor)
        if self.named and other.named and other.labels != self.labels:
            place = {label: j for j, label in enumerate(other.labels)}
            factor = factor.reordered([place[label] for label in self.labels])
        if self.scaling:
            factor = self.scaling.apply(factor)
        columns = self if self.named else other
        return replace(columns, scaling=self.scaling, target=self.target or other.target), factor

    def _require_compatible(self, other: Columns) -> None:
        if other.intercept != self.intercept:
            raise InputError(f"more_data must be built with intercept={self.intercept}, as before.")
        other_names = self.named and other.named and set(other.labels) != set(self.labels)
        if other_names or len(other.labels) != len(self.labels):
            raise InputError(
                f"more_data has the columns {listed(other.labels)}. Give {listed(self.labels)}."
            )
        for made, plain in (self, other), (other, self):
            if made._transformed and not plain.named and len(made.inputs) == len(made.labels):
                raise InputError(
                    f"Columns without names could hold {listed(made.inputs)}, or the "
                    f"{listed(made.labels)} made from them. Read both sets of rows with "
                    "read_table and the same formula."
                )
        if self.encode and other.encode and self.has_other_target(other):
            raise InputError(f"more_data explains {other.target!r}. Give rows of {self.target!r}.")
        if other.learnt and other.encode is not self.encode:
            raise InputError(
                "more_data's formula learnt a transform from its own rows, so its columns mean "
                "something else. Read all the rows as one table."
            )

    def has_other_target(self, other: Columns) -> bool:
        if not (self.target and other.target):
            return False
        return self.target.casefold() != other.target.casefold()

    def original_weights(self, weights: Array) -> Array:
        """Convert weights on standardised columns, or rows of them, to the original units."""
        if not self.scaling:
            return weights
        w = weights[..., self.penalised] / self.scaling.scale
        if not self.intercept:
            return w
        intercept = weights[..., 0] - w @ self.scaling.shift
        return np.concatenate([intercept[..., None], w], axis=-1)


def in_order(weights: Any, names: Sequence[str], what: str) -> Any:
    """Put weights that carry names in the order of `names`, and return others as they are."""
    if isinstance(weights, Mapping):
        _require_names(list(weights), names, what)
        by_name = {str(label): value for label, value in weights.items()}
        return [by_name[name] for name in names]
    if is_pandas(weights) and is_labelled(weights.axes[-1], names):
        labels = list(weights.axes[-1])
        _require_names(labels, names, what)
        return weights.set_axis(list(map(str, labels)), axis=weights.ndim - 1)[list(names)]
    return weights


def _require_names(labels: list[str], names: Sequence[str], what: str) -> None:
    given = sorted(map(str, labels))
    if given == sorted(names):
        return
    strange = sorted(set(given) - set(names))
    fault = "each weight is needed once"
    if strange:
        fault = f"no weight is called {listed(strange)}"
    raise InputError(
        f"{what} is labelled {listed(labels)}, but {fault}. Use {listed(names)}, or an array."
    )


def is_labelled(index: pd.Index, names: Sequence[str]) -> bool:
    """Say whether a pandas index holds names, which may be numbers such as years, or positions."""
    if index.inferred_type == "string":
        return True
    return not _are_positions(list(index)) and not set(names).isdisjoint(map(str, index))


def _are_positions(labels: list[Hashable]) -> bool:
    return labels == list(range(len(labels)))


@lru_cache(maxsize=1)
def numbered(count: int) -> tuple[str, ...]:
    """Name columns x1, x2 and so on."""
    return tuple(f"x{j + 1}" for j in range(count))


def frame_names(X: object) -> list[Hashable] | None:
    """Return the column names of a frame or a named series. Arrays and 0, 1, 2, … give None."""
    if hasattr(X, "columns"):
        names = list(X.columns)
        return None if _are_positions(names) else names
    if is_pandas(X) and X.name is not None:
        return [X.name]
    return None


def distinct(names: Iterable[object], intercept: bool) -> tuple[str, ...]:
    """Return the names as text, with a repeat of "a" (or of the intercept's name) as "a (2)"."""
    given = [str(name) for name in names]
    reserved = set(given)
    taken = {"intercept"} if intercept else set()
    labels = []
    for name in given:
        label = name
        copy = 1
        while label in taken or (copy > 1 and label in reserved):
            copy += 1
            label = f"{name} ({copy})"
        taken.add(label)
        labels.append(label)
    return tuple(labels)


class Preprocessing(NamedTuple):
    """A way in which people centre and scale before a fit: x becomes (x − shift) / scale."""

    description: str  # completes "the columns are"
    centred: bool = False
    ddof: int | None = None  # of the sd that divides each column, if one does

    def shift_and_scale(self, means: Array, sds: Array, n: int) -> tuple[Array, Array]:
        """Find both from the columns' means and sds (ddof=0). A constant column is not scaled."""
        shift = means if self.centred else np.zeros_like(means)
        if self.ddof is None or n <= self.ddof:
            return shift, np.ones_like(sds)
        return shift, np.where(sds > 0, sds * np.sqrt(n / (n - self.ddof)), 1.0)


CENTRED = Preprocessing("centred", centred=True)
PREPROCESSINGS = (
    CENTRED,
    Preprocessing("standardised (ddof=0)", centred=True, ddof=0),
    Preprocessing("standardised (ddof=1)", centred=True, ddof=1),
    Preprocessing("scaled to sd 1 (ddof=0)", ddof=0),
    Preprocessing("scaled to sd 1 (ddof=1)", ddof=1),
)
