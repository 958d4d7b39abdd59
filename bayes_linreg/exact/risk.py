"""Why shrink: the risk E‖ŵ − w‖² of ridge and of ML, by formula and by experiment."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.factor import row_blocks
from bayes_linreg.data.validation import Array, penalty_values, scales, whole
from bayes_linreg.display import Result, Table
from bayes_linreg.exact.folds import RunningMean
from bayes_linreg.exact.spectrum import Spectrum, spectrum


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    """The mean of ‖ŵ − w‖² over `repeats` data sets with fresh noise, for each penalty."""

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
    """Expected squared errors of all the weights in `data.names`, over the noise, at fixed X."""

    penalties: Array
    bias_squared: Array
    variance: Array
    ml: float
    guaranteed_below: float  # 2σ²/‖w‖²: the existence theorem's bound
    beats_ml_below: float  # where ridge's risk first climbs back to ML's; inf if it never does
    covariance_trace: Array  # tr S at s = σ/√λ: the posterior's spread, which is not the risk
    simulation: Simulation | None
    notes: tuple[str, ...]

    @property
    def total(self) -> Array:
        return self.bias_squared + self.variance

    @property
    def best(self) -> float:
        """The penalty with the least risk, of those tried."""
        return float(self.penalties[self.total.argmin()])

    def table(self) -> Table:
        spaced = np.linspace(0, len(self.total) - 1, 11).round().astype(int)
        rows = np.union1d(spaced, self.total.argmin())
        columns: dict[str, Any] = {"penalty": self.penalties, "bias²": self.bias_squared}
        columns |= {"variance": self.variance, "risk": self.total}
        if self.simulation:
            columns |= self.simulation.table().columns
        title = (
            f"ML's risk is {self.ml:.6g}; ridge's is {self.total.min():.6g} at λ = {self.best:.6g}"
        )
        return Table({k: np.asarray(v)[rows] for k, v in columns.items()}, title, self.notes)


def risk(
    data: Dataset,
    true_weights: Any,
    noise_sd: float,
    penalties: Any = None,
    *,
    simulations: int = 0,
    seed: int = 0,
) -> RiskCurve:
    """`textbook.risk`: squared bias λ²‖(XᵀX + λI)⁻¹w‖² and variance σ² Σ eᵢ/(eᵢ + λ)².

    Only X is used. `simulations` also measures the risk on that many data sets with fresh noise.
    """
    truth = dataset(data).weights(true_weights, "true_weights")
    sigma, _ = scales(noise_sd, noise_sd)
    factor, found = data.factor, spectrum(data.factor)
    grid = found.penalty_grid() if penalties is None else penalty_values(penalties, "penalties")
    grid, w = grid.reshape(-1), truth[data.columns.penalised]

    # An error v in w moves the intercept by −x̄ᵀv, and the mean of the noise adds σ²/n to it.
    along, x_along = w @ found.V, factor.x_mean @ found.V
    unseen, x_unseen = found.space.unseen(w), found.space.unseen(factor.x_mean)
    level = data.intercept * sigma**2 / factor.total_weight

    def bias_squared(penalties: Array) -> Array:
        lost = found.lost(penalties) * along
        return np.sum(lost**2, axis=1) + unseen @ unseen + (lost @ x_along + unseen @ x_unseen) ** 2

    def variance(penalties: Array) -> Array:
        return level + (sigma * found.gain(penalties)) ** 2 @ (1 + x_along**2)

    def excess(log_penalties: Array) -> Array:
        """Ridge's risk minus ML's, without the terms that they share."""
        lost = found.lost(np.exp(log_penalties))
        shift = (lost * along) @ x_along
        saved = lost * (2 - lost) @ ((sigma / found.singular) ** 2 * (1 + x_along**2))
        return np.sum((lost * along) ** 2, axis=1) + shift * (shift + 2 * unseen @ x_unseen) - saved

    with np.errstate(divide="ignore", over="ignore"):
        spread = (sigma / np.hypot(found.singular, np.sqrt(grid)[:, None])) ** 2
        trace = level + spread @ (1 + x_along**2)
        if nullity := factor.n_columns - found.space.rank:
            trace = trace + sigma**2 / grid * (nullity + x_unseen @ x_unseen)
        guaranteed = float(2 * sigma**2 / (w @ w)) if found.space.rank else 0.0
    # The theorem covers every error but the intercept's share of what the data cannot see.
    if abs(unseen @ x_unseen) > 1e-9 * np.linalg.norm(w) * np.linalg.norm(factor.x_mean):
        guaranteed = 0.0
    crossing = _first_crossing(excess, found, guaranteed)

    notes = [_range_note(crossing, guaranteed)]
    if nullity:
        notes.append(
            "ML is not unique, so its risk is that of the shortest solution. Like ridge, that "
            "misses the part of w that X cannot see, and both risks include this bias."
        )
    if data.intercept:
        notes.append("The risks include the intercept's error. ‖w‖ leaves the intercept out.")
    repeats = whole(simulations, "simulations", least=0)
    simulation = _simulate(data, found, truth, sigma, grid, repeats, seed) if repeats else None
    ml = float((bias_squared(np.zeros(1)) + variance(np.zeros(1)))[0])
    parts = bias_squared(grid), variance(grid), ml, guaranteed, crossing, trace
    return RiskCurve(grid, *parts, simulation, tuple(notes))


def _first_crossing(excess: Any, found: Spectrum, guaranteed: float) -> float:
    if not found.space.rank:
        return 0.0
    low, high = np.log(found.penalty_grid(2))
    if 0 < guaranteed < np.inf:
        low = min(low, np.log(guaranteed))
    scan = np.arange(max(low - 25, -700), min(high + 25, 700), 0.1)
    worse = np.flatnonzero(excess(scan) > 0)
    if not len(worse) or worse[0] == 0:
        return 0.0 if len(worse) else np.inf
    bracket = scan[worse[0] - 1], scan[worse[0]]
    return float(np.exp(brentq(lambda t: excess(np.array([t]))[0], *bracket)))


def _range_note(crossing: float, guaranteed: float) -> str:
    if not crossing:
        return "For these weights, a small penalty does not lower the risk."
    reach = "every λ > 0" if crossing == np.inf else f"0 < λ < {crossing:.6g}"
    theorem = f" The existence theorem guarantees it below 2σ²/‖w‖² = {guaranteed:.6g}."
    return f"Ridge beats ML for {reach}.{theorem if guaranteed else ''}"


def _simulate(
    data: Dataset, found: Spectrum, truth: Array, sigma: float, grid: Array, repeats: int, seed: int
) -> Simulation:
    """Draw y = Xw + noise again and again, fit each time, and average the squared errors."""
    X, x_mean = data.rows("A simulation", "Leave out simulations=.")[0], data.factor.x_mean
    rng, squares = np.random.default_rng(whole(seed, "seed", least=0)), RunningMean()
    w, intercept = truth[data.columns.penalised], truth[0] * data.intercept
    v = np.ones(len(X)) if data.row_weights is None else data.row_weights
    signal, U = intercept + X @ w, v[:, None] * (X - x_mean) @ (found.V / found.singular)
    gains = found.gain(np.append(grid, 0.0))
    for block in row_blocks(repeats, max(len(X), len(gains) * len(w))):
        y = signal + rng.normal(0, sigma, (len(range(repeats)[block]), len(X))) / np.sqrt(v)
        y_mean = np.average(y, axis=1, weights=v, keepdims=True) * data.intercept
        estimates = (gains * ((y - y_mean) @ U)[:, None]) @ found.V.T
        errors = np.sum((estimates - w) ** 2, axis=-1)
        squares.add(errors + (y_mean - estimates @ x_mean - intercept) ** 2)
    mean, error = squares.result()
    return Simulation(repeats, mean[:-1], error[:-1], float(mean[-1]), float(error[-1]))
