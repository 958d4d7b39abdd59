"""Which columns are used, how they are encoded, and the same design for new rows."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr

FRAME = pd.DataFrame(
    {
        "a": [1, 2, 3, 4, 6, 8],
        "c": list("pqrpqr"),
        "k": [4, 4, 10, 10, 6, 6],
        "y": [2, 1, 5, 3, 9, 7],
    }
)


def fit(data):
    return blr.posterior(data, noise_sd=3, prior_sd=2)


def test_a_dropped_row_gives_the_exact_posterior():
    frame = pd.DataFrame({"one": 1, "x": [0, 1, 2, 3, 5], "y": [1, 3, None, 5, 7]})
    data = blr.read_table(frame, "y", intercept=False)
    assert fit(data).mean == pytest.approx([272 / 347, 428 / 347], rel=1e-13)
    assert data.notes == ("Dropped 1 row of 5 for missing values: 1 in 'y'.",)


@pytest.mark.parametrize(
    ("name", "values", "used"),
    [
        ("x", [1, 2, 3, 4, 5, 6], True),
        ("year", [2001, 2002, 2003, 2004, 2005, 2006], True),
        ("humid", [1, 2, 3, 4, 5, 6], True),
        ("NO", [12, 7, 30, 4, 5, 6], True),
        ("index", [100, 104, 109, 115, 120, 131], True),
        ("ID", [1.5, 2.5, 3, 4, 5, 6], True),
        ("date", [2012.9, 2013.1, 2013.5, 2012.6, 2013, 2013], True),
        ("No.", [1, 2, 3, 4, 5, 6], False),
        ("PassengerId", [9, 2, 7, 4, 5, 6], False),
        ("shop_id", [1, 1, 1, 2, 2, 2], False),
        ("Unnamed: 0", [0, 1, 2, 3, 4, 5], False),
        ("who", list("uvwxyz"), False),
        ("same", list("uuuuuu"), False),
        ("remark", [None, None, "late", None, "late", None], False),
        ("day", pd.to_datetime(["2024-01-05", "2024-01-06"] * 3), False),
        ("day", ["5 Jan 2024", "6 Jan 2024"] * 3, False),
        ("day", ["05.01.2024", "06.01.2024"] * 3, False),
        ("day", [20240105, 20240106] * 3, False),
        ("date", [45296, 45297] * 3, False),
    ],
)
def test_a_column_is_used_or_said_to_be_left_out(name, values, used):
    data = blr.read_table(FRAME[["a", "y"]].assign(**{name: values}), "y")
    assert (name in data.names, data.n_rows) == (used, 6)
    assert any(note.startswith(f"Left out {name!r}") for note in data.notes) != used


def test_many_different_stray_words_do_not_make_a_category():
    scores = [1, 2, 3, 4, 5] * 40 + [f"no answer {letter}" for letter in "abcdefghijkl"]
    with pytest.raises(blr.InputError, match="'score' has 'no answer a' in row 200"):
        blr.read_table(pd.DataFrame({"score": scores, "y": range(212)}), "y")


def test_numbers_among_many_codes_are_codes():
    tickets = [*range(1000, 1045), *(f"PC {number}" for number in range(15))]
    data = blr.read_table(pd.DataFrame({"ticket": tickets, "a": [1, 5] * 30, "y": 2}), "y")
    assert data.names == ("intercept", "a")


def test_indicators():
    data = blr.read_table(FRAME[["c", "y"]], "y")
    assert data.names == ("intercept", "c[q vs p]", "c[r vs p]")
    assert data.X.tolist() == [[0, 0], [1, 0], [0, 1]] * 2
    assert data.notes == ("'c' is a category with the baseline 'p'; its levels are 'p', 'q', 'r'.",)
    data = blr.read_table(FRAME[["c", "y"]], "y", intercept=False)
    assert (data.names, data.X.tolist()) == (("c[p]", "c[q]", "c[r]"), np.eye(3).tolist() * 2)


def test_dtypes_of_a_frame():
    frame = pd.DataFrame(
        {
            0: pd.array([1, 2, 3, None, 5], "Int64"),
            1: pd.array([True, False, True, True, None], "boolean"),
            2: pd.Categorical(["NA", "EU", "NA", "EU", "AS"], ["OC", "NA", "EU", "AS"]),
            3: ["TRUE", "false", "False", "true", "true"],
            4: [1.5, "2", 4, 8, 9],
        }
    ).set_axis(pd.Index([7] * 5, name="t"))
    before, data = frame.copy(), blr.read_table(frame, 4)
    assert data.names[1:] == ("0", "1", "2[EU vs NA]", "3")
    assert data.X.tolist() == [[1, 1, 0, 1], [2, 0, 1, 0], [3, 1, 0, 0]]
    assert data.y.tolist() == [1.5, 2, 4]
    assert "The index 't' is not used" in data.notes[0]
    assert np.array_equal(data.columns.rows(frame[:3]), data.X)
    pd.testing.assert_frame_equal(frame, before)


def test_na_in_text_is_pointed_out():
    data = blr.read_table(FRAME.assign(c=["NA", "EU", "AS"] * 2), "y")
    assert data.n_rows == 4
    assert any("'NA' in 'c' is missing" in note and "--missing" in note for note in data.notes)


def test_formula():
    data = blr.read_table(FRAME, formula="log(y) ~ I(a**2) + C(k) + a:c")
    a, k, c = FRAME.a, FRAME.k, FRAME.c
    expected = {"I(a ** 2)": a**2, "k[6 vs 4]": k == 6, "k[10 vs 4]": k == 10}
    expected |= {f"a:c[{level}]": a * (c == level) for level in "pqr"}
    assert (data.target, data.names[1:]) == ("log(y)", tuple(expected))
    assert np.array_equal(data.X, np.column_stack(list(expected.values())))
    assert np.array_equal(data.y, np.log(FRAME.y))


@pytest.mark.parametrize(
    ("formula", "options", "names"),
    [
        ("y ~ . - c", {}, ("intercept", "a", "k")),
        ("a + k", {"target": "Y"}, ("intercept", "a", "k")),
        ("~ a", {"target": "y"}, ("intercept", "a")),
        ("y ~ 1", {}, ("intercept",)),
        ("y ~ a - 1", {}, ("a",)),
        ("y ~ c", {"intercept": False}, ("c[p]", "c[q]", "c[r]")),
        ("y ~ C(k, contr.treatment(10))", {}, ("intercept", "k[4 vs 10]", "k[6 vs 10]")),
        ("y ~ I(c == 'a') + np.sqrt(a)", {}, ("intercept", "I(c == 'a')", "np.sqrt(a)")),
    ],
)
def test_ways_to_write_a_formula(formula, options, names):
    frame = FRAME.assign(who=list("uvwxyz"))
    assert blr.read_table(frame, formula=formula, **options).names == names


def test_only_the_columns_of_a_formula_matter():
    frame = FRAME.assign(k=[1, 2, None, "many", 5, 6])
    assert blr.read_table(frame, formula="y ~ . - k").n_rows == 6
    assert blr.read_table(frame, formula="y ~ C(k)").n_rows == 5


def test_names_and_cells_are_never_evaluated(tmp_path):
    code = f"open({str(tmp_path / 'made')!r}, 'w')"
    frame = FRAME.assign(c=[code, "_column0_"] * 3, log=FRAME.k, C=FRAME.a, Intercept=FRAME.a)
    frame = frame.rename(columns={"a": code, "k": "a.b"})
    for formula in "y ~ .", f"y ~ log(`{code}`) + log(log) + C(c) + C + a.b + Intercept":
        names = blr.read_table(frame, formula=formula).names
        assert {f"c[{code} vs _column0_]", "C", "a.b", "Intercept"} <= set(names)
    assert {f"log({code})", "log(log)"} <= set(names)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ aa", "Did you mean 'a'"),
        ("y ~ a +", "--formula failed"),
        ("y ~ root(a)", "'root' is not defined"),
        ("a + k", "no target"),
        ("y + a ~ k", "one target"),
        ("y ~ a | k", "one target"),
        ("y ~ y + a", "both sides"),
        ("c ~ a", "must hold numbers"),
        ("y ~ a + a^2", r"write I\(x\*\*2\)"),
        ("y ~ I(a^2)", r"write I\(x\*\*2\)"),
        ("y ~ log(a - 1)", r"'log\(a - 1\)' is -inf in row 0"),
        ("y ~ I(a - a.mean())", "depends on other rows"),
        ("y ~ C(c, levels=['p', 'q'])", "no level 'r'"),
        ("y ~ " + "*".join(f"I(a + {i})" for i in range(30)), "over 10,000 terms"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(blr.InputError, match=message) as caught:
        blr.read_table(FRAME, formula=formula)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ C(y)", "2,000 levels"),
        ("y ~ who", "2,000 levels"),
        ("a ~ C(y + 1)", "2,000 levels"),
        ("y ~ C(a):C(a + 1):C(a + 2)", "columns, past the limit"),
    ],
)
def test_too_many_levels(formula, message):
    i = np.arange(2000)
    frame = pd.DataFrame({"y": i, "a": i % 500, "who": [f"p{j}" for j in i]})
    with pytest.raises(blr.InputError, match=message):
        blr.read_table(frame, formula=formula)


DESIGNS = [{"target": "y"}, {"formula": "y ~ scale(a) + poly(k, 2) + c + C(k):log(a)"}]


@pytest.mark.parametrize("design", DESIGNS)
def test_new_rows_get_the_same_design(design):
    data = blr.read_table(FRAME, **design)
    post = pickle.loads(pickle.dumps(fit(data)))
    new = FRAME.loc[[4, 2], ["k", "c", "a"]].assign(other="text")
    expected = post.mean[0] + data.X[[4, 2]] @ post.mean[1:]
    assert post.predict(new).mean == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("new", "message"),
    [
        (FRAME.assign(c="s"), "'c' has 's' in row 0.*Use one of 'p', 'q', 'r'"),
        (FRAME.drop(columns="a"), "lacks 'a'"),
        (FRAME.assign(a=[1, None] * 3), "'a' has no value in row 1"),
        (FRAME.assign(c=["p", None] * 3), "'c' has no value in row 1"),
    ],
)
def test_bad_new_rows(design, new, message):
    with pytest.raises(blr.InputError, match=message):
        fit(blr.read_table(FRAME, **design)).predict(new)


@pytest.mark.parametrize("design", [{"target": "y"}, {"formula": "y ~ log(a) + C(c)"}])
def test_update(design):
    frame = pd.concat([FRAME, FRAME.assign(y=FRAME.a)])
    first, second = (blr.read_table(part, **design) for part in (frame[:6], frame[6:]))
    whole = fit(blr.read_table(frame, **design))
    assert fit(first).update(second).mean == pytest.approx(whole.mean, rel=1e-11)
    with pytest.raises(blr.InputError, match="q vs o"):
        fit(first).update(blr.read_table(FRAME.replace("p", "o"), **design))


@pytest.mark.parametrize("formula", ["y ~ center(a)", "scale(y) ~ a", "y ~ C(c, contr.sum)"])
def test_a_learnt_transform_cannot_update(formula):
    first, second = (blr.read_table(FRAME, formula=formula) for _ in range(2))
    with pytest.raises(blr.InputError, match="learnt"):
        fit(first).update(second)


def test_day_numbers_under_another_name_are_kept_with_a_warning():
    days = [45296, 45339, 45360, 45372, 45384, 45442]
    (warning,) = blr.read_table(FRAME.assign(sold=days), "y").warnings
    assert warning.startswith("'sold' is fitted as a predictor, but may hold a spreadsheet's day")
    salaries = [38200, 45000, 41750, 49900, 43100, 47250]
    assert blr.read_table(FRAME.assign(salary=salaries), "y").warnings == ()
