"""What programs and stored results rely on. Lines may be added here, but never changed."""

import inspect
import json
import shutil
from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr
from bayes_linreg.cli.main import main

STORED = Path(__file__).parent / "stored"
SIGNATURES = (
    """
Dataset(X, y, intercept=False, names=None)
Dataset.from_blocks(pairs, intercept=False, names=None)
Dataset.standardized(self)
Posterior.interval(self, probability=0.95)
Posterior.log_density(self, weights)
Posterior.predict(self, X_new)
Posterior.sample(self, count, *, seed=0)
Posterior.update(self, more_data)
Posterior.whiten(self, weights)
Table(columns, title='', notes=())
build_model(data, noise_sd, prior_sd, *, compress=False, prior='normal')
check(data, noise_sd=None, prior_sd=None, *, penalty=None, prior='normal', select=None, folds=5,
    model=None, draws=1000, tune=200, chains=4, compress=None, seed=0, progress=None)
check_formula(f, quantity)
check_formula(f, quantity, *, meanings=None, hints=False)
Answers(source)
Answers.mark(self, answer, name=None, *, hints=False)
exercise(*, cases=(), hint='', mistakes=None, formula=None, judge=None, tolerance=1e-6, points=1,
    part='', seconds=0)
exercise(*, meanings=None, replaces='')
Answers.validate(self)
check_weights(w, data, noise_sd, prior_sd)
check_weights(w, data, noise_sd=None, prior_sd=None, *, penalty=None, prior='normal',
    prior_mean=None, prior_cov=None, hints=False)
convert_penalty(penalty, *, source, target, data=None)
cross_validate(data, penalties=None, method='loo', *, folds=5, holdout_fraction=0.2, seed=0)
example(name='diabetes', *, seed=0)
explore(data, noise_sd=None, prior_sd=None, *, penalty=None, scene='data')
fit(data, noise_sd=None, prior_sd=None, *, penalty=None, prior='normal', select=None, folds=5,
    seed=0)
gaussian_basis(x, centres, width)
lasso(data, penalty)
maximize_evidence(data, noise_sd=None, prior_sd=None, penalty=None)
maximum_likelihood(data)
plot_constraints(report)
plot_diagnostics(report, names=None)
plot_forest(report, names=None)
plot_pair(report, names=None)
plot_path(source, names=None, *, estimator=None, against='penalty')
plot_posterior(report, names=None)
plot_predictive(report, *, x=None, basis=None, rows=None, seed=0)
plot_risk(risk)
plot_sparsity(report, names=None)
plot_updates(report, *, rows=None, seed=0)
plot_validation(validation, *, evidence=None)
plot_bias_variance(report, penalties=None, *, x=None, truth=None)
plot_draws(result, names=None)
plot_evidence(comparison)
plot_fit(report, *, x=None, basis=None, truth=None, x_range=None)
plot_predictive(report, *, truth=None, x_range=None, functions=8, bands=True)
plot_predictive_check(report, which='both', *, seed=0)
plot_refits(report, penalties=None, *, x=None, basis=None, truth=None, seed=0)
plot_risk(risk, *, ax=None, figure=None, title=None, size=None, legend=True, notes=True,
    mathtext=False)
plot_scales(report, names=None)
plot_bias_variance(report, *, colors=None)
plot_constraints(report, *, ml=True, colors=None)
plot_diagnostics(report, *, probability=0.99, colors=None)
plot_draws(result, *, probability=0.95, ml=True, colors=None)
plot_evidence(comparison, *, colors=None)
plot_fit(report, *, probability=0.95, ml=True, colors=None)
plot_forest(report, *, probability=0.95, ml=True, colors=None)
plot_pair(report, *, probability=0.95, ml=True, colors=None)
plot_path(source, *, probability=0.95, ml=True, colors=None)
plot_posterior(report, *, probability=0.95, ml=True, colors=None)
plot_predictive(report, *, probability=0.95, ml=True, colors=None)
plot_predictive_check(report, *, colors=None)
plot_refits(report, *, colors=None)
plot_risk(risk, *, probability=0.95, ml=True, colors=None)
plot_scales(report, *, probability=0.95, colors=None)
plot_sparsity(report, *, colors=None)
plot_updates(report, *, functions=12, probability=0.95, ml=True, colors=None)
plot_validation(validation, *, colors=None)
polynomial_basis(x, degree, *, constant=True)
posterior(data, noise_sd, prior_sd)
prior(n_weights, noise_sd, prior_sd)
read_table(source, target=None, *, formula=None, intercept=True, decimal=None, header=True,
    encoding=None, sheet=None)
read_table(source, target=None, *, missing=None, row_weights=None)
ridge(data, penalty)
risk(data, true_weights, noise_sd, penalties=None, *, simulations=0, seed=0)
Dataset(X, y, intercept=False, names=None, *, row_weights=None, true_weights=None)
Posterior.log_density(self, weights, scales=None)
Posterior.marginal(self, name)
Posterior.to_datatree(self, draws=1000, chains=4, seed=0)
Posterior.whiten(self, weights, scales=None)
Table(columns, title='', notes=(), *, warnings=())
compare(fits)
cross_validate(data, *, estimator='ridge')
fit(data, *, prior_mean=None, prior_cov=None)
posterior(data, noise_sd=None, prior_sd=None, *, penalty=None, prior='normal', prior_mean=None,
    prior_cov=None)
prior(n_weights, noise_sd, prior_sd=None, *, penalty=None, prior_mean=None, prior_cov=None)
priors.Exponential(lam=None, *, scale=None, on='sd')
priors.Gamma(alpha=None, beta=None, mu=None, sigma=None, *, on=None)
priors.HalfCauchy(beta, *, on='sd')
priors.HalfFlat(*, on='sd')
priors.HalfNormal(sigma=None, tau=None, *, on='sd')
priors.HalfStudentT(nu, sigma=None, lam=None, *, on='sd')
priors.InverseGamma(alpha=None, beta=None, mu=None, sigma=None, *, on=None)
priors.Jeffreys(*, on='sd')
priors.LogNormal(mu=0, sigma=None, tau=None, *, on='sd')
priors.Uniform(lower=0, upper=1, *, on='sd')
ridge(data, penalty, *, prior_mean=None)
solve(model)
Posterior.to_frame(self, names=None, probability=0.95)
check_model(model, *, draws=1000, tune=1000, chains=4, seed=0, progress=None)
check_draws(draws, posterior)
Fit.with_predictions(self, seed=0)
check(data, noise_sd=None, prior_sd=None, *, prior_mean=None, prior_cov=None)
build_model(data, noise_sd=None, prior_sd=None, *, penalty=None, prior_mean=None, prior_cov=None,
    select=None, folds=5, seed=0)
""".replace("\n    ", " ")
    .strip()
    .splitlines()
)
FIELDS = {
    "data": "X y names n_rows intercept has_rows target notes true_weights noise_sd prior_sd",
    "ml": "names weights standard_errors residual_sd residual_dof rank unique interval",
    "posterior": "names mean cov sd noise_sd prior_sd penalty log_evidence effective_dof",
    "prediction": "mean function_sd sd interval",
    "validation": "method penalties errors standard_errors effective_dof folds best "
    "one_standard_error at_edge",
    "risk": "penalties bias_squared variance total ml best guaranteed_below beats_ml_below "
    "covariance_trace simulation",
    "simulation": "repeats total standard_errors ml ml_standard_error",
    "report": "data names prior noise_sd prior_sd penalty l1_penalty ml exact_map posterior "
    "selection notes summary verdict checks map draws samples diagnosis",
    "row": "name status error limit unit compared note",
    "formula": "correct message outcome mistake quantity",
    "weights": "correct message implied_penalty",
}
MORE_FIELDS = {
    "data": "column_sds columns factor rows row_weights warnings subset",
    "ml": "notes standardized table",
    "posterior": "columns factor n_rows table warnings error scales mode marginal to_datatree",
    "prediction": "noise_sd table",
    "validation": "notes table estimator",
    "risk": "notes table",
    "report": "checks_table compressed estimator finding ml_distance model_table origins remarks "
    "sample_moments seed table tables tune warnings scale_samples",
    "marginal": "mean sd pdf cdf quantile interval",
    "comparison": "names log_evidence probabilities loo loo_pointwise loo_standard_errors warnings",
    "draws": "verdict checks diagnosis",
    "page": "save",
}
MORE_FIELDS["report"] += " unjudged"
MORE_FIELDS["posterior"] += " to_frame evidence_error"
SHARED_FLAGS = """--target --formula --decimal --no-header --encoding --sheet --noise-sd --prior-sd
    --penalty --select --folds --prior --standardize --no-intercept --seed --out --json"""
