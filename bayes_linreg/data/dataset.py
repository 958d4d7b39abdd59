"""The data of one regression: validated once, then never changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from inspect import signature
from typing import TYPE_CHECKING, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_linreg import textbook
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

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dataset:
    """The data of one regression: a design matrix X, with one observation a row, and y.

    Nearly every function of the package takes a Dataset. It checks its input once and keeps
    read-only float64 copies. X is used as it stands: nothing is added or rescaled unless you ask.

    Parameters
    ----------
    X : array_like of shape (n, d) or (n,)
        The columns, as a list, an array, a DataFrame or a Dask array. A vector is one column.
        Of a Dask array only the triangular factor is kept, as in `Dataset.from_blocks`.
    y : array_like of shape (n,)
        The values to explain. If X and y both come from pandas, they must have the same index.
    intercept : bool, default False
        Whether to add an intercept. It has a flat prior, so it is never penalised. It comes
        first in ``names`` and in every result, but it is not a column of ``X``.
    names : sequence of str, optional
        A name for each column. The default is a DataFrame's own names, or x1, x2 and so on.
        A repeated name ``a`` becomes ``a (2)``.
    row_weights : array_like of shape (n,), optional
        A row of weight v has the noise variance σ²/v. A row of weight 0 is dropped.
    true_weights : array_like or dict, optional
        The weights that made the data, if you know them. Plots then show them.

    Attributes
    ----------
    n_rows : int
        The number of rows.
    target : str
        The name of y.
    row_weights : ndarray or None
        The weight of each row that was kept.
    true_weights : ndarray or None
        The true value of each of ``names``, if it is known.
    noise_sd : float or None
        The σ with which a made-up `example` was made.
    prior_sd : float or None
        The s that goes with a made-up `example`.
    notes : tuple of str
        Where the data came from, and what was decided in reading them.
    warnings : tuple of str
        What to read before trusting a fit to these data.
    columns : Columns
        The columns' names and any scaling, by which new rows are read.

    Raises
    ------
    InputError
        If a value is missing, infinite or not a number, or if the shapes disagree. The message
        names the row and the column.

    See Also
    --------
    read_table : Make a Dataset from a file or a DataFrame, with categories and formulas.
    example : Data to try things on.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> data
    Dataset of 5 rows and 1 column, with an intercept: 'x'
    >>> data.names
    ('intercept', 'x')
    >>> data.X.shape
    (5, 1)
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
        """Read data that are larger than memory, one block of rows at a time.

        Only the triangular factor of [X y] is kept, whose size does not grow with the rows. That is
        all that ML, ridge, the lasso and the posterior need. Whatever needs the rows themselves,
        such as leave-one-out, raises an `InputError` that says so.

        Parameters
        ----------
        pairs : iterable of tuple
            The blocks, each ``(X, y)`` or ``(X, y, row_weights)``, all with the same columns.
            It is read once, so it may be a generator.
        intercept : bool, default False
            Whether to add an intercept with a flat prior.
        names : sequence of str, optional
            A name for each column. The default is the blocks' own names, or x1, x2 and so on.

        Returns
        -------
        Dataset
            Its ``has_rows`` is false.

        Raises
        ------
        InputError
            If a block has a bad value, or other columns than the blocks before it.

        Examples
        --------
        >>> import numpy as np
        >>> import bayes_linreg as blr
        >>> rng = np.random.default_rng(0)
        >>> blocks = (rng.normal(size=(1000, 2)) for _ in range(20))
        >>> data = blr.Dataset.from_blocks((X, X @ [1, 2]) for X in blocks)
        >>> data.n_rows, blr.ridge(data, 1.0).round(3).tolist()
        (20000, [1.0, 2.0])
        """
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
        """The names of the weights, any intercept first. Every result follows their order."""
        return self.columns.names

    @property
    def intercept(self) -> bool:
        """Whether the model has an intercept, beside the columns of ``X``."""
        return self.columns.intercept

    @property
    def has_rows(self) -> bool:
        """Whether ``X`` and ``y`` were kept. They are not for blocks or Dask arrays."""
        return self._rows is not None

    def rows(self, purpose: str, remedy: str = "") -> Observations:
        """Return X and y, or explain why they are not there.

        Parameters
        ----------
        purpose : str
            What needs the rows. The error's message begins with it.
        remedy : str, optional
            What to do instead. The message ends with it.

        Returns
        -------
        X : ndarray of shape (n, d)
            The design matrix.
        y : ndarray of shape (n,)
            The values to explain.

        Raises
        ------
        InputError
            If the data came in blocks, so that only their factor was kept.
        """
        if self._rows is None:
            raise InputError(
                f"{purpose} needs the rows, but this Dataset came in blocks and kept only their "
                f"factor. {remedy or 'Build the Dataset from arrays in memory.'}"
            )
        return self._rows

    @property
    def X(self) -> Array:
        """The design matrix, of shape (n, d). It has no column for the intercept."""
        return self.rows("Reading X").X

    @property
    def y(self) -> Array:
        """The values to explain, of shape (n,)."""
        return self.rows("Reading y").y

    @cached_property
    def factor(self) -> Factor:
        """The triangular factor of [X y], from which every closed form is computed."""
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

    def subset(self, rows: ArrayLike) -> Dataset:
        """Select some of the rows, under the same columns and scaling.

        Parameters
        ----------
        rows : array_like of int or of bool
            The rows' positions, counting from 0, or a mask with one entry for each row.

        Returns
        -------
        Dataset
            A standardised Dataset is not standardised again.

        Raises
        ------
        InputError
            If ``rows`` does not select rows of these data, or if the data came in blocks.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7])
        >>> data.subset([0, 4]).y.tolist()
        [1.0, 7.0]
        >>> data.subset(data.y > 2).n_rows
        3
        """
        rows = self._positions(rows)
        data = self._with(
            n_rows=len(rows),
            _rows=Observations(read_only(self.X[rows]), read_only(self.y[rows])),
            row_numbers=rows,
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
        """Compute the sd of each column of X, with ddof=0 and any row weights.

        Returns
        -------
        ndarray of shape (d,)
            It is 0 for a constant column.
        """
        return self.centred.spreads[:-1]

    def standardized(self) -> Dataset:
        """Scale each column to sd 1, and centre it if there is an intercept.

        One prior sd for all the weights makes sense only if the columns are on one scale. The sds
        use ddof=0. The values of y, and constant columns, are left alone.

        Returns
        -------
        Dataset
            Its weights, and any prior on them, are for the standardised columns. It remembers the
            scaling, so ``predict`` and ``update`` still take rows in the original units.

        Notes
        -----
        To put a weight, its sd or its interval in the original units, divide it by the sd of its
        column. The intercept is the fit's height at the columns' means.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([10, 10, 30, 30], [1, 3, 2, 5], intercept=True)
        >>> data.standardized().X.ravel().round(3).tolist()
        [-1.0, -1.0, 1.0, 1.0]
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

    def _positions(self, rows: ArrayLike) -> NDArray:
        """Turn a mask, or positions that may count from the end, into positions from 0."""
        try:
            positions = np.arange(self.n_rows)[rows]  # type: ignore[index]
        except (IndexError, ValueError) as error:
            raise InputError(
                f"rows must be positions from 0 to {self.n_rows - 1}, or a mask of "
                f"{self.n_rows} booleans."
            ) from error
        return positions.reshape(-1)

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


def takes_dataset(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Explain a call that gives X and y where `function` takes a Dataset.

    Python would refuse `ridge(X, y, 1.0)` for its number of arguments before the function could
    look at them, so this looks first.
    """
    parameters = list(signature(function).parameters.values())
    position = [p.annotation in (Dataset, "Dataset") for p in parameters].index(True)
    name = function.__name__
    message = (
        f"In {name}, {parameters[position].name} must be a Dataset, which holds both X and y. "
        "Pass Dataset(X, y) in their place, or make one with read_table or example."
    )
    if hasattr(textbook, name):
        message += f" For the formula on plain arrays, call textbook.{name}(X, ...)."

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        in_its_place = args[position] if len(args) > position else None
        if (
            "X" in kwargs
            or isinstance(in_its_place, list | tuple)
            or hasattr(in_its_place, "shape")
        ):
            raise InputError(message)
        return function(*args, **kwargs)

    return checked
