"""The conjugate model and the mixtures, against brute force and published answers."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import bayes_linreg as blr
from bayes_linreg import priors as P
from bayes_linreg.cli.options import prior_value
from tests import oracle
from tests.problems import hard, random_data

inf = np.inf
# arguments; mean; sd; E σ; log evidence; the slope's interval; that of a new y at x = 4
CASES = {
    "conjugate": (
        {"noise_sd": P.InverseGamma(2, 3, on="variance"), "penalty": 2.25},
        [24 / 37, 492 / 407, 0.66643127, 0.27939099, 1.33619746, -10.29011332],
        [0.6514504, 1.7662400, 2.228535, 8.739524],
    ),
    "half-normal": (
        {"noise_sd": P.HalfNormal(2), "prior_sd": 2},
        [0.89094124, 1.19498805, 0.84776390, 0.32245259, 1.28307831, -10.86472922],
        [0.5449787, 1.8609760, 2.217101, 9.032964],
    ),
    "half-Cauchy": (
        {"noise_sd": P.HalfCauchy(10), "prior_sd": 20},
        [1.00913912, 1.17651490, 1.60067951, 0.57920353, 1.77417759, -16.56149913],
        [0.0586367, 2.2972974, 0.551051, 10.875934],
    ),
    "both": (
        {"noise_sd": P.HalfNormal(2), "prior_sd": P.HalfNormal(2)},
        [0.80137188, 1.18920160, 0.76555342, 0.30369908, 1.28111369, -11.11309565],
        [0.5610671, 1.7964933, 1.953018, 8.835464],
    ),
}


@pytest.mark.parametrize("unit", [1, 1e-90, 1e90])
def test_units(five, unit):
    data, (_, moments, _) = blr.Dataset(five.X, unit * five.y), CASES["both"]
    post = blr.posterior(data, P.HalfNormal(2 * unit), P.HalfNormal(2 * unit))
    assert_allclose(np.append(post.mean, post.sd) / unit, moments[:4], atol=1e-7)
    assert_allclose(post.predict([[1, 4]]).interval()[1] / unit, 8.835464, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_five_points(five, name):
    arguments, moments, intervals = CASES[name]
    post = blr.posterior(five, **arguments)
    assert isinstance(post, blr.Posterior)
    found = [*post.mean, *post.sd, post.scales["noise_sd"].mean, post.log_evidence]
    assert_allclose(found, moments, atol=1e-7)
    assert_allclose(post.marginal("x2").interval(), intervals[:2], atol=2e-7)
    assert_allclose(np.array(post.interval())[:, 1], intervals[:2], atol=2e-7)
    assert_allclose(np.ravel(post.predict([[1, 4]]).interval()), intervals[2:], atol=1e-6)
    assert post.error < 1e-6
    halves = blr.posterior(five.subset(np.arange(3)), **arguments).update(
        five.subset(np.arange(3, 5))
    )
    assert_allclose([*halves.mean, *halves.sd], moments[:4], atol=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_draws_and_densities(five, name):
    arguments = CASES[name][0]
    post = blr.posterior(five, **arguments)
    tree = post.to_datatree(draws=5000)["posterior"]
    w = tree["w"].values.reshape(-1, 2)
    scales = {key: tree[key].values.ravel() for key in post.scales}
    assert stats.kstest(w[:, 1], post.marginal("x2").cdf).pvalue > 1e-3
    for key, values in scales.items():
        assert stats.kstest(values, post.scales[key].cdf).pvalue > 1e-3
    assert stats.kstest(post.whiten(w, scales).ravel(), "norm").pvalue > 1e-3
    assert_allclose(np.cov(post.whiten(w).T), np.eye(2), atol=0.2)

    def log_joint(w, sigma, s):
        noise, prior_sd = arguments["noise_sd"], arguments.get("prior_sd")
        total = (
            stats.norm.logpdf(five.y, five.X @ w, sigma).sum() + stats.norm.logpdf(w, 0, s).sum()
        )
        total += noise.logpdf(sigma**noise.power)
        return total + (prior_sd.logpdf(s) if name == "both" else 0)

    sigma, s = 1.7, {"conjugate": 1.7 / 1.5, "both": 0.8}.get(name) or arguments["prior_sd"]
    for point in np.array([[1.0, 1], [30, -20]]):
        found = post.log_density(point, {"noise_sd": sigma, "prior_sd": s}) + post.log_evidence
        assert found == pytest.approx(log_joint(point, sigma, s), rel=1e-9)
        if name.startswith("half"):
            t = np.linspace(-4, 12, 400)
            logs = [log_joint(point, value, s) for value in np.exp(t)]
            expected = np.log(integrate.trapezoid(np.exp(logs + t), t)) - post.log_evidence
            assert post.log_density(point) == pytest.approx(expected, abs=1e-6)


def test_the_conjugate_density_is_student_t(five):
    post = blr.posterior(five, **CASES["conjugate"][0])
    t = stats.multivariate_t(post.mean, post.cov * 7 / 9, df=9)
    assert_allclose(post.log_density([[0, 0], [3, 1]]), t.logpdf([[0, 0], [3, 1]]))
    same = blr.posterior(five, P.Gamma(2, 3, on="precision"), penalty=2.25)
    assert_allclose([*same.sd, same.log_evidence], [*post.sd, post.log_evidence])


def test_jeffreys_and_flat_weights_give_least_squares(five):
    post = blr.posterior(five, P.Jeffreys(), inf)
    assert_allclose(post.interval(), blr.maximum_likelihood(five).interval())
    assert_allclose(post.marginal("x2").interval(), [0.3846296, 1.9667217], atol=1e-7)
    assert_allclose(np.ravel(post.predict([[1, 4]]).interval()), [2.091188, 9.341245], atol=1e-6)
    assert post.scales["noise_sd"].mean == pytest.approx(1.32151538, abs=1e-8)


def test_modes(five):
    mode = blr.posterior(five, P.HalfNormal(2), 2).mode
    assert_allclose(
        [*mode.weights, mode.scales["noise_sd"]], [0.968753, 1.184237, 0.731584], atol=1e-6
    )
    # With flat weights and a flat σ the mode is ML's, σ² = RSS/n, unless a bound is in the way.
    rms = np.sqrt(np.mean((five.y - five.X @ [75 / 74, 87 / 74]) ** 2))
    for prior, sigma in [
        (P.HalfFlat(), rms),
        (P.HalfFlat(on="precision"), rms),
        (P.Uniform(0, 9), rms),
        (P.Uniform(0, 81, on="variance"), rms),
        (P.Uniform(2, 9), 2),
        (P.Uniform(0.01, 0.25, on="variance"), 0.5),
    ]:
        assert blr.posterior(five, prior, inf).mode.scales["noise_sd"] == pytest.approx(sigma, 1e-8)
    both = blr.fit(five, P.HalfNormal(2), P.HalfNormal(2))
    assert both.exact_map is None
    assert "no MAP" in repr(both)
    assert both.posterior.scales["prior_sd"].mean == pytest.approx(1.59890872, abs=1e-7)
    assert "σ → 0" in blr.posterior(blr.example("wide"), P.HalfNormal(1), 1).why_no_mode


def test_two_peaks():
    data = blr.Dataset(np.ones(12), [8.7, 8.9, 9.1, 9.3] * 3)
    post = blr.posterior(data, P.HalfCauchy(1), 1)
    sigma = post.scales["noise_sd"]
    found = [*post.mean, *post.sd, sigma.mean, post.log_evidence]
    assert_allclose(found, [6.71657739, 3.34947530, 2.48188697, -44.15625824], atol=1e-7)
    assert sigma.cdf(1.5) == pytest.approx(0.685, abs=5e-4)
    assert "two peaks" in post.warnings[0]


def test_a_g_prior():
    """The oxygen-uptake data of Hoff, A First Course in Bayesian Statistical Methods, chapter 9."""
    y = [-0.87, -10.74, -3.27, -1.97, 7.5, -7.25, 17.05, 4.96, 10.4, 11.05, 0.26, 2.51]
    age, group = np.array([23, 22, 22, 25, 27, 20, 31, 23, 27, 28, 22, 24]), np.repeat([0, 1], 6)
    X = np.column_stack([np.ones(12), group, age, group * age])
    noise = P.InverseGamma(1 / 2, 8.54247671 / 2, on="variance")
    for data in blr.Dataset(X, y), blr.Dataset(X[:, 1:], y, intercept=True):
        post = blr.posterior(data, noise, penalty=X.T @ X / 12)
        assert_allclose(post.mean, [-47.3482578, 12.0988527, 1.9335717, -0.2937635], atol=1e-7)
        assert post.log_evidence == pytest.approx(-37.59855040, abs=1e-7)


def test_what_has_no_answer(five):
    three, four = five.subset(np.arange(3)), five.subset(np.arange(4))
    exact = blr.Dataset(five.X, five.X @ [1, 2])
    for data, noise_sd, prior_sd in [
        (three, P.HalfFlat(), inf),
        (three, P.HalfFlat(on="variance"), [1, inf]),
        (five, 1, P.Jeffreys()),
        (five, P.HalfNormal(1), P.Jeffreys()),
        (exact, P.Jeffreys(), inf),
        (exact, P.HalfNormal(1), 2),
        (random_data(3, 5), P.Jeffreys(), 1),
    ]:
        with pytest.raises(blr.InputError, match="improper"):
            blr.posterior(data, noise_sd, prior_sd)
    t2 = blr.posterior(four, P.Jeffreys(), inf)
    assert np.isinf([*t2.sd, *np.diag(t2.cov), *t2.predict([[1, 4]]).sd]).all()
    assert_allclose(t2.interval(), blr.maximum_likelihood(four).interval())
    assert np.isnan(blr.posterior(three, P.Jeffreys(), inf).mean).all()
    assert "inf" in repr(blr.fit(four, P.Jeffreys(), inf))


def test_only_the_moments_that_exist_are_numbers():
    """The data say nothing of the second weight, so it keeps s's Cauchy tail, times 1/s."""
    data = blr.Dataset([[1, 0], [2, 0], [3, 0]], [1, 2, 4])
    post = blr.posterior(data, 1, P.HalfCauchy(1))
    assert np.isfinite([*post.mean, post.sd[0], *np.ravel(post.interval())]).all()
    assert post.sd[1] == inf
    assert np.isfinite(post.predict([[1, 0], [1, 1]]).sd).tolist() == [True, False]
    before = blr.prior(2, 1, P.HalfCauchy(1))
    assert np.isnan(before.mean).all()
    assert before.log_evidence == pytest.approx(0, abs=1e-8)
    assert_allclose(before.update(data).interval(), post.interval())


