"""`check_draws` against the posterior of a solved model."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayes_linreg as blr
from bayes_linreg.checks.judge import judge
from bayes_linreg.checks.report import verdict
from bayes_linreg.inference.candidate import Candidate, Draws
from benchmarks import samplers
from benchmarks.models import crossed_effects, student_line
from tests.problems import statuses

pytestmark = pytest.mark.pymc


@pytest.fixture(scope="module")
def line():
    model, x, y = student_line()
    return blr.solve(model), samplers.student_line(x, y, np.random.default_rng(0), 4000)


def test_dependence_among_unknown_scalars_is_judged(line):
    post, right = line
    assert blr.check_draws(right, post).verdict == "pass"
    a, b = right["a"], right["b"]
    shuffled = np.random.default_rng(0).permutation(b)
    # Each of these gives b exactly the values that it had, in another order.
    reversed_ranks = np.sort(b)[(-b).argsort().argsort()]
    nearer = np.sort(b)[(b / b.std() - a / a.std()).argsort().argsort()]
    for wrong in shuffled, reversed_ranks, nearer:
        report = blr.check_draws(right | {"b": wrong}, post)
        assert [check.name for check in report.checks if check.status == "fail"] == ["draws: joint"]
        assert "The rank correlation of 'a' and 'b' is" in report.diagnosis[0]
        assert "what you get when" not in report.summary


def test_check_and_check_model_judge_that_dependence_too(line):
    post, right = line
    scales = {name: values.reshape(4, -1) for name, values in right.items()}

    def judged(scales):
        return verdict(judge(post, Candidate(draws=Draws(np.empty((4, 1000, 0)), scales))))

    assert judged(scales) == "pass"
    assert judged(scales | {"s": scales["s"][::-1]}) == "fail"  # no correlation would show this


def test_a_model_with_no_weights_takes_every_form(line):
    post, right = line
    array = np.column_stack([right[name] for name in post.free_scales])
    for draws in array, array.reshape(4, -1, 3), pd.DataFrame(right), post.to_datatree():
        report = blr.check_draws(draws, post)
        assert (report.verdict, report.unjudged) == ("pass", ()), report
    assert blr.check_draws({"a": right["a"], "b": right["b"]}, post).unjudged == ("s",)


def test_crossed_effects_by_gibbs_sampling():
    model, designs, y = crossed_effects(6, 4, rows=24)
    post = blr.solve(model)
    rng = np.random.default_rng(0)
    drawn = samplers.multilevel_gibbs(designs, y, 3, 2, rng)
    right = dict(zip(["u", "v", "u_variance", "v_variance", "variance"], drawn, strict=True))
    assert blr.check_draws(right, post).verdict == "pass"
    for name in "u_variance", "variance":
        report = blr.check_draws(right | {name: right[name][::-1]}, post)
        assert statuses(report)["draws: joint"] == "fail"

    del right["variance"]
    report = blr.check_draws(right, post)
    assert (report.verdict, report.unjudged) == ("pass", ("variance",)), report
    assert (
        blr.check_draws(right | {"u_variance": right["u_variance"][::-1]}, post).verdict == "fail"
    )


@pytest.mark.parametrize(
    "coords",
    [pd.date_range("2020-01-01", periods=3), np.arange(3).astype("M8[D]"), list("aab"), [3, 1, 2]],
    ids=["timestamps", "NumPy's dates", "repeated", "numbers"],
)
def test_coords_of_any_kind_and_dims_in_any_order(coords):
    with pm.Model(coords={"day": coords, "side": [0, 1, 2]}) as model:
        w = pm.Normal("w", dims=("day", "side"))
        pm.Normal("y", w, 0.1, observed=np.arange(9.0).reshape(3, 3))
    post = blr.solve(model)
    tree = post.to_datatree()
    assert blr.check_draws(tree, post).verdict == "pass"
    w = tree["posterior"]["w"]
    assert blr.check_draws(w.transpose().isel(side=[2, 0, 1]), post).verdict == "pass"
    assert blr.check_draws({"w": w.values}, post).verdict == "pass"
    assert blr.check_draws({"w": w.values.swapaxes(2, 3)}, post).verdict == "fail"


@pytest.mark.parametrize("known", [True, False])
def test_a_prior_that_was_left_out_is_named(known):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(30), rng.normal(size=30)])
    y = X @ [2, 1] + rng.normal(size=30)
    with pm.Model() as model:
        sd = 1 if known else pm.InverseGamma("variance", 1, 1) ** 0.5
        pm.Normal("y", X @ pm.Normal("w", 0, 0.3, shape=2), sd, observed=y)
    if known:
        draws = {"w": samplers.coordinate_gibbs(X, y, 1, 1e9, rng)}
    else:
        drawn = samplers.gibbs(X, y, 1e9, 1, 1, rng)
        draws = {"w": drawn["w"], "variance": drawn["noise_sd"] ** 2}
    report = blr.check_draws(draws, blr.solve(model))
    assert report.diagnosis[0] == "The draws match what you get when the prior is left out."


def test_what_bambi_fits_by_default_is_judged_in_its_own_names():
    bambi = pytest.importorskip("bambi")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"j": np.tile(list("abc"), 30), "k": np.repeat(list("pqrstu"), 15)})
    effects = rng.normal(size=(6, 3)) * 2
    frame["y"] = effects[np.arange(90) // 15, np.arange(90) % 3] + 2 * rng.normal(size=90)
    sd = bambi.Prior("Normal", mu=0, sigma=bambi.Prior("Gamma", mu=2, sigma=0.3))
    model = bambi.Model("y ~ 1 + (0 + C(j)|k)", frame, priors={"C(j)|k": sd})
    fitted = model.fit(tune=300, chains=2, cores=1, random_seed=0, progressbar=False)
    post = blr.solve(model)

    report = blr.check_draws(fitted, post)
    assert (report.verdict, report.unjudged) == ("pass", ()), report
    assert "_offset" not in repr(report)

    draws = xr.Dataset(dict(fitted["posterior"].data_vars))
    draws["C(j)|k"] = draws["C(j)|k"] + 0.5 * (draws["k__factor_dim"] == "q")
    report = blr.check_draws(draws, post)
    assert report.verdict == "fail"
    assert report.diagnosis[0].startswith("The mean of 'C(j)|k[q, ")


def test_the_intercept_inside_a_bambi_model_is_named_as_centred():
    bambi = pytest.importorskip("bambi")
    rng = np.random.default_rng(0)
    x = rng.normal(5, 1, 30)
    post = blr.solve(bambi.Model("y ~ x", pd.DataFrame({"x": x, "y": x + rng.normal(size=30)})))
    right = {name: values.values for name, values in post.to_datatree()["posterior"].items()}
    centred = right["Intercept"] + right["x"] * x.mean()
    brms = {"b_Intercept": right["Intercept"], "b_x": right["x"], "Intercept": centred}
    assert blr.check_draws(brms | {"sigma": right["sigma"]}, post).verdict == "pass"
    report = blr.check_draws(right | {"Intercept": centred}, post)
    assert "the intercept is that of centred columns" in report.diagnosis[0]


def test_a_packed_lkj_factor_is_judged_by_its_sds_and_correlation():
    y = np.random.default_rng(0).multivariate_normal([0, 0], [[4, 3], [3, 4]], 12)
    with pm.Model() as model:
        sds = pm.LogNormal.dist(0.5, 0.5, shape=2)
        root, _, _ = pm.LKJCholeskyCov("factor", n=2, eta=2, sd_dist=sds)
        pm.Normal("y", pm.MvNormal("u", 0, chol=root, shape=(12, 2)), 1, observed=y)
    post = blr.solve(model)
    draws = xr.Dataset({name: post.to_datatree()["posterior"][name] for name in ("u", "factor")})
    report = blr.check_draws(draws, post)
    assert (report.verdict, report.unjudged) == ("pass", ()), report
    draws["factor"].values = draws["factor"].values[::-1]
    assert blr.check_draws(draws, post).verdict == "fail"
