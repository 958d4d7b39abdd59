"""The arguments that plots share: probability, ml and colors."""

import inspect
import re

import numpy as np
import pytest
from matplotlib.collections import Collection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.plots import style
from bayes_linreg.plots.labels import labels
from tests.plots.five_points import MEAN, ML, SD, G, S
from tests.plots.reading import collections, form, lines, points, words
from tests.plots.test_guest import PLOTS

NAMES = [name for name in blr.__all__ if name.startswith("plot_")]


def taking(argument):
    return [n for n in PLOTS if argument in inspect.signature(getattr(blr, f"plot_{n}")).parameters]


def colours_in(figure):
    found = [text.get_color() for text in figure.findobj(Text)]
    found += [line.get_color() for line in figure.findobj(Line2D)]
    for shape in *figure.findobj(Collection), *figure.findobj(Patch):
        found += [*to_rgba_array(shape.get_facecolor()), *to_rgba_array(shape.get_edgecolor())]
    return {to_hex(colour).upper() for colour in found}


@pytest.mark.parametrize("name", PLOTS)
def test_no_usual_colour_is_left_once_all_are_replaced(name):
    plot, source = getattr(blr, f"plot_{name}"), PLOTS[name][0]
    roles = "posterior", "ml", "prior", "lasso", "draws", "noise"
    found = colours_in(plot(source, colors=dict.fromkeys(roles, (1, 0, 1))))
    assert "#FF00FF" in found and not found & {getattr(style, role.upper()) for role in roles}


@pytest.mark.parametrize("name", taking("ml"))
def test_ml_can_be_left_out(name):
    plot, source = getattr(blr, f"plot_{name}"), PLOTS[name][0]
    assert "ML" not in words(plot(source, ml=False))


@pytest.mark.parametrize("name", taking("probability"))
def test_no_text_keeps_the_usual_probability(name):
    plot, source = getattr(blr, f"plot_{name}"), PLOTS[name][0]
    assert "95%" not in words(plot(source, probability=0.8))


@pytest.mark.pymc
def test_intervals_hold_the_probability(report, five):
    (ax,) = blr.plot_forest(report, probability=0.5).axes
    errors = np.sqrt(np.sum((five.y - five.X @ ML) ** 2) / 3 * np.diag(np.linalg.inv(G)))
    expected = {"exact posterior": stats.norm(MEAN, SD), "ML's interval": stats.t(3, ML, errors)}
    for label, distribution in expected.items():
        segments = np.array(collections(ax, label)[0].get_segments())
        assert approx(np.array(distribution.interval(0.5))) == segments[..., 0].T
    quartiles = np.quantile(report.samples[..., 0], [0.25, 0.75])
    assert lines(ax, "PyMC's draws")[0][:, 0] == approx(quartiles)


@pytest.mark.parametrize("masses", [(0.5, 0.8), (0.2, 0.4)])
def test_regions_hold_the_probability(five, masses):
    figure = blr.plot_pair(blr.fit(five, 3, 2), probability=masses[1])
    for label, centre, precision in [
        ("prior", 0, np.eye(2) / 4),
        ("likelihood", ML, G / 9),
        ("exact posterior", MEAN, np.linalg.inv(S)),
    ]:
        for outline, mass in zip(lines(figure.axes[0], label), masses, strict=True):
            assert stats.chi2(2).cdf(form(outline, centre, precision)) == approx(mass)
    assert f"{masses[0]:.0%} and {masses[1]:.0%}" in words(figure)


def test_a_part_with_no_colour_leaves_the_legend(five):
    figure = blr.plot_predictive(blr.fit(five, 3, 2), colors={"noise": "none", "ml": "none"})
    listed = {text.get_text() for text in figure.legends[0].get_texts()}
    assert listed == {"data", "95% for the function", "exact draws", "MAP = ridge"}


