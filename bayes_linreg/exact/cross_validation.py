"""Choose the penalty by how well it predicts rows that the fit has not seen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import Factor, norms, product, row_blocks
from bayes_linreg.data.validation import Array, fraction, penalty_values, whole
from bayes_linreg.display import Result, Table, rows_to_show
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.lasso import largest_penalty, lasso_path
from bayes_linreg.exact.leave_one_out import RidgeHat, RowFits
from bayes_linreg.exact.row_space import row_space
from bayes_linreg.exact.spectrum import Spectrum, spectrum

METHODS = {
    "loo": "leave-one-out",
    "kfold": "K-fold cross-validation",
    "holdout": "a hold-out set",
    "gcv": "generalised cross-validation",
}
# As shares of the largest useful penalty: LassoCV's spacing, continued for one more decade.
LASSO_GRID = np.geomspace(1e-4, 1, 133)
# Two thresholds for 1 − hᵢᵢ under ML, which is found by a subtraction.
TOO_FEW_DIGITS = 1e-4  # below this we do not divide by it
PERHAPS_ZERO = 1e-8  # below this we test whether it is exactly 0
PRODUCT_SIZE = 120_000  # matrix products are quickest on blocks of about a megabyte

Path: TypeAlias = Callable[[Factor], Array]  # fits training rows: a row of weights a penalty


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """The error on held-out rows at each penalty, as `cross_validate` returns it.

    Attributes
    ----------
    method : str
        ``"loo"``, ``"kfold"``, ``"holdout"`` or ``"gcv"``.
    penalties : ndarray
        The penalties that were tried, in the order given. The next three follow that order.
    errors : ndarray
        The mean squared error over all held-out rows.
    standard_errors : ndarray
        The standard error of each of those means.
    effective_dof : ndarray
        The effective degrees of freedom of the fit to all rows, counting the intercept. For the
        lasso it is the number of weights that are not zero.
    folds : ndarray or None
        For ``"kfold"``, the number of each row's fold. For ``"holdout"``, 1 for each row that
        was held out and 0 for the others.
    estimator : str
        ``"ridge"``, or ``"lasso"``, whose penalties multiply ‖w‖₁.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("diabetes").standardized()
    >>> result = blr.cross_validate(data, [0.1, 1, 10, 100, 1000])
    >>> result.best, result.one_standard_error, result.at_edge
    (1.0, 100.0, False)
    """

    method: str
    penalties: Array
    errors: Array
    standard_errors: Array
    effective_dof: Array  # of the fit to all rows
    # The fold of each row; for a hold-out, 1 where it was held out; otherwise None.
    folds: Array | None
    estimator: str = "ridge"  # or "lasso", whose penalties multiply ‖w‖₁

    @property
    def best(self) -> float:
        """The penalty with the least error."""
        return float(self.penalties[self.errors.argmin()])

    @property
    def one_standard_error(self) -> float:
        """The largest penalty whose error is within one standard error of the least."""
        best = self.errors.argmin()
        limit = self.errors[best] + np.nan_to_num(self.standard_errors[best])
        return float(self.penalties[self.errors <= limit].max())

    @property
    def at_edge(self) -> bool:
        """Whether the best penalty is at an end of those tried, so that a better may lie beyond."""
        return self.best in (self.penalties.min(), self.penalties.max())

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that state the two choices, and say if the best is at the edge."""
        kind = "lasso penalties on ‖w‖₁" if self.estimator == "lasso" else "penalties"
        choices = (
            f"Of the {kind} tried ({len(self.penalties):,}), the best by {METHODS[self.method]} is "
            f"{self.best:.6g}; the largest within one standard error of it is "
            f"{self.one_standard_error:.6g}."
        )
        return choices, *self.caveats

    @property
    def caveats(self) -> tuple[str, ...]:
        """The notes that qualify the result, without the one that states it."""
        if not self.at_edge or self.best == 0:
            return ()
        side = "larger" if self.best > self.penalties.min() else "smaller"
        return (f"The best lies at the edge of the grid, so a {side} penalty may do better still.",)

    def table(self) -> Table:
        rows = rows_to_show(self.errors)
        columns = {
            "penalty": self.penalties[rows],
            "effective dof": self.effective_dof[rows],
            "error": self.errors[rows],
            "std. error": self.standard_errors[rows],
        }
        title = (
            f"Mean squared error of {self.estimator} at {len(rows)} of {len(self.errors)} penalties"
        )
        return Table(columns, title, self.notes)


class MeanEstimate(NamedTuple):
    """A mean squared error for each penalty, with its standard error."""

    mean: Array
    standard_error: Array


