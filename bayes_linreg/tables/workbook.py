"""Excel workbooks: one sheet's saved values."""

import io
import warnings
from typing import Any

import pandas as pd

from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.tables import layout
from bayes_linreg.tables.layout import Sheet

Sheets = dict[str, list[Any]]  # the rows of cells under each title
_UNREADABLE = (
    "The file is an archive, but no readable workbook: it may be damaged, or in Strict Open XML. "
    "Save it as an ordinary Excel Workbook (.xlsx), or as CSV."
)
_RECOMPUTE = "Open the workbook in a spreadsheet program, recalculate it and save it."


def read_workbook(content: bytes, sheet: str | int | None, header: bool, target: str) -> Sheet:
    sheets, visible = _sheets(content, data_only=True)
    title = _chosen(sheets, visible, sheet)
    saved = sheets[title]
    rows = [[cell.value for cell in row] for row in saved]

    written = _sheets(content, data_only=False, only=title)[0][title]
    formulas = {(c.row - 1, c.column - 1): c for row in written for c in row if c.data_type == "f"}
    uncomputed = [(i, j) for i, j in formulas if rows[i][j] is None]
    uncomputed = [(i, j) for i, j in uncomputed if saved[i][j].data_type != "str"]
    for i, j in uncomputed:
        rows[i][j] = str(formulas[i, j].value)  # in the header, =1+1 is a name

    rows = [[c.strip() or None if isinstance(c, str) else c for c in row] for row in rows]
    cells = pd.DataFrame([dict(enumerate(r)) for r in rows], range(1, len(rows) + 1), dtype=object)
    used = cells.notna()
    cells = cells.loc[:, used.any()]
    head = cells.head(layout.HEAD).map(lambda c: "" if pd.isna(c) else str(c)).to_numpy().tolist()
    top = layout.locate(head, header, target)
    start = top + header
    if late := [formulas[i, j].coordinate for i, j in uncomputed if i >= start]:
        raise InputError(f"Cell {late[0]} holds a formula with no computed value. {_RECOMPUTE}")
    names = head[top] if header else layout.numbered(cells.shape[1])
    grid = Sheet(cells[used.any(axis=1)].loc[start + 1 :], names, head[:top])
    if len(sheets) > 1:
        grid.notes.insert(0, f"Read the sheet {title!r}.")
    numbers = (cell for row in saved[start:] for cell in row if cell.data_type == "n")
    if cell := next((c for c in numbers if c.value and "%" in c.number_format), None):
        example = f"{cell.coordinate} is {cell.value:g}, not {100 * cell.value:g}"
        grid.notes.append(f"Cells shown as percentages are read as stored: {example}.")
    if formulas and all(rows[i][j] == 0 for i, j in formulas):
        # Some programs write formulas without computing them, and save zero for each.
        grid.warnings.append(f"Every formula has the value 0. If that is wrong: {_RECOMPUTE}")
    return grid


def _sheets(content: bytes, data_only: bool, only: str | None = None) -> tuple[Sheets, list[str]]:
    """The sheets, and the titles of those that are not hidden."""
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
    return sheets, [page.title for page in book.worksheets if page.sheet_state == "visible"]


def _chosen(sheets: Sheets, visible: list[str], sheet: str | int | None) -> str:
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
