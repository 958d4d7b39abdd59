import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kstest, multivariate_normal

import bayes_linreg as blr
from tests import oracle
from tests.problems import HARD, hard, random_data


def test_five_points(five):
    post = blr.posterior(five, noise_sd=3, prior_sd=2)
    assert_allclose(post.mean, [24 / 37, 492 / 407], rtol=1e-14)
    assert_allclose(post.cov, [[540 / 259, -144 / 259], [-144 / 259, 1044 / 2849]], rtol=1e-14)
    assert post.penalty == 9 / 4
    assert_allclose([post.log_evidence, post.effective_dof], [-12.28012161, 1.38715339], atol=5e-9)
    assert_allclose(blr.ridge(five, 2.25), [24 / 37, 492 / 407], rtol=1e-14)
    at_four = post.predict([[1, 4]])
    found = [at_four.mean[0], at_four.function_sd[0] ** 2, at_four.sd[0]]
    assert_allclose(found, [5.48402948, 3.50017550, 3.53555873], atol=5e-9)
    assert_allclose(at_four.interval(0.95)[1], 5.48402948 + 1.959963985 * 3.53555873)


def test_five_points_with_an_intercept(five_with_intercept):
    post = blr.posterior(five_with_intercept, 3, 2)
    assert_allclose(post.mean, [42 / 31, 348 / 341], rtol=1e-14)
    found = [*post.sd**2, post.log_evidence, post.effective_dof]
    assert_allclose(found, [4.35483871, 0.52785924, -10.18991086, 1.86803519], atol=5e-9)


@pytest.mark.parametrize("unit", [1e6, 1e-6])
def test_units_of_y(five, unit):
    post = blr.posterior(blr.Dataset(five.X, unit * five.y), 3 * unit, 2 * unit)
    assert_allclose(post.mean / unit, [24 / 37, 492 / 407], rtol=1e-14)


def test_a_column_shaped_y_is_not_broadcast(five):
    assert_allclose(blr.ridge(blr.Dataset(five.X, five.y[:, None]), 2.25), [24 / 37, 492 / 407])


def test_the_intercept_is_uncertain_too():
    post = blr.posterior(blr.Dataset([99, 100, 101], [1, 2, 4], intercept=True), 1, 1)
    assert post.mean[1] == pytest.approx(1)
    assert_allclose(post.predict([100, 0]).sd ** 2, [4 / 3, 10004 / 3])


def test_the_null_space_keeps_the_prior():
    post = blr.posterior(blr.Dataset([[1, 1, 0], [0, 1, 1]], [1, 2]), 1, 1)
    assert_allclose(8 * post.mean, [1, 6, 5])
    assert_allclose(8 * post.cov, [[5, -2, 1], [-2, 4, -2], [1, -2, 5]])
    twins = blr.Dataset([[1, 1], [2, 2], [3, 3]], [2, 4, 7])
    assert_allclose(blr.posterior(twins, 1, 1).mean, [31 / 29, 31 / 29])


def test_a_wide_prior_does_not_leak_into_a_determined_weight():
    base = random_data(20, 2)
    data = blr.Dataset(base.X[:, [0, 1, 0]], base.y)
    assert_allclose(blr.posterior(data, 1, 1e9).sd, oracle.posterior(data, 1, 1e9).sd, rtol=1e-10)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", [*HARD, "Filip"])
def test_hard_data_against_high_precision(name, intercept, request):
    data, sigma, s = hard(name, intercept, request)
    post, exact = blr.posterior(data, sigma, s), oracle.posterior(data, sigma, s)
    limit = 1e-6 if name == "Filip" else 1e-9
    for mean in post.mean, blr.ridge(data, [post.penalty])[0]:
        assert_allclose((mean - exact.mean) / exact.sd, 0, atol=limit)
    assert_allclose(post.sd, exact.sd, rtol=limit)
    assert_allclose((post.cov - exact.cov) / np.outer(exact.sd, exact.sd), 0, atol=limit)
    assert post.log_evidence == pytest.approx(exact.log_evidence, abs=10 * limit)


@pytest.mark.parametrize(("n", "d"), [(9, 3), (3, 5)])
@pytest.mark.parametrize("intercept", [False, True])
def test_density_draws_and_predictions(n, d, intercept):
    data = random_data(n, d, intercept)
    post, exact = blr.posterior(data, 0.7, 1.3), oracle.posterior(data, 0.7, 1.3)
    draws = post.sample(5000, seed=1)
    density = multivariate_normal(exact.mean, exact.cov)
    assert_allclose(post.log_density(draws[:9]), density.logpdf(draws[:9]))
    distances = 2 * (density.logpdf(exact.mean) - density.logpdf(draws))
    assert kstest(distances, "chi2", args=(len(exact.mean),)).pvalue > 1e-3
    new = random_data(4, d, seed=1).X
    rows = np.column_stack([np.ones(4)] * intercept + [new])
    assert_allclose(post.predict(new).mean, rows @ exact.mean)
    assert_allclose(post.predict(new).function_sd ** 2, np.diag(rows @ exact.cov @ rows.T))


