"""Race the peers from raw arrays, confirm that the answers agree, and print the ratios.

python -m benchmarks.races [memory] [posterior] [exact] [scales] [awkward] [checks]
    [compression] [commands] [samplers] [solve] [redraw] [check_memory]
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold

import bayes_linreg as blr
from bayes_linreg.priors import HalfNormal
from benchmarks.peers import PLAIN_CHECK, PLAIN_FIT, correlated

CAP = 100  # seconds for a peer's sampler
GRID = np.geomspace(1e-2, 1e4, 100)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best of several times, and the answer."""
    times = []
    for _ in range(repeats):
        sleep(0.3)  # NumPy and SciPy each have BLAS threads, which spin for a while after use
        start, answer = perf_counter(), call()
        times.append(perf_counter() - start)
    return min(times), answer


def show(work: str, ours: float, peer: str, theirs: float) -> None:
    ratio = f"{theirs / ours:.3g}× faster" if ours < theirs else f"{ours / theirs:.3g}× its time"
    print(f"{work}: {ours:.3g} s; {peer}: {theirs:.3g} s; {ratio}", flush=True)


def posterior() -> None:
    """Cholesky serves the independent columns. The correlated ones need QR."""
    independent = np.random.default_rng(0).normal(size=(200_000, 52))
    independent[:, -1] += independent[:, :50] @ independent[:50, 50]
    tables = {
        "correlated": correlated(200_000, 50),
        "independent": (independent[:, :50].copy(), independent[:, -1].copy()),
    }

    def moments(X: Any, y: Any, intercept: bool) -> Any:
        post = blr.posterior(blr.Dataset(X, y, intercept=intercept), 1, 1)
        return post.mean, post.cov

    for name, (X, y) in tables.items():
        for intercept in True, False:
            theirs, ridge = timed(partial(Ridge(1, fit_intercept=intercept).fit, X, y), 15)
            ours, (mean, _) = timed(partial(moments, X, y, intercept), 15)
            assert_allclose(mean[-50:], ridge.coef_, rtol=1e-7)
            show(f"posterior, 200,000 × 50, {name}, {intercept=}", ours, "Ridge", theirs)


