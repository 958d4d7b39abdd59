"""`check`: run PyMC on a regression, and compare what it finds with the closed forms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import pymc as pm
import xarray as xr
from numpy.typing import ArrayLike

from bayes_linreg.arguments import PerWeight, PriorWidth, is_plain
from bayes_linreg.assumptions import Scale
from bayes_linreg.checks.judge import judge, judge_lasso
from bayes_linreg.checks.model_faults import diagnose, scales_in
from bayes_linreg.checks.monte_carlo import missed_tails
from bayes_linreg.checks.report import Comparison, FitReport, verdict
from bayes_linreg.checks.rounding import TOLERANCE
from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.limits import require_sampled
from bayes_linreg.data.validation import flag
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.fit import Fit, fit
from bayes_linreg.inference.candidate import Candidate
from bayes_linreg.inference.mode import find_mode, find_sparse_mode
from bayes_linreg.inference.model import linear_model
from bayes_linreg.inference.run import ModeFinder, Progress, Settings, run, silent
from bayes_linreg.inference.runtime import running_pymc
from bayes_linreg.inference.variables import identify

COMPRESS_ABOVE = 20_000  # cells of X: from here on the real rows slow the sampler noticeably
MOST_LABELS = 12  # a remark lists no more of a user's names than this


@takes_dataset
def check(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
    select: str | None = None,
    folds: ArrayLike = 5,
    model: pm.Model | None = None,
    draws: int = 1000,
    tune: int = 200,
    chains: int = 4,
    compress: bool | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> FitReport:
    r"""Check PyMC's MAP, log density and draws against the exact answers.

    The regression is solved twice: by its closed form, as in `fit`, and by PyMC, which is given
    the assumptions and never the answer. PyMC's MAP must be the ridge solution, its draws must
    follow the exact posterior, and its log density must obey Bayes' rule at every w:

    .. math:: \log p(y, w) - \log p(w \mid y) = \log p(y).

    Under a Laplace prior the MAP must be the lasso. That posterior has no closed form, so only
    the health of its draws is checked.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    noise_sd : float or ScalePrior, optional
        σ, the sd of the noise: a number if it is known, or a distribution from `priors`.
    prior_sd : float, array_like, dict or ScalePrior, optional
        s, the prior sd of every weight but the intercept: a number, a distribution, or one sd
        for each weight. ``inf`` is a flat prior.
    penalty : float, array_like or dict, optional
        λ = σ²/s², in place of ``prior_sd``. It may be a vector or a matrix, as in `fit`.
    prior : {"normal", "weak", "laplace"}, default "normal"
        The family of the prior, as in `fit`.
    prior_mean : float, array_like or dict, optional
        The prior mean of the weights. It is 0 by default.
    prior_cov : array_like, optional
        The prior's covariance matrix, in place of ``prior_sd``.
    select : {"loo", "kfold", "holdout", "gcv", "evidence"}, optional
        Choose λ by this method of `cross_validate`, or by the evidence.
    folds : int or array_like, default 5
        For ``select="kfold"``: the number of folds, or a fold's label for each row.
    model : pymc.Model, optional
        Your own model, to run in place of ours. The check then says whether it is the regression
        that the other arguments state. If you leave out σ or s, the model's own number is taken.
    draws : int, default 1000
        The number of draws that NUTS keeps in each chain.
    tune : int, default 200
        The number of tuning steps before those.
    chains : int, default 4
        The number of chains. They run one after another.
    compress : bool, optional
        Whether our model observes the triangular factor of [X y] in place of the rows. The
        density is the same. By default it does when X has over 20,000 cells.
    seed : int, default 0
        The seed of the sampler, and of any folds.
    progress : callable, optional
        A function such as ``print``, which is called with a few words at each stage.

    Returns
    -------
    Report
        The verdict and its checks. It is a `Fit` too, so every plot takes it.

    Raises
    ------
    InputError
        If `fit` refuses the arguments, the problem is too large to sample, or the variables of
        ``model`` cannot be matched to the columns. A check that fails raises nothing.

    See Also
    --------
    check_model : Judge PyMC on a model, with no `Dataset`.
    check_draws : Judge the draws of any other sampler.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
    >>> report = blr.check(data, noise_sd=3, prior_sd=2, draws=500, chains=2)
    >>> report.verdict
    'pass'
    >>> report.map.round(3).tolist()
    [1.355, 1.021]
    >>> blr.ridge(data, 3**2 / 2**2).round(3).tolist()
    [1.355, 1.021]
    """
    settings = Settings.of(draws, tune, chains, seed)
    require_sampled(len(dataset(data).columns.labels), settings.iterations)
    if compress is not None:
        compress = flag(compress, "compress")
    arguments: dict[str, Any] = {
        "noise_sd": noise_sd,
        "prior_sd": prior_sd,
        "penalty": penalty,
        "prior": prior,
        "prior_mean": prior_mean,
        "prior_cov": prior_cov,
        "select": select,
        "folds": folds,
        "seed": seed,
    }
    if model is not None:
        return _check_user_model(model, data, arguments, settings, progress or silent)

    exact = fit(data, **arguments)  # the closed forms
    outcome = try_our_model(exact, settings, compress, progress or silent)
    return _report(exact, outcome, settings)


def try_our_model(
    exact: Fit, settings: Settings | None, compress: bool | None = None, progress: Progress = silent
) -> Outcome:
    """Write a fit's assumptions as a PyMC model, run it, and judge it. `settings` adds draws."""
    data = exact.data
    if compress is None:
        compress = _is_worth_compressing(data)

    with running_pymc() as compiled:
        model = linear_model(data, exact.assumptions, compress)
        variables = identify(model, data, exact.assumptions.unknown)
        finder = _mode_finder(exact)
        found = run(
            variables, settings, finder, whitened=True, compiled=compiled, progress=progress
        )
        progress("Comparing")
        if exact.posterior:
            # After compression both routes rest on one factor, so the rows are looked at again.
            raw_rows = data if compress and data.has_rows else None
            checks = judge(exact.posterior, found, raw_rows=raw_rows)
        else:  # only a user's model has its Laplace density compared
            checks = judge_lasso(exact, found._replace(density=None))
        diagnosis = _why_inconclusive(exact, found, checks)

    if exact.posterior and found.draws and found.draws.tree is not None:
        # Add λ, so that the stored draws have all of the posterior's scales.
        for name, values in exact.posterior.with_derived_scales(found.draws.scales).items():
            found.draws.tree["posterior"][name] = xr.DataArray(values, dims=("chain", "draw"))
    remarks = [_compression_remark(exact)] if compress else []
    return Outcome(found, checks, diagnosis, remarks, compress)


