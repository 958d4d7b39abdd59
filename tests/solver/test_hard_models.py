"""Models on which a search, a tail or rounding can mislead: a right answer, or a true reason."""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from pytensor.compile.ops import FromFunctionOp
from scipy import special, stats

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.solver import progress
from bayes_linreg.solver.reader import read

pytestmark = pytest.mark.pymc  # each reads a graph, and graphs differ between the generations

x, y = np.array([0.0, 1, 2, 3, 5]), np.array([1.0, 3, 2, 5, 7])
X = np.column_stack([np.ones(5), x])


def built(write):
    with pm.Model() as model:
        write()
    return model


def observe(mean, sd=1.0):
    pm.Normal("y", mean, sd, observed=y)


# Rounding


def test_three_groups_under_vague_precisions_do_not_fit_rounding_error():
    rng = np.random.default_rng(7)
    group = np.repeat(np.arange(3), 30)
    values = rng.normal(size=3)[group] + rng.normal(size=90)
    with pm.Model() as model:
        mean = pm.Flat("mu") + pm.Normal("a", 0, tau=pm.Gamma("t", 0.01, 0.01), shape=3)[group]
        pm.Normal("y", mean, tau=pm.Gamma("s", 0.01, 0.01), observed=values)
    post = blr.solve(model)
    # From the likelihood in its two sums of squares, on a plain grid.
    found = post.marginal("mu").mean, post.marginal("s").mean, post.log_evidence
    assert_allclose(found, [values.mean(), 1.4233903888, -124.1621737954], atol=1e-6)
    # The variance of mu gathers most of its size from beyond float64's range.
    assert post.error > 0.1 and post.evidence_error < 1e-6
    assert "heavy tail" in post.warnings[0] and "mu" in post.warnings[0]


def test_where_rounding_would_decide_the_density_there_is_none():
    """In a crossed design the error of one factor's columns cannot be made an exact zero."""
    a, b, _ = np.indices((6, 3, 2)).reshape(3, -1)
    values = np.random.default_rng(0).normal(size=36) + a
    with pm.Model() as model:
        mean = pm.Flat("mu") + pm.Normal("a", 0, pm.HalfCauchy("s", 1), shape=6)[a]
        pm.Normal(
            "y", mean + pm.Normal("b", 0, pm.HalfCauchy("t", 1), shape=3)[b], 1, observed=values
        )
    t = 10.0 ** np.arange(6, 40)
    heights = blr.solve(model).log_joint(np.column_stack([np.ones(len(t)), t]))
    computed = np.isfinite(heights)
    assert computed[:4].all()
    # The prior and the likelihood each fall as 1/t².
    assert_allclose((heights + 4 * np.log(t))[computed], heights[0] + 4 * np.log(t[0]), atol=1e-3)


def test_dependent_columns_under_an_absurdly_wide_prior_are_right_or_refused():
    columns = np.column_stack([x / 3, x / 7, np.ones(5)])
    model = built(lambda: observe(columns @ pm.Normal("w", 0, np.float64(1e20), shape=3)))
    assert blr.solve(model).along([1 / 3, 1 / 7, 0]).mean == pytest.approx([87 / 74])


# The search


@pytest.mark.parametrize(
    ("n", "unit", "nu", "noise", "expected"),
    [
        (300, 1e-3, 30, lambda: pm.HalfNormal("s", 5), [3008.849469, 55.998423, -586.275746]),
        (1000, 1e-5, 3, lambda: 1.0, [306046.0332, 3234.356548, -1477.695692]),
    ],
)
def test_a_peak_far_from_the_prior_is_found_from_least_squares(n, unit, nu, noise, expected):
    rng = np.random.default_rng(0)
    u = rng.normal(size=n)
    with pm.Model() as model:
        mean = pm.StudentT("b", nu=nu, sigma=2.5) * (u * unit)
        pm.Normal("y", mean, noise(), observed=3 * u + rng.normal(size=n))
    post = blr.solve(model)
    assert_allclose([post.scales["b"].mean, post.scales["b"].sd, post.log_evidence], expected)


