"""The PyMC model inside a Bambi model."""

from copy import copy
from typing import Any

import numpy as np

from bayes_linreg.data.validation import Array

# For each centred intercept, the mean of the columns that each of the other terms multiplies.
Centring = dict[str, dict[str, Array]]


def is_bambi(model: object) -> bool:
    return any(base.__module__ == "bambi.models" for base in type(model).__mro__)


def unwrap(model: Any) -> tuple[Any, Centring]:
    """Bambi centres the predictors, samples, and then reports the uncentred intercept."""
    if not model.built:
        model = copy(model)
        model.build()
    centring = {}
    for part in model.backend.distributional_components.values():
        if part.design_matrix_without_intercept is not None:
            terms, intercept = part.component.common_terms.values(), part.component.intercept_term
            centring[intercept.alias or intercept.name] = {
                term.alias or term.name: np.mean(term.data, axis=0) for term in terms
            }
    return model.backend.model, centring
