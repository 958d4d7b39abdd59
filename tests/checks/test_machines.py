"""Other people's settings: single precision, no compiler, threads, and large Deterministics."""

import logging
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import wraps

import pymc as pm
import pytensor
import pytest

import bayes_linreg as blr
from tests.checks.judging import briefly, judged
from tests.problems import BRIEF, by_hand, random_data


@pytest.mark.pymc
def test_float32_and_no_c_compiler():
    code = """
import bayes_linreg as blr, pytensor
from bayes_linreg.inference.runtime import running_pymc
with running_pymc() as compiled:
    assert "Numba" in type(compiled.linker).__name__
data = blr.example("line")
assert blr.check(data, draws=400, tune=80, chains=2).verdict == "pass"
assert pytensor.config.floatX == "float32"
assert blr.build_model(data)["w"].dtype == "float64"
"""
    flags = os.environ.get("PYTENSOR_FLAGS", "") + ",floatX=float32,cxx="
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"PYTENSOR_FLAGS": flags}
    )


@pytest.mark.pymc
def test_two_threads_leave_the_settings_as_they_were(five):
    def settings():
        return pytensor.config.mode, list(warnings.filters), logging.getLogger("pymc").level

    alone = blr.check(five, 3, 2, **BRIEF)
    before = settings()
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(lambda _: blr.check(five, 3, 2, **BRIEF), range(2)))
    assert settings() == before
    assert all((report.samples == alone.samples).all() for report in reports)


@pytest.mark.pymc
@pytest.mark.parametrize(("tau", "verdict"), [(25, "pass"), (25.25, "fail")])
def test_round_precisions_that_pymc_5_keeps_in_float32(tau, verdict):
    data = blr.example("diabetes").standardized()
    model = by_hand(
        data,
        prior=lambda: pm.Normal("w", 0, tau=tau, shape=10),
        likelihood=lambda mean: pm.Normal("y", mean, tau=2.0, observed=data.y),
    )
    assert judged(blr.fit(data, 2**-0.5, 0.2), model).verdict == verdict


@pytest.mark.pymc
def test_a_mean_for_every_row_is_not_stored_with_every_draw():
    data = random_data(2000, 2)
    with pm.Model() as model:
        w = pm.Normal("w", 0, 2, shape=2)
        pm.Deterministic("total", w.sum())
        pm.Normal("y", pm.Deterministic("mu", data.X @ w), 3, observed=data.y)
    assert set(briefly(data, 3, 2, model=model).draws["posterior"]) == {"w", "total"}


@pytest.mark.pymc
@pytest.mark.skipif(pm.__version__.startswith("5."), reason="PyMC 6 announces these defaults")
def test_the_coming_defaults_of_find_map(five, monkeypatch):
    today = pm.find_MAP

    @wraps(today)
    def coming(*arguments, jitter=True, return_inferencedata=True, **options):
        return today(
            *arguments, jitter=jitter, return_inferencedata=return_inferencedata, **options
        )

    monkeypatch.setattr(pm, "find_MAP", coming)
    assert judged(blr.fit(five, 3, 2)).verdict == "pass"
