"""Calls that people bring from NumPy, scikit-learn and ArviZ work, or say what to call instead."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr

X = np.column_stack([np.ones(5), [0, 1, 2, 3, 5]])
y = np.array([1, 3, 2, 5, 7])
CALLS = {
    "ridge": ([1.0], {}),
    "lasso": ([], {"penalty": 1.0}),
    "maximum_likelihood": ([], {}),
    "maximize_evidence": ([], {"noise_sd": 3}),
    "cross_validate": ([], {"penalties": [1, 2]}),
    "risk": ([[1, 1], 3, [1]], {}),
    "posterior": ([3, 2], {}),
    "fit": ([], {"noise_sd": 3}),
    "check": ([3, 2], {}),
    "build_model": ([3, 2], {}),
    "explore": ([3, 2], {}),
}


@pytest.mark.parametrize("name", CALLS)
def test_x_and_y_in_place_of_a_dataset(name):
    function = getattr(blr, name)
    args, kwargs = CALLS[name]
    for arrays in (X, y), (X.tolist(), y.tolist()):
        with pytest.raises(blr.InputError, match=r"Pass Dataset\(X, y\)") as error:
            function(*arrays, *args, **kwargs)
        assert (f"textbook.{name}" in str(error.value)) == hasattr(blr.textbook, name)
    with pytest.raises(blr.InputError, match=r"Pass Dataset\(X, y\)"):
        function(X=X, y=y, **kwargs)


def test_x_and_y_after_another_argument(five):
    with pytest.raises(blr.InputError, match=r"Pass Dataset\(X, y\)"):
        blr.check_weights([1, 1], X, y, 3, 2)
    with pytest.raises(blr.InputError, match=r"Pass Dataset\(X, y\)"):
        blr.posterior(five, 3, 2).update(X, y)


def test_the_check_for_x_and_y_changes_nothing_else(five):
    assert list(inspect.signature(blr.ridge).parameters) == ["data", "penalty", "prior_mean"]
    assert pickle.loads(pickle.dumps(blr.ridge)) is blr.ridge
    assert_allclose(blr.ridge(penalty=1, data=five), blr.textbook.ridge(X, y, 1))
    with pytest.raises(TypeError, match="penalty"):
        blr.ridge(five)


@pytest.mark.parametrize("rows", [y > 2, [1, 3, 4], [1, -2, -1]], ids=str)
def test_subset_takes_a_mask_or_positions(five, rows):
    part = five.subset(rows)
    assert part.n_rows == 3
    assert part.row_numbers.tolist() == [1, 3, 4]
    expected = blr.textbook.leave_one_out(X[y > 2], y[y > 2], 1)
    assert_allclose(blr.cross_validate(part, [1]).errors, expected)


@pytest.mark.parametrize("rows", [[5], [0.5], [True, False], "x"], ids=str)
def test_subset_refuses_what_selects_no_rows(five, rows):
    with pytest.raises(blr.InputError, match="positions from 0 to 4"):
        five.subset(rows)


@pytest.mark.pymc
def test_the_calls_that_the_manual_gives_for_arviz(five):
    import arviz as az
    import arviz_stats

    fit = blr.fit(five, 3, 2)
    tree = fit.with_predictions()
    draws = fit.posterior.to_datatree()
    exact_loo = blr.compare({"line": fit}).loo[0]
    monte_carlo = 4 * fit.posterior.sd.max() / 4000**0.5

    assert_allclose(arviz_stats.loo(tree).elpd, exact_loo, atol=0.15)
    summary = arviz_stats.summary(draws, round_to="none")
    assert_allclose(summary["mean"], fit.posterior.mean, atol=monte_carlo)

    if az.__version__.startswith("0."):
        elpd = az.loo(az.from_datatree(tree)).elpd_loo
        summary = az.summary(az.from_datatree(draws), round_to="none")
    else:
        elpd = az.loo(tree).elpd
        summary = az.summary(draws, round_to="none")
    assert_allclose(elpd, exact_loo, atol=0.15)
    assert_allclose(summary["mean"], fit.posterior.mean, atol=monte_carlo)
