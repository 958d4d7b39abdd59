"""Where a table begins, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import pandas as pd

from bayes_linreg.data.columns import distinct
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed
from bayes_linreg.tables.column import MISSING, is_number

HEAD = 100  # rows that are looked at to find the header
CELLS_EXAMINED = 200  # of each of those rows
_NO_NAME = re.compile(r"|Unnamed: [\d.]+|\.\.\.\d+")  # as pandas and R write it
TextRows = Sequence[Sequence[str]]


class Sheet:
    """Cells under distinct names. A file's index counts its rows as a spreadsheet does."""

    mark: str | None = None  # the decimal mark of a text file's columns that are floats already
    usual_mark: str | None = "."  # for 1.234, when no column tells

    def __init__(
        self, cells: pd.DataFrame, header: Iterable[object], titles: TextRows = ()
    ) -> None:
        given = [tidy(name) for name in header]
        filled = [name or f"column {j}" for j, name in enumerate(given, 1)]
        names = distinct(filled, intercept=False)
        renamings = list(zip(given, names, strict=True))
        self.cells = cells.set_axis(list(names), axis=1)
        self.unnamed = {new for old, new in renamings if _NO_NAME.fullmatch(old)}
        self.notes: list[str] = []
        self.warnings: list[str] = []

        skipped = [" ".join(filter(None, row))[:60] for row in titles if any(row)]
        if skipped:
            count = counted(len(skipped), "row")
            self.notes.append(f"Skipped {count} above the table: {listed(skipped)}.")
        repeats = [new for old, new in renamings if old and old != new]
        if repeats:
            self.notes.append(f"Repeated column names are numbered: {listed(repeats)}.")


def tidy(name: object) -> str:
    """Write a column's name as one line of text."""
    return " ".join(line.strip() for line in normalize("NFC", str(name)).strip().splitlines())


def usual_width(rows: TextRows) -> int:
    """Find the commonest length of the rows with a number in them, or else of all rows."""
    lengths = [len(row) for row in rows if any(map(is_number, row))]
    counts = Counter(lengths or [len(row) for row in rows if any(row)])
    return max(counts, key=lambda width: (counts[width], width), default=0)


def first_data_row(rows: TextRows) -> int:
    """Find the first row with numbers where the other rows have theirs."""
    numeric = [
        {j for j, cell in enumerate(row[:CELLS_EXAMINED]) if is_number(cell)} for row in rows
    ]
    counts = Counter(j for places in numeric for j in places)
    most = max(counts.values(), default=0)
    usual = {j for j, count in counts.items() if 2 * count >= most}
    for i, (row, places) in enumerate(zip(rows, numeric, strict=True)):
        gaps = usual - places
        if 2 * len(gaps) < len(usual) and all(j < len(row) and row[j] in MISSING for j in gaps):
            return i
    return len(rows)


def header_row(rows: TextRows, target: str) -> int | None:
    """Choose the likeliest header among the rows above the data."""
    width = usual_width(rows)

    def merit(i: int) -> tuple[bool, bool, int, bool]:
        """List what speaks for row i, with the weightiest first."""
        names = [tidy(cell).casefold() for cell in rows[i] if cell]
        as_wide = min(2, width - 1) <= len(names) <= width <= len(rows[i]) + 1
        has_target = target.casefold() in names
        n_words = sum(not is_number(name) for name in names[:CELLS_EXAMINED])
        next_row_is_filled = i + 1 < len(rows) and any(rows[i + 1])
        return as_wide, has_target, n_words, next_row_is_filled

    candidates = [i for i in range(first_data_row(rows)) if any(rows[i])]
    return max(candidates, key=merit, default=None)


def locate(rows: TextRows, header: bool, target: str) -> int:
    """Find the table's first row: its header, if it is to have one."""
    filled = [i for i, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("The table is empty. Give a header and at least one row.")
    if not header:
        width = usual_width(rows)
        like_data = (i for i in filled if len(rows[i]) == width and sum(map(bool, rows[i])) > 1)
        return min(next(like_data, filled[0]), first_data_row(rows))
    top = header_row(rows, target)
    if top is None:
        cells = listed([cell[:20] for cell in rows[filled[0]] if cell], most=4)
        raise InputError(
            f"Row {filled[0] + 1} holds numbers ({cells}) where the column names should be. If "
            "there is no header, pass --no-header (header=False), and the columns are x1, x2 and "
            "so on. If these are names, put a letter in one of them."
        )
    return top
