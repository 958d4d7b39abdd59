import numpy as np
import pymc as pm
import pytest
from arviz_base import convert_to_datatree
from numpy.testing import assert_allclose
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.inference.runtime import running_pymc
from tests import oracle
from tests.problems import HARD, hard, random_data


@pytest.mark.parametrize(("intercept", "compress"), [(False, True), (True, True), (True, False)])
@pytest.mark.parametrize("name", HARD)
def test_plain_find_map_reaches_the_high_precision_answer(name, intercept, compress, request):
    data, sigma, s = hard(name, intercept, request)
    with running_pymc():
        model = blr.build_model(data, sigma, s, compress=compress)
        point = pm.find_MAP(model=model, progressbar=False)
    found = np.append(point["intercept"] if intercept else [], point["w"])
    exact = oracle.posterior(data, sigma, s)
    assert_allclose((found - exact.mean) / exact.sd, 0, atol=1e-6)


@pytest.mark.pymc
@pytest.mark.parametrize("prior", ["normal", "laplace"])
@pytest.mark.parametrize("compress", [False, True])
def test_the_density_is_the_one_on_paper(prior, compress):
    data = random_data(40, 3, intercept=True)
    with running_pymc():
        model = blr.build_model(data, 54, 3, compress=compress, prior=prior)
        point = {"w_whitened__": np.array([0.3, -2, 1]), "level_whitened__": np.array(0.7)}
        weights = model.replace_rvs_by_values([model["intercept"], model["w"]])
        b, w = model.compile_fn(weights, inputs=model.value_vars)(point)
        logp = model.compile_logp(jacobian=False)(point)
    density = stats.norm(0, 3) if prior == "normal" else stats.laplace(0, 3 / np.sqrt(2))
    expected = density.logpdf(w).sum() + stats.norm(b + data.X @ w, 54).logpdf(data.y).sum()
    assert logp == pytest.approx(expected, rel=1e-13)


def test_neither_the_start_nor_the_whitening_knows_y(five):
    models = [blr.build_model(blr.Dataset(five.X, y), 3, 2) for y in (five.y, -7 * five.y + 1)]
    first, second = (model.rvs_to_transforms[model["w"]] for model in models)
    assert (first.T == second.T).all()
    with running_pymc():
        assert models[0].initial_point()["w_whitened__"].tolist() == [0, 0]


def within_monte_carlo_error(draws, mean, sd, effective):
    draws = np.reshape(draws, (-1, len(mean)))
    assert np.all(np.abs(draws.mean(axis=0) - mean) < 4.5 * sd / np.sqrt(effective))
    assert_allclose(draws.std(axis=0), sd, rtol=4.5 / np.sqrt(2 * effective))


@pytest.mark.pymc
def test_pymc_s_own_functions_work_on_it(five_with_intercept):
    data, new = five_with_intercept, np.array([[-3.0], [4.0], [20.0]])
    with blr.build_model(data, 3, 2) as model:
        draws = pm.sample(1000, tune=300, chains=2, cores=1, nuts_sampler="pymc", random_seed=0)
    with running_pymc(), model:
        pm.compute_log_likelihood(draws, progressbar=False)
        pm.Normal("y_new", model["intercept"] + new @ model["w"], 3.0)
        predicted = pm.sample_posterior_predictive(
            draws, var_names=["y", "y_new"], random_seed=0, progressbar=False
        )
        fixed = pm.do(blr.build_model(data, 3, 2), {"level": 1.0})
        prior = pm.sample_prior_predictive(2000, model=fixed, random_seed=0)
    assert convert_to_datatree(draws)["log_likelihood"]["y"].shape == (2, 1000, 5)
    for name, rows in ("y", data.X), ("y_new", new):
        exact = blr.posterior(data, 3, 2).predict(rows)
        found = convert_to_datatree(predicted)["posterior_predictive"][name].values
        within_monte_carlo_error(found, exact.mean, exact.sd, 1000)
    spread = np.hypot(3, 2 * (data.X[:, 0] - 2.2))
    found = convert_to_datatree(prior)["prior_predictive"]["y"].values
    within_monte_carlo_error(found, np.ones(5), spread, 2000)


def test_bad_input_never_reaches_pymc(five):
    for arguments, options, message in [
        ((five, 0, 1), {}, "noise_sd"),
        ((five, 1, 1), {"prior": "cauchy"}, "'normal', 'laplace'"),
        ((five.X, 1, 1), {}, "must be a Dataset"),
        ((blr.Dataset(np.ones((3, 0)), [1, 2, 3], True), 1, 1), {}, "only an intercept"),
        ((blr.Dataset(np.ones((2, 1001)), [1, 2]), 1, 1), {}, "up to 1,000 weights"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            blr.build_model(*arguments, **options)


@pytest.mark.pymc
def test_set_data_predicts_new_rows(five_with_intercept):
    data, new = five_with_intercept, np.array([[-3.0], [4.0], [20.0]])
    post = blr.posterior(data, 3, 2)
    weights = post.sample(1000)
    level = weights[:, 0] + 2.2 * weights[:, 1]
    draws = post.to_datatree(1000, 1)["posterior"].to_dataset()
    with running_pymc(), blr.build_model(data, 3, 2):
        pm.set_data({"X": new})
        draws = draws.assign(level=(("chain", "draw"), level[None]))
        predicted = pm.sample_posterior_predictive(
            draws, var_names=["y"], random_seed=0, progressbar=False
        )
    found = convert_to_datatree(predicted)["posterior_predictive"]["y"].values
    within_monte_carlo_error(found, post.predict(new).mean, post.predict(new).sd, 1000)