def test_bad_options(five):
    for options, message in [
        ({"probability": 95}, "between 0 and 1"),
        ({"ml": "no"}, "True or False"),
        ({"colors": "red"}, "must be a dict"),
        ({"colors": {"posterio": "red"}}, "Did you mean 'posterior'"),
        ({"colors": {"ml": "reddish"}}, "no matplotlib colour"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            blr.plot_pair(blr.fit(five, 3, 2), **options)


@pytest.mark.parametrize("name", NAMES)
def test_an_editor_shows_the_true_signature(name):
    import jedi  # which IPython uses, and which reads the source without running it

    script = jedi.Script(
        f"import bayes_linreg as blr\nblr.{name}(", environment=jedi.InterpreterEnvironment()
    )
    (shown,) = script.get_signatures()
    parameters = list(inspect.signature(getattr(blr, name)).parameters)
    assert [parameter.name for parameter in shown.params] == parameters
    assert {"ax", "colors", "figure"} <= set(parameters)


def test_ml_is_no_point_after_one_row(five):
    figure = blr.plot_pair(blr.fit(five.subset([1]), 3, 2))
    assert not lines(figure, "ML") and "ML" not in [t.get_text() for t in figure.axes[0].texts]
    assert lines(figure, "likelihood")


def test_ml_is_marked_for_a_pair_that_the_data_fix(five):
    X = np.column_stack([five.X, np.zeros(5)])
    figure = blr.plot_pair(blr.fit(blr.Dataset(X, five.y), 3, 2), ["x1", "x2"])
    assert points(figure, "ML")[0] == approx(ML)


@pytest.mark.parametrize("width", [14, 20, 24, 28])
def test_a_shortened_name_fits_no_other(width):
    species = [f"species[{name} or Adelie]" for name in ("Gentoo", "Chinstrap")]
    long = [f"a very long start, then {word}, and a very long ending" for word in ("one", "two")]
    names = [*species, *(f"{name}:sex[male or female]" for name in species), *long]
    for j, name in enumerate(names):
        (text,) = labels(names, [j], width)
        pattern = ".*".join(map(re.escape, text.split("…")))
        assert [other for other in names if re.fullmatch(pattern, other)] == [name]
        assert len(text) <= width


def test_a_long_category_first_loses_its_baseline():
    names = [f"species[{name} vs Adelie]:sex[male vs female]" for name in ("Gentoo", "Chinstrap")]
    expected = ["species[Gentoo]:sex[male]", "species[Chinstrap]:sex[male]"]
    assert labels(names, [0, 1], 30) == expected
    first, second = labels(["long column[a vs first]", "long column[a vs second]"], [0, 1], 20)
    assert "first" in first and "second" in second


@pytest.mark.parametrize("width", [14, 20, 24])
def test_a_long_interaction_keeps_both_of_its_levels(width):
    species = [f"species[{name} vs Adelie]" for name in ("Gentoo", "Chinstrap")]
    names = [*species, *(f"{name}:sex[male vs female]" for name in species)]
    assert labels(names, [2, 3], width) == ["Gentoo:male", "Chinstrap:male"]
    (alone,) = labels(["smoker_during_pregnancy[yes vs no]"], [0], width)
    assert alone.startswith("smoker") and alone.endswith("[yes]")


def test_names_that_print_alike_get_their_positions():
    assert labels(["a\nb", "a\nb", "c"], [0, 1, 2])[1].endswith(" [1]")


def test_each_penalty_has_its_own_name(five):
    text = words(blr.plot_validation(blr.cross_validate(five, method="kfold", estimator="lasso")))
    assert "lasso penalty on ‖w‖₁" in text and "λ" not in text


def test_standardised_weights_state_their_units():
    fit = blr.fit(blr.example("diabetes").standardized(), 54, 4, prior="laplace")
    for plot in blr.plot_forest, blr.plot_posterior, blr.plot_pair:
        assert "per standard deviation" in words(plot(fit, ["bmi", "bp"]))
    assert blr.plot_forest(fit).get_suptitle() == "The lasso beside ML's 95% intervals"
