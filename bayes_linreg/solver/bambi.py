"""The PyMC model inside a Bambi model, and the intercept that Bambi centres.

Bambi subtracts each predictor's mean, samples the intercept of those centred columns, and then
reports the intercept of the original ones.
"""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np
import pymc as pm

from bayes_linreg.data.validation import Array


class Centring(dict[str, dict[str, Array]]):
    """For each centred intercept, the mean of the columns that each other term multiplies."""

    def shift(self, name: str, values: Any) -> Any:
        """The centred intercept minus the reported one, or 0 for any other variable.

        `values[term]` may be an array of draws, or a variable of the model.
        """
        total = 0.0
        for term, means in self.get(name, {}).items():
            own_axes = tuple(range(-means.ndim, 0))
            total = total + (values[term] * means).sum(axis=own_axes)
        return total


def is_bambi(model: object) -> bool:
    """Whether this is a Bambi model. Bambi is optional, so it is not imported to find out."""
    return any(base.__module__ == "bambi.models" for base in type(model).__mro__)


def unwrap(model: Any) -> tuple[pm.Model, Centring]:
    """The PyMC model and its centring. A model that was not built stays so."""
    if not model.built:
        model = copy(model)
        model.build()
    inner = model.backend.model
    centring = Centring()
    for part in model.backend.distributional_components.values():
        if part.design_matrix_without_intercept is None:
            continue
        means = {}
        for term in part.component.common_terms.values():
            name = term.alias or term.name
            shape = (-1,) * inner[name].ndim
            means[name] = np.reshape(np.mean(term.data, axis=0), shape)
        intercept = part.component.intercept_term
        centring[intercept.alias or intercept.name] = means
    return inner, centring