@pytest.mark.parametrize("name", ["Longley", "wide", "duplicates"])
def test_hard_data_against_a_sum_of_high_precision_posteriors(name, request):
    data, sigma, s = hard(name, True, request)
    if name == "wide":
        data = random_data(4, 6, True)
    prior, (z, weights) = P.LogNormal(np.log(sigma), 0.05), np.polynomial.hermite_e.hermegauss(14)
    parts = [oracle.posterior(data, sigma * np.exp(0.05 * node), s) for node in z]
    p = weights * np.exp([part.log_evidence for part in parts]) / np.sqrt(2 * np.pi)
    mean = p @ [part.mean for part in parts] / p.sum()
    covs = [part.cov + np.outer(part.mean - mean, part.mean - mean) for part in parts]
    cov, post = np.average(covs, axis=0, weights=p), blr.posterior(data, prior, s)
    sd = np.sqrt(np.diag(cov))
    assert_allclose((post.mean - mean) / sd, 0, atol=1e-7)
    assert_allclose((post.cov - cov) / np.outer(sd, sd), 0, atol=1e-7)
    assert post.log_evidence == pytest.approx(np.log(p.sum()), abs=1e-7)


def test_posteriordb(reference):
    folder = reference / "posteriordb"
    for name, case in json.loads((folder / "answers.json").read_text()).items():
        data = blr.read_table(pd.read_csv(folder / case["data"]), formula=case["formula"])
        prior = {"mean": 0, "sd": inf} if case["weights_prior"] == "flat" else case["weights_prior"]
        noise = prior_value(case["noise_sd_prior"])
        post = blr.posterior(data, noise, prior["sd"], prior_mean=prior["mean"])
        for moment in "mean", "sd":
            found = [*getattr(post, moment), getattr(post.scales["noise_sd"], moment)]
            assert np.all(
                np.abs(np.subtract(found, case[moment])) < 2.5 * np.array(case[f"mcse_{moment}"])
            ), name


