"""A file or a DataFrame as a Dataset, with a note of every decision."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from bayes_linreg.data.columns import numbered
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import flag
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.tables.column import MISSING, Codes
from bayes_linreg.tables.delimited import read_text
from bayes_linreg.tables.design import default_design
from bayes_linreg.tables.layout import Sheet, tidy
from bayes_linreg.tables.selection import Selection
from bayes_linreg.tables.workbook import read_workbook

_ZIP_SIGNATURE = b"PK\3\4"  # an .xlsx file is a zip archive
_OTHER_FORMATS = {".xls", ".parquet", ".feather", ".json", ".gz", ".sav", ".dta", ".rds", ".pdf"}


def read_table(
    source: str | PathLike[str] | pd.DataFrame,
    target: str | int | None = None,
    *,
    formula: str | None = None,
    intercept: bool = True,
    decimal: str | None = None,
    header: bool = True,
    encoding: str | None = None,
    sheet: str | int | None = None,
    missing: Iterable[str | float] | str | float | None = None,
    row_weights: str | int | None = None,
) -> Dataset:
    """Read a CSV, TSV, space-separated or .xlsx file, or a DataFrame.

    `target` names the column to explain by all the others; or `formula`, such as
    "y ~ a + log(b) + C(c)", chooses and transforms columns. Rows with a missing value are dropped,
    text with few levels becomes indicators, and names, identifiers and dates are left out. The
    result's `notes` state each such decision.

    `decimal` ("." or ",") settles numbers such as 1,234. With `header=False` the columns are x1,
    x2, … and `target` may be a position, counted from 1. Text is UTF-8 unless `encoding` is given.
    `sheet` is a name, or a position counted from 1. `missing`, such as ["NA", -200], replaces the
    usual codes for a missing value. `row_weights` names a column v: row i has variance σ²/vᵢ.
    """
    intercept = flag(intercept, "intercept")
    header = flag(header, "header")
    if decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be '.' or ',', not {decimal!r:.40}.")
    for option, value in ("--formula", formula), ("--encoding", encoding):
        if value is not None and not (isinstance(value, str) and value.strip()):
            raise InputError(f"{option} must be text that is not empty, not {value!r:.40}.")
    wanted = "" if target is None else tidy(target)
    codes = MISSING if missing is None else Codes.of(missing)
    content = b"" if isinstance(source, pd.DataFrame) else _content(source)
    if content.startswith(_ZIP_SIGNATURE):
        table = read_workbook(content, sheet, header, wanted)
    elif sheet is not None:
        raise InputError("--sheet applies only to .xlsx workbooks. Leave it out.")
    elif isinstance(source, pd.DataFrame):
        table = _read_frame(source, header)
    else:
        table = read_text(content, encoding or "utf-8", header, wanted, codes)
    if table.cells.empty:
        raise InputError("The table has no data. Give at least one row and one column.")
    names = list(table.cells)
    if not wanted and formula is None:
        raise InputError(f"Name the column to explain with --target: {listed(names, most=40)}.")
    name = _column("--target", wanted, names, header) if wanted else ""
    weights = None
    if row_weights is not None:
        weights = _column("--row-weights", row_weights, names, header)
    selection = Selection(table, decimal, codes, weights)
    if formula is None:
        return default_design(selection, name, intercept)
    from bayes_linreg.tables.formula import formula_design  # formulaic is slow to import

    return formula_design(selection, formula, name or None, intercept)


def _read_frame(frame: pd.DataFrame, header: bool) -> Sheet:
    table = Sheet(frame, frame.columns if header else numbered(frame.shape[1]))
    index = listed([str(name) for name in frame.index.names if name is not None])
    if index:
        table.notes.append(f"The index {index} is not used; reset_index() would make it a column.")
    return table


def _content(source: object) -> bytes:
    if not isinstance(source, str | PathLike):
        raise InputError(f"source must be a path or a DataFrame, not {type(source).__name__}.")
    name = str(source)
    path = Path(source)
    if "://" in name:
        raise InputError(f"{name!r} is a URL. Download the file, and give its path.")
    try:
        content = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name!r}: {cause}. Give the path of a table.") from error
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path.suffix} files are not read. Save {name!r} as CSV or .xlsx.")
    return content


def _column(option: str, given: object, names: list[str], header: bool) -> str:
    """Find a column by its name, in any letter case, or by its position if there is no header."""
    wanted = tidy(given)
    if wanted in names:
        return wanted
    if not header and f"x{wanted}" in names:
        return f"x{wanted}"
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if len(alike) != 1:
        raise unknown(option, wanted[:60], names)
    return alike[0]
