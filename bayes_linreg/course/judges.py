"""Judges for the exercises whose answer is a PyMC model or a set of draws. Each one asserts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

import bayes_linreg as blr
from bayes_linreg.data.validation import Array

if TYPE_CHECKING:
    import pymc as pm

# In posterior sds or in log density: above the error of quadrature and of PyMC's float32
# constants, and far below the effect of a wrong prior.
TOLERANCE = 1e-4


def require_model(model: object) -> None:
    import pymc as pm

    assert isinstance(model, pm.Model), "Not yet. Return the model: `with pm.Model() as model:`."
    assert model.observed_RVs, "Not yet. The model has no likelihood: pass `observed=`."


def same_model(model: pm.Model, expected: blr.Posterior, hint: str, weights: bool = True) -> None:
    """Require the same evidence and, unless they may be parameterised otherwise, weights."""
    require_model(model)
    found = blr.solve(model)
    if weights:
        count = len(found.names)
        wanted = len(expected.names)
        assert count == wanted, f"Not yet. The model has {count} weights, and needs {wanted}."
        gaps = np.abs([found.mean - expected.mean, found.sd - expected.sd]) / expected.sd
        assert gaps.max() < TOLERANCE, (
            f"Not yet. The posterior of your weights is different. {hint}"
        )
    gap = abs(found.log_evidence - expected.log_evidence)
    assert gap < TOLERANCE, f"Not yet. Your model's log evidence is off by {gap:.2g}. {hint}"


def require_independent_priors(model: pm.Model) -> None:
    from pytensor.graph.traversal import ancestors

    for variable in model.free_RVs:
        assert set(model.free_RVs).isdisjoint(ancestors(variable.owner.inputs)), (
            f"Not yet. The model is right, but the prior of {variable.name!r} depends on another "
            "variable. In a non-centred model, none does."
        )


def same_log_density(
    model: pm.Model, expected: Callable[[Array], float], w: Array, hint: str
) -> None:
    """Require the same log density up to a constant, at scattered vectors shaped like `w`."""
    require_model(model)
    shapes = {name: value.shape for name, value in model.initial_point().items()}
    assert list(shapes.values()) == [w.shape], "Not yet. The one unknown is the vector of weights."
    (name,) = shapes
    log_density = model.compile_logp(mode="FAST_COMPILE")
    points = w * np.random.default_rng(0).normal(size=(8, *w.shape))
    gaps = [log_density({name: point}) - expected(point) for point in points]
    assert np.ptp(gaps) < TOLERANCE, f"Not yet. Your model has a different log posterior. {hint}"


def right_draws(draws: object, expected: blr.Posterior) -> None:
    report = blr.check_draws(draws, expected)
    assert report.verdict == "pass", " ".join(["Not yet.", *report.diagnosis])
    assert report.scale_samples or not expected.scales, "Not yet. Return the draws of σ too."
