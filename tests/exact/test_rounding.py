"""Columns that are collinear but for rounding must be treated as collinear, in any units."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from bayes_linreg import priors as P
from bayes_linreg.data.factor import Factor
from tests import oracle
from tests.problems import random_data


def converted(seed, intercept=True):
    """A column, the same in other units as it would be typed, and an unrelated one."""
    rng = np.random.default_rng(seed)
    n = rng.integers(5, 40)
    x = rng.normal(rng.choice([0, 20, 2000]), 3, n).round(1)
    other = (rng.choice([1, 1.8, 1000]) * x + rng.choice([32, 273.15, 1e6])).round(2)
    ones = [] if intercept else [np.ones(n)]
    X = np.column_stack([*ones, x, other, rng.normal(size=n) * 10.0 ** rng.integers(-6, 6)])
    return blr.Dataset(X, x + rng.normal(size=n), intercept)


def test_celsius_and_kelvin():
    celsius = np.array([18.2, 19.1, 20.3, 21.7, 22.4, 20.9, 19.6, 21.1])
    X, y = (
        np.column_stack([celsius, (celsius + 273.15).round(2)]),
        [3.1, 3.4, 4.2, 4.6, 5.2, 4.1, 3.9, 4.4],
    )
    ml = blr.maximum_likelihood(blr.Dataset(X, y, True).standardized())
    assert not ml.unique
    assert_allclose(ml.weights[1:], np.polyfit(celsius, y, 1)[0] * celsius.std() / 2)


@pytest.mark.parametrize("intercept", [False, True])
def test_rank_is_unchanged_by_standardising(intercept):
    for seed in range(100):
        raw = converted(seed, intercept)
        scaled = raw.standardized()
        assert blr.maximum_likelihood(raw).rank == blr.maximum_likelihood(scaled).rank == 3
        assert blr.maximum_likelihood(scaled.subset(np.arange(1, raw.n_rows))).rank == 3
        assert blr.posterior(scaled, 1, 1).update(raw).form.nullity == 1


@pytest.mark.parametrize("method", ["loo", "kfold", "holdout"])
def test_the_folds_of_standardised_columns_are_collinear_too(method):
    raw = converted(3)
    without = blr.Dataset(raw.X[:, [0, 2]], raw.y, True)
    found, expected = (blr.cross_validate(d.standardized(), 0, method) for d in (raw, without))
    assert_allclose(found.errors, expected.errors, rtol=1e-6)


def awkward(seed):
    rng = np.random.default_rng(seed)
    n, size = rng.integers(3, 25), 10.0 ** rng.integers(0, 17)
    if seed % 3 == 0:
        X = (rng.choice([100.0, 1900, 2000]) + np.arange(n))[:, None] ** np.arange(
            1, rng.integers(3, 10)
        )
    elif seed % 3 == 1:
        parts = size * (1 + rng.normal(size=(n, 2)) * 10.0 ** rng.integers(-6, 1))
        X = np.column_stack([parts, parts.sum(axis=1), rng.normal(size=n)])
    else:
        X = size * rng.normal(size=(n, n + 3))
    return blr.Dataset(X, rng.normal(size=n), intercept=bool(seed % 2))


def test_the_function_sd_at_a_training_row_is_at_most_sigma():
    years = np.arange(2000.0, 2016)
    stated = blr.Dataset(years[:, None] ** np.arange(1, 7), np.sin(years / 2), True)
    for data in stated, *map(awkward, range(150)):
        post = blr.posterior(data, 0.1, 1)
        at_rows = post.predict(data.X)
        assert at_rows.function_sd.max() <= 0.1 * 1.01
        assert np.sum(at_rows.function_sd**2) / 0.01 == pytest.approx(post.effective_dof, rel=0.01)
        assert_allclose(post.predict(data.X[-1:]).sd, at_rows.sd[-1], rtol=0.01)
    curves = blr.posterior(stated, 0.1, 1).sample(2000) @ stated.columns.with_ones(stated.X).T
    assert curves.std(axis=0).max() <= 0.1
    for prior in {"prior_sd": np.arange(1.0, 7)}, {"prior_sd": P.LogNormal(0, 0.1)}:
        assert blr.posterior(stated, 0.1, **prior).predict(stated.X).function_sd.max() <= 0.1


def test_two_huge_columns_and_their_total():
    parts = (1e12 * np.random.default_rng(0).uniform(1, 2, (12, 2))).round()
    rare = np.zeros(12)
    data = blr.Dataset(np.column_stack([parts, parts.sum(axis=1), rare]), np.arange(12.0), True)
    post = blr.posterior(data, 0.1, 1e4)
    assert_allclose(post.sd, oracle.posterior(data, 0.1, 1e4).sd, rtol=1e-6)
    assert_allclose(np.diag(post.cov), post.sd**2)
    assert_allclose(post.sample(20_000).std(axis=0), post.sd, rtol=0.03)
    # What is really new in a row still counts.
    assert_allclose(post.predict(data.X[:1] + np.eye(4)[3]).function_sd, 1e4)
    assert_allclose(
        post.predict(data.X[:1] + 3 * np.eye(4)[2]).function_sd, 3**0.5 * 1e4, rtol=1e-3
    )


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", ["repeated row", "only members", "far row"])
def test_leave_one_out_with_rows_of_leverage_one(kind, intercept, monkeypatch):
    base = random_data(12, 30 if kind == "repeated row" else 2)
    X = {
        "repeated row": base.X[[*range(11), 0]],
        "only members": np.column_stack([base.X, np.eye(12)[:, :4]]),
        "far row": np.vstack([base.X[:11, :2], [1e7, 1]]),
    }[kind]
    if kind != "far row":  # these need no refit
        monkeypatch.delattr("bayes_linreg.exact.cross_validation._held_out_squares")
    for penalty in 0, 1e-9, 1:
        fits = [oracle.refit(X[k], base.y[k], penalty, intercept) for k in ~np.eye(12, dtype=bool)]
        expected = np.mean([(base.y[i] - fit(X[i])) ** 2 for i, fit in enumerate(fits)])
        found = blr.cross_validate(blr.Dataset(X, base.y, intercept), penalty)
        assert_allclose(found.errors, expected, rtol=1e-6)


def test_the_density_of_very_wide_data_needs_no_square_matrix():
    data = random_data(5, 30_000, intercept=False)
    post, w = blr.posterior(data, 2, 3), np.random.default_rng(0).normal(size=30_000)
    tracemalloc.start()
    found = post.log_density(w)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    joint = -np.sum((data.y - data.X @ w) ** 2) / 8 - 5 * np.log(2 * np.sqrt(2 * np.pi))
    joint -= w @ w / 18 + 30_000 * np.log(3 * np.sqrt(2 * np.pi))
    assert found == pytest.approx(joint - post.log_evidence, rel=1e-10)
    assert peak < 50e6


def test_frames_of_mixed_numbers():
    frame = pd.DataFrame({"a": [True, False], "b": [1.5, 2], "c": pd.array([1, 2], "Int64")})
    assert blr.Dataset(frame, [1, 2]).X.tolist() == [[1, 1.5, 1], [0, 2, 2]]
    with pytest.raises(blr.InputError, match="row 1, column 'c'"):
        blr.Dataset(frame.assign(c=pd.array([1, None], "Int64")), [1, 2])


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("spread", "noise"), [(1, 1), (0.05, 1), (1e-5, 1), (1, 1e-7)])
def test_cholesky_costs_at_most_two_digits(intercept, spread, noise, monkeypatch):
    """The first rows are always well conditioned, so only the whole can show that QR is needed."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 1)) + spread * rng.normal(size=(30_000, 3))
    y = X @ [1, 2, 3] + noise * rng.normal(size=30_000)
    X[:600], y[:600] = 1e-9 * rng.normal(size=(600, 3)), 1e-9 * rng.normal(size=600)
    v = rng.uniform(1, 2, 30_000)
    quick = Factor.of(X, y, intercept, row_weights=v)
    monkeypatch.setattr("bayes_linreg.data.factor.CHOLESKY_ROWS", np.inf)
    by_qr = Factor.of(X, y, intercept, row_weights=v)
    assert_allclose(np.abs(np.diag(quick.triangle)), np.abs(np.diag(by_qr.triangle)), rtol=1e-11)
    assert_allclose(quick.centre, by_qr.centre, atol=1e-14)
    assert (quick.triangle == by_qr.triangle).all() == (spread < 1e-3 or noise < 1e-3)


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2], [2, 1, 0]])
def test_flat_priors_on_collinear_columns_are_improper_in_any_order(order):
    for raw in map(converted, range(20)):
        data = blr.Dataset(raw.X[:, order], raw.y, True)
        for form in data, data.standardized():
            with pytest.raises(blr.InputError, match="improper"):
                blr.posterior(form, 1, np.inf)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("width", [0.5, 1, 2, 5])
def test_predictions_under_basis_functions_that_the_data_barely_reach(width, intercept):
    # Distant columns are as small as 1e-300. The prior keeps the plain inverse accurate.
    x = np.arange(25.0, 123)
    y = np.sin(x / 5)
    X = blr.gaussian_basis(x, np.arange(171), width)
    X_new = blr.gaussian_basis(np.arange(-10, 180, 0.5), np.arange(171), width)
    post = blr.posterior(blr.Dataset(X, y, intercept), 0.5, 0.7)

    def design(rows):
        return np.column_stack([np.ones(len(rows)), rows]) if intercept else rows

    precision = np.diag([0.0] * intercept + [0.7**-2] * 171)
    cov = np.linalg.inv(design(X).T @ design(X) / 0.5**2 + precision)
    expected = np.sqrt(np.sum(design(X_new) @ cov * design(X_new), axis=1))
    np.testing.assert_allclose(post.predict(X_new).function_sd, expected, atol=1e-12, rtol=0)
    np.testing.assert_allclose(post.cov, cov, atol=1e-12, rtol=0)
