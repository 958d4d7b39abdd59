"""The plots of a report, against the five points' exact fractions."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from tests.plots.five_points import MEAN, ML, SD, G, S
from tests.plots.reading import CHI2, collections, faults, form, lines, points, words


@pytest.mark.pymc
def test_posterior(report):
    figure = blr.plot_posterior(report)
    for j, ax in enumerate(figure.axes):
        x, height = points(ax, "exact posterior").T
        assert height == approx(stats.norm(MEAN[j], SD[j]).pdf(x))
        assert points(ax, "MAP = ridge")[0, 0] == approx(MEAN[j])
        assert points(ax, "PyMC's MAP")[0, 0] == report.map[j]
        assert points(ax, "ML")[:, 0] == approx(ML[j])
        x, y = collections(ax, "PyMC's draws")[0].get_paths()[0].vertices.T
        assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == approx(1)  # the area
        assert (x.min(), x.max()) == approx(np.quantile(report.samples[..., j], [0, 1]))
    assert len(figure.axes) == 2 and not faults(figure)


@pytest.mark.pymc
def test_forest(report, five):
    (ax,) = blr.plot_forest(report, ["x2", "x1"]).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x2", "x1"]
    errors = np.sqrt(np.sum((five.y - five.X @ ML) ** 2) / 3 * np.diag(np.linalg.inv(G)))
    expected = {
        "exact posterior": stats.norm(MEAN, SD).interval(0.95),
        "ML's interval": stats.t(3, ML, errors).interval(0.95),
    }
    for label, ends in expected.items():
        segments = np.array(collections(ax, label)[0].get_segments())
        assert segments[..., 0] == approx(np.transpose(ends)[::-1])
        assert segments[:, 0, 1].round().tolist() == [0, 1]
    for line, j in zip(lines(ax, "PyMC's draws"), [1, 0], strict=True):
        assert line[:, 0] == approx(np.quantile(report.samples[..., j], [0.025, 0.975]))
        assert line[0, 1].round() == 1 - j


def test_forest_gives_unequal_scales_their_own_axes():
    fit = blr.fit(blr.example("diabetes"), 54, 30)
    figure = blr.plot_forest(fit)
    for ax, sd in zip(figure.axes, fit.posterior.sd, strict=True):
        assert np.ptp(ax.get_xlim()) < 40 * sd
    assert not faults(figure)


@pytest.mark.pymc
def test_pair(report):
    whole, close = blr.plot_pair(report).axes
    for label, centre, precision in [
        ("prior", 0, np.eye(2) / 4),
        ("likelihood", ML, G / 9),
        ("exact posterior", MEAN, np.linalg.inv(S)),
    ]:
        for outline, level in zip(lines(whole, label), CHI2, strict=True):
            assert form(outline, centre, precision) == approx(level)
    assert points(whole, "ML")[0] == approx(ML)
    assert points(close, "MAP = ridge")[0] == approx(MEAN)
    dots = np.vstack([found.get_offsets() for found in close.collections])
    assert np.array_equal(dots, report.samples.reshape(-1, 2))


@pytest.mark.parametrize("pair", [[0, 2], [3, 1]])
def test_pair_among_more_weights(pair):
    rng = np.random.default_rng(0)
    data = blr.Dataset(rng.normal(2, 1, (9, 3)), rng.normal(size=9), intercept=True)
    A = np.column_stack([np.ones(9), data.X])
    whole = blr.plot_pair(blr.fit(data, 3, 2), [data.names[j] for j in pair]).axes[0]
    for label, ridge in ("likelihood", 0), ("exact posterior", 9 / 4):
        inverse = np.linalg.inv(A.T @ A + ridge * np.diag([0, 1, 1, 1]))
        centre, cov = (inverse @ A.T @ data.y)[pair], 9 * inverse[np.ix_(pair, pair)]
        assert form(lines(whole, label)[1], centre, np.linalg.inv(cov)) == approx(CHI2[1])


def test_a_laplace_prior_is_a_diamond(sparse):
    figure = blr.plot_pair(sparse, ["w", "chain"])
    draws = np.abs(np.random.default_rng(0).laplace(size=(100_000, 2))).sum(axis=1)
    for outline, mass in zip(lines(figure, "prior"), [0.5, 0.95], strict=True):
        assert np.abs(outline).sum(axis=1) == approx(np.quantile(draws, mass), rel=0.02)
    assert points(figure, "MAP = lasso")[0] == approx([1, 0])
    assert not lines(figure, "exact posterior")


def test_one_weight_is_drawn_as_curves():
    figure = blr.plot_pair(blr.fit(blr.Dataset([3, 4], [1, 2]), 2, 3))
    for label, density in ("prior", stats.norm(0, 3)), ("likelihood", stats.norm(11 / 25, 2 / 5)):
        x, height = points(figure, label).T
        assert height == approx(density.pdf(x))


@pytest.mark.pymc
def test_the_samplers_own_draws_and_divergences_are_shown(sampled):
    figure = blr.plot_diagnostics(sampled, "x2")
    traces = [line.get_ydata() for line in figure.axes[0].lines[:2]]
    assert np.array_equal(traces, sampled.samples[..., 1])
    assert f"{int(sampled.draws['sample_stats']['diverging'].sum())} divergence" in words(figure)


@pytest.mark.pymc
def test_diagnostics(report):
    figure = blr.plot_diagnostics(report, "x2")
    trace, rank = figure.axes
    assert np.array_equal([line.get_ydata() for line in trace.lines[:2]], report.samples[..., 1])
    assert "0 divergences" in words(figure) and not faults(figure)

    band = np.abs(rank.collections[0].get_paths()[0].vertices[:, 1]).max()
    assert max(np.abs(line.get_ydata()).max() for line in rank.lines) < band
    apart = replace(report, samples=report.samples + np.reshape([0, 3], (2, 1, 1)))
    rank = blr.plot_diagnostics(apart, "x2").axes[1]
    assert max(np.abs(line.get_ydata()).max() for line in rank.lines) > 2 * band


def test_wrong_answers_stay_in_view(report):
    wrong = replace(report, samples=report.samples + 100, map=report.map + 100)
    for plot in blr.plot_posterior, blr.plot_forest, blr.plot_pair:
        low, high = plot(wrong).axes[0].get_xlim()
        assert low < MEAN[0] < MEAN[0] + 100 < high


@pytest.mark.parametrize("plot", [blr.plot_posterior, blr.plot_forest])
def test_far_ml_is_written_at_the_edge(plot, five):
    figure = plot(blr.fit(five, 3, 0.001), "x2")
    assert "ML 1.18" in words(figure) and figure.axes[0].get_xlim()[1] < 0.01


def test_says_what_ml_lacks():
    fit = blr.fit(blr.example("wide"))
    for plot in blr.plot_posterior, blr.plot_pair, blr.plot_path, blr.plot_forest:
        assert "ML is not unique" in words(figure := plot(fit))
        assert not faults(figure)
    assert (
        "no standard errors" in words(figure) and len(points(figure, "shortest of many ML")) == 50
    )


def test_sparsity(sparse):
    figure = blr.plot_sparsity(sparse)
    assert points(figure, "MAP = lasso")[:, 0] == approx([3, -2, 0, 0, 1, 0, 0, -0.5])
    assert words(figure).count("exactly 0") == 4 and "0 of 400 draws" in words(figure)
    for j, patch in enumerate(figure.axes[1].patches):
        ends = np.quantile(sparse.samples[..., j], [0, 1])
        assert patch.get_data().edges[[0, -1]] == approx(ends)


def test_pair_keeps_the_prior_in_sight_when_ml_is_far(five):
    whole = blr.plot_pair(blr.fit(five, 3, 0.001)).axes[0]
    for label in "prior", "exact posterior":
        assert np.ptp(points(whole, label)[:, 0]) > 0.4 * np.ptp(whole.get_xlim())
    assert "ML at (1.01, 1.18)" in words(whole)


@pytest.mark.parametrize("plot", [blr.plot_posterior, blr.plot_forest, blr.plot_pair])
def test_a_users_true_weights_get_the_star(plot, five):
    figure = plot(blr.fit(blr.Dataset(five.X, five.y, true_weights=[1.5, 0.5]), 3, 2))
    assert points(figure, "true weights")[0, 0] == 1.5
