"""Right draws pass in every layout, and fail in every layout once their dependence is lost."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.checks.chains import arranged
from bayes_linreg.inference.candidate import Draws
from benchmarks import samplers
from benchmarks.samplers import interleaved
from tests import oracle
from tests.problems import statuses

CHAINS, LENGTH = 4, 500


@cache
def problem(seed):
    """A random conjugate regression on few rows, and draws by Gibbs sampling."""
    rng = np.random.default_rng(seed)
    d = rng.integers(2, 6)
    X = (rng.normal(size=(d + 2, d)) + 2 * rng.normal(size=(d + 2, 1))) * rng.uniform(0.3, 3, d)
    y = (X @ rng.normal(size=d) + rng.normal(size=d + 2)) * 10.0 ** rng.integers(-3, 4)
    b = 0.1 * np.var(y)
    post = blr.posterior(blr.Dataset(X, y), priors.InverseGamma(1, b, on="variance"), penalty=0.5)
    drawn = samplers.conjugate_gibbs(X, y, 0.5, 1, b, rng, CHAINS, LENGTH)
    return post, drawn["w"], drawn["noise_sd"]


def flat(values):
    return values.reshape(-1, *values.shape[2:])


def columns(pattern, w):
    return {pattern.format(j + 1): column for j, column in enumerate(w.T)}


def labelled(w, sigma):
    variables = {"w": (("chain", "draw", "weight"), w), "noise_sd": (("chain", "draw"), sigma)}
    names = [f"x{j + 1}" for j in range(w.shape[-1])]
    return xr.Dataset(variables, {"weight": names, "chain": range(CHAINS), "draw": range(LENGTH)})


CHAIN = np.repeat(range(CHAINS), LENGTH)
LAYOUTS = {
    "dict by chain": lambda w, s: {"beta": w, "sigma": s},
    "dict of one chain": lambda w, s: {"beta": flat(w), "sigma2": flat(s) ** 2},
    "dict, interleaved": lambda w, s: {"beta": interleaved(w), "sigma": interleaved(s)},
    "PyStan's mapping": lambda w, s: {"beta": interleaved(w).T, "sigma": interleaved(s)[None]},
    "PyJAGS's mapping": lambda w, s: {"beta": w.T, "sigma": s.T[None], "deviance": s.T[None]},
    "PyStan's frame": lambda w, s: pd.DataFrame(
        {"lp__": 0.0, **columns("beta.{}", interleaved(w)), "sigma": interleaved(s)}
    ),
    "CmdStan's frame": lambda w, s: pd.DataFrame(
        {"chain__": CHAIN, **columns("beta[{}]", flat(w)), "sigma": flat(s)}
    ),
    "brms's frame": lambda w, s: pd.DataFrame(
        {**columns("b_x{}", flat(w)), "sigma": flat(s), "lprior": 0.0, ".chain": CHAIN}
    ),
    "DataTree": lambda w, s: xr.DataTree.from_dict({"posterior": labelled(w, s)}),
    "Dataset, reordered": lambda w, s: labelled(w, s).transpose().isel(weight=np.s_[::-1]),
    "az.extract": lambda w, s: labelled(w, s).stack(sample=["chain", "draw"]),
}
WITHOUT_SCALES = {"array": lambda w, s: w, "emcee's flat array": lambda w, s: interleaved(w)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", LAYOUTS | WITHOUT_SCALES)
def test_right_draws_pass_and_shuffled_weights_fail(layout, seed):
    post, w, sigma = problem(seed)
    arrange = (LAYOUTS | WITHOUT_SCALES)[layout]
    report = blr.check_draws(arrange(w, sigma), post)
    assert report.verdict == "pass", report
    assert report.unjudged == (() if layout in LAYOUTS else ("noise_sd",))
    assert_array_equal(np.sort(flat(report.samples), axis=0), np.sort(flat(w), axis=0))

    shuffled = np.random.default_rng(seed).permuted(w, axis=1)
    assert blr.check_draws(arrange(shuffled, sigma), post).verdict == "fail"


@pytest.mark.parametrize("seed", range(3, 9))
def test_a_shuffled_scale_fails_and_no_cause_is_named(seed):
    post, w, sigma = problem(seed)
    shuffled = np.random.default_rng(seed).permuted(sigma, axis=1)
    report = blr.check_draws({"w": w, "sigma": shuffled}, post)
    assert statuses(report)["draws: joint"] == "fail"
    assert "what you get when" not in report.summary


def test_uncorrelated_weights_must_still_share_their_scale():
    X = np.vstack([np.eye(3), np.zeros(3)])
    y = np.array([1.0, -2, 0.5, 1])
    post = blr.posterior(blr.Dataset(X, y), priors.InverseGamma(0.5, 1, on="variance"), penalty=1)
    rng = np.random.default_rng(0)
    w = samplers.conjugate_gibbs(X, y, 1, 0.5, 1, rng, draws=2000)["w"]
    assert blr.check_draws(w, post).verdict == "pass"
    report = blr.check_draws(rng.permuted(w, axis=1), post)
    assert [check.name for check in report.checks if check.status == "fail"] == ["draws: joint"]
    assert "do not vary together" in report.summary


@pytest.mark.parametrize(("walkers", "steps"), [(32, 200), (16, 3000), (200, 100)])
def test_a_flat_ensemble_is_judged_as_it_is_by_walker(five, walkers, steps):
    exact = oracle.posterior(five, 3, 2)
    rng = np.random.default_rng(steps)

    def log_density(w):
        return -np.sum((five.y - w @ five.X.T) ** 2, axis=-1) / 18 - np.sum(w**2, axis=-1) / 8

    start = exact.mean + 0.1 * rng.normal(size=(walkers, 2))
    chains = samplers.ensemble(log_density, start, rng, steps)
    post = blr.posterior(five, 3, 2)
    by_walker = blr.check_draws(chains, post)
    report = blr.check_draws(interleaved(chains), post)
    assert report.checks == by_walker.checks
    assert report.verdict == ("pass" if steps == 3000 else "inconclusive")
    assert f"{walkers} chains that take turns" in report.remarks[0]
    with pytest.raises(blr.InputError, match="Put the chains first"):
        blr.check_draws(chains[:, :60].swapaxes(0, 1), post)
    # Rows that were cut off as warm-up need not be a whole number of steps.
    assert len(blr.check_draws(interleaved(chains)[5:], post).samples) == walkers


@pytest.mark.parametrize("rho", [-0.9, -0.4, 0, 0.5, 0.99])
def test_a_single_chain_is_not_taken_for_several(rho):
    rng = np.random.default_rng(0)
    for length in [20, 200, 4000] * 10:
        chain = samplers.autoregressive(np.zeros(3), np.eye(3), rho, rng, (1, length))
        assert arranged(Draws(chain, {}))[1] == []


X = np.random.default_rng(0).normal(3, 1, size=(20, 2))
WITH_INTERCEPT = blr.Dataset(X, X @ [1, 2] + np.random.default_rng(1).normal(size=20), True)
EXACT = oracle.posterior(WITH_INTERCEPT, 1, 2)
B = np.random.default_rng(2).multivariate_normal(EXACT.mean, EXACT.cov, 2000)
CENTRED = B[:, 0] + B[:, 1:] @ X.mean(axis=0)


@pytest.mark.parametrize(
    "draws",
    [
        {**columns("b[{}]", B[:, 1:]), "Intercept": CENTRED, "b_Intercept": B[:, 0]},
        {"b_Intercept": B[:, 0], **columns("b_x{}", B[:, 1:]), "Intercept": CENTRED},
        {"(Intercept)": B[:, 0], **columns("x{}", B[:, 1:])},
        {"alpha": B[:, 0], **columns("beta_raw.{}", B[:, 1:] / 2), **columns("beta.{}", B[:, 1:])},
    ],
)
def test_the_names_of_brms_rstanarm_and_stan(draws):
    report = blr.check_draws(pd.DataFrame(draws), blr.posterior(WITH_INTERCEPT, 1, 2))
    assert report.verdict == "pass"
    assert_array_equal(report.samples[0], B)


def test_a_centred_intercept_alone_is_named():
    draws = {"Intercept": CENTRED, "b": B[:, 1:]}
    report = blr.check_draws(draws, blr.posterior(WITH_INTERCEPT, 1, 2))
    assert "the intercept is that of centred columns" in report.diagnosis[0]


POST = blr.posterior(WITH_INTERCEPT, 1, 2)
FRAME = pd.DataFrame(B, columns=POST.names)


@pytest.mark.parametrize("seed", range(5))
def test_importance_resampling_passes_only_with_the_right_weights(seed):
    rng = np.random.default_rng(seed)
    z = 2 * rng.normal(size=(3000, 3))
    proposed = EXACT.mean + z @ np.linalg.cholesky(EXACT.cov).T
    # The right weights are the posterior over the proposal. The wrong ones are too even.
    for power, verdict in (3 / 8, "pass"), (1 / 8, "fail"):
        p = np.exp(-power * np.sum(z**2, axis=1))
        report = blr.check_draws(rng.choice(proposed, 20_000, p=p / p.sum()), POST)
        assert report.verdict == verdict, report
        assert report.effective_draws < len(proposed)


def test_rounded_draws_are_not_taken_for_copies():
    assert arranged(Draws(B[None].round(1), {}))[1] == []
    assert arranged(Draws(B[None, :, :1].round(3), {}))[1] == []


@pytest.mark.parametrize("seed", range(3))
def test_quasi_random_draws_are_not_taken_for_chains(seed):
    draws = qmc.MultivariateNormalQMC(EXACT.mean, EXACT.cov, seed=seed).random(4096)
    report = blr.check_draws(draws, POST)
    assert (report.verdict, report.remarks) == ("pass", ())


def test_uncorrelated_weights_with_right_marginals_must_be_independent():
    post = blr.posterior(blr.Dataset(np.eye(2), [0, 0]), 1, np.inf)  # this is N(0, I)
    rng = np.random.default_rng(0)
    z = rng.normal(size=4000)
    cross = z * rng.choice([-1, 1], 4000)
    curve = ndtri(2 * ndtr(np.abs(z)) - 1)
    for other in cross, curve:
        report = blr.check_draws(np.column_stack([z, other]), post)
        assert statuses(report)["draws: joint"] == "fail"


def test_the_penalty_must_belong_to_its_own_draw():
    post = blr.posterior(WITH_INTERCEPT, priors.HalfNormal(2), priors.HalfNormal(2))
    sample = post.draw(4000, np.random.default_rng(0))
    assert blr.check_draws(sample, post).verdict == "pass"
    draws = {"w": sample.weights, **sample.scales, "penalty": sample.scales["penalty"][::-1]}
    assert statuses(blr.check_draws(draws, post))["draws: joint"] == "fail"


def test_an_entry_that_the_posterior_lacks_is_not_passed_in_silence():
    frame = FRAME.assign(x3=1.0).rename(columns="w[{}]".format)
    assert blr.check_draws(frame, POST).unjudged == ("w[x3]",)


def test_a_data_array_with_unnamed_dims_is_read_by_position():
    assert blr.check_draws(xr.DataArray(B), POST).verdict == "pass"


@pytest.mark.parametrize(
    ("draws", "message"),
    [
        (pd.concat([FRAME, FRAME["x1"]], axis=1), "two columns named 'x1'"),
        (FRAME[:0], "at least one"),
        (FRAME.assign(diverging=np.nan), "diverging has NaN"),
        (FRAME.assign(diverging="no"), "diverging has 'no'"),
        (
            xr.Dataset(
                {"a": ("draw", B[:9, 0]), "b": (["chain", "draw", "j"], np.ones((2, 9, 2)))}
            ),
            "same number of chains",
        ),
    ],
)
def test_draws_that_cannot_be_read_are_refused(draws, message):
    with pytest.raises(blr.InputError, match=message):
        blr.check_draws(draws, POST)
