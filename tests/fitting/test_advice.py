import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr
from bayes_linreg import priors as P
from tests.problems import MTCARS, random_data


def test_units_that_decide_the_answer_get_a_warning():
    data = blr.read_table(MTCARS, formula="mpg ~ wt + disp + hp")
    found = blr.fit(data)
    assert (found.ml.weights[1], found.exact_map[1]) == pytest.approx((-3.80, -0.002), abs=5e-3)
    (warning,) = found.warnings
    assert "'wt'" in warning
    assert "--standardize" in warning
    assert repr(found).startswith("Warning: The columns' units")
    assert found._repr_html_().index("units decide") < found._repr_html_().index("<table")
    for options in {"prior": "laplace"}, {"noise_sd": 3, "prior_sd": 0.05}:
        assert "units decide" in blr.fit(data, **options).warnings[0]
    assert blr.fit(data, 3, 100).warnings == ()  # so wide a prior moves nothing
    assert blr.fit(data, prior="weak").warnings == ()


def test_clean_data_get_none():
    cars = blr.read_table(MTCARS, formula="mpg ~ wt + disp + hp").standardized()
    examples = [blr.example(name) for name in ("line", "collinear", "polynomial", "wide")]
    for data in cars, blr.example("diabetes").standardized(), *examples:
        assert blr.fit(data).warnings == ()
    assert blr.fit(cars, 3, 0.01).warnings == ()  # a narrow prior, but not because of the units
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(40, 1 + seed % 5))
        assert blr.fit(blr.Dataset(X, X.sum(axis=1) + rng.normal(size=40), True)).warnings == ()


def test_plugging_in_scales_from_ten_rows_gets_a_warning():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(10, 3))
        data = blr.Dataset(X, X @ [2, -1, 1] + rng.normal(size=10), True)
        assert any("too narrow" in warning for warning in blr.fit(data).warnings)
        assert not any("too narrow" in warning for warning in blr.fit(data, 1, 1).warnings)


def test_the_lasso_is_cross_validated_as_itself():
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import KFold

    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 40))
    data = blr.Dataset(X, X[:, :3] @ [3, -2, 2] + rng.normal(size=100), intercept=True)
    found = blr.fit(data, prior="laplace", select="kfold", folds=np.arange(100) // 20)
    peer = LassoCV(alphas=found.selection.penalties / 200, cv=KFold(5), tol=1e-10, max_iter=10**5)
    peer.fit(data.X, data.y)
    assert found.l1_penalty == pytest.approx(200 * peer.alpha_)
    assert found.selection.errors == pytest.approx(peer.mse_path_.mean(axis=1)[::-1], rel=1e-5)
    assert found.exact_map[1:] == pytest.approx(peer.coef_, abs=1e-6)
    assert np.count_nonzero(found.exact_map[1:]) == 13
    assert found.warnings == ()
    for scale in {"noise_sd": 2}, {"prior_sd": 2}:
        held = blr.fit(data, prior="laplace", select="holdout", **scale)
        assert held.l1_penalty == pytest.approx(held.selection.best)
        assert getattr(held, *scale) == 2
    for select in "loo", "gcv", "evidence", None:
        assert "chosen for ridge" in blr.fit(data, prior="laplace", select=select).warnings[0]
    assert blr.fit(data, 1, 1, prior="laplace").warnings == ()


@pytest.mark.parametrize("select", [None, "loo", "evidence"])
@pytest.mark.parametrize("folds", [3, [0, 0, 1, 1, 1]])
def test_folds_that_are_not_used_get_a_note(five, select, folds):
    assert any("folds was not used" in n for n in blr.fit(five, select=select, folds=folds).notes)
    assert not any("folds" in note for note in blr.fit(five, select=select).notes)


def test_columns_that_were_centred_elsewhere():
    celsius = np.array([18.2, 19.1, 20.3, 21.7, 22.4, 20.9, 19.6, 21.1])
    X = np.column_stack([celsius, (celsius + 273.15).round(2)])
    data = blr.Dataset(X - X.mean(axis=0), [3.1, 3.4, 4.2, 4.6, 5.2, 4.1, 3.9, 4.4], True)
    assert "only rounding error" in blr.fit(data, 1, 1).warnings[0]


def test_an_update_with_another_target_is_merged_with_a_warning():
    sales, profit = (blr.Dataset([1, 2], pd.Series([2, 5], name=n)) for n in ("sales", "profit"))
    post = blr.posterior(sales, 1, 1)
    assert post.update(sales).warnings == ()
    merged = post.update(profit)
    assert merged.mean == pytest.approx([24 / 11])
    assert "'profit' were added to a posterior for 'sales'" in merged.update(sales).warnings[0]
    assert repr(merged).startswith("Warning")
    assert blr.prior(1, 1, 1).update(sales).update(profit).warnings == merged.warnings


def test_priors_on_the_wrong_scale_get_a_warning():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    prices = blr.Dataset(x, 3e5 + 8e4 * x + rng.normal(0, 5e4, 200), True)
    for noise_sd, prior_sd in [
        (P.Uniform(0, 100), 10),
        (P.HalfNormal(1), P.HalfNormal(1)),
        (P.HalfNormal(1), 10),
        (P.HalfCauchy(1), 10),
    ]:
        found = blr.fit(prices, noise_sd, prior_sd)
        assert "at odds with the data" in repr(found)
    assert blr.fit(prices, P.HalfCauchy(1), 1e6).warnings == ()


def test_the_weak_prior_warns_of_row_weights_far_from_one():
    base = random_data(50, 2, True)
    for mean_weight, count in (1e6, 1), (1, 0), (1e-6, 0):
        v = mean_weight * np.linspace(0.5, 1.5, 50)
        found = blr.fit(blr.Dataset(base.X, base.y, True, row_weights=v), prior="weak").warnings
        assert ["Divide the row weights" in warning for warning in found] == [True] * count


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("mpg ~ wt + hp + I(wt * 453.6)", "dependent are 'wt', 'I(wt * 453.6)'."),
        ("mpg ~ wt + hp + disp + I(hp + disp)", "dependent are 'hp', 'disp', 'I(hp + disp)'."),
        ("mpg ~ hp + wt + I(5 - wt)", "dependent are 'intercept', 'wt', 'I(5 - wt)'."),
        ("mpg ~ wt + I(0 * hp)", "The column 'I(0 * hp)' is zero"),
        ("mpg ~ C(disp) * wt * hp", "fewer rows than weights"),
    ],
)
def test_dependent_columns_are_named(formula, cause):
    assert cause in " ".join(blr.fit(blr.read_table(MTCARS, formula=formula), 3, 1).notes)
