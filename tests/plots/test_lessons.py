"""Paths, risk, validation, prediction, updates and constraints, against the plain formulas."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from tests.plots.five_points import B, G
from tests.plots.reading import band, faults, lines, points, words


def inverse(penalty):
    return np.linalg.inv(G + penalty * np.eye(2))


def test_ridge_path(report):
    figure = blr.plot_path(report)
    first, second = lines(figure, "ridge")
    expected = np.array([inverse(penalty) @ B for penalty in first[:, 0]])
    assert np.column_stack([first[:, 1], second[:, 1]]) == approx(expected)
    assert points(figure, "PyMC's MAP") == approx(np.array([[2.25, 24 / 37], [2.25, 492 / 407]]))

    figure = blr.plot_path(report, against="dof")
    assert lines(figure, "ridge")[1][0] == approx([2, 87 / 74])
    assert points(figure, "MAP = ridge")[:, 0] == approx(1.38715339)


def test_lasso_path(sparse):
    ml = sparse.data.X.T @ sparse.data.y
    for line, w in zip(lines(blr.plot_path(sparse), "lasso"), ml, strict=True):
        assert line[:, 1] == approx(np.sign(w) * (abs(w) - line[:, 0] / 2).clip(0), abs=1e-9)
    figure = blr.plot_path(sparse, against="dof")
    path = np.array(lines(figure, "lasso"))
    assert np.count_nonzero(path[..., 1], axis=0).tolist() == path[0, :, 0].tolist()
    assert points(figure, "PyMC's MAP") == approx(path[:, path[0, :, 0] == 4][:, 0], abs=1e-5)


def test_names_point_at_their_own_curves(sparse):
    ax = blr.plot_path(sparse, ["w", "_a", "chain"]).axes[0]
    ends = {text.get_text(): text.xy[1] for text in ax.texts}
    assert ends == approx({"w": 2, "_a": -3, "chain": 0.1}, abs=0.05)


def test_risk(five):
    risk = blr.risk(five, [1, 1], 3, [100, 2.25, 0, 0.1], simulations=50)
    figure = blr.plot_risk(risk)
    assert points(figure, "bias²")[:, 0].tolist() == [0.1, 2.25, 100]
    assert points(figure, "bias²")[1, 1] == approx(0.14835229)
    assert points(figure, "variance")[1, 1] == approx(1.17651080)
    assert points(figure, "ridge's risk: their sum")[1, 1] == approx(1.32486309)
    assert points(figure, "ML's risk")[:, 1] == approx(5.35135135)
    simulated = figure.axes[0].containers[0].lines[0].get_ydata()
    assert list(simulated) == list(risk.simulation.total[[3, 1, 0]])


def test_validation(five):
    results = [blr.cross_validate(five, [500, 2.25, 50], method) for method in ("loo", "gcv")]
    figure = blr.plot_validation(results, evidence=blr.posterior(five, 3, 1))
    for ax, error in zip(figure.axes, [1.03022059, 1.22026112], strict=True):
        assert points(ax, "ridge's error")[0] == approx([2.25, error])
        assert points(ax, "best λ")[0] == approx([2.25, error])
        assert points(ax, "greatest evidence")[:, 0] == approx(9)


def test_predictive(report):
    (ax,) = blr.plot_predictive(report).axes
    x, mean = points(ax, "MAP = ridge").T
    assert mean == approx(24 / 37 + 492 / 407 * x)
    assert points(ax, "ML")[:, 1] == approx((75 + 87 * x) / 74)
    row = np.array([1, x[200]])
    variance = 9 * row @ inverse(2.25) @ row
    function, noisy = (stats.norm(mean[200], np.sqrt(variance + v)) for v in (0, 9))
    assert band(ax, "95% for the function", x[200]) == approx(function.interval(0.95))
    assert band(ax, "95% with noise", x[200])[0] == approx(noisy.ppf(0.025))
    for line in lines(ax, "PyMC's draws"):
        weights = np.polynomial.polynomial.polyfit(*line.T, 1)
        assert np.abs(report.samples - weights).sum(axis=-1).min() < 1e-9


def test_predictive_takes_a_basis_in_the_original_units():
    def basis(x):
        return np.column_stack([np.sin(x), 10 + np.cos(x)])

    x = np.arange(6.0)
    data = blr.Dataset(basis(x), 2 + basis(x) @ [3, -1], intercept=True).standardized()
    fit = blr.fit(data, 1e-6, 10)
    figure = blr.plot_predictive(fit, x=x, basis=basis, rows=[1, 4])
    grid, mean = points(figure.axes[1], "MAP = ridge").T
    assert mean == approx(2 + basis(grid) @ [3, -1])
    assert [len(points(ax, "data")) for ax in figure.axes] == [1, 4]
    with pytest.raises(blr.InputError, match="is not the data's X"):
        blr.plot_predictive(fit, x=x + 1, basis=basis)
    with pytest.raises(blr.InputError, match="basis="):
        blr.plot_predictive(fit)


def test_updates(report, five):
    axes = blr.plot_updates(report, rows=[0, 2, 5]).axes
    for ax, count in zip(axes[1:3], [2, 5], strict=True):
        X, y = five.X[:count], five.y[:count]
        precision = X.T @ X / 9 + np.eye(2) / 4
        gap = lines(ax, "posterior")[1] - np.linalg.solve(precision, X.T @ y / 9)
        assert np.sum(gap @ precision * gap, axis=1) == approx(stats.chi2(2).ppf(0.95))
    assert points(axes[2], "prior: known so far") == approx(lines(axes[1], "posterior")[1])
    X, y = five.X[2:], five.y[2:]
    errors = np.sum((y - points(axes[2], "likelihood of the new rows") @ X.T) ** 2, axis=1)
    assert errors == approx(np.linalg.lstsq(X, y)[1][0] + 9 * stats.chi2(2).ppf(0.95))


def test_constraints_touch_the_contours_at_the_estimates(five):
    def error(w):
        return np.sum((five.y - w @ five.X.T) ** 2, axis=1)

    axes = blr.plot_constraints(blr.fit(five, 3, 2)).axes
    corner = [0, (57 - 9 / np.sqrt(2)) / 39]
    for ax, name, w, p in (axes[0], "lasso", corner, 1), (axes[1], "ridge", inverse(2.25) @ B, 2):
        assert points(ax, name)[0] == approx(w)
        size, contour = np.linalg.norm(w, p), lines(ax, "equal squared error")[-1]
        assert np.linalg.norm(points(ax, "weights allowed"), p, axis=1) == approx(size)
        assert error(contour) == approx(error(np.array([w]))[0])
        assert np.linalg.norm(contour, p, axis=1).min() >= size - 1e-9


def test_a_huge_ml_risk_leaves_the_valley_in_view():
    x = np.random.default_rng(1).uniform(0, 1, 25)
    data = blr.Dataset(blr.gaussian_basis(x, np.linspace(0, 1, 24), 0.03), x)
    risk = blr.risk(data, np.sin(np.linspace(0, 6, 24)) / 2, 0.3)
    (ax,) = blr.plot_risk(risk).axes
    low, high = ax.get_ylim()
    assert low < risk.total.min() < risk.total[-1] < high < 1e3 * low < risk.ml / 1e6


def test_the_best_penalty_is_named_at_its_own_mark(five):
    result = blr.cross_validate(five, [500, 2.25, 50])
    (ax,) = blr.plot_validation(result, evidence=blr.posterior(five, 3, 1)).axes
    assert "λ" not in ax.get_title()
    assert "best λ = 2.25" in words(ax) and not faults(ax.figure)
    assert ax.bbox.count_contains(ax.artists[0].get_window_extent().corners()) == 4


def test_each_named_path_has_a_look_of_its_own():
    (ax,) = blr.plot_path(blr.example("diabetes").standardized()).axes
    curves = {line.get_ydata()[0]: line for line in ax.lines if line.get_label() == "ridge"}
    assert len({line.get_color() for line in curves.values()}) == 10
    assert all(curves[text.xy[1]].get_color() == text.get_color() for text in ax.texts)


def test_the_curves_of_risk_stay_within_the_panel(five):
    fit = blr.fit(blr.Dataset(five.X, five.y, true_weights=[9, 9]), 1, 2)
    for figure in blr.plot_risk(blr.risk(five, [9, 9], 1)), blr.plot_bias_variance(fit):
        (ax,) = figure.axes
        (total,) = (line for line in ax.lines if line.get_label().endswith("their sum"))
        assert ax.viewLim.count_contains(total.get_xydata()) == len(total.get_xdata())
