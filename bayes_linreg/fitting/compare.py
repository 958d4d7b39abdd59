"""Compare models of the same y, by their evidence and by leave-one-out prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.display import Result, Table
from bayes_linreg.errors import InputError, listed
from bayes_linreg.exact.leave_one_out import loo_densities
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.exact.regression import RegressionPosterior
from bayes_linreg.fitting.result import Analysis, Fit

SAME = 1e-8  # a relative difference below this, between quantities from the same data, is rounding


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Result):
    """The scores of several models of the same y, as `compare` returns them.

    Each array follows ``names``, and a higher score is better.

    Attributes
    ----------
    names : tuple of str
        The models, in the order in which they were given.
    log_evidence : numpy.ndarray
        The log of p(y) under each model.
    probabilities : numpy.ndarray
        The posterior probability of each model, if all were equally probable beforehand. They are
        NaN if flat priors make the evidences incomparable.
    loo_pointwise : numpy.ndarray
        The log density of each row given all the others, as model × row. It is NaN for a model
        whose rows are not at hand, or are not independent.
    warnings : tuple of str
        What to read before trusting the scores.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> data = blr.Dataset([0, 1, 2, 3, 5], [1, 3, 2, 5, 7], intercept=True)
    >>> blr.compare({"line": blr.fit(data, 3, 2)}).loo_pointwise.shape
    (1, 5)
    """

    names: tuple[str, ...]
    log_evidence: Array
    probabilities: Array
    loo_pointwise: Array
    warnings: tuple[str, ...]

    @property
    def loo(self) -> Array:
        """The leave-one-out log predictive density, which ArviZ estimates as elpd_loo."""
        return self.loo_pointwise.sum(axis=1)

    @property
    def loo_standard_errors(self) -> Array:
        """The standard error of each model's difference from the best, from the rows' spread."""
        with np.errstate(invalid="ignore"):
            gaps = self.loo_pointwise - self.loo_pointwise[self._best]
            return np.sqrt(gaps.shape[1] * gaps.var(axis=1))

    @property
    def _best(self) -> int:
        return int(np.nan_to_num(self.loo, nan=-np.inf).argmax())

    def table(self) -> Table:
        with np.errstate(invalid="ignore"):
            behind = self.loo[self._best] - self.loo
        columns = {
            "model": self.names,
            "log evidence": self.log_evidence,
            "probability": self.probabilities,
            "leave-one-out": self.loo,
            "behind the best": behind,
            "std. error": self.loo_standard_errors,
        }
        note = (
            "The evidence scores how well each prior predicted all the rows. Leave-one-out sums "
            "the log density of each row given the others, and depends much less on the prior."
        )
        return Table(columns, notes=[note], warnings=self.warnings)


class Entrant(NamedTuple):
    """What a comparison needs of a fit or of a solved model."""

    posterior: Posterior
    y: Array | None  # None for data that came in blocks
    y_length: float | None  # ‖y‖, which such data still have unless their rows have weights
    loo: Callable[[], Array] | None
    n_flat: int  # directions of the weights in which the prior is flat
    flat_columns: Array | None  # what they multiply; one number stands for a constant column
    improper_scales: dict[str, object]  # their priors, by name
    tuned: bool = False  # whether a scale was chosen on these same rows


def compare(fits: Mapping[str, Analysis | Posterior]) -> ModelComparison:
    r"""Compare models of the same y, by their evidence and by exact leave-one-out prediction.

    .. math:: \text{evidence} = p(y), \qquad \text{leave-one-out} = \sum_i \log p(y_i \mid y_{-i})

    Parameters
    ----------
    fits : dict of str to Fit or ModelPosterior
        The models by name. Each is a result of `fit`, `check`, `solve` or `check_model`. They must
        have the same values of y, in the same order.

    Returns
    -------
    ModelComparison
        The two scores of each model, and its posterior probability.

    Raises
    ------
    InputError
        If the models differ in y, or one has a Laplace prior, whose evidence has no closed form.

    Examples
    --------
    >>> import numpy as np
    >>> import bayes_linreg as blr
    >>> x, y = np.array([0, 1, 2, 3, 5]), [1, 3, 2, 5, 7]
    >>> line = blr.Dataset(x, y, intercept=True)
    >>> cubic = blr.Dataset(x[:, None] ** [1, 2, 3], y, intercept=True)
    >>> scores = blr.compare({"line": blr.fit(line, 1, 2), "cubic": blr.fit(cubic, 1, 2)})
    >>> scores.names[scores.probabilities.argmax()]
    'line'
    """
    if not isinstance(fits, Mapping) or not fits:
        raise InputError('compare takes a dict of fits, such as {"line": fit(a), "cubic": fit(b)}.')
    entrants = {str(name): _entrant(str(name), result) for name, result in fits.items()}
    if len(entrants) < len(fits):
        raise InputError("Two of the fits have names that print alike. Give each its own.")
    _require_one_y(entrants)

    log_evidence = np.array([x.posterior.log_evidence for x in entrants.values()])
    pointwise = np.full((len(entrants), 1), np.nan)
    if all(x.y is not None for x in entrants.values()):
        pointwise = np.array(
            [x.loo() if x.loo else np.full(x.posterior.n_rows, np.nan) for x in entrants.values()]
        )
    incomparable = list(_flat_priors(entrants))
    probabilities = softmax(log_evidence) * (np.nan if incomparable else 1)
    warnings = (*incomparable, *_other_warnings(entrants, pointwise))
    return ModelComparison(tuple(entrants), log_evidence, probabilities, pointwise, warnings)


def _entrant(name: str, result: object) -> Entrant:
    if isinstance(result, Fit):
        if result.posterior is None:
            raise InputError(f"{name!r} has a Laplace prior, whose evidence has no closed form.")
        return _of_fit(result, result.posterior)
    post = result.posterior if isinstance(result, Analysis) else result
    if not isinstance(post, Posterior) or isinstance(post, RegressionPosterior):
        raise InputError(
            f"{name!r} is a {type(result).__name__} without the rows. Pass the result of fit or "
            "check, which take the same arguments as posterior, or that of solve."
        )
    return _of_model(post)


def _of_fit(fit: Fit, post: RegressionPosterior) -> Entrant:
    data = fit.data
    unknown = fit.assumptions.unknown
    only_intercept = data.intercept and fit.assumptions.prior.flat[0] and post.form.n_flat == 1
    entrant = Entrant(
        posterior=post,
        y=None,
        y_length=None if data.factor.weight_sums else data.factor.lengths[-1],
        loo=None,
        n_flat=post.form.n_flat,
        flat_columns=np.ones((1, 1)) if only_intercept else None,
        improper_scales={name: prior for name, prior in unknown.items() if not prior.proper},
        tuned=fit.selection is not None or "evidence" in fit.origins,
    )
    if not data.has_rows:
        return entrant
    flat_columns = post.form.flat_columns(data.columns.with_ones(data.X))
    loo = partial(loo_densities, post, data)
    return entrant._replace(y=data.y, loo=loo, flat_columns=flat_columns)


def _of_model(post: Posterior) -> Entrant:
    from bayes_linreg.solver import scores  # it loads PyMC, which fits do without

    assert isinstance(post, scores.ModelPosterior)
    y = scores.observations(post)
    flat_columns = scores.flat_columns(post)
    independent = all(term.sds is not None for term in post.reading.observed)
    return Entrant(
        posterior=post,
        y=y,
        y_length=float(norms(y)),
        loo=partial(scores.loo_densities, post) if independent else None,
        n_flat=flat_columns.shape[1],
        flat_columns=flat_columns,
        improper_scales=scores.improper_priors(post),
    )


def _require_one_y(entrants: dict[str, Entrant]) -> None:
    (first, one), *others = entrants.items()
    for name, other in others:
        difference = _difference_in_y(one, other)
        if difference:
            raise InputError(
                f"{first!r} and {name!r} have {difference}. Densities of different data cannot be "
                "compared: fit every model to the same y."
            )


def _difference_in_y(a: Entrant, b: Entrant) -> str:
    if a.posterior.n_rows != b.posterior.n_rows:
        return (
            f"{a.posterior.n_rows:,} and {b.posterior.n_rows:,} rows, perhaps from missing values"
        )
    if a.y is not None and b.y is not None:
        same = np.array_equal(a.y, b.y)
        return "" if same else "different values of y, or the same in another order"
    if a.y_length and b.y_length and abs(a.y_length / b.y_length - 1) > SAME:
        return "different values of y"
    return ""


def _flat_priors(entrants: dict[str, Entrant]) -> Iterator[str]:
    """An improper prior's height is arbitrary. It cancels only if all the models share it."""
    (first, one), *others = entrants.items()
    for name, other in others:
        if one.improper_scales != other.improper_scales or not _same_flat_weights(one, other):
            yield (
                f"The evidences cannot be compared: {first!r} and {name!r} differ in their flat or "
                "improper priors, whose height is arbitrary. Give those weights or scales proper "
                "priors, or go by leave-one-out."
            )
            return


