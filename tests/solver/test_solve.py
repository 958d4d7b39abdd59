import json

import arviz_plots
import arviz_stats
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.solver.system import System

pytestmark = pytest.mark.pymc  # each reads a graph, and graphs differ between the generations

x, y = np.array([0.0, 1, 2, 3, 5]), np.array([1.0, 3, 2, 5, 7])
X = np.column_stack([np.ones(5), x])


def line(noise, sd=2, y=y):
    with pm.Model(coords={"row": range(5)}) as model:
        sigma = noise()
        level, slope = pm.Normal("Intercept", 0, sd), pm.Normal("slope", 0, sd)
        mu = pm.Deterministic("mu", level + slope * pm.Data("x", x, dims="row"), dims="row")
        pm.Deterministic("variance", sigma**2)
        pm.Deterministic("ratio", level / slope)
        pm.Normal("y", mu, sigma, observed=y, shape=mu.shape, dims="row")
    return model


def schools(centred):
    with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="school")
        else:
            theta = pm.Deterministic(
                "theta", mu + tau * pm.Normal("z", dims="school"), dims="school"
            )
        pm.Normal(
            "y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12]
        )
    return model


@pytest.fixture(scope="module")
def solved():
    return blr.solve(line(lambda: pm.HalfNormal("sigma", 2)))


def test_the_tutorial_model():
    post = blr.solve(line(lambda: pm.HalfCauchy("sigma", 10), 20))
    assert isinstance(post, blr.Posterior)
    assert (post.names, list(post.scales)) == (("Intercept", "slope"), ["sigma"])
    assert_allclose(post.mean, [1.00913912, 1.17651490], atol=1e-8)
    assert_allclose(post.sd, [1.60067951, 0.57920353], atol=1e-8)
    assert_allclose(post.marginal("slope").interval(), [0.0586367, 2.2972974], atol=1e-7)
    assert_allclose([post.scales["sigma"].mean, post.log_evidence], [1.77417759, -16.56149913])
    assert post.error < 1e-6 and post.warnings == ()


def test_known_scales_give_ridge():
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("w", [1, 0], [10, 2]), 3, observed=y)
    post = blr.solve(model)
    mean, cov = [867 / 647, 36456 / 35585], [[2700 / 647, -720 / 647], [-720 / 647, 18324 / 35585]]
    assert_allclose(post.mode.weights, mean, rtol=1e-13)
    assert_allclose(post.cov, cov, rtol=1e-13)
    draws = post.sample(5)
    assert_allclose(post.log_density(draws), stats.multivariate_normal(mean, cov).logpdf(draws))
    assert (post.error, post.scales) == (0, {})
    assert "shrunk towards the prior mean, with λ = σ²/s² = 0.09 to 2.25" in " ".join(
        str(post).split()
    )


@pytest.mark.parametrize("centred", [True, False])
def test_eight_schools(centred):
    post = blr.solve(schools(centred))
    found = [post.marginal(name).mean for name in ("mu", "theta[A]", "tau")]
    assert_allclose(found, [4.39682071, 6.21188420, 3.59770548], atol=1e-8)
    assert_allclose([post.marginal("mu").sd, post.log_evidence], [3.31770446, -31.31134735])
    assert post.marginal("theta").shape == (8,) and post.warnings == ()
    assert post.mode is None and "'tau'" in post.why_no_mode
    weights, scales = post.draw(3000, np.random.default_rng(0))
    assert_allclose(np.cov(post.whiten(weights, scales).T), np.eye(9), atol=0.1)
    assert stats.kstest(weights[:, 1], post.marginals[1].cdf).pvalue > 0.001


def test_radon(reference):
    rows = pd.read_csv(reference / "posteriordb" / "radon_mn.csv")
    with pm.Model() as model:
        a = pm.Normal("a", pm.Normal("mu", 0, 10), pm.Exponential("tau", 1), shape=85)
        mean = a[rows.county_idx.values - 1] + pm.Normal("b", 0, 10) * rows.floor_measure.values
        pm.Normal("y", mean, pm.Exponential("sigma", 1), observed=rows.log_radon)
    post = blr.solve(model)
    found = [post.marginal(name).mean for name in ("mu", "b", "tau", "sigma")]
    assert_allclose(found, [1.4922, -0.6627, 0.3199, 0.7268], atol=5e-5)
    assert post.error < 1e-6 and post.warnings == ()


