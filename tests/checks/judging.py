"""A check without the sampling, for tests that are about modes and densities."""

from types import SimpleNamespace

from bayes_linreg.checks.check import mode_finder
from bayes_linreg.checks.judge import judge
from bayes_linreg.checks.model_faults import diagnose
from bayes_linreg.checks.report import verdict
from bayes_linreg.inference.model import linear_model
from bayes_linreg.inference.probe import read
from bayes_linreg.inference.run import run
from bayes_linreg.inference.runtime import running_pymc
from bayes_linreg.inference.variables import identify


def judged(exact, model=None, compress=False):
    own = model is None
    with running_pymc():
        model = linear_model(exact.data, exact.assumptions, compress) if own else model
        unknowns = identify(model, exact.data, exact.assumptions.unknown)
        candidate = run(unknowns, None, mode_finder(exact), whitened=own)
    rows = judge(exact, candidate, raw_rows=compress, same_variables=own)
    return SimpleNamespace(
        rows=rows,
        verdict=verdict(rows),
        statuses={row.name: row.status for row in rows},
        mode=candidate.mode,
        diagnosis=diagnosed(exact, model) if verdict(rows) == "fail" else [],
    )


def diagnosed(exact, model):
    with running_pymc():
        unknowns = identify(model, exact.data, exact.assumptions.unknown)
        return diagnose(read(unknowns, exact.data), exact.data, exact.assumptions)