FLAGS = {
    "fit": SHARED_FLAGS,
    "check": f"{SHARED_FLAGS} --draws --tune --chains",
    "explore": "--target --formula --decimal --no-header --encoding --sheet --standardize "
    "--missing --row-weights --no-intercept --noise-sd --prior-sd --penalty --scene --out",
    "grade": "--timeout --require --json",
}
FLAGS = {c: f if c == "grade" else f"{f} --missing --row-weights" for c, f in FLAGS.items()}
for command in "fit", "check":
    FLAGS[command] += " --prior-mean --prior-cov"
FLAGS["grade"] += " --answers --course --hints --jobs --csv"


@pytest.mark.parametrize("promise", SIGNATURES, ids=lambda line: line.partition("(")[0])
def test_a_call_that_worked_still_does(promise):
    name, _, rest = promise.partition("(")
    namespace, target = {}, blr
    exec(f"def promised({rest}: pass", namespace)
    for part in name.split("."):
        target = getattr(target, part)
    promised, now = (inspect.signature(f).parameters for f in (namespace["promised"], target))
    for place, (key, old) in enumerate(promised.items()):
        assert now[key].kind == old.kind
        assert old.default in (old.empty, now[key].default)  # a required one may gain a default
        assert old.kind == old.KEYWORD_ONLY or list(now).index(key) == place
    assert all(now[key].default is not inspect.Parameter.empty for key in now.keys() - promised)


