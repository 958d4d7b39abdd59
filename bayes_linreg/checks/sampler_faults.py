"""Why draws failed. A fault is named only if the draws match what it would produce."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq, linear_sum_assignment
from scipy.special import digamma, ndtri

from bayes_linreg.assumptions import Assumptions, GaussianPrior
from bayes_linreg.checks.monte_carlo import DrawTests, Scores
from bayes_linreg.checks.report import Comparison, verdict
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.inference.candidate import Draws

GOOD_FIT = 0.85  # of a check's limit: a fault must fit the draws better than barely
APART = 1.1  # an R-hat above this is worth tracing to one chain
WILD = 7  # sds: a right sampler goes so far once in 10¹¹ draws
LOG_STEP = 1e-4  # for a central difference in the logarithm of a scale
LEVELS = np.array([0.16, 0.5, 0.84])  # the median, and one sd to each side of it for a normal
# What a sampler may have stored in place of an sd, and how to get the sd back.
MISTAKEN_FORMS: dict[str, Callable[[Array], Array]] = {
    "its square, a variance": np.sqrt,
    "a precision": lambda x: x**-0.5,
    "its logarithm": np.exp,
}


def diagnose(post: Posterior, draws: Draws, tests: DrawTests) -> list[str]:
    """Say why the draws did not pass: first in how the chains ran, then in what they follow."""
    sentences = list(_stuck_chains(post, draws))
    if sentences:
        return sentences

    warm_up = _warm_up_length(tests.scores)
    if warm_up:
        later = draws.subset(np.s_[:, warm_up:])
        later_tests = DrawTests.of(post, later)
        outcome = verdict(later_tests.all_checks())
        if outcome != "fail" or later_tests.health.good:
            draws = later
            tests = later_tests
            sentences.append(
                "The chains start far outside the posterior, so warm-up was left in. Without the "
                f"first {warm_up:,} of each chain's draws, the verdict is {outcome!r}."
            )

    outcome = verdict(tests.all_checks())
    if outcome == "pass":
        return sentences
    if not tests.health.good:
        sentences += _stray_chain(post, draws, tests)
        if outcome == "fail":
            sentences += _differences(post, draws, tests, hint=False)
        return sentences

    faults = SamplerFaults(post, draws, tests).that_fit()
    if faults:
        sentence = f"The draws match what you get when {'; or when '.join(faults)}."
        if len(faults) > 1:
            sentence += " They cannot tell these apart."
        sentences.append(sentence)
    return sentences + _differences(post, draws, tests, hint=not faults)


# How the chains ran


def _stuck_chains(post: Posterior, draws: Draws) -> Iterator[str]:
    length = draws.weights.shape[1]
    if not post.names or length < 20:  # so short a chain may reject every proposal by chance
        return
    too_long = min(length, max(50, length / 5))
    for chain, weights in enumerate(draws.weights):
        moved = np.diff(weights, axis=0) != 0
        moves = np.flatnonzero(moved.any(axis=1))
        longest = np.diff([-1, *moves, length - 1]).max()
        fixed = [post.names[j] for j in np.flatnonzero(~moved.any(axis=0))]
        if longest >= too_long:
            yield (
                f"Chain {chain} (counting from 0) is stuck: it repeats one point {longest:,} "
                "times. Its proposals may be too large, or never stored."
            )
        elif fixed:
            yield f"Chain {chain} (counting from 0) is stuck in {listed(fixed)}, which never moves."


def _stray_chain(post: Posterior, draws: Draws, tests: DrawTests) -> Iterator[str]:
    z = tests.scores.columns
    if len(z) == 1 or not tests.health.rhat > APART:
        return
    errors = np.abs(z.mean(axis=1)) + np.abs(np.log(z.std(axis=1)))
    worst = errors.max(axis=1).argmax()
    others = draws.subset([chain for chain in range(len(z)) if chain != worst])
    if verdict(DrawTests.of(post, others).all_checks()) == "pass":
        yield f"Chain {worst} (counting from 0) is stuck apart from the others, which pass."


def _warm_up_length(scores: Scores) -> int:
    """How many draws to drop, if a chain starts far out and has arrived by halfway."""
    z = np.abs(scores.columns)
    chains, length, columns = z.shape
    late = z[:, length // 2 :]
    typical = np.maximum(1, np.sqrt(np.mean(late**2, axis=(0, 1))))
    distance = (z / typical).max(axis=2)
    # Chains that start in the posterior are this far out once in 5,000 runs.
    if not distance[:, 0].max() > -ndtri(1e-4 / (chains * columns)):
        return 0
    # A chain has arrived once it is as near as four right draws in five.
    arrivals = np.argmax(distance < -ndtri(0.1 / columns), axis=1)
    return int(min(2 * arrivals.max(), length // 2))


# What the draws follow


@dataclass(frozen=True)
class SamplerFaults:
    """The common faults of a sampler, each tried against draws that are healthy but wrong."""

    post: Posterior
    draws: Draws
    tests: DrawTests

    def that_fit(self) -> list[str]:
        """Each fault that would give these draws, as a clause."""
        faults = [*self._reordered(), *self._mistaken_forms(), *self._other_posteriors()]
        if self.post.scales:
            faults += self._scale_faults()
        else:
            faults += self._wrong_roots()
        return list(dict.fromkeys(faults))

    def _fit(self, scores: Scores) -> bool:
        checks = replace(self.tests, scores=scores).distribution_checks()
        return all(_fits_well(check) for check in checks)

    def _are_standard_normal(self, z: Array) -> bool:
        no_columns = z[..., :0]
        return self._fit(Scores(weights=no_columns, whitened=z, scales=no_columns))

    def _have_zero_means(self, *terms: Array) -> bool:
        return _fits_well(self.tests.zero_means("terms", np.dstack(terms), "their means with 0"))

    def _reordered(self) -> Iterator[str]:
        """The draws are right, but their columns were handed over in another order."""
        post = self.post
        if len(post.names) < 2:
            return
        exact = post.marginals.quantile(LEVELS[:, None])
        drawn = np.quantile(self.draws.weights, LEVELS, axis=(0, 1))
        gaps = np.abs(drawn[:, None] - exact[..., None]).sum(axis=0)
        widths = exact[-1] - exact[0]
        _, order = linear_sum_assignment(np.log1p(gaps / widths[:, None]))
        if np.array_equal(order, np.arange(len(order))):
            return
        reordered = self.draws._replace(weights=self.draws.weights[..., order])
        if self._fit(Scores.of(post, reordered)):
            names = [post.names[j] for j in np.argsort(order)]
            yield f"the columns are in another order: {listed(names)}"

    def _mistaken_forms(self) -> Iterator[str]:
        """The draws are right, but a scale's are not those of an sd."""
        for name, values in self.draws.scales.items():
            low, high = self.post.scales[name].interval(0.8)
            for form, to_sd in MISTAKEN_FORMS.items():
                sds = to_sd(values)
                if not (np.isfinite(sds).all() and low < np.median(sds) < high):
                    continue
                repaired = self.draws._replace(scales=self.draws.scales | {name: sds})
                if self._fit(Scores.of(self.post, repaired)):
                    yield f"the draws of {name!r} hold {form}"

    def _other_posteriors(self) -> Iterator[str]:
        """The sampler is right, but its model is wrong."""
        post = self.post
        if not isinstance(post, RegressionPosterior) or "prior_sd" in post.free_scales:
            return
        for fault, assumptions in _mistaken_assumptions(post.assumptions).items():
            try:
                other = posterior_under(assumptions, post.columns, post.factor)
                scales = {name: x for name, x in self.draws.scales.items() if name in other.scales}
                scores = Scores.of(other, self.draws._replace(scales=scales))
            except InputError:  # that posterior is improper
                continue
            if self._fit(scores):
                yield fault

    def _wrong_roots(self) -> list[str]:
        """The draws are m + Bz, where B should be the Cholesky factor of the covariance."""
        gaps = self.draws.weights - self.post.mean
        try:
            return [
                fault
                for fault, B in _mistaken_roots(self.post)
                if self._are_standard_normal(gaps @ np.linalg.inv(B).T)
            ]
        except np.linalg.LinAlgError:  # the covariance is singular to within rounding
            return []

    def _scale_faults(self) -> Iterator[str]:
        drawn = self.draws.scales
        names = self.post.free_scales
        for name, values in drawn.items():
            if not np.ptp(values):
                yield f"{name!r} is held at an estimate, {values.flat[0]:.4g}, and not drawn"
        if len(names) == 1 and not drawn:
            yield from self._held_scale(names[0])
        elif drawn.keys() >= set(names):
            for name in names:
                if np.ptp(drawn[name]) and drawn[name].min() > 0:
                    yield from self._wrong_power(name)
                    yield from self._rate_for_scale(name)

    def _held_scale(self, name: str) -> Iterator[str]:
        """The weights were drawn at one value of the scale, which is found from their variance."""

        def whitened(value: float) -> Array:
            return self.post.whiten(self.draws.weights, {name: value})

        def excess(value: float) -> float:
            return float(np.mean(whitened(value) ** 2) - 1)

        low, high = self.post.scales[name].interval(0.9999)
        if excess(low) > 0 > excess(high):
            # Three digits are printed, and brentq needs a tolerance above zero.
            value = brentq(excess, low, high, xtol=1e-4 * abs(low) + 1e-300)
            if self._are_standard_normal(whitened(value)):
                yield f"{name!r} is held at an estimate, about {value:.3g}, and not drawn"

    def _slope(self, name: str, t: Array) -> Array:
        """The slope in t of the exact log density of (w, t), where t is the scale's logarithm."""
        post = self.post

        def log_density(t: Array) -> Array:
            return post.log_density(self.draws.weights, self.draws.scales | {name: np.exp(t)})

        # The density is in a power of the scale, and that power is the slope of the log Jacobian.
        power = 1
        if isinstance(post, RegressionPosterior):
            power = post.assumptions.unknown[name].power
        return (log_density(t + LOG_STEP) - log_density(t - LOG_STEP)) / (2 * LOG_STEP) + power

    def _wrong_power(self, name: str) -> Iterator[str]:
        """The step that draws a scale multiplies the density by a power k of that scale.

        With g the slope in t, integration by parts gives E[g + k] = 0 and E[(g + k)t] = −1.
        """
        if not self._are_standard_normal(self.post.whiten(self.draws.weights, self.draws.scales)):
            return
        t = np.log(self.draws.scales[name])
        n = self.post.n_rows
        p = len(self.post.names)
        jacobian = f"Metropolis moves in the logarithm of {name!r} and leaves out the Jacobian"
        shape = "the gamma distribution in a Gibbs step has n in place of n/2 in its shape"
        faults = [(k, jacobian) for k in (-1, -2)]
        faults += [(k, shape) for k in (-n, -n - p, 1 - n - p, p - n)]
        if np.diff(t).all():  # no proposal was rejected, so this may be a Gibbs sampler
            faults += [
                (-k, f"a Gibbs step's gamma has a shape {k / 2:g} too large") for k in (1, 2)
            ]
        g = self._slope(name, t)
        for k, fault in faults:
            if self._have_zero_means(g + k, (g + k) * (t - t.mean()) + 1):
                yield fault

    def _rate_for_scale(self, name: str) -> Iterator[str]:
        """1/σ² given w should be Gamma(a, rate b), and was drawn from Gamma(a, scale b)."""
        # The slope in t is 2b/σ² − 2a, so two values of σ give a and b.
        t = np.log(self.draws.scales[name])
        median = self.post.scales[name].quantile(0.5)
        first = self._slope(name, np.full_like(t, np.log(median)))
        second = self._slope(name, np.full_like(t, np.log(median / np.sqrt(2))))
        a = second / 2 - first
        b = (second - first) * median**2 / 2
        precision = np.exp(-2 * t)
        log_errors = np.log(precision / b) - digamma(a)
        errors = (precision - a * b) / precision.mean()
        if self._have_zero_means(log_errors, errors):
            yield "a Gibbs step gives NumPy's gamma a rate where it takes a scale"