def _same_flat_weights(a: Entrant, b: Entrant) -> bool:
    """Whether their columns span the same space, with the same volume, whatever their names."""
    if a.n_flat != b.n_flat or not a.n_flat:
        return a.n_flat == b.n_flat
    if a.flat_columns is None or b.flat_columns is None:
        return False
    A, B = np.broadcast_arrays(a.flat_columns, b.flat_columns)
    Q, R = np.linalg.qr(A)
    same_span = np.all(norms(B - Q @ (Q.T @ B)) <= SAME * norms(B))
    log_ratio = np.linalg.slogdet(Q.T @ B).logabsdet - np.linalg.slogdet(R).logabsdet
    return bool(same_span and abs(log_ratio) < 100 * SAME)


def _other_warnings(entrants: dict[str, Entrant], pointwise: Array) -> Iterator[str]:
    tuned = [name for name, x in entrants.items() if x.tuned]
    if tuned:
        yield (
            f"For {listed(tuned)}, σ or s was chosen on these same rows, so both scores are "
            'optimistic. Give the scales priors, or use prior="weak".'
        )
    if any(x.y is None for x in entrants.values()):
        yield "Leave-one-out needs the rows, and data that came in blocks kept only their factor."
    for (name, x), values in zip(entrants.items(), pointwise, strict=True):
        if x.y is not None and x.loo is None:
            yield f"The rows of {name!r} are from an MvNormal, so it has no leave-one-out score."
        if np.isneginf(values).any():
            yield (
                f"Without row {values.argmin()} (counting from 0), the posterior of {name!r} is "
                "improper, so it cannot predict that row. Give its flat weights proper priors."
            )
