"""Two checks that the tests of plots share.

PyMC finds their MAPs. Its draws differ between versions and machines, and would move the ticks
and labels with them, so the plots are given fixed draws in their place.
"""

from dataclasses import replace

import numpy as np
import pytest

import bayes_linreg as blr
from tests.plots.five_points import MEAN, S

AWKWARD = ["$x_1$", "_a", "<script>", "a/b", "w", "chain", "价格", r"$\bad{$"]
BRIEF = {"draws": 20, "tune": 20, "chains": 2}


def with_draws(report, samples):
    stats = {"sample_stats": {"diverging": np.zeros(samples.shape[:2], bool)}}
    return replace(report, samples=samples, draws=stats)


@pytest.fixture(scope="session")
def sampled(five):
    """A check with PyMC's own draws, for tests that do not look at the layout."""
    return blr.check(five, 3, 2, **BRIEF)


@pytest.fixture(scope="session")
def report(sampled):
    z = np.random.default_rng(0).normal(size=(2, 500, 2))
    return with_draws(sampled, MEAN + z @ np.linalg.cholesky(S).T)


@pytest.fixture(scope="session")
def sparse():
    """Orthonormal columns and a penalty of 2, so the lasso takes 1 off each of ML's weights."""
    rng = np.random.default_rng(0)
    X = np.linalg.qr(rng.normal(size=(12, 8)))[0]
    data = blr.Dataset(X, X @ [4, -3, 0.5, -0.2, 2, 0.1, 0.7, -1.5], names=AWKWARD)
    report = blr.check(data, 1, np.sqrt(2), prior="laplace", **BRIEF)
    return with_draws(report, rng.normal(report.exact_map, 0.8, (2, 200, 8)))
