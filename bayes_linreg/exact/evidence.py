"""Empirical Bayes: the σ and s that maximise the evidence, `textbook.log_evidence`."""

from __future__ import annotations

import numpy as np
from scipy.optimize import brentq

from bayes_linreg.arguments import implied_noise_sd
from bayes_linreg.assumptions import Assumptions, Scales
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.factor import Factor, norms
from bayes_linreg.data.validation import Array, positive, scales
from bayes_linreg.errors import InputError
from bayes_linreg.exact.gaussian import GaussianPosterior
from bayes_linreg.exact.spectrum import spectrum

NO_NOISE = (
    "The evidence is highest at σ = 0: the columns can fit y exactly, so the data do not show "
    "how large the noise is. Give noise_sd (--noise-sd)."
)
NO_SIGNAL = (
    "The evidence is highest at s = 0: the columns explain no more of y than noise would. "
    "Give prior_sd (--prior-sd) or penalty (--penalty), or use --prior weak."
)
UNDECIDED = (
    "The evidence is the same for many values of σ and s, so these data cannot choose them. "
    "Give two of noise_sd, prior_sd and penalty (--noise-sd, --prior-sd, --penalty)."
)
# The scan is over log(σ/s). Each shrinkage factor changes over a range of several units of it.
SCAN_STEP = 0.1
SCAN_BELOW = 50  # under the smallest scale in the problem: past any σ that can be told from 0
SCAN_ABOVE = 20  # over the largest scale: there every shrinkage factor is below ε
TIE = 1e-10  # two log evidences that agree this closely may differ only by rounding


@takes_dataset
def maximize_evidence(
    data: Dataset,
    noise_sd: float | None = None,
    prior_sd: float | None = None,
    penalty: float | None = None,
) -> GaussianPosterior:
    r"""Choose σ and s to maximise the evidence, and return the posterior at those values.

    The evidence, or marginal likelihood, says how well the prior predicted the data:

    .. math:: p(y \mid \sigma, s) = \mathcal N(y \mid 0, \; \sigma^2 I + s^2 X X^\top).

    Maximising it is called empirical Bayes. Whatever you give is held fixed. Any two of σ, s and
    λ = σ²/s² fix the third, and leave nothing to maximise.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    noise_sd : float, optional
        σ, the sd of the noise, if it is known.
    prior_sd : float, optional
        s, the prior sd of every weight but the intercept, if it is known.
    penalty : float, optional
        λ = σ²/s², if it is known.

    Returns
    -------
    RegressionPosterior
        A Gaussian posterior. Its ``noise_sd``, ``prior_sd`` and ``penalty`` are the chosen
        values, and its ``log_evidence`` is the maximum. It treats those values as known, so with
        few rows its intervals are too narrow.

    Raises
    ------
    InputError
        If the maximum lies at σ = 0, as it often does with more columns than rows, or at s = 0,
        or if the data cannot choose. The message says which value to give.

    See Also
    --------
    cross_validate : Choose λ by the error on held-out rows.
    posterior : Give σ and s priors, and average over them.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> post = blr.maximize_evidence(blr.example("diabetes").standardized())
    >>> round(post.noise_sd, 1), round(post.prior_sd, 1)
    (54.2, 14.0)
    """
    sigma, s = best_scales(dataset(data), noise_sd, prior_sd, penalty)
    assumptions = Assumptions.ridge(data.columns, sigma, s)
    return GaussianPosterior.under(assumptions, data.columns, data.factor, data.warnings)


