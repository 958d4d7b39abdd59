"""Join the data, the scripts and the styles into one HTML file."""

from __future__ import annotations

import json
import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from uuid import uuid4

from bayes_linreg.data.dataset import Dataset, dataset, takes_dataset
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, repeating
from bayes_linreg.explorer.scenes import scenes
from bayes_linreg.fitting.outliers import warnings_about
from bayes_linreg.plots import style

WEB = files("bayes_linreg.explorer") / "web"
# Each comes after the modules that it imports.
MODULES = (
    "maths decompose names svg state history basis model data pair intervals path text controls "
    "editing theme main"
)
COLOURS = "POSTERIOR", "ML", "PRIOR", "DRAWS", "INK", "GUIDE"
SIGNATURE = b'<meta name="generator" content="bayes-linreg explorer">'


@dataclass(frozen=True)
class Explorer:
    """An interactive page, as returned by `explore`.

    The page is one HTML file that needs no Python, server or network. As the last line of a
    notebook cell, it shows itself.

    Attributes
    ----------
    html : str
        The text of the file.
    warnings : tuple of str
        The warnings that the page shows for your data.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> page = blr.explore(blr.example("line"))
    >>> page.html.startswith("<!doctype html>")
    True
    >>> page.warnings
    ()
    """

    html: str = field(repr=False)
    warnings: tuple[str, ...] = ()

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to a file, replacing an earlier explorer page but never another file.

        Parameters
        ----------
        path : str or path-like
            The file to write. Missing folders are made.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Raises
        ------
        InputError
            If ``path`` holds something other than an explorer page, or cannot be written.
            Whatever was there is left as it was.

        Examples
        --------
        >>> import tempfile
        >>> import bayes_linreg as blr
        >>> page = blr.explore(blr.example("line"))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     page.save(f"{folder}/lecture.html").name
        'lecture.html'
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path must name a file, such as 'explorer.html', not {path!r:.40}.")
        path = Path(path)
        try:
            if os.path.lexists(path) and not _replaceable(path):
                raise InputError(
                    f"{str(path)!r} is not an explorer page and would be overwritten. "
                    "Move it, or write somewhere else."
                )
            _write_whole(path, self.html)
        except OSError as error:
            raise InputError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from error
        return path

    def _repr_html_(self) -> str:
        # A frame keeps the page's ids and styles apart from the notebook's, and from a second page.
        return (
            '<div><iframe title="Ridge and the posterior" style="width:100%;height:760px;border:0" '
            f'srcdoc="{escape(self.html)}">Run this cell to see the explorer.</iframe></div>'
        )


@takes_dataset
def explore(
    data: Dataset,
    noise_sd: float | None = None,
    prior_sd: float | None = None,
    *,
    penalty: float | None = None,
    scene: str = "data",
) -> Explorer:
    """Make an interactive page that links the data, the weights and the ridge path.

    The model is y ~ N(Xw, σ²I) with the prior w ~ N(0, s²I), and a flat prior on any intercept.
    On the page you move σ and s, and see that the peak of the posterior is always ridge regression
    with the penalty λ = σ²/s². With one input you can also drag the points.

    Give at most two of ``noise_sd``, ``prior_sd`` and ``penalty``. They set where the opening
    scene starts, and those left out are chosen as in `fit`.

    Parameters
    ----------
    data : Dataset
        Your data, with 1 to 100 columns. The page contains up to 500 of the rows.
    noise_sd : float, optional
        σ, the standard deviation of the noise.
    prior_sd : float, optional
        s, the prior standard deviation of each weight.
    penalty : float, optional
        The ridge penalty λ.
    scene : str, default "data"
        The scene that opens: ``"data"`` for your data, or one of the lessons ``"shrinkage"``,
        ``"lock"``, ``"arrival"``, ``"overfitting"``, ``"collinear"`` and ``"bumps"``. Every page
        has them all.

    Returns
    -------
    Explorer
        The page. It shows itself in a notebook, and ``save(path)`` writes it to a file.

    Raises
    ------
    InputError
        If the data have no columns, too many, or no rows in memory; if a scale is not one positive
        number, or the three disagree; or if there is no such scene.

    See Also
    --------
    plot_pair, plot_path : Two of the page's views as matplotlib figures.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> page = blr.explore(blr.example("line"), noise_sd=0.3, prior_sd=2)
    >>> "Ridge and the posterior" in page.html
    True

    Open at a lesson, with a penalty of your choice:

    >>> page = blr.explore(blr.example("line"), scene="overfitting", penalty=0.01)
    """
    given = {"noise_sd": noise_sd, "prior_sd": prior_sd, "penalty": penalty}
    return build(dataset(data), scene, given, "# data is the Dataset that was given to blr.explore")


def build(data: Dataset, scene: str, given: dict[str, float | None], source: str) -> Explorer:
    """Make the page. `source` is the Python that defines `data`, for the page to show."""
    with repeating(warnings_about(data)):
        found = scenes(data, scene, given, source)
    content = json.dumps({"scenes": found, "opening": scene}, default=_packed, allow_nan=False)
    # Browsers load no module from a local file, so the modules become one, less their imports.
    script = "\n".join(_read(f"{name}.js") for name in MODULES.split())
    html = Template(_read("page.html")).substitute(
        title=escape(data.target),
        colours="".join(f"--{name.lower()}-hue:{getattr(style, name)};" for name in COLOURS),
        style=_read("page.css"),
        content=content.replace("<", "\\u003c"),  # so that no name can close the script
        script=re.sub(r"^import [^;]+;\n", "", script, flags=re.MULTILINE),
    )
    return Explorer(html, (*data.warnings, *found["data"]["advice"]))


def _write_whole(path: Path, text: str) -> None:
    """Write to a draft and then rename it, so that a failure leaves any earlier page as it was."""
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
    draft = path.with_name(f".bayes-linreg-{uuid4().hex}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def _read(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


def _packed(array: Array) -> dict[str, Any]:
    """Keep every bit of an array, in half the space of its decimal digits."""
    return {"float64": b64encode(array.astype("<f8").tobytes()).decode(), "shape": array.shape}


def _replaceable(path: Path) -> bool:
    """Return whether the file is empty, or is an explorer page."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(500)
    return not head or SIGNATURE in head
