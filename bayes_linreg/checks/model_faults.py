"""Why a user's model failed: what its log density shows, against what was meant.

Nothing is claimed unless it accounts for the density at every point tried.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.columns import PREPROCESSINGS
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.inference.precision import precision_root
from bayes_linreg.inference.probe import DensityProbe, Hyperprior, probe
from bayes_linreg.inference.variables import ModelVariables
from bayes_linreg.priors import POWERS, ScalePrior

SAME = 3e-7  # float32 constants are off by less than this share
ROUNDING = 1e-9  # a probed sd or mean is good to this share of the sd
CONSTANT = 1e-6  # two log densities agree if their difference varies by less than this share
# The power of the intended sd that a common mistake gives.
SLIPS = {
    2.0: "that is its square, and `pm.Normal` takes an sd, not a variance",
    0.5: "that is its square root, as when an sd is given for a variance or a covariance",
    -1.0: "that is its reciprocal, as when `tau`, which is 1/sd², is given a variance",
    -0.5: "that is what comes of giving the sd to `tau`, which is 1/sd²",
    -2.0: "that is 1/sd², and `pm.Normal` takes an sd, not a precision",
}
# The sd that a row of weight v has, if the model uses this power of v in its place.
MISUSED_ROW_WEIGHTS = {0: "σ", 2: "σ/v", -1: "σ√v", -2: "σv"}


def diagnose(variables: ModelVariables, data: Dataset, assumptions: Assumptions) -> list[str]:
    """Name each way in which a model differs from the regression that was meant."""
    found = probe(variables, data)
    meant = assumptions.given(found.scales)
    faults = ModelFaults(found, data, meant)
    if found.mixed and not (found.likelihood.noise_sd(data.factor) or faults.is_broadcast()):
        return [
            "A `pm.Potential` in your model is neither a prior centred on zero nor the likelihood "
            "of these data. Write the prior and the likelihood apart to learn which is at fault."
        ]
    sentences = [*faults.in_prior(), *faults.in_likelihood()]
    for name, prior in assumptions.unknown.items():
        sentences += _in_hyperprior(name, found.hyperpriors[name], prior)
    if not sentences and found.y is None and not meant.laplace:
        sentences.append(
            "Your prior and likelihood have the right shape, so look at the constants in "
            "`pm.Potential`: they leave the posterior alone but shift the evidence."
        )
    return sentences


@dataclass(frozen=True)
class ModelFaults:
    """The faults in a model's prior and likelihood, with any unknown scales held at one value."""

    found: DensityProbe
    data: Dataset
    meant: Assumptions

    def in_prior(self) -> Iterator[str]:
        """Name the faults in the prior on the weights."""
        found = self.found.prior
        meant = self.meant.prior
        family = "Laplace" if self.meant.laplace else "Gaussian"
        if not found.finite:
            yield (
                f"Your prior on w is not {family}: it rules out some values, as a bounded one does."
            )
            return
        flat = found.exact & (np.diag(found.precision) == 0)
        part = slice(None)
        if self.data.intercept and meant.flat[0]:
            part = self.data.columns.penalised
            if not flat[0]:
                yield "Your intercept has a prior of its own. An unpenalised one is `pm.Flat`."

        if flat[part].all() and not meant.is_flat:
            sd = f" with sd {self.meant.scales.s:.6g}" if meant.has_one_sd else ""
            yield f"Your prior on w is flat, so its MAP is ML. Give w a {family} prior{sd}."
        elif self.meant.laplace:
            yield from self._in_laplace_prior(part)
        elif found.exact[part].all():
            yield from self._in_prior_mean(part)
            yield from self._in_prior_covariance(part)
        elif np.isfinite(found.laplace[part]).all():
            yield "Your prior on w is not Gaussian but Laplace, whose MAP is the lasso, not ridge."
        else:
            yield "Your prior on w is not Gaussian: its log density is not a quadratic in w."

    def _in_laplace_prior(self, part: slice) -> Iterator[str]:
        b = self.found.prior.laplace[part]
        s = self.meant.scales.s
        meant = s / np.sqrt(2)
        if self.found.prior.exact[part].all():
            yield "Your prior on w is not Laplace but Gaussian, whose MAP is ridge, not the lasso."
        elif not _same(b, b[0]):
            yield "Your prior on w is not Laplace with mean zero and one scale for all the weights."
        elif not _same(b[0], meant):
            cause = ": `pm.Laplace` takes b, not the sd" if _same(b[0], s) else ""
            yield f"Your prior has scale b = {b[0]:.7g} where s/√2 = {meant:.7g} was meant{cause}."

    def _in_prior_mean(self, part: slice) -> Iterator[str]:
        precision = self.found.prior.precision[part, part]
        meant = self.meant.prior.mean[part]
        # The gradient at the mean that was meant is the precision times the offset from it.
        gradient = self.found.prior.slope[part] - precision @ meant
        unit = _units(precision)
        offset = unit * np.linalg.lstsq(precision * unit * unit[:, None], unit * gradient)[0]
        if np.any(np.abs(offset) > SAME * np.abs(meant) + ROUNDING * unit):
            j = np.abs(offset / unit).argmax()
            name = self.data.names[part][j]
            mean = meant[j] + offset[j]
            yield f"Your prior on {name!r} has mean {mean:.6g} where {meant[j]:.6g} was meant."

    def _in_prior_covariance(self, part: slice) -> Iterator[str]:
        found = self.found.prior.precision[part, part]
        P = precision_root(self.meant.prior)[:, part] / self.meant.scales.s
        meant = P.T @ P
        unit = _units(found)
        scaled = found * unit * unit[:, None]

        def matches(precision: Array) -> bool:
            return np.allclose(scaled, precision * unit * unit[:, None], rtol=SAME, atol=SAME)

        sds = np.diag(found) ** -0.5
        independent = np.allclose(scaled, np.diag(np.isfinite(sds)), atol=SAME)
        meant_independent = np.array_equal(meant, np.diag(np.diag(meant)))
        ratio = np.trace(found) / np.trace(meant)
        if independent and meant_independent:
            yield from self._in_prior_sds(sds, np.diag(meant) ** -0.5, self.data.names[part])
        elif meant_independent:
            yield "Your prior correlates the weights. They should be independent."
        elif independent:
            yield "Your prior's weights are independent, where correlated ones were meant."
        elif matches(meant):
            return
        elif matches(np.linalg.pinv(meant)):
            yield "Your prior takes the covariance for the precision, or the other way round."
        elif matches(meant * ratio):
            yield f"Your prior's covariance is {1 / ratio:.7g} times the one that was meant."
        else:
            yield "Your prior's covariance is not the one that was meant."

    def _in_prior_sds(self, found: Array, meant: Array, names: Sequence[str]) -> Iterator[str]:
        one_meant = _same(meant, meant[0])
        if one_meant and not _same(found, found[0]):
            yield (
                f"Your prior's sd differs between the weights, from {found.min():.6g} to "
                f"{found.max():.6g}, where {meant[0]:.6g} was meant for all."
            )
        elif not _same(found, meant):
            causes = _slips(found, meant)
            if _same(found, self.meant.scales.sigma):
                causes.append("that is the noise's sd")
            j = int(np.nan_to_num(np.abs(np.log(found / meant))).argmax())
            subject = "prior" if one_meant else f"prior on {names[j]!r}"
            yield self._wrong_sd(subject, found[j], meant[j], causes)

    def _wrong_sd(self, subject: str, found: float, meant: float, causes: list[str]) -> str:
        """Say that an sd is wrong, and at which values of any unknown scales."""
        held = " and ".join(f"{name} = {value:.7g}" for name, value in self.found.scales.items())
        your = f"At {held}, your" if held else "Your"
        sentence = f"{your} {subject} has sd {found:.7g} where {meant:.7g} was meant"
        if causes:
            sentence += f": {'; or else '.join(causes)}"
        return f"{sentence}."

    def in_likelihood(self) -> Iterator[str]:
        """Name the fault in the likelihood, if there is one."""
        found = self.found.likelihood
        if not (found.finite and found.exact.all()):
            yield "Your likelihood is not Gaussian, or its mean is not linear in w."
            return
        sigma, s = self.meant.scales
        sd = found.noise_sd(self.data.factor)
        if sd:
            if not _same(sd, sigma):
                causes = _slips(sd, np.float64(sigma))
                if _same(sd, s):
                    causes.append("that is the prior's sd")
                yield self._wrong_sd("likelihood", sd, sigma, causes)
            return
        if not found.precision.any():
            if self.data.factor.design.any():
                yield "Your likelihood does not depend on w. Give it `observed=y` and mean X @ w."
            return
        difference = self._other_data()
        if difference:
            yield f"Your model sees other data: {difference}"
        else:
            yield (
                "No single noise sd makes your likelihood that of this X and y: it sees other "
                "data, or its noise differs between the rows in a way that was not meant."
            )

    def is_broadcast(self) -> bool:
        """Whether the likelihood compares every y with every row's fit.

        Those n² pairs weigh as n copies of the rows, each with the mean of y.
        """
        data = self.data
        if not data.has_rows:
            return False
        sd = self._noise_sd_on(data.X, np.full(data.n_rows, data.y.mean()), None)
        return sd is not None and _same(sd * np.sqrt(data.n_rows), self.meant.scales.sigma)

    def _noise_sd_on(self, X: Array, y: Array, row_weights: Array | None) -> float | None:
        """The σ for which the model's likelihood is that of these data, if there is one."""
        factor = Factor.of(X, y, self.data.intercept, row_weights=row_weights)
        return self.found.likelihood.noise_sd(factor)

    def _other_data(self) -> str | None:
        """How the data that the model sees differ from those that were meant, if that is clear."""
        data = self.data
        y = self.found.y
        v = data.row_weights
        if self.is_broadcast():
            return (
                "a column-shaped y or mean was broadcast, which compares every y with every row's "
                f"fit. Give both the shape ({data.n_rows},)."
            )
        if y is not None and len(y) != data.n_rows:
            return f"it observes {len(y):,} values of y, and the data have {data.n_rows:,} rows."
        if data.intercept and not self.found.likelihood.precision[0].any():
            return "its mean is X @ w, without the intercept."
        if not data.has_rows:
            return None
        if y is not None and (y != data.y).any():
            reordered = np.array_equal(np.sort(y), np.sort(data.y))  # harmless if X was too
            if not reordered or self._noise_sd_on(data.X, y, v):
                i = int(np.argmax(y != data.y))
                return f"in row {i} (counting from 0) its y is {y[i]:.10g}, not {data.y[i]:.10g}."
        for power, sd in MISUSED_ROW_WEIGHTS.items():
            if v is not None and self._noise_sd_on(data.X, data.y, v**power):
                fault = "misuses" if power else "ignores"
                return f"it {fault} the row weights. A row of weight v has sd σ/√v, not {sd}."
        for description, X in _other_columns(data):
            if self._noise_sd_on(X, data.y, v):
                return f"its columns are {description}, and those of the data are not."
        return None


