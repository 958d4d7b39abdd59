"""One ridge fit, and the different numbers that libraries call its penalty."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.validation import Array, penalty_values
from bayes_linreg.errors import InputError, unknown

SAME_SD = 1e-6  # sds that agree to six figures count as equal, as after saving to a text file


class PenaltyConvention(NamedTuple):
    """With its penalty set to a, a tool minimises ‖y − Xw‖² + a · rate · Σ |scaleⱼ wⱼ|^power."""

    power: int
    rate: Callable[[Dataset], float] = lambda data: 1.0
    scales: Callable[[Dataset], Array] | None = None  # what it divides the columns by


def _total_weight(data: Dataset) -> float:
    """Return what an averaged loss is divided by: n, or the sum of the row weights."""
    return data.factor.total_weight


def _twice_total_weight(data: Dataset) -> float:
    return 2 * _total_weight(data)


def _glmnet_rate(data: Dataset) -> float:
    sd_y = data.factor.spreads[-1]
    if not sd_y:
        raise InputError("glmnet divides its penalty by sd(y), which is 0. Give a y that varies.")
    return _total_weight(data) / sd_y


def _root_mean_squares(data: Dataset) -> Array:
    """Return the columns' sds, which without an intercept are taken about 0."""
    return data.factor.spreads[:-1]


CONVENTIONS = {
    "ridge": PenaltyConvention(2),
    "sklearn.Ridge": PenaltyConvention(2),
    "sklearn.ElasticNet": PenaltyConvention(2, _total_weight),
    "statsmodels": PenaltyConvention(2, _total_weight),
    "glmnet": PenaltyConvention(2, _glmnet_rate, Dataset.column_sds),
    "mass": PenaltyConvention(2, scales=_root_mean_squares),
    "lasso": PenaltyConvention(1),
    "sklearn.Lasso": PenaltyConvention(1, _twice_total_weight),
    "glmnet.lasso": PenaltyConvention(1, _twice_total_weight, Dataset.column_sds),
}


def convert_penalty(
    penalty: ArrayLike, *, source: str, target: str, data: Dataset | None = None
) -> float | Array:
    """Find the penalty with which one library gives the same fit as another.

    Libraries scale the squared error and the columns differently, so the same number means a
    different fit in each. Both are taken to fit ``data.X``, with an unpenalised intercept if and
    only if ``data`` has one.

    Parameters
    ----------
    penalty : float or array_like
        The penalty, or several, as ``source`` understands it.
    source : str
        Whose penalty it is. For ridge: ``"ridge"`` (this package), ``"sklearn.Ridge"``,
        ``"sklearn.ElasticNet"``, ``"statsmodels"``, ``"glmnet"`` or ``"mass"`` (R's
        ``lm.ridge``). For the lasso: ``"lasso"`` (this package), ``"sklearn.Lasso"`` or
        ``"glmnet.lasso"``.
    target : str
        Whose penalty you want, from the same list.
    data : Dataset, optional
        The data that both fit. It is needed unless the two use the same convention.

    Returns
    -------
    float or ndarray
        The penalty to give to ``target``, in the shape of ``penalty``.

    Raises
    ------
    InputError
        If no single penalty gives the same fit: between ridge and the lasso, or when one library
        standardises columns whose sds differ. Use `Dataset.standardized` for the latter.

    Examples
    --------
    scikit-learn's ``Lasso`` divides the squared error by 2n, and here n is 442.

    >>> import bayes_linreg as blr
    >>> data = blr.example("diabetes").standardized()
    >>> blr.convert_penalty(0.5, source="sklearn.Lasso", target="lasso", data=data)
    442.0
    """
    values = penalty_values(penalty, "penalty")
    old = _convention(source, "source")
    new = _convention(target, "target")
    if old.power != new.power:
        raise InputError(
            f"Of {source!r} and {target!r}, one penalises ‖w‖² and the other ‖w‖₁, so no penalty "
            "makes them agree. Convert ridge to ridge, or lasso to lasso."
        )
    if old == new:
        return values if values.ndim else float(values)
    if data is None:
        raise InputError(f"Converting {source!r} to {target!r} depends on the rows. Pass data=.")
    data = dataset(data)
    if data.factor.weight_sums and "mass" in (source, target):
        raise InputError("lm.ridge takes no row weights. Build the Dataset without them.")
    rate_ratio = old.rate(data) / new.rate(data)
    scale_ratio = _common_scale(data, source, target)
    with np.errstate(over="ignore", under="ignore"):
        converted = values * rate_ratio * scale_ratio**old.power
    if not np.all(np.isfinite(converted) & ((converted > 0) == (values > 0))):
        raise InputError("That penalty is beyond float64. Express X and y in units closer to 1.")
    return converted if converted.ndim else float(converted)


def _convention(name: object, role: str) -> PenaltyConvention:
    if isinstance(name, str) and name in CONVENTIONS:
        return CONVENTIONS[name]
    if isinstance(name, str) and name.endswith("BayesianRidge"):
        raise InputError(
            "BayesianRidge takes no penalty: it fits two precisions, with σ² = 1 / alpha_ and "
            "s² = 1 / lambda_. Convert lambda_ / alpha_ from 'ridge'."
        )
    raise unknown(role, name, list(CONVENTIONS))


def _common_scale(data: Dataset, source: str, target: str) -> np.float64:
    """Divide the source's scale for a column by the target's. All columns must give the same."""
    old_scales = CONVENTIONS[source].scales
    new_scales = CONVENTIONS[target].scales
    used = _root_mean_squares(data) > 0  # any other column gets weight 0 under every penalty
    if old_scales is new_scales or not used.any():
        return np.float64(1)
    old = old_scales(data)[used] if old_scales else np.ones(used.sum())
    new = new_scales(data)[used] if new_scales else np.ones(used.sum())
    labels = np.array(data.columns.labels)[used].tolist()
    if not (old * new).all():
        raise InputError(
            f"glmnet drops the constant column {labels[np.argmin(old * new)]!r}, so no single λ is "
            "equivalent. Leave that column out, and build the Dataset with intercept=True."
        )
    ratios = old / new
    if ratios.max() > (1 + SAME_SD) * ratios.min():
        tool, sds = (source, old) if old_scales else (target, new)
        low, high = sorted([ratios.argmin(), ratios.argmax()], key=lambda j: sds[j])
        built = "" if data.intercept else ", built with intercept=True,"
        raise InputError(
            f"No single λ is equivalent: {tool!r} standardises the columns, so it penalises each "
            f"weight by its column's sd, which is {sds[low]:.6g} for {labels[low]!r} but "
            f"{sds[high]:.6g} for {labels[high]!r}. Use data.standardized(){built} instead."
        )
    return ratios.mean()
