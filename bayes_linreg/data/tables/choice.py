"""The regression's decisions: which columns and rows are used, and how each column is read."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bayes_linreg.data.tables.column import MARKS, Column, label
from bayes_linreg.data.tables.layout import Grid
from bayes_linreg.data.tables.spelling import readings
from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed

FEW_LEVELS = 50  # text with more becomes a category only if a formula asks
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z]I[dD]")
_COUNTER = re.compile(
    r"(?i)#|index|level_0|obs|(row|serial|sr|sl|s)?[\W_]*(no|nr|num|number)\.?|row[\W_]?(names?)?"
)
_WHEN = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)([\W_].*)?")
_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_TOTAL = re.compile(r"(?i)((grand |sub-?)?total(s|e|es)?|sum|summe|gesamt):?")
_SUMMARY = re.compile(r"(?i).*\b(total|sum|mean|average|avg)s?\b.*")


class Choice:
    """The columns of a table, and a note of each decision about them."""

    def __init__(self, grid: Grid, decimal: str | None) -> None:
        self.grid, self.decimal, self.notes = grid, decimal, list(grid.notes)
        self.columns = {str(name): Column(str(name), cells) for name, cells in grid.cells.items()}
        self._marks: dict[str, str] = {}

    def reasons_to_omit(self) -> dict[str, str]:
        """Why each column that is no predictor by default is none."""
        reasons = {name: self._reason(column) for name, column in self.columns.items()}
        return {name: reason for name, reason in reasons.items() if reason}

    def _reason(self, column: Column) -> str | None:
        unnamed = column.name in self.grid.unnamed
        if column.kind in ("empty", "date"):
            return "empty" if column.kind == "empty" else "dates or times"
        if (unnamed or column.kind == "text") and column.missing.mean() > 0.5:
            return "mostly empty"
        if column.kind == "number":
            return self._no_quantity(column, unnamed)
        levels, rows = len(column.words), (~column.missing).sum()
        if _IDENTIFIER.fullmatch(column.name) or (levels == rows and not column.declared):
            return "names or identifiers"
        if levels > min(FEW_LEVELS, rows if column.declared else max(5, rows / 2)):
            return "text with too many different values for a category"
        return "the same text in every row" if levels == 1 else None

    def _no_quantity(self, column: Column, unnamed: bool) -> str | None:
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
        first = next(c for c in self.columns.values() if c.kind != "empty")
        counts = (steps > 0).all() and 2 * (steps == 1).sum() >= len(steps)
        return "row numbers" if counts or (unnamed and column is first) else None

    def note_omitted(self, reasons: dict[str, str]) -> None:
        groups = defaultdict(list)
        for name, reason in reasons.items():
            if reason != "empty" or name not in self.grid.unnamed:
                groups[reason].append(name)
        self.notes += [f"Left out {listed(names)}: {why}." for why, names in groups.items()]

    def mark(self, name: str) -> str:
        """The decimal mark of a column: its own, the one asked for, or the other columns'."""
        if name not in self._marks:
            self._marks[name] = self._decide_mark(self.columns[name])
        return self._marks[name]

    def _decide_mark(self, column: Column) -> str:
        if not (cell := column.ambiguous):
            return column.mark or self.decimal or "."
        shown = {c.mark for c in self.columns.values() if c.kind == "number" and c.mark}
        shown |= self.grid.marks
        ways = {mark: label(value) for mark, value in readings(cell).items()}
        if self.decimal:
            mark, why = self.decimal, "as --decimal asks"
        elif len(shown) == 1:
            (mark,) = shown
            why = f"since other columns have a decimal {MARKS[mark]}"
        elif not shown and self.grid.usual_mark == "." and "." in cell:
            mark, why = ".", "with a decimal point"
        else:
            raise InputError(
                f"Column {column.name!r} has {cell!r}, which can be read two ways. Pass "
                f"--decimal '.' for {ways['.']}, or --decimal ',' for {ways[',']}."
            )
        other = "," if mark == "." else "."
        self.notes.append(
            f"In {column.name!r}, {cell} is read as {ways[mark]}, {why}; "
            f"--decimal {other!r} would make it {ways[other]}."
        )
        return mark

    def note_numbers(self, numbers: dict[str, Array]) -> None:
        groups: dict[str, list[str]] = defaultdict(list)
        for name, values in numbers.items():
            column = self.columns[name]
            if column.units:
                groups[f"Took the numbers as written, without their {column.units[0]}, in"] += [
                    name
                ]
            if column.logical or column.cells.dtype.kind == "b":
                groups["Took true as 1 and false as 0 in"] += [name]
            if len(values) >= 20 and values[0] in (0, 1) and (np.diff(values) == 1).all():
                groups["Kept values that count up like row numbers in"] += [name]
        self.notes += [f"{decision} {listed(names)}." for decision, names in groups.items()]

    def complete_rows(self, names: Sequence[str]) -> NDArray[np.bool_]:
        """Which rows have a value in each of these columns."""
        gaps = [
            column for name in dict.fromkeys(names) if (column := self.columns[name]).missing.any()
        ]
        keep = np.ones(len(self.grid.cells), bool)
        for column in gaps:
            keep &= ~column.missing
        counts = [f"{column.missing.sum():,} in {column.name!r}" for column in gaps]
        where = ", ".join(counts[:12]) + (", …" if len(counts) > 12 else "")
        if not keep.any():
            raise InputError(
                f"Every row has a missing value ({where}). Choose other columns with --formula."
            )
        if gaps:
            dropped = counted(int((~keep).sum()), "row")
            self.notes.append(f"Dropped {dropped} of {len(keep):,} for missing values: {where}.")
        for column in gaps:
            if column.kind == "text" and "NA" in column.texts and not column.declared:
                self.notes.append(
                    f"'NA' in {column.name!r} is missing; if it is a level, rename it."
                )
        return keep

    def refuse_totals(self, numbers: dict[str, Array]) -> None:
        """A row of sums or means near the end would pass for one more observation."""
        n = len(self.grid.cells)
        texts = [column for column in self.columns.values() if not column.stored]
        for i in range(max(2, n - 3), n):
            cells = [(label(column.cells.iloc[i]), column) for column in texts]
            labels = [
                text
                for text, column in cells
                if (_TOTAL.fullmatch(text) or _SUMMARY.fullmatch(text))
                and column.spread([other == text for other in column.texts]).sum() == 1
            ]
            rows = [values for values in numbers.values() if not np.isnan(values[i])]
            sums = (np.isclose(np.nansum(v[:i]), v[i], rtol=1e-4, atol=0) for v in rows)
            means = (np.isclose(np.nansum(v[:i]) / i, v[i], rtol=0.02, atol=0) for v in rows)
            if (
                any(map(_TOTAL.fullmatch, labels))
                or (labels and rows and (all(means) or any(sums)))
                or (not labels and i >= 4 and sum(v[i] != 0 for v in rows) > 1 and all(sums))
            ):
                raise InputError(
                    f"Row {self.grid.cells.index[i]} looks like totals or means of the rows above "
                    "it. Delete it, or move it to the top if it is an observation."
                )
