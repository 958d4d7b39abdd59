"""Each exercise's own cell marks the blank, the solution and a typical wrong answer."""

import inspect

import numpy as np
import pytest
from numpy.linalg import eigvalsh, inv, pinv
from numpy.testing import assert_allclose
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.course import answers, mark
from bayes_linreg.grading import handin
from notebooks import course as old_course
from notebooks import solutions
from notebooks.run import HERE, parts, tagged

EXERCISES = blr.Answers(answers).exercises


def gram(X, penalty):
    return X.T @ X + penalty * np.eye(X.shape[1])


def ridge(X, y, penalty):
    return inv(gram(X, penalty)) @ X.T @ y


def without_intercept(X, y, sigma, s):
    return blr.build_model(blr.Dataset(X, y), sigma, s)


def centred_schools(effects, errors):
    import pymc as pm

    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=7)
        pm.Normal("y", theta, errors, observed=effects)
    return model


def exact_draws(X, y, sigma, s):
    return blr.posterior(blr.Dataset(X, y), sigma, s).to_datatree()


def lost_half(X, y, m0, V0, a0, b0):
    return blr.textbook.normal_inverse_gamma(X, y, m0, V0, a0 + len(y) / 2, b0)


def noiseless(X, sigma, s):
    return np.random.default_rng(0).normal(0, s, (2000, 3)) @ X.T


def fitted_density(X, y, sigma, s):
    fitted = blr.posterior(blr.Dataset(X, y), sigma, s).predict(X)
    return stats.norm.logpdf(y, fitted.mean, fitted.sd).sum()


def largest_with_sign(X, y, sigma, s):
    draws = blr.posterior(blr.Dataset(X, y), sigma, s).sample(2000)
    return np.bincount(draws.argmax(axis=1), minlength=3) / 2000


