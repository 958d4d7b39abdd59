import re

import numpy as np
import pytest
from scipy import stats

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.reporting.answer import answer, rounded
from bayes_linreg.reporting.files import CAPTIONS, not_shrunk, page


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (-3.80089, 2.18, "−3.8"),
        (-0.0004, 0.056, "0.000"),
        (1234567.8, 2345, "1,234,600"),
        (-1.23456e-8, 2e-10, "−1.235e-08"),
        (2e100, 1e99, "2.00e+100"),
        (1.23456, np.nan, "1.23"),
        (1375.4, 0, "1,380"),
        (-0.0, 0, "0"),
    ],
)
def test_digits_follow_the_interval(value, error, text):
    assert rounded(value, error) == text


def test_standardised_weights_return_to_the_columns_units(five_with_intercept):
    """Under flat priors both intervals are least squares', whatever the columns' scaling."""
    fit = blr.fit(five_with_intercept.standardized(), priors.Jeffreys(), penalty=0)
    line = stats.linregress([0, 1, 2, 3, 5], [1, 3, 2, 5, 7])
    a, b = stats.t(3, line.intercept, line.intercept_stderr).interval(0.95)
    intervals = [f"{a:.1f} to {b:.1f}".replace("-", "−"), "0.38 to 1.97"]
    _, estimate, credible, ml, confidence = answer(fit, original_units=True).columns.values()
    assert estimate == ml == ["1.0", "1.18"] and credible == confidence == intervals
    assert answer(fit, original_units=False).columns["estimate"] == ["3.6", "2.0"]


def test_the_lasso_has_the_digits_of_ml_and_only_a_true_zero_is_written_as_one():
    """With orthogonal columns, the lasso moves each weight towards 0 by √2·σ²/(s·‖x‖²) = 0.5."""
    X = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]]).T
    y = X @ [4207.5, 0.502, 0.1] + [0.5, -0.5, -0.5, 0.5]
    fit = blr.fit(blr.Dataset(X, y), 1, 0.5**0.5, prior="laplace")
    assert answer(fit, original_units=True).columns["lasso (MAP)"] == ["4,207.0", "0.0020", "0"]


def test_warnings_and_the_answer_come_first():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3)) * [1, 100, 100]
    fit = blr.fit(blr.Dataset(X, X @ [3, 0.1, 0.1] + rng.normal(size=30), intercept=True), 3, 0.1)
    text = page(fit, [], "", "")
    marks = ["Warning.", *(f">The {part}<" for part in ("answer", "fit", "model", "verification"))]
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)


def test_the_caption_names_weights_that_did_not_shrink():
    fit = blr.fit(blr.example("diabetes").standardized())
    assert not_shrunk(fit) == " Here 's2', 's3' changed sign."
    assert not any(re.search(r"\w=|\(\)", caption) for _, caption in CAPTIONS.values())