class Outcome(NamedTuple):
    """What PyMC found, and how it compares with what is known exactly."""

    found: Candidate
    checks: list[Comparison]
    diagnosis: list[str]  # the likely cause, if the verdict is not a pass
    remarks: list[str]  # on how the check was made
    compressed: bool = False


def _mode_finder(exact: Fit) -> ModeFinder | None:
    """The search that suits the prior, or None if the posterior has no mode."""
    if exact.exact_map is None:
        return None
    if exact.posterior:
        return find_mode
    return partial(find_sparse_mode, data=exact.data, scales=exact.assumptions.scales)


def _why_inconclusive(exact: Fit, found: Candidate, checks: list[Comparison]) -> list[str]:
    if exact.posterior and found.draws and verdict(checks) == "inconclusive":
        return missed_tails(exact.posterior, found.draws)
    return []


def _report(exact: Fit, outcome: Outcome, settings: Settings) -> FitReport:
    members = {field.name: getattr(exact, field.name) for field in fields(Fit)}
    members |= findings(exact.posterior, outcome.found, settings, outcome.remarks)
    return FitReport(
        **members,
        checks=tuple(outcome.checks),
        diagnosis=tuple(outcome.diagnosis),
        compressed=outcome.compressed,
    )


def findings(
    post: Posterior | None, found: Candidate, settings: Settings, remarks: Sequence[str]
) -> dict[str, Any]:
    """The fields of a report that say what PyMC found."""
    mode = found.mode
    draws = found.draws
    assert draws is not None
    remarks = list(remarks)
    if mode and mode.shortfall > TOLERANCE:
        remarks.append(
            f"find_MAP stopped {mode.shortfall:.2g} posterior sd short. Newton's method went on "
            "from there, using only the model's own gradient and Hessian."
        )
    return {
        "map": mode.weights if mode else None,
        "draws": draws.tree,
        "samples": draws.weights,
        "scale_samples": post.with_derived_scales(draws.scales) if post else {},
        "seed": settings.seed,
        "tune": settings.tune,
        "remarks": tuple(remarks),
    }


