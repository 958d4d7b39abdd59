"""A 2 × 2 `LKJCholeskyCov`, as its two sds and its correlation.

PyMC's variable is the packed Cholesky factor (s₀, ρ·s₁, s₁·√(1 − ρ²)). The sds and ρ are
independent in the prior, and nearly so in the posterior, so they are what is integrated over.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import betaln

from bayes_linreg.solver.graphs import Graph, Snapshot, Unreadable
from bayes_linreg.solver.variables import Bounds, Variable, parameters, starting_point, support


@dataclass(frozen=True, eq=False)
class Lkj:
    """The scalars that stand for one packed factor, under the names that PyMC gives them."""

    name: str
    sds: Variable
    correlation: Variable
    sd_bounds: Bounds
    log_prior: Graph
    excess: float  # of PyMC's logp over the true one: PyMC 5 does not normalise it

    @classmethod
    def of(cls, model: pm.Model, rv: Graph, snapshot: Snapshot) -> Lkj:
        """Read the variable, and make its copy in the snapshot a function of the scalars."""
        n, eta, sd_dist = parameters(rv)
        size = int(snapshot.value(snapshot(n)))
        if size != 2 or rv.ndim != 1:
            raise Unreadable(
                f"is an LKJCholeskyCov with {size} sds and their correlations, and only a single "
                "2 × 2 one can be integrated. Give the effects independent Normal priors"
            )

        def scalars(name: str, start: Any) -> Variable:
            leaf = snapshot.bind(pt.tensor(name, shape=np.shape(start)), np.asarray(start))
            return Variable.of(model, name, leaf, np.asarray(start))

        sds = scalars(f"{rv.name}_stds", np.full(2, starting_point(sd_dist, snapshot)))
        correlation = scalars(f"{rv.name}_corr[0, 1]", 0.0)
        s = sds.graph
        rho = correlation.graph
        one_minus_square = (1 - rho) * (1 + rho)
        packed = snapshot(pt.stack([s[0], rho * s[1], s[1] * pt.sqrt(one_minus_square)]))
        theirs = snapshot(pm.logp(rv, packed, warn_rvs=False).sum() + _log_jacobian(s, rho))
        snapshot.copies[rv] = packed

        # (1 + ρ)/2 is Beta(η, η).
        shape = np.float64(snapshot.value(snapshot(eta)))
        log_constant = (2 * shape - 1) * np.log(2) + betaln(shape, shape)
        of_rho = (shape - 1) * pt.log(one_minus_square) - log_constant
        log_prior = snapshot(pm.logp(sd_dist, s, warn_rvs=False).sum() + of_rho)
        lower, upper = support(sd_dist, (2,), None, snapshot)
        excess = float(snapshot.value(theirs) - snapshot.value(log_prior))
        return cls(rv.name, sds, correlation, Bounds(lower.clip(0), upper), log_prior, excess)

    def unpacked(self, packed: Any) -> dict[str, Any]:
        """The sds and the correlation by name, from draws of the factor or from its graph."""
        second = (packed[..., 1] ** 2 + packed[..., 2] ** 2) ** 0.5
        sds = packed[..., :1] * np.array([1.0, 0.0]) + second[..., None] * np.array([0.0, 1.0])
        return {self.sds.name: sds, self.correlation.name: packed[..., 1] / second}

    def correction(self, packed: Graph) -> Graph:
        """What turns PyMC's log density of the factor into the true one of the scalars."""
        return _log_jacobian(*self.unpacked(packed).values()) - np.float64(self.excess)


def _log_jacobian(sds: Graph, rho: Graph) -> Graph:
    """log |∂ packed factor / ∂(s₀, s₁, ρ)|."""
    return pt.log(sds[1]) - pt.log((1 - rho) * (1 + rho)) / 2
