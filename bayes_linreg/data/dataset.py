"""The data of one regression: validated once, then never changed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayes_linreg.data.blocks import factor_dask, factor_stream, is_dask
from bayes_linreg.data.columns import Columns, Scaling, frame_names
from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import EPS, Array, flag, observations, read_only
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, listed


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dataset:
    """X, with one observation a row, and y, as read-only float64 copies.

    X is the design matrix as it stands. `intercept=True` adds an unpenalised weight, which comes
    first in `names` and in every result, but is no column of `X`. Of Dask arrays only the
    triangular factor is kept.
    """

    columns: Columns
    n_rows: int
    _rows: tuple[Array, Array] | None
    target: str = "y"
    notes: tuple[str, ...] = ()  # where the data came from, and what was decided in reading them
    # Made-up examples know how they were made.
    true_weights: Array | None = None
    noise_sd: float | None = None
    prior_sd: float | None = None

    def __init__(
        self, X: Any, y: Any, intercept: bool = False, names: Sequence[str] | None = None
    ) -> None:
        intercept = flag(intercept, "intercept")
        names = frame_names(X) if names is None else names
        if is_dask(X) or is_dask(y):
            self._keep_factor(factor_dask(X, y, intercept), names)
            return
        if len(shape := getattr(X, "shape", ())) == 2:
            require_size(*shape)  # before the copy is made
        if target := frame_names(y):
            vars(self).update(target=str(target[0]))
        X, y = observations(X, y)
        self._describe(len(X), X.shape[1], intercept, names)
        vars(self).update(_rows=(read_only(X), read_only(y)))

    @classmethod
    def from_blocks(
        cls, pairs: Iterable[Any], intercept: bool = False, names: Sequence[str] | None = None
    ) -> Dataset:
        """Read (X, y) blocks one at a time, and keep only their triangular factor."""
        factor, found = factor_stream(pairs, flag(intercept, "intercept"))
        data = cls.__new__(cls)
        data._keep_factor(factor, found if names is None else names)
        return data

    def _keep_factor(self, factor: Factor, names: Sequence[str] | None) -> None:
        self._describe(factor.n_rows, factor.n_columns, factor.intercept, names)
        vars(self).update(_rows=None, factor=factor)

    def _describe(self, n: int, d: int, intercept: bool, names: Sequence[str] | None) -> None:
        if n == 0:
            raise InputError("X and y have no rows. Give at least one.")
        if d == 0 and not intercept:
            raise InputError("X has no columns. Give at least one, or pass intercept=True.")
        require_size(n, d)
        vars(self).update(n_rows=n, columns=Columns.of(names, d, intercept))

    def _with(self, **fields: Any) -> Dataset:
        """A copy that differs in these fields, for the package's own constructors."""
        data = Dataset.__new__(Dataset)
        vars(data).update(vars(self), **fields)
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

    def rows(self, purpose: str, remedy: str = "") -> tuple[Array, Array]:
        """X and y, or an error that says that `purpose` needs them."""
        if self._rows is None:
            raise InputError(
                f"{purpose} needs the rows, but this Dataset came in blocks and kept only their "
                f"factor. {remedy or 'Build the Dataset from arrays in memory.'}"
            )
        return self._rows

    @property
    def X(self) -> Array:
        return self.rows("Reading X")[0]

    @property
    def y(self) -> Array:
        return self.rows("Reading y")[1]

    @cached_property
    def factor(self) -> Factor:
        return Factor.of(self.X, self.y, self.intercept)

    def column_sds(self) -> Array:
        """The sd (ddof=0) of each column of X; exactly zero for a constant one."""
        centred = self.factor
        if not self.intercept:
            centred = Factor.of(*self.rows("Scaling without an intercept"), intercept=True)
        lengths = norms(centred.R)
        varies = lengths > 4 * EPS * centred.lengths[:-1]  # 0.1 + 0.2 beside 0.3 does not
        return np.where(varies, lengths / np.sqrt(self.n_rows), 0.0)

    def standardized(self) -> Dataset:
        """Columns scaled to sd 1 (ddof=0), and centred if there is an intercept.

        y and constant columns are left alone. The scaling is remembered, so `predict` and
        `update` still take rows in the original units.
        """
        if self.columns.scaling:
            return self
        sds = self.column_sds()
        shift = np.where(sds > 0, self.factor.x_mean, 0.0)
        scaling = Scaling(shift, np.where(sds > 0, sds, 1.0))
        rows, truth = self._rows, self.true_weights
        if rows is not None:
            X = rows[0] - shift
            X /= scaling.scale
            rows = read_only(X), rows[1]
        if truth is not None:
            w = truth[int(self.intercept) :]
            level = [truth[0] + w @ shift] if self.intercept else []
            truth = read_only(np.concatenate([level, w * scaling.scale]))
        columns, factor = replace(self.columns, scaling=scaling), scaling.apply(self.factor)
        return self._with(columns=columns, factor=factor, _rows=rows, true_weights=truth)

    def __repr__(self) -> str:
        labels = self.columns.labels
        head = (
            f"Dataset of {counted(self.n_rows, 'row')} and {counted(len(labels), 'column')}"
            f"{', standardised' if self.columns.scaling else ''}, "
            f"{'with an' if self.intercept else 'with no'} intercept: {listed(labels)}"
        )
        return "\n".join([head, *self.notes])


def dataset(value: Any, name: str = "data") -> Dataset:
    if not isinstance(value, Dataset):
        raise InputError(
            f"{name} must be a Dataset, not {type(value).__name__}. "
            "Make one with Dataset(X, y), read_table or example."
        )
    return value
