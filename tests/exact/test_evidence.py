import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import bayes_linreg as blr
from tests import oracle
from tests.problems import random_data


def test_noise_at_a_given_penalty(five, five_with_intercept):
    for data, variance in (five, 604 / 407), (five_with_intercept, 464 / 341):
        post = blr.maximize_evidence(data, penalty=9 / 4)
        assert_allclose([post.noise_sd**2, post.penalty], [variance, 9 / 4], rtol=1e-13)


def test_y_in_millions(five):
    post = blr.maximize_evidence(blr.Dataset(five.X, 1e6 * five.y))
    assert_allclose([post.noise_sd, post.prior_sd], [925134, 1123070], rtol=1e-6)
    assert_allclose(post.mean / 1e6, [0.836046, 1.204769], atol=5e-7)


def test_the_published_diabetes_peak(reference):
    table = pd.read_csv(reference / "peers" / "diabetes_lars.csv")
    post = blr.maximize_evidence(blr.Dataset(table.drop(columns="y"), table.y - table.y.mean()))
    found = [post.noise_sd**-2, post.prior_sd**-2]
    assert_allclose(found, [3.410202026e-4, 1.146225828e-5], rtol=5e-10)
    assert post.log_evidence == pytest.approx(-2405.7708747272, abs=1e-10)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("given", [{}, {"noise_sd": 0.5}, {"prior_sd": 3}, {"prior_sd": 1e-12}])
def test_what_is_free_is_at_a_peak(given, intercept):
    data = random_data(15, 3, intercept)
    post = blr.maximize_evidence(data, **given)
    best = {"noise_sd": post.noise_sd, "prior_sd": post.prior_sd}
    assert best | given == best
    for free in best.keys() - given.keys():
        down, peak, up = (
            oracle.posterior(data, **best | {free: best[free] * step}).log_evidence
            for step in (1 / 1.0001, 1, 1.0001)
        )
        assert abs(up - down) < 0.01 * (2 * peak - up - down)


def test_the_higher_of_two_peaks():
    X, y = np.vstack([np.diag([1e4, 1, 1, 1]), np.zeros((8, 4))]), np.array([30, 9, 9, 9] + [1] * 8)
    post = blr.maximize_evidence(blr.Dataset(X, y), noise_sd=3)
    scan = [
        multivariate_normal(cov=9 * np.eye(12) + s**2 * X @ X.T, allow_singular=True).logpdf(y)
        for s in np.geomspace(1e-4, 10, 200)
    ]
    assert np.sum(np.diff(np.sign(np.diff(scan))) < 0) == 2
    assert post.log_evidence == pytest.approx(max(scan), abs=0.01)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([1, 2, 3], [0.1, 0.2, 0.3], "σ = 0.*noise_sd"),
        ([1, 2, 3], [0, 0, 0], "σ = 0"),
        ([1, -1, 1, -1], [1, 1, 2, 2], "s = 0.*prior_sd"),
        ([[1, 2]], [3], "cannot choose"),
        ([[3, 0, 0], [0, 1, 0]], [3, 0.5], "σ = 0"),
    ],
)
def test_a_peak_on_the_boundary_asks_for_the_value(X, y, message):
    with pytest.raises(blr.InputError, match=message):
        blr.maximize_evidence(blr.Dataset(X, y))


def test_any_two_fix_the_third(five):
    assert blr.maximize_evidence(five, noise_sd=3, penalty=2.25).prior_sd == 2
    assert blr.maximize_evidence(five, prior_sd=2, penalty=2.25).noise_sd == 3
    with pytest.raises(blr.InputError, match="only two"):
        blr.maximize_evidence(five, 3, 2, penalty=1)


@pytest.mark.parametrize("noise_sd", [1e-20, 1e-135])
def test_with_next_to_no_noise_wide_data_give_the_prior_sd_in_closed_form(noise_sd):
    # y is then N(0, s²XXᵀ), so s² = yᵀ(XXᵀ)⁻¹y / n.
    data = random_data(8, 12)
    expected = np.sqrt(data.y @ np.linalg.solve(data.X @ data.X.T, data.y) / 8)
    assert blr.maximize_evidence(data, noise_sd).prior_sd == pytest.approx(expected, rel=1e-9)
