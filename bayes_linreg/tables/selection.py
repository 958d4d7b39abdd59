"""How each column is read, and which rows and columns are kept, with a note of each decision.

Not all of a table is data: it may have columns of names or dates, and rows that sum up the rest.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed
from bayes_linreg.tables.column import MARKS, Codes, Column, label, readings
from bayes_linreg.tables.layout import Sheet
from bayes_linreg.tables.row_numbers import may_number_the_rows, numbers_the_rows

Values: TypeAlias = Array | pd.Categorical
MOST_COUNTS = 12  # a note gives the missing values of so many columns
LONG_COUNT = 20  # a predictor that counts 1, 2, 3 over so many rows gets a note


@dataclass(frozen=True)
class ColumnReader:
    """How one column is read, in the table and in new rows: as numbers, or as one of `levels`."""

    name: str
    mark: str | None = None  # the decimal mark, if the table shows one
    usual_mark: str | None = "."
    units: tuple[str, ...] = ()
    levels: tuple[str | float, ...] | None = None

    def read(self, column: Column) -> Values:
        if self.levels is None:
            return self.numbers(column)
        if isinstance(self.levels[0], str):
            place = {level: code for code, level in enumerate(self.levels)}
            codes = column.by_row([place.get(text, -1) for text in column.texts])
        else:
            codes = pd.Index(self.levels, dtype=float).get_indexer(self.numbers(column))
        return pd.Categorical.from_codes(codes, pd.Index(self.levels, dtype=object))

    def numbers(self, column: Column) -> Array:
        other = set(column.units) - set(self.units)
        if other and (self.units or "%" in other):
            raise InputError(f"Write {self.name!r} as the table does, not in {min(other)}.")
        return column.numbers(self.mark_for(column))

    def mark_for(self, column: Column) -> str:
        """Choose the decimal mark for these cells, or refuse if nothing tells which it is."""
        cell = column.ambiguous
        if not cell:
            return column.mark or "."
        usual = self.usual_mark if "." in cell else None
        mark = self.mark or column.mark or usual
        if mark:
            return mark
        ways = {mark: label(value) for mark, value in readings(cell).items()}
        raise InputError(
            f"Column {column.name!r} has {cell!r}, which can be read two ways. Pass "
            f"--decimal '.' for {ways['.']}, or --decimal ',' for {ways[',']}."
        )


class Selection:
    """The columns of a table, and a note of each decision about them."""

    def __init__(
        self,
        sheet: Sheet,
        decimal: str | None,
        missing: Codes,
        weights: str | None,
        formula: str | None,
    ) -> None:
        self.sheet = sheet
        self.decimal = decimal
        self.missing = missing
        self.weights = weights  # the name of the column of row weights
        self.formula = formula
        self.columns = {name: Column(name, cells, missing) for name, cells in sheet.cells.items()}
        self.notes = sheet.notes
        self.keep = np.ones(len(sheet.cells), bool)
        self.row_weights: Array | None = None

    @property
    def kept_rows(self) -> pd.Index:
        return self.sheet.cells.index[self.keep]

    def is_first(self, name: str) -> bool:
        """Say whether this is the first column that is not empty, where row names stand."""
        filled = (column.name for column in self.columns.values() if column.kind != "empty")
        return name == next(filled, None)

    def formula_without(self, names: Sequence[str]) -> str:
        """Write the option that leaves these columns out, for a message."""
        if self.formula is not None:
            return "a change to --formula"
        terms = [name if name.isidentifier() else f"`{name}`" for name in names]
        return f"--formula {shlex.quote(' - '.join(['.', *terms]))}"

    def note_omitted(self, reasons: dict[str, str]) -> None:
        groups = defaultdict(list)
        for name, reason in reasons.items():
            is_blank = reason == "empty" and name in self.sheet.unnamed
            if name != self.weights and not is_blank:
                groups[reason].append(name)
        self.notes += [f"Left out {listed(names)}: {why}." for why, names in groups.items()]

    @cached_property
    def _shown_marks(self) -> set[str]:
        marks = (column.mark for column in self.columns.values() if column.kind == "number")
        return set(filter(None, [self.sheet.mark, *marks]))

    def numeric(self, name: str) -> ColumnReader:
        """Make the reader for a column of numbers.

        The decimal mark is the column's own, or else the one asked for, or else the other columns'.
        """
        column = self.columns[name]
        shown = self._shown_marks
        own = self.sheet.mark if column.cells.dtype.kind == "f" else column.mark
        of_others = min(shown) if len(shown) == 1 else None
        usual = None if shown else self.sheet.usual_mark
        reader = ColumnReader(name, own or self.decimal or of_others, usual, tuple(column.units))
        if not own and column.ambiguous:
            self._note_mark(name, column.ambiguous, reader.mark_for(column))
        return reader

    def _note_mark(self, name: str, cell: str, mark: str) -> None:
        if self.decimal:
            why = "as --decimal asks"
        elif self._shown_marks:
            why = f"since other columns have a decimal {MARKS[mark]}"
        else:
            why = "by default"
        other = "," if mark == "." else "."
        ways = readings(cell)
        self.notes.append(
            f"In {name!r}, {cell} is read as {label(ways[mark])}, {why}; "
            f"--decimal {other!r} would make it {label(ways[other])}."
        )

    def note_numbers(self, numbers: dict[str, Array]) -> None:
        groups: dict[str, list[str]] = defaultdict(list)
        for name, values in numbers.items():
            column = self.columns[name]
            if column.units:
                decision = f"Took the numbers as written, without their {column.units[0]}, in"
                groups[decision].append(name)
            if column.logical or column.cells.dtype.kind == "b":
                groups["Took true as 1 and false as 0 in"].append(name)
            if len(values) >= LONG_COUNT and values[0] in (0, 1) and (np.diff(values) == 1).all():
                groups["Kept values that count up like row numbers in"].append(name)
        self.notes += [f"{decision} {listed(names)}." for decision, names in groups.items()]

    def drop_incomplete_rows(self, names: Sequence[str], targets: Container[str]) -> None:
        """Keep the rows that have a value in all of these columns, and a positive weight."""
        used = [self.columns[name] for name in dict.fromkeys(names)]
        gaps = [column for column in used if column.missing.any()]
        for column in gaps:
            self.keep &= ~column.missing
        counts = [f"{column.missing.sum():,} in {column.name!r}" for column in gaps]
        if len(counts) > MOST_COUNTS:
            counts[MOST_COUNTS:] = ["…"]
        where = ", ".join(counts)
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
        if 2 * self.keep.sum() <= len(self.keep):
            self.sheet.warnings.append(self._why_rows_were_lost(gaps, targets))

    def _why_rows_were_lost(self, gaps: Sequence[Column], targets: Container[str]) -> str:
        """Name the columns to blame: the worst, and as many more as it takes to keep most rows."""
        lost_by = {column.name: column.missing for column in gaps}
        if self.weights is not None and self.row_weights is not None:
            lost_by[self.weights] = ~(self.row_weights > 0)
        worst_first = sorted(lost_by, key=lambda name: -lost_by[name].sum())
        causes_in_row = np.sum(list(lost_by.values()), axis=0)
        n_rows = len(self.keep)
        blamed = []
        for name in worst_first:
            blamed.append(name)
            causes_in_row -= lost_by[name]
            n_complete = int((causes_in_row == 0).sum())
            if 2 * n_complete > n_rows:
                break

        causes = [
            f"{name!r} is {'0 or missing' if name == self.weights else 'missing'} "
            f"in {lost_by[name].sum():,}"
            for name in blamed[:MOST_COUNTS]
        ]
        text = f"The fit uses only {self.keep.sum():,} of the {n_rows:,} rows: {', '.join(causes)}."
        if len(blamed) > MOST_COUNTS:
            return f"{text} Other columns lose more. Choose fewer columns with --formula."
        if any(name in targets or name == self.weights for name in blamed):
            return f"{text} The result holds only for rows like those that are left."
        them = "it" if len(blamed) == 1 else "them"
        return (
            f"{text} Leave {them} out, with {self.formula_without(blamed)}, to use {n_complete:,}."
        )

    def _weigh_rows(self, column: Column) -> None:
        v = self.numeric(column.name).numbers(column)
        self.row_weights = v
        if (v < 0).any():
            raise column.refusal(v < 0, "a row weight cannot be negative. Correct or empty it.")
        self.notes.append(f"Rows are weighted by {column.name!r}: weight v means variance σ²/v.")
        for why, where in ("missing", np.isnan(v)), ("0", v == 0):
            rows = column.cells.index[where].tolist()
            if rows:
                noun = "row" if len(rows) == 1 else "rows"
                self.notes.append(f"Dropped {noun} {listed(rows)}, where the weight is {why}.")
        self.keep &= v > 0
        if not self.keep.any():
            raise InputError(f"No complete row has a positive weight in {column.name!r}.")


VALUES_EXAMINED = 200  # of a column of numbers that may be identifiers or dates
END_ROWS = 8  # rows of statistics are sought so near to either end
RECENT_DAYS = range(36_526, 51_136)  # the years 2000 to 2039, as a spreadsheet counts days
FEW_YEARS = 5 * 365
FEW_LEVELS = 50  # text with more becomes a category only if a formula asks
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_WHEN = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)([\W_].*)?")
_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_SUMMARY = re.compile(  # each group is named after the pandas method that computes it
    r"(?i)\b(?:(?P<sum>(sub)?total(s|e|es)?|sums?|summe|gesamt|all)|(?P<mean>means?|averages?|avg)"
    r"|(?P<median>median)|(?P<std>sd|std|stdev)|(?P<min>min(imum)?)|(?P<max>max(imum)?))\b"
)


def reasons_to_omit(selection: Selection) -> dict[str, str]:
    """Find the columns that are no predictors unless a formula names them, and say why."""
    reasons = {name: _reason(selection, column) for name, column in selection.columns.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _reason(selection: Selection, column: Column) -> str | None:
    unnamed = column.name in selection.sheet.unnamed
    if column.name == selection.weights:
        return "row weights"
    if column.kind == "empty":
        return "empty"
    if column.kind == "date":
        return "dates or times"
    if (unnamed or column.kind == "text") and column.missing.mean() > 0.5:
        return "mostly empty"
    if column.kind == "number":
        if numbers_the_rows(column, unnamed, selection.is_first(column.name)):
            return "row numbers"
        return _reason_for_numbers(column)

    n_levels = len(column.words)
    n_rows = (~column.missing).sum()
    if _IDENTIFIER.fullmatch(column.name) or (n_levels == n_rows and not column.declared_category):
        return "names or identifiers"
    seldom_repeats = not column.declared_category and n_levels > max(5, n_rows / 2)
    if n_levels > FEW_LEVELS or seldom_repeats:
        return "text with too many different values for a category"
    if n_levels == 1:
        return "the same text in every row"
    return None


def _first_cells(column: Column) -> pd.Series:
    return column.cells.iloc[np.flatnonzero(~column.missing)[:VALUES_EXAMINED]]


def _reason_for_numbers(column: Column) -> str | None:
    """Recognise identifiers and dates that are written as numbers."""
    cells = _first_cells(column)
    if _IDENTIFIER.fullmatch(column.name) or _WHEN.fullmatch(column.name):
        values = [label(cell) for cell in cells]
        if _WHEN.fullmatch(column.name) and all(re.match(r"\d{5}", v) for v in values):
            return "dates or times"  # a spreadsheet's day numbers, or seconds since 1970
        if _IDENTIFIER.fullmatch(column.name) and not any(
            re.search(r"\d[.,]\d", v) for v in values
        ):
            return "names or identifiers"
    elif len(column.cells) > 2 and all(_DAY.fullmatch(label(cell)) for cell in cells):
        return "dates or times"
    return None


def warn_of_doubtful_predictors(
    selection: Selection, names: Sequence[str], written: Container[str] = ()
) -> None:
    """Warn of numbers that may be row numbers or dates, but for those `written` in a formula."""
    if len(names) < 2:  # an only predictor is surely meant
        return
    for name in names:
        column = selection.columns[name]
        if name in written or column.kind != "number":
            continue
        if may_number_the_rows(column, name in selection.sheet.unnamed, selection.is_first(name)):
            doubt = "may only number the rows"
        elif _may_be_day_numbers(column):
            doubt = "may hold a spreadsheet's day numbers for dates"
        else:
            continue
        selection.sheet.warnings.append(
            f"{name!r} is fitted as a predictor, but {doubt}. Leave it out with "
            f"{selection.formula_without([name])}, or name it in a formula if it is meant."
        )


def _may_be_day_numbers(column: Column) -> bool:
    """Recognise recent dates over a few years. Amounts of that size seldom vary so little."""
    days = []
    for cell in _first_cells(column):
        text = label(cell)
        if not (len(text) == 5 and text.isdecimal() and int(text) in RECENT_DAYS):
            return False
        days.append(int(text))
    return 0 < max(days) - min(days) < FEW_YEARS


class _Summary(NamedTuple):
    """A row whose label, such as "Total", claims that it is a statistic of the others."""

    name: str  # for a message
    statistic: str  # the pandas method that computes it


def check_summary_rows(selection: Selection, numbers: dict[str, Array]) -> None:
    """Refuse a row of sums, and warn of means and the like, which are no outliers.

    A label near either end counts only if the row's numbers bear it out.
    """
    labelled = _labelled_summaries(selection)

    def agrees(values: Array, i: int, statistic: str) -> bool:
        others = pd.Series(np.delete(values, [*labelled, i]))
        # A sum may have been rounded to four figures, and another statistic more coarsely.
        tolerance = 1e-4 * abs(values[i]) if statistic == "sum" else 0.05 * others.std()
        return bool(abs(values[i] - others.agg(statistic)) < tolerance)

    totals = "looks like totals of the other rows. Delete it, or"
    confirmed = []
    for i, (name, statistic) in sorted(labelled.items()):
        votes = [agrees(v, i, statistic) for v in numbers.values() if not np.isnan(v[i])]
        if statistic == "sum" and any(votes):
            raise InputError(f"Row {name} {totals} rename it if it is an observation.")
        if statistic == "sum":
            selection.notes.append(f"Row {name} is not the sum of the others, and is kept.")
        elif 2 * sum(votes) > len(votes):
            confirmed.append(f"row {name}")
    if confirmed:
        fault = f"Statistics of the other rows seem to be fitted as data, in {', '.join(confirmed)}"
        selection.sheet.warnings.append(f"{fault}. Delete any row that is not an observation.")

    # The last row needs no label, if it holds the sum in most columns.
    largest_last = [v for v in numbers.values() if len(v) > 4 and (v >= v[-1]).sum() == 1]
    if sum(agrees(v, -1, "sum") for v in largest_last) > max(1, len(numbers) / 2):
        last = selection.sheet.cells.index[-1]
        raise InputError(f"Row {last} {totals} move it up if it is an observation.")


def _labelled_summaries(selection: Selection) -> dict[int, _Summary]:
    """Find, by their positions, the rows near either end that have such a label to themselves."""
    index = selection.sheet.cells.index
    places = range(len(index))
    ends = {*places[:END_ROWS], *places[-END_ROWS:]}
    columns = [*selection.columns.values(), Column("", index.to_series(), selection.missing)]
    text_columns = [column for column in columns if not column.stored_as_numbers]
    summaries = {}
    for column, i in product(text_columns, ends):
        text = label(column.cells.iloc[i])
        match = _SUMMARY.search(text)
        if match and column.by_row([other == text for other in column.texts]).sum() == 1:
            name = repr(text) if text == index[i] else f"{index[i]} ({text[:40]!r})"
            summaries[i] = _Summary(name, str(match.lastgroup))
    return summaries
