"""Mistakes as students write them: known ones are named, and no other is."""

import numpy as np
import pytest
from numpy import log, pi, sqrt
from numpy.linalg import inv, pinv, slogdet, solve
from scipy import linalg, optimize, stats
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayes_linreg as blr
from bayes_linreg.grading.diagnosis import catalogue
from bayes_linreg.grading.problems import PROBES, QUANTITIES

# Here a is the noise sd σ, and Z holds the new rows.


def eye(X):
    return np.eye(X.shape[1])


def A(X, a, s):
    return X.T @ X + a**2 / s**2 * eye(X)


def m(X, y, a, s):
    return solve(A(X, a, s), X.T @ y)


def S(X, a, s):
    return inv(X.T @ X / a**2 + eye(X) / s**2)


def K(X, a, s):
    return a**2 * np.eye(len(X)) + s**2 * X @ X.T


def quad(Z, M):
    return np.einsum("ij,jk,ik->i", Z, M, Z)


def evidence(X, y, a, s, det=1, count=None):
    count = len(y) if count is None else count
    return -(y @ solve(K(X, a, s), y) + det * slogdet(K(X, a, s))[1] + count * log(2 * pi)) / 2


def bishop(X, y, a, s, det=1, count=None):
    w, count = m(X, y, a, s), len(y) if count is None else count
    energy = np.sum((y - X @ w) ** 2) / a**2 + w @ w / s**2
    constants = len(w) * log(s**2) + count * log(2 * pi * a**2)
    return -(constants + energy + det * slogdet(A(X, a, s) / a**2)[1]) / 2


def stacked(X, y, lam):
    return linalg.lstsq(np.vstack([X, sqrt(lam) * eye(X)]), np.r_[y, np.zeros(X.shape[1])])[0]


PENALTIES = {
    "penalty-times-n": lambda a, s, n: n * (a / s) ** 2,
    "penalty-over-n": lambda a, s, n: (a / s) ** 2 / n,
    "penalty-doubled": lambda a, s, n: 2 * (a / s) ** 2,
    "penalty-halved": lambda a, s, n: 0.5 * (a / s) ** 2,
    "unit-prior": lambda a, s, n: a * a,
    "unit-noise": lambda a, s, n: s**-2,
    "prior-term-alone": lambda a, s, n: 0.5 / s / s,
    "prior-variance-squared": lambda a, s, n: (a / s**2) ** 2,
    "prior-sd-for-variance": lambda a, s, n: a * a / s,
    "noise-sd-for-variance": lambda a, s, n: a / s / s,
    "sds-for-variances": lambda a, s, n: a / s,
    "penalty-squared": lambda a, s, n: (a / s) ** 4,
    "penalty-inverted": lambda a, s, n: (s / a) ** 2,
    "precision-for-variance": lambda a, s, n: (a * s) ** 2,
    "penalty-negative": lambda a, s, n: -((a / s) ** 2),
    "no-penalty": lambda a, s, n: 0,
}
# Each takes λ in place of s.
FORMS = [
    ("mean", lambda X, y, a, lam: inv(X.T @ X + lam * eye(X)) @ X.T @ y),
    ("mean", lambda X, y, a, lam: X.T @ pinv(X @ X.T + lam * np.eye(len(y)), 1e-12) @ y),
    (
        "mean",
        lambda X, y, a, lam: linalg.cho_solve(linalg.cho_factor(X.T @ X + lam * eye(X)), y @ X),
    ),
    ("covariance", lambda X, y, a, lam: a**2 * inv(X.T @ X + lam * eye(X))),
    (
        "predictive_variance",
        lambda X, y, a, lam, Z: a**2 * (1 + quad(Z, inv(X.T @ X + lam * eye(X)))),
    ),
    ("log_evidence", lambda X, y, a, lam: evidence(X, y, a, a / sqrt(lam))),
]


def penalised(form, rule):
    return lambda X, y, a, s, *Z: form(X, y, a, rule(a, s, len(y)), *Z)


@pytest.mark.parametrize(("quantity", "form"), FORMS)
def test_wrong_penalties_are_named(quantity, form):
    names = list(PENALTIES)[: -2 if quantity == "log_evidence" else None]  # which needs λ > 0
    results = [blr.check_formula(penalised(form, PENALTIES[name]), quantity) for name in names]
    assert [result.mistake for result in results] == names
    assert not any(results) and len({result.message for result in results}) == len(names)


