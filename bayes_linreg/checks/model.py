"""`check_model`: PyMC's MAP and draws for a user's model, against that model's exact posterior."""

from __future__ import annotations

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
from bayes_linreg.inference.run import Progress, Settings, run, silent
from bayes_linreg.inference.runtime import running_pymc
from bayes_linreg.inference.variables import ModelVariables, variable_shapes
from bayes_linreg.solver.draws import for_pymc
from bayes_linreg.solver.posterior import ModelPosterior, solve


def check_model(
    model: pm.Model | Any,
    *,
    draws: int = 1000,
    tune: int = 1000,
    chains: int = 4,
    seed: int = 0,
    progress: Progress | None = None,
) -> ModelReport:
    """Check that ``find_MAP`` and NUTS get your own model right.

    The model is solved exactly by `solve`. PyMC's MAP, log density and draws are then compared with
    that solution.

    Parameters
    ----------
    model : pymc.Model or bambi.Model
        Any model that `solve` takes. It is left unchanged.
    draws : int, default 1000
        The number of draws in each chain.
    tune : int, default 1000
        The number of warm-up steps in each chain.
    chains : int, default 4
        The number of chains. They run one after another.
    seed : int, default 0
        The same seed gives the same draws.
    progress : callable, optional
        It is called with a few words at each stage.

    Returns
    -------
    Report
        Its ``verdict`` is "pass", "fail" or "inconclusive", and its ``posterior`` is the solution.
        A model has no one X, so ``data``, ``ml`` and ``ml_distance`` are None.

    Raises
    ------
    InputError
        If `solve` refuses the model, or it has over 1,000 unknowns.

    See Also
    --------
    check : Check that a model is the regression that you meant.
    check_draws : Judge draws that you have already.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayes_linreg as blr
    >>> with pm.Model() as model:
    ...     _ = pm.Normal("y", pm.Normal("mu", 0, 1), 1, observed=[1.0, 2.0, 5.0])
    >>> report = blr.check_model(model, draws=500, tune=100)
    >>> report.verdict, report.map.round(6).tolist()
    ('pass', [2.0])
    """
    settings = Settings.of(draws, tune, chains, seed)
    progress = progress or silent
    progress("Solving")
    with running_pymc() as compiled:
        post = solve(model)
        require_sampled(len(post.names) + len(post.scales), settings.iterations)
        mode_finder = find_mode if post.mode else None
        found = run(_variables(post), settings, mode_finder, compiled=compiled, progress=progress)
        progress("Comparing")
        checks = judge(post, found)
        drawn = found.draws
        assert drawn is not None and drawn.tree is not None
        diagnosis = [] if verdict(checks) == "pass" else missed_tails(post, drawn)
    drawn.tree["posterior"] = _recentred(post, drawn.tree["posterior"].to_dataset(), -1)
    return ModelReport(
        **findings(post, found, settings, [] if post.mode else [post.why_no_mode]),
        reference=post,
        warnings=post.warnings,
        checks=tuple(checks),
        diagnosis=tuple(diagnosis),
    )


def _variables(post: ModelPosterior) -> ModelVariables:
    """The solution's weights and scales, as expressions in the model's free variables."""
    reading = post.reading
    free = {rv.name: rv for rv in post.model.free_RVs}
    own = reading.from_pymc(free)
    parts = [own[x.name].ravel() for x in reading.weights]
    weights = pt.concatenate([pt.constant(np.zeros(0)), *parts])
    scales = {}
    for x in reading.scales:
        scales.update({label: own[x.name].ravel()[j] for j, label in enumerate(x.labels)})
    log_jacobian = pt.constant(0.0, dtype="float64") - reading.log_correction(free)
    return ModelVariables(post.model, weights, scales, log_jacobian, variable_shapes(post.model))


def _recentred(post: ModelPosterior, draws: xr.Dataset, sign: int) -> xr.Dataset:
    """From Bambi's sampled intercepts to its reported ones if `sign` is −1, and back if it is 1."""
    values = {name: array.values for name, array in draws.items()}
    for name in post.reading.centring:
        draws[name] = draws[name] + sign * post.reading.centring.shift(name, values)
    return draws


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelReport(Report):
    """The result of `check_model`. A solved model has no X, so ``data`` and ``ml`` are None."""

    reference: ModelPosterior
    draws: xr.DataTree

    def model_table(self) -> Table:
        table = self.reference.table()
        return Table({}, table.title, table.notes)

    def tables(self) -> list[Table]:
        return [self.model_table(), *super().tables()]

    def with_predictions(self, seed: int = 0) -> Any:
        """Return PyMC's draws with the log likelihood and predictions that ArviZ needs.

        Parameters
        ----------
        seed : int, default 0
            The seed for the predictions.

        Returns
        -------
        xarray.DataTree
            A copy of ``draws``, with the groups ``log_likelihood`` and ``posterior_predictive``.
            `Fit.with_predictions` says how to pass it to each version of ArviZ.
        """
        post = self.reference
        tree = self.draws.copy()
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
