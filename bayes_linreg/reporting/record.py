"""A result as one JSON object."""

from __future__ import annotations

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np

from bayes_linreg.checks.report import Report
from bayes_linreg.exact.marginals import Marginal
from bayes_linreg.fitting.result import Fit
from bayes_linreg.priors import ScalePrior

Fields: TypeAlias = dict[str, Any]

FORMAT = 1
SELECTION_KEYS = (
    "method",
    "estimator",
    "penalties",
    "errors",
    "standard_errors",
    "best",
    "one_standard_error",
    "at_edge",
)


def record(result: Fit, command: str) -> Fields:
    """Return the result in JSON's own types. Vectors follow `names`.

    Keys may be added to a format, but never changed or removed.
    """
    fields = {"format": FORMAT} | _model(result) | _estimates(result) | _posterior(result)
    fields["selection"] = None
    if result.selection:
        fields["selection"] = {key: getattr(result.selection, key) for key in SELECTION_KEYS}
    if isinstance(result, Report):
        fields |= _check(result)
    fields["warnings"] = result.warnings
    fields["notes"] = result.notes
    fields["summary"] = result.summary
    fields["command"] = command
    fields["versions"] = versions(result)
    return _plain(fields)


def as_json(fields: Fields) -> str:
    return json.dumps(fields, indent=2, allow_nan=False)


def versions(result: Fit) -> dict[str, str]:
    """Return the versions of Python and of the packages that made the result."""
    packages = ["bayes-linreg", "numpy", "scipy"]
    if result.samples is not None:
        packages += ["pymc", "pytensor", "arviz"]
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def _model(result: Fit) -> Fields:
    data = result.data
    return {
        "target": data.target,
        "names": result.names,
        "n_rows": data.n_rows,
        "intercept": data.intercept,
        "standardized": bool(data.columns.scaling),
        "weighted": bool(data.factor.weight_sums),
        "prior": result.prior,
        "model": result.assumptions.describe(),
        "noise_sd": result.noise_sd,
        "prior_sd": result.prior_sd,
        "penalty": result.penalty,
        "l1_penalty": result.l1_penalty,
        "origins": dict(zip(("noise_sd", "prior_sd", "penalty"), result.origins, strict=True)),
    }


def _estimates(result: Fit) -> Fields:
    in_original_units = None
    if result.exact_map is not None:
        in_original_units = result.data.columns.original_weights(result.exact_map)
    return {
        "ml": result.ml.weights,
        "ml_standard_errors": result.ml.standard_errors,
        "ml_unique": result.ml.unique,
        "exact_map": result.exact_map,
        "exact_map_in_original_units": in_original_units,
    }


def _posterior(result: Fit) -> Fields:
    """Under a Laplace prior there is no exact posterior, and `post and …` then gives None."""
    post = result.posterior
    priors = result.assumptions.unknown
    return {
        "posterior_mean": post and post.mean,
        "posterior_sd": post and post.sd,
        "posterior_interval": post and dict(zip(("lower", "upper"), post.interval(), strict=True)),
        "posterior_error": post and post.error,
        "scales": {name: _scale(scale, priors.get(name)) for name, scale in result.scales.items()},
        "log_evidence": post and post.log_evidence,
        "effective_dof": post and post.effective_dof,
    }


def _scale(scale: Marginal, prior: ScalePrior | None) -> Fields:
    lower, median, upper = scale.quantile([0.025, 0.5, 0.975])
    return {
        "mean": scale.mean,
        "sd": scale.sd,
        "median": median,
        "lower": lower,
        "upper": upper,
        "prior": prior and repr(prior),
    }


def _check(report: Report) -> Fields:
    mean, sd = report.sample_moments()
    chains, draws, _ = report.samples.shape
    fields = {
        "map": report.map,
        "draws_mean": mean,
        "draws_sd": sd,
        "verdict": report.verdict,
        "checks": [asdict(comparison) for comparison in report.checks],
        "sampler": {"draws": draws, "tune": report.tune, "chains": chains, "seed": report.seed},
        "compressed": report.compressed,
    }
    if report.posterior is None:  # the draws are all that is known of it
        fields["posterior_mean"] = mean
        fields["posterior_sd"] = sd
    return fields


def _plain(value: Any) -> Any:
    """Convert to Python's own types, with None for what strict JSON cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value
