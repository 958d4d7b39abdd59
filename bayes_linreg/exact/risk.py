"""Why shrink: the risk E‖ŵ − w‖² of ridge and of ML, by formula and by experiment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import row_blocks
from bayes_linreg.data.validation import Array, penalty_values, scales, whole
from bayes_linreg.display import Result, Table, rows_to_show
from bayes_linreg.exact.cross_validation import RunningMean
from bayes_linreg.exact.spectrum import spectrum

ORTHOGONAL = 1e-9  # a cosine below this is taken for rounding error
SCAN_STEP = 0.1  # in log λ; each shrinkage factor changes over a range of several units
SCAN_MARGIN = 25  # in log λ, past the grid: there shrinkage is within 1e-13 of none or all
LARGEST_LOG = 700  # exp overflows soon after


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """The risk as measured on data sets with fresh noise, when `risk` is given ``simulations``.

    Attributes
    ----------
    repeats : int
        The number of data sets.
    total : ndarray
        The mean of ‖ŵ − w‖² for ridge, at each penalty.
    standard_errors : ndarray
        The standard error of each of those means.
    ml : float
        The mean of ‖ŵ − w‖² for maximum likelihood.
    ml_standard_error : float
        The standard error of that mean.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("collinear")
    >>> curve = blr.risk(data, data.true_weights, 1.5, simulations=500)
    >>> abs(curve.simulation.ml - curve.ml) < 3 * curve.simulation.ml_standard_error
    True
    """

    repeats: int
    total: Array
    standard_errors: Array
    ml: float
    ml_standard_error: float

    def table(self) -> Table:
        title = f"Over {self.repeats:,} data sets; ML {self.ml:.6g} ± {self.ml_standard_error:.2g}"
        return Table({"simulated risk": self.total, "std. error": self.standard_errors}, title)


@dataclass(frozen=True, eq=False, repr=False)
class RiskCurve(Result):
    """The expected squared error of ridge's weights at each penalty, as `risk` returns it.

    The expectation is over the noise, with X fixed. It covers all of ``data.names``, and so the
    intercept too.

    Attributes
    ----------
    penalties : ndarray
        The values of λ. The other arrays follow their order.
    bias_squared : ndarray
        ‖E[ŵ] − w‖², which grows with λ.
    variance : ndarray
        E‖ŵ − E[ŵ]‖², which falls as λ grows.
    ml : float
        The risk of maximum likelihood.
    guaranteed_below : float
        2σ²/‖w‖², with the intercept left out of ‖w‖. By the existence theorem, ridge beats ML at
        every positive λ below this. It is 0 where the theorem does not apply.
    beats_ml_below : float
        The λ at which ridge's risk first climbs back to ML's, or ``inf`` if it never does.
    covariance_trace : ndarray
        The trace of the posterior covariance at s = σ/√λ. It is not the risk, and equals it only
        on average over w drawn from the prior.
    simulation : Simulation or None
        The same risks by experiment, if that was asked for.
    caveats : tuple of str
        Sentences that say what the risks include, if there is an intercept or ML is not unique.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("collinear")
    >>> curve = blr.risk(data, data.true_weights, noise_sd=1.5)
    >>> round(curve.guaranteed_below, 2)
    2.5
    """

    penalties: Array
    bias_squared: Array
    variance: Array
    ml: float
    guaranteed_below: float  # 2σ²/‖w‖²: the existence theorem's bound
    beats_ml_below: float  # where ridge's risk first climbs back to ML's; inf if it never does
    covariance_trace: Array  # tr S at s = σ/√λ: the posterior's spread, which is not the risk
    simulation: Simulation | None
    caveats: tuple[str, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """A sentence that says where ridge beats ML, and then the caveats."""
        return _range_note(self.beats_ml_below, self.guaranteed_below), *self.caveats

    @property
    def total(self) -> Array:
        """The risk at each penalty: the squared bias plus the variance."""
        return self.bias_squared + self.variance

    @property
    def best(self) -> float:
        """The penalty with the least risk, of those tried."""
        return float(self.penalties[self.total.argmin()])

    def table(self) -> Table:
        columns = {
            "penalty": self.penalties,
            "bias²": self.bias_squared,
            "variance": self.variance,
            "risk": self.total,
        }
        if self.simulation:
            columns["simulated risk"] = self.simulation.total
            columns["std. error"] = self.simulation.standard_errors
        rows = rows_to_show(self.total)
        shown = {name: values[rows] for name, values in columns.items()}
        title = (
            f"ML's risk is {self.ml:.6g}; ridge's is {self.total.min():.6g} at λ = {self.best:.6g}"
        )
        return Table(shown, title, self.notes)


@takes_dataset
def risk(
    data: Dataset,
    true_weights: ArrayLike | Mapping[str, float],
    noise_sd: float,
    penalties: ArrayLike | None = None,
    *,
    simulations: int = 0,
    seed: int = 0,
) -> RiskCurve:
    r"""Compute how far ridge's weights lie from the true ones, on average over the noise.

    The risk is a squared bias plus a variance. With the eigenvalues eᵢ of XᵀX, it is

    .. math::

        \mathrm E \lVert \hat w - w \rVert^2
        = \lambda^2 \lVert (X^\top X + \lambda I)^{-1} w \rVert^2
        + \sigma^2 \sum_i \frac{e_i}{(e_i + \lambda)^2}.

    A little shrinkage removes more variance than it adds bias, which is why ridge can beat ML.

    Parameters
    ----------
    data : Dataset
        The design. Its y is not used.
    true_weights : array_like or dict
        w, with a value for each of ``data.names``.
    noise_sd : float
        σ, the true sd of the noise.
    penalties : array_like, optional
        The values of λ. The default is the grid of `cross_validate`.
    simulations : int, default 0
        Also measure the risk by fitting this many data sets with fresh noise.
    seed : int, default 0
        The seed for that noise.

    Returns
    -------
    RiskCurve
        The ``bias_squared``, ``variance`` and ``total`` at each penalty, and ML's risk ``ml``.

    Raises
    ------
    InputError
        If ``true_weights`` does not match ``data.names``, or if simulations are asked of data
        that came in blocks.

    See Also
    --------
    plot_risk : Draw the result.
    textbook.risk : The same formula on plain arrays.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.example("collinear")
    >>> curve = blr.risk(data, data.true_weights, noise_sd=1.5, penalties=[1, 4, 100])
    >>> round(curve.ml, 2), curve.total.round(2).tolist()
    (7.19, [0.64, 0.34, 1.26])
    """
    truth = dataset(data).weights(true_weights, "true_weights")
    sigma, _ = scales(noise_sd, noise_sd)
    experiment = _Experiment(data, truth, sigma)
    if penalties is None:
        penalties = experiment.svd.penalty_grid()
    grid = penalty_values(penalties, "penalties").reshape(-1)
    repeats = whole(simulations, "simulations", least=0)

    guaranteed = experiment.guaranteed_below()
    crossing = experiment.beats_ml_below(guaranteed)
    caveats = []
    if experiment.nullity:
        caveats.append(
            "ML is not unique, so its risk is that of the shortest solution. Like ridge, that "
            "misses the part of w that X cannot see, and both risks include this bias."
        )
    if data.intercept:
        caveats.append("The risks include the intercept's error. ‖w‖ leaves the intercept out.")

    no_penalty = np.zeros(1)
    ml = experiment.bias_squared(no_penalty) + experiment.variance(no_penalty)
    return RiskCurve(
        penalties=grid,
        bias_squared=experiment.bias_squared(grid),
        variance=experiment.variance(grid),
        ml=ml.item(),
        guaranteed_below=guaranteed,
        beats_ml_below=crossing,
        covariance_trace=experiment.covariance_trace(grid),
        simulation=experiment.simulate(grid, repeats, seed) if repeats else None,
        caveats=tuple(caveats),
    )


def _range_note(crossing: float, guaranteed: float) -> str:
    if not crossing:
        return "For these weights, a small penalty does not lower the risk."
    penalties = "every λ > 0" if crossing == np.inf else f"0 < λ < {crossing:.6g}"
    note = f"Ridge beats ML for {penalties}."
    if guaranteed:
        note += f" The existence theorem guarantees it below 2σ²/‖w‖² = {guaranteed:.6g}."
    return note


class _Experiment:
    """Ridge's errors when y = Xw + noise of sd σ, worked out along the singular vectors of X.

    An error v in w moves the intercept by −x̄ᵀv, and the mean of the noise adds σ²/n to the
    intercept's variance. Without an intercept, x̄ is 0.
    """

    def __init__(self, data: Dataset, true_weights: Array, sigma: float) -> None:
        self.data = data
        self.sigma = sigma
        self.svd = spectrum(data.factor)
        self.nullity = data.factor.n_columns - self.svd.space.rank
        self.intercept = true_weights[0] * data.intercept
        self.intercept_variance = data.intercept * sigma**2 / data.factor.total_weight
        # w and x̄, each with its coordinates along the singular vectors and its null-space part.
        self.w = true_weights[data.columns.penalised]
        self.w_along = self.w @ self.svd.V
        self.w_null = self.svd.space.null_part(self.w)
        self.x_mean = data.factor.x_mean
        self.x_along = self.x_mean @ self.svd.V
        self.x_null = self.svd.space.null_part(self.x_mean)
        # The squared error of all weights, for a unit error along each singular vector.
        self.cost = 1 + self.x_along**2
        self.ml_intercept_bias = self.w_null @ self.x_null

    def bias_squared(self, penalties: Array) -> Array:
        bias = self.svd.one_minus_shrinkage(penalties) * self.w_along
        intercept_bias = bias @ self.x_along + self.ml_intercept_bias
        return np.sum(bias**2, axis=1) + self.w_null @ self.w_null + intercept_bias**2

    def variance(self, penalties: Array) -> Array:
        return self.intercept_variance + (self.sigma * self.svd.gain(penalties)) ** 2 @ self.cost

    @np.errstate(divide="ignore", over="ignore")
    def covariance_trace(self, penalties: Array) -> Array:
        sds = self.sigma / np.hypot(self.svd.singular, np.sqrt(penalties)[:, None])
        trace = self.intercept_variance + sds**2 @ self.cost
        if self.nullity:
            prior_variance = self.sigma**2 / penalties
            trace += prior_variance * (self.nullity + self.x_null @ self.x_null)
        return trace

    @np.errstate(divide="ignore", over="ignore")
    def guaranteed_below(self) -> float:
        """Return the existence theorem's bound 2σ²/‖w‖², or 0 where the theorem does not apply.

        It covers every error but the intercept's bias from the null space.
        """
        rounding = ORTHOGONAL * np.linalg.norm(self.w) * np.linalg.norm(self.x_mean)
        if not self.svd.space.rank or abs(self.ml_intercept_bias) > rounding:
            return 0.0
        return float(2 * self.sigma**2 / (self.w @ self.w))

    def beats_ml_below(self, guaranteed: float) -> float:
        """Find the least penalty at which ridge's risk climbs back to ML's."""
        if not self.svd.space.rank:
            return 0.0
        low, high = np.log(self.svd.penalty_grid(2))
        if 0 < guaranteed < np.inf:
            low = min(low, np.log(guaranteed))
        low = max(low - SCAN_MARGIN, -LARGEST_LOG)
        high = min(high + SCAN_MARGIN, LARGEST_LOG)
        scan = np.arange(low, high, SCAN_STEP)
        worse = self._excess_risk(scan) > 0
        if not worse.any():
            return np.inf
        first = worse.argmax()
        if first == 0:
            return 0.0
        root = brentq(lambda t: self._excess_risk(t).item(), scan[first - 1], scan[first])
        return float(np.exp(root))

    def _excess_risk(self, log_penalties: Array | float) -> Array:
        """Subtract ML's risk from ridge's, leaving out the terms that they share."""
        complements = self.svd.one_minus_shrinkage(np.exp(np.atleast_1d(log_penalties)))
        bias = complements * self.w_along
        shift = bias @ self.x_along
        added_bias = np.sum(bias**2, axis=1) + shift * (shift + 2 * self.ml_intercept_bias)
        ml_variances = (self.sigma / self.svd.singular) ** 2 * self.cost
        saved_variance = complements * (2 - complements) @ ml_variances
        return added_bias - saved_variance

    def simulate(self, penalties: Array, repeats: int, seed: int) -> Simulation:
        """Draw y = Xw + noise again and again, fit each time, and average the squared errors."""
        X = self.data.rows("A simulation", "Leave out simulations=.").X
        rng = np.random.default_rng(whole(seed, "seed", least=0))
        v = self.data.row_weights_at(slice(None))
        signal = self.intercept + X @ self.w
        weighted_u = v[:, None] * (X - self.x_mean) @ (self.svd.V / self.svd.singular)
        gains = self.svd.gain(np.append(penalties, 0.0))  # ML comes last

        squares = RunningMean()
        for block in row_blocks(repeats, max(len(X), len(gains) * len(self.w))):
            n_sets = min(block.stop, repeats) - block.start
            y = signal + rng.normal(0, self.sigma, (n_sets, len(X))) / np.sqrt(v)
            y_mean = np.average(y, axis=1, weights=v, keepdims=True) * self.data.intercept
            projections = (y - y_mean) @ weighted_u
            estimates = (gains * projections[:, None]) @ self.svd.V.T
            intercept_errors = y_mean - estimates @ self.x_mean - self.intercept
            squares.add(np.sum((estimates - self.w) ** 2, axis=-1) + intercept_errors**2)
        mean, error = squares.result()
        return Simulation(repeats, mean[:-1], error[:-1], float(mean[-1]), float(error[-1]))
