"""What every posterior offers, whether it is Gaussian, Student t or a mixture."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from bayes_linreg.data import limits
from bayes_linreg.data.columns import in_order
from bayes_linreg.data.factor import triangulate
from bayes_linreg.data.validation import Array, numbers, read_only, whole
from bayes_linreg.display import Result
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.exact.marginals import Marginal

if TYPE_CHECKING:
    from bayes_linreg.data.dataset import Dataset
    from bayes_linreg.exact.prediction import Prediction


class Mode(NamedTuple):
    """The peak of the joint density of the weights and any unknown scales."""

    weights: Array
    scales: dict[str, float]


class Posterior(Result, ABC):
    """The exact posterior of the weights, and of any unknown scales.

    An infinite sd is `inf`, and a mean that does not exist is `nan`.
    """

    @property
    def warnings(self) -> tuple[str, ...]:
        """What to read before trusting the numbers."""
        return ()

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @property
    @abstractmethod
    def log_evidence(self) -> float:
        """log p(y), with any flat weight integrated out under density 1."""

    @property
    @abstractmethod
    def mode(self) -> Mode | None:
        """None if the joint density has no peak, and `why_no_mode` then says why."""

    @property
    def why_no_mode(self) -> str:
        return ""

    @property
    def scales(self) -> Mapping[str, Marginal]:
        """The posterior of each unknown scale, by name."""
        return {}

    @property
    def free_scales(self) -> tuple[str, ...]:
        """The unknown scales, without those that follow from the others, as λ does."""
        return tuple(self.scales)

    def with_derived_scales(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """Values of the free scales, joined by those of the scales that follow from them."""
        return dict(values)

    @property
    def has_several_peaks(self) -> bool:
        """Whether the posterior of some scale has more than one peak."""
        return False

    @cached_property
    def centre(self) -> Array:
        """A finite value in the bulk of each weight's posterior: the MAP, mean or median."""
        if self.mode is not None:
            return self.mode.weights
        if np.isfinite(self.mean).all():
            return self.mean
        return np.where(np.isfinite(self.mean), self.mean, self.marginals.quantile(0.5))

    @cached_property
    def spread(self) -> Array:
        """A finite width for each weight's posterior: the sd, or half of the 68% interval."""
        if np.isfinite(self.sd).all():
            return self.sd
        lower, upper = self.interval(0.68)
        return np.where(np.isfinite(self.sd), self.sd, (upper - lower) / 2)

    @property
    def error(self) -> float:
        """An estimate of the quadrature's error, in posterior sds; 0 for a closed form."""
        return 0.0

    @abstractmethod
    def along(self, combinations: Array) -> Marginal:
        """The posterior of cᵀw, for each row c."""

    @abstractmethod
    def cov_root(self, index: Sequence[int]) -> Array:
        """B, with BBᵀ the covariance of these weights. A thin ellipse keeps its digits in B."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
        """Independent draws of the weights, one a row, and of the scales that go with them."""

    @abstractmethod
    def predict(self, X_new: Any) -> Prediction: ...

    @abstractmethod
    def update(self, more_data: Dataset) -> Posterior: ...

    @abstractmethod
    def _log_density(self, weights: Array, scales: Mapping[str, Any] | None) -> Array: ...

    @abstractmethod
    def _whiten(self, weights: Array, scales: Mapping[str, Any]) -> Array: ...

    @abstractmethod
    def _variables(self, weights: Array, scales: dict[str, Array]) -> tuple[dict, dict]:
        """Draws, one a row, as {name: (dims after the first, values)}, and the dims' coords."""

    @cached_property
    def marginals(self) -> Marginal:
        """The posterior of each weight, in the order of `names`."""
        return self.along(np.eye(len(self.names)))

    @cached_property
    def mean(self) -> Array:
        return read_only(np.array(self.marginals.mean))

    @cached_property
    def sd(self) -> Array:
        return read_only(np.array(self.marginals.sd))

    @cached_property
    def cov(self) -> Array:
        limits.require_covariance(len(self.names))
        finite = np.flatnonzero(np.isfinite(self.sd))
        root = self.cov_root(finite.tolist())
        cov = np.where(np.eye(len(self.names), dtype=bool), np.inf, np.nan)
        cov[np.ix_(finite, finite)] = root @ root.T
        return read_only(cov)

    def interval(self, probability: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper ends of each weight's central credible interval."""
        return self.marginals.interval(probability)

    def marginal(self, name: str) -> Marginal:
        """One weight or scale: `.mean .sd .pdf(v) .cdf(v) .quantile(q) .interval(p)`."""
        if isinstance(name, str) and name in self.names:
            return self.marginals[self.names.index(name)]
        if isinstance(name, str) and name in self.scales:
            return self.scales[name]
        raise unknown("variable", name, [*self.names, *self.scales])

    def sample(self, count: int, *, seed: int = 0) -> Array:
        """Independent exact draws of the weights, one a row."""
        return self._draw(whole(count, "count", 1), seed, "count")[0]

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> Any:
        """Independent exact draws of the weights and scales, as ArviZ takes them."""
        import xarray as xr

        shape = whole(chains, "chains", 1), whole(draws, "draws", 1)
        variables, coords = self._variables(*self._draw(chains * draws, seed, "draws or chains"))
        arrays = {
            name: (("chain", "draw", *dims), values.reshape(shape + values.shape[1:]))
            for name, (dims, values) in variables.items()
        }
        coords = {"chain": np.arange(chains), "draw": np.arange(draws)} | coords
        return xr.DataTree.from_dict({"posterior": xr.Dataset(arrays, coords)})

    def _draw(self, count: int, seed: int, setting: str) -> tuple[Array, dict[str, Array]]:
        limits.require_draws(len(self.names), count, setting)
        return self.draw(count, np.random.default_rng(whole(seed, "seed", 0)))

    def log_density(self, weights: Any, scales: Mapping[str, Any] | None = None) -> Array:
        """log p(w | y) at each row of weights; with `scales`, by name, log p(w, scales | y).

        The joint density is in the variables that the scales' priors are declared on.
        """
        return self._log_density(self._read(weights), scales or None)

    def whiten(self, weights: Any, scales: Mapping[str, Any] | None = None) -> Array:
        """Rows of weights, in coordinates in which the posterior has mean 0 and covariance I.

        With each row's own `scales`, or with none unknown, exact draws become N(0, I).
        """
        weights = self._read(weights)
        if scales or not self.scales:
            return self._whiten(weights, scales or {})
        if not np.isfinite(self.sd).all():
            raise InputError("This posterior has no finite covariance. Give each row's scales.")
        T = triangulate(self.cov_root(range(len(self.names))).T)
        gaps = (weights - self.mean).reshape(-1, len(T))
        return solve_triangular(T, gaps.T, trans="T").T.reshape(weights.shape)

    def _read(self, weights: Any) -> Array:
        weights = numbers(in_order(weights, self.names, "weights"), "weights")
        if weights.shape[-1:] != (len(self.names),):
            raise InputError(f"weights has shape {weights.shape}. Give {listed(self.names)}.")
        return weights

    @staticmethod
    def of(columns: Any, factor: Any, noise_sd: float, prior_sd: float) -> Posterior:
        """The posterior under a known σ and N(0, s²I), from a data set's columns and factor."""
        from bayes_linreg.assumptions import Assumptions
        from bayes_linreg.exact.gaussian import GaussianPosterior

        return GaussianPosterior.under(
            Assumptions.ridge(columns, noise_sd, prior_sd), columns, factor
        )
