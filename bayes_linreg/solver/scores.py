"""What `compare` needs of a solved model: its y, its flat priors, and exact leave-one-out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import pytensor

from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.leave_one_out import GRID_TOLERANCE, held_out_log_density, mixed_over_nodes
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.exact.quadrature import quiet
from bayes_linreg.solver.conditional import CELLS
from bayes_linreg.solver.gaussians import BlockGaussians, LinearFunctions
from bayes_linreg.solver.posterior import HELD_MOMENTS, ModelPosterior
from bayes_linreg.solver.terms import Index, Term

FEW_DIGITS = 1e-12  # a smaller 1 − h is mostly the rounding error of the leverage h


def observations(post: ModelPosterior) -> Array:
    """The observed variables, flattened and one after another."""
    terms = post.reading.terms
    values = [np.broadcast_to(x.observed, x.shape) for x in terms if x.observed is not None]
    return np.concatenate(values, axis=None)


@quiet()
def flat_columns(post: ModelPosterior) -> Array:
    """How the mean of each observation moves with each flat weight."""
    model = post.reading
    d = len(model.names)
    values = model.evaluate(post.quadrature.centre[None])
    moves = post.conditional.flat_directions(values).moves
    return np.vstack([(x.residuals.at(values, d)[:, :d] @ moves).toarray() for x in model.observed])


def improper_priors(post: ModelPosterior) -> dict[str, object]:
    """The formula of each prior or Potential on θ that may not integrate to 1, by name."""
    model = post.reading
    names = [x.owner for x in model.scalars if not x.proper and x.owner in model.log_priors]
    names += [potential.name for potential in model.model.potentials]
    return {name: pytensor.dprint(model.log_priors[name], file="str") for name in names}


@quiet()
def loo_densities(post: ModelPosterior) -> Array:
    """log p(yᵢ | all other y) for every row. It is −inf if the others leave the posterior improper.

    Given θ, that follows from the row's residual and its leverage, which is the variance of its
    fitted value over σ². A row on which the formula loses its digits is refitted.
    """
    found = []
    count = 1 + HELD_MOMENTS // 4 // len(post.quadrature.nodes)
    with post.showing_progress():
        for term in post.reading.observed:
            rows = np.arange(len(term.residuals))
            parts = np.split(rows, range(count, len(rows), count))
            densities = np.concatenate([_by_leverage(post, term, part) for part in parts])
            for i in np.flatnonzero(~np.isfinite(densities)).tolist():
                densities[i] = _refitted(post, term, i)
            found.append(densities)
    return np.concatenate(found)


def _by_leverage(post: ModelPosterior, term: Term, rows: Index) -> Array:
    """The densities of some rows, with NaN for those that need a refit."""
    assert term.sds is not None
    functions = LinearFunctions(term.residuals.take(rows), post.conditional.system)
    sds = term.sds[rows]
    evaluate = post.reading.function([*term.residuals.coefficients, sds])

    def in_noise_sds(given: BlockGaussians) -> Moments:
        values = evaluate(given.theta)
        residual, fitted_sd = functions.moments(given, values)
        return Moments(residual / values[sds], fitted_sd / values[sds])

    nodes = post.quadrature.nodes
    at_nodes = partial(post.moments_at, batch_size=1 + 4 * CELLS // functions.cells)
    residual, root_leverage = at_nodes(nodes, in_noise_sds)
    noise = evaluate(nodes)[sds]
    one_minus_leverage = (1 - root_leverage**2).clip(EPS)
    # Where the digits are lost, only a node's rough share of the average is worked out.
    doubtful = one_minus_leverage < FEW_DIGITS
    residual = np.where(doubtful, 0.0, residual * noise)
    given = held_out_log_density(residual, one_minus_leverage, noise)
    densities = mixed_over_nodes(post.quadrature, given)
    share = post.quadrature.probabilities @ (np.exp(densities - given) * doubtful)
    return np.where(share < GRID_TOLERANCE, densities, np.nan)


def _refitted(post: ModelPosterior, term: Term, row: int) -> float:
    """log p(y) − log p(y without this row)."""
    groups = [group.without(row) for group in term.groups]
    kept = np.delete(np.arange(len(term.residuals)), row)
    rest = replace(
        term, residuals=term.residuals.take(kept), groups=[x for x in groups if len(x.rows)]
    )
    terms = [rest if other is term else other for other in post.reading.terms]
    without = ModelPosterior(replace(post.reading, terms=terms))
    try:
        without.conditional.require_determined()
        return post.log_evidence - without.log_evidence
    except InputError:
        return -np.inf
