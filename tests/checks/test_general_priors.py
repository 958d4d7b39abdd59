"""The PyMC route beyond ridge: any Gaussian prior, weighted rows and unknown scales."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from bayes_linreg import priors
from tests.checks.judging import briefly, diagnosed, judged
from tests.problems import SMALL, by_hand, statuses

X, Y, V = SMALL.X, SMALL.y, np.linspace(0.5, 3, 12)
WEIGHTED = blr.Dataset(X, Y, True, row_weights=V)
DIFFERENCES, COV = np.diff(np.eye(3), axis=0), 3 * np.eye(3) + 1
VARIANCE = priors.InverseGamma(2, 3, on="variance")


@pytest.mark.pymc
@pytest.mark.parametrize(
    ("noise_sd", "options", "compress"),
    [
        (3, {"prior_sd": [1, np.inf, 2], "prior_mean": [1, 0, 2]}, False),
        (3, {"prior_cov": 3 * np.eye(4) + 1, "prior_mean": [1, 2, 3, 4]}, True),
        (priors.Jeffreys(), {"penalty": DIFFERENCES.T @ DIFFERENCES}, True),
        (VARIANCE, {"penalty": COV}, False),
        (priors.Gamma(2, 3, on="precision"), {"prior_sd": np.inf}, True),
        (priors.Uniform(4, 9), {"prior_sd": [5, 1, 2, 3]}, False),  # the mode is on the bound
        (priors.HalfStudentT(3, 2), {"prior_sd": priors.LogNormal(0, 1), "prior_mean": 1}, True),
        (priors.HalfFlat(), {"prior": "weak"}, False),
    ],
)
def test_our_model_has_the_exact_mode_and_density(noise_sd, options, compress):
    found = judged(blr.fit(WEIGHTED, noise_sd, **options), compress=compress)
    assert found.verdict == "pass", found.checks
    assert {"Bayes' rule", "evidence"} <= found.statuses.keys()


def test_the_joint_mode_by_brute_force(five):
    mode = judged(blr.fit(five, priors.HalfNormal(2), 2)).mode
    assert_allclose(
        [*mode.weights, mode.scales["noise_sd"]], [0.968753, 1.184237, 0.731584], atol=1e-6
    )


@pytest.mark.pymc
def test_nuts_on_a_hierarchy_with_collinear_columns(tmp_path):
    data = blr.example("collinear")
    report = blr.check(data, priors.HalfNormal(2), priors.HalfNormal(2), draws=600, chains=2)
    assert report.verdict == statuses(report)["draws: scales"] == "pass", report
    assert report.map is report.exact_map is None
    assert "MAP = ridge" not in statuses(report)
    assert list(report.scale_samples) == ["noise_sd", "prior_sd", "penalty"]
    report.draws.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    stored = blr.check_draws(az.from_netcdf(tmp_path / "draws.nc"), report.posterior)
    assert (stored.verdict, list(stored.scale_samples)) == ("pass", list(report.scale_samples))


def test_nuts_with_the_weak_prior_on_raw_diabetes():
    report = blr.check(blr.example("diabetes"), prior="weak", draws=400, chains=2)
    assert report.verdict == statuses(report)["MAP: scales"] == "pass", report


def with_noise(noise, prior=lambda: pm.Normal("beta", 0, 2, shape=3)):
    """A model under names of its own. `noise` declares the likelihood's sd."""
    with pm.Model() as model:
        pm.Normal("obs", X @ prior() + pm.Flat("alpha"), noise(), observed=Y)
    return model


def in_logs(jacobian):
    log_sigma = pm.Flat("log_sigma")
    density = pm.logp(pm.HalfNormal.dist(2), pm.math.exp(log_sigma))
    pm.Potential("prior", density + log_sigma if jacobian else density)
    return pm.math.exp(log_sigma)


def non_centred():
    return pm.Deterministic("beta", pm.HalfNormal("tau", 1) * pm.Normal("z", shape=3))


def centred():
    return pm.Normal("beta", 0, pm.HalfNormal("tau", 1), shape=3)


HALF_NORMAL, HIERARCHY = (SMALL, priors.HalfNormal(2), 2), (SMALL, 3, priors.HalfNormal(1))


@pytest.mark.pymc
@pytest.mark.parametrize(
    ("meant", "build"),
    [
        ((SMALL, VARIANCE, 2), lambda: with_noise(lambda: pm.Gamma("tau", 2, 3) ** -0.5)),
        (HALF_NORMAL, lambda: with_noise(lambda: in_logs(jacobian=True))),
        ((WEIGHTED, *HALF_NORMAL[1:]), lambda: with_noise(lambda: pm.HalfNormal("s", 2) / V**0.5)),
        (HIERARCHY, lambda: with_noise(lambda: 3, non_centred)),
        (HIERARCHY, lambda: with_noise(lambda: 3, centred)),
    ],
)
def test_the_same_model_in_other_variables_passes(meant, build):
    found = judged(blr.fit(*meant), build())
    assert found.verdict == "pass", (found.checks, found.diagnosis)


