import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from tests import oracle
from tests.checks.judging import briefly, diagnosed, judged
from tests.problems import SMALL, by_hand, hard, random_data


def failed(report):
    return {check.name for check in report.checks if check.status == "fail"}


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", ["diabetes", "Longley", "millions"])
def test_a_plain_model_passes_where_find_map_stops_early(name, intercept, request):
    data, sigma, s = hard(name, intercept, request)
    report = judged(blr.fit(data, sigma, s), by_hand(data, sigma, s))
    exact = oracle.posterior(data, sigma, s)
    assert report.verdict == "pass", report
    assert_allclose((report.mode.weights - exact.mean) / exact.sd, 0, atol=1e-6)


def test_a_plain_model_on_filip_is_inconclusive(request):
    data, sigma, s = hard("Filip", False, request)
    report = judged(blr.fit(data, sigma, s), by_hand(data, sigma, s))
    assert (report.verdict, report.checks[0].status) == ("inconclusive", "inconclusive")


def as_mean_plus_noise(mean):
    def dist(mean, size):
        return mean + pm.Normal.dist(0, 3.0, size=size)

    pm.CustomDist("y", mean, dist=dist, observed=SMALL.y)


def with_data_and_dims():
    with pm.Model(coords={"column": list("abc")}) as model:
        X, y = pm.Data("X", SMALL.X), pm.Data("target", SMALL.y)
        mean = pm.Flat("intercept") + X @ pm.Normal("w", 0, 2, dims="column")
        pm.Normal("obs", pm.Deterministic("mean", mean), tau=1 / 9, observed=y)
    return model


@pytest.mark.pymc
@pytest.mark.parametrize(
    "build",
    [
        with_data_and_dims,
        lambda: blr.build_model(SMALL, 3, 2, compress=True),
        lambda: by_hand(prior=lambda: pm.MvNormal("w", np.zeros(3), cov=4 * np.eye(3))),
        lambda: by_hand(likelihood=as_mean_plus_noise),
    ],
)
def test_other_right_forms_pass(build):
    report = judged(blr.fit(SMALL, 3, 2), build())
    assert report.verdict == "pass", report


@pytest.mark.parametrize(
    ("build", "checks", "words"),
    [
        (lambda: by_hand(s=4), {"MAP = ridge"}, "sd 4 where 2 was meant: that is its square"),
        (lambda: by_hand(s=2.02), {"MAP = ridge"}, "prior has sd 2.02 where 2 was meant."),
        (lambda: by_hand(sigma=3.06, s=2.04), set(), "likelihood has sd 3.06 where 3 was meant."),
        (
            lambda: by_hand(blr.Dataset(SMALL.X[1:], SMALL.y[1:], True)),
            {"MAP = ridge"},
            "11 values",
        ),
        (lambda: blr.build_model(SMALL, 3, 2.02), {"MAP = ridge"}, "prior has sd 2.02"),
        (lambda: by_hand(prior=lambda: pm.Laplace("w", 0, 2, shape=3)), None, "Laplace"),
        (lambda: by_hand(prior=lambda: pm.HalfNormal("w", 2, shape=3)), None, "rules out"),
    ],
)
def test_a_wrong_model_fails_and_is_told_why(build, checks, words):
    report = judged(blr.fit(SMALL, 3, 2), build())
    assert report.verdict == "fail"
    assert checks is None or failed(report) == checks | {"Bayes' rule", "evidence"}
    assert words in " ".join(report.diagnosis)


@pytest.mark.pymc
def test_the_draws_alone_catch_the_right_map_with_the_wrong_spread():
    report = blr.check(SMALL, 3, 2, model=by_hand(sigma=4.5, s=3), draws=1000, chains=2)
    found = {check.name for check in report.checks if check.status == "fail"}
    assert found == {"Bayes' rule", "evidence", "draws: spreads"}
    assert "likelihood has sd 4.5 where 3 was meant" in report.summary


def test_a_faint_prior_one_percent_off_still_fails():
    data = random_data(20_000, 2)
    assert judged(blr.fit(data, 2, 30), by_hand(data, 2, 30.3)).verdict == "fail"


def observing(y):
    return lambda mean: pm.Normal("y", mean, 3, observed=y)