def test_every_public_name_is_promised():
    promised = {line.partition("(")[0].partition(".")[0] for line in SIGNATURES}
    promised |= {"textbook"}
    assert set(blr.__all__) == promised | {"Fit", "Report", "InputError"}
    assert issubclass(blr.InputError, ValueError)


def test_the_fields_of_results(five):
    report = blr.check(five, 3, 2, draws=10, tune=10, chains=1)
    risk = blr.risk(five, [1, 1], 3, simulations=2)
    results = {
        "data": five,
        "ml": report.ml,
        "posterior": report.posterior,
        "prediction": report.posterior.predict(five.X),
        "validation": blr.cross_validate(five),
        "risk": risk,
        "simulation": risk.simulation,
        "report": report,
        "row": report.checks[0],
        "formula": blr.check_formula(lambda X, y: None, "ml"),
        "weights": blr.check_weights([1, 1], five, 3, 2),
        "marginal": report.posterior.marginal("x1"),
        "comparison": blr.compare({"a": report}),
        "draws": blr.check_draws(report.posterior.sample(100), report.posterior),
        "page": blr.explore(five),
    }
    assert isinstance(report, blr.Fit)
    for kind, fields in [*FIELDS.items(), *MORE_FIELDS.items()]:
        assert set(fields.split()) <= set(dir(results[kind])), kind


