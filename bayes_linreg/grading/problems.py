"""The small problems on which formulas are tried, and the quantities that can be asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bayes_linreg import textbook
from bayes_linreg.data.validation import Array

# On these well-conditioned problems, any float64 algebra is far more accurate than this.
TOLERANCE = 1e-6
OPTIMISER_TOLERANCE = 1e-4  # for weights, which may have come from an optimiser
SINGULAR = 1e10  # a condition number that leaves fewer digits than TOLERANCE asks for

# The ways in which X can break a formula that is otherwise right.
WIDE = "d > n"
DUPLICATE = "two columns are the same"
ONES = "a column is all ones"


def inverse(A: Array) -> Array:
    """Return A⁻¹, or NaN if A is so nearly singular that the result would be rounding error."""
    if not np.isfinite(A).all() or np.linalg.cond(A) > SINGULAR:
        return np.full_like(A, np.nan)
    return np.linalg.inv(A).astype(float)


@dataclass(frozen=True, eq=False)
class Problem:
    """Data and a prior, with the pieces that right and wrong formulas are made of.

    Unlike `textbook`, it allows what mistakes lead to, such as λ ≤ 0.

    The rows of [ones X y] may be replaced by any others with the same inner products. That is how
    a large data set fits here, and why `ones` and `n` are fields.
    """

    X: Array
    y: Array
    X_new: Array
    ones: Array
    n: int
    sigma: float
    s: float
    lam: float  # σ²/s², unless a mistake has replaced it
    free: tuple[int, ...] = ()  # the weights that are not penalised
    prior_mean: Array | None = None
    relative_precision: Array | None = None  # s²S₀⁻¹, if that is not the identity
    a0: float = 0.0  # the inverse-gamma prior on σ², where there is one
    b0: float = 0.0
    report: Callable[[Array], Array] = lambda w: w  # the weights as their author gives them
    awkward: str = ""  # WIDE, DUPLICATE or ONES

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def has_general_prior(self) -> bool:
        """Whether the prior is other than N(0, s²I)."""
        return self.prior_mean is not None or self.relative_precision is not None

    @property
    def m0(self) -> Array:
        if self.prior_mean is None:
            return np.zeros(self.d)
        return self.prior_mean

    @cached_property
    def P(self) -> Array:
        """The matrix in the penalty λ(w − m₀)ᵀP(w − m₀)."""
        if self.relative_precision is not None:
            return self.relative_precision
        return np.diag([float(j not in self.free) for j in range(self.d)])

    @cached_property
    def S0(self) -> Array:
        return self.s**2 * inverse(self.P)

    @cached_property
    def G(self) -> Array:
        return self.X.T @ self.X

    @cached_property
    def A(self) -> Array:
        return self.G + self.lam * self.P

    @cached_property
    def A_inverse(self) -> Array:
        return inverse(self.A)

    @cached_property
    def ml(self) -> Array:
        return np.linalg.lstsq(self.X, self.y, rcond=1 / SINGULAR)[0].astype(float)

    @cached_property
    def mean(self) -> Array:
        return self.A_inverse @ (self.X.T @ self.y + self.lam * self.P @ self.m0)

    @cached_property
    def covariance(self) -> Array:
        return self.sigma**2 * self.A_inverse

    def xSx(self, S: Array) -> Array:
        """Return xᵀSx for each new row x."""
        return np.diag(self.X_new @ S @ self.X_new.T)

    @property
    def function_variance(self) -> Array:
        return self.xSx(self.covariance)

    @property
    def predictive_mean(self) -> Array:
        return self.X_new @ self.mean

    @property
    def predictive_variance(self) -> Array:
        return self.function_variance + self.sigma**2

    @property
    def residuals(self) -> Array:
        return self.y - self.X @ self.mean

    @cached_property
    def leverages(self) -> Array:
        return np.diag(self.X @ self.A_inverse @ self.X.T)

    @property
    def held_out(self) -> Array:
        """Each row's error when it is left out of the fit."""
        divisors = 1 - self.leverages
        defined = abs(divisors) > 1e-9  # anything less is a leverage of 1, with rounding
        return self.residuals / np.where(defined, divisors, np.nan)

    @property
    def leave_one_out(self) -> float:
        return float(np.mean(self.held_out**2))

    # The three terms of −2 log N(y | Xm₀, K), with K = σ²I + XS₀Xᵀ.
    @property
    def constant(self) -> float:
        return (self.n - len(self.free)) * np.log(2 * np.pi)

    @cached_property
    def log_det(self) -> float:
        noise = (self.n - len(self.free)) * np.log(self.sigma**2)
        prior = (self.d - len(self.free)) * np.log(self.lam)
        if self.relative_precision is not None:
            prior += np.log(np.linalg.det(self.P))
        return noise + np.log(np.linalg.det(self.A)) - prior

    @property
    def quadratic(self) -> float:
        return float((self.y - self.X @ self.m0) @ self.residuals / self.sigma**2)

    @property
    def log_evidence(self) -> float:
        return -(self.constant + self.log_det + self.quadratic) / 2

    # The normal-inverse-gamma update, on a problem with σ = 1.
    @property
    def shape(self) -> float:
        return self.a0 + self.n / 2

    @property
    def scale(self) -> float:
        return self.b0 + self.quadratic / 2

    def with_penalty(self, lam: float) -> Problem:
        return replace(self, lam=lam)

    def with_variances(self, noise: float, prior: float) -> Problem:
        return replace(self, sigma=noise**0.5, s=prior**0.5, lam=noise / prior)

    def perturbed(self, size: float) -> Problem:
        """Return nearly the same problem, of the same rank, but with other rounding errors."""
        row_factors = 1 + size * np.cos(np.arange(self.n))
        return replace(self, X=self.X * row_factors[:, None])

    def __str__(self) -> str:
        text = f"n = {self.n}, d = {self.d}"
        if not self.a0:
            text += f", σ = {self.sigma:g}"
        if self.relative_precision is None:
            text += f" and s = {self.s:g}"
        return text


