"""What the columns are called, and how new rows are brought into the same form."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array, is_pandas, numbers, read_only
from bayes_linreg.errors import InputError, listed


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
    encode: Callable[[Any], Array] | None = None
    learnt: bool = False  # whether `encode` took numbers from the rows, as center(x) does
    target: str | None = None
    # The size of the numbers that each column was computed from, which sets its rounding error.
    magnitudes: Array | None = None

    @classmethod
    def of(cls, names: Any, count: int, intercept: bool) -> Columns:
        if names is None:
            return cls(_numbered(count), intercept, named=False)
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
        """Where the columns' own weights lie in a vector: after the intercept, if there is one."""
        return slice(int(self.intercept), None)

    def with_ones(self, X: Array) -> Array:
        """Rows of X with an entry for each of `names`."""
        return np.column_stack([np.ones(len(X)), X]) if self.intercept else X

    def rows(self, X_new: Any) -> Array:
        """New rows, given in the original units, as rows of the design matrix."""
        if is_pandas(X_new) and X_new.ndim == 1 and self.named:
            X_new = self._framed(X_new)
        is_frame = hasattr(X_new, "columns")
        if is_frame:
            X_new = self.encode(X_new) if self.encode else self._matched(X_new)
        X, d = numbers(X_new, "X_new"), len(self.labels)
        if self._transformed and not is_frame and (X.ndim < 2 or len(self.inputs) == d):
            raise InputError(
                f"An array could hold {listed(self.inputs)}, or the {listed(self.labels)} made "
                "from them. Pass X_new as a DataFrame with the table's own columns."
            )
        if X.ndim < 2:
            X = X.reshape((-1, 1) if d == 1 else (1, -1))
        if X.ndim > 2 or X.shape[1] != d:
            raise InputError(
                f"X_new has shape {np.shape(X_new)}. Give rows of {d} values "
                f"({listed(self.labels)})"
                f"{', with none for the intercept' if self.intercept else ''}."
            )
        return self.scaled(X)

    @property
    def _transformed(self) -> bool:
        return bool(self.encode) and self.inputs != self.labels

    def scaled(self, X: Array) -> Array:
        return (X - self.scaling.shift) / self.scaling.scale if self.scaling else X

    def _framed(self, series: Any) -> Any:
        """A Series is one row if its index names our columns, and otherwise one column."""
        needed = set(self.inputs or self.labels)
        by_name = len(needed) > 1 and series.index.inferred_type == "string"
        if by_name or needed <= set(map(str, series.index)):
            return series.to_frame().T.infer_objects()
        return series.to_frame() if len(needed) == 1 and series.name is not None else series

    def _matched(self, frame: Any) -> Any:
        if not self.named and frame_names(frame) is None:
            return frame
        found = {name: j for j, name in enumerate(distinct(frame.columns, self.intercept))}
        if missing := [label for label in self.labels if label not in found]:
            raise InputError(
                f"X_new lacks {listed(missing)}; its columns are {listed(list(found))}. "
                "Rename them, or pass an array to match by position."
            )
        return frame.iloc[:, [found[label] for label in self.labels]]

    def admit(self, other: Columns, factor: Factor) -> tuple[Columns, Factor]:
        """The factor of further rows in our order and scaling, and the columns of the union."""
        if other.intercept != self.intercept:
            raise InputError(f"more_data must be built with intercept={self.intercept}, as before.")
        by_name = self.named and other.named
        if len(other.labels) != len(self.labels) or (by_name and {*other.labels} != {*self.labels}):
            raise InputError(
                f"more_data has the columns {listed(other.labels)}. Give {listed(self.labels)}."
            )
        for made, bare in (self, other), (other, self):
            if made._transformed and not bare.named and len(made.inputs) == len(made.labels):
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
        if other.scaling:
            factor = other.scaling.undo(factor)
        if by_name and other.labels != self.labels:
            place = {label: j for j, label in enumerate(other.labels)}
            factor = factor.reordered([place[label] for label in self.labels])
        columns = self if self.named else replace(other, scaling=self.scaling)
        columns = replace(columns, target=self.target or other.target)
        return columns, self.scaling.apply(factor) if self.scaling else factor

    def has_other_target(self, other: Columns) -> bool:
        mine, theirs = self.target, other.target
        return bool(mine and theirs and mine.casefold() != theirs.casefold())

    def original_weights(self, weights: Array) -> Array:
        """Weights on standardised columns (or rows of them), for the columns' own units."""
        if not self.scaling:
            return weights
        w = weights[..., self.penalised] / self.scaling.scale
        if not self.intercept:
            return w
        return np.concatenate([(weights[..., 0] - w @ self.scaling.shift)[..., None], w], axis=-1)


def in_order(weights: Any, names: Sequence[str], what: str) -> Any:
    """Weights that carry names, put in the order of `names`. Others are returned as they are."""
    if isinstance(weights, Mapping):
        labels = list(weights)
    elif is_pandas(weights) and is_labelled(weights.axes[-1], names):
        labels = list(weights.axes[-1])
    else:
        return weights
    if sorted(map(str, labels)) != sorted(names):
        strange = sorted({*map(str, labels)} - {*names})
        fault = (
            f"no weight is called {listed(strange)}" if strange else "each weight is needed once"
        )
        raise InputError(
            f"{what} is labelled {listed(labels)}, but {fault}. Use {listed(names)}, or an array."
        )
    if isinstance(weights, Mapping):
        by_text = {str(label): value for label, value in weights.items()}
        return [by_text[name] for name in names]
    return weights.set_axis(list(map(str, labels)), axis=weights.ndim - 1)[list(names)]


def is_labelled(index: Any, names: Sequence[str]) -> bool:
    """Whether a pandas index holds names, which may be numbers such as years, and not positions."""
    positions = list(index) == list(range(len(index)))
    return index.inferred_type == "string" or (
        not positions and bool({*map(str, index)} & {*names})
    )


@lru_cache(maxsize=1)
def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{j + 1}" for j in range(count))


def frame_names(X: Any) -> list[Any] | None:
    """The column names of a frame or a named series; None for arrays and for 0, 1, 2, …"""
    if hasattr(X, "columns"):
        names = list(X.columns)
        return None if names == list(range(len(names))) else names
    return [X.name] if is_pandas(X) and X.name is not None else None


def distinct(names: Iterable[Any], intercept: bool) -> tuple[str, ...]:
    """The names as text, with a repeat of "a" (or of the intercept's name) as "a (2)"."""
    given = [str(name) for name in names]
    reserved, labels = set(given), dict.fromkeys(["intercept"] * intercept)
    for name in given:
        label, copy = name, 1
        while label in labels or (copy > 1 and label in reserved):
            copy += 1
            label = f"{name} ({copy})"
        labels[label] = None
    return tuple(labels)[intercept:]


class Preprocessing(NamedTuple):
    """Each column becomes (x − shift) / scale."""

    description: str  # completes "the columns are"
    centred: bool = False
    ddof: int | None = None  # of the sd that divides each column, if one does

    def shift_and_scale(self, means: Array, sds: Array, n: int) -> tuple[Array, Array]:
        """From the columns' means and sds (ddof=0). A constant column is not scaled."""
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