WRONG = {
    "least_squares": (lambda X, y: X @ pinv(X) @ y, "fitted values"),
    "noise_variance": (lambda X, y: np.var(y - X @ pinv(X) @ y, mean=0, ddof=3), "unbiased"),
    "worst_variance": (lambda X, sigma: sigma**2 / eigvalsh(X.T @ X).max(), "best direction"),
    "map_estimate": (lambda X, y, sigma, s: ridge(X, y, sigma / s), "sds where variances"),
    "prior_sd_for": (lambda penalty, sigma: penalty**-0.5, "only when σ = 1"),
    "map_around": (lambda X, y, penalty, w0: ridge(X, y, penalty) + w0, "half of it"),
    "model_around": (lambda X, y, a, s, w0: answers.model_around(X, y, a, s, 0), "has mean 0"),
    "covariance": (lambda X, y, sigma, s: inv(gram(X, sigma**2 / s**2)), "σ² in front is lost"),
    "predictive_variance": (lambda X, y, sigma, s, X_new: sigma**2, "noise alone"),
    "draws_needed": (lambda sd, error, efficiency: (sd / error) ** 2, "independent draws"),
    "sample_posterior": (lambda X, y, sigma, s: exact_draws(X, y, sigma**2, s), "σ² is used"),
    "r_hat_and_ess": (lambda draws: answers.r_hat_and_ess(draws.reshape(2, -1)), "chains apart"),
    "ridge_variance": (lambda X, sigma, lam: sigma**2 * np.trace(inv(gram(X, lam))), "tr S"),
    "ridge_bias_squared": (lambda X, w, lam: np.linalg.norm(ridge(X, X @ w, lam) - w), "Square"),
    "best_penalty": (lambda w, sigma: 2 * sigma**2 / np.sum(w**2), "theorem's bound"),
    "leave_one_out": (lambda X, y, lam: np.mean((y - X @ ridge(X, y, lam)) ** 2), "training error"),
    "log_evidence": (lambda X, y, sigma, s: -solutions.log_evidence(X, y, sigma, s), "negative"),
    "rescaled_penalty": (lambda penalty, a, b: penalty * (a / b) ** 2, "y's unit cancels"),
    "soft_threshold": (lambda z, tau: np.where(abs(z) < tau / 2, 0, z), "hard thresholding"),
    "lasso_penalty": (lambda sigma, s: 2 * sigma**2 / s, "b = s"),
    "all_zero_from": (lambda X, y: 2 * max(X.T @ y), "absolute values"),
    "lasso_model": (lambda X, y, sigma, tau: answers.lasso_model(X, y, sigma, 2 * tau), "2σ²/b"),
    "mean_by_rows": (lambda X, y, sigma, s: X.T @ inv(gram(X.T, s**2 / sigma**2)) @ y, "s²/σ²"),
    "elastic_net_weights": (lambda X, y, sigma, s: ridge(X, y, len(y) * sigma**2 / s**2), "averag"),
    "model_with_intercept": (without_intercept, "pm.Flat('intercept')"),
    "conjugate_update": (lost_half, "n/2"),
    "conjugate_model": (lambda X, y, lam, a, b: answers.conjugate_model(X, y, lam, b, a), "σ/√λ"),
    "hierarchical_model": (
        lambda X, y, a, b: answers.hierarchical_model(X, y, b, a),
        "is not Half",
    ),
    "penalty_hdi": (lambda a, b: np.percentile((a / b) ** 2, [5, 95]), "central interval"),
    "two_noise_model": (lambda X, y, group: answers.hierarchical_model(X, y, 5, 2), "two half"),
    "gibbs_sampler": (lambda X, y, s, a, b: exact_draws(X, y, 3, s), "held at an estimate"),
    "non_centred_schools": (centred_schools, "depends on another"),
    "prior_predictive": (noiseless, "weights and noise"),
    "elpd_loo": (fitted_density, "leave-one-out"),
    "kernel_variance": (lambda K, k, new, sd: new - k @ inv(K + sd * np.eye(7)) @ k, "not σ"),
    "weighted_least_squares": (lambda X, y, sd: inv(X.T / sd @ X) @ (X.T / sd) @ y, "not by σᵢ"),
    "prior_as_rows": (lambda d, sigma, s: (sigma**2 / s**2 * np.eye(d), np.zeros(d)), "squared"),
    "probability_larger": (lambda m, S: stats.norm.sf(m[1], m[0], S.trace() ** 0.5), "correlated"),
    "chance_of_largest": (largest_with_sign, "absolute value"),
    "fitted_risk": (lambda X, w, sigma, lam: sum(blr.textbook.risk(X, w, sigma, lam)), "weights"),
    "fold_errors": (lambda X, y, lam, fold: (y - X @ ridge(X, y, lam))[fold], "all the rows"),
    "elastic_net_estimate": (lambda z, tau, lam: z - z.clip(-tau / 2, tau / 2), "lasso alone"),
    "metropolis_sampler": (lambda X, y, sigma, s: exact_draws(X, y, sigma**2, s), "σ²"),
    "model_probabilities": (lambda logs, p: p * np.exp(logs) / (p @ np.exp(logs)), "rounds to 0"),
    "tent_basis": (lambda x, c, h: 1 - abs(x[:, None] - c) / h, "stop at zero"),
    "process_sd": (lambda K, k, new, sd: new - k @ inv(K + sd**2 * np.eye(7)) @ k, "the variance"),
    "population_mean": (lambda means, n, sigma, tau: n @ means / n.sum(), "every row alike"),
    "varying_slopes_model": (lambda x, y, g, sd: answers.varying_slopes_model(x, y, g, 5), "sd 5"),
    "brain_model": (lambda: answers.model_around(answers.X, answers.Y, 1, 1, 0), "56 species"),
}
STUDIES = [name for name in EXERCISES if name.endswith("_study")]
REPLACED = {exercise.replaces for exercise in EXERCISES.values()} - {""}
WITH_PYMC = [
    name
    for name, exercise in EXERCISES.items()
    if any(f"import {module}" in inspect.getsource(exercise.worked) for module in ("pymc", "arviz"))
] + ["brain_study"]


def cases(names):
    return [pytest.param(n, marks=[pytest.mark.pymc] if n in WITH_PYMC else []) for n in names]


@pytest.fixture(scope="module")
def cells(course):
    """Each exercise's cell. One that has left the notebooks gets a cell like the one it had."""
    found = {parts(cell)[0]: cell for nb in course.values() for cell in tagged(nb, "exercise")}
    assert found.keys() == EXERCISES.keys() - REPLACED
    for name in REPLACED:
        parameters = ", ".join(EXERCISES[name].parameters)
        found[name] = f"def {name}({parameters}):\n    return ...\nmark({name})"
    return found


def marked(cell, answer=None):
    (name, call), namespace = parts(cell), {"blr": blr, "mark": mark}
    exec(cell, namespace)
    if answer:
        answer.__name__, namespace[name] = name, answer
    return eval(call, namespace)


def test_no_exercise_is_left_out(cells):
    assert cells.keys() == {*WRONG, *STUDIES} == EXERCISES.keys()


