"""What a model's likelihood really is."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bayes_linreg.checks import rounding
from bayes_linreg.checks.explain.slips import SAME, wrong_sd
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.inference.terms import Terms


class Likelihood:
    """The model's log likelihood at a dozen points, to hold guesses against."""

    def __init__(self, terms: Terms, data: Dataset, post: Posterior) -> None:
        self.terms, self.data, self.post = terms, data, post
        rng = np.random.default_rng(0)
        w, sd = post.mean[int(data.intercept) :], post.sd[int(data.intercept) :]
        points = w * rng.uniform(0, 2, (12, 1)) + 10 * sd * rng.normal(size=(12, len(w)))
        levels = data.factor.y_mean + 3 * post.noise_sd * rng.normal(size=12)
        readings = [terms(*point) for point in zip(points, levels, strict=True)]
        self.weights = np.array([reading.weights for reading in readings])
        self.values = np.array([reading.likelihood for reading in readings])
        along = (terms(points[0] + t * points[1], levels[0]) for t in range(-2, 3))
        self.line = np.array([reading.likelihood for reading in along])
        # The share of these values that may be rounding.
        rise = np.ptp(post.log_density(self.weights))
        self.blur = max(1e-10, rounding.density_bound(post, self.weights).max() / rise)

    def noise_sd(self, factor: Factor, weights: Array | None = None) -> float | None:
        """The σ for which the values are a constant − ‖y − Xw‖²/2σ², if there is one."""
        squares = np.sum(
            factor.residuals(self.weights if weights is None else weights) ** 2, axis=1
        )
        if not np.ptp(squares):
            return None
        squares, rises = squares - squares.mean(), self.values - self.values.mean()
        slope = rises[np.abs(squares).argmax()] / squares[np.abs(squares).argmax()]
        fits = slope < 0 and self._is_rounding(rises - slope * squares, self.values)
        return (-2 * slope) ** -0.5 if fits else None

    def _is_rounding(self, errors: Array, values: Array) -> bool:
        return bool(np.all(np.abs(errors) <= self.blur * np.abs(values).max()))

    def is_broadcast(self) -> bool:
        """All n² pairs of a y and a fit weigh as n copies of the rows, each with the mean of y."""
        data = self.data
        if not data.has_rows:
            return False
        flattened = Factor.of(data.X, np.full(data.n_rows, data.y.mean()), data.intercept)
        found = (self.noise_sd(flattened) or 0.0) * np.sqrt(data.n_rows)
        return bool(abs(found / self.post.noise_sd - 1) <= SAME)

    def findings(self) -> Iterator[str]:
        data, post = self.data, self.post
        quadratic = self._is_rounding(np.diff(self.line, 3), self.line)
        if not (quadratic and np.isfinite(self.values).all()):
            yield "Your likelihood is not Gaussian, or its mean is not linear in w."
        elif sigma := self.noise_sd(data.factor):
            if abs(sigma / post.noise_sd - 1) > self.blur:
                yield from wrong_sd("likelihood", sigma, post.noise_sd, post.prior_sd)
        elif np.ptp(self.values) == 0:
            if data.factor.R.any() or data.intercept:
                yield "Your likelihood does not depend on w. Give it `observed=y` and mean X @ w."
        elif difference := self._other_data():
            yield f"Your model sees other data: {difference}"
        else:
            yield (
                "No single noise sd makes your likelihood that of this X and y: it sees other "
                "data, or its noise is not the same, independent, in every row."
            )

    def _other_data(self) -> str | None:
        data, terms = self.data, self.terms
        if self.is_broadcast():
            return (
                "a column-shaped y or mean was broadcast, which compares every y with every "
                f"row's fit. Give both the shape ({data.n_rows},)."
            )
        y = np.concatenate(terms.observed) if terms.observed and not terms.has_potentials else None
        if y is not None and len(y) != data.n_rows:
            return f"it observes {len(y):,} values of y, and the data have {data.n_rows:,} rows."
        if data.intercept:
            unused = np.column_stack([np.zeros(len(self.weights)), self.weights[:, 1:]])
            if self.noise_sd(data.factor, unused):
                return "its mean is X @ w, without the intercept."
        if not data.has_rows:
            return None
        if y is not None and (y != data.y).any():
            reordered = np.array_equal(np.sort(y), np.sort(data.y))  # harmless if X was too
            if not reordered or self.noise_sd(Factor.of(data.X, y, data.intercept)):
                i = int(np.argmax(y != data.y))
                return f"in row {i} (counting from 0) its y is {y[i]:.10g}, not {data.y[i]:.10g}."
        for words, X in _other_columns(data):
            if self.noise_sd(Factor.of(X, data.y, data.intercept)):
                return f"its columns are {words}, and those of the data are not."
        return None


def _other_columns(data: Dataset) -> Iterator[tuple[str, Array]]:
    X, n, sds = data.X, data.n_rows, data.column_sds()
    if scaling := data.columns.scaling:
        yield "in their original units", X * scaling.scale + scaling.shift
    centred, sds = X - X.mean(axis=0), np.where(sds > 0, sds, 1.0)
    yield "centred", centred
    yield "standardised", centred / sds
    yield "standardised with ddof=1", centred / sds * np.sqrt((n - 1) / n)
    yield "scaled to sd 1", X / sds
