import pytest

import bayes_linreg as blr


@pytest.mark.parametrize(
    ("name", "options", "origins"),
    [
        ("diabetes", {}, ("evidence", "evidence", "implied")),
        ("diabetes", {"prior_sd": 3}, ("evidence", "given", "implied")),
        ("diabetes", {"penalty": 3}, ("evidence", "implied", "given")),
        ("diabetes", {"select": "gcv", "prior_sd": 3}, ("implied", "given", "gcv")),
        ("line", {}, ("example", "example", "implied")),
        ("line", {"penalty": 3}, ("example", "implied", "given")),
        ("line", {"select": "evidence"}, ("evidence", "evidence", "implied")),
    ],
)
def test_where_the_scales_come_from(name, options, origins):
    data = blr.example(name)
    found = blr.fit(data, **options)
    assert found.origins == origins
    for key, origin in zip(("noise_sd", "prior_sd", "penalty"), origins, strict=True):
        if origin in ("given", "example"):
            assert getattr(found, key) == pytest.approx(options.get(key) or getattr(data, key))


def test_select_uses_the_best_penalty():
    data = blr.example("diabetes")
    best = blr.cross_validate(data, method="kfold", folds=3, seed=7).best
    assert blr.fit(data, select="kfold", folds=3, seed=7).penalty == pytest.approx(best)
    with pytest.raises(blr.InputError, match="Leave one of them out"):
        blr.fit(data, penalty=1, select="loo")


def test_unequal_scales_get_advice():
    data = blr.example("diabetes")
    assert any("--standardize" in note for note in blr.fit(data).notes)
    assert not any("--standardize" in note for note in blr.fit(data.standardized()).notes)


def test_names_stay_text_in_tables():
    found = blr.fit(blr.Dataset([[1, 2], [3, 5]], [1, 2], names=["<b>$x$", "a\x1b[2J\nb"]), 1, 1)
    assert "<b>" not in found._repr_html_()
    assert "\x1b" not in repr(found)
    assert "a\\x1b[2J\\nb" in repr(found)


def test_the_tables_say_which_penalty_was_chosen_and_in_what_units():
    fit = blr.fit(blr.example("diabetes").standardized(), prior="laplace", select="kfold")
    table = fit.model_table().columns
    chosen = table["from"].index("K-fold cross-validation")
    assert table["setting"][chosen] == "lasso penalty on ‖w‖₁"
    assert table["value"][chosen] == pytest.approx(fit.selection.best)
    assert fit.selection.notes[0].startswith("Of the lasso penalties on ‖w‖₁ tried (133), the best")
    assert "per standard deviation" in fit.table().title
