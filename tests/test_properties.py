"""What must hold for any data, tried on data that Hypothesis makes up."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import ortho_group

import bayes_linreg as blr
from bayes_linreg.checks import rounding
from bayes_linreg.priors import Exponential, HalfNormal, InverseGamma
from tests import oracle
from tests.checks.judging import judged
from tests.problems import random_data

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
seeds = st.integers(0, 10**6)
sds = st.floats(-1.5, 1.5).map(lambda power: 10**power)
datasets = st.builds(random_data, st.integers(1, 12), st.integers(1, 7), st.booleans(), seeds)


def assert_same(found, mean, cov, log_evidence):
    sd = np.sqrt(np.diag(cov))
    assert_allclose((found.mean - mean) / sd, 0, atol=1e-8)
    assert_allclose((found.cov - cov) / sd / sd[:, None], 0, atol=1e-8)
    assert found.log_evidence == pytest.approx(log_evidence, rel=1e-9, abs=1e-9)


@seeded
@given(datasets, sds, sds, st.data())
def test_the_order_of_rows_and_columns(data, sigma, s, draw):
    rows, columns = (draw.draw(st.permutations(range(size))) for size in data.X.shape)
    shuffled = blr.Dataset(data.X[np.ix_(rows, columns)], data.y[rows], data.intercept)
    order = [0] * data.intercept + [j + data.intercept for j in columns]
    post = blr.posterior(data, sigma, s)
    moved = post.mean[order], post.cov[np.ix_(order, order)], post.log_evidence
    assert_same(blr.posterior(shuffled, sigma, s), *moved)
    ml = blr.maximum_likelihood(data).weights
    assert_allclose(blr.maximum_likelihood(shuffled).weights, ml[order], rtol=1e-8, atol=1e-10)


@seeded
@given(datasets, sds, sds, st.integers(-60, 60), st.integers(-60, 60))
def test_units(data, sigma, s, x_power, y_power):
    a, b = 10.0**x_power, 10.0**y_power
    scaled = blr.Dataset(a * data.X, b * data.y, data.intercept)
    unit = np.array([b] * data.intercept + [b / a] * data.X.shape[1])
    post = blr.posterior(data, sigma, s)
    evidence = post.log_evidence - (data.n_rows - data.intercept) * np.log(b)
    moved = unit * post.mean, np.outer(unit, unit) * post.cov, evidence
    assert_same(blr.posterior(scaled, b * sigma, b / a * s), *moved)
    assert blr.maximum_likelihood(scaled).rank == blr.maximum_likelihood(data).rank


@seeded
@given(datasets, sds, sds, seeds)
def test_rotating_the_columns_rotates_the_posterior(data, sigma, s, seed):
    Q, turn = ortho_group.rvs(data.X.shape[1], random_state=seed), np.eye(len(data.names))
    turn[data.intercept :, data.intercept :] = Q
    post, rotated = blr.posterior(data, sigma, s), blr.Dataset(data.X @ Q, data.y, data.intercept)
    moved = post.mean @ turn, turn.T @ post.cov @ turn, post.log_evidence
    assert_same(blr.posterior(rotated, sigma, s), *moved)


@seeded
@given(datasets, sds, sds, st.lists(st.integers(0, 12), max_size=5).map(sorted))
def test_any_split_into_blocks(data, sigma, s, cuts):
    pairs = zip(np.split(data.X, cuts), np.split(data.y, cuts), strict=True)
    exact, merged = oracle.posterior(data, sigma, s), blr.Dataset.from_blocks(pairs, data.intercept)
    assert_same(blr.posterior(merged, sigma, s), exact.mean, exact.cov, exact.log_evidence)
    assert blr.maximum_likelihood(merged).rank == min(data.n_rows, len(data.names))


@seeded
@given(datasets, st.booleans())
def test_the_limits_of_the_penalty(data, duplicate):
    data = blr.Dataset(np.hstack([data.X] + [data.X[:, :1]] * duplicate), data.y, data.intercept)
    X, y = data.X - data.intercept * data.X.mean(0), data.y - data.intercept * data.y.mean()
    ends = np.linalg.pinv(X, rcond=1e-10) @ y, X.T @ y
    for small, large in blr.ridge(data, [1e-40, 1e40]), [blr.ridge(data, p) for p in (1e-40, 1e40)]:
        assert_allclose(small[data.intercept :], ends[0], rtol=1e-8, atol=1e-10)
        assert_allclose(1e40 * large[data.intercept :], ends[1], rtol=1e-8, atol=1e-10)


def conditioned(digits, seed, intercept):
    """15 × 4, with singular values from 1 down to 10^−digits."""
    rng = np.random.default_rng(seed)
    U, V = ortho_group.rvs(15, random_state=rng)[:, :4], ortho_group.rvs(4, random_state=rng)
    X = U * np.logspace(0, -digits, 4) @ V
    return blr.Dataset(X, X @ rng.normal(size=4) + 0.01 * rng.normal(size=15), intercept)


@settings(seeded, max_examples=150)
@given(st.floats(0, 14), st.floats(0, 16), seeds, st.booleans())
def test_the_rounding_bound_holds_at_any_condition_number(digits, prior_power, seed, intercept):
    data, s = conditioned(digits, seed, intercept), 10**prior_power
    post, exact = blr.posterior(data, 0.01, s), oracle.posterior(data, 0.01, s)
    bound = rounding.rounding_of(post).mean
    assert np.max(np.abs(post.mean - exact.mean) / exact.sd) <= bound
    if bound <= rounding.HOPELESS:
        assert_allclose(post.sd, exact.sd, rtol=bound)
        assert abs(post.log_evidence - exact.log_evidence) <= rounding.rounding_of(post).at_peak
    assert bound < 1e-9 * 10**digits


@pytest.mark.parametrize("digits", range(0, 15, 2))
@pytest.mark.pymc
def test_ill_conditioning_never_makes_a_wrong_pass_or_fail(digits):
    data, s = conditioned(digits, seed=digits, intercept=digits % 4 == 0), 0.01 * 10.0**digits
    exact = blr.fit(data, 0.01, s)
    verdicts = [judged(exact, blr.build_model(data, 0.01, k * s)).verdict for k in (1, 1.5)]
    assert verdicts in (["pass", "fail"], ["inconclusive"] * 2)
    assert digits > 8 or verdicts[0] == "pass"
    assert digits < 14 or verdicts[0] == "inconclusive"


@settings(seeded, max_examples=40)
@given(seeds, st.booleans(), st.booleans(), st.integers(1, 8), st.integers(0, 4))
def test_updating_equals_fitting_all_the_rows_under_any_prior(seed, intercept, scaled, split, kind):
    base, v = random_data(9, 3, intercept, seed), np.random.default_rng(seed).uniform(0.2, 5, 9)
    arguments = [
        {"noise_sd": 2, "prior_sd": [1, 5, 0.1], "prior_mean": [1, 2, 3]},
        {"noise_sd": 2, "prior_cov": np.eye(len(base.names)) + 1},
        {"noise_sd": InverseGamma(2, 1, on="variance"), "penalty": 3},
        {"noise_sd": InverseGamma(3, 2, on="sd"), "prior_sd": 1},
        {"noise_sd": Exponential(1), "prior_sd": HalfNormal(2)},
    ][kind]
    first, rest = (
        blr.Dataset(base.X[rows], base.y[rows], intercept, row_weights=v[rows])
        for rows in (slice(split), slice(split, None))
    )
    first = first.standardized() if scaled else first
    whole = blr.Dataset(first.columns.scaled(base.X), base.y, intercept, row_weights=v)
    post, updated = (
        blr.posterior(whole, **arguments),
        blr.posterior(first, **arguments).update(rest),
    )
    assert_same(pickle.loads(pickle.dumps(updated)), post.mean, post.cov, post.log_evidence)
    assert_allclose(updated.predict(base.X[:1]).sd, post.predict(whole.X).sd[0])
