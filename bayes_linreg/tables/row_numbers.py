"""Columns that only number the rows. Fitted as predictors, they can spoil every other weight.

Such a column is left out if its name and its values both say so. If they only suggest it, the
column is kept with a warning, since x = 1, 2, 3 may be a real predictor.
"""

import re

import numpy as np
import pandas as pd

from bayes_linreg.data.validation import Array
from bayes_linreg.tables.column import Column

# What R, pandas, Arrow and databases call the row names. Nothing else is called so.
_ROW_NAMES = re.compile(r"(?i)[\W_]*(row[\W_]?(names?|labels?|id)|index_level_\d)[\W_]*( \(\d+\))?")
_COUNTER = re.compile(
    r"(?i)#|index|idx|level_0|rn|s/n|obs(ervation)?|_?row[\W_]?(index|idx)?"
    r"|(row|obs|observation|record|serial|sr|sl|s)?[\W_]*(no|nr|num|number)\.?"
)
# X and V1 are what R makes of a column with no name.
_MAYBE_COUNTER = re.compile(
    r"[XV]\.?1?|(?i:i|case|record|entry|line|seq|sample|unit|key|subject|patient|participant"
    r"|person|student|respondent|.*(id|nr|[\W_]no\.?|num|number|index))"
)
# An experiment may try each number of something, or each level of nitric oxide, in a random order.
_ALSO_QUANTITIES = {"number", "Number", "num", "NO"}
EXPECTED_REPEATS = 7  # if measurements would have so many, they have none once in a thousand times


def numbers_the_rows(column: Column, unnamed: bool, first: bool) -> bool:
    """Say whether a column of numbers surely holds row names or row numbers."""
    if _ROW_NAMES.fullmatch(column.name):
        return True
    if not (unnamed or _COUNTER.fullmatch(column.name)):
        return False
    values = _whole_numbers(column)
    if values is None:
        return False
    if unnamed and first:
        return True
    steps = np.diff(values)
    if (steps > 0).all() and _mostly_ones(steps):
        return True
    return column.name not in _ALSO_QUANTITIES and _too_dense_to_differ(values)


def may_number_the_rows(column: Column, unnamed: bool, first: bool) -> bool:
    """Say whether a column of numbers that is not surely a counter could still be one."""
    if unnamed and first:  # R names the copies of row 7 in a resample 7.1, 7.2 and so on
        return True
    is_counter = unnamed or _COUNTER.fullmatch(column.name)
    may_be_counter = _MAYBE_COUNTER.fullmatch(column.name)
    values = _whole_numbers(column) if is_counter or may_be_counter or first else None
    if values is None:
        return False
    steps = np.diff(values)
    if is_counter:  # a count starts again where two tables were joined
        return _all_differ(values) or _mostly_ones(steps)
    if may_be_counter:
        return _too_dense_to_differ(values) or bool((steps == 1).all())
    is_in_order = (steps > 0).all() or (steps < 0).all()  # as years are
    return _too_dense_to_differ(values) and not is_in_order


def _whole_numbers(column: Column) -> Array | None:
    """Return the values that are present, or None unless all are whole and none is negative."""
    present = column.cells[~column.missing]
    if not column.stored_as_numbers:
        present = present.astype(str).str.strip().str.removesuffix(".0")
        if not present.str.isdecimal().all():
            return None
    values = pd.to_numeric(present, errors="coerce").to_numpy(float)
    if column.cells.dtype.kind == "b" or not np.isfinite(values).all():
        return None
    return values if (values == np.abs(values.round())).all() else None


def _mostly_ones(steps: Array) -> bool:
    return bool(2 * (steps == 1).sum() >= len(steps))


def _all_differ(values: Array) -> bool:
    return len(np.unique(values)) == len(values)


def _too_dense_to_differ(values: Array) -> bool:
    """Say whether no value repeats, though measurements in so short a range would.

    Among n whole numbers drawn from a range of k, about n²/2k pairs are equal.
    """
    expected_repeats = len(values) ** 2 / (2 * (np.ptp(values) + 1))
    return bool(expected_repeats > EXPECTED_REPEATS) and _all_differ(values)
