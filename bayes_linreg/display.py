"""Rows of values as a text or notebook table."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from html import escape

import numpy as np
import rich.box
import rich.table
from numpy.typing import NDArray
from rich.console import Console
from rich.text import Text

MOST_ROWS = 60
PAGE_WIDTH = 100
RULED = rich.box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)  # a line under the header


def cell(value: object) -> str:
    """Write a value for people: six figures, a dash for what is undefined, no control codes."""
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return "–"
    if isinstance(value, float):
        return f"{value + 0.0:.6g}"  # adding zero turns −0 into 0
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def warning(text: str) -> str:
    return paragraph(f"Warning: {text}")


def rows_to_show(losses: NDArray) -> NDArray:
    """Choose the rows of a long grid to print: eleven evenly spaced, and that of least loss."""
    spaced = np.linspace(0, len(losses) - 1, 11).round().astype(int)
    return np.union1d(spaced, losses.argmin())


class Table:
    """A table that prints as text in a terminal, and as HTML in a notebook.

    Every result prints through one. Numbers are shown to six figures, and a table of more than
    60 rows is shown without its middle. ``pandas.DataFrame(table.columns)`` has all of it.

    Parameters
    ----------
    columns : mapping of str to iterable
        The values of each column, by its heading. All must have the same length.
    title : str, optional
        A line to print above the table.
    notes : iterable of str, optional
        Paragraphs to print below it.
    warnings : iterable of str, optional
        Paragraphs to print before everything else, each marked as a warning.

    Attributes
    ----------
    columns : dict of str to list
        The values, unrounded. The other arguments are kept under their own names too.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> blr.Table({"weight": ["a", "b"], "value": [1 / 3, 2.0]})
    weight     value
    ----------------
    a       0.333333
    b              2
    """

    def __init__(
        self,
        columns: Mapping[str, Iterable[object]],
        title: str = "",
        notes: Iterable[str] = (),
        *,
        warnings: Iterable[str] = (),
    ) -> None:
        self.columns = {name: list(values) for name, values in columns.items()}
        self.title = title
        self.notes = tuple(notes)
        self.warnings = tuple(warnings)

    @property
    def numeric(self) -> list[bool]:
        return [not any(isinstance(v, str) for v in values) for values in self.columns.values()]

    def cells(self, most: int | None = MOST_ROWS) -> list[list[str]]:
        """Return the header and the rows as text, less the middle if there are over `most`."""
        rows = list(zip(*self.columns.values(), strict=True))
        if most is not None and len(rows) > most:
            rows[most // 2 : -most // 2] = [("…",) * len(self.columns)]
        return [[cell(value) for value in row] for row in [tuple(self.columns), *rows]]

    def __repr__(self) -> str:
        parts = [
            "\n".join(map(warning, self.warnings)),
            paragraph(self.title),
            self._grid(),
            "\n".join(map(paragraph, self.notes)),
        ]
        return "\n\n".join(part for part in parts if part.strip())

    def _grid(self) -> str:
        if not self.columns:
            return ""
        head, *body = self.cells()
        grid = rich.table.Table(box=RULED, show_edge=False, pad_edge=False, collapse_padding=True)
        # Text keeps rich from reading square brackets as markup.
        for name, numeric in zip(head, self.numeric, strict=True):
            grid.add_column(Text(name), justify="right" if numeric else "left")
        for row in body:
            grid.add_row(*map(Text, row))
        console = Console(width=10**6, force_jupyter=False, legacy_windows=False)  # never wraps
        lines = console.render_lines(grid, pad=False)
        return "\n".join("".join(piece.text for piece in line).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        parts = []
        for text in self.warnings:
            content = _element("strong", "Warning: ") + _element("span", text)
            parts.append(f'<div class="alert alert-warning">{content}</div>')
        if self.title:
            parts.append(_element("p", self.title))
        if self.columns:
            head, *body = self.cells()
            rows = "".join(_html_row("td", row) for row in body)
            parts.append(
                f"<table><thead>{_html_row('th', head)}</thead><tbody>{rows}</tbody></table>"
            )
        parts += [_element("p", note) for note in self.notes]
        return "".join(parts)


def _element(tag: str, text: str) -> str:
    # Jupyter would typeset whatever stands between two dollar signs in one element.
    content = escape(text).replace("$", "<span>$</span>")
    return f"<{tag}>{content}</{tag}>"


def _html_row(tag: str, texts: list[str]) -> str:
    cells = "".join(_element(tag, text) for text in texts)
    return f"<tr>{cells}</tr>"


def paragraph(text: str) -> str:
    """Wrap text to 100 columns, as results do when they print.

    Parameters
    ----------
    text : str
        One paragraph. Control characters in it, line breaks among them, are shown as escapes.

    Returns
    -------
    str
        The same words, in lines.

    Examples
    --------
    >>> from bayes_linreg.display import paragraph
    >>> len(paragraph("ridge " * 30).splitlines())
    2
    """
    return textwrap.fill(cell(text), PAGE_WIDTH, break_on_hyphens=False, break_long_words=False)


class Result:
    """The base of the frozen dataclasses that we return: arrays are read-only, and it prints."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def table(self) -> Table:
        """Return the table that is printed for this result.

        Returns
        -------
        Table
            Its ``columns`` hold the values, unrounded.
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()
