"""From arguments to the kind of posterior that they call for."""

from __future__ import annotations

from bayes_linreg.arguments import PerWeight, PriorWidth, read_assumptions
from bayes_linreg.assumptions import Assumptions, Scale
from bayes_linreg.data import limits
from bayes_linreg.data.columns import Columns
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import whole
from bayes_linreg.errors import InputError, repeating
from bayes_linreg.exact.conjugate import StudentPosterior, is_conjugate
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.constant_columns import usable_columns


@takes_dataset
def posterior(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
) -> RegressionPosterior:
    r"""Compute the exact posterior of a linear regression's weights.

    The model is y ~ N(Xw, σ²I). Under the prior w ~ N(0, s²I), the posterior is N(m, S), with

    .. math::

        m = (X^\top X + \lambda I)^{-1} X^\top y, \qquad
        S = \sigma^2 (X^\top X + \lambda I)^{-1},

    and λ = σ²/s². So its mean is ridge regression. If σ or s has a distribution, the posterior is
    an average of such Gaussians, found in closed form or by quadrature. Nothing is sampled.

    Give the noise, and one of ``prior_sd``, ``penalty`` and ``prior_cov``; or ``prior="weak"``.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    noise_sd : float or ScalePrior, optional
        σ, the sd of the noise: a number if it is known, or a distribution from `priors`.
    prior_sd : float, array_like, dict or ScalePrior, optional
        s, the prior sd of every weight but the intercept: a number, a distribution, or one sd
        for each weight. ``inf`` is a flat prior.
    penalty : float, array_like or dict, optional
        λ = σ²/s², in place of ``prior_sd``. A vector or a positive semi-definite matrix Λ means
        that w given σ is N(m₀, σ²Λ⁻¹). 0 is a flat prior, and XᵀX/g is the g-prior.
    prior : {"normal", "weak"}, default "normal"
        ``"weak"`` sets a broad prior that does not depend on the columns' units. Weight j has
        the sd 2.5·sd(y)/sd(xⱼ), and σ is exponential with the mean sd(y) unless you give it.
    prior_mean : float, array_like or dict, optional
        m₀, the prior mean, towards which the weights are shrunk. It is 0 by default.
    prior_cov : array_like, optional
        The prior's covariance matrix, in place of ``prior_sd``. It must be positive definite.

    Returns
    -------
    RegressionPosterior
        A `Posterior`, with ``mean``, ``sd``, ``cov``, ``interval``, ``marginal``, ``predict``,
        ``update`` and ``log_evidence``.

    Raises
    ------
    InputError
        If a scale is missing or given twice, or if the posterior is improper, as when the data
        do not determine a weight that has a flat prior.

    See Also
    --------
    fit : The posterior beside ML, with any scale that you leave out estimated.
    solve : The posterior of a PyMC or Bambi model.
    textbook.posterior : The same formula on plain arrays.

    Notes
    -----
    A number or a distribution applies to every weight but the intercept, whose prior is flat. A
    vector or a matrix has an entry for each of ``data.names``, or for each but the intercept,
    which then stays flat. A dict, Series or DataFrame is matched by name. On standardised data,
    the prior is on the standardised weights.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> post.mean.round(3).tolist(), post.sd.round(3).tolist()
    ([1.355, 1.021], [2.087, 0.727])

    Give each weight its own prior, the intercept included:

    >>> post = blr.posterior(data, 3, prior_sd={"intercept": 10, "x": 2})

    Let σ be unknown, and ask how probable it is that the slope is positive:

    >>> post = blr.posterior(data, blr.priors.HalfNormal(2), prior_sd=2)
    >>> round(float(1 - post.marginal("x").cdf(0)), 3)
    0.992
    >>> round(float(post.scales["noise_sd"].mean), 2)
    1.33
    """
    given = dataset(data)
    data = usable_columns(given, prior, prior_sd, penalty)
    # A posterior has no notes, so that on a column left out goes with its warnings.
    warnings = (*data.warnings, *data.notes[len(given.notes) :])
    with repeating(data.warnings):
        assumptions = read_assumptions(
            data,
            noise_sd,
            prior_sd,
            penalty=penalty,
            prior=prior,
            prior_mean=prior_mean,
            prior_cov=prior_cov,
        )
        if assumptions.laplace:
            raise InputError("A Laplace prior's posterior has no closed form. Use fit or check.")
        return posterior_under(assumptions, data.columns, data.factor, warnings)


def posterior_under(
    assumptions: Assumptions, columns: Columns, factor: Factor, warnings: tuple[str, ...] = ()
) -> RegressionPosterior:
    """A Gaussian if σ and s are known, Student t if σ's prior is conjugate, or else a mixture."""
    if not assumptions.unknown:
        return GaussianPosterior.under(assumptions, columns, factor, warnings)
    if is_conjugate(assumptions):
        return StudentPosterior.under(assumptions, columns, factor, warnings)
    from bayes_linreg.exact.spectral import RegressionMixture  # slow to import

    return RegressionMixture.under(assumptions, columns, factor, warnings)


def prior(
    n_weights: int,
    noise_sd: Scale,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
) -> RegressionPosterior:
    """Make the posterior before any data, from which to learn one batch of rows at a time.

    Parameters
    ----------
    n_weights : int
        The number of weights. There is no separate intercept, so use a column of ones for one.
    noise_sd : float or ScalePrior
        σ, the sd of the noise in the rows to come: a number, or a distribution from `priors`.
    prior_sd : float, array_like or ScalePrior, optional
        s, the prior sd of the weights: a number, a distribution, or one sd for each weight.
    penalty : float or array_like, optional
        λ = σ²/s², or a matrix Λ, in place of ``prior_sd``.
    prior_mean : float or array_like, optional
        m₀, the prior mean. It is 0 by default.
    prior_cov : array_like, optional
        The prior's covariance matrix, in place of ``prior_sd``.

    Returns
    -------
    RegressionPosterior
        A posterior with no rows. Its ``update`` adds some, and its ``predict`` and ``sample``
        show what the prior alone believes.

    Raises
    ------
    InputError
        If the prior's width is missing or given twice, or if the prior is flat.

    See Also
    --------
    posterior : The same arguments, with all the rows at once.
    priors : Distributions for an unknown σ or s.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> belief = blr.prior(1, noise_sd=1, prior_sd=1)
    >>> belief.sd.tolist()
    [1.0]
    >>> belief = belief.update(blr.Dataset([1, 1, 1], [1, 2, 5]))
    >>> belief.mean.round(3).tolist(), belief.sd.round(3).tolist()
    ([2.0], [0.5])
    """
    n_weights = whole(n_weights, "n_weights", least=1)
    limits.require_size(0, n_weights)
    nothing = Dataset.empty(n_weights)
    return posterior(
        nothing, noise_sd, prior_sd, penalty=penalty, prior_mean=prior_mean, prior_cov=prior_cov
    )
