import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr
from bayes_linreg import priors
from benchmarks import samplers
from tests import oracle
from tests.problems import SMALL, statuses

X, Y = np.column_stack([np.ones(5), [0, 1, 2, 3, 5]]), np.array([1.0, 3, 2, 5, 7])
A = blr.Dataset(X, Y)
KNOWN, EXACT = blr.posterior(A, 3, 2), oracle.posterior(A, 3, 2)
L = np.linalg.cholesky(EXACT.cov)
Z = np.random.default_rng(0).normal(size=(4, 1000, 2))
RIGHT = EXACT.mean + Z @ L.T
SEMI_CONJUGATE = blr.posterior(A, priors.InverseGamma(2, 3, on="variance"), 2)
HALF_NORMAL = blr.posterior(A, priors.HalfNormal(2), 2)


def rng():
    return np.random.default_rng(1)


def gibbs(**options):
    return samplers.gibbs(X, Y, 2, 2, 3, rng(), **options)


def changed(index, values):
    draws = RIGHT.copy()
    draws[index] = values
    return draws


def named_fault(report):
    """What the report blames, and not its list of differences."""
    return " ".join(text for text in report.diagnosis if "what you get when" in text)


@pytest.mark.parametrize(
    ("draws", "post"),
    [
        (lambda: RIGHT, KNOWN),
        (lambda: RIGHT[0], blr.fit(A, 3, 2)),
        (lambda: samplers.coordinate_gibbs(X, Y, 3, 2, rng()), KNOWN),
        (gibbs, SEMI_CONJUGATE),
        (lambda: gibbs()["w"], SEMI_CONJUGATE),
        (lambda: samplers.metropolis(X, Y, 2, 2, rng()), HALF_NORMAL),
    ],
)
def test_right_draws_pass(draws, post):
    report = blr.check_draws(draws(), post)
    assert (report.verdict, report.diagnosis) == ("pass", ()), report
    assert "Pass." in repr(report)
    assert "exact mean" in report._repr_html_()


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (EXACT.mean + Z * [1.11417, 0.46710], "mean-field"),
        (EXACT.mean + Z * EXACT.sd, "drawn alone"),
        (EXACT.mean + Z @ EXACT.cov, "where its square root"),
        (EXACT.mean + Z @ L, "transposed"),
        (
            np.linalg.lstsq(X, Y)[0] + 3 * Z @ np.linalg.cholesky(np.linalg.inv(X.T @ X)).T,
            "prior is left",
        ),
        (RIGHT[..., ::-1], "another order: 'x2', 'x1'"),
        (samplers.coordinate_gibbs(X, Y, 3**0.5, 2, rng()), "σ is used as a variance"),
    ],
)
def test_faults_with_known_scales_are_named(draws, words):
    report = blr.check_draws(draws, KNOWN)
    assert report.verdict == "fail"
    assert words in named_fault(report)
    assert "cannot tell" not in named_fault(report)


def held(sigma):
    exact = oracle.posterior(A, sigma, 2)
    return exact.mean + Z @ np.linalg.cholesky(exact.cov).T


@pytest.mark.parametrize(
    ("draws", "post", "words"),
    [
        (lambda: gibbs(fault="rate"), SEMI_CONJUGATE, "a rate where it takes a scale"),
        (lambda: gibbs(fault="shape"), SEMI_CONJUGATE, "n in place of n/2"),
        (lambda: samplers.metropolis(X, Y, 2, 2, rng(), jacobian=False), HALF_NORMAL, "Jacobian"),
        (lambda: (d := gibbs()) | {"noise_sd": d["noise_sd"] ** 2}, SEMI_CONJUGATE, "its square"),
        (lambda: {"w": held(1.05), "sigma": np.full((4, 1000), 1.05)}, HALF_NORMAL, "held at"),
        (lambda: held(1.05), HALF_NORMAL, "held at an estimate, about 1.0"),
    ],
)
def test_faults_with_unknown_noise_are_named(draws, post, words):
    report = blr.check_draws(draws(), post)
    assert report.verdict == "fail"
    assert words in named_fault(report), report
    assert "cannot tell" not in named_fault(report)


@pytest.mark.parametrize(
    ("draws", "post", "words"),
    [
        (lambda: RIGHT + np.array([0, 0.2]), KNOWN, "The mean of 'x2' is 1.4"),
        (lambda: EXACT.mean + 1.2 * Z @ L.T, KNOWN, "times as large"),
        (lambda: EXACT.mean + rng().uniform(-1, 1, Z.shape) * 3**0.5 @ L.T, KNOWN, "No one var"),
        (lambda: samplers.metropolis(X, Y, 2, 1, rng()), HALF_NORMAL, "mean of 'noise_sd'"),
        (lambda: changed(np.s_[2, 700], 40), KNOWN, "draw 700 of chain 2"),
    ],
)
def test_other_faults_are_measured_and_not_guessed(draws, post, words):
    report = blr.check_draws(draws(), post)
    assert (report.verdict, named_fault(report)) == ("fail", "")
    assert words in report.summary


