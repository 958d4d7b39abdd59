import gc
from pathlib import Path

import numpy as np
import pytest

import bayes_linreg as blr


def pytest_collection_finish():
    # PyTensor's graphs start many collections, and each would walk every imported module.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def reference():
    """The published data, which lie beside the project and are read in place."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the published reference data are not in ../shared/reference")
    return folder


@pytest.fixture(scope="session")
def five():
    """Five points that can be done on paper, with a column of ones. Use σ = 3 and s = 2."""
    return blr.Dataset(np.column_stack([np.ones(5), [0, 1, 2, 3, 5]]), [1, 3, 2, 5, 7])


@pytest.fixture(scope="session")
def five_with_intercept():
    return blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