def _fits_well(check: Comparison) -> bool:
    return check.error <= GOOD_FIT * check.limit


def _mistaken_assumptions(meant: Assumptions) -> dict[str, Assumptions]:
    p = len(meant.prior.mean)
    flat = GaussianPrior(np.inf, flat=np.ones(p, dtype=bool), mean=np.zeros(p))
    mistaken = {"the prior is left out": replace(meant, prior=flat)}
    sigma = meant.noise_sd
    s = meant.prior_sd
    for power, slip in (0.5, " is used as a variance"), (2, "² is used as an sd"):
        if sigma:
            mistaken[f"σ{slip}"] = replace(meant, noise=sigma**power)
        if sigma and s:
            mistaken[f"s{slip}"] = replace(meant, prior=replace(meant.prior, scale=s**power))
    return mistaken


def _mistaken_roots(post: Posterior) -> list[tuple[str, Array]]:
    L = np.linalg.cholesky(post.cov)
    precision = np.linalg.inv(post.cov)
    of_precision = np.linalg.cholesky(precision)
    return [
        ("a mean-field fit drops the correlations", np.diag(np.diag(precision) ** -0.5)),
        ("each weight is drawn alone, from its own marginal", np.diag(post.sd)),
        ("the covariance is used where its square root, the Cholesky factor, belongs", post.cov),
        ("the Cholesky factor is transposed", L.T),
        ("the Cholesky factor is transposed", np.linalg.inv(of_precision)),
        ("the precision is used as the covariance", of_precision),
    ]


