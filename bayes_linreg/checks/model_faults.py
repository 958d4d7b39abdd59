"""Why a user's model failed: what was read from its log density, against what was meant.

Nothing is claimed unless it accounts for the density at every point tried.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.columns import PREPROCESSINGS
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.precision import precision_root
from bayes_linreg.inference.probe import DensityProbe, Quadratic
from bayes_linreg.priors import POWERS, ScalePrior

SAME = 3e-7  # float32 constants are off by less
# The power of the intended sd that a common mistake gives.
SLIPS = {
    2.0: "that is its square, and `pm.Normal` takes an sd, not a variance",
    0.5: "that is its square root, as when an sd is given for a variance or a covariance",
    -1.0: "that is its reciprocal, as when `tau`, which is 1/sd², is given a variance",
    -0.5: "that is what comes of giving the sd to `tau`, which is 1/sd²",
    -2.0: "that is 1/sd², and `pm.Normal` takes an sd, not a precision",
}


def diagnose(reading: DensityProbe, data: Dataset, assumptions: Assumptions) -> list[str]:
    meant = assumptions.given(reading.scales)
    sigma, s = meant.scales
    likelihood = list(_likelihood(reading, data, sigma, s))
    if reading.mixed and not (
        reading.likelihood.noise_sd(data.factor) or _broadcast(reading, data, sigma)
    ):
        return [
            "A `pm.Potential` in your model is neither a prior centred on zero nor the likelihood "
            "of these data. Write the prior and the likelihood apart to learn which is at fault."
        ]
    found = [*_prior(reading.prior, data, meant), *likelihood]
    if held := " and ".join(f"{name} = {value:.7g}" for name, value in reading.scales.items()):
        found = [f"At {held}, y{text[1:]}" if " has sd " in text else text for text in found]
    for name, prior in assumptions.unknown.items():
        found += _hyperprior(name, prior, *reading.hyperpriors[name])
    if not found and reading.y is None and not meant.laplace:
        found.append(
            "Your prior and likelihood have the right shape, so look at the constants in "
            "`pm.Potential`: they leave the posterior alone but shift the evidence."
        )
    return found


def _same(a: Any, b: Any) -> bool:
    return bool(np.allclose(a, b, rtol=SAME, atol=0))


def _wrong_sd(
    part: str, found: Array, meant: Array, other: float, names: Any = ()
) -> Iterator[str]:
    if _same(found, meant):
        return
    causes = [why for power, why in SLIPS.items() if _same(found, meant**power)]
    if _same(found, other):
        causes.append(f"that is the {'noise' if part == 'prior' else 'prior'}'s sd")
    cause = f": {'; or else '.join(causes)}" if causes else ""
    j = np.nan_to_num(np.abs(np.log(found / meant))).argmax()
    if not _same(found, found[0]) or not _same(meant, meant[0]):
        part = f"{part} on {names[j]!r}"
    yield f"Your {part} has sd {found[j]:.7g} where {meant[j]:.7g} was meant{cause}."


def _prior(found: Quadratic, data: Dataset, meant: Assumptions) -> Iterator[str]:
    (sigma, s), family = meant.scales, "Laplace" if meant.laplace else "Gaussian"
    if not found.finite:
        yield f"Your prior on w is not {family}: it rules out some values, as a bounded one does."
        return
    part, flat = slice(None), found.exact & (np.diag(found.precision) == 0)
    if data.intercept and (meant.laplace or meant.gaussian.flat[0]):
        part = data.columns.penalised
        if not flat[0]:
            yield "Your intercept has a prior of its own. An unpenalised one is `pm.Flat`."
    gaussian, b = found.exact[part].all(), found.laplace[part]
    if flat[part].all() and meant.prior.scale != np.inf:
        sd = f" with sd {s:.6g}" if meant.prior.has_one_sd else ""
        yield f"Your prior on w is flat, so its MAP is ML. Give w a {family} prior{sd}."
    elif not meant.laplace and gaussian:
        P = precision_root(meant.gaussian)[:, part] / s
        precision, slope = found.precision[part, part], found.slope[part]
        yield from _gaussian(
            precision, slope, P.T @ P, meant.gaussian.mean[part], sigma, data.names[part]
        )
    elif not meant.laplace and np.isfinite(b).all():
        yield "Your prior on w is not Gaussian but Laplace, whose MAP is the lasso, not ridge."
    elif not meant.laplace:
        yield "Your prior on w is not Gaussian: its log density is not a quadratic in w."
    elif gaussian:
        yield "Your prior on w is not Laplace but Gaussian, whose MAP is ridge, not the lasso."
    elif not _same(b, b[0]):
        yield "Your prior on w is not Laplace with mean zero and one scale for all the weights."
    elif not _same(b[0], s / np.sqrt(2)):
        cause = ": `pm.Laplace` takes b, not the sd" if _same(b[0], s) else ""
        yield f"Your prior has scale b = {b[0]:.7g} where s/√2 = {s / 2**0.5:.7g} was meant{cause}."


def _gaussian(
    found: Array, slope: Array, meant: Array, mean: Array, sigma: float, names: Any
) -> Iterator[str]:
    """`found` and `meant` are precision matrices."""
    sds, meant_sds = np.diag(found) ** -0.5, np.diag(meant) ** -0.5
    unit = np.where(np.isfinite(sds), sds, 1.0)
    scaled, independent = found * unit * unit[:, None], np.diag(np.isfinite(sds))
    offset = unit * np.linalg.lstsq(scaled, unit * (slope - found @ mean))[0]
    if np.any(np.abs(offset) > SAME * np.abs(mean) + 1e-9 * unit):
        j = np.abs(offset / unit).argmax()
        centre = mean[j] + offset[j]
        yield f"Your prior on {names[j]!r} has mean {centre:.6g} where {mean[j]:.6g} was meant."

    def matches(other: Array) -> bool:
        return bool(np.allclose(scaled, other * unit * unit[:, None], rtol=SAME, atol=SAME))

    diagonal = np.allclose(scaled, independent, atol=SAME)
    if np.array_equal(meant, np.diag(np.diag(meant))):
        if not diagonal:
            yield "Your prior correlates the weights. They should be independent."
        elif _same(meant_sds, meant_sds[0]) and not _same(sds, sds[0]):
            yield (
                f"Your prior's sd differs between the weights, from {sds.min():.6g} to "
                f"{sds.max():.6g}, where {meant_sds[0]:.6g} was meant for all."
            )
        else:
            yield from _wrong_sd("prior", sds, meant_sds, sigma, names)
    elif diagonal:
        yield "Your prior's weights are independent, where correlated ones were meant."
    elif not matches(meant):
        if matches(np.linalg.pinv(meant)):
            yield "Your prior takes the covariance for the precision, or the other way round."
        elif matches(meant * (ratio := np.trace(found) / np.trace(meant))):
            yield f"Your prior's covariance is {1 / ratio:.7g} times the one that was meant."
        else:
            yield "Your prior's covariance is not the one that was meant."


def _hyperprior(name: str, meant: ScalePrior, sds: Array, logps: Array) -> Iterator[str]:
    def is_constant(gaps: Array) -> bool:
        return bool(np.ptp(gaps) <= 1e-6 * (1 + np.ptp(logps)))

    if is_constant(gaps := logps - meant.log_density(sds)):
        return
    for on, power in POWERS.items():
        if is_constant(logps - meant.logpdf(sds**power) - (power - 1) * np.log(sds)):
            yield (
                f"Your prior for {name} is on the {on}, where {meant} puts it on the {meant.on}. "
                "`pm.Normal` takes an sd, not a variance or a precision."
            )
            return
    for power in -2, -1, 1, 2, 3:
        if is_constant(gaps - power * np.log(sds)):
            yield (
                f"Your prior on {name} is {meant} times {name}^{power}, as when the Jacobian of a "
                "change of variable is left out."
            )
            return
    yield f"Your prior on {name} is not {meant}."


def _likelihood(reading: DensityProbe, data: Dataset, sigma: float, s: float) -> Iterator[str]:
    found = reading.likelihood
    if not (found.finite and found.exact.all()):
        yield "Your likelihood is not Gaussian, or its mean is not linear in w."
    elif sd := found.noise_sd(data.factor):
        yield from _wrong_sd("likelihood", np.array([sd]), np.array([sigma]), s)
    elif not found.precision.any():
        if data.factor.design.any():
            yield "Your likelihood does not depend on w. Give it `observed=y` and mean X @ w."
    elif difference := _other_data(reading, data, sigma):
        yield f"Your model sees other data: {difference}"
    else:
        yield (
            "No single noise sd makes your likelihood that of this X and y: it sees other "
            "data, or its noise differs between the rows in a way that was not meant."
        )


def _broadcast(reading: DensityProbe, data: Dataset, sigma: float) -> bool:
    """All n² pairs of a y and a fit weigh as n copies of the rows, each with the mean of y."""
    if not data.has_rows:
        return False
    flattened = Factor.of(data.X, np.full(data.n_rows, data.y.mean()), data.intercept)
    return _same((reading.likelihood.noise_sd(flattened) or 0) * np.sqrt(data.n_rows), sigma)


def _other_data(reading: DensityProbe, data: Dataset, sigma: float) -> str | None:
    y, n, v = reading.y, data.n_rows, data.row_weights

    def fits(X: Array, y: Array, weights: Array | None) -> float | None:
        return reading.likelihood.noise_sd(Factor.of(X, y, data.intercept, row_weights=weights))

    if _broadcast(reading, data, sigma):
        return (
            "a column-shaped y or mean was broadcast, which compares every y with every row's "
            f"fit. Give both the shape ({n},)."
        )
    if y is not None and len(y) != n:
        return f"it observes {len(y):,} values of y, and the data have {n:,} rows."
    if data.intercept and not reading.likelihood.precision[0].any():
        return "its mean is X @ w, without the intercept."
    if not data.has_rows:
        return None
    if y is not None and (y != data.y).any():
        reordered = np.array_equal(np.sort(y), np.sort(data.y))  # harmless if X was too
        if not reordered or fits(data.X, y, v):
            i = int(np.argmax(y != data.y))
            return f"in row {i} (counting from 0) its y is {y[i]:.10g}, not {data.y[i]:.10g}."
    for power, sd in {0: "σ", 2: "σ/v", -1: "σ√v", -2: "σv"}.items():
        if v is not None and fits(data.X, data.y, v**power):
            fault = "misuses" if power else "ignores"
            return f"it {fault} the row weights. A row of weight v has sd σ/√v, not {sd}."
    for words, X in _other_columns(data):
        if fits(X, data.y, v):
            return f"its columns are {words}, and those of the data are not."
    return None


def _other_columns(data: Dataset) -> Iterator[tuple[str, Array]]:
    X = data.X
    if scaling := data.columns.scaling:
        yield "in their original units", X * scaling.scale + scaling.shift
    for way in PREPROCESSINGS:
        shift, scale = way.shift_and_scale(X.mean(axis=0), X.std(axis=0), data.n_rows)
        yield way.description, (X - shift) / scale
