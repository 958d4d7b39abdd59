"""Rows that spoil a fit are named, and clean data get no warning."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.cli.main import main
from bayes_linreg.fitting.outliers import _worst_row, outlier_warnings
from tests.problems import MTCARS


def clean(n, d=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(50, 10, (n, d))
    return np.column_stack([X, X[:, :2].sum(axis=1) + rng.normal(size=n)])


def warned(table, intercept=True, **options):
    return "".join(outlier_warnings(blr.Dataset(table[:, :-1], table[:, -1], intercept, **options)))


@pytest.mark.parametrize("standardize", [False, True])
def test_a_code_is_named_with_its_lines_and_the_remedy(tmp_path, standardize):
    path = tmp_path / "sensor.csv"
    path.write_text("t,c\n10,3\n12,4\n15,4\n-200,-200\n20,6\n22,7\n-200,-200\n25,7\n")
    data = blr.read_table(path, "c")
    (warning,) = outlier_warnings(data.standardized() if standardize else data)
    assert warning.startswith("Rows 5, 8 lie far") and "--missing -200 (missing=[-200])" in warning
    assert warning in blr.fit(data, 1, 1).warnings
    assert outlier_warnings(blr.read_table(path, "c", missing=[-200])) == []


def test_a_row_is_named_by_its_line_and_label(tmp_path):
    frame = pd.DataFrame(clean(12), [f"shop {c}" for c in "abcdefghijkl"], ["a", "b", "y"])
    frame.iloc[1, 0], frame.loc["Yhteensä"] = np.nan, frame.sum()
    frame[::-1].to_csv(tmp_path / "shops.csv", encoding="utf-8")
    (warning,) = outlier_warnings(blr.read_table(tmp_path / "shops.csv", "y"))
    assert warning.startswith("Row 2 ('Yhteensä') lies far")


@pytest.mark.parametrize(("n", "d"), [(10, 2), (60, 4), (30_000, 3), (20, 500)])
@pytest.mark.parametrize(("column", "code"), [(0, -999), (1, 9999), (-1, -200)])
def test_many_codes_do_not_mask_one_another(n, d, column, code):
    table = clean(n, d)
    table[2::3, column] = code
    assert f"--missing {code} " in warned(table)


@pytest.mark.parametrize("n", [20, 30_000])
@pytest.mark.parametrize("column", [0, -1])
@pytest.mark.parametrize("intercept", [True, False])
def test_typing_slips(n, column, intercept):
    table = clean(n)
    table[[7, 11], column] *= [10, 100]
    assert warned(table, intercept).startswith("Rows 7, 11 (counting from 0) lie far")


def test_rows_that_are_far_only_from_the_fitted_line():
    table = clean(40)
    table[[3, 4, 5], -1] += 25
    assert warned(table).startswith("Rows 3, 4, 5 (counting")


def test_a_total_that_lies_on_the_line():
    table = clean(8)
    assert warned(np.vstack([table.sum(axis=0), table])).startswith("Row 0 ")


def test_a_negative_code_close_to_a_wide_column():
    table = clean(50) * 1000
    table[[4, 9], 0] = -999
    assert "--missing -999" in warned(table)


def test_a_far_row_that_agrees_with_the_rest_is_left_alone():
    table = np.vstack([clean(30), [250, 50, 300.5]])
    assert warned(table) == ""
    table[-1, -1] = 100
    assert warned(table).startswith("Row 30 ")


def test_row_weights():
    table, weights = clean(30), np.ones(30)
    table[7, -1] += 500
    weights[2] = 0
    assert warned(table, row_weights=weights).startswith("Row 7 ")
    weights[7] = 1 / 500**2
    assert warned(table, row_weights=weights) == ""


def test_data_without_rows():
    table = clean(30)
    table[0] = -999
    assert outlier_warnings(blr.Dataset.from_blocks([(table[:, :-1], table[:, -1])])) == []


@pytest.mark.parametrize("name", ["diabetes", "line", "collinear", "polynomial", "wide"])
def test_the_examples_are_clean(name):
    assert not any(outlier_warnings(blr.example(name, seed=seed)) for seed in range(5))


def test_false_alarms_are_rare():
    rng, alarms = np.random.default_rng(0), 0
    for n in np.resize([8, 15, 40, 300], 200):
        x = rng.normal(size=n)
        others = rng.lognormal(size=n), rng.standard_t(3, n), rng.random(n) < 0.1
        X = np.column_stack([x, x**2, x**3, *others])
        alarms += bool(warned(np.column_stack([X, X.sum(axis=1) + rng.normal(size=n)])))
    assert alarms <= 2


def test_exact_fits_and_indicators_are_clean():
    x = np.arange(40.0)
    for y in 0.1 * x + 0.3, 0 * x, 1.0 * (x % 9 == 0):
        assert warned(np.column_stack([x, x == 5, y])) == ""


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("tables/Advertising.csv", "Sales"),
        ("tables/Auto.csv", "mpg"),
        ("tables/Fish.csv", "Weight(g)"),
        ("tables/winequality-red.csv", "quality"),
    ],
)
def test_published_tables_are_clean(reference, name, target):
    data = blr.read_table(reference / name, target)
    assert (data.warnings, outlier_warnings(data)) == ((), [])


def races():
    """Skewed columns, and errors that grow with them, so that no wide gap shows."""
    rng = np.random.default_rng(1)
    X = rng.lognormal(0, 0.6, (35, 2)) * [7, 1500]
    errors = np.linspace(-1, 1, 35) ** 3 * 10
    return np.column_stack([X, X @ [6, 0.01] + errors])


def studentised(table, row):
    """The t of an indicator for that row, by the normal equations."""
    A = np.column_stack([np.ones(len(table)), table[:, :-1], np.arange(len(table)) == row])
    w, (rss,), *_ = np.linalg.lstsq(A, table[:, -1], rcond=None)
    return w[-1] / np.sqrt(rss / (len(A) - len(w)) * np.linalg.inv(A.T @ A)[-1, -1])


def test_a_large_studentised_residual_needs_no_gap():
    table = races()
    table[17, -1] += 32
    assert 7 < studentised(table, 17) < 8
    assert warned(table).startswith("Row 17 (counting from 0) lies far")
    assert warned(np.column_stack([table[:, 0], table])).startswith("Row 17 ")  # a repeated column
    table[17, -1] -= 16
    assert 3 < studentised(table, 17) < 4
    assert warned(table) == ""


def test_two_such_rows_do_not_mask_each_other():
    table = races()
    table[[16, 17], -1] += 35
    assert max(studentised(table, 16), studentised(table, 17)) < 4.9  # so each alone would pass
    assert warned(table).startswith("Rows 16, 17 ")


@pytest.mark.parametrize("intercept", [True, False])
def test_the_p_value_is_that_of_a_refit_with_row_weights(intercept):
    table, v = races(), np.linspace(0.5, 2, 35)
    table[5, -1] += 30
    data = blr.Dataset(table[:, :-1], table[:, -1], intercept, row_weights=v)
    A = np.column_stack([data.columns.with_ones(data.X), np.arange(35) == 5]) * np.sqrt(v)[:, None]
    w, (rss,), *_ = np.linalg.lstsq(A, data.y * np.sqrt(v), rcond=None)
    dof = 35 - len(w)
    t = w[-1] / np.sqrt(rss / dof * np.linalg.inv(A.T @ A)[-1, -1])
    assert _worst_row(data, np.arange(35))[:2] == pytest.approx(
        (5, 70 * stats.t.sf(t, dof)), rel=1e-8
    )


@pytest.fixture
def coded_cars():
    cars = MTCARS[["mpg", "wt", "hp"]].copy()
    cars.iloc[4, 0] = -999
    return cars


@pytest.mark.parametrize("entry", ["fit", pytest.param("check", marks=pytest.mark.pymc)])
def test_a_refusal_comes_with_the_warning(coded_cars, entry):
    with pytest.raises(blr.InputError, match=r"no more of y than noise.*--missing -999"):
        getattr(blr, entry)(blr.read_table(coded_cars, "mpg"))


def test_so_does_the_explorer(coded_cars):
    data = blr.read_table(coded_cars, "mpg")
    assert "--missing -999" in " ".join(blr.explore(data).warnings)
    coded_cars.iloc[4, 0] = 1e30
    with pytest.raises(blr.InputError, match=r"too far from the scale.*'mpg' is 1e\+30"):
        blr.explore(blr.read_table(coded_cars, "mpg"), 1e-30, 1)


@pytest.mark.parametrize("command", ["fit", "check"])
def test_and_the_command(coded_cars, tmp_path, capsys, command):
    coded_cars.to_csv(tmp_path / "cars.csv", index=False)
    assert main([command, str(tmp_path / "cars.csv"), "--target", "mpg"]) == 2
    assert "Row 6 lies far" in capsys.readouterr().err
