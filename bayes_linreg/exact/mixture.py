"""The posterior when some scalars θ, such as σ and s, are unknown: an average of Gaussians.

    p(w | y) = ∫ N(w | m(θ), S(θ)) p(θ | y) dθ,    p(θ | y) ∝ p(y | θ) p(θ)

`Mixture` does the integral by quadrature. It asks a `Conditional` for the Gaussian given θ, and
there are two of those: one SVD for a `Dataset` (`spectral.py`), and block elimination for `solve`
(`solver/conditional.py`).

θ is always an array with a row for each point and a column for each unknown.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import logsumexp

from bayes_linreg.data.factor import triangulate
from bayes_linreg.data.validation import EPS, Array, numbers
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.marginals import Marginal, Moments
from bayes_linreg.exact.posterior import Posterior, Sample, ScaleValues
from bayes_linreg.exact.quadrature import Quadrature, Unknown, integrate, quiet

COARSEST_ROUNDING = 1e-4  # in a log density: past this, the nodes' probabilities are mere noise
# A larger error, in sds, gets a warning. It goes by the number of unknowns.
ERROR_LIMITS = (0.0, 1e-4, 1e-4, 1e-3, 1e-3)


class Gaussians(Protocol):
    """The posterior of the weights at each of several θ.

    Moments are those of the conditional's own coordinates, of which the weights are a fixed
    linear function. An array of weights ends in the axes (θ, weight), and may broadcast along θ.
    """

    @property
    def log_joint(self) -> Array:
        """log p(y, θ), with the weights integrated out."""

    @property
    def log_peak(self) -> Array:
        """log p(y, w, θ) at the weights' mean."""

    @property
    def moments(self) -> Moments:
        """The mean and sd of each coordinate, with a row for each θ."""

    def log_density(self, weights: Array) -> Array:
        """log p(y, w, θ)."""

    def whiten(self, weights: Array) -> Array:
        """The weights, in coordinates in which they are N(0, I)."""

    def draw(self, rng: np.random.Generator) -> Array:
        """One draw of the weights for each θ."""


class Conditional(Protocol):
    """A model that is Gaussian and linear in its weights, once θ is given."""

    @property
    def unknowns(self) -> Sequence[Unknown]:
        """The entries of θ."""

    @property
    def batch_size(self) -> int:
        """How many θ to give at a time."""

    def given(self, theta: Array) -> Gaussians:
        """The posterior of the weights at each θ."""

    def within_root(self, weighted: Iterable[tuple[Array, Any]]) -> Array:
        """R, with RᵀR = Σ p·S(θ), from batches of probabilities with their Gaussians."""

    def log_prior(self, theta: Array) -> Array:
        """log p(θ)."""

    def log_jacobian(self, theta: Array) -> Array | float:
        """Of the map from θ to the variables that its priors are declared on."""


class TotalVariance(NamedTuple):
    """Var(w | y) = Var(E[w | θ, y]) + E[Var(w | θ, y)]. Each term is RᵀR for its root R."""

    mean: Array
    between_root: Array
    within_root: Array


class Estimate(NamedTuple):
    """A marginal from quadrature, with the error of each entry in its own sds."""

    marginal: Marginal
    errors: Array


