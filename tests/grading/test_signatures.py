"""Functions are taken as people write them: in any notation, order and layout."""

import functools

import numpy as np
import pytest
from numpy.linalg import inv, solve
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.grading import mistakes
from bayes_linreg.grading.conventions import treatments
from bayes_linreg.grading.mistakes import PENALTIES, hint


def eye(X):
    return np.eye(X.shape[1])


def ridge(X, y, lam):
    return solve(X.T @ X + lam * eye(X), X.T @ y)


def pair(X, y, noise, prior):
    """From the two variances."""
    S = inv(X.T @ X / noise + eye(X) / prior)
    return S @ X.T @ y / noise, S


def general(X, y, noise, m0, S0):
    S = inv(inv(S0) + X.T @ X / noise)
    return S @ (solve(S0, m0) + X.T @ y / noise), S


def quad(Z, S):
    return np.sum(Z @ S * Z, axis=1)


def line(x):
    return np.vstack([np.ones(len(x)), x]).T


def refits(X, y, lam):
    others = [np.arange(len(y)) != i for i in range(len(y))]
    return np.array([y[i] - X[i] @ ridge(X[k], y[k], lam) for i, k in enumerate(others)])


def update(X, y, m0, V0, a0, b0, rows=0.5, half=0.5, shrink=1):
    m, V = general(X, y, 1, m0, V0)
    misfit = np.sum((y - X @ m) ** 2) + shrink * (m - m0) @ solve(V0, m - m0)
    return m, V, a0 + rows * len(y), b0 + half * misfit


def by_precision(X, y, mu_0, Lambda_0, alpha, beta):
    m, V, a, b = update(X, y, mu_0, inv(Lambda_0), alpha, beta)
    return m, inv(V), a, b


def wrapped(f):
    return functools.wraps(f)(lambda *given: f(*given))


def simple_line(x, y):
    slope = np.cov(x, y)[0, 1] / np.var(x, ddof=1)
    return y.mean() - slope * x.mean(), slope


