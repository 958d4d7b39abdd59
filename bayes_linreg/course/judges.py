"""Judges for the exercises whose answer is a PyMC model, a set of draws or a few named numbers.

A judge returns nothing if the answer is right, and raises AssertionError with its advice if not.

One model can be written in many ways: centred or not, with any names, with or without
Deterministics. All of them give y the same density, so a model is judged by its log evidence.
Only a wrong model is read more closely, by the diagnosis of `check`, to say what differs.
"""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

import bayes_linreg as blr
from bayes_linreg.errors import InputError, listed

if TYPE_CHECKING:
    import pymc as pm

    from bayes_linreg.priors import ScalePrior

# In log density: above the error of quadrature and of PyMC's float32 constants, and far below
# the effect of a wrong prior.
TOLERANCE = 1e-4
HELD_SCALE = 3.0  # not 1, where an sd, a variance and a precision are all alike
UNEXPLAINED = "Your model is not the one that was asked for."
WRONG_MEAN = "The mean, the noise or the data of your likelihood differ from those asked for."


def same_regression(model: pm.Model, meant: blr.Fit, hint: str) -> None:
    """Require the model of a fit, written in any way."""
    require_model(model)
    assert meant.posterior is not None
    if _has_evidence(model, meant.posterior.log_evidence):
        return
    if model.potentials and _passes_check(model, meant):  # `solve` takes no Potential on weights
        return
    differences = _differences(model, meant)
    if meant.data.intercept and not differences:  # a flat prior's height is arbitrary
        return
    _refuse(differences or [UNEXPLAINED], hint)


def same_lasso(model: pm.Model, meant: blr.Fit, hint: str) -> None:
    """Require the model of a fit with a Laplace prior, whose evidence has no closed form."""
    require_model(model)
    differences = _differences(model, meant)
    if differences:
        _refuse(differences, hint)


def same_hierarchy(
    model: pm.Model, worked: pm.Model, scale_priors: list[ScalePrior], given: blr.Fit, hint: str
) -> None:
    """Require a model that has more scales than `check` takes, or has them in other places.

    `given` is the regression that the worked model becomes with every scale at HELD_SCALE.
    A wrong model is compared with that, and its scales' priors with `scale_priors`.
    """
    import pymc as pm

    require_model(model)
    if _has_evidence(model, blr.solve(worked).log_evidence):
        return
    scales = [rv for rv in model.free_RVs if model.rvs_to_transforms[rv] is not None]
    start = model.initial_point(random_seed=0)
    shapes = [start[model.rvs_to_values[rv].name].shape for rv in scales]
    count = sum(int(np.prod(shape)) for shape in shapes)
    if count != len(scale_priors):
        needed = len(scale_priors)
        _refuse([f"The number of unknown sds in your model is {count}, and not {needed}."], hint)

    differences = []
    values = {}
    for rv, shape in zip(scales, shapes, strict=True):
        values[rv.name] = np.full(shape, HELD_SCALE)
        if not _has_prior(rv, shape, scale_priors):
            wanted = " or ".join(dict.fromkeys(map(str, scale_priors)))
            differences.append(f"Your prior on {rv.name!r} is not {wanted}.")
    held = pm.do(model, values)
    assert given.posterior is not None
    if not _has_evidence(held, given.posterior.log_evidence):
        found = _differences(held, given)
        if found:
            differences.append(f"We held {listed(list(values))} at {HELD_SCALE:g}.")
            # The X of `given` is ours, so an X that differs means that the mean is built wrongly.
            differences += [WRONG_MEAN if "of this X and y" in text else text for text in found]
    _refuse(differences or [UNEXPLAINED], hint)


def require_model(model: object) -> None:
    """Require a PyMC model that has a likelihood."""
    import pymc as pm

    assert isinstance(model, pm.Model), "Not yet. Return the model: `with pm.Model() as model:`."
    assert model.observed_RVs, "Not yet. The model has no likelihood: pass `observed=`."


def require_independent_priors(model: pm.Model) -> None:
    """Require a non-centred model: one in which no prior depends on another variable."""
    from bayes_linreg.inference.variables import sources

    require_model(model)
    for variable in model.free_RVs:
        assert not sources(model, *variable.owner.inputs), (
            f"Not yet. The prior of {variable.name!r} depends on another variable. In a "
            "non-centred model, none does."
        )


