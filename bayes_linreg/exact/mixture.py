"""The posterior when σ, s or both are unknown: an average of ridge posteriors.

    p(w | y) = ∫ N(w | m(θ), S(θ)) p(θ | y) dθ,    p(θ | y) ∝ p(y | θ) p(θ)

θ stands for the unknown scales. With X = U diag(d) Vᵀ, the entries of Uᵀy are independent with
variances σ² + s²dᵢ², and so are those of Vᵀw given y. After one SVD, each value of θ thus costs
only O(d) (Greengard, Gelman and Vehtari, arXiv 2011.04829), and quadrature does the integral.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from bayes_linreg.data.factor import norms, row_blocks, triangulate
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.joint_mode import best_noise_sd
from bayes_linreg.exact.marginals import Marginal, NormalMixture
from bayes_linreg.exact.posterior import Mode
from bayes_linreg.exact.quadrature import Quadrature, Unknown, integrate
from bayes_linreg.exact.regression import RegressionPosterior, no_residuals
from bayes_linreg.exact.row_space import rounding_level
from bayes_linreg.exact.spectrum import Spectrum
from bayes_linreg.exact.standard_form import Combinations


class MixturePosterior(RegressionPosterior):
    def given(self, sigma: Any, s: Any) -> tuple[Array, Array]:
        """The means and sds of Vᵀw given y, with a row for each σ and s."""
        sigma, s, d = np.asarray(sigma)[..., None], np.asarray(s)[..., None], self.spectrum.singular
        total = _hypot(sigma, s * d)
        return self._y[0] * (s * d / total) * (s / total), sigma * (s / total)

    def log_evidence_given(self, sigma: Any, s: Any) -> Array:
        """`textbook.log_evidence`, log p(y | σ, s). Outside X's columns, y has variance σ²."""
        (projections, residual), d = self._y, self.spectrum.singular
        total = _hypot(np.asarray(sigma)[..., None], np.asarray(s)[..., None] * d)
        inside = np.sum(np.log(total) + (projections / total) ** 2 / 2, axis=-1)
        outside = (self.form.free_rows - len(d)) * np.log(sigma) + (residual / sigma) ** 2 / 2
        return self.form.log_constant - inside - outside

    def _log_hyperprior(self, theta: Array) -> Array:
        priors = enumerate(self.assumptions.unknown.values())
        return np.sum([prior.log_density(theta[..., k]) for k, prior in priors], axis=0)

    @cached_property
    def quadrature(self) -> Quadrature:
        def log_joint(theta: Array) -> Array:
            return self.log_evidence_given(*self.scales_of(theta)) + self._log_hyperprior(theta)

        try:
            return integrate(log_joint, self._unknowns)
        except InputError as error:
            priors = self.assumptions.unknown
            exact_fit = not self._y[1] and self.form.free_rows > self.form.space.rank
            if exact_fit and "noise_sd → 0" in str(error):
                raise no_residuals(priors["noise_sd"]) from None
            if all(prior.proper for prior in priors.values()) and "improper:" in str(error):
                raise InputError(
                    f"The posterior's tail falls too slowly to integrate under "
                    f"{' and '.join(map(repr, priors.values()))}, which is all but improper. "
                    "Use a prior with a lighter tail, such as a half-normal."
                ) from None
            raise

    @property
    def log_evidence(self) -> float:
        if abs(value := float(self.quadrature.log_integral)) * EPS > 1e-4:
            raise InputError(
                "The priors are so far from the data that float64 cannot resolve the posterior. "
                "See that they suit the units of y and of the columns."
            )
        return value

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.form.space)

    @cached_property
    def _y(self) -> tuple[Array, float]:
        """Uᵀy and the residual. Rounding counts as zero, or it would hide an improper posterior."""
        factor, residual = self.form.factor, self.form.space.residual
        rounding = rounding_level(factor) * factor.lengths[-1]
        projections = self.spectrum.projections * (norms(factor.z) > rounding)
        return projections, residual if residual > rounding else 0.0

    def scales_of(self, theta: Array) -> tuple[Array, Array]:
        """σ and s for each row of θ."""
        values = dict(zip(self.assumptions.unknown, np.moveaxis(theta, -1, 0), strict=True))
        sigma, s = np.broadcast_arrays(*self.assumptions.scales_at(values))
        return sigma, s

    @cached_property
    def _unknowns(self) -> list[Unknown]:
        """Each unknown scale, with the values that the data or its prior make plausible."""
        (projections, residual), d, found = self._y, self.spectrum.singular, []
        size, rows = np.hypot(norms(projections), residual), max(self.form.free_rows, 1)
        by_data = {
            "noise_sd": [size / np.sqrt(rows), residual / np.sqrt(max(rows - len(d), 1))],
            "prior_sd": [size / d[0], size / d[-1]] if len(d) else [],
        }
        for name, prior in self.assumptions.unknown.items():
            by_prior = [prior.bulk ** (1 / prior.power)] if prior.bulk else []
            hints = tuple(value for value in by_data[name] + by_prior if value) or (1.0,)
            found.append(Unknown(name, *prior.support, hints=hints))
        return found

    @cached_property
    def scales(self) -> dict[str, Marginal]:
        return {
            name: self.quadrature.marginal(lambda theta, f=f: f(*self.scales_of(theta)))  # type: ignore[misc]
            for name, f in self._scale_functions().items()
        }

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.data_warnings + peak_warnings(self.quadrature)

    @property
    def has_several_peaks(self) -> bool:
        return bool(peak_warnings(self.quadrature))

    @cached_property
    def gaussian(self) -> GaussianPosterior:
        q = self.quadrature
        theta = q.nodes[q.probabilities.argmax()]
        return self.gaussian_at(dict(zip(self.assumptions.unknown, theta, strict=True)))

    def gaussian_at(self, scales: dict[str, float]) -> GaussianPosterior:
        return GaussianPosterior(
            self.assumptions.given(scales), self.columns, self.factor, self.form
        )

    @property
    def effective_dof(self) -> float:
        """Its posterior mean."""
        sigma, s = self.scales_of(self.quadrature.nodes)
        kept = self.spectrum.kept((sigma / s) ** 2).sum(axis=1)
        return float(self.quadrature.probabilities @ kept) + self.form.n_flat

    # The law of total variance: Var w = E[S(θ)] + Var m(θ).
    @cached_property
    def _averages(self) -> tuple[Array, Array, Array, float, float]:
        """For Vᵀw: E[m(θ)], a root of Var m(θ), and √E[S(θ)]. Then √E[s²] and √E[σ²]."""
        p, (sigma, s) = self.quadrature.probabilities, self.scales_of(self.quadrature.nodes)
        (means, sds), root_p = self.given(sigma, s), np.sqrt(p)
        between = triangulate(root_p[:, None] * (means - p @ means))
        rms_s, rms_sigma = float(norms(root_p * s)), float(norms(root_p * sigma))
        return p @ means, between, norms(root_p[:, None] * sds), rms_s, rms_sigma

    def _root(self, c: Combinations) -> Array:
        _, between, within, s, sigma = self._averages
        along = c.seen @ self.spectrum.rotation
        return np.hstack([along @ between.T, along * within, s * c.unseen, sigma * c.flat])

    def _moments(self, combinations: Combinations) -> tuple[Array, Array]:
        c = combinations
        mean = c.offset + c.seen @ (self.spectrum.rotation @ self._averages[0])
        # A finite grid always gives a number, so the tails decide whether a moment exists.
        parts = np.column_stack([norms(part, axis=1) for part in (c.seen, c.unseen, c.flat)])
        involved = parts > 0
        involved[:, 1] = parts[:, 1] > 1e-12 * parts[:, 0]  # less is rounding
        has_mean, has_sd = (~(involved & ~exists).any(axis=1) for exists in self._finite_moments)
        return np.where(has_mean, mean, np.nan), np.where(has_sd, norms(self._root(c), 1), np.inf)

    @cached_property
    def _finite_moments(self) -> list[NDArray[np.bool_]]:
        """Whether the sd of a seen, an unseen and a flat direction has a mean, and its square."""

        def sds(theta: Array) -> Array:
            sigma, s = self.scales_of(theta)
            return np.column_stack([self.given(sigma, s)[1].max(axis=1, initial=1e-300), s, sigma])

        return [self.quadrature.exists(sds, power) for power in (1, 2)]

    def _components(self, c: Combinations, noise: Any, theta: Array) -> tuple[Array, Array]:
        """The mean and sd of each combination, with a row for each θ."""
        sigma, s = self.scales_of(theta)
        (means, sds), along = self.given(sigma, s), c.seen @ self.spectrum.rotation
        # Each factor is brought near 1 before it is squared.
        unit, size = self._averages[2], norms(along * self._averages[2], axis=1).clip(1e-300)
        seen = size * np.sqrt((sds / unit) ** 2 @ (along * unit / size[:, None]).T ** 2)
        by_sigma = np.outer(sigma, np.hypot(norms(c.flat, axis=1), noise))
        by_s = np.outer(s, norms(c.unseen, axis=1))
        return c.offset + means @ along.T, _hypot(seen, _hypot(by_s, by_sigma))

    def _marginal(self, combinations: Combinations, noise: Array | None = None) -> Marginal:
        q, (mean, sd) = self.quadrature, self._moments(combinations)
        means, sds = self._components(combinations, 0.0 if noise is None else noise, q.nodes)
        sd = sd if noise is None else np.hypot(sd, self._rms_noise * noise)
        return NormalMixture(q.probabilities, means, sds, mean=mean, sd=sd)

    def _interval(
        self, combinations: Combinations, probability: float, noise: Array | None = None
    ) -> tuple[Array, Array]:
        ends = np.empty((2, len(combinations.offset)))
        for rows in row_blocks(ends.shape[1], len(self.quadrature.nodes)):
            part = self._marginal(combinations.take(rows), None if noise is None else noise[rows])
            ends[:, rows] = part.interval(probability)
        return ends[0], ends[1]

    def cov_root(self, index: Sequence[int]) -> Array:
        return self._root(self.form.single_weights(np.array(index, dtype=int)))

    @cached_property
    def error(self) -> float:
        """The largest over the evidence, and the means and sds of up to 200 weights."""
        some = self.form.every_weight.take(slice(None, None, -(-len(self.names) // 200)))
        return self.quadrature.mixture(partial(self._components, some, 0.0))[1] + EPS * abs(
            self.log_evidence
        )

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
        (sigma, s), form = self.scales_of(self.quadrature.draw(count, rng)), self.form
        seen = rng.normal(*self.given(sigma, s)) @ self.spectrum.rotation.T
        unseen = form.space.unseen(s[:, None] * rng.normal(size=(count, form.factor.n_columns)))
        weights = form.weights(seen, unseen, sigma[:, None] * rng.normal(size=(count, form.n_flat)))
        return weights, {name: f(sigma, s) for name, f in self._scale_functions().items()}

    def _coordinates(self, weights: Array) -> tuple[Array, Array, Array]:
        origin = self.form.weights(np.zeros(self.form.space.rank))
        seen, unseen, noise = self.form.coordinates(weights - origin)
        return seen @ self.spectrum.rotation, unseen, noise

    def _whiten(self, weights: Array, scales: Mapping[str, Any]) -> Array:
        sigma, s = np.broadcast_arrays(*self._scales_at(scales))
        (along, unseen, noise), (means, sds) = self._coordinates(weights), self.given(sigma, s)
        return np.concatenate(
            [(along - means) / sds, unseen / s[..., None], noise / sigma[..., None]], -1
        )

    def _log_peak(self, scales: Mapping[str, Any]) -> Array:
        """log p(w, θ | y) at w = m(θ), in the variables that the hyperpriors are declared on."""
        (sigma, s), form = np.broadcast_arrays(*self._scales_at(scales)), self.form
        widths = np.log(self.given(sigma, s)[1]).sum(axis=-1) + form.log_volume
        widths += form.nullity * np.log(s) + form.n_flat * np.log(sigma)
        joint = self.log_evidence_given(sigma, s) - len(self.names) * np.log(2 * np.pi) / 2 - widths
        for name, prior in self.assumptions.unknown.items():
            sd = np.asarray(scales[name], float)
            joint = joint + prior.log_density(sd) - prior.log_jacobian(sd)
        return joint - self.log_evidence

    def _log_density(self, weights: Array, scales: Mapping[str, Any] | None) -> Array:
        if scales:
            return self._log_peak(scales) - np.sum(self._whiten(weights, scales) ** 2, axis=-1) / 2
        along, unseen, noise = self._coordinates(weights.reshape(-1, len(self.names)))
        misfit = np.hstack([self._y[0] - self.spectrum.singular * along, noise])
        lengths = np.hypot(norms(misfit, axis=1), self._y[1]), norms(np.hstack([along, unseen]), 1)
        return np.reshape(list(map(self._log_marginal_density, *lengths)), weights.shape[:-1])[()]

    def _log_marginal_density(self, misfit: float, size: float) -> float:
        """log p(w | y), which depends on w only through ‖y − Xw‖ and its size under the prior."""
        q, form, d = self.quadrature, self.form, self.form.factor.n_columns
        constant = form.log_constant - form.log_volume - len(self.names) * np.log(2 * np.pi) / 2

        def log_joint(theta: Array) -> Array:
            sigma, s = self.scales_of(theta)
            exponent = (misfit / sigma) ** 2 + (size / s) ** 2
            return constant - self.n_rows * np.log(sigma) - d * np.log(s) - exponent / 2

        given_theta = log_joint(q.nodes) - self.log_evidence_given(*self.scales_of(q.nodes))
        on_grid = logsumexp(given_theta, b=q.probabilities)
        if q.error(np.exp(given_theta - on_grid)) < 1e-6:
            return float(on_grid)
        # Such a w calls for scales beyond the posterior's own grid.
        whole = integrate(
            lambda theta: log_joint(theta) + self._log_hyperprior(theta), self._unknowns
        )
        return float(whole.log_integral - self.log_evidence)

    @cached_property
    def mode(self) -> Mode | None:
        """The weights are ridge at the mode's own σ."""
        if "prior_sd" in self.assumptions.unknown:
            return None

        sigma = best_noise_sd(lambda sigma: self._log_peak({"noise_sd": sigma}), self.quadrature)
        if sigma is None:
            return None
        return Mode(self.gaussian_at({"noise_sd": sigma}).mean, {"noise_sd": sigma})

    @property
    def why_no_mode(self) -> str:
        if self.mode:
            return ""
        why = "The model can fit y exactly, so the joint density grows without bound as σ → 0."
        if "prior_sd" in self.assumptions.unknown:
            why = (
                "With s unknown, a smaller s raises the joint density at w = m₀, without bound if "
                "s → 0 is allowed."
            )
        return f"{why} So no MAP is given. The posterior mean is an average of ridge solutions."


def _hypot(a: Array, b: Array) -> Array:
    """`np.hypot` is slow, and is needed only where a square would leave float64's range."""
    with np.errstate(over="ignore"):
        squares = a * a + b * b
    in_range = squares.min(initial=1) > 1e-290 and squares.max(initial=1) < 1e290
    return np.sqrt(squares) if in_range else np.hypot(a, b)


def peak_warnings(quadrature: Quadrature) -> tuple[str, ...]:
    return tuple(
        f"The posterior of {name} has {'two' if len(peaks) == 2 else 'several'} peaks, near "
        + " and ".join(f"{at:.3g} (probability {p:.2g})" for at, p in peaks)
        + ". A prior may be at odds with the data, and a sampler may miss one."
        for name, peaks in quadrature.peaks.items()
        if len(peaks) > 1
    )
