"""Losing most rows is a warning that names the cause, and a later refusal repeats it."""

import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr
from bayes_linreg.cli.main import main

ROW = np.arange(40)
FARMS = pd.DataFrame({"rain": 30 + ROW * 7 % 31, "plots": 1 + ROW // 10, "y": 9 + ROW * 5 % 17})


def audited(n_rows):
    return FARMS.assign(audit=np.where(n_rows > ROW, ROW**2, np.nan))


@pytest.mark.parametrize("n_rows", [1, 2, 4, 20])
def test_the_column_to_blame_is_named_with_a_remedy(n_rows):
    frame = audited(n_rows)
    frame.loc[39, "rain"] = np.nan
    assert blr.read_table(frame, "y").warnings == (
        f"The fit uses only {n_rows} of the 40 rows: 'audit' is missing in {40 - n_rows}. "
        "Leave it out, with --formula '. - audit', to use 39.",
    )
    assert blr.read_table(frame, "y", formula=". - audit").n_rows == 39


def test_losing_fewer_than_half_is_only_a_note():
    assert blr.read_table(audited(21), "y").warnings == ()


def test_columns_that_lose_the_rows_between_them():
    frame = FARMS.assign(**{f"test {k}": np.where(k == ROW % 5, np.nan, ROW) for k in range(4)})
    (warning,) = blr.read_table(frame, "y").warnings
    assert "only 8 of the 40 rows: 'test 0' is missing in 8, 'test 1' is missing in 8." in warning
    assert warning.endswith("--formula '. - `test 0` - `test 1`', to use 24.")


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"y": np.where(ROW < 9, ROW, np.nan)}, {}, "'y' is missing in 31. The result holds"),
        ({"v": ROW < 9}, {"row_weights": "v"}, "'v' is 0 or missing in 31. The result holds"),
        ({"co": np.where(ROW < 9, ROW, -200)}, {"missing": -200}, "'co' is missing in 31. Leave"),
        ({"area": ["EU", "AS"] * 4 + ["NA"] * 32}, {"formula": "area"}, "'area' is missing in 32"),
    ],
)
def test_other_causes(columns, options, cause):
    (warning,) = blr.read_table(FARMS.assign(**columns), "y", **options).warnings
    assert cause in warning


def test_rows_between_stray_quotation_marks(read):
    lines = FARMS.assign(soil=["clay", "sand"] * 20).to_csv(index=False).splitlines()
    lines[5] = lines[5].replace("clay", '"clay')
    lines[36] += '"'
    data = read("\n".join(lines))
    assert data.n_rows == 9
    assert "in row 6 makes one cell of the next 31 lines" in data.warnings[0]
    remark = 'x,y,remark\n1,2,"wet,\nthen dry, 3 days,\nthen hail"\n2,3,a\n3,5,b\n'
    assert read(remark).warnings == ()


@pytest.mark.parametrize(
    "refused",
    [
        lambda data: blr.fit(data, prior="weak"),
        lambda data: blr.fit(data),
        lambda data: blr.fit(data, select="kfold"),
        lambda data: blr.posterior(data, 1, np.inf),
        lambda data: blr.explore(data, 1e-30, 1e30),
        pytest.param(lambda data: blr.check(data, prior="weak"), marks=pytest.mark.pymc),
    ],
)
def test_a_refusal_repeats_the_warning_once(refused):
    data = blr.read_table(audited(2), "y")
    with pytest.raises(blr.InputError) as caught:
        refused(data)
    assert str(caught.value).count(data.warnings[0]) == 1


def test_a_refusal_by_the_reader_repeats_it():
    with pytest.raises(blr.InputError, match=r"--formula failed.*'audit' is missing in 38"):
        blr.read_table(audited(2), formula="y ~ audit + bs(rain, df=1)")


@pytest.mark.parametrize(("n_rows", "status"), [(2, 2), (14, 0)])
def test_the_command(tmp_path, capsys, n_rows, status):
    audited(n_rows).to_csv(tmp_path / "farms.csv", index=False)
    assert main(["fit", str(tmp_path / "farms.csv"), "--target", "y", "--prior", "weak"]) == status
    assert f"only {n_rows} of the 40 rows: 'audit'" in "".join(capsys.readouterr())


def test_a_few_gaps_in_each_of_many_columns():
    frame = FARMS.assign(**{f"q{k}": np.where(k == ROW, np.nan, ROW % 3) for k in range(38)})
    (warning,) = blr.read_table(frame, "y").warnings
    assert warning.endswith("in 1. Other columns lose more. Choose fewer columns with --formula.")