# What is off and by how much, with no guess at the cause


def _differences(post: Posterior, draws: Draws, tests: DrawTests, hint: bool) -> list[str]:
    """Describe how the draws differ. `hint` allows a word on what that resembles."""
    scores = tests.scores
    sentences = []
    furthest = np.abs(scores.columns).max(axis=2)
    wild = np.sum(furthest > WILD)
    if 0 < wild < furthest.size / 100:
        chain, draw = np.unravel_index(furthest.argmax(), furthest.shape)
        sentences.append(
            f"{wild:,} of the draws lie where the posterior has no mass. The furthest is draw "
            f"{draw} of chain {chain} (counting from 0)."
        )

    moments = [*_wrong_moments(post, draws, tests), *_wrong_correlation(post, draws, tests, hint)]
    if moments:
        return sentences + moments
    z = scores.whitened if post.names else scores.scales
    means = z.mean(axis=(0, 1))
    sds = z.std(axis=(0, 1))
    sentences.append(
        "No one variable's mean or sd is off. After whitening, where they should be 0 and 1, "
        f"the means reach {np.abs(means).max():.2g} and the sds run from {sds.min():.3g} to "
        f"{sds.max():.3g}; the furthest draw is {furthest.max():.2g} sd out."
    )
    return sentences


@dataclass(frozen=True)
class Summaries:
    """One variable's centre and spread, exactly and in the draws."""

    centre_name: str
    spread_name: str
    centre: float
    spread: float
    drawn_centre: float
    drawn_spread: float

    @classmethod
    def of(cls, post: Posterior, name: str, values: Array) -> Summaries:
        """Take the mean and sd, or quantiles if the sd is infinite."""
        exact = post.marginal(name)
        if np.isfinite(exact.sd):
            return cls(
                "mean", "sd", float(exact.mean), float(exact.sd), values.mean(), values.std()
            )
        low, median, high = exact.quantile(LEVELS)
        drawn_low, drawn_median, drawn_high = np.quantile(values, LEVELS)
        drawn_spread = (drawn_high - drawn_low) / 2
        return cls("median", "spread", median, (high - low) / 2, drawn_median, drawn_spread)


