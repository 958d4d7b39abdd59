"""A table's constant column is left out only under a prior that cannot give it a weight."""

import html
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr
from bayes_linreg.cli.main import main

PLAIN = pd.DataFrame({"x": [1, 2, 4, 5, 7, 8], "c": list("pqpqqp"), "y": [2, 5, 4, 9, 11, 8]})
DATED = pd.concat([pd.Series([2020] * 6, name="year"), PLAIN], axis=1)
NOTE = "Left out 'year': the same number in every row that is used."
REFUSING = [{"prior": "weak"}, {"noise_sd": 1, "penalty": 0}, {"noise_sd": 1, "prior_sd": np.inf}]


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("formula", [None, "y ~ ."])
@pytest.mark.parametrize("prior", REFUSING)
def test_the_fit_is_that_of_the_table_without_it(prior, formula, standardize):
    dated, plain = (blr.read_table(frame, "y", formula=formula) for frame in (DATED, PLAIN))
    if standardize:
        dated, plain = dated.standardized(), plain.standardized()
    found, expected = blr.fit(dated, **prior), blr.fit(plain, **prior)
    assert found.names == expected.names
    assert NOTE in found.notes
    assert "year" in dated.names
    assert blr.posterior(dated, **prior).warnings == (NOTE,)

    post = pickle.loads(pickle.dumps(found.posterior))
    assert post.mean == pytest.approx(expected.posterior.mean)
    for new in DATED, PLAIN:
        assert post.predict(new).sd == pytest.approx(expected.posterior.predict(PLAIN).sd)


def test_other_priors_keep_it_and_name_it():
    found = blr.fit(blr.read_table(DATED, "y"), 1, 3)
    assert (found.posterior.mean[1], found.posterior.sd[1]) == pytest.approx((0, 3))
    assert "linearly dependent are 'intercept', 'year'." in found.ml.notes[0]


def test_without_an_intercept_one_stands_in_for_it():
    frame = DATED[["x", "y"]].assign(none=0, one=1, year=2020)
    data = blr.read_table(frame, "y", intercept=False)
    assert blr.fit(data, prior="weak").names == ("x", "one")
    assert blr.fit(data, 1, penalty=0).exact_map == pytest.approx(np.polyfit(frame.x, frame.y, 1))


def test_a_column_that_is_constant_once_a_row_is_dropped():
    frame = pd.concat([DATED, pd.DataFrame({"year": [2021], "x": 3, "c": "p"})])
    assert NOTE in blr.fit(blr.read_table(frame, "y"), prior="weak").notes


def test_arrays_and_a_table_with_nothing_else_are_refused():
    arrays = blr.Dataset(DATED[["year", "x"]], DATED.y, intercept=True)
    for data in arrays, blr.read_table(DATED[["year", "y"]], "y"):
        with pytest.raises(blr.InputError, match="0 for 'year'"):
            blr.fit(data, prior="weak")


@pytest.mark.pymc
def test_the_pymc_model_leaves_it_out():
    model = blr.build_model(blr.read_table(DATED, "y"), prior="weak")
    assert model["X"].get_value().tolist() == blr.read_table(PLAIN, "y").X.tolist()


def test_the_command_notes_it_and_reports_code_for_the_same_columns(tmp_path, capsys):
    DATED.to_csv(tmp_path / "dated.csv", index=False)
    options = ["--target", "y", "--prior", "weak", "--out", str(tmp_path / "out")]
    assert main(["fit", str(tmp_path / "dated.csv"), *options]) == 0
    assert NOTE in capsys.readouterr().out
    page = html.unescape(re.sub("<[^>]+>", "", (tmp_path / "out/report.html").read_text("utf-8")))
    loading = re.search("^data = (.*)", page, re.MULTILINE)[1]
    assert eval(loading, {"blr": blr}).names == ("intercept", "x", "c[q vs p]")