def exact() -> None:
    X, y = correlated(200_000, 50)

    def data() -> blr.Dataset:
        return blr.Dataset(X, y, intercept=True)

    one_fit = timed(lambda: Ridge(1).fit(X, y), 15)[0]
    ours, found = timed(lambda: blr.cross_validate(data(), GRID), 5)
    theirs, peer = timed(lambda: RidgeCV(GRID).fit(X, y), 2)
    assert_allclose([found.best, found.errors.min()], [peer.alpha_, -peer.best_score_])
    show("leave-one-out", ours, "RidgeCV", theirs)
    show("leave-one-out", ours, "ten fits of Ridge", 10 * one_fit)

    folds = np.repeat(np.arange(5), len(y) // 5)
    ours, found = timed(lambda: blr.cross_validate(data(), GRID, "kfold", folds=folds), 5)
    search = RidgeCV(GRID, cv=KFold(5), scoring="neg_mean_squared_error")
    theirs, peer = timed(lambda: search.fit(X, y))
    assert_allclose([found.best, found.errors.min()], [peer.alpha_, -peer.best_score_])
    show("5-fold", ours, "RidgeCV(cv=5)", theirs)
    show("5-fold", ours, "ten fits of Ridge", 10 * one_fit)

    for d in 5_000, 50_000:
        X, y = correlated(100, d)
        ours, weights = timed(lambda: blr.ridge(data(), 1), 15)
        theirs, ridge = timed(lambda: Ridge(1).fit(X, y), 15)  # noqa: B023
        assert_allclose(weights[1:], ridge.coef_, atol=1e-9)
        show(f"ridge, 100 × {d:,}", ours, "Ridge", theirs)


def scales() -> None:
    """What unknown scales cost: means, sds and 95% intervals."""

    def summary(data: blr.Dataset, noise_sd: Any, prior_sd: Any) -> Any:
        post = blr.posterior(data, noise_sd, prior_sd)
        return post.mean, post.sd, post.interval()

    X, y = correlated(1_000_000, 20)
    known, exact = timed(lambda: summary(blr.Dataset(X, y, True), 1, 1), 9)
    ours, found = timed(lambda: summary(blr.Dataset(X, y, True), HalfNormal(2), 1), 9)
    assert_allclose(found[:2], exact[:2], rtol=0.01)
    show("unknown σ, 1,000,000 × 20", ours, "σ known", known)

    import nutpie
    import pymc as pm

    diabetes = blr.example().standardized()
    X, y = diabetes.X, diabetes.y
    with pm.Model() as model:
        w = pm.Normal("w", 0, pm.HalfNormal("s", 30), shape=X.shape[1])
        pm.Normal("y", pm.Flat("intercept") + X @ w, pm.HalfNormal("sigma", 100), observed=y)
    compiled = nutpie.compile_pymc_model(model)
    theirs, draws = timed(lambda: nutpie.sample(compiled, chains=4, progress_bar=False, seed=0), 3)
    priors = HalfNormal(100), HalfNormal(30)
    ours, (mean, sd, _) = timed(lambda: summary(blr.Dataset(X, y, True), *priors), 9)
    assert np.abs((draws.posterior["w"].values.mean((0, 1)) - mean[1:]) / sd[1:]).max() < 0.2
    show("σ and s unknown, diabetes", ours, "nutpie, compiled already", theirs)


def awkward() -> None:
    """Inputs that need care to cost no more than their plain relatives."""
    import pandas as pd

    X, y = correlated(200, 1_000)
    repeated = X[[*range(199), 0]]
    plain, ours = (
        timed(partial(blr.cross_validate, blr.Dataset(A, y)), 5)[0] for A in (X, repeated)
    )
    show("leave-one-out, 200 × 1,000 with a repeated row", ours, "without it", plain)

    X, y = correlated(200_000, 2)
    dummies = pd.get_dummies(pd.DataFrame({"x": X[:, 0], "g": pd.qcut(X[:, 1], 20)}))
    plain, ours = (
        timed(partial(blr.Dataset, f, y), 5)[0] for f in (dummies.astype(float), dummies)
    )
    show("Dataset from bool columns", ours, "from floats", plain)

    post = blr.posterior(data := blr.Dataset(*correlated(5, 30_000)), 1, 1)
    ours, plain = (
        timed(f, 5)[0] for f in (partial(post.log_density, post.mean), partial(blr.ridge, data, 1))
    )
    show("log_density, 5 × 30,000", ours, "ridge", plain)

    data = blr.Dataset(*correlated(1_000_000, 20), intercept=True)
    plain = timed(lambda: blr.posterior(blr.Dataset(data.X, data.y, True), 1, 1).sd, 3)[0]
    ours = timed(lambda: blr.fit(blr.Dataset(data.X, data.y, True)), 3)[0]
    show("fit with its warnings, 1,000,000 × 20", ours, "the posterior alone", plain)


def job(*arguments: object, cap: float | None = None) -> Any:
    """The result of one of `benchmarks.jobs`, or None if it ran past the cap."""
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.jobs", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, process_group=0) as child:
        assert child.stdout
        try:
            child.stdout.readline()
            return json.loads(child.communicate(timeout=cap)[0])
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def memory() -> None:
    shapes = (200_000, 50), (2_000_000, 50), (200_000, 500)
    cases = [(work, *shape) for work in ("posterior", "loo", "kfold") for shape in shapes]
    for work, n, d in [*cases, ("ridge", 100, 5_000), ("ridge", 100, 50_000)]:
        found = job("scale", work, n, d)
        print(
            f"{work}, {n:,} × {d:,}: {found['seconds']:.3g} s, and {found['extra']:.0f} MB "
            f"above the caller's {found['data']:.0f} MB"
        )
    print(
        "a stream of {rows:,} × 10: {seconds:.3g} s, {peak:.0f} MB in all".format(**job("stream"))
    )


def checks() -> None:
    times = []
    for n in 1_000, 1_000_000:
        X, y = correlated(n, 20)
        seconds, report = timed(lambda: blr.check(blr.Dataset(X, y, intercept=True), 1, 1), 3)  # noqa: B023
        assert report.verdict == "pass"
        times.append(seconds)
    show("check, 1,000,000 × 20", times[1], "check, 1,000 × 20", times[0])


def compression() -> None:
    """Where the real rows begin to cost: this sets the size from which a check compresses."""
    for n in 250, 1_000, 4_000, 16_000:
        data = blr.Dataset(*correlated(n, 20), intercept=True)
        rows, factor = (timed(partial(blr.check, data, compress=c), 2)[0] for c in (False, True))
        show(f"check on the real rows, {n:,} × 20", rows, "compressed", factor)


def commands() -> None:
    def python(*arguments: str, cache: str = "") -> Any:
        fresh = {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}
        env = os.environ | (fresh if cache else {})
        done = subprocess.run(
            [sys.executable, *arguments], env=env, capture_output=True, check=True
        )
        return json.loads(done.stdout)

    ours, found = timed(lambda: python("-m", "bayes_linreg", "fit", "--json"), 7)
    theirs, answer = timed(lambda: python("-c", PLAIN_FIT), 7)
    assert_allclose(blr.ridge(blr.example(), answer["penalty"])[1:], answer["weights"])
    # Its evidence counts n rows where the intercept leaves n − 1, so the peaks differ a little.
    assert_allclose(found["penalty"], answer["penalty"], rtol=0.01)
    show("fit diabetes", ours, "BayesianRidge script", theirs)

    check = "-m bayes_linreg check diabetes --noise-sd 54 --prior-sd 30 --json"
    with TemporaryDirectory() as our_cache, TemporaryDirectory() as their_cache:
        for state in "cold", "warm":
            ours, found = timed(lambda: python(*check.split(), cache=our_cache))
            theirs, answer = timed(lambda: python("-c", PLAIN_CHECK, cache=their_cache))
            gaps = np.subtract(found["posterior_mean"][1:], answer) / found["posterior_sd"][1:]
            assert np.abs(gaps).max() < 0.25  # five Monte Carlo errors of 400 effective draws
            show(f"check diabetes, {state} cache", ours, "plain script", theirs)


def samplers() -> None:
    for name in "correlated", "diabetes", "Longley":
        ours = job("sample", name, "ours")
        assert ours["agrees"]
        pace = ours["effective"] / ours["seconds"]
        print(f"{name}: {pace:.0f} effective draws a second ({ours['seconds']:.3g} s)", flush=True)
        for sampler in ["pymc", "nutpie"] + ["nutpie low-rank"] * (name != "correlated"):
            if found := job("sample", name, sampler, cap=CAP):
                theirs = found["effective"] / found["seconds"]
                wrong = "" if found["agrees"] else "; its means are off by over 5 MC errors"
                outcome = (
                    f"{theirs:.3g} ({found['seconds']:.3g} s); ours {pace / theirs:.3g}×{wrong}"
                )
            else:
                outcome = f"stopped at {CAP} s; ours over {pace * CAP / 4000:.3g}× its 4,000 draws"
            print(f"  {sampler}: {outcome}", flush=True)


if __name__ == "__main__":
    # Memory goes first: on Linux a child inherits its parent's peak.
    races = {
        race.__name__: race
        for race in (
            memory,
            posterior,
            exact,
            scales,
            awkward,
            checks,
            compression,
            commands,
            samplers,
        )
    }
    for name in sys.argv[1:] or [*races, "solve", "redraw", "check_memory"]:
        if name in races:
            races[name]()
        else:
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
