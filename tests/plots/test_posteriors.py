"""General priors, unknown scales, and results that have no data."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.plots.priors import draw_prior
from tests.plots.five_points import B, G
from tests.plots.reading import CHI2, band, collections, faults, form, lines, points, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COV = np.array([[4, 1], [1, 2]])


@pytest.fixture(scope="module")
def hierarchical(five):
    return blr.fit(five, priors.HalfNormal(2), priors.HalfNormal(2))


@pytest.mark.parametrize("width", [{"prior_cov": COV}, {"penalty": 9 * np.linalg.inv(COV)}])
def test_a_prior_with_a_mean_and_a_covariance(five, width):
    fit = blr.fit(five, 3, prior_mean=[1, 1], **width)
    for outline, level in zip(lines(blr.plot_pair(fit).axes[0], "prior"), CHI2, strict=True):
        assert form(outline, 1, np.linalg.inv(COV)) == approx(level)
    weights = draw_prior(fit, 20_000, np.random.default_rng(0)).weights
    assert np.cov(weights.T) == approx(COV, abs=0.15) and weights.mean() == approx(1, abs=0.05)

    figure, penalty = blr.plot_path(fit), 9 * np.linalg.inv(COV)
    path = np.array(lines(figure, "ridge"))
    for t, w in zip(path[0, :, 0], path[..., 1].T, strict=True):
        assert w == approx(np.linalg.solve(G + t * penalty, B + t * penalty @ [1, 1]))
    assert points(figure, "MAP = ridge") == approx(np.array([[1, 1821 / 1679], [1, 1914 / 1679]]))


def test_a_student_t_with_an_infinite_sd(five):
    fit = blr.fit(five.subset(np.arange(4)), priors.Jeffreys(), penalty=0)
    line = stats.linregress([0, 1, 2, 3], [1, 3, 2, 5])
    slope = stats.t(2, line.slope, line.stderr)
    (ax,) = blr.plot_posterior(fit, "x2").axes
    x, height = points(ax, "exact posterior").T
    assert height == approx(slope.pdf(x)) and np.diff(slope.cdf(ax.get_xlim())) > 0.95

    # For a bivariate t, half the squared Mahalanobis distance is F(2, 2).
    precision = fit.data.X.T @ fit.data.X / fit.ml.residual_sd**2
    outlines = lines(blr.plot_pair(fit).axes[1], "exact posterior")
    for outline, mass in zip(outlines, [0.5, 0.95], strict=True):
        held = stats.f(2, 2).cdf(form(outline, fit.ml.weights, precision) / 2)
        assert held == approx(mass, abs=0.04)
    with pytest.raises(blr.InputError, match="improper prior cannot be drawn"):
        blr.plot_predictive_check(fit)


def test_a_mixture_with_no_mode(hierarchical):
    (ax,) = blr.plot_forest(hierarchical).axes
    assert points(ax, "posterior mean")[:, 0] == approx([0.80137188, 1.18920160])
    slope = collections(ax, "exact posterior")[0].get_segments()[1]
    assert slope[:, 0] == approx([0.5610671, 1.7964933], rel=1e-5)
    (ax,) = blr.plot_predictive(hierarchical, x_range=(4, 9), functions=0).axes
    assert band(ax, "95% with noise", 4)[0] == approx(1.953018, rel=1e-5)
    assert ax.get_xlim() == (4, 9) and not lines(ax, "exact draws")


def test_scales(hierarchical):
    figure = blr.plot_scales(hierarchical)
    noise, _, penalty = figure.axes
    x, height = points(noise, "exact posterior").T
    assert np.trapezoid(x * height, x) == approx(1.28111369, rel=0.005)
    assert points(noise, "prior")[:, 1] == approx(stats.halfnorm(scale=2).pdf(x))
    x, height = points(penalty, "prior").T  # a ratio of two χ²₁, as a density of log λ
    assert height == approx(x * stats.f(1, 1).pdf(x), rel=0.03)
    assert not faults(figure)


def test_the_penalty_on_the_path(hierarchical):
    (ax,) = blr.plot_path(hierarchical).axes
    x, height = collections(ax, "λ's posterior")[0].get_paths()[0].vertices.T
    x, height = np.log(x[height > 0][::-1]), height[height > 0][::-1]
    x, first = np.unique(x, return_index=True)
    ridges = np.array([np.linalg.solve(G + penalty * np.eye(2), B) for penalty in np.exp(x)])
    average = np.trapezoid(height[first] * ridges.T, x) / np.trapezoid(height[first], x)
    assert average == approx([0.80137188, 1.18920160], abs=0.005)


@pytest.mark.pymc
def test_a_sampler_that_misses_small_values_of_a_scale():
    import pymc as pm  # here, so that the other tests can run without loading it

    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        sds, y = [15.0, 10, 16, 11, 9, 11, 10, 18], [28.0, 8, -3, 7, -1, 1, 18, 12]
        pm.Normal("y", theta, np.array(sds), observed=y)
    post = blr.solve(model)
    assert len(points(blr.plot_forest(post, "theta"), "posterior mean")) == 8
    weights, scales = post.draw(1500, np.random.default_rng(0))
    kept = scales["tau"] > 2
    drawn = {"mu": weights[kept, 0], "theta": weights[kept, 1:], "tau": scales["tau"][kept]}
    result = blr.check_draws(drawn, post)

    (ax,) = blr.plot_scales(result).axes
    heights, edges, _ = ax.patches[0].get_data()
    assert not heights[edges[1:] < 2].any() and heights @ np.diff(edges) > 0.98
    x, density = points(ax, "exact posterior").T
    assert x[0] < 0.1 and np.trapezoid(x * density, x) == approx(3.5977, rel=0.02)
    assert "tau" in [ax.get_title() for ax in blr.plot_draws(result).axes]


@pytest.mark.pymc
def test_draws_show_a_wrong_spread_and_the_lost_correlation():
    X = np.random.default_rng(0).normal(size=(30, 3)) @ [[1, 0, 1], [0, 1, 0], [0, 0, 0.2]]
    post = blr.posterior(blr.Dataset(X, X[:, 0]), 1, 2)
    draws = np.random.default_rng(1).normal(post.mean, post.sd * [1, 2, 1], (1000, 3))
    figure = blr.plot_draws(blr.check_draws(draws, post))
    joint, trace = figure.axes[3], figure.axes[7]
    slopes = [np.polyfit(*ax.lines[0].get_xydata().T, 1)[0] for ax in figure.axes[4:7]]
    assert slopes == approx([1, 2, 1], rel=0.07)
    assert (joint.get_xlabel(), joint.get_ylabel(), trace.get_ylabel()) == ("x1", "x3", "x2")
    assert "verdict: fail" in words(figure) and not faults(figure)