def test_an_unknown_period_is_refused_until_its_prior_is_narrow():
    rng = np.random.default_rng(4)
    t = np.sort(rng.uniform(0, 200, 30))
    values = np.sin(2 * np.pi * t / 3.3) + 0.2 * rng.normal(size=30)

    def periodic(period):
        process = pm.gp.Marginal(cov_func=pm.gp.cov.Cosine(1, ls=period))
        process.marginal_likelihood("y", t[:, None], values, sigma=0.2, jitter=0)

    with pytest.raises(blr.InputError, match="many peaks along period"):
        blr.solve(built(lambda: periodic(pm.LogNormal("period", 1, 1))))
    periods = np.linspace(3.28, 3.32, 201)
    covs = np.cos(2 * np.pi * (t - t[:, None]) / periods[:, None, None]) + 0.04 * np.eye(30)
    p = special.softmax([stats.multivariate_normal.logpdf(values, cov=cov) for cov in covs])
    post = blr.solve(built(lambda: periodic(pm.Uniform("period", 3.2, 3.4))))
    assert post.scales["period"].mean == pytest.approx(p @ periods, abs=1e-6)


# The error


def test_an_intercept_that_follows_a_student_t_slope_has_a_smooth_distribution():
    years = np.arange(2000.0, 2021)
    values = 3 + 0.5 * (years - 2010) + np.random.default_rng(0).normal(size=21)
    with pm.Model() as model:
        mean = pm.Normal("a", 0, 1e4) + pm.StudentT("b", nu=4, sigma=2.5) * years
        pm.Normal("y", mean, 1.0, observed=values)
    post = blr.solve(model)
    a = post.marginal("a")

    slopes = np.linspace(0.1, 0.9, 20_001)
    gap = values.mean() - slopes * years.mean()
    squares = np.sum((values - values.mean() - np.outer(slopes, years - 2010)) ** 2, axis=1)
    heights = stats.t.logpdf(slopes, 4, 0, 2.5) - squares / 2 - gap**2 / 2 / (1e8 + 1 / 21)
    p, given = special.softmax(heights), stats.norm(gap / (1 + 1e-8 / 21), (21 + 1e-8) ** -0.5)
    assert a.pdf(a.mean) == pytest.approx(p @ given.pdf(a.mean))
    levels = np.linspace(0.02, 0.98, 13)
    assert_allclose(given.cdf(a.quantile(levels)[:, None]) @ p, levels, atol=1e-7)
    assert post.error < 1e-6


@pytest.mark.parametrize("alpha", [0.05, 1.01, 2.002, 2.5])
def test_the_error_covers_a_tail_that_falls_slowly(alpha):
    """A flat intercept absorbs the only row, so σ keeps its prior and the evidence is 1."""
    post = blr.posterior(blr.Dataset([1.0], [2.0], True), priors.InverseGamma(alpha, 1, on="sd"), 1)
    sigma, exact = post.scales["noise_sd"], stats.invgamma(alpha)
    assert abs(post.log_evidence) <= post.evidence_error
    unit = exact.std() if alpha > 2 else np.diff(exact.interval(0.68))
    for found, right in (sigma.mean, exact.mean()), (sigma.sd, exact.std()):
        assert found == right or abs(found - right) <= post.error * unit
    assert bool(post.warnings) == (alpha < 2.5)


def test_a_step_in_a_deterministic_gets_a_finer_grid():
    with pm.Model() as model:
        sd = pm.HalfNormal("s", 2)
        observe(X @ pm.Normal("w", 0, 2, shape=2), sd)
        pm.Deterministic("above", pt.switch(sd > 0.93, 1.0, 0.0))
    post = blr.solve(model)
    assert post.marginal("above").mean == pytest.approx(post.scales["s"].sf(0.93), abs=5e-5)
    assert post.marginal("above").interval() == (0, 1)


def test_a_total_sd_that_follows_now_one_scale_and_now_another():
    with pm.Model() as model:
        sds = pm.HalfNormal("sds", shape=3)
        pm.Deterministic("total", pt.sqrt((sds**2).sum()))
        observe(0)
    levels = [0.025, 0.5, 0.975, 0.995]
    total = blr.solve(model).marginal("total")
    assert_allclose(total.quantile(levels), stats.chi.ppf(levels, 3), atol=1e-3 * total.sd)