# fmt: off
RIGHT = [
    ("mean", lambda Phi, t, alpha, beta: ridge(Phi, t, alpha / beta), "`beta` as the noise prec"),
    ("mean", lambda Φ, t, β=25.0, α=2.0: ridge(Φ, t, α / β), "`α` as the prior precision"),
    ("mean", lambda X, y, alpha, beta: ridge(X, y, alpha**2 / beta**2), "`alpha` as the noise sd"),
    ("mean", lambda X, y, prior_sd, noise_sd: ridge(X, y, noise_sd**2 / prior_sd**2), ""),
    ("mean", lambda *, s, y, sigma, X: ridge(X, y, sigma**2 / s**2), ""),
    ("mean", lambda X, y, sigma2, tau2: ridge(X, y, sigma2 / tau2), ""),
    ("mean", lambda X, y, var_w, noise_var: ridge(X, y, noise_var / var_w), ""),
    ("mean", lambda X, y, sigma_w, sigma_e: ridge(X, y, sigma_e**2 / sigma_w**2), ""),
    ("mean", lambda X, y, sigma, tau: ridge(X, y, sigma**2 / tau**2), "`tau` as the prior sd"),
    ("mean", lambda X, y, sigma, tau: ridge(X, y, sigma**2 * tau), "`tau` as the prior precision"),
    ("mean", lambda X, y, lam, tol=1e-9: ridge(X, y, lam + tol), ""),
    ("mean", lambda X, y, alpha=1.0, verbose=False: ridge(X, y, alpha), "`alpha` as the penalty"),
    ("mean", lambda y, tx, lambda_: (ridge(tx, y, lambda_), 0.5), "only the mean was checked"),
    ("mean", lambda X, y, sigma2, lam: ridge(X, y, sigma2 * lam), "`lam` as the prior precision"),
    ("mean", lambda X, y, lam: ridge(X, y, lam)[:, None], "spare axis"),
    ("mean", lambda X, y, lam: ridge(X, y[:, 0], lam), "as columns"),
    ("mean", lambda X, y, m0, S0, sigma2: general(X, y, sigma2, m0, S0), ""),
    ("mean", lambda X, y, k: ridge(X, y, k), ""),
    ("mean", lambda Phi, t, beta, S_N: beta * S_N @ Phi.T @ t, ""),
    ("predictive_mean", lambda X_test, w_map: X_test @ w_map, ""),
    ("predictive_mean", lambda X, y, Xs, sigma, s: Xs @ ridge(X, y, sigma**2 / s**2), ""),
    # These passed by position, whatever their names suggest.
    ("mean", lambda X, y, s, s2: ridge(X, y, s**2 / s2**2), ""),
    ("mean", lambda X, y, sigma, sigma2: ridge(X, y, sigma**2 / sigma2**2), ""),
    ("mean", lambda A, b, s, t: ridge(A, b, s**2 / t**2), "`s` as the noise sd"),
    ("mean", lambda t, y, tau, sigma: ridge(t, y, tau**2 / sigma**2), ""),
    ("mean", lambda X, y, noise_sd, sigma, lam=0: ridge(X, y, noise_sd**2 / sigma**2 + lam), ""),
    ("mean", wrapped(lambda X, y, a, b: ridge(X, y, a**2 / b**2)), ""),
    ("ml", lambda X, y, lam=0: np.linalg.pinv(X.T @ X + lam * eye(X), 1e-12) @ X.T @ y, ""),
    ("mean", lambda X, y, sigma1, sigma2: ridge(X, y, sigma1**2 / sigma2**2), ""),
    ("predictive_mean", lambda x, y, a, s, X: X @ ridge(x, y, a**2 / s**2), ""),
    ("posterior", lambda X, y, m0, S0, sigma2: general(X, y, sigma2, m0.reshape(-1, 1), S0),
     "as columns"),
    ("ml", simple_line, "straight lines"),
    ("ml", lambda x, y: np.polyfit(x, y, 1), "(x, 1)"),
    ("mean", lambda x, t, alpha, beta: ridge(line(x), t, alpha / beta), "straight lines"),
    ("mean", lambda x, y, lam: ridge(np.c_[np.ones(len(x)), x], y, lam), "straight lines"),
    ("covariance", lambda X, y, sigma2, tau2: pair(X, y, sigma2, tau2), "only the covariance"),
    ("covariance", lambda X, sigma, lam: sigma**2 * inv(X.T @ X + lam * eye(X)), ""),
    ("posterior", lambda Phi, t, alpha, beta: pair(Phi, t, 1 / beta, 1 / alpha), ""),
    ("posterior", lambda *a: stats.multivariate_normal(*pair(*a[:2], a[2]**2, a[3]**2)), ""),
    ("posterior", lambda X, y, m_0, S_0, beta: general(X, y, 1 / beta, m_0, S_0), ""),
    ("posterior", lambda A, b, c, d, e: general(A, b, c**2, d, e), ""),
    ("posterior", lambda x, y, m, S, sigma2: general(line(x), y, sigma2, m, S), "straight lines"),
    ("predictive_mean", lambda X, y, X_test, lam: X_test @ ridge(X, y, lam), ""),
    ("predictive_mean", lambda Phi, m_N, S_N, beta: (Phi @ m_N, quad(Phi, S_N) + 1 / beta), ""),
    ("predictive_variance", lambda Phi_test, m_N, S_N, beta:
        (Phi_test @ m_N, quad(Phi_test, S_N) + 1 / beta), ""),
    ("log_evidence", lambda X, y, noise_var, prior_mean, prior_cov: stats.multivariate_normal(
        X @ prior_mean, X @ prior_cov @ X.T + noise_var * np.eye(len(y))).logpdf(y), ""),
    ("leave_one_out", lambda X, y, k: np.mean(refits(X, y, k) ** 2), ""),
    ("normal_inverse_gamma", update, ""),
    ("normal_inverse_gamma", by_precision, ""),
]
WRONG = [
    ("mean", lambda X, y, prior_sd, noise_sd: ridge(X, y, prior_sd**2 / noise_sd**2),
     "penalty-inverted"),
    ("mean", lambda X, y, sigma2, tau2: ridge(X, y, sigma2**2 / tau2**2), "penalty-squared"),
    ("mean", lambda Phi, t, alpha, beta: ridge(Phi, t, beta / alpha), "penalty-inverted"),
    ("mean", lambda Phi, t, alpha, beta: ridge(Phi, t, alpha), "unit-noise"),
    ("mean", lambda Phi, t, alpha, beta: ridge(Phi, t, alpha / beta) / beta,
     "noise-precision-lost"),
    ("mean", lambda y, tx, lambda_: ridge(tx, y, 2 * len(y) * lambda_), "penalty-times-2n"),
    ("mean", lambda x, y, sigma, s: ridge(line(x), y, sigma / s), "sds-for-variances"),
    ("covariance", lambda X, y, sigma2, tau2: pair(X, y, sigma2**2, tau2**2), "variances-squared"),
    ("predictive_variance", lambda X, y, a, s, Z: 1 + quad(Z, pair(X, y, a**2, s**2)[1]),
     "one-for-noise"),
    ("predictive_variance", lambda X_new, S_N, beta: beta + quad(X_new, S_N),
     "noise-precision-added"),
    ("predictive_variance", lambda X_new, m, S, sigma2: (X_new @ m, X_new @ S @ X_new.T + sigma2),
     "whole-matrix"),
    ("mean", lambda X, y, sigma, s: ridge(X, y[:, 0], sigma / s), "sds-for-variances"),
    ("predictive_mean", lambda X, y, lam, X_new: X @ ridge(X, y, lam), "fitted-values"),
    ("predictive_mean", lambda X, y, lam, X_new: X_new @ solve(X.T @ X + lam, y @ X),
     "penalty-on-every-entry"),
    ("posterior", lambda X, y, sigma2, m0, S0: general(X, y, sigma2, 0 * m0, S0),
     "prior-mean-ignored"),
    ("posterior", lambda X, y, sigma2, m0, S0: general(X, y, sigma2, m0, inv(S0)),
     "prior-not-inverted"),
    ("posterior", lambda X, y, sigma2, m0, S0: general(X, y, sigma2, S0 @ m0, S0),
     "prior-mean-unweighted"),
    ("posterior", lambda X, y, noise_sd, m0, S0: general(X, y, noise_sd, m0, S0),
     "noise-sd-for-variance"),
    ("posterior", lambda X, y, sigma2, tau2, m0=None: pair(X, y, sigma2, tau2),
     "prior-mean-ignored"),
    ("leave_one_out", lambda X, y, lam: np.sum(refits(X, y, lam) ** 2), "summed"),
    ("leave_one_out", lambda X, y, lam: np.mean((y - X @ ridge(X, y, lam)) ** 2), "training-error"),
    ("normal_inverse_gamma", functools.partial(update, rows=1), "not-halved"),
    ("normal_inverse_gamma", functools.partial(update, half=1), "not-halved"),
    ("normal_inverse_gamma", functools.partial(update, shrink=0), "prior-term-dropped"),
]
# fmt: on


