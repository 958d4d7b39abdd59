"""The fit, predictive checks, bias and variance, and the evidence, against plain formulas."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from tests.plots.reading import faults, lines, points, words

X, Y, V = np.array([0, 1, 2, 3, 5.0]), np.array([1, 3, 2, 5, 7.0]), np.array([1, 2, 1, 3, 1.0])
A = np.column_stack([np.ones(5), X])


@pytest.fixture(scope="module")
def weighted():
    return blr.fit(blr.Dataset(X, Y, intercept=True, row_weights=V, true_weights=[1, 2]), 3, 2)


def smoother(penalty):
    """What turns y into ridge's weights."""
    return np.linalg.solve(A.T * V @ A + np.diag([0, penalty]), A.T * V)


def test_the_fit_of_one_input(weighted):
    left, right = blr.plot_fit(weighted).axes
    x, line = points(left, "MAP = ridge").T
    assert line == approx(1.56803797 + 1.02531646 * x)
    assert points(left, "truth")[:, 1] == approx(1 + 2 * x)
    residuals = (Y - 1.56803797 - 1.02531646 * X) * np.sqrt(V)
    assert points(right, "data") == approx(np.column_stack([X, residuals]))


def test_the_fit_of_several_inputs():
    data = blr.Dataset(np.column_stack([X, V]), Y)
    fitted = data.X @ np.linalg.solve(data.X.T @ data.X + np.eye(2), data.X.T @ Y)
    left, right = blr.plot_fit(blr.fit(data, 1, 1)).axes
    assert points(left, "data") == approx(np.column_stack([fitted, Y]))
    assert points(right, "data") == approx(np.column_stack([fitted, Y - fitted]))


def test_a_polynomial_has_its_inputs_name_and_the_true_curve(tmp_path):
    fit = blr.fit(blr.Dataset(blr.polynomial_basis(X, 2), Y), 1, 1)
    (ax,) = blr.plot_predictive(fit, truth=np.cos, bands=False, functions=3).axes
    x, truth = points(ax, "truth").T
    assert ax.get_xlabel() == "x" and truth == approx(np.cos(x))
    assert len(lines(ax, "exact draws")) == 3 and not ax.collections

    np.savetxt(tmp_path / "t.csv", np.c_[X, Y], delimiter=",", header="dose,y", comments="")
    table = blr.read_table(tmp_path / "t.csv", formula="y ~ poly(dose, 2, raw=True)")
    assert blr.plot_predictive(blr.fit(table, 1, 1)).axes[0].get_xlabel() == "dose"


def test_simulated_data_have_the_predictive_moments():
    y = np.random.default_rng(0).normal(10, 1, 200)
    figure = blr.plot_predictive_check(blr.fit(blr.Dataset(np.ones(200), y), 2, 30))
    for ax, kind, centre, spread in zip(
        figure.axes, ["prior", "posterior"], [0, y.mean()], [30, 2 * np.sqrt(2 / 200)], strict=True
    ):
        curves = [curve.T for curve in lines(ax, f"simulated from the {kind}")]
        means = np.array([np.trapezoid(x * p, x) for x, p in curves])
        within = [
            np.trapezoid((x - m) ** 2 * p, x) for (x, p), m in zip(curves, means, strict=True)
        ]
        assert means.mean() == approx(centre, abs=0.6 * spread)
        assert means.std() == approx(spread, rel=0.4)
        assert np.mean(within) == approx(4 * (1 + 200**-0.4), rel=0.06)  # with the kernel's own


def test_bias_and_variance(weighted):
    figure, truth = blr.plot_bias_variance(weighted, [20, 0.5], truth=np.square), X**2
    for k, penalty in enumerate([0.5, 20]):
        H = A @ smoother(penalty)
        bias, variance = (
            np.average(e, weights=V) for e in ((H @ truth - truth) ** 2, H**2 @ (9 / V))
        )
        assert points(figure, "bias²")[k] == approx([penalty, bias])
        assert points(figure, "variance")[k] == approx([penalty, variance])
        on_new = points(figure, "error on new y: with σ² added")[k, 1]
        assert on_new == approx(bias + variance + np.average(9 / V, weights=V))


def test_refits(weighted):
    for ax, penalty in zip(blr.plot_refits(weighted, [50, 0]).axes, [50, 0], strict=True):
        x, average = points(ax, "the average fit").T
        assert average == approx(np.polyval((smoother(penalty) @ A @ [1, 2])[::-1], x))
        slopes = [np.polyfit(*line.T, 1)[0] for line in lines(ax, "one data set's fit")]
        assert np.std(slopes) == approx(np.sqrt(smoother(penalty)[1] ** 2 @ (9 / V)), rel=0.5)


def test_evidence():
    designs = {"flat $1": A[:, :1], "line": A}
    figure = blr.plot_evidence({k: blr.fit(blr.Dataset(D, Y), 3, 2) for k, D in designs.items()})
    logs = [
        stats.multivariate_normal(cov=9 * np.eye(5) + 4 * D @ D.T).logpdf(Y)
        for D in designs.values()
    ]
    assert points(figure, "log evidence")[:, 0] == approx(logs)
    loo = points(figure, "leave-one-out log predictive density")[1, 0]
    assert loo == approx(-2.15823845 - 2.18331628 - 2.17138903 - 2.18435835 - 2.53134850)
    assert f"{np.exp(logs[1]) / np.exp(logs).sum():.0%}" in words(figure) and not faults(figure)

    fits = {"own": blr.fit(blr.Dataset(A, Y), 3, 2), "flat": blr.fit(blr.Dataset(X, Y, True), 3, 2)}
    text = words(blr.plot_evidence(blr.compare(fits)))
    assert "cannot be compared" in text and "%" not in text


def test_a_hopeless_model_does_not_hide_the_gaps_between_the_others():
    fits = {str(s): blr.fit(blr.Dataset(A, Y), 0.5, s) for s in (0.001, 1, 3, 10)}
    ax = blr.plot_evidence(fits).axes[0]
    hopeless, *others = points(ax, "log evidence")[:, 0]
    assert np.ptp(others) > 0.7 * np.ptp(ax.get_xlim())
    assert [text.get_text() for text in ax.texts] == [f"← −{-hopeless:.0f}"]
