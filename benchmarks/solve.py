"""Race `solve` against samplers, and see how it grows with the rows and the groups.

python -m benchmarks.solve [rows] [sampler] [radon] [groups]
"""

import sys
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

import bayes_linreg as blr
from benchmarks.races import show, timed

RADON = Path(__file__).resolve().parents[2] / "shared/reference/posteriordb/radon_mn.csv"


def regression(n_rows: int) -> pm.Model:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    y = X @ rng.normal(size=10) + rng.normal(size=n_rows)
    with pm.Model() as model:
        mean = X @ pm.Normal("beta", 0, 5, shape=10)
        pm.Normal("y", mean, pm.HalfNormal("sigma", 2), observed=y)
    return model


def multilevel(kind: str, centred: bool, group: Any, x: Any, y: Any) -> pm.Model:
    """Varying "intercepts", or intercepts and slopes that are "independent" or "LKJ"."""
    count = int(group.max()) + 1
    with pm.Model() as model:
        a = pm.Normal("a", 0, 10)
        b = pm.Normal("b", 0, 10)
        if kind == "LKJ":
            L, _, _ = pm.LKJCholeskyCov("L", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
            if centred:
                u = pm.MvNormal("u", np.zeros(2), chol=L, shape=(count, 2))
            else:
                u = pm.Deterministic("u", pm.Normal("z", shape=(count, 2)) @ L.T)
        else:
            shape = count, 1 if kind == "intercepts" else 2
            sds = pm.Exponential("sds", 1, shape=shape[1])
            if centred:
                u = pm.Normal("u", 0, sds, shape=shape)
            else:
                u = pm.Deterministic("u", pm.Normal("z", shape=shape) * sds)
        slope = b if kind == "intercepts" else b + u[group, 1]
        pm.Normal("y", a + u[group, 0] + slope * x, pm.Exponential("sigma", 1), observed=y)
    return model


def radon_model(kind: str, centred: bool = False) -> pm.Model:
    table = pd.read_csv(RADON)
    columns = table.county_idx - 1, table.floor_measure, table.log_radon
    return multilevel(kind, centred, *(column.to_numpy() for column in columns))


def solved(model: pm.Model) -> Any:
    """From the model to the intervals of every weight and scale."""
    posterior = blr.solve(model)
    posterior.interval()
    for scale in posterior.scales.values():
        scale.interval()
    return posterior


def race(work: str, model: pm.Model) -> None:
    """The better of two runs of the sampler has a warm cache."""
    ours, posterior = timed(lambda: solved(model), 2)
    options = {"chains": 4, "cores": 2, "nuts_sampler": "nutpie", "progressbar": False}
    theirs, draws = timed(lambda: pm.sample(1000, model=model, random_seed=0, **options), 2)
    means = posterior.pick(draws["posterior"]).weights.mean(axis=(0, 1))
    assert np.all(np.abs(means - posterior.mean) < 0.15 * posterior.sd)
    show(work, ours, "nutpie, 4 × 1,000", theirs)


def peak_megabytes(model: pm.Model) -> float:
    tracemalloc.start()
    solved(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def sampler() -> None:
    race("solve, 1,000 × 10", regression(1000))


def rows() -> None:
    for n_rows in 1_000, 10_000, 100_000, 1_000_000:
        model = regression(n_rows)
        seconds, _ = timed(lambda model=model: solved(model), 2)
        print(
            f"solve, {n_rows:,} × 10: {seconds:.3g} s, {peak_megabytes(model):.3g} MB", flush=True
        )


def radon() -> None:
    """The models are not centred, which is the form that suits the sampler."""
    for kind in "intercepts", "independent", "LKJ":
        race(f"solve, radon, {kind}", radon_model(kind))


def groups() -> None:
    rng = np.random.default_rng(0)
    group = rng.integers(850, size=9000)
    x = rng.normal(size=9000)
    u = rng.normal(0, [0.32, 0.24], (850, 2))
    y = 1.5 + u[group, 0] + (u[group, 1] - 0.65) * x + rng.normal(0, 0.72, 9000)
    model = multilevel("independent", False, group, x, y)
    ours, _ = timed(lambda: solved(model), 2)
    small, _ = timed(lambda: solved(radon_model("independent")), 2)
    show(f"solve, 850 groups, in {peak_megabytes(model):.0f} MB", ours, "radon's 85", small)


def main(names: list[str]) -> None:
    for run in rows, sampler, radon, groups:
        if names and run.__name__ not in names:
            continue
        if run in (radon, groups) and not RADON.exists():
            print(f"{run.__name__}: skipped, since ../shared/reference has no radon data")
            continue
        run()


if __name__ == "__main__":
    main(sys.argv[1:])
