"""Solved models: scales and Deterministics by name, Bambi's names, and the effects of groups."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from tests.plots.reading import collections, faults, lines, points, words

pytestmark = pytest.mark.pymc

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def schools_model(tau=None):
    import pymc as pm

    with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
        sd = pm.HalfCauchy("tau", 5) if tau is None else np.float64(tau)
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), sd, dims="school")
        pm.Deterministic("gap", theta[0] - theta[2])
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    return model


@pytest.fixture(scope="module")
def schools():
    return blr.solve(schools_model())


@pytest.fixture(scope="module")
def by_brute_force():
    """The cdf of cᵀθ, as a plain sum over a fine grid of τ."""
    taus = np.linspace(0.01, 120, 6000)
    prior = 25 + taus[:, None, None] ** 2 * np.eye(8)
    total = prior + np.diag(ERRORS**2)
    gain = prior @ np.linalg.inv(total)
    log_p = -np.linalg.slogdet(total)[1] / 2 - np.linalg.inv(total) @ EFFECTS @ EFFECTS / 2
    p = np.exp(log_p - log_p.max()) * stats.halfcauchy(scale=5).pdf(taus)

    def cdf(c, value):
        given = stats.norm(gain @ EFFECTS @ c, np.sqrt((prior - gain @ prior) @ c @ c))
        return p @ given.cdf(value) / p.sum()

    return cdf


@pytest.fixture(scope="module")
def clinics():
    """A Bambi model with 60 groups."""
    import bambi as bmb
    import pandas as pd

    rng = np.random.default_rng(0)
    clinic = np.repeat(np.arange(60), 4)
    x = rng.normal(size=240)
    y = 2 + x + rng.normal(size=60)[clinic] + rng.normal(size=240)
    return blr.solve(bmb.Model("y ~ x + (1|g)", pd.DataFrame({"y": y, "x": x, "g": clinic})))


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def intervals(ax):
    return np.array(collections(ax, "exact posterior")[0].get_segments())[..., 0]


def test_the_schools_share_one_axis(schools, by_brute_force):
    figure = blr.plot_forest(schools, probability=0.8)
    assert [ax.get_title() for ax in figure.axes] == ["mu", "tau", "theta"]
    assert row_names(figure.axes[2]) == list("ABCDEFGH")
    for c, ends in zip(np.eye(8), intervals(figure.axes[2]), strict=True):
        assert [by_brute_force(c, end) for end in ends] == approx([0.1, 0.9], abs=1e-3)
    assert not faults(figure)

    (ax,) = blr.plot_forest(schools, ["theta[C]", "theta[A]"]).axes
    assert ax.get_title() == "theta" and row_names(ax) == ["C", "A"]


def test_a_deterministic_and_a_scale_by_name(schools, by_brute_force):
    gap, tau = blr.plot_posterior(schools, ["gap", "tau"]).axes
    x, density = points(gap, "exact posterior").T
    c = np.eye(8)[0] - np.eye(8)[2]
    beyond = x > 2  # at zero the density has a spike, where τ is small
    expected = by_brute_force(c, x[-1]) - by_brute_force(c, x[beyond][0])
    assert np.trapezoid(density[beyond], x[beyond]) == approx(expected, abs=2e-3)
    x, density = points(tau, "exact posterior").T
    assert np.trapezoid(x * density, x) == approx(3.5977, rel=0.03)
    assert (gap.get_title(), tau.get_title()) == ("gap", "tau")


def test_a_scale_in_a_pair(schools):
    (ax,) = blr.plot_pair(schools, ["tau", "theta[A]"]).axes
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("tau", "theta[A]")
    taus = points(ax, "exact draws")[:, 0]
    assert not lines(ax, "exact posterior")  # an ellipse would reach negative values of tau
    assert taus.min() > 0 and taus.mean() == approx(3.5977, rel=0.1)


def test_a_sampler_s_draws_of_a_deterministic(schools):
    weights, scales = schools.draw(400, np.random.default_rng(0))
    drawn = {"mu": weights[:, 0], "theta": weights[:, 1:], "tau": scales["tau"]}
    report = blr.check_draws(drawn, schools)
    gap = weights[:, 1] - weights[:, 3]
    trace = blr.plot_diagnostics(report, "gap").axes[0].lines[0].get_ydata()
    assert trace == approx(gap)
    (band,) = lines(blr.plot_forest(report, "gap"), report.draws_label)
    assert band[:, 0] == approx(np.quantile(gap, [0.025, 0.975]))
    assert blr.plot_draws(report, ["gap", "tau"]).axes[0].get_title() == "gap"


def test_bambi_s_own_names(clinics):
    forest = blr.plot_forest(clinics)
    *single, effects = forest.axes
    names = {"Intercept", "x", "sigma", "1|g_sigma"}
    assert {ax.get_title() for ax in single} == names
    assert effects.get_title() == "1|g" and len(intervals(effects)) == 60 and not faults(forest)
    assert {ax.get_title() for ax in blr.plot_posterior(clinics).axes} == names
    assert "offset" not in words(forest) + words(blr.plot_pair(clinics))


def test_a_long_list_is_sorted_and_each_name_is_at_its_own_row(clinics):
    (ax,) = blr.plot_forest(clinics, "1|g").axes
    means = points(ax, "posterior mean")[:, 0]
    assert (np.diff(means) <= 0).all() and 10 < len(row_names(ax)) < 60
    for row, name in zip(ax.get_yticks(), row_names(ax), strict=True):
        assert means[row] == approx(clinics.marginal(f"1|g[{name}]").mean)
    assert len(row_names(blr.plot_forest(clinics, "1|g", size=(6, 16)).axes[0])) == 60

    own = Figure().add_subplot()
    blr.plot_forest(clinics, "1|g", ax=own)
    assert len(intervals(own)) == 60


def test_nothing_costly_is_computed_unless_it_is_drawn():
    post = blr.solve(schools_model())
    blr.plot_posterior(post, ["tau", "gap"])
    blr.plot_scales(post)
    assert "mode" not in vars(post)
    blr.plot_forest(post)
    blr.plot_pair(post)
    assert "total_variance" not in vars(post)


def test_the_evidence_of_solved_models():
    models = {f"τ = {tau}": blr.solve(schools_model(tau)) for tau in (1, 10)}
    covariances = [25 + np.diag(tau**2 + ERRORS**2) for tau in (1, 10)]
    expected = [stats.multivariate_normal(cov=cov).logpdf(EFFECTS) for cov in covariances]
    for comparison in models, blr.compare(models):
        figure = blr.plot_evidence(comparison)
        assert points(figure, "log evidence")[:, 0] == approx(expected) and len(figure.axes) == 2


def test_the_scales_of_a_fit_by_name(five):
    fit = blr.fit(five, blr.priors.HalfNormal(2), blr.priors.HalfNormal(2))
    for plot in blr.plot_posterior, blr.plot_forest, blr.plot_pair:
        figure = plot(fit, ["x2", "noise_sd"])
        assert "noise sd σ" in words(figure.axes[-1]) and not faults(figure)


def test_entries_with_the_same_label_are_both_drawn():
    import pymc as pm

    with pm.Model(coords={"k": ["a", "a"]}) as model:
        pm.Normal("y", pm.Normal("b", 0, 1, dims="k"), 1, observed=[2.0, 6.0])
    axes = blr.plot_posterior(blr.solve(model)).axes
    assert [points(ax, "exact MAP")[0, 0] for ax in axes] == approx([1, 3])
    assert [ax.get_title() for ax in axes] == ["b[a] [0]", "b[a] [1]"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_diagonal_of_a_correlation_matrix_is_drawn_as_a_constant():
    import pymc as pm

    with pm.Model() as model:
        chol, _, _ = pm.LKJCholeskyCov("L", n=2, eta=2, sd_dist=pm.Exponential.dist(1, shape=2))
        effects = pm.MvNormal("effects", 0, chol=chol, shape=(4, 2))
        pm.Normal("y", effects, 0.5, observed=EFFECTS.reshape(4, 2) / 10)
    post = blr.solve(model)
    diagonal, correlation, *_ = blr.plot_posterior(post, "L_corr").axes
    assert diagonal.get_xlabel() == "always 1" and not lines(diagonal, "exact posterior")
    x, density = points(correlation, "exact posterior").T
    assert np.trapezoid(density, x) == approx(1, abs=0.01)
    for ax in diagonal, blr.plot_forest(post, "L_corr").axes[0]:
        assert ax.get_xlim()[0] < 0.5 and ax.get_xlim()[1] > 1.5


def test_bad_names(schools):
    for names, message in [("thetas", "Did you mean 'theta'"), ([], "Give from 1"), (3, "3")]:
        with pytest.raises(blr.InputError, match=message):
            blr.plot_forest(schools, names)
