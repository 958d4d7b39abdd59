"""Everything that would explain weights that are not the right ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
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
from bayes_linreg.grading import mistakes
from bayes_linreg.grading.conventions import add_ones, conventions, regress_out
from bayes_linreg.grading.mistakes import PENALTIES
from bayes_linreg.grading.problems import Problem, inverse

MOST_COLUMNS = 300  # for causes that need a d × d matrix each


class Cause(NamedTuple):
    name: str
    message: str
    penalty: float | None = None  # the λ that it implies, if it implies one
    fitted: bool = False  # whether a number was chosen to make it fit


@dataclass(frozen=True, eq=False)
class Search:
    """The weights w, how far each may lie off, and the fit that they should be."""

    w: Array
    tolerance: Array
    fit: Fit

    def matches(self, weights: Array) -> bool:
        """Whether these are w, which may leave out an intercept."""
        if weights.ndim != 1 or len(weights) - len(self.w) not in (0, 1):
            return False
        return bool(np.all(np.abs(weights[-len(self.w) :] - self.w) <= self.tolerance))

    @cached_property
    def scales(self) -> tuple[float, float]:
        """σ and s, at typical values if they are unknown."""
        return self.fit.gaussian.assumptions.scales

    @property
    def lam(self) -> float:
        return (self.scales[0] / self.scales[1]) ** 2

    @cached_property
    def path(self) -> RidgePath:
        data, prior = self.fit.data, self.fit.gaussian.assumptions.gaussian
        return RidgePath(StandardForm.of(prior, data.columns, data.factor))

    @property
    def on_path(self) -> bool:
        """Whether the right weights are those of `path` at `lam`."""
        given = self.fit.assumptions
        return not given.laplace and (not given.unknown or given.gaussian.follows_noise)

    @property
    def is_ridge(self) -> bool:
        """Whether the right weights are plain ridge: one λ, no prior mean, a flat intercept."""
        prior = self.fit.gaussian.assumptions.gaussian
        plain = prior.isotropic and not prior.mean.any() and prior.n_flat == self.fit.data.intercept
        return self.on_path and plain

    @cached_property
    def problem(self) -> Problem:
        """The data in few rows, without our intercept. `ones` is zero if the means are lost."""
        data = self.fit.data
        if data.intercept or data.has_rows:
            rows = data.centred.uncentred().triangle
        else:
            rows = np.insert(data.factor.triangle, 0, 0.0, axis=1)
        ones, X, y = rows[:, 0], rows[:, 1:-1], rows[:, -1]
        return Problem(X, y, X[:0], ones, data.n_rows, *self.scales, self.lam)

    def causes(self, own: Implied | None) -> list[Cause]:
        """`own` is the range of λ that fits under our own conventions, if it is not the right λ."""
        found = [self._ridge("other-penalty", "", own)] if own else []
        # Where the right weights fit too, so would any convention that makes little difference.
        if own and (own.low == 0 or (self.on_path and self.matches(self.fit.gaussian.mean))):
            return found
        # A cause with the right λ says more than one whose λ was chosen to fit.
        paths, lam = list(self._conventions()), np.array([self.lam])
        at_lam = self._fitting([entry for entry in paths if self.matches(entry[2].at(lam)[0])])
        exact = [*self._other_estimates(), *self._mistakes(), *(c for c in at_lam if not c.fitted)]
        found += exact
        if not exact and len(self.w) > 1:  # a single number fits some penalty in any case
            found += [*self._intercept_prior(), *self._other_lasso()]
            found = found or [*self._fitting(paths)]
        first: dict[str, Cause] = {}
        for cause in sorted(found, key=lambda cause: cause.penalty != self.lam):
            first.setdefault(cause.name, cause)
        return list(first.values())

    def _fitting(self, paths: list[tuple[str, str, RidgePath]]) -> Iterator[Cause]:
        """The first variant of each convention that fits at some penalty."""
        named = set()
        for name, words, path in paths:
            if name not in named and (penalties := path.implied(self.w, self.tolerance)):
                named.add(name)
                yield self._ridge(name, words, penalties)

    def _conventions(self) -> Iterator[tuple[str, str, RidgePath]]:
        data = self.fit.data
        if not (self.is_ridge and self.problem.ones.any() and self.problem.d):
            return
        factors = []
        if scaling := data.columns.scaling:
            back = replace(self.path, report=data.columns.original_weights)
            yield "standardised", "scaled back to the columns' original units", back
            original = scaling.undo(data.factor)
            factors.append(("standardised", "on the original, unstandardised columns", original))
        if data.row_weights is not None and data.has_rows:
            unweighted = Factor.of(data.X, data.y, data.intercept)
            factors.append(("unweighted", "that ignores the row weights", unweighted))
        for name, words, factor in factors:
            form = StandardForm.of(self.fit.gaussian.assumptions.gaussian, data.columns, factor)
            yield name, words, RidgePath(form)
        for convention in conventions(data.intercept):
            with suppress(InputError):  # the data do not determine a weight that it leaves free
                path = RidgePath.of(convention.apply(self.problem))
                yield convention.name, convention.description, path

    def _ridge(self, name: str, how: str, penalties: Implied) -> Cause:
        if not self.is_ridge:
            return self._other_prior(penalties)
        solution, right = f"They are a ridge solution {how}".strip(), f"σ²/s² = {self.lam:.6g}"
        if penalties.allows(self.lam):
            if penalties.sharp:
                return Cause(name, f"{solution}, at the right λ = {right}.", self.lam)
            text = (
                f"{solution}, but they cannot tell the penalty: {penalties} gives the same digits."
            )
            return Cause(name, text, fitted=True)
        if penalties.low == 0:
            ml = f"They are the least-squares (ML) fit {how}".strip()
            text = (
                f"{ml}, with no penalty to speak of (λ < {penalties.high:.2g}) in place of {right}."
            )
            return Cause(name if how else "no-penalty", text, 0.0, fitted=bool(how))
        if not penalties.sharp:
            text = f"{solution} for {penalties}, in place of {right}. They cannot tell which."
            return Cause(name, text, fitted=True)
        text = f"{solution} with λ = {penalties.rounded:g}, in place of {right}."
        return Cause(name, text + self._known_penalty(penalties), penalties.best, fitted=True)

    def _known_penalty(self, penalties: Implied) -> str:
        if penalties.high > 1.02 * penalties.low:
            return f" The digits allow {penalties}."
        values = (*np.array(self.scales), self.fit.data.n_rows)
        equal = [known for known in PENALTIES if penalties.allows(known.value(*values), 1e-6)]
        if len(equal) != 1:
            ways = " and ".join(known.written for known in equal)
            return f" With your σ, s and n, that equals {ways}." if equal else ""
        text = f" That equals {equal[0].written}. If that is no accident, then {equal[0].why}."
        if equal[0].name == "penalty-times-n":
            text += " statsmodels and ElasticNet average it: see convert_penalty."
        return text

    def _other_prior(self, penalties: Implied) -> Cause:
        """A fit on our path, where the right weights are more than ridge at one λ."""
        if penalties.low == 0:
            return Cause("no-penalty", "They are the least-squares (ML) fit, with no prior.", 0.0)
        one_penalty = self.fit.assumptions.prior.has_one_sd and penalties.sharp
        at = f"λ = {penalties.rounded:g}" if one_penalty else "another strength of the prior"
        if self.fit.assumptions.laplace:
            text = f"They are a ridge solution, with {at}: the mode under a Gaussian prior."
            if penalties.allows(self.lam):
                return Cause("other-prior", f'{text} That is prior="normal" at this σ and s.')
        elif not self.on_path:
            text = (
                f"They are the mean at fixed scales, with {at}. The right one averages over them."
            )
        elif penalties.sharp and self.lam:
            times = f"{penalties.best / self.lam:.3g} times"
            text = f"They are the mean for {times} the prior's precision, or the noise variance."
        else:
            text = f"They are the mean for {at}."
        return Cause("other-prior", text, penalties.best if one_penalty else None, fitted=True)

    def _intercept_prior(self) -> Iterator[Cause]:
        """The slopes' prior goes in as extra rows, which leaves the intercept's to be fitted."""
        d = self.problem.d
        if not (self.is_ridge and self.fit.data.intercept and len(self.w) > d <= MOST_COLUMNS):
            return
        p = add_ones(self.problem)
        X, y = np.vstack([p.X, np.sqrt(self.lam) * np.eye(p.d)[1:]]), np.pad(p.y, (0, d))
        with suppress(InputError):
            path = RidgePath.of(replace(p, X=X, y=y, free=tuple(range(1, p.d))))
            if (found := path.implied(self.w, self.tolerance)) and found.sharp:
                sd = float(f"{p.sigma / found.best**0.5:.3g}")
                text = f"λ is right, and the intercept has a prior of sd {sd:g} (ours is flat)."
                yield Cause("intercept-prior", text, self.lam, fitted=True)

    def _mistakes(self) -> Iterator[Cause]:
        """The catalogue of `check_formula`."""
        if not (self.on_path and 0 < self.problem.d <= MOST_COLUMNS and self.lam):
            return
        for p in self._designs():
            for known in mistakes.own("mean", p):
                value = np.asarray(known.formula(p))
                if value.shape == (len(self.w) - 1,) and self.fit.data.intercept:  # centred
                    means = self.fit.data.factor
                    value = np.append(means.y_mean - means.x_mean @ value, value)
                if self.matches(value):
                    yield Cause(known.name, f"A known mistake gives them. {known.message}")

    def _designs(self) -> Iterator[Problem]:
        """Our problem with its prior, in each way that a formula might handle the intercept."""
        p, prior = self.problem, self.fit.gaussian.assumptions.gaussian
        designs = [p]
        if self.fit.data.intercept:
            centred = replace(p, X=regress_out(p.ones, p.X)[1], y=regress_out(p.ones, p.y)[1])
            designs = [centred, add_ones(p)] if prior.flat[0] else [add_ones(p, free=False)]
        if self.is_ridge:
            yield from [*designs, add_ones(p, free=False)] if self.fit.data.intercept else designs
            return
        P, proper = np.zeros((len(prior.flat),) * 2), np.ix_(~prior.flat, ~prior.flat)
        sds = np.ones(np.sum(~prior.flat)) if prior.sds is None else prior.sds
        P[proper] = np.diag(sds**-2) if prior.cov is None else inverse(prior.cov)
        if prior.precision is not None:
            P[proper] = prior.precision
        d = designs[0].d
        yield replace(designs[0], prior_mean=prior.mean[-d:], relative_precision=P[-d:, -d:])

    def _other_estimates(self) -> Iterator[Cause]:
        fit, (sigma, s) = self.fit, self.scales
        if fit.assumptions.unknown and fit.exact_map is not None and self.matches(fit.exact_map):
            text = "They are the joint mode, as from find_MAP. With unknown scales the two differ."
            yield Cause("mode-for-mean", text)
        d = self.problem.d
        if self.is_ridge and fit.prior_sd and d and (d <= MOST_COLUMNS or not self.w.all()):
            with suppress(InputError):
                if self.matches(lasso(fit.data, Scales(sigma, s).l1_penalty)):
                    text = "They are the lasso at this σ and s: the mode under a Laplace prior."
                    yield Cause("lasso", f'{text} If that is what you meant, pass prior="laplace".')

    def _other_lasso(self) -> Iterator[Cause]:
        """‖w‖₁ falls as the lasso's penalty grows, so it points to the only one that could fit."""
        data, right = self.fit.data, self.fit.l1_penalty
        d, most = len(data.columns.labels), largest_penalty(data.factor)
        if not d or not (right or (d > 2 and not self.w[-d:].all())):
            return

        def excess(share: float) -> float:
            return np.abs(lasso(data, share * most)[-d:]).sum() - np.abs(self.w[-d:]).sum()

        with suppress(InputError):
            penalty = most * brentq(excess, 0, 1) if excess(0) > 0 > excess(1) else None
            slack = replace(self, tolerance=self.tolerance + 1e-4 * np.abs(self.w))
            if penalty and slack.matches(lasso(data, penalty)):
                text = f"They are the lasso with a penalty of {penalty:.4g} on ‖w‖₁"
                if not right:
                    yield Cause("lasso", f'{text}. For a Laplace prior, pass prior="laplace".')
                    return
                text += f", in place of 2√2·σ²/s = {right:.6g}."
                if abs(penalty / right / (2 * data.n_rows) - 1) < 1e-3:
                    text += " scikit-learn's alpha is ours over 2n: see convert_penalty."
                yield Cause("other-penalty", text, fitted=True)