def test_the_guide_counts_the_exercises():
    current = EXERCISES.keys() - REPLACED
    counts = f"There are {len(current)}, of which {len(current & set(WITH_PYMC))} use PyMC"
    assert counts in (HERE / "README.md").read_text("utf-8")


def test_each_notebook_from_the_fifth_has_a_study_with_a_model_answer(path, notebook):
    studies = [name for name, _ in map(parts, tagged(notebook, "exercise")) if name in STUDIES]
    assert len(studies) == (int(path.name.partition("-")[0]) >= 5)
    for name in studies:
        assert any(f"answers.{name}??" in cell.source for cell in notebook.cells)
        assert len(getattr(answers, name).__doc__.split()) > 50


@pytest.mark.parametrize("name", cases(STUDIES))
def test_a_study_names_the_number_that_is_wrong(cells, name):
    right = getattr(answers, name)()
    rounded = {key: float(f"{value:.3g}") for key, value in right.items()}
    assert marked(cells[name], lambda: rounded).correct
    first, *others = right
    result = marked(cells[name], lambda: rounded | {first: 1.1 * right[first]})
    assert not result.correct and f"{first!r} is not right" in result.message
    assert not any(repr(key) in result.message for key in others)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ([5, 6, 3], "Return a dict with the keys"),
        ({"even": 5, "odd": 6}, "one number for 'both'"),
        ({"even": 5, "odd": 6, "both": ...}, "one number for 'both'"),
        ({"even": 5, "odd": [6, 6], "both": 3}, "one number for 'odd'"),
        ({"even": "5", "odd": 6, "both": 3}, "one number for 'even'"),
        ({"even": np.nan, "odd": 6, "both": 3}, "'even' is not right"),
    ],
)
def test_a_study_in_the_wrong_form_is_told_so(cells, answer, words):
    result = marked(cells["selection_study"], lambda: answer)
    assert not result.correct and words in result.message


def test_a_study_standardised_by_pandas_is_told_so(cells):
    right = answers.wine_study()
    result = marked(cells["wine_study"], lambda: right | {"penalty": right["penalty"] * 58 / 59})
    assert not result.correct and "n − 1" in result.message


def test_a_metropolis_sampler_that_keeps_only_its_moves_is_wrong(cells):
    """The exercise's steps are long so that this shows: short ones are seldom rejected."""
    draws = answers.metropolis_sampler(answers.X, answers.Y, answers.SIGMA, answers.S)
    moves = draws[1:][np.diff(draws[:, 0]) != 0]
    result = marked(cells["metropolis_sampler"], lambda *_: moves)
    assert result.outcome == "wrong" and "The sd of" in result.message


def test_the_newer_answers_agree_with_brute_force():
    X, y, w, z, sds = answers.X, answers.Y, answers.W, answers.Z, answers.ERRORS
    weighted = blr.maximum_likelihood(blr.Dataset(X, y, row_weights=sds**-2)).weights
    assert_allclose(answers.weighted_least_squares(X, y, sds), weighted)
    rows, values = answers.prior_as_rows(3, 3, 2)
    assert_allclose(pinv(np.vstack([X, rows])) @ np.append(y, values), ridge(X, y, 9 / 4))
    H = X @ inv(gram(X, 2)) @ X.T
    risk = np.sum((H @ X @ w - X @ w) ** 2) + 9 * np.sum(H**2)
    assert_allclose(answers.fitted_risk(X, w, 3, 2), risk)
    assert_allclose(answers.fitted_risk(X, w, 3, 0), 3 * 9)
    refit = ridge(X[3:], y[3:], 2)
    assert_allclose(answers.fold_errors(X, y, 2, [0, 1, 2]), y[:3] - X[:3] @ refit)
    grid = np.linspace(-5, 5, 10_001)
    costs = (z[:, None] - grid) ** 2 + 2 * abs(grid) + 0.6 * grid**2
    assert_allclose(answers.elastic_net_estimate(z, 2, 0.6), grid[costs.argmin(axis=1)], atol=1e-3)
    m, S = np.array([1.5, 0.4]), np.array([[2.0, -0.9], [-0.9, 0.7]])
    first, second = np.random.default_rng(0).multivariate_normal(m, S, 200_000).T
    assert_allclose(answers.probability_larger(m, S), np.mean(first > second), atol=0.005)
    assert_allclose(answers.model_probabilities(np.log([1, 3]), np.array([0.75, 0.25])), 0.5)
    knots = np.array([-4.0, 0, 4])
    assert_allclose(answers.tent_basis(z, knots, 4) @ w, np.interp(z, knots, w))
    sd = blr.posterior(blr.Dataset(X, y), 3, 2).predict([w]).function_sd
    assert_allclose(answers.process_sd(4 * X @ X.T, 4 * X @ w, 4 * w @ w, 3), sd)


