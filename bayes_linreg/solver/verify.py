"""Hold a solution against PyMC's own log density, which shares none of our reading of the model."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np
import pytensor
import pytensor.tensor as pt

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import listed
from bayes_linreg.exact.quadrature import quiet
from bayes_linreg.inference.logp import log_terms
from bayes_linreg.solver.gaussians import BlockGaussians
from bayes_linreg.solver.graphs import Snapshot, interpreted
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.reader import refusal

if TYPE_CHECKING:
    from bayes_linreg.solver.posterior import ModelPosterior

DISTANCES = (1, 30, 1, 1e4)  # of the weights from their mean, in sds: some errors show only far out
TOLERANCE = 1e-7  # relative: far above rounding, and far below any misreading
HARMLESS = 1e-9  # a relative error that moves no more of the probability than this


@quiet()
def verify(posterior: ModelPosterior) -> None:
    """PyMC's logp must equal our log p(y, w, θ), near the posterior's bulk and far from it.

    This tests the reading of the model and the elimination. It does not test the integral over θ,
    which measures its own error.
    """
    # Test at probable nodes, at any nodes and at the outermost ones, with weights drawn at each.
    rng = np.random.default_rng(0)
    p = posterior.quadrature.probabilities
    nodes = posterior.quadrature.nodes
    extremes = np.append(nodes.argmin(axis=0), nodes.argmax(axis=0))
    chosen = np.concatenate([rng.choice(len(p), 4, p=p), rng.choice(len(p), 4), extremes])
    theta = nodes[chosen]
    z = rng.normal(size=(len(theta), len(posterior.names)))
    z *= np.resize(DISTANCES, len(theta))[:, None]

    weights = np.empty(z.shape)
    ours, rounding = np.empty((2, len(theta)))
    for rows, batch in posterior.batches(theta):
        given = cast(BlockGaussians, batch)
        weights[rows] = given.weights_at(z[rows])
        squares = np.sum(z[rows] ** 2, axis=1)
        ours[rows] = given.log_peak - squares / 2  # log p(y, w, θ)
        # The size of the terms in the residuals before they cancel, and of what is left.
        sizes = np.sum(given.lengths[:-1].T * np.abs(weights[rows]), axis=1) + given.lengths[-1]
        residual_norm = np.sqrt(given.factors.shared.residual_norm**2 + squares)
        rounding[rows] = 1e3 * EPS * sizes * (1 + EPS * sizes + residual_norm)

    gaps = np.abs(pymc_log_density(posterior.reading, weights, theta) - ours)
    # A model's own graph can lose every digit at extreme θ, where there is next to no probability.
    relative = TOLERANCE + HARMLESS * p.max() / p[chosen]
    agrees = (gaps <= relative * (1 + np.abs(ours)) + rounding) | (relative > 1)
    if not agrees.all() and np.all(agrees | ~np.isfinite(gaps)):
        raise refusal(
            "PyMC's own logp is not finite at some probable points, so the answer cannot be "
            "verified. A correlation near ±1 can cause that: centre the predictors"
        )
    if not agrees.all():
        names = listed([x.name for x in posterior.model.basic_RVs])
        raise refusal(
            f"read as a Gaussian linear model in {names}, it differs from PyMC's own logp by up "
            f"to {np.max(gaps[~agrees]):.3g}"
        )


def pymc_log_density(reading: LinearGaussianModel, weights: Array, theta: Array) -> Array:
    """PyMC's log density of our variables, in float64 and with no transform."""
    model = reading.model
    with interpreted():
        declared = reading.evaluator([reading.snapshot(rv) for rv in model.free_RVs])(
            weights, theta
        )
        inputs = {rv: rv.type(name=rv.name) for rv in model.free_RVs}
        broadcast = any(term.broadcast for term in reading.terms)
        terms = list(log_terms(model, inputs, any_shape=broadcast).values())
        if reading.lkjs:
            terms.append(reading.log_correction({x.name: x for x in inputs.values()}))

        snapshot = Snapshot(fixed_shapes=False)
        leaves = [
            snapshot.bind(x, value[0]) for x, value in zip(inputs.values(), declared, strict=True)
        ]
        total = pt.add(*map(snapshot, terms))
        function = pytensor.function(leaves, total, on_unused_input="ignore")
        heights = np.full(len(theta), np.nan)
        for i in range(len(theta)):
            try:
                heights[i] = function(*(values[i] for values in declared))
            except np.linalg.LinAlgError:
                continue
        return heights
