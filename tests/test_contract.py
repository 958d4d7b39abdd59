"""Every kind of posterior and report has each documented member, in its documented shape."""

import pickle
from functools import cache

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from bayes_linreg import priors

x, y = np.array([0.0, 1, 2, 3, 5]), np.array([1.0, 3, 2, 5, 7])
DATA = blr.Dataset(np.column_stack([np.ones(5), x]), y)
BRIEF = {"draws": 20, "tune": 20, "chains": 2}


def model(noise=lambda: pm.HalfNormal("sigma", 2), prior=lambda: 2):
    with pm.Model() as made:
        pm.Normal("y", DATA.X @ pm.Normal("w", 0, prior(), shape=2), noise(), observed=y)
    return made


OF_DATA = {
    "Gaussian": lambda: blr.posterior(DATA, 3, 2),
    "Student": lambda: blr.posterior(DATA, priors.InverseGamma(2, 3, on="variance"), penalty=2),
    "one scale": lambda: blr.posterior(DATA, priors.HalfNormal(2), 2),
    "two scales": lambda: blr.posterior(DATA, priors.HalfNormal(2), priors.HalfNormal(2)),
}
POSTERIORS = OF_DATA | {
    "solved, no scale": lambda: blr.solve(model(lambda: 3)),
    "solved, one scale": lambda: blr.solve(model()),
    "solved, two scales": lambda: blr.solve(model(prior=lambda: pm.HalfNormal("s", 2))),
}
FITS = {
    "fit": lambda: blr.fit(DATA, 3, 2),
    "fit, no mode": lambda: blr.fit(DATA, priors.HalfNormal(2), priors.HalfNormal(2)),
    "fit, Laplace": lambda: blr.fit(DATA, 3, 2, prior="laplace"),
}
REPORTS = {
    "check": lambda: blr.check(DATA, priors.HalfNormal(2), 2, **BRIEF),
    "check, Laplace": lambda: blr.check(DATA, 3, 2, prior="laplace", **BRIEF),
    "check_model": lambda: blr.check_model(model(), **BRIEF),
    "check_draws": lambda: blr.check_draws(made("one scale").to_datatree(20, 2), made("one scale")),
}


@cache
def made(kind):
    return (POSTERIORS | FITS | REPORTS)[kind]()


def kinds(*groups):
    def marks(kind):
        return [pytest.mark.pymc] if kind.startswith(("solved", "check")) else []

    cases = [pytest.param(kind, marks=marks(kind)) for group in groups for kind in group]
    return pytest.mark.parametrize("kind", cases)


def copied(value):
    return pickle.loads(pickle.dumps(value))


@kinds(POSTERIORS)
def test_a_posterior(kind):
    post = made(kind)
    assert isinstance(post, blr.Posterior)
    assert (len(post.names), post.n_rows, post.warnings) == (2, 5, ())
    for vector in post.mean, post.sd, post.centre, post.spread, *post.interval(0.9):
        assert vector.shape == (2,) and np.isfinite(vector).all()
    assert_allclose(np.diag(post.cov), post.sd**2)
    assert post.log_evidence < 0 <= post.error < 1e-5
    assert (post.mode is None) == bool(post.why_no_mode)
    assert post.mode is None or set(post.mode.scales) == set(post.free_scales)
    assert post.sample(3).shape == (3, 2)
    assert post.along(np.ones((3, 2))).mean == pytest.approx([post.mean.sum()] * 3)
    assert set(post.scales) < set(post.to_datatree(3, 2)["posterior"].data_vars)
    assert post.names[0] in repr(post) and "<table" in post._repr_html_()

    weights, scales = post.draw(3, np.random.default_rng(0))
    for given in None, scales:
        assert post.log_density(weights, given).shape == (3,)
        assert post.whiten(weights, given).shape == (3, 2)
    assert np.ndim(post.log_density(weights[0])) == 0


@kinds(POSTERIORS)
def test_its_marginals_read_and_pickle(kind):
    post = made(kind)
    for marginal in post.marginal(post.names[1]), post.marginal("w"), *post.scales.values():
        median = marginal.quantile(0.5)
        assert np.shape(median) == np.shape(marginal.sd) == marginal.shape
        assert np.all(marginal.pdf(median) > 0)
        assert_allclose(copied(marginal).cdf(median), 0.5)
        assert_allclose(copied(marginal).interval(), marginal.interval())


@kinds(OF_DATA)
def test_a_posterior_of_data_predicts_and_pickles(kind):
    post = made(kind)
    prediction = post.predict(DATA.X[:3])
    for vector in prediction.mean, prediction.function_sd, prediction.sd, *prediction.interval():
        assert vector.shape == (3,)
    assert_allclose(copied(prediction).interval(noise=False), prediction.interval(noise=False))
    assert_allclose(copied(post).cov, post.cov)
    assert post.update(DATA).n_rows == 10 and 0 < post.effective_dof < 2


@kinds(FITS, REPORTS)
def test_a_fit_or_report(kind):
    result = made(kind)
    of_data = kind not in ("check_model", "check_draws")
    assert isinstance(result, blr.Fit) == of_data
    assert result.centre.shape == result.spread.shape == (len(result.names),)
    assert (result.posterior is None) == ("Laplace" in kind) == (result.estimator == "lasso")
    assert (result.exact_map is None) == ("no mode" in kind)
    for member in result.data, result.ml, result.ml_distance:
        assert (member is not None) == of_data
    for number in result.noise_sd, result.prior_sd, result.penalty, result.l1_penalty:
        assert number is None or number > 0
    assert result.selection is None and result.prior in ("normal", "laplace")
    assert all(isinstance(text, str) for text in (*result.warnings, *result.notes))
    assert result.summary.split()[-1] in repr(result) and "<table" in result._repr_html_()
    if kind != "check_model":  # which holds a PyMC model
        assert repr(copied(result)) == repr(result)


@kinds(REPORTS)
def test_a_report(kind):
    report = made(kind)
    assert isinstance(report, blr.Report)
    assert report.verdict == "inconclusive"  # after so few draws
    assert report.finding.startswith("Inconclusive")
    assert {check.status for check in report.checks} <= {"pass", "inconclusive"}
    assert report.samples.shape == (2, 20, 2)
    assert {values.shape for values in report.scale_samples.values()} <= {(2, 20)}
    assert np.shape(report.sample_moments()) == (2, 2)
    assert isinstance(report.diagnosis, tuple) and isinstance(report.remarks, tuple)
    if kind != "check_draws":
        assert report.map.shape == (2,) and report.draws["posterior"].sizes["draw"] == 20


@pytest.mark.pymc
@pytest.mark.parametrize("scales", ["one scale", "two scales"])
def test_the_svd_and_the_qr_give_the_same_mixture(scales):
    by_svd, by_qr = made(scales), made(f"solved, {scales}")
    for member in "mean", "sd", "cov", "log_evidence":
        assert_allclose(getattr(by_qr, member), getattr(by_svd, member), atol=1e-8)

    # Given θ there is no quadrature, so the two differ only by rounding.
    theta = by_svd.quadrature.nodes[::7]
    in_order = theta[:, ::-1]  # the model declares s before σ
    assert_allclose(by_qr.log_joint(in_order), by_svd.log_joint(theta), rtol=2e-12)
    assert_allclose(by_qr.log_peak(in_order), by_svd.log_peak(theta), rtol=2e-12)
