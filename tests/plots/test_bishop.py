"""Figures 3.7, 3.8 and 3.9 of Bishop's Pattern Recognition and Machine Learning.

Each is made in the caller's own grid, colours and labels, through public arguments alone, and is
then held against the book's formulas (3.53), (3.54) and (3.59).
"""

import numpy as np
import pytest
from matplotlib.colors import same_color, to_rgb
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from tests.plots.reading import CHI2, band, faults, form, lines, points

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

ALPHA = 2
BETA = 25
RNG = np.random.default_rng(3)
LINE_X = RNG.uniform(-1, 1, 20)
LINE_T = -0.3 + 0.5 * LINE_X + RNG.normal(0, 0.2, 20)
WAVE_X = RNG.uniform(0, 1, 25)
WAVE_T = np.sin(2 * np.pi * WAVE_X) + RNG.normal(0, 0.2, 25)
LINE_COUNTS = [0, 1, 2, 20]
WAVE_COUNTS = [1, 2, 4, 25]


def straight(x):
    return np.column_stack([np.ones(len(x)), x])


def gaussians(x):
    return np.exp(-((x[:, None] - np.linspace(0, 1, 9)) ** 2) / (2 * 0.1**2))


def by_the_book(design, t):
    """The posterior's mean and precision."""
    precision = ALPHA * np.eye(design.shape[1]) + BETA * design.T @ design
    return np.linalg.solve(precision, BETA * design.T @ t), precision


def figure_3_7(functions=6):
    data = blr.Dataset(straight(LINE_X), LINE_T, true_weights=[-0.3, 0.5])
    axes = Figure((6, 11), layout="constrained").subplots(4, 2)
    for (weights, space), titles in zip(axes, ["prior/posterior", "", "", ""], strict=True):
        weights.set(xlabel="$w_0$", ylabel="$w_1$", title=titles)
        space.set(xlabel="$x$", ylabel="$y$")
    axes[0, 1].set_title("data space")
    for ax in axes.flat:
        ax.set(xlim=(-1, 1), ylim=(-1, 1), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    blr.plot_updates(
        blr.fit(data, BETA**-0.5, ALPHA**-0.5),
        rows=LINE_COUNTS,
        functions=functions,
        ml=False,
        ax=axes.T,
        title="",
        legend=False,
        colors={"posterior": "darkred", "prior": "grey", "draws": "red", "data": "blue"},
    )
    return axes


def wave_figure(colors, **options):
    axes = Figure((10, 7), layout="constrained").subplots(2, 2)
    for ax in axes.flat:
        ax.set(xlabel="$x$", ylabel="$t$", ylim=(-1.5, 1.5), xticks=[0, 1], yticks=[-1, 0, 1])
    blr.plot_predictive(
        blr.fit(blr.Dataset(gaussians(WAVE_X), WAVE_T), BETA**-0.5, ALPHA**-0.5),
        x=WAVE_X,
        basis=gaussians,
        truth=lambda x: np.sin(2 * np.pi * x),
        x_range=(0, 1),
        rows=WAVE_COUNTS,
        ml=False,
        ax=axes,
        title="",
        legend=False,
        colors={"truth": "green", "data": "blue"} | colors,
        **options,
    )
    return axes


def figure_3_8():
    one_sd = stats.norm.cdf(1) - stats.norm.cdf(-1)
    return wave_figure({"posterior": "red", "noise": "red"}, probability=one_sd, functions=0)


def figure_3_9(functions=5):
    return wave_figure({"draws": "red", "posterior": "none"}, bands=False, functions=functions)


def colour_of(ax, label):
    return next(line.get_color() for line in ax.lines if line.get_label() == label)


def assert_drawn_from(weights, mean, precision):
    distances = form(np.array(weights), mean, precision)
    assert stats.kstest(distances, stats.chi2(len(mean)).cdf).pvalue > 1e-3


def test_sequential_learning():
    axes = figure_3_7()
    for (weights, space), n in zip(axes, LINE_COUNTS, strict=True):
        mean, precision = by_the_book(straight(LINE_X[:n]), LINE_T[:n])
        outlines = lines(weights, "posterior" if n else "prior: known so far")
        for outline, level in zip(outlines, CHI2, strict=True):
            assert form(outline, mean, precision) == approx(level)
        assert points(weights, "true weights")[0] == approx([-0.3, 0.5])
        assert [line[[0, -1], 0].tolist() for line in lines(space, "draws")] == [[-1, 1]] * 6
        assert sum(map(len, lines(space, "data"))) == n
        assert (weights.get_xlabel(), space.get_ylabel()) == ("$w_0$", "$y$")
    assert {(ax.get_xlim(), ax.get_ylim()) for ax in axes.flat} == {((-1, 1), (-1, 1))}
    assert [ax.get_title() for ax in axes.flat] == ["prior/posterior", "data space"] + [""] * 6
    assert (colour_of(weights, "posterior"), colour_of(space, "draws")) == ("darkred", "red")
    assert not lines(weights, "likelihood of the new rows") and not faults(weights.figure)


def test_the_lines_come_from_each_posterior():
    for (_, space), n in zip(figure_3_7(functions=150), LINE_COUNTS, strict=True):
        weights = [np.polyfit(*line.T, 1)[::-1] for line in lines(space, "draws")]
        assert_drawn_from(weights, *by_the_book(straight(LINE_X[:n]), LINE_T[:n]))


def test_the_predictive_distribution_to_one_sd():
    for ax, n in zip(figure_3_8().flat, WAVE_COUNTS, strict=True):
        mean, precision = by_the_book(gaussians(WAVE_X[:n]), WAVE_T[:n])
        x, curve = points(ax, "MAP = ridge").T
        phi = gaussians(x)
        sd = np.sqrt(1 / BETA + np.sum(phi * np.linalg.solve(precision, phi.T).T, axis=1))
        assert curve == approx(phi @ mean)
        below, above = ax.collections[1:]
        for k in 0, 100, 250:
            assert band(ax, below.get_label(), x[k])[0] == approx(curve[k] - sd[k])
            assert band(ax, above.get_label(), x[k])[1] == approx(curve[k] + sd[k])
        assert {tuple(shape.get_facecolor()[0, :3]) for shape in ax.collections} == {to_rgb("red")}
        assert same_color(colour_of(ax, "truth"), "green") and not lines(ax, "ML")
        assert (ax.get_ylim(), ax.get_ylabel(), ax.get_title()) == ((-1.5, 1.5), "$t$", "")
    assert not faults(ax.figure)


def test_functions_drawn_from_the_posterior():
    for ax, n in zip(figure_3_9(functions=150).flat, WAVE_COUNTS, strict=True):
        curves = lines(ax, "exact draws")
        weights = [np.linalg.lstsq(gaussians(c[:, 0]), c[:, 1])[0] for c in curves]
        assert_drawn_from(weights, *by_the_book(gaussians(WAVE_X[:n]), WAVE_T[:n]))
        assert len(curves) == 150 and not ax.collections
        assert (colour_of(ax, "exact draws"), colour_of(ax, "MAP = ridge")) == ("red", "none")
