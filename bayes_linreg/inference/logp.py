"""PyMC's own log density of a model, term by term. Every part of the package takes it from here."""

from __future__ import annotations

from collections.abc import Mapping

import pymc as pm
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.tensor import TensorVariable


def log_terms(
    model: pm.Model, values: Mapping[TensorVariable, TensorVariable]
) -> dict[TensorVariable, TensorVariable]:
    """The log density of each variable and each Potential, summed over its entries.

    `values` has an expression for each free variable, on the scale on which it was declared. So
    the terms hold no transform and no Jacobian.
    """
    given = dict(values)
    for rv in model.observed_RVs:
        given[rv] = model.rvs_to_values[rv]
    terms = {rv: pm.logp(rv, given[rv], warn_rvs=False) for rv in model.basic_RVs}
    for potential in model.potentials:
        terms[potential] = potential
    totals = replace_rvs_by_values([term.sum() for term in terms.values()], rvs_to_values=given)
    return dict(zip(terms, totals, strict=True))