def _other_columns(data: Dataset) -> Iterator[tuple[str, Array]]:
    """X as each common preprocessing would leave it, with the words for that."""
    X = data.X
    scaling = data.columns.scaling
    if scaling:
        yield "in their original units", X * scaling.scale + scaling.shift
    for way in PREPROCESSINGS:
        shift, scale = way.shift_and_scale(X.mean(axis=0), X.std(axis=0), data.n_rows)
        yield way.description, (X - shift) / scale


def _in_hyperprior(name: str, found: Hyperprior, meant: ScalePrior) -> list[str]:
    """Name the fault in an unknown scale's prior, if there is one."""
    sds, logps = found

    def is_constant(gaps: Array) -> bool:
        return bool(np.ptp(gaps) <= CONSTANT * (1 + np.ptp(logps)))

    gaps = logps - meant.log_density(sds)
    if is_constant(gaps):
        return []
    for on, power in POWERS.items():
        if is_constant(logps - meant.logpdf(sds**power) - (power - 1) * np.log(sds)):
            return [
                f"Your prior for {name} is on the {on}, where {meant} puts it on the {meant.on}. "
                "`pm.Normal` takes an sd, not a variance or a precision."
            ]
    for power in -2, -1, 1, 2, 3:
        if is_constant(gaps - power * np.log(sds)):
            return [
                f"Your prior on {name} is {meant} times {name}^{power}, as when the Jacobian of a "
                "change of variable is left out."
            ]
    return [f"Your prior on {name} is not {meant}."]