def test_the_words_of_a_diagnosis():
    assert blr.check_formula(lambda X, y, sigma, s: stacked(X, y, sigma / s), "mean").message == (
        "Your mean is a ridge solution, but with λ = σ/s. It should be σ²/s²: you used sds where "
        "variances belong."
    )


def broadcast_loss(X, y, a, s):
    def loss(w):
        return np.sum((y[:, None] - X @ w) ** 2) / a**2 + w @ w / s**2

    return optimize.minimize(loss, np.zeros(X.shape[1])).x


def thin_svd(X, a, s):
    _, d, Vt = np.linalg.svd(X, full_matrices=False)
    return Vt.T @ np.diag(1 / (d**2 / a**2 + 1 / s**2)) @ Vt


def sandwich(X, a, s):
    return a**2 * inv(A(X, a, s)) @ X.T @ X @ inv(A(X, a, s))


def spare_first(X, y, a, s):
    penalty = a**2 / s**2 * eye(X)
    penalty[0, 0] = 0
    return solve(X.T @ X + penalty, X.T @ y)


def with_ones(X):
    return np.c_[np.ones(len(X)), X]


def z(X, ddof=0):
    return (X - X.mean(0)) / X.std(0, ddof=ddof)


def pipeline(X, y, a, s):
    return make_pipeline(StandardScaler(), Ridge(a**2 / s**2)).fit(X, y)[-1].coef_


def flat(X, y, a, s):
    return blr.posterior(blr.Dataset(X, y, intercept=True), a, s)


