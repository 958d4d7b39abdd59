"""Hold `solve` against independent answers on random models, and count every disagreement.

    python -m benchmarks.random_models [COUNT [FIRST_SEED]]

A number is wrong if it is further from the other answer than `.error` allows. A reason is false if
a posterior is called improper and is not, or the reverse. The tests run the first few seeds.
"""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
import pymc as pm
from scipy import special, stats
from scipy.interpolate import make_interp_spline

import bayes_linreg as blr
from bayes_linreg import priors

ORACLE_ERROR = 2e-7  # in sds: that of the brute-force sums here, and of rounding
LEVELS = np.array([0.025, 0.5, 0.975])


class Prior(NamedTuple):
    """One prior on an sd, for PyMC, for `posterior` and for SciPy."""

    declare: object  # from a name to the sd
    ours: priors.ScalePrior
    log_density: object  # of log sd
    power: int = 1  # of the sd, in the variable that is declared


def sd_prior(kind, size):
    if kind == "flat":
        return Prior(pm.HalfFlat, priors.HalfFlat(), lambda t: t)
    if kind == "vague gamma":
        a, b = np.float64(0.01), np.float64(0.01 * size**2)
        return Prior(
            lambda name: pm.Gamma(name, a, b) ** -0.5,
            priors.Gamma(a, b, on="precision"),
            lambda t: (
                a * np.log(b) - special.gammaln(a) - 2 * a * t - b * np.exp(-2 * t) + np.log(2)
            ),
            -2,
        )
    family, theirs = {
        "half-Cauchy": ("HalfCauchy", stats.halfcauchy),
        "half-normal": ("HalfNormal", stats.halfnorm),
    }[kind]
    return Prior(
        lambda name: getattr(pm, family)(name, np.float64(size)),
        getattr(priors, family)(size),
        lambda t: theirs.logpdf(np.exp(t), scale=size) + t,
    )


KINDS = ["flat", "half-Cauchy", "vague gamma", "half-normal"]


def solved(solve, *arguments):
    """The posterior, or None if it is called improper. Any other refusal is raised."""
    try:
        return solve(*arguments)
    except blr.InputError as error:
        if "is improper" in str(error):
            return None
        raise


def assert_close(what, found, expected, unit, allowed):
    found, expected = np.broadcast_arrays(found, expected)
    finite = np.isfinite(expected)
    assert np.array_equal(found[~finite], expected[~finite], equal_nan=True), (
        what,
        found,
        expected,
    )
    with np.errstate(invalid="ignore"):
        gaps = (np.abs(found - expected) / unit)[finite]
    assert np.all(gaps <= allowed + ORACLE_ERROR), (what, gaps.max(), allowed)


def assert_same(what, a, b, allowed, factor=1.0):
    """Two marginals, of which the first is `factor` times the second."""
    lower, upper = b.interval(0.68)
    unit = np.where(np.isfinite(b.sd), b.sd, upper - lower)
    assert_close(f"{what}: mean", a.mean / factor, b.mean, unit, allowed)
    assert_close(f"{what}: sd", a.sd / factor, b.sd, unit, allowed)
    assert_close(f"{what}: interval", np.array(a.interval()) / factor, b.interval(), unit, allowed)


def regression(rng):
    """`solve` equals `posterior`, for dense columns or for a group's indicators."""
    n, d = int(rng.integers(3, 40)), int(rng.integers(1, 9))
    if rng.random() < 0.5:
        X = np.eye(d)[rng.integers(d, size=n)]
    else:
        X = rng.normal(size=(n, d)) * 10 ** rng.uniform(-2, 2, d) + rng.choice([0, 30])
        X[:, -1] = X[:, 0] if rng.random() < 0.2 else X[:, -1]
    unit = 10 ** rng.uniform(-6, 6)
    y = unit * (X @ rng.normal(size=d) * rng.choice([0, 0.3, 3]) + rng.normal(size=n))
    noise = sd_prior(rng.choice(KINDS), unit * 10 ** rng.uniform(-1, 1))
    width = sd_prior(rng.choice(KINDS), unit * 10 ** rng.uniform(-1, 1))
    known, intercept = rng.random(2) < [0.3, 0.6]
    with pm.Model() as model:
        level = pm.Flat("intercept") if intercept else 0
        w = pm.Normal("w", 0, np.float64(unit) if known else width.declare("s"), shape=d)
        pm.Normal("y", level + X @ w, noise.declare("sigma"), observed=y)

    data = blr.Dataset(X, y, bool(intercept))
    expected = solved(blr.posterior, data, noise.ours, unit if known else width.ours)
    post = solved(blr.solve, model)
    assert (post is None) == (expected is None), "only one of the two is called improper"
    if post:
        allowed = post.error + expected.error
        assert_same("weights", post.marginals, expected.marginals, allowed)
        allowed = post.evidence_error + expected.evidence_error
        assert_close("evidence", post.log_evidence, expected.log_evidence, 1, allowed)
    return post