def test_posteriordb(reference):
    folder = reference / "posteriordb"
    for case in json.loads((folder / "answers.json").read_text()).values():
        target, design = model_matrix(case["formula"], pd.read_csv(folder / case["data"]))
        family, size = case["noise_sd_prior"].rstrip(")").split("(")
        prior, d = case["weights_prior"], design.shape[1]
        with pm.Model() as model:
            if prior == "flat":
                beta = pm.Flat("beta", shape=d)
            else:
                beta = pm.Normal("beta", prior["mean"], prior["sd"], shape=d)
            sigma = getattr(pm, family)("sigma", *([float(size)] if size else []))
            pm.Normal("y", design.to_numpy() @ beta, sigma, observed=target.to_numpy()[:, 0])
        post = blr.solve(model)
        for moment in "mean", "sd":
            found = np.append(getattr(post, moment), getattr(post.scales["sigma"], moment))
            assert np.max(np.abs(found - case[moment]) / case[f"mcse_{moment}"]) < 2.5


def test_the_mode_and_the_densities(solved):
    assert_allclose(solved.mode.weights, [0.968753, 1.184237], atol=1e-6)
    assert solved.mode.scales == pytest.approx({"sigma": 0.731584}, abs=1e-6)
    w, sigma = np.array([30.0, -4]), np.geomspace(0.5, 60, 400)
    joint = stats.norm.logpdf(y, X @ w, sigma[:, None]).sum(axis=1) + 10.86472922
    joint += stats.norm.logpdf(w, 0, 2).sum() + stats.halfnorm.logpdf(sigma, 0, 2)
    assert_allclose(solved.log_density(w, {"sigma": sigma}), joint, atol=1e-7)
    assert solved.log_density(w, {"sigma": -1}) == -np.inf
    expected = np.log(np.trapezoid(np.exp(joint) * sigma, np.log(sigma)))
    assert solved.log_density(w) == pytest.approx(expected, abs=1e-7)


def test_deterministics(solved):
    assert_allclose(solved.marginal("mu").mean, X @ [0.89094124, 1.19498805], atol=1e-7)
    assert_allclose(solved.marginal("mu").sd, np.sqrt(np.diag(X @ solved.cov @ X.T)))
    assert solved.marginal("variance").cdf(solved.scales["sigma"].quantile(0.9) ** 2) == (
        pytest.approx(0.9, abs=1e-6)
    )
    with pytest.raises(blr.InputError, match="'ratio' is not linear"):
        solved.marginal("ratio")
    with pytest.raises(blr.InputError, match="Did you mean 'slope'"):
        solved.marginal("Slope")


def test_draws_go_into_arviz_and_pymc_and_outlast_new_data():
    model = line(lambda: pm.HalfNormal("sigma", 2))
    before = model.str_repr(), list(model.named_vars), dict(model.rvs_to_transforms)
    post = blr.solve(model)
    assert (model.str_repr(), list(model.named_vars), dict(model.rvs_to_transforms)) == before
    pm.set_data({"x": np.array([4.0])}, model, coords={"row": [9]})
    tree = post.to_datatree(500, 2)
    weights, scales = post.pick(tree["posterior"])
    assert_allclose(tree["posterior"]["mu"], weights @ X.T)
    assert scales["sigma"].shape == (2, 500)
    assert "slope" in arviz_stats.summary(tree).index
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        new = pm.sample_posterior_predictive(
            tree, model, var_names=["y"], random_seed=0, predictions=True
        )
    ends = np.quantile(new["predictions"]["y"], [0.025, 0.975])
    assert_allclose(ends, [2.217101, 9.032964], atol=0.6)
    figure = arviz_plots.plot_dist(tree, var_names=["slope"], backend="none")
    assert list(figure.data.data_vars) == ["slope"]
    for method in post.predict, post.update:
        with pytest.raises(blr.InputError, match=r"set_data.*to_datatree"):
            method(X)


def test_an_infinite_sd_with_finite_intervals():
    with pm.Model() as model:
        sigma = pm.math.exp(pm.Flat("log_sigma"))
        pm.Normal("y", X[:4] @ pm.Flat("w", shape=2), sigma, observed=y[:4])
    post, fitted = blr.solve(model), stats.linregress(x[:4], y[:4])
    assert post.sd.tolist() == [np.inf, np.inf]
    assert_allclose(post.marginal("w[1]").interval(), stats.t.interval(0.95, 2, 1.1, fitted.stderr))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_do_not_matter(unit):
    post = blr.solve(line(lambda: pm.HalfNormal("sigma", 2 * unit), 2 * unit, y * unit))
    assert_allclose(post.sd / unit, [0.84776390, 0.32245259], atol=1e-8)


def test_two_peaks():
    with pm.Model() as model:
        values = np.tile([8.7, 8.9, 9.1, 9.3], 3)
        pm.Normal("y", pm.Normal("w"), pm.HalfCauchy("sigma", 1), observed=values)
    post = blr.solve(model)
    assert_allclose([*post.mean, *post.sd], [6.71657739, 3.34947530], atol=1e-8)
    assert any("two peaks" in text for text in post.warnings)


