"""The rows that the PyMC likelihood is declared on: the real ones, or the triangle's."""

from typing import NamedTuple

import numpy as np

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array


class Design(NamedTuple):
    """The mean of `y` is level·ones + Xw. Under an intercept, X is centred."""

    ones: Array
    X: Array
    y: Array
    rows_removed: int


def design(data: Dataset, compress: bool) -> Design:
    factor = data.factor
    if not compress:
        X, y = data.rows("A model on the real rows", "Pass compress=True.")
        return Design(np.ones(len(y)), X - factor.x_mean, y, 0)
    # Rotating the rows leaves N(0, σ²I) noise as it is. QR finds the rotation that turns all
    # but a few rows into 0 = 0, each of which adds only −log(σ√2π) to the log density.
    ones, X, y = np.zeros(len(factor.z)), factor.R, factor.z
    if data.intercept:
        root_n = np.sqrt(data.n_rows)
        ones, y = np.append(root_n, ones), np.append(root_n * factor.y_mean, y)
        X = np.vstack([np.zeros(factor.n_columns), X])
    return Design(ones, np.array(X), np.array(y), data.n_rows - len(y))