@pytest.mark.parametrize(
    ("meant", "noise", "words"),
    [
        (HALF_NORMAL, lambda: pm.HalfNormal("sigma", 2.1), "is not HalfNormal(2)"),
        ((SMALL, VARIANCE, 2), lambda: pm.InverseGamma("sigma2", 2, 3), "is on the sd"),
        (HALF_NORMAL, lambda: in_logs(jacobian=False), "Jacobian"),
        (HALF_NORMAL, lambda: pm.HalfNormal("noise_sd", 2) ** 2, "At noise_sd = "),
        (
            (WEIGHTED, *HALF_NORMAL[1:]),
            lambda: pm.HalfNormal("sigma", 2),
            "ignores the row weights",
        ),
        ((WEIGHTED, 3, 2), lambda: 3 / V, "not σ/v"),
    ],
)
def test_planted_mistakes_fail_and_are_named(meant, noise, words):
    found = judged(blr.fit(*meant), with_noise(noise))
    assert found.verdict == "fail"
    (said,) = found.diagnosis
    assert words in said


@pytest.mark.parametrize(
    ("meant", "prior", "words"),
    [
        ({"prior_cov": COV}, lambda: pm.MvNormal("w", np.zeros(3), tau=COV), "for the precision"),
        ({"prior_cov": COV}, lambda: pm.Normal("w", 0, 2, shape=3), "are independent"),
        ({"prior_sd": [2, 3, 4]}, lambda: pm.Normal("w", 0, [4, 9, 16]), "'x3' has sd 16 where 4"),
        ({"prior_sd": 2, "prior_mean": 1}, lambda: pm.Normal("w", 0, 2, shape=3), "mean 0 where 1"),
    ],
)
def test_mistakes_in_a_general_prior_are_named(meant, prior, words):
    (said,) = judged(blr.fit(SMALL, 3, **meant), by_hand(prior=prior)).diagnosis
    assert words in said


@pytest.mark.pymc
def test_mistakes_are_named_with_both_scales_unknown():
    def with_a_variance():
        return pm.Normal("w", 0, pm.HalfNormal("prior_sd", 2) ** 2, shape=3)

    exact = blr.fit(SMALL, priors.HalfNormal(2), priors.HalfNormal(2))
    model = with_noise(lambda: pm.HalfNormal("noise_sd", 1), with_a_variance)
    in_prior, in_hyperprior = diagnosed(exact, model)
    assert in_prior.startswith("At prior_sd = ")
    assert "that is its square" in in_prior
    assert in_hyperprior == "Your prior on noise_sd is not HalfNormal(2)."


def scalars(likelihood):
    with pm.Model() as model:
        c, a, b = (pm.Normal(name, 0, 2) for name in "cab")
        likelihood(a * X[:, 0] + b * X[:, 1] + c * X[:, 2] + pm.Flat("k"))
    return model


def test_scalars_under_other_forms_of_the_likelihood():
    def in_two_groups(mean):
        for k in 0, 1:
            pm.Normal(f"y{k}", mean[k::2], 3, observed=Y[k::2])

    exact = blr.fit(SMALL, 3, 2)
    for likelihood in (
        in_two_groups,
        lambda mean: pm.MvNormal("y", mean, 9 * np.eye(12), observed=Y),
    ):
        assert judged(exact, scalars(likelihood)).verdict == "pass"
    with pytest.raises(blr.InputError, match="Cannot tell which columns"):
        judged(exact, scalars(lambda mean: pm.Potential("y", -((Y - mean) ** 2) / 18)))


@pytest.mark.pymc
def test_scalars_are_matched_to_their_columns():
    with pm.Model() as model:
        c, a, b = (pm.Normal(name, 0, 2) for name in "cab")
        pm.Normal("y", a * X[:, 0] + b * X[:, 1] + c * X[:, 2] + pm.Flat("k"), 3, observed=Y)
    report = briefly(SMALL, model=model)
    assert statuses(report)["MAP = ridge"] == statuses(report)["evidence"] == "pass"
    assert "intercept = k, x1 = a, x2 = b, x3 = c" in repr(report)
    assert_allclose(report.samples[..., 3], report.draws["posterior"]["c"])
    # Neither sd was given, so both are the model's own.
    assert_allclose([report.noise_sd, report.prior_sd], [3, 2], rtol=1e-7)


@pytest.mark.parametrize(
    ("arguments", "build", "words"),
    [
        ((SMALL,), lambda: by_hand(s=[1, 2, 3]), "Give the prior_sd that you meant"),
        ((SMALL,), lambda: with_noise(lambda: pm.HalfNormal("sigma")), "check_model"),
        (HALF_NORMAL, by_hand, "no free variable for it"),
    ],
)
def test_a_model_that_leaves_the_question_open_is_refused(arguments, build, words):
    with pytest.raises(blr.InputError, match=words):
        blr.check(*arguments, model=build())
