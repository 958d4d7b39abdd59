"""New rows and weights reach the right columns, or are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayes_linreg as blr

FRAME = pd.DataFrame(
    {"a": [1.0, 2, 5, 7], "b": [3.0, 1, 4, 4], "y": [1.0, 2, 4, 9]}, index=[*"pqrs"]
)


def fitted(formula):
    return blr.posterior(blr.read_table(FRAME, formula=formula), 1, 1)


def test_a_series_goes_through_the_formula_as_a_row_or_as_a_column():
    post = fitted("y ~ log(a)")
    expected = post.mean[0] + post.mean[1] * np.log(FRAME.a)
    assert_allclose(post.predict(FRAME.a).mean, expected)
    assert_allclose(post.predict(FRAME.iloc[2]).mean, expected.iloc[2])
    with pytest.raises(blr.InputError, match="lacks 'a'"):
        post.predict(FRAME.b)


def test_a_row_is_matched_by_labels_that_are_numbers():
    post = blr.posterior(blr.Dataset(pd.DataFrame(np.eye(2), columns=[2020, 2021]), [2, 20]), 1, 1)
    assert_allclose(post.predict(pd.Series({2021: 1.0, 2020: 0.0})).mean, 10)


@pytest.mark.parametrize(
    ("formula", "rows"), [("y ~ log(a) + b", [[1, 2]]), ("y ~ a + I(a**2)", [1, 2])]
)
def test_an_array_that_may_or_may_not_be_transformed_is_refused(formula, rows):
    with pytest.raises(blr.InputError, match="as a DataFrame"):
        fitted(formula).predict(rows)


def test_an_array_will_do_for_plain_columns():
    post = fitted("y ~ a + b")
    assert_allclose(post.predict([[1, 2]]).mean, post.mean @ [1, 1, 2])


def test_rows_of_another_target_are_refused():
    with pytest.raises(blr.InputError, match="explains 'y'"):
        fitted("log(y) ~ a").update(blr.read_table(FRAME, formula="y ~ a"))


def test_the_first_rows_give_a_prior_their_scaling():
    data = blr.Dataset(FRAME[["a", "b"]], FRAME.y).standardized()
    expected = np.linalg.solve(data.X.T @ data.X + np.eye(2), data.X.T @ data.y)
    assert_allclose(blr.prior(2, 1, 1).update(data).mean, expected)


def test_labelled_weights_are_matched_by_name():
    data, shuffled = blr.read_table(FRAME, "y"), pd.Series({"b": 3, "a": 2, "intercept": 50})
    post = blr.posterior(data, 1, 1)
    assert post.log_density(shuffled) == post.log_density([50, 2, 3])
    assert blr.risk(data, shuffled, 1, 1).total == blr.risk(data, [50, 2, 3], 1, 1).total
    with pytest.raises(blr.InputError, match="labelled"):
        post.log_density(shuffled.rename({"b": "c"}))


def test_a_transformed_input_can_be_plotted_on_its_own_scale():
    fit = blr.fit(blr.read_table(FRAME, formula="y ~ log(a)"), 1, 1)
    (curve,) = [a for a in blr.plot_predictive(fit).axes[0].lines if "ridge" in a.get_label()]
    assert_allclose(curve.get_ydata(), fit.exact_map[0] + fit.exact_map[1] * curve.get_xdata())
