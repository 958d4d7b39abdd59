"""Design matrices that let a linear model draw curves through one input."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.limits import require_size
from bayes_linreg.data.validation import Array, numbers, positive, vector, whole


def polynomial_basis(x: ArrayLike, degree: int, *, constant: bool = True) -> Array:
    """Make the design matrix 1, x, x², …, with which a linear model fits a polynomial.

    Parameters
    ----------
    x : array_like of shape (n,)
        The values of the one input.
    degree : int
        The highest power, 0 or more.
    constant : bool, default True
        Whether a column of ones comes first. Leave it out if the `Dataset` has an intercept.

    Returns
    -------
    ndarray of shape (n, degree + 1)
        One column for each power. There is one fewer with ``constant=False``.

    Raises
    ------
    InputError
        If x is not a vector of finite numbers, or if a power of it is too large for float64.

    See Also
    --------
    gaussian_basis : Basis functions that each act on one part of the range.
    compare : Choose among fits of several degrees.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> blr.polynomial_basis([1, 2, 3], degree=2)
    array([[1., 1., 1.],
           [1., 2., 4.],
           [1., 3., 9.]])
    """
    x = vector(x, "x")
    degree = whole(degree, "degree", least=0)
    require_size(len(x), degree + 1)
    powers = np.arange(0 if constant else 1, degree + 1)
    with np.errstate(over="ignore"):
        return numbers(x[:, None] ** powers, "The basis of x")


def gaussian_basis(x: ArrayLike, centres: ArrayLike, width: float) -> Array:
    r"""Make a design matrix of Gaussian basis functions, with which a linear model fits a curve.

    The column for the centre c, with the width h, is

    .. math:: \phi(x) = \exp\left(-\frac{(x - c)^2}{2h^2}\right).

    Parameters
    ----------
    x : array_like of shape (n,)
        The values of the one input.
    centres : array_like of shape (d,)
        Where each basis function has its peak, of height 1.
    width : float
        h, in the units of x. The distance between neighbouring centres is a good first choice.

    Returns
    -------
    ndarray of shape (n, d)
        One column for each centre. There is no column of ones.

    Raises
    ------
    InputError
        If ``x`` or ``centres`` is not a vector of finite numbers, or ``width`` is not positive.

    See Also
    --------
    polynomial_basis : The powers of x.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> blr.gaussian_basis([0, 1, 2], centres=[0, 2], width=1).round(3)
    array([[1.   , 0.135],
           [0.607, 0.607],
           [0.135, 1.   ]])
    """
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
