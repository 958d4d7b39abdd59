"""Text files: decode, find the separator and the header, and have pandas parse the rows."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Any

import pandas as pd

from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.tables import layout
from bayes_linreg.tables.column import Codes, is_number, readings
from bayes_linreg.tables.layout import Sheet, TextRows

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
# Before 3.1, pandas' default parser could miss the nearest float.
_OLD = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_EXACT = {"float_precision": "round_trip"} if _OLD else {}


def read_text(saved: bytes, encoding: str, header: bool, target: str, missing: Codes) -> Sheet:
    content = _as_utf8(saved, encoding)
    declared = re.match(rb'"?sep=([\t;|, ])"?[;,]*\n', content)  # Excel's own first line
    if declared:
        content = content[declared.end() - 1 :]
    try:
        separator = declared[1].decode() if declared else _separator(content, header, target)
        return _grid(content, separator, header, target, missing)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"The file cannot be split into cells ({' '.join(str(error).split())}). "
            "Look for a quotation mark that is never closed, or a row with extra separators."
        ) from error


def _as_utf8(content: bytes, encoding: str) -> bytes:
    """The text as pandas reads it fastest: UTF-8, no byte-order mark, one kind of line end."""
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


def _records(content: bytes, separator: str) -> Any:
    lines: Iterator[str] = map(bytes.decode, BytesIO(content))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head(content: bytes, separator: str) -> TextRows:
    return [[*map(str.strip, row)] for row in islice(_records(content, separator), layout.HEAD)]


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


def _grid(content: bytes, separator: str, header: bool, target: str, missing: Codes) -> Sheet:
    head, notes = _head(content, separator), []
    top = layout.locate(head, header, target)
    start = top + header
    below = [row for row in head[start:] if any(row)]
    if not below:
        raise InputError(f"The table has no rows below its header in row {start}. Add the data.")
    list(islice(above := _records(content, separator), start))
    body = content.split(b"\n", above.line_num)[-1]

    names = list(head[top]) if header else layout.numbered(layout.usual_width(below))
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
    if b'"' in body and len(cells) < body.count(b"\n") + (not body.endswith(b"\n")):
        notes.append("Lines between quotation marks are read as one cell.")
    # pandas pads a short row without an error, so check a file that could have one.
    gaps, last = body.count(separator.encode()), cells.iloc[:, -1]
    if gaps != len(cells) * (len(names) - 1) or last.isna().any() or last.eq("").any():
        cells = cells.drop(index=_blank_rows(body, separator, names, start), errors="ignore")
    grid = Sheet(cells.iloc[:, : len(names)], names, head[:top])
    grid.notes += notes
    grid.mark, grid.usual_mark = mark, None if separator == ";" else "."
    return grid


def _has_row_names(names: Sequence[str], rows: TextRows, separator: str, quoted: bool) -> bool:
    """R and pandas can write the column of row names with no cell in the header."""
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
    """Numbers where they can be read in one way only, or else text; and the floats' mark."""
    width = max(n_names, *map(len, sample))
    form = {"sep": separator.replace(" ", r"\s+"), "header": None, "names": range(width)}
    read = partial(pd.read_csv, **form, skipinitialspace=True, skip_blank_lines=False)

    def shown_mark(j: int) -> str | None:
        found = (readings(row[j]) for row in sample if j < len(row))
        return next((next(iter(ways)) for ways in found if len(ways) == 1), None)

    shown = [shown_mark(j) for j in range(width)]
    mark = "," if separator != "," and shown.count(",") > shown.count(".") else "."
    blanks = ["", *missing.words, *(word.upper().replace("NAN", "NaN") for word in missing.words)]
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = read(BytesIO(body), decimal=mark, keep_default_na=False, na_values=blanks, **_EXACT)
    kinds = [dtype.kind for dtype in cells.dtypes]
    floats = {j for j in range(width) if kinds[j] == "f" and shown[j] == mark}
    if doubtful := [j for j in range(width) if kinds[j] != "i" and j not in floats]:
        # usecols fails if the first rows are short.
        wanted = doubtful if all(len(row) == width for row in sample if row) else None
        text = read(BytesIO(body), dtype=object, na_filter=False, usecols=wanted)
        cells = pd.concat([cells.drop(columns=doubtful), text[doubtful]], axis=1).sort_index(axis=1)
    return cells, mark if floats else None


def _blank_rows(body: bytes, separator: str, names: Sequence[str], start: int) -> list[int]:
    """The numbers of the empty rows. Any other row must have a cell for each name."""
    needed, blank = max((j + 1 for j, name in enumerate(names) if name), default=0), []
    for number, row in enumerate(_records(body, separator), start + 1):
        if not any(map(str.strip, row)):
            blank.append(number)
        elif len(row) < needed or any(map(str.strip, row[len(names) :])):
            remedy = (
                "Delete it if it is a note or a second table's title, or add its empty cells."
                if len(row) < needed
                else "Give each column a name, and put quotes around any cell that holds the "
                "separator. If there is no header, pass --no-header (header=False)."
            )
            raise InputError(
                f"Row {number} ({separator.join(row)[:40]!r}) has {counted(len(row), 'cell')} "
                f"between {SEPARATORS[separator]}, but the table has "
                f"{counted(len(names), 'column')}. {remedy}"
            )
    return blank
