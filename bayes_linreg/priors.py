"""Distributions for an unknown noise sd σ or prior sd s, with PyMC's names and arguments.

Pass one as ``noise_sd`` or ``prior_sd``, in place of a number. The posterior then averages over
that scale. ``on=`` says what has the distribution: the sd, the variance or the precision.

The densities are SciPy's, so that PyMC's are an independent check of them.

Examples
--------
>>> import bayes_linreg as blr
>>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
>>> post = blr.posterior(data, blr.priors.HalfNormal(2), prior_sd=blr.priors.HalfCauchy(1))
>>> list(post.scales)
['noise_sd', 'prior_sd', 'penalty']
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
    """The base of the distributions in `priors`. Make one of those, and not this class itself.

    Each is a distribution for a power of an sd, which is called the declared variable: the sd,
    the variance or the precision. A prior cannot be changed once it is made.

    Parameters
    ----------
    on : {"sd", "variance", "precision"}
        The declared variable.
    bulk : float, optional
        A value of the declared variable at which the prior has mass.
    **parameters : float
        The distribution's parameters, under PyMC's keywords.

    Attributes
    ----------
    on : str
        The declared variable.
    parameters : dict of str to float
        The distribution's parameters, under PyMC's keywords.
    proper : bool
        Whether the density integrates to 1.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> prior = priors.HalfNormal(2, on="variance")
    >>> prior.on, prior.parameters
    ('variance', {'sigma': 2.0})
    """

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
        """Evaluate the log density of the declared variable.

        Parameters
        ----------
        value : array_like
            Values of the sd, the variance or the precision, whichever ``on`` names.

        Returns
        -------
        ndarray
            The log density at each, which is ``-inf`` outside the support.
        """
        with np.errstate(all="ignore"):
            return self._logpdf(np.asarray(value, float))

    def log_density(self, sd: ArrayLike) -> Array:
        """Evaluate the log density of the sd, whatever the declared variable is.

        Parameters
        ----------
        sd : array_like
            Positive values of the sd.

        Returns
        -------
        ndarray
            The log density at each, with the Jacobian of the change of variable.
        """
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
    r"""The half-normal distribution, for a scale whose rough size you know.

    .. math:: p(x) \propto \exp\left(-\frac{x^2}{2\,\mathrm{sigma}^2}\right), \qquad x \ge 0.

    Its tail is light: 95% of its mass lies below 1.96 times ``sigma``.

    Parameters
    ----------
    sigma : float, default 1
        The sd of the normal distribution before it is folded at 0.
    tau : float, optional
        Its precision 1/sigma², in place of ``sigma``.
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If a parameter is not positive, or if both are given.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.HalfNormal(tau=0.25)
    HalfNormal(2)
    """

    def __init__(
        self, sigma: float | None = None, tau: float | None = None, *, on: str = "sd"
    ) -> None:
        sigma = _either("sigma", sigma, "tau", tau, -0.5)
        super().__init__(on, sigma, sigma=sigma)

    def _logpdf(self, value: Array) -> Array:
        return _stats().halfnorm.logpdf(value, scale=self.parameters["sigma"])


class HalfCauchy(ScalePrior):
    r"""The half-Cauchy distribution, whose heavy tail lets the data overrule a poor guess.

    .. math:: p(x) \propto \frac{1}{1 + (x / \beta)^2}, \qquad x \ge 0.

    Parameters
    ----------
    beta : float
        The scale β, which is also the median.
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If ``beta`` is not positive.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> round(float(priors.HalfCauchy(1).logpdf(1)), 4)  # log(1/π)
    -1.1447
    """

    def __init__(self, beta: float, *, on: str = "sd") -> None:
        super().__init__(on, beta, beta=positive(beta, "beta"))

    def _logpdf(self, value: Array) -> Array:
        return _folded(_stats().cauchy.logpdf(value, scale=self.parameters["beta"]), value)


class HalfStudentT(ScalePrior):
    r"""The half Student t distribution, which lies between the half-Cauchy and the half-normal.

    .. math::

        p(x) \propto \left(1 + \frac{x^2}{\nu\,\mathrm{sigma}^2}\right)^{-(\nu + 1)/2},
        \qquad x \ge 0.

    Parameters
    ----------
    nu : float
        The degrees of freedom ν. 1 is the half-Cauchy, and more make the tail lighter.
    sigma : float, default 1
        The scale.
    lam : float, optional
        1/sigma², in place of ``sigma``.
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If a parameter is not positive, or if both ``sigma`` and ``lam`` are given.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.HalfStudentT(nu=4, sigma=10)
    HalfStudentT(4, 10)
    """

    def __init__(
        self, nu: float, sigma: float | None = None, lam: float | None = None, *, on: str = "sd"
    ) -> None:
        sigma = _either("sigma", sigma, "lam", lam, -0.5)
        super().__init__(on, sigma, nu=positive(nu, "nu"), sigma=sigma)

    def _logpdf(self, value: Array) -> Array:
        nu, sigma = self.parameters.values()
        return _folded(_stats().t.logpdf(value, nu, scale=sigma), value)


class Exponential(ScalePrior):
    r"""The exponential distribution, for a scale of which you know only the mean.

    .. math:: p(x) = \mathrm{lam} \cdot e^{-\mathrm{lam} \cdot x}, \qquad x \ge 0.

    Parameters
    ----------
    lam : float, default 1
        The rate, so that the mean is 1/lam.
    scale : float, optional
        The mean, in place of ``lam``.
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If a parameter is not positive, or if both are given.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.Exponential(scale=4)
    Exponential(0.25)
    """

    def __init__(
        self, lam: float | None = None, *, scale: float | None = None, on: str = "sd"
    ) -> None:
        lam = _either("lam", lam, "scale", scale, -1)
        super().__init__(on, 1 / lam, lam=lam)

    def _logpdf(self, value: Array) -> Array:
        return _stats().expon.logpdf(value, scale=1 / self.parameters["lam"])


class Uniform(ScalePrior):
    """The uniform distribution, for a scale that must lie between two bounds.

    The data can never move the scale past a bound, so make the range generous.

    Parameters
    ----------
    lower : float, default 0
        The least value, which is 0 or more.
    upper : float, default 1
        The greatest value.
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        Unless 0 ≤ lower < upper, with both finite.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.Uniform(1, 100, on="variance").support  # of the sd
    (1.0, 10.0)
    """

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
    r"""The log-normal distribution, for a scale that you know to within some factor.

    .. math:: \log x \sim \mathcal N(\mathrm{mu}, \; \mathrm{sigma}^2).

    Its median is exp(mu), and it rules out values close to 0.

    Parameters
    ----------
    mu : float, default 0
        The mean of the logarithm.
    sigma : float, default 1
        The sd of the logarithm.
    tau : float, optional
        1/sigma², in place of ``sigma``.
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If ``mu`` is beyond ±300, or ``sigma`` is not positive or is given with ``tau``.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.LogNormal(mu=0, sigma=0.5)
    LogNormal(0, 0.5)
    """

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
    r"""The gamma distribution, which is the conjugate prior for the noise's precision.

    .. math:: p(x) \propto x^{\alpha - 1} e^{-\beta x}, \qquad x > 0.

    On the precision, it is the same prior as `InverseGamma` on the variance.

    Parameters
    ----------
    alpha : float, optional
        The shape α.
    beta : float, optional
        The rate β, so that the mean is α/β. NumPy and SciPy take the scale 1/β instead.
    mu : float, optional
        The mean. Give it with ``sigma``, in place of ``alpha`` and ``beta``.
    sigma : float, optional
        The sd.
    on : {"sd", "variance", "precision"}
        What has this distribution. It is required, since books disagree.

    Raises
    ------
    InputError
        If ``on`` is missing, or unless exactly one pair of positive parameters is given.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.Gamma(mu=2, sigma=1, on="precision")
    Gamma(4, 2, on="precision")
    """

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
    r"""The inverse-gamma distribution, which is the conjugate prior for the noise's variance.

    .. math:: p(x) \propto x^{-\alpha - 1} e^{-\beta / x}, \qquad x > 0.

    With this prior on σ², and the weights' prior given as a ``penalty``, the posterior of the
    weights is Student t.

    Parameters
    ----------
    alpha : float, optional
        The shape α.
    beta : float, default 1
        The scale β.
    mu : float, optional
        The mean. Give it with ``sigma``, in place of ``alpha`` and ``beta``.
    sigma : float, optional
        The sd.
    on : {"sd", "variance", "precision"}
        What has this distribution. It is required, since books disagree.

    Raises
    ------
    InputError
        If ``on`` is missing, a parameter is not positive, or the two pairs are mixed.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.InverseGamma(2, 3, on="variance")
    InverseGamma(2, 3, on="variance")
    """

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
    """The improper prior whose density is 1 at every positive value.

    It has no normalising constant, so compare two models by their evidence only if both have it.
    The posterior can be improper too, and is then refused.

    Parameters
    ----------
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If ``on`` is none of those.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> priors.HalfFlat().logpdf([0.1, 1000]).tolist()
    [0.0, 0.0]
    """

    proper = False

    def __init__(self, *, on: str = "sd") -> None:
        super().__init__(on)

    def _logpdf(self, value: Array) -> Array:
        return np.where(value >= 0, 0.0, -np.inf)

    @property
    def inverse_gamma(self) -> ShapeAndScale:
        return ShapeAndScale(-self.power / 2, 0.0)


class Jeffreys(ScalePrior):
    """The improper prior whose density is 1/σ, which is flat in log σ.

    With flat priors on the weights, it gives the confidence intervals of least squares. It has no
    normalising constant, so compare two models by their evidence only if both have it.

    Parameters
    ----------
    on : {"sd", "variance", "precision"}, default "sd"
        What has this distribution: the sd itself, its square, or one over its square.

    Raises
    ------
    InputError
        If ``on`` is none of those.

    Examples
    --------
    >>> from bayes_linreg import priors
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
    >>> blr.posterior(data, priors.Jeffreys(), penalty=0).interval().lower.round(2).tolist()
    [-1.2, 0.38]
    >>> blr.maximum_likelihood(data).interval()[0].round(2).tolist()
    [-1.2, 0.38]
    """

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