def _is_worth_compressing(data: Dataset) -> bool:
    n = data.n_rows
    d = len(data.columns.labels)
    return not data.has_rows or (n * d > COMPRESS_ABOVE and n > d + 2)


def _compression_remark(exact: Fit) -> str:
    remark = (
        f"The {exact.data.n_rows:,} rows were compressed to their triangular factor, which gives "
        "the same density. Both routes rest on that factor"
    )
    if not exact.data.has_rows:
        return f"{remark}, and the rows were not kept, so the check could not revisit them."
    if exact.posterior and exact.exact_map is not None:
        return f"{remark}, so the MAP was tested on the raw rows too."
    return f"{remark}."


# The same check, on a model that the user wrote.


def _check_user_model(
    model: pm.Model,
    data: Dataset,
    arguments: dict[str, Any],
    settings: Settings,
    progress: Progress,
) -> FitReport:
    read: dict[str, Any] = {}
    undetermined = _undetermined_scales(arguments)
    if undetermined:
        with running_pymc():
            read = scales_in(identify(model, data, {}), data, undetermined, arguments["prior"])
    exact = fit(data, **(arguments | read))
    outcome = try_user_model(exact, model, settings, progress)
    remarks = [f"{name} = {value:.7g} was read from your model." for name, value in read.items()]
    return _report(exact, outcome._replace(remarks=remarks + outcome.remarks), settings)


def _undetermined_scales(arguments: dict[str, Any]) -> list[str]:
    """Which of σ and s to read from the user's model, since the arguments leave them open."""
    names = ["noise_sd", "prior_sd"]
    if arguments["prior"] == "weak" or not is_plain(*(arguments[name] for name in names)):
        return []
    if arguments["prior_cov"] is not None or arguments["select"] is not None:
        return []
    missing = [name for name in names if arguments[name] is None]
    if arguments["penalty"] is not None:
        return missing[:-1]  # any two of σ, s and λ fix the third
    return missing


def try_user_model(
    exact: Fit, model: pm.Model, settings: Settings | None, progress: Progress = silent
) -> Outcome:
    """Run a user's model, judge it against a fit, and say why if it fails."""
    data = exact.data
    with running_pymc() as compiled:
        variables = identify(model, data, exact.assumptions.unknown)
        found = run(variables, settings, _mode_finder(exact), compiled=compiled, progress=progress)
        progress("Comparing")
        if exact.posterior:
            checks = judge(exact.posterior, found, same_variables=False)
        else:
            checks = judge_lasso(exact, found)
        if verdict(checks) == "fail":
            diagnosis = diagnose(variables, data, exact.assumptions)
        else:
            diagnosis = _why_inconclusive(exact, found, checks)
    remarks = [_labels_remark(data.names, variables.labels)] if variables.labels else []
    return Outcome(found, checks, diagnosis, remarks)


def _labels_remark(names: Sequence[str], labels: Sequence[str]) -> str:
    pairs = [f"{name} = {label}" for name, label in zip(names, labels, strict=True)]
    end = ", …" if len(pairs) > MOST_LABELS else "."
    return f"In your model, {', '.join(pairs[:MOST_LABELS])}{end}"


