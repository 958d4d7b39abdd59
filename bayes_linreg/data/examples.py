"""Data to start from. Nothing is downloaded."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bayes_linreg.data.bases import polynomial_basis
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array, read_only, whole
from bayes_linreg.errors import unknown


def example(name: str = "diabetes", *, seed: int = 0) -> Dataset:
    """Load a small data set to try things on. Nothing is downloaded.

    Parameters
    ----------
    name : {"diabetes", "line", "collinear", "polynomial", "wide"}, default "diabetes"
        Which data to load. The first is real, and the others are made up.

        - ``"diabetes"``: the progress of the disease in 442 patients, with 10 columns in raw
          units and an intercept. They are the data of Efron, Hastie, Johnstone and Tibshirani
          (2004), read from scikit-learn.
        - ``"line"``: 20 points about a straight line. The columns are 1 and x.
        - ``"collinear"``: 15 rows of two nearly equal columns, where ML is unstable.
        - ``"polynomial"``: 15 points about a curve. The columns are 1, x, …, x⁹, so ML overfits.
        - ``"wide"``: 20 rows of 50 columns, where ML is not unique.
    seed : int, default 0
        The seed for made-up data. Another seed gives other rows.

    Returns
    -------
    Dataset
        Made-up data also carry ``true_weights``, ``noise_sd`` and ``prior_sd``. `fit` and
        `check` use those two scales unless you give your own.

    Raises
    ------
    InputError
        If there is no example of that name.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> blr.example("diabetes").X.shape
    (442, 10)
    >>> line = blr.example("line")
    >>> line.true_weights.tolist(), line.noise_sd
    ([0.4, -0.7], 0.4)
    """
    if not isinstance(name, str) or name not in EXAMPLES:
        raise unknown("example", name, list(EXAMPLES))
    rng = np.random.default_rng(whole(seed, "seed", least=0))
    return EXAMPLES[name](rng)


def _diabetes(_: np.random.Generator) -> Dataset:
    from sklearn.datasets import load_diabetes

    source = load_diabetes(scaled=False)
    credit = (
        "The diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004), in raw units, "
        "from the copy that comes with scikit-learn."
    )
    data = Dataset(source.data, source.target, intercept=True, names=source.feature_names)
    return data._with(target="progression", notes=(credit,))


def _line(rng: np.random.Generator) -> Dataset:
    X = polynomial_basis(rng.uniform(-1, 1, 20), 1)
    return _made_up(rng, X, [0.4, -0.7], noise_sd=0.4, prior_sd=0.5, names=["constant", "x"])


def _collinear(rng: np.random.Generator) -> Dataset:
    X = rng.normal(size=(15, 1)) + 0.2 * rng.normal(size=(15, 2))
    return _made_up(rng, X, [1.2, 0.6], noise_sd=1.5, prior_sd=0.75)


def _polynomial(rng: np.random.Generator) -> Dataset:
    X = polynomial_basis(np.linspace(-1, 1, 15) + rng.uniform(-0.06, 0.06, 15), 9)
    weights = [0.2, 1.6, -0.6, -2.2, 0.3, 0.4, 0, 0, 0, 0]
    names = ["constant", "x", *(f"x{power}" for power in "²³⁴⁵⁶⁷⁸⁹")]
    return _made_up(rng, X, weights, noise_sd=0.2, prior_sd=1.0, names=names)


def _wide(rng: np.random.Generator) -> Dataset:
    X = rng.normal(size=(20, 50))
    return _made_up(rng, X, rng.normal(0, 0.5, 50), noise_sd=1.0, prior_sd=0.5)


def _made_up(
    rng: np.random.Generator,
    X: Array,
    weights: ArrayLike,
    noise_sd: float,
    prior_sd: float,
    names: list[str] | None = None,
) -> Dataset:
    w = read_only(np.array(weights, dtype=np.float64))
    y = X @ w + rng.normal(0, noise_sd, len(X))
    data = Dataset(X, y, names=names)
    note = f"Made-up data: known weights plus noise of sd {noise_sd:g}."
    return data._with(true_weights=w, noise_sd=noise_sd, prior_sd=prior_sd, notes=(note,))


EXAMPLES: dict[str, Callable[[np.random.Generator], Dataset]] = {
    "diabetes": _diabetes,
    "line": _line,
    "collinear": _collinear,
    "polynomial": _polynomial,
    "wide": _wide,
}
