"""Text files: find the separator, let pandas parse, and refuse rows of the wrong length."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from bayes_linreg.data.tables import layout
from bayes_linreg.data.tables.layout import Grid, Rows
from bayes_linreg.data.tables.spelling import MISSING, is_number, readings
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Before 3.1, pandas' default parser could miss the nearest float.
_OLD = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _OLD else {}


def read_text(content: bytes, encoding: str, header: bool, target: str) -> Grid:
    content = _as_utf8(content, encoding)
    declared = re.match(rb'"?sep=([\t;|, ])"?[;,]*\n', content)  # Excel's own first line
    if declared:
        content = content[declared.end() - 1 :]
    try:
        separator = declared[1].decode() if declared else _separator(content, header, target)
        return _parse(content, separator, header, target)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"The file cannot be split into cells ({' '.join(str(error).split())}). "
            "Look for a quotation mark that is never closed, or a row with extra separators."
        ) from error


def _as_utf8(content: bytes, encoding: str) -> bytes:
    """The text as pandas reads it fastest: UTF-8, no byte-order mark, one kind of line end."""
    remedy = "Name its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8."
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from error
    except UnicodeError as error:
        raise InputError(f"The file is not {encoding} text. {remedy}") from error
    if "\0" in text:
        raise InputError(f"The file has null bytes, so it is not {encoding} text. {remedy}")
    content = text.lstrip("\ufeff").encode(errors="replace")
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if "\r" in text else content


def _records(content: bytes, separator: str) -> Any:
    lines: Iterator[str] = map(bytes.decode, io.BytesIO(content))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head(content: bytes, separator: str) -> Rows:
    return [[c.strip() for c in row] for row in islice(_records(content, separator), layout.HEAD)]


def _separator(content: bytes, header: bool, target: str) -> str:
    """The one that splits the header like the rows, and leaves most of the text as numbers."""

    def merit(separator: str) -> tuple[bool, bool, int]:
        try:
            rows = _head(content, separator)
        except csv.Error:  # a long line, which this separator leaves in one piece
            return False, False, -1
        if (width := layout.usual_width(rows)) < 2:
            return False, False, int(separator == ",")
        top = layout.header_row(rows, target) if header else None
        fits = top is not None and len(rows[top]) >= max(2, width - 1)
        cells = [c for row in rows if len(row) == width for c in row[:200] if is_number(c)]
        return bool(cells), fits, sum(map(len, cells))

    return max(SEPARATORS, key=merit)


def _parse(content: bytes, separator: str, header: bool, target: str) -> Grid:
    if separator == " ":
        lines = content.replace(b"\t", b" ").split(b"\n")
        content = b"\n".join(line.strip() for line in lines)
    head = _head(content, separator)
    top = layout.locate(head, header, target)
    start = top + header
    below = [row for row in head[start:] if any(row)]
    if not below:
        raise InputError(f"The table has no rows below its header in row {start}. Add the data.")
    records, stream = _records(content, separator), io.BytesIO(content)
    list(islice(records, start))
    body = content[sum(map(len, islice(stream, records.line_num))) :]

    names = list(head[top]) if header else layout.numbered(layout.usual_width(below))
    if header and _has_row_names(names, below, separator, body):
        names.insert(0, "")
    width = max(len(names), *map(len, head[start:]))
    try:
        cells, marks = _cells(body, separator, width, below)
    except pd.errors.ParserError:
        _blank_rows(body, separator, names, start)
        raise
    cells.index += start + 1
    # pandas pads a short row in silence, so look closer at a file that could have one.
    if body.count(separator.encode()) != len(cells) * (len(names) - 1) or (
        cells[width - 1].isna().any() or cells[width - 1].eq("").any()
    ):
        blank = _blank_rows(body, separator, names, start)
        cells = cells[~cells.index.isin(blank)] if blank else cells
    grid = Grid.of(cells.iloc[:, : len(names)], names, head[:top])
    return replace(grid, marks=marks, usual_mark=None if separator == ";" else ".")


def _has_row_names(names: Sequence[str], rows: Rows, separator: str, body: bytes) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    if any(len(row) != len(names) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if separator == "," and not body.startswith(b'"'):  # may as well be a decimal comma
        return False
    first = [row[0] for row in rows]
    if all(cell.isdecimal() for cell in first) and not body.startswith(b'"'):
        return [int(cell) for cell in first] == list(range(1, len(first) + 1))
    return len(set(first)) == len(first) and all(c.isdecimal() or not is_number(c) for c in first)


def _cells(
    body: bytes, separator: str, width: int, sample: Rows
) -> tuple[pd.DataFrame, frozenset[str]]:
    """Numbers where they can be read in one way only, and otherwise the text as it stands."""

    def read(**options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            names=range(width),
            skipinitialspace=True,
            skip_blank_lines=False,
            **options,
        )

    def shown_mark(j: int) -> str | None:
        found = (readings(row[j]) for row in sample if j < len(row))
        return next((next(iter(ways)) for ways in found if len(ways) == 1), None)

    shown = [shown_mark(j) for j in range(width)]
    mark = "," if separator != "," and shown.count(",") > shown.count(".") else "."
    blanks = [spell(word) for word in MISSING for spell in (str.lower, str.upper)] + ["NaN"]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = read(decimal=mark, keep_default_na=False, na_values=blanks, **_EXACT)
    kinds = [dtype.kind for dtype in cells.dtypes]
    floats = {j for j in range(width) if kinds[j] == "f" and shown[j] == mark}
    if doubtful := [j for j in range(width) if kinds[j] != "i" and j not in floats]:
        text = read(dtype=object, na_filter=False, usecols=doubtful)
        cells = pd.concat([cells.drop(columns=doubtful), text], axis=1).sort_index(axis=1)
    return cells, frozenset(mark if floats else ())


def _blank_rows(body: bytes, separator: str, names: Sequence[str], start: int) -> list[int]:
    """The numbers of the empty rows. Any other row must have a cell for each name."""
    needed, blank = max((j + 1 for j, name in enumerate(names) if name), default=0), []
    for number, row in enumerate(_records(body, separator), start + 1):
        if not any(map(str.strip, row)):
            blank.append(number)
        elif len(row) < needed or any(map(str.strip, row[len(names) :])):
            remedy = (
                "Delete it if it is a note or the title of a second table, or add its empty cells."
                if len(row) < needed
                else "Give each column a name, and put quotes around any cell or name that holds "
                "the separator. If there is no header, pass --no-header (header=False)."
            )
            raise InputError(
                f"Row {number} ({separator.join(row)[:40]!r}) has {counted(len(row), 'cell')} "
                f"between {SEPARATORS[separator]}, but the table has "
                f"{counted(len(names), 'column')}. {remedy}"
            )
    return blank
