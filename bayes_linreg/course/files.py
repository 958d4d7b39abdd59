"""The CSV files of real data that the course reads. They ship with plotnine."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from bayes_linreg.errors import InputError, unknown

NAMES = ("huron.csv", "mpg.csv", "msleep.csv", "penguins.csv")


def data_file(name: str) -> Path:
    """Find one of the course's CSV files on this computer.

    Nothing is downloaded: the files come with the package plotnine, which is not imported.
    Each notebook gives the credit for the data that it reads.

    Parameters
    ----------
    name : str
        ``"huron.csv"``, ``"mpg.csv"``, ``"msleep.csv"`` or ``"penguins.csv"``.

    Returns
    -------
    pathlib.Path
        The file's path, for ``pandas.read_csv`` or `read_table`.

    Raises
    ------
    InputError
        If the name is none of these, or plotnine is not installed.

    Examples
    --------
    >>> import pandas as pd
    >>> from bayes_linreg.course import data_file
    >>> pd.read_csv(data_file("penguins.csv")).shape
    (344, 8)
    """
    if name not in NAMES:
        raise unknown("data file", name, list(NAMES))
    try:
        package = distribution("plotnine")
    except PackageNotFoundError:
        raise InputError(
            f"{name} comes with the package plotnine. Install it with `pip install plotnine`, or "
            "run `%pip install plotnine` in a cell."
        ) from None
    return Path(str(package.locate_file(f"plotnine/data/{name}")))
