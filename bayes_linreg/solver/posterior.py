"""The exact posterior of a PyMC or Bambi regression, as its author wrote it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pymc as pm
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse

from bayes_linreg.data.validation import Array
from bayes_linreg.display import Table
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.marginals import Deferred, Entries, Marginal, Moments
from bayes_linreg.exact.mixture import Estimate, Mixture
from bayes_linreg.exact.posterior import Mode, Posterior, Predictive, Quantity, Sample
from bayes_linreg.exact.quadrature import Average, Quadrature, integrate, quiet
from bayes_linreg.libraries import naming_versions
from bayes_linreg.solver import draws, summary
from bayes_linreg.solver.conditional import CELLS, ModelConditional
from bayes_linreg.solver.draws import with_data
from bayes_linreg.solver.expansion import Key, NotLinear
from bayes_linreg.solver.gaussians import BlockGaussians, LinearFunctions
from bayes_linreg.solver.graphs import Graph
from bayes_linreg.solver.model import LinearGaussianModel
from bayes_linreg.solver.prediction import read_new_rows
from bayes_linreg.solver.progress import shown_if_slow
from bayes_linreg.solver.reader import read
from bayes_linreg.solver.terms import Rows
from bayes_linreg.solver.variables import Variable
from bayes_linreg.solver.verify import verify

HELD_MOMENTS = 2**24  # nodes × entries: a longer variable is averaged a part at a time


@naming_versions()
def solve(model: pm.Model | Any) -> ModelPosterior:
    r"""Compute the exact posterior of a PyMC or Bambi regression, with no sampling.

    Given a few scalar unknowns θ, such as sds, the model must be Gaussian and linear in its other
    variables, the weights w. Given θ it is a ridge regression, so its posterior is an average:

    .. math:: p(w \mid y) = \int N(w \mid m(θ), S(θ))\, p(θ \mid y)\, dθ

    The integral is done by quadrature, so the answer is the same every time. Multilevel models may
    have varying intercepts and slopes, centred or not, in nested or crossed groups.

    Parameters
    ----------
    model : pymc.Model or bambi.Model
        The model as you wrote it, with at most four scalars that are not Gaussian weights. It is
        left unchanged, and a Bambi model need not be built.

    Returns
    -------
    ModelPosterior
        The posterior, under the model's own names. Read its ``warnings`` first.

    Raises
    ------
    InputError
        If the model is not of this form, is too large, or has an improper posterior. The message
        names the variable and says why.

    See Also
    --------
    posterior : The same for a table of data, with no PyMC model.
    check_model : Judge ``find_MAP`` and NUTS against this solution.

    Examples
    --------
    >>> import numpy as np
    >>> import pymc as pm
    >>> import bayes_linreg as blr
    >>> x = np.array([0, 1, 2, 3, 5])
    >>> with pm.Model() as model:
    ...     mean = pm.Normal("Intercept", 0, 20) + pm.Normal("slope", 0, 20) * x
    ...     _ = pm.Normal("y", mean, pm.HalfCauchy("sigma", 10), observed=[1, 3, 2, 5, 7])
    >>> blr.solve(model).to_frame().round(2)
               mean    sd  median  lower  upper
    Intercept  1.01  1.60    1.01  -2.12   4.12
    slope      1.18  0.58    1.18   0.06   2.30
    sigma      1.77  1.44    1.36   0.61   5.48
    """
    posterior = ModelPosterior(read(model))
    # The work is done on first use: `conditional` lays out the least-squares problem, and
    # `log_evidence` integrates over θ.
    posterior.conditional.require_determined()
    with posterior.showing_progress():
        if not np.isfinite(posterior.log_evidence):
            raise InputError(
                "This model's posterior cannot be computed in float64: its columns are so nearly "
                "dependent, for priors so wide, that rounding would decide it. Narrow the priors, "
                "or standardise the columns."
            )
        verify(posterior)
    return posterior


class ModelPosterior(Mixture):
    """The exact posterior of a PyMC or Bambi model, as `solve` returns it.

    It has every member of `Posterior`. ``names`` lists the Gaussian weights, such as ``beta[age]``,
    and ``scales`` has every other free scalar.

    Attributes
    ----------
    model : pymc.Model
        The model. For Bambi it is the PyMC model inside, whose intercept is still centred, while
        ours is the one that Bambi reports. So pass our draws to the Bambi model's own methods, such
        as ``predict`` and ``compute_log_likelihood``. With this model they give wrong numbers.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayes_linreg as blr
    >>> with pm.Model() as model:
    ...     _ = pm.Normal("y", pm.Normal("mu", 0, 1), 1, observed=[1.0, 2.0, 5.0])
    >>> blr.solve(model).marginal("mu")
    Marginal(mean=2, sd=0.5)
    """

    def __init__(self, reading: LinearGaussianModel) -> None:
        self.reading = reading
        self.model = reading.model
        self._estimates: dict[Variable, Estimate] = {}

    @cached_property
    def conditional(self) -> ModelConditional:
        return ModelConditional(self.reading, self.reading.groups)

    def _integrate(self) -> Quadrature:
        given = self.conditional
        return integrate(self.log_joint, given.unknowns, given.most_nodes, given.log_prior)

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """Count the values of θ on standard error, if the work inside takes some seconds."""
        first = self.conditional.evaluations
        names = ", ".join(self.reading.scale_names)

        def describe() -> str:
            return f"Averaging over {names}: {self.conditional.evaluations - first:,} values so far"

        with shown_if_slow(describe):
            yield

    @property
    def names(self) -> tuple[str, ...]:
        return self.reading.names

    @property
    def n_rows(self) -> int:
        return sum(len(term.residuals) for term in self.reading.observed)

    @cached_property
    def _weights(self) -> Estimate:
        with self.showing_progress():
            average = self.quadrature.average(self.moments_at)
        return Estimate(average.marginal(), average.errors)

    @property
    def marginals(self) -> Marginal:
        return self._weights.marginal

    def _weight_errors(self) -> dict[str, float]:
        errors = dict(zip(self.names, self._weights.errors, strict=True))
        for x in self._reported:
            errors.update(zip(x.labels, self._estimate(x).errors.ravel(), strict=True))
        return errors

    def cov_root(self, index: Sequence[int]) -> Array:
        with self.showing_progress():
            _, between, within = self.total_variance
        return np.vstack([between[:, index], within[:, index]]).T

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        return summary.warnings(self)

    def table(self) -> Table:
        return summary.table(self)

    @cached_property
    def mode(self) -> Mode | None:
        """The peak that ``find_MAP`` seeks, in the declared variables and with no Jacobian."""
        if self.reading.prior_scales or self.reading.lkjs:
            return None
        theta = self.quadrature.maximise(self.log_peak)
        if theta is None:
            return None
        scales = dict(zip(self.free_scales, theta.tolist(), strict=True))
        return Mode(self.moments_at(theta[None]).mean[0], scales)

    @property
    def why_no_mode(self) -> str:
        return "" if self.mode else summary.why_no_mode(self.reading)

    # Variables by name.

    def marginal(self, name: str) -> Marginal:
        """Return the posterior of one variable of the model, or of one entry of it.

        Parameters
        ----------
        name : str
            A variable, such as ``"beta"``, or an entry, such as ``"beta[age]"``. A
            ``Deterministic`` must be linear in the weights given the scales, or use no weight.

        Returns
        -------
        Marginal
            It has the variable's shape. A ``Deterministic`` is taken at the data that the model had
            when it was solved, even after ``pm.set_data``: use `predict` for new data.

        Raises
        ------
        InputError
            If there is no such variable, or it has no exact marginal.

        Warns
        -----
        UserWarning
            If a ``Deterministic`` cannot be computed accurately, as a step function may not be.
        """
        x, entries = self._find(name)
        return self._checked(x.name, self._estimate(x))._take(entries)

    def _find(self, name: object) -> tuple[Variable, Entries]:
        """The variable that a name belongs to, and the entries that it means."""
        variables = self.reading.weights + self.reading.scales + self.reading.derived
        if isinstance(name, str):
            for x in variables:
                if name == x.name:
                    return x, np.arange(x.size).reshape(x.shape)
            for x in variables:
                if name.startswith(x.name) and name in x.labels:
                    return x, np.array(x.labels.index(name))
        raise unknown("variable", name, [x.name for x in variables])

    def _estimate(self, x: Variable) -> Estimate:
        if x in self.reading.weights:
            positions = self.reading.positions(x)
            return Estimate(self.marginals[positions], self._weights.errors[positions])
        if x not in self._estimates:
            with self.showing_progress():
                self._estimates[x] = self._derived(x)
        return self._estimates[x]

    def _derived(self, x: Variable) -> Estimate:
        """The posterior of a scale or of a Deterministic."""
        if not self.reading.weights_in(x.graph):
            values = self.reading.function([x.graph])
            return Estimate(*self.quadrature.marginal(lambda at: values(at)[x.graph]))
        try:
            marginal, errors = self._linear(self.reading.rows(x.graph))
        except NotLinear:
            raise InputError(
                f"{x.name!r} is not linear in the weights, or uses an operation that cannot be "
                "read, so it has no exact marginal. Use draws from to_datatree()."
            ) from None
        return Estimate(marginal[np.arange(x.size).reshape(x.shape)], errors.reshape(x.shape))

    def _checked(self, name: str, estimate: Estimate) -> Marginal:
        """The marginal, with a warning if it is less accurate than `error` or `warnings` say."""
        error = estimate.errors.max(initial=0)
        if error > self.error_limit and error > self.error:
            warnings.warn(self.inaccuracy(name, error), stacklevel=3)
        return estimate.marginal

    def average(self, rows: Rows, noise: Graph | None = None) -> Average:
        """Average some linear functions of the weights, with any noise of these sds, over θ."""
        functions = LinearFunctions(rows, self.conditional.system)
        evaluate = self.reading.function([*rows.coefficients, noise])

        def moments(given: BlockGaussians) -> Moments:
            values = evaluate(given.theta)
            mean, sd = functions.moments(given, values)
            return Moments(mean, sd if noise is None else np.hypot(sd, values[noise]))

        size = 1 + 4 * CELLS // (functions.cells + 1)
        return self.quadrature.average(partial(self.moments_at, of=moments, batch_size=size))

    def _linear(self, rows: Rows, noise: Graph | None = None) -> Estimate:
        """The same as a marginal. One with many entries is worked out in parts."""
        count = 1 + HELD_MOMENTS // len(self.quadrature.nodes)
        if len(rows) <= count:
            average = self.average(rows, noise)
            return Estimate(average.marginal(), average.errors)

        def part(entries: Entries) -> Average:
            return self.average(rows.take(entries), None if noise is None else noise[entries])

        mean, sd, errors = np.empty((3, len(rows)))
        for entries in np.split(np.arange(len(rows)), range(count, len(rows), count)):
            _, _, (mean[entries], sd[entries]), errors[entries] = part(entries)
        return Estimate(Deferred(Moments(mean, sd), lambda j: part(j).marginal(), count), errors)

    def along(self, combinations: ArrayLike) -> Marginal:
        C = np.atleast_2d(self._read(combinations))
        keys = [Key(None, j) for j in range(len(self.names))]
        rows = Rows(keys, sparse.csc_array(C.reshape(-1, len(keys))))
        marginal = self._checked("a combination of the weights", self._linear(rows))
        return marginal[np.arange(len(rows)).reshape(C.shape[:-1])]

    @cached_property
    def _reported(self) -> list[Variable]:
        """What a summary shows: fixed effects, then scales, then the effects of groups."""
        reading = self.reading
        derived = {x.name: x for x in reading.derived}
        shown = []
        for x in reading.weights + reading.scales:
            if reading.from_bambi:  # it reports 1|g for 1|g_offset, and uncentres its intercepts
                x = derived.get(x.graph.name.removesuffix("_offset"), x)
            shown.append(x)
        return sorted(shown, key=self._is_grouped)

    def _is_grouped(self, x: Variable) -> bool:
        return x.size > 1 and any(
            w in self.reading.grouped for w in self.reading.weights_in(x.graph)
        )

    def _default_quantities(self) -> list[Quantity]:
        return [self._entries_of(x, np.arange(x.size)) for x in self._reported]

    def _quantity(self, name: str) -> Quantity:
        x, entries = self._find(name)
        self._checked(x.name, self._estimate(x))
        return self._entries_of(x, entries.ravel())._replace(name=name)

    def _entries_of(self, x: Variable, entries: Entries) -> Quantity:
        def at(weights: Array, scales: Mapping[str, ArrayLike]) -> Array:
            weights, theta = self.points(weights, scales)
            values = draws.values_of(self.reading, [x], weights, theta)[0]
            return values.reshape(*theta.shape[:-1], x.size)[..., entries]

        labels = np.array(x.labels, dtype=object)[entries].tolist()
        marginal = self._estimate(x).marginal._take(entries)
        return Quantity(x.name, labels, marginal, self._is_grouped(x), at)

    # Predictions and draws.

    @quiet()
    def predict(self, X_new: Mapping[str, ArrayLike], *, name: str | None = None) -> Predictive:
        """Predict an observed variable at new values of the model's ``pm.Data``.

        The model is left as it was. Data that you leave out keep the values that were solved with.

        Parameters
        ----------
        X_new : dict of str to array_like
            New values for some ``pm.Data``, by name, as you would pass to ``pm.set_data``.
        name : str, optional
            The observed variable to predict. It is needed only if there are several.

        Returns
        -------
        Predictive
            The function and a new observation, in the shape of the mean. If the noise of a new row
            is not defined, as when each row has a known sd of its own, ``sd`` and ``interval()``
            raise an `InputError`. The function's members still work.

        Raises
        ------
        InputError
            If a name is not that of a ``pm.Data``, the shapes do not fit, or the model is Bambi's.
            For Bambi, pass `to_datatree` to the model's own ``predict``.

        Examples
        --------
        >>> import pymc as pm
        >>> import bayes_linreg as blr
        >>> with pm.Model() as model:
        ...     mean = pm.Normal("slope", 0, 1) * pm.Data("x", [1.0, 2.0, 2.0])
        ...     _ = pm.Normal("y", mean, 1, observed=[2.0, 3.0, 6.0])
        >>> blr.solve(model).predict({"x": [3.0, 4.0]}).mean.round(6).tolist()
        [6.0, 8.0]
        """
        new = read_new_rows(self.reading, X_new, name)
        entries = np.arange(len(new.mean)).reshape(new.shape)

        def marginal(rows: Rows, noise: Graph | None = None) -> Marginal:
            with self.showing_progress():
                return self._checked("the prediction", self._linear(rows, noise))[entries]

        if new.noise is None:
            return Predictive(marginal(new.mean), None, None)
        nothing = Rows([], sparse.csc_array((len(new.mean), 0)))
        observation = partial(marginal, new.mean, new.noise)
        return Predictive(marginal(new.mean), observation, marginal(nothing, new.noise).sd)

    def update(self, more_data: Any) -> NoReturn:
        """Refuse, since a solved model has no X to add rows to.

        Parameters
        ----------
        more_data : Dataset
            Not used.

        Raises
        ------
        InputError
            Always. Put all the rows in the model with ``pm.set_data``, and solve it again.
        """
        raise InputError(
            "A solved model has no X to add rows to. Put all the rows in with pm.set_data and "
            "solve it again; to_datatree() then gives new draws."
        )

    def draw(self, count: int, rng: np.random.Generator) -> Sample:
        with self.showing_progress():
            return super().draw(count, rng)

    def _labelled(self, sample: Sample, chains: int) -> xr.Dataset:
        return draws.labelled(self.reading, *self.points(*sample), chains)

    def to_datatree(self, draws: int = 1000, chains: int = 4, seed: int = 0) -> Any:
        """Make independent draws of every variable, as ``pm.sample`` would return them.

        Parameters
        ----------
        draws : int, default 1000
            The number of draws in each chain.
        chains : int, default 4
            The number of chains.
        seed : int, default 0
            The same seed gives the same draws.

        Returns
        -------
        xarray.DataTree or arviz.InferenceData
            The draws with the model's data, for ArviZ and ``pm.sample_posterior_predictive``.
            PyMC 5 takes no DataTree, so there it is an InferenceData. A ``Deterministic`` with over
            50 million values in all is left out. For Bambi, pass it to that model's own methods.
        """
        tree = Posterior.to_datatree(self, draws, chains, seed)
        return with_data(self.reading, tree["posterior"].to_dataset())

    def pick(self, values: Mapping[str, Any], *, centred: bool = False) -> Sample:
        """Take the weights and scales from a point or from draws, for `log_density` and `whiten`.

        Parameters
        ----------
        values : dict or xarray.Dataset
            An array for each free variable, by name, with any leading axes.
        centred : bool, default False
            True for values from PyMC itself, in which Bambi's intercept is still centred.

        Returns
        -------
        weights : numpy.ndarray
            The weights along the last axis, in the order of ``names``.
        scales : dict of str to numpy.ndarray
            The values of each scale.
        """
        weights, theta = draws.pick(self.reading, values, centred)
        return Sample(weights, self.by_name(theta))

    def complete(self, values: xr.Dataset) -> xr.Dataset:
        """Add to a posterior group the variables of ours that follow from those that it has.

        These are Bambi's offsets and centred intercepts, and an LKJ's sds and correlation.

        Parameters
        ----------
        values : xarray.Dataset
            The posterior group of a sampler's result.

        Returns
        -------
        xarray.Dataset
            A copy with those variables, and with each variable's dimensions in the model's order.
        """
        return draws.complete(self.reading, values)