class Mixture(Posterior):
    """A posterior that is Gaussian given θ, averaged over the posterior of θ."""

    @property
    @abstractmethod
    def conditional(self) -> Conditional: ...

    @cached_property
    def quadrature(self) -> Quadrature:
        """The posterior of θ, as nodes with probabilities."""
        return self._integrate()

    def _integrate(self) -> Quadrature:
        given = self.conditional
        return integrate(self.log_joint, given.unknowns, log_prior=given.log_prior)

    def batches(self, theta: Array, most: int | None = None) -> Iterator[tuple[slice, Gaussians]]:
        """The Gaussians for a few rows of θ at a time, so that their arrays stay in cache."""
        size = min(self.conditional.batch_size, most or len(theta) + 1)
        for start in range(0, len(theta), size):
            rows = slice(start, start + size)
            yield rows, self.conditional.given(theta[rows])

    @quiet()
    def log_joint(self, theta: Array) -> Array:
        """log p(y, θ)."""
        return np.concatenate([given.log_joint for _, given in self.batches(theta)])

    @quiet()
    def moments_at(
        self,
        theta: Array,
        of: Callable[[Any], Moments] | None = None,
        batch_size: int | None = None,
    ) -> Moments:
        """The mean and sd at each θ: of the coordinates, or of what `of` makes from them."""
        batches = self.batches(theta, batch_size)
        parts = [of(given) if of else given.moments for _, given in batches]
        means, sds = zip(*parts, strict=True)
        return Moments(np.concatenate(means), np.concatenate(sds))

    @property
    def log_evidence(self) -> float:
        value = float(self.quadrature.log_integral)
        if self.conditional.unknowns and abs(value) * EPS > COARSEST_ROUNDING:
            raise InputError(
                "The priors are so far from the data that float64 cannot resolve the posterior. "
                "See that they suit the units of y and of the columns."
            )
        return value

    @cached_property
    @quiet()
    def total_variance(self) -> TotalVariance:
        """The mean and covariance of the coordinates."""
        p = self.quadrature.probabilities
        nodes = self.quadrature.nodes
        means = self.moments_at(nodes).mean
        mean = p @ means
        between = triangulate(np.sqrt(p)[:, None] * (means - mean))
        within = self.conditional.within_root((p[i], given) for i, given in self.batches(nodes))
        return TotalVariance(mean, between, within)

    @property
    def free_scales(self) -> tuple[str, ...]:
        return tuple(unknown.name for unknown in self.conditional.unknowns)

    def by_name(self, theta: Array) -> dict[str, Array]:
        """The entries of θ under their names."""
        return dict(zip(self.free_scales, np.moveaxis(theta, -1, 0), strict=True))

    def all_scales(self, theta: Array) -> dict[str, Array]:
        """The entries of θ, and the scales that follow from them."""
        return self.with_derived_scales(self.by_name(theta))

    @cached_property
    def _scale_estimates(self) -> dict[str, Estimate]:
        def estimate(name: str) -> Estimate:
            return Estimate(*self.quadrature.marginal(lambda theta: self.all_scales(theta)[name]))

        return {name: estimate(name) for name in self.all_scales(self.quadrature.centre)}

    @property
    def scales(self) -> dict[str, Marginal]:
        return {name: estimate.marginal for name, estimate in self._scale_estimates.items()}

    @abstractmethod
    def _weight_errors(self) -> dict[str, float]:
        """The errors of the weights' marginals, by name."""

    @cached_property
    def _errors(self) -> dict[str, float]:
        """The error of everything that a user reads, by name."""
        if not self.free_scales:
            return {"the evidence": 0.0}
        of_scales = {name: float(x.errors) for name, x in self._scale_estimates.items()}
        return {"the evidence": self.evidence_error} | self._weight_errors() | of_scales

    @property
    def error(self) -> float:
        return float(max(self._errors.values()))

    @property
    def evidence_error(self) -> float:
        return self.quadrature.integral_error

    @property
    def error_limit(self) -> float:
        """The largest error that gets no warning."""
        return ERROR_LIMITS[len(self.free_scales)]

    @staticmethod
    def inaccuracy(name: str, error: float) -> str:
        """The warning for a result with too large an error."""
        size = f"{error:.1g} sd" if error < 0.5 else "a whole sd or more"
        return (
            f"The quadrature may be off by {size} for {name}. That happens where a density has a "
            "kink or a thin ridge, or a function has a step. A very heavy tail causes it too, and "
            "spoils the sd and the mean long before the intervals."
        )

    @property
    def has_several_peaks(self) -> bool:
        return any(len(peaks) > 1 for peaks in self.quadrature.peaks.values())

    @property
    def quadrature_warnings(self) -> tuple[str, ...]:
        """Warnings about the accuracy of the integral, and about the shape of θ's posterior."""
        found = []
        inaccurate = [name for name, error in self._errors.items() if error > self.error_limit]
        if inaccurate:
            inaccurate.sort(key=self._errors.__getitem__, reverse=True)
            others = f" and {len(inaccurate) - 1:,} more" if inaccurate[1:] else ""
            found.append(self.inaccuracy(inaccurate[0] + others, self.error))
        for name, peaks in self.quadrature.peaks.items():
            if len(peaks) > 1:
                places = " and ".join(f"{at:.3g} (probability {p:.2g})" for at, p in peaks)
                found.append(
                    f"The posterior of {name} has {'two' if len(peaks) == 2 else 'several'} peaks, "
                    f"near {places}. A prior may be at odds with the data, and a sampler may miss "
                    "one."
                )
        return tuple(found)

    @quiet()
    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        theta = self.quadrature.draw(count, rng)
        weights = np.concatenate([given.draw(rng) for _, given in self.batches(theta)])
        return Sample(weights, self.all_scales(theta))

    def points(self, weights: Array, scales: ScaleValues) -> tuple[Array, Array]:
        """Rows of weights and their θ, broadcast against each other."""
        missing = [name for name in self.free_scales if name not in scales]
        if missing:
            raise InputError(
                f"scales lacks {listed(missing)}. Give a value for each unknown scale."
            )
        columns = [numbers(scales[name], name, infinite=True) for name in self.free_scales]
        try:
            shape = np.broadcast_shapes(weights.shape[:-1], *(x.shape for x in columns))
        except ValueError as error:
            raise InputError("Give each scale once, or once for each row of weights.") from error
        theta = np.empty((*shape, len(columns)))
        for j, column in enumerate(columns):
            theta[..., j] = column
        return np.broadcast_to(weights, (*shape, len(self.names))), theta

    @quiet()
    def _whiten(self, weights: Array, scales: ScaleValues) -> Array:
        weights, theta = self.points(weights, scales)
        rows = _as_rows(weights)
        parts = [given.whiten(rows[part]) for part, given in self._for_each_row(_as_rows(theta))]
        return np.concatenate([rows[:0], *parts]).reshape(weights.shape)

    def _for_each_row(self, theta: Array) -> Iterator[tuple[slice, Gaussians]]:
        """As `batches`, but where every row has the same θ, one Gaussian serves them all."""
        if np.all(theta == theta[:1]):
            return ((slice(None), given) for _, given in self.batches(theta[:1]))
        return self.batches(theta)

    @quiet()
    def _log_density(self, weights: Array, scales: ScaleValues) -> Array:
        if self.free_scales and not scales:
            return self._log_marginal_density(_as_rows(weights)).reshape(weights.shape[:-1])[()]
        weights, theta = self.points(weights, scales)
        rows = _as_rows(weights)
        theta = _as_rows(theta)
        heights = np.empty(len(rows))
        for part, given in self._for_each_row(theta):
            heights[part] = given.log_density(rows[part]) - self.conditional.log_jacobian(
                theta[part]
            )
        possible = ~np.isnan(heights)
        for values, unknown in zip(theta.T, self.conditional.unknowns, strict=True):
            possible &= (unknown.lower <= values) & (values <= unknown.upper)
        heights = np.where(possible, heights - self.log_evidence, -np.inf)
        return heights.reshape(weights.shape[:-1])[()]

    def _log_marginal_density(self, weights: Array) -> Array:
        """log p(w | y) = log E[p(w | θ, y)], for each row of weights."""
        quadrature = self.quadrature
        given_theta = np.empty((len(weights), len(quadrature.nodes)))
        for nodes, given in self.batches(quadrature.nodes):
            for i in range(0, len(weights), 64):  # a few at a time, to bound the memory
                heights = given.log_density(weights[i : i + 64, None])
                given_theta[i : i + 64, nodes] = heights - given.log_joint
        result = logsumexp(given_theta, axis=1, b=quadrature.probabilities)

        # Weights far from the bulk call for a θ between or beyond the posterior's own nodes.
        errors = quadrature.error(np.exp(given_theta.T - result))
        for row in np.flatnonzero(~(errors < max(1e-6, 10 * self.evidence_error))):
            result[row] = self._log_integral_at(weights[row]) - self.log_evidence
        return result

    def _log_integral_at(self, weights: Array) -> float:
        """log p(y, w) for one w, on a grid of its own."""

        def log_density(theta: Array) -> Array:
            parts = [given.log_density(weights[None]) for _, given in self.batches(theta)]
            return np.concatenate(parts)

        return integrate(log_density, self.conditional.unknowns).log_integral

    @quiet()
    def log_peak(self, theta: Array) -> Array:
        """log p(y, w, θ) at the best w for each θ, in the variables that were declared."""
        heights = np.concatenate([given.log_peak for _, given in self.batches(theta)])
        return np.nan_to_num(heights - self.conditional.log_jacobian(theta), nan=-np.inf)


def stacked_root(parts: Iterable[Array]) -> Array:
    """R, with RᵀR the sum of AᵀA over the parts. A QR now and then keeps the stack short."""
    stack: list[Array] = []
    for part in parts:
        stack.append(part)
        if sum(map(len, stack)) > 5 * part.shape[1]:
            stack = [triangulate(np.vstack(stack))]
    return triangulate(np.vstack(stack))


def _as_rows(array: Array) -> Array:
    """The array with all but its last axis flattened, even if that one is empty."""
    return array.reshape(np.prod(array.shape[:-1], dtype=int), array.shape[-1])
