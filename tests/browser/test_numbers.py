"""What the browser displays, held against Python and against exact fractions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2

import bayes_linreg as blr
from bayes_linreg.cli.main import main
from bayes_linreg.explorer.scenes import LESSONS
from tests.browser.reading import number

RNG = np.random.default_rng(0)
X, Y, V = RNG.normal(size=(900, 4)), RNG.normal(size=900), RNG.uniform(0.2, 5, 900)
Y = Y + X @ [1, 0.5, 0, -1]


def with_intercept(X, y, **options):
    return blr.Dataset(X, y, intercept=True, **options)


CASES = {
    "diabetes": lambda: blr.example(),
    "standardised": lambda: blr.example().standardized(),
    "more columns than rows": lambda: blr.example("wide"),
    "weighted sample": lambda: with_intercept(X, Y, row_weights=V),
    "weighted line": lambda: with_intercept(X[:30, 0], Y[:30], row_weights=V[:30]),
    "long line": lambda: with_intercept(X[:, 0], Y),
    "years": lambda: with_intercept(np.arange(2000, 2016), Y[:16] + 1e6),
    "through the origin": lambda: blr.Dataset(X[:9, 0], Y[:9]),
    "constant and repeated columns": lambda: with_intercept(
        np.column_stack([X[:20], X[:20, 0], np.full(20, 0.3)]), Y[:20]
    ),
    "duplicate points": lambda: with_intercept([1, 1, 1, 2], [3, 3, 3, 5]),
    "constant input": lambda: with_intercept([0.1] * 3, [1, 2, 4]),
    "constant target": lambda: with_intercept(X[:6, :2], [2] * 6),
    "one row": lambda: with_intercept(X[:1], Y[:1]),
    "extreme units": lambda: with_intercept(X[:9, 0] * 1e-20, Y[:9] * 1e30),
}


@pytest.mark.parametrize("case", CASES)
def test_at_the_start_and_at_the_ends_of_the_sliders(tab, case):
    data = CASES[case]()
    tab.open(data)
    tab.assert_shows(data)
    for noise, prior in ("min", "max"), ("max", "min"):
        tab.slide("noise", noise)
        tab.slide("prior", prior)
        tab.assert_shows(tab.run_python(data=data)["data"])


def test_longley(tab, reference):
    frame = pd.read_csv(reference / "peers" / "longley_R.csv").select_dtypes("number")
    data = with_intercept(frame.drop(columns="Employed") * 1000, frame["Employed"])
    tab.open(data)
    for end in "min", "max":
        tab.assert_shows(data)
        tab.slide("penalty", end)


def test_exact_fractions(tab, five):
    tab.open(five, noise_sd=3, prior_sd=2)
    assert_allclose(tab.table()[3], [24 / 37, 492 / 407], rtol=1e-13)
    assert tab.page.input_value("#penalty-value") == "2.25"
    weighted = blr.Dataset(five.X, five.y, row_weights=[1, 2, 1, 3, 1])
    tab.open(weighted, noise_sd=3, penalty=2.25)
    *_, mean, sd = tab.table()
    assert_allclose([mean, sd**2], np.array([[3964, 5832], [8676, 1476]]) / 4697, rtol=1e-13)
    assert tab.text("evidence-value") == "−11.73"


def test_the_python_of_every_scene_runs_alone_and_gives_what_is_shown(tab, five):
    tab.open(five)
    for scene in LESSONS:
        tab.press(f"#scenes [value={scene}]")
        if scene == "arrival":
            assert_allclose(tab.table()[4], tab.run_python()["post"].sd)
            tab.slide("seen", 3)
        tab.assert_shows(tab.run_python()["data"])


def test_the_python_of_each_basis(tab):
    years = np.array([1990, 1993, 1999, 2004, 2004, 2011, 2020])
    tab.open(with_intercept(years, Y[:7], names=['a "b", \\c']), noise_sd=0.3, prior_sd=0.1)
    for basis, size in ("polynomial", 3), ("polynomial", 15), ("bumps", 4), ("bumps", 15):
        tab.page.select_option("#basis", basis)
        tab.slide("size", size)
        data = tab.run_python()["data"]
        assert data.X.shape == (7, size)
        tab.assert_shows(data)


def test_the_python_of_the_command_reads_the_same_table(tab, tmp_path):
    path = tmp_path / "it's.csv"
    np.savetxt(path, np.column_stack([X[:20], Y[:20], V[:20]]), delimiter=",")
    options = "--no-header --target x5 --row-weights x6 --standardize --no-intercept --out"
    assert main(["explore", str(path), *options.split(), str(tmp_path)]) == 0
    tab.open(tmp_path / "explorer.html")
    data = tab.run_python()["data"]
    assert_allclose(data.X, X[:20] / np.diag(np.cov(X[:20].T, aweights=V[:20], ddof=0)) ** 0.5)
    tab.assert_shows(data)


def test_the_shapes_lie_where_python_puts_them(tab, five_with_intercept):
    data = five_with_intercept
    tab.open(data, noise_sd=1, prior_sd=0.5)
    post, ml = blr.posterior(data, 1, 0.5), blr.maximum_likelihood(data).weights
    x, y = tab.outline("data", ".map.line")
    assert_allclose(y, post.predict(x).mean, atol=0.01)
    x, y = tab.outline("data", ".ml.line")
    assert_allclose(y, ml[0] + ml[1] * x, atol=0.01)
    for band, sd in (".credible", "function_sd"), (".predictive", "sd"):
        x, y = tab.outline("data", band)
        at = post.predict(x)
        assert_allclose(np.abs(y - at.mean), 1.96 * getattr(at, sd), atol=0.01)

    design = np.column_stack([np.ones(5), data.X])
    for region, centre, precision in (
        (".posterior", post.mean, np.linalg.inv(post.cov)),
        (".likelihood", ml, design.T @ design),
    ):
        gaps = tab.outline("pair", region).T - centre
        assert_allclose(np.sum(gaps @ precision * gaps, axis=1), chi2.ppf(0.95, 2), rtol=0.02)

    ends = [float(tab.page.get_attribute("#penalty", end)) for end in ("min", "max")]
    slopes = tab.outline("path", "path.chosen")[1]
    assert_allclose(slopes, blr.ridge(data, np.logspace(*ends, len(slopes)))[:, 1], atol=0.002)
    heights = tab.outline("evidence", ".score")[1]
    exact = [
        blr.posterior(data, 1, at**-0.5).log_evidence for at in np.logspace(*ends, len(heights))
    ]
    assert_allclose(heights, exact, atol=0.05)


def test_fitted_against_observed_and_the_intervals(tab):
    data = blr.example("collinear")
    tab.open(data, noise_sd=1, prior_sd=2)
    post = blr.posterior(data, 1, 2)
    at = post.predict(data.X)
    for bars, sd in (".credible", at.function_sd), (".predictive", at.sd):
        assert_allclose(tab.outline("data", bars), [data.y, at.mean - 1.96 * sd], atol=0.03)
    assert_allclose(tab.outline("intervals", ".map.interval")[0], post.interval()[0][0], atol=0.02)


def test_the_best_buttons(tab):
    data = blr.example()
    tab.open(data, noise_sd=80, prior_sd=0.1)
    for button, held in ("evidence", 80), ("both", None):
        tab.press(f"#best-{button}")
        best = blr.maximize_evidence(data, held)
        assert_allclose(tab.scales(), [best.noise_sd, best.prior_sd], rtol=1e-5)
    tab.press("#best-error")
    best = blr.cross_validate(data, np.geomspace(0.01, 100, 2000)).best
    assert_allclose(number(tab.page.input_value("#penalty-value")), best, rtol=0.005)


def test_a_best_value_at_the_edge_is_said_to_be_one(tab):
    tab.open(with_intercept([-1, 0, 1, 0], [1, -1, 1, -1]))
    assert "highest at s = 0" in tab.text("warnings")
    before = tab.scales()
    tab.press("#best-both")
    assert "highest at s = 0" in tab.text("status")
    assert tab.scales() == before
    tab.press("#best-evidence")
    assert "λ → ∞" in tab.text("status")