def test_a_lost_correlation_shows_without_drawn_scales():
    shuffled = rng().permuted(gibbs()["w"], axis=1)
    report = blr.check_draws(shuffled, SEMI_CONJUGATE)
    assert report.verdict == "fail"
    assert "mean-field" in report.summary


def test_scales_that_do_not_go_with_their_weights_fail():
    draws = gibbs()
    draws["noise_sd"] = rng().permuted(draws["noise_sd"], axis=1)
    assert statuses(blr.check_draws(draws, SEMI_CONJUGATE))["draws: scales"] == "fail"


@pytest.mark.pymc
def test_warm_up_and_stuck_chains():
    slow_start = RIGHT + 50 * 0.9 ** np.arange(1000)[:, None]
    for draws, verdict, words in [
        (slow_start, "fail", "warm-up was left in"),
        (slow_start, "fail", "the verdict is 'pass'"),
        (changed(np.s_[:, 0], 100), "fail", "warm-up"),
        (changed(1, RIGHT[1, 0]), "inconclusive", "Chain 1 (counting from 0) is stuck"),
        (changed(3, 2 + Z[3] / 100), "inconclusive", "Chain 3 (counting from 0) is stuck"),
        (RIGHT[:1, :50], "inconclusive", "more draws"),
        (RIGHT[0, :1], "inconclusive", "more draws"),
    ]:
        report = blr.check_draws(draws, KNOWN)
        assert (report.verdict, words in report.summary) == (verdict, True), report


def test_heavy_tails_and_two_scales():
    four = blr.posterior(blr.Dataset(X[:4], Y[:4]), priors.Jeffreys(), np.inf)
    both = blr.posterior(A, priors.HalfNormal(2), priors.HalfNormal(2))
    for post in four, both:
        assert blr.check_draws(post.to_datatree(), post).verdict == "pass"
        assert blr.check_draws(post.sample(4000), post).verdict == "pass"
        assert blr.check_draws(post.sample(4000) * 1.2, post).verdict == "fail"


POST = blr.posterior(SMALL, priors.HalfNormal(2), 2)
TREE = POST.to_datatree(draws=300, chains=2)
B, W, SIGMA = (TREE["posterior"][name].values for name in ("intercept", "w", "noise_sd"))
BY_NAME = {"x3": W[..., 2], "noise_sd": SIGMA, "intercept": B, "x1": W[..., 0], "x2": W[..., 1]}
FLAT = {name: values.ravel() for name, values in BY_NAME.items()}
STAN = {"lp__": 0.0, "chain__": np.repeat([1, 2], 300), "alpha": B.ravel(), "sigma": SIGMA.ravel()}


@pytest.mark.parametrize(
    "draws",
    [
        TREE,
        TREE["posterior"].to_dataset().isel(weight=[2, 0, 1]).transpose("weight", ...),
        TREE["posterior"].to_dataset().stack(sample=["chain", "draw"]),
        BY_NAME | {"acceptance": 0.3},
        FLAT,
        pd.DataFrame(FLAT),
        {"a": B.ravel(), "b": W.reshape(600, 3), "sigma_sq": SIGMA.reshape(600, 1) ** 2},
        {"b0": B, "b1": W[..., 0], "b2": W[..., 1], "b3": W[..., 2], "s": SIGMA},
        {"beta": W, "Intercept": B, "sigma2": SIGMA**2},
        {"beta": np.dstack([B, W]).reshape(600, 4).tolist(), "sigma": SIGMA.ravel()},
        pd.DataFrame(STAN | {f"beta[{j + 1}]": W[..., j].ravel() for j in (2, 0, 1)}),
        pd.DataFrame(STAN | {f"beta.{j + 1}": W[..., j].ravel() for j in range(3)}),
    ],
)
def test_draws_are_matched_by_name(draws):
    report = blr.check_draws(draws, POST)
    np.testing.assert_array_equal(report.samples.ravel(), np.dstack([B, W]).ravel())
    np.testing.assert_allclose(report.scale_samples["noise_sd"].ravel(), SIGMA.ravel())


def test_a_scale_under_an_unknown_name_is_not_passed_in_silence():
    report = blr.check_draws({"alpha": B, "beta": W, "tau": 3 * SIGMA}, POST)
    assert report.unjudged == ("noise_sd", "tau")
    assert report.summary.startswith(
        "Pass. Not judged: 'noise_sd' (no draws have that name) and 'tau' (not recognised"
    )


def test_chains_from_one_seed_count_once():
    report = blr.check_draws(RIGHT[[0] * 16, :400], KNOWN)
    assert (report.verdict, len(report.samples)) == ("pass", 1)
    assert "its own seed" in report.remarks[0]


