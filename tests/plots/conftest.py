import numpy as np
import pytest

import bayes_linreg as blr

AWKWARD = ["$x_1$", "_a", "<script>", "a/b", "w", "chain", "价格", r"$\bad{$"]


@pytest.fixture(scope="session")
def report(five):
    return blr.check(five, 3, 2, draws=500, chains=2)


@pytest.fixture(scope="session")
def sparse():
    """Orthonormal columns and a penalty of 2, so the lasso takes 1 off each of ML's weights."""
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 8)))[0]
    data = blr.Dataset(X, X @ [4, -3, 0.5, -0.2, 2, 0.1, 0.7, -1.5], names=AWKWARD)
    return blr.check(data, 1, np.sqrt(2), prior="laplace", draws=200, chains=2)
