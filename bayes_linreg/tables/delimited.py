"""Text files: decode, find the separator and the header, and have pandas parse the rows."""

from __future__ import annotations

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from bayes_linreg.data.columns import numbered
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.tables import layout
from bayes_linreg.tables.column import Codes, is_number, readings
from bayes_linreg.tables.layout import Sheet, TextRows

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Before 3.1, pandas' default parser could miss the nearest float.
_OLD = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _OLD else {}


def read_text(saved: bytes, encoding: str, header: bool, target: str, missing: Codes) -> Sheet:
    content = _as_utf8(saved, encoding)
    declared = re.match(rb'"?sep=([\t;|, ])"?[;,]*\n', content)  # Excel's own first line
    if declared:
        separator = declared[1].decode()
        content = content[declared.end() - 1 :]  # its line end stays, so rows keep their numbers
    else:
        separator = _separator(content, header, target)
    try:
        return _sheet(content, separator, header, target, missing)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"The file cannot be split into cells ({' '.join(str(error).split())}). "
            "Look for a quotation mark that is never closed, or a row with extra separators."
        ) from error


def _as_utf8(content: bytes, encoding: str) -> bytes:
    """Recode to what pandas reads fastest: UTF-8, no byte-order mark, one kind of line end."""
    remedy = "Name its encoding with --encoding, such as cp1252 or utf-16, or save it as UTF-8."
    try:
        text = TextIOWrapper(BytesIO(content), encoding).read()
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16.") from error
    except UnicodeError as error:
        raise InputError(f"The file is not {encoding} text. {remedy}") from error
    if "\0" in text:
        raise InputError(f"The file has null bytes, so it is not {encoding} text. {remedy}")
    return text.lstrip("\ufeff").encode(errors="replace")


def _records(content: bytes, separator: str) -> Reader:
    lines: Iterator[str] = map(bytes.decode, BytesIO(content))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head(content: bytes, separator: str) -> TextRows:
    rows = islice(_records(content, separator), layout.HEAD)
    return [[cell.strip() for cell in row] for row in rows]


class _Merit(NamedTuple):
    """What speaks for a separator, with the weightiest first."""

    gives_numbers: bool = False
    header_fits: bool = False
    score: int = 0  # the characters that it leaves in numbers, or else a tie-break


def _separator(content: bytes, header: bool, target: str) -> str:
    """Choose the one that splits the header like the rows, and leaves most text as numbers."""

    def merit(separator: str) -> _Merit:
        try:
            rows = _head(content, separator)
        except csv.Error:  # a long line, which this separator leaves in one piece
            return _Merit(score=-1)
        width = layout.usual_width(rows)
        if width < 2:
            return _Merit(score=int(separator == ","))
        top = layout.header_row(rows, target) if header else None
        header_fits = top is not None and len(rows[top]) >= max(2, width - 1)
        full_rows = [row[: layout.CELLS_EXAMINED] for row in rows if len(row) == width]
        numbers = [cell for row in full_rows for cell in row if is_number(cell)]
        return _Merit(bool(numbers), header_fits, sum(map(len, numbers)))

    return max(SEPARATORS, key=merit)


def _sheet(content: bytes, separator: str, header: bool, target: str, missing: Codes) -> Sheet:
    head = _head(content, separator)
    top = layout.locate(head, header, target)
    start = top + header
    below = [row for row in head[start:] if any(row)]
    if not below:
        raise InputError(f"The table has no rows below its header in row {start}. Add the data.")
    body = _without_rows(content, separator, start)

    notes = []
    names = list(head[top] if header else numbered(layout.usual_width(below)))
    if separator == " " and names[0] == "#" and all(len(row) == len(names) - 1 for row in below):
        del names[0]  # a comment sign, as np.savetxt writes, and no name
    if header and _has_row_names(names, below, separator, body.startswith(b'"')):
        names.insert(0, "")
        notes.append("The header is one name short, so each row's first cell is taken as its name.")

    try:
        cells, mark = _cells(body, separator, len(names), head[start:], missing)
    except pd.errors.ParserError:
        _blank_rows(body, separator, names, start)  # which names a row that is too long
        raise
    cells.index += start + 1
    doubts = []
    if b'"' in body and len(cells) < body.count(b"\n") + (not body.endswith(b"\n")):
        notes.append("Lines between quotation marks are read as one cell.")
        doubts = _swallowed_rows(body, separator, len(names), start)
    # pandas pads a short row without an error, so check a file that could have one.
    right_count = body.count(separator.encode()) == len(cells) * (len(names) - 1)
    last = cells.iloc[:, -1]
    if not right_count or last.isna().any() or last.eq("").any():
        cells = cells.drop(index=_blank_rows(body, separator, names, start), errors="ignore")

    sheet = Sheet(cells.iloc[:, : len(names)], names, head[:top])
    sheet.notes += notes
    sheet.warnings += doubts
    sheet.mark = mark
    if separator == ";":  # which is used where the decimal mark is often a comma
        sheet.usual_mark = None
    return sheet


