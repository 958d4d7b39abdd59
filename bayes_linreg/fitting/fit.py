"""The exact half of a check: ML, the MAP and the posterior. It never imports PyMC."""

from __future__ import annotations

from numpy.typing import ArrayLike

from bayes_linreg.arguments import PerWeight, PriorWidth
from bayes_linreg.assumptions import Assumptions, Scale
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.errors import repeating
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.lasso import LassoMode, lasso
from bayes_linreg.exact.least_squares import maximum_likelihood
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting import advice
from bayes_linreg.fitting.constant_columns import usable_columns
from bayes_linreg.fitting.hyperparameters import choose_hyperparameters
from bayes_linreg.fitting.outliers import warnings_about
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.fitting.result import Fit

__all__ = ["Fit", "fit"]


@takes_dataset
def fit(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
    select: str | None = None,
    folds: ArrayLike = 5,
    seed: int = 0,
) -> Fit:
    r"""Fit a linear regression by maximum likelihood and by Bayes' rule, side by side.

    The model is y ~ N(Xw, σ²I), with the prior w ~ N(0, s²I) unless you state another. Its MAP
    estimate is ridge regression with the penalty λ = σ²/s²:

    .. math:: \hat w = (X^\top X + \lambda I)^{-1} X^\top y.

    Nothing is sampled, and PyMC is not loaded. Unlike `posterior`, this function estimates any
    of σ, s and λ that you leave out, and warns about results that could mislead.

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
        that w given σ is N(m₀, σ²Λ⁻¹). 0 is a flat prior.
    prior : {"normal", "weak", "laplace"}, default "normal"
        The family of the prior. ``"weak"`` is a broad Gaussian prior that does not depend on
        the columns' units, with σ unknown unless you give it. ``"laplace"`` has the sd s, and
        its MAP is the lasso with the penalty 2√2·σ²/s on ‖w‖₁.
    prior_mean : float, array_like or dict, optional
        m₀, the prior mean, towards which the weights are shrunk. It is 0 by default.
    prior_cov : array_like, optional
        The prior's covariance matrix, in place of ``prior_sd``. It must be positive definite.
    select : {"loo", "kfold", "holdout", "gcv", "evidence"}, optional
        Choose λ by this method of `cross_validate`, or by the evidence.
    folds : int or array_like, default 5
        For ``select="kfold"``: the number of folds, or a fold's label for each row.
    seed : int, default 0
        The seed that assigns rows to the folds or to the holdout.

    Returns
    -------
    Fit
        It prints as tables. Its main members are ``ml``, ``exact_map``, ``posterior`` and
        ``warnings``.

    Raises
    ------
    InputError
        If the arguments contradict one another, or if a scale that was left out cannot be
        estimated from these data. The message says what to give, and repeats any warning about
        the data, such as of an outlier.

    See Also
    --------
    posterior : The posterior alone. It also says how vectors and dicts are matched to weights.
    check : The same fit, compared with what PyMC finds.
    compare : Choose among several fits.

    Notes
    -----
    A scale may be left out if the others are plain numbers and ``prior_mean`` is not given.
    These rules then apply in order:

    1. Any two of σ, s and λ fix the third.
    2. ``select`` chooses λ.
    3. A made-up `example` supplies its own σ and s, unless ``select="evidence"``.
    4. Whatever is still free maximises the evidence, as in `maximize_evidence`.

    An estimated scale is then treated as known, so with few rows the intervals are too narrow.
    ``prior="weak"``, or a distribution for the scale, keeps that uncertainty.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> result = blr.fit(data, noise_sd=3, prior_sd=2)
    >>> result.names, result.penalty
    (('intercept', 'x'), 2.25)

    The prior shrinks the slope towards zero, and leaves the intercept free.

    >>> result.ml.weights.round(3).tolist()
    [1.014, 1.176]
    >>> result.exact_map.round(3).tolist()
    [1.355, 1.021]

    Let leave-one-out cross-validation choose the penalty:

    >>> diabetes = blr.example("diabetes").standardized()
    >>> round(blr.fit(diabetes, select="loo").penalty)
    2
    """
    data = usable_columns(dataset(data), prior, prior_sd, penalty)
    with repeating(warnings_about(data)):
        chosen = choose_hyperparameters(
            data,
            noise_sd,
            prior_sd,
            penalty=penalty,
            prior=prior,
            prior_mean=prior_mean,
            prior_cov=prior_cov,
            select=select,
            folds=folds,
            seed=seed,
        )
        exact = reference(data, chosen.assumptions)
    ml = maximum_likelihood(data)
    return Fit(
        data=data,
        assumptions=chosen.assumptions,
        reference=exact,
        ml=ml,
        origins=chosen.origins,
        selection=chosen.selection,
        warnings=tuple(advice.warnings(data, chosen, exact, ml)),
        advice=(*chosen.notes, *advice.unit_notes(data, chosen.assumptions)),
    )


def reference(data: Dataset, assumptions: Assumptions) -> RegressionPosterior | LassoMode:
    """All that is known exactly under these assumptions."""
    if not assumptions.laplace:
        return posterior_under(assumptions, data.columns, data.factor, data.warnings)
    same_sd = Assumptions.ridge(data.columns, assumptions.noise_sd, assumptions.prior_sd)
    gaussian = GaussianPosterior.under(same_sd, data.columns, data.factor, data.warnings)
    return LassoMode(lasso(data, assumptions.scales.l1_penalty), gaussian)
