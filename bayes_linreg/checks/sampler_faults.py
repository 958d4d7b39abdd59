"""Why draws failed. A fault is named only if the draws match what it would produce."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.optimize import brentq, linear_sum_assignment
from scipy.special import digamma, ndtri

from bayes_linreg.assumptions import Assumptions, GaussianPrior
from bayes_linreg.checks.draw_differences import LEVELS, differences
from bayes_linreg.checks.monte_carlo import DrawTests
from bayes_linreg.checks.report import Comparison, verdict
from bayes_linreg.checks.scores import Scores, normal_scores
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.inference.candidate import Draws

if TYPE_CHECKING:
    from bayes_linreg.solver.posterior import ModelPosterior

GOOD_FIT = 0.85  # of a check's limit: a fault must fit the draws better than barely
APART = 1.1  # an R-hat above this is worth tracing to one chain
LOG_STEP = 1e-4  # for a central difference in the logarithm of a scale
NO_PRIOR = "the prior is left out"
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
            sentences += differences(post, draws, tests, hint=False)
        return sentences

    faults = SamplerFaults(post, draws, tests).that_fit()
    if faults:
        sentence = f"The draws match what you get when {'; or when '.join(faults)}."
        if len(faults) > 1:
            sentence += " They cannot tell these apart."
        sentences.append(sentence)
    return sentences + differences(post, draws, tests, hint=not faults)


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
        faults = [*self._reordered(), *self._centred_intercept(), *self._mistaken_forms()]
        faults += self._other_posteriors()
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

    def _has_exact_marginal(self, name: str, values: Array) -> bool:
        return self._are_standard_normal(normal_scores(self.post.scales[name], values))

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

    def _centred_intercept(self) -> Iterator[str]:
        """The draws are right, but their intercept is the fit's height at the columns' means."""
        weights = _uncentred(self.post, self.draws.weights)
        if np.array_equal(weights, self.draws.weights):
            return
        if self._fit(Scores.of(self.post, self.draws._replace(weights=weights))):
            yield "the intercept is that of centred columns, as brms and Bambi sample it"

    def _mistaken_forms(self) -> Iterator[str]:
        """The draws are right, but a scale's are not those of an sd."""
        for name, values in self.draws.scales.items():
            low, high = self.post.scales[name].interval(0.8)
            for form, to_sd in MISTAKEN_FORMS.items():
                sds = to_sd(values)
                if not (np.isfinite(sds).all() and low < np.median(sds) < high):
                    continue
                if not self._has_exact_marginal(name, sds):  # which is quicker to see
                    continue
                repaired = self.draws._replace(scales=self.draws.scales | {name: sds})
                if self._fit(Scores.of(self.post, repaired)):
                    yield f"the draws of {name!r} hold {form}"

    def _other_posteriors(self) -> Iterator[str]:
        """The sampler is right, but its model is wrong."""
        for fault, solve in _mistaken_models(self.post).items():
            try:
                other = solve()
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
        """Faults in drawing a scale. Each leaves the weights right, given the scales."""
        drawn = self.draws.scales
        names = self.post.free_scales
        if len(names) == 1 and not drawn:
            yield from self._held_scale(names[0])
        if not drawn.keys() >= set(names):
            return
        as_stored = self._weights_follow_scales(self.draws)
        for name in names:
            values = drawn[name]
            if not np.ptp(values):
                if as_stored:
                    yield f"{name!r} is held at an estimate, {values.flat[0]:.4g}, and not drawn"
            elif values.min() > 0 and not self._has_exact_marginal(name, values):
                if as_stored:
                    yield from self._wrong_power(name)
                yield from self._rate_for_scale(name)

    def _weights_follow_scales(self, draws: Draws) -> bool:
        """Whether each draw's weights come from the exact Gaussian, given that draw's scales."""
        if not self.post.names:
            return True
        scales = {name: draws.scales[name] for name in self.post.free_scales}
        if not np.isfinite(self.post.log_density(draws.weights, scales)).all():
            return False
        return self._are_standard_normal(self.post.whiten(draws.weights, scales))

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

    def _slope(self, draws: Draws, name: str, t: Array) -> Array:
        """The slope in t of the exact log density of (w, t), where t is the scale's logarithm."""
        post = self.post

        def log_density(t: Array) -> Array:
            return post.log_density(draws.weights, draws.scales | {name: np.exp(t)})

        # The density is in a power of the scale, and that power is the slope of the log Jacobian.
        power = 1
        if isinstance(post, RegressionPosterior):
            power = post.assumptions.unknown[name].power
        return (log_density(t + LOG_STEP) - log_density(t - LOG_STEP)) / (2 * LOG_STEP) + power

    def _wrong_power(self, name: str) -> Iterator[str]:
        """The step that draws a scale multiplies the density by a power k of that scale.

        With g the slope in t, integration by parts gives E[g + k] = 0 and E[(g + k)t] = −1.
        """
        t = np.log(self.draws.scales[name])
        g = self._slope(self.draws, name, t)

        def fits(k: int) -> bool:
            return self._have_zero_means(g + k, (g + k) * (t - t.mean()) + 1)

        if fits(0):  # this scale is drawn rightly, or too nearly so to tell
            return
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
            d = self._weights_scaled_by(name)
            lacks = f"a Gibbs step's gamma has a shape that lacks the prior's d/2 = {d / 2:g}"
            faults.append((d, lacks))
        yield from (fault for k, fault in faults if fits(k))

    def _weights_scaled_by(self, name: str) -> int:
        """How many weights have a prior sd in proportion to this scale."""
        post = self.post
        if not isinstance(post, RegressionPosterior):
            return 0
        prior = post.assumptions.prior
        if name == "prior_sd" or prior.follows_noise:
            return len(post.names) - prior.n_flat
        return 0

    def _rate_for_scale(self, name: str) -> Iterator[str]:
        """1/σ² given w should be Gamma(a, rate b), and was drawn from Gamma(a, scale b).

        The weights' step is right. So if it comes first in a sweep, the weights follow the σ of
        the draw before, and σ those of its own draw. If it comes last, the reverse holds.
        """
        later = self.draws.subset(np.s_[:, 1:])
        earlier = self.draws.subset(np.s_[:, :-1])
        old_scale = later._replace(scales=later.scales | {name: earlier.scales[name]})
        old_weights = later._replace(weights=earlier.weights)
        for weights_step, scale_step in (old_scale, later), (later, old_weights):
            weights_right = self._weights_follow_scales(weights_step)
            if weights_right and self._is_rate_as_scale(scale_step, name):
                yield "a Gibbs step gives NumPy's gamma a rate where it takes a scale"

    def _is_rate_as_scale(self, draws: Draws, name: str) -> bool:
        # The slope in t is 2b/σ² − 2a, so two values of σ give a and b.
        t = np.log(draws.scales[name])
        median = self.post.scales[name].quantile(0.5)
        first = self._slope(draws, name, np.full_like(t, np.log(median)))
        second = self._slope(draws, name, np.full_like(t, np.log(median / np.sqrt(2))))
        a = second / 2 - first
        b = (second - first) * median**2 / 2
        precision = np.exp(-2 * t)

        def fits(scale: Array) -> bool:
            log_errors = np.log(precision / scale) - digamma(a)
            errors = (precision - a * scale) / precision.mean()
            return self._have_zero_means(log_errors, errors)

        return fits(b) and not fits(1 / b)


