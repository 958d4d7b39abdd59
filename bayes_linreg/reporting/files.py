"""Write a result: figures, the draws, the page and the JSON that lists them."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from bayes_linreg.errors import listed
from bayes_linreg.fitting.result import Fit
from bayes_linreg.plots.diagnostics import plot_diagnostics
from bayes_linreg.plots.pair import plot_pair
from bayes_linreg.plots.posterior import plot_forest, plot_posterior, plot_scales
from bayes_linreg.plots.predictive import plot_fit
from bayes_linreg.plots.selection import plot_validation
from bayes_linreg.reporting.answer import answer, scales
from bayes_linreg.reporting.folder import INDEX, replacing
from bayes_linreg.reporting.record import as_json, record, versions
from bayes_linreg.reporting.statement import as_maths, as_pymc

CAPTIONS = {
    "fit": (
        "The fit and its residuals",
        "Each dot is a row of the table. On the right, about 19 dots in 20 should lie in the band, "
        "with no pattern. A curve suggests a missing term, a funnel that the noise is not equal "
        "throughout, and a lone dot a row worth checking.",
    ),
    "forest": (
        "The posterior's intervals beside ML's",
        "Where the two differ, that is mostly the prior's doing. A prior shrinks the weights "
        "together, not one by one: when it holds back one column, a correlated column takes over "
        "its share, so a single weight can grow or change sign.",
    ),
    "posterior": (
        "Each weight on its own",
        "The higher the curve, the more probable the value. The gap between its centre and ML, "
        "against its width, shows how much the prior matters to that weight.",
    ),
    "scales": (
        "The unknown scales",
        "Where the posterior is much narrower than the prior, the data have settled that scale. "
        "The weights' intervals include what remains uncertain here.",
    ),
    "pair": (
        "Prior times likelihood",
        "The prior is what was assumed before the data. The likelihood is what the data say alone, "
        "and is centred on ML. Their product, over all the weights, is the posterior.",
    ),
    "validation": (
        "Choosing the penalty",
        "The error on held-out rows for each penalty. Where the curve is flat, the choice hardly "
        "matters.",
    ),
    "diagnostics": (
        "The sampler's health",
        "Healthy chains overlap without drifting, and none holds more than its share of high or "
        "low ranks.",
    ),
}


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    png: bytes


def pictures(result: Fit) -> Iterator[Picture]:
    """In the default style, since the page is white whatever the user's matplotlibrc says."""
    sampled, posterior = result.samples is not None, result.posterior
    for name, draw, subject, wanted in [
        ("fit", plot_fit, result, result.data.has_rows),
        ("forest", plot_forest, result, True),
        ("posterior", plot_posterior, result, posterior or sampled),
        ("scales", plot_scales, result, posterior and posterior.scales),
        ("pair", plot_pair, result, True),
        ("validation", plot_validation, result.selection, result.selection),
        ("diagnostics", plot_diagnostics, result, sampled),
    ]:
        if wanted:
            with matplotlib.style.context("default"):
                draw(subject).savefig(png := BytesIO(), format="png", dpi=150)
            title, caption = CAPTIONS[name]
            caption += not_shrunk(result) if name == "forest" else ""
            yield Picture(name, title, caption, png.getvalue())


def not_shrunk(fit: Fit) -> str:
    """Which weights clearly grew or changed sign."""
    part = fit.data.columns.penalised
    names, ml, now = np.array(fit.names, object)[part], fit.ml.weights[part], fit.centre[part]
    moved = fit.ml_distance[part] > 0.25
    flipped, grown = moved & (ml * np.sign(now) < 0), moved & (np.abs(now) > np.abs(ml))
    found = {"changed sign": flipped, "grew": grown & ~flipped}
    parts = [f"{listed(list(names[which]))} {verb}" for verb, which in found.items() if which.any()]
    return f" Here {', and '.join(parts)}." if parts else ""


def page(result: Fit, pictures: Sequence[Picture], command: str, reading: str) -> str:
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
        answer=answer(result, original_units=True),
        standardised=answer(result, original_units=False) if result.data.columns.scaling else None,
        scales=scales(result),
        maths=as_maths(result),
        code=as_pymc(result, reading),
        pictures={picture.name: picture for picture in pictures},
        command=command,
        versions=versions(result),
    )


def write_files(result: Fit, folder: Path, command: str, reading: str) -> list[str]:
    """`reading` is the Python that reads the data. Returns the names of the files written."""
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
