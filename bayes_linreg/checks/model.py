"""`check_model`: PyMC's MAP and draws for a user's model, against that model's exact posterior."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from arviz_base import convert_to_datatree

from bayes_linreg.checks.check import findings
from bayes_linreg.checks.judge import judge
from bayes_linreg.checks.monte_carlo import missed_tails
from bayes_linreg.checks.report import Report, verdict
from bayes_linreg.data.limits import require_sampled
from bayes_linreg.display import Table
from bayes_linreg.inference.mode import find_mode
from bayes_linreg.inference.run import Settings, run
from bayes_linreg.inference.runtime import running_pymc
from bayes_linreg.inference.variables import ModelVariables, variable_shapes
from bayes_linreg.solver.posterior import ModelPosterior, for_pymc, solve


def check_model(
    model: Any,
    *,
    draws: int = 1000,
    tune: int = 1000,
    chains: int = 4,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> ModelReport:
    """`solve` a PyMC or Bambi model, then hold `find_MAP` and NUTS on it against the solution."""
    settings, tell = Settings.of(draws, tune, chains, seed), progress or (lambda stage: None)
    tell("Solving")
    with running_pymc() as compiled:
        post = solve(model)
        require_sampled(len(post.names) + len(post.scales), chains * (tune + draws))
        mode_finder = find_mode if post.mode else None
        candidate = run(_unknowns(post), settings, mode_finder, compiled=compiled, progress=tell)
        tell("Comparing")
        rows, drawn = judge(post, candidate), candidate.draws
        assert drawn is not None and drawn.tree is not None
        diagnosis = [] if verdict(rows) == "pass" else missed_tails(post, drawn)
    drawn.tree["posterior"] = _recentred(post, drawn.tree["posterior"].to_dataset(), -1)
    return ModelReport(
        **findings(post, candidate, settings, [] if post.mode else [post.why_no_mode]),
        reference=post,
        warnings=post.warnings,
        checks=tuple(rows),
        diagnosis=tuple(diagnosis),
    )


def _unknowns(post: ModelPosterior) -> ModelVariables:
    model, reading = post.model, post.reading
    weights = [
        model[x.graph.name] - reading.centring.shift(x.graph.name, model) for x in reading.weights
    ]
    scales = {
        label: model[x.graph.name].ravel()[j]
        for x in reading.scales
        for j, label in enumerate(x.labels)
    }
    flat = pt.concatenate([pt.constant(np.zeros(0)), *(part.ravel() for part in weights)])
    return ModelVariables(
        model, flat, scales, pt.constant(0.0, dtype="float64"), variable_shapes(model)
    )


def _recentred(post: ModelPosterior, draws: xr.Dataset, sign: int) -> xr.Dataset:
    """From Bambi's sampled intercepts to its reported ones if `sign` is −1, and back if it is 1."""
    values = {name: array.values for name, array in draws.items()}
    for name in post.reading.centring:
        draws[name] = draws[name] + sign * post.reading.centring.shift(name, values)
    return draws


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelReport(Report):
    """The result of `check_model`. A solved model has no X, so `data` and `ml` are None."""

    reference: ModelPosterior
    draws: xr.DataTree

    def model_table(self) -> Table:
        table = self.reference.table()
        return Table({}, table.title, table.notes)

    def tables(self) -> list[Table]:
        return [self.model_table(), *super().tables()]

    def with_predictions(self, seed: int = 0) -> Any:
        """The draws, ready for `az.loo` and ArviZ's predictive plots."""
        post, tree = self.reference, self.draws.copy()
        sampled = _recentred(post, tree["posterior"].to_dataset(), 1)
        options = {"model": post.model, "progressbar": False}
        options["var_names"] = [rv.name for rv in post.model.observed_RVs]
        with running_pymc():
            tree["log_likelihood"] = pm.compute_log_likelihood(
                for_pymc({"posterior": sampled}), extend_inferencedata=False, **options
            )
            predicted = pm.sample_posterior_predictive(sampled, random_seed=seed, **options)
        tree["posterior_predictive"] = convert_to_datatree(predicted)["posterior_predictive"]
        return tree