# Other ways in: from a fit that is already made, and to the model alone.


def check_fit(
    exact: Fit,
    *,
    draws: int = 1000,
    tune: int = 200,
    chains: int = 4,
    seed: int = 0,
    progress: Progress = silent,
) -> FitReport:
    """Do what `check` does, for a fit that is already made."""
    settings = Settings.of(draws, tune, chains, seed)
    require_sampled(len(exact.data.columns.labels), settings.iterations)
    return _report(exact, try_our_model(exact, settings, progress=progress), settings)


@takes_dataset
def build_model(
    data: Dataset,
    noise_sd: Scale | None = None,
    prior_sd: PriorWidth | None = None,
    *,
    penalty: PerWeight | None = None,
    prior: str = "normal",
    prior_mean: PerWeight | None = None,
    prior_cov: PerWeight | None = None,
    select: str | None = None,
    folds: ArrayLike = 5,
    seed: int = 0,
    compress: bool = False,
) -> pm.Model:
    """Write the regression as the PyMC model that `check` runs, to sample or extend yourself.

    The weights are named "w" and "intercept", and unknown scales "noise_sd" and "prior_sd". Any
    of σ, s and λ that you leave out is estimated as in `fit`.

    Parameters
    ----------
    data : Dataset
        The rows to fit, from `Dataset`, `read_table` or `example`.
    noise_sd : float or ScalePrior, optional
        σ, the sd of the noise: a number if it is known, or a distribution from `priors`.
    prior_sd : float, array_like, dict or ScalePrior, optional
        s, the prior sd of every weight but the intercept: a number, a distribution, or one sd
        for each weight. ``inf`` is a flat prior.
    penalty : float, array_like or dict, optional
        λ = σ²/s², in place of ``prior_sd``. It may be a vector or a matrix, as in `fit`.
    prior : {"normal", "weak", "laplace"}, default "normal"
        The family of the prior, as in `fit`.
    prior_mean : float, array_like or dict, optional
        The prior mean of the weights. It is 0 by default.
    prior_cov : array_like, optional
        The prior's covariance matrix, in place of ``prior_sd``.
    select : {"loo", "kfold", "holdout", "gcv", "evidence"}, optional
        Choose λ by this method of `cross_validate`, or by the evidence.
    folds : int or array_like, default 5
        For ``select="kfold"``: the number of folds, or a fold's label for each row.
    seed : int, default 0
        The seed that assigns rows to the folds or to the holdout.
    compress : bool, default False
        Whether to observe the triangular factor of [X y] in place of the rows. The density is
        the same, and its cost does not grow with the rows, but "y" is then not the real y.

    Returns
    -------
    pymc.Model
        The model. ``pm.set_data`` can replace "X" (rows like those of ``data.X``), "y_data" and
        any "row_weights".

    Raises
    ------
    InputError
        If `fit` refuses the arguments, or there are too many weights to sample.

    Notes
    -----
    The intercept's flat prior is on "level", the height of the fit at the columns' means. A flat
    prior cannot be drawn from, so for prior predictions fix it first, with
    ``pm.do(model, {"level": value})``.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
    >>> model = blr.build_model(data, noise_sd=blr.priors.HalfNormal(2), prior_sd=2)
    >>> [variable.name for variable in model.free_RVs]
    ['noise_sd', 'w', 'level']
    """
    require_sampled(len(dataset(data).columns.labels))
    # A whole fit is made, so that an improper posterior is refused here too.
    exact = fit(
        data,
        noise_sd,
        prior_sd,
        penalty=penalty,
        prior=prior,
        prior_mean=prior_mean,
        prior_cov=prior_cov,
        select=select,
        folds=folds,
        seed=seed,
    )
    return linear_model(exact.data, exact.assumptions, flag(compress, "compress"), replaceable=True)
