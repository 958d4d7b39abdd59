"""A prior's precision, factored apart from the closed forms so that it can check them."""

import numpy as np
from scipy.linalg import solve_triangular

from bayes_linreg.assumptions import GaussianPrior, Prior
from bayes_linreg.data.validation import Array


def precision_root(prior: Prior) -> Array:
    """P with PᵀP = C⁻¹, where s²C is the prior's covariance.

    It has a row for each direction that is not flat, and a column for each weight.
    """
    picks = np.eye(len(prior.flat))[~prior.flat]
    if prior.isotropic:
        return picks
    assert isinstance(prior, GaussianPrior)
    if prior.sds is not None:
        return picks / prior.sds[:, None]
    if prior.cov is not None:
        return solve_triangular(np.linalg.cholesky(prior.cov), picks, lower=True)
    assert prior.precision is not None
    unit = np.sqrt(np.diag(prior.precision))  # scaling by it keeps the digits of small entries
    values, vectors = np.linalg.eigh(prior.precision / unit / unit[:, None])
    proper = slice(prior.nullity, None)
    root = (vectors[:, proper] * np.sqrt(values[proper])).T
    return root * unit @ picks
