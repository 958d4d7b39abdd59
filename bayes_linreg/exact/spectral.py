"""The posterior of a regression whose σ, s or both are unknown: an average of ridge posteriors.

With X = U diag(d) Vᵀ, the entries of Uᵀy are independent with variances σ² + s²dᵢ², and so are
those of Vᵀw given y. After one SVD, each value of θ thus costs only O(d) (Greengard, Gelman and
Vehtari, arXiv 2011.04829).

The coordinates here are the entries of Vᵀw, and then two more. One has sd s, and stands for the
whole null space. The other has sd σ, and stands for the flat weights and for a new row's noise.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from bayes_linreg.assumptions import Assumptions, Scales
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.marginals import Deferred, Marginal, Moments, NormalMixture
from bayes_linreg.exact.mixture import Mixture
from bayes_linreg.exact.posterior import Mode
from bayes_linreg.exact.quadrature import Average, Divergent, Finite, Quadrature, Unknown
from bayes_linreg.exact.regression import RegressionPosterior, no_residuals
from bayes_linreg.exact.spectrum import Spectrum, hypot
from bayes_linreg.exact.standard_form import Combinations, Coordinates, StandardForm

BATCH_CELLS = 2**20  # nodes × entries that are held at once
WATCHED_WEIGHTS = 200  # `error` is measured on at most so many, evenly spaced
NULL_ROUNDING = 1e-12  # a null part below this share of the rest is rounding


@dataclass(frozen=True, eq=False)
class SpectralConditional:
    """A regression in standard form, with the SVD that serves every σ and s."""

    assumptions: Assumptions
    form: StandardForm
    spectrum: Spectrum

    def given(self, theta: Array) -> SpectralGaussians:
        return SpectralGaussians(self, theta, *self.scales_of(theta))

    def scales_of(self, theta: Array) -> Scales:
        """σ and s for each row of θ."""
        values = dict(zip(self.assumptions.unknown, theta.T, strict=True))
        return Scales(*np.broadcast_arrays(*self.assumptions.scales_at(values)))

    def log_prior(self, theta: Array) -> Array:
        priors = zip(self.assumptions.unknown.values(), theta.T, strict=True)
        return np.sum([prior.log_density(sd) for prior, sd in priors], axis=0)

    def log_jacobian(self, theta: Array) -> Array:
        priors = zip(self.assumptions.unknown.values(), theta.T, strict=True)
        return np.sum([prior.log_jacobian(sd) for prior, sd in priors], axis=0)

    def within_root(self, weighted: Iterable[tuple[Array, SpectralGaussians]]) -> Array:
        """The coordinates are independent given θ, so this is diagonal."""
        parts = [norms(np.sqrt(p)[:, None] * given.moments.sd) for p, given in weighted]
        return np.diag(norms(np.array(parts)))

    @property
    def batch_size(self) -> int:
        return BATCH_CELLS // (self.form.space.rank + 2)

    @cached_property
    def unknowns(self) -> list[Unknown]:
        """Each unknown scale, with the values that the data or its prior make plausible."""
        d = self.spectrum.singular
        residual = self.spectrum.space.residual
        size_of_y = np.hypot(norms(self.spectrum.projections), residual)
        rows = max(self.form.free_rows, 1)
        by_data = {
            "noise_sd": [size_of_y / np.sqrt(rows), residual / np.sqrt(max(rows - len(d), 1))],
            "prior_sd": [size_of_y / d[0], size_of_y / d[-1]] if len(d) else [],
        }
        unknowns = []
        for name, prior in self.assumptions.unknown.items():
            hints = [value for value in by_data[name] if value]
            if prior.bulk:
                hints.append(prior.bulk ** (1 / prior.power))
            unknowns.append(Unknown(name, *prior.support, hints or [1.0], proper=prior.proper))
        return unknowns

    def loadings(self, c: Combinations, noise: Array | None = None) -> Array:
        """Each combination as a row of multiples of the coordinates."""
        on_s = norms(c.null_space, axis=1)
        on_sigma = np.hypot(norms(c.flat, axis=1), 0.0 if noise is None else noise)
        return np.column_stack([c.row_space @ self.spectrum.rotation, on_s, on_sigma])


@dataclass(frozen=True, eq=False)
class SpectralGaussians:
    """The ridge posterior at each of several σ and s."""

    model: SpectralConditional
    theta: Array
    sigma: Array
    s: Array

    @cached_property
    def log_joint(self) -> Array:
        form = self.model.form
        log_evidence = self.model.spectrum.log_evidence(self.sigma, self.s, form.free_rows)
        return form.log_constant + log_evidence + self.model.log_prior(self.theta)

    @cached_property
    def _row_space(self) -> Moments:
        """The mean and sd of each entry of Vᵀw."""
        spectrum = self.model.spectrum
        ratio = self.s[:, None] / spectrum.projection_sds(self.sigma, self.s)
        mean = spectrum.projections * (ratio * spectrum.singular) * ratio
        return Moments(mean, self.sigma[:, None] * ratio)

    @property
    def moments(self) -> Moments:
        mean, sd = self._row_space
        return Moments(np.pad(mean, ((0, 0), (0, 2))), np.column_stack([sd, self.s, self.sigma]))

    @property
    def log_peak(self) -> Array:
        form = self.model.form
        log_widths = np.log(self._row_space.sd).sum(axis=1) + form.log_volume
        log_widths += form.nullity * np.log(self.s) + form.n_flat * np.log(self.sigma)
        return self.log_joint - log_widths - len(form.flat) * np.log(2 * np.pi) / 2

    def _coordinates(self, weights: Array) -> Coordinates:
        form = self.model.form
        parts = form.coordinates(weights - form.weights(np.zeros(form.space.rank)))
        return parts._replace(row_space=parts.row_space @ self.model.spectrum.rotation)

    def whiten(self, weights: Array) -> Array:
        w = self._coordinates(weights)
        mean, sd = self._row_space
        parts = [
            (w.row_space - mean) / sd,
            w.null_space / self.s[:, None],
            w.flat / self.sigma[:, None],
        ]
        return np.concatenate(parts, axis=-1)

    def log_density(self, weights: Array) -> Array:
        """This depends on w only through ‖y − Xw‖ and its length under the prior."""
        form = self.model.form
        spectrum = self.model.spectrum
        w = self._coordinates(weights)
        in_row_space = norms(spectrum.projections - spectrum.singular * w.row_space, axis=-1)
        elsewhere = np.hypot(norms(w.flat, axis=-1), spectrum.space.residual)
        residual_norm = np.hypot(in_row_space, elsewhere)
        length = np.hypot(norms(w.row_space, axis=-1), norms(w.null_space, axis=-1))

        constant = form.log_constant - form.log_volume - len(form.flat) * np.log(2 * np.pi) / 2
        likelihood = (
            -form.factor.n_rows * np.log(self.sigma) - (residual_norm / self.sigma) ** 2 / 2
        )
        prior = -form.factor.n_columns * np.log(self.s) - (length / self.s) ** 2 / 2
        return constant + likelihood + prior + self.model.log_prior(self.theta)

    def draw(self, rng: np.random.Generator) -> Array:
        v = rng.normal(*self._row_space) @ self.model.spectrum.rotation.T
        return self.model.form.draw(v, self.sigma, self.s, rng)


class RegressionMixture(RegressionPosterior, Mixture):
    """The posterior of a regression on a `Dataset`, with a prior on σ, on s or on both."""

    @cached_property
    def conditional(self) -> SpectralConditional:
        spectrum = Spectrum.of(self.form.space).without_rounding(self.form.factor)
        return SpectralConditional(self.assumptions, self.form, spectrum)

    def _integrate(self) -> Quadrature:
        try:
            return super()._integrate()
        except Divergent as divergent:
            space = self.conditional.spectrum.space
            exact_fit = not space.residual and self.form.free_rows > space.rank
            if exact_fit and divergent.signs.get("noise_sd", 0) < 0:
                raise no_residuals(self.assumptions.unknown["noise_sd"]) from None
            raise

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.data_warnings + self.quadrature_warnings

    @cached_property
    def gaussian(self) -> GaussianPosterior:
        return self._gaussian_at(self.quadrature.centre)

    def _gaussian_at(self, theta: Array) -> GaussianPosterior:
        known = self.assumptions.given(self.by_name(theta))
        return GaussianPosterior(known, self.columns, self.factor, self.form)

    @property
    def effective_dof(self) -> float:
        """The posterior mean of the effective degrees of freedom."""
        penalties = self.conditional.scales_of(self.quadrature.nodes).penalty
        dof = self.conditional.spectrum.shrinkage(penalties).sum(axis=1)
        return float(self.quadrature.probabilities @ dof) + self.form.n_flat

    def cov_root(self, index: Sequence[int]) -> Array:
        c = self.form.single_weights(index)
        _, between, within = self.total_variance
        *row_space_sds, rms_s, rms_sigma = np.abs(np.diag(within))
        along = c.row_space @ self.conditional.spectrum.rotation
        parts = [along @ between[:, :-2].T, along * row_space_sds]
        return np.hstack([*parts, rms_s * c.null_space, rms_sigma * c.flat])

    def _marginal(self, combinations: Combinations, noise: Array | None = None) -> Marginal:
        """The moments cost little. The nodes are visited only for a density, cdf or quantile."""
        loadings = self.conditional.loadings(combinations, noise)
        mean, between, within = self.total_variance
        sd = np.hypot(
            norms(loadings @ between.T, axis=1), norms(loadings * np.diag(within), axis=1)
        )

        # A finite grid always gives a number, so the tails decide whether a moment exists.
        involved = loadings != 0
        involved[:, -2] = loadings[:, -2] > NULL_ROUNDING * norms(loadings[:, :-2], axis=1)
        has_mean, has_sd = self._finite_moments
        moments = Moments(
            np.where(involved @ ~has_mean, np.nan, combinations.offset + loadings @ mean),
            np.where(involved @ ~has_sd, np.inf, sd),
        )
        build = partial(self._at_nodes, combinations.offset, loadings, moments)
        return Deferred(moments, build, BATCH_CELLS // len(self.quadrature.nodes) + 1)

    @cached_property
    def _finite_moments(self) -> Finite:
        """Whether each coordinate has a mean, and whether it has an sd."""
        return self.quadrature.finite_moments(lambda theta: self.moments_at(theta).sd)

    def _at_nodes(
        self, offset: Array, loadings: Array, moments: Moments, entries: NDArray[np.intp]
    ) -> Marginal:
        quadrature = self._watched.quadrature
        given = self._given_theta(offset[entries], loadings[entries], quadrature.nodes)
        chosen = Moments(moments.mean[entries], moments.sd[entries])
        return NormalMixture(quadrature.probabilities, *given, chosen)

    def _given_theta(self, offset: Array, loadings: Array, theta: Array) -> Moments:
        """The mean and sd of each combination, with a row for each θ."""
        means, sds = self.moments_at(theta)
        # Each factor is brought near 1 before it is squared.
        unit = self.moments_at(self.quadrature.centre[None]).sd[0, :-2]
        along = loadings[:, :-2] * unit
        size = norms(along, axis=1).clip(1e-300)
        in_row_space = size * np.sqrt((sds[:, :-2] / unit) ** 2 @ (along.T / size) ** 2)
        by_s = np.outer(sds[:, -2], loadings[:, -2])
        by_sigma = np.outer(sds[:, -1], loadings[:, -1])
        return Moments(offset + means @ loadings.T, hypot(in_row_space, hypot(by_s, by_sigma)))

    @property
    def _watched_positions(self) -> slice:
        return slice(None, None, -(-len(self.names) // WATCHED_WEIGHTS))

    @cached_property
    def _watched(self) -> Average:
        """Some weights, averaged on a grid that is fine enough for their quantiles too."""
        some = self.form.every_weight.take(self._watched_positions)
        loadings = self.conditional.loadings(some)
        return self.quadrature.average(partial(self._given_theta, some.offset, loadings))

    def _weight_errors(self) -> dict[str, float]:
        return dict(zip(self.names[self._watched_positions], self._watched.errors, strict=True))

    @cached_property
    def mode(self) -> Mode | None:
        """The MAP, whose weights are ridge at the MAP's own σ."""
        if "prior_sd" in self.assumptions.unknown:
            return None
        # With many weights the peak lies far below σ's own posterior, so scan e⁻⁸⁰ to e⁴⁰ times it.
        [unknown] = self.conditional.unknowns
        scan = self.quadrature.centre * np.exp(np.arange(-80, 40, 0.1))[:, None]
        allowed = scan.clip(unknown.lower, unknown.upper)
        theta = self.quadrature.maximise(self.log_peak, allowed)

        # The density may instead be highest at an end: on a bound, or else without limit.
        ends = allowed[[0, -1]]
        heights = self.log_peak(ends)
        end = heights.argmax()
        if theta is None or heights[end] >= self.log_peak(theta[None])[0]:
            if ends[end] == scan[[0, -1]][end]:
                return None
            theta = ends[end]
        return Mode(self._gaussian_at(theta).mean, {"noise_sd": float(theta[0])})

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
