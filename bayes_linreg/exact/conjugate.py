"""The conjugate model, `textbook.normal_inverse_gamma`: σ is unknown, and the penalty is given.

    σ² ~ InverseGamma(a₀, b₀),    w | σ ~ N(m₀, σ²Λ⁻¹)

Then σ² | y ~ InverseGamma(a, b), with a = a₀ + n/2 and b = b₀ + (‖y − Xm‖² + λ‖m‖²)/2, where
each flat weight takes 1 from n. The weights are Student t with 2a degrees of freedom. Its centre
is ridge, and its scale is that of the Gaussian posterior at σ² = b/a.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayes_linreg.assumptions import Assumptions, Scales
from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.marginals import GammaPower, Marginal, StudentT
from bayes_linreg.exact.posterior import Mode, Sample, ScaleValues
from bayes_linreg.exact.regression import RegressionPosterior, no_residuals
from bayes_linreg.exact.ridge import solve_ridge
from bayes_linreg.exact.row_space import unless_rounding
from bayes_linreg.exact.standard_form import Combinations
from bayes_linreg.priors import ScalePrior


class NoisePosterior(NamedTuple):
    """σ² | y ~ InverseGamma(a, b). It holds √b, since b may be outside float64's range."""

    a: float
    root_b: float


def is_conjugate(assumptions: Assumptions) -> bool:
    """Whether σ² has an inverse gamma prior, and s is in proportion to σ."""
    noise = assumptions.unknown.get("noise_sd")
    in_proportion = assumptions.prior.follows_noise or assumptions.prior.is_flat
    return bool(noise and noise.inverse_gamma and in_proportion)


class StudentPosterior(RegressionPosterior):
    """The normal-inverse-gamma posterior, in which the weights are Student t."""

    @cached_property
    def shape_and_root(self) -> NoisePosterior:
        """The posterior of σ²."""
        prior = self._noise_prior
        assert prior.inverse_gamma
        a0, b0 = prior.inverse_gamma
        a = a0 + self.form.free_rows / 2
        if a <= 0:
            raise InputError(
                f"The posterior is improper: under σ ~ {prior}, "
                f"{counted(self.form.free_rows, 'residual degree')} of freedom cannot rule out a "
                "huge σ. Give more rows, or proper priors for σ and the weights."
            )
        residual_norm = solve_ridge(self.form.space, 1 / self._scales_at(1.0).s).residual_norm
        if not b0 and not unless_rounding(residual_norm, self.form.factor):
            raise no_residuals(prior)
        return NoisePosterior(a, float(np.hypot(np.sqrt(b0), residual_norm / np.sqrt(2))))

    @property
    def dof(self) -> float:
        """The degrees of freedom of Student's t."""
        return 2 * self.shape_and_root.a

    @property
    def _noise_prior(self) -> ScalePrior:
        return self.assumptions.unknown["noise_sd"]

    def _scales_at(self, sigma: float | Array) -> Scales:
        return self.assumptions.scales_at({"noise_sd": sigma})

    @cached_property
    def _sigma(self) -> float:
        """√(b/a): the σ at which the Gaussian posterior has the scale of Student's t."""
        a, root_b = self.shape_and_root
        return root_b / np.sqrt(a)

    @cached_property
    def gaussian(self) -> GaussianPosterior:
        known = self.assumptions.given({"noise_sd": self._sigma})
        return GaussianPosterior(known, self.columns, self.factor, self.form)

    def _marginal(self, combinations: Combinations, noise: Array | None = None) -> Marginal:
        known = self.gaussian._marginal(combinations, noise)
        return StudentT(known.mean, known.sd, self.dof)

    def cov_root(self, index: Sequence[int]) -> Array:
        widening = np.sqrt(self.dof / (self.dof - 2)) if self.dof > 2 else np.nan
        return widening * self.gaussian.cov_root(index)

    @cached_property
    def scales(self) -> dict[str, Marginal]:
        a, root_b = self.shape_and_root
        sizes = self.assumptions.uncertain_scales(self._scales_at(root_b))
        return {name: GammaPower(a, float(size), -1 / 2) for name, size in sizes.items()}

    def _log_noise_density(self, sigma: float | Array) -> Array:
        """log p(σ | y), in the variable that σ's prior is declared on."""
        a, root_b = self.shape_and_root
        power = self._noise_prior.power
        g = (root_b / sigma) ** 2  # which is Gamma(a, 1)
        return a * np.log(g) - g - gammaln(a) + np.log(2 / abs(power)) - power * np.log(sigma)

    @cached_property
    def log_evidence(self) -> float:
        """p(y) = p(y | σ)·p(σ) / p(σ | y), at any σ."""
        prior = self._noise_prior
        log_prior = prior.logpdf(self._sigma**prior.power)
        return float(self.gaussian.log_evidence + log_prior - self._log_noise_density(self._sigma))

    @property
    def effective_dof(self) -> float:
        return self.gaussian.effective_dof

    @property
    def mode(self) -> Mode | None:
        """The joint density is σ^−k·exp(−b/σ²), which peaks at σ² = 2b/k."""
        a, root_b = self.shape_and_root
        k = 2 * a + len(self.names) + self._noise_prior.power
        if k <= 0:
            return None
        return Mode(self.gaussian.mean, {"noise_sd": root_b * np.sqrt(2 / k)})

    @property
    def why_no_mode(self) -> str:
        return "" if self.mode else "The joint density keeps rising as σ grows, so it has no mode."

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        a, root_b = self.shape_and_root
        sigma = root_b / np.sqrt(rng.gamma(a, size=count))
        gaps = self.gaussian.draw(count, rng).weights - self.gaussian.mean
        weights = self.gaussian.mean + gaps * (sigma / self._sigma)[:, None]
        return Sample(weights, self.with_derived_scales({"noise_sd": sigma}))

    def _whiten(self, weights: Array, scales: ScaleValues) -> Array:
        sigma = self.assumptions.scales_at(scales).sigma
        return self.gaussian._whiten(weights, {}) * (self._sigma / sigma)[..., None]

    def _log_density(self, weights: Array, scales: ScaleValues) -> Array:
        d = len(self.names)
        peak = self.gaussian.log_peak
        if scales:
            sigma = self.assumptions.scales_at(scales).sigma
            squares = np.sum(self._whiten(weights, scales) ** 2, axis=-1)
            given_sigma = peak - d * np.log(sigma / self._sigma) - squares / 2
            return given_sigma + self._log_noise_density(sigma)
        # Student's t. SciPy's would need the covariance, which is too large for wide data.
        a = self.shape_and_root.a
        squares = np.sum(self.gaussian._whiten(weights, {}) ** 2, axis=-1)
        constant = gammaln(a + d / 2) - gammaln(a) - d / 2 * np.log(a)
        return peak + constant - (a + d / 2) * np.log1p(squares / self.dof)
