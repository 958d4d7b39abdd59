"""How each column is read and which rows are kept, with a note of each decision."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed
from bayes_linreg.tables.column import MARKS, Codes, Column, label, readings
from bayes_linreg.tables.layout import Sheet

Values = Any  # floats, or a pandas Categorical


@dataclass(frozen=True)
class ColumnReader:
    """How one column is read, in the table and in new rows: as numbers, or as one of `levels`."""

    name: str
    mark: str | None = None  # the decimal mark, if the table shows one
    usual_mark: str | None = "."
    units: tuple[str, ...] = ()
    levels: tuple[Any, ...] | None = None

    def read(self, column: Column) -> Values:
        if self.levels is None:
            return self.numbers(column)
        if isinstance(self.levels[0], str):
            place = {level: code for code, level in enumerate(self.levels)}
            codes = column.spread([place.get(text, -1) for text in column.texts])
        else:
            codes = pd.Index(self.levels, dtype=float).get_indexer(self.numbers(column))
        return pd.Categorical.from_codes(codes, pd.Index(self.levels, dtype=object))

    def numbers(self, column: Column) -> Array:
        if (other := {*column.units} - {*self.units}) and (self.units or "%" in other):
            raise InputError(f"Write {self.name!r} as the table does, not in {min(other)}.")
        return column.numbers(self.mark_for(column))

    def mark_for(self, column: Column) -> str:
        if not (cell := column.ambiguous):
            return column.mark or "."
        usual = self.usual_mark if "." in cell else None
        if mark := self.mark or column.mark or usual:
            return mark
        ways = {mark: label(value) for mark, value in readings(cell).items()}
        raise InputError(
            f"Column {column.name!r} has {cell!r}, which can be read two ways. Pass "
            f"--decimal '.' for {ways['.']}, or --decimal ',' for {ways[',']}."
        )


class Selection:
    """The columns of a table, and a note of each decision about them."""

    def __init__(self, grid: Sheet, decimal: str | None, missing: Codes, weights: str | None):
        self.grid, self.decimal, self.missing, self.weights = grid, decimal, missing, weights
        self.columns = {name: Column(name, cells, missing) for name, cells in grid.cells.items()}
        self.notes, self.keep = grid.notes, np.ones(len(grid.cells), bool)
        self.row_weights: Array | None = None

    def note_omitted(self, reasons: dict[str, str]) -> None:
        groups = defaultdict(list)
        for name, reason in reasons.items():
            if name != self.weights and (reason != "empty" or name not in self.grid.unnamed):
                groups[reason].append(name)
        self.notes += [f"Left out {listed(names)}: {why}." for why, names in groups.items()]

    @cached_property
    def _shown_marks(self) -> set[str]:
        marks = (column.mark for column in self.columns.values() if column.kind == "number")
        return set(filter(None, [self.grid.mark, *marks]))

    def numeric(self, name: str) -> ColumnReader:
        """The decimal mark is the column's own, else the one asked for, or the other columns'."""
        column, shown = self.columns[name], self._shown_marks
        own = self.grid.mark if column.cells.dtype.kind == "f" else column.mark
        mark = own or self.decimal or (min(shown) if len(shown) == 1 else None)
        variable = ColumnReader(
            name, mark, None if shown else self.grid.usual_mark, (*column.units,)
        )
        if not own and (cell := column.ambiguous):
            mark, ways = variable.mark_for(column), readings(cell)
            why = f"since other columns have a decimal {MARKS[mark]}" if shown else "by default"
            why, other = "as --decimal asks" if self.decimal else why, "," if mark == "." else "."
            self.notes.append(
                f"In {name!r}, {cell} is read as {label(ways[mark])}, {why}; "
                f"--decimal {other!r} would make it {label(ways[other])}."
            )
        return variable

    def note_numbers(self, numbers: dict[str, Array]) -> None:
        groups: dict[str, list[str]] = defaultdict(list)
        for name, values in numbers.items():
            column = self.columns[name]
            if units := column.units:
                groups[f"Took the numbers as written, without their {units[0]}, in"] += [name]
            if column.logical or column.cells.dtype.kind == "b":
                groups["Took true as 1 and false as 0 in"] += [name]
            if len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all():
                groups["Kept values that count up like row numbers in"] += [name]
        self.notes += [f"{decision} {listed(names)}." for decision, names in groups.items()]

    def drop_incomplete_rows(self, names: Sequence[str]) -> None:
        gaps = [c for name in dict.fromkeys(names) if (c := self.columns[name]).missing.any()]
        for column in gaps:
            self.keep &= ~column.missing
        counts = [f"{column.missing.sum():,} in {column.name!r}" for column in gaps]
        where = ", ".join(counts[:12]) + (", …" if len(counts) > 12 else "")
        if not self.keep.any():
            remedy = "Choose other columns with --formula."
            raise InputError(f"Every row has a missing value ({where}). {remedy}")
        if gaps:
            dropped = f"{counted(int((~self.keep).sum()), 'row')} of {len(self.keep):,}"
            self.notes.append(f"Dropped {dropped} for missing values: {where}.")
        for column in gaps:
            if column.kind == "text" and "NA" in column.texts and "NA" not in column.words:
                remedy = 'if it is a level, pass --missing "" (missing=[""])'
                self.notes.append(f"'NA' in {column.name!r} is missing; {remedy}.")
        if self.weights is not None:
            self._weigh_rows(self.columns[self.weights])

    def _weigh_rows(self, column: Column) -> None:
        self.row_weights = v = self.numeric(column.name).numbers(column)
        if (v < 0).any():
            raise column.refusal(v < 0, "a row weight cannot be negative. Correct or empty it.")
        self.notes.append(f"Rows are weighted by {column.name!r}: weight v means variance σ²/v.")
        for why, where in ("missing", np.isnan(v)), ("0", v == 0):
            if rows := column.cells.index[where].tolist():
                noun = "row" if len(rows) == 1 else "rows"
                self.notes.append(f"Dropped {noun} {listed(rows)}, where the weight is {why}.")
        self.keep &= v > 0
        if not self.keep.any():
            raise InputError(f"No complete row has a positive weight in {column.name!r}.")


FEW_LEVELS = 50  # text with more becomes a category only if a formula asks
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_COUNTER = re.compile(
    r"(?i)#|index|level_0|obs|(row|serial|sr|sl|s)?[\W_]*(no|nr|num|number)\.?|row[\W_]?(names?)?"
)
_WHEN = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)([\W_].*)?")
_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_SUMMARY = re.compile(  # each group is named after the pandas method that computes it
    r"(?i)\b(?:(?P<sum>(sub)?total(s|e|es)?|sums?|summe|gesamt|all)|(?P<mean>means?|averages?|avg)"
    r"|(?P<median>median)|(?P<std>sd|std|stdev)|(?P<min>min(imum)?)|(?P<max>max(imum)?))\b"
)


def reasons_to_omit(selection: Selection) -> dict[str, str]:
    """The columns that are no predictors unless a formula names them."""
    return {name: why for name, c in selection.columns.items() if (why := _reason(selection, c))}


def _reason(selection: Selection, column: Column) -> str | None:
    unnamed = column.name in selection.grid.unnamed
    if column.name == selection.weights:
        return "row weights"
    if column.kind in ("empty", "date"):
        return "empty" if column.kind == "empty" else "dates or times"
    if (unnamed or column.kind == "text") and column.missing.mean() > 0.5:
        return "mostly empty"
    if column.kind == "number":
        return _no_quantity(selection, column, unnamed)
    levels, rows = len(column.words), (~column.missing).sum()
    if _IDENTIFIER.fullmatch(column.name) or (levels == rows and not column.declared):
        return "names or identifiers"
    if levels > min(FEW_LEVELS, rows if column.declared else max(5, rows / 2)):
        return "text with too many different values for a category"
    return "the same text in every row" if levels == 1 else None


def _no_quantity(selection: Selection, column: Column, unnamed: bool) -> str | None:
    """Numbers are predictors, unless name and values both say otherwise: x = 1, 2, 3 stays."""
    name = column.name
    sample = map(label, column.cells.iloc[np.flatnonzero(~column.missing)[:200]])
    if not (unnamed or any(p.fullmatch(name) for p in (_IDENTIFIER, _COUNTER, _WHEN))):
        days = all(map(_DAY.fullmatch, sample)) and len(column.cells) > 2
        return "dates or times" if days else None
    values = list(sample)
    if _WHEN.fullmatch(name) and all(re.match(r"\d{5}", value) for value in values):
        return "dates or times"  # a spreadsheet's day numbers, or seconds since 1970
    if _IDENTIFIER.fullmatch(name) and not any(re.search(r"\d[.,]\d", v) for v in values):
        return "names or identifiers"
    if not all(map(str.isdecimal, values)) or not (unnamed or _COUNTER.fullmatch(name)):
        return None
    steps = np.diff([float(value) for value in values])
    first = next(c for c in selection.columns.values() if c.kind != "empty")
    counts = (steps > 0).all() and 2 * (steps == 1).sum() >= len(steps)
    return "row numbers" if counts or (unnamed and column is first) else None


def check_summary_rows(selection: Selection, numbers: dict[str, Array]) -> None:
    """Refuse a row of sums, and warn of means and the like, which are no outliers.

    A label near either end counts only if the row's numbers bear it out.
    """
    index, places, claims = selection.grid.cells.index, range(len(selection.grid.cells)), {}
    columns = [*selection.columns.values(), Column("", index.to_series(), selection.missing)]
    for column, i in product(columns, {*places[:8], *places[-8:]}):
        found = not column.stored and _SUMMARY.search(text := label(column.cells.iloc[i]))
        if found and column.spread([other == text for other in column.texts]).sum() == 1:
            name = repr(text) if text == index[i] else f"{index[i]} ({text[:40]!r})"
            claims[i] = name, str(found.lastgroup)

    def agrees(values: Array, i: int, statistic: str) -> bool:
        others = pd.Series(np.delete(values, [*claims, i]))
        slack = 1e-4 * abs(values[i]) if statistic == "sum" else 0.05 * others.std()
        return bool(abs(values[i] - others.agg(statistic)) < slack)

    totals, summaries = "looks like totals of the other rows. Delete it, or", []
    for i, (name, statistic) in sorted(claims.items()):
        votes = [agrees(v, i, statistic) for v in numbers.values() if not np.isnan(v[i])]
        if statistic == "sum" and any(votes):
            raise InputError(f"Row {name} {totals} rename it if it is an observation.")
        if statistic == "sum":
            selection.notes.append(f"Row {name} is not the sum of the others, and is kept.")
        elif 2 * sum(votes) > len(votes):
            summaries.append(f"row {name}")
    if summaries:
        fault = f"Statistics of the other rows seem to be fitted as data, in {', '.join(summaries)}"
        selection.grid.warnings.append(f"{fault}. Delete any row that is not an observation.")
    largest = [v for v in numbers.values() if len(v) > 4 and (v >= v[-1]).sum() == 1]
    if sum(agrees(v, -1, "sum") for v in largest) > max(1, len(numbers) / 2):
        raise InputError(f"Row {index[-1]} {totals} move it up if it is an observation.")
