import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayes_linreg as blr
from benchmarks.calibrate import problem
from tests.checks.judging import judged
from tests.problems import SMALL, by_hand, hard, statuses


@pytest.mark.pymc
@pytest.mark.parametrize("prior_sd", [0.05, 5])
def test_find_map_gives_the_lasso_on_raw_diabetes(prior_sd):
    data = blr.example("diabetes")
    exact = blr.fit(data, 54, prior_sd, prior="laplace")
    found = judged(exact)
    lasso = blr.lasso(data, 2 * 54**2 / (prior_sd / np.sqrt(2)))
    assert found.verdict == "pass", found.checks
    assert (lasso == 0).any()
    assert_array_equal(found.mode.weights == 0, lasso == 0)
    assert_allclose((found.mode.weights - lasso) / exact.ml.standard_errors, 0, atol=1e-5)


@pytest.mark.parametrize("name", ["Longley", "millions", "wide", "duplicates", "one row"])
def test_the_lasso_on_hard_data(name, request):
    found = judged(blr.fit(*hard(name, True, request), prior="laplace")).statuses
    assert found["MAP = lasso"] == found["optimality"] == "pass"


def test_laplace_draws_match_numerical_integration():
    report = blr.check(blr.Dataset([1.0, 2.0], [1, 1]), 2, 1, prior="laplace", draws=2000, chains=2)
    w = np.linspace(-12, 12, 24001)
    density = np.exp(-((1 - w) ** 2 + (1 - 2 * w) ** 2) / 8 - np.sqrt(2) * np.abs(w))
    mean = np.average(w, weights=density)
    sd = np.sqrt(np.average((w - mean) ** 2, weights=density))
    assert_allclose(np.ravel(report.sample_moments()), [mean, sd], atol=4 * sd / np.sqrt(1000))


def test_the_lasso_where_the_optimiser_needs_many_restarts():
    found = judged(blr.fit(*problem(98), prior="laplace")).statuses
    assert found["MAP = lasso"] == found["zeros"] == "pass"


def laplace(b, d=3, mu=0):
    return lambda: pm.Laplace("w", mu, b, shape=d)


def test_a_plain_model_passes_on_raw_diabetes():
    data = blr.example("diabetes")
    model = by_hand(data, 54, prior=laplace(0.5, 10))
    report = blr.check(data, 54, 0.5 * np.sqrt(2), prior="laplace", model=model, chains=2)
    assert report.verdict == statuses(report)["log joint"] == "pass", report
    assert (report.map == 0).any()
    assert report.posterior is None
    assert not (report.samples == 0).any()


def test_our_own_model_passes_as_a_users(five):
    model = blr.build_model(five, 3, 2, prior="laplace", compress=True)
    assert judged(blr.fit(five, 3, 2, prior="laplace"), model).verdict == "pass"


def test_a_slip_in_our_own_model_would_fail(five, monkeypatch):
    slipped = blr.build_model(five, 3, 2.02, prior="laplace")
    monkeypatch.setattr("bayes_linreg.checks.check.linear_model", lambda *_: slipped)
    found = judged(blr.fit(five, 3, 2, prior="laplace")).statuses
    assert found["MAP = lasso"] == found["optimality"] == "fail"


B = np.sqrt(2)  # for s = 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"prior": laplace(2)}, "b = 2 where s/√2 = 1.414214 was meant: `pm.Laplace` takes b"),
        ({"prior": laplace(1.01 * B)}, "b = 1.428356 where s/√2 = 1.414214 was meant."),
        ({"prior": laplace(B), "sigma": 9}, "likelihood has sd 9 where 3 was meant"),
        ({"prior": laplace(B, mu=1)}, "not Laplace with mean zero"),
        ({"prior": laplace([B, B, 1])}, "one scale for all"),
        ({}, "not Laplace but Gaussian"),
        ({"prior": lambda: pm.Exponential("w", 1 / B, shape=3)}, "rules out"),
        ({"prior": lambda: pm.Uniform("w", -9, 9, shape=3)}, "rules out"),
        ({"prior": lambda: pm.Flat("w", shape=3)}, "Give w a Laplace prior"),
    ],
)
def test_a_wrong_model_fails_and_is_told_why(options, words):
    report = judged(blr.fit(SMALL, 3, 2, prior="laplace"), by_hand(**options))
    assert report.verdict == "fail"
    (found,) = report.diagnosis
    assert words in found


@pytest.mark.pymc
def test_the_right_lasso_from_the_wrong_posterior_fails():
    model = by_hand(sigma=3 * 1.02, prior=laplace(B * 1.02**2))
    found = judged(blr.fit(SMALL, 3, 2, prior="laplace"), model).statuses
    assert (found["MAP = lasso"], found["log joint"]) == ("pass", "fail")


def test_standardised_columns_that_are_collinear_but_for_rounding():
    celsius = np.array([18.2, 19.1, 20.3, 21.7, 22.4, 20.9, 19.6, 21.1])
    X = np.column_stack([celsius, (celsius + 273.15).round(2)])
    data = blr.Dataset(X, [3.1, 3.4, 4.2, 4.6, 5.2, 4.1, 3.9, 4.4], intercept=True).standardized()
    assert judged(blr.fit(data, prior="laplace")).verdict == "pass"