def _fits_well(check: Comparison) -> bool:
    return check.error <= GOOD_FIT * check.limit


def _uncentred(post: Posterior, weights: Array) -> Array:
    """The weights for the original columns, if these were for centred ones."""
    chains, length, p = weights.shape
    rows = weights.reshape(chains * length, p).copy()
    if isinstance(post, RegressionPosterior):
        if post.columns.intercept:
            rows[:, 0] -= rows[:, 1:] @ post.factor.x_mean
        return rows.reshape(weights.shape)
    model = cast("ModelPosterior", post).reading
    values = model.split(rows, np.zeros((len(rows), len(post.free_scales))))
    for name in model.centring.keys() & post.names:
        rows[:, post.names.index(name)] -= model.centring.shift(name, values)
    return rows.reshape(weights.shape)


def _mistaken_models(post: Posterior) -> dict[str, Callable[[], Posterior]]:
    """For each common slip in a model, a function that gives the posterior with that slip."""
    if not isinstance(post, RegressionPosterior):
        solved = cast("ModelPosterior", post)  # importing it would load PyMC
        if solved.reading.prior_scales or not solved.names:
            return {}
        return {NO_PRIOR: partial(_with_flat_weights, solved)}
    if "prior_sd" in post.free_scales:
        return {}
    return {
        fault: partial(posterior_under, assumptions, post.columns, post.factor)
        for fault, assumptions in _mistaken_assumptions(post.assumptions).items()
    }


def _with_flat_weights(solved: ModelPosterior) -> Posterior:
    likelihood = [term for term in solved.reading.terms if term.observed is not None]
    return type(solved)(replace(solved.reading, terms=likelihood))


def _mistaken_assumptions(meant: Assumptions) -> dict[str, Assumptions]:
    p = len(meant.prior.mean)
    flat = GaussianPrior(np.inf, flat=np.ones(p, dtype=bool), mean=np.zeros(p))
    mistaken = {NO_PRIOR: replace(meant, prior=flat)}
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
