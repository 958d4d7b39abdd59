"""Measurements that need a process of their own. Each prints "ready", then one line of JSON."""

import json
import logging
import resource
import sys
from time import perf_counter
from typing import Any

import numpy as np

import bayes_linreg as blr
from benchmarks.peers import correlated, plain_model


def problem(name: str) -> tuple[np.ndarray, np.ndarray, float, float]:
    if name == "diabetes":
        return blr.example().X, blr.example().y, 54, 30
    if name == "Longley":
        from statsmodels.datasets import longley

        table = longley.load_pandas()
        return table.exog.to_numpy(), table.endog.to_numpy(), 305, 1000
    return *correlated(100_000, 20), 1, 1


def sample(name: str, sampler: str) -> dict[str, Any]:
    """4 × 1,000 draws from raw arrays, with a warm cache. Ours are those of a whole check."""
    import pymc as pm
    from arviz_stats.base import array_stats

    logging.disable(logging.WARNING)
    X, y, sigma, s = problem(name)

    def run(draws: int) -> np.ndarray:
        if sampler == "ours":
            return blr.check(blr.Dataset(X, y, intercept=True), sigma, s, draws=draws).samples
        model = plain_model(X, y, sigma, s, intercept=True)
        options: dict[str, Any] = {"chains": 4, "cores": 2}
        options |= {"tune": draws} if draws < 1000 or sampler == "pymc" else {}
        if sampler == "pymc":
            options |= {"nuts_sampler": "pymc", "progressbar": False, "random_seed": 0}
            found = pm.sample(draws, model=model, compute_convergence_checks=False, **options)
        else:
            import nutpie

            options |= {"adaptation": "low_rank"} if sampler == "nutpie low-rank" else {}
            compiled = nutpie.compile_pymc_model(model)
            found = nutpie.sample(compiled, draws=draws, progress_bar=False, seed=0, **options)
        return np.dstack([found.posterior["intercept"], found.posterior["w"]])

    run(10)
    print("ready", flush=True)
    start, samples = perf_counter(), run(1000)
    seconds = perf_counter() - start
    effective = array_stats.ess(samples, chain_axis=0, draw_axis=1, method="bulk")
    exact = blr.posterior(blr.Dataset(X, y, intercept=True), sigma, s)
    error = np.abs(samples.mean(axis=(0, 1)) - exact.mean) / exact.sd * np.sqrt(effective)
    return {"seconds": seconds, "effective": effective.min(), "agrees": bool(error.max() < 5)}


def peak_megabytes() -> float:
    scale = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * scale / 1e6


def scale(work: str, n: str, d: str) -> dict[str, Any]:
    """Time, and peak memory above the caller's arrays."""

    def run(X: np.ndarray, y: np.ndarray) -> Any:
        data = blr.Dataset(X, y, intercept=True)
        if work == "posterior":
            return blr.posterior(data, 1, 1).sd
        return blr.ridge(data, 1) if work == "ridge" else blr.cross_validate(data, method=work)

    run(*correlated(50, 5))
    X, y = correlated(int(n), int(d))
    print("ready", flush=True)
    before, start = peak_megabytes(), perf_counter()
    run(X, y)
    seconds = perf_counter() - start
    return {"seconds": seconds, "extra": peak_megabytes() - before, "data": X.nbytes / 1e6}


def stream() -> dict[str, Any]:
    rng, truth = np.random.default_rng(0), np.arange(10.0)
    tables = (rng.normal(size=(100_000, 11)) for _ in range(1000))
    pairs = ((table[:, 1:], table[:, 1:] @ truth + table[:, 0]) for table in tables)
    print("ready", flush=True)
    start = perf_counter()
    post = blr.maximize_evidence(blr.Dataset.from_blocks(pairs, intercept=True))
    assert np.all(np.abs(post.mean[1:] - truth) < 5 * post.sd[1:])
    return {"rows": post.n_rows, "seconds": perf_counter() - start, "peak": peak_megabytes()}


if __name__ == "__main__":
    jobs: dict[str, Any] = {"sample": sample, "scale": scale, "stream": stream}
    print(json.dumps(jobs[sys.argv[1]](*sys.argv[2:])))