def _swallowed_rows(body: bytes, separator: str, width: int, start: int) -> list[str]:
    """Warn of a quoted cell whose lines look like rows, as between two stray quotation marks."""
    for number, row in enumerate(_records(body, separator), start + 1):
        for cell in row:
            lines = [line.split(separator) for line in cell.split("\n")[1:-1]]
            n_rows = sum(len(line) == width and any(map(is_number, line)) for line in lines)
            if 2 * n_rows > len(lines):
                return [
                    f"A quotation mark in row {number} makes one cell of the next "
                    f"{len(lines) + 1:,} lines, which look like rows. If they are, delete the mark."
                ]
    return []


def _without_rows(content: bytes, separator: str, count: int) -> bytes:
    """Cut off the first rows, of which one may span several lines."""
    records = _records(content, separator)
    for _ in range(count):
        next(records)
    return content.split(b"\n", records.line_num)[-1]


def _has_row_names(names: Sequence[str], rows: TextRows, separator: str, quoted: bool) -> bool:
    """Recognise row names that have no cell in the header, as R and pandas can write them."""
    if any(len(row) != len(names) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if separator == "," and not quoted:  # the extra comma may as well be a decimal one
        return False
    first = [row[0] for row in rows]
    if all(map(str.isdecimal, first)) and not quoted and separator != " ":
        return first == sorted(set(first), key=int)
    return len(set(first)) == len(first) and all(c.isdecimal() or not is_number(c) for c in first)


def _cells(
    body: bytes, separator: str, n_names: int, sample: TextRows, missing: Codes
) -> tuple[pd.DataFrame, str | None]:
    """Parse the rows: as numbers where they can be read in one way only, or else as text.

    Also return the decimal mark of the columns that were read as floats, if there are any.
    """
    width = max(n_names, *map(len, sample))
    read = partial(
        pd.read_csv,
        sep=separator.replace(" ", r"\s+"),
        header=None,
        names=range(width),
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    shown = [_shown_mark(sample, j) for j in range(width)]
    mark = "."
    if separator != "," and shown.count(",") > shown.count("."):
        mark = ","
    blanks = ["", *missing.words, *(word.upper().replace("NAN", "NaN") for word in missing.words)]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = read(BytesIO(body), decimal=mark, keep_default_na=False, na_values=blanks, **_EXACT)

    kinds = [dtype.kind for dtype in cells.dtypes]
    floats = {j for j in range(width) if kinds[j] == "f" and shown[j] == mark}
    doubtful = [j for j in range(width) if kinds[j] != "i" and j not in floats]
    if doubtful:
        # usecols fails if the first rows are short.
        wanted = doubtful if all(len(row) == width for row in sample if row) else None
        text = read(BytesIO(body), dtype=object, na_filter=False, usecols=wanted)
        cells = pd.concat([cells.drop(columns=doubtful), text[doubtful]], axis=1).sort_index(axis=1)
    return cells, mark if floats else None


def _shown_mark(rows: TextRows, j: int) -> str | None:
    """Return the decimal mark of the first cell in column j that allows only one."""
    for row in rows:
        if j < len(row):
            marks = list(readings(row[j]))
            if len(marks) == 1:
                return marks[0]
    return None


def _blank_rows(body: bytes, separator: str, names: Sequence[str], start: int) -> list[int]:
    """List the numbers of the empty rows. Any other row must have a cell for each name."""
    needed = max((j + 1 for j, name in enumerate(names) if name), default=0)
    blank = []
    for number, row in enumerate(_records(body, separator), start + 1):
        if not any(map(str.strip, row)):
            blank.append(number)
            continue
        if len(row) < needed:
            remedy = "Delete it if it is a note or a second table's title, or add its empty cells."
        elif any(map(str.strip, row[len(names) :])):
            remedy = (
                "Give each column a name, and put quotes around any cell that holds the "
                "separator. If there is no header, pass --no-header (header=False)."
            )
        else:
            continue
        raise InputError(
            f"Row {number} ({separator.join(row)[:40]!r}) has {counted(len(row), 'cell')} "
            f"between {SEPARATORS[separator]}, but the table has "
            f"{counted(len(names), 'column')}. {remedy}"
        )
    return blank
