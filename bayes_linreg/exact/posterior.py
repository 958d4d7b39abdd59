"""What every posterior offers, whether it is Gaussian, Student t or a mixture."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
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
from bayes_linreg.data.validation import Array, fraction, numbers, read_only, whole
from bayes_linreg.display import Result, Table
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.exact.marginals import Interval, Marginal

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ScaleValues: TypeAlias = Mapping[str, ArrayLike]  # a value, or an array of them, for each scale
NO_NOISE = (
    "The model does not say what the noise of a new row is. Use function_sd and "
    "interval(noise=False). For a Normal likelihood, you can also make each row's sd a pm.Data "
    "and give its new values."
)


class Mode(NamedTuple):
    """The peak of the joint density of the weights and any unknown scales: the MAP estimate.

    Attributes
    ----------
    weights : ndarray
        The weights at the peak, in the order of the posterior's ``names``.
    scales : dict of str to float
        Each unknown scale at the peak. It is empty if all are known.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> post.mode.weights.round(3).tolist(), post.mode.scales
    ([1.355, 1.021], {})
    """

    weights: Array
    scales: dict[str, float]


class Sample(NamedTuple):
    """Draws of the weights, one a row, and of the scales that go with them."""

    weights: Array
    scales: dict[str, Array]


class Quantity(NamedTuple):
    """Some entries of one variable, as a table or a plot shows them."""

    name: str
    labels: list[str]
    marginal: Marginal  # with an entry for each label
    grouped: bool  # whether these are the effects of groups, which share a scale
    at: Callable[[Array, ScaleValues], Array]  # its entries, from draws of the weights and scales


@dataclass(frozen=True, eq=False, repr=False)
class Predictive(Result):
    """The posterior of the function xᵀw, and of a new observation, at new rows x.

    A posterior's ``predict`` returns it. Its arrays have one entry for each new row.

    Attributes
    ----------
    noise_sd : float, ndarray or None
        σ, or √E[σ²] if σ is unknown; one for each row if the rows' noise differs. It is None if a
        solved model does not say what the noise of a new row is.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> post.predict([4, 10]).function_sd.round(2).tolist()
    [1.87, 5.82]
    """

    _function: Marginal
    # These two are None where the model does not say what the noise of a new row is.
    _observation: Callable[[], Marginal] | None  # made only if its interval is asked for
    noise_sd: float | Array | None  # √E[σ²] if σ is unknown; one for each row if the rows differ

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
        if self.noise_sd is None:
            raise InputError(NO_NOISE)
        return np.hypot(self.function_sd, self.noise_sd)

    def interval(self, probability: float = 0.95, *, noise: bool = True) -> Interval:
        """Compute the central credible interval at each new row.

        Parameters
        ----------
        probability : float, default 0.95
            The probability that lies between the ends. The rest is split equally between the tails.
        noise : bool, default True
            Whether the interval is for a new observation. If false, it is the narrower interval for
            the function xᵀw.

        Returns
        -------
        lower : ndarray
            The lower end for each new row.
        upper : ndarray
            The upper end for each new row.

        Raises
        ------
        InputError
            If the noise is asked for, and the model does not say what it is for a new row.
        """
        if not noise:
            return self._function.interval(probability)
        if self._observation is None:
            raise InputError(NO_NOISE)
        return self._observation().interval(probability)

    def table(self) -> Table:
        columns = {"mean": self.mean.ravel(), "function sd": self.function_sd.ravel()}
        if self.noise_sd is not None:
            columns["sd with noise"] = self.sd.ravel()
        return Table(columns)


class Posterior(Result, ABC):
    """The exact posterior of the weights, and of any unknown scales.

    You get one from `posterior`, `solve` or `prior`, or as a fit's ``posterior``. It may be
    Gaussian, Student t or an average of Gaussians, and has these members whichever it is. An
    infinite sd is ``inf``, and a mean that does not exist is ``nan``.

    See Also
    --------
    bayes_linreg.exact.regression.RegressionPosterior : What the posterior of a `Dataset` adds.
    bayes_linreg.solver.posterior.ModelPosterior : What that of a PyMC or Bambi model adds.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
    >>> post.to_frame().round(2)
               mean    sd  median  lower  upper
    intercept  1.35  2.09    1.35  -2.74   5.44
    x          1.02  0.73    1.02  -0.40   2.44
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
        """The `Marginal` of all the weights, in the order of `names`."""

    @property
    @abstractmethod
    def log_evidence(self) -> float:
        """The log marginal likelihood, log p(y). A flat prior counts as density 1."""

    @property
    @abstractmethod
    def mode(self) -> Mode | None:
        """The MAP, as a `Mode`; or None if there is no peak, and `why_no_mode` then says why."""

    @abstractmethod
    def along(self, combinations: ArrayLike) -> Marginal:
        """Return the posterior of linear combinations of the weights, such as a contrast.

        Parameters
        ----------
        combinations : array_like of shape (k, d) or (d,)
            Each row c, with an entry for each of ``names``, stands for cᵀw. A dict or a
            DataFrame is matched by name, and must name every weight.

        Returns
        -------
        Marginal
            It has one entry for each row, even if there is only one. Index it with ``[0]`` for
            plain numbers.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> post.along([[1, 4]]).mean.round(2).tolist()  # the line's height at x = 4
        [5.44]
        """

    @abstractmethod
    def cov_root(self, index: Sequence[int]) -> Array:
        """B, with BBᵀ the covariance of these weights. A thin ellipse keeps its digits in B."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        """Independent draws of the weights and of the scales."""

    @abstractmethod
    def predict(self, X_new: Any) -> Predictive:
        """Predict the function, and a new observation, at new inputs.

        Parameters
        ----------
        X_new : array_like, DataFrame or dict
            New rows, for `RegressionPosterior.predict`; or new values of the model's data, for
            `ModelPosterior.predict`.

        Returns
        -------
        Predictive
            The ``mean``, ``function_sd``, ``sd`` and ``interval`` at each.
        """

    @abstractmethod
    def update(self, more_data: Dataset) -> Posterior:
        """Return the posterior after more rows. Only the posterior of a `Dataset` can do this.

        Parameters
        ----------
        more_data : Dataset
            The new rows, as `RegressionPosterior.update` describes.

        Returns
        -------
        Posterior
            A new posterior. This one is unchanged.
        """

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
        """A dict with the `Marginal` of each unknown scale, such as ``"noise_sd"``."""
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
        """A bound on the quadrature's error, in posterior sds. It is 0 for a closed form.

        It covers the log evidence, and the means, sds and quantiles of the weights and the scales.
        """
        return 0.0

    @property
    def evidence_error(self) -> float:
        """A bound on the quadrature's error in the log evidence alone."""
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
        """Compute each weight's central credible interval.

        Parameters
        ----------
        probability : float, default 0.95
            The probability that lies between the ends. The rest is split equally between the tails.

        Returns
        -------
        lower : ndarray
            The lower end for each of ``names``.
        upper : ndarray
            The upper end for each of ``names``.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> lower, upper = post.interval(0.9)
        >>> lower.round(2).tolist(), upper.round(2).tolist()
        ([-2.08, -0.17], [4.79, 2.22])
        """
        return self.marginals.interval(probability)

    def marginal(self, name: str) -> Marginal:
        """Return the posterior of one weight or scale, with all the others integrated out.

        Parameters
        ----------
        name : str
            One of ``names``, or a key of ``scales``.

        Returns
        -------
        Marginal
            Its ``mean``, ``sd``, ``pdf``, ``cdf``, ``quantile`` and ``interval``.

        Raises
        ------
        InputError
            If there is no such variable.
        """
        if isinstance(name, str) and name in self.names:
            return self.some_marginals([self.names.index(name)])[0]
        if isinstance(name, str) and name in self.scales:
            return self.scales[name]
        raise unknown("variable", name, [*self.names, *self.scales])

    def some_marginals(self, index: ArrayLike) -> Marginal:
        """The posterior of the weights at these positions."""
        return self.marginals[np.asarray(index, dtype=int)]

    def quantities(self, names: str | Iterable[str] | None = None) -> list[Quantity]:
        """The named variables or entries. By default, those of the printed table."""
        if names is None:
            return self._default_quantities()
        if isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        return [self._quantity(name) for name in names]

    def _default_quantities(self) -> list[Quantity]:
        weights = Quantity("w", list(self.names), self.marginals, False, lambda w, _: w)
        return [weights, *map(self._scale_quantity, self.scales)]

    def _quantity(self, name: str) -> Quantity:
        marginal = self.marginal(name)
        if name not in self.names and name in self.scales:
            return self._scale_quantity(name)
        # The only variable with several entries is "w", which is the last of the weights.
        first = (
            self.names.index(name) if name in self.names else len(self.names) - marginal.mean.size
        )
        entries = slice(first, first + marginal.mean.size)
        flat = marginal._take(np.arange(marginal.mean.size))
        return Quantity(name, list(self.names[entries]), flat, False, lambda w, _: w[..., entries])

    def _scale_quantity(self, name: str) -> Quantity:
        def at(weights: Array, scales: ScaleValues) -> Array:
            values = self.with_derived_scales({key: np.asarray(x) for key, x in scales.items()})
            return values[name][..., None]

        return Quantity(name, [name], self.scales[name]._take(np.arange(1)), False, at)

    def to_frame(
        self, names: str | Iterable[str] | None = None, probability: float = 0.95
    ) -> pd.DataFrame:
        """Summarise the posterior as a DataFrame, with a row for each entry of each variable.

        Parameters
        ----------
        names : str or list of str, optional
            Weights and scales. A solved model also takes whole variables, and any ``Deterministic``
            that has an exact marginal. The default is the rows of the printed table.
        probability : float, default 0.95
            The probability that lies between ``lower`` and ``upper``.

        Returns
        -------
        pandas.DataFrame
            The columns are ``mean``, ``sd``, ``median``, and the ends ``lower`` and ``upper`` of
            the central credible interval.

        Raises
        ------
        InputError
            If a name is unknown, or the probability is not between 0 and 1.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> blr.posterior(data, noise_sd=3, prior_sd=2).to_frame("x").round(2)
           mean    sd  median  lower  upper
        x  1.02  0.73    1.02   -0.4   2.44
        """
        import pandas as pd  # slow to import

        fraction(probability, "probability")
        labels = []
        rows = [np.empty((0, 5))]
        for _, entries, marginal, _, _ in self.quantities(names):
            labels += entries
            summary = marginal.mean, marginal.sd, marginal.quantile(0.5)
            rows.append(np.column_stack([*summary, *marginal.interval(probability)]))
        return pd.DataFrame(np.vstack(rows), labels, ["mean", "sd", "median", "lower", "upper"])

    def sample(self, count: int, *, seed: int = 0) -> Array:
        """Draw weights from the posterior. The draws are exact and independent.

        Parameters
        ----------
        count : int
            The number of draws.
        seed : int, default 0
            The seed. The same seed gives the same draws.

        Returns
        -------
        ndarray of shape (count, d)
            One draw a row, in the order of ``names``. `to_datatree` gives the scales too.

        Raises
        ------
        InputError
            If that would be more than 50,000,000 values.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> post.sample(100).shape
        (100, 2)
        """
        return self._draw(whole(count, "count", 1), seed, "count").weights

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> xr.DataTree:
        """Draw the weights and any unknown scales, in the form that ArviZ takes.

        The draws are exact and independent. They are split into chains only because ArviZ
        expects that.

        Parameters
        ----------
        draws : int, default 1000
            The number of draws in each chain.
        chains : int, default 4
            The number of chains.
        seed : int, default 0
            The seed. The same seed gives the same draws.

        Returns
        -------
        xarray.DataTree
            For a `Dataset`, its ``posterior`` group has ``w``, any ``intercept``, and each
            unknown scale.

        Raises
        ------
        InputError
            If that would be more than 50,000,000 values.

        Notes
        -----
        Pass the result to ``arviz_stats`` and ``arviz_plots``, which work on every Python. On
        Python 3.11, ``az.summary`` and the rest of ArviZ 0.23 raise ``TypeError`` for a DataTree.
        Convert it for them with ``az.from_datatree(tree)``.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> post.to_datatree()["posterior"]["w"].shape
        (4, 1000, 1)
        """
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
        """Evaluate the normalised log density of the posterior.

        Parameters
        ----------
        weights : array_like of shape (..., d)
            One or more rows of weights, in the order of ``names``, or a dict by name.
        scales : dict of str to array_like, optional
            The value of each unknown scale, by name: one number, or one for each row.

        Returns
        -------
        ndarray
            For each row, log p(w | y); or with ``scales``, log p(w, scales | y). That joint density
            is in the variables on which the scales' priors are declared.

        Raises
        ------
        InputError
            If the rows do not have one entry for each weight.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> round(float(post.log_density(post.mean)), 2)
        -1.81
        """
        return self._log_density(self._read(weights), scales or {})

    def whiten(self, weights: ArrayLike, scales: ScaleValues | None = None) -> Array:
        """Change weights to coordinates in which the posterior has mean 0 and covariance I.

        With each row's own ``scales``, or with none unknown, exact draws become N(0, I). That makes
        a sampler's draws easy to test.

        Parameters
        ----------
        weights : array_like of shape (..., d)
            One or more rows of weights, in the order of ``names``, or a dict by name.
        scales : dict of str to array_like, optional
            The value of each unknown scale, by name: one number, or one for each row.

        Returns
        -------
        ndarray
            The new coordinates, in the shape of ``weights``.

        Raises
        ------
        InputError
            If the posterior has no finite covariance, and no ``scales`` are given.

        Examples
        --------
        >>> import bayes_linreg as blr
        >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
        >>> post = blr.posterior(data, noise_sd=3, prior_sd=2)
        >>> post.whiten(post.sample(10_000)).std(axis=0).round(1).tolist()
        [1.0, 1.0]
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
