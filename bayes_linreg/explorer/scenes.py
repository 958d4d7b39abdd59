"""The user's data and the guided lessons, each with the view that it starts from."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import null_space

from bayes_linreg.data.bases import polynomial_basis
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.examples import example
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import positive
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.exact.cross_validation import cross_validate
from bayes_linreg.exact.spectrum import spectrum
from bayes_linreg.fitting.fit import fit

# By name: the title, what to watch, and how the first view differs from the usual one.
LESSONS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "shrinkage": (
        "Shrinkage",
        "Lower s: the prior tightens, and the MAP slides along the ridge path from ML towards "
        "zero. Then drag a point, and see which fit follows it further.",
        {},
    ),
    "lock": (
        "Locked λ",
        "λ is locked, so σ and s move together. Raise either: the MAP stands still while the "
        "posterior widens. Ridge sees only the ratio; the uncertainty needs both.",
        {"locked": True, "noiseSd": 0.15, "priorSd": 0.15},
    ),
    "arrival": (
        "Point by point",
        "With no data the posterior is the prior. Press Play: each point rules out some lines, "
        "and the posterior closes in on the true weights.",
        {"seen": 0},
    ),
    "overfitting": (
        "Overfitting",
        "With a wide prior, a polynomial of degree 9 follows the noise. Lower s to raise λ: "
        "the weights shrink, and the leave-one-out error falls until the curve is too stiff.",
        {"priorSd": 200.0, "pair": [7, 5]},
    ),
    "collinear": (
        "Collinearity",
        "The two columns are nearly equal, so the data fix the sum of their weights but not the "
        "difference. Raise s: the posterior stretches along the likelihood's long axis.",
        {},
    ),
    "bumps": (
        "Too few points",
        "Twelve Gaussian bumps can pass through six points in many ways, so ML is not unique. "
        "The posterior is, and it stays wide where data are missing. Add a point in the gap.",
        {"basis": "bumps", "size": 12, "pair": [2, 6]},
    ),
}


def scenes(data: Dataset, opening: str, given: dict[str, Any], source: str) -> dict[str, Any]:
    """Every scene by name. The `given` σ, s and λ apply to the opening one."""
    if not isinstance(opening, str) or opening not in ("data", *LESSONS):
        raise unknown("scene", opening, ["data", *LESSONS])
    require_explorable(data)
    given = {name: positive(value, name) for name, value in given.items() if value is not None}
    caption = (
        f"The fit of {data.target} to {counted(len(data.columns.labels), 'column')}"
        f"{' (standardised)' if data.columns.scaling else ''} in {counted(data.n_rows, 'row')}. "
        "Move σ and s: at every setting, the peak of the posterior (the MAP) is ridge regression "
        "with penalty λ."
    )
    found, lesson_data = {}, _lesson_data()
    for name, (title, text, view) in ({"data": ("Your data", caption, {})} | LESSONS).items():
        rows = lesson_data.get(name, data)
        usual, advice = _scales(rows, {})
        start = usual | view
        if name == opening and given:
            chosen, advice = _scales(rows, given)
            if not all(1e-30 < chosen[key] / usual[key] < 1e30 for key in usual):
                raise InputError(
                    "noise_sd and prior_sd are too far from the scale of the data to draw. "
                    f"Try values nearer {usual['noiseSd']:.3g} and {usual['priorSd']:.3g}."
                )
            start |= chosen
        found[name] = {
            "title": title,
            "caption": text,
            "table": table(rows),
            "usual": usual,
            "start": start,
            "notes": rows.notes,
            "warnings": rows.warnings,
            "advice": advice if name == "data" else [],
            # The other lessons are editable, so the page writes out their points.
            "source": 'data = blr.example("collinear")' if name == "collinear" else source,
        }
    return found


def _scales(data: Dataset, given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """σ and s as `fit` settles them, and its warnings; or rough values where it cannot."""
    try:
        result = fit(data, **given)
    except InputError as error:
        if len(given) > 1:
            raise
        # The noise is half of y's spread, and the prior lets the columns explain all of it.
        spread = float(norms(data.factor.z)) or 1.0
        sigma = given.get("noise_sd", spread / data.n_rows**0.5 / 2)
        s = given.get("prior_sd", spread / (float(norms(norms(data.factor.R))) or 1.0))
        if "penalty" in given:
            s = sigma / given["penalty"] ** 0.5
        advice = f"The page starts from rough values of σ and s. {error}"
        return {"noiseSd": sigma, "priorSd": s}, [advice]
    advice_of_fit = [
        f"{text} (From fit, at the σ and s that the page starts with.)"
        for text in result.warnings
        if text not in data.warnings
    ]
    return {"noiseSd": result.noise_sd, "priorSd": result.prior_sd}, advice_of_fit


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


MAX_COLUMNS = 100  # the singular vectors take the square of this
MAX_ROWS = 500
MAX_CELLS = 5_000
MAX_DEGREE = 15  # the end of the slider in web/page.html
LOG_STEP = 0.35  # between tabulated values of log λ


def require_explorable(data: Dataset) -> None:
    d = data.rows("The explorer")[0].shape[1]
    if d == 0:
        raise InputError("These data have only an intercept, so there is no weight to explore.")
    if d > MAX_COLUMNS:
        raise InputError(
            f"The explorer takes up to {MAX_COLUMNS} columns, and these data have {d:,}. "
            "Choose some of them (--formula), or use fit and the plots."
        )


def table(data: Dataset) -> dict[str, Any]:
    n, d = data.X.shape
    weights = np.ones(n) if data.row_weights is None else data.row_weights
    curve = _single_input(data)
    count = min(n, MAX_ROWS, MAX_ROWS if curve else MAX_CELLS // d)
    shown = np.sort(np.random.default_rng(0).choice(n, count, replace=False))
    editable = curve is not None and count == n  # the page then works from the rows alone
    return {
        "names": data.columns.labels,
        "target": data.target,
        "intercept": data.intercept,
        "standardized": bool(data.columns.scaling),
        "weighted": data.row_weights is not None,
        "nRows": n,
        "X": data.X[shown][:, [int(curve["constant"])]] if curve else data.X[shown],
        "y": data.y[shown],
        "weights": weights[shown],
        "truth": data.true_weights,
        "input": curve,
        "summary": None if editable else _summary(data),
    }


def _single_input(data: Dataset) -> dict[str, Any] | None:
    """The one input x, if the columns are x, x², …, perhaps after a column of ones."""
    X = data.X
    constant = int(X.shape[1] > 1 and (X[:, 0] == 1).all())
    x, degree = X[:, constant], X.shape[1] - constant
    with np.errstate(over="ignore"):
        powers = (np.allclose(X[:, constant + k], x ** (k + 1), 1e-14, 0) for k in range(degree))
        if degree > MAX_DEGREE or not all(powers):
            return None
    low, high = float(x.min()), float(x.max())
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) or 1), high + (abs(high) or 1)
    return {
        "name": data.columns.labels[constant],
        "constant": bool(constant),
        "degree": degree,
        "range": [low, high],
    }


def _summary(data: Dataset) -> dict[str, Any]:
    """The spectrum of all the rows, and their leave-one-out error along log λ."""
    factor, found = data.factor, spectrum(data.factor)
    rank, d = len(found.singular), factor.n_columns
    unseen = null_space(found.V.T).T if rank else np.eye(d)
    # The error is flat this far beyond the eigenvalues.
    ends = 2 * np.log(found.singular[[-1, 0]] if rank else np.ones(2)) + [-25, 25]
    grid = np.arange(max(ends[0], -640), min(ends[1], 640), LOG_STEP)
    return {
        "spectrum": {
            "nRows": data.n_rows,
            "intercept": data.intercept,
            "totalWeight": factor.total_weight,
            "sumLogWeights": factor.log_weights,
            "xMean": factor.x_mean,
            "yMean": factor.y_mean,
            "directions": np.vstack([found.V.T, unseen]),
            "singular": np.pad(found.singular, (0, d - rank)),
            "projections": np.pad(found.projections, (0, d - rank)),
            "rss": float(found.space.residual) ** 2,
        },
        "logPenalties": grid,
        "errors": cross_validate(data, np.exp(grid)).errors if data.n_rows > 1 else None,
    }
