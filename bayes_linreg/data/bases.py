"""Design matrices that let a linear model draw curves through one input."""

from typing import Any

import numpy as np

from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import Array, numbers, positive, vector, whole


def polynomial_basis(x: Any, degree: int, *, constant: bool = True) -> Array:
    """Columns 1, x, x², …, x^degree. Drop the 1 with `constant=False` beside an intercept."""
    x, degree = vector(x, "x"), whole(degree, "degree", least=0)
    require_size(len(x), degree + 1)
    with np.errstate(over="ignore"):
        return numbers(x[:, None] ** np.arange(0 if constant else 1, degree + 1), "The basis of x")


def gaussian_basis(x: Any, centres: Any, width: float) -> Array:
    """One bump exp(−(x − c)² / 2·width²) for each centre c."""
    x, centres = vector(x, "x"), vector(centres, "centres")
    require_size(len(x), len(centres))
    with np.errstate(over="ignore"):  # far from the centre, which rightly gives zero
        return np.exp(-0.5 * ((x[:, None] - centres) / positive(width, "width")) ** 2)
