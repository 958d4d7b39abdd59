"""Excel workbooks: one sheet's saved values."""

import io
import warnings
from typing import Any, NamedTuple

import pandas as pd

from bayes_linreg.data.columns import numbered
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.tables import layout
from bayes_linreg.tables.layout import Sheet

Cells = list[tuple[Any, ...]]  # rows of openpyxl's read-only cells, which have no common type
_UNREADABLE = (
    "The file is an archive, but no readable workbook: it may be damaged, or in Strict Open XML. "
    "Save it as an ordinary Excel Workbook (.xlsx), or as CSV."
)
_RECOMPUTE = "Open the workbook in a spreadsheet program, recalculate it and save it."


class _Workbook(NamedTuple):
    sheets: dict[str, Cells]  # under their titles
    visible: list[str]  # the titles of those that are not hidden


def read_workbook(content: bytes, wanted: str | int | None, header: bool, target: str) -> Sheet:
    workbook = _load(content, data_only=True)
    title = _chosen(workbook, wanted)
    saved = workbook.sheets[title]
    rows = [[cell.value for cell in row] for row in saved]

    # openpyxl gives either the saved values or the formulas, so we load the sheet twice.
    written = _load(content, data_only=False, only=title).sheets[title]
    formulas = {(c.row - 1, c.column - 1): c for row in written for c in row if c.data_type == "f"}
    uncomputed = [
        (i, j) for i, j in formulas if rows[i][j] is None and saved[i][j].data_type != "str"
    ]
    for i, j in uncomputed:
        rows[i][j] = str(formulas[i, j].value)  # in the header, =1+1 is a name

    cells = _frame(rows)
    head = cells.head(layout.HEAD).map(lambda c: "" if pd.isna(c) else str(c)).to_numpy().tolist()
    top = layout.locate(head, header, target)
    start = top + header
    for i, j in uncomputed:
        if i >= start:
            place = formulas[i, j].coordinate
            raise InputError(f"Cell {place} holds a formula with no computed value. {_RECOMPUTE}")

    names = head[top] if header else numbered(cells.shape[1])
    sheet = Sheet(cells.dropna(how="all").loc[start + 1 :], names, head[:top])
    if len(workbook.sheets) > 1:
        sheet.notes.insert(0, f"Read the sheet {title!r}.")
    sheet.notes += _percentage_notes(saved[start:])
    if formulas and all(rows[i][j] == 0 for i, j in formulas):
        # Some programs write formulas without computing them, and save zero for each.
        sheet.warnings.append(f"Every formula has the value 0. If that is wrong: {_RECOMPUTE}")
    return sheet


def _frame(rows: list[list[object]]) -> pd.DataFrame:
    """Number the rows from 1, take blank text as missing, and drop the empty columns."""

    def stripped(value: object) -> object:
        if isinstance(value, str):
            return value.strip() or None
        return value

    records = [dict(enumerate(map(stripped, row))) for row in rows]
    cells = pd.DataFrame(records, range(1, len(rows) + 1), dtype=object)
    return cells.dropna(axis=1, how="all")


def _percentage_notes(rows: Cells) -> list[str]:
    for row in rows:
        for cell in row:
            if cell.data_type == "n" and cell.value and "%" in cell.number_format:
                example = f"{cell.coordinate} is {cell.value:g}, not {100 * cell.value:g}"
                return [f"Cells shown as percentages are read as stored: {example}."]
    return []


def _load(content: bytes, data_only: bool, only: str | None = None) -> _Workbook:
    from openpyxl import load_workbook  # slow to import, and most tables are text

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
            for page in book.worksheets:
                page.reset_dimensions()  # some programs record them wrongly
            sheets = {p.title: list(p.rows) for p in book.worksheets if only in (None, p.title)}
    except Exception as error:  # a damaged archive can fail anywhere in zip, XML or openpyxl
        raise InputError(_UNREADABLE) from error
    if not sheets:  # openpyxl finds none in the strict format
        raise InputError(_UNREADABLE)
    visible = [page.title for page in book.worksheets if page.sheet_state == "visible"]
    return _Workbook(sheets, visible)


def _chosen(workbook: _Workbook, sheet: str | int | None) -> str:
    """Return the title of the sheet that was asked for, or of the only one that has cells."""
    sheets, visible = workbook
    titles = list(sheets)
    if sheet is None:
        filled = [t for t in titles if any(c.value is not None for row in sheets[t] for c in row)]
        filled = [title for title in filled if title in visible] or filled
        if len(filled) > 1:
            raise InputError(f"The workbook has the sheets {listed(filled)}. Choose with --sheet.")
        return (filled or titles)[0]
    known = {str(place): title for place, title in enumerate(titles, 1)}
    known |= {title.casefold(): title for title in titles}
    if str(sheet).casefold() not in known:
        raise unknown("--sheet", sheet, titles)
    return known[str(sheet).casefold()]
