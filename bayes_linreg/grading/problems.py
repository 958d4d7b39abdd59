"""A regression problem with the pieces that formulas are made of, and the ones used as probes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bayes_linreg import textbook
from bayes_linreg.data.validation import Array


def inverse(A: Array) -> Array:
    """A⁻¹, or NaN where it would be rounding error: there a formula predicts nothing."""
    if not np.isfinite(A).all() or np.linalg.cond(A) > 1e10:
        return np.full_like(A, np.nan)
    return np.linalg.inv(A).astype(float)


@dataclass(frozen=True, eq=False)
class Problem:
    """Data and a prior. Unlike `textbook`, it allows what mistakes lead to, such as λ ≤ 0.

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
    awkward: str = ""  # what about X can break a formula that is otherwise right

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def general(self) -> bool:
        """Whether the prior is more than N(0, s²I)."""
        return self.prior_mean is not None or self.relative_precision is not None

    @property
    def m0(self) -> Array:
        return np.zeros(self.d) if self.prior_mean is None else self.prior_mean

    @cached_property
    def P(self) -> Array:
        """The penalty is λ(w − m₀)ᵀP(w − m₀)."""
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
    def ml(self) -> Array:
        return np.linalg.lstsq(self.X, self.y, rcond=1e-10)[0].astype(float)

    @cached_property
    def mean(self) -> Array:
        return inverse(self.A) @ (self.X.T @ self.y + self.lam * self.P @ self.m0)

    @cached_property
    def covariance(self) -> Array:
        return self.sigma**2 * inverse(self.A)

    def spread(self, S: Array) -> Array:
        """xᵀSx for each new row x."""
        return np.diag(self.X_new @ S @ self.X_new.T)

    @property
    def predictive_mean(self) -> Array:
        return self.X_new @ self.mean

    @property
    def predictive_variance(self) -> Array:
        return self.spread(self.covariance) + self.sigma**2

    @property
    def residuals(self) -> Array:
        return self.y - self.X @ self.mean

    @cached_property
    def leverages(self) -> Array:
        return np.diag(self.X @ inverse(self.A) @ self.X.T)

    @property
    def held_out(self) -> Array:
        """Each row's error when it is left out of the fit."""
        return self.residuals / np.where(abs(1 - self.leverages) > 1e-9, 1 - self.leverages, np.nan)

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
    def misfit(self) -> float:
        return float((self.y - self.X @ self.m0) @ self.residuals / self.sigma**2)

    @property
    def log_evidence(self) -> float:
        return -(self.constant + self.log_det + self.misfit) / 2

    # The normal-inverse-gamma update, on a problem with σ = 1.
    @property
    def shape(self) -> float:
        return self.a0 + self.n / 2

    @property
    def scale(self) -> float:
        return self.b0 + self.misfit / 2

    def with_penalty(self, lam: float) -> Problem:
        return replace(self, lam=lam)

    def with_variances(self, noise: float, prior: float) -> Problem:
        return replace(self, sigma=noise**0.5, s=prior**0.5, lam=noise / prior)

    def nudged(self, size: float) -> Problem:
        """Nearly the same problem, of the same rank, but with other rounding errors."""
        return replace(self, X=self.X * (1 + size * np.cos(np.arange(self.n)))[:, None])

    def __str__(self) -> str:
        scales = "" if self.a0 else f", σ = {self.sigma:g}"
        if self.relative_precision is None:
            scales += f" and s = {self.s:g}"
        return f"n = {self.n}, d = {self.d}{scales}"


Step = Callable[[Problem], Problem]  # a change that a mistake or a convention makes


def _probe(n: int, d: int, sigma: float, s: float, awkward: str = "") -> Problem:
    rng = np.random.default_rng([0, n, d])
    rows = min({2, 3, 4} - {n, d})  # no two axes alike, so that no transpose hides
    # Neither centred nor of unit sd, and short enough to print in full.
    X = (rng.normal(0.4, 1, (n + rows, d)) * rng.uniform(0.8, 2.5, d)).round(2)
    if awkward == DUPLICATE:
        X[:, -1] = X[:, 0]
    if awkward == ONES:
        X[:, 0] = 1.0
    y = (X[:n] @ rng.normal(0, 1.5, d) + rng.normal(1, 2, n)).round(2)
    return Problem(X[:n], y, X[n:], np.ones(n), n, sigma, s, (sigma / s) ** 2, awkward=awkward)


