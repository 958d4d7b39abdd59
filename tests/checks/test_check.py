import warnings

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import bayes_linreg as blr
from bayes_linreg.data.factor import Factor
from benchmarks.calibrate import problem
from tests import oracle
from tests.problems import HARD, QUICK, hard, random_data


def statuses(report):
    return {row.name: row.status for row in report.checks}


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", [*HARD, "Filip"])
def test_hard_data_pass(name, intercept, request):
    data, sigma, s = hard(name, intercept, request)
    report, exact = blr.check(data, sigma, s, **QUICK), oracle.posterior(data, sigma, s)
    assert report.verdict == "pass", report
    assert_allclose((report.map - exact.mean) / exact.sd, 0, atol=1e-6)
    assert name == "Filip" or not report.remarks  # find_MAP needed no help


def test_the_report_is_quiet_and_repeats_with_its_seed(five, capfd):
    with warnings.catch_warnings(action="error"):
        first, again, other = (blr.check(five, 3, 2, seed=seed, **QUICK) for seed in (1, 1, 2))
    assert capfd.readouterr() == ("", "")
    assert isinstance(first.draws, xr.DataTree)
    assert first.draws["posterior"]["w"].shape == (2, 400, 2)
    assert_array_equal(first.samples, again.samples)
    assert repr(first) == repr(again) != repr(other)


@pytest.mark.parametrize(
    "options", [{"draws": 20, "tune": 5}, {"draws": 1, "tune": 0, "chains": 1}]
)
def test_a_sampler_cut_short_is_inconclusive(five, options):
    report = blr.check(five, 3, 2, **options)
    assert report.verdict == statuses(report)["draws: means"] == "inconclusive"
    assert statuses(report)["MAP = ridge"] == "pass"
    assert "more draws" in report.summary


def test_one_chain_and_one_weight():
    report = blr.check(blr.Dataset([1, 2, 3], [2, 4, 7]), 1, 1e3, draws=1500, chains=1)
    assert report.verdict == "pass"
    assert "draws: correlations" not in statuses(report)
    assert "So faint a prior" in report.summary


def test_many_rows_are_compressed_and_revisited():
    data = random_data(30_000, 3, intercept=True)
    report = blr.check(data, **QUICK)
    assert report.compressed
    assert report.verdict == statuses(report)["normal equations"] == "pass"

    # Both routes would agree on a factor that had lost a row. Only the raw rows can tell.
    short = Factor.of(data.X[:-1], data.y[:-1], intercept=True)
    found = statuses(blr.check(data._with(factor=short), **QUICK))
    assert (found["MAP = ridge"], found["normal equations"]) == ("pass", "fail")


def test_what_float64_cannot_decide_is_inconclusive(five):
    report = blr.check(blr.Dataset(five.X, five.X @ [1, 2]), 1e-14, 1, **QUICK)
    assert report.verdict == statuses(report)["MAP = ridge"] == "inconclusive"
    assert "Rounding" in report.summary


@pytest.mark.parametrize("prior_sd", [0.05, 1, 5])
def test_find_map_gives_the_lasso_on_raw_diabetes(prior_sd):
    data = blr.example("diabetes")
    report = blr.check(data, 54, prior_sd, prior="laplace", draws=1000, chains=2)
    lasso = blr.lasso(data, 2 * 54**2 / (prior_sd / np.sqrt(2)))
    assert report.verdict == "pass", report
    assert (lasso == 0).any()
    assert_array_equal(report.map == 0, lasso == 0)
    assert_allclose((report.map - lasso) / report.ml.standard_errors, 0, atol=1e-5)
    assert report.posterior is None
    assert not (report.samples == 0).any()


@pytest.mark.parametrize("name", ["Longley", "millions", "wide", "duplicates", "one row"])
def test_the_lasso_on_hard_data(name, request):
    found = statuses(
        blr.check(*hard(name, True, request), prior="laplace", draws=10, tune=10, chains=1)
    )
    assert found["MAP = lasso"] == found["optimality"] == "pass"


def test_the_lasso_rows_can_fail(five, monkeypatch):
    monkeypatch.setattr("bayes_linreg.checks.fit.lasso", lambda d, p: blr.lasso(d, 1.01 * p))
    assert blr.check(five, 3, 2, prior="laplace", **QUICK).verdict == "fail"


def test_laplace_draws_match_numerical_integration():
    report = blr.check(blr.Dataset([1.0, 2.0], [1, 1]), 2, 1, prior="laplace", draws=2000, chains=2)
    w = np.linspace(-12, 12, 24001)
    density = np.exp(-((1 - w) ** 2 + (1 - 2 * w) ** 2) / 8 - np.sqrt(2) * np.abs(w))
    mean = np.average(w, weights=density)
    sd = np.sqrt(np.average((w - mean) ** 2, weights=density))
    assert_allclose(np.ravel(report.sample_moments()), [mean, sd], atol=4 * sd / np.sqrt(1000))


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"tune": -1}, {"chains": 1.5}, {"seed": None}, {"draws": 10**9}]
)
def test_bad_settings(five, options):
    with pytest.raises(blr.InputError, match=next(iter(options))):
        blr.check(five, 3, 2, **options)


def test_the_lasso_where_the_optimiser_needs_many_restarts():
    report = blr.check(*problem(98), prior="laplace", draws=10, tune=10, chains=1)
    assert statuses(report)["MAP = lasso"] == statuses(report)["zeros"] == "pass"