def _wrong_moments(post: Posterior, draws: Draws, tests: DrawTests) -> Iterator[str]:
    """Describe the worst mean and the worst sd, and list the others that are off."""
    names = [*post.names, *draws.scales]
    z = np.dstack([tests.scores.weights, tests.scores.scales])

    def others(columns: list[int]) -> str:
        if not columns:
            return ""
        return f"; it is also off for {listed([names[j] for j in columns], 4)}"

    shifted = tests.wrong_means(z)
    if shifted:
        j, *rest = shifted
        x = Summaries.of(post, names[j], draws.stacked[..., j])
        gap = abs(x.drawn_centre - x.centre) / x.spread
        yield (
            f"The {x.centre_name} of {names[j]!r} is {x.drawn_centre:.4g}, not {x.centre:.4g} "
            f"({gap:.2g} posterior sd off){others(rest)}."
        )
    stretched = tests.wrong_sds(z)
    if stretched:
        j, *rest = stretched
        x = Summaries.of(post, names[j], draws.stacked[..., j])
        yield (
            f"The {x.spread_name} of {names[j]!r} is {x.drawn_spread:.4g}, not {x.spread:.4g} "
            f"({x.drawn_spread / x.spread:.3g} times as large){others(rest)}."
        )


def _wrong_correlation(
    post: Posterior, draws: Draws, tests: DrawTests, hint: bool
) -> Iterator[str]:
    """Describe the worst correlation between two weights, if it is off."""
    if len(post.names) < 2 or not np.isfinite(post.sd).all():
        return
    pooled = (draws.weights / post.sd).reshape(-1, len(post.names))
    drawn = np.triu(np.corrcoef(pooled.T), 1)
    exact = np.triu(post.cov / post.sd / post.sd[:, None], 1)
    # The arctanh of a sample correlation has the standard error 1/√n. Allow six of those.
    gaps = np.nan_to_num(np.abs(np.arctanh(drawn) - np.arctanh(exact)))
    limit = 6 / np.sqrt(tests.health.effective)
    i, j = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[i, j] > limit:
        yield (
            f"The correlation of {post.names[i]!r} and {post.names[j]!r} is {drawn[i, j]:.3g}, not "
            f"{exact[i, j]:.3g}."
        )
        if hint and np.abs(drawn).max() < 0.75 * limit:
            yield "No two weights are correlated in the draws, as in a mean-field fit."
