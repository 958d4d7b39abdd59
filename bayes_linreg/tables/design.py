"""From a table's columns to the design matrix, alike for the fitted rows and for new ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.tables.column import Codes, Column, label
from bayes_linreg.tables.layout import Sheet
from bayes_linreg.tables.selection import (
    ColumnReader,
    Selection,
    Values,
    check_summary_rows,
    reasons_to_omit,
)

LEVELS = 1_000  # of one category
FORMULA_COLUMNS = 10_000
EXPANDED_CELLS = 200_000_000  # rows · columns of indicators, powers and interactions
Uses = Sequence[tuple[str, bool]]  # a column's name, and whether it is a category


def variables(selection: Selection, uses: Uses) -> tuple[list[ColumnReader], list[Values]]:
    """Each column's ColumnReader, and its values in the rows to keep."""
    columns = selection.columns
    if any(name == selection.weights for name, _ in uses):
        remedy = "To use it in the regression too, copy it under another name."
        raise InputError(f"{selection.weights!r} holds the row weights. {remedy}")
    names = dict.fromkeys(name for name, category in uses if not category)
    numeric = {name: selection.numeric(name) for name in names}
    numbers = {name: variable.numbers(columns[name]) for name, variable in numeric.items()}
    check_summary_rows(selection, numbers)
    selection.note_numbers(numbers)
    selection.drop_incomplete_rows([name for name, _ in uses])
    found = [_category(selection, name) if category else numeric[name] for name, category in uses]
    values = [v.read(columns[v.name]) if v.levels else numbers[v.name] for v in found]
    return found, values if selection.keep.all() else [column[selection.keep] for column in values]


def _category(selection: Selection, name: str) -> ColumnReader:
    column, keep = selection.columns[name], selection.keep
    if column.all_numbers:
        variable = selection.numeric(name)
        levels = np.unique(variable.numbers(column)[keep]).tolist()
        levels = [int(level) if level.is_integer() else level for level in levels]
    else:
        variable, present = ColumnReader(name), set(column.spread(column.texts, object)[keep])
        order = map(label, column.cells.cat.categories) if column.declared else sorted(present)
        levels = [level for level in dict.fromkeys(order) if level in present]
    require_levels(name, len(levels))
    return replace(variable, levels=tuple(levels))


def require_levels(name: str, count: int) -> None:
    if count > LEVELS:
        raise InputError(
            f"{name!r} has {count:,} levels, past the limit of {LEVELS:,} for a category. "
            "Group them, or leave it out of --formula."
        )


def require_room(n_rows: int, n_given: int, n_columns: int, formula: bool = False) -> None:
    if n_rows * (n_columns - n_given) > EXPANDED_CELLS or (formula and n_columns > FORMULA_COLUMNS):
        raise InputError(
            f"The {n_rows:,} rows would have about {n_columns:,} columns, past the limits: "
            f"{FORMULA_COLUMNS:,} columns in a formula, and {EXPANDED_CELLS:,} added cells. "
            "Use fewer levels, powers or interactions in --formula."
        )
    require_size(n_rows, n_columns)


def indicator(name: str, level: object, baseline: object | None) -> str:
    """The baseline is part of the name, so that `update` cannot pair different contrasts."""
    return f"{name}[{level}]" if baseline is None else f"{name}[{level} vs {baseline}]"


def category_note(name: str, levels: Sequence[object], baseline: object | None) -> str:
    against = "no baseline" if baseline is None else f"the baseline {str(baseline)!r}"
    return f"{name!r} is a category with {against}; its levels are {listed([*map(str, levels)])}."


def _side_by_side(full: int | None, values: Sequence[Values], rows: pd.Index) -> Array:
    """Numbers as they are, and indicators for categories. Only the `full` one has no baseline."""
    parts = [np.empty((0, len(rows)))]
    for j, column in enumerate(values):
        if isinstance(column, pd.Categorical):
            column = np.arange(j != full, len(column.categories))[:, None] == column.codes
        parts.append(column)
    return np.vstack(parts).T


@dataclass(frozen=True)
class Encoder:
    """Turns a frame of the original columns into rows of the design matrix."""

    variables: tuple[ColumnReader, ...]
    build: Callable[[Sequence[Values], pd.Index], Array]
    missing: Codes

    def __call__(self, frame: Any) -> Array:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"X_new must be a pandas DataFrame or an array, not {type(frame)}.")
        cells = Sheet(frame, frame.columns).cells
        if absent := [v.name for v in self.variables if v.name not in cells]:
            raise InputError(f"X_new lacks {listed(absent)}. It has only {listed(list(cells))}.")
        values = []
        for variable in self.variables:
            column = Column(variable.name, cells[variable.name], self.missing)
            values.append(variable.read(column))
            if (bad := pd.isna(values[-1])).any():
                if column.missing[bad.argmax()]:
                    raise column.refusal(bad, "that is missing. Fill it in, or drop the row.")
                known = listed([str(level) for level in variable.levels or ()])
                raise column.refusal(bad, f"the fitted rows had no such level. Use one of {known}.")
        return self.build(values, cells.index)


def dataset_of(
    selection: Selection, X: Array, y: Array, intercept: bool, names: list[str], **columns: Any
) -> Dataset:
    """The Dataset of the rows that were kept. `columns` are further fields of its Columns."""
    keep, weights = selection.keep, selection.row_weights
    data = Dataset(X, y, intercept, names, row_weights=None if weights is None else weights[keep])
    inputs = tuple(dict.fromkeys(variable.name for variable in columns["encode"].variables))
    texts = (column.cells for column in selection.columns.values() if column.kind == "text")
    return data._with(
        columns=replace(data.columns, inputs=inputs, **columns),
        target=columns["target"],
        notes=tuple(selection.notes),
        warnings=tuple(selection.grid.warnings),
        row_labels=next(texts, pd.Series(np.nan, selection.grid.cells.index))[keep],
    )


def default_design(selection: Selection, target: str, intercept: bool) -> Dataset:
    """The target on every other column that can be a predictor."""
    omitted = {name: why for name, why in reasons_to_omit(selection).items() if name != target}
    selection.note_omitted(omitted)
    used = [c for name, c in selection.columns.items() if name != target and name not in omitted]
    if not used and omitted:
        raise InputError(f"No predictor is left. {selection.notes[-1]} Name some with --formula.")
    for column in used:
        column.require_one_spelling()
    uses = [(target, False)] + [(column.name, column.kind == "text") for column in used]
    (_, *found), (y, *values) = variables(selection, uses)
    full = None if intercept else next((j for j, v in enumerate(found) if v.levels), None)
    names = []
    for j, variable in enumerate(found):
        if levels := variable.levels:
            baseline = None if j == full else levels[0]
            names += [indicator(variable.name, level, baseline) for level in levels[j != full :]]
            selection.notes.append(category_note(variable.name, levels, baseline))
        else:
            names.append(variable.name)
    require_room(len(y), len(found), len(names))
    encode = Encoder(tuple(found), partial(_side_by_side, full), selection.missing)
    X = encode.build(values, selection.grid.cells.index[selection.keep])
    return dataset_of(selection, X, y, intercept, names, target=target, encode=encode)
