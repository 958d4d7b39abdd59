"""Why draws failed. A fault is named only if the draws match what it would produce."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq, linear_sum_assignment
from scipy.special import digamma, ndtri

from bayes_linreg.assumptions import Assumptions, GaussianPrior
from bayes_linreg.checks.monte_carlo import DrawTests, Scores
from bayes_linreg.checks.report import verdict
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.posterior import posterior_under
from bayes_linreg.inference.candidate import Draws

GOOD_FIT = 0.85  # of a row's limit: a fault must fit better than barely


def diagnose(post: Posterior, draws: Draws, found: DrawTests) -> list[str]:
    if stuck := list(_stuck(post, draws)):
        return stuck
    said = []
    if count := _warm_up(found.scores):
        later = _part(draws, np.s_[:, count:])
        rest = DrawTests.of(post, later)
        outcome = verdict(rest.all_rows())
        if outcome != "fail" or rest.health.good:
            draws, found = later, rest
            said.append(
                "The chains start far outside the posterior, so warm-up was left in. Without the "
                f"first {count:,} of each chain's draws, the verdict is {outcome!r}."
            )
    if (outcome := verdict(found.all_rows())) == "pass":
        return said
    if not found.health.good:
        said += _stray_chain(post, draws, found)
        return [*said, *(_differences(post, draws, found, False) if outcome == "fail" else [])]
    faults = [*_repairs(post, draws, found), *_other_posteriors(post, draws, found)]
    faults += _scale_faults(post, draws, found) if post.scales else _wrong_roots(post, draws, found)
    if faults := list(dict.fromkeys(faults)):
        either = " They cannot tell these apart." if faults[1:] else ""
        said.append(f"The draws match what you get when {'; or when '.join(faults)}.{either}")
    return [*said, *_differences(post, draws, found, hint=not faults)]


def _part(draws: Draws, index: Any) -> Draws:
    return Draws(draws.weights[index], {name: v[index] for name, v in draws.scales.items()})


def _fits(scores: Scores, found: DrawTests) -> bool:
    rows = replace(found, scores=scores).distribution_rows()
    return all(row.error <= GOOD_FIT * row.limit for row in rows)


def _gaussian_fits(z: Array, found: DrawTests) -> bool:
    return _fits(Scores(z[..., :0], z, z[..., :0]), found)


def _stuck(post: Posterior, draws: Draws) -> Iterator[str]:
    total = draws.weights.shape[1]
    for chain, weights in enumerate(draws.weights if post.names and total >= 20 else []):
        moved = np.diff(weights, axis=0) != 0
        longest = np.diff([-1, *np.flatnonzero(moved.any(axis=1)), total - 1]).max()
        if longest >= min(total, max(50, total / 5)):
            yield (
                f"Chain {chain} (counting from 0) is stuck: it repeats one point {longest:,} "
                "times. Its proposals may be too large, or never stored."
            )
        elif fixed := [post.names[j] for j in np.flatnonzero(~moved.any(axis=0))]:
            yield f"Chain {chain} (counting from 0) is stuck in {listed(fixed)}, which never moves."


def _stray_chain(post: Posterior, draws: Draws, found: DrawTests) -> Iterator[str]:
    z = found.scores.columns
    if len(z) > 1 and found.health.rhat > 1.1:
        chain = np.max(np.abs(z.mean(axis=1)) + np.abs(np.log(z.std(axis=1))), axis=1).argmax()
        others = _part(draws, np.arange(len(z)) != chain)
        if verdict(DrawTests.of(post, others).all_rows()) == "pass":
            yield f"Chain {chain} (counting from 0) is stuck apart from the others, which pass."


def _warm_up(scores: Scores) -> int:
    """How many draws to drop, if a chain starts far out and has arrived by halfway."""
    z = np.abs(scores.columns)
    start, late = z[:, 0], z[:, z.shape[1] // 2 :]
    typical = np.maximum(1, np.sqrt(np.mean(late**2, axis=(0, 1))))
    far = (z / typical).max(axis=2)
    limit = -ndtri(1e-4 / start.size)
    if not far[:, 0].max() > limit:
        return 0
    arrived = np.argmax(far < -ndtri(0.1 / z.shape[2]), axis=1).max()
    return int(min(2 * arrived, z.shape[1] // 2))


def _repairs(post: Posterior, draws: Draws, found: DrawTests) -> Iterator[str]:
    """Faults in how right draws were handed over."""
    if len(post.names) > 1:
        levels = [0.16, 0.5, 0.84]
        exact = post.marginals.quantile(np.array(levels)[:, None])
        gaps = np.quantile(draws.weights, levels, axis=(0, 1))[:, None] - exact[..., None]
        cost = np.log1p(np.abs(gaps).sum(axis=0) / (exact[2] - exact[0])[:, None])
        order = linear_sum_assignment(cost)[1]
        reordered = draws._replace(weights=draws.weights[..., order])
        if np.any(order != np.arange(len(order))) and _fits(Scores.of(post, reordered), found):
            names = [post.names[j] for j in np.argsort(order)]
            yield f"the columns are in another order: {listed(names)}"
    undo: dict[str, Any] = {
        "its square, a variance": np.sqrt,
        "a precision": lambda x: x**-0.5,
        "its logarithm": np.exp,
    }
    for name, values in draws.scales.items():
        for given, inverse in undo.items():
            low, high = post.scales[name].interval(0.8)
            if low < np.median(repaired := inverse(values)) < high and np.isfinite(repaired).all():
                scales = draws.scales | {name: repaired}
                if _fits(Scores.of(post, draws._replace(scales=scales)), found):
                    yield f"the draws of {name!r} hold {given}"


def _other_posteriors(post: Posterior, draws: Draws, found: DrawTests) -> Iterator[str]:
    """Right draws from the wrong model."""
    if not isinstance(post, RegressionPosterior) or "prior_sd" in post.assumptions.unknown:
        return
    flat = GaussianPrior(np.inf, np.ones(len(post.names), bool), np.zeros(len(post.names)))
    others = {"the prior is left out": Assumptions(post.assumptions.noise, flat)}
    sigma, s, prior = post.noise_sd, post.prior_sd, post.assumptions.gaussian
    for power, slip in (0.5, " is used as a variance"), (2, "² is used as an sd"):
        if sigma:
            others[f"σ{slip}"] = Assumptions(sigma**power, prior)
        if sigma and s:
            others[f"s{slip}"] = Assumptions(sigma, replace(prior, scale=s**power))
    for fault, assumptions in others.items():
        with suppress(InputError):  # that posterior is improper
            other = posterior_under(assumptions, post.columns, post.factor)
            scales = {name: v for name, v in draws.scales.items() if name in other.scales}
            if _fits(Scores.of(other, draws._replace(scales=scales)), found):
                yield fault


def _wrong_roots(post: Posterior, draws: Draws, found: DrawTests) -> list[str]:
    """Draws m + Bz, where B should be the Cholesky factor of the covariance S."""
    faults = []
    with suppress(np.linalg.LinAlgError):
        L, precision = np.linalg.cholesky(post.cov), np.linalg.inv(post.cov)
        of_precision = np.linalg.cholesky(precision)
        roots = [
            ("a mean-field fit drops the correlations", np.diag(np.diag(precision) ** -0.5)),
            ("each weight is drawn alone, from its own marginal", np.diag(post.sd)),
            (
                "the covariance is used where its square root, the Cholesky factor, belongs",
                post.cov,
            ),
            ("the Cholesky factor is transposed", L.T),
            ("the Cholesky factor is transposed", np.linalg.inv(of_precision)),
            ("the precision is used as the covariance", of_precision),
        ]
        gaps = draws.weights - post.mean
        faults = [fault for fault, B in roots if _gaussian_fits(gaps @ np.linalg.inv(B).T, found)]
    return faults


def _scale_faults(post: Posterior, draws: Draws, found: DrawTests) -> Iterator[str]:
    names = post.free_scales
    for name, values in draws.scales.items():
        if not np.ptp(values):
            yield f"{name!r} is held at an estimate, {values.flat[0]:.4g}, and not drawn"
    if len(names) == 1 and not draws.scales:
        yield from _held_scale(post, names[0], draws, found)
    elif draws.scales.keys() >= set(names):
        for name in names:
            if np.ptp(draws.scales[name]) and draws.scales[name].min() > 0:
                yield from _wrong_update(post, name, draws, found)


def _held_scale(post: Posterior, name: str, draws: Draws, found: DrawTests) -> Iterator[str]:
    def excess(value: float) -> float:
        return float(np.mean(post.whiten(draws.weights, {name: value}) ** 2) - 1)

    low, high = post.scales[name].interval(0.9999)
    if excess(low) > 0 > excess(high):
        value = brentq(excess, low, high, xtol=1e-4 * abs(low) + 1e-300)
        if _gaussian_fits(post.whiten(draws.weights, {name: value}), found):
            yield f"{name!r} is held at an estimate, about {value:.3g}, and not drawn"


def _wrong_update(post: Posterior, name: str, draws: Draws, found: DrawTests) -> Iterator[str]:
    """Faults in the step that draws one scale, which show in the slope of the log density.

    Let t be the scale's logarithm, and g the slope in t of the exact log density of (w, t). If the
    draws follow that density times e^(kt), integration by parts gives E[g + k] = 0 and
    E[(g + k)t] = −1.
    """
    t, n, p = np.log(draws.scales[name]), getattr(post, "n_rows", 0), len(post.names)
    power = post.assumptions.unknown[name].power if isinstance(post, RegressionPosterior) else 1

    def slope(t: Any) -> Array:
        up, down = (
            post.log_density(draws.weights, draws.scales | {name: np.exp(t + h)})
            for h in (1e-4, -1e-4)
        )
        return (up - down) / 2e-4 + power

    def vanish(*terms: Array) -> bool:
        row = found.zero_means(name, np.dstack(terms), "")
        return row.error <= GOOD_FIT * row.limit

    g = slope(t)
    jacobian = f"Metropolis moves in the logarithm of {name!r} and leaves out the Jacobian"
    shape = "the gamma distribution in a Gibbs step has n in place of n/2 in its shape"
    faults = [(-1, jacobian), (-2, jacobian)] + [(k, shape) for k in (-n, -n - p, 1 - n - p, p - n)]
    if np.diff(t).all():  # no proposal was rejected, so this may be a Gibbs sampler
        faults += [(-k, f"a Gibbs step's gamma has a shape {k / 2:g} too large") for k in (1, 2)]
    if _gaussian_fits(post.whiten(draws.weights, draws.scales), found):
        yield from (f for k, f in faults if vanish(g + k, (g + k) * (t - t.mean()) + 1))

    # If 1/σ² given w is Gamma(a, rate b), then g = 2b/σ² − 2a, and two values of σ give a and b.
    middle = post.scales[name].quantile(0.5)
    first, second = slope(np.log(middle) + 0 * t), slope(np.log(middle / np.sqrt(2)) + 0 * t)
    a, b, precision = second / 2 - first, (second - first) * middle**2 / 2, np.exp(-2 * t)
    if vanish(np.log(precision / b) - digamma(a), (precision - a * b) / precision.mean()):
        yield "a Gibbs step gives NumPy's gamma a rate where it takes a scale"


def _differences(post: Posterior, draws: Draws, found: DrawTests, hint: bool) -> Iterator[str]:
    """What is off and by how much, with no guess at the cause."""
    names, scores = [*post.names, *draws.scales], found.scores
    furthest = np.abs(scores.columns).max(axis=2)
    if 0 < (wild := np.sum(furthest > 7)) < furthest.size / 100:
        chain, draw = np.unravel_index(furthest.argmax(), furthest.shape)
        yield (
            f"{wild:,} of the draws lie where the posterior has no mass. The furthest is draw "
            f"{draw} of chain {chain} (counting from 0)."
        )
    values = np.dstack([draws.weights, *draws.scales.values()])
    shifted, stretched = found.wrong_columns(np.dstack([scores.weights, scores.scales]))
    for wrong, what in (shifted, "mean"), (stretched, "sd"):
        if wrong:
            exact, column = post.marginal(names[wrong[0]]), values[..., wrong[0]]
            mean, sd, drawn_mean, drawn_sd = exact.mean, exact.sd, column.mean(), column.std()
            if not np.isfinite(sd):
                what, levels = {"mean": "median", "sd": "spread"}[what], [0.16, 0.5, 0.84]
                (a, mean, b), (c, drawn_mean, d) = (
                    exact.quantile(levels),
                    np.quantile(column, levels),
                )
                sd, drawn_sd = (b - a) / 2, (d - c) / 2
            if wrong is shifted:
                gap = abs(drawn_mean - mean) / sd
                size = f"{drawn_mean:.4g}, not {mean:.4g} ({gap:.2g} posterior sd off)"
            else:
                size = f"{drawn_sd:.4g}, not {sd:.4g} ({drawn_sd / sd:.3g} times as large)"
            more = (
                f"; it is also off for {listed([names[j] for j in wrong[1:]], 4)}"
                if wrong[1:]
                else ""
            )
            yield f"The {what} of {names[wrong[0]]!r} is {size}{more}."
    if len(post.names) > 1 and np.isfinite(post.sd).all():
        flat = (draws.weights / post.sd).reshape(-1, len(post.names))
        drawn, meant = np.asarray(np.corrcoef(flat.T)), post.cov / post.sd / post.sd[:, None]
        noise = 6 / np.sqrt(found.health.effective)
        gaps = np.nan_to_num(np.abs(np.arctanh(np.triu(drawn, 1)) - np.arctanh(np.triu(meant, 1))))
        i, j = np.unravel_index(gaps.argmax(), gaps.shape)
        if gaps[i, j] > noise:
            yield (
                f"The correlation of {names[i]!r} and {names[j]!r} is {drawn[i, j]:.3g}, not "
                f"{meant[i, j]:.3g}."
            )
            if hint and np.abs(np.triu(drawn, 1)).max() < noise * 0.75:
                yield "No two weights are correlated in the draws, as in a mean-field fit."
            return
    if not (shifted or stretched):
        z = scores.whitened if post.names else scores.scales
        means, sds = z.mean(axis=(0, 1)), z.std(axis=(0, 1))
        yield (
            "No one variable's mean or sd is off. After whitening, where they should be 0 and 1, "
            f"the means reach {np.abs(means).max():.2g} and the sds run from {sds.min():.3g} to "
            f"{sds.max():.3g}; the furthest draw is {furthest.max():.2g} sd out."
        )
