import numpy as np
import pytest

import bayes_linreg as blr
from bayes_linreg.checks.monte_carlo import DrawTests, Health
from bayes_linreg.checks.scores import Scores
from bayes_linreg.inference.candidate import Draws
from tests import oracle

RNG = np.random.default_rng(0)
DATA = blr.Dataset(RNG.normal(size=(30, 1)) + 0.06 * RNG.normal(size=(30, 2)), np.ones(30))
POST, EXACT = blr.posterior(DATA, 1, 5), oracle.posterior(DATA, 1, 5)


def draws(mean=EXACT.mean, cov=EXACT.cov, seed=0):
    return np.random.default_rng(seed).multivariate_normal(mean, cov, (4, 1000))


def failed(samples):
    checks = DrawTests(Scores.of(POST, Draws(samples, {})), Health(1, 4000, 0)).moment_checks()
    return {check.name for check in checks if check.status == "fail"}


def test_exact_draws_raise_no_alarm():
    assert not any(failed(draws(seed=seed)) for seed in range(300))


def test_each_check_catches_its_own_kind_of_error():
    assert failed(draws(mean=EXACT.mean + 0.15 * EXACT.cov[0] / EXACT.sd[0])) == {"draws: means"}
    assert failed(draws(cov=1.25 * EXACT.cov)) == {"draws: spreads"}
    assert "draws: correlations" in failed(draws(cov=np.diag(EXACT.sd**2)))


def test_a_shift_across_a_narrow_ridge_shows_though_no_one_weight_does():
    assert "draws: means" in failed(draws(mean=EXACT.mean + 0.02 * EXACT.sd))


@pytest.mark.pymc
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("unit", [1, 1e-100, 1e100])
def test_health(unit):
    good = unit * draws()
    apart = good + unit * EXACT.sd * np.arange(4)[:, None, None]
    sticky = np.repeat(good[:, :25], 40, axis=1)
    assert Health.of(Draws(good, {}, 0)).good
    assert Health.of(Draws(apart, {}, 0)).rhat > 1.05
    assert Health.of(Draws(sticky, {}, 0)).effective < 200
    assert [check.status for check in Health.of(Draws(good, {}, 1)).checks()] == [
        "pass",
        "pass",
        "inconclusive",
    ]
    assert not Health.of(Draws(0 * good, {}, 0)).good
