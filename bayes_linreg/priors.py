"""Distributions for an unknown noise sd σ or prior sd s, with PyMC's names and arguments.

`on=` says what has the distribution: the "sd", the "variance" or the "precision". The densities
are SciPy's, so that PyMC's are an independent check of them.
"""

from __future__ import annotations

from types import ModuleType
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.validation import Array, finite, positive
from bayes_linreg.errors import InputError, unknown

POWERS = {"sd": 1, "variance": 2, "precision": -2}
LARGEST_LOG_MEAN = 300  # the square of exp(300) is still within float64


class ShapeAndScale(NamedTuple):
    """A variance v has a density proportional to v^(−shape−1)·exp(−scale/v)."""

    shape: float
    scale: float


def _stats() -> ModuleType:
    from scipy import stats  # slow to import, and known scales do without it

    return stats


class ScalePrior:
    """A distribution for sd**power, which is called the declared variable."""

    proper: ClassVar[bool] = True
    parameters: dict[str, float]  # under PyMC's keywords
    on: str
    bulk: float | None  # a value of the declared variable at which the prior has mass

    def __init__(self, on: str | None, bulk: float | None = None, /, **parameters: float) -> None:
        if on is None:
            raise InputError(
                f"Books put a {self.family} prior on different things, so say which: "
                'on="variance", on="precision" or on="sd".'
            )
        if not isinstance(on, str) or on not in POWERS:
            raise unknown("value of on", on, list(POWERS))
        vars(self).update(on=on, bulk=bulk, parameters=parameters)

    def _logpdf(self, value: Array) -> Array:
        raise NotImplementedError

    def logpdf(self, value: ArrayLike) -> Array:
        """Return the log density of the declared variable."""
        with np.errstate(all="ignore"):
            return self._logpdf(np.asarray(value, float))

    def log_density(self, sd: ArrayLike) -> Array:
        """Return the log density of the sd."""
        with np.errstate(all="ignore"):
            return self.logpdf(np.asarray(sd, float) ** self.power) + self.log_jacobian(sd)

    def log_jacobian(self, sd: ArrayLike) -> Array:
        """Return log |d sd**power / d sd|."""
        return np.log(abs(self.power)) + (self.power - 1) * np.log(sd)

    @property
    def family(self) -> str:
        return type(self).__name__

    @property
    def power(self) -> int:
        return POWERS[self.on]

    @property
    def support(self) -> tuple[float, float]:
        """The least and the greatest sd."""
        lower = self.parameters.get("lower", 0.0)
        upper = self.parameters.get("upper", np.inf)
        with np.errstate(divide="ignore"):
            sds = np.array([lower, upper]) ** (1 / self.power)
        return float(sds.min()), float(sds.max())

    @property
    def inverse_gamma(self) -> ShapeAndScale | None:
        """The variance's inverse-gamma parameters, if this prior has that conjugate form."""
        return None

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A {self.family} prior cannot be changed. Make a new one.")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def written(self) -> str:
        """The distribution of the declared variable, as in "HalfNormal(2)"."""
        return self._as_call()

    def _as_call(self, *keywords: str) -> str:
        values = [f"{value:.6g}" for value in self.parameters.values()]
        return f"{self.family}({', '.join([*values, *keywords])})"

    def __repr__(self) -> str:
        if self.on == "sd" and not isinstance(self, Gamma | InverseGamma):
            return self.written
        return self._as_call(f'on="{self.on}"')


class HalfNormal(ScalePrior):
    def __init__(
        self, sigma: float | None = None, tau: float | None = None, *, on: str = "sd"
    ) -> None:
        sigma = _either("sigma", sigma, "tau", tau, -0.5)
        super().__init__(on, sigma, sigma=sigma)

    def _logpdf(self, value: Array) -> Array:
        return _stats().halfnorm.logpdf(value, scale=self.parameters["sigma"])


class HalfCauchy(ScalePrior):
    def __init__(self, beta: float, *, on: str = "sd") -> None:
        super().__init__(on, beta, beta=positive(beta, "beta"))

    def _logpdf(self, value: Array) -> Array:
        return _folded(_stats().cauchy.logpdf(value, scale=self.parameters["beta"]), value)


class HalfStudentT(ScalePrior):
    def __init__(
        self, nu: float, sigma: float | None = None, lam: float | None = None, *, on: str = "sd"
    ) -> None:
        sigma = _either("sigma", sigma, "lam", lam, -0.5)
        super().__init__(on, sigma, nu=positive(nu, "nu"), sigma=sigma)

    def _logpdf(self, value: Array) -> Array:
        nu, sigma = self.parameters.values()
        return _folded(_stats().t.logpdf(value, nu, scale=sigma), value)


class Exponential(ScalePrior):
    """`lam` is the rate, so the mean is 1/lam."""

    def __init__(
        self, lam: float | None = None, *, scale: float | None = None, on: str = "sd"
    ) -> None:
        lam = _either("lam", lam, "scale", scale, -1)
        super().__init__(on, 1 / lam, lam=lam)

    def _logpdf(self, value: Array) -> Array:
        return _stats().expon.logpdf(value, scale=1 / self.parameters["lam"])