def test_what_a_solved_model_offers():
    with pm.Model() as model:
        mean = pm.Normal("slope", 0, 1) * pm.Data("x", [1.0, 2.0, 2.0])
        pm.Normal("y", mean, 1, observed=[2.0, 3.0, 6.0])
    post = blr.solve(model)
    members = "model names scales mode why_no_mode pick complete warnings"
    assert set(members.split()) <= set(dir(post))
    assert list(post.to_frame()) == ["mean", "sd", "median", "lower", "upper"]
    prediction = post.predict({"x": [3.0]}, name="y")
    assert_allclose([prediction.mean, prediction.function_sd**2], [[6], [0.9]])
    assert set(FIELDS["prediction"].split()) <= set(dir(prediction))
    assert blr.compare({"solved": post}).loo_pointwise.shape == (1, 3)


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capfd):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(FLAGS[command].split()) <= set(capfd.readouterr().out.split())


def outline(value, path=""):
    """Every key, with the type of what it holds."""
    if isinstance(value, dict):
        return {line for key in value for line in outline(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {line for item in value for line in outline(item, f"{path}[]")}
    return {f"{path}: {type(value).__name__}"}


@pytest.mark.pymc
@pytest.mark.parametrize("name", ["format-1-pymc5", "format-1-pymc6"])
def test_stored_results_open_and_are_still_what_the_command_gives(name, tmp_path, monkeypatch):
    stored = json.loads((STORED / name / "result.json").read_text())
    draws = az.from_netcdf(STORED / name / "draws.nc").posterior
    assert stored["format"] == 1
    assert list(draws["weight"].values) == stored["names"][1:]
    means = np.append(draws["intercept"].mean(), draws["w"].mean(["chain", "draw"]))
    assert_allclose(means, stored["draws_mean"])

    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / name, "out")
    main(stored["command"].split()[1:])
    fresh = json.loads(Path("out/result.json").read_text())
    assert outline(stored) <= outline(fresh)
    for key in "ml", "map", "posterior_mean", "posterior_sd", "log_evidence", "penalty":
        assert_allclose(fresh[key], stored[key], rtol=1e-9)


def test_the_keys_for_warnings_and_unknown_scales(capfd):
    main(["fit", "--noise-sd", "HalfNormal(100)", "--prior-sd", "1", "--json"])
    promised = {".warnings[]: str", ".noise_sd: NoneType", ".penalty: NoneType", ".model: str"}
    promised |= {".posterior_error: float", ".weighted: bool", ".scales.noise_sd.prior: str"}
    promised |= {f".posterior_interval.{end}[]: float" for end in ("lower", "upper")}
    for key in "mean", "sd", "median", "lower", "upper":
        promised |= {f".scales.{name}.{key}: float" for name in ("noise_sd", "penalty")}
    assert outline(json.loads(capfd.readouterr().out)) >= promised


def test_what_copies_of_the_notebooks_import():
    from bayes_linreg.display import paragraph
    from bayes_linreg.plots import style

    names = "POSTERIOR ML PRIOR LASSO DRAWS NOISE INK GUIDE CHAINS ESTIMATOR ML_MARK MAP_MARK"
    names += " PYMC_MARK TRUTH_MARK DATA_MARK ML_LINE GUIDE_LINE RC but"
    assert set(names.split()) <= set(dir(style))
    assert paragraph("a " * 60).count("\n") == 1


def test_the_keys_of_grade(tmp_path, capfd):
    (tmp_path / "answer.py").write_text("def ml(X, y):\n    return y\n")
    main(["grade", str(tmp_path / "answer.py"), "--json"])
    keys = {line.partition(":")[0] for line in outline(json.loads(capfd.readouterr().out))}
    promised = {".format", ".correct", ".files[].file", ".files[].correct", ".files[].error"}
    for key in "quantity", "outcome", "message", "mistake", "correct":
        promised.add(f".files[].functions[].{key}")
    promised |= {f".files[].{key}" for key in ("score", "out_of", "functions[].points")}
    assert keys >= promised


def test_what_the_notebooks_import_from_the_course():
    from bayes_linreg import course

    assert {"answers", "data_file", "mark", "setup", "sliders"} <= set(dir(course))
    for name in "huron.csv", "mpg.csv", "msleep.csv", "penguins.csv":
        assert course.data_file(name=name).name == name
