"""Leave out a table's constant columns, under the priors that cannot give them a weight."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bayes_linreg.arguments import is_plain
from bayes_linreg.data.columns import Columns, Scaling
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, Observations, is_pandas, read_only
from bayes_linreg.errors import listed

if TYPE_CHECKING:
    import pandas as pd

LEAST_ROWS = 3  # in two rows a column is constant by chance, and the fault is the lack of rows


def usable_columns(data: Dataset, prior: object, prior_sd: object, penalty: object) -> Dataset:
    """Return the data, less the constant columns that this prior would have to refuse.

    The weak prior divides by a column's sd, and under a flat one the posterior is improper. Any
    other prior gives such a column a weight. Arrays keep their columns, which go by position.
    """
    is_weak = isinstance(prior, str) and prior == "weak"
    is_flat = is_plain(prior_sd, penalty) and (prior_sd == np.inf or penalty == 0)
    is_table = data.columns.encode is not None
    if not (is_table and (is_weak or is_flat)) or data.n_rows < LEAST_ROWS:
        return data
    constant = data.column_sds() == 0
    if constant.all() or not constant.any():
        return data
    if not data.intercept:  # the first that is not zero stands in for the intercept
        constant[np.flatnonzero(constant & (data.X[0] != 0))[:1]] = False
    return _without(data, constant) if constant.any() else data


def _without(data: Dataset, constant: NDArray[np.bool_]) -> Dataset:
    left_out = {data.columns.labels[j]: data.X[0, j] for j in np.flatnonzero(constant)}
    note = f"Left out {listed(list(left_out))}: the same number in every row that is used."
    kept = np.flatnonzero(~constant)
    fewer = data._with(
        columns=_fewer_columns(data.columns, kept, left_out),
        _rows=Observations(read_only(data.X[:, kept]), data.y),
        notes=(*data.notes, note),
    )
    for cached in "factor", "centred":
        vars(fewer).pop(cached, None)
    return fewer


def _fewer_columns(columns: Columns, kept: NDArray[np.intp], left_out: dict[str, float]) -> Columns:
    assert columns.encode
    fewer = replace(
        columns,
        labels=tuple(columns.labels[j] for j in kept),
        inputs=tuple(name for name in columns.inputs if name not in left_out),
        encode=_FewerColumnsEncoder(columns.encode, kept, left_out),
    )
    if columns.scaling:
        scaling = Scaling(columns.scaling.shift[kept], columns.scaling.scale[kept])
        fewer = replace(fewer, scaling=scaling)
    if columns.magnitudes is not None:
        fewer = replace(fewer, magnitudes=columns.magnitudes[kept])
    return fewer


@dataclass(frozen=True, eq=False)
class _FewerColumnsEncoder:
    """Encodes new rows, which need not have the columns that were left out."""

    encode_all: Callable[[pd.DataFrame], Array]
    kept: NDArray[np.intp]
    left_out: dict[str, float]  # the value of each

    def __call__(self, frame: pd.DataFrame) -> Array:
        if is_pandas(frame):
            frame = frame.assign(**{k: v for k, v in self.left_out.items() if k not in frame})
        return self.encode_all(frame)[:, self.kept]
