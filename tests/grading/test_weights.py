import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import ElasticNet, Lasso, Ridge

import bayes_linreg as blr

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
MEAN = np.array([24 / 37, 492 / 407])  # of the five points, with σ = 3 and s = 2


def printed(w, style=".4g"):
    return [float(format(value, style)) for value in w]


def ridge(X, y, penalty, intercept=True):
    fit = Ridge(penalty, fit_intercept=intercept, solver="svd").fit(X, y)
    return np.r_[[fit.intercept_] * intercept, fit.coef_]


@pytest.fixture(scope="module")
def diabetes():
    return blr.example("diabetes")


@pytest.fixture(scope="module", params=["diabetes", "longley"])
def hard(request, diabetes):
    if request.param == "diabetes":
        return diabetes, 54, 30
    frame = pd.read_csv(Path(request.getfixturevalue("reference"), "nist/Longley.csv"))
    return blr.Dataset(frame.iloc[:, 1:], frame.y, intercept=True), 305, 1000


@pytest.mark.parametrize(
    ("style", "start"), [(".17g", 0), (".8f", 1), (".4g", 0), (".4g", 1), (".4f", 0)]
)
def test_the_mean_passes_and_another_penalty_is_found(hard, style, start):
    data, sigma, s = hard
    lam = (sigma / s) ** 2

    def check(penalty):
        w = printed(ridge(data.X, data.y, penalty)[start:], style)
        return blr.check_weights(w, data, sigma, s)

    assert check(lam).correct
    averaged = check(data.n_rows * lam)
    assert not averaged and "nσ²/s²" in averaged.message
    assert averaged.implied_penalty == pytest.approx(data.n_rows * lam, rel=0.01)
    ml = check(0)
    assert not ml and ml.implied_penalty == 0 and "least-squares" in ml.message


@pytest.mark.parametrize("weaker", [1, 100])
def test_one_per_cent_is_caught_at_full_precision(hard, weaker):
    data, sigma, s = hard
    lam = (sigma / s / weaker) ** 2
    result = blr.check_weights(ridge(data.X, data.y, 1.01 * lam), data, sigma, s * weaker)
    assert not result and result.implied_penalty == pytest.approx(1.01 * lam, rel=1e-4)
    assert "equals" not in result.message
    assert blr.check_weights(ridge(data.X, data.y, lam), data, sigma, s * weaker)


def test_one_per_cent_is_caught_under_a_weak_prior_on_wide_data():
    X, y = np.random.default_rng(0).normal(0, 100, (4, 30)), np.array([1.0, 3, 2, 5])
    data = blr.Dataset(X, y)
    assert blr.check_weights(ridge(X, y, 0.0025, intercept=False), data, 0.1, 2)
    result = blr.check_weights(ridge(X, y, 0.002525, intercept=False), data, 0.1, 2)
    assert not result and result.implied_penalty == pytest.approx(0.002525, rel=1e-4)


def test_digits_that_cannot_tell_the_penalty_say_so(diabetes):
    result = blr.check_weights(printed(ridge(diabetes.X, diabetes.y, 0)), diabetes, 54, 1e5)
    assert result.correct and result.implied_penalty is None
    assert "cannot tell the penalty: any λ from 0 to" in result.message


def test_what_solvers_and_printouts_leave_is_forgiven(diabetes):
    X, y, w = diabetes.X, diabetes.y, ridge(diabetes.X, diabetes.y, 3.24)
    noisy = w * (1 + 1e-7 * np.cos(np.arange(11)))
    single = Ridge(3.24).fit(X.astype("f4"), y.astype("f4")).coef_
    mixed = [*printed(w[:1]), *printed(w[1:], ".4f")]
    for given in noisy, single, mixed, w[None], w[:, None], printed(w, ".3g"):
        assert blr.check_weights(given, diabetes, 54, 30)


def standardised(X, y, lam, ddof, back):
    sds = X.std(0, ddof=ddof)
    w = ridge((X - X.mean(0)) / sds, y, lam)
    return np.r_[w[0] - w[1:] / sds @ X.mean(0), w[1:] / sds] if back else w


def by_statsmodels(X, y, lam):
    return sm.OLS(y, sm.add_constant(X)).fit_regularized(alpha=lam / len(y), L1_wt=0).params