@lru_cache(maxsize=256)
def with_prior(p: Problem, mean: bool, matrix: bool, inverse_gamma: bool = False) -> Problem:
    """The probe with any of: a mean that is not 0, a full covariance, and a prior on σ²."""
    if inverse_gamma:
        p = replace(p.with_variances(1.0, p.s**2), a0=p.sigma + 1, b0=p.s + 2)
    rng = np.random.default_rng([1, p.n, p.d])
    m0, root = rng.normal(1, 1.5, p.d).round(1), rng.uniform(0.2, 1, (p.d, p.d)).round(1)
    precision = inverse(root @ root.T + np.eye(p.d) / 2) if matrix else None
    return replace(p, prior_mean=m0 if mean else None, relative_precision=precision)


WIDE, DUPLICATE, ONES = "d > n", "two columns are the same", "a column is all ones"

# Smallest first. σ and s are never 1, where most wrong penalties give the right answer. They lie
# on both sides of 1 and of each other, and λ runs from 0.007 to 400.
PROBES = (
    _probe(3, 2, 3.0, 2.0),
    _probe(5, 2, 3.0, 7.0),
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
# Straight lines: X has the columns (1, x), or (x, 1).
LINES = tuple(
    replace(_probe(p.n, 2, p.sigma, p.s, ONES), awkward="") for p in PROBES if not p.awkward
)
SLOPE_FIRST = tuple(replace(p, X=p.X[:, ::-1], X_new=p.X_new[:, ::-1]) for p in LINES)


TOLERANCE = 1e-6
ORDER = ("X", "y", "noise_sd", "prior_sd")


@dataclass(frozen=True, eq=False)
class Quantity:
    name: str  # also the property of a Problem that computes it
    noun: str
    layout: str
    formula: Callable[[Problem], Any]
    needs: str  # what the arguments must determine; m and S are the posterior's
    orders: tuple[tuple[str, ...], ...] = (ORDER,)  # what unknown names mean, by position
    # How closely a mistake must match to be named. Weights may have come from an optimiser.
    likeness: float = TOLERANCE
    place: int = 0  # where it usually stands in a returned tuple
    parts: tuple[Quantity, ...] = ()

    def right(self, p: Problem) -> Array:
        return _right(self, p)

    def of(self, p: Problem) -> Array:
        """The same on a problem that a mistake or a convention has changed."""
        value = np.asarray(getattr(p, self.name))
        return p.report(value) if self.name in ("ml", "mean") else value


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


WEIGHTS, NUMBER, NEW = "one weight for each column of X", "a single number", ((*ORDER, "X_new"),)

# fmt: off
MEAN = Quantity("mean", "mean", WEIGHTS, lambda p: _posterior(p).mean, "m", likeness=1e-4)
COVARIANCE = Quantity("covariance", "covariance", "a d×d matrix", lambda p: _posterior(p).cov, "S",
                      place=1)
QUANTITIES = {q.name: q for q in (
    Quantity("ml", "ML estimate", WEIGHTS, lambda p: textbook.maximum_likelihood(p.X, p.y), "X y",
             likeness=1e-4),
    MEAN,
    COVARIANCE,
    Quantity("predictive_variance", "predictive variance", "one variance for each row of X_new",
             lambda p: _prediction(p).variance, "X_new S noise", NEW, place=1),
    Quantity("log_evidence", "log evidence", NUMBER, _evidence, "m S"),
    Quantity("posterior", "posterior", "(mean, covariance)", _posterior, "m S",
             (ORDER, ("X", "y", "noise_sd", "prior_mean", "prior_cov")), parts=(COVARIANCE, MEAN)),
    Quantity("predictive_mean", "predictive mean", "one value for each row of X_new",
             lambda p: _prediction(p).mean, "X_new m", NEW),
    Quantity("leave_one_out", "leave-one-out error", NUMBER,
             lambda p: textbook.leave_one_out(p.X, p.y, p.lam), "m",
             (("X", "y", "penalty"), ORDER)),
    Quantity("normal_inverse_gamma", "update", "(m, V, a, b)", _update,
             "X y prior_mean prior a0 b0", (("X", "y", "prior_mean", "prior_cov", "a0", "b0"),),
             parts=(replace(COVARIANCE, noun="V", formula=lambda p: _update(p).V),
                    replace(MEAN, formula=lambda p: _update(p).mean),
                    Quantity("shape", "shape a", NUMBER, lambda p: _update(p).a, "", place=2),
                    Quantity("scale", "scale b", NUMBER, lambda p: _update(p).b, "", place=3))),
)}
# fmt: on


def gap(given: Array | None, expected: Array) -> float:
    """The largest error, as a share of the largest expected entry."""
    if given is None or given.shape != expected.shape or not np.isfinite(expected).all():
        return np.inf
    return float(np.abs(given - expected).max(initial=0) / np.abs(expected).max(initial=1e-300))
