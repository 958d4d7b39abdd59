"""Search for what would explain weights that are not the right ones.

The weights are compared with ridge paths, ours and those of other conventions, with the mistakes
that `check_formula` knows, and with the lasso and the joint mode.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from bayes_linreg.assumptions import GaussianPrior, Scales
from bayes_linreg.data.columns import Columns
from bayes_linreg.data.factor import Factor
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.exact.lasso import largest_penalty, lasso
from bayes_linreg.exact.spectrum import Spectrum
from bayes_linreg.exact.standard_form import StandardForm
from bayes_linreg.fitting.result import Fit
from bayes_linreg.grading.conventions import add_ones, centred, treatments
from bayes_linreg.grading.mistakes import PENALTIES, mistakes_in
from bayes_linreg.grading.problems import OPTIMISER_TOLERANCE, TOLERANCE, Problem, inverse

MOST_COLUMNS = 300  # for causes that need a d × d matrix each
SHARP = 1.25  # a range of λ narrower than this ratio counts as one penalty
NAMEABLE = 1.02  # and one narrower than this is compared with the known wrong penalties

# The search along a ridge path works in log λ.
GRID_POINTS = 400
MOST_MINIMA = 6  # of the error on the grid, that are refined
MARGIN = 35  # about log(1/ε): this far outside the spectrum, λ no longer changes the weights
LARGEST_LOG = 700  # exp overflows just above this
LOG_ACCURACY = 1e-14
HUGE = 1e300  # stands for an error that is not finite, since the solvers need a number


class PenaltyRange(NamedTuple):
    """The penalties at which a ridge path gives certain weights."""

    low: float
    best: float
    high: float

    def allows(self, penalty: float, margin: float = 0.0) -> bool:
        return self.low * (1 - margin) <= penalty <= self.high * (1 + margin)

    @property
    def sharp(self) -> bool:
        return self.high < SHARP * self.low

    @property
    def rounded(self) -> float:
        """The best penalty, to the two to six digits that the range supports."""
        digits = int(np.clip(np.ceil(-np.log10(self.high / self.low - 1)), 2, 6))
        return float(f"{self.best:.{digits}g}")

    def __str__(self) -> str:
        if self.high < np.inf:
            return f"any λ from {self.low:.4g} to {self.high:.4g}"
        if self.low:
            return f"any λ above {self.low:.4g}"
        return "any λ"


@dataclass(frozen=True, eq=False)
class RidgePath:
    """Ridge weights as a function of the penalty."""

    form: StandardForm
    report: Callable[[Array], Array] = lambda weights: weights

    @classmethod
    def of(cls, p: Problem) -> RidgePath:
        """Give `p.mean` at every penalty, by the stable route that real data need."""
        prior = GaussianPrior(1.0, np.isin(range(p.d), p.free), np.zeros(p.d))
        columns = Columns.of(None, p.d, False)
        factor = Factor.of(p.X, p.y, False)
        return cls(StandardForm.of(prior, columns, factor), p.report)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.form.space)

    def at(self, penalties: Array) -> Array:
        """Return a row of weights for each penalty, with any intercept first."""
        return self.report(self.form.weights(self.spectrum.coordinate_path(penalties)))

    def penalties_for(self, w: Array, tolerance: Array) -> PenaltyRange | None:
        """Find the range of λ that gives w, which may leave out the intercept."""
        if self.at(np.ones(1)).shape[1] < len(w):
            return None

        def errors(log_penalties: Array) -> Array:
            """Return the error of each weight at each penalty, in units of its tolerance."""
            found = (self.at(np.exp(log_penalties))[:, -len(w) :] - w) / tolerance
            return np.nan_to_num(found, nan=HUGE).clip(-HUGE, HUGE)

        def excess(log_penalty: float) -> float:
            """This is at most zero where every weight is within its tolerance."""
            return float(np.log2(1 + np.abs(errors(np.array([log_penalty]))).max()) - 1)

        first, last = np.log(self.spectrum.penalty_grid(2))
        start = max(first - MARGIN, -LARGEST_LOG)
        stop = min(last + MARGIN, LARGEST_LOG)
        grid = np.linspace(start, stop, GRID_POINTS)
        on_grid = errors(grid)
        for i in _lowest_minima(np.abs(on_grid).max(axis=1)):
            near = slice(max(i - 1, 0), i + 2)
            if np.any(np.abs(on_grid[i]) > 1 + 2 * np.ptp(on_grid[near], axis=0)):
                continue  # some weight does not move far enough here to be reached
            best = grid[i]
            around = [excess(log_penalty) for log_penalty in grid[near]]
            if len(around) == 3 and around[1] < min(around[::2]):  # a bracket
                options = {"xtol": 1e-16, "maxiter": 80}  # down to rounding
                best = minimize_scalar(excess, grid[near], method="golden", options=options).x
            if excess(best) <= 0:
                return _range_around(best, excess, start, stop)
        return None


def _lowest_minima(values: Array) -> list[int]:
    """Return the positions of the lowest local minima, the lowest first."""
    padded = np.pad(values, 1, constant_values=np.inf)
    minima = np.flatnonzero((values < padded[:-2]) & (values <= padded[2:]))
    return sorted(minima.tolist(), key=lambda i: values[i])[:MOST_MINIMA]


def _range_around(
    best: float, excess: Callable[[float], float], start: float, stop: float
) -> PenaltyRange:
    """Find where the excess crosses zero on each side of `best`, all in log λ."""
    root = partial(brentq, excess, xtol=LOG_ACCURACY, maxiter=500)
    low = -np.inf
    high = np.inf
    if excess(start) > 0:
        low = root(start, best) - 10 * LOG_ACCURACY
    if excess(stop) > 0:
        high = root(best, stop) + 10 * LOG_ACCURACY
    return PenaltyRange(*np.exp([low, best, high]).tolist())


class Cause(NamedTuple):
    """An explanation that fits the weights."""

    name: str
    message: str
    penalty: float | None = None  # the λ that it implies, if it implies one
    fitted: bool = False  # whether a number was chosen to make it fit


class _OtherRidge(NamedTuple):
    name: str
    description: str  # completes "a ridge solution"
    path: RidgePath


@dataclass(frozen=True, eq=False)
class CauseSearch:
    """The weights w, how far each may lie off, and the fit whose weights they should be."""

    w: Array
    tolerance: Array
    fit: Fit

    def causes(self, penalties: PenaltyRange | None) -> list[Cause]:
        """List what explains w. `penalties` is a wrong range of λ at which our own fit gives w."""
        found = []
        if penalties:
            found.append(self._ridge_cause("other-penalty", "", penalties))
            # Where the right weights fit too, so would any convention that makes little difference.
            if penalties.low == 0 or (self.on_path and self.matches(self.fit.gaussian.mean)):
                return found

        # A cause with the right λ says more than one whose λ was chosen to fit.
        ridges = list(self._other_ridges())
        right_penalty = np.array([self.lam])
        matching = [ridge for ridge in ridges if self.matches(ridge.path.at(right_penalty)[0])]
        exact = [*self._other_estimates(), *self._mistakes()]
        exact += [cause for cause in self._at_any_penalty(matching) if not cause.fitted]
        found += exact
        if not exact and len(self.w) > 1:  # a single number fits some penalty in any case
            found += [*self._intercept_prior(), *self._other_lasso()]
            found = found or list(self._at_any_penalty(ridges))

        by_name: dict[str, Cause] = {}
        for cause in sorted(found, key=lambda cause: cause.penalty != self.lam):
            by_name.setdefault(cause.name, cause)
        return list(by_name.values())

    def matches(self, weights: Array) -> bool:
        """Say whether these weights are w, which may leave out an intercept."""
        if weights.ndim != 1 or len(weights) - len(self.w) not in (0, 1):
            return False
        return bool(np.all(np.abs(weights[-len(self.w) :] - self.w) <= self.tolerance))

    @cached_property
    def scales(self) -> Scales:
        """σ and s, at typical values if they are unknown."""
        return self.fit.gaussian.assumptions.scales

    @property
    def lam(self) -> float:
        return self.scales.penalty

    @property
    def prior(self) -> GaussianPrior:
        return self.fit.gaussian.assumptions.gaussian

    @cached_property
    def path(self) -> RidgePath:
        """The posterior mean under our own prior, at every strength of it."""
        return self._path_on(self.fit.data.factor)

    @property
    def on_path(self) -> bool:
        """Whether the right weights are those of `path` at `lam`."""
        given = self.fit.assumptions
        return not given.laplace and (not given.unknown or given.prior.follows_noise)

    @cached_property
    def is_ridge(self) -> bool:
        """Whether the right weights are plain ridge: one λ, no prior mean, a flat intercept."""
        return self.on_path and self.prior.is_plain(self.fit.data.columns)

    @cached_property
    def problem(self) -> Problem:
        """The data in few rows, without our intercept. `ones` is zero if the means are lost."""
        data = self.fit.data
        if data.intercept or data.has_rows:
            rows = data.centred.uncentred().triangle
        else:
            rows = np.insert(data.factor.triangle, 0, 0.0, axis=1)
        X = rows[:, 1:-1]
        return Problem(
            X=X,
            y=rows[:, -1],
            X_new=X[:0],
            ones=rows[:, 0],
            n=data.n_rows,
            sigma=self.scales.sigma,
            s=self.scales.s,
            lam=self.lam,
        )

    # Ridge at another penalty, or under another convention

    def _path_on(self, factor: Factor) -> RidgePath:
        return RidgePath(StandardForm.of(self.prior, self.fit.data.columns, factor))

    def _other_ridges(self) -> Iterator[_OtherRidge]:
        data = self.fit.data
        if not (self.is_ridge and self.problem.ones.any() and self.problem.d):
            return
        scaling = data.columns.scaling
        if scaling:
            path = replace(self.path, report=data.columns.original_weights)
            yield _OtherRidge("standardised", "scaled back to the columns' original units", path)
            path = self._path_on(scaling.undo(data.factor))
            yield _OtherRidge("standardised", "on the original, unstandardised columns", path)
        if data.row_weights is not None and data.has_rows:
            path = self._path_on(Factor.of(data.X, data.y, data.intercept))
            yield _OtherRidge("unweighted", "that ignores the row weights", path)
        for way in treatments(data.intercept):
            with suppress(InputError):  # the data do not determine a weight that it leaves free
                yield _OtherRidge(way.name, way.description, RidgePath.of(way.apply(self.problem)))

    def _at_any_penalty(self, ridges: list[_OtherRidge]) -> Iterator[Cause]:
        """Yield the first variant of each convention that gives w at some penalty."""
        named = set()
        for ridge in ridges:
            if ridge.name in named:
                continue
            penalties = ridge.path.penalties_for(self.w, self.tolerance)
            if penalties:
                named.add(ridge.name)
                yield self._ridge_cause(ridge.name, ridge.description, penalties)

    def _ridge_cause(self, name: str, description: str, penalties: PenaltyRange) -> Cause:
        if not self.is_ridge:
            return self._other_prior(penalties)
        solution = f"They are a ridge solution {description}".strip()
        right = f"σ²/s² = {self.lam:.6g}"
        if penalties.allows(self.lam) and penalties.sharp:
            return Cause(name, f"{solution}, at the right λ = {right}.", self.lam)
        if penalties.allows(self.lam):
            doubt = f"they cannot tell the penalty: {penalties} gives the same digits"
            return Cause(name, f"{solution}, but {doubt}.", fitted=True)
        if penalties.low == 0:
            text = f"They are the least-squares (ML) fit {description}".strip()
            text += f", with no penalty to speak of (λ < {penalties.high:.2g}) in place of {right}."
            if description:
                return Cause(name, text, 0.0, fitted=True)
            return Cause("no-penalty", text, 0.0)
        if not penalties.sharp:
            text = f"{solution} for {penalties}, in place of {right}. They cannot tell which."
            return Cause(name, text, fitted=True)
        text = f"{solution} with λ = {penalties.rounded:g}, in place of {right}."
        return Cause(name, text + self._known_penalty(penalties), penalties.best, fitted=True)

    def _known_penalty(self, penalties: PenaltyRange) -> str:
        """Say which of the known wrong penalties lie in the range."""
        if penalties.high > NAMEABLE * penalties.low:
            return f" The digits allow {penalties}."
        sigma, s = np.array(self.scales)  # NumPy's floats overflow without raising
        n = self.fit.data.n_rows
        equal = [p for p in PENALTIES if penalties.allows(p.value(sigma, s, n), TOLERANCE)]
        if not equal:
            return ""
        if len(equal) > 1:
            return f" With your σ, s and n, that equals {' and '.join(p.written for p in equal)}."
        (known,) = equal
        text = f" That equals {known.written}. If that is no accident, then {known.why}."
        if known.name == "penalty-times-n":
            text += " statsmodels and ElasticNet average it: see convert_penalty."
        return text

    def _other_prior(self, penalties: PenaltyRange) -> Cause:
        """Explain weights on our path, where the right ones are not plain ridge at one λ."""
        if penalties.low == 0:
            return Cause("no-penalty", "They are the least-squares (ML) fit, with no prior.", 0.0)
        at = "another strength of the prior"
        implied = None
        if self.fit.assumptions.prior.has_one_sd and penalties.sharp:
            at = f"λ = {penalties.rounded:g}"
            implied = penalties.best

        if self.fit.assumptions.laplace:
            text = f"They are a ridge solution, with {at}: the mode under a Gaussian prior."
            if penalties.allows(self.lam):
                return Cause("other-prior", f'{text} That is prior="normal" at this σ and s.')
        elif not self.on_path:
            text = f"They are the mean at fixed scales, with {at}."
            text += " The right one averages over them."
        elif penalties.sharp and self.lam:
            times = f"{penalties.best / self.lam:.3g} times"
            text = f"They are the mean for {times} the prior's precision, or the noise variance."
        else:
            text = f"They are the mean for {at}."
        return Cause("other-prior", text, implied, fitted=True)

    def _intercept_prior(self) -> Iterator[Cause]:
        """Try the right λ for the slopes, with any Gaussian prior on the intercept."""
        d = self.problem.d
        if not (self.is_ridge and self.fit.data.intercept and len(self.w) > d <= MOST_COLUMNS):
            return
        # With the slopes' prior as extra rows, the path's penalty falls on the intercept alone.
        p = add_ones(self.problem)
        X = np.vstack([p.X, np.sqrt(self.lam) * np.eye(p.d)[1:]])
        y = np.pad(p.y, (0, d))
        with suppress(InputError):
            path = RidgePath.of(replace(p, X=X, y=y, free=tuple(range(1, p.d))))
            penalties = path.penalties_for(self.w, self.tolerance)
            if penalties and penalties.sharp:
                sd = float(f"{p.sigma / penalties.best**0.5:.3g}")
                text = f"λ is right, and the intercept has a prior of sd {sd:g} (ours is flat)."
                yield Cause("intercept-prior", text, self.lam, fitted=True)

    # Wrong formulas

    def _mistakes(self) -> Iterator[Cause]:
        """Try the mistakes that `check_formula` knows."""
        if not (self.on_path and 0 < self.problem.d <= MOST_COLUMNS and self.lam):
            return
        data = self.fit.data
        for p in self._designs():
            for known in mistakes_in("mean", p):
                weights = np.asarray(known.formula(p))
                if data.intercept and weights.shape == (len(self.w) - 1,):  # of centred columns
                    intercept = data.factor.y_mean - data.factor.x_mean @ weights
                    weights = np.append(intercept, weights)
                if self.matches(weights):
                    yield Cause(known.name, f"A known mistake gives them. {known.message}")

    def _designs(self) -> list[Problem]:
        """Return our problem with its prior, in each way that a formula may treat the intercept."""
        p = self.problem
        if not self.fit.data.intercept:
            designs = [p]
        elif self.prior.flat[0]:
            all_centred = replace(p, X=centred(p, p.X), y=centred(p, p.y))
            designs = [all_centred, add_ones(p), add_ones(p, free=False)]
        else:
            designs = [add_ones(p, free=False)]
        if self.is_ridge:
            return designs
        p = designs[0]
        precision = _relative_precision(self.prior)[-p.d :, -p.d :]
        return [replace(p, prior_mean=self.prior.mean[-p.d :], relative_precision=precision)]

    # Other estimates than the posterior mean

    def _other_estimates(self) -> Iterator[Cause]:
        fit = self.fit
        if fit.assumptions.unknown and fit.exact_map is not None and self.matches(fit.exact_map):
            text = "They are the joint mode, as from find_MAP. With unknown scales the two differ."
            yield Cause("mode-for-mean", text)
        d = self.problem.d
        worth_trying = d <= MOST_COLUMNS or not self.w.all()
        if self.is_ridge and fit.prior_sd and d and worth_trying:
            with suppress(InputError):
                if self.matches(lasso(fit.data, self.scales.l1_penalty)):
                    text = "They are the lasso at this σ and s: the mode under a Laplace prior."
                    yield Cause("lasso", f'{text} If that is what you meant, pass prior="laplace".')

    def _other_lasso(self) -> Iterator[Cause]:
        """Try the lasso at any penalty, if it was asked for or the weights are sparse."""
        right = self.fit.l1_penalty
        d = len(self.fit.data.columns.labels)
        is_sparse = d > 2 and not self.w[-d:].all()
        if not d or not (right or is_sparse):
            return
        penalty = None
        with suppress(InputError):
            penalty = self._lasso_penalty()
        if not penalty:
            return
        text = f"They are the lasso with a penalty of {penalty:.4g} on ‖w‖₁"
        if not right:
            yield Cause("lasso", f'{text}. For a Laplace prior, pass prior="laplace".')
            return
        text += f", in place of 2√2·σ²/s = {right:.6g}."
        times_2n = right * 2 * self.fit.data.n_rows
        if abs(penalty / times_2n - 1) < 10 * OPTIMISER_TOLERANCE:
            text += " scikit-learn's alpha is ours over 2n: see convert_penalty."
        yield Cause("other-penalty", text, fitted=True)

    def _lasso_penalty(self) -> float | None:
        """Find the penalty at which the lasso gives w. Only one can, as ‖w‖₁ falls with it."""
        data = self.fit.data
        d = len(data.columns.labels)
        largest = largest_penalty(data.factor)

        def excess(share: float) -> float:
            return np.abs(lasso(data, share * largest)[-d:]).sum() - np.abs(self.w[-d:]).sum()

        if not excess(0) > 0 > excess(1):
            return None
        penalty = largest * brentq(excess, 0, 1)
        lenient = replace(self, tolerance=self.tolerance + OPTIMISER_TOLERANCE * np.abs(self.w))
        if lenient.matches(lasso(data, penalty)):
            return penalty
        return None


def _relative_precision(prior: GaussianPrior) -> Array:
    """Return s² times the prior's precision, with zeros for the flat weights."""
    proper = ~prior.flat
    if prior.precision is not None:
        block = prior.precision
    elif prior.cov is not None:
        block = inverse(prior.cov)
    elif prior.sds is not None:
        block = np.diag(prior.sds**-2)
    else:
        block = np.eye(proper.sum())
    precision = np.zeros((len(proper), len(proper)))
    precision[np.ix_(proper, proper)] = block
    return precision
