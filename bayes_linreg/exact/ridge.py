"""Ridge regression: argmin ‖y − Xw‖² + λ‖w‖²."""

from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.validation import Array, penalty_values
from bayes_linreg.exact.row_space import RowSpace, row_space
from bayes_linreg.exact.spectrum import spectrum


def ridge(data: Dataset, penalty: Any) -> Array:
    """The weights (XᵀX + λI)⁻¹Xᵀy; for several penalties, one row each.

    An intercept is not penalised. A penalty of 0 gives the maximum-likelihood estimate.
    """
    factor, penalty = dataset(data).factor, penalty_values(penalty, "penalty")
    if penalty.ndim:
        return factor.with_intercept(spectrum(factor).ridge_path(penalty))
    space = row_space(factor)
    w, _, _ = solve_ridge(space, float(np.sqrt(penalty)))
    return factor.with_intercept(w)


def solve_ridge(space: RowSpace, root_penalty: float) -> tuple[Array, Array, float]:
    """Ridge as least squares with the extra rows √λ·I, solved by QR.

    Returns w, the triangle T with TᵀT = ZᵀZ + λI, and the root of ‖y − Xw‖² + λ‖w‖².
    Forming XᵀX instead would square the condition number and lose half of the digits.
    """
    r = space.rank
    stacked = np.zeros((r + 1, r + 1))
    stacked[:r, :r], stacked[:r, r], stacked[r, r] = space.Z, space.z, space.residual
    if root_penalty:
        # With the prior's rows on top, a tiny w keeps its digits when λ is huge.
        prior_rows = np.diag([root_penalty] * r + [0.0])
        stacked = lapack.dtpqrt(r + 1, min(r + 1, 32), prior_rows, stacked)[0]
    T, t, misfit = stacked[:r, :r], stacked[:r, r], abs(stacked[r, r])
    return space.expand(solve_triangular(T, t, check_finite=False)), T, float(misfit)