def test_a_deterministic_that_cannot_be_resolved_comes_with_a_warning():
    with pm.Model() as model:
        sd = pm.HalfNormal("s", 2)
        observe(X @ pm.Normal("w", 0, 2, shape=2), sd)
        pm.Deterministic("wild", pt.sin(1e9 * sd))
    with pytest.warns(UserWarning, match="may be off by .* for wild"):
        blr.solve(model).marginal("wild")


# "Improper" only when it is true


def test_a_noise_sd_that_changes_along_the_rows():
    t = np.arange(21.0) - 10
    values = 1 + 0.5 * t + np.random.default_rng(1).normal(size=21) * np.exp(0.1 * t)
    with pm.Model() as model:
        sd = pt.exp(pm.Normal("c", 0, 10) + pm.Normal("d", 0, 1) * t)
        pm.Normal("y", pm.Normal("a", 0, 10) + pm.Normal("b", 0, 10) * t, sd, observed=values)
    assert blr.solve(model).log_evidence == pytest.approx(-34.170742946, abs=1e-7)  # a plain grid's


def test_a_gaussian_process_on_nearly_repeated_inputs():
    rng = np.random.default_rng(0)
    t = np.arange(20) % 5 / 4 + rng.normal(0, 1e-7, 20)
    values = rng.normal(size=20)
    with pm.Model() as model:
        eta = pm.TruncatedNormal("eta", 1, 0.25, lower=0.01)
        cov = eta * pm.gp.cov.Matern12(1, pm.TruncatedNormal("ell", 3, 0.25, lower=0.01))
        pm.gp.Marginal(cov_func=cov).marginal_likelihood(
            "y", t[:, None], values, pm.Exponential("s", 1)
        )
    z, weights = np.polynomial.legendre.leggauss(24)
    eta, ell, s = np.meshgrid(1.255 + 1.245 * z, 3 + 1.4 * z, 1.3 + 0.95 * z, indexing="ij")
    K = eta[..., None, None] * np.exp(-np.abs(t - t[:, None]) / ell[..., None, None])
    K += (s[..., None, None] ** 2 + 1e-6) * np.eye(20)
    heights = -np.linalg.slogdet(K)[1] / 2 - np.linalg.solve(K, values) @ values / 2
    p = np.exp(heights - s - 8 * (eta - 1) ** 2 - 8 * (ell - 3) ** 2)
    p *= weights * weights[:, None] * weights[:, None, None]
    assert blr.solve(model).scales["s"].mean == pytest.approx(np.sum(p * s) / p.sum(), abs=1e-4)


@pytest.mark.parametrize(("scale", "inverted"), [([0.05, 0.05], False), ([50, 5000], True)])
def test_a_correlation_under_vague_precisions(scale, inverted):
    values = np.random.default_rng(0).multivariate_normal([0, 0], [[1, -0.8], [-0.8, 1]], 9) * scale
    with pm.Model() as model:
        r = pm.Uniform("r", -1, 1)
        a, b = (pm.Gamma(name, np.float64(0.001), np.float64(0.001)) for name in "ab")
        cov = pt.stacklists([[1 / a, r / pt.sqrt(a * b)], [r / pt.sqrt(a * b), 1 / b]])
        spread = {"tau": pt.linalg.inv(cov)} if inverted else {"cov": cov}
        pm.MvNormal("y", np.zeros(2), **spread, observed=values)

    S = values.T @ values
    r = np.tanh(np.linspace(-5, 3, 81))[:, None, None]
    a, b = (9 / S[j, j] * np.exp(np.linspace(-5, 3, 81)) for j in (0, 1))
    a = a[:, None]
    exponent = (a * S[0, 0] - 2 * r * np.sqrt(a * b) * S[0, 1] + b * S[1, 1]) / (1 - r**2)
    heights = 4.501 * np.log(a * b) - 3.5 * np.log(1 - r**2) - exponent / 2 - 0.001 * (a + b)
    expected = np.sum(special.softmax(heights) * r)
    assert blr.solve(model).scales["r"].mean == pytest.approx(expected, abs=1e-4)


