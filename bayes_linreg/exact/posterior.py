"""What every posterior offers, whether it is Gaussian, Student t or a mixture."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular

from bayes_linreg.data import limits
from bayes_linreg.data.columns import Columns, in_order
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import Factor, triangulate
from bayes_linreg.data.validation import Array, numbers, read_only, whole
from bayes_linreg.display import Result, Table
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.exact.marginals import Interval, Marginal

if TYPE_CHECKING:
    import xarray as xr

ScaleValues: TypeAlias = Mapping[str, ArrayLike]  # a value, or an array of them, for each scale


class Mode(NamedTuple):
    """The peak of the joint density of the weights and any unknown scales."""

    weights: Array
    scales: dict[str, float]


class Sample(NamedTuple):
    """Draws of the weights, one a row, and of the scales that go with them."""

    weights: Array
    scales: dict[str, Array]


@dataclass(frozen=True, eq=False, repr=False)
class Predictive(Result):
    """What the posterior says about new rows x: about the function xᵀw, and about a new y."""

    _function: Marginal
    _observation: Callable[[], Marginal]  # made only if its interval is asked for
    noise_sd: float | Array  # √E[σ²] if σ is unknown; one for each row if the rows differ

    @cached_property
    def mean(self) -> Array:
        """The mean xᵀm of the function, and of a new observation."""
        return read_only(np.array(self._function.mean))

    @cached_property
    def function_sd(self) -> Array:
        """The sd of the function, √(xᵀSx)."""
        return read_only(np.array(self._function.sd))

    @property
    def sd(self) -> Array:
        """The sd of a new observation, √(xᵀSx + σ²)."""
        return np.hypot(self.function_sd, self.noise_sd)

    def interval(self, probability: float = 0.95, *, noise: bool = True) -> Interval:
        """Lower and upper ends for a new observation or, with `noise=False`, for the function."""
        marginal = self._observation() if noise else self._function
        return marginal.interval(probability)

    def table(self) -> Table:
        return Table({"mean": self.mean, "function sd": self.function_sd, "sd with noise": self.sd})


class Posterior(Result, ABC):
    """The exact posterior of the weights, and of any unknown scales.

    An infinite sd is `inf`, and a mean that does not exist is `nan`.
    """

    # What each kind of posterior supplies.

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The names of the weights. Every vector follows their order."""

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of observations."""

    @property
    @abstractmethod
    def marginals(self) -> Marginal:
        """The posterior of each weight, in the order of `names`."""

    @property
    @abstractmethod
    def log_evidence(self) -> float:
        """log p(y), with any flat weight integrated out under density 1."""

    @property
    @abstractmethod
    def mode(self) -> Mode | None:
        """The MAP. It is None if the joint density has no peak, and `why_no_mode` then says why."""

    @abstractmethod
    def along(self, combinations: ArrayLike) -> Marginal:
        """The posterior of cᵀw, for each row c."""

    @abstractmethod
    def cov_root(self, index: Sequence[int]) -> Array:
        """B, with BBᵀ the covariance of these weights. A thin ellipse keeps its digits in B."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        """Independent draws of the weights and of the scales."""

    @abstractmethod
    def predict(self, X_new: Any) -> Predictive:
        """The posterior of the function, and of a new observation, at new rows."""

    @abstractmethod
    def update(self, more_data: Dataset) -> Posterior:
        """The posterior after these rows too."""

    @abstractmethod
    def _log_density(self, weights: Array, scales: ScaleValues) -> Array: ...

    @abstractmethod
    def _whiten(self, weights: Array, scales: ScaleValues) -> Array: ...

    @abstractmethod
    def _labelled(self, sample: Sample, chains: int) -> xr.Dataset:
        """Draws as the variables that ArviZ takes, each of chain × draw × its own dimensions."""

    # What a posterior with unknown scales replaces.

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

    @property
    def error(self) -> float:
        """An estimate of the quadrature's error, in posterior sds. It is 0 for a closed form."""
        return 0.0

    @property
    def warnings(self) -> tuple[str, ...]:
        """What to read before trusting the numbers."""
        return ()

    @property
    def why_no_mode(self) -> str:
        """Why `mode` is None, or an empty string if it is not."""
        return ""

    # What follows from those.

    @cached_property
    def mean(self) -> Array:
        """The posterior mean of each weight."""
        return read_only(np.array(self.marginals.mean))

    @cached_property
    def sd(self) -> Array:
        """The posterior sd of each weight."""
        return read_only(np.array(self.marginals.sd))

    @cached_property
    def cov(self) -> Array:
        """The posterior covariance of the weights."""
        limits.require_covariance(len(self.names))
        finite = np.flatnonzero(np.isfinite(self.sd))
        root = self.cov_root(finite.tolist())
        cov = np.where(np.eye(len(self.names), dtype=bool), np.inf, np.nan)
        cov[np.ix_(finite, finite)] = root @ root.T
        return read_only(cov)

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

    def interval(self, probability: float = 0.95) -> Interval:
        """The lower and upper ends of each weight's central credible interval."""
        return self.marginals.interval(probability)

    def marginal(self, name: str) -> Marginal:
        """One weight or scale: `.mean .sd .pdf(v) .cdf(v) .quantile(q) .interval(p)`."""
        if isinstance(name, str) and name in self.names:
            return self.some_marginals([self.names.index(name)])[0]
        if isinstance(name, str) and name in self.scales:
            return self.scales[name]
        raise unknown("variable", name, [*self.names, *self.scales])

    def some_marginals(self, index: ArrayLike) -> Marginal:
        """The posterior of the weights at these positions."""
        return self.marginals[np.asarray(index, dtype=int)]

    def sample(self, count: int, *, seed: int = 0) -> Array:
        """Independent exact draws of the weights, one a row."""
        return self._draw(whole(count, "count", 1), seed, "count").weights

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> xr.DataTree:
        """Independent exact draws of the weights and scales, as ArviZ takes them."""
        import xarray as xr  # slow to import

        chains = whole(chains, "chains", 1)
        draws = whole(draws, "draws", 1)
        sample = self._draw(chains * draws, seed, "draws or chains")
        variables = self._labelled(sample, chains)
        variables = variables.assign_coords(chain=np.arange(chains), draw=np.arange(draws))
        return xr.DataTree.from_dict({"posterior": variables})

    def _draw(self, count: int, seed: int, setting: str) -> Sample:
        limits.require_draws(len(self.names), count, setting)
        return self.draw(count, np.random.default_rng(whole(seed, "seed", 0)))

    def log_density(self, weights: ArrayLike, scales: ScaleValues | None = None) -> Array:
        """log p(w | y) at each row of weights; with `scales`, by name, log p(w, scales | y).

        The joint density is in the variables that the scales' priors are declared on.
        """
        return self._log_density(self._read(weights), scales or {})

    def whiten(self, weights: ArrayLike, scales: ScaleValues | None = None) -> Array:
        """Rows of weights, in coordinates in which the posterior has mean 0 and covariance I.

        With each row's own `scales`, or with none unknown, exact draws become N(0, I).
        """
        rows = self._read(weights)
        if scales or not self.scales:
            return self._whiten(rows, scales or {})
        if not np.isfinite(self.sd).all():
            raise InputError("This posterior has no finite covariance. Give each row's scales.")
        T = triangulate(self.cov_root(range(len(self.names))).T)
        gaps = (rows - self.mean).reshape(-1, len(T))
        return solve_triangular(T, gaps.T, trans="T").T.reshape(rows.shape)

    def _read(self, weights: ArrayLike) -> Array:
        """Rows of weights from a user, in the order of `names`."""
        rows = numbers(in_order(weights, self.names, "weights"), "weights")
        if rows.shape[-1:] != (len(self.names),):
            raise InputError(f"weights has shape {rows.shape}. Give {listed(self.names)}.")
        return rows

    @staticmethod
    def of(columns: Columns, factor: Factor, noise_sd: float, prior_sd: float) -> Posterior:
        """The posterior under a known σ and N(0, s²I), from a data set's columns and factor."""
        from bayes_linreg.assumptions import Assumptions
        from bayes_linreg.exact.gaussian import GaussianPosterior  # which imports this file

        assumptions = Assumptions.ridge(columns, noise_sd, prior_sd)
        return GaussianPosterior.under(assumptions, columns, factor)
