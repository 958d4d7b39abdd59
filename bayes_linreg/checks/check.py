"""The main job: run PyMC, and hold what it finds against the closed forms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from bayes_linreg.arguments import is_plain
from bayes_linreg.checks.judge import judge
from bayes_linreg.checks.model_faults import diagnose
from bayes_linreg.checks.monte_carlo import missed_tails
from bayes_linreg.checks.report import FitReport, verdict
from bayes_linreg.checks.rounding import TOLERANCE
from bayes_linreg.data.dataset import Dataset, dataset
from bayes_linreg.data.limits import require_sampled
from bayes_linreg.data.validation import flag
from bayes_linreg.errors import InputError
from bayes_linreg.fitting.fit import Fit, fit
from bayes_linreg.inference.candidate import Candidate
from bayes_linreg.inference.mode import find_mode, find_sparse_mode
from bayes_linreg.inference.model import linear_model
from bayes_linreg.inference.probe import read
from bayes_linreg.inference.run import Settings, run
from bayes_linreg.inference.runtime import running_pymc
from bayes_linreg.inference.variables import identify

COMPRESS_ABOVE = 20_000  # cells of X: from here on the real rows slow the sampler noticeably


def build_model(
    data: Dataset,
    noise_sd: Any = None,
    prior_sd: Any = None,
    *,
    penalty: Any = None,
    prior: str = "normal",
    prior_mean: Any = None,
    prior_cov: Any = None,
    select: str | None = None,
    folds: Any = 5,
    seed: int = 0,
    compress: bool = False,
) -> Any:
    """The `pm.Model` that `check` runs, with the noise and the prior settled as in `fit`.

    `pm.set_data` can replace "X" (rows like those of `data.X`), "y_data" and any "row_weights".
    `compress=True` gives the same density at a cost free of n, but `y` is then no longer the real
    rows. An intercept's flat prior cannot be drawn from: for prior predictions, fix it with
    `pm.do(model, {"level": value})`.
    """
    require_sampled(len(dataset(data).columns.labels))
    stated = {"penalty": penalty, "prior": prior, "prior_mean": prior_mean, "prior_cov": prior_cov}
    # A whole fit, so that an improper posterior is refused here too.
    exact = fit(data, noise_sd, prior_sd, **stated, select=select, folds=folds, seed=seed)
    return linear_model(data, exact.assumptions, flag(compress, "compress"), replaceable=True)


def check(
    data: Dataset,
    noise_sd: Any = None,
    prior_sd: Any = None,
    *,
    penalty: Any = None,
    prior: str = "normal",
    prior_mean: Any = None,
    prior_cov: Any = None,
    select: str | None = None,
    folds: Any = 5,
    model: Any = None,
    draws: int = 1000,
    tune: int = 200,
    chains: int = 4,
    compress: bool | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> FitReport:
    """Check PyMC's MAP, log density and draws against the exact answers.

    The noise and the prior are settled as in `fit`. `model` checks that your own `pm.Model` is
    that regression, and supplies σ and s if you leave them out. `compress` defaults to true for
    large data. `progress` is called with a few words at each stage.
    """
    settings = Settings.of(draws, tune, chains, seed)
    require_sampled(len(dataset(data).columns.labels), chains * (tune + draws))
    scales, taken = {"noise_sd": noise_sd, "prior_sd": prior_sd}, {}
    plain = all(map(is_plain, scales.values())) and prior != "weak" and prior_cov is None
    if model is not None and plain and select is None:
        missing = [name for name, value in scales.items() if value is None]
        if missing := missing if penalty is None else missing[:-1]:
            taken = _scales_of(model, data, missing, prior == "laplace")
    stated = {"penalty": penalty, "prior": prior, "prior_mean": prior_mean, "prior_cov": prior_cov}
    exact = fit(data, *(scales | taken).values(), **stated, select=select, folds=folds, seed=seed)
    report = check_fit(exact, model, **settings._asdict(), compress=compress, progress=progress)
    remarks = [f"{name} = {value:.7g} was read from your model." for name, value in taken.items()]
    return replace(report, remarks=(*remarks, *report.remarks))


def check_fit(
    exact: Fit,
    model: Any = None,
    *,
    draws: int = 1000,
    tune: int = 200,
    chains: int = 4,
    compress: bool | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> FitReport:
    """`check`, for a fit that is already made."""
    settings, data, own = Settings.of(draws, tune, chains, seed), exact.data, model is None
    n, d = data.n_rows, len(data.columns.labels)
    require_sampled(d, chains * (tune + draws))
    if compress is None:
        compress = not data.has_rows or (n * d > COMPRESS_ABOVE and n > d + 2)
    compress, tell = flag(compress, "compress") and own, progress or (lambda stage: None)

    with running_pymc() as compiled:
        model = linear_model(data, exact.assumptions, compress) if own else model
        unknowns = identify(model, data, exact.assumptions.unknown)
        candidate = run(
            unknowns, settings, mode_finder(exact), whitened=own, compiled=compiled, progress=tell
        )
        if own and exact.assumptions.laplace:  # that row is for a user's model
            candidate = candidate._replace(density=None)
        tell("Comparing")
        rows = judge(exact, candidate, raw_rows=compress and data.has_rows, same_variables=own)
        diagnosis = []
        if exact.posterior and candidate.draws and verdict(rows) == "inconclusive":
            diagnosis = missed_tails(exact.posterior, candidate.draws)
        if not own and verdict(rows) == "fail":
            diagnosis = diagnose(read(unknowns, data), data, exact.assumptions)

    remarks = [_compression_remark(exact)] if compress else []
    if unknowns.labels:
        pairs = [
            f"{ours} = {theirs}" for ours, theirs in zip(data.names, unknowns.labels, strict=True)
        ]
        remarks.append(f"In your model, {', '.join(pairs[:12])}{', …' if pairs[12:] else '.'}")
    if own and exact.posterior and candidate.draws:
        # λ too, so that draws.nc has all of the posterior's scales.
        for name, values in exact.posterior.with_derived_scales(candidate.draws.scales).items():
            candidate.draws.tree["posterior"][name] = xr.DataArray(values, dims=("chain", "draw"))
    return FitReport(
        **{field.name: getattr(exact, field.name) for field in fields(Fit)}
        | findings(exact.posterior, candidate, settings, remarks),
        checks=tuple(rows),
        compressed=compress,
        diagnosis=tuple(diagnosis),
    )


def mode_finder(exact: Fit) -> Any:
    if exact.assumptions.laplace:
        return partial(find_sparse_mode, data=exact.data, assumptions=exact.assumptions)
    return None if exact.exact_map is None else find_mode


def findings(post: Any, candidate: Candidate, settings: Settings, remarks: list[str]) -> dict:
    """The fields of a report that say what PyMC found."""
    mode, _, draws = candidate
    assert draws is not None
    if mode and mode.shortfall > TOLERANCE:
        remarks = [
            *remarks,
            f"find_MAP stopped {mode.shortfall:.2g} posterior sd short. Newton's method went on "
            "from there, using only the model's own gradient and Hessian.",
        ]
    scales = post.with_derived_scales(draws.scales) if post else {}
    return {
        "map": mode.weights if mode else None,
        "draws": draws.tree,
        "samples": draws.weights,
        "scale_samples": scales,
        "seed": settings.seed,
        "tune": settings.tune,
        "remarks": tuple(remarks),
    }


def _scales_of(model: Any, data: Dataset, names: list[str], laplace: bool) -> dict[str, float]:
    """The σ and s that a model uses, where each is one number."""
    with running_pymc():
        reading = read(identify(model, data, {}), data)
        prior, slopes = reading.prior, data.columns.penalised
        sds = np.sqrt(2) * prior.laplace if laplace else np.diag(prior.precision) ** -0.5
    sds = np.where(prior.exact | laplace, sds, np.nan)[slopes]
    found: dict[str, Any] = {
        "noise_sd": reading.likelihood.noise_sd(data.factor) or reading.noise_sd,
        "prior_sd": sds[0] if np.ptp(sds) <= 1e-9 * sds[0] < np.inf else None,
    }
    if missing := [name for name in names if not found[name]]:
        raise InputError(
            f"Give the {' and '.join(missing)} that you meant, since the model does not have one "
            "number for it. To check a model against its own exact posterior, use check_model."
        )
    return {name: float(found[name]) for name in names}


def _compression_remark(exact: Fit) -> str:
    remark = (
        f"The {exact.data.n_rows:,} rows were compressed to their triangular factor, which gives "
        "the same density. Both routes rest on that factor"
    )
    if not exact.data.has_rows:
        return remark + ", and the rows were not kept, so the check could not revisit them."
    revisited = exact.posterior and exact.exact_map is not None
    return remark + (", so the MAP was tested on the raw rows too." if revisited else ".")
