"""Row names and counters are left out, or else fitted with a warning."""

import numpy as np
import pandas as pd
import pytest

import bayes_linreg as blr

N = 60
RNG = np.random.default_rng(0)
DOSE = RNG.uniform(0, 10, N).round(1)
GAIN = (20 + 2 * DOSE + RNG.normal(size=N)).round(1)
SLOPE = np.polyfit(DOSE, GAIN, 1)[0]
COUNTS = {
    "in order": np.arange(1, N + 1),
    "reversed": np.arange(N)[::-1],
    "sorted by the target": GAIN.argsort().argsort(),
    "filtered and sorted": np.sort(RNG.choice(90, N, replace=False))[GAIN.argsort().argsort()],
    "sampled": RNG.choice(100_000, N, replace=False),
    "joined": np.tile(np.arange(N // 2), 2),
    "resampled": np.arange(N) // 2 + np.arange(N) % 2 / 10,
}
DENSE = list(COUNTS)[:4]


def table(name, values, first=True):
    frame = pd.DataFrame({"dose": DOSE, "y": GAIN})
    frame.insert(0 if first else 1, name, values)
    return frame


def assert_left_out(data, name):
    assert blr.maximum_likelihood(data).weights[1:] == pytest.approx([SLOPE])
    assert f"Left out {name!r}: row numbers." in data.notes
    assert data.warnings == ()


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("name", ["rownames", "Row.names", "rowid", "__index_level_0__"])
def test_row_names_are_left_out_whatever_they_hold(read, name, count):
    frame = table(name, COUNTS[count])
    assert_left_out(read(frame.to_csv(index=False)), name)
    assert blr.read_table(frame, formula="y ~ .").names == ("intercept", "dose")


@pytest.mark.parametrize("count", DENSE)
@pytest.mark.parametrize("name", ["index", "Obs", "obs_number", "No.", "row", "Unnamed: 0.1"])
def test_a_counter_is_left_out_in_any_order(name, count):
    values = COUNTS[count]
    for cells in values, values.astype(float), values.astype(str):
        assert_left_out(blr.read_table(table(name, cells, first=False), "y"), name)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("index", "sampled"),
        ("index", "joined"),
        ("Unnamed: 0", "resampled"),
        ("number", "sorted by the target"),
        ("NO", "filtered and sorted"),
        ("X", "in order"),
        ("V1", "reversed"),
        ("Patient", "in order"),
        ("studyid", "filtered and sorted"),
        ("car", "filtered and sorted"),
    ],
)
def test_a_doubtful_counter_is_kept_with_a_warning_that_can_be_followed(name, count):
    frame = table(name, COUNTS[count])
    data = blr.read_table(frame, "y")
    (warning,) = data.warnings
    assert name in data.names
    assert warning.startswith(f"{name!r} is fitted as a predictor")
    assert warning in blr.fit(data, prior="weak").warnings
    assert len(blr.read_table(frame, formula="y ~ .").warnings) == 1

    advised = warning.partition("--formula '")[2].partition("'")[0]
    assert blr.read_table(frame, "y", formula=advised).names == ("intercept", "dose")
    assert blr.read_table(frame, formula=f"y ~ `{name}` + dose").warnings == ()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", COUNTS["in order"]),
        ("year", 1960 + COUNTS["reversed"]),
        ("price", COUNTS["sampled"]),
        ("number", RNG.poisson(4, N)),
        ("index", RNG.normal(100, 5, N)),
        ("acid", RNG.integers(20, 60, N)),
    ],
)
def test_measurements_are_kept_in_silence(name, values):
    data = blr.read_table(table(name, values), "y")
    assert (data.names, data.warnings) == (("intercept", name, "dose"), ())


def test_an_only_predictor_gets_no_warning():
    assert blr.read_table(pd.DataFrame({"X": range(N), "y": GAIN}), "y").warnings == ()


def test_row_names_can_be_asked_for():
    frame = table("rownames", COUNTS["in order"])
    assert blr.read_table(frame, formula="y ~ rownames").names == ("intercept", "rownames")


@pytest.mark.parametrize("name", ["number", "index", "obs"])
def test_a_few_consecutive_values_out_of_order_are_a_predictor(name):
    frame = pd.DataFrame({name: [3, 1, 4, 2, 5], "y": [7, 3, 9, 5, 11]})
    assert blr.maximum_likelihood(blr.read_table(frame, "y")).weights == pytest.approx([1, 2])


def test_text_under_such_a_name_is_a_category_only_if_it_repeats():
    assert len(blr.read_table(table("row_label", list("abc") * 20), "y").names) == 4
    names = [f"plot {k}" for k in range(N)]
    assert blr.read_table(table("rownames", names), "y").names == ("intercept", "dose")
