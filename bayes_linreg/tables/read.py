"""A file or a DataFrame as a Dataset, with a note of every decision."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from bayes_linreg.data.columns import numbered
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import flag
from bayes_linreg.errors import InputError, listed, repeating, unknown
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
    """Read a file or a DataFrame as the data of a regression.

    Rows with a missing value are dropped, and text with few levels becomes indicator columns.
    Names, identifiers, row numbers and dates are left out. Each such decision is stated in the
    result's ``notes``, and anything that may be wrong with the data in its ``warnings``.

    Parameters
    ----------
    source : str, path or pandas.DataFrame
        An ``.xlsx`` workbook, or a text file whose cells are separated by commas, semicolons,
        tabs, bars or spaces. A DataFrame is not changed, and its index is not used as a column.
    target : str or int, optional
        The column to explain by all the others, in any letter case. With ``header=False`` it
        may be a position, counted from 1. It is needed unless ``formula`` names it.
    formula : str, optional
        Chooses and transforms columns, as in ``"y ~ a + log(b) + C(c)"``. A dot stands for the
        columns that would be used without a formula. A formula is Python code, so run only
        those that you trust.
    intercept : bool, default True
        Whether the model has an unpenalised intercept. Without one, the first category keeps
        an indicator for every level.
    decimal : {".", ","}, optional
        The decimal mark for a column that can be read both ways, such as one of ``1,234``.
    header : bool, default True
        Whether the table has a row of names. If not, the columns are ``x1``, ``x2`` and so on.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, such as ``"cp1252"`` or ``"utf-16"``.
    sheet : str or int, optional
        The name of a workbook's sheet, or its position counted from 1. It is needed when
        several visible sheets have content.
    missing : str, float or a list of them, optional
        The codes for a missing value in any column, such as ``["NA", -200]``. They replace the
        usual ones, which are ``NA``, ``n/a``, ``#N/A``, ``<NA>``, ``NaN``, ``null`` and ``?``.
        Words match in any letter case, and numbers by value. An empty cell is always missing.
    row_weights : str or int, optional
        A column of weights v, so that row i has the noise variance σ²/vᵢ. It is never a
        predictor. A row whose weight is 0 or missing is dropped.

    Returns
    -------
    Dataset
        The design matrix and the target. It remembers how the columns were made, so a fit to
        it can predict from a DataFrame with the table's own columns.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in two ways; if a column of numbers holds a
        word, or a row holds totals; or if the formula fails. The message names the row or the
        column, and the remedy.

    See Also
    --------
    Dataset : The same from arrays, with nothing left out or converted.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_linreg as blr
    >>> flats = pd.DataFrame(
    ...     {
    ...         "id": [1, 2, 3, 4, 5],
    ...         "area": [41.5, 60, None, 72.5, 55],
    ...         "side": ["north", "south", "north", "north", "south"],
    ...         "price": [120, 205, 150, 198, 190],
    ...     }
    ... )
    >>> data = blr.read_table(flats, "price")
    >>> data.names
    ('intercept', 'area', 'side[south vs north]')
    >>> print(*data.notes, sep="\\n")
    Left out 'id': names or identifiers.
    Dropped 1 row of 5 for missing values: 1 in 'area'.
    'side' is a category with the baseline 'north'; its levels are 'north', 'south'.

    A formula chooses the columns, and transforms them.

    >>> blr.read_table(flats, formula="log(price) ~ log(area)").names
    ('intercept', 'log(area)')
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
    selection = Selection(table, decimal, codes, weights, formula)
    with repeating(table.warnings):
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
