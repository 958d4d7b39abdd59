"""A change of variables that makes the posterior round, for the optimiser and for NUTS.

It is built from X, σ and s, and uses y only for the rough size of an unknown σ. Any invertible
map would leave the posterior of w as it is, so it adds speed and accuracy but not the answer.
"""

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable
from scipy.linalg import solve_triangular

from bayes_linreg.assumptions import Assumptions
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms, triangulate
from bayes_linreg.data.validation import Array
from bayes_linreg.inference.precision import precision_root


class Whitening(Transform):
    """The change of variables u = Tw, for an upper triangle T or a single number."""

    name = "whitened"

    def __init__(self, T: Array) -> None:
        self.T = T
        self.ndim_supp = min(T.ndim, 1)
        # As a product, since not every PyTensor backend has a quick triangular solve. Rounding
        # only makes this a slightly different matrix, which does as well.
        self.inverse = solve_triangular(T, np.eye(len(T))) if T.ndim else 1 / T

    def forward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return pt.dot(value, self.T.T)

    def backward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        return pt.dot(value, self.inverse.T)

    def log_jac_det(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        log_det = np.log(np.abs(np.diag(np.atleast_2d(self.inverse)))).sum()
        if self.T.ndim:
            return pt.full_like(value[..., 0], log_det)
        return pt.full_like(value, log_det)


class HierarchicalWhitening(Transform):
    """For w ~ Normal(mean, s) with s unknown, divide each principal axis of X by its sd given s.

    This is the centred form along axes that the data fix, and the non-centred form along those
    that they leave to the prior, so neither kind of axis forms a funnel with s.
    """

    name = "whitened"
    ndim_supp = 1

    def __init__(self, design: Array) -> None:
        _, singular, self.axes = np.linalg.svd(design)
        self.information = np.pad(singular**2, (0, len(self.axes) - len(singular)))

    def _sds(self, s: TensorVariable) -> TensorVariable:
        return s / pt.sqrt(1 + self.information * s**2)

    def forward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        mean, s = inputs[-2:]
        return pt.dot(value - mean, self.axes.T) / self._sds(s)

    def backward(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        mean, s = inputs[-2:]
        return mean + pt.dot(value * self._sds(s), self.axes)

    def log_jac_det(self, value: TensorVariable, *inputs: TensorVariable) -> TensorVariable:
        _, s = inputs[-2:]
        return pt.log(self._sds(s)).sum(axis=-1)


def whiten_weights(data: Dataset, assumptions: Assumptions, part: slice) -> Transform:
    """Whiten by the triangle of [P/s; X/σ], where PᵀP/s² is the prior's precision."""
    sigma = _rough_noise_sd(data, assumptions)
    X = data.factor.R if part == data.columns.penalised else data.factor.design
    if "prior_sd" in assumptions.unknown:
        return HierarchicalWhitening(X / sigma)
    s = assumptions.scales_at({"noise_sd": sigma}).s
    P = precision_root(assumptions.prior)[:, part]
    return Whitening(triangulate(np.vstack([P / s, X / sigma])))


def whiten_intercept(data: Dataset, assumptions: Assumptions) -> Whitening:
    """Whiten the centred intercept, whose posterior sd is σ/√n."""
    sigma = _rough_noise_sd(data, assumptions)
    return Whitening(np.array(np.sqrt(data.factor.total_weight) / sigma))


def _rough_noise_sd(data: Dataset, assumptions: Assumptions) -> float:
    """σ, or else the sd of the least-squares residuals, or else that of y."""
    if assumptions.noise_sd:
        return assumptions.noise_sd
    factor = data.factor
    y_sd = norms(factor.z) / np.sqrt(factor.n_rows)
    sigma = y_sd or 1.0
    dof = factor.free_rows - factor.n_columns
    if dof > 0:
        residual_sd = abs(factor.z[-1]) / np.sqrt(dof)
        if residual_sd > 1e-12 * y_sd:  # anything less is the rounding of an exact fit
            sigma = residual_sd
    return float(np.clip(sigma, *assumptions.unknown["noise_sd"].support))
