"""What a solved model is, in words, and what its author may have got wrong."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from bayes_linreg.data.factor import norms
from bayes_linreg.display import Table, counted
from bayes_linreg.errors import listed
from bayes_linreg.exact.quadrature import quiet
from bayes_linreg.solver.elimination import least_squares

if TYPE_CHECKING:
    from bayes_linreg.solver.posterior import ModelPosterior

FALSE_ALARM = 1e-4  # for a model whose weights did come from its prior


def table(posterior: ModelPosterior) -> Table:
    reading, scales = posterior.reading, posterior.scales
    observed = [term.name for term in reading.terms if term.observed is not None]
    title = (
        f"Exact posterior of a linear model with {counted(posterior.n_rows, 'row')} of "
        f"{listed(observed)}, {counted(len(posterior.names), 'Gaussian weight')} and "
        f"{counted(len(scales), 'other unknown')}"
    )
    if scales:
        title += f" ({', '.join(scales)})"
    marginals = [posterior.marginals, *scales.values()]
    means, sds, lower, upper = np.hstack(
        [np.reshape([x.mean, x.sd, *x.interval()], (4, -1)) for x in marginals]
    )
    columns = {"variable": [*posterior.names, *scales], "mean": means, "sd": sds}
    notes = [f"{name} ~ {text}" for name, text in reading.priors.items()]
    notes += [f"{x.name} is a Potential on the scales." for x in reading.model.potentials]
    if reading.centring:
        notes.append("The intercept is as Bambi reports it. Its prior is on the centred one.")
    if posterior.names:
        notes.append(_ridge(posterior))
    accuracy = f"; quadrature error under {posterior.error:.0e} sd" if scales else ""
    notes.append(f"Log evidence {posterior.log_evidence:.6g}{accuracy}.")
    return Table(
        columns | {"2.5%": lower, "97.5%": upper}, title, notes, warnings=posterior.warnings
    )


def _ridge(posterior: ModelPosterior) -> str:
    """Which ridge regression gives the weights' mean, at the scales' medians."""
    medians = {name: float(x.quantile(0.5)) for name, x in posterior.scales.items()}
    reading, given = posterior.reading, ", ".join(f"{k} = {v:.4g}" for k, v in medians.items())
    arrays = reading.arrays(medians)
    opening = f"At the posterior median of {given}, the" if given else "The"
    sds = arrays.noise_sd
    if any(term.observed is not None and term.whole.spread.ndim > 1 for term in reading.terms):
        sigma, rows, formula = 1.0, ", with rows decorrelated by the noise's covariance,", "1/s²"
    elif np.ptp(sds) > 1e-12 * sds.max():
        sigma, rows, formula = 1.0, ", with each row weighted by 1/sd²,", "1/s²"
    else:
        sigma, rows, formula = sds[0], "", "σ²/s²"
    opening += f" weights' mean{rows} is"
    if not arrays.prior_root.any():
        return f"{opening} least squares: ridge with λ = 0."
    towards = ", shrunk towards the prior mean" if arrays.prior_mean.any() else ""
    if np.count_nonzero(arrays.prior_root, axis=1).max() > 1:
        matrix = "S₀⁻¹" if rows else "σ²S₀⁻¹"
        return (
            f"{opening} generalised ridge{towards}, with the penalty matrix {matrix}, where S₀ is "
            "the weights' joint prior covariance."
        )
    ends = np.cumsum([x.size for x in reading.weights])
    with quiet():
        penalties = np.split((sigma / arrays.prior_sd) ** 2, ends[:-1])
    ranges = (" to ".join(dict.fromkeys(f"{v:.4g}" for v in (x.min(), x.max()))) for x in penalties)
    each = [f"{text} on {x.name}" for text, x in zip(ranges, reading.weights, strict=True)]
    return f"{opening} ridge{towards}, with λ = {formula} = {', '.join(each)}."


def warnings(posterior: ModelPosterior) -> tuple[str, ...]:
    with quiet():
        found = [*_broadcast(posterior), *_weight_conflicts(posterior), *_scale_warnings(posterior)]
    if posterior.error > (1e-4 if len(posterior.scales) < 3 else 1e-2):
        found.append(
            f"The quadrature may be off by {posterior.error:.1g} posterior sds, since the density "
            "has a kink, a thin ridge or a very heavy tail."
        )
    return tuple(found)


def _broadcast(posterior: ModelPosterior) -> Iterator[str]:
    for term in posterior.reading.terms:
        if term.observed is not None and term.broadcast:
            yield (
                f"{term.name!r} has shape {term.observed.shape}, but its mean or sd broadcasts it "
                f"to {term.shape}, so each value counts {term.whole.count // term.observed.size:,} "
                "times. If one of them is a column, flatten it."
            )


def _weight_conflicts(posterior: ModelPosterior) -> Iterator[str]:
    """Compare each Gaussian prior with what the rest of the model says: a studentised residual.

    An unknown σ grows to absorb a conflict, so the least-squares residual stands in for it.
    """
    reading, d = posterior.reading, len(posterior.names)
    values = reading.evaluate(posterior.quadrature.centre[None])
    terms = sorted(reading.terms, key=lambda term: term.observed is None)
    rows = [np.vstack([b.standardised(values, d)[0][0] for b in term.blocks]) for term in terms]
    priors = [term for term in terms if term.observed is None]
    if not priors or not d:
        return
    data, prior = np.vstack(rows[: -len(priors)]), np.vstack(rows[-len(priors) :])
    level = FALSE_ALARM / 2 / len(prior)
    limit = -ndtri(level)
    if any(b.spread is not None for term in terms[: -len(priors)] for b in term.blocks):
        X = data[:, :d] / (norms(data[:, :d]) + 1e-300)
        solution, _, rank, _ = np.linalg.lstsq(X, data[:, d])
        dof, residual = posterior.n_rows - rank, norms(data[:, d] - X @ solution)
        if dof > 0 and 1e-12 * norms(data[:, d]) < residual < np.sqrt(dof) / 2:
            data, limit = data * np.sqrt(dof) / residual, -stdtrit(dof, level)
    [mean], [root], _, _ = least_squares(np.vstack([data, prior])[None])
    unexplained = 1 - norms(prior[:, :d] @ root, axis=1) ** 2
    scores = np.abs(prior @ np.append(mean, 1)) / np.sqrt(unexplained.clip(1e-9))
    ends = np.cumsum([term.whole.count for term in priors])
    for term, z in zip(priors, np.split(scores, ends[:-1]), strict=True):
        if z.max(initial=0) > limit:
            yield (
                f"The prior {term.name} ~ {reading.priors[term.name]} is far from the data: they "
                f"differ by {z.max():.3g} sds. Check its mean and units, or standardise the data."
            )


def _scale_warnings(posterior: ModelPosterior) -> Iterator[str]:
    reading, quadrature = posterior.reading, posterior.quadrature
    owners = [x.graph.name for x in reading.scales for _ in range(x.size)]
    yield from posterior.quadrature_warnings
    for j, (name, marginal) in enumerate(posterior.scales.items()):
        if len(quadrature.peaks[name]) > 1:
            continue
        low, median, high = marginal.quantile([0.16, 0.5, 0.84])
        prior = f"The prior {owners[j]} ~ {reading.priors[owners[j]]}"
        for bound in reading.bounds[:, j]:
            if bound != 0 and abs(bound - median) < 0.93 * (high - low) / 2:
                yield f"{prior} is far from the data, which press {name} against {bound:.4g}."
        if owners[j] in reading.log_priors:
            theta = np.tile(posterior.quadrature.centre, (2, 1))
            theta[:, j] = low, high
            heights = reading.evaluate(theta)[reading.log_priors[owners[j]]]
            # The prior's slope per posterior sd is how far it moves the peak, to first order.
            unknown = quadrature.unknowns[j]
            _, jacobian = unknown.from_line(unknown.to_line(theta[:, j]))
            if abs(pull := np.diff(heights + jacobian)[0] / 2) > 3:
                yield (
                    f"{prior} is far from the data, which call for a "
                    f"{'larger' if pull < 0 else 'smaller'} {name}. Check its units."
                )