@takes_dataset
def cross_validate(
    data: Dataset,
    penalties: ArrayLike | None = None,
    method: str = "loo",
    *,
    folds: int | ArrayLike = 5,
    holdout_fraction: float = 0.2,
    seed: int = 0,
    estimator: str = "ridge",
) -> CrossValidation:
    r"""Score each penalty by how well its fit predicts rows that it has not seen.

    For ridge, leave-one-out needs only the one fit to all rows. With that fit's residuals r and
    hat matrix H, its error is exactly

    .. math:: \frac1n \sum_i \left(\frac{r_i}{1 - H_{ii}}\right)^2.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    penalties : array_like, optional
        The penalties to try. The default for ridge is 100 values, from a thousandth of the least
        eigenvalue of XᵀX to a thousand times the greatest. For the lasso it runs down four
        decades from the penalty that sets every weight to zero.
    method : {"loo", "kfold", "holdout", "gcv"}, default "loo"
        Leave out each row in turn, each fold in turn, or one random share of the rows. ``"gcv"``
        is generalised cross-validation, n‖y − Xw‖²/(n − dof)², which alone also serves data that
        came in blocks.
    folds : int or array_like, default 5
        For ``"kfold"``: the number of shuffled folds, or a label for each row in order. Labels
        keep a group of rows, such as one patient's, in one fold.
    holdout_fraction : float, default 0.2
        For ``"holdout"``: the share of the rows to hold out.
    seed : int, default 0
        The seed that assigns rows to the folds or to the holdout.
    estimator : {"ridge", "lasso"}, default "ridge"
        What to fit. The lasso needs ``"kfold"`` or ``"holdout"``.

    Returns
    -------
    CrossValidation
        The ``errors`` at the ``penalties``, with the ``best`` of them, and the more cautious
        choice ``one_standard_error``.

    Raises
    ------
    InputError
        If there are fewer than two rows, more folds than rows, or options that do not go together.

    See Also
    --------
    fit : With ``select=``, choose the penalty and fit in one call.
    maximize_evidence : Choose the penalty by the evidence.
    plot_validation : Draw the result.

    Notes
    -----
    The intercept is refitted in each fold. A standardisation is not: it is part of the data, so
    the held-out rows have influenced it. A row of weight v counts v times its squared error.

    Ridge uses the same λ in every fold. The lasso's penalty is scaled by each fold's share of the
    rows, as in glmnet and scikit-learn.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("diabetes").standardized()
    >>> result = blr.cross_validate(data, [1, 100, 10_000])
    >>> result.errors.round().tolist()
    [3000.0, 3030.0, 5348.0]
    >>> result.best
    1.0
    """
    _check_options(dataset(data), method, folds, estimator)
    rng = np.random.default_rng(whole(seed, "seed", least=0))
    svd = spectrum(data.factor)

    if penalties is not None:
        grid = penalty_values(penalties, "penalties").reshape(-1)
    elif estimator == "lasso":
        grid = (largest_penalty(data.factor) or 1.0) * LASSO_GRID
    else:
        grid = svd.penalty_grid()

    if estimator == "lasso":
        path = partial(_lasso_path, grid, data.factor.total_weight)
        slopes = path(data.factor)[:, data.columns.penalised]
        dof = np.count_nonzero(slopes, axis=1)
    else:
        path = partial(_ridge_path, grid)
        dof = svd.shrinkage(grid).sum(axis=1)
    dof = dof + float(data.intercept)

    labels = None
    if method == "loo":
        errors = _leave_one_out(data, svd, grid)
    elif method == "gcv":
        errors = _generalized(data.factor, svd, grid)
    elif method == "kfold":
        labels = _fold_numbers(folds, data.n_rows, rng)
        errors = _k_fold(data, labels, path)
    else:
        size = round(fraction(holdout_fraction, "holdout_fraction") * data.n_rows)
        held = rng.permutation(data.n_rows) < np.clip(size, 1, data.n_rows - 1)
        labels = held.astype(int)
        errors = _hold_out(data, held, path)
    return CrossValidation(method, grid, errors.mean, errors.standard_error, dof, labels, estimator)


def _check_options(data: Dataset, method: object, folds: object, estimator: object) -> None:
    if not isinstance(method, str) or method not in METHODS:
        raise unknown("method", method, list(METHODS))
    if data.n_rows < 2:
        raise InputError("Cross-validation needs at least 2 rows, and the data have 1.")
    if method != "kfold" and not np.isscalar(folds):
        raise InputError(f'Labels in folds would be ignored by {method!r}. Choose "kfold".')
    if not isinstance(estimator, str) or estimator not in ("ridge", "lasso"):
        raise unknown("estimator", estimator, ["ridge", "lasso"])
    if estimator == "lasso" and method not in ("kfold", "holdout"):
        raise InputError(f'The lasso has no formula for {method!r}. Choose "kfold" or "holdout".')
    if method != "gcv":
        data.rows(f"Choosing by {METHODS[method]}", 'Choose "gcv", which does not.')