def test_a_normal_prior_on_a_groups_sd_is_a_half_normal_with_half_the_evidence():
    def solved(prior):
        return blr.solve(built(lambda: observe(pm.Normal("u", 0, prior("t", sigma=2), shape=5))))

    whole, half = solved(pm.Normal), solved(pm.HalfNormal)
    assert whole.log_evidence == pytest.approx(half.log_evidence - np.log(2))
    assert_allclose(whole.mean, half.mean)


def test_a_slow_tail_under_proper_priors_is_not_called_improper():
    def write():
        observe(X @ pm.Normal("w", 0, pm.Gamma("s", np.float64(1e-4), 1.0), shape=2))

    with pytest.raises(blr.InputError, match="falls too slowly to integrate as s → 0") as refusal:
        blr.solve(built(write))
    assert "improper" not in str(refusal.value)


def test_an_exact_fit_is_improper_and_the_advice_works():
    def write(noise):
        pm.Normal("y", X @ pm.Normal("w", 0, 2, shape=2), noise, observed=1 + 2 * x)

    with pytest.raises(blr.InputError, match=r"is improper.*s → 0.*fit y exactly.*inverse gamma"):
        blr.solve(built(lambda: write(pm.HalfNormal("s", 1))))
    post = blr.solve(built(lambda: write(pm.InverseGamma("s", 2, 0.01))))
    assert_allclose(post.mean, [1, 2], atol=1e-4)


def test_an_improper_plateau_far_below_the_peak_is_seen():
    with pytest.raises(blr.InputError, match=r"is improper.*prior_sd → 0"):
        blr.posterior(blr.Dataset(X, 1e5 * (1 + x)), 1e-3, priors.Jeffreys())


# Refusals


def spike_and_slab():
    return pm.Mixture("b", [0.5, 0.5], [pm.DiracDelta.dist(0.0), pm.Normal.dist(0, 1)])


def clipped(size):
    return pt.clip(pm.Normal.dist(size=size), 0, 1)


def weights():
    return pm.Normal("w", shape=2)


def running_sum():
    return pytensor.scan(lambda a, b: a + b, [weights()], [pt.zeros(())])[0]


BLACK_BOX = FromFunctionOp(lambda w: X @ w, [pt.dvector], [pt.dvector], None)
SCALE_ONLY = "a scalar may only scale a Gaussian weight"
REFUSED = [
    ("'b' has a point mass", lambda: observe(spike_and_slab() * x)),
    ("'b' has a point mass", lambda: observe(pm.HurdleGamma("b", 0.5, 2, 2) * x)),
    ("'b' has a point mass", lambda: observe(pm.Censored("b", pm.Normal.dist(), 0, None) * x)),
    ("'b' has a point mass", lambda: observe(pm.CustomDist("b", dist=clipped) * x)),
    ("operation FromFunctionOp", lambda: observe(BLACK_BOX(weights()))),
    ("operation Scan", lambda: observe(X @ running_sum())),
    ("operation BlockDiagonal", lambda: observe(pt.linalg.block_diag(weights()[None], X).sum())),
    ("'R' is an LKJCorr", lambda: observe(pm.LKJCorr("R", n=2, eta=2).sum())),
    (SCALE_ONLY, lambda: observe(pm.Cauchy("b", 0, 1) * pm.HalfNormal("s") * x)),
    (f"{SCALE_ONLY}.*LogNormal", lambda: observe(pt.exp(pm.Normal("b")) * x)),
    (SCALE_ONLY, lambda: observe(pm.Normal("a") - pm.Normal("b") * pm.Beta("r", 2, 2) ** x)),
    ("entries of 'sd' share one", lambda: observe(X @ weights(), pm.HalfNormal("sd", shape=5))),
    (
        "'L' is an LKJCholeskyCov with 3 sds",
        lambda: observe(pm.LKJCholeskyCov("L", 2, 3, pm.Exponential.dist(1))[2].sum()),
    ),
]


@pytest.mark.filterwarnings("ignore:Scan return signature")
@pytest.mark.parametrize(("reason", "write"), REFUSED)
def test_a_refusal_gives_its_true_reason(reason, write):
    with pytest.raises(blr.InputError, match=reason) as refusal:
        blr.solve(built(write))
    assert "'w': value" not in str(refusal.value)  # fixing the only weights would leave nothing


