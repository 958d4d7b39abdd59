"""The MAP by `pm.find_MAP`, finished on the model's own gradient and Hessian."""

from __future__ import annotations

from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pymc as pm

from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError
from bayes_linreg.inference.surface import Surface

FLATTEST = 1e-13  # a scaled Hessian's eigenvalue below this share of the largest is rounding


class Mode(NamedTuple):
    weights: Array
    u: Array  # the same point, for the `Surface`
    spread: Array  # B, with BᵀB the inverse of the curvature there
    # Both in the model's own posterior sds:
    shortfall: float  # how far from here find_MAP stopped
    doubt: float  # how far the true mode may still be; inf if the Hessian cannot tell


def find_map(
    model: pm.Model, start: dict[str, Any] | None = None, **options: Any
) -> dict[str, Any]:
    """`pm.find_MAP` by L-BFGS-B, returning a point on both generations of PyMC."""
    if "jitter" in signature(pm.find_MAP).parameters:
        options |= {"initvals": start, "jitter": False, "return_inferencedata": False}
    else:
        options |= {"start": start}
    try:
        return pm.find_MAP(model=model, method="L-BFGS-B", progressbar=False, **options)
    except pm.exceptions.SamplingError as error:
        raise InputError(
            "The model's log density is not finite where PyMC starts. Look for NaN in its data, "
            "or a noise sd that is not positive or is far too small for y."
        ) from error


def find_mode(surface: Surface) -> Mode:
    """An optimiser that stops early must not make a right model look wrong, so Newton follows."""
    limits = {"ftol": 0, "gtol": 1e-10, "maxiter": 200}
    found = surface.vector(find_map(surface.model, options=limits))
    if not np.isfinite(found).all():
        found = surface.vector(surface.start)
    spread, resolved = inverse_root(surface.curvature(found))
    u, shortfall, doubt = newton(surface, found, spread)
    return Mode(surface.weights(u), u, spread, shortfall, doubt if resolved else np.inf)


def newton(surface: Surface, u: Array, spread: Array) -> tuple[Array, float, float]:
    """Step until the gradient stops shrinking. Returns u, the way gone and the way left."""
    pull, gone = spread @ surface.gradient(u), np.zeros(len(spread))
    for _ in range(10):
        next_pull = spread @ surface.gradient(u + pull @ spread)
        if not np.linalg.norm(next_pull) < np.linalg.norm(pull):
            break
        u, gone, pull = u + pull @ spread, gone + pull, next_pull
    return u, float(np.linalg.norm(gone)), float(np.nan_to_num(np.linalg.norm(pull), nan=np.inf))


def inverse_root(curvature: Array) -> tuple[Array, bool]:
    """B with BᵀB = curvature⁻¹, and whether that is so. If not, B is the nearest usable one."""
    scale = np.sqrt(np.abs(np.diag(curvature)))
    if not (np.isfinite(curvature).all() and scale.all()):
        return np.eye(len(scale)), False
    values, vectors = np.linalg.eigh(curvature / scale / scale[:, None])
    floor = FLATTEST * np.abs(values).max(initial=0)
    return (vectors / np.sqrt(np.abs(values).clip(floor))).T / scale, bool(np.all(values > floor))