def right_draws(draws: object, expected: blr.Posterior) -> None:
    """Require draws from this posterior, of its unknown scales too."""
    report = blr.check_draws(draws, expected)
    assert report.verdict != "inconclusive", f"Not yet. {report.finding}"
    assert report.verdict == "pass", " ".join(["Not yet.", *report.diagnosis])
    assert report.scale_samples or not expected.scales, "Not yet. Return the draws of σ too."


def same_numbers(
    found: object, expected: Mapping[str, float], hints: Mapping[str, str], tolerance: float
) -> None:
    """Require a dict of numbers, each right to this share of its own size."""
    keys = listed(list(expected))
    assert isinstance(found, Mapping), f"Not yet. Return a dict with the keys {keys}."
    faults = []
    for key, right in expected.items():
        value = np.squeeze(np.asarray(found.get(key)))[()]
        if not isinstance(value, Real):
            faults.append(f"Give one number for {key!r}.")
        elif not abs(value - right) <= tolerance * abs(right):
            faults.append(f"{key!r} is not right. {hints[key]}")
    if faults:
        _refuse(faults)


def _refuse(differences: list[str], hint: str = "") -> None:
    raise AssertionError(" ".join(["Not yet.", *differences, hint]).strip())


def _has_evidence(model: pm.Model, log_evidence: float) -> bool:
    try:
        return abs(blr.solve(model).log_evidence - log_evidence) < TOLERANCE
    except InputError:  # it is no Gaussian linear model, and the diagnosis says in what way
        return False


def _passes_check(model: pm.Model, meant: blr.Fit) -> bool:
    """Whether the model passes the checks of its MAP and its log density, which need no draws."""
    from bayes_linreg.checks.check import try_user_model
    from bayes_linreg.checks.report import verdict

    try:
        return verdict(try_user_model(meant, model, settings=None).checks) == "pass"
    except InputError:
        return False


def _has_prior(rv: pm.Distribution, shape: tuple[int, ...], choices: list[ScalePrior]) -> bool:
    """Whether a variable's entries all have one of these priors, judged at a few sds."""
    import pymc as pm

    from bayes_linreg.inference.runtime import running_pymc

    sds = np.array([0.3, 1.7, 6.0])
    values = np.multiply.outer(sds, np.ones(shape))
    with running_pymc():
        found = pm.logp(rv, values, warn_rvs=False).eval().T
    return any(np.allclose(found, prior.logpdf(sds), rtol=0, atol=TOLERANCE) for prior in choices)


def _differences(model: pm.Model, meant: blr.Fit) -> list[str]:
    """What `check` finds to differ between a model and a fit. No draws are needed for that."""
    from bayes_linreg.checks.model_faults import diagnose
    from bayes_linreg.inference.runtime import running_pymc
    from bayes_linreg.inference.variables import identify

    with running_pymc():
        try:
            named = _with_named_weights(model, meant.data.X.shape[1])
            variables = identify(named, meant.data, meant.assumptions.unknown)
        except InputError as error:
            return [str(error)]
        return diagnose(variables, meant.data, meant.assumptions)


def _with_named_weights(model: pm.Model, count: int) -> pm.Model:
    """A copy of the model, in which the vector that multiplies X is a Deterministic.

    In `X @ (s * z)` the weights have no name, and `check` would take z for them.
    """
    from pytensor.graph.traversal import ancestors

    from bayes_linreg.inference import variables

    model = model.copy()
    likelihood = variables.gaussian_likelihood(model)
    if likelihood is None:
        return model
    variables.variable_shapes(model)  # refuses a model whose shapes do not agree
    steps = ancestors([likelihood.mean], model.free_RVs)  # from the mean back to the variables
    vectors = [step for step in steps if variables.sources(model, step) and step.ndim == 1]
    values = variables.evaluator(model, vectors)(model.initial_point(random_seed=0))
    for vector, value in zip(vectors, values, strict=True):
        if len(value) != count:
            continue
        if vector.name not in model.named_vars:
            vector.name = "the weights"
            model.deterministics.append(vector)
            model.add_named_variable(vector)
        break
    return model
