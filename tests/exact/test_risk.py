import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from tests import oracle
from tests.problems import random_data

cases = pytest.mark.parametrize(
    ("n", "d", "intercept"), [(12, 3, False), (12, 3, True), (4, 7, False), (4, 7, True)]
)


def test_five_points(five):
    found = blr.risk(five, [1, 1], noise_sd=3, penalties=[2.25])
    values = [found.variance[0], found.bias_squared[0], found.ml, found.covariance_trace[0]]
    assert_allclose(values, [1.17651080, 0.14835229, 5.35135135, 2.45138645], atol=5e-9)
    assert found.guaranteed_below == 9


@cases
def test_against_the_estimator_as_a_matrix(n, d, intercept):
    data, truth = random_data(n, d, intercept), np.linspace(-1, 2, d + intercept)
    design = np.column_stack([np.ones(n)] * intercept + [data.X])
    found = blr.risk(data, truth, 0.8, [1e-20, 0.5, 40])
    for i, penalty in enumerate(found.penalties):
        fits = [
            oracle.posterior(blr.Dataset(data.X, y, intercept), 0.8, 0.8 / penalty**0.5)
            for y in np.eye(n)
        ]
        A = np.transpose([fit.mean for fit in fits])
        assert_allclose(
            found.bias_squared[i], np.sum((A @ design @ truth - truth) ** 2), atol=1e-20
        )
        assert_allclose(found.variance[i], 0.64 * np.sum(A**2))
        assert_allclose(found.covariance_trace[i], np.trace(fits[0].cov))
    assert found.ml == pytest.approx(found.total[0])
    assert ("not unique" in " ".join(found.notes)) == (d > n)


@cases
def test_simulation_agrees_within_its_error(n, d, intercept):
    truth = np.linspace(-1, 2, d + intercept)
    found = blr.risk(random_data(n, d, intercept), truth, 0.8, [0.1, 3, 50], simulations=20_000)
    run = found.simulation
    assert np.all(np.abs(run.total - found.total) < 4 * run.standard_errors)
    assert abs(run.ml - found.ml) < 4 * run.ml_standard_error
    assert np.all(run.standard_errors < 0.015 * found.total)


@pytest.mark.parametrize("seed", range(40))
def test_the_existence_theorem(seed):
    rng = np.random.default_rng(seed)
    d, intercept, sigma = rng.integers(1, 6), bool(seed % 2), 10 ** rng.uniform(-1, 1)
    X = random_data(d + 3, d, seed=seed).X * 10 ** rng.uniform(-1, 1, d)
    data, truth = blr.Dataset(X, np.zeros(d + 3), intercept), rng.normal(0, 3, d + intercept)
    bound = 2 * sigma**2 / np.sum(truth[intercept:] ** 2)
    found = blr.risk(data, truth, sigma, bound * np.array([0.01, 0.5, 0.999]))
    assert np.all(found.total < found.ml)
    assert found.beats_ml_below >= found.guaranteed_below == pytest.approx(bound)
    if np.isfinite(found.beats_ml_below):
        around = blr.risk(data, truth, sigma, found.beats_ml_below * np.array([0.99, 1.01]))
        assert around.total[0] < found.ml < around.total[1]


def test_the_trace_is_the_risk_averaged_over_the_prior(five):
    # The risk is quadratic in w, so ±s√d along each axis averages as the prior does.
    risks = [blr.risk(five, w, 3, 2.25) for w in 2 * np.sqrt(2) * np.eye(2)]
    assert_allclose(np.mean([r.total for r in risks]), risks[0].covariance_trace)


def test_true_weights_of_the_wrong_length(five_with_intercept):
    with pytest.raises(blr.InputError, match="'intercept', 'x1'"):
        blr.risk(five_with_intercept, [1], 1)
