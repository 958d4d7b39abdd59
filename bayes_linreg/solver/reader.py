"""Sort a model's variables into weights and scales, or say why it is no Gaussian linear model."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.backends.arviz import find_constants, find_observations

from bayes_linreg.errors import InputError, listed
from bayes_linreg.solver import bambi
from bayes_linreg.solver.expansion import (
    Expander,
    Expansion,
    NotLinear,
    add,
    entries,
    transformed,
)
from bayes_linreg.solver.graphs import Snapshot, Unreadable, inputs_of, interpreted
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.terms import Rows, Term, offsets, term
from bayes_linreg.solver.variables import (
    Variable,
    family,
    parameters,
    starting_point,
    support,
    written,
)

GAUSSIAN = ("Normal", "MvNormal")
MOST_SCALES = 3
MOST_WEIGHTS = 2_000
MOST_CELLS = 30_000_000  # rows × weights


def read(model: Any) -> LinearGaussianModel:
    """A PyMC or Bambi model as plain arrays. The model is left as it was."""
    centring = bambi.Centring()
    if bambi.is_bambi(model):
        model, centring = bambi.unwrap(model)
    if not isinstance(model, pm.Model):
        raise InputError(
            f"model must be a pm.Model or a Bambi model, not {type(model).__name__}. "
            "For arrays or a table, use posterior or fit."
        )
    with interpreted():
        return _Reader(model, centring).read()


def _refusal(reason: str) -> InputError:
    return InputError(f"This model has no exact solution here: {reason}.")


@contextmanager
def _reading(rv: Any) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Unreadable as error:
        raise _refusal(f"{rv.name!r} {error}") from None
    except (ValueError, IndexError, AssertionError, NotImplementedError) as error:
        cause = str(error).partition("\n")[0]
        raise _refusal(f"{rv.name!r} cannot be evaluated ({cause})") from error


def _fix(name: str) -> str:
    return f"pm.do(model, {{{name!r}: value}})"


class _Reader:
    def __init__(self, model: Any, centring: bambi.Centring) -> None:
        self.model, self.centring, self.snapshot = model, centring, Snapshot()
        self.free: dict[Any, Variable] = {}
        self.roles: dict[Any, str] = {}  # why each free variable that is not a weight is not

    def read(self) -> LinearGaussianModel:
        self._screen()
        for rv in self.model.observed_RVs:
            with _reading(rv):
                self.snapshot.copies[rv] = self.snapshot(self.model.rvs_to_values[rv])
        for rv in self.model.free_RVs:
            with _reading(rv):
                start = starting_point(rv, self.snapshot)
                self.free[rv] = Variable.of(
                    self.model, rv.name, self.snapshot.bind(rv, start), start
                )
        count = sum(x.size for rv, x in self.free.items() if family(rv) in (*GAUSSIAN, "Flat"))
        if count > MOST_WEIGHTS:
            raise _refusal(f"its {count:,} weights are past the limit of {MOST_WEIGHTS:,}")
        for rv in self.model.basic_RVs:
            with _reading(rv):
                self._assign_roles(rv)
        while True:
            with suppress(NotLinear):  # a log scale came to light, so start again
                return self._assemble()

    def _screen(self) -> None:
        """Refuse what the kinds of the variables alone rule out."""
        if not self.model.observed_RVs:
            raise _refusal("it has no observed variable. Give the data as pm.Normal(observed=y)")
        for rv in self.model.basic_RVs:
            if not isinstance(rv.type, pt.TensorType):
                raise _refusal(
                    f"{rv.name!r} is from pymc.dims. Use pm.Normal and the like, with dims="
                )
        names = {rv.name for rv in self.model.free_RVs}
        for rv in self.model.observed_RVs:
            stem = rv.name.removesuffix("_observed")
            if f"{stem}_unobserved" in names:
                raise _refusal(f"{stem!r} has missing values, which PyMC imputes. Drop those rows")
            if "Minibatch" in family(rv):
                raise _refusal(f"{rv.name!r} has a minibatch or total_size. Give all the rows")
            if family(rv) not in GAUSSIAN:
                remedy = ". Model log y as Normal" if family(rv) == "LogNormal" else ""
                raise _refusal(
                    f"the likelihood of {rv.name!r} is {family(rv)}, not Normal or MvNormal{remedy}"
                )
        for rv in self.model.free_RVs:
            if not rv.dtype.startswith("float"):
                raise _refusal(f"{rv.name!r} is discrete. Fix it with {_fix(rv.name)}")

    def _used_by(self, *graphs: Any) -> list[Any]:
        leaves = inputs_of(graphs)
        return [rv for rv, variable in self.free.items() if variable.graph in leaves]

    def _assign_roles(self, rv: Any) -> None:
        """A weight is Normal, MvNormal or Flat, unconstrained, and enters only Gaussian means."""
        if family(rv) in GAUSSIAN:
            for parent in self._used_by(self.snapshot(parameters(rv)[1])):
                self.roles.setdefault(parent, f"enters the sd of {rv.name!r}")
        elif family(rv) != "Flat":
            self.roles[rv] = f"has a {family(rv)} prior"
            self._limit_scales([rv])
            for parent in self._used_by(self._log_prior(rv)):
                self.roles.setdefault(parent, f"enters the {family(rv)} prior of {rv.name!r}")
        if (transform := self.model.rvs_to_transforms[rv]) and rv not in self.roles:
            # An affine transform only helps the sampler. Any other may constrain the variable.
            variable = self.free[rv]
            leaves = {
                x.graph: entries(x.graph, x.shape, offsets=x is not variable)
                for x in self.free.values()
            }
            try:
                graph = self.snapshot(transform.backward(rv, *rv.owner.inputs))
                Expander(self.snapshot, leaves, MOST_CELLS)(graph)
            except NotLinear:
                self.roles[rv] = f"is constrained by its transform, {type(transform).__name__}"

    def _log_prior(self, rv: Any) -> Any:
        graph = self.snapshot(self.snapshot(pm.logp(rv, rv, warn_rvs=False)).sum())
        if family(rv) == "Uniform" and np.isnan(self.snapshot.value(graph)):
            # PyMC 5 holds -100 and 100 as int8, whose difference overflows.
            raise Unreadable("has a logp of NaN in PyMC. Write its bounds as floats, such as 100.0")
        return graph

    def _limit_scales(self, scales: list[Any]) -> None:
        if (count := sum(self.free[rv].size for rv in scales)) > MOST_SCALES:
            reasons = "; ".join(f"{rv.name!r} {self.roles[rv]}" for rv in scales[:8])
            largest = max(scales, key=lambda rv: self.free[rv].size)
            raise _refusal(
                f"{count:,} unknowns are not Gaussian weights, past the limit of {MOST_SCALES} "
                f"({reasons}). Give weights Normal priors, or fix some with {_fix(largest.name)}"
            )

    def _assemble(self) -> LinearGaussianModel:
        scales = [rv for rv in self.free if rv in self.roles]
        self._limit_scales(scales)
        weights = [rv for rv in self.free if rv not in self.roles]
        self.n_weights = sum(self.free[rv].size for rv in weights)
        bounds = {}
        for rv in scales:
            with _reading(rv):
                bounds[rv] = support(self.model, rv, self.snapshot)
        leaves = self._leaves(weights, scales)
        # What may enter a mean with no weight is a scale itself, such as a Student t intercept.
        self.signed = {
            coefficient: low < 0
            for rv in scales
            for (coefficient, _), low in zip(
                leaves[self.free[rv].graph], bounds[rv][0], strict=True
            )
        }
        expand = Expander(self.snapshot, leaves, max(self.n_weights, MOST_SCALES))

        terms, log_priors = [], {}
        for rv in self.model.basic_RVs:
            with _reading(rv):
                if rv not in scales and family(rv) in GAUSSIAN:
                    terms.append(self._term(rv, expand))
                elif rv in scales and set(self._used_by(self._log_prior(rv))) <= set(scales):
                    log_priors[rv.name] = self._log_prior(rv)
                elif rv in scales:  # Normal, about a mean that has weights
                    terms.append(self._term(rv, expand))
        for potential in self.model.potentials:
            with _reading(potential):
                log_priors[potential.name] = graph = self.snapshot(potential.sum())
            if used := [rv.name for rv in self._used_by(graph) if rv in weights]:
                raise _refusal(
                    f"the Potential {potential.name!r} depends on the weights {listed(used)}. "
                    "Write it as a Normal prior, or as an observed Normal variable"
                )

        derived = self._deterministics()
        for rv in scales:
            if rv.name in self.centring:  # it is integrated over as the graph has it, centred
                centred = self.free[rv]
                derived.append(replace(centred, graph=self._uncentred(rv.name)))
                self.free[rv] = replace(centred, name=f"{rv.name}_centered")
        return LinearGaussianModel(
            model=self.model,
            weights=[self.free[rv] for rv in weights],
            scales=[self.free[rv] for rv in scales],
            derived=derived,
            bounds=np.hstack([np.empty((2, 0)), *bounds.values()]),
            terms=terms,
            log_priors=log_priors,
            priors={rv.name: written(rv, self.snapshot) for rv in self.model.basic_RVs},
            centring=self.centring,
            expand=Expander(self.snapshot, leaves, MOST_WEIGHTS),
            data={
                "observed_data": self._variables(find_observations(self.model)),
                "constant_data": self._variables(find_constants(self.model)),
            },
        )

    def _leaves(self, weights: list[Any], scales: list[Any]) -> dict[Any, Expansion]:
        leaves, start = {}, 0
        for rv in weights + scales:
            x = self.free[rv]
            leaves[x.graph] = entries(x.graph, x.shape, offsets=rv in scales, start=start)
            start += x.size
        for rv in weights:
            if rv.name in self.centring:  # our weight is the intercept that Bambi reports
                x = self.free[rv]
                shift = Expander(self.snapshot, leaves, 0)(self._shift(rv.name))
                leaves[x.graph] = add([leaves[x.graph], shift], x.shape)
        return leaves

    def _shift(self, intercept: str) -> Any:
        return self.snapshot(self.centring.shift(intercept, self.model))

    def _uncentred(self, intercept: str) -> Any:
        return self.snapshot(self.model[intercept] - self._shift(intercept))

    def _term(self, rv: Any, expand: Expander) -> Term:
        value, mean, spread = (self.snapshot(x) for x in (rv, *parameters(rv)))
        shapes = [np.shape(self.snapshot.value(x)) for x in (value, mean, spread)]
        multivariate = family(rv) == "MvNormal"
        shape = np.broadcast_shapes(*shapes[:2], shapes[2][:-1] if multivariate else shapes[2])
        if not (size := math.prod(shape)):
            raise Unreadable("is empty")
        if size * max(self.n_weights, 1) > MOST_CELLS:
            spread_out = (
                f" (its shape {shapes[0]} is broadcast to {shape})" if shape != shapes[0] else ""
            )
            raise Unreadable(
                f"has {size:,} rows{spread_out}, and rows × weights is past the limit of "
                f"{MOST_CELLS:,}"
            )
        try:
            residuals = add([expand(value), transformed(expand(mean), np.negative)], shape)
        except NotLinear as error:
            culprits = self._used_by(error.graph)
            weights = [x for x in culprits if x not in self.roles]
            small = np.size(self.snapshot.value(error.graph)) <= MOST_SCALES
            count = sum(self.free[x].size for x in [*self.roles, *weights])
            if small and len(weights) == 1 and count <= MOST_SCALES:
                self.roles[weights[0]] = f"does not enter the mean of {rv.name!r} linearly"
                raise
            raise self._not_linear(rv, weights or culprits) from None
        rows, observed = Rows.of(residuals, size), rv not in self.free
        # A function of θ may scale weights. Elsewhere it would be a curve, with peaks of its own.
        curved = [c for c in offsets(rows) if c not in self.signed]
        curved += [c for c, j in rows.keys if j >= 0 and self.signed.get(c)]
        if curved:
            raise self._not_linear(rv, self._used_by(*curved))
        data = np.asarray(value.data, float) if observed else None
        return term(rv.name, rows, shape, spread, multivariate, data, expand)

    def _not_linear(self, rv: Any, culprits: list[Any]) -> InputError:
        names = [x.name for x in culprits]
        return _refusal(
            f"the mean of {rv.name!r} is not linear in {listed(names)}. If it is linear in the "
            f"rest, fix these with {_fix(names[-1])}"
        )

    def _deterministics(self) -> list[Variable]:
        found = []
        for x in self.model.deterministics:
            with suppress(InputError), _reading(x):  # one that is random does not stop the rest
                graph = self.snapshot(x)
                found.append(Variable.of(self.model, x.name, graph, self.snapshot.value(graph)))
        return found

    def _variables(self, data: dict[str, Any]) -> list[Variable]:
        return [Variable.of(self.model, name, None, np.array(x)) for name, x in data.items()]
