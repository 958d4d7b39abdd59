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

    `draws` is a DataTree, InferenceData, dict or DataFrame, matched by name, or an array of
    (chains ×) draws × `posterior.names`. Keep each chain in the order in which it was drawn.
    `posterior` comes from `posterior` or `solve`, or is a fit that holds one.
    """
    post = _exact_posterior(posterior)
    with np.errstate(all="ignore"):
        matched, remarks = match(draws, post)
        tests = DrawTests.of(post, matched)
        checks = tests.all_checks()
        diagnosis = []
        if verdict(checks) != "pass":
            diagnosis = diagnose(post, matched, tests)
    return DrawsReport(
        reference=post,
        samples=matched.weights,
        scale_samples=matched.scales,
        checks=tuple(checks),
        diagnosis=tuple(diagnosis),
        remarks=tuple(remarks),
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
    """The result of `check_draws`."""

    reference: Posterior
    effective_draws: float  # the smallest effective sample size
    draws_label = "the draws"
    parties = "The draws and the exact posterior"

    def _what_passed(self) -> str:
        hidden = VISIBLE / self.effective_draws**0.5
        text = (
            f"The {self._n_draws:,} draws match the exact posterior within Monte Carlo error. A "
            f"mean could still be off by about {hidden:.1g} posterior sd and not show."
        )
        absent = [name for name in self.reference.free_scales if name not in self.scale_samples]
        if absent:
            text += f" Not judged, since no draws have that name: {listed(absent)}."
        return text
