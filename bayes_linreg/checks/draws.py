"""`check_draws`, and its result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_linreg.checks.draw_matching import match
from bayes_linreg.checks.monte_carlo import DrawTests
from bayes_linreg.checks.report import Report, not_passed, verdict
from bayes_linreg.checks.sampler_faults import diagnose
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior


def check_draws(draws: Any, posterior: Any) -> DrawsReport:
    """Whether draws from any sampler or approximation follow an exact posterior.

    `draws` is a DataTree, InferenceData, dict or DataFrame, matched by name, or an array of
    (chains ×) draws × `posterior.names`. Keep each chain in the order in which it was drawn.
    `posterior` comes from `posterior` or `solve`, or is a fit that holds one.
    """
    post = getattr(posterior, "posterior", posterior)
    if not isinstance(post, Posterior):
        raise InputError(
            "The second argument must be an exact posterior, from posterior, fit or solve, not "
            f"{type(posterior).__name__ if post is not None else 'a Laplace fit, which has none'}."
        )
    with np.errstate(all="ignore"):
        matched, remarks = match(draws, post)
        found = DrawTests.of(post, matched)
        rows = found.all_rows()
        diagnosis = [] if verdict(rows) == "pass" else diagnose(post, matched, found)
    return DrawsReport(
        reference=post,
        samples=matched.weights,
        scale_samples=matched.scales,
        checks=tuple(rows),
        diagnosis=tuple(diagnosis),
        remarks=tuple(remarks),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DrawsReport(Report):
    """The result of `check_draws`."""

    reference: Posterior
    draws_label = "the draws"

    @property
    def finding(self) -> str:
        if self.verdict != "pass":
            lead = not_passed(self.checks, "The draws and the exact posterior")
            return " ".join([lead, *self.diagnosis])
        effective = next(row.error for row in self.checks if row.name == "effective draws")
        text = (
            f"Pass. The {np.prod(self.samples.shape[:2]):,} draws match the exact posterior within "
            f"Monte Carlo error. A mean could still be off by about {6 / effective**0.5:.1g} "
            "posterior sd and not show."
        )
        if absent := [s for s in self.reference.free_scales if s not in self.scale_samples]:
            text += f" Not judged, since no draws have that name: {listed(absent)}."
        return text
