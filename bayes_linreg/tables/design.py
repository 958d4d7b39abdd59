"""From a table's columns to the design matrix, alike for the fitted rows and for new ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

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
    warn_of_doubtful_predictors,
)

LEVELS = 1_000  # of one category
FORMULA_COLUMNS = 10_000
EXPANDED_CELLS = 200_000_000  # rows · columns of indicators, powers and interactions


class Use(NamedTuple):
    """A column that the regression needs."""

    name: str
    as_category: bool = False
    is_target: bool = False


def read_columns(
    selection: Selection, uses: Sequence[Use]
) -> tuple[list[ColumnReader], list[Values]]:
    """Drop the incomplete rows. Return each column's reader, and its values in the other rows."""
    columns = selection.columns
    if any(use.name == selection.weights for use in uses):
        remedy = "To use it in the regression too, copy it under another name."
        raise InputError(f"{selection.weights!r} holds the row weights. {remedy}")
    numeric_names = dict.fromkeys(use.name for use in uses if not use.as_category)
    numeric = {name: selection.numeric(name) for name in numeric_names}
    numbers = {name: reader.numbers(columns[name]) for name, reader in numeric.items()}
    check_summary_rows(selection, numbers)
    selection.note_numbers(numbers)
    selection.drop_incomplete_rows(
        [use.name for use in uses], targets=[use.name for use in uses if use.is_target]
    )

    readers = []
    values = []
    for name, as_category, _ in uses:
        if as_category:
            readers.append(_category(selection, name))
            values.append(readers[-1].read(columns[name]))
        else:
            readers.append(numeric[name])
            values.append(numbers[name])
    if not selection.keep.all():
        values = [column[selection.keep] for column in values]
    return readers, values


def _category(selection: Selection, name: str) -> ColumnReader:
    """Make the reader for a category, whose levels are those in the rows that are kept."""
    column = selection.columns[name]
    if column.all_numbers:
        reader = selection.numeric(name)
        levels = np.unique(reader.numbers(column)[selection.keep]).tolist()
        levels = [int(level) if level.is_integer() else level for level in levels]
    else:
        reader = ColumnReader(name)
        present = set(column.by_row(column.texts, object)[selection.keep])
        order = (
            map(label, column.cells.cat.categories) if column.declared_category else sorted(present)
        )
        levels = [level for level in dict.fromkeys(order) if level in present]
    require_levels(name, len(levels))
    return replace(reader, levels=tuple(levels))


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
    """Name an indicator with its baseline, so that `update` cannot pair different contrasts."""
    return f"{name}[{level}]" if baseline is None else f"{name}[{level} vs {baseline}]"


def category_note(name: str, levels: Sequence[object], baseline: object | None) -> str:
    against = "no baseline" if baseline is None else f"the baseline {str(baseline)!r}"
    return f"{name!r} is a category with {against}; its levels are {listed([*map(str, levels)])}."


def _side_by_side(full: int | None, values: Sequence[Values], rows: pd.Index) -> Array:
    """Join numbers, and indicators for categories. Only category `full` has no baseline."""
    parts = [np.empty((0, len(rows)))]
    for j, column in enumerate(values):
        if isinstance(column, pd.Categorical):
            first_level = 0 if j == full else 1
            column = np.arange(first_level, len(column.categories))[:, None] == column.codes
        parts.append(column)
    return np.vstack(parts).T


@dataclass(frozen=True)
class Encoder:
    """Turns a frame of the original columns into rows of the design matrix."""

    readers: tuple[ColumnReader, ...]
    build: Callable[[Sequence[Values], pd.Index], Array]
    missing: Codes

    def __call__(self, frame: pd.DataFrame) -> Array:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"X_new must be a pandas DataFrame or an array, not {type(frame)}.")
        cells = Sheet(frame, frame.columns).cells
        absent = [reader.name for reader in self.readers if reader.name not in cells]
        if absent:
            raise InputError(f"X_new lacks {listed(absent)}. It has only {listed(list(cells))}.")
        values = [self._read(reader, cells[reader.name]) for reader in self.readers]
        return self.build(values, cells.index)

    def _read(self, reader: ColumnReader, cells: pd.Series) -> Values:
        column = Column(reader.name, cells, self.missing)
        values = reader.read(column)
        unread = pd.isna(values)
        if not unread.any():
            return values
        if column.missing[unread.argmax()]:
            raise column.refusal(unread, "that is missing. Fill it in, or drop the row.")
        known = listed([str(level) for level in reader.levels or ()])
        raise column.refusal(unread, f"the fitted rows had no such level. Use one of {known}.")


def dataset_of(
    selection: Selection,
    X: Array,
    y: Array,
    *,
    intercept: bool,
    names: list[str],
    target: str,
    encode: Encoder,
    learnt: bool = False,
    magnitudes: Array | None = None,
) -> Dataset:
    """Make the Dataset of the rows that were kept. `Columns` explains the last three arguments."""
    row_weights = selection.row_weights
    if row_weights is not None:
        row_weights = row_weights[selection.keep]
    data = Dataset(X, y, intercept, names, row_weights=row_weights)
    columns = replace(
        data.columns,
        inputs=tuple(dict.fromkeys(reader.name for reader in encode.readers)),
        target=target,
        encode=encode,
        learnt=learnt,
        magnitudes=magnitudes,
    )
    # The first column of text, if there is one, labels the rows in messages.
    texts = (column.cells for column in selection.columns.values() if column.kind == "text")
    row_labels = next(texts, pd.Series(np.nan, selection.sheet.cells.index))
    return data._with(
        columns=columns,
        target=target,
        notes=tuple(selection.notes),
        warnings=tuple(selection.sheet.warnings),
        row_labels=row_labels[selection.keep],
    )


def default_design(selection: Selection, target: str, intercept: bool) -> Dataset:
    """Regress the target on every other column that can be a predictor."""
    omitted = {name: why for name, why in reasons_to_omit(selection).items() if name != target}
    selection.note_omitted(omitted)
    used = [c for name, c in selection.columns.items() if name != target and name not in omitted]
    if not used and omitted:
        raise InputError(f"No predictor is left. {selection.notes[-1]} Name some with --formula.")
    for column in used:
        column.require_one_spelling()
    predictors = [Use(column.name, as_category=column.kind == "text") for column in used]
    uses = [Use(target, is_target=True), *predictors]
    (_, *readers), (y, *values) = read_columns(selection, uses)
    warn_of_doubtful_predictors(selection, [column.name for column in used])

    full = None
    if not intercept:  # the first category keeps all its levels, which stand in for the intercept
        full = next((j for j, reader in enumerate(readers) if reader.levels), None)
    names = []
    for j, reader in enumerate(readers):
        if not reader.levels:
            names.append(reader.name)
            continue
        baseline = None if j == full else reader.levels[0]
        names += [
            indicator(reader.name, level, baseline) for level in reader.levels if level != baseline
        ]
        selection.notes.append(category_note(reader.name, reader.levels, baseline))

    require_room(len(y), len(readers), len(names))
    encode = Encoder(tuple(readers), partial(_side_by_side, full), selection.missing)
    X = encode.build(values, selection.kept_rows)
    return dataset_of(
        selection, X, y, intercept=intercept, names=names, target=target, encode=encode
    )
