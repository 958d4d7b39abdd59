"""How far rounding alone can move the two routes apart.

Each route solves exactly a problem whose columns are off by a few roundings of their length.
These are the first-order effects of that, on the mean and on the log density.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.exact.row_space import rounding_level

TOLERANCE = 1e-6  # the limit wherever rounding allows it
HOPELESS = 0.01  # past this bound, neither agreement nor disagreement means anything
EPS32 = float(np.finfo(np.float32).eps)
OPERATIONS = 16  # the roundings in one term of a log density, besides one for each column
MODEL_EPS = 1e3 * EPS  # a user's model may take many operations to reach its mean


def rounding_of(post: Posterior) -> Rounding:
    """The bounds that suit this posterior."""
    if isinstance(post, RegressionPosterior):
        return RegressionRounding(post.gaussian)
    return ModelRounding(post)


class Rounding(ABC):
    """Bounds on the errors that rounding can cause."""

    mean: float  # in posterior sds, in any direction
    at_peak: float  # in the log density
    # What the mean and the log evidence gain if the model holds its sds in float32.
    float32_mean: float
    float32_evidence: float

    @property
    def is_hopeless(self) -> bool:
        """Whether rounding could hide a real difference in the mean. A bound of NaN could."""
        return not self.mean <= HOPELESS

    @abstractmethod
    def density(self, weights: Array, scales: dict[str, Array]) -> Array:
        """The bound on the log density, at each row of weights and the scales that go with it."""


class RegressionRounding(Rounding):
    """The bounds for a regression on a `Dataset`, from its Gaussian posterior."""

    def __init__(self, post: GaussianPosterior) -> None:
        self.post = post
        factor = post.factor
        self.sigma = post.assumptions.scales.sigma
        self.lengths = factor.uncentred().lengths / self.sigma  # of the columns of [1 X y]
        # This is large when columns nearly cancel and the prior does not hold their weights.
        self.sensitivity = float(self.lengths[:-1] @ post.sd)
        # The size of the logarithms that the log density sums.
        widths = post.prior_sd or post.sd
        self.logarithms = factor.n_rows * (1 + abs(np.log(self.sigma))) + abs(factor.log_weights)
        self.logarithms += len(post.mean) * float(np.mean(1 + np.abs(np.log(widths))))

        residual_norm = self._residual_norm(post.mean)
        moved = self._size(post.mean) + residual_norm * self.sensitivity
        self.mean = float(rounding_level(factor) * moved)
        self.at_peak = float(self.density(post.mean, {}))

        # σ and s in float32 tilt the balance of likelihood and prior, whose slopes cancel at the
        # mean, and rescale the squared residuals of both.
        slope = factor.residuals(post.mean) / self.sigma @ factor.design / self.sigma
        prior_squares = abs(slope @ (post.mean - post.assumptions.prior.mean))
        squares = residual_norm**2 + prior_squares
        self.float32_mean = 4 * EPS32 * float(post.along(slope).sd[0])
        self.float32_evidence = EPS32 * float(self.logarithms + 2 * squares)

    def density(self, weights: Array, scales: dict[str, Array]) -> Array:
        post = self.post
        distance = norms(post.whiten(weights), axis=-1)
        size = self._size(weights) + self._size(post.mean)
        terms = size * (self._residual_norm(weights) + distance)
        terms += distance**2 + abs(post.log_evidence) + self.logarithms + self.sensitivity
        bound = EPS * (OPERATIONS + len(post.factor.triangle)) * terms + self.mean * distance
        typical = {"noise_sd": self.sigma, "prior_sd": post.assumptions.scales.s}
        for name, values in scales.items():  # a smaller sd magnifies every error
            bound = bound * np.maximum(1, typical[name] / values) ** 2
        return bound

    def _size(self, weights: Array) -> Array:
        """The size, in noise sds, of the terms that cancel in y − Xw."""
        return self.lengths[-1] + np.abs(weights) @ self.lengths[:-1]

    def _residual_norm(self, weights: Array) -> Array:
        """‖y − Xw‖/σ."""
        return norms(self.post.factor.residuals(weights), axis=-1) / self.sigma


class ModelRounding(Rounding):
    """The bounds for a solved model, which has no one X. Its terms are measured by whitening."""

    def __init__(self, post: Posterior) -> None:
        self.post = post
        # One draw serves as a point in the bulk of the posterior.
        (weights,), drawn = post.draw(1, np.random.default_rng(0))
        scales = {name: values[0] for name, values in drawn.items()}
        # The size of the weights' terms: how far the point moves as each weight is doubled.
        doubled = post.whiten(np.vstack([weights, weights + np.diag(weights)]), scales)
        self.size = 1 + float(norms(doubled[1:] - doubled[0], axis=1).sum())
        # A generous bound on the sum of all the squared residuals, each over its sd.
        self.squares = 2 * abs(post.log_evidence) + 20 * (post.n_rows + len(weights))

        self.mean = MODEL_EPS * self.size
        self.at_peak = self.mean * float(np.sqrt(self.squares))
        self.float32_mean = 2 * EPS32 * float(np.sqrt(self.squares))
        self.float32_evidence = 2 * EPS32 * self.squares

    def density(self, weights: Array, scales: dict[str, Array]) -> Array:
        distance = norms(self.post.whiten(weights, scales), axis=-1)
        residual_norm = np.sqrt(np.abs(self.post.log_density(weights, scales)) + self.squares)
        return MODEL_EPS * (self.size + distance + residual_norm) * residual_norm
