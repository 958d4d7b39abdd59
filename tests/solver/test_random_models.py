"""The first few of the random models in `benchmarks/random_models.py`."""

import numpy as np
import pytest

from benchmarks.random_models import FAMILIES

# Seed 51 has a skewed intercept, and 870 a skewed sd. Each tests the error of a quantile.
SEEDS = [*range(12), 51, 870]


@pytest.mark.parametrize("seed", SEEDS, ids=lambda x: f"{FAMILIES[x % 4].__name__}-{x}")
def test_solve_agrees_with_an_independent_answer(seed):
    post = FAMILIES[seed % 4](np.random.default_rng(seed))
    assert post is None or post.error <= post.error_limit or post.warnings
