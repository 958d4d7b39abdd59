"""Cheaper ways to run `check` and its steps, for tests that are not about the draws."""

from types import SimpleNamespace

import pytensor

import bayes_linreg as blr
from bayes_linreg.checks.check import try_our_model, try_user_model
from bayes_linreg.checks.model_faults import diagnose
from bayes_linreg.checks.report import verdict
from bayes_linreg.inference.runtime import INTERPRETED, running_pymc
from bayes_linreg.inference.variables import identify
from tests.problems import BRIEF


def briefly(*arguments, **options):
    """The whole of `check`, with so few draws that compiling the gradient would not pay."""
    with pytensor.config.change_flags(mode=INTERPRETED):
        return blr.check(*arguments, **(BRIEF | options))


def judged(exact, model=None, compress=False):
    """All of the check but the sampling."""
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
