"""What every plot promises: no side effects, names as text, and sense at the edges."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import bayes_linreg as blr
from tests.plots.reading import faults, points

pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")

X = np.random.default_rng(0).normal(size=(8, 2))
Y = X @ [1, -2] + np.sin(np.arange(8))
EDGES = {
    "one row": (blr.Dataset(X[:1], Y[:1]), 1, 2),
    "one column": (blr.Dataset(X[:, 0], Y), 1, 2),
    "only an intercept": (blr.Dataset(X[:, :0], Y, intercept=True), 1, 2),
    "zero and constant columns": (blr.Dataset(X * 0 + [0, 3], Y, intercept=True), 1, 2),
    "constant y, an exact fit": (blr.Dataset(X[:, 0], Y * 0 + 3, intercept=True), 1e-14, 2),
    "huge": (blr.Dataset(X, Y * 1e100), 1e100, 2e100),
    "tiny": (blr.Dataset(X * 1e100, Y, names=["long name " * 20 + end for end in "ab"]), 1, 1e-100),
}


@pytest.mark.parametrize("edge", EDGES)
def test_edges(edge):
    fit = blr.fit(*EDGES[edge])
    for plot in blr.plot_fit, blr.plot_forest, blr.plot_pair, blr.plot_posterior:
        figure = plot(fit)
        assert not faults(figure)
    for ax, mode in zip(figure.axes, fit.exact_map, strict=True):
        assert ax.get_xlim()[0] < points(ax, "MAP = ridge")[0, 0] == mode < ax.get_xlim()[1]


NOT_POWERS, NOT_TWO = "not powers of one input", "exactly 2"
REFUSALS = {  # by the path, the predictive plot, the updates and the constraints
    "one row": (None, NOT_POWERS, None, None),
    "only an intercept": ("has no path", NOT_POWERS, NOT_TWO, NOT_TWO),
    "zero and constant columns": (None, NOT_POWERS, NOT_TWO, None),
    "constant y, an exact fit": (None, None, None, NOT_TWO),
    "tiny": (None, NOT_POWERS, None, None),
}


@pytest.mark.parametrize("edge", REFUSALS)
def test_edges_of_the_lessons(edge):
    fit = blr.fit(*EDGES[edge])
    plots = blr.plot_path, blr.plot_predictive, blr.plot_updates, blr.plot_constraints
    for plot, refusal in zip(plots, REFUSALS[edge], strict=True):
        if refusal:
            with pytest.raises(blr.InputError, match=refusal):
                plot(fit)
        else:
            assert not faults(plot(fit))


@pytest.mark.pymc
def test_a_single_draw(report):
    stats = {"sample_stats": {"diverging": np.ones((1, 1), bool)}}
    short = replace(report, samples=report.samples[:1, :1], draws=stats)
    for plot in blr.plot_posterior, blr.plot_forest, blr.plot_pair, blr.plot_diagnostics:
        assert not faults(plot(short))


@pytest.mark.pymc
@pytest.mark.parametrize("plot", [blr.plot_posterior, blr.plot_forest, blr.plot_diagnostics])
def test_names_stay_text_and_nothing_else_changes(plot, sparse):
    names = sparse.names if plot is not blr.plot_diagnostics else sparse.names[-3:]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40, "svg.fonttype": "none"}):
        before = dict(matplotlib.rcParams.copy())
        figure = plot(sparse, names)
        figure.savefig(svg := io.StringIO(), format="svg", bbox_inches="tight")
        assert dict(matplotlib.rcParams.copy()) == before
    assert not plt.get_fignums() and not faults(figure)
    printed = {text.split(" [")[0] for text in ElementTree.fromstring(svg.getvalue()).itertext()}
    assert printed >= set(names)


@pytest.mark.pymc
def test_a_large_title_clears_a_tick_at_the_very_top(sparse):
    with matplotlib.rc_context({"font.size": 40}):
        figure = blr.plot_diagnostics(sparse, sparse.names[-3:])
    figure.axes[0].set(ylim=(-2.5, 2.5), yticks=[-2.5, 0, 2.5])
    assert not faults(figure)


def test_a_tight_crop_keeps_all_the_text(five):
    figure = blr.plot_forest(blr.fit(five, 3, 2))
    crop = figure.get_tightbbox().transformed(figure.dpi_scale_trans).padded(1)
    assert len(figure.texts) >= 2
    assert all(
        crop.count_contains(text.get_window_extent().corners()) == 4 for text in figure.texts
    )


def test_bad_input(report, five):
    fit, wide = blr.fit(five, 3, 2), blr.fit(blr.example("wide"))
    for call, message in [
        (lambda: blr.plot_posterior(five), "Pass check"),
        (lambda: blr.plot_fit(X, Y), r"Dataset\(X, y\)"),
        (lambda: blr.plot_predictive(X, Y), r"Dataset\(X, y\)"),
        (lambda: blr.plot_updates(X, Y), r"Dataset\(X, y\)"),
        (lambda: blr.plot_constraints(X, Y), r"Dataset\(X, y\)"),
        (lambda: blr.plot_posterior(fit, ["X2"]), "Did you mean 'x2'"),
        (lambda: blr.plot_forest(fit, []), "Give from 1"),
        (lambda: blr.plot_pair(wide, ["x1", "x2", "x3"]), "Give two"),
        (lambda: blr.plot_diagnostics(fit), "result of check"),
        (lambda: blr.plot_sparsity(report), "laplace"),
        (lambda: blr.plot_path(fit, against="lambda"), "'dof'"),
        (lambda: blr.plot_updates(fit, rows=[6]), "none over 5"),
        (lambda: blr.plot_risk(blr.risk(five, [1, 1], 3, [0, 1])), "two or more"),
        (lambda: blr.plot_validation(fit), "cross_validate"),
        (lambda: blr.plot_scales(fit), "is a fixed number"),
        (lambda: blr.plot_fit(fit.posterior), "needs the rows"),
        (lambda: blr.plot_predictive(fit, x_range=(2, 1)), "the lower first"),
        (lambda: blr.plot_predictive(fit, truth=[1, 2, 3]), "truth has 3 values"),
        (lambda: blr.plot_bias_variance(fit), "as truth="),
        (lambda: blr.plot_predictive_check(fit, "Prior"), "Did you mean 'prior'"),
        (lambda: blr.plot_evidence(fit), "compare"),
    ]:
        with pytest.raises(blr.InputError, match=message):
            call()


@pytest.mark.filterwarnings("ignore")  # the kernel's own
def test_a_notebook_shows_each_figure_once_and_a_fit_needs_no_pymc():
    plot = "blr.plot_forest(fit)"
    sources = [
        f"import sys, bayes_linreg as blr\nfit = blr.fit(blr.example('line'))\n{plot}",
        "kept = blr.plot_pair(fit), blr.plot_posterior(fit)\n"
        "assert not {'pymc', 'arviz_plots'} & set(sys.modules)",
        "%matplotlib inline",
        plot,
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(notebook).execute()
    shown = [
        ["image/png" in out.get("data", {}) for out in cell.outputs] for cell in notebook.cells
    ]
    assert shown == [[True], [], [], [True]]
