"""The user's data and the guided lessons, each with the view that it starts from.

The keys of the dictionaries here are those of the types in web/state.js.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import null_space

from bayes_linreg.data.bases import as_polynomial, polynomial_basis
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.examples import example
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array, positive
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.cross_validation import cross_validate
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.fit import fit

JsonObject: TypeAlias = dict[str, Any]

MAX_COLUMNS = 100  # the singular vectors take the square of this
MAX_ROWS = 500  # that the page is given to draw
MAX_CELLS = 5_000
MAX_DEGREE = 15  # the end of the slider in web/page.html
FURTHEST_START = 1e30  # times the usual σ or s: beyond this the page's drawing would overflow
POWERS_TOLERANCE = 1e-14  # the page computes the powers of x itself, so only rounding may differ

# The leave-one-out error is tabulated along log λ.
LOG_STEP = 0.35
LOG_MARGIN = 25  # this far beyond the eigenvalues of XᵀX, the error is flat
LOG_LIMIT = 640  # exp overflows at 709


class Lesson(NamedTuple):
    title: str
    caption: str  # what to do, and what to watch
    view: JsonObject  # how its first view differs from the usual one


class StartingScales(NamedTuple):
    """The σ and s with which a scene opens, and any warnings about them."""

    noise_sd: float
    prior_sd: float
    advice: list[str]

    @property
    def view(self) -> JsonObject:
        return {"noiseSd": self.noise_sd, "priorSd": self.prior_sd}


LESSONS = {
    "shrinkage": Lesson(
        "Shrinkage",
        "Lower s: the prior tightens, and the MAP slides along the ridge path from maximum "
        "likelihood (ML) towards zero. Then drag a point: which fit follows it further?",
        {},
    ),
    "lock": Lesson(
        "Locked λ",
        "λ is locked, so σ and s move together. Raise either: the MAP stands still while the "
        "posterior widens. Ridge sees only the ratio; the uncertainty needs both.",
        {"locked": True, "noiseSd": 0.15, "priorSd": 0.15},
    ),
    "arrival": Lesson(
        "Point by point",
        "With no data the posterior is the prior. Press Play: each point rules out some lines, "
        "and the posterior closes in on the true weights.",
        {"seen": 0},
    ),
    "overfitting": Lesson(
        "Overfitting",
        "With a wide prior, a polynomial of degree 9 follows the noise. Lower s to raise λ: "
        "the weights shrink, and the leave-one-out error falls until the curve is too stiff.",
        {"priorSd": 200.0, "pair": [7, 5]},
    ),
    "collinear": Lesson(
        "Collinearity",
        "The two columns are nearly equal, so the data fix the sum of their weights but not the "
        "difference. Raise s: the posterior stretches along the likelihood's long axis.",
        {},
    ),
    "bumps": Lesson(
        "Too few points",
        "Twelve Gaussian bumps can pass through six points in many ways, so ML is not unique. "
        "The posterior is, and it stays wide where data are missing. Add a point in the gap.",
        {"basis": "bumps", "size": 12, "pair": [2, 6]},
    ),
}


def scenes(
    data: Dataset, opening: str, given: Mapping[str, float | None], source: str
) -> dict[str, JsonObject]:
    """Return every scene by name. The `given` σ, s and λ apply to the opening one."""
    names = ["data", *LESSONS]
    if not isinstance(opening, str) or opening not in names:
        raise unknown("scene", opening, names)
    _require_explorable(data)
    scales = {name: positive(value, name) for name, value in given.items() if value is not None}

    found = {"data": _scene(_about(data), data, scales if opening == "data" else {})}
    for name, lesson in LESSONS.items():
        if name == opening and scales:
            scene = _scene(lesson, _lesson_data()[name], scales)
        else:
            scene = _usual_scene(name)
        found[name] = scene | {"advice": []}
    for scene in found.values():
        scene["source"] = source
    # The other lessons are editable, so the page writes out their points.
    found["collinear"]["source"] = 'data = blr.example("collinear")'
    return found


def _require_explorable(data: Dataset) -> None:
    X, _ = data.rows("The explorer")
    n_columns = X.shape[1]
    if n_columns == 0:
        raise InputError("These data have only an intercept, so there is no weight to explore.")
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The explorer takes up to {MAX_COLUMNS} columns, and these data have {n_columns:,}. "
            "Choose some of them (--formula), or use fit and the plots."
        )


def _about(data: Dataset) -> Lesson:
    columns = counted(len(data.columns.labels), "column")
    if data.columns.scaling:
        columns += " (standardised)"
    caption = (
        f"The fit of {data.target} to {columns}. Move σ and s: the peak of the posterior (the MAP) "
        "is always ridge regression with penalty λ. Maximum likelihood (ML) uses no prior."
    )
    return Lesson("Your data", caption, {})


@cache
def _usual_scene(name: str) -> JsonObject:
    return _scene(LESSONS[name], _lesson_data()[name], {})


def _scene(lesson: Lesson, data: Dataset, given: dict[str, float]) -> JsonObject:
    usual = _starting_scales(data, {})
    start = usual.view | lesson.view
    advice = usual.advice
    if given:
        chosen = _starting_scales(data, given)
        ratios = chosen.noise_sd / usual.noise_sd, chosen.prior_sd / usual.prior_sd
        if not all(1 / FURTHEST_START < ratio < FURTHEST_START for ratio in ratios):
            raise InputError(
                "noise_sd and prior_sd are too far from the scale of the data to draw. "
                f"Try values nearer {usual.noise_sd:.3g} and {usual.prior_sd:.3g}."
            )
        start |= chosen.view
        advice = chosen.advice
    return {
        "title": lesson.title,
        "caption": lesson.caption,
        "table": _table(data),
        "usual": usual.view,
        "start": start,
        "notes": data.notes,
        "warnings": data.warnings,
        "advice": advice,
    }


def _starting_scales(data: Dataset, given: dict[str, Any]) -> StartingScales:
    """Return σ and s as `fit` chooses them, or rough values where it cannot."""
    try:
        result = fit(data, **given)
    except InputError as error:
        if len(given) > 1:  # there was nothing to choose, so the fault is in what was given
            raise
        # The noise is half of y's sd, and the prior lets the columns explain all of y.
        y_length = float(norms(data.factor.z)) or 1.0
        X_length = float(norms(norms(data.factor.R))) or 1.0
        sigma = given.get("noise_sd", y_length / data.n_rows**0.5 / 2)
        s = given.get("prior_sd", y_length / X_length)
        if "penalty" in given:
            s = sigma / given["penalty"] ** 0.5
        return StartingScales(sigma, s, [f"The page starts from rough values of σ and s. {error}"])
    advice = [
        f"{text} (From fit, at the σ and s that the page starts with.)"
        for text in result.warnings
        if text not in data.warnings
    ]
    sigma, s = result.assumptions.scales
    return StartingScales(sigma, s, advice)


def _lesson_data() -> dict[str, Dataset]:
    made_up = ("Made-up points.",)
    X = polynomial_basis([-0.5, -0.1, 0.25, 0.6, 1.0], 1)
    few = Dataset(X, [-0.45, 0.6, 0.5, 1.55, 1.75], names=["constant", "x"])
    gap = Dataset([-1, -0.8, -0.55, -0.35, 0.75, 1], [-0.6, 0.3, 0.9, 0.5, -0.9, -0.3], names=["x"])
    return {
        "shrinkage": few._with(noise_sd=0.4, prior_sd=0.4, notes=made_up),
        "lock": few._with(noise_sd=0.4, prior_sd=0.4, notes=made_up),
        "arrival": example("line"),
        "overfitting": example("polynomial", seed=14),
        "collinear": example("collinear"),
        "bumps": gap._with(noise_sd=0.12, prior_sd=0.5, notes=made_up),
    }


def _table(data: Dataset) -> JsonObject:
    """Describe a data set to the page, with a random sample of its rows if there are many."""
    n_rows, n_columns = data.X.shape
    X = data.X
    most_rows = min(MAX_ROWS, MAX_CELLS // n_columns)
    single_input = None
    polynomial = as_polynomial(X, POWERS_TOLERANCE * np.abs(X))
    if polynomial and polynomial.degree <= MAX_DEGREE:
        X = polynomial.x[:, None]
        most_rows = MAX_ROWS
        single_input = {
            "name": data.columns.labels[int(polynomial.constant)],
            "constant": polynomial.constant,
            "degree": polynomial.degree,
            "range": _axis_range(polynomial.x),
        }
    count = min(n_rows, most_rows)
    shown = np.sort(np.random.default_rng(0).choice(n_rows, count, replace=False))
    weights = np.ones(n_rows) if data.row_weights is None else data.row_weights
    editable = single_input is not None and count == n_rows  # the page then needs only the rows
    return {
        "names": data.columns.labels,
        "target": data.target,
        "intercept": data.intercept,
        "standardized": bool(data.columns.scaling),
        "weighted": data.row_weights is not None,
        "nRows": n_rows,
        "X": X[shown],
        "y": data.y[shown],
        "weights": weights[shown],
        "truth": data.true_weights,
        "input": single_input,
        "summary": None if editable else _summary(data),
    }


def _axis_range(x: Array) -> list[float]:
    low = float(x.min())
    high = float(x.max())
    if high - low > 1e-12 * abs(high):  # or else x is constant, to within rounding
        return [low, high]
    return [low - (abs(low) or 1), high + (abs(high) or 1)]


def _summary(data: Dataset) -> JsonObject:
    """Return the spectrum of all the rows, and their leave-one-out error along log λ."""
    factor = data.factor
    found = spectrum(factor)
    nullity = factor.n_columns - len(found.singular)
    if len(found.singular):
        directions = np.vstack([found.V.T, null_space(found.V.T).T])
        smallest, largest = 2 * np.log(found.singular[[-1, 0]])
    else:
        directions = np.eye(factor.n_columns)
        smallest = largest = 0.0
    low = max(smallest - LOG_MARGIN, -LOG_LIMIT)
    high = min(largest + LOG_MARGIN, LOG_LIMIT)
    log_penalties = np.arange(low, high, LOG_STEP)
    errors = None
    if data.n_rows > 1:
        errors = cross_validate(data, np.exp(log_penalties)).errors
    return {
        "spectrum": {
            "nRows": data.n_rows,
            "intercept": data.intercept,
            "totalWeight": factor.total_weight,
            "sumLogWeights": factor.log_weights,
            "xMean": factor.x_mean,
            "yMean": factor.y_mean,
            "directions": directions,
            "singular": np.pad(found.singular, (0, nullity)),
            "projections": np.pad(found.projections, (0, nullity)),
            "rss": float(found.space.residual) ** 2,
        },
        "logPenalties": log_penalties,
        "errors": errors,
    }
