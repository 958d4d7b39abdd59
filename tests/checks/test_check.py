import warnings

import pymc as pm
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import bayes_linreg as blr
from bayes_linreg.data.factor import Factor
from tests import oracle
from tests.checks.judging import briefly, judged
from tests.problems import BRIEF, HARD, QUICK, hard, random_data, statuses
from tests.test_edges import EDGES, Edge


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", [*HARD, "Filip"])
def test_hard_data_pass(name, intercept, request):
    data, sigma, s = hard(name, intercept, request)
    found, exact = judged(blr.fit(data, sigma, s)), oracle.posterior(data, sigma, s)
    assert found.verdict == "pass", found.checks
    assert_allclose((found.mode.weights - exact.mean) / exact.sd, 0, atol=1e-6)
    assert name == "Filip" or found.mode.shortfall < 1e-6  # find_MAP needed no help


@pytest.mark.parametrize("name", EDGES)
def test_degenerate_data_pass(name):
    edge = Edge(name, intercept=True)
    found = judged(blr.fit(edge.data, *edge.sds))
    assert found.verdict == "pass", found.checks
    assert_allclose(
        (found.mode.weights / edge.unit - edge.exact.mean) / edge.exact.sd, 0, atol=1e-6
    )


@pytest.mark.pymc
@pytest.mark.parametrize("name", ["huge X", "tiny y"])
def test_nuts_in_extreme_units(name):
    edge = Edge(name, intercept=True)
    report = blr.check(edge.data, *edge.sds, **QUICK)
    assert report.verdict == "pass", report
    assert_allclose(report.sample_moments()[1] / edge.unit, edge.exact.sd, rtol=0.2)


@pytest.mark.parametrize("name", ["Filip", "wide"])
def test_nuts_on_hard_data(name, request):
    assert blr.check(*hard(name, True, request), **QUICK).verdict == "pass"


@pytest.mark.pymc
def test_the_report_is_quiet_and_repeats_with_its_seed(five, capfd):
    with warnings.catch_warnings(action="error"):
        first, again, other = (
            blr.check(five, 3, 2, draws=40, tune=20, chains=2, seed=seed) for seed in (1, 1, 2)
        )
    assert capfd.readouterr() == ("", "")
    assert isinstance(first.draws, xr.DataTree)
    assert first.draws["posterior"]["w"].shape == (2, 40, 2)
    assert_array_equal(first.samples, again.samples)
    assert repr(first) == repr(again) != repr(other)


@pytest.mark.pymc
@pytest.mark.parametrize(
    "options", [{"draws": 20, "tune": 5, "chains": 4}, {"draws": 1, "tune": 0, "chains": 1}]
)
def test_a_sampler_cut_short_is_inconclusive(five, options):
    report = briefly(five, 3, 2, **options)
    assert report.verdict == statuses(report)["draws: means"] == "inconclusive"
    assert statuses(report)["MAP = ridge"] == "pass"
    assert "more draws" in report.summary


def test_one_chain_and_one_weight():
    report = blr.check(blr.Dataset([1, 2, 3], [2, 4, 7]), 1, 1e3, draws=1500, chains=1)
    assert report.verdict == "pass"
    assert "draws: correlations" not in statuses(report)
    assert "So faint a prior" in report.summary


@pytest.mark.pymc
def test_many_rows_are_compressed_and_revisited():
    data = random_data(30_000, 3, intercept=True)
    report = blr.check(data, **QUICK)
    assert report.compressed
    assert report.verdict == statuses(report)["normal equations"] == "pass"

    # Both routes would agree on a factor that had lost a row. Only the raw rows can tell.
    short = Factor.of(data.X[:-1], data.y[:-1], intercept=True)
    found = judged(blr.fit(data._with(factor=short)), compress=None).statuses
    assert (found["MAP = ridge"], found["normal equations"]) == ("pass", "fail")


def test_what_float64_cannot_decide_is_inconclusive(five):
    report = briefly(blr.Dataset(five.X, five.X @ [1, 2]), 1e-14, 1)
    assert report.verdict == statuses(report)["MAP = ridge"] == "inconclusive"
    assert "Rounding" in report.summary


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"tune": -1}, {"chains": 1.5}, {"seed": None}, {"draws": 10**9}]
)
def test_bad_settings(five, options):
    with pytest.raises(blr.InputError, match=next(iter(options))):
        blr.check(five, 3, 2, **options)


@pytest.mark.pymc
def test_nuts_gets_a_compiled_gradient(five, monkeypatch):
    modes, nuts = [], pm.NUTS.__init__

    def recording(self, **options):
        modes.append(options["compile_kwargs"]["mode"])
        nuts(self, **options)

    monkeypatch.setattr(pm.NUTS, "__init__", recording)
    blr.check(five, 3, 2, **BRIEF)
    assert [type(mode.linker).__name__ for mode in modes] in (["VMLinker"], ["NumbaLinker"])
    assert (
        "fast_run" in modes[0].provided_optimizer.include
        or "numba" in modes[0].provided_optimizer.include
    )