Change = Callable[[Problem], Problem]  # what a mistake or a convention does to a problem


def _probe(n: int, d: int, sigma: float, s: float, awkward: str = "") -> Problem:
    rng = np.random.default_rng([0, n, d])
    n_new = min({2, 3, 4} - {n, d})  # with no two sizes alike, a wrong transpose always shows
    # The columns are neither centred nor of unit sd, and are short enough to print in full.
    X = (rng.normal(0.4, 1, (n + n_new, d)) * rng.uniform(0.8, 2.5, d)).round(2)
    if awkward == DUPLICATE:
        X[:, -1] = X[:, 0]
    if awkward == ONES:
        X[:, 0] = 1.0
    y = (X[:n] @ rng.normal(0, 1.5, d) + rng.normal(1, 2, n)).round(2)
    return Problem(X[:n], y, X[n:], np.ones(n), n, sigma, s, (sigma / s) ** 2, awkward=awkward)


@lru_cache(maxsize=256)
def with_prior(p: Problem, mean: bool, matrix: bool, inverse_gamma: bool = False) -> Problem:
    """Give a probe any of a prior mean, a full prior covariance, and a prior on σ²."""
    if inverse_gamma:
        p = replace(p.with_variances(1.0, p.s**2), a0=p.sigma + 1, b0=p.s + 2)
    rng = np.random.default_rng([1, p.n, p.d])
    m0 = rng.normal(1, 1.5, p.d).round(1)
    root = rng.uniform(0.2, 1, (p.d, p.d)).round(1)
    if mean:
        p = replace(p, prior_mean=m0)
    if matrix:
        p = replace(p, relative_precision=inverse(root @ root.T + np.eye(p.d) / 2))
    return p


# The smallest come first. σ and s are never 1, where most wrong penalties give the right answer.
# They lie on both sides of 1 and of each other, and λ runs from 0.007 to 400.
PROBES = (
    _probe(3, 2, 3.0, 2.0),
    _probe(5, 2, 3.0, 7.0),  # the next four differ from this one in σ, s, d and n alone
    _probe(5, 2, 0.6, 7.0),
    _probe(5, 2, 3.0, 0.4),
    _probe(5, 3, 3.0, 7.0),
    _probe(6, 2, 3.0, 7.0),
    _probe(6, 4, 0.7, 0.3),
    _probe(7, 3, 5.0, 3.0),
    _probe(8, 5, 0.2, 0.9),
    _probe(11, 4, 12.0, 0.6),
    _probe(13, 6, 1.7, 1.1),
    _probe(40, 7, 2.3, 0.5),
    _probe(3, 5, 2.0, 1.3, WIDE),
    _probe(4, 9, 0.8, 2.5, WIDE),
    _probe(6, 3, 1.5, 0.8, DUPLICATE),
    _probe(9, 3, 2.5, 1.4, ONES),
)
# These are straight lines: X has the columns (1, x), or (x, 1).
LINES = tuple(
    replace(_probe(p.n, 2, p.sigma, p.s, ONES), awkward="") for p in PROBES if not p.awkward
)
SLOPE_FIRST = tuple(replace(p, X=p.X[:, ::-1], X_new=p.X_new[:, ::-1]) for p in LINES)

USUAL_ORDER = ("X", "y", "noise_sd", "prior_sd")


