"""The steps of `check` without the sampling, for tests that are about modes and densities."""

from types import SimpleNamespace

from bayes_linreg.checks.check import try_our_model, try_user_model
from bayes_linreg.checks.model_faults import diagnose
from bayes_linreg.checks.report import verdict
from bayes_linreg.inference.runtime import running_pymc
from bayes_linreg.inference.variables import identify


def judged(exact, model=None, compress=False):
    if model is None:
        outcome = try_our_model(exact, settings=None, compress=compress)
    else:
        outcome = try_user_model(exact, model, settings=None)
    return SimpleNamespace(
        checks=outcome.checks,
        verdict=verdict(outcome.checks),
        statuses={check.name: check.status for check in outcome.checks},
        mode=outcome.found.mode,
        diagnosis=outcome.diagnosis,
    )


def diagnosed(exact, model):
    with running_pymc():
        variables = identify(model, exact.data, exact.assumptions.unknown)
        return diagnose(variables, exact.data, exact.assumptions)
