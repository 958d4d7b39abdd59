"""Block elimination, and the work that follows a solve."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.solver import scores as solver_scores
from benchmarks.solve import radon_model

pytestmark = pytest.mark.pymc  # each reads a graph, and graphs differ between the generations

rng = np.random.default_rng(0)
n = 150
x, se = rng.normal(size=n), rng.uniform(0.5, 2, n)
inner, other = rng.integers(40, size=n), rng.integers(4, size=n)
outer = inner // 2
y = 1 + x + rng.normal(size=40)[inner] + rng.normal(size=4)[other] + rng.normal(size=n)
CORRELATED = np.array([[1.0, 0.6], [0.6, 2]])


def indicators(group):
    return np.eye(group.max() + 1)[group]


# Each gives the mean, the design in the order of the weights, and their prior covariance.


def slopes(sd):
    u = pm.MvNormal("u", np.zeros(2), CORRELATED + sd**2 * np.eye(2), shape=(40, 2))
    design = (indicators(inner)[..., None] * np.column_stack([np.ones(n), x])[:, None]).reshape(
        n, -1
    )
    return (
        u[inner, 0] + u[inner, 1] * x,
        design,
        lambda s: np.kron(np.eye(40), CORRELATED + s**2 * np.eye(2)),
    )


def nested(sd):
    top = pm.Normal("top", 0, 2, shape=20)
    u = pm.Normal("u", top[np.arange(40) // 2], sd, shape=40)
    joined = np.vstack([np.eye(20), indicators(np.arange(40) // 2)])
    design = np.hstack([np.zeros((n, 20)), indicators(inner)])
    return u[inner], design, lambda s: 4 * joined @ joined.T + np.diag([0] * 20 + [s**2] * 40)


def crossed(sd):
    u, v = pm.Normal("u", 0, sd, shape=40), pm.Normal("v", 0, 2, shape=4)
    design = np.hstack([indicators(inner), indicators(other)])
    return u[inner] + v[other], design, lambda s: np.diag([s**2] * 40 + [4] * 4)


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize(
    ("write", "shared", "size"), [(slopes, 1, 2), (nested, 1, 3), (crossed, 5, 1)]
)
def test_blocks_give_what_dense_algebra_does(write, shared, size, unequal):
    with pm.Model() as model:
        sd = pm.LogNormal("sd", 0, 0.5)
        b = pm.Normal("b", 0, 3)
        mean, design, prior_at = write(sd)
        pm.Normal("y", b * x + mean, pt.sqrt(sd**2 + se**2) if unequal else se, observed=y)
    post = blr.solve(model)
    system = post.conditional.system
    assert (len(system.shared), system.widest_block) == (shared, size)

    design = np.column_stack([x, design])
    logs = np.linspace(-3.5, 2.5, 121)
    masses, means, covs = [], [], []
    for s in np.exp(logs):
        prior = np.pad(prior_at(s), (1, 0))
        prior[0, 0] = 9
        cov = design @ prior @ design.T + np.diag(se**2 + unequal * s**2)
        gain = np.linalg.solve(cov, design @ prior).T
        height = -np.linalg.slogdet(2 * np.pi * cov)[1] / 2 - y @ np.linalg.solve(cov, y) / 2
        masses.append(np.exp(height) * stats.norm.pdf(np.log(s), 0, 0.5))
        means.append(gain @ y)
        covs.append(prior - gain @ design @ prior)
    mean = np.average(means, 0, masses)
    cov = np.average(covs, 0, masses) + np.cov(np.transpose(means), aweights=masses, ddof=0)
    assert post.log_evidence == pytest.approx(np.log(np.trapezoid(masses, logs)), abs=1e-7)
    assert_allclose([post.mean, post.sd], [mean, np.sqrt(np.diag(cov))], atol=1e-7)
    assert_allclose(post.cov, cov, atol=1e-7)
    assert_allclose(post.along(design[:9]).sd ** 2, np.diag(design @ cov @ design.T)[:9], atol=1e-7)

    w, given = mean + 0.1, {"sd": np.exp(logs[70])}
    joint = stats.multivariate_normal.logpdf(w, means[70], covs[70]) + np.log(masses[70]) - logs[70]
    assert post.log_density(w, given) + post.log_evidence == pytest.approx(joint)
    scores = post.whiten(means[70] + np.linalg.cholesky(covs[70]).T, given)
    assert_allclose(scores @ scores.T, np.eye(len(w)), atol=1e-9)
    drawn = post.whiten(*post.draw(300, np.random.default_rng(0)))
    assert stats.kstest(drawn.ravel(), "norm").pvalue > 1e-3


# From dense Gauss-Legendre grids over each county's normal equations.
RADON = {
    "independent": (
        [1.491767, -0.649523, 0.050886, 0.080989, -0.275208, 0.031072],
        [0.322719, 0.243147, 0.720847],
        -1062.01319,
    ),
    "LKJ": (
        [1.493175, -0.655529, 0.051983, 0.081447, -0.293682, 0.082648],
        [0.332831, 0.251168, -0.213877, 0.720848],
        -1062.10439,
    ),
}


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("kind", ["independent", pytest.param("LKJ", marks=pytest.mark.slow)])
def test_radon_with_varying_slopes(kind, centred, reference):
    weights, scales, evidence = RADON[kind]
    post = blr.solve(radon_model(kind, centred))
    assert_allclose([*post.mean[:2], *post.sd[:2], *post.marginal("u").mean[0]], weights, atol=2e-6)
    assert_allclose([scale.mean for scale in post.scales.values()], scales, atol=2e-6)
    assert post.log_evidence == pytest.approx(evidence, abs=1e-5)
    assert post.error <= 1e-3 and post.warnings == ()
    if kind == "LKJ":
        assert post.marginal("L_corr").sd[0, 1] == pytest.approx(0.324562, abs=1e-5)


def test_an_lkj_factor_keeps_its_true_prior_when_the_data_say_nothing_of_it():
    with pm.Model() as model:
        L, _, _ = pm.LKJCholeskyCov("L", n=2, eta=3, sd_dist=pm.LogNormal.dist(0, 0.3))
        pm.MvNormal("u", np.zeros(2), chol=L)
        pm.Normal("y", 0, 1, observed=0.0)
    post = blr.solve(model)
    assert list(post.scales) == ["L_stds[0]", "L_stds[1]", "L_corr[0, 1]"]
    assert post.log_evidence == pytest.approx(stats.norm.logpdf(0), abs=1e-5)
    correlation = stats.beta(3, 3, -1, 2)
    for name in "L_corr[0, 1]", "L_corr[1, 0]":
        assert_allclose(post.marginal(name).interval(), correlation.interval(0.95), atol=1e-4)
    assert post.to_frame("L_corr")["median"].tolist() == pytest.approx([1, 0, 0, 1], abs=1e-4)
    assert_allclose(post.marginal("L_stds").mean, np.exp(0.045), rtol=1e-5)

    drawn = post.to_datatree(2000, 1)["posterior"]
    assert_allclose(post.pick(drawn).scales["L_corr[0, 1]"], drawn["L_corr"][..., 0, 1])
    assert stats.kstest(drawn["L_corr"][0, :, 0, 1], correlation.cdf).pvalue > 1e-3
    assert post.mode is None


def test_two_large_crossed_factors_are_refused_at_once():
    a, b = np.random.default_rng(0).integers(700, size=(2, 6000))
    with pm.Model() as model:
        u, v = (pm.Normal(name, 0, pm.HalfNormal(f"sd_{name}"), shape=700) for name in "uv")
        pm.Normal("y", u[a] + v[b], pm.HalfNormal("sigma"), observed=a / 700)
    with pytest.raises(blr.InputError, match=r"too large.* shared weights, of 1,400"):
        blr.solve(model)


# After a solve

FIVE = blr.Dataset(np.column_stack([np.ones(5), [0, 1, 2, 3, 5]]), [1, 3, 2, 5, 7])


def line(noise=lambda: pm.HalfNormal("sigma", 2)):
    with pm.Model() as model:
        mean = pm.Normal("a", 0, 2) + pm.Normal("b", 0, 2) * pm.Data("x", [0, 1, 2, 3, 5])
        pm.Normal("y", pm.Deterministic("mu", mean), noise(), observed=FIVE.y)
    return model


def test_a_prediction_is_that_of_the_table_and_leaves_the_model_alone():
    model = line()
    post = blr.solve(model)
    assert_allclose(np.ravel(post.predict({"x": [4]}).interval()), [2.217101, 9.032964], atol=1e-6)
    found = post.predict({"x": [2.5, -1]})  # the model's own x holds whole numbers
    expected = blr.posterior(FIVE, priors.HalfNormal(2), 2).predict([[1, 2.5], [1, -1]])
    for member in "mean", "function_sd", "sd":
        assert_allclose(getattr(found, member), getattr(expected, member), rtol=1e-7)
    assert_allclose(found.interval(0.5, noise=False), expected.interval(0.5, noise=False))
    assert model["x"].get_value().tolist() == [0, 1, 2, 3, 5]
    pm.set_data({"x": [9]}, model)
    assert post.marginal("mu").shape == (5,)


def test_a_new_row_has_noise_only_if_the_model_says_what_it_is():
    known = np.arange(1.0, 6)
    found = blr.solve(line(lambda: known)).predict({"x": np.arange(5)})
    assert np.shape(found.interval(noise=False)) == (2, 5) and "noise" not in repr(found)
    for read in lambda: found.sd, found.interval:
        with pytest.raises(blr.InputError, match="noise of a new row"):
            read()
    post = blr.solve(line(lambda: pm.Data("se", known)))
    assert_allclose(post.predict({"x": [4, 4], "se": [1, 7]}).noise_sd, [1, 7])


def test_predictions_for_groups_and_their_refusals():
    with pm.Model() as model:
        u = pm.Deterministic("u", pm.HalfNormal("tau") * pm.Normal("z", shape=4))
        slope = pm.Normal("b")
        pm.Normal("y", u[pm.Data("g", other)] + slope * pm.Data("x", x), 1, observed=y)
        pm.Normal("again", slope * pm.Data("t", 2.0), 1, observed=2.0)
    post = blr.solve(model)
    found = post.predict({"g": [3, 0], "x": [0, 0]}, name="y")
    assert_allclose(found.interval(noise=False), post.marginal("u")[[3, 0]].interval())
    for message, new, name in [
        ("name=", {"x": x}, None),
        ("must be a pm.Data, and be given new", {"x": [1, 2]}, "y"),
        ("would be repeated 150 times", {"x": [1]}, "y"),
        ("only groups that the model has", {"g": [4], "x": [0]}, "y"),
        ("g selects rows", {"g": [0.5], "x": [0]}, "y"),
        ("select entry -1", {"g": [-1], "x": [0]}, "y"),
        ("Did you mean 'x'", {"X": x}, "y"),
        ("do not depend on 't'", {"t": 3.0, "x": x}, "y"),
        ("NaN|missing", {"x": x * np.nan}, "y"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            post.predict(new, name=name)


def test_powers_of_whole_numbers_do_not_overflow_and_a_moving_mean_is_refused():
    def solved(column):
        with pm.Model() as model:
            mean = pm.Normal("b") * column(pm.Data("x", [0, 1, 2, 3, 5]))
            pm.Normal("y", mean, 1, observed=pm.Data("y_data", FIVE.y))
        return blr.solve(model)

    post = solved(lambda t: t**2)
    assert_allclose(post.predict({"x": [50_000], "y_data": [0]}).mean, post.mean * 25e8)
    with pytest.raises(blr.InputError, match="mean or sd over the rows of 'x'"):
        solved(lambda t: t - t.mean()).predict({"x": [1, 2]})


def test_a_frame_of_any_posterior():
    solved = blr.solve(line()).to_frame(probability=0.95)
    table = blr.posterior(FIVE, priors.HalfNormal(2), 2).to_frame()
    assert list(solved.columns) == ["mean", "sd", "median", "lower", "upper"]
    assert list(solved.index) == ["a", "b", "sigma"]
    assert list(table.index) == ["x1", "x2", "noise_sd", "penalty"]
    for frame in solved, table:
        row = frame.iloc[1][["mean", "sd", "lower", "upper"]]
        assert_allclose(row, [1.19498805, 0.32245259, 0.5449787, 1.8609760], atol=1e-7)
    chosen = blr.solve(line()).to_frame(["mu[0]", "a", "mu"], 0.5)
    assert list(chosen.index[:3]) == ["mu[0]", "a", "mu[0]"] and len(chosen) == 7
    assert_allclose(chosen.iloc[0], chosen.iloc[1])
    conjugate = blr.posterior(FIVE, priors.InverseGamma(2, 3, on="variance"), penalty=2.25)
    assert conjugate.to_frame("noise_sd")["mean"].item() == pytest.approx(1.33619746)
    with pytest.raises(blr.InputError, match="probability"):
        conjugate.to_frame(probability=95)


def test_a_solved_model_is_compared_beside_a_fit():
    scores = blr.compare({"solved": blr.solve(line(lambda: 3)), "fit": blr.fit(FIVE, 3, 2)})
    expected = [-2.15823845, -2.18331628, -2.17138903, -2.18435835, -2.53134850]
    assert_allclose(scores.loo_pointwise, [expected, expected])
    assert_allclose(scores.probabilities, 0.5)
    with pytest.raises(blr.InputError, match="different values of y"):
        blr.compare(
            {"solved": blr.solve(line()), "fit": blr.fit(blr.Dataset(FIVE.X, -FIVE.y), 3, 2)}
        )


def test_leave_one_out_equals_refits_even_for_an_outlier_and_a_group_of_one():
    group = np.array([0, 0, 0, 1, 1, 1, 2, 2, 3])
    values = np.array([0.1, 0.3, 0.2, 1.2, 1.0, 9.0, -1.0, -1.2, 0.5])

    def pooled(rows, prior=pm.Flat):
        with pm.Model() as model:
            u = pm.Normal("u", prior("mu"), pm.HalfCauchy("tau", 1), shape=4)
            pm.Normal("y", u[group[rows]], pm.HalfNormal("sigma", 2), observed=values[rows])
        return blr.solve(model)

    post = pooled(np.arange(9))
    level = blr.fit(blr.Dataset(np.arange(9), values, intercept=True), 2, 1)
    scores = blr.compare({"pooled": post, "line": level})
    refits = [pooled(np.delete(np.arange(9), i)).log_evidence for i in (0, 5, 8)]
    assert_allclose(
        scores.loo_pointwise[0, [0, 5, 8]], post.log_evidence - np.array(refits), atol=1e-6
    )
    # Both have one flat weight, which adds the same to every row, so their evidences compare.
    assert scores.warnings == () and scores.probabilities.sum() == pytest.approx(1)
    proper = blr.compare({"flat": post, "proper": pooled(np.arange(9), pm.Normal)})
    assert np.isnan(proper.probabilities).all()


@pytest.mark.slow
def test_a_weight_for_each_row_needs_no_refit_though_the_noise_may_vanish(monkeypatch):
    steps, noise = np.random.default_rng(3).normal(size=(2, 20))
    y = 0.7 * steps.cumsum() + 0.8 * noise

    def local_level(rows):
        with pm.Model() as model:
            level = pm.Normal("u", 0, pm.HalfNormal("t"), shape=20).cumsum()
            pm.Normal("y", level[rows], pm.HalfNormal("s", 2), observed=y[rows])
        return blr.solve(model)

    post = local_level(np.arange(20))
    monkeypatch.delattr(solver_scores, "_refitted")
    last = blr.compare({"level": post}).loo_pointwise[0, -1]
    assert last == pytest.approx(
        post.log_evidence - local_level(np.arange(19)).log_evidence, abs=1e-5
    )


def test_rows_that_cannot_be_left_out():
    with pm.Model() as alone:
        pm.Normal("y", pm.Flat("a", shape=2)[[0, 0, 0, 0, 1]], 1, observed=FIVE.y)
    with pm.Model() as joint:
        pm.MvNormal("y", np.zeros(5), np.eye(5) + 1, observed=FIVE.y)
    scores = blr.compare({"alone": blr.solve(alone), "joint": blr.solve(joint)})
    assert scores.loo_pointwise[0, 4] == -np.inf and np.isnan(scores.loo[1])
    assert "Without row 4" in scores.warnings[1] and "MvNormal" in scores.warnings[2]


def test_bambi_keeps_its_own_names():
    bambi = pytest.importorskip("bambi")
    table = pd.DataFrame({"y": y, "x": x, "g": np.array(list("abcd"))[other]})
    model = bambi.Model("y ~ x + (1|g)", table)
    post = blr.solve(model)
    effects = [f"1|g[{level}]" for level in "abcd"]
    assert list(post.to_frame().index) == ["Intercept", "x", "sigma", "1|g_sigma", *effects]
    assert "1|g_offset[a]" in post.names and "1|g_offset[" not in str(post)
    penalty = (post.scales["sigma"].quantile(0.5) / post.scales["1|g_sigma"].quantile(0.5)) ** 2
    assert f"pooling is ridge, with λ = σ²/τ² = {penalty:.4g} on 1|g" in " ".join(str(post).split())
    with pytest.raises(blr.InputError, match="Bambi model's own predict"):
        post.predict({"x": x})

    # Our intercept is the one that Bambi's own methods take.
    tree = post.to_datatree(5, 1)
    drawn = tree["posterior"]
    model.build()
    model.compute_log_likelihood(tree)
    mean = drawn["Intercept"] + drawn["x"] * x[0] + drawn["1|g"][..., other[0]]
    assert_allclose(
        tree["log_likelihood"]["y"][..., 0], stats.norm.logpdf(y[0], mean, drawn["sigma"])
    )

    distributional = blr.solve(bambi.Model(bambi.Formula("y ~ 1", "sigma ~ x"), table))
    assert list(distributional.to_frame().index) == ["Intercept", "sigma_Intercept", "sigma_x"]


@pytest.mark.slow
@pytest.mark.parametrize("correlated", [False, True])
def test_check_model_judges_nuts_on_varying_slopes(correlated):
    group = inner % 10
    with pm.Model() as model:
        z, sds = pm.Normal("z", shape=(10, 2)), pm.LogNormal.dist(-1, 0.3, shape=2)
        if correlated:
            u = z @ pm.LKJCholeskyCov("L", n=2, eta=4, sd_dist=sds)[0].T
        else:
            u = z * model.register_rv(sds, "sds")
        mean = u[group, 0] + (pm.Normal("b") + u[group, 1]) * x
        pm.Normal("y", mean, pm.HalfNormal("sigma", 2), observed=y)
    report = blr.check_model(model, draws=500, tune=300, chains=2)
    assert report.verdict == "pass", report.summary