@pytest.mark.parametrize(
    ("noise", "sd", "values", "warning"),
    [
        (lambda: pm.HalfCauchy("s", 1), 1, y + 1000, "Intercept ~ Normal(0, 1) is far"),
        (lambda: pm.HalfNormal("s", 1), 1e4, 100 * y, "call for a larger s"),
        (lambda: pm.Uniform("s", 0, 10), 1e4, 100 * y, "press s against 10"),
    ],
)
def test_a_prior_far_from_the_data(noise, sd, values, warning):
    post = blr.solve(line(noise, sd, values))
    assert any(warning in text for text in post.warnings) and "Warning" in str(post)


def test_a_broadcast_y():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b") * x, 1, observed=y[:, None])
    post = blr.solve(model)
    assert_allclose(post.mean, x.sum() * y.sum() / (5 * x @ x + 1))
    assert "broadcasts it to (5, 5)" in post.warnings[0]


def test_the_summary(solved):
    text = " ".join(str(solved).split())
    for part in (
        "5 rows of 'y'",
        "sigma ~ HalfNormal(2)",
        "slope ~ Normal(0, 2)",
        "is ridge, with λ",
    ):
        assert part in text


def test_a_wrong_reading_is_refused(monkeypatch):
    right = System.functions
    monkeypatch.setattr(System, "functions", lambda *arguments: 1.0001 * right(*arguments))
    with pytest.raises(blr.InputError, match="differs from PyMC's own logp"):
        blr.solve(schools(True))


def test_bambi_reports_the_uncentred_intercept_and_stays_unbuilt():
    bambi = pytest.importorskip("bambi")
    model = bambi.Model("y ~ x", pd.DataFrame({"x": x, "y": y}))
    post = blr.solve(model)
    assert not model.built and post.names == ("Intercept", "x")
    # Bambi's defaults, with its centring undone by hand.
    sds = 2.5 * y.std() * np.array([np.hypot(1, x.mean() / x.std()), 1 / x.std()])
    uncentre = np.array([[1, -x.mean()], [0, 1]]) * sds
    noise = blr.priors.HalfStudentT(4, y.std())
    expected = blr.posterior(
        blr.Dataset(X, y), noise, prior_mean=[y.mean(), 0], prior_cov=uncentre @ uncentre.T
    )
    assert_allclose([post.mean, post.sd], [expected.mean, expected.sd], rtol=1e-7)
    point = {"Intercept": 3.6, "x": 1.0, "sigma": 1.0}
    assert_allclose(post.pick(point, centred=True)[0], [1.4, 1])
    model.build()
    assert_allclose(blr.solve(model).mean, post.mean)


def test_bambi_with_an_intercept_that_is_not_gaussian():
    bambi = pytest.importorskip("bambi")
    priors = {"Intercept": bambi.Prior("StudentT", nu=3, mu=0, sigma=5)}
    post = blr.solve(bambi.Model("y ~ x", pd.DataFrame({"x": x, "y": y}), priors=priors))
    centred = post.scales["Intercept_centered"].mean
    assert post.marginal("Intercept").mean == pytest.approx(centred - 2.2 * post.mean[0])
    draws = post.to_datatree(5)["posterior"]
    assert_allclose(post.pick(draws)[1]["Intercept_centered"], draws["Intercept_centered"])


@pytest.mark.parametrize(("place", "width"), [(0, 1e-3), (0.7, 1e-5)])
def test_a_spike_in_a_mixture_prior_is_found(place, width):
    with pm.Model() as model:
        slope = pm.NormalMixture("slope", w=[0.5, 0.5], mu=[place, 0], sigma=[width, 3])
        pm.Normal("y", pm.Normal("level", 0, 5) + slope * x, 3, observed=y)
    each = [
        stats.multivariate_normal.pdf(y, mean * x, 25 + sd**2 * np.outer(x, x) + 9 * np.eye(5))
        for mean, sd in [(place, width), (0, 3)]
    ]
    assert blr.solve(model).log_evidence == pytest.approx(np.log(np.mean(each)), abs=1e-8)


def test_a_scale_whose_tail_reaches_its_bound():
    with pm.Model() as model:
        share = pm.Beta("share", 1, 0.5)
        pm.Normal("y", X @ pm.Normal("w", 0, (share / (1 - share)) ** 0.5, shape=2), 1, observed=y)
    # With share = tanh(t)², the weights' sd is sinh(t), and t has density tanh(t)/cosh(t).
    t = np.linspace(0, 8, 401)
    covs = np.multiply.outer(np.sinh(t) ** 2, X @ X.T) + np.eye(5)
    heights = [stats.multivariate_normal.pdf(y, cov=cov) for cov in covs]
    evidence = np.sum(heights * np.tanh(t) / np.cosh(t)) * t[1]
    assert blr.solve(model).log_evidence == pytest.approx(np.log(evidence), abs=1e-6)
