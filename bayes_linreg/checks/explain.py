"""Why a user's model failed: read σ, s and the data back out of its own log density.

Nothing is claimed unless it accounts for the density at every point tried.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.posterior import Posterior

if TYPE_CHECKING:
    from bayes_linreg.inference.terms import Terms

SAME = 3e-7  # float32 constants are off by less

# What the sd comes out as when the sd that was meant is misused, and the cure.
SLIPS = (
    (2.0, "that is its square, and `pm.Normal` takes an sd, not a variance"),
    (0.5, "that is its square root, as when an sd is given for a variance or a covariance"),
    (-1.0, "that is its reciprocal, as when `tau`, which is 1/sd², is given a variance"),
    (-0.5, "that is what comes of giving the sd to `tau`, which is 1/sd²"),
    (-2.0, "that is 1/sd², and `pm.Normal` takes an sd, not a precision"),
)


def explain(terms: Terms, data: Dataset, post: Posterior) -> list[str]:
    rng = np.random.default_rng(0)
    found = [*_prior(terms, data, post, rng), *_likelihood(terms, data, post, rng)]
    if not found and terms.has_potentials:
        found.append(
            "Your prior and likelihood have the right shape, so look at the constant in your "
            "`pm.Potential`: it leaves the posterior alone but shifts the evidence."
        )
    return found


def _prior(terms: Terms, data: Dataset, post: Posterior, rng: np.random.Generator) -> Iterator[str]:
    s, labels = post.prior_sd, data.columns.labels
    points = s * rng.normal(size=(6, len(labels))) * np.array([[0.1], [1], [1], [3], [30], [300]])
    points = np.vstack([points, -points])
    readings = [terms(w) for w in points]
    slopes = np.array([reading.prior_slope for reading in readings])
    # A Gaussian's slope is (centre − w)/sd², a straight line in each weight.
    at_zero = terms(0 * points[0]).prior_slope
    precision = (at_zero - terms(np.full(len(labels), s)).prior_slope) / s
    if not all(np.isfinite(reading.prior) for reading in readings):
        yield "Your prior on w is not Gaussian: it rules out some values, as a bounded one does."
    elif not slopes.any():
        yield f"Your prior on w is flat, so its MAP is ML. Give w a Gaussian prior with sd {s:.6g}."
    elif not (np.all(precision > 0) and _close(slopes, at_zero - precision * points)):
        if _close(slopes[1] + slopes[4], terms(points[1] + points[4]).prior_slope + at_zero):
            yield "Your prior correlates the weights. They should be independent: N(0, s²I)."
        elif _close(slopes, -np.abs(slopes[0]) * np.sign(points)):
            yield "Your prior on w is not Gaussian but Laplace, whose MAP is the lasso, not ridge."
        else:
            yield "Your prior on w is not Gaussian: its log density is not a quadratic in w."
    else:
        sds, centres = precision**-0.5, at_zero / precision
        if np.abs(centres).max() > 1e-9 * s:
            j = np.abs(centres).argmax()
            yield f"Your prior is not centred on zero: {labels[j]!r} has mean {centres[j]:.6g}."
        if np.ptp(sds) > SAME * sds.max():
            yield (
                f"Your prior's sd differs between the weights, from {sds.min():.6g} to "
                f"{sds.max():.6g}, where {s:.6g} was meant for all."
            )
        else:
            yield from _wrong_sd("prior", sds[0], s, post.noise_sd)
    levels = data.factor.y_mean + post.noise_sd * np.array([0, 1, -1e3, 1e6])
    if any(terms(points[0], level).level_prior != 0 for level in levels):
        yield "Your intercept has a prior of its own. An unpenalised one is `pm.Flat`."


def _likelihood(
    terms: Terms, data: Dataset, post: Posterior, rng: np.random.Generator
) -> Iterator[str]:
    factor = data.factor
    w, sd = post.mean[int(data.intercept) :], post.sd[int(data.intercept) :]
    points = w * rng.uniform(0, 2, (12, 1)) + 10 * sd * rng.normal(size=(12, len(w)))
    levels = factor.y_mean + 3 * post.noise_sd * rng.normal(size=12)
    readings = [terms(*point) for point in zip(points, levels, strict=True)]
    weights = np.array([reading.weights for reading in readings])
    values = np.array([reading.likelihood for reading in readings])
    # Along a line, a quadratic's third differences vanish.
    line = np.array([terms(points[0] + t * points[1], levels[0]).likelihood for t in range(-2, 3)])
    quadratic = _close(line[3:] - line[:-3], 3 * np.diff(line)[1:-1], line)

    if not (quadratic and np.isfinite(values).all()):
        yield "Your likelihood is not Gaussian, or its mean is not linear in w."
    elif sigma := _noise_sd(factor, weights, values):
        yield from _wrong_sd("likelihood", sigma, post.noise_sd, post.prior_sd)
    elif np.ptp(values) == 0:
        if factor.R.any() or data.intercept:
            yield "Your likelihood does not depend on w. Give it `observed=y` and the mean X @ w."
    elif data.has_rows and _is_broadcast(data, post.noise_sd, weights, values):
        yield (
            "Your model sees other data: a column-shaped y or mean was broadcast, which compares "
            f"every y with every row's fit. Give both the shape ({data.n_rows},)."
        )
    else:
        yield "Your model sees other data: " + _other_data(terms, data, weights, values)


def _is_broadcast(data: Dataset, sigma: float, weights: Array, values: Array) -> bool:
    """All n² pairs of a y and a fit weigh as n copies of the rows, each with the mean of y."""
    flattened = Factor.of(data.X, np.full(data.n_rows, data.y.mean()), data.intercept)
    found = _noise_sd(flattened, weights, values) or 0.0
    return bool(abs(found * np.sqrt(data.n_rows) / sigma - 1) <= SAME)


def _other_data(terms: Terms, data: Dataset, weights: Array, values: Array) -> str:
    y = np.concatenate(terms.observed) if terms.observed and not terms.has_potentials else None
    if y is not None and len(y) != data.n_rows:
        return f"it observes {len(y):,} values of y, and the data have {data.n_rows:,} rows."
    if data.has_rows:
        if y is not None and (y != data.y).any():
            i = int(np.argmax(y != data.y))
            return f"in row {i} (counting from 0) its y is {y[i]:.10g}, not {data.y[i]:.10g}."
        X, scaling = data.X, data.columns.scaling
        centred, sds = X - X.mean(axis=0), np.where(data.column_sds() > 0, data.column_sds(), 1.0)
        versions = {"centred": centred, "standardised": centred / sds, "scaled to sd 1": X / sds}
        if scaling:
            versions = {"in their original units": X * scaling.scale + scaling.shift}
        for words, other in versions.items():
            if _noise_sd(Factor.of(other, data.y, data.intercept), weights, values):
                return f"its columns are {words}, and those of the data are not."
    if data.intercept:
        unused = np.column_stack([np.zeros(len(weights)), weights[:, 1:]])
        if _noise_sd(data.factor, unused, values):
            return "its mean is X @ w, without the intercept."
    return "no single noise sd makes its likelihood that of this X and y."


def _noise_sd(factor: Factor, weights: Array, values: Array) -> float | None:
    """The σ for which the values are a constant − ‖y − Xw‖²/2σ², if there is one."""
    squares = np.sum(factor.residuals(weights) ** 2, axis=1)
    if not np.ptp(squares):
        return None
    squares, rises = squares - squares.mean(), values - values.mean()
    slope = rises[np.abs(squares).argmax()] / squares[np.abs(squares).argmax()]
    return (-2 * slope) ** -0.5 if slope < 0 and _close(rises, slope * squares, values) else None


def _wrong_sd(part: str, found: float, meant: float, other: float) -> Iterator[str]:
    if abs(found / meant - 1) <= SAME:
        return
    causes = [why for power, why in SLIPS if abs(np.log(found) - power * np.log(meant)) <= SAME]
    if abs(found / other - 1) <= SAME:
        causes.append(f"that is the {'noise' if part == 'prior' else 'prior'}'s sd")
    cause = f": {'; or else '.join(causes)}" if causes else ""
    yield f"Your {part} has sd {found:.7g} where {meant:.7g} was meant{cause}."


def _close(a: Array, b: Array, size: Array | None = None) -> bool:
    """Equal to ten digits of `size`; by default, of the largest value in each row."""
    scale = np.abs(a).max(axis=-1, keepdims=True) if size is None else np.abs(size).max()
    return bool(np.all(np.abs(a - b) <= 1e-10 * scale))
