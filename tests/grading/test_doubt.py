"""Right code is never called wrong on a guess, and the advice that it gets can be followed."""

import numpy as np
import pytest
from numpy.linalg import inv, solve
from scipy import stats
from sklearn import linear_model

import bayes_linreg as blr
from bayes_linreg.grading.parameters import MEANINGS, usage


def ridge(X, y, lam):
    """By least squares on augmented rows, which the package's own formula does not use."""
    d = X.shape[1]
    return np.linalg.lstsq(np.r_[X, lam**0.5 * np.eye(d)], np.r_[y, np.zeros(d)])[0]


def cov(X, noise, prior):
    return inv(X.T @ X / noise + np.eye(X.shape[1]) / prior)


def evidence(X, y, noise, prior):
    return stats.multivariate_normal(cov=prior * X @ X.T + noise * np.eye(len(X))).logpdf(y)


# fmt: off
UNPLACED = [
    (lambda design, targets, eye, strength=1.0:
        solve(design.T @ design + strength * eye, design.T @ targets),
     {"eye": "identity", "strength": "penalty"}),
    (lambda X, y, lam, Id: solve(X.T @ X + lam * Id, X.T @ y), {"Id": "identity"}),
    (lambda lam, Phi, labels: ridge(Phi, labels, lam), {"labels": "y"}),
    (lambda X, y, lam, n_rows, n_cols: solve(X.T @ X + lam * np.eye(n_cols), X.T @ y),
     {"n_cols": "n_columns"}),
    (lambda X, y, lam, d: solve(X.T @ X + lam * np.eye(d), X.T @ y), {"d": "n_columns"}),
    (lambda X, y, strength: ridge(X, y, strength), {"strength": "penalty"}),
    (lambda X, y, strength=1.0: ridge(X, y, strength), {"strength": "penalty"}),
    (lambda X, y, m0, Lambda0: solve(X.T @ X + Lambda0, X.T @ y + Lambda0 @ m0),
     {"Lambda0": "penalty_matrix"}),
    (lambda X, y, V0: solve(X.T @ X + inv(V0), X.T @ y), {"V0": "relative_prior_cov"}),
]
# fmt: on


@pytest.mark.parametrize(("f", "meanings"), UNPLACED)
def test_a_parameter_that_was_not_placed_is_named_and_can_be_placed(f, meanings):
    result = blr.check_formula(f, "mean")
    assert (result.outcome, result.mistake) == ("error", None)
    assert all(f"`{name}`" in result.message for name in meanings)
    assert blr.check_formula(f, "mean", meanings=meanings).correct


def test_each_meaning_serves_as_a_name():
    assert all(usage(meaning).meanings[0] == meaning for meaning in MEANINGS)


def test_scales_of_an_unknown_kind_are_not_called_wrong():
    def f(X, y, log_noise, log_prior):
        return ridge(X, y, np.exp(2 * (log_noise - log_prior)))

    result = blr.check_formula(f, "mean")
    assert result.outcome == "error" and "`log_noise` and `log_prior`" in result.message


def test_a_stated_meaning_does_not_excuse_a_wrong_formula():
    def f(X, y, Lambda0):
        return solve(X.T @ X + inv(Lambda0), X.T @ y)

    result = blr.check_formula(f, "mean", meanings={"Lambda0": "penalty_matrix"})
    assert result.outcome == "wrong"


@pytest.mark.parametrize("hints", [False, True])
@pytest.mark.parametrize(
    ("quantity", "f", "meanings"),
    [
        (
            "log_evidence",
            lambda alpha, beta, Phi, Y: evidence(Phi, Y, beta, alpha),
            {"alpha": "prior_variance", "beta": "noise_variance"},
        ),
        (
            "covariance",
            lambda X, y, v1, v2: cov(X, v2, v1),
            {"v1": "prior_variance", "v2": "noise_variance"},
        ),
        (
            "posterior",
            lambda X, y, a, b: (ridge(X, y, b / a), cov(X, 1 / a, 1 / b)),
            {"a": "noise_precision", "b": "prior_precision"},
        ),
        ("mean", lambda X, y, sigma, tau: ridge(X, y, sigma**2 / tau), {"tau": "prior_variance"}),
        ("covariance", lambda X, sigma2, gamma: cov(X, sigma2, gamma), {"gamma": "prior_variance"}),
        (
            "mean",
            lambda x, y, sigma2, tau: ridge(np.c_[np.ones(len(x)), x], y, sigma2 / tau),
            {"tau": "prior_variance"},
        ),
    ],
)
def test_code_that_is_right_in_another_notation_is_told_so(quantity, f, meanings, hints):
    result = blr.check_formula(f, quantity, hints=hints)
    assert result.outcome == "convention" and f"meanings={meanings}" in result.message
    assert blr.check_formula(f, quantity, meanings=meanings).correct


