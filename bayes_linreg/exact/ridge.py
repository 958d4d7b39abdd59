"""Ridge regression, `textbook.ridge`: argmin ‖y − Xw‖² + λ‖w‖²."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, solve_triangular

from bayes_linreg.arguments import PerWeight, is_matrix, read_prior
from bayes_linreg.data.dataset import Dataset, dataset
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


def ridge(data: Dataset, penalty: ArrayLike, *, prior_mean: PerWeight | None = None) -> Array:
    """The weights (XᵀX + λI)⁻¹Xᵀy; for a flat list of penalties, one row each.

    An intercept is not penalised. A penalty of 0 gives the maximum-likelihood estimate. A matrix
    Λ, such as np.diag(v), and a `prior_mean` m₀ make the penalty term (w − m₀)ᵀΛ(w − m₀).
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
