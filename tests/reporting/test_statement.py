"""The report's lines of PyMC run, and are the model that was fitted."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayes_linreg as blr
from bayes_linreg.cli.main import main
from bayes_linreg.reporting import files

MATRIX = "[[2, -1, 0], [-1, 2, -1], [0, -1, 2]]"
SINGULAR = "[[1, -1, 0], [-1, 2, -1], [0, -1, 1]]"
PRIORS = [
    "",
    "--standardize --no-intercept --row-weights v",
    "--prior weak",
    "--noise-sd 2 --prior-sd '[5, 1, inf, 2]' --prior-mean '[1, 0.5, 0, -1]'",
    f"--noise-sd 2 --prior-cov '{MATRIX}' --prior-mean 0.5",
    "--noise-sd 'InverseGamma(2, 3, on=variance)' --penalty 2.25",
    f"--noise-sd 'Gamma(2, 3, on=precision)' --penalty '{MATRIX}'",
    f"--noise-sd 'HalfCauchy(2)' --penalty '{SINGULAR}' --prior-mean '[1, 2, 0]'",
    "--noise-sd 'Jeffreys()' --penalty 0",
    "--noise-sd 'Uniform(0.1, 5)' --prior-sd 'HalfStudentT(3, 2)'",
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command without its figures, then the report's code up to the sampling."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(1, 1, (20, 3)), columns=["a", "b", "c"])
    table = table.assign(y=table @ [1, -1, 0.5] + rng.normal(3, 1, 20), v=rng.uniform(1, 3, 20))
    table.to_csv(tmp_path / "it's.csv", index=False)
    monkeypatch.chdir(tmp_path)
    fits = []
    monkeypatch.setattr(files, "pictures", lambda fit: fits.append(fit) or [])

    def run(options, source=("it's.csv", "--formula", "y ~ a + b + c")):
        assert main(["fit", *source, *shlex.split(options), "--out", "out"]) == 0
        page = (tmp_path / "out" / "report.html").read_text("utf-8")
        code = html.unescape(re.search('<code id="pymc">(.*?)</code>', page, re.DOTALL)[1])
        declaration, _, sampling = code.rpartition("\n")
        exec(declaration, namespace := {})
        return fits[-1], namespace, sampling

    return run


@pytest.mark.pymc
@pytest.mark.parametrize("options", PRIORS)
def test_the_code_has_the_same_posterior(run, options):
    fit, namespace, _ = run(options)
    solved, exact = blr.solve(namespace["model"]), fit.posterior
    ours, theirs = np.argsort(exact.mean), np.argsort(solved.mean)  # the names differ
    assert solved.mean[theirs] == approx(exact.mean[ours], abs=1e-5)
    assert solved.sd[theirs] == approx(exact.sd[ours], rel=1e-5)


@pytest.mark.pymc
def test_the_code_of_a_laplace_prior(run):
    fit, namespace, _ = run("--prior laplace --noise-sd 2 --prior-sd 0.5")
    logp, w = namespace["model"].compile_logp(mode="FAST_COMPILE"), np.array([0.3, -1, 2])
    expected = stats.norm.logpdf(fit.data.y, 1.5 + fit.data.X @ w, 2).sum()
    expected += stats.laplace.logpdf(w, scale=0.5 / np.sqrt(2)).sum()
    assert logp({"intercept": 1.5, "w": w}) == approx(expected)


@pytest.mark.pymc
def test_the_last_line_samples(run):
    fit, namespace, sampling = run("", source=["line"])
    quick = ", chains=1, tune=200, random_seed=0, progressbar=False)"
    exec(sampling.removesuffix(")") + quick, namespace)
    draws = namespace["draws"].posterior["w"].values[0]
    assert np.abs((draws.mean(axis=0) - fit.posterior.mean) / fit.posterior.sd).max() < 0.25


def test_an_example_without_its_intercept_is_read_alike(run):
    fit, namespace, _ = run("--standardize --no-intercept", source=["diabetes"])
    assert np.array_equal(namespace["X"], fit.data.X)