# fmt: off
MISTAKES = {
    "ml": [
        ("ridge-for-ml", m),
        ("fitted-values", lambda X, y: X @ inv(X.T @ X) @ X.T @ y),
        ("elementwise-inverse", lambda X, y: (X.T @ X) ** -1 @ X.T @ y),
    ],
    "mean": [
        ("penalty-times-n",
         lambda X, y, a, s: solve(X.T @ X / len(y) + a**2 / s**2 * eye(X), X.T @ y / len(y))),
        ("penalty-squared", lambda X, y, a, s: stacked(X, y, (a**2 / s**2) ** 2)),
        ("no-penalty", lambda X, y, a, s: np.linalg.lstsq(X, y)[0]),
        ("noise-precision-lost", lambda X, y, a, s: S(X, a, s) @ X.T @ y),
        ("noise-precision-doubled", lambda X, y, a, s: inv(A(X, a, s)) @ X.T @ y / a**2),
        ("forms-mixed", lambda X, y, a, s: solve(X.T @ X / a**2 + a**2 / s**2 * eye(X), y @ X)),
        ("penalty-on-every-entry", lambda X, y, a, s: solve(X.T @ X + a**2 / s**2, y @ X)),
        ("penalty-on-every-entry",
         lambda X, y, a, s: pinv(X.T @ X / a**2 + s**-2) @ (y @ X) / a**2),
        ("elementwise-inverse", lambda X, y, a, s: A(X, a, s) ** -1 @ X.T @ y),
        ("elementwise-inverse", lambda X, y, a, s: X.T @ y / A(X, a, s)),
        ("uniform-shrinkage", lambda X, y, a, s: pinv(X) @ y / (1 + a**2 / s**2)),
        ("uniform-shrinkage", lambda X, y, a, s: solve(X.T @ X, y @ X) * s**2 / (s**2 + a**2)),
        ("fitted-values", lambda X, y, a, s: s**2 * X @ X.T @ solve(K(X, a, s), y)),
        ("y-broadcast", broadcast_loss),
        ("y-broadcast", lambda X, y, a, s: solve(A(X, a, s), X.T * y)),
        ("y-broadcast", lambda X, y, a, s: m(X, y[:, None] - np.zeros(len(y)), a, s)),
    ],
    "covariance": [
        ("precision", lambda X, y, a, s: X.T @ X / a**2 + eye(X) / s**2),
        ("noise-variance-lost", lambda X, y, a, s: inv(A(X, a, s))),
        ("no-penalty", lambda X, y, a, s: pinv(X.T @ X / a**2)),
        ("unit-prior", lambda X, y, a, s: inv(X.T @ X / a**2 + eye(X))),
        ("sampling-covariance", lambda X, y, a, s: sandwich(X, a, s)),
        ("null-space-lost", lambda X, y, a, s: thin_svd(X, a, s)),
        ("null-space-lost", lambda X, y, a, s: pinv(X) @ X @ S(X, a, s)),
        ("sds-for-variances", lambda X, y, a, s: inv(X.T @ X / a + eye(X) / s)),
        ("scales-swapped", lambda X, y, s, a: S(X, a, s)),
    ],
    "predictive_variance": [
        ("noise-left-out", lambda X, y, a, s, Z: quad(Z, S(X, a, s))),
        ("noise-alone", lambda X, y, a, s, Z: a**2 * np.ones(len(Z))),
        ("noise-alone", lambda X, y, a, s, Z: a**2),
        ("sds-added", lambda X, y, a, s, Z: (sqrt(quad(Z, S(X, a, s))) + a) ** 2),
        ("sds-added", lambda X, y, a, s, Z: sqrt(quad(Z, S(X, a, s))) + a),
        ("root-taken", lambda X, y, a, s, Z: sqrt(quad(Z, S(X, a, s)) + a**2)),
        ("root-taken", lambda X, y, a, s, Z: sqrt(quad(Z, S(X, a, s))) + a**2),
        ("whole-matrix", lambda X, y, a, s, Z: Z @ S(X, a, s) @ Z.T + a**2),
        ("null-space-lost", lambda X, y, a, s, Z: quad(Z, thin_svd(X, a, s)) + a**2),
        ("sampling-covariance", lambda X, y, a, s, Z: quad(Z, sandwich(X, a, s)) + a**2),
    ],
    "log_evidence": [
        ("determinant-sign", lambda *given: evidence(*given, det=-1)),
        ("determinant-sign", lambda *given: bishop(*given, det=-1)),
        ("d-for-n", lambda X, y, a, s: evidence(X, y, a, s, count=X.shape[1])),
        ("d-for-n", lambda X, y, a, s: bishop(X, y, a, s, count=X.shape[1])),
        ("constants-dropped", lambda *given: evidence(*given, count=0)),
        ("exponent-alone", lambda *given: evidence(*given, det=0, count=0)),
        ("sds-for-variances", lambda X, y, a, s: evidence(X, y, sqrt(a), sqrt(s))),
        ("log-forgotten", lambda X, y, a, s: stats.multivariate_normal(cov=K(X, a, s)).pdf(y)),
    ],
}
CONVENTIONS = {
    "ml": [
        ("transposed", lambda X, y: inv(X @ X.T) @ X @ y),
        ("unpenalised-intercept", lambda X, y: LinearRegression().fit(X, y).coef_),
    ],
    "mean": [
        ("transposed", lambda X, y, a, s: solve(X @ X.T + a**2 / s**2 * np.eye(len(X)), X @ y)),
        ("unit-noise", lambda X, y, a, s: solve(X.T @ X + eye(X) / s**2, X.T @ y)),
        ("unpenalised-intercept", spare_first),
        ("unpenalised-intercept", lambda X, y, a, s: spare_first(with_ones(X), y, a, s)),
        ("unpenalised-intercept", lambda X, y, a, s: Ridge(a**2 / s**2).fit(X, y).coef_),
        ("unpenalised-intercept", lambda X, y, a, s: flat(X[:, 1:], y, a, s).mean),
        ("added-intercept", lambda X, y, a, s: m(with_ones(X), y, a, s)),
        ("standardised", pipeline),
        ("standardised", lambda X, y, a, s: m(z(X, ddof=1), y, a, s)),
        ("standardised", lambda X, y, a, s: m(z(X), y - y.mean(), a, s) / X.std(0)),
    ],
    "covariance": [
        ("transposed", lambda X, y, a, s: inv(X @ X.T / a**2 + np.eye(len(X)) / s**2)),
        ("unit-noise", lambda X, y, a, s: inv(X.T @ X + eye(X) / s**2)),
        ("unpenalised-intercept", lambda *given: flat(*given).cov),
        ("standardised", lambda X, y, a, s: S(z(X), a, s)),
    ],
    "predictive_variance": [
        ("transposed", lambda X, y, a, s, Z: quad(Z.T, S(X.T, a, s)) + a**2),
        ("one-row", lambda X, y, a, s, x: x @ S(X, a, s) @ x + a**2),
        ("unpenalised-intercept", lambda X, y, a, s, Z: flat(X, y, a, s).predict(Z).sd ** 2),
    ],
    "log_evidence": [
        ("transposed", lambda X, y, a, s: evidence(X.T, y, a, s)),
        ("unit-noise", lambda X, y, a, s: evidence(X, y, 1, s)),
        ("unpenalised-intercept", lambda *given: flat(*given).log_evidence),
    ],
}
# fmt: on