@pytest.mark.parametrize("style", [".17g", ".4g"])
@pytest.mark.parametrize("lam", [3.24, 50.0])
@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (by_statsmodels, "with the intercept penalised too"),
        (lambda X, y, lam: ridge(X, y, lam, intercept=False), "with no intercept"),
        (lambda X, y, lam: np.r_[y.mean(), ridge(X, y - y.mean(), lam, False)], "y centred"),
        (lambda *given: standardised(*given, 0, back=False), "standardised columns (ddof=0)"),
        (lambda *given: standardised(*given, 1, back=False), "standardised columns (ddof=1)"),
        (lambda *given: standardised(*given, 0, back=True), "(ddof=0), then scaled back"),
    ],
)
def test_other_treatments_are_recognised(diabetes, fit, words, lam, style):
    result = blr.check_weights(printed(fit(diabetes.X, diabetes.y, lam), style), diabetes, 54, 30)
    assert not result and words in result.message
    assert result.implied_penalty == pytest.approx(lam, rel=0.01)


def test_standardised_data_and_weights_in_the_original_units(diabetes):
    X, y, data = diabetes.X, diabetes.y, diabetes.standardized()
    back = standardised(X, y, 3.24, 0, back=True)
    assert "original units, at the right λ" in blr.check_weights(back, data, 54, 30).message
    assert "unstandardised" in blr.check_weights(ridge(X, y, 3.24), data, 54, 30).message


@pytest.mark.parametrize(
    ("w", "words"),
    [
        ([42 / 31, 348 / 341], "constant column as an unpenalised intercept, at the right λ"),
        ([0, 348 / 341], "unpenalised intercept added"),
        ([75 / 74, 87 / 74], "least-squares"),
        (MEAN * 9, "the mean times 9."),
        (MEAN[::-1], "another order"),
        ([0.6, 1.2], "Give four or more"),
        ([0, 0], "all zero"),
        ([1e-310, 1e-310], "any λ above"),
        ([2.92014, 0.18957], "y is broadcast"),
        ([2.71828, 0.31416], "No penalty"),
        ([0.7, MEAN[1]], "All agree but 'x1'"),
        ([3, *MEAN], "one number too many"),
    ],
)
def test_five_points(five, w, words):
    result = blr.check_weights(w, five, noise_sd=3, prior_sd=2)
    assert not result.correct and words in result.message


def test_weights_of_another_kind_get_no_penalty(diabetes):
    rng, w = np.random.default_rng(0), ridge(diabetes.X, diabetes.y, 3.24)
    for given in Lasso().fit(diabetes.X, diabetes.y).coef_, w * rng.normal(1, 0.002, 11):
        result = blr.check_weights(printed(given), diabetes, 54, 30)
        assert not result and result.implied_penalty is None and "No penalty" in result.message


def test_names_are_matched(diabetes):
    w = pd.Series(ridge(diabetes.X, diabetes.y, 3.24), ["const", *diabetes.names[1:]])[::-1]
    assert blr.check_weights(w, diabetes, 54, 30) and blr.check_weights(dict(w), diabetes, 54, 30)
    with pytest.raises(blr.InputError, match="Rename"):
        blr.check_weights(w.rename({"bmi": "BMI"}), diabetes, 54, 30)
    with pytest.raises(blr.InputError, match="needed once"):
        blr.check_weights(w.rename({"const": "bmi"}), diabetes, 54, 30)


@pytest.mark.parametrize("w", [[1.0], [1.0] * 4, np.eye(2), [1, np.nan], "weights", None, []])
def test_bad_weights(five, w):
    with pytest.raises(blr.InputError, match=r"^w "):
        blr.check_weights(w, five, 3, 2)


x, y = np.array([0.0, 1, 2, 3, 5]), np.array([1.0, 3, 2, 5, 7])
X = np.c_[np.ones(5), x]
SLOPED = [42 / 31, 348 / 341]


