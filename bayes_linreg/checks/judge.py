"""Hold a candidate against what is known exactly. Nothing here runs PyMC."""

from __future__ import annotations

import numpy as np

from bayes_linreg.checks.comparison import Comparison, verdict
from bayes_linreg.checks.density_rows import bayes_rows, laplace_row
from bayes_linreg.checks.draw_rows import DrawTests, Health
from bayes_linreg.checks.mode_rows import lasso_rows, raw_rows_row, ridge_row, scale_row
from bayes_linreg.checks.rounding import HOPELESS, TOO_COARSE, ModelRounding, Rounding
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.fit import Fit
from bayes_linreg.inference.candidate import Candidate

SEVERAL_PEAKS = "The posterior of a scale has several peaks, and NUTS seldom crosses between them."


@np.errstate(all="ignore")  # a candidate may hold anything, and NaN fails its row
def judge(
    reference: Fit | Posterior,
    candidate: Candidate,
    *,
    raw_rows: bool = False,
    same_variables: bool = True,
) -> list[Comparison]:
    """A row for each thing that both sides have.

    `raw_rows` also tests the mode on a fit's own rows, for a model that was compressed.
    `same_variables` says that both sides declare the scales alike, so their modes should agree.
    """
    (mode, density, draws), rounding, rows = candidate, _rounding(reference), []
    if not isinstance(reference, Fit):
        post = reference
    elif reference.posterior:
        post = reference.posterior
    else:  # under a Laplace prior only the mode and the shape of the density are known
        rows += lasso_rows(reference, mode, rounding) if mode else []
        rows += [laplace_row(reference, density, rounding)] if density else []
        return rows + (Health.of(draws).rows() if draws else [])

    if mode:
        has_float32 = bool(density and density.has_float32)
        if post.names:
            rows.append(ridge_row(post, mode, rounding, has_float32))
        if mode.scales and same_variables:
            rows.append(scale_row(post, mode, rounding, has_float32))
        if raw_rows and isinstance(reference, Fit):
            rows.append(raw_rows_row(reference, mode, rounding))
    if density:
        rows += bayes_rows(post, density, rounding)
    if draws:
        tests = DrawTests.of(post, draws)
        moments = tests.if_healthy(tests.moment_rows())
        if not rounding.mean <= HOPELESS:
            moments = [row.undecided(TOO_COARSE) for row in moments]
        elif verdict(moments) != "pass" and post.has_several_peaks:
            moments = [row.undecided(SEVERAL_PEAKS) for row in moments]
        rows += [*moments, *tests.health.rows()]
    return rows


def _rounding(reference: Fit | Posterior) -> Rounding:
    if isinstance(reference, Fit | RegressionPosterior):
        return Rounding(reference.gaussian)
    weights, scales = reference.draw(1, np.random.default_rng(0))
    return ModelRounding(reference, weights[0], {name: value[0] for name, value in scales.items()})
