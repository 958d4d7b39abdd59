"""A warning about rows that lie far from the rest and move the fit: codes, totals, typing slips.

Rows are far if a wide gap separates them from the others, in a column or in the residuals. A gap is
seen however many rows lie beyond it, so they cannot mask one another, and the long tail of a
skewed column seldom has one. A few rows need no gap, if their studentised residuals are too large
for Gaussian noise. Whether they move the fit is judged by fitting without them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import fdtrc, stdtr

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.row_space import row_space

GAP = 5  # far rows lie this many times as far from the median as any other row
HUGE_GAP = 20  # a gap that needs no test, in a column that has no long tail
INNER_SHARE = 0.6  # a gap counts only if this share of the rows lies within it
SHORT_TAILED = 12  # a range under this many median deviations; Gaussian data give about 8
TRIMMED_SHARE = 0.8  # of the rows, which a trimmed fit keeps
SIGNIFICANCE = 1e-3  # of Chow's test, and of the test of the largest studentised residual
MOST_STUDENTISED = 3  # so many rows are set aside in turn, in case they mask one another
NOISE_INFLATION = 0.5  # rows matter if they raise the noise variance by this share
LEAST_ROWS = 5  # with fewer, no row can be called far from the rest
ROUNDING = 1e-9  # residuals below this share of y count as an exact fit
FULL_LEVERAGE = 1e-6  # a leverage this near to 1 may be 1 but for rounding
# A large table is first screened on a random sample, and on the rows that it predicts worst.
SAMPLE_ROWS = 1_000
WORST_ROWS = 100
MOST_COLUMNS = 200  # of wider data, only those with the largest values are examined

RowNumbers = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class FarRows:
    """Rows that lie far from the rest in one way."""

    where: Mask
    column: str | None = None  # None for rows that are far only from the fitted values
    values: Array | None = None  # that column, in its own units
    certain: bool = False  # whether they are reported without a test of the fit


def warnings_about(data: Dataset) -> Iterator[str]:
    """Yield all that may be wrong with the data, whatever the prior. Nothing is done until then."""
    yield from data.warnings
    yield from outlier_warnings(data)


def outlier_warnings(data: Dataset) -> list[str]:
    """Return one warning that names the rows and the remedy, or none."""
    if not data.has_rows or data.n_rows < LEAST_ROWS:
        return []
    if data.n_rows > 10 * SAMPLE_ROWS and not _outliers(data, _screening_rows(data)):
        return []
    found = _outliers(data, np.arange(data.n_rows))
    return [_message(data, found)] if found else []


def _screening_rows(data: Dataset) -> RowNumbers:
    """Choose a random sample, and the rows that a fit to it predicts worst, in one pass over X."""
    sample = np.random.default_rng(0).choice(data.n_rows, SAMPLE_ROWS, replace=False)
    errors = _errors(data, data.factor_of(sample), slice(None))
    worse = np.flatnonzero(errors > errors[sample].max())
    return np.union1d(sample, worse[np.argsort(errors[worse])[-WORST_ROWS:]])


def _outliers(data: Dataset, rows: RowNumbers) -> list[FarRows]:
    """Find the far ones among these rows, and keep those that are certain or move the fit."""
    suspects = list(_far_in_columns(data, rows))
    rest = np.ones(len(rows), bool)
    for far in suspects:
        rest &= ~far.where
    if data.X.shape[1] > MOST_COLUMNS or rest.sum() < len(data.names) + 2:
        return [far for far in suspects if far.certain]

    off_the_fit = _far_in_residuals(data, rows, rest)
    if not off_the_fit.any():
        off_the_fit = _large_studentised_residuals(data, rows, rest)
    if off_the_fit.any():
        suspects.append(FarRows(off_the_fit))
        rest &= ~off_the_fit
    if not suspects:
        return []
    without = data.factor_of(rows[rest])
    return [
        far
        for far in suspects
        if far.certain or _moves_the_fit(without, data.factor_of(rows[far.where]))
    ]


def _far_in_columns(data: Dataset, rows: RowNumbers) -> Iterator[FarRows]:
    # A row of little weight may lie further out and still do no harm.
    root_weights = np.sqrt(data.row_weights_at(rows))
    discount = np.minimum(root_weights / np.median(root_weights), 1)
    for name, values in _columns_as_given(data, rows):
        far = _far_in_column(name, values, discount)
        if far:
            yield far


def _columns_as_given(data: Dataset, rows: RowNumbers) -> Iterator[tuple[str, Array]]:
    """Yield the name and the values of y and of each column, in their original units."""
    yield data.target, data.y[rows]
    places = np.arange(data.X.shape[1])
    if len(places) > MOST_COLUMNS:
        largest_values = np.maximum(-data.X.min(axis=0), data.X.max(axis=0))
        places = np.argsort(-largest_values)[:MOST_COLUMNS]
    scaling = data.columns.scaling
    for j in places:
        values = data.X[rows, j]
        if scaling:
            # Rounding to 13 figures makes a code such as −200 whole again.
            values = values * scaling.scale[j] + scaling.shift[j]
            exponent = int(np.log10(np.abs(values).max() + 1e-200))  # the column may be all zeros
            values = np.round(values, 12 - exponent)
        yield data.columns.labels[j], values


def _far_in_column(name: str, values: Array, discount: Array) -> FarRows | None:
    distances = np.abs(values - np.median(values)) * discount
    where = _beyond_gap(distances)
    has_weight = discount > 0.1  # a hundredth of the median row's weight
    unmistakable = has_weight & (_is_total(values) | _is_negative_code(values))
    if unmistakable.any():
        return FarRows(where | unmistakable, name, values, certain=True)
    if not where.any():
        return None
    rest = values[~where]
    short_tailed = np.ptp(rest) < SHORT_TAILED * np.median(np.abs(rest - np.median(rest)))
    huge = len(rest) >= 8 and distances[where].min() > HUGE_GAP * distances[~where].max()
    certain = bool((short_tailed and huge) or _codes(values, where))
    return FarRows(where, name, values, certain)


def _beyond_gap(distances: Array, gap: float = GAP) -> Mask:
    """Mark the rows beyond the first wide gap that has most rows within it."""
    # Zeros are not counted, or the ones of an indicator would all be far.
    ordered = np.sort(distances[distances > 0])
    n_inner = max(2, int(INNER_SHARE * len(ordered)))
    outer = ordered[n_inner - 1 :]
    before_gap = outer[:-1][outer[1:] > gap * outer[:-1]]
    return distances > before_gap.min(initial=np.inf)


def _is_total(values: Array) -> Mask:
    """Mark a row that holds the sum of the others, to four figures, and is far the largest."""
    sizes = np.abs(values)
    second, largest = np.partition(sizes, -2)[-2:]
    if largest > 3 * second and np.count_nonzero(values) > 5:
        return np.abs(values.sum() - 2 * values) < 1e-4 * sizes
    return np.zeros(len(values), bool)


def _is_negative_code(values: Array) -> Mask:
    """Mark a code such as −999, which needs no gap in a column with no other negative value."""
    none = np.zeros(len(values), bool)
    negative = values < 0
    code = values.min()
    if not _is_whole_and_negative(code) or (values[negative] != code).any():
        return none
    if (~negative).sum() <= 5 or (negative.sum() == 1 and not _is_nines(code)):
        return none  # too little to go by
    levels = np.unique(values)
    steps = np.diff(levels)
    if len(levels) > 5 and steps[0] > GAP * np.median(steps):
        return negative
    return none


def _is_whole_and_negative(value: float) -> bool:
    """Recognise what could be a code. Values from −1 to −8 are too often real."""
    return value <= -9 and value.is_integer()


def _is_nines(value: float) -> bool:
    return bool(re.fullmatch(r"-?99+(\.9+)?|-9", f"{value:.12g}"))


def _codes(values: Array, far: Mask) -> list[float]:
    """List the far values that look like codes: nines, or whole and the only negative ones."""
    rest_positive = values[~far].min() >= 0
    return [
        value
        for value in np.unique(values[far])[:10].tolist()
        if _is_nines(value) or (rest_positive and _is_whole_and_negative(value))
    ]


def _far_in_residuals(data: Dataset, rows: RowNumbers, rest: Mask) -> Mask:
    """Mark the rows among `rest` whose residuals lie beyond a gap.

    As in least trimmed squares, the rows that fit worst are left out of the next fit.
    """
    y = data.y[rows[rest]]
    n_weights = len(data.names)
    if len(y) < 2 * n_weights + 4 or _mostly_one_value(y):
        return np.zeros_like(rest)  # the trimmed fit would be exact, and all else far from it
    rounding = ROUNDING * np.abs(y * np.sqrt(data.row_weights_at(rows[rest]))).max()

    def errors_of_fit_to(kept: Mask) -> Array:
        errors = _errors(data, data.factor_of(rows[kept]), rows)
        return np.where(rest, np.maximum(errors, rounding), 0)

    errors = errors_of_fit_to(rest)
    for _ in range(2):
        fit_well = errors <= np.quantile(errors[rest], TRIMMED_SHARE)
        errors = errors_of_fit_to(rest & fit_well)
    far = _beyond_gap(errors)
    if not far.any():
        return far
    # Trimming shrinks the residuals of the rows that it keeps, the more so if they are few.
    wider_gap = GAP * (1 + 8 / (len(y) - n_weights))
    return _beyond_gap(errors_of_fit_to(rest & ~far), wider_gap)


def _mostly_one_value(y: Array) -> bool:
    return bool(np.mean(y == np.median(y)) >= 0.5)


def _large_studentised_residuals(data: Dataset, rows: RowNumbers, rest: Mask) -> Mask:
    """Mark the rows among `rest` that fail Bonferroni's test of the largest studentised residual.

    As in Rosner's procedure, the worst rows are set aside in turn, and all up to the last one
    that fails are marked. That row must also matter on its own, since the long tail of real
    noise often fails the test.
    """
    far = np.zeros_like(rest)
    if _mostly_one_value(data.y[rows[rest]]):
        return far
    kept = rest.copy()
    for _ in range(MOST_STUDENTISED):
        worst = _worst_row(data, rows[kept])
        if worst is None:
            break
        kept[np.flatnonzero(kept)[worst.place]] = False
        if worst.p_value < SIGNIFICANCE and worst.matters:
            far = rest & ~kept
    return far


class _WorstRow(NamedTuple):
    place: int  # among the rows that were examined
    p_value: float  # at least the chance that Gaussian noise puts any of them so far out
    matters: bool  # whether it alone moves the weights or the noise variance


def _worst_row(data: Dataset, rows: RowNumbers) -> _WorstRow | None:
    """Find the largest t = e / (σ̂ √(1 − leverage)), where σ̂ is estimated without that row.

    Return None if the fit is exact, or would be without one row.
    """
    factor = data.factor_of(rows)
    space = row_space(factor)
    dof = factor.free_rows - space.rank - 1
    if dof < 1 or space.residual <= ROUNDING * factor.lengths[-1]:
        return None
    centred = space.coordinates(data.X[rows] - factor.x_mean)
    distances = norms(solve_triangular(space.Z, centred.T, trans="T", check_finite=False))
    leverages = data.row_weights_at(rows) * (distances**2 + data.intercept / factor.total_weight)

    # Each row's share of the residual sum of squares. One of leverage 1 is always fitted exactly.
    shares = (_errors(data, factor, rows) / space.residual) ** 2
    shares /= np.where(leverages < 1 - FULL_LEVERAGE, 1 - leverages, np.inf)
    place = int(shares.argmax())
    if shares[place] > 1 - ROUNDING:
        return None
    t = np.sqrt(dof * shares[place] / (1 - shares[place]))
    p_value = float(len(rows) * 2 * stdtr(dof, -t))
    odds = leverages[place] / (1 - leverages[place])
    cooks_distance = (dof + 1) * shares[place] * odds / max(1, space.rank + data.intercept)
    return _WorstRow(place, p_value, cooks_distance > 1 or t**2 > NOISE_INFLATION * (dof + 1))


def _moves_the_fit(without: Factor, suspects: Factor) -> bool:
    """Say whether the suspect rows fail Chow's predictive test, and matter to w or to σ."""
    together = without.merge(suspects)
    before = _least_squares(without)
    after = _least_squares(together)
    dof = without.free_rows - before.rank
    added_dof = suspects.n_rows - (after.rank - before.rank)
    rounding = ROUNDING * together.lengths[-1] / np.sqrt(together.n_rows)
    if dof < 1 or added_dof < 1 or not rounding:
        return False

    # The sums of squares are in units of σ², as estimated without the suspects.
    sd = max(before.residual_norm / np.sqrt(dof), rounding)
    rss = (before.residual_norm / sd) ** 2
    added_rss = (after.residual_norm / sd) ** 2 - rss
    rss_at_new_weights = (norms(without.residuals(after.weights)) / sd) ** 2
    cooks_distance = (rss_at_new_weights - rss) / max(1, before.rank + without.intercept)
    inflates_noise = added_rss > NOISE_INFLATION * (dof + added_dof)
    significant = fdtrc(added_dof, dof, max(added_rss, 0) / added_dof) < SIGNIFICANCE
    return bool(significant and (cooks_distance > 1 or inflates_noise))


