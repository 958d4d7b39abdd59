"""Leave-one-out without refitting, as in `textbook.leave_one_out`.

Let r be the residuals and h the hat matrix of the fit to all rows. The fit without row i misses
that row by rᵢ/(1 − hᵢᵢ), and given σ and s it predicts the row with variance σ²/(1 − hᵢᵢ). With
unknown scales θ,

    1 / p(yᵢ | y₋ᵢ) = E[1 / p(yᵢ | y₋ᵢ, θ) | y].

A row on which these formulas lose their digits is refitted.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import product, row_blocks
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.conjugate import StudentPosterior
from bayes_linreg.exact.quadrature import GOAL, Quadrature
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.exact.spectral import RegressionMixture
from bayes_linreg.exact.spectrum import Spectrum

LEAST_SHARE = 1e-6  # a difference below this share of its terms has too few digits
GRID_TOLERANCE = 1e-5  # the quadrature's relative error in a row's density, above which we refit


class RowFits(NamedTuple):
    """How the fit to all rows meets some of them: a row for each, and a column for each penalty."""

    residuals: Array
    one_minus_leverage: Array


class RidgeHat:
    """Ridge's rᵢ and 1 − hᵢᵢ for many penalties, from rows of U in X = U diag(d) Vᵀ.

    Each is ML's value plus what the penalty adds, so that nothing cancels as λ → 0.
    `complements` has a row λ/(e + λ) for each penalty, and `projections` is Uᵀy.
    """

    def __init__(self, complements: Array, projections: Array) -> None:
        # With ML's value as one more column of U, each sum is a single matrix product.
        ones = np.ones((len(complements), 1))
        self.to_residuals = np.hstack([complements * projections, ones]).T.copy()
        self.to_leverage = np.hstack([complements, ones]).T.copy()

    def fits(self, terms: Array, flat_leverage: Array) -> tuple[RowFits, Array]:
        """Return the fits, and 1 − hᵢᵢ under ML.

        `terms` holds rows of U with ML's residual as a last column, and is overwritten.
        `flat_leverage` comes from the weights that have flat priors, such as an intercept.
        """
        residuals = product(terms, self.to_residuals)
        terms *= terms
        under_ml = 1 - flat_leverage - np.einsum("ij->i", terms[:, :-1])
        terms[:, -1] = under_ml
        return RowFits(residuals, product(terms, self.to_leverage)), under_ml

    def fits_where_ml_is_exact(self, U: Array) -> RowFits:
        """Return the fits of rows for which both of ML's values are known to be 0."""
        return RowFits(product(U, self.to_residuals[:-1]), product(U * U, self.to_leverage[:-1]))


def loo_densities(post: RegressionPosterior, data: Dataset) -> Array:
    """Return log p(yᵢ | y₋ᵢ) for every row. It is −∞ if the other rows give no proper posterior."""
    if isinstance(post, RegressionMixture):
        spectrum = post.conditional.spectrum
        sigma, s = post.conditional.scales_of(post.quadrature.nodes)
    else:
        spectrum = Spectrum.of(post.form.space)
        sigma, s = np.atleast_1d(*post.gaussian.assumptions.scales)
    hat = RidgeHat(spectrum.one_minus_shrinkage((sigma / s) ** 2), spectrum.projections)
    interpolates = post.form.free_rows == spectrum.space.rank

    densities = np.empty(data.n_rows)
    for block in row_blocks(data.n_rows, max(len(sigma), len(post.names))):
        rows = post.form.combinations(data.columns.with_ones(data.X[block]), like_data=True)
        v = data.row_weights_at(block)
        U = np.sqrt(v)[:, None] * rows.row_space @ (spectrum.rotation / spectrum.singular)
        if interpolates:
            fits = hat.fits_where_ml_is_exact(U)
        else:
            ml_residuals = np.sqrt(v) * (data.y[block] - rows.offset) - U @ spectrum.projections
            flat_leverage = v * np.sum(rows.flat**2, axis=1)
            fits, _ = hat.fits(np.column_stack([U, ml_residuals]), flat_leverage)
            fits.one_minus_leverage[fits.one_minus_leverage < LEAST_SHARE] = np.nan
        with np.errstate(all="ignore"):
            densities[block] = np.log(v) / 2 + _log_density(post, fits, sigma)

    for i in np.flatnonzero(~np.isfinite(densities)).tolist():
        densities[i] = _log_density_by_refit(post, data, i)
    return densities


def _log_density(post: RegressionPosterior, fits: RowFits, sigma: Array) -> Array:
    """Apply the formulas to rows of weight 1, given a column of `fits` for each σ.

    NaN marks a row that must be refitted.
    """
    from scipy import stats

    if isinstance(post, StudentPosterior):
        # σ² is InverseGamma(a, b). Without the row, a falls by ½ and b to a share of itself.
        a, root_b = post.shape_and_root
        errors = fits.residuals / fits.one_minus_leverage
        share = 1 - (fits.residuals / root_b) ** 2 / fits.one_minus_leverage / 2
        share[share <= LEAST_SHARE] = np.nan
        scale = root_b * np.sqrt(share / (a - 0.5) / fits.one_minus_leverage)
        return stats.t.logpdf(errors, 2 * a - 1, scale=scale)[:, 0]

    given_scales = held_out_log_density(fits.residuals, fits.one_minus_leverage, sigma).T
    if isinstance(post, RegressionMixture):
        return mixed_over_nodes(post.quadrature, given_scales)
    return given_scales[0]


def held_out_log_density(residuals: Array, one_minus_leverage: Array, sigma: Array) -> Array:
    """Return log p(yᵢ | y₋ᵢ, θ): the row misses by r/(1 − h), with variance σ²/(1 − h)."""
    exponent = (residuals / sigma) ** 2 / one_minus_leverage
    return (np.log(one_minus_leverage / (2 * np.pi)) - exponent) / 2 - np.log(sigma)


def mixed_over_nodes(quadrature: Quadrature, given_theta: Array) -> Array:
    """Use 1 / p(yᵢ | y₋ᵢ) = E[1 / p(yᵢ | y₋ᵢ, θ) | y], from log densities with a row for each node.

    Without an outlying row, θ's posterior may lie beyond the grid. Such a row gets NaN.
    """
    densities = -logsumexp(-given_theta, b=quadrature.probabilities[:, None], axis=0)
    relative_error = quadrature.error(np.exp(densities - given_theta))
    tolerance = max(GRID_TOLERANCE, 2 * GOAL.get(len(quadrature.unknowns), 0.0))
    return np.where(relative_error < tolerance, densities, np.nan)


def _log_density_by_refit(post: RegressionPosterior, data: Dataset, i: int) -> float:
    """Use p(yᵢ | y₋ᵢ) = p(y) / p(y₋ᵢ)."""
    factor = data.factor_without(i)
    try:
        without = post.under(post.assumptions, post.columns, factor)
    except InputError:  # an improper posterior
        return -np.inf
    return post.log_evidence - without.log_evidence