def test_the_first_seven_parts_keep_their_three_exercises():
    """Older copies of the notebooks have only these, and find `mark` in course.py."""
    parts = [exercise.part for exercise in EXERCISES.values()]
    assert [parts.count(part) for part in "1234567"] == [3] * 7
    assert old_course.mark is mark


def test_grade_finds_a_notebooks_exercises_and_no_others(path, notebook):
    names = {parts(cell)[0] for cell in tagged(notebook, "exercise")}
    statements = handin.statements(str(path), EXERCISES)
    values = {name for name, exercise in EXERCISES.items() if exercise.is_value}
    found = {name for s in statements for name in s.functions | (s.binds & values)}
    assert found & EXERCISES.keys() == names
    assert {EXERCISES[name].part.split()[0] for name in names} == {path.name.partition("-")[0]}


def test_the_worked_answers_agree_with_the_package():
    X, y, w, z = answers.X, answers.Y, answers.W, answers.Z
    data = blr.Dataset(X, y)
    risk, edge = blr.risk(data, w, 3, [2]), answers.all_zero_from(X, y)
    assert_allclose(
        answers.noise_variance(X, y), blr.maximum_likelihood(data).residual_sd ** 2 * 4 / 7
    )
    assert_allclose(answers.map_around(X, y, 2, w), blr.ridge(data, 2, prior_mean=w))
    assert_allclose(answers.ridge_variance(X, 3, 2), risk.variance)
    assert_allclose(answers.ridge_bias_squared(X, w, 2), risk.bias_squared)
    assert_allclose(answers.soft_threshold(z, 2.25), blr.lasso(blr.Dataset(np.eye(7), z), 2.25))
    assert_allclose(answers.lasso_penalty(3, 2), blr.fit(data, 3, 2, prior="laplace").l1_penalty)
    assert blr.lasso(data, 0.999 * edge).any() and not blr.lasso(data, 1.001 * edge).any()
    assert_allclose(answers.worst_variance(X, 3), 9 * np.linalg.norm(pinv(X), 2) ** 2)
    assert_allclose(answers.draws_needed(3, 0.05, 0.4), 9000)
    assert_allclose(answers.rescaled_penalty(2.25, 10, 3), 225)
    assert_allclose(answers.prior_sd_for(2.25, 3), 2)
    post = blr.posterior(data, 3, 2)
    assert_allclose(answers.kernel_variance(4 * X @ X.T, 4 * X @ w, 4 * w @ w, 3), w @ post.cov @ w)
    grid = answers.best_penalty(w, 3) * np.array([0.99, 1, 1.01])
    assert blr.risk(blr.Dataset(np.eye(3), w), w, 3, grid).best == grid[1]


@pytest.mark.parametrize("name", EXERCISES)
def test_a_blank_is_unsolved(cells, name):
    result = marked(cells[name])
    assert not result.correct and "not written yet" in result.message


# Those that use PyMC take longer, and are left to test_handed_in.py and notebooks/run.py.
@pytest.mark.parametrize("name", [name for name in WRONG if name not in WITH_PYMC])
def test_the_solution_is_correct(cells, name):
    result = marked(cells[name], getattr(solutions, name))
    assert result.correct, result


@pytest.mark.parametrize("name", cases(WRONG))
def test_a_wrong_answer_is_explained(cells, name):
    answer, explanation = WRONG[name]
    result = marked(cells[name], answer)
    assert not result.correct and explanation in result.message


@pytest.mark.parametrize(
    ("answer", "words"),
    [(1.0, "Solve λ"), (np.nan, "Solve λ"), ([1.0, 2.0], "one number"), ("two", "only numbers")],
)
def test_any_other_answer_gets_a_hint(cells, answer, words):
    result = marked(cells["prior_sd_for"], lambda *_: answer)
    assert not result.correct and words in result.message


@pytest.mark.pymc
def test_a_model_exercise_asks_for_a_model(cells):
    assert "Return the model" in marked(cells["model_around"], lambda *_: np.ones(3)).message


def test_an_answer_cannot_spoil_the_next_attempt(cells):
    marked(cells["noise_variance"], lambda X, y: y.fill(0))
    assert marked(cells["noise_variance"], solutions.noise_variance).correct


def test_a_renamed_exercise_is_refused():
    with pytest.raises(blr.InputError, match="Keep the name"):
        mark(ridge)