def rewritten(rng):
    """Declaration order, centring, and the units of a column and its prior change nothing."""
    count, n = int(rng.integers(2, 12)), int(rng.integers(15, 60))
    group, x = rng.integers(count, size=n), rng.normal(rng.choice([0, 10]), 1, n)
    y = rng.normal(0, rng.choice([0.1, 3]), count)[group] + x + rng.normal(size=n)
    kinds = rng.choice(KINDS[1:], 2)
    has_slopes, flat = rng.random(2) < [0.3, 0.5]

    def written(centred, backwards, unit):
        found = {}

        def effects(name, size):
            sd = sd_prior(kinds[0], size).declare(f"sd_{name}")
            if centred:
                return pm.Normal(name, 0, sd, shape=count)
            return pm.Deterministic(name, sd * pm.Normal(f"z_{name}", shape=count))

        steps = {
            "a": lambda: pm.Flat("a") if flat else pm.Normal("a", 0, 10),
            "b": lambda: pm.Normal("b", 0, np.float64(5 / unit)),
            "u": lambda: effects("u", 1.0),
            "v": lambda: effects("v", 1 / unit) if has_slopes else np.zeros(count),
            "sigma": lambda: sd_prior(kinds[1], 1.0).declare("sigma"),
        }
        with pm.Model() as model:
            for name in list(steps)[:: -1 if backwards else 1]:
                found[name] = steps[name]()
            slope = found["b"] + found["v"][group]
            pm.Normal(
                "y", found["a"] + found["u"][group] + slope * (x * unit), found["sigma"], observed=y
            )
        return blr.solve(model)

    unit = 10 ** rng.uniform(-8, 8)
    post, other = written(True, False, 1.0), written(False, True, unit)
    allowed = post.error + other.error
    for name, factor in ("a", 1), ("b", unit), ("sigma", 1), ("sd_u", 1):
        assert_same(name, post.marginal(name), other.marginal(name), allowed, factor)
    allowed = post.evidence_error + other.evidence_error
    assert_close("evidence", post.log_evidence, other.log_evidence, 1, allowed)
    return post


def balanced(rng):
    """A one-way or crossed design, with a flat mean, equals its closed form in sums of squares."""
    sizes = [int(size) for size in rng.integers(2, 9, rng.choice([1, 2], p=[0.6, 0.4]))]
    cells = np.indices([*sizes, int(rng.integers(2, 6))]).reshape(len(sizes) + 1, -1)[:-1]
    unit = 10 ** rng.uniform(-4, 4)
    effects = [rng.normal(0, rng.choice([0.1, 1, 30]), size) for size in sizes]
    y = sum(x[level] for x, level in zip(effects, cells, strict=True))
    y = unit * (y + rng.normal(rng.choice([0, 1000]), 1, len(y)))
    kind = rng.choice(KINDS[:3])
    prior = sd_prior(kind, unit)
    with pm.Model() as model:
        mean = pm.Flat("mu")
        for j, size in enumerate(sizes):
            mean = mean + pm.Normal(f"a{j}", 0, prior.declare(f"tau{j}"), shape=size)[cells[j]]
        pm.Normal("y", mean, prior.declare("sigma"), observed=y)

    post = solved(blr.solve, model)
    # Under a flat prior, an sd's tail falls as τ^−(levels − 1).
    assert (post is None) == (kind == "flat" and min(sizes) < 3), "the reason is false"
    if not post:
        return None

    def log_likelihood(squares, dof, variance):
        return -dof / 2 * np.log(2 * np.pi * variance) - squares / variance / 2

    n = len(y)
    between = [(np.bincount(x, y) / np.bincount(x) - y.mean())[x] for x in cells]
    residual = y - y.mean() - sum(between)
    log_sigma = np.log(residual.std()) + np.arange(-6, 34, 0.02)
    log_tau = np.log(unit) + np.arange(-30, 45, 0.04)
    variance = np.exp(2 * log_sigma)
    dof = n - 1 - sum(size - 1 for size in sizes)
    heights = log_likelihood(residual @ residual, dof, variance) + prior.log_density(log_sigma)
    kept = heights > heights.max() - 60
    log_sigma, variance, heights = log_sigma[kept], variance[kept], heights[kept]
    for size, part in zip(sizes, between, strict=True):
        total = variance[:, None] + n / size * np.exp(2 * log_tau)
        joint = log_likelihood(part @ part, size - 1, total) + prior.log_density(log_tau)
        heights = heights + special.logsumexp(joint, axis=1) + np.log(0.04)
    evidence = special.logsumexp(heights) + np.log(0.02) - np.log(n) / 2
    assert_close("evidence", post.log_evidence, evidence, 1, post.evidence_error)

    # The last factor's sd, and the noise's.
    p = special.softmax(heights)
    of_tau = p @ special.softmax(joint, axis=1)
    for name, logs, mass in ("sigma", log_sigma, p), (f"tau{len(sizes) - 1}", log_tau, of_tau):
        assert_matches(name, post.marginal(name), np.exp(prior.power * logs), mass, post.error)
    mu = post.marginal("mu")
    assert_close("mu", mu.quantile(0.5), y.mean(), np.diff(mu.interval(0.68)), post.error)
    return post


