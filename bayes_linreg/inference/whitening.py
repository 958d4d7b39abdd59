"""A change of variables that makes the posterior round, for the optimiser and for NUTS.

It is built from X, σ and s and never sees y. Any invertible matrix would leave the posterior of
w as it is, so it buys speed and accuracy without giving the answer away.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from scipy.linalg import solve_triangular

from bayes_linreg.data.factor import Factor, triangulate
from bayes_linreg.data.validation import Array


class Whitening(Transform):
    """u = Tw, for an upper triangle T or a single number."""

    name = "whitened"

    def __init__(self, T: Array) -> None:
        self.T = T
        self.ndim_supp = min(T.ndim, 1)
        # As a product, since not every PyTensor backend has a quick triangular solve. Rounding
        # only makes this a slightly different matrix, which does as well.
        self.inverse = solve_triangular(T, np.eye(len(T))) if T.ndim else 1 / T

    def forward(self, value: Any, *inputs: Any) -> Any:
        return pt.dot(value, self.T.T)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.dot(value, self.inverse.T)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        log_det = np.log(np.abs(np.diag(np.atleast_2d(self.inverse)))).sum()
        return pt.full_like(value[..., 0] if self.T.ndim else value, log_det)


def whiten_weights(factor: Factor, noise_sd: float, prior_sd: float) -> Whitening:
    """By the triangle of [I/s; X/σ]."""
    rows = [np.eye(factor.n_columns) / prior_sd, factor.R / noise_sd]
    return Whitening(triangulate(np.vstack(rows)))


def whiten_level(factor: Factor, noise_sd: float) -> Whitening:
    """By √n/σ."""
    return Whitening(np.array(np.sqrt(factor.n_rows) / noise_sd))