def test_a_subset_from_az_extract():
    stacked = TREE["posterior"].to_dataset().stack(sample=["chain", "draw"])
    report = blr.check_draws(stacked.isel(sample=rng().permutation(600)[:500]), POST)
    assert (report.verdict, report.samples.shape) == ("pass", (1, 500, 4))


def test_a_labelled_array_is_matched_by_label():
    backwards = KNOWN.to_datatree()["posterior"]["w"].isel(weight=[1, 0])
    assert blr.check_draws(backwards, KNOWN).verdict == "pass"


@pytest.mark.pymc
def test_draws_from_a_file(tmp_path):
    TREE.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    assert blr.check_draws(az.from_netcdf(tmp_path / "draws.nc"), POST).verdict == "pass"


@pytest.mark.parametrize(
    ("draws", "post", "words"),
    [
        (RIGHT[0].T, KNOWN, "Give draws × 2"),
        (RIGHT[0, :0], KNOWN, "Give draws × 2"),
        (changed(np.s_[0, 3], np.nan), KNOWN, "NaN"),
        ({"a": RIGHT[0, :, 0], "b": RIGHT[0, :, 1]}, KNOWN, "weights are 'x1', 'x2'"),
        ({"a": RIGHT[0], "b": RIGHT[1]}, KNOWN, "under its name"),
        ({"x2": RIGHT[0, :, 0], "x1": RIGHT[0, :9, 1]}, KNOWN, "same number of draws"),
        (
            pd.DataFrame(RIGHT[0, :5], columns=["x1", "x2"]).assign(chain=[0, 0, 0, 1, 1]),
            KNOWN,
            "one length",
        ),
        ({"beta": W, "sigma_y": SIGMA}, POST, "under its name"),
        (RIGHT.swapaxes(0, 1), KNOWN, "Put the chains first"),
        (RIGHT.reshape(125, 32, 2).repeat(4, axis=0), KNOWN, "Put the chains first"),
        (KNOWN, RIGHT, "must be an exact posterior"),
        (RIGHT, blr.fit(A, 3, 2, prior="laplace"), "Laplace"),
    ],
)
def test_bad_input(draws, post, words):
    with pytest.raises(blr.InputError, match=words):
        blr.check_draws(draws, post)


@pytest.mark.pymc
def test_it_needs_no_pymc():
    code = """
import sys, bayes_linreg as blr
post = blr.posterior(blr.example("line"), blr.priors.HalfNormal(1), 2)
assert blr.check_draws(2 * post.sample(1000), post).verdict == "fail"
assert not {"pymc", "pytensor"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_many_short_chains_are_not_taken_for_a_swapped_layout():
    assert blr.check_draws(RIGHT.reshape(100, 40, 2), KNOWN).verdict == "pass"


def test_a_gibbs_sampler_is_not_told_only_of_a_jacobian():
    report = blr.check_draws(samplers.gibbs(X, Y, 2, 3, 3, rng()), SEMI_CONJUGATE)
    assert "shape 1 too large" in named_fault(report)


CONJUGATE = blr.posterior(A, priors.InverseGamma(2, 1, on="variance"), penalty=2)


def test_a_conjugate_shape_that_lacks_half_the_weights_is_named():
    draws = samplers.conjugate_gibbs(X, Y, 2, 2, 1, rng(), fault="shape")
    assert named_fault(blr.check_draws(draws, CONJUGATE)) == (
        "The draws match what you get when a Gibbs step's gamma has a shape that lacks the "
        "prior's d/2 = 1."
    )


def test_a_variable_beside_the_scales_is_not_passed_in_silence():
    draws = samplers.conjugate_gibbs(X, Y, 2, 2, 1, rng())
    report = blr.check_draws(draws | {"tau": 4 / draws["noise_sd"] ** 2}, CONJUGATE)
    assert report.summary.startswith("Pass. Not judged: 'tau' (not recognised")


@pytest.mark.parametrize("seed", range(200, 212))
def test_a_shifted_intercept_is_never_blamed_on_the_noise(seed):
    r = np.random.default_rng(seed)
    n = r.choice([5, 8, 20, 100])
    d = r.integers(1, 3)
    rows = r.normal(size=(n, d)) + r.choice([0, 5])
    y = rows.sum(axis=1) + r.normal(size=n) * 10 ** r.uniform(-1, 0.3)
    noise = priors.InverseGamma(2, 0.5, on="variance")
    post = blr.posterior(blr.Dataset(rows, y, intercept=True), noise, 3.0)
    w, scales = post.draw(4000, r)
    w[:, 0] += post.sd[0] * r.uniform(0.2, 2)
    report = blr.check_draws({"w": w, "sigma": scales["noise_sd"]}, post)
    assert (report.verdict, named_fault(report)) == ("fail", "")
    assert report.diagnosis[0].startswith("The mean of 'intercept'")
