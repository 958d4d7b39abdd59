"""How often the checks are wrong, and how small an error they see.

python -m benchmarks.calibrate [section ...] [--size 1] [--jobs 2]

`--size` multiplies every number of runs. Each section says whether its draws are synthetic.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np
from scipy.stats import beta

import bayes_linreg as blr
from bayes_linreg import priors
from bayes_linreg.checks.chains import arranged
from bayes_linreg.checks.monte_carlo import DrawTests, Health
from bayes_linreg.checks.report import verdict
from bayes_linreg.checks.scores import Scores
from bayes_linreg.inference.candidate import Draws
from benchmarks import samplers
from benchmarks.peers import correlated, plain_model

Outcome = tuple[list[Any], bool]  # what to print, and whether the bounds held
X5, Y5 = np.column_stack([np.ones(5), [0, 1, 2, 3, 5]]), np.array([1.0, 3, 2, 5, 7])
VARIANCE, HALF_NORMAL = priors.InverseGamma(2, 3, on="variance"), priors.HalfNormal(2)


def runs(full: int, size: float) -> int:
    return max(1, round(full * size))


def rate(count: int, total: int) -> str:
    """With its one-sided 95% Clopper–Pearson bound."""
    bound = beta.ppf(0.95, count + 1, total - count) if count < total else 1.0
    return f"{count} of {total:,} (under {bound:.3%})"


def table(heads: str, rows: list[Any], title: str, *notes: str) -> blr.Table:
    return blr.Table(
        dict(zip(heads.split("|"), zip(*rows, strict=True), strict=True)), title, notes
    )


def problem(seed: int) -> tuple[blr.Dataset, float, float]:
    rng = np.random.default_rng(seed)
    n, d = int(10 ** rng.uniform(0, 5)), int(rng.choice([1, 2, 3, 5, 10, 20, 50]))
    X = rng.normal(size=(n, d)) + rng.choice([0, 1, 30]) * rng.normal(size=(n, 1))
    X = (X + rng.choice([0, 100])) * 10 ** rng.uniform(-1.5, 1.5, d)
    if d > 1 and rng.random() < 0.2:
        X[:, 1] = X[:, 0]
    sigma = 10 ** rng.uniform(-6, 6)
    s = sigma * 10 ** rng.uniform(-3, 0.5)
    y = X @ rng.normal(0, s, d) + sigma * rng.standard_t(rng.choice([3, 1000]), n)
    return blr.Dataset(X, y, intercept=bool(rng.integers(2))), sigma, s


def general_problem(seed: int) -> tuple[blr.Dataset, dict[str, Any]]:
    """The same data with at least 20 residual degrees of freedom, under one of six priors."""
    rng, attempt = np.random.default_rng(seed), 1000 * seed
    while (found := problem(attempt))[0].n_rows < len(found[0].names) + 20:
        attempt += 1
    (data, sigma, s), d = found, found[0].X.shape[1]
    if seed % 4 == 0:
        data = blr.Dataset(
            data.X, data.y, data.intercept, row_weights=rng.uniform(0.2, 5, data.n_rows)
        )
    conjugate = priors.InverseGamma(2, sigma**2, on="variance")
    return data, [
        {"prior": "weak"},
        {"noise_sd": priors.HalfNormal(3 * sigma), "prior_sd": priors.HalfNormal(3 * s)},
        {"noise_sd": conjugate, "penalty": (sigma / s) ** 2},
        {"noise_sd": priors.HalfCauchy(sigma), "prior_sd": s * rng.uniform(0.5, 2, d)},
        {"noise_sd": sigma, "prior_cov": s**2 * (np.eye(d) + 0.5), "prior_mean": s},
        {"noise_sd": sigma, "prior_sd": priors.Exponential(1 / s)},
    ][seed % 6]


def without_draws(exact: blr.Fit, model: Any = None) -> list[Any]:
    """The checks of the MAP and the log density."""
    from bayes_linreg.checks.check import try_our_model, try_user_model

    if model is None:
        return try_our_model(exact, settings=None).checks
    return try_user_model(exact, model, settings=None).checks


def tally(title: str, found: dict[int, list[Any]], open_share: float) -> Outcome:
    verdicts = Counter(map(verdict, found.values()))
    lines = [
        f"{title}. Failed: {rate(verdicts['fail'], len(found))}. "
        f"Inconclusive: {rate(verdicts['inconclusive'], len(found))}."
    ]
    for seed, rows in found.items():
        if others := [f"{r.name} {r.status} ({r.error:.2g})" for r in rows if r.status != "pass"]:
            lines.append(f"  Problem {seed}: {'; '.join(others)}")
    return lines, not verdicts["fail"] and verdicts["inconclusive"] <= 1 + open_share * len(found)


def by_hand(seed: int, prior: str = "normal") -> Any:
    """Every third small problem uses a plain model in place of ours."""
    data, sigma, s = problem(seed)
    if seed % 3 == 0 and data.X.size < 50_000:
        return plain_model(data.X, data.y, sigma, s, data.intercept, prior)
    return None


def densities(size: float) -> Outcome:
    found = {}
    for seed in range(runs(48, size)):
        data, options = general_problem(seed)
        found[seed] = without_draws(blr.fit(data, **options))
    return tally("MAP and density under general priors, no draws", found, 0.05)


def lasso(size: float) -> Outcome:
    found = {
        seed: without_draws(blr.fit(*problem(seed), prior="laplace"), by_hand(seed, "laplace"))
        for seed in range(runs(24, size))
    }
    return tally("MAP and density under a Laplace prior, no draws", found, 0.02)


def nuts(size: float) -> Outcome:
    found = {
        seed: blr.check(*problem(seed), model=by_hand(seed), seed=seed).checks
        for seed in range(runs(15, size))
    }
    return tally("The whole check with real NUTS, known scales", found, 0.02)


def nuts_general(size: float) -> Outcome:
    found = {}
    for seed in range(runs(12, size)):
        data, options = general_problem(seed)
        found[seed] = blr.check(data, **options, seed=seed).checks
    return tally("The whole check with real NUTS, general priors", found, 0.2)


def count_alarms(post: blr.Posterior, batches: Any) -> tuple[int, int, int, int]:
    """Runs, those that fail check's tests of draws, those that fail check_draws', and poor health.

    Health is slow and only sets the number of batches, so every tenth run measures it. A run
    counts even where poor health would have withheld the verdict.
    """
    counts = np.zeros(4, int)
    for draws in batches:
        if counts[0] % 10 == 0:
            health = Health.of(draws)
        tests = DrawTests(
            Scores.of(post, draws), health._replace(rhat=1, effective=max(200, health.effective))
        )
        failed = [row.name for row in tests.all_checks() if row.status == "fail"]
        of_check = set(failed) - {"draws: shapes", "draws: extremes"}
        counts += [1, bool(of_check), bool(failed), not health.good]
    return tuple(counts.tolist())


def alarm_table(title: str, rows: list[Any]) -> Outcome:
    total, in_check, in_draws, _ = np.sum([row[1:] for row in rows], axis=0).tolist()
    notes = f"check: {rate(in_check, total)}.", f"check_draws: {rate(in_draws, total)}."
    heads = "draws|runs|alarms in check|alarms in check_draws|poor health"
    return [table(heads, rows, title, *notes)], in_draws <= max(1, 1e-3 * total)


def alarms(size: float) -> Outcome:
    rng, rows = np.random.default_rng(1), []
    for d, count in {1: 1200, 10: 500, 100: 20}.items():
        post = blr.posterior(blr.Dataset(*correlated(200, d)), 1, 1)
        for rho in 0.0, 0.5, 0.8, -0.4:
            draw = partial(samplers.autoregressive, post.mean, post.cov, rho, rng)
            batches = (Draws(draw(), {}) for _ in range(runs(count, size)))
            rows.append((f"d = {d}, autocorrelation {rho}", *count_alarms(post, batches)))
    for name, options, count in [
        ("Student t", {"noise_sd": VARIANCE, "penalty": 2.25}, 800),
        ("σ unknown", {"noise_sd": HALF_NORMAL, "prior_sd": 2}, 800),
        ("σ and s unknown", {"noise_sd": HALF_NORMAL, "prior_sd": HALF_NORMAL}, 200),
    ]:
        post = blr.posterior(blr.Dataset(X5, Y5), **options)
        exact = (post.draw(4000, rng) for _ in range(runs(count, size)))
        batches = (
            Draws(w.reshape(4, 1000, -1), {k: v.reshape(4, 1000) for k, v in scales.items()})
            for w, scales in exact
        )
        rows.append((f"{name}, independent", *count_alarms(post, batches)))
    return alarm_table("False alarms on synthetic draws, 4 × 1,000", rows)


def in_fours(sampler: Callable[..., Any], count: int, scales: bool = True) -> Any:
    """So many runs of four chains, made a hundred at a time."""
    for start in range(0, count, 100):
        drawn = sampler(chains=4 * min(100, count - start))
        drawn = drawn if isinstance(drawn, dict) else {"w": drawn}
        for first in range(0, len(drawn["w"]), 4):
            part = {name: values[first : first + 4] for name, values in drawn.items()}
            yield Draws(part.pop("w"), part if scales else {})


def real_samplers(size: float) -> Outcome:
    rng, rows = np.random.default_rng(2), []
    for X, y in (X5, Y5), correlated(60, 4):
        data, metropolis = blr.Dataset(X, y), partial(samplers.metropolis, X, y, 2, 2, rng)
        gibbs = partial(samplers.gibbs, X, y, 2, 2, 3, rng)
        for name, noise, sampler, count, scales in [
            (
                "one-at-a-time Gibbs",
                3,
                partial(samplers.coordinate_gibbs, X, y, 3, 2, rng),
                800,
                True,
            ),
            ("Gibbs with σ", VARIANCE, gibbs, 800, True),
            ("its weights alone", VARIANCE, gibbs, 300, False),
            ("Metropolis, 4 × 4,000", HALF_NORMAL, partial(metropolis, draws=4000), 400, True),
        ]:
            batches = in_fours(sampler, runs(count, size), scales)
            rows.append(
                (f"{name}, n = {len(y)}", *count_alarms(blr.posterior(data, noise, 2), batches))
            )
    return alarm_table("False alarms on real samplers, 4 × 1,000 unless stated", rows)


def joint(size: float) -> Outcome:
    """Dependent unknowns: right draws by samplers of their own, and then with one shuffled."""
    from benchmarks import models

    rng = np.random.default_rng(4)
    model, x, y = models.student_line()
    line = blr.solve(model)
    model, designs, response = models.crossed_effects(12, 5, rows=60)
    crossed = blr.solve(model)
    conjugate = blr.posterior(blr.Dataset(X5, Y5), VARIANCE, penalty=2)

    def line_draws(count: int) -> Iterator[Draws]:
        for _ in range(count):
            drawn = samplers.student_line(x, y, rng, 4000)
            yield Draws(np.empty((4, 1000, 0)), {k: v.reshape(4, -1) for k, v in drawn.items()})

    def crossed_sampler(chains: int) -> dict[str, Any]:
        u, v, *variances = samplers.multilevel_gibbs(designs, response, 3, 2, rng, chains)
        names = "u_variance", "v_variance", "variance"
        return {"w": np.dstack([u, v]), **dict(zip(names, variances, strict=True))}

    conjugate_sampler = partial(samplers.conjugate_gibbs, X5, Y5, 2, 2, 3, rng)
    cases = [
        ("three scalars, by rejection", line, line_draws, 400),
        ("crossed effects, by Gibbs", crossed, partial(in_fours, crossed_sampler), 60),
        ("conjugate, by Gibbs", conjugate, partial(in_fours, conjugate_sampler), 400),
    ]
    rows = []
    lines = []
    for name, post, source, count in cases:
        rows.append((name, *count_alarms(post, source(runs(count, size)))))
        shuffled = (with_one_scale_shuffled(draws, rng) for draws in source(runs(10, size)))
        total, caught, _, _ = count_alarms(post, shuffled)
        lines.append(f"With one scalar shuffled, {name}: {caught} of {total} failed.")
    tables, held = alarm_table("False alarms with dependent unknowns, 4 × 1,000", rows)
    return [*tables, *lines], held


def with_one_scale_shuffled(draws: Draws, rng: np.random.Generator) -> Draws:
    name, values = next(iter(draws.scales.items()))
    return draws._replace(scales=draws.scales | {name: rng.permuted(values, axis=1)})


def interleaved(size: float) -> Outcome:
    """Ensembles, flattened as emcee does it. Single chains must not be taken for those."""
    rng = np.random.default_rng(5)
    post = blr.posterior(blr.Dataset(X5, Y5), 3, 2)

    def log_density(w: Any) -> Any:
        return -np.sum((Y5 - w @ X5.T) ** 2, axis=-1) / 18 - np.sum(w**2, axis=-1) / 8

    rows = []
    for walkers, steps, count in (32, 200, 100), (16, 2000, 100):
        start = 1 + 0.1 * rng.normal(size=(runs(count, size), walkers, 2))
        ensembles = samplers.ensemble(log_density, start, rng, steps)
        reports = [blr.check_draws(samplers.interleaved(each), post) for each in ensembles]
        found = sum(report.samples.shape[:2] == (walkers, steps) for report in reports)
        verdicts = Counter(report.verdict for report in reports)
        counts = [verdicts[status] for status in ("pass", "inconclusive", "fail")]
        rows.append((f"{walkers} walkers × {steps:,} steps", len(reports), found, *counts))

    split = []
    for rho in [-0.4, 0, 0.5, 0.95] * runs(500, size):
        chain = samplers.autoregressive(post.mean, post.cov, rho, rng, (1, 4000))
        draws, _ = arranged(Draws(chain, {}))
        split.append(len(draws.weights) > 1)
    note = f"Single chains that were taken for several: {rate(sum(split), len(split))}."
    heads = "ensemble|runs|walkers found|pass|inconclusive|fail"
    held = not any(split) and not any(row[-1] for row in rows)
    return [table(heads, rows, "check_draws on flattened ensembles", note)], held


def faults(size: float) -> Outcome:
    """How often check_draws catches and names each fault, on five rows."""
    rng, data, rows = np.random.default_rng(3), blr.Dataset(X5, Y5), []
    known, conjugate, half = (blr.posterior(data, noise, 2) for noise in (3, VARIANCE, HALF_NORMAL))
    L, gibbs = np.linalg.cholesky(known.cov), partial(samplers.gibbs, X5, Y5, 2, 2, 3, rng)
    metropolis = partial(samplers.metropolis, X5, Y5, 2, rng=rng, draws=5000)
    one_at_a_time = partial(samplers.coordinate_gibbs, X5, Y5, rng=rng)

    def with_root(B: Any) -> Any:
        return lambda chains: known.mean + rng.normal(size=(chains, 1000, 2)) @ B.T

    def squared(chains: int) -> Any:
        drawn = gibbs(chains=chains)
        return drawn | {"noise_sd": drawn["noise_sd"] ** 2}

    def stuck(chains: int) -> Any:
        drawn = one_at_a_time(3, 2, chains=chains)
        drawn[::4] = drawn[::4, :1]
        return drawn

    cases = {
        "mean-field (synthetic)": (
            known,
            with_root(np.diag(np.diag(np.linalg.inv(known.cov)) ** -0.5)),
            "mean-field",
        ),
        "covariance for its root (synthetic)": (known, with_root(known.cov), "square root"),
        "transposed factor (synthetic)": (known, with_root(L.T), "transposed"),
        "prior left out": (known, partial(one_at_a_time, 3, 1e9), "prior is left out"),
        "columns swapped": (
            known,
            lambda chains: one_at_a_time(3, 2, chains=chains)[..., ::-1],
            "order",
        ),
        "warm-up left in": (known, partial(one_at_a_time, 3, 2, warm_up=0, start=50), "warm-up"),
        "stuck chain (synthetic)": (known, stuck, "stuck"),
        "rate for scale": (conjugate, partial(gibbs, fault="rate"), "a rate"),
        "n for n/2": (conjugate, partial(gibbs, fault="shape"), "n/2"),
        "no d/2": (
            blr.posterior(data, VARIANCE, penalty=2),
            partial(samplers.conjugate_gibbs, X5, Y5, 2, 2, 3, rng, fault="shape"),
            "d/2",
        ),
        "no Jacobian": (half, partial(metropolis, 2, jacobian=False), "Jacobian"),
        "σ² for σ": (conjugate, squared, "its square"),
        "σ held, weights alone": (half, partial(one_at_a_time, 1.05, 2), "held"),
        "wrong prior on σ (not in the list)": (half, partial(metropolis, 1), "no such name"),
        "s 25% too large (not in the list)": (
            known,
            partial(one_at_a_time, 3, 2.5),
            "no such name",
        ),
    }
    for name, (post, sampler, words) in cases.items():
        drawn = in_fours(sampler, runs(20, size))
        reports = [blr.check_draws({"w": d.weights, **d.scales}, post) for d in drawn]
        verdicts = Counter(report.verdict for report in reports)
        named = [words in " ".join(report.diagnosis) for report in reports]
        other = sum(
            "what you get" in r.summary and not right
            for r, right in zip(reports, named, strict=True)
        )
        rows.append(
            (name, len(reports), verdicts["fail"], verdicts["inconclusive"], sum(named), other)
        )
    heads = "fault|runs|fail|inconclusive|named|misnamed"
    return [table(heads, rows, "check_draws on real samplers, unless stated")], not any(
        r[-1] for r in rows
    )


def power(size: float) -> Outcome:
    """On standardised diabetes: σ or s too large by a share, or one weight off by posterior sds."""
    import pymc as pm

    data = blr.example("diabetes").standardized()
    exact = blr.fit(data)
    post = exact.posterior

    @cache
    def caught(kind: str, error: float, of_draws: bool) -> dict[str, float]:
        sigma = post.noise_sd * (1 + (error if kind == "σ" else 0))
        s = post.prior_sd * (1 + (error if kind == "s" else 0))
        shift = (
            np.where(np.array(data.names) == "bmi", error if kind == "weight" else 0, 0) * post.sd
        )
        if of_draws:  # autocorrelated, so that they are no better than those of NUTS
            wrong, rng = blr.posterior(data, sigma, s), np.random.default_rng(0)
            draw = partial(samplers.autoregressive, wrong.mean + shift, wrong.cov, 0.3, rng)
            scores = (Scores.of(post, Draws(draw(), {})) for _ in range(runs(50, size)))
            trials = [DrawTests(each, Health(1, 2000, 0)).moment_checks() for each in scores]
        else:
            with pm.Model() as model:
                mean = data.X @ (pm.Normal("w", shift[1:], np.float64(s)) - shift[1:])
                pm.Normal("y", pm.Flat("intercept") + mean, np.float64(sigma), observed=data.y)
            trials = [without_draws(exact, model)]
        by_row = zip(*trials, strict=True)
        return {rows[0].name: np.mean([row.status == "fail" for row in rows]) for rows in by_row}

    def smallest(name: str, of_draws: bool, kind: str) -> float:
        """By bisection on a log scale."""
        low, high, step = (-2.0, 0.5, 0.04) if of_draws else (-12.0, -2.0, 0.35)
        while high - low > step:
            middle = (low + high) / 2
            is_caught = caught(kind, 10**middle, of_draws)[name] >= 0.9
            low, high = (low, middle) if is_caught else (middle, high)
        return float(f"{10**high:.{2 if of_draws else 1}g}")

    rows = [
        (name, *(smallest(name, of_draws, kind) for kind in ("σ", "s", "weight")))
        for of_draws in (False, True)
        for name in caught("σ", 0, of_draws)
    ]
    title = "The smallest error caught: in a PyMC model, and nine times in ten in synthetic draws"
    return [table("check|σ|s|weight", rows, title)], True


# The longest first, so that the processes finish together.
SECTIONS = (
    nuts_general,
    real_samplers,
    alarms,
    joint,
    nuts,
    densities,
    lasso,
    power,
    faults,
    interleaved,
)


def report(section: Callable[[float], Outcome], size: float) -> bool:
    start = perf_counter()
    with np.errstate(all="ignore"):
        lines, held = section(size)
    print(f"{section.__name__}, {perf_counter() - start:.0f} s", *lines, "", sep="\n", flush=True)
    return held


if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(by_name))
    parser.add_argument("--size", type=float, default=1.0)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    names = args.sections or list(by_name)
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        held = pool.map(partial(report, size=args.size), [by_name[name] for name in names])
        missed = [name for name, good in zip(names, held, strict=True) if not good]
    sys.exit(f"Bounds missed: {', '.join(missed)}" if missed else 0)