def _ridge_path(penalties: Array, training: Factor) -> Array:
    return training.with_intercept(spectrum(training).ridge_path(penalties))


def _lasso_path(penalties: Array, total_weight: float, training: Factor) -> Array:
    """Fit the lasso with the same penalty for each row as in the whole data, as glmnet does."""
    return lasso_path(training, penalties * training.total_weight / total_weight)


def _leave_one_out(data: Dataset, svd: Spectrum, penalties: Array) -> MeanEstimate:
    """Average the squares of rᵢ/(1 − hᵢᵢ) over the rows.

    Rows whose leverage under ML is nearly 1 need more care. Where it is exactly 1, as for a
    category's only member, λ cancels from the ratio. The others are refitted.
    """
    squares = RunningMean()
    under_ml = np.zeros(data.n_rows)  # 1 − hᵢᵢ
    if svd.space.rank == data.factor.free_rows:
        fitted_exactly = np.arange(data.n_rows)
    else:
        hat = RidgeHat(svd.one_minus_shrinkage(penalties), svd.projections)
        intercept_leverage = data.intercept / data.factor.total_weight
        for block, terms in _rows_of_u(data, data.factor, svd, len(penalties)):
            fits, under_ml[block] = hat.fits(terms, intercept_leverage * data.row_weights_at(block))
            squares.add(_squared_errors(fits, under_ml[block] >= TOO_FEW_DIGITS))
        fitted_exactly = _each_adding_to_rank(data, svd, np.flatnonzero(under_ml < PERHAPS_ZERO))

    if len(fitted_exactly):
        hat = RidgeHat(_relative_complements(svd, penalties), svd.projections)
        for _, terms in _rows_of_u(data.subset(fitted_exactly), data.factor, svd, len(penalties)):
            fits = hat.fits_where_ml_is_exact(terms[:, :-1])
            squares.add((fits.residuals / fits.one_minus_leverage) ** 2)

    refitted = np.setdiff1d(np.flatnonzero(under_ml < TOO_FEW_DIGITS), fitted_exactly)
    if len(refitted):
        parts = [data.factor_of(row) for row in refitted[:, None]]
        rest = data.factor_without(refitted)
        squares.add(_held_out_squares(parts, rest, partial(_ridge_path, penalties)))
    return squares.result()


def _rows_of_u(
    data: Dataset, factor: Factor, svd: Spectrum, n_penalties: int
) -> Iterator[tuple[slice, Array]]:
    """Yield blocks of rows of U, with ML's residual as a last column, under the fit to `factor`."""
    to_u = svd.V / svd.singular
    ml_weights = to_u @ svd.projections
    to_terms = np.column_stack([to_u, -ml_weights])
    for block in row_blocks(data.n_rows, max(factor.n_columns, n_penalties), PRODUCT_SIZE):
        terms = product(data.X[block] - factor.x_mean, to_terms)
        terms[:, -1] += data.y[block] - factor.y_mean
        if data.row_weights is not None:
            terms *= np.sqrt(data.row_weights[block])[:, None]
        yield block, terms


def _squared_errors(fits: RowFits, usable: NDArray[np.bool_]) -> Array:
    """Return (rᵢ/(1 − hᵢᵢ))² for the usable rows. It works in place, which is quicker."""
    errors, divisors = fits
    if not usable.all():
        errors = errors[usable]
        divisors = divisors[usable]
    errors /= divisors
    return np.square(errors, out=errors)


def _each_adding_to_rank(data: Dataset, svd: Spectrum, rows: NDArray) -> NDArray:
    """Return the rows if each adds 1 to the rank, or else none. A mere outlier does not."""
    if 0 < len(rows) < data.n_rows:
        rank_without = row_space(data.factor_without(rows)).rank
        if rank_without + len(rows) == svd.space.rank:
            return rows
    return rows[:0]


def _relative_complements(svd: Spectrum, penalties: Array) -> Array:
    """Return λ/(e + λ) over its largest value, which has a limit at λ = 0.

    It serves where ML fits exactly, because the common factor then cancels.
    """
    roots = np.hypot(svd.singular, np.sqrt(penalties)[:, None])
    return (roots.min(axis=1, keepdims=True) / roots) ** 2


