"""`check_draws`: judge any sampler's draws against an exact posterior. It needs no PyMC."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayes_linreg.checks.draw_matching import match
from bayes_linreg.checks.monte_carlo import DrawTests
from bayes_linreg.checks.report import Report, verdict
from bayes_linreg.checks.sampler_faults import diagnose
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.result import Analysis

VISIBLE = 6  # Monte Carlo errors: a mean that is off by this much nearly always fails


def check_draws(draws: object, posterior: Posterior | Analysis) -> DrawsReport:
    """Check whether draws from any sampler or approximation follow an exact posterior.

    Each weight and scale is compared with its exact marginal, and all of them together with the
    exact joint posterior. Every error is measured in Monte Carlo standard errors, so a slowly
    mixing sampler is not failed for its noise. If the draws match a common fault, such as a
    missing Jacobian, the report names it. PyMC is not needed.

    Parameters
    ----------
    draws : array_like, dict, DataFrame, DataTree or InferenceData
        The draws, without warm-up, and with each chain in the order in which it was drawn. An
        array is (chains ×) draws × ``posterior.names``. The other forms are matched by name, and
        may hold scales too.
    posterior : Posterior or Fit
        The exact answer, from `posterior`, `solve` or `fit`.

    Returns
    -------
    Report
        The verdict and its checks, which `plot_draws` draws. Its ``unjudged`` lists the scales
        that have no draws, and the variables that the posterior does not have.

    Raises
    ------
    InputError
        If some weight has no draws, the draws are not finite, or their layout cannot be told.

    Examples
    --------
    >>> import numpy as np
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> z = np.random.default_rng(0).normal(size=(4000, 2))
    >>> L = np.linalg.cholesky(post.cov)
    >>> blr.check_draws(post.mean + z @ L.T, post).verdict
    'pass'
    >>> report = blr.check_draws(post.mean + z @ L, post)
    >>> report.verdict
    'fail'
    >>> report.diagnosis[0]
    'The draws match what you get when the Cholesky factor is transposed.'
    """
    post = _exact_posterior(posterior)
    with np.errstate(all="ignore"):
        matched, remarks, unused = match(draws, post)
        tests = DrawTests.of(post, matched)
        checks = tests.all_checks()
        diagnosis = []
        if verdict(checks) != "pass":
            diagnosis = diagnose(post, matched, tests)
    absent = [name for name in post.free_scales if name not in matched.scales]
    return DrawsReport(
        reference=post,
        samples=matched.weights,
        scale_samples=matched.scales,
        checks=tuple(checks),
        diagnosis=tuple(diagnosis),
        remarks=tuple(remarks),
        unjudged=tuple(dict.fromkeys([*absent, *unused])),
        effective_draws=tests.health.effective,
    )


def _exact_posterior(given: object) -> Posterior:
    post = given.posterior if isinstance(given, Analysis) else given
    if isinstance(post, Posterior):
        return post
    kind = type(given).__name__
    if isinstance(given, Analysis):
        kind = "a Laplace fit, which has none"
    raise InputError(
        f"The second argument must be an exact posterior, from posterior, fit or solve, not {kind}."
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DrawsReport(Report):
    """The result of `check_draws`, which has all the members of a `Report`.

    Attributes
    ----------
    effective_draws : float
        The smallest effective sample size among the weights and scales.
    """

    reference: Posterior
    effective_draws: float
    draws_label = "the draws"
    parties = "The draws and the exact posterior"

    def _what_passed(self) -> str:
        hidden = VISIBLE / self.effective_draws**0.5
        return (
            f"The {self._n_draws:,} draws match the exact posterior within Monte Carlo error. A "
            f"mean could still be off by about {hidden:.1g} posterior sd and not show."
        )

    def _why_unjudged(self) -> str:
        absent = [name for name in self.unjudged if name in self.reference.free_scales]
        unused = [name for name in self.unjudged if name not in absent]
        reasons = []
        if absent:
            reasons.append(f"{listed(absent)} (no draws have that name)")
        if unused:
            reasons.append(f"{listed(unused)} (not recognised as a weight or an unknown scale)")
        return " and ".join(reasons)