@pytest.mark.parametrize(("quantity", "f", "words"), RIGHT)
def test_right_answers_pass(quantity, f, words):
    result = blr.check_formula(f, quantity)
    assert result.correct and words in result.message
    result.assert_correct()


@pytest.mark.parametrize(("quantity", "f", "name"), WRONG)
def test_mistakes_are_named(quantity, f, name):
    result = blr.check_formula(f, quantity)
    assert (result.correct, result.mistake) == (False, name), result.message


def test_beside_beta_alpha_is_no_variance():
    assert not blr.check_formula(lambda X, y, alpha, beta: ridge(X, y, beta / alpha), "mean")
    assert not blr.check_formula(lambda X, y, alpha, beta: ridge(X, y, 1 / beta / alpha), "mean")


def test_where_the_cause_depends_on_the_reading_both_are_given():
    result = blr.check_formula(lambda X, y, sigma, tau: ridge(X, y, sigma**2 * tau**2), "mean")
    assert (result.outcome, result.mistake) == ("wrong", None)
    assert "`tau` as the prior sd" in result.message and "prior precision" in result.message


def test_a_diagnosis_that_rests_on_positions_says_so():
    result = blr.check_formula(lambda X, y, a, b: ridge(X, y, 2 * a**2 / b**2), "mean")
    assert "`a` as the noise sd σ and `b` as the prior sd s, by position" in result.message
    result = blr.check_formula(lambda X, y, sigma2, b2: ridge(X, y, sigma2 / b2), "mean")
    assert "`b2` as the prior sd s" in result.message and "meanings=" in result.message