def _generalized(factor: Factor, svd: Spectrum, penalties: Array) -> MeanEstimate:
    """Compute GCV, n‖y − Xw‖² / (n − dof)²: leave-one-out with every leverage set to their mean.

    It needs no rows, so its standard error is that of a mean of n squared Gaussians.
    """
    ml_dof = factor.free_rows - svd.space.rank
    if ml_dof:
        complements = svd.one_minus_shrinkage(penalties)
        ml_rss = svd.space.residual**2
    else:
        complements = _relative_complements(svd, penalties)
        ml_rss = 0.0
    rss = ml_rss + complements**2 @ svd.projections**2
    errors = factor.n_rows * rss / (ml_dof + complements.sum(axis=1)) ** 2
    return MeanEstimate(errors, errors * np.sqrt(2 / factor.n_rows))


def _fold_numbers(folds: int | ArrayLike, n: int, rng: np.random.Generator) -> NDArray:
    """Give each of n rows the number of its fold, from 0 up."""
    if np.isscalar(folds) or folds is None:
        count = whole(folds, "folds", least=2)
        if count > n:
            raise InputError(f"folds is {count}, but there are only {n} rows. Use at most {n}.")
        return rng.permutation(n) % count

    import pandas as pd

    given = np.asarray(folds, dtype=None if hasattr(folds, "dtype") else object)
    if given.shape != (n,) or not pd.api.types.is_hashable(given[0]):
        raise InputError(f"folds has shape {given.shape}. Give one label for each of {n} rows.")
    labels, levels = pd.factorize(given)
    if labels.min() < 0:
        raise InputError(
            f"folds has no label in row {labels.argmin()} (counting from 0). Give one."
        )
    if len(levels) < 2:
        raise InputError("folds has one label for all rows. Use at least two different labels.")
    return labels


def _k_fold(data: Dataset, labels: NDArray, path: Path) -> MeanEstimate:
    """Score the folds from their factors, so that each row is factored once, whatever the grid.

    The standard error comes from the differences between the folds.
    """
    sizes = np.bincount(labels)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    parts = [data.factor_of(rows) for rows in members]
    no_rows = Factor.empty(data.X.shape[1], data.intercept)
    by_fold = _held_out_squares(parts, no_rows, path) / sizes[:, None]
    shares = sizes / data.n_rows
    errors = shares @ by_fold
    sd_of_folds = norms(np.sqrt(shares)[:, None] * (by_fold - errors))
    return MeanEstimate(errors, sd_of_folds / np.sqrt(len(sizes) - 1))


def _held_out_squares(parts: Sequence[Factor], rest: Factor, path: Path) -> Array:
    """Sum each part's squared errors under a fit to the other parts and `rest`, a row a part."""
    if len(parts) == 1:
        residuals = parts[0].residuals(path(rest))
        return np.sum(residuals**2, axis=1)[None]
    # Halving shares the merges between folds: K log K of them, not K².
    left = parts[: len(parts) // 2]
    right = parts[len(parts) // 2 :]
    of_left = _held_out_squares(left, reduce(Factor.merge, right, rest), path)
    of_right = _held_out_squares(right, reduce(Factor.merge, left, rest), path)
    return np.vstack([of_left, of_right])


def _hold_out(data: Dataset, held: NDArray[np.bool_], path: Path) -> MeanEstimate:
    """Average the squared errors of the held rows, under a fit to the others."""
    training = data.factor_of(np.flatnonzero(~held))
    w = path(training)[:, data.columns.penalised]
    tested = np.flatnonzero(held)
    squares = RunningMean()
    for block in row_blocks(len(tested), max(w.shape)):
        rows = tested[block]
        X = data.X[rows] - training.x_mean
        y = data.y[rows] - training.y_mean
        errors = y[:, None] - product(X, w.T)
        squares.add(data.row_weights_at(rows)[:, None] * errors**2)
    return squares.result()


class RunningMean:
    """The column means of rows that arrive in blocks, with their standard errors."""

    def __init__(self) -> None:
        self.counts: list[int] = []
        self.means: list[Array] = []
        self.deviation_norms: list[Array] = []

    def add(self, block: Array) -> None:
        """Take in more rows. The block is overwritten."""
        if not len(block):
            return
        mean = product(np.ones((1, len(block))), block)[0] / len(block)
        block -= mean
        self.counts.append(len(block))
        self.means.append(mean)
        self.deviation_norms.append(norms(block))

    def result(self) -> MeanEstimate:
        n = sum(self.counts)
        mean = np.average(self.means, axis=0, weights=self.counts)
        if n == 1:
            return MeanEstimate(mean, np.full_like(mean, np.nan))
        between_blocks = np.sqrt(self.counts)[:, None] * (self.means - mean)
        deviation_norm = norms(np.vstack([*self.deviation_norms, between_blocks]))
        return MeanEstimate(mean, deviation_norm / np.sqrt(n * (n - 1)))