def test_the_weak_prior_is_free_of_units():
    base = random_data(9, 2, True)
    v = np.arange(1.0, 10)
    data = blr.Dataset(base.X, base.y, True, row_weights=v)
    sds = np.sqrt(np.diag(np.cov(data.X.T, data.y, aweights=v, ddof=0)))
    post = blr.posterior(data, prior="weak")
    spelt = blr.posterior(data, P.Exponential(1 / sds[-1]), 2.5 * sds[-1] / sds[:-1])
    assert_allclose([post.mean, post.sd], [spelt.mean, spelt.sd])
    other = blr.Dataset(data.X * [1e6, 1e-3] + 7, 50 * data.y - 3, True, row_weights=v)
    moved = blr.fit(other, prior="weak")
    assert_allclose(moved.posterior.sd[1:] * [1e6, 1e-3] / 50, post.sd[1:])
    assert (moved.prior, moved.warnings, moved.noise_sd) == ("weak", (), None)
    with pytest.raises(blr.InputError, match="0 for 'x1'"):
        blr.posterior(blr.Dataset(np.ones(9), data.y, True), prior="weak")


def test_intervals_cover_the_truth_as_often_as_they_say():
    from benchmarks.coverage import MODELS, coverage

    for name in MODELS:
        covered = coverage(name, repeats=60, probability=0.5)
        assert np.all(np.abs(covered.mean(axis=0) - 0.5) < 3.5 * 0.5 / np.sqrt(60)), name


def test_the_mode_of_a_narrow_posterior():
    for seed in range(6, 10):
        data = random_data(30_000, 2, True, seed)
        ml, mode = blr.maximum_likelihood(data), blr.posterior(data, P.Uniform(0, 9), inf).mode
        expected = ml.residual_sd * np.sqrt(ml.residual_dof / 30_000)
        assert mode.scales["noise_sd"] == pytest.approx(expected, rel=1e-9)


def test_refusals_name_their_own_cause(five):
    with pytest.raises(blr.InputError, match="fits y exactly"):
        blr.posterior(blr.Dataset([1, 2, 3, 4], [3, 5, 7, 9], True), prior="weak")
    with pytest.raises(blr.InputError, match="cannot resolve"):
        blr.posterior(five, P.Exponential(1e30), 2)
    with pytest.raises(blr.InputError, match="falls too slowly"):
        blr.posterior(five, 1, P.Gamma(0.001, 0.001, on="sd"))