class _LeastSquares(NamedTuple):
    weights: Array
    rank: int
    residual_norm: float


def _least_squares(factor: Factor) -> _LeastSquares:
    space = row_space(factor)
    w = space.expand(solve_ridge(space, 0.0).v)
    return _LeastSquares(factor.with_intercept(w), space.rank, space.residual)


def _errors(data: Dataset, factor: Factor, rows: RowNumbers | slice) -> Array:
    """Return these rows' absolute weighted residuals, under least squares on `factor`."""
    w = _least_squares(factor).weights[data.columns.penalised]
    errors = data.X[rows] @ w
    errors += factor.y_mean - factor.x_mean @ w
    errors -= data.y[rows]
    if data.row_weights is not None:
        errors *= np.sqrt(data.row_weights[rows])
    return np.abs(errors, out=errors)


def _message(data: Dataset, found: list[FarRows]) -> str:
    rows = np.flatnonzero(np.any([far.where for far in found], axis=0))
    facts = []
    codes = []
    for far in found:
        if far.values is None:
            facts.append(f"{data.target!r} is far from what the other rows predict")
            continue
        shown = " or ".join(f"{value:.10g}" for value in np.unique(far.values[far.where])[:3])
        rest = far.values[~far.where]
        facts.append(f"{far.column!r} is {shown}, against {rest.min():.6g} to {rest.max():.6g}")
        codes += _codes(far.values, far.where)
    remedy = (
        "Correct any typing slip, and delete any row of totals or of codes for missing values. "
        "If the values are right, the model may not suit them: try a transform such as log, or "
        "noise with heavier tails than a Gaussian's."
    )
    if codes:
        spelt = [f"{code:.10g}" for code in dict.fromkeys(codes)]
        remedy = (
            f"If {' or '.join(spelt)} stands for a missing value, read the table with --missing "
            f"{' '.join(spelt)} (missing=[{', '.join(spelt)}]), or delete those rows."
        )
    lie = "lies far from the rest and moves" if len(rows) == 1 else "lie far from the rest and move"
    return f"{_named(data, rows)} {lie} the fit: {'; '.join(facts[:3])}. {remedy}"


def _named(data: Dataset, rows: RowNumbers, most: int = 6) -> str:
    """Name rows as the user knows them: by a table's lines and labels, or by place in an array."""
    shown = rows[:most]
    if data.row_numbers is not None:
        shown = data.row_numbers[shown]
    if data.row_labels is None:
        names = [str(row) for row in shown]
    else:
        names = [_labelled(line, label) for line, label in data.row_labels.iloc[shown].items()]
    text = f"{'Row' if len(rows) == 1 else 'Rows'} {', '.join(names)}"
    if len(rows) > most:
        text += f" and {len(rows) - most:,} more"
    if data.row_labels is None:
        text += " (counting from 0)"
    return text


def _labelled(line: object, label: object) -> str:
    if isinstance(label, str) and label:
        return f"{line} ({label[:40]!r})"
    return f"{line}"
