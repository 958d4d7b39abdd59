"""The report's sentences are true of the model that was fitted."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.reporting.files import caption_of, page
from bayes_linreg.reporting.meaning import headline, how_scales_were_chosen, how_to_read

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "speed": np.tile(np.arange(4.0, 24), 3),
        "kind": np.repeat(["bus", "car", "speed"], 20),  # a level with a predictor's name
        "road": np.tile(["dry", "wet"], 30),
        "other": RNG.normal(size=60),
    }
)
TABLE["dist"] = (
    0.2 * TABLE.speed**2 + 40 * (TABLE.road == "wet") + np.repeat([30, 0, 60], 20)
) + RNG.normal(0, 3, 60)


def read(right, left="dist"):
    return blr.read_table(TABLE, formula=f"{left} ~ {right}")


def flat_fit(data):
    """Under flat priors the posterior's intervals are those of least squares."""
    return blr.fit(data, priors.Jeffreys(), penalty=0)


def numbers(text):
    text = text.replace("95%", "").replace("−", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


@pytest.mark.parametrize(("left", "direction"), [("dist", "higher"), ("I(-dist)", "lower")])
def test_a_slope_is_stated_in_the_tables_units(left, direction):
    line = stats.linregress(TABLE.speed, TABLE.dist)
    low, high = stats.t(58, line.slope, line.stderr).interval(0.95)
    assert headline(flat_fit(read("speed", left).standardized())) == (
        f"On average, {left} is {line.slope:.1f} {direction} for each extra unit of speed "
        f"(95% credible interval {low:.1f} to {high:.1f})."
    )


def test_an_interval_that_holds_zero_is_said_to_leave_the_direction_open():
    line = stats.linregress(TABLE.other, TABLE.dist)
    low, high = stats.t(58, line.slope, line.stderr).interval(0.95)
    text = headline(flat_fit(read("other")))
    assert "the direction is uncertain" in text
    assert numbers(text) == pytest.approx([abs(line.slope), -low, high], abs=0.5)


def test_categories_are_stated_by_their_levels():
    dry, wet = TABLE.groupby("road").dist.mean()
    text = headline(flat_fit(read("road")))
    assert f"{wet - dry:.0f} higher where road is wet than where it is dry" in text
    _, low, high = TABLE.groupby("kind").dist.mean()
    assert headline(flat_fit(read("kind").standardized())).endswith(
        f"lowest ({low:.1f}) where kind is car, and highest ({high:.1f}) where kind is speed."
    )


def test_a_curve_is_stated_by_its_extremes():
    low, high = np.polyval(np.polyfit(TABLE.speed, TABLE.dist, 2), [4, 23])
    text = headline(flat_fit(read("speed + I(speed**2)").standardized()))
    assert numbers(text) == pytest.approx([low, 4, high, 23], abs=0.5)
    text = headline(flat_fit(read("poly(speed, 2)")))
    assert numbers(text) == pytest.approx([low, high], abs=0.5)


def test_the_lasso_alone_claims_no_interval():
    assert "interval" not in headline(blr.fit(read("speed"), 30, 5, prior="laplace"))
    assert "to zero" in headline(blr.fit(read("other"), 30, 0.01, prior="laplace"))
    fit = blr.fit(read("speed + other"), prior="laplace")
    assert caption_of("forest", fit).title == "The lasso beside ML"


def test_there_is_no_headline_without_exactly_one_varying_predictor():
    constant = blr.Dataset([2, 2, 2], [1, 2, 4], intercept=True)
    for data in read("speed + road"), read("speed:other"), read("1"), constant:
        assert headline(blr.fit(data, 1, 1)) == ""


@pytest.mark.parametrize(
    ("right", "said"),
    [
        ("speed + other", {"one more unit", "held fixed"}),
        ("log(speed)", {"one more unit"}),
        ("kind + speed", {"one more unit", "held fixed", "baseline bus"}),
        ("kind * road", {"baseline bus", "interaction"}),
        ("speed * other", {"interaction"}),
        ("speed + I(speed**2)", {"only together"}),
        ("bs(speed, df=4) + other", {"one more unit", "held fixed", "only together"}),
        ("speed + other + I(speed / other)", {"only together"}),
    ],
)
def test_each_kind_of_weight_is_explained_and_no_other(right, said):
    text = " ".join(how_to_read(read(right)))
    phrases = "one more unit", "held fixed", "baseline bus", "interaction", "only together"
    assert {phrase for phrase in phrases if phrase in text} == said


def test_powers_are_recognised_without_a_formula():
    assert "one more unit" not in " ".join(how_to_read(blr.example("polynomial")))


def test_a_prior_that_the_data_chose_is_not_said_to_come_first():
    data = read("speed + road")
    assert "beforehand" in how_scales_were_chosen(blr.fit(data, 30, 5))
    fit = blr.fit(data, select="kfold")
    text = page(fit, [], "", "")
    assert "the penalty by K-fold cross-validation" in text
    assert not re.search("beforehand|before the data", text + caption_of("pair", fit).text)
    assert f"best of the {len(fit.selection.penalties)}" in caption_of("validation", fit).text


def test_the_lassos_penalty_has_its_own_name():
    fit = blr.fit(read("speed + road + other"), prior="laplace", select="kfold")
    assert f"‖y − Xw‖² + {fit.selection.best:.4g}·‖w‖₁" in page(fit, [], "", "")
    assert caption_of("validation", fit).title == "Choosing the lasso's penalty"


def test_standardised_tables_state_their_units():
    fit = blr.fit(read("speed + road").standardized())
    titles = re.findall('<p class="title">(Weights .*?),', html.unescape(page(fit, [], "", "")))
    assert titles[:2] == [
        "Weights per unit of each column",
        "Weights per standard deviation of each column",
    ]
