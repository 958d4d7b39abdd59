"""Ten kinds of regression from PyMC's example gallery, on simulated rows.

Each answer is held against brute force: dense Gaussian algebra, summed over a plain grid.
"""

from itertools import product

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import BSpline

import bayes_linreg as blr

pytestmark = pytest.mark.pymc  # each reads a graph, and graphs differ between the generations

rng = np.random.default_rng(0)
n = 24
x, m = rng.normal(size=(2, n))
group, late, ones = np.arange(n) % 3, np.arange(n) >= n // 2, np.ones(n)
y = 1 + x + 0.5 * m + 0.7 * late + rng.normal(0, 0.6, n)
LOGS = np.linspace(-2.5, 2.5, 101)


def brute_force(design, y, means, sds, noise_prior):
    """The weights' means and sds, and the log evidence."""
    prior, gap = (
        np.diag(sds * np.ones(design.shape[1])) ** 2,
        y - design @ (means * np.ones(design.shape[1])),
    )
    masses, first, second = [], [], []
    for sigma in np.exp(LOGS):
        cov = design @ prior @ design.T + sigma**2 * np.eye(len(y))
        gain = np.linalg.solve(cov, design @ prior).T
        masses.append(stats.multivariate_normal.pdf(gap, cov=cov) * noise_prior.pdf(sigma) * sigma)
        first.append(means + gain @ gap)
        second.append(np.diag(prior - gain @ design @ prior) + first[-1] ** 2)
    mean, square = (np.average(values, 0, masses) for values in (first, second))
    return mean, np.sqrt(square - mean**2), np.log(np.trapezoid(masses, LOGS))


def moderation():
    b, u, v = pm.Normal("b", 0, 10, size=4), pm.Data("x", x), pm.Data("m", m)
    pm.Normal("y", b[0] + b[1] * u + b[2] * u * v + b[3] * v, pm.HalfCauchy("s", 1), observed=y)
    return brute_force(np.column_stack([ones, x, x * m, m]), y, 0, 10, stats.halfcauchy())


def mediation():
    a, b = pm.Normal("a", 0, 10, shape=2), pm.Normal("b", 0, 10, shape=3)
    middle = pm.Normal("m", a[0] + a[1] * x, pm.HalfCauchy("s_m", 1), observed=m)
    pm.Normal("y", b[0] + b[1] * middle + b[2] * x, pm.HalfCauchy("s_y", 1), observed=y)
    pm.Deterministic("indirect effect", a[1] * b[1])
    first = brute_force(np.column_stack([ones, x]), m, 0, 10, stats.halfcauchy())
    second = brute_force(np.column_stack([ones, m, x]), y, 0, 10, stats.halfcauchy())
    return np.append(first[0], second[0]), np.append(first[1], second[1]), first[2] + second[2]


def difference_in_differences():
    design = np.column_stack([ones, group == 0, late, (group == 0) & late])
    sds = np.array([5, 1, 5, 1])
    terms = [pm.Normal(f"b{j}", 0, sds[j]) * pm.Data(f"x{j}", design[:, j]) for j in range(4)]
    pm.Normal("y", pm.Deterministic("mu", sum(terms)), pm.HalfNormal("s", 1), observed=y)
    return brute_force(design, y, 0, sds, stats.halfnorm())


def splines():
    B = BSpline.design_matrix(x, np.r_[[-4] * 4, -1, 0, 1, [4] * 4], 3).toarray()
    mean = pm.Normal("a", 1, 3) + pm.math.dot(np.asfortranarray(B), pm.Normal("w", 0, 3, size=7).T)
    pm.Normal("y", mean, pm.Exponential("s", 1), observed=y)
    return brute_force(np.column_stack([ones, B]), y, np.eye(8)[0], 3, stats.expon())


def a_line_for_each_group():
    pm.modelcontext(None).add_coord("group", ["a", "b", "c"])
    levels, slopes = (pm.Normal(name, 0, 5, dims="group") for name in ("level", "slope"))
    which, dummies = pm.Data("which", group, dims="row"), np.eye(3)[group]
    pm.Normal("y", levels[which] + slopes[which] * x, pm.Gamma("s", 2, 2), observed=y, dims="row")
    design = np.hstack([dummies, dummies * x[:, None]])
    return brute_force(design, y, 0, 5, stats.gamma(2, scale=0.5))


def a_pooled_line():
    mean = pm.Normal("a", 0, 20) + pm.Normal("b", 0, 20) * x
    pm.Normal("y", mean, pm.HalfCauchy("s", 10), observed=y)
    return brute_force(np.column_stack([ones, x]), y, 0, 20, stats.halfcauchy(scale=10))


@pytest.mark.parametrize(
    "write",
    [
        moderation,
        mediation,
        difference_in_differences,
        splines,
        a_line_for_each_group,
        a_pooled_line,
    ],
)
def test_solved(write):
    with pm.Model() as model:
        mean, sd, evidence = write()
    post = blr.solve(model)
    assert_allclose([(post.mean - mean) / sd, post.sd / sd - 1], 0, atol=1e-6)
    assert post.log_evidence == pytest.approx(evidence, abs=1e-6)


def test_regression_discontinuity_with_a_cauchy_effect():
    with pm.Model() as model:
        mean = x + pm.Cauchy("effect", 0, 1) * pm.Data("treated", late)
        pm.Normal("y", mean, pm.HalfNormal("s", 1), observed=y)
    effect, s = np.array(list(product(np.linspace(-3, 6, 181), np.exp(LOGS)))).T
    mass = stats.norm.pdf(y, x + np.outer(effect, late), s[:, None]).prod(axis=1)
    mass *= stats.cauchy.pdf(effect) * stats.halfnorm.pdf(s) * s
    found = blr.solve(model).marginal("effect").mean
    assert found == pytest.approx(np.average(effect, weights=mass), abs=1e-7)


def robust():
    pm.StudentT("y", 3, mu=pm.Normal("b") * x, sigma=pm.HalfCauchy("s", 10), observed=y)


def excess_deaths():
    mean = pm.Normal("a") + pm.TruncatedNormal("trend", 0, 50, lower=0) * x
    pm.TruncatedNormal("y", mean, pm.HalfNormal("s"), lower=0, observed=np.abs(y))


def rolling():
    step = pm.Exponential("step", 50)
    slope = pm.GaussianRandomWalk("b", sigma=step, init_dist=pm.Normal.dist(0, 10), shape=n)
    pm.Normal("y", slope * x, pm.HalfNormal("s", 0.1), observed=y)


@pytest.mark.parametrize(
    ("write", "reason"),
    [(robust, "StudentT"), (excess_deaths, "TruncatedNormal"), (rolling, "'b' has a RandomWalk")],
)
def test_refused(write, reason):
    with pm.Model() as model:
        write()
    with pytest.raises(blr.InputError, match=reason):
        blr.solve(model)