@pytest.mark.parametrize(
    ("data", "sigma", "s", "mean"),
    [
        (blr.Dataset([[1, 2]], [3]), 1, 1, [0.5, 1]),
        (blr.Dataset([[1, 2]], [3], intercept=True), 1, 1, [3, 0, 0]),
        (blr.Dataset(x, y), 3, 2, [57 / 41.25]),
        (blr.Dataset(np.empty((5, 0)), y, intercept=True), 3, 2, [3.6]),
        (blr.Dataset(X, y, intercept=True), 3, 2, [SLOPED[0], 1e-17, SLOPED[1]]),
        (blr.Dataset(x, np.full(5, 0.1), intercept=True), 3, 2, [0.1, 1e-18]),
        (blr.Dataset(np.zeros((5, 2)), y), 3, 2, [0, 0]),
        (blr.Dataset(X, 0 * y), 3, 2, [0, 0]),
        (blr.Dataset([[1, 1, 0], [0, 1, 1]], [1, 2]), 1, 1, [1 / 8, 6 / 8, 5 / 8]),
        (blr.Dataset(X, y * 1e100), 3e100, 2e100, MEAN * 1e100),
        (blr.Dataset(X, y * 1e-100), 3e-100, 2e-100, MEAN * 1e-100),
        (blr.Dataset(X * 1e100, y), 3, 2e-100, MEAN * 1e-100),
        (blr.Dataset(X * 1e-100, y), 3, 2e100, MEAN * 1e100),
        (blr.Dataset.from_blocks([(X, y)]), 3, 2, MEAN),
        (blr.Dataset.from_blocks([(x, y)], intercept=True), 3, 2, SLOPED),
    ],
)
def test_edges(data, sigma, s, mean):
    assert blr.check_weights(mean, data, sigma, s)
    assert blr.check_weights(printed(mean), data, sigma, s)
    for j in range(len(mean)):
        wrong = np.array(mean, dtype=float)
        wrong[j] += 0.0123456 * (max(np.abs(mean)) or 1)
        result = blr.check_weights(wrong, data, sigma, s)
        assert not result and "nan" not in result.message


LINE = blr.Dataset(x, y, intercept=True)
G = X.T @ X


def test_a_small_gap_is_told_from_a_mistake(five, diabetes):
    standard = diabetes.standardized()
    with warnings.catch_warnings(action="ignore"):
        loose = ElasticNet(3.24 / 442, l1_ratio=0, tol=1e-4, max_iter=150).fit(
            standard.X, standard.y
        )
    for result in (
        blr.check_weights([0.6503, 1.2165], five, 3, 2),
        blr.check_weights(loose.coef_, standard, 54, 30),
    ):
        assert not result and "sampling error or a solver's tolerance" in result.message
        assert "check_draws" in result.message and result.implied_penalty is None
    assert "sampling" not in blr.check_weights([2.71828, 0.31416], five, 3, 2).message


def test_near_weights_that_fit_quite_differently_are_no_small_gap():
    data = blr.Dataset(np.c_[x, x + 1e-3 * y], y)
    exact = blr.posterior(data, 0.01, 100)
    message = blr.check_weights(exact.mean + 0.05 * exact.sd, data, 0.01, 100).message
    assert "No penalty" in message and "sampling" not in message


def test_the_intercept_of_centred_columns():
    result = blr.check_weights([3.6, 1.020528], LINE, 3, 2)
    assert "intercept is that of centred columns" in result.message
    assert "standardised" not in result.message and result.implied_penalty == 2.25


def test_two_causes_are_both_given():
    data = blr.Dataset(x + 1200, y, intercept=True)
    result = blr.check_weights([-1013.772, 0.846259], data, 0.2, 10)
    assert "mean. λ is right, and the intercept has a prior of sd 100 " in result.message
    assert "λ = 5.76" in result.message and result.implied_penalty is None


def test_a_prior_on_the_intercept(diabetes):
    Z, precisions = np.c_[np.ones(442), diabetes.X], np.r_[54**2 / 100**2, [3.24] * 10]
    w = np.linalg.solve(Z.T @ Z + np.diag(precisions), Z.T @ diabetes.y)
    result = blr.check_weights(w, diabetes, 54, 30)
    assert "prior of sd 100 " in result.message and "Another" not in result.message


def test_the_lasso(diabetes):
    data, l1 = diabetes.standardized(), 8**0.5 * 54**2 / 5

    def by_sklearn(alpha):
        return Lasso(alpha, tol=1e-14, max_iter=100_000).fit(data.X, data.y).coef_

    def check(w, prior="laplace"):
        return blr.check_weights(w, data, 54, 5, prior=prior)

    w = by_sklearn(l1 / 884)
    assert check(w) and check(printed(w)) and not check(w * 1.01)
    assert 'pass prior="laplace"' in check(w, "normal").message
    assert "penalty of 884 on" in check(by_sklearn(1)).message
    assert "lasso with a penalty of 884" in check(by_sklearn(1), "normal").message
    assert 'prior="normal"' in check(ridge(data.X, data.y, 54**2 / 25)).message


def test_one_slope_is_both_the_lasso_and_some_ridge():
    slope = (17.4 - 2**0.5 * 9 / 2) / 14.8
    w = [3.6 - 2.2 * slope, slope]
    assert blr.check_weights(w, LINE, 3, 2, prior="laplace")
    result = blr.check_weights(w, LINE, 3, 2)
    assert "lasso" in result.message and "ridge" in result.message
    assert not result and result.implied_penalty is None


