import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayes_linreg as blr
from tests import oracle
from tests.problems import random_data

GRID = [30, 1e-3, 0.7]
shapes = pytest.mark.parametrize(("n", "d"), [(23, 4), (11, 20), (11, 10), (2, 1)])
intercepts = pytest.mark.parametrize("intercept", [False, True])


def refitted(data, held, penalty):
    predict = oracle.refit(data.X[~held], data.y[~held], penalty, data.intercept)
    return (data.y[held] - predict(data.X[held])) ** 2


def left_out(data, grid):
    rows = np.eye(data.n_rows, dtype=bool)
    return np.array([[refitted(data, row, penalty)[0] for row in rows] for penalty in grid])


def test_five_points(five, five_with_intercept):
    for data, errors in (
        (five, (1.03022059, 1.22026112)),
        (five_with_intercept, (1.48529760, 1.57988960)),
    ):
        found = [blr.cross_validate(data, [2.25], method).errors[0] for method in ("loo", "gcv")]
        assert_allclose(found, errors, atol=5e-9)


def test_wide_integers_at_a_vanishing_penalty():
    data = blr.Dataset([[1, 0, 2, 1], [0, 1, 1, 3], [2, 1, 0, 1]], [1, 4, 2], intercept=True)
    errors = blr.cross_validate(data, [1, 1e-14, 0]).errors
    assert_allclose(errors, [3.51175103, 3.56647350, 3.56647350], atol=5e-9)


@shapes
@intercepts
def test_leave_one_out(n, d, intercept):
    data = random_data(n, d, intercept)
    found, squares = blr.cross_validate(data, GRID), left_out(data, GRID)
    assert_allclose(found.errors, squares.mean(axis=1), rtol=1e-9)
    assert_allclose(
        found.standard_errors, squares.std(axis=1, ddof=1) / n**0.5, rtol=1e-9, atol=1e-12
    )


def test_leave_one_out_across_blocks():
    data, grid = random_data(700, 2, True), np.geomspace(0.1, 100, 300)
    found, squares = blr.cross_validate(data, grid), left_out(data, grid[-1:])
    assert_allclose(found.errors[-1], squares.mean())
    assert_allclose(found.standard_errors[-1], squares.std(ddof=1) / 700**0.5)


@pytest.mark.parametrize("kind", ["lone member", "outlier", "repeated row", "duplicate column"])
def test_rows_of_full_leverage_at_a_vanishing_penalty(kind):
    base = random_data(8, 12 if kind == "repeated row" else 2)
    X = base.X.copy()
    if kind == "lone member":
        X[:, 1] = np.arange(8) == 3
    elif kind == "outlier":
        X[3, 0] = 1e9
    elif kind == "repeated row":
        X[3] = X[4]
    else:
        X[:, 1] = X[:, 0]
    squares = []
    for i in range(8):
        rest = blr.Dataset(np.delete(X, i, 0), np.delete(base.y, i), intercept=True)
        w = oracle.posterior(rest, 1e-7, 1).mean
        squares.append((base.y[i] - w[0] - X[i] @ w[1:]) ** 2)
    found = blr.cross_validate(blr.Dataset(X, base.y, intercept=True), 1e-14)
    assert_allclose(found.errors, np.mean(squares), rtol=1e-8)


@shapes
@intercepts
@pytest.mark.parametrize("labelled", [False, True])
def test_k_fold(n, d, intercept, labelled):
    data = random_data(n, d, intercept)
    folds = list("abbbcbbbbbbabbcbbbbbdbb"[:n]) if labelled else min(n, 5)
    found = blr.cross_validate(data, GRID, "kfold", folds=folds)
    labels = np.array(folds) if labelled else found.folds
    for penalty, error in zip(GRID, found.errors, strict=True):
        squares = [refitted(data, labels == label, penalty) for label in set(labels)]
        assert error == pytest.approx(np.concatenate(squares).mean(), rel=1e-9)


def test_k_fold_standard_errors_come_from_the_folds():
    data = random_data(20, 3)
    found = blr.cross_validate(data, 2, "kfold", folds=4, seed=3)
    means = [refitted(data, found.folds == k, 2).mean() for k in range(4)]
    assert_allclose(found.standard_errors, np.std(means, ddof=1) / 2)
    assert_array_equal(found.folds, blr.cross_validate(data, 2, "kfold", folds=4, seed=3).folds)
    assert (found.folds != blr.cross_validate(data, 2, "kfold", folds=4).folds).any()


@shapes
@intercepts
def test_hold_out(n, d, intercept):
    data = random_data(n, d, intercept)
    found = blr.cross_validate(data, GRID, "holdout")
    assert found.folds.sum() == max(1, round(n / 5))
    expected = [refitted(data, found.folds == 1, penalty).mean() for penalty in GRID]
    assert_allclose(found.errors, expected, rtol=1e-9)


@shapes
@intercepts
def test_gcv(n, d, intercept):
    data = random_data(n, d, intercept)
    for penalty, error in zip(GRID, blr.cross_validate(data, GRID, "gcv").errors, strict=True):
        hat = np.transpose([oracle.refit(data.X, y, penalty, intercept)(data.X) for y in np.eye(n)])
        expected = np.mean((data.y - hat @ data.y) ** 2) / (1 - np.trace(hat) / n) ** 2
        assert error == pytest.approx(expected, rel=1e-9)


def test_the_choices():
    data = blr.example("diabetes").standardized()
    found = blr.cross_validate(data)
    assert found.effective_dof[0] > 10.99
    assert found.effective_dof[-1] < 1.01
    assert not found.at_edge
    reach = found.errors.min() + found.standard_errors[found.errors.argmin()]
    last = list(found.penalties).index(found.one_standard_error)
    assert found.errors[last] <= reach < found.errors[last + 1]
    cut_short = blr.cross_validate(data, [1e4, 1e3, 1e5])
    assert (cut_short.best, cut_short.at_edge) == (1e3, True)
    assert "a smaller penalty" in repr(cut_short)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kfold", "folds": 6}, "only 5 rows"),
        ({"method": "kfold", "folds": 1}, "2 or more"),
        ({"method": "kfold", "folds": [0, 1]}, "each of 5 rows"),
        ({"method": "kfold", "folds": [0] * 5}, "two different"),
        ({"method": "kfold", "folds": [0, 1, None, 0, 1]}, "row 2"),
        ({"method": "holdout", "holdout_fraction": 20}, "between 0 and 1"),
        ({"method": "k-fold"}, "Did you mean 'kfold'"),
        ({"penalties": [1, -1]}, "not negative"),
        ({"penalties": []}, "flat list"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input(five, options, message):
    with pytest.raises(blr.InputError, match=message):
        blr.cross_validate(five, **options)
