import itertools
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayes_linreg as blr
from tests.problems import HARD, hard, random_data


def test_orthogonal_columns_are_soft_thresholded():
    data = blr.Dataset(np.eye(3), [5, -2, 0.5])
    assert_allclose(blr.lasso(data, [2, 0, 10]), [[4, -1, 0], [5, -2, 0.5], [0, 0, 0]], rtol=1e-14)


def test_the_published_path(reference):
    table = pd.read_csv(reference / "peers" / "diabetes_lars.csv")
    run = json.loads((reference / "peers" / "diabetes_lasso_path.json").read_text())["run_here"]
    data = blr.Dataset(table.drop(columns="y"), table.y, intercept=True)
    path = blr.lasso(data, 2 * np.append(run["lars_lambda_knots"], 0))
    assert_allclose(path[:, 1:], run["coef_at_knots"], atol=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_against_every_pattern_of_signs(seed):
    data = random_data(7, 4, seed=seed)
    X, y, penalty = data.X, data.y, 2.0 ** (seed - 3)
    candidates = []
    for signs in map(np.array, itertools.product([-1, 0, 1], repeat=4)):
        w, A = np.zeros(4), X[:, signs != 0]
        w[signs != 0] = np.linalg.solve(A.T @ A, A.T @ y - penalty / 2 * signs[signs != 0])
        candidates.append(w)
    best = min(candidates, key=lambda w: np.sum((y - X @ w) ** 2) + penalty * np.abs(w).sum())
    assert_allclose(blr.lasso(data, penalty), best, rtol=1e-10)
    assert_array_equal(blr.lasso(data, penalty) == 0, best == 0)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", HARD)
def test_hard_data_meet_the_optimality_conditions(name, intercept, request):
    data = hard(name, intercept, request)[0]
    X, y = data.X - intercept * data.X.mean(0), data.y - intercept * data.y.mean()
    grid = (2 * np.abs(X.T @ y).max() or 1) * np.geomspace(1e-12, 2, 25)
    rounding = 1e-11 * np.linalg.norm(X, axis=0) * np.linalg.norm(data.y)
    for penalty, w in zip(grid, blr.lasso(data, grid)[:, intercept:], strict=True):
        pull = 2 * X.T @ (y - X @ w)
        assert np.all(np.abs(pull) <= penalty + rounding)
        assert np.all((np.abs(pull - penalty * np.sign(w)) <= rounding)[w != 0])


def test_a_negative_penalty(five):
    with pytest.raises(blr.InputError, match="not negative"):
        blr.lasso(five, -1)
