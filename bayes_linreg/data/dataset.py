"""The data of one regression: validated once, then never changed."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_linreg.data.blocks import factor_dask, factor_stream, is_dask
from bayes_linreg.data.columns import Columns, Scaling, frame_names, in_order
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import (
    Array,
    Observations,
    flag,
    observations,
    read_only,
    vector,
    weights_of_rows,
)
from bayes_linreg.display import counted, warning
from bayes_linreg.errors import InputError, listed

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dataset:
    """X, with one observation a row, and y, as read-only float64 copies.

    X is the design matrix as it stands. `intercept=True` adds an unpenalised weight, which comes
    first in `names` and in every result, but is no column of `X`. With `row_weights` v, row i has
    variance σ²/vᵢ, and a row of weight 0 is dropped. `true_weights`, if you know them, are shown
    in plots. Of Dask arrays only the triangular factor is kept.
    """

    columns: Columns
    n_rows: int
    _rows: Observations | None  # None if only the factor was kept
    target: str = "y"
    notes: tuple[str, ...] = ()  # where the data came from, and what was decided in reading them
    warnings: tuple[str, ...] = ()  # what to read before trusting a fit to these data
    row_weights: Array | None = None
    row_numbers: NDArray | None = None  # of the rows as given, if some were dropped
    row_labels: pd.Series | None = None  # for a table: each given row's label, indexed by its line
    true_weights: Array | None = None
    # Made-up examples know how they were made.
    noise_sd: float | None = None
    prior_sd: float | None = None

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        intercept: bool = False,
        names: Sequence[Hashable] | None = None,
        *,
        row_weights: ArrayLike | None = None,
        true_weights: ArrayLike | Mapping[str, float] | None = None,
    ) -> None:
        intercept = flag(intercept, "intercept")
        if names is None:
            names = frame_names(X)
        if is_dask(X) or is_dask(y):
            self._keep_factor(factor_dask(X, y, row_weights, intercept), names)
        else:
            self._keep_rows(X, y, row_weights, intercept, names)
        if true_weights is not None:
            self._set(true_weights=read_only(self.weights(true_weights, "true_weights")))

    @classmethod
    def from_blocks(
        cls,
        pairs: Iterable[Sequence[ArrayLike]],
        intercept: bool = False,
        names: Sequence[Hashable] | None = None,
    ) -> Dataset:
        """Read (X, y) or (X, y, row_weights) blocks one at a time, and keep only their factor."""
        factor, names_in_blocks = factor_stream(pairs, flag(intercept, "intercept"))
        if names is None:
            names = names_in_blocks
        data = cls.__new__(cls)
        data._keep_factor(factor, names)
        return data

    @classmethod
    def empty(cls, n_columns: int) -> Dataset:
        """Make a Dataset with no rows and no intercept, whose posterior is the prior."""
        data = cls.__new__(cls)
        columns = Columns.of(None, n_columns, intercept=False)
        factor = Factor.empty(n_columns, intercept=False)
        data._set(columns=columns, n_rows=0, _rows=None, factor=factor)
        return data

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names

    @property
    def intercept(self) -> bool:
        return self.columns.intercept

    @property
    def has_rows(self) -> bool:
        return self._rows is not None

    def rows(self, purpose: str, remedy: str = "") -> Observations:
        """Return X and y, or raise an error that says that `purpose` needs them."""
        if self._rows is None:
            raise InputError(
                f"{purpose} needs the rows, but this Dataset came in blocks and kept only their "
                f"factor. {remedy or 'Build the Dataset from arrays in memory.'}"
            )
        return self._rows

    @property
    def X(self) -> Array:
        return self.rows("Reading X").X

    @property
    def y(self) -> Array:
        return self.rows("Reading y").y

    @cached_property
    def factor(self) -> Factor:
        return self.factor_of(None)

    def factor_of(self, rows: NDArray | None, intercept: bool | None = None) -> Factor:
        """Factor the rows with these numbers, or all of them."""
        if intercept is None:
            intercept = self.intercept
        factor = Factor.of(self.X, self.y, intercept, rows, self.row_weights)
        if self.columns.magnitudes is None:
            return factor
        lengths = np.append(self.columns.magnitudes, 0) * factor.total_weight**0.5
        return replace(factor, source_lengths=lengths)

    def factor_without(self, rows: NDArray | int) -> Factor:
        """Factor all the rows but those with these numbers."""
        return self.factor_of(np.delete(np.arange(self.n_rows), rows))

    @cached_property
    def centred(self) -> Factor:
        """The factor about the means, whether or not the model has an intercept."""
        if self.intercept:
            return self.factor
        self.rows("Scaling without an intercept")
        return self.factor_of(None, intercept=True)

    def subset(self, rows: NDArray) -> Dataset:
        """Return the rows with these numbers, under the same columns and scaling."""
        data = self._with(
            n_rows=len(rows),
            _rows=Observations(read_only(self.X[rows]), read_only(self.y[rows])),
            row_numbers=np.asarray(rows),
        )
        if self.row_weights is not None:
            data._set(row_weights=read_only(self.row_weights[rows]))
        if self.row_numbers is not None:
            data._set(row_numbers=self.row_numbers[rows])
        for cached in "factor", "centred":
            vars(data).pop(cached, None)
        return data

    def weights(self, values: ArrayLike | Mapping[str, float], what: str) -> Array:
        """Read one number for each of `names`, from an array, a dict or a Series."""
        weights = vector(in_order(values, self.names, what), what)
        if len(weights) != len(self.names):
            raise InputError(
                f"{what} has {len(weights)} values. Give one each for {listed(self.names)}."
            )
        return weights

    def row_weights_at(self, rows: slice | NDArray) -> Array:
        """Return the row weights of these rows, which are 1 if none were given."""
        if self.row_weights is None:
            return np.ones_like(self.y[rows])
        return self.row_weights[rows]

    def column_sds(self) -> Array:
        """Return the weighted sd (ddof=0) of each column of X, which is 0 for a constant one."""
        return self.centred.spreads[:-1]

    def standardized(self) -> Dataset:
        """Scale the columns to sd 1 (ddof=0), and centre them if there is an intercept.

        y and constant columns are left alone. The scaling is remembered, so `predict` and
        `update` still take rows in the original units.
        """
        if self.columns.scaling:
            return self
        sds = self.column_sds()
        shift = np.where(sds > 0, self.factor.x_mean, 0.0)
        scale = np.where(sds > 0, sds, 1.0)
        scaling = Scaling(shift, scale)
        factor = scaling.apply(self.factor)
        magnitudes = factor.lengths[:-1] / np.sqrt(factor.total_weight)
        data = self._with(
            columns=replace(self.columns, scaling=scaling, magnitudes=magnitudes),
            factor=factor,
            centred=scaling.apply(self.centred),
        )
        if self.has_rows:
            X = self.X - shift
            X /= scale  # in place, since X may be large
            data._set(_rows=Observations(read_only(X), self.y))
        if self.true_weights is not None:
            w = self.true_weights[self.columns.penalised]
            true_weights = w * scale
            if self.intercept:
                true_weights = np.append(self.true_weights[0] + w @ shift, true_weights)
            data._set(true_weights=read_only(true_weights))
        return data

    def __repr__(self) -> str:
        labels = self.columns.labels
        head = f"Dataset of {counted(self.n_rows, 'row')} and {counted(len(labels), 'column')}"
        if self.columns.scaling:
            head += ", standardised"
        head += f", with {'an' if self.intercept else 'no'} intercept: {listed(labels)}"
        return "\n".join([*map(warning, self.warnings), head, *self.notes])

    def _keep_rows(
        self,
        X: ArrayLike,
        y: ArrayLike,
        row_weights: ArrayLike | None,
        intercept: bool,
        names: Sequence[Hashable] | None,
    ) -> None:
        shape = getattr(X, "shape", ())
        if len(shape) == 2:
            require_size(*shape)  # before the copy is made
        rows = observations(X, y)
        if row_weights is not None:
            v = weights_of_rows(row_weights, y)
            if not v.all():
                kept = np.flatnonzero(v)
                note = f"Dropped {counted(len(v) - len(kept), 'row')} of weight 0."
                self._set(row_numbers=read_only(kept), notes=(note,))
                rows = Observations(rows.X[kept], rows.y[kept])
                v = v[kept]
            self._set(row_weights=read_only(v))
        n, d = rows.X.shape
        self._set_shape(n, d, intercept, names)
        self._set(_rows=Observations(read_only(rows.X), read_only(rows.y)))
        names_of_y = frame_names(y)
        if names_of_y:
            target = str(names_of_y[0])
            self._set(target=target, columns=replace(self.columns, target=target))

    def _keep_factor(self, factor: Factor, names: Sequence[Hashable] | None) -> None:
        self._set_shape(factor.n_rows, factor.n_columns, factor.intercept, names)
        self._set(_rows=None, factor=factor)

    def _set_shape(self, n: int, d: int, intercept: bool, names: Sequence[Hashable] | None) -> None:
        if n == 0:
            raise InputError("X and y have no rows, or none of positive weight. Give at least one.")
        if d == 0 and not intercept:
            raise InputError("X has no columns. Give at least one, or pass intercept=True.")
        require_size(n, d)
        self._set(n_rows=n, columns=Columns.of(names, d, intercept))

    def _set(self, **fields: object) -> None:
        """Set fields of a Dataset that is still being built. A frozen class refuses `=`."""
        vars(self).update(fields)

    def _with(self, **fields: object) -> Dataset:
        """Return a copy that differs in these fields, for the package's own constructors."""
        data = Dataset.__new__(Dataset)
        data._set(**vars(self) | fields)
        return data


def dataset(value: object, name: str = "data") -> Dataset:
    """Return the argument called `name`, after checking that it is a Dataset."""
    if not isinstance(value, Dataset):
        raise InputError(
            f"{name} must be a Dataset, not {type(value).__name__}. "
            "Make one with Dataset(X, y), read_table or example."
        )
    return value
