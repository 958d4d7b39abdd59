"""Plots in the caller's figure, style and size."""

import io
import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

import bayes_linreg as blr
from bayes_linreg.plots import style
from tests.plots.reading import faults, lines, words

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")


@pytest.fixture(scope="module")
def fit():
    return blr.fit(blr.example("line"))


def test_axes_of_the_callers(fit):
    figure = Figure((10, 7), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    (own,) = axes[0].plot([0, 1], lw=5)
    plots = blr.plot_predictive, blr.plot_pair, blr.plot_forest, blr.plot_path
    for ax, plot in zip(axes, plots, strict=True):
        assert plot(fit, ax=ax, title="mine", legend=False) is figure
        assert lines(ax, "MAP = ridge") and ax.get_title() == "mine" and not ax.get_legend()
    assert figure.axes == list(axes) and not figure.texts and own.get_linewidth() == 5
    assert not faults(figure)


def test_subfigures_hold_their_own_plots(report):
    figure = Figure((12, 4.5))
    parts = figure.subfigures(1, 2)
    for part, plot in zip(parts, [blr.plot_posterior, blr.plot_pair], strict=True):
        assert plot(report, figure=part) is figure
    assert not faults(figure)
    for part in parts:
        boxes = [artist.get_tightbbox() for artist in (*part.axes, *part.texts)]
        assert len(part.axes) == 2
        assert all(part.bbox.x0 <= box.x0 < box.x1 <= part.bbox.x1 for box in boxes)


def test_a_figure_of_pyplots_can_be_shown(fit):
    figure = blr.plot_forest(fit, figure=plt.figure(), size=(7, 3))
    assert plt.gcf() is figure and figure.get_size_inches().tolist() == [7, 3]
    plt.close(figure)


def test_text_shrinks_to_fit_a_small_figure():
    figure = blr.plot_posterior(blr.fit(blr.example("diabetes").standardized()), size=(5, 3.5))
    assert not faults(figure) and len(figure.legends) == 1
    ticks = {label.get_fontsize() for ax in figure.axes for label in ax.get_xticklabels()}
    assert len(ticks) == 1 and 6 < ticks.pop() < 12
    assert isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)


def test_a_dark_style_with_large_fonts_outlasts_its_context(fit):
    with plt.style.context(["dark_background", {"font.size": 22, "font.family": "serif"}]):
        figure = blr.plot_pair(fit)
    assert not faults(figure) and figure.get_facecolor()[:3] == (0, 0, 0)
    for text in figure.findobj(Text):
        if text.get_text() and text.get_visible():
            assert np.mean(to_rgb(text.get_color())) > 0.5
            assert text.get_fontsize() > 17 and text.get_fontfamily()[0] == "serif"
    assert min(np.mean(to_rgb(line.get_color())) for line in figure.axes[1].lines) >= 0.4


def test_an_axes_made_dark_by_hand(fit):
    ax = Figure().add_subplot(facecolor="#101020")
    blr.plot_fit(fit, ax=ax)
    (data,) = (line for line in ax.lines if line.get_label() == "data")
    assert data.get_color() == style.DARK.ink


def test_the_default_style_keeps_our_look(fit):
    with matplotlib.style.context("default"):
        figure = blr.plot_forest(fit)
    assert figure.get_figwidth() == 11 and figure.axes[0].xaxis.label.get_fontsize() == 14
    assert figure.axes[0].xaxis.label.get_color() == style.INK
    assert len(pickle.loads(pickle.dumps(figure)).axes) == 1


def test_title_legend_and_notes_can_go(fit):
    figure = blr.plot_pair(fit, title="", legend=False, notes=False)
    assert not any(part in words(figure) for part in ("Ridge is", "rows", "Contours", "true w"))


def test_mathtext_on_request():
    fit = blr.fit(blr.Dataset(np.eye(2), [1, 2], names=[r"$\beta_1$", r"$\bad{$"]), 1, 1)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        blr.plot_forest(fit, fit.names[0], mathtext=True).savefig(
            svg := io.StringIO(), format="svg"
        )
    assert "β" in svg.getvalue()
    with pytest.raises(blr.InputError, match="is not mathtext"):
        blr.plot_forest(fit, mathtext=True)


def test_a_refusal_leaves_the_callers_figure_alone(fit):
    ax = Figure().add_subplot()
    for options, message in [
        ({"ax": ax}, "has 2 panels"),
        ({"ax": [ax, ax]}, "same Axes twice"),
        ({"ax": ax, "size": (4, 3)}, "already has"),
        ({"figure": ax.figure}, "empty Figure"),
        ({"figure": ax}, "goes in ax="),
        ({"title": r"$\bad{$"}, "is not mathtext"),
        ({"size": 5}, "width, height"),
        ({"figure": Figure().subfigures(), "size": (4, 3)}, "from its Figure"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            blr.plot_posterior(fit, **options)
    assert not ax.has_data() and ax.figure.axes == [ax]


def test_the_same_plot_is_laid_out_the_same_to_the_last_digit(fit):
    figures = [blr.plot_pair(fit) for _ in range(4)]
    for figure in figures:
        figure.draw_without_rendering()
    assert len({figure.axes[1].bbox.bounds for figure in figures}) == 1
