import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import bayes_linreg as blr
from tests import oracle
from tests.problems import QUICK, random_data

SIZES = (0, 3, 1, 0, 500, 2, 90, 0, 4)


def blocks(data):
    cuts = np.cumsum(SIZES)[:-1]
    return zip(np.split(data.X, cuts), np.split(data.y, cuts), strict=True)


def assert_same_answers(found, data):
    exact, post = oracle.posterior(data, 1.5, 0.3), blr.posterior(found, 1.5, 0.3)
    assert_allclose(post.mean, exact.mean, rtol=1e-11)
    assert_allclose(post.cov, exact.cov, rtol=1e-9, atol=1e-17)  # centring makes some zero
    assert post.log_evidence == pytest.approx(exact.log_evidence, rel=1e-12)
    for answer in (
        lambda d: blr.maximum_likelihood(d).standard_errors,
        lambda d: blr.maximize_evidence(d).mean,
        lambda d: blr.cross_validate(d, [0.1, 10], method="gcv").errors,
    ):
        assert_allclose(answer(found), answer(data), rtol=1e-10)


@pytest.mark.parametrize("intercept", [False, True])
def test_a_stream_of_uneven_and_empty_blocks(intercept):
    data = random_data(600, 4, intercept)
    assert_same_answers(blr.Dataset.from_blocks(blocks(data), intercept=intercept), data)


def test_a_stream_with_an_intercept_can_be_standardised():
    data = random_data(600, 4, True)
    streamed = blr.Dataset.from_blocks(blocks(data), intercept=True)
    assert_same_answers(streamed.standardized(), data.standardized())


def test_a_cluster_of_two_processes():
    data = random_data(600, 4, intercept=True)
    X, y = da.from_array(data.X, chunks=(SIZES, (3, 1))), da.from_array(data.y, chunks=250)
    spoilt = data.X.copy()
    spoilt[598, 2] = np.nan
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        found = blr.Dataset(X, y, intercept=True)
        assert cluster.scheduler.n_tasks > len(SIZES)
        with pytest.raises(blr.InputError, match="NaN in row 598, column 2"):
            blr.Dataset(da.from_array(spoilt, chunks=100), y)
    assert not found.has_rows
    assert_same_answers(found, data)


def test_a_late_nan_is_placed():
    pairs = [(np.ones((4, 2)), np.ones(4)), (np.ones((3, 2)), [1, 1, np.nan])]
    with pytest.raises(blr.InputError, match=r"Block 1.*y has NaN in row 6"):
        blr.Dataset.from_blocks(pairs)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "no rows"),
        (3, "iterable"),
        ([np.ones((2, 2))], "not a pair"),
        ([([[1, 2]], [1]), ([[1, 2, 3]], [1])], "Block 1 has other columns"),
        ([(pd.DataFrame([[1, 2]], columns=list(c)), [1]) for c in ("ab", "ba")], "other columns"),
    ],
)
def test_bad_streams(pairs, message):
    with pytest.raises(blr.InputError, match=message):
        blr.Dataset.from_blocks(pairs)


def test_what_needs_the_rows_says_so():
    data = blr.Dataset.from_blocks(blocks(random_data(600, 4)))
    for call in (
        lambda: data.X,
        data.standardized,
        lambda: blr.cross_validate(data),
        lambda: blr.cross_validate(data, method="kfold"),
        lambda: blr.risk(data, np.ones(4), 1, simulations=10),
        lambda: blr.build_model(data, 1, 1),
    ):
        with pytest.raises(blr.InputError, match="needs the rows"):
            call()


@pytest.mark.pymc
def test_check_passes_on_the_factor_alone_and_says_so():
    data = blr.Dataset.from_blocks(blocks(random_data(600, 4)))
    report = blr.check(data, **QUICK)
    assert report.verdict == "pass"
    assert "could not revisit" in repr(report).replace("\n", " ")
