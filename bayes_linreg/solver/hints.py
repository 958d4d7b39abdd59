"""Where the search for the peaks of θ's posterior starts: at the prior, and at least squares."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.exact.marginals import Moments
from bayes_linreg.exact.quadrature import Unknown, quiet
from bayes_linreg.solver.blocks import compressed
from bayes_linreg.solver.expansion import CONSTANT, OFFSET, Key
from bayes_linreg.solver.gaussians import BlockGaussians
from bayes_linreg.solver.graphs import inputs_of
from bayes_linreg.solver.model import LinearGaussianModel, Scalar
from bayes_linreg.solver.system import System
from bayes_linreg.solver.terms import Rows, offsets

LADDER = np.exp(np.sinh(np.linspace(-7.2, 7.2, 401)))  # spans float64, and is finest near 1
NEAR = 10  # in log: a value that brings an sd no nearer than this to its target is no hint
STRAIGHT_SDS = 20  # of least squares, within which a weight is not mapped to a log scale
COMPOUND = ("Mixture", "Custom", "Truncated(")  # priors that are built from others


@quiet()
def unknowns_of(model: LinearGaussianModel, system: System) -> list[Unknown]:
    """The entries of θ, each with values that the data or its prior make plausible."""
    if not model.scalars:
        return []
    sizes = _sizes_of_y(system)
    by_size = _values_that_give(sizes, model)
    by_least_squares = _least_squares(model, by_size)
    unknowns = []
    for j, scalar in enumerate(model.scalars):
        hints = [scalar.start, *(by_size[j] or sizes)]
        straight = None
        if j in by_least_squares:
            mean, sd = by_least_squares[j]
            hints = [scalar.start, *by_size[j], mean]
            # Near 0 a weight has the most digits, so the start is the origin if it is close enough.
            unit = STRAIGHT_SDS * sd
            straight = scalar.start if abs(mean - scalar.start) < unit else mean, unit
        spikes = [x for x in _spikes(model, scalar) if scalar.lower < x < scalar.upper]
        proper = scalar.proper and scalar.owner in model.log_priors
        name = model.scale_names[j]
        unknowns.append(Unknown(name, scalar.lower, scalar.upper, hints, spikes, proper, straight))
    return unknowns


def _sizes_of_y(system: System) -> list[float]:
    """The rms of each group of y, and of its least-squares residual unless that is zero."""
    sizes = []
    for group in system.groups:
        if group.observed and CONSTANT in group.rows.keys:
            rows = group.rows if group.can_compress else compressed(group.rows, system.partition)
            y = rows.columns[:, [rows.keys.index(CONSTANT)]].toarray()[:, 0]
            has_no_weight = ~np.isin(range(len(y)), rows.columns[:, rows.weights != OFFSET].indices)
            others = [
                j for j, key in enumerate(rows.keys) if key.weight == OFFSET and key != CONSTANT
            ]
            X = rows.columns[:, others].toarray()[has_no_weight]
            X /= norms(X) + 1e-300
            residual = y[has_no_weight] - X @ np.linalg.lstsq(X, y[has_no_weight])[0]
            sizes += [float(norms(x)) / np.sqrt(len(group.members)) for x in (y, residual)]
    return [size for size in sizes if size > 1e-13 * max(sizes)]


def _values_that_give(sizes: list[float], model: LinearGaussianModel) -> list[list[float]]:
    """For each scalar, the values at which an sd or a factor of weights has one of these sizes."""
    graphs = [group.spread for group in model.groups]
    graphs += [c for group in model.groups for c, j in group.rows.keys if j != OFFSET]
    graphs = [graph for graph in dict.fromkeys(graphs) if graph is not None and graph.ndim == 0]
    evaluate = model.function(graphs)
    start = np.array([scalar.start for scalar in model.scalars])
    found = []
    for j, scalar in enumerate(model.scalars):
        tried = np.append(-LADDER, LADDER)
        tried = tried[(scalar.lower < tried) & (tried < scalar.upper)]
        hints: list[float] = []
        if len(tried) and sizes:
            values = evaluate(np.where(np.arange(len(start)) == j, tried[:, None], start))
            for graph in graphs:
                log_size = np.log(np.abs(values[graph]))
                gaps = np.nan_to_num(np.abs(log_size[:, None] - np.log(sizes)), nan=np.inf)
                if len(np.unique(log_size)) > 1:
                    hints += list(tried[gaps.argmin(axis=0)][gaps.min(axis=0) < NEAR])
        found.append(hints)
    return found


def _least_squares(model: LinearGaussianModel, by_size: list[list[float]]) -> dict[int, Moments]:
    """Estimates of the scalars that are added to a mean, as if they were weights with no prior.

    Their columns may be in any units, so their own prior says nothing of where the data put them.
    """
    found: dict[int, Moments] = {}
    added = {graph for group in model.groups for graph in offsets(group.rows)}
    chosen = [j for j, scalar in enumerate(model.scalars) if scalar.graph in added]
    if not chosen:
        return found
    d = len(model.names)
    as_weights = {
        Key(model.scalars[j].graph, OFFSET): Key(None, d + i) for i, j in enumerate(chosen)
    }
    groups = []
    for group in model.groups:
        keys = [as_weights.get(key, key) for key in group.rows.keys]
        groups.append(replace(group, rows=Rows(keys, group.rows.columns)))
    system = System(groups, d + len(chosen))

    # The other scalars take their starting values, and then their first and last hints.
    start = [scalar.start for scalar in model.scalars]
    ends = [
        [(hints or [x])[end] for hints, x in zip(by_size, start, strict=True)] for end in (0, -1)
    ]
    theta = np.array([start, *ends])
    given = BlockGaussians(system, theta, system.functions(model.evaluate(theta)), np.zeros(3))
    best = np.nan_to_num(given.log_joint, nan=-np.inf, posinf=-np.inf).argmax()
    means, sds = given.moments
    for j, mean, sd in zip(chosen, means[best, d:], sds[best, d:], strict=True):
        if np.isfinite(given.log_joint[best] + mean + sd):
            found[j] = Moments(mean, sd)
    return found


def _spikes(model: LinearGaussianModel, scalar: Scalar) -> Array:
    """Where a mixture, a custom prior or a Potential may peak: at the numbers in its graph."""
    constants = []
    for name, graph in model.log_priors.items():
        is_compound = model.priors.get(name, "Custom").startswith(COMPOUND)
        if is_compound and inputs_of([scalar.graph]) <= inputs_of([graph]):
            numbers = [x.data for x in ancestors([graph]) if isinstance(x, pt.TensorConstant)]
            constants += [x.ravel() for x in numbers if x.size <= 20]  # more would be data
    if not constants:
        return np.empty(0)
    found = np.concatenate([[0.0], *constants])
    return np.unique([found, np.exp(found.clip(-50, 50))])  # a log-normal holds the logarithm