def best_scales(
    data: Dataset,
    noise_sd: float | None = None,
    prior_sd: float | None = None,
    penalty: float | None = None,
) -> tuple[float, float]:
    """Return the σ and s of greatest evidence that agree with whatever is given."""
    sigma = None if noise_sd is None else positive(noise_sd, "noise_sd")
    s = None if prior_sd is None else positive(prior_sd, "prior_sd")
    ratio = None if penalty is None else positive(penalty, "penalty") ** 0.5  # σ/s
    if sigma and s:
        if penalty is not None:
            sigma = implied_noise_sd(sigma, s, penalty)
        return scales(sigma, s)

    if ratio is None:
        ratio = EvidenceProfile(data.factor, sigma, s).best_ratio()
    if s:
        return scales(s * ratio, s)
    if sigma is None:
        sigma = float(EvidenceProfile(data.factor, None, None).best_noise_sd(ratio))
    return scales(sigma, sigma / ratio)


class EvidenceProfile:
    """The log evidence along t = log(σ/s), with σ given, implied by a given s, or at its best."""

    def __init__(self, factor: Factor, sigma: float | None, s: float | None) -> None:
        self.sigma = sigma
        self.s = s
        self.n = factor.free_rows
        self.svd = spectrum(factor).without_rounding(factor)
        length_of_y = np.hypot(norms(self.svd.projections), self.svd.space.residual)
        unit = length_of_y or sigma
        if not unit:
            raise InputError(NO_NOISE)
        self.log_unit = np.log(unit)

    @np.errstate(over="ignore")  # at the ends of the scan, where the evidence is rightly 0
    def best_ratio(self) -> float:
        """Find the best σ/s. There may be several peaks, so scan first and then solve."""
        scan = self._scan()
        values = self.svd.log_evidence(*self._scales_at(scan), self.n)
        values += self.n * self.log_unit  # so that a tie does not depend on the units of y
        best = values.argmax()
        tied = values >= values[best] - TIE * (1 + abs(values[best]))
        if tied[0] and tied[-1]:
            raise InputError(UNDECIDED)
        if tied[0]:
            raise InputError(NO_NOISE)
        if tied[-1]:
            raise InputError(NO_SIGNAL)

        low = scan[best - 1]
        high = scan[best + 1]
        if not self._slope(low) > 0 > self._slope(high):  # flat to within rounding
            return float(np.exp(scan[best]))
        return float(np.exp(brentq(self._slope, low, high, xtol=1e-14)))

    def best_noise_sd(self, ratio: Array | float) -> Array:
        """Return σ = √((‖y − Xm‖² + λ‖m‖²) / n) for each σ/s, where m is the posterior mean."""
        relative_sds = self.svd.projection_sds(ratio, 1.0) / np.asarray(ratio)[..., None]
        along_u = norms(self.svd.projections / relative_sds, axis=-1)
        return np.hypot(along_u, self.svd.space.residual) / np.sqrt(self.n)

    def _scan(self) -> Array:
        """Choose values of t that reach well past every scale in the problem, on both sides."""
        marks = np.log(self.svd.singular).tolist() or [0.0]
        if self.sigma:
            marks.append(min(marks) + min(0, np.log(self.sigma) - self.log_unit))
        if self.s:
            marks.append(self.log_unit - np.log(self.s))
        return np.arange(min(marks) - SCAN_BELOW, max(marks) + SCAN_ABOVE, SCAN_STEP)

    def _scales_at(self, t: Array | float) -> Scales:
        if self.s:
            return Scales(np.exp(np.log(self.s) + t), self.s)
        sigma = self.sigma or self.best_noise_sd(np.exp(t))
        return Scales(sigma, np.exp(np.log(sigma) - t))

    def _slope(self, t: float) -> float:
        """Differentiate the log evidence by t. A σ that is at its best adds nothing."""
        sigma, s = self._scales_at(t)
        sds = self.svd.projection_sds(sigma, s)
        by_log_sds = (self.svd.projections / sds) ** 2 - 1
        if not self.s:  # s falls as t grows
            return -by_log_sds @ (s * self.svd.singular / sds) ** 2
        other_directions = self.n - self.svd.space.rank
        from_residuals = (self.svd.space.residual / sigma) ** 2 - other_directions
        return by_log_sds @ (sigma / sds) ** 2 + from_residuals
