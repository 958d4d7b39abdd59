"""Write a result: figures, the draws, the page and the JSON that lists them."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from bayes_linreg.checks.report import Report
from bayes_linreg.errors import listed
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.diagnostics import plot_diagnostics
from bayes_linreg.plots.forest import plot_forest
from bayes_linreg.plots.pair import plot_pair
from bayes_linreg.plots.posterior import plot_posterior, plot_scales
from bayes_linreg.plots.predictive import plot_fit
from bayes_linreg.plots.selection import plot_validation
from bayes_linreg.reporting.answer import answer, scales
from bayes_linreg.reporting.folder import INDEX, replacing
from bayes_linreg.reporting.meaning import headline, how_scales_were_chosen, how_to_read
from bayes_linreg.reporting.record import as_json, record, versions
from bayes_linreg.reporting.statement import as_maths, as_pymc

DPI = 150
CLEAR_MOVE = 0.25  # posterior sds: a weight that moved less than this is not worth a mention


class Caption(NamedTuple):
    title: str
    text: str


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    png: bytes


CAPTIONS = {
    "fit": Caption(
        "The fit and its residuals",
        "Each dot is a row of the table. On the right, about 19 dots in 20 should lie in the band, "
        "with no pattern. A curve suggests a missing term, a funnel that the noise is not equal "
        "throughout, and a lone dot a row worth checking.",
    ),
    "forest": Caption(
        "The posterior's intervals beside ML's",
        "Where the two differ, that is mostly the prior's doing. A prior shrinks the weights "
        "together, not one by one: when it holds back one column, a correlated column takes over "
        "its share, so a single weight can grow or change sign.",
    ),
    "posterior": Caption(
        "Each weight on its own",
        "The higher the curve, the more probable the value. The gap between its centre and ML, "
        "against its width, shows how much the prior matters to that weight.",
    ),
    "scales": Caption(
        "The unknown scales",
        "Where the posterior is much narrower than the prior, the data have settled that scale. "
        "The weights' intervals include what remains uncertain here.",
    ),
    "pair": Caption(
        "Prior times likelihood",
        "The prior says which weights are plausible. The likelihood is what the data say alone, "
        "and is centred on ML. Their product, over all the weights, is the posterior.",
    ),
    "validation": Caption(
        "Choosing the penalty",
        "The error on held-out rows for each penalty. Where the curve is flat, the choice hardly "
        "matters.",
    ),
    "diagnostics": Caption(
        "The sampler's health",
        "Healthy chains overlap without drifting, and none holds more than its share of high or "
        "low ranks.",
    ),
}
LASSO_ALONE = Caption(
    "The lasso beside ML",
    "The lasso pulls the weights towards zero, and may set some to exactly zero. The intervals are "
    "ML's: those of the posterior need the draws that a check makes.",
)


def write_files(result: Fit, folder: Path, command: str, reading: str) -> list[str]:
    """Write all the files and return their names. `reading` is the Python that reads the data."""
    drawn = list(pictures(result))
    with replacing(folder) as new:
        for picture in drawn:
            (new / f"{picture.name}.png").write_bytes(picture.png)
        if result.draws is not None:
            result.draws.to_netcdf(new / "draws.nc", engine="h5netcdf")
        (new / "report.html").write_text(page(result, drawn, command, reading), encoding="utf-8")
        names = sorted([INDEX, *(path.name for path in new.iterdir())])
        fields = record(result, command) | {"files": names}
        (new / INDEX).write_text(as_json(fields) + "\n", encoding="utf-8")
    return names


def page(result: Fit, pictures: Sequence[Picture], command: str, reading: str) -> str:
    """Return one self-contained HTML page that explains the result."""
    templates = Environment(
        loader=PackageLoader("bayes_linreg.reporting", "."),
        autoescape=True,  # column names are the user's text
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda png: b64encode(png).decode()
    return templates.get_template("report.html.jinja").render(
        result=result,
        checked=result.samples is not None,
        headline=headline(result),
        how_to_read=how_to_read(result.data),
        how_chosen=how_scales_were_chosen(result),
        answer=answer(result, original_units=True),
        standardised=answer(result, original_units=False) if result.data.columns.scaling else None,
        scales=scales(result),
        maths=as_maths(result),
        code=as_pymc(result, reading),
        pictures={picture.name: picture for picture in pictures},
        command=command,
        versions=versions(result),
    )


def pictures(result: Fit) -> Iterator[Picture]:
    """Draw each figure that applies to the result, as a PNG with its caption."""
    for name, draw in _plots(result).items():
        png = BytesIO()
        # The page is white, whatever the user's matplotlibrc says.
        with matplotlib.style.context("default"):
            draw().savefig(png, format="png", dpi=DPI)
        yield Picture(name, *caption_of(name, result), png.getvalue())


def caption_of(name: str, result: Fit) -> Caption:
    """Return a figure's caption, with whatever is particular to this result."""
    title, text = CAPTIONS[name]
    if name == "forest":
        if result.posterior is None and result.samples is None:
            title, text = LASSO_ALONE
        text += not_shrunk(result)
    if name == "validation" and result.selection:
        if result.selection.estimator == "lasso":
            title = "Choosing the lasso's penalty"
            text += " This penalty multiplies ‖w‖₁, and is not ridge's λ = σ²/s²."
        text += f" The choice is the best of the {len(result.selection.penalties)} that were tried."
    return Caption(title, text)


def _plots(result: Fit) -> dict[str, Callable[[], Figure]]:
    plots: dict[str, Callable[[], Figure]] = {}
    if result.data.has_rows:
        plots["fit"] = partial(plot_fit, result)
    plots["forest"] = partial(plot_forest, result)
    if result.posterior or result.samples is not None:
        plots["posterior"] = partial(plot_posterior, result)
    if result.scales:
        plots["scales"] = partial(plot_scales, result)
    plots["pair"] = partial(plot_pair, result)
    if result.selection:
        plots["validation"] = partial(plot_validation, result.selection)
    if isinstance(result, Report):
        plots["diagnostics"] = partial(plot_diagnostics, result)
    return plots


def not_shrunk(fit: Fit) -> str:
    """Return a sentence that names the weights which clearly grew or changed sign, if any did."""
    slopes = fit.data.columns.penalised
    names = np.array(fit.names, object)[slopes]
    ml = fit.ml.weights[slopes]
    estimate = fit.centre[slopes]
    moved = fit.ml_distance[slopes] > CLEAR_MOVE
    flipped = moved & (ml * np.sign(estimate) < 0)
    grown = moved & ~flipped & (np.abs(estimate) > np.abs(ml))

    clauses = []
    if flipped.any():
        clauses.append(f"{listed(list(names[flipped]))} changed sign")
    if grown.any():
        clauses.append(f"{listed(list(names[grown]))} grew")
    return f" Here {', and '.join(clauses)}." if clauses else ""