@pytest.mark.parametrize("batch", [1, 3, 12])
@pytest.mark.parametrize("intercept", [False, True])
def test_updates_in_any_order_and_batch_size(batch, intercept):
    data = random_data(12, 5, intercept)
    order = np.random.default_rng(batch).permutation(12).reshape(-1, batch)
    parts = [blr.Dataset(data.X[rows], data.y[rows], intercept=intercept) for rows in order]
    post = blr.posterior(parts.pop(), 2, 3) if intercept else blr.prior(5, 2, 3)
    for part in parts:
        post = post.update(part)
    exact = oracle.posterior(data, 2, 3)
    assert_allclose(post.mean, exact.mean, rtol=1e-11)
    assert_allclose(post.cov, exact.cov, rtol=1e-10)
    assert post.log_evidence == pytest.approx(exact.log_evidence, rel=1e-13)


def test_the_prior_before_any_row():
    prior = blr.prior(2, noise_sd=3, prior_sd=2)
    assert (prior.mean.tolist(), prior.cov.tolist()) == ([0, 0], [[4, 0], [0, 4]])
    assert (prior.log_evidence, prior.effective_dof) == (0, 0)
    assert prior.predict([3, 4]).function_sd.tolist() == [10]


@pytest.mark.parametrize("intercept", [False, True])
def test_new_rows_come_in_original_units_and_are_matched_by_name(intercept):
    data = random_data(20, 2)
    frame = pd.DataFrame(data.X * [1, 100], columns=["a", "b"])
    first, rest = frame[:12], frame[12:][["b", "a"]]
    post = blr.posterior(blr.Dataset(first, data.y[:12], intercept).standardized(), 1, 2)
    scaled = (frame - intercept * first.mean()) / first.std(ddof=0)
    exact = oracle.posterior(blr.Dataset(scaled, data.y, intercept), 1, 2)
    more = blr.Dataset(rest, data.y[12:], intercept)
    for updated in post.update(more), post.update(more.standardized()):
        assert_allclose(updated.mean, exact.mean)
    fitted = intercept * exact.mean[0] + scaled[12:] @ exact.mean[intercept:]
    assert_allclose(updated.predict(rest.assign(other="text")).mean, fitted)
    assert_allclose(updated.predict(rest.iloc[0]).mean, fitted.iloc[0])


def test_rows_of_another_kind_are_refused():
    post = blr.posterior(blr.Dataset(np.eye(2), [1, 2], names=["a", "b"]), 1, 1)
    for call, message in [
        (lambda: post.predict([[1, 2, 3]]), "rows of 2 values"),
        (lambda: post.predict([[1, np.nan]]), "NaN"),
        (lambda: post.predict(pd.DataFrame({"a": [1], "c": [2]})), "lacks 'b'"),
        (lambda: post.predict(pd.Series({"c": 1, "a": 2})), "lacks 'b'"),
        (lambda: post.predict([1, 2]).interval(95), "between 0 and 1"),
        (lambda: post.update(blr.Dataset(np.eye(2), [1, 2], names=["a", "c"])), "'a', 'c'"),
        (lambda: post.update(blr.Dataset(np.eye(3), [1, 2, 3])), "columns"),
        (lambda: post.update(blr.Dataset(np.eye(2), [1, 2], intercept=True)), "intercept"),
        (lambda: post.update((np.eye(2), [1, 2])), "must be a Dataset"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            call()


def test_ridge_matches_lm_ridge(reference):
    table = pd.read_csv(reference / "peers" / "longley_R.csv")
    run = json.loads((reference / "peers" / "longley_lm_ridge.json").read_text())["run_here"]
    data = blr.Dataset(table.iloc[:, 1:], table.iloc[:, 0], intercept=True).standardized()
    found = data.columns.original_weights(blr.ridge(data, run["lambda"]))
    assert_allclose(found, run["coef"], rtol=1e-9)
    gcv = blr.cross_validate(data, run["lambda"], method="gcv")
    slack = 16 - gcv.effective_dof  # MASS divides by n once more and leaves out the intercept
    assert_allclose(gcv.errors * (slack / (slack + 1)) ** 2 / 16, run["GCV"], rtol=1e-9)
    assert blr.cross_validate(data, np.arange(1001) / 1e4, method="gcv").best == 0.0067


@pytest.mark.parametrize("spread", [1, 6])
def test_wide_columns_in_unlike_units(spread):
    base = random_data(5, 9)
    data = blr.Dataset(base.X * np.logspace(-spread, spread, 9), base.y, intercept=True)
    post, exact = blr.posterior(data, 0.1, 2), oracle.posterior(data, 0.1, 2)
    assert_allclose((post.mean - exact.mean) / exact.sd, 0, atol=1e-12)
    assert_allclose(post.sd, exact.sd, rtol=1e-12)