def test_stated_meanings_decide():
    def f(X, y, alpha, beta):
        return ridge(X, y, beta / alpha)

    assert blr.check_formula(
        f, "mean", meanings={"alpha": "prior_variance", "beta": "noise_variance"}
    )
    wrong = blr.check_formula(f, "mean", meanings={"beta": "prior_sd", "alpha": "noise_sd"})
    assert not wrong and "λ = s/σ" in wrong.message
    for meanings in {"gamma": "penalty"}, {"alpha": "prior_var"}, ["alpha"]:
        with pytest.raises(blr.InputError, match="meaning"):
            blr.check_formula(f, "mean", meanings=meanings)


def misspelt(X, y, lam):
    if X.shape[1] > len(X):
        return X.T @ solve(X @ X.T + lamda * np.eye(len(X)), y)  # noqa: F821
    return ridge(X, y, lam)


def no_return(X, y, lam):
    if X.shape[1] <= len(X):
        return ridge(X, y, lam)


def wrong_size(X, y, lam):
    return X.T @ solve(X @ X.T + lam * eye(X), y) if X.shape[1] > len(X) else ridge(X, y, lam)


def declines(X, y, lam):
    if X.shape[1] > len(X):
        raise ValueError("too few rows")
    return ridge(X, y, lam)


@pytest.mark.parametrize(
    ("f", "outcome", "words"),
    [
        (misspelt, "error", "NameError: name 'lamda'"),
        (no_return, "error", "no `return`"),
        (wrong_size, "error", "ValueError"),
        (declines, "correct", "fails when d > n: it raises ValueError: too few rows"),
    ],
)
def test_a_bug_in_the_branch_for_wide_data_is_an_error(f, outcome, words):
    result = blr.check_formula(f, "mean")
    assert result.outcome == outcome and words in result.message


def test_a_fixed_size_is_not_taken_for_a_straight_line():
    result = blr.check_formula(
        lambda X, sigma2, lam: sigma2 * inv(X.T @ X + lam * np.eye(2)), "covariance"
    )
    assert result.outcome == "error" and "d = 3" in result.message

    def forgets_the_added_column(X, y, lam):
        Z = np.c_[np.ones(len(X)), X]
        return solve(Z.T @ Z + lam * np.eye(X.shape[1]), Z.T @ y)

    assert "ValueError" in blr.check_formula(forgets_the_added_column, "mean").message


@pytest.mark.parametrize(
    "f",
    [
        lambda X, y, sigma, s: ridge(X, y, sigma / s),
        lambda X, y, sigma, s: ridge(X, y, sigma + s),
        lambda X, y, sigma, s: y @ X,
    ],
)
def test_hints_keep_the_answer_back(f):
    result = blr.check_formula(f, "mean", hints=True)
    assert result.outcome == blr.check_formula(f, "mean").outcome
    assert not set("σλ[0123456789") & set(result.message)
    with pytest.raises(AssertionError, match="Your mean is"):
        result.assert_correct()


def test_every_known_cause_has_a_hint():
    tables = [
        *mistakes.BY_QUANTITY.values(),
        *mistakes.UNDER_GENERAL_PRIOR.values(),
        mistakes.PRIORS,
    ]
    tables += [mistakes.VARIANCES, PENALTIES, treatments(), treatments(intercept=True)]
    assert all(hint(entry.name) for table in tables for entry in table)