FINE = {"xtol": 1e-14, "maxiter": 500}


class Implied(NamedTuple):
    """The range of penalties that fit."""

    low: float
    best: float
    high: float

    def allows(self, penalty: float, margin: float = 0.0) -> bool:
        return self.low * (1 - margin) <= penalty <= self.high * (1 + margin)

    @property
    def sharp(self) -> bool:
        return self.high < 1.25 * self.low

    @property
    def rounded(self) -> float:
        """The best penalty, to the digits that the range supports."""
        digits = int(np.clip(np.ceil(-np.log10(self.high / self.low - 1)), 2, 6))
        return float(f"{self.best:.{digits}g}")

    def __str__(self) -> str:
        if self.high == np.inf:
            return f"any λ above {self.low:.4g}" if self.low else "any λ"
        return f"any λ from {self.low:.4g} to {self.high:.4g}"


@dataclass(frozen=True, eq=False)
class RidgePath:
    form: StandardForm
    report: Callable[[Array], Array] = lambda weights: weights

    @classmethod
    def of(cls, p: Problem) -> RidgePath:
        """`p.mean` at every penalty, by the stable route that real data need."""
        prior = GaussianPrior(1.0, np.isin(range(p.d), p.free), np.zeros(p.d))
        columns, factor = Columns.of(None, p.d, False), Factor.of(p.X, p.y, False)
        return cls(StandardForm.of(prior, columns, factor), p.report)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.form.space)

    def at(self, penalties: Array) -> Array:
        """A row of weights for each penalty, any intercept first."""
        return self.report(self.form.weights(self.spectrum.seen_path(penalties)))

    def implied(self, w: Array, tolerance: Array) -> Implied | None:
        """The range of λ that gives w, which may leave out the intercept."""

        def errors(logs: Array) -> Array:
            found = (self.at(np.exp(logs))[:, -len(w) :] - w) / tolerance
            return np.nan_to_num(found, nan=1e300).clip(-1e300, 1e300)

        def excess(log: float) -> float:
            """At most zero where every weight is within its tolerance."""
            return float(np.log2(1 + np.abs(errors(np.array([log]))).max()) - 1)

        # Beyond these ends, float64 holds the ML estimate on one side and nothing on the other.
        first, last = np.log(self.spectrum.penalty_grid(2))
        grid = np.linspace(max(first - 35, -700), min(last + 35, 700), 400)
        if self.at(np.ones(1)).shape[1] < len(w):
            return None
        signed = errors(grid)
        coarse = np.abs(signed).max(axis=1)
        padded = np.pad(coarse, 1, constant_values=np.inf)
        dips = np.flatnonzero((coarse < padded[:-2]) & (coarse <= padded[2:]))
        for dip in sorted(dips, key=lambda i: coarse[i])[:6]:
            best, near = grid[dip], slice(max(dip - 1, 0), dip + 2)
            if np.any(np.abs(signed[dip]) > 1 + 2 * np.ptp(signed[near], axis=0)):
                continue  # some weight does not move far enough here to be reached
            around = [excess(log) for log in grid[near]]
            if len(around) == 3 and around[1] < min(around[::2]):  # a bracket
                options = {"xtol": 1e-16, "maxiter": 80}
                best = minimize_scalar(excess, grid[near], method="golden", options=options).x
            if excess(best) <= 0:
                low = -np.inf if excess(grid[0]) <= 0 else brentq(excess, grid[0], best, **FINE)
                high = np.inf if excess(grid[-1]) <= 0 else brentq(excess, best, grid[-1], **FINE)
                return Implied(*np.exp([low - 1e-13, best, high + 1e-13]).tolist())
        return None