class Uniform(ScalePrior):
    def __init__(self, lower: float = 0, upper: float = 1, *, on: str = "sd") -> None:
        lower = finite(lower, "lower")
        upper = positive(upper, "upper")
        if not 0 <= lower < upper:
            raise InputError(f"Uniform({lower:g}, {upper:g}) needs 0 ≤ lower < upper for a scale.")
        super().__init__(on, (lower + upper) / 2, lower=lower, upper=upper)

    def _logpdf(self, value: Array) -> Array:
        lower, upper = self.parameters.values()
        return _stats().uniform.logpdf(value, lower, upper - lower)

    def log_density(self, sd: ArrayLike) -> Array:
        # An sd on its bound may round to just outside it when it is squared.
        sd = np.asarray(sd, float)
        low, high = self.support
        width = self.parameters["upper"] - self.parameters["lower"]
        with np.errstate(all="ignore"):
            inside = self.log_jacobian(sd) - np.log(width)
        return np.where((low <= sd) & (sd <= high), inside, -np.inf)


class LogNormal(ScalePrior):
    def __init__(
        self, mu: float = 0, sigma: float | None = None, tau: float | None = None, *, on: str = "sd"
    ) -> None:
        mu = finite(mu, "mu")
        if abs(mu) > LARGEST_LOG_MEAN:
            raise InputError(f"mu is the mean of the logarithm, so {mu:g} is too far from 0.")
        sigma = _either("sigma", sigma, "tau", tau, -0.5)
        super().__init__(on, np.exp(mu), mu=mu, sigma=sigma)

    def _logpdf(self, value: Array) -> Array:
        mu, sigma = self.parameters.values()
        return _stats().lognorm.logpdf(value, sigma, scale=np.exp(mu))


class Gamma(ScalePrior):
    """Shape `alpha` and rate `beta`, or mean `mu` and sd `sigma`. `on=` is required."""

    def __init__(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        mu: float | None = None,
        sigma: float | None = None,
        *,
        on: str | None = None,
    ) -> None:
        if mu is not None or sigma is not None:
            mu, sigma = _moments(alpha, beta, mu, sigma)
            alpha = (mu / sigma) ** 2
            beta = mu / sigma**2
        alpha = positive(alpha, "alpha")
        beta = positive(beta, "beta")
        super().__init__(on, alpha / beta, alpha=alpha, beta=beta)

    def _logpdf(self, value: Array) -> Array:
        alpha, beta = self.parameters.values()
        return _stats().gamma.logpdf(value, alpha, scale=1 / beta)

    @property
    def inverse_gamma(self) -> ShapeAndScale | None:
        if self.on != "precision":
            return None
        return ShapeAndScale(self.parameters["alpha"], self.parameters["beta"])


class InverseGamma(ScalePrior):
    """Shape `alpha` and scale `beta`, or mean `mu` and sd `sigma`. `on=` is required."""

    def __init__(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        mu: float | None = None,
        sigma: float | None = None,
        *,
        on: str | None = None,
    ) -> None:
        if mu is not None or sigma is not None:
            mu, sigma = _moments(alpha, beta, mu, sigma)
            alpha = 2 + (mu / sigma) ** 2
            beta = mu * (1 + (mu / sigma) ** 2)
        alpha = positive(alpha, "alpha")
        beta = positive(1 if beta is None else beta, "beta")
        super().__init__(on, beta / alpha, alpha=alpha, beta=beta)

    def _logpdf(self, value: Array) -> Array:
        alpha, beta = self.parameters.values()
        return _stats().invgamma.logpdf(value, alpha, scale=beta)

    @property
    def inverse_gamma(self) -> ShapeAndScale | None:
        if self.on != "variance":
            return None
        return ShapeAndScale(self.parameters["alpha"], self.parameters["beta"])


class HalfFlat(ScalePrior):
    """Density 1 on all positive values."""

    proper = False

    def __init__(self, *, on: str = "sd") -> None:
        super().__init__(on)

    def _logpdf(self, value: Array) -> Array:
        return np.where(value >= 0, 0.0, -np.inf)

    @property
    def inverse_gamma(self) -> ShapeAndScale:
        return ShapeAndScale(-self.power / 2, 0.0)


class Jeffreys(ScalePrior):
    """Density 1/σ, which is flat in log σ."""

    proper = False

    def __init__(self, *, on: str = "sd") -> None:
        super().__init__(on)

    def _logpdf(self, value: Array) -> Array:
        return np.where(value >= 0, -np.log(value), -np.inf)

    @property
    def inverse_gamma(self) -> ShapeAndScale:
        return ShapeAndScale(0.0, 0.0)


def _either(name: str, value: object, other: str, other_value: object, power: float) -> float:
    """Read a parameter that PyMC also takes as other**power. It is 1 if neither is given."""
    if other_value is None:
        return positive(1 if value is None else value, name)
    if value is not None:
        raise InputError(f"Give {name} or {other}, not both.")
    return positive(other_value, other) ** power


def _moments(alpha: object, beta: object, mu: object, sigma: object) -> tuple[float, float]:
    """Check a mean and an sd that were given in place of alpha and beta."""
    if alpha is not None or beta is not None:
        raise InputError("Give alpha and beta, or mu and sigma, not both.")
    return positive(mu, "mu"), positive(sigma, "sigma")


def _folded(log_density: Array, value: Array) -> Array:
    """Turn a log density that is symmetric about 0 into that of the absolute value."""
    return np.where(value >= 0, np.log(2) + log_density, -np.inf)
