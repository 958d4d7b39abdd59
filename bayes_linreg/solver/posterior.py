"""The exact posterior of a PyMC or Bambi regression, as its author wrote it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from scipy.special import logsumexp

from bayes_linreg.data import limits
from bayes_linreg.data.factor import norms, triangulate
from bayes_linreg.data.validation import EPS, Array, numbers
from bayes_linreg.display import Table
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.exact.marginals import Marginal, normal
from bayes_linreg.exact.posterior import Mode, Posterior
from bayes_linreg.exact.quadrature import integrate, quiet
from bayes_linreg.solver import summary
from bayes_linreg.solver.conditional import ModelIntegral
from bayes_linreg.solver.reader import read
from bayes_linreg.solver.variables import Variable


def solve(model: Any) -> ModelPosterior:
    """The exact posterior of a `pm.Model` or a Bambi model, with no sampling.

    Given at most three scalar unknowns, such as scales, the model must be Gaussian and linear in
    its other variables. Any other model raises an `InputError` that says why.
    """
    posterior = ModelPosterior(ModelIntegral(read(model)))
    _verify(posterior)
    return posterior


def _verify(posterior: ModelPosterior) -> None:
    """Bayes' rule: PyMC's logp must be our log posterior plus our log evidence, near and far."""
    integral, reading, rng = posterior.integral, posterior.reading, np.random.default_rng(0)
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
        [(_, found, peak)], [(_, [system], _)] = integral.given(point), integral.systems(point)
        z = rng.normal(0, (1, 30, 1, 1e4)[i % 4], integral.d)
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


class ModelPosterior(Posterior):
    """A mixture of Gaussians over the model's scales, under the model's own names.

    `names` lists the Gaussian weights, and `scales` every other free variable.
    """

    def __init__(self, integral: ModelIntegral) -> None:
        self.integral, self.reading = integral, integral.reading
        self.model = integral.reading.model  # for Bambi, the PyMC model inside it

    @property
    def names(self) -> tuple[str, ...]:
        return self.reading.names

    @property
    def n_rows(self) -> int:
        return sum(term.whole.count for term in self.reading.terms if term.observed is not None)

    @property
    def log_evidence(self) -> float:
        return self.integral.log_evidence

    @cached_property
    def _mixture(self) -> tuple[Marginal, float]:
        return self.integral.mixture(self.integral.moments)

    @cached_property
    def marginals(self) -> Marginal:
        return self._mixture[0]

    @property
    def error(self) -> float:
        return self._mixture[1]

    @cached_property
    def scales(self) -> dict[str, Marginal]:
        names, quadrature = self.reading.scale_names, self.integral.quadrature
        return {name: quadrature.marginal(j) for j, name in enumerate(names)} if quadrature else {}

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        return summary.warnings(self)

    @property
    def has_several_peaks(self) -> bool:
        quadrature = self.integral.quadrature
        return bool(quadrature and any(len(peaks) > 1 for peaks in quadrature.peaks.values()))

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
        reading, integral = self.reading, self.integral
        if x in reading.weights:
            start = sum(other.size for other in reading.weights[: reading.weights.index(x)])
            return self.marginals[start + np.arange(x.size).reshape(x.shape)]
        if x.size * len(integral.nodes) > limits.SAMPLED_VALUES:
            raise InputError(f"{x.name!r} has too many entries. Use draws from to_datatree().")
        if not reading.uses_weights(x):
            values = reading.function([x.graph])
            if integral.quadrature and x.graph.dtype == "float64":
                return integral.quadrature.marginal(lambda theta: values(theta)[x.graph])
            if not integral.quadrature:
                return normal(x.start, 0)
        elif maps := reading.linear(x):
            return integral.affine(maps, x.shape)
        raise InputError(
            f"{x.name!r} is not linear in the weights, nor a smooth function of the scales, so it "
            "has no exact marginal. Use draws from to_datatree()."
        )

    def along(self, combinations: Array) -> Marginal:
        given = np.asarray(combinations, dtype=float)
        rows = given.reshape(-1, len(self.names))
        rows = np.column_stack([rows, np.zeros(len(rows))])
        return self.integral.affine(lambda theta: rows[None], given.shape[:-1])

    @cached_property
    def _root(self) -> Array:
        """The law of total variance, Var w = E[S(θ)] + Var m(θ), on roots."""
        p, nodes, d = self.integral.probabilities, self.integral.nodes, len(self.names)
        means = self.integral.moments(nodes)[0]
        T = np.sqrt(p)[:, None] * (means - p @ means)
        for part, found, _ in self.integral.given(nodes):
            within = np.sqrt(p[part, None, None]) * found.root.transpose(0, 2, 1)
            T = triangulate(np.vstack([T, *within]))
        return T.T.reshape(d, d)

    def cov_root(self, index: Sequence[int]) -> Array:
        return self._root[list(index)]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
        quadrature, z = self.integral.quadrature, rng.normal(size=(count, len(self.names)))
        if not quadrature:
            return self.mean + z @ self._root.T, {}
        theta = quadrature.draw(count, rng)
        for part, found, _ in self.integral.given(theta):
            z[part] = found.mean + np.einsum("kij,kj->ki", found.root, z[part])
        return z, dict(zip(self.reading.scale_names, theta.T, strict=True))

    def pick(self, values: Mapping[str, Any], *, centred: bool = False) -> tuple[Array, dict]:
        """Weights and scales, as `log_density` takes them, from a point or draws by variable.

        Pass `centred=True` for values from PyMC itself, where Bambi's intercept is still centred.
        """
        weights, theta = self.reading.pick(values, centred)
        return weights, dict(zip(self.reading.scale_names, np.moveaxis(theta, -1, 0), strict=True))

    def _points(self, weights: Array, scales: Mapping[str, Any]) -> tuple[Array, Array, tuple]:
        """Weights and θ broadcast together and flattened into rows, and the shape that they had."""
        names = self.reading.scale_names
        if missing := [name for name in names if name not in scales]:
            raise InputError(f"scales has no value for {listed(missing)}.")
        columns = [numbers(scales[name], name) for name in names]
        try:
            first, *columns = np.broadcast_arrays(np.empty(weights.shape[:-1]), *columns)
        except ValueError as error:
            raise InputError("Give each scale once, or once for each row of weights.") from error
        weights = np.broadcast_to(weights, (*first.shape, len(self.names)))
        theta = np.reshape(columns, (len(names), first.size)).T
        return weights.reshape(first.size, len(self.names)), theta, first.shape

    def _whiten(self, weights: Array, scales: Mapping[str, Any]) -> Array:
        weights, theta, shape = self._points(weights, scales)
        if not self.scales:
            return np.linalg.solve(self._root, (weights - self.mean).T).T.reshape(*shape, -1)
        z = np.empty(weights.shape)
        for part, found, _ in self.integral.given(theta):
            # The Cholesky factor, unlike the root, does not change with the pivots of a QR.
            sds = norms(found.root, axis=2)
            T = np.linalg.qr((found.root / sds[..., None]).transpose(0, 2, 1), mode="r")
            T *= np.sign(T.diagonal(0, 1, 2))[..., None]
            gaps = ((weights[part] - found.mean) / sds)[..., None]
            z[part] = np.linalg.solve(T.transpose(0, 2, 1), gaps)[..., 0]
        return z.reshape(*shape, len(self.names))

    def _log_joint(self, weights: Array, theta: Array) -> Array:
        """log p(w, θ | y), for a row of weights with each θ, or with one θ for all."""
        points, result = np.column_stack([weights, np.ones(len(weights))]), np.empty(len(weights))
        for part, systems, constants in self.integral.systems(theta):
            part = part if len(theta) > 1 else slice(None)
            result[part] = constants - np.sum((systems @ points[part, :, None]) ** 2, (1, 2)) / 2
        return np.where(np.isnan(result), -np.inf, result - self.log_evidence)

    def _log_density(self, weights: Array, scales: Mapping[str, Any] | None) -> Array:
        integral = self.integral
        if scales or not integral.quadrature:
            weights, theta, shape = self._points(weights, scales or {})
            low, high = self.reading.bounds
            with quiet():
                heights = self._log_joint(weights, theta if integral.k else theta[:1])
            inside = np.all((low <= theta) & (theta <= high), axis=1)
            return np.where(inside, heights, -np.inf).reshape(shape)[()]

        def integrated(w: Array) -> float:
            def log_joint(theta: Array) -> Array:
                return self._log_joint(np.tile(w, (len(theta), 1)), theta)

            return integrate(log_joint, integral.unknowns).log_integral

        rows = weights.reshape(-1, len(self.names))
        given = np.empty((len(integral.nodes), len(rows)))  # log p(w | θ, y)
        for part, found, _ in integral.given(integral.nodes):
            z = np.linalg.solve(found.root, rows.T - found.mean[..., None])
            given[part] = -np.sum(z**2, axis=1) / 2 - found.log_volume[:, None]
        result = logsumexp(given, axis=0, b=integral.probabilities[:, None])
        # Some weights call for scales between or beyond the posterior's own nodes.
        rough = integral.quadrature.error(np.exp(given - result)) > max(1e-4, 10 * self.error)
        result[rough] = [integrated(w) for w in rows[rough]]
        return result.reshape(weights.shape[:-1])[()]

    @cached_property
    def mode(self) -> Mode | None:
        """The peak that `find_MAP` seeks: in the declared variables, with no Jacobian."""
        theta = None if self.reading.prior_scales else self.integral.peak()
        if theta is None:
            return None
        scales = dict(zip(self.reading.scale_names, theta.tolist(), strict=True))
        return Mode(self.integral.moments(theta[None])[0][0], scales)

    @property
    def why_no_mode(self) -> str:
        if names := self.reading.prior_scales:
            return (
                f"With {listed(names)} unknown there is no useful MAP. In a centred model the "
                "joint density grows without bound as a prior sd goes to 0, and in a non-centred "
                "one its peak is somewhere else."
            )
        return "" if self.mode else "There is no MAP: the joint density has no smooth, inner peak."

    def _variables(self, weights: Array, scales: dict[str, Array]) -> tuple[dict, dict]:
        reading = self.reading
        theta = self._points(weights, scales)[1]
        derived = [x for x in reading.derived if x.size * len(theta) <= limits.SAMPLED_VALUES]
        values = [*reading.values(weights, theta).values()]
        values += [np.array(x) for x in reading.deterministics(derived, weights, theta)]
        return _labelled(reading.weights + reading.scales + derived, values)

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> Any:
        """Independent draws of every variable, with the data, as `pm.sample` would return them.

        PyMC 5 takes no DataTree, so there the result is an InferenceData.
        """
        groups = {"posterior": super().to_datatree(draws, chains, seed)["posterior"].to_dataset()}
        for group, variables in self.reading.data.items():
            if variables:
                groups[group] = xr.Dataset(*_labelled(variables, [x.start for x in variables]))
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


def _labelled(variables: list[Variable], values: list[Array]) -> tuple[dict, dict]:
    arrays = {x.name: (x.dims, value) for x, value in zip(variables, values, strict=True)}
    coords = {dim: labels for x in variables for dim, labels in zip(x.dims, x.coords, strict=True)}
    return arrays, {
        dim: pd.Index(list(labels), tupleize_cols=False) for dim, labels in coords.items()
    }
