"""Bayesian linear regression as the books print it. Start here.

The model is y = Xw + ε. X has n rows and d columns, one observation a row. The noise is
ε ~ N(0, σ²I), and the prior on the weights is w ~ N(0, s²I), or more generally N(m₀, S₀).
Equation numbers are those of Bishop, *Pattern Recognition and Machine Learning*, chapter 3.

=========  ============  =========
ours       in the code   in Bishop
=========  ============  =========
X, y       ``X``, ``y``  Φ, t
σ          ``noise_sd``  β = 1/σ²
s          ``prior_sd``  α = 1/s²
λ = σ²/s²  ``penalty``   λ = α/β
=========  ============  =========

Each function is its equation, explicit inverse and all, and checks nothing. That is accurate on
small, well-conditioned problems. Forming XᵀX squares the condition number, so on real data use
`bayes_linreg.ridge`, `bayes_linreg.posterior` and the rest, which compute the same things by QR.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import inv, pinv, slogdet
from numpy.typing import NDArray

Array = NDArray[np.floating]


class Gaussian(NamedTuple):
    """The distribution N(mean, cov), as a named tuple.

    Attributes
    ----------
    mean : ndarray of shape (d,)
        The mean.
    cov : ndarray of shape (d, d)
        The covariance.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> m, S = textbook.Gaussian(mean=np.zeros(2), cov=np.eye(2))
    """

    mean: Array
    cov: Array


def maximum_likelihood(X: Array, y: Array) -> Array:
    """Least squares: the weights that minimise ‖y − Xw‖², and so make y most probable.

        w = (XᵀX)⁻¹Xᵀy = X⁺y

    X⁺ is the pseudo-inverse. If XᵀX has no inverse, many weights fit equally well, and X⁺y is the
    shortest of them.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    y : ndarray of shape (n,)
        The observations.

    Returns
    -------
    ndarray of shape (d,)
        The weights.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> textbook.maximum_likelihood(X, y).round(3)  # the mean of y, 8/3
    array([2.667])
    """
    return pinv(X) @ y


def ridge(X: Array, y: Array, penalty: float) -> Array:
    """Regularised least squares: the weights that minimise ‖y − Xw‖² + λ‖w‖².

        w = (XᵀX + λI)⁻¹Xᵀy

    With λ = σ²/s², that objective is −2σ² log p(w | y) plus a constant. So ridge is the mode of
    the `posterior`: the maximum a posteriori (MAP) estimate.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    y : ndarray of shape (n,)
        The observations.
    penalty : float
        The penalty λ.

    Returns
    -------
    ndarray of shape (d,)
        The weights. All are penalised, even that of a column of ones.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> textbook.ridge(X, y, penalty=1)  # 8/(3 + 1)
    array([2.])
    """
    d = X.shape[1]
    return inv(X.T @ X + penalty * np.eye(d)) @ X.T @ y


def posterior(
    X: Array,
    y: Array,
    noise_sd: float,
    prior_sd: float | None = None,
    *,
    prior_mean: Array | None = None,
    prior_cov: Array | None = None,
) -> Gaussian:
    """The weights given the data, N(m, S). Give the prior as s, or as m₀ and S₀.

    Precisions add, and each source counts towards the mean by its precision:

    | S⁻¹ = S₀⁻¹ + XᵀX/σ²
    | m = S(S₀⁻¹m₀ + Xᵀy/σ²)

    With m₀ = 0 and S₀ = s²I these are Bishop's (3.54) and (3.53), and m is ridge with λ = σ²/s².
    The prior is conjugate, so this posterior can be the prior for the next rows.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    y : ndarray of shape (n,)
        The observations.
    noise_sd : float
        The noise sd σ.
    prior_sd : float, optional
        The prior sd s, which stands for S₀ = s²I.
    prior_mean : ndarray of shape (d,), optional
        The prior mean m₀, which is 0 by default.
    prior_cov : ndarray of shape (d, d), optional
        The prior covariance S₀, in place of ``prior_sd``.

    Returns
    -------
    Gaussian
        The mean m and the covariance S.

    Raises
    ------
    TypeError
        Unless exactly one of ``prior_sd`` and ``prior_cov`` is given.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> textbook.posterior(X, y, noise_sd=1, prior_sd=1)
    Gaussian(mean=array([2.]), cov=array([[0.25]]))
    """
    m0, S0 = _prior(X.shape[1], prior_sd, prior_mean, prior_cov)
    S = inv(inv(S0) + X.T @ X / noise_sd**2)
    m = S @ (inv(S0) @ m0 + X.T @ y / noise_sd**2)
    return Gaussian(m, S)


class Prediction(NamedTuple):
    """One mean and one variance for each new row, as a named tuple.

    Attributes
    ----------
    mean : ndarray
        The mean xᵀm.
    variance : ndarray
        The variance xᵀSx + σ², which includes the noise.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> prior = textbook.Gaussian(np.zeros(1), np.eye(1))
    >>> textbook.predictive(np.array([[3]]), prior, noise_sd=1).variance
    array([10.])
    """

    mean: Array
    variance: Array


def predictive(X_new: Array, weights: Gaussian, noise_sd: float) -> Prediction:
    """A new observation at each row x of X_new, with the weights N(m, S) integrated out.

        y ~ N(xᵀm, xᵀSx + σ²)

    More data shrink xᵀSx, the uncertainty about the weights. The noise σ² stays.

    Parameters
    ----------
    X_new : ndarray of shape (k, d)
        The new rows.
    weights : Gaussian
        The posterior, for the posterior predictive, Bishop's (3.58); or the prior.
    noise_sd : float
        The noise sd σ.

    Returns
    -------
    Prediction
        The mean and the variance at each new row.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> weights = textbook.posterior(X, y, noise_sd=1, prior_sd=1)
    >>> textbook.predictive(np.ones((1, 1)), weights, noise_sd=1)
    Prediction(mean=array([2.]), variance=array([1.25]))
    """
    m, S = weights
    return Prediction(X_new @ m, np.array([x @ S @ x for x in X_new]) + noise_sd**2)


def log_evidence(
    X: Array,
    y: Array,
    noise_sd: float,
    prior_sd: float | None = None,
    *,
    prior_mean: Array | None = None,
    prior_cov: Array | None = None,
) -> float:
    """The log marginal likelihood, log p(y): how well the prior predicted the data.

    | y ~ N(Xm₀, K), with K = σ²I + XS₀Xᵀ
    | log p(y) = −½ rᵀK⁻¹r − ½ log det K − (n/2) log 2π, with r = y − Xm₀

    The first term rewards fit, and the second penalises a model that could have fitted anything.
    Choosing the hyperparameters σ and s to maximise it is empirical Bayes.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    y : ndarray of shape (n,)
        The observations.
    noise_sd : float
        The noise sd σ.
    prior_sd : float, optional
        The prior sd s, which stands for S₀ = s²I.
    prior_mean : ndarray of shape (d,), optional
        The prior mean m₀, which is 0 by default.
    prior_cov : ndarray of shape (d, d), optional
        The prior covariance S₀, in place of ``prior_sd``.

    Returns
    -------
    float
        The natural logarithm of p(y).

    Raises
    ------
    TypeError
        Unless exactly one of ``prior_sd`` and ``prior_cov`` is given.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> round(textbook.log_evidence(X, y, noise_sd=1, prior_sd=1), 2)  # −7 − log 2 − 1.5 log 2π
    -10.45
    """
    n, d = X.shape
    m0, S0 = _prior(d, prior_sd, prior_mean, prior_cov)
    K = noise_sd**2 * np.eye(n) + X @ S0 @ X.T
    r = y - X @ m0
    return float(-(r @ inv(K) @ r + slogdet(K).logabsdet + n * np.log(2 * np.pi)) / 2)


def leave_one_out(X: Array, y: Array, penalty: float) -> float:
    """The mean squared error of ridge on each row, when fitted to all the other rows.

    | H = X(XᵀX + λI)⁻¹Xᵀ, the hat matrix, so that ŷ = Hy
    | error = (1/n) Σ ((yᵢ − ŷᵢ) / (1 − Hᵢᵢ))²

    Hᵢᵢ is the share of yᵢ in its own fitted value. Dividing by 1 − Hᵢᵢ takes that share out, so
    one fit does the work of n.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    y : ndarray of shape (n,)
        The observations.
    penalty : float
        The penalty λ.

    Returns
    -------
    float
        The error.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> round(textbook.leave_one_out(X, y, penalty=1), 3)  # the misses are −4/3, 0 and 4
    5.926
    """
    d = X.shape[1]
    H = X @ inv(X.T @ X + penalty * np.eye(d)) @ X.T
    return float(np.mean(((y - H @ y) / (1 - np.diag(H))) ** 2))


class Risk(NamedTuple):
    """The two parts of E‖ŵ − w‖², as a named tuple.

    Attributes
    ----------
    bias_squared : float
        The squared distance from the average estimate to the truth.
    variance : float
        The mean squared distance from an estimate to the average estimate.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> sum(textbook.risk(np.ones((3, 1)), np.ones(1), noise_sd=1, penalty=1))
    0.25
    """

    bias_squared: float
    variance: float


def risk(X: Array, true_weights: Array, noise_sd: float, penalty: float) -> Risk:
    """How far ridge's estimate ŵ lies from the true w, on average over the noise.

    | ŵ = My, with M = (XᵀX + λI)⁻¹Xᵀ
    | E‖ŵ − w‖² = ‖MXw − w‖² + σ² tr(MMᵀ) = bias² + variance

    At λ = 0 there is no bias. As λ grows, the variance falls at once and bias² rises only as λ²,
    so a little shrinkage always beats maximum likelihood.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    true_weights : ndarray of shape (d,)
        The true w.
    noise_sd : float
        The noise sd σ.
    penalty : float
        The penalty λ.

    Returns
    -------
    Risk
        The squared bias and the variance.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> textbook.risk(np.ones((3, 1)), np.ones(1), noise_sd=1, penalty=1)  # ML's risk is 1/3
    Risk(bias_squared=0.0625, variance=0.1875)
    """
    d = X.shape[1]
    M = inv(X.T @ X + penalty * np.eye(d)) @ X.T
    bias = M @ X @ true_weights - true_weights
    return Risk(float(bias @ bias), float(noise_sd**2 * np.trace(M @ M.T)))


class NormalInverseGamma(NamedTuple):
    """The distribution σ² ~ InverseGamma(a, b) with w | σ² ~ N(mean, σ²V), as a named tuple.

    Attributes
    ----------
    mean : ndarray of shape (d,)
        The mean of the weights.
    V : ndarray of shape (d, d)
        Their covariance, in units of σ².
    a : float
        The shape of the inverse gamma.
    b : float
        Its scale.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> m0, V0, a0, b0 = textbook.NormalInverseGamma(np.zeros(1), np.eye(1), a=2, b=3)
    """

    mean: Array
    V: Array
    a: float
    b: float


def normal_inverse_gamma(
    X: Array, y: Array, m0: Array, V0: Array, a0: float, b0: float
) -> NormalInverseGamma:
    """The conjugate update when σ² is unknown too, from w | σ² ~ N(m₀, σ²V₀), σ² ~ IG(a₀, b₀).

    | V⁻¹ = V₀⁻¹ + XᵀX
    | m = V(V₀⁻¹m₀ + Xᵀy)
    | a = a₀ + n/2
    | b = b₀ + ½(yᵀy + m₀ᵀV₀⁻¹m₀ − mᵀV⁻¹m)

    σ² has cancelled from m, which for m₀ = 0 and V₀ = I/λ is exactly ridge. With σ² integrated
    out, w is Student t with 2a degrees of freedom, centre m and scale matrix (b/a)V.

    Parameters
    ----------
    X : ndarray of shape (n, d)
        The design matrix.
    y : ndarray of shape (n,)
        The observations.
    m0 : ndarray of shape (d,)
        The prior mean of the weights.
    V0 : ndarray of shape (d, d)
        Their prior covariance, in units of σ².
    a0 : float
        The shape of the prior on σ².
    b0 : float
        Its scale.

    Returns
    -------
    NormalInverseGamma
        The posterior's m, V, a and b.

    Examples
    --------
    >>> import numpy as np
    >>> from bayes_linreg import textbook
    >>> X, y = np.ones((3, 1)), np.array([1, 2, 5])
    >>> textbook.normal_inverse_gamma(X, y, np.zeros(1), np.eye(1), a0=2, b0=3)
    NormalInverseGamma(mean=array([2.]), V=array([[0.25]]), a=3.5, b=10.0)
    """
    V = inv(inv(V0) + X.T @ X)
    m = V @ (inv(V0) @ m0 + X.T @ y)
    a = a0 + len(y) / 2
    b = b0 + (y @ y + m0 @ inv(V0) @ m0 - m @ inv(V) @ m) / 2
    return NormalInverseGamma(m, V, a, float(b))


def _prior(d: int, sd: float | None, mean: Array | None, cov: Array | None) -> Gaussian:
    """N(m₀, S₀), where m₀ is 0 unless given, and an sd s stands for S₀ = s²I."""
    if sd is not None and cov is None:
        cov = sd**2 * np.eye(d)
    elif sd is not None or cov is None:
        raise TypeError("Give one of prior_sd and prior_cov.")
    return Gaussian(np.zeros(d) if mean is None else mean, cov)
