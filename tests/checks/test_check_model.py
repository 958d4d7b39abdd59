import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayes_linreg as blr
from tests.problems import statuses

X = np.random.default_rng(0).normal(5, 1, 40)
Y = 1 + 2 * X + np.random.default_rng(1).normal(size=40)


@pytest.mark.pymc
def test_a_bambi_model_passes_under_the_intercept_that_it_reports():
    bambi = pytest.importorskip("bambi")
    model = bambi.Model("y ~ x", pd.DataFrame({"x": X, "y": Y}))
    report = blr.check_model(model, draws=400, tune=100, chains=2)
    assert report.verdict == statuses(report)["MAP: scales"] == "pass", report
    assert isinstance(report, blr.Report)
    assert report.data is report.ml is report.noise_sd is None
    intercept = report.samples[..., report.names.index("Intercept")]
    assert intercept.mean() == pytest.approx(np.polyfit(X, Y, 1)[1], abs=0.3)
    assert_allclose(report.draws["posterior"]["Intercept"], intercept)
    assert blr.check_draws(report.draws, report.posterior).verdict == "pass"
    tree = report.with_predictions()
    mean = intercept[..., None] + tree["posterior"]["x"].values[..., None] * X
    noise = stats.norm(mean, report.scale_samples["sigma"][..., None])
    assert_allclose(tree["log_likelihood"]["y"], noise.logpdf(Y))
    assert_allclose(
        tree["posterior_predictive"]["y"].mean(["chain", "draw"]), mean.mean((0, 1)), atol=0.2
    )


@pytest.mark.pymc
def test_centred_eight_schools_has_the_right_density_and_troubles_nuts():
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        sds = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
        pm.Normal("y", theta, sds, observed=[28, 8, -3, 7, -1, 1, 18, 12])
    report = blr.check_model(model, draws=400, tune=200, chains=2)
    assert report.posterior.log_evidence == pytest.approx(-31.31134735, abs=1e-6)
    assert statuses(report)["Bayes' rule"] == statuses(report)["evidence"] == "pass"
    assert report.verdict == "inconclusive"
    assert report.map is None
    assert "No draw of tau is below" in report.summary


@pytest.mark.pymc
def test_a_model_with_no_gaussian_weight():
    with pm.Model() as model:
        pm.Normal("y", pm.Uniform("slope", 0, 5) * X, pm.HalfNormal("sigma", 2), observed=Y)
    report = blr.check_model(model, draws=400, tune=100, chains=2)
    assert (report.verdict, report.names) == ("pass", ()), report
    assert "exact mode" in repr(report)
    assert blr.check_draws(report.draws, report.posterior).verdict == "pass"


def test_what_solve_refuses_is_refused():
    with pm.Model() as model:
        pm.StudentT("y", 3, mu=pm.Normal("slope") * X, observed=Y)
    with pytest.raises(blr.InputError, match="StudentT"):
        blr.check_model(model)


@pytest.mark.pymc
def test_a_bounded_noise_sd_beside_raw_years():
    x = np.arange(2000.0, 2021)
    y = 3 + 0.5 * (x - 2010) + np.random.default_rng(0).normal(size=21)
    with pm.Model() as model:
        mean = pm.Normal("a", 0, 1e4) + pm.Normal("b", 0, 10) * x
        pm.Normal("y", mean, pm.Uniform("s", 0.0, 1.0), observed=y)
    report = blr.check_model(model, draws=20, tune=20, chains=1)
    assert statuses(report)["MAP = ridge"] == statuses(report)["MAP: scales"] == "pass"
    assert 0.5 < np.median(report.scale_samples["s"]) < 1
