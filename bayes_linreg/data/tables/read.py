"""A file or a DataFrame as a Dataset."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

import pandas as pd

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.errors import InputError, unknown


def read_table(
    source: str | PathLike[str] | pd.DataFrame,
    target: str | int | None = None,
    *,
    formula: str | None = None,
    intercept: bool = True,
    decimal: str | None = None,
    header: bool = True,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a clean CSV file or a DataFrame of numbers."""
    if formula or decimal or sheet or not header:
        raise InputError("Only clean tables of numbers can be read so far.")
    if not isinstance(source, pd.DataFrame):
        try:
            with Path(source).open(encoding=encoding or "utf-8") as file:
                source = pd.read_csv(file, float_precision="round_trip")
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {str(source)!r}: {error}") from error
    frame = source.rename(columns=str)
    if target not in frame:
        raise unknown("target", target, list(frame))
    return Dataset(frame.drop(columns=target), frame[target], intercept)._with(target=target)
