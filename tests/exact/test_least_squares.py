import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bayes_linreg as blr
from tests.problems import nist, random_data

DIGITS = {"Norris": 11, "Pontius": 11, "NoInt1": 14, "NoInt2": 14, "Filip": 7, "Longley": 10}
DIGITS |= {"Wampler1": 8, "Wampler2": 11, "Wampler3": 8, "Wampler4": 7, "Wampler5": 5}


def weights(X, y, **options):
    return blr.maximum_likelihood(blr.Dataset(X, y, **options)).weights


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", DIGITS)
def test_nist_digits(reference, name, intercept):
    data, certified = nist(reference, name, intercept)
    ml = blr.maximum_likelihood(data)
    assert ml.unique
    assert_allclose(ml.weights, certified["coefficients"], rtol=10.0 ** -DIGITS[name])
    if name not in ("Wampler1", "Wampler2"):  # exact fits, whose errors are zero
        assert_allclose(ml.standard_errors, certified["coefficient_sd"], rtol=1e-6)
        assert ml.residual_sd == pytest.approx(certified["residual_sd"], rel=1e-7)


def test_five_points(five, five_with_intercept):
    for data in five, five_with_intercept:
        assert_allclose(blr.maximum_likelihood(data).weights, [75 / 74, 87 / 74], rtol=1e-14)


def test_intervals_match_statsmodels():
    data = random_data(12, 3, intercept=True)
    theirs = sm.OLS(data.y, sm.add_constant(data.X)).fit().conf_int(0.1)
    assert_allclose(np.transpose(blr.maximum_likelihood(data).interval(0.9)), theirs)


def test_duplicate_columns_share_the_weight():
    ml = blr.maximum_likelihood(blr.Dataset([[1, 1], [2, 2], [3, 3]], [2, 4, 7]))
    assert_allclose(ml.weights, [31 / 28, 31 / 28])
    assert (ml.unique, ml.rank) == (False, 1)
    assert np.isnan(ml.standard_errors).all()
    assert "not unique" in repr(ml)


def test_shortest_is_in_the_columns_own_units():
    assert_allclose(weights([[1, 10], [2, 20], [3, 30]], [2, 4, 7]), np.array([31, 310]) / 1414)


def test_a_tiny_column_does_not_disturb_large_duplicates():
    base = random_data(30, 2)
    a, b = base.X.T
    alone = blr.maximum_likelihood(base)
    ml = blr.maximum_likelihood(blr.Dataset(np.column_stack([1e5 * a, 1e-5 * b, 1e5 * a]), base.y))
    assert_allclose(ml.weights, alone.weights[[0, 1, 0]] * [5e-6, 1e5, 5e-6], rtol=1e-9)
    assert_allclose(ml.standard_errors, [np.nan, 1e5 * alone.standard_errors[1], np.nan])


def test_a_large_offset_is_not_mistaken_for_low_rank():
    x = 1e8 + np.arange(4)
    for data in (
        blr.Dataset(np.column_stack([np.ones(4), x]), [1, 3, 5, 7]),
        blr.Dataset(x, [1, 3, 5, 7], intercept=True),
    ):
        ml = blr.maximum_likelihood(data)
        assert ml.unique
        assert ml.weights[1] == pytest.approx(2, rel=1e-7)


def test_rounding_between_celsius_and_kelvin_is_not_taken_for_information():
    celsius = np.random.default_rng(0).normal(20, 0.1, 50)
    data = blr.Dataset(np.column_stack([celsius, celsius + 273.15]), 3 * celsius, intercept=True)
    assert blr.maximum_likelihood(data).rank == 2
    assert_allclose(blr.maximum_likelihood(data).weights[1:], 1.5)


def test_float32_columns():
    X = np.array([np.arange(10000, 10005), [0, 1, 0, 2, 1]], dtype=np.float32).T
    assert_allclose(weights(X, 20 + 3 * X[:, 0] - X[:, 1], intercept=True), [20, 3, -1], rtol=1e-8)


@pytest.mark.parametrize("intercept", [False, True])
def test_wide_data_give_the_pseudo_inverse(intercept):
    data = random_data(5, 12, intercept)
    X, y = data.X - intercept * data.X.mean(0), data.y - intercept * data.y.mean()
    ml = blr.maximum_likelihood(data)
    assert_allclose(ml.weights[intercept:], np.linalg.pinv(X, rcond=1e-12) @ y)
    assert (ml.rank, ml.residual_dof) == (5, 0)
    assert np.isnan(ml.residual_sd)


def test_the_prostate_tables(reference):
    table = pd.read_csv(reference / "prostate" / "prostate.tsv", sep="\t")
    published = json.loads((reference / "prostate" / "tables.json").read_text())["published"]
    X = table.drop(columns=["id", "lpsa", "train"])
    X, y, train = ((X - X.mean()) / X.std()).to_numpy(), table.lpsa.to_numpy(), table.train == "T"
    data = blr.Dataset(X[train], y[train], intercept=True)
    ml, mean, scaled = blr.maximum_likelihood(data), y[train].mean(), data.standardized()
    assert ml.standard_errors.round(2).tolist() == published["table_3_2"]["se"]
    columns = {
        "ls": ml.weights,
        "ridge": np.append(mean, blr.ridge(blr.Dataset(X[train], y[train] - mean), 24.176431)),
        "lasso": scaled.columns.original_weights(blr.lasso(scaled, 28.0121)),
    }
    for name, found in columns.items():
        assert found.round(3).tolist() == published["table_3_3"][name]["coef"]
        error = np.mean((y[~train] - found[0] - X[~train] @ found[1:]) ** 2)
        assert round(error, 3) == published["table_3_3"][name]["test_mse"]
