"""The posterior when σ and s are known. It computes `textbook.posterior` without an inverse.

    w | y ~ N(m, S),    m = (XᵀX + λI)⁻¹Xᵀy,    S = σ²(XᵀX + λI)⁻¹,    λ = σ²/s²

Everything follows from the triangle T with TᵀT = XᵀX + λI. `StandardForm` has already dealt with
the intercept, the shape of the prior, and the null space of X.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array, read_only
from bayes_linreg.exact.marginals import Marginal, normal
from bayes_linreg.exact.posterior import Mode, Sample, ScaleValues
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.exact.ridge import RidgeSolution, solve_ridge
from bayes_linreg.exact.standard_form import Combinations


class GaussianPosterior(RegressionPosterior):
    """The posterior N(m, S) of a regression whose σ and s are known."""

    @cached_property
    def _ridge(self) -> RidgeSolution:
        sigma, s = self.assumptions.scales
        return solve_ridge(self.form.space, sigma / s)

    @cached_property
    def mean(self) -> Array:
        """m, which is also the mode, and is `textbook.ridge`."""
        return read_only(self.form.weights(self._ridge.v))

    @property
    def mode(self) -> Mode:
        return Mode(self.mean, {})

    def _root(self, c: Combinations) -> Array:
        """A row for each c, whose length is the sd √(cᵀSc). Nothing cancels in a sum of squares."""
        sigma, s = self.assumptions.scales
        solved = solve_triangular(self._ridge.T, c.row_space.T, trans="T", check_finite=False).T
        return np.hstack([sigma * solved, s * c.null_space, sigma * c.flat])

    def cov_root(self, index: Sequence[int]) -> Array:
        return self._root(self.form.single_weights(index))

    def _marginal(self, combinations: Combinations, noise: Array | None = None) -> Marginal:
        mean = combinations.offset + combinations.row_space @ self._ridge.v
        sd = norms(self._root(combinations), axis=1)
        if noise is not None:
            sd = np.hypot(sd, self.assumptions.scales.sigma * noise)
        return normal(mean, sd)

    @cached_property
    def log_evidence(self) -> float:
        """`textbook.log_evidence`: log N(y | 0, σ²I + s²XXᵀ).

        Its determinant is σ²ⁿ·det(I + XᵀX/λ), and its exponent (‖y − Xm‖² + λ‖m‖²) / σ².
        """
        sigma = self.assumptions.scales.sigma
        log_det = 2 * self.form.free_rows * np.log(sigma) + self._log_det_ratio
        with np.errstate(over="ignore"):
            exponent = np.square(self._ridge.residual_norm / sigma)
        return float(self.form.log_constant - (log_det + exponent) / 2)

    @property
    def _log_det_ratio(self) -> float:
        """log det(I + XᵀX/λ): the prior's variances over the posterior's."""
        sigma, s = self.assumptions.scales
        return 2 * np.sum(np.log(np.abs(np.diag(self._ridge.T))) - np.log(sigma / s))

    @cached_property
    def effective_dof(self) -> float:
        """The trace of the hat matrix X(XᵀX + λI)⁻¹Xᵀ."""
        shares = solve_triangular(self._ridge.T, self.form.space.Z.T, trans="T")
        return float(np.sum(shares**2)) + self.form.n_flat

    @property
    def gaussian(self) -> GaussianPosterior:
        return self

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        sigma, s = self.assumptions.scales
        z = rng.normal(size=(count, self.form.space.rank))
        v = self._ridge.v + sigma * solve_triangular(self._ridge.T, z.T).T
        return Sample(self.form.draw(v, sigma, s, rng), {})

    def _whiten(self, weights: Array, scales: ScaleValues) -> Array:
        sigma, s = self.assumptions.scales
        gap = self.form.coordinates(weights - self.mean)
        parts = [gap.row_space @ self._ridge.T.T / sigma, gap.null_space / s, gap.flat / sigma]
        return np.concatenate(parts, axis=-1)

    @property
    def log_peak(self) -> float:
        """The log density at the mean, −½ log det(2πS)."""
        sigma, s = self.assumptions.scales
        form = self.form
        prior_widths = form.factor.n_columns * np.log(s) + form.n_flat * np.log(sigma)
        constant = len(self.names) * np.log(2 * np.pi) / 2
        return float(self._log_det_ratio / 2 - prior_widths - form.log_volume - constant)

    def _log_density(self, weights: Array, scales: ScaleValues) -> Array:
        return self.log_peak - np.sum(self._whiten(weights, {}) ** 2, axis=-1) / 2