def assert_matches(name, marginal, values, mass, allowed):
    """A marginal, against probabilities at monotone values that are smooth in their position."""
    if values[0] > values[-1]:
        values, mass = values[::-1], mass[::-1]
    place = np.arange(len(mass), dtype=float)
    cdf = make_interp_spline(place, mass, k=7).antiderivative()
    at = np.interp(LEVELS, cdf(place), place)
    for _ in range(4):
        at -= (cdf(at) - LEVELS) / cdf(at, 1)
    quantiles = make_interp_spline(place, values, k=7)(at)
    unit = marginal.sd if np.isfinite(marginal.sd) else np.ptp(quantiles)
    assert_close(f"{name}: quantiles", marginal.quantile(LEVELS), quantiles, unit, allowed)
    # These sums stop short, so they give only the moments that their ends add nothing to.
    mean = mass @ values
    squares = mass * (values - mean) ** 2
    if squares[[0, -1]].max() < 1e-11 * squares.sum():
        assert_close(f"{name}: mean", marginal.mean, mean, unit, allowed)
        assert_close(f"{name}: sd", marginal.sd, np.sqrt(squares.sum()), unit, allowed)


def student_slope(rng):
    """A slope with a Student t prior, whose column is in any units, against a plain sum."""
    n, unit = int(rng.integers(8, 300)), 10 ** rng.uniform(-5, 3)
    u = rng.normal(rng.choice([0, 20]), 1, n)
    y = rng.choice([0.3, 3]) * u + rng.normal(size=n)
    x, nu = unit * u, rng.choice([3.0, 30.0])
    with pm.Model() as model:
        mean = pm.Flat("a") + pm.StudentT("b", nu=nu, sigma=2.5) * x
        pm.Normal("y", mean, np.float64(1), observed=y)
    post = blr.solve(model)

    # The sum is in asinh(b), which is fine enough for both the prior's peak and the data's.
    xc, yc = x - x.mean(), y - y.mean()
    best, sd = xc @ yc / (xc @ xc), (xc @ xc) ** -0.5
    scale = min(2.5, sd)
    t = np.linspace(
        *np.arcsinh(np.array([min(best, 0) - 9 * sd, max(best, 0) + 9 * sd]) / scale), 60_001
    )
    b = scale * np.sinh(t)
    heights = stats.t.logpdf(b, nu, scale=2.5) + np.log(scale * np.cosh(t) * (t[1] - t[0]))
    heights -= (np.sum((yc - best * xc) ** 2) + ((b - best) / sd) ** 2) / 2
    evidence = special.logsumexp(heights) - (n - 1) / 2 * np.log(2 * np.pi) - np.log(n) / 2
    assert_close("evidence", post.log_evidence, evidence, 1, post.evidence_error)
    p = special.softmax(heights)
    assert_matches("b", post.marginal("b"), b, p, post.error)

    a = post.marginal("a")
    given_b = stats.norm(y.mean() - b * x.mean(), n**-0.5)
    for level, value in zip(LEVELS, a.quantile(LEVELS), strict=True):
        gap = (p @ given_b.cdf(value) - level) / (p @ given_b.pdf(value))
        assert_close("a: quantiles", gap, 0, a.sd, post.error)
    return post


FAMILIES = [regression, rewritten, balanced, student_slope]


def main(count=1000, first=0):
    outcomes = Counter()
    for seed in range(first, first + count):
        family = FAMILIES[seed % len(FAMILIES)]
        try:
            post = family(np.random.default_rng(seed))
            outcome = "right" if post else "rightly called improper"
            if post and post.error > post.error_limit:
                outcome = "right within an error that it warns of"
        except (AssertionError, blr.InputError) as error:
            outcome = "WRONG" if isinstance(error, AssertionError) else "refused for another reason"
            print(f"{family.__name__}, seed {seed}: {outcome}: {error}", flush=True)
        outcomes[family.__name__, outcome] += 1
    for (name, outcome), number in sorted(outcomes.items()):
        print(f"{name:15} {number:5}  {outcome}")
    return any(outcome == "WRONG" for _, outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