def _same(a: Array | float, b: Array | float) -> bool:
    return np.allclose(a, b, rtol=SAME, atol=0)


def _slips(found: Array | float, meant: Array | np.float64) -> list[str]:
    """The common mistakes that would turn the sds that were meant into those that were found."""
    return [why for power, why in SLIPS.items() if _same(found, meant**power)]


def _units(precision: Array) -> Array:
    """Each weight's prior sd given the others, or 1 if its prior is flat."""
    sds = np.diag(precision) ** -0.5
    return np.where(np.isfinite(sds), sds, 1.0)


def scales_in(
    variables: ModelVariables, data: Dataset, names: list[str], family: str
) -> dict[str, float]:
    """Read "noise_sd" or "prior_sd" from a model whose prior should be of this family."""
    found = probe(variables, data)
    if family == "laplace":
        sds = np.sqrt(2) * found.prior.laplace
    else:
        sds = np.where(found.prior.exact, np.diag(found.prior.precision) ** -0.5, np.nan)
    sds = sds[data.columns.penalised]
    has_one_sd = np.ptp(sds) <= ROUNDING * sds[0] < np.inf
    values = {
        "noise_sd": found.likelihood.noise_sd(data.factor) or found.noise_sd or 0.0,
        "prior_sd": sds[0] if has_one_sd else 0.0,
    }
    missing = [name for name in names if not values[name]]
    if missing:
        raise InputError(
            f"Give the {' and '.join(missing)} that you meant, since the model does not have one "
            "number for it. To check a model against its own exact posterior, use check_model."
        )
    return {name: float(values[name]) for name in names}
