"""In the caller's Axes, a plot keeps what the caller has set."""

import pickle

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator
from pytest import approx

import bayes_linreg as blr
from tests.plots.reading import faults, lines, words

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

LINE = blr.example("line")
FIT = blr.fit(LINE)
HIGH = blr.fit(blr.Dataset(LINE.X, LINE.y + 30, LINE.intercept), 0.4, 50)
UNKNOWN = blr.fit(LINE, blr.priors.HalfNormal(1), 1)
# Each plot, with its argument and its number of panels.
PLOTS = {
    "posterior": (FIT, 2),
    "scales": (UNKNOWN, 2),
    "forest": (FIT, 2),
    "pair": (FIT, 2),
    "predictive": (FIT, 1),
    "fit": (FIT, 2),
    "predictive_check": (FIT, 2),
    "updates": (FIT, 8),
    "path": (FIT, 1),
    "risk": (blr.risk(LINE, [1, 1], 1), 1),
    "bias_variance": (FIT, 1),
    "refits": (FIT, 3),
    "validation": (blr.cross_validate(LINE), 1),
    "evidence": ({"a": FIT, "b": UNKNOWN}, 2),
    "constraints": (FIT, 2),
}


def assert_a_guest(plot, source, count):
    figure = Figure(layout="tight")
    engine = figure.get_layout_engine()
    axes = figure.subplots(1, count, squeeze=False)
    for ax in axes.flat:
        ax.set(xlim=(0.1, 7), ylim=(0.2, 0.9), xlabel="my x", ylabel="my y")
        title = ax.set_title("mine", loc="left", size=23, family="serif")
    assert plot(source, ax=axes) is figure
    for ax in axes.flat:
        assert ax.has_data() and (ax.get_xlim(), ax.get_ylim()) == ((0.1, 7), (0.2, 0.9))
        assert [ax.get_title(place) for place in ("left", "center", "right")] == ["mine", "", ""]
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("my x", "my y")
    assert title.get_fontsize() == 23 and title.get_fontfamily() == ["serif"]
    assert figure.axes == list(axes.flat) and not figure.texts
    assert figure.get_layout_engine() is engine


@pytest.mark.parametrize("name", PLOTS)
def test_limits_titles_labels_and_layout_are_kept(name):
    assert_a_guest(getattr(blr, f"plot_{name}"), *PLOTS[name])


@pytest.mark.pymc
def test_plots_of_draws_keep_them_too(report, sparse):
    assert_a_guest(blr.plot_diagnostics, report, 4)
    assert_a_guest(blr.plot_draws, report, 6)
    assert_a_guest(blr.plot_sparsity, sparse, 2)
    for plot in blr.plot_posterior, blr.plot_forest, blr.plot_pair:
        assert_a_guest(plot, report, 2)


@pytest.mark.parametrize("fits", [(FIT, HIGH), (HIGH, FIT)])
def test_a_shared_axis_widens_for_each_panel(fits):
    alone = [blr.plot_predictive(fit).axes[0].get_ylim() for fit in fits]
    axes = Figure().subplots(1, 2, sharey=True)
    for ax, fit in zip(axes, fits, strict=True):
        blr.plot_predictive(fit, ax=ax)
    assert axes[0].get_ylim() == (np.min(alone), np.max(alone))
    assert len(pickle.loads(pickle.dumps(axes[0].figure)).axes) == 2


def test_panels_of_one_plot_may_share_their_axes():
    alone = [ax.get_xlim() for ax in blr.plot_posterior(HIGH).axes]
    axes = Figure().subplots(2, sharex=True)
    blr.plot_posterior(HIGH, ax=axes)
    assert axes[0].get_xlim() == (np.min(alone), np.max(alone))


def test_the_callers_own_data_stay_in_view():
    theirs, ours = Figure().subplots(1, 2, sharey=True)
    theirs.plot([0, 1], [-40, 0])
    blr.plot_predictive(HIGH, ax=ours)
    assert theirs.get_ylim()[0] < -40 and theirs.get_ylim()[1] > 31


@pytest.mark.parametrize("clear", [False, True])
def test_limits_that_were_ours_can_be_fixed_by_the_caller(clear):
    ax = Figure().add_subplot()
    blr.plot_predictive(FIT, ax=ax)
    limits = ax.get_ylim()
    if clear:
        ax.clear()
    ax.set_ylim(limits)
    blr.plot_predictive(HIGH, ax=ax)
    assert ax.get_ylim() == limits


def test_a_cleared_axes_starts_afresh():
    ax = Figure().add_subplot()
    blr.plot_predictive(FIT, ax=ax)
    ax.clear()
    blr.plot_predictive(HIGH, ax=ax)
    assert ax.get_ylim() == blr.plot_predictive(HIGH).axes[0].get_ylim()


def test_the_callers_ticks_and_aspect_are_kept():
    ax = Figure().add_subplot(xticks=[-1, 0, 0.3], aspect="equal")
    ax.yaxis.set_major_locator(MultipleLocator(0.25))
    blr.plot_pair(FIT, ax=ax)
    assert list(ax.get_xticks()) == [-1, 0, 0.3] and np.diff(ax.get_yticks()) == approx(0.25)
    assert ax.get_box_aspect() is None


def test_a_style_that_puts_titles_on_the_left():
    with matplotlib.rc_context({"axes.titlelocation": "left"}):
        titled, bare = Figure().subplots(2)
        titled.set_title("mine")
        blr.plot_path(FIT, ax=titled)
        blr.plot_pair(FIT, ax=bare)
    assert titled.get_title("left") == "mine" and bare.get_title("left").startswith("prior ×")
    assert not titled.get_title() and not bare.get_title()


@pytest.mark.parametrize("size", [13, 20])
def test_a_chosen_legend_size_is_kept(size):
    with matplotlib.rc_context({"legend.fontsize": size}):
        ax = Figure().add_subplot()
        blr.plot_predictive(FIT, ax=ax)
        (in_a_small_figure,) = blr.plot_predictive(FIT, size=(6, 4)).legends
    for legend in ax.get_legend(), in_a_small_figure:
        assert {text.get_fontsize() for text in legend.get_texts()} == {size}


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_subfigure_beside_a_colorbar(layout):
    figure = Figure((14, 5), layout=layout)
    theirs, ours = figure.subfigures(1, 2)
    ax = theirs.add_subplot()
    theirs.colorbar(ax.imshow(np.eye(3)))
    engine = figure.get_layout_engine()
    blr.plot_pair(FIT, figure=ours)
    assert not faults(figure) and figure.get_layout_engine() is engine
    boxes = [panel.get_tightbbox() for panel in ours.axes]
    assert ours.bbox.x0 < boxes[0].x0 < boxes[0].x1 < boxes[1].x0 < boxes[1].x1 < ours.bbox.x1


def test_an_empty_title_removes_ours_from_every_panel():
    axes = Figure().subplots(2, 2)
    blr.plot_updates(FIT, rows=[0, 5], ax=axes, title="", legend=False)
    assert "row" not in words(axes[0, 0].figure) and lines(axes[0, 1], "posterior")


def test_bad_axes_are_refused_before_anything_is_drawn():
    axes = Figure().subplots(3)
    for given, message in [
        (axes, "2 panels, and ax= holds 3"),
        ([], "sequence of them"),
        ([axes[0], None], "sequence of them"),
        ([axes[0], Figure().add_subplot()], "one figure"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            blr.plot_fit(FIT, ax=given)
    assert not any(ax.has_data() for ax in axes)
