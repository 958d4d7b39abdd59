"""What a solved model is, in words, and what its author may have got wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from bayes_linreg.data.validation import Array
from bayes_linreg.display import Table, counted
from bayes_linreg.errors import listed
from bayes_linreg.exact.quadrature import quiet
from bayes_linreg.solver.expansion import OFFSET
from bayes_linreg.solver.gaussians import BlockGaussians, LinearFunctions
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.terms import GraphValues, Term
from bayes_linreg.solver.variables import Variable

if TYPE_CHECKING:
    from bayes_linreg.solver.posterior import ModelPosterior

FALSE_ALARM = 1e-4  # for a model whose weights did come from its prior
NEARLY_FLAT = 1e-8  # times the priors' rows, to see what the data alone say
AGAINST_BOUND = (
    0.93  # the median's distance from a bound, in half 68% intervals: a half-normal's is 1.1
)
STRONG_PULL = 3  # posterior sds by which a scale's prior may move it without a warning


def table(posterior: ModelPosterior) -> Table:
    """The posterior of each variable, with the model and the evidence as notes."""
    model = posterior.reading
    title = (
        f"Exact posterior of a linear model with {counted(posterior.n_rows, 'row')} of "
        f"{listed([term.name for term in model.observed])}, "
        f"{counted(len(posterior.names), 'Gaussian weight')} and "
        f"{counted(len(posterior.scales), 'other unknown')}."
    )
    columns: dict[str, list] = {"variable": [], "mean": [], "sd": [], "2.5%": [], "97.5%": []}
    for _, labels, marginal, _, _ in posterior.quantities():
        values = labels, marginal.mean, marginal.sd, *marginal.interval()
        for column, entries in zip(columns.values(), values, strict=True):
            column.extend(entries)

    notes = [f"{name} ~ {text}" for name, text in model.priors.items()]
    notes += [f"{x.name} is a Potential on the scales." for x in model.model.potentials]
    if model.centring:
        notes.append("An intercept is as Bambi reports it. Its prior is on the centred one.")
    notes += _ridge_note(posterior)
    accuracy = f"; quadrature error about {posterior.error:.0e} sd" if posterior.scales else ""
    notes.append(f"Log evidence {posterior.log_evidence:.6g}{accuracy}.")
    return Table(columns, title, notes, warnings=posterior.warnings)


def why_no_mode(model: LinearGaussianModel) -> str:
    if model.prior_scales:
        return (
            f"With {listed(model.prior_scales)} unknown there is no useful MAP. In a centred model "
            "the joint density grows without bound as a prior sd goes to 0, and in a non-centred "
            "one its peak is somewhere else."
        )
    if model.lkjs:
        return "No MAP is given, since that of a Cholesky factor is not that of its sds."
    return "There is no MAP: the joint density has no smooth, inner peak."


@quiet()
def _ridge_note(posterior: ModelPosterior) -> list[str]:
    """Which ridge regression gives the weights' mean, if one noise sd and plain penalties do."""
    model = posterior.reading
    medians = {name: float(x.quantile(0.5)) for name, x in posterior.scales.items()}
    graphs = [term.sds for term in model.terms]
    values = model.function([*graphs, *model.graphs])(np.array([list(medians.values())]))
    if any(term.sds is None for term in model.observed):
        return []
    noise = np.concatenate([values[term.sds][0] for term in model.observed])
    if np.ptp(noise) > 1e-12 * noise.max():
        return []

    penalties = []
    for x in model.grouped or model.weights:
        sds = _prior_sds(model, x, values)
        if sds is None:
            return []
        ends = (noise[0] / np.array([sds.max(), sds.min()])) ** 2
        name = x.name.removesuffix("_offset") if model.from_bambi else x.name
        if ends.any():
            penalties.append(f"{' to '.join(dict.fromkeys(f'{v:.4g}' for v in ends))} on {name}")
    if not penalties:
        return []

    given = ", ".join(f"{name} = {value:.4g}" for name, value in medians.items())
    opening = f"At the posterior median of {given}, the" if given else "The"
    if model.grouped:
        return [f"{opening} pooling is ridge, with λ = σ²/τ² = {', '.join(penalties)}."]
    priors = [term for term in model.terms if term.observed is None]
    has_mean = any(OFFSET in term.residuals.weights for term in priors)
    towards = ", shrunk towards the prior mean" if has_mean else ""
    return [f"{opening} weights' mean is ridge{towards}, with λ = σ²/s² = {', '.join(penalties)}."]


def _prior_sds(model: LinearGaussianModel, x: Variable, values: GraphValues) -> Array | None:
    """The prior sd of what each weight adds to the mean, or None if they are not independent."""
    prior = next((term for term in model.terms if term.name == x.name), None)
    if prior is None:
        return np.full(1, np.inf)
    others = set(prior.residuals.weights) - {OFFSET, *model.positions(x).flat}
    if prior.sds is None or (others and x not in model.grouped):
        return None
    # A non-centred model multiplies the weights by their sd.
    factors: dict[int, set] = {int(j): set() for j in model.positions(x).flat}
    for coefficient, j in (key for term in model.observed for key in term.residuals.keys):
        factors.get(j, set()).add(coefficient)
    if any(len(found) > 1 for found in factors.values()):
        return None
    sizes = [abs(values[min(found)][0]) if found else np.nan for found in factors.values()]
    sds = values[prior.sds][0] * sizes
    return sds[~np.isnan(sds)] if not np.isnan(sds).all() else None