def normal_prior(**parameters):
    return lambda: pm.Normal("w", shape=3, **parameters)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sigma": 9}, "likelihood has sd 9 where 3 was meant: that is its square"),
        ({"prior": normal_prior(tau=2.0)}, "giving the sd to `tau`"),
        ({"prior": normal_prior(tau=4.0)}, "its reciprocal"),
        ({"s": 0.25}, "not a precision"),
        ({"s": 3}, "that is the noise's sd"),
        ({"prior": normal_prior(mu=0.5, sigma=2)}, "has mean 0.5"),
        ({"prior": normal_prior(sigma=[1, 2, 2])}, "from 1 to 2"),
        ({"prior": lambda: pm.Flat("w", shape=3)}, "flat"),
        ({"prior": lambda: pm.StudentT("w", nu=30, sigma=2, shape=3)}, "not a quadratic"),
        ({"prior": lambda: pm.MvNormal("w", np.zeros(3), cov=2 * np.eye(3))}, "square root"),
        ({"prior": lambda: pm.MvNormal("w", np.zeros(3), cov=3 * np.eye(3) + 1)}, "correlates"),
        ({"intercept": lambda: pm.Normal("intercept", 0, 100)}, "intercept has a prior"),
        ({"intercept": lambda: 0 * pm.Flat("intercept")}, "without the intercept"),
        ({"likelihood": lambda m: pm.StudentT("y", 9, mu=m, observed=SMALL.y)}, "not Gaussian"),
        ({"likelihood": lambda mean: None}, "does not depend on w"),
        ({"likelihood": observing(SMALL.y[:, None] + np.zeros(12))}, "broadcast"),
        ({"likelihood": observing(SMALL.y[::-1])}, "in row 0"),
        ({"data": SMALL.standardized()}, "its columns are standardised"),
        ({"data": blr.Dataset(SMALL.X[:, ::-1], SMALL.y, True)}, "No single noise sd"),
        ({"sigma": np.linspace(2, 4, 12)}, "No single noise sd"),
        (
            {
                "data": blr.Dataset(
                    (SMALL.X - SMALL.X.mean(0)) / SMALL.X.std(0, ddof=1), SMALL.y, True
                )
            },
            "ddof=1",
        ),
    ],
)
def test_each_slip_gets_one_explanation(options, words):
    (found,) = diagnosed(blr.fit(SMALL, 3, 2), by_hand(**options))
    assert words in found


@pytest.mark.pymc
def test_a_column_shaped_y_is_caught(five):
    with pm.Model() as model:
        pm.Normal("y", five.X @ pm.Normal("w", 0, 2, shape=2), 3, observed=five.y[:, None])
    with pytest.raises(blr.InputError, match="broadcast"):  # PyMC has no density for that one
        blr.check(five, 3, 2, model=model)
    with pm.Model() as model:
        noise = pm.Normal.dist(five.X @ pm.Normal("w", 0, 2, shape=2), 3)
        pm.Potential("y", pm.logp(noise, five.y[:, None]))
    report = briefly(five, 3, 2, model=model)
    assert_allclose(report.map, [2.92014, 0.18957], atol=5e-6)
    assert "broadcast" in report.summary


@pytest.mark.pymc
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: "model", "must be a pm.Model"),
        (lambda: by_hand(likelihood=lambda m: observing(SMALL.y)(m * pm.Flat("k"))), "'k' free"),
        (lambda: by_hand(blr.Dataset(SMALL.X, SMALL.y)), "the model has none"),
        (lambda: by_hand(random_data(12, 2, True)), "must hold 4"),
    ],
)
def test_a_model_of_other_unknowns_is_refused(build, message):
    with pytest.raises(blr.InputError, match=message):
        blr.check(SMALL, 3, 2, model=build())


@pytest.mark.pymc
@pytest.mark.parametrize(
    ("potentials", "words"),
    [
        (lambda w, b, r: [-(w @ w) / 8, -(r @ r) / 18], "look at the constants"),
        (lambda w, b, r: [-(w @ w) / 32, -(r @ r) / 18], "prior has sd 4 where 2"),
        (lambda w, b, r: [-(w @ w) / 8, -(r @ r) / 6], "likelihood has sd 1.73"),
        (lambda w, b, r: [-(w @ w) / 8, -(r @ r) / 18, -(b**2)], "intercept has a prior"),
        (lambda w, b, r: [-(w @ w) / 8 - (r @ r) / 18], "Write the prior and the likelihood apart"),
    ],
)
def test_the_maths_written_as_potentials(potentials, words):
    with pm.Model() as model:
        w, b = pm.Flat("w", shape=3), pm.Flat("intercept")
        for k, term in enumerate(potentials(w, b, SMALL.y - b - SMALL.X @ w)):
            pm.Potential(f"term {k}", term)
    (found,) = diagnosed(blr.fit(SMALL, 3, 2), model)
    assert words in found


def test_rounding_in_a_large_y_is_not_blamed_on_the_likelihood():
    data = blr.Dataset(SMALL.X, SMALL.y + 1e9, intercept=True)
    (found,) = diagnosed(blr.fit(data, 3, 2), by_hand(data, s=5))
    assert "prior has sd 5" in found
