"""Ridge regression, `textbook.ridge`: argmin ‖y − Xw‖² + λ‖w‖²."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular

from bayes_linreg.arguments import PerWeight, is_matrix, read_prior
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.validation import Array, is_pandas, penalty_values
from bayes_linreg.errors import InputError
from bayes_linreg.exact.row_space import RowSpace
from bayes_linreg.exact.spectrum import Spectrum
from bayes_linreg.exact.standard_form import StandardForm

PANEL = 32  # how many columns LAPACK reflects at a time


class RidgeSolution(NamedTuple):
    """Ridge in the coordinates of the row space."""

    v: Array  # the weights
    T: Array  # the triangle with TᵀT = XᵀX + λI
    residual_norm: float  # √(‖y − Xw‖² + λ‖w‖²)


def solve_ridge(space: RowSpace, root_penalty: float) -> RidgeSolution:
    """Solve ridge as least squares with the extra rows √λ·I, by QR.

    Forming XᵀX instead would square the condition number and lose half of the digits.
    """
    r = space.rank
    triangle = np.zeros((r + 1, r + 1))
    triangle[:r, :r] = space.Z
    triangle[:r, r] = space.z
    triangle[r, r] = space.residual
    if root_penalty:
        # With the prior's rows on top, a tiny w keeps its digits when λ is huge.
        prior_rows = np.diag([root_penalty] * r + [0.0])
        triangle = lapack.dtpqrt(r + 1, min(r + 1, PANEL), prior_rows, triangle)[0]
    T = triangle[:r, :r]
    v = solve_triangular(T, triangle[:r, r], check_finite=False)
    return RidgeSolution(v, T, float(abs(triangle[r, r])))


@takes_dataset
def ridge(data: Dataset, penalty: ArrayLike, *, prior_mean: PerWeight | None = None) -> Array:
    r"""Compute the weights of ridge regression, for one penalty or for many.

    They minimise ‖y − Xw‖² + λ‖w‖², and so they are

    .. math:: \hat w = (X^\top X + \lambda I)^{-1} X^\top y.

    This is also the MAP estimate, and the posterior mean, under the noise sd σ and the prior
    N(0, s²I) when λ = σ²/s². An intercept is not penalised.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    penalty : float or array_like
        λ, which is 0 or more. It is scikit-learn's ``Ridge(alpha=)``, and 0 gives maximum
        likelihood. A flat list means one fit for each of its values. A positive semi-definite
        matrix Λ means one fit with the penalty term wᵀΛw, so pass ``np.diag(v)`` to give each
        weight a penalty of its own.
    prior_mean : float, array_like or dict, optional
        m₀, towards which the weights are shrunk: the penalty then applies to w − m₀.

    Returns
    -------
    ndarray
        The weights, in the order of ``data.names``. A list of penalties gives one row for each.

    Raises
    ------
    InputError
        If ``data`` is not a `Dataset`, or a penalty is negative or has the wrong shape.

    See Also
    --------
    textbook.ridge : The same formula on plain arrays, as ``ridge(X, y, penalty)``.
    posterior : The uncertainty about these weights.
    cross_validate : Choose the penalty.
    convert_penalty : The penalty that gives the same fit in another library.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True, names=["x"])
    >>> blr.ridge(data, 2.25).round(3).tolist()
    [1.355, 1.021]

    As the penalty grows, the slope goes to 0 and the intercept to the mean of y.

    >>> blr.ridge(data, [0, 10, 1000]).round(2)
    array([[1.01, 1.18],
           [2.06, 0.7 ],
           [3.56, 0.02]])
    """
    data = dataset(data)
    if _is_by_name(penalty, data):
        raise InputError(
            "A flat list means several fits here. For a penalty on each weight, pass np.diag(v)."
        )
    if is_matrix(penalty):
        prior = read_prior(data.columns, 1.0, penalty=penalty, prior_mean=prior_mean)
        penalty = 1.0
    else:
        prior = read_prior(data.columns, 1.0, penalty=1.0, prior_mean=prior_mean)
    form = StandardForm.of(prior, data.columns, data.factor)
    penalties = penalty_values(penalty, "penalty")
    if penalties.ndim:
        return form.weights(Spectrum.of(form.space).coordinate_path(penalties))
    return form.weights(solve_ridge(form.space, float(np.sqrt(penalties))).v)


def _is_by_name(penalty: object, data: Dataset) -> bool:
    """Whether this is a dict, or a Series whose labels are names of weights."""
    if is_pandas(penalty) and penalty.ndim == 1:
        return not set(penalty.index).isdisjoint(data.names)
    return isinstance(penalty, Mapping)
