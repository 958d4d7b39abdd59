"""PyMC's own log density of a model, term by term. Every part of the package takes it from here."""

from __future__ import annotations

from collections.abc import Mapping

import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.basic import transformed_conditional_logp
from pymc.logprob.utils import replace_rvs_by_values
from pytensor.tensor import TensorVariable


def log_terms(
    model: pm.Model,
    values: Mapping[TensorVariable, TensorVariable] | None = None,
    *,
    jacobian: bool = False,
    any_shape: bool = False,
) -> dict[TensorVariable, TensorVariable]:
    """The log density of each variable and each Potential, summed over its entries.

    `values` has an expression for each free variable, on the scale on which it was declared, so
    the terms hold no transform. Without it, they are functions of the transformed variables that
    PyMC itself moves in, and `jacobian` adds the Jacobians of those transforms.

    PyMC rejects some observations that broadcast against their mean, such as a column against a
    row. `any_shape` lets them through, for a Normal or MvNormal likelihood.
    """
    given = dict(model.rvs_to_values)
    transforms = dict(model.rvs_to_transforms)
    if values is not None:
        given.update(values)
        transforms = {}
    rvs = list(model.basic_RVs)
    for rv in model.observed_RVs if any_shape else []:
        family = pm.MvNormal if isinstance(rv.owner.op, pm.MvNormal) else pm.Normal
        unsized = family.dist(*rv.owner.op.dist_params(rv.owner))
        rvs[rvs.index(rv)] = unsized
        given[unsized] = given.pop(rv)
    logps = transformed_conditional_logp(
        rvs, rvs_to_values=given, rvs_to_transforms=transforms, jacobian=jacobian
    )
    potentials = replace_rvs_by_values(
        model.potentials, rvs_to_values=given, rvs_to_transforms=transforms
    )
    terms = zip([*model.basic_RVs, *model.potentials], [*logps, *potentials], strict=True)
    return {
        variable: pt.as_tensor(term, allow_xtensor_conversion=True).sum()
        for variable, term in terms
    }


def log_joint(model: pm.Model, *, jacobian: bool = False) -> TensorVariable:
    """The sum of the terms. `find_MAP` maximises it without the Jacobians, and NUTS needs them."""
    return pt.add(*log_terms(model, jacobian=jacobian).values())
