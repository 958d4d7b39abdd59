"""What a plot takes from a result: which weights to show, their estimate, draws and captions."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bayes_linreg.checks.report import Report
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.least_squares import MaximumLikelihood
from bayes_linreg.exact.posterior import Posterior
from bayes_linreg.fitting.result import Analysis, Fit
from bayes_linreg.plots.labels import number
from bayes_linreg.plots.page import open_page

Names = Sequence[str] | str | None
Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")

MOST_NAMES = 60
NO_CLOSED_FORM = "Under a Laplace prior the posterior has no closed form; only a check draws it."
PER_SD = "Weights are per standard deviation of their column."


class PointEstimate(NamedTuple):
    weights: Array
    name: str  # in a sentence
    label: str  # in a legend
    short_name: str  # beside its mark


class LabelledDraws(NamedTuple):
    """Draws of the weights, one a row, with the scales that go with them and their source."""

    weights: Array
    scales: dict[str, Array]
    label: str


def analysis_of(value: object) -> Analysis:
    """Accept a fit, a report or a posterior alone."""
    if isinstance(value, Posterior):
        return Analysis(reference=value)
    if not isinstance(value, Analysis):
        raise InputError(
            f"This plot needs a fit, a check or a posterior, not {type(value).__name__}. "
            "Pass check(data) or fit(data), where data is Dataset(X, y)."
        )
    return value


def require_data(value: object) -> Fit:
    result = analysis_of(value)
    if not isinstance(result, Fit):
        raise InputError(
            "This plot needs the rows of X and y, which a posterior or a PyMC model's report does "
            "not hold. Pass fit(data) or check(data)."
        )
    return result


def takes_fit(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Explain a call such as `plot_fit(X, y)`, which Python would refuse for its two arguments."""

    @wraps(plot)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        if args:
            require_data(args[0])
        return plot(*args, **kwargs)

    return checked


def require_draws(value: Analysis | Posterior) -> Report:
    result = analysis_of(value)
    if not isinstance(result, Report):
        raise InputError(
            f"This plot needs a sampler's draws, and a {type(value).__name__} has none. "
            "Pass the result of check(), check_model() or check_draws()."
        )
    return result


def map_label(result: Analysis) -> str:
    return f"MAP = {result.estimator}" if result.data else "exact MAP"


def point_estimate(result: Analysis) -> PointEstimate:
    """Return the exact MAP or, where there is none, the posterior's mean, or else its median."""
    if result.exact_map is not None:
        return PointEstimate(result.exact_map, "MAP", map_label(result), "MAP")
    posterior = result.posterior
    assert posterior  # the lasso is always a mode
    if np.isfinite(posterior.mean).all():
        return PointEstimate(posterior.mean, "posterior mean", "posterior mean", "mean")
    median = posterior.marginals.quantile(0.5)
    return PointEstimate(median, "posterior median", "posterior median", "median")


def shown_ml(result: Analysis) -> MaximumLikelihood | None:
    """Return ML, unless the result has none or the caller asked to leave it out."""
    return result.ml if open_page().ml else None


def ml_label(ml: MaximumLikelihood) -> str:
    """Name ML in a legend. Where many weights fit equally well, ours is only one of them."""
    return "ML" if ml.unique else "shortest of many ML"


def weight_unit(data: Dataset | None) -> str:
    """Name an axis that several weights share."""
    if data is None:
        return ""
    return "weight per sd of its column" if data.columns.scaling else "weight"


def typical_noise(fit: Fit) -> float:
    """Return σ or, if it is unknown, its posterior median."""
    return fit.noise_sd or float(fit.scales["noise_sd"].quantile(0.5))


def true_weights(result: Analysis) -> Array | None:
    return result.data.true_weights if result.data else None


def can_draw(result: Analysis) -> bool:
    """Only the fit of a Laplace prior has neither an exact posterior nor a sampler's draws."""
    return result.posterior is not None or result.samples is not None


def draw_posterior(result: Analysis, count: int, rng: np.random.Generator) -> LabelledDraws:
    """Pick from the sampler's draws if there was a sampler, and otherwise make exact ones."""
    if result.samples is not None:
        n_chains, n_draws, _ = result.samples.shape
        chain = rng.integers(n_chains, size=count)
        step = rng.integers(n_draws, size=count)
        scales = {name: values[chain, step] for name, values in result.scale_samples.items()}
        return LabelledDraws(result.samples[chain, step], scales, result.draws_label)
    if result.posterior is None:
        raise InputError("A Laplace prior's posterior has no closed form. Pass check(data).")
    weights, scales = result.posterior.draw(count, rng)
    return LabelledDraws(weights, scales, "exact draws")


def penalised(data: Dataset) -> list[int]:
    """Return the positions of the weights that are not the intercept."""
    return list(range(len(data.names))[data.columns.penalised])


def largest(items: Sequence[Item], sizes: ArrayLike, most: int) -> list[Item]:
    """Return the `most` items of greatest size, in their own order."""
    order = np.argsort(-np.asarray(sizes), kind="stable")
    return [items[k] for k in sorted(order[:most])]


def choose(known: Sequence[str], names: Sequence[str], kind: str = "weight") -> list[int]:
    """Return the positions of `names` among those that are known.

    The name of a model's variable, such as "beta", stands for all of "beta[…]".
    """
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    index = []
    for name in names:
        if not isinstance(name, str):
            raise unknown(kind, name, known)
        entries = [j for j, label in enumerate(known) if label.startswith(f"{name}[")]
        if name in known:
            index.append(known.index(name))
        elif entries:
            index += entries
        else:
            raise unknown(kind, name, known)
    if not 0 < len(index) <= MOST_NAMES:
        raise InputError(f"names has {len(index)} entries. Give from 1 to {MOST_NAMES}.")
    return list(dict.fromkeys(index))


def notes_on_weights(result: Analysis) -> list[str]:
    """Say what is missing from a plot of the weights."""
    ml = shown_ml(result)
    notes = list(ml.notes) if ml else []
    if result.data and result.data.columns.scaling:
        notes.append(PER_SD)
    if not can_draw(result):
        notes.append(NO_CLOSED_FORM)
    return notes


def subtitle(result: Analysis) -> str:
    """State the model in one line, if it is a regression on a `Dataset`."""
    data = result.data
    if data is None:
        return ""
    rows = counted(data.n_rows, "row" if data.row_weights is None else "weighted row")
    if data.columns.scaling:
        rows += ", standardised"
    noise = "unknown" if result.noise_sd is None else f"= {number(result.noise_sd)}"
    parts = [rows, f"noise sd σ {noise}", _prior_in_brief(result)]
    if result.l1_penalty is not None:
        parts.append(f"lasso penalty on ‖w‖₁ = {number(result.l1_penalty)}")
    elif result.penalty:
        parts.append(f"λ = σ²/s² = {number(result.penalty)}")
    return ";  ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def _prior_in_brief(result: Analysis) -> str:
    if result.prior == "weak":
        return "weak prior"
    if result.penalty == 0:
        return "flat prior"
    text = "Laplace prior" if result.prior == "laplace" else "Gaussian prior"
    if result.prior_sd is not None:
        return f"{text} with sd s = {number(result.prior_sd)}"
    if "prior_sd" in result.scales and result.penalty is None:
        return f"{text} with sd s unknown"
    return text
