"""Where a plot is drawn and in what style, and the arguments that every plot takes to say so."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, FigureBase
from matplotlib.text import Text

from bayes_linreg.data.validation import flag, vector
from bayes_linreg.errors import InputError
from bayes_linreg.plots import layout
from bayes_linreg.plots.labels import MATHTEXT, fonts, printable, quiet_fonts, typeset
from bayes_linreg.plots.layout import WIDTH
from bayes_linreg.plots.style import DARK, INK, LIGHT, RC, Theme

FONT = RC["font.size"]


def changed(key: str) -> bool:
    return bool(_rc()[key] != _rc(default=True)[key])


def merged(background: Any, font: float) -> dict[str, Any]:
    """The settings with which to draw on this background, at this font size."""
    rc = _rc()
    ours: dict[str, Any] = RC | {"figure.titlesize": 18, "figure.titleweight": "bold"}
    ours = {
        key: value * font / FONT if key.endswith("size") else value
        for key, value in ours.items()
        if not changed(key)
    }
    dark = _is_dark(background)
    if dark or changed("text.color"):  # our greys suit only dark text on a light page
        ours = {key: value for key, value in ours.items() if not key.endswith("color")}
    if dark == _is_dark(rc["text.color"]):  # the background was set by hand, or by another style
        ink = DARK.ink if dark else INK
        ours |= {key: ink for key in RC if key.endswith("color")}
    families = list(dict.fromkeys([*rc["font.family"], *fonts()]))
    # TeX would read names as commands, and has no σ or λ outside its maths mode.
    fixed = {"font.family": families, "text.usetex": False, "text.parse_math": True}
    return ours | fixed | {"axes.facecolor": background}


def theme() -> Theme:
    """The colours for the plot that is being drawn."""
    paper = _rc()["axes.facecolor"]
    base = DARK if _is_dark(paper) else LIGHT
    return replace(base, paper=to_rgba(paper, 1), ink=_rc()["text.color"])


def _is_dark(colour: Any) -> bool:
    red, green, blue, _ = to_rgba(colour)
    return 0.3 * red + 0.59 * green + 0.11 * blue < 0.45


def _rc(default: bool = False) -> Any:
    return matplotlib.rcParamsDefault if default else matplotlib.rcParams


OPTIONS = """
    `ax` is an Axes for a single panel, and `figure` an empty Figure or SubFigure for the whole
    plot. `title` replaces the heading, and `size` is (width, height) in inches. `legend` and
    `notes` can be turned off. `mathtext=True` typesets $…$ in names. Returns the Figure.
