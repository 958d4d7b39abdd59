import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayes_linreg.cli.main import main

TARGET = "</title><img src=x onerror=alert(1)>"
NAMES = ["<script>alert(1)</script>", "$x_1$", "a/b", "=1+1", "y", "w", "{{ 7*7 }} é", "intercept"]


def run_check(folder):
    options = "--noise-sd 1 --prior-sd 1 --draws 500 --tune 200 --chains 2 --out"
    table = str(folder / "t.csv")
    assert main(["check", table, "--target", TARGET, *options.split(), str(folder)]) == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    values = np.random.default_rng(0).normal(size=(30, len(NAMES) + 2))
    pd.DataFrame(values, columns=[*NAMES, "w", TARGET]).to_csv(folder / "t.csv", index=False)
    run_check(folder)
    return folder


@pytest.mark.pymc
def test_awkward_names_reach_json_and_netcdf_as_typed(folder):
    names = json.loads((folder / "result.json").read_text())["names"]
    assert names == ["intercept", *NAMES[:-1], "intercept (2)", "w (2)"]
    with xr.open_datatree(folder / "draws.nc") as draws:
        assert list(draws["posterior"]["weight"].values) == names[1:]


@pytest.mark.pymc
def test_the_page_of_a_check_has_its_verdict_and_diagnostics(folder):
    text = (folder / "report.html").read_text("utf-8")
    assert "<strong>Pass.</strong>" in text
    assert text.count("<img ") == 5
    assert "<script" not in text


@pytest.mark.pymc
def test_the_same_seed_gives_the_same_files(folder):
    paths = folder / "report.html", folder / "result.json"
    first = [path.read_bytes() for path in paths]
    paths[0].write_text("to be replaced")
    run_check(folder)
    assert [path.read_bytes() for path in paths] == first
