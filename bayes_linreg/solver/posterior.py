"""The exact posterior of a PyMC or Bambi regression, as its author wrote it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayes_linreg.data import limits
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import EPS, Array
from bayes_linreg.display import Table
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.exact.marginals import Marginal, Moments
from bayes_linreg.exact.mixture import Mixture
from bayes_linreg.exact.posterior import Mode, Sample
from bayes_linreg.exact.quadrature import Quadrature, integrate, quiet
from bayes_linreg.solver import summary
from bayes_linreg.solver.conditional import ModelConditional
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.reader import read
from bayes_linreg.solver.variables import Variable


def solve(model: Any) -> ModelPosterior:
    """The exact posterior of a `pm.Model` or a Bambi model, with no sampling.

    Given at most three scalar unknowns, such as scales, the model must be Gaussian and linear in
    its other variables. Any other model raises an `InputError` that says why.
    """
    posterior = ModelPosterior(read(model))
    _verify(posterior)
    return posterior


@quiet()
def _verify(posterior: ModelPosterior) -> None:
    """Bayes' rule: PyMC's logp must be our log posterior plus our log evidence, near and far."""
    integral, reading, rng = posterior.quadrature, posterior.reading, np.random.default_rng(0)
    # PyMC's transforms round away the distance to a bound that is this close.
    close = np.isclose(integral.nodes[:, None], reading.bounds, rtol=1e-12, atol=0).any(axis=(1, 2))
    kept = ~close | (integral.probabilities > 1e-9)
    p, nodes = integral.probabilities[kept], integral.nodes[kept]
    chosen = [
        *rng.choice(len(p), 4, p=p / p.sum()),
        *rng.choice(len(p), 4),
        *nodes.argsort(axis=0)[[0, -1]].flat,
    ]
    theta, weights, ours, rounding = nodes[chosen], [], [], []
    for i, point in enumerate(theta[:, None]):
        given = posterior.conditional.given(point)
        found, peak, [system] = given.solved, given.log_peak, given.systems
        z = rng.normal(0, (1, 30, 1, 1e4)[i % 4], len(reading.names))
        weights.append(w := found.mean[0] + found.root[0] @ z)
        ours.append(peak[0] - z @ z / 2)
        sizes = norms(np.abs(system) @ np.abs(np.append(w, 1)))  # before they cancel
        rounding.append(1e3 * EPS * sizes * (1 + EPS * sizes + np.sqrt(found.misfit[0] + z @ z)))
    theirs = reading.logp(np.array(weights), theta)
    gaps = np.abs(theirs - ours)
    # A model's own graph can lose digits at extreme scales, where a gap moves little probability.
    harmless = np.minimum(1e-9 * p.max() / p[chosen], 0.1)
    if not np.all(gaps <= 1e-7 * (1 + np.abs(ours)) + rounding + harmless):
        names = listed([x.name for x in reading.model.basic_RVs])
        raise InputError(
            f"This model has no exact solution here: read as a Gaussian linear model in {names}, "
            f"it differs from PyMC's own logp by up to {np.max(gaps):.3g}."
        )


class ModelPosterior(Mixture):
    """A mixture of Gaussians over the model's scales, under the model's own names.

    `names` lists the Gaussian weights, and `scales` every other free variable.
    """

    def __init__(self, reading: LinearGaussianModel) -> None:
        self.reading = reading
        self.model = reading.model  # for Bambi, the PyMC model inside it

    @cached_property
    def conditional(self) -> ModelConditional:
        return ModelConditional(self.reading)

    def _integrate(self) -> Quadrature:
        return integrate(self.log_joint, self.conditional.unknowns, self.conditional.most_nodes)

    @property
    def names(self) -> tuple[str, ...]:
        return self.reading.names

    @property
    def n_rows(self) -> int:
        return sum(term.whole.count for term in self.reading.terms if term.observed is not None)

    @cached_property
    def _mixture(self) -> tuple[Marginal, float]:
        return self.quadrature.mixture(self.moments_at)

    @cached_property
    def marginals(self) -> Marginal:
        return self._mixture[0]

    @property
    def error(self) -> float:
        return self._mixture[1]

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        return summary.warnings(self)

    def table(self) -> Table:
        return summary.table(self)

    def marginal(self, name: str) -> Marginal:
        """A variable of the model in its shape, or one entry of it, such as `beta[age]`.

        A Deterministic must be linear in the weights given the scales, or use only the scales.
        """
        reading = self.reading
        variables = reading.weights + reading.scales + reading.derived
        for x in variables:
            if isinstance(name, str) and name == x.name:
                return self._marginal(x)
        for x in variables:
            if isinstance(name, str) and name.startswith(x.name) and name in x.labels:
                return self._marginal(x)[np.unravel_index(x.labels.index(name), x.shape)]
        raise unknown("variable", name, [x.name for x in variables])

    def _marginal(self, x: Variable) -> Marginal:
        reading, integral = self.reading, self.quadrature
        if x in reading.weights:
            start = sum(other.size for other in reading.weights[: reading.weights.index(x)])
            return self.marginals[start + np.arange(x.size).reshape(x.shape)]
        if x.size * len(integral.nodes) > limits.SAMPLED_VALUES:
            raise InputError(f"{x.name!r} has too many entries. Use draws from to_datatree().")
        if not reading.uses_weights(x):
            values = reading.function([x.graph])
            if x.graph.dtype == "float64" or not self.scales:
                return self.quadrature.marginal(lambda theta: values(theta)[x.graph])
        elif maps := reading.linear(x):
            return self._affine(maps, x.shape)
        raise InputError(
            f"{x.name!r} is not linear in the weights, nor a smooth function of the scales, so it "
            "has no exact marginal. Use draws from to_datatree()."
        )

    def along(self, combinations: Any) -> Marginal:
        given = np.asarray(combinations, dtype=float)
        rows = given.reshape(-1, len(self.names))
        rows = np.column_stack([rows, np.zeros(len(rows))])
        return self._affine(lambda theta: rows[None], given.shape[:-1])

    def _affine(self, maps: Callable[[Array], Array], shape: tuple[int, ...]) -> Marginal:
        """The marginal of Aw + b, in this shape, where `maps(θ)` gives [A b]."""

        def conditional(theta: Array) -> Moments:
            size = 1 + 2**19 // (np.prod(shape, dtype=int) * (len(self.names) + 1) + 1)
            parts = np.array_split(theta, -(-len(theta) // min(size, self.conditional.batch_size)))
            found = [self.conditional.given(part).affine(maps(part)) for part in parts]
            means, sds = map(np.concatenate, zip(*found, strict=True))
            return Moments(means.reshape(-1, *shape), sds.reshape(-1, *shape))

        return self.quadrature.mixture(conditional)[0]

    def cov_root(self, index: Sequence[int]) -> Array:
        _, between, within = self.total_variance
        return np.vstack([between, within]).T[list(index)]

    def pick(self, values: Mapping[str, Any], *, centred: bool = False) -> tuple[Array, dict]:
        """Weights and scales, as `log_density` takes them, from a point or draws by variable.

        Pass `centred=True` for values from PyMC itself, where Bambi's intercept is still centred.
        """
        weights, theta = self.reading.pick(values, centred)
        return weights, dict(zip(self.reading.scale_names, np.moveaxis(theta, -1, 0), strict=True))

    @cached_property
    def mode(self) -> Mode | None:
        """The peak that `find_MAP` seeks: in the declared variables, with no Jacobian."""
        theta = None if self.reading.prior_scales else self.quadrature.maximise(self.log_peak)
        if theta is None:
            return None
        scales = dict(zip(self.reading.scale_names, theta.tolist(), strict=True))
        return Mode(self.moments_at(theta[None]).mean[0], scales)

    @property
    def why_no_mode(self) -> str:
        if names := self.reading.prior_scales:
            return (
                f"With {listed(names)} unknown there is no useful MAP. In a centred model the "
                "joint density grows without bound as a prior sd goes to 0, and in a non-centred "
                "one its peak is somewhere else."
            )
        return "" if self.mode else "There is no MAP: the joint density has no smooth, inner peak."

    def _labelled(self, sample: Sample, chains: int) -> xr.Dataset:
        reading = self.reading
        weights, theta = self.points(*sample)
        derived = [x for x in reading.derived if x.size * len(theta) <= limits.SAMPLED_VALUES]
        values = [*reading.values(weights, theta).values()]
        values += [np.array(x) for x in reading.deterministics(derived, weights, theta)]
        values = [x.reshape(chains, len(x) // chains, *x.shape[1:]) for x in values]
        return _dataset(reading.weights + reading.scales + derived, values, ("chain", "draw"))

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> Any:
        """Independent draws of every variable, with the data, as `pm.sample` would return them.

        PyMC 5 takes no DataTree, so there the result is an InferenceData.
        """
        groups = {"posterior": super().to_datatree(draws, chains, seed)["posterior"].to_dataset()}
        for group, variables in self.reading.data.items():
            if variables:
                groups[group] = _dataset(variables, [x.start for x in variables])
        return for_pymc(groups)

    def predict(self, X_new: Any) -> NoReturn:
        raise InputError(
            "A solved model has no X to predict from. Put the new rows in with pm.set_data, and "
            "pass to_datatree() to pm.sample_posterior_predictive. For Bambi, pass it to the "
            "model's own predict."
        )

    def update(self, more_data: Any) -> NoReturn:
        raise InputError(
            "A solved model has no X to add rows to. Put all the rows in with pm.set_data and "
            "solve it again; to_datatree() then gives new draws."
        )


def for_pymc(groups: dict[str, Any]) -> Any:
    """Datasets as the container that this PyMC takes: InferenceData on 5, and then DataTree."""
    if pm.__version__.startswith("5."):
        from arviz import InferenceData

        return InferenceData(**groups)
    return xr.DataTree.from_dict(groups)


def _dataset(
    variables: list[Variable], values: list[Array], leading: tuple[str, ...] = ()
) -> xr.Dataset:
    arrays = {}
    coords = {}
    for x, value in zip(variables, values, strict=True):
        arrays[x.name] = leading + x.dims, value
        for dim, labels in zip(x.dims, x.coords, strict=True):
            coords[dim] = pd.Index(list(labels), tupleize_cols=False)
    return xr.Dataset(arrays, coords)
