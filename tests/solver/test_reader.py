"""Many ways to write a regression, and many models that only look like one."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from bayes_linreg.solver.reader import read
from bayes_linreg.solver.system import System

pytestmark = pytest.mark.pymc  # each reads a graph, and graphs differ between the generations

x, y = np.array([0.0, 1, 2, 3, 5]), np.array([1.0, 3, 2, 5, 7])
X, group, v = np.column_stack([np.ones(5), x]), np.array([0, 1, 0, 1, 1]), np.array([1, 2, 1, 3, 1])


def w(**options):
    return pm.Normal("w", 0, 2, shape=2, **options)


def scalar(name):
    return pm.Normal(name, 0, tau=0.25)


def sigma():
    return pm.HalfNormal("sigma", 2)


def observe(mean, sd=None, values=y, **options):
    pm.Normal("y", mean, sigma() if sd is None else sd, observed=values, **options)


def build(write):
    with pm.Model() as model:
        changed = write()
    return changed if isinstance(changed, pm.Model) else model


def nested():
    with pm.Model("inner"):
        weights = w()
    observe(X @ weights)


def intervened():
    observe(X @ pm.Normal("w", 0, pm.HalfCauchy("s", 1), shape=2))
    return pm.do(pm.modelcontext(None), {"s": 2.0})


def in_two_parts():
    weights, sd = w(), sigma()
    observe(X[:2] @ weights, sd, y[:2])
    pm.MvNormal("rest", X[2:] @ weights, sd**2 * np.eye(3), observed=y[2:])


def with_a_potential():
    sd = pm.HalfFlat("sigma")
    pm.Potential("prior", pm.logp(pm.HalfNormal.dist(2), sd))
    observe(X @ w(), sd)


def in_float32():
    with pytensor.config.change_flags(floatX="float32"):
        observe(X.astype("float32") @ w())


SAME = {
    "einsum": lambda: observe(pt.einsum("ij,j->i", X, w())),
    "sum": lambda: observe((pm.Data("X", X) * w()).sum(axis=1)),
    "stack": lambda: observe(X @ pt.stack([scalar("a"), scalar("b")])),
    "concatenate": lambda: observe(X @ pt.concatenate([scalar("a")[None], scalar("b")[None]])),
    "matrix": lambda: observe((X @ pm.Normal("w", 0, 2, shape=(2, 1))).ravel()),
    "switch": lambda: observe(scalar("a") + pt.switch(x > 0, scalar("b") * x, 0)),
    "set": lambda: observe(X @ pt.zeros(3)[1:].set(w())[1:]),
    "offset": lambda: observe(1e3 - (-X @ w()) * 3 / 3, values=y + 1e3),
    "unmasked": lambda: observe(X @ w(), values=np.ma.array(y, mask=False)),
    "precision": lambda: pm.Normal("y", X @ w(), tau=np.ones(5) / sigma() ** 2, observed=y),
    "every row": lambda: observe(X @ w(), pt.maximum(sigma(), -x)),
    "mvnormal": lambda: observe(X @ pm.MvNormal("w", 0, tau=np.eye(2) / 4)),
    "untransformed": lambda: observe(X @ w(), pm.HalfNormal("s", 2, default_transform=None)),
    "truncated": lambda: observe(X @ w(), pm.TruncatedNormal("s", 0, 2, lower=0)),
    "two signs": lambda: observe(X @ w(), abs(pm.Normal("s", 0, 2))),
    "nested": nested,
    "do": intervened,
    "two observed": in_two_parts,
    "potential": with_a_potential,
    "float32": in_float32,
}


@pytest.mark.parametrize("way", SAME)
def test_one_model_written_in_many_ways(way):
    post = blr.solve(build(SAME[way]))
    assert_allclose([post.mean, post.sd], [[0.89094124, 1.19498805], [0.84776390, 0.32245259]])
    assert post.log_evidence == pytest.approx(-10.86472922, abs=1e-8)


def test_a_normal_prior_on_an_sd_counts_only_where_it_is_positive():
    post = blr.solve(build(lambda: observe(X @ w(), pm.Normal("s", 0, 2))))
    assert post.log_evidence == pytest.approx(-10.86472922 - np.log(2), abs=1e-7)


def test_a_variance_shared_by_the_noise_and_the_prior():
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 2, 3)
        observe(X @ pm.MvNormal("w", np.zeros(2), variance * np.eye(2) / 2.25), pt.sqrt(variance))
    post = blr.solve(model)
    assert_allclose([post.mean, post.sd], [[24 / 37, 492 / 407], [0.66643127, 0.27939099]])
    misfit = y @ y - y @ X @ post.mean
    assert post.mode.scales["variance"] == pytest.approx((3 + misfit / 2) / 6.5)


def test_a_scale_in_the_mean():
    post = blr.solve(build(lambda: observe(pm.HalfNormal("s", 2) * (X @ pm.Normal("z", shape=2)))))
    found = [post.scales["s"].mean, post.scales["sigma"].mean, post.log_evidence]
    assert_allclose(found, [1.59890872, 1.28111369, -11.11309565])


def test_three_unknowns_and_no_gaussian_weight():
    post = blr.solve(build(lambda: observe(X @ pm.TruncatedNormal("w", 0, 2, lower=-99, shape=2))))
    assert post.names == () and "w[1]" in str(post)
    assert_allclose(post.marginal("w").mean, [0.89094124, 1.19498805], atol=1e-4)
    assert_allclose(post.marginal("w[1]").interval(), [0.5449787, 1.8609760], atol=3e-4)


def test_the_rows_are_those_of_the_model():
    model = read(build(lambda: observe(X @ w() + 3, sigma() / np.sqrt(v))))
    prior, likelihood = model.terms
    values = model.function([prior.sds, likelihood.sds])(np.array([[3.0]]))
    assert_allclose(likelihood.observed, y)
    assert_allclose(likelihood.residuals.at(values, 2).toarray(), np.column_stack([X, 3 - y]))
    assert_allclose(values[likelihood.sds][0], 3 / np.sqrt(v))
    assert_allclose(prior.residuals.at(values, 2).toarray(), -np.eye(2, 3))
    assert_allclose(values[prior.sds][0], [2, 2])


def test_rows_are_compressed_once_for_each_sd():
    rows = np.random.default_rng(0).normal(size=(1000, 3))
    with pm.Model() as model:
        sd = pm.HalfNormal("sigma", shape=2)[np.arange(1000) % 2]
        observe(rows[:, :2] @ w(), sd, rows[:, 2])
    assert [len(group.rows) for group in System(read(model).groups, 2).groups] == [2, 3, 3]


ORDERED = {"transform": pm.distributions.transforms.ordered, "initval": [0, 1]}
REFUSED = [
    ("not linear in 'w'", lambda: observe(pt.clip(X @ w(), -1e12, 1e12))),
    ("not linear in 'w'", lambda: observe((m := X @ w()) + 1e-300 * m**2)),
    ("not linear in 'w'", lambda: observe(X @ pt.exp(w()))),
    ("not linear in 'w'", lambda: observe(X @ w().cumprod())),
    ("not linear in 'w'", lambda: observe(X @ w().astype("int64"))),
    ("not linear in 'b'", lambda: observe(abs(scalar("b")) * x)),
    ("not linear in 'a', 'b'", lambda: observe(scalar("a") * scalar("b") * x)),
    ("not linear in 'b'", lambda: observe(scalar("a") * pm.Cauchy("b", 0, 1) * x)),
    ("not linear in 'b'.*pm.do", lambda: observe(scalar("a") * pt.exp(-scalar("b") * x))),
    ("not linear in", lambda: observe(w()[(scalar("c") > 0).astype(int)] * x)),
    ("not linear in", lambda: observe(pt.switch(x > pm.Uniform("c", 0, 5), scalar("a"), 0))),
    ("'y' is StudentT", lambda: pm.StudentT("y", 4, mu=X @ w(), observed=y)),
    ("'y' is TruncatedNormal", lambda: pm.TruncatedNormal("y", X @ w(), lower=-99, observed=y)),
    ("'y' is Censored", lambda: pm.Censored("y", pm.Normal.dist(X @ w()), -99, 99, observed=y)),
    ("total_size", lambda: observe(X @ w(), total_size=100)),
    ("minibatch", lambda: observe(pm.Minibatch(X, batch_size=5) @ w())),
    ("'y' has missing values", lambda: observe(X @ w(), values=np.append(y[:4], np.nan))),
    ("'y' has NaN", lambda: observe(scalar("b") * np.append(x[:4], np.nan))),
    ("'k' is discrete.*pm.do", lambda: observe(pm.Bernoulli("k", 0.5) * x)),
    ("'w' is constrained", lambda: observe(X @ w(**ORDERED))),
    ("'w' is constrained", lambda: observe(pm.ZeroSumNormal("w", shape=2)[group])),
    ("6 unknowns.*'w' has a Laplace", lambda: observe(pm.Laplace("w", 0, 1, shape=5))),
    ("Potential 'p'.*'w'", lambda: (observe(X @ (b := w())), pm.Potential("p", -(b**2)))),
    ("bounds that depend on 'sigma'", lambda: observe(X @ w(), pm.Uniform("s", 0, sigma()))),
    ("positive, finite sd", lambda: observe(X @ w(), x)),
    ("no observed variable", w),
    ("'y' is empty", lambda: observe(scalar("b") * x[:0], values=y[:0])),
    ("not determine 'a', 'w", lambda: observe(pm.Flat("a") + pm.Flat("w", shape=2)[group])),
    ("s → ∞", lambda: observe(X[:3] @ pm.Flat("w", shape=2), pm.HalfFlat("s"), y[:3])),
    ("sigma → 0", lambda: observe(X @ w(), values=X @ [0.1, 0.7])),
    ("log_s → -∞", lambda: observe(X @ w() * pt.exp(pm.Flat("log_s")))),
    ("5,000 weights", lambda: observe(pm.Normal("w", shape=5000)[group])),
    (
        "too large",
        lambda: observe(
            np.ones((5, 900)) @ pm.Normal("w", 0, sigma(), shape=900), pm.HalfNormal("s")
        ),
    ),
    ("broadcast", lambda: observe(scalar("b") * np.ones(10**5), values=np.ones((10**5, 1)))),
]


@pytest.mark.filterwarnings("ignore:Data in y contains missing")
@pytest.mark.parametrize(("reason", "write"), REFUSED)
def test_refusals_name_the_variable_and_the_reason(reason, write):
    with pytest.raises(blr.InputError, match=reason):
        blr.solve(build(write))


def test_what_is_no_model():
    with pytest.raises(blr.InputError, match="Bambi model, not ndarray"):
        blr.solve(X)