@pytest.mark.parametrize(
    "f",
    [
        lambda X, y, sigma, s: ridge(X, y, sigma / s),
        lambda X, y, noise_sd, prior_sd: ridge(X, y, noise_sd / prior_sd),
    ],
)
def test_names_that_leave_no_doubt_keep_their_mistake(f):
    result = blr.check_formula(f, "mean")
    assert (result.outcome, result.mistake) == ("mistake", "sds-for-variances")


def prediction(X, y, noise, prior, Z):
    C = Z @ cov(X, noise, prior) @ Z.T + noise * np.eye(len(Z))
    return Z @ ridge(X, y, noise / prior), C


def test_several_values_of_which_none_is_the_variance_are_not_guessed_at():
    def bands(X, y, noise_var, prior_var, X_new):
        X, X_new = (np.c_[np.ones(len(A)), A] for A in (X, X_new))
        centre, C = prediction(X, y, noise_var, prior_var, X_new)
        half = 1.96 * np.sqrt(np.diag(C))
        return centre, C, centre - half, centre + half

    def limits(X, y, noise_var, prior_var, X_new):
        centre, _, lower, upper = bands(X, y, noise_var, prior_var, X_new)
        return centre, lower, upper

    for f in bands, limits:
        result = blr.check_formula(f, "predictive_variance")
        assert (result.outcome, result.mistake) == ("error", None)
        assert "several values" in result.message


@pytest.mark.parametrize("quantity", ["predictive_mean", "predictive_variance"])
def test_the_right_entry_is_found_anywhere_in_a_tuple(quantity):
    def f(X, y, noise_var, prior_var, X_new):
        centre, C = prediction(X, y, noise_var, prior_var, X_new)
        return np.sqrt(np.diag(C)), centre, np.diag(C)

    assert blr.check_formula(f, quantity).correct


def test_a_bug_is_not_put_down_to_a_tuple():
    def f(X, y, lam):
        w = ridge(X, y, lam)
        y *= 2
        return w, -w, 0

    assert "changes y in place" in blr.check_formula(f, "mean").message


def test_the_shape_and_scale_of_an_update_keep_their_order():
    def swapped(X, y, m0, V0, a0, b0):
        m, V, a, b = blr.textbook.normal_inverse_gamma(X, y, m0, V0, a0, b0)
        return m, V, b, a

    assert not blr.check_formula(swapped, "normal_inverse_gamma")


RNG = np.random.default_rng(0)


def draw_mean(rng, X, y, lam):
    return rng.multivariate_normal(ridge(X, y, lam), cov(X, lam, 1) / lam, 400).mean(axis=0)


@pytest.mark.parametrize(
    "f",
    [
        lambda X, y, lam: draw_mean(RNG, X, y, lam),
        lambda X, y, lam: draw_mean(np.random.default_rng(1), X, y, lam),
    ],
)
def test_a_random_answer_is_called_random(f):
    result = blr.check_formula(f, "mean")
    assert result.outcome == "error" and "is random" in result.message


@pytest.mark.parametrize(
    ("quantity", "f", "name"),
    [
        (
            "posterior",
            lambda X, y, noise_var, prior_var: (
                ridge(X, y, 0.2 / prior_var),
                cov(X, 0.2, prior_var),
            ),
            "noise_var",
        ),
        ("mean", lambda X, y, lam: ridge(X, y, 0.1), "lam"),
        ("covariance", lambda X, y, sigma, s: cov(X, sigma**2, 100), "s"),  # y rightly has none
    ],
)
def test_an_argument_with_no_effect_is_named(quantity, f, name):
    result = blr.check_formula(f, quantity, hints=True)
    assert result.outcome == "wrong"
    assert result.message.startswith(f"Changing `{name}` has no effect")


class Ridge:
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y):
        self.coef_ = ridge(X, y, self.alpha)
        return self


@pytest.mark.parametrize("f", [Ridge, Ridge().fit, linear_model.Ridge])
def test_a_class_is_shown_a_wrapper_that_works(f):
    wrapper = blr.check_formula(f, "mean").message.split("`")[1]
    assert blr.check_formula(eval(wrapper), "mean").correct


def test_an_object_is_shown_the_wrapper_too():
    with pytest.raises(blr.InputError, match=r"Ridge\(penalty\)\.fit"):
        blr.check_formula(Ridge(), "mean")