@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("Rice", (1, 2)),
        ("Exponential", (4,)),
        ("Gamma", (2, 4)),
        ("InverseGamma", (2, 4)),
        ("HalfNormal", (2,)),
        ("HalfCauchy", (2,)),
        ("HalfStudentT", (3, 2)),
        ("LogNormal", (1, 2)),
        ("Weibull", (2, 3)),
        ("Pareto", (2, 0.25)),
        ("Beta", (2, 3)),
    ],
)
def test_a_prior_is_printed_as_pymc_would_read_it(family, parameters):
    text = read(built(lambda: observe(0, getattr(pm, family)("s", *parameters)))).priors["s"]
    printed = eval(f"pm.{text.replace('(', '.dist(', 1)}")
    declared = getattr(pm, family).dist(*parameters)
    found, right = (pm.logp(dist, 0.5).eval(mode="FAST_COMPILE") for dist in (printed, declared))
    assert found == pytest.approx(right)


def test_bambi_is_never_sent_to_pm_do():
    bambi = pytest.importorskip("bambi")
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(30, 5)), columns=list("yabcd"))
    with pytest.raises(blr.InputError, match=r"5 unknowns.*out of the formula") as refusal:
        blr.solve(bambi.Model("y ~ (1|a) + (1|b) + (1|c) + (1|d)", table))
    assert "pm.do" not in str(refusal.value)


def test_bambi_with_sparse_products(monkeypatch):
    bambi = pytest.importorskip("bambi")
    table = pd.DataFrame({"y": y, "g": list("aabbc")})
    expected = blr.solve(bambi.Model("y ~ (1|g)", table)).log_evidence
    monkeypatch.setattr(bambi.config, "SPARSE_DOT", True)
    assert blr.solve(bambi.Model("y ~ (1|g)", table)).log_evidence == pytest.approx(expected)


def test_bambi_with_a_hilbert_space_gaussian_process():
    bambi = pytest.importorskip("bambi")
    if not pm.__version__.startswith("5."):
        pytest.skip("Bambi's hsgp does not build on PyMC 6")
    t = np.linspace(0, 50, 100)
    values = np.sin(t / 8) + np.random.default_rng(0).normal(0, 0.15, 100)
    post = blr.solve(bambi.Model("y ~ 0 + hsgp(t, m=10, c=2)", pd.DataFrame({"t": t, "y": values})))
    assert (len(post.names), len(post.scales)) == (10, 3) and post.error < 1e-3
    # For any proper posterior, the residuals' expected squares are about n times σ's.
    mu, sigma = post.marginal("mu"), post.scales["sigma"]
    assert np.mean((values - mu.mean) ** 2 + mu.sd**2) == pytest.approx(sigma.mean**2, rel=0.03)


# Memory and time


def peak_megabytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_memory_grows_with_the_data_and_not_with_their_square():
    rng = np.random.default_rng(0)
    rows, se = rng.normal(size=(5000, 40)), rng.uniform(0.5, 2, 5000)
    with pm.Model() as by_sum:  # a copy of the rows for each weight would take 64 MB
        pm.Normal("y", (rows * pm.Normal("b", shape=40)).sum(axis=1), 1.0, observed=se)
    with pm.Model() as flat:  # rows × rows would take 200 MB
        sd = pt.sqrt(pm.HalfNormal("s") ** 2 + se**2)
        pm.Normal("y", pm.Flat("a") + pm.Normal("b") * rows[:, 0], sd, observed=rows[:, 1])
    assert peak_megabytes(lambda: blr.solve(by_sum).mean) < 35
    assert peak_megabytes(lambda: blr.solve(flat).mean) < 60

    wide = blr.Dataset(rows.T[:10], rng.normal(size=10))  # nodes × weights would take 200 MB
    post = blr.posterior(wide, priors.HalfNormal(1), priors.HalfNormal(1))
    assert peak_megabytes(lambda: post.marginal("w").sd) < 20


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_progress_only_where_someone_watches(terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    post = blr.solve(built(lambda: observe(X @ weights(), pm.HalfNormal("s"))))
    with post.showing_progress():
        time.sleep(0.05)
    assert ("Averaging over s:" in capsys.readouterr().err) == terminal