@dataclass(frozen=True, eq=False)
class Quantity:
    """Something that a formula can be asked to compute."""

    name: str  # also the property of a Problem that computes it
    noun: str
    form: str  # completes "it should return"
    formula: Callable[[Problem], Any]  # the right answer, from `textbook`
    needs: set[str]  # what the arguments must determine; m and S are the posterior's
    orders: tuple[tuple[str, ...], ...] = (USUAL_ORDER,)  # what unknown names mean, by position
    match_tolerance: float = TOLERANCE  # how closely a mistake must match to be named
    position: int = 0  # where it usually stands in a returned tuple
    parts: tuple[Quantity, ...] = ()

    @property
    def is_weights(self) -> bool:
        return self.name in ("ml", "mean")

    def right(self, p: Problem) -> Array:
        """Return the right answer to a probe."""
        return _right(self, p)

    def of(self, p: Problem) -> Array:
        """Return the answer to a problem that a mistake or a convention has changed."""
        value = np.asarray(getattr(p, self.name))
        if self.is_weights:
            return p.report(value)
        return value


@lru_cache(maxsize=512)
def _right(q: Quantity, p: Problem) -> Array:
    return np.asarray(q.formula(p))


def _posterior(p: Problem) -> textbook.Gaussian:
    return textbook.posterior(p.X, p.y, p.sigma, prior_mean=p.m0, prior_cov=p.S0)


def _prediction(p: Problem) -> textbook.Prediction:
    return textbook.predictive(p.X_new, _posterior(p), p.sigma)


def _evidence(p: Problem) -> float:
    return textbook.log_evidence(p.X, p.y, p.sigma, prior_mean=p.m0, prior_cov=p.S0)


def _update(p: Problem) -> textbook.NormalInverseGamma:
    return textbook.normal_inverse_gamma(p.X, p.y, p.m0, p.S0, p.a0, p.b0)


WEIGHTS = "one weight for each column of X"
NUMBER = "a single number"
WITH_NEW_ROWS = ((*USUAL_ORDER, "X_new"),)

# fmt: off
MEAN = Quantity("mean", "mean", WEIGHTS, lambda p: _posterior(p).mean,
                needs={"m"}, match_tolerance=OPTIMISER_TOLERANCE)
COVARIANCE = Quantity("covariance", "covariance", "a d×d matrix", lambda p: _posterior(p).cov,
                      needs={"S"}, position=1)
UPDATE_PARTS = (
    replace(COVARIANCE, noun="V", formula=lambda p: _update(p).V),
    replace(MEAN, formula=lambda p: _update(p).mean),
    Quantity("shape", "shape a", NUMBER, lambda p: _update(p).a, needs=set(), position=2),
    Quantity("scale", "scale b", NUMBER, lambda p: _update(p).b, needs=set(), position=3),
)
QUANTITIES = {q.name: q for q in (
    Quantity("ml", "ML estimate", WEIGHTS, lambda p: textbook.maximum_likelihood(p.X, p.y),
             needs={"X", "y"}, match_tolerance=OPTIMISER_TOLERANCE),
    MEAN,
    COVARIANCE,
    Quantity("predictive_variance", "predictive variance", "one variance for each row of X_new",
             lambda p: _prediction(p).variance,
             needs={"X_new", "S", "noise"}, orders=WITH_NEW_ROWS, position=1),
    Quantity("log_evidence", "log evidence", NUMBER, _evidence, needs={"m", "S"}),
    Quantity("posterior", "posterior", "(mean, covariance)", _posterior,
             needs={"m", "S"}, parts=(COVARIANCE, MEAN),
             orders=(USUAL_ORDER, ("X", "y", "noise_sd", "prior_mean", "prior_cov"))),
    Quantity("predictive_mean", "predictive mean", "one value for each row of X_new",
             lambda p: _prediction(p).mean,
             needs={"X_new", "m"}, orders=WITH_NEW_ROWS),
    Quantity("leave_one_out", "leave-one-out error", NUMBER,
             lambda p: textbook.leave_one_out(p.X, p.y, p.lam),
             needs={"m"}, orders=(("X", "y", "penalty"), USUAL_ORDER)),
    Quantity("normal_inverse_gamma", "update", "(m, V, a, b)", _update,
             needs={"X", "y", "prior_mean", "prior", "a0", "b0"}, parts=UPDATE_PARTS,
             orders=(("X", "y", "prior_mean", "prior_cov", "a0", "b0"),)),
)}
# fmt: on


def relative_error(given: Array | None, expected: Array) -> float:
    """Return the largest error, as a share of the largest expected entry."""
    if given is None or given.shape != expected.shape or not np.isfinite(expected).all():
        return np.inf
    size = np.abs(expected).max(initial=np.finfo(float).tiny)
    return float(np.abs(given - expected).max(initial=0) / size)