@quiet()
def warnings(posterior: ModelPosterior) -> tuple[str, ...]:
    return (
        *_broadcast(posterior.reading),
        *_weight_conflicts(posterior),
        *_scale_conflicts(posterior),
        *posterior.quadrature_warnings,
    )


def _broadcast(model: LinearGaussianModel) -> Iterator[str]:
    for term in model.terms:
        if term.observed is not None and term.broadcast:
            times = len(term.residuals) // term.observed.size
            yield (
                f"{term.name!r} has shape {term.observed.shape}, but its mean or sd broadcasts it "
                f"to {term.shape}, so each value counts {times:,} times. If one of them is a "
                "column, flatten it."
            )


def _weight_conflicts(posterior: ModelPosterior) -> Iterator[str]:
    """Compare each Gaussian prior with what the rest of the model says: a studentised residual."""
    model = posterior.reading
    priors = [term for term in model.terms if term.observed is None]
    if not priors or not model.names:
        return
    theta = posterior.quadrature.centre[None]
    values = model.evaluate(theta)
    level = FALSE_ALARM / 2 / sum(len(term.residuals) for term in priors)
    limit = -ndtri(level)

    # An unknown σ grows to absorb a conflict, so the least-squares residual stands in for it.
    data_scale = 1.0
    if any(group.spread is not None for group in model.groups if group.observed):
        alone = posterior.conditional.given(theta, prior_scale=NEARLY_FLAT)
        residual_norm = alone.factors.shared.residual_norm[0]
        leverages = [np.sum(_standardised(term, alone, values)[1] ** 2) for term in priors]
        dof = np.round(posterior.n_rows - len(model.names) + NEARLY_FLAT**2 * sum(leverages))
        not_rounding = residual_norm > 100 * NEARLY_FLAT * alone.lengths[-1, 0]
        if dof > 0 and not_rounding and residual_norm < np.sqrt(dof) / 2:
            data_scale = np.sqrt(dof) / residual_norm
            limit = -stdtrit(dof, level)

    given = posterior.conditional.given(theta, data_scale=data_scale)
    for term in priors:
        residuals, sds = _standardised(term, given, values)
        worst = np.max(np.abs(residuals) / np.sqrt((1 - sds**2).clip(1e-9)))
        if worst > limit:
            yield (
                f"The prior {term.name} ~ {model.priors[term.name]} is far from the data: they "
                f"differ by {worst:.3g} sds. Check its mean and units, or standardise the data."
            )


def _standardised(term: Term, given: BlockGaussians, values: GraphValues) -> Array:
    """The posterior means, and then the sds, of a term's residuals in units of its own sd."""
    found = []
    for group in term.groups:
        target, source, factor = group.mixing()
        factors = group.standardisation(values).factors[factor, 0]
        rows = group.rows.times(sparse.csr_array((factors, (target, source))))
        found.append(np.vstack(LinearFunctions(rows, given.system).moments(given, values)))
    return np.hstack(found)


def _scale_conflicts(posterior: ModelPosterior) -> Iterator[str]:
    """Look for a scale that is pressed against a bound, or pulled hard by its prior."""
    model = posterior.reading
    quadrature = posterior.quadrature
    for j, (scalar, unknown) in enumerate(zip(model.scalars, quadrature.unknowns, strict=True)):
        name = unknown.name
        if len(quadrature.peaks[name]) > 1:
            continue
        low, median, high = posterior.scales[name].quantile([0.16, 0.5, 0.84])
        prior = f"The prior {scalar.owner} ~ {model.priors[scalar.owner]}"
        is_correlation = any(name == lkj.correlation.name for lkj in model.lkjs)
        for bound in [] if is_correlation else [scalar.lower, scalar.upper]:
            if bound != 0 and abs(bound - median) < AGAINST_BOUND * (high - low) / 2:
                yield f"{prior} is far from the data, which press {name} against {bound:.4g}."
        if scalar.owner in model.log_priors:
            # The prior's slope for each posterior sd is how far it moves the peak, to first order.
            theta = np.tile(quadrature.centre, (2, 1))
            theta[:, j] = low, high
            heights = model.evaluate(theta)[model.log_priors[scalar.owner]]
            heights = heights + unknown.from_line(unknown.to_line(theta[:, j])).log_slope
            pull = (heights[1] - heights[0]) / 2
            if abs(pull) > STRONG_PULL:
                yield (
                    f"{prior} is far from the data, which call for a "
                    f"{'larger' if pull < 0 else 'smaller'} {name}. Check its units."
                )