"""
NO_FONT = (
    "No font here has all the characters of the names, so [ ] gives their position. "
    "Installing Noto Sans CJK adds Chinese, Japanese and Korean."
)


@dataclass(kw_only=True)
class Page:
    """A figure of our own, the caller's Figure or SubFigure, or the caller's Axes."""

    ax: Axes | None = None
    figure: FigureBase | None = None
    title: str | None = None
    size: tuple[float, float] | None = None
    legend: bool = True
    notes: bool = True
    mathtext: bool = False
    frame: layout.Frame = field(init=False)

    def __post_init__(self) -> None:
        if self.ax is not None and (self.figure is not None or self.size is not None):
            raise InputError("ax already has a figure and a size. Leave out figure= and size=.")
        if not isinstance(self.ax, Axes | None):
            raise InputError(f"ax must be one matplotlib Axes, not {type(self.ax).__name__}.")
        if self.figure is not None and (
            not isinstance(self.figure, FigureBase) or self.figure.axes or self.figure.subfigs
        ):
            raise InputError("figure must be an empty Figure or SubFigure. An Axes goes in ax=.")
        if self.size is not None:
            size = vector(self.size, "size")
            if len(size) != 2 or not ((size >= 1) & (size <= 200)).all():
                raise InputError("size must be (width, height), each from 1 to 200 inches.")
            if not isinstance(self.figure, Figure | None):
                raise InputError("A SubFigure takes its size from its Figure. Leave out size=.")
        if not isinstance(self.title, str | None):
            raise InputError(f"title must be text, not {type(self.title).__name__}.")
        typeset(self.title or "")
        for name in "legend", "notes", "mathtext":
            flag(getattr(self, name), name)
        self._earlier = set(self.ax.get_children()) if self.ax else set()

    def style(self) -> Any:
        rc = matplotlib.rcParams
        grounds = [rc["axes.facecolor"], rc["figure.facecolor"], "white"]
        if target := self.ax or self.figure:
            root: Any = target.get_figure(root=True)
            grounds[1] = root.get_facecolor()
            if self.ax or not changed("axes.facecolor"):
                grounds[0] = target.get_facecolor()
        background = next(colour for colour in grounds if to_rgba(colour)[3])
        font = rc["font.size"] if self.ax or changed("font.size") else FONT
        return merged(background, font)

    def panels(self, height: float, count: int = 1, columns: int = 1, **grid: Any) -> list[Axes]:
        """Axes in reading order. In a figure of our own they get about `height` inches."""
        if self.ax:
            if count > 1:
                raise InputError(f"This plot has {count} panels, and ax= holds one. Use figure=.")
            axes = [self.ax]
        else:
            self.frame = layout.Frame(self.figure or self._slide(height), height)
            shared = {key: grid.pop(key) for key in ("sharex", "sharey") if key in grid}
            body = self.frame.rows[1].subgridspec(-(-count // columns), columns, **grid)
            cells = body.subplots(squeeze=False, **shared)
            axes = list(cells.flat[:count])
            for spare in cells.flat[count:]:
                spare.remove()
        for ax in axes:
            for axis in ax.xaxis, ax.yaxis:
                if axis.get_scale() == "linear":
                    axis.set_major_locator(layout.Uncrowded())
        return axes

    def _slide(self, height: float) -> Figure:
        rc = matplotlib.rcParams
        width = WIDTH * max(1, rc["font.size"] / 24)  # larger text would leave no room for panels
        if changed("figure.figsize"):
            width = rc["figure.figsize"][0]
        stretch = np.sqrt(width / WIDTH * rc["font.size"] / FONT)
        figure = layout.Slide(figsize=(width, height * stretch), layout=layout.Layout(None))
        FigureCanvasAgg(figure)
        return figure

    def finish(
        self,
        title: str,
        subtitle: str = "",
        notes: Iterable[str] = (),
        unlisted: Iterable[str] = (),
    ) -> Figure:
        """Add the heading, the notes, and a legend of every label but the `unlisted`."""
        axes = [self.ax] if self.ax else self.frame.figure.axes
        root: Any = axes[0].get_figure(root=True)
        marks = np.clip(matplotlib.rcParams["font.size"] / FONT, 0.5, 1.25)
        for ax in axes:
            layout.rescale(set(ax.get_children()) - self._earlier, marks)
            for axis in ax.xaxis, ax.yaxis:  # later ticks copy the look of the first
                axis.get_major_ticks(1), axis.get_minor_ticks(1)
            ticks: Any = ax.xaxis.get_major_formatter()
            ticks.format_ticks(list(ax.get_xticks()))
            if ticks.get_offset():  # such as 1e−9, which stands where the label would
                ax.xaxis.labelpad = 1.3 * matplotlib.rcParams["font.size"]
        entries = layout.legend_entries(axes) if self.legend else {}
        for label in unlisted:
            entries.pop(label, None)
        if self.ax:
            self._finish_axes(self.ax, title, entries)
            return root

        notes = list(dict.fromkeys(notes))
        if not printable("".join(text.get_text() for text in self.frame.figure.findobj(Text))):
            notes.append(NO_FONT)
        if not self.notes:
            subtitle, notes = "", []
        title = self.frame.figure.get_suptitle() or title
        self.frame.write(title if self.title is None else self.title, subtitle, "\n".join(notes))
        self.frame.entries = entries
        if self.size is not None:
            root.set_size_inches(self.size)
        if self.size is None and self.figure is None:
            root.set_figheight(root.get_figheight() + self.frame.arrange())
        root.set_layout_engine(engine := layout.Layout(root.get_layout_engine()))
        engine.frames.append(self.frame)
        return root

    def _finish_axes(self, ax: Axes, title: str, entries: dict[str, Any]) -> None:
        ax.set_title((ax.get_title() or title) if self.title is None else self.title)
        for text in ax.title, ax.xaxis.label, ax.yaxis.label, *ax.get_yticklabels():
            text.set(usetex=False, family=matplotlib.rcParams["font.family"])
        if self.title is None:
            layout.wrap_title(ax, ax.figure.bbox.width / ax.figure.dpi)
        if entries:
            size = "small" if len(entries) < 5 else "x-small"
            box: dict[str, Any] = {"frameon": True, "framealpha": 0.75, "edgecolor": "none"}
            ax.legend(entries.values(), entries, fontsize=size, borderaxespad=0.4, **box)


def plot(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """Turn `draw(page, ...)` into a public function that takes the fields of a Page instead."""
    own, shared = inspect.signature(draw), inspect.signature(Page).parameters

    @wraps(draw)
    def public(*args: Any, **kwargs: Any) -> Figure:
        page = Page(**{name: kwargs.pop(name) for name in shared if name in kwargs})
        token = MATHTEXT.set(page.mathtext)
        try:
            with matplotlib.rc_context(page.style()), quiet_fonts():
                return draw(page, *args, **kwargs)
        finally:
            MATHTEXT.reset(token)

    parameters = [*list(own.parameters.values())[1:], *shared.values()]
    vars(public)["__signature__"] = own.replace(parameters=parameters)
    public.__doc__ = f"{inspect.getdoc(draw)}\n\n{inspect.cleandoc(OPTIONS)}"
    return public
