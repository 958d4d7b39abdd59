"""Sort a model's variables into weights and scalars, or say why it is no Gaussian linear model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.backends.arviz import find_constants, find_observations
from pytensor.graph.traversal import ancestors

from bayes_linreg.errors import InputError, listed
from bayes_linreg.solver import bambi
from bayes_linreg.solver.expansion import (
    OFFSET,
    Expander,
    Expansion,
    NotLinear,
    add,
    as_coefficients,
    as_weights,
)
from bayes_linreg.solver.graphs import (
    Graph,
    Snapshot,
    Unreadable,
    inputs_of,
    interpreted,
    operation,
    without_new_axes,
)
from bayes_linreg.solver.lkj import Lkj
from bayes_linreg.solver.model import LinearGaussianModel, Scalar
from bayes_linreg.solver.terms import Rows, Term, multivariate_group, normal_groups, offsets
from bayes_linreg.solver.variables import (
    Bounds,
    Variable,
    family,
    has_point_mass,
    parameters,
    starting_point,
    support,
    written,
)

GAUSSIAN = ("Normal", "MvNormal")
NOT_NORMALISED = ("Flat", "HalfFlat", "CustomDist")
MOST_SCALARS = 4
MOST_WEIGHTS = 2_000
MOST_CELLS = 30_000_000  # rows × weights


def read(model: object) -> LinearGaussianModel:
    """A PyMC or Bambi model as plain arrays. The model is left as it was."""
    centring = bambi.Centring()
    from_bambi = bambi.is_bambi(model)
    if from_bambi:
        model, centring = bambi.unwrap(model)
    if not isinstance(model, pm.Model):
        raise InputError(
            f"model must be a pm.Model or a Bambi model, not {type(model).__name__}. "
            "For arrays or a table, use posterior or fit."
        )
    with interpreted():
        return _Reader(model, centring, from_bambi).read()


def refusal(reason: str) -> InputError:
    return InputError(f"This model has no exact solution here: {reason}.")


@contextmanager
def _reading(rv: Graph) -> Iterator[None]:
    """Turn a failure to read one variable into a refusal that names it."""
    try:
        yield
    except InputError:
        raise
    except Unreadable as error:
        raise refusal(f"{rv.name!r} {error}") from None
    except (ValueError, TypeError, IndexError, AssertionError, NotImplementedError) as error:
        cause = str(error).partition("\n")[0]
        raise refusal(f"{rv.name!r} cannot be evaluated ({cause})") from error


def _positive_if_sd(scalar: Scalar, terms: list[Term]) -> Scalar:
    """PyMC gives a negative sd no density, whatever its prior allows."""
    is_sd = any(group.spread is scalar.graph for term in terms for group in term.groups)
    if not (is_sd and scalar.lower < 0 < scalar.upper):
        return scalar
    start = scalar.start if scalar.start > 0 else min(1.0, scalar.upper / 2)
    return scalar._replace(lower=0.0, start=start)


class _Reader:
    """The state while one model is read. Its graphs are copied, so the model is not changed."""

    def __init__(self, model: pm.Model, centring: bambi.Centring, from_bambi: bool) -> None:
        self.model = model
        self.centring = centring
        self.from_bambi = from_bambi
        self.snapshot = Snapshot()
        self.free: dict[Graph, list[Variable]] = {}  # an LKJ factor has two, and others one
        self.lkjs: dict[Graph, Lkj] = {}
        self.roles: dict[Graph, str] = {}  # why each free variable that is not a weight is not
        self.in_sds: set[Graph] = set()

    def read(self) -> LinearGaussianModel:
        self._screen()
        self._copy_variables()
        for rv in self.model.basic_RVs:
            with _reading(rv):
                self._assign_roles(rv)
        while True:
            # `_expand_mean` raises this after it moves a Normal variable, such as the log of an
            # sd, from the weights to θ. Each retry has one weight fewer, so the loop ends.
            with suppress(NotLinear):
                return self._assemble()

    def _screen(self) -> None:
        """Refuse what the kinds of the variables alone rule out."""
        model = self.model
        if not model.observed_RVs:
            raise refusal("it has no observed variable. Give the data as pm.Normal(observed=y)")
        for rv in model.basic_RVs:
            if not isinstance(rv.type, pt.TensorType):
                raise refusal(f"{rv.name!r} is from pymc.dims. Use pm.Normal and the like")
        names = {rv.name for rv in model.free_RVs}
        for rv in model.observed_RVs:
            stem = rv.name.removesuffix("_observed")
            if f"{stem}_unobserved" in names:
                raise refusal(
                    f"{stem!r} has missing values, and PyMC's imputation of them cannot be read. "
                    "Drop those rows from the data"
                )
            if "Minibatch" in family(rv):
                raise refusal(f"{rv.name!r} has a minibatch or total_size. Give all the rows")
            if family(rv) not in GAUSSIAN:
                remedy = ". Model log y as Normal" if family(rv) == "LogNormal" else ""
                raise refusal(
                    f"the likelihood of {rv.name!r} is {family(rv)}, not Normal or MvNormal{remedy}"
                )
        for rv in model.free_RVs:
            if not rv.dtype.startswith("float"):
                raise refusal(f"{rv.name!r} is discrete. {self._how_to_fix(rv)}")
            if family(rv) == "LKJCorr":
                raise refusal(
                    f"{rv.name!r} is an LKJCorr. Use LKJCholeskyCov, or write a single correlation "
                    'as 2 * pm.Beta("r", eta, eta) - 1'
                )
            if has_point_mass(rv, [x for x in model.basic_RVs if x is not rv]):
                raise refusal(
                    f"the prior of {rv.name!r} has a point mass, so it has no density to "
                    "integrate. Solve the model with and without that point, and compare the two"
                )

    def _how_to_fix(self, rv: Graph) -> str:
        if self.from_bambi:  # pm.do cannot reach the model inside
            return f"Leave the term of {rv.name!r} out of the formula, or change its prior"
        if rv in self.lkjs:
            return f"Replace {rv.name!r} by independent sds"
        return f"Give {rv.name!r} a fixed value, as with pm.do(model, {{{rv.name!r}: value}})"

    def _copy_variables(self) -> None:
        """Put the data in place of each observed variable, and an input in place of each other."""
        snapshot = self.snapshot
        for rv in self.model.observed_RVs:
            with _reading(rv):
                snapshot.copies[rv] = snapshot(self.model.rvs_to_values[rv])
        for rv in self.model.free_RVs:
            with _reading(rv):
                if family(rv) == "LKJCholeskyCov":
                    self.lkjs[rv] = lkj = Lkj.of(self.model, rv, snapshot)
                    self.free[rv] = [lkj.sds, lkj.correlation]
                    continue
                start = starting_point(rv, snapshot)
                self.free[rv] = [Variable.of(self.model, rv.name, snapshot.bind(rv, start), start)]
        count = self._size(rv for rv in self.free if family(rv) in (*GAUSSIAN, "Flat"))
        if count > MOST_WEIGHTS:
            raise refusal(f"its {count:,} weights are past the limit of {MOST_WEIGHTS:,}")

    def _size(self, rvs: Iterable[Graph]) -> int:
        return sum(x.size for rv in rvs for x in self.free[rv])

    def _used_by(self, *graphs: Graph) -> list[Graph]:
        """The free variables that these copies depend on."""
        leaves = inputs_of(graphs)
        return [rv for rv, parts in self.free.items() if any(x.graph in leaves for x in parts)]

    def _assign_roles(self, rv: Graph) -> None:
        """A weight is Normal, MvNormal or Flat, unconstrained, and enters only Gaussian means."""
        kind = family(rv)
        if kind in GAUSSIAN:
            for parent in self._used_by(self.snapshot(parameters(rv)[1])):
                self.roles.setdefault(parent, f"enters the sd of {rv.name!r}")
                self.in_sds.add(parent)
        elif kind != "Flat":
            article = "an" if kind[0] in "AEIO" or rv in self.lkjs else "a"
            self.roles[rv] = f"has {article} {kind} prior"
            if self._size([rv]) <= MOST_SCALARS:  # a larger one is refused whatever its parents
                for parent in self._used_by(self._log_prior(rv)):
                    self.roles.setdefault(parent, f"enters the {kind} prior of {rv.name!r}")
        transform = self.model.rvs_to_transforms[rv]
        if transform and rv not in self.roles and not self._is_affine(transform, rv):
            self.roles[rv] = f"is constrained by its transform, {type(transform).__name__}"

    def _is_affine(self, transform: Any, rv: Graph) -> bool:
        """An affine transform only helps the sampler. Any other may constrain the variable."""
        leaves = self._leaves([rv], [other for other in self.free if other is not rv])
        try:
            graph = self.snapshot(transform.backward(rv, *rv.owner.inputs))
            Expander(self.snapshot, leaves, MOST_CELLS)(graph)
        except NotLinear:
            return False
        return True

    def _log_prior(self, rv: Graph) -> Graph:
        if rv in self.lkjs:
            return self.lkjs[rv].log_prior
        graph = self.snapshot(self.snapshot(pm.logp(rv, rv, warn_rvs=False)).sum())
        if family(rv) == "Uniform" and np.isnan(self.snapshot.value(graph)):
            # PyMC 5 holds -100 and 100 as int8, whose difference overflows.
            raise Unreadable("has a logp of NaN in PyMC. Write its bounds as floats, such as 100.0")
        return graph

    def _limit_scalars(self, scales: list[Graph]) -> None:
        count = self._size(scales)
        if count <= MOST_SCALARS:
            return
        reasons = "; ".join(f"{rv.name!r} {self.roles[rv]}" for rv in scales[:8])
        largest = max(scales, key=lambda rv: self._size([rv]))
        if self._size([largest]) == 1 or largest in self.lkjs:
            remedy = self._how_to_fix(largest)
        elif largest not in self.in_sds:
            remedy = f"Give {largest.name!r} a Normal prior, if it is a weight"
        elif family(largest) in GAUSSIAN:
            remedy = "Let that sd depend on fewer unknowns"
        else:
            remedy = f"Let the entries of {largest.name!r} share one value"
        raise refusal(
            f"{count:,} unknowns are not Gaussian weights, past the limit of {MOST_SCALARS} "
            f"({reasons}). {remedy}"
        )

    def _assemble(self) -> LinearGaussianModel:
        """Make each Gaussian variable a `Term`, and every other prior a part of log p(θ)."""
        model = self.model
        scales = [rv for rv in self.free if rv in self.roles]
        weights = [rv for rv in self.free if rv not in self.roles]
        self._limit_scalars(scales)
        self.n_weights = self._size(weights)
        leaves = self._leaves(weights, scales)
        for rv in weights:  # our weight is the intercept that Bambi reports
            if rv.name in self.centring:
                [x] = self.free[rv]
                shift = self.snapshot(self.centring.shift(rv.name, model))
                parts = [leaves[x.graph], Expander(self.snapshot, leaves, 0)(shift)]
                leaves[x.graph] = add(parts, x.shape)
        self.scalars = [scalar for rv in scales for scalar in self._scalars(rv, leaves)]

        expand = Expander(self.snapshot, leaves, max(self.n_weights, MOST_SCALARS))
        terms = []
        log_priors = {}
        for rv in model.basic_RVs:
            with _reading(rv):
                log_prior = self._log_prior(rv) if rv in scales else None
                if log_prior is not None and set(self._used_by(log_prior)) <= set(scales):
                    log_priors[rv.name] = log_prior
                elif family(rv) in GAUSSIAN:  # a scalar too, if it is Normal about some weights
                    terms.append(self._term(rv, expand))
        for potential in model.potentials:
            log_priors[potential.name] = self._potential(potential, weights)

        derived = self._deterministics()
        variables = {rv: list(self.free[rv]) for rv in scales}
        for rv in scales:
            [x, *_] = self.free[rv]
            if rv in self.lkjs:
                packed = self.snapshot(rv)
                derived.append(Variable.of(model, rv.name, packed, self.snapshot.value(packed)))
            elif rv.name in self.centring:  # it is integrated over as the graph has it, centred
                reported = self.snapshot(rv - self.centring.shift(rv.name, model))
                derived.append(replace(x, graph=reported))
                variables[rv] = [replace(x, name=f"{rv.name}_centered")]
        return LinearGaussianModel(
            model=model,
            from_bambi=self.from_bambi,
            weights=[x for rv in weights for x in self.free[rv]],
            scales=[x for rv in scales for x in variables[rv]],
            scalars=[_positive_if_sd(scalar, terms) for scalar in self.scalars],
            derived=derived,
            terms=terms,
            log_priors=log_priors,
            priors={rv.name: written(rv, self.snapshot) for rv in model.basic_RVs},
            centring=self.centring,
            lkjs=list(self.lkjs.values()),
            snapshot=self.snapshot,
            leaves=leaves,
            data={
                "observed_data": self._data(find_observations(model)),
                "constant_data": self._data(find_constants(model)),
            },
        )

    def _leaves(self, weights: list[Graph], scales: list[Graph]) -> dict[Graph, Expansion]:
        """The expansion of each free variable."""
        leaves = {}
        first = 0
        for rv in weights:
            [x] = self.free[rv]
            leaves[x.graph] = as_weights(x.shape, first)
            first += x.size
        for rv in scales:
            leaves.update({x.graph: as_coefficients(x.graph, x.shape) for x in self.free[rv]})
        return leaves

    def _scalars(self, rv: Graph, leaves: dict[Graph, Expansion]) -> list[Scalar]:
        """The entries of θ that one variable stands for."""
        if rv in self.lkjs:
            lower, upper = self.lkjs[rv].sd_bounds
            bounds = Bounds(np.append(lower, -1.0), np.append(upper, 1.0))
        else:
            with _reading(rv):
                transform = self.model.rvs_to_transforms[rv]
                bounds = support(rv, self.free[rv][0].shape, transform, self.snapshot)
        in_potential = rv in ancestors(self.model.potentials, blockers=self.model.basic_RVs)
        proper = family(rv) not in NOT_NORMALISED and not in_potential
        graphs = [key.coefficient for x in self.free[rv] for key in leaves[x.graph]]
        starts = np.concatenate([x.start.ravel() for x in self.free[rv]])
        entries = zip(graphs, starts, *bounds, strict=True)
        return [Scalar(rv.name, *entry, proper) for entry in entries]

    def _potential(self, potential: Graph, weights: list[Graph]) -> Graph:
        with _reading(potential):
            graph = self.snapshot(potential.sum())
        used = [rv.name for rv in self._used_by(graph) if rv in weights]
        if used:
            raise refusal(
                f"the Potential {potential.name!r} depends on the weights {listed(used)}. "
                "Write it as a Normal prior, or as an observed Normal variable"
            )
        return graph

    def _term(self, rv: Graph, expand: Expander) -> Term:
        """The rows of one Normal or MvNormal variable."""
        value, mean, spread = (self.snapshot(x) for x in (rv, *parameters(rv)))
        own_shape, mean_shape, spread_shape = (
            np.shape(self.snapshot.value(x)) for x in (value, mean, spread)
        )
        multivariate = family(rv) == "MvNormal"
        by_spread = spread_shape[:-1] if multivariate else spread_shape
        shape = np.broadcast_shapes(own_shape, mean_shape, by_spread)
        size = math.prod(shape)
        if not size:
            raise Unreadable("is empty")
        if size * max(self.n_weights, 1) > MOST_CELLS:
            cause = (
                "" if shape == own_shape else f" (its shape {own_shape} is broadcast to {shape})"
            )
            raise Unreadable(
                f"has {size:,} rows{cause}, and rows × weights is past the limit of {MOST_CELLS:,}"
            )

        residuals = Rows.of(
            add([self._expand_mean(rv, mean, expand), expand(self.snapshot(-value))], shape), size
        )
        if not np.isfinite(residuals.columns.data).all():
            raise Unreadable("has NaN or an infinity in its values, or in the data for its mean")
        self._require_no_curve(rv, residuals)

        observed = rv not in self.free
        data = np.asarray(value.data, float) if observed else None
        if multivariate:
            group = multivariate_group(residuals, shape, spread, spread_shape, observed, expand)
            return Term(rv.name, shape, data, residuals, None, [group])
        groups = normal_groups(residuals, shape, spread, observed, expand)
        return Term(rv.name, shape, data, residuals, pt.broadcast_to(spread, shape).ravel(), groups)

    def _expand_mean(self, rv: Graph, mean: Graph, expand: Expander) -> Expansion:
        try:
            return expand(mean)
        except NotLinear as error:
            culprits = self._used_by(error.graph)
            weights = [x for x in culprits if x not in self.roles]
            if weights and not error.is_certain:
                raise refusal(
                    f"the mean of {rv.name!r} passes {listed([x.name for x in weights])} through "
                    f"the operation {operation(error.graph.owner)}, which cannot be read. If it "
                    "is linear, write it as a product with a matrix"
                ) from None
            # A few numbers that are made from one Normal variable may be a scale, as exp(x) is.
            few = np.size(self.snapshot.value(error.graph)) <= MOST_SCALARS
            if few and len(weights) == 1 and self._size([*self.roles, *weights]) <= MOST_SCALARS:
                self.roles[weights[0]] = f"does not enter the mean of {rv.name!r} linearly"
                raise
            raise self._not_linear(rv, weights or culprits, [error.graph]) from None

    def _require_no_curve(self, rv: Graph, residuals: Rows) -> None:
        """A scalar may be added as it is, and a function of θ may scale weights.

        Anything else would make the mean a curve in θ, with peaks that a search could miss.
        """
        themselves = {scalar.graph for scalar in self.scalars}
        signed = {scalar.graph for scalar in self.scalars if scalar.lower < 0}
        curves = [c for c in offsets(residuals) if c not in themselves]
        curves += [c for c, weight in residuals.keys if weight != OFFSET and c in signed]
        if curves:
            raise self._not_linear(rv, self._used_by(*curves), curves)

    def _not_linear(self, rv: Graph, culprits: list[Graph], graphs: list[Graph]) -> InputError:
        reason = (
            f"the mean of {rv.name!r} is not linear in {listed([x.name for x in culprits])}. "
            "Each variable may be multiplied by data, but a scalar may only scale a Gaussian "
            "weight, and must then be positive, as an sd is"
        )
        for graph in ancestors(graphs):
            if graph.owner and operation(graph.owner) == "Exp":
                exponent = without_new_axes(graph.owner.inputs[0])
                if exponent.owner is None and family(self._used_by(exponent)[0]) == "Normal":
                    return refusal(
                        f"{reason}. In place of exp({exponent.name}), declare a LogNormal"
                    )
        smallest = min(reversed(culprits), key=lambda x: self._size([x]))
        if any(x not in culprits and x not in self.roles for x in self.free):
            return refusal(f"{reason}. {self._how_to_fix(smallest)}")
        return refusal(reason)

    def _deterministics(self) -> list[Variable]:
        found = []
        for x in self.model.deterministics:
            with suppress(InputError), _reading(x):  # one that is random does not stop the rest
                graph = self.snapshot(x)
                found.append(Variable.of(self.model, x.name, graph, self.snapshot.value(graph)))
        return found

    def _data(self, data: dict[str, Any]) -> list[Variable]:
        return [Variable.of(self.model, name, None, np.array(x)) for name, x in data.items()]