@pytest.mark.parametrize(
    ("outcome", "quantity", "name", "f"),
    [
        (outcome, quantity, *case)
        for outcome, table in (("mistake", MISTAKES), ("convention", CONVENTIONS))
        for quantity, cases in table.items()
        for case in cases
    ],
)
def test_known_slips_are_named(outcome, quantity, name, f):
    result = blr.check_formula(f, quantity)
    assert (result.outcome, result.mistake, result.correct) == (outcome, name, False)


@pytest.mark.parametrize(
    ("quantity", "f", "words"),
    [
        ("mean", lambda X, y, a, s: stacked(X, y, 1.01 * a**2 / s**2), "λ = 1.01·σ²/s²."),
        ("mean", lambda X, y, a, s: stacked(X, y, len(y) * a / s), "λ = nσ/s."),
        ("mean", lambda X, y, a, s: stacked(X, y, 2.25), "λ = 2.25."),
        ("mean", lambda X, y, a, s: stacked(X, y, 1 + a), "1.6 with σ = 0.6; the same with s"),
        ("mean", lambda X, y, a, s: -m(X, y, a, s) / len(y), "times −1/n,"),
        ("mean", lambda X, y, a, s: m(X, y, a, s).round(4), "close, but"),
        ("mean", lambda X, y, a, s: a**2 * stacked(X, y, a / s), "the right answer is ["),
        ("mean", lambda X, y, a, s: np.zeros(X.shape[1]), "yours is [0, 0]"),
        ("ml", lambda X, y: stacked(X, y, 0.01), "λ = 0.01. ML has no penalty"),
        ("ml", lambda X, y: X.T @ y, "the right answer is ["),
        ("covariance", lambda X, y, a, s: S(X, a, s / sqrt(3)), "λ = 3·σ²/s²."),
        ("covariance", lambda X, y, a, s: 2 * S(X, a, s), "times 2,"),
        ("predictive_variance", lambda X, y, a, s, Z: quad(Z, S(X, a, 2)) + a**2, "λ = 0.25·σ²."),
        (
            "predictive_variance",
            lambda X, y, a, s, Z: quad(Z, S(X, a, s)) + 2 * a**2,
            "large by σ²",
        ),
        ("log_evidence", lambda X, y, a, s: evidence(X, y, a, s, count=1 + len(y)), "by 0.918939"),
        ("log_evidence", lambda X, y, a, s: evidence(X, y, a, s, det=-1, count=0), "y = ["),
    ],
)
def test_unknown_slips_are_described_and_not_named(quantity, f, words):
    result = blr.check_formula(f, quantity)
    assert (result.outcome, result.mistake) == ("wrong", None)
    assert words in result.message


@pytest.mark.parametrize(("quantity", "form"), FORMS[2:])
def test_a_known_penalty_one_per_cent_off_is_neither_passed_nor_named(quantity, form):
    for rule in [lambda a, s, n: a**2 / s**2, *list(PENALTIES.values())[:-2:3]]:
        f = penalised(form, lambda a, s, n, rule=rule: 1.01 * rule(a, s, n))
        assert blr.check_formula(f, quantity).outcome == "wrong"


@pytest.mark.parametrize("q", [q for q in QUANTITIES.values() if not q.parts], ids=lambda q: q.name)
def test_the_probes_tell_every_entry_from_the_right_answer_and_from_the_others(q):
    def answers(formula):
        return [np.asarray(formula(p), dtype=float) for p in PROBES]

    def alike(first, second):
        pairs = ((u, v) for u, v in zip(first, second, strict=True) if np.isfinite(u).all())
        return all(u.shape == v.shape and np.allclose(u, v, rtol=1e-3, atol=0) for u, v in pairs)

    with np.errstate(all="ignore"):
        entries = [(known.name, answers(known.formula)) for known in catalogue(q, PROBES[0])]
    entries = [entry for entry in entries if any(np.isfinite(u).all() for u in entry[1])]
    right = answers(q.right)
    assert alike(answers(q.of), right)
    # A convention can make no difference: the covariance does not look at y, nor ML at a prior.
    unchanged = {name for name, values in entries if alike(values, right)}
    assert unchanged <= {"centred-y", "unpenalised-intercept"}
    entries = [entry for entry in entries if not alike(entry[1], right)]
    for i, (name, first) in enumerate(entries):
        assert {other for other, second in entries[i:] if alike(first, second)} == {name}