def test_any_of_the_lassos_ties_passes():
    data, total = blr.Dataset(np.c_[x, x], y), (57 - 2**0.5 * 9 / 2) / 39
    assert blr.check_weights([total / 3, total * 2 / 3], data, 3, 2, prior="laplace")
    assert not blr.check_weights([-total, 2 * total], data, 3, 2, prior="laplace")


@pytest.mark.parametrize(
    ("w", "words"),
    [
        (np.linalg.solve(G + 2.25, X.T @ y), "every entry"),
        (1 / (G + 2.25 * np.eye(2)) @ X.T @ y, "element-wise"),
        (MEAN * 9, "1/σ² is lost"),
    ],
)
def test_the_catalogue_is_that_of_formulas(five, w, words):
    assert words in blr.check_weights(printed(w, ".6g"), five, 3, 2).message
    assert words != "every entry" or words in blr.check_weights(w, LINE, 3, 2).message


@pytest.mark.parametrize(
    ("prior", "mean"),
    [
        ({"prior_sd": [10, 2], "prior_mean": [1, 0]}, [867 / 647, 36456 / 35585]),
        ({"prior_cov": [[4, 1], [1, 2]], "prior_mean": [1, 1]}, [1821 / 1679, 1914 / 1679]),
        ({"noise_sd": blr.priors.InverseGamma(2, 3, on="variance"), "penalty": 2.25}, MEAN),
        ({"noise_sd": blr.priors.HalfNormal(2), "prior_sd": 2}, [0.89094124, 1.19498805]),
        ({"noise_sd": None, "penalty": 2.25}, MEAN),
        ({"prior_sd": np.inf}, [75 / 74, 87 / 74]),
    ],
)
def test_the_priors_of_fit(five, prior, mean):
    prior = {"noise_sd": 3} | prior
    assert blr.check_weights(mean, five, **prior)
    assert blr.check_weights(printed(mean), five, **prior)
    for wrong in np.add(mean, [0.001, 0]), [2.71828, 0.31416], [42 / 31, 348 / 341]:
        result = blr.check_weights(wrong, five, **prior)
        assert not result and "nan" not in result.message


def test_mistakes_under_other_priors(five):
    m0, S0 = np.ones(2), np.array([[4.0, 1], [1, 2]])

    def message(precision, pull):
        w = np.linalg.solve(G / 9 + precision, X.T @ y / 9 + pull)
        return blr.check_weights(w, five, 3, prior_mean=m0, prior_cov=S0).message

    P = np.linalg.inv(S0)
    assert "leave out the prior mean" in message(P, 0)
    assert "covariance where its precision" in message(S0, S0 @ m0)
    assert "5 times the prior's precision" in message(5 * P, 5 * P @ m0)
    assert "least-squares" in message(0, 0)
    mode = blr.check_weights([0.968753, 1.184237], five, blr.priors.HalfNormal(2), 2)
    assert not mode and "joint mode" in mode.message


def test_row_weights():
    data = blr.Dataset(X, y, row_weights=[1, 2, 1, 3, 1])
    assert blr.check_weights([3964 / 4697, 5832 / 4697], data, 3, 2)
    assert "ignores the row weights" in blr.check_weights(MEAN, data, 3, 2).message


def test_frames_and_extra_keys(diabetes):
    w = pd.Series(ridge(diabetes.X, diabetes.y, 3.24), diabetes.names)[::-1]

    def check(given):
        return blr.check_weights(given, diabetes, 54, 30)

    assert check(w.to_frame("coef")) and check(w.to_frame().T) and check(w.rename("w[{}]".format))
    for given in dict(w) | {"sigma": 54.1}, dict(w.drop("intercept")) | {"sigma": 54.1}:
        assert check(given) and "not weights: 'sigma'" in check(given).message
    assert check(dict(w) | {"r2": 0.5}) and check(dict(w.drop("intercept")) | {"sigma_log__": 4})
    other = check(dict(w.drop("intercept")) | {"r2": 0.5})
    assert not other and "'r2' was taken for the intercept" in other.message


@pytest.mark.parametrize("w", [[75 / 74, 87 / 74], MEAN * 9, [2.71828, 0.31416], SLOPED])
def test_hints_give_no_number(five, w):
    result = blr.check_weights(w, five, 3, 2, hints=True)
    assert not result and not any(map(str.isdigit, result.message))
    with pytest.raises(AssertionError, match="not the posterior mean"):
        result.assert_correct()
