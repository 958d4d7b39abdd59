"""Design matrices that let a linear model draw curves through one input."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import Array, numbers, positive, vector, whole


def polynomial_basis(x: ArrayLike, degree: int, *, constant: bool = True) -> Array:
    """Return the columns 1, x, x², …, x^degree.

    Beside an intercept, drop the column of ones with `constant=False`.
    """
    x = vector(x, "x")
    degree = whole(degree, "degree", least=0)
    require_size(len(x), degree + 1)
    powers = np.arange(0 if constant else 1, degree + 1)
    with np.errstate(over="ignore"):
        return numbers(x[:, None] ** powers, "The basis of x")


def gaussian_basis(x: ArrayLike, centres: ArrayLike, width: float) -> Array:
    """Return one Gaussian basis function exp(−(x − c)² / 2·width²) for each centre c."""
    x = vector(x, "x")
    centres = vector(centres, "centres")
    require_size(len(x), len(centres))
    width = positive(width, "width")
    with np.errstate(over="ignore"):  # far from the centre, which rightly gives zero
        return np.exp(-0.5 * ((x[:, None] - centres) / width) ** 2)


class Polynomial(NamedTuple):
    """Columns that are the powers of one input, as `polynomial_basis` makes them."""

    x: Array
    degree: int
    constant: bool  # whether a column of ones comes first


def as_polynomial(X: Array, tolerance: Array) -> Polynomial | None:
    """Recognise the columns x, x², … or 1, x, x², …, to within a tolerance for each entry."""
    n_columns = X.shape[1]
    if n_columns == 0:
        return None
    constant = n_columns > 1 and bool((X[:, 0] == 1).all())
    first = int(constant)
    x = X[:, first]
    for power, j in enumerate(range(first, n_columns), start=1):
        with np.errstate(over="ignore"):
            gaps = np.abs(x**power - X[:, j])
        if (gaps > tolerance[..., j]).any():
            return None
    return Polynomial(x, n_columns - first, constant)
