"""Where a plot is drawn and in what style, and the arguments that every plot takes to say so.

Each plot is a function `draw(page, ...)`. It asks the page for panels, draws on them in the colours
of `theme()`, and ends with `page.finish`. Only the page knows whose figure it is.
"""

import inspect
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.text import Text
from matplotlib.typing import ColorType

from bayes_linreg.data.validation import flag, vector
from bayes_linreg.errors import InputError
from bayes_linreg.plots import layout
from bayes_linreg.plots.labels import MATHTEXT, fonts, printable, quiet_fonts, typeset
from bayes_linreg.plots.style import DARK, FONT_SIZE, LIGHT, RC, Theme

OPTIONS = """
    `ax` is an Axes for a single panel, and `figure` an empty Figure or SubFigure for the whole
    plot. `title` replaces the heading, and `size` is (width, height) in inches. `legend` and
    `notes` can be turned off. `mathtext=True` typesets $…$ in names. Returns the Figure.
"""
NO_FONT = (
    "No font here has all the characters of the names, so [ ] gives their position. "
    "Installing Noto Sans CJK adds Chinese, Japanese and Korean."
)
OUR_SETTINGS: dict[str, Any] = RC | {"figure.titlesize": 18, "figure.titleweight": "bold"}
FONT_SETTINGS = [key for key in OUR_SETTINGS if key.endswith("size")]
COLOUR_SETTINGS = [key for key in OUR_SETTINGS if key.endswith("color")]
MOST_IN_A_SERIES = 6  # two rows of three panels

# matplotlib's annotations allow only literal keys, and ours are computed.
rc: Any = matplotlib.rcParams
default_rc: Any = matplotlib.rcParamsDefault


@dataclass(kw_only=True)
class Page:
    """A figure of our own, the caller's Figure or SubFigure, or the caller's Axes."""

    ax: Axes | None = None
    figure: Figure | SubFigure | None = None
    title: str | None = None
    size: tuple[float, float] | None = None
    legend: bool = True
    notes: bool = True
    mathtext: bool = False
    _frame: layout.Frame = field(init=False)
    _callers_artists: set[Artist] = field(init=False, default_factory=set)

    def __post_init__(self) -> None:
        self._check_place()
        if not isinstance(self.title, str | None):
            raise InputError(f"title must be text, not {type(self.title).__name__}.")
        typeset(self.title or "")
        for name in "legend", "notes", "mathtext":
            flag(getattr(self, name), name)

    def _check_place(self) -> None:
        if self.ax is not None and (self.figure is not None or self.size is not None):
            raise InputError("ax already has a figure and a size. Leave out figure= and size=.")
        if not isinstance(self.ax, Axes | None):
            raise InputError(f"ax must be one matplotlib Axes, not {type(self.ax).__name__}.")
        if self.figure is not None:
            is_figure = isinstance(self.figure, Figure | SubFigure)
            if not is_figure or self.figure.axes or self.figure.subfigs:
                raise InputError(
                    "figure must be an empty Figure or SubFigure. An Axes goes in ax=."
                )
        if self.size is not None:
            size = vector(self.size, "size")
            if len(size) != 2 or size.min() < 1 or size.max() > 200:
                raise InputError("size must be (width, height), each from 1 to 200 inches.")
            if isinstance(self.figure, SubFigure):
                raise InputError("A SubFigure takes its size from its Figure. Leave out size=.")

    @property
    def has_one_panel(self) -> bool:
        """Whether there is room for only one panel, so that a plot should draw its main one."""
        return self.ax is not None

    def settings(self) -> dict[str, Any]:
        """Return the matplotlib settings to add to the caller's style while the plot is drawn."""
        font_size = FONT_SIZE
        if self.ax or _caller_set("font.size"):
            font_size = rc["font.size"]
        return _our_settings(self._background(), font_size)

    def _background(self) -> ColorType:
        """Return the colour behind the panels: the nearest that is not transparent."""
        panel = rc["axes.facecolor"]
        figure = rc["figure.facecolor"]
        target = self.ax or self.figure
        if target:
            figure = layout.root_of(target).get_facecolor()
            if self.ax or not _caller_set("axes.facecolor"):
                panel = target.get_facecolor()
        return next(colour for colour in (panel, figure, "white") if to_rgba(colour)[3] > 0)

    def panel(self, height: float) -> Axes:
        """Return the Axes of a plot that has only one."""
        return self.panels(height, count=1)[0]

    def panels(
        self, height: float, count: int, columns: int | None = None, **grid: Any
    ) -> list[Axes]:
        """Return Axes in reading order, in one row unless `columns` says otherwise.

        In a figure of our own they are together about `height` inches high.
        """
        if self.ax:
            if count > 1:
                raise InputError(f"This plot has {count} panels, and ax= holds one. Use figure=.")
            self._callers_artists = set(self.ax.get_children())
            axes = [self.ax]
        else:
            figure = self.figure or _new_figure(height)
            if self.size is not None:
                layout.root_of(figure).set_size_inches(self.size)
            self._frame = layout.Frame(figure, _shrink_text_to_fit(figure, height))
            axes = self._frame.add_panels(count, columns or count, **grid)
        for ax in axes:
            for axis in ax.xaxis, ax.yaxis:
                if axis.get_scale() == "linear":
                    axis.set_major_locator(layout.UncrowdedLocator())
        return axes

    def series(self, height: float, count: int, **grid: Any) -> list[Axes]:
        """Return up to six like panels that share a y axis. `height` is that of a single row."""
        if count <= 3:
            return self.panels(height, count, sharey=True, **grid)
        return self.panels(6.3, count, columns=(count + 1) // 2, sharey=True, **grid)

    def finish(
        self,
        title: str,
        subtitle: str = "",
        notes: Iterable[str] = (),
        unlisted: Collection[str] = (),
    ) -> Figure:
        """Add the heading, the notes, and a legend of every label but the `unlisted`."""
        axes = [self.ax] if self.ax else self._frame.figure.axes
        legend: dict[str, Artist] = {}
        for ax in axes:
            layout.scale_marks(set(ax.get_children()) - self._callers_artists, rc["font.size"])
            _finish_ticks(ax)
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
                if self.legend and label not in unlisted:
                    legend.setdefault(label, handle)
        if self.ax:
            self._finish_axes(self.ax, title, legend)
        else:
            self._finish_figure(title, subtitle, notes, legend)
        return layout.root_of(axes[0])

    def _finish_figure(
        self, title: str, subtitle: str, notes: Iterable[str], legend: dict[str, Artist]
    ) -> None:
        figure = self._frame.figure
        for ax in figure.axes:
            layout.wrap_title(ax)
        notes = list(dict.fromkeys(notes))
        if not printable("".join(text.get_text() for text in figure.findobj(Text))):
            notes.append(NO_FONT)
        if not self.notes:
            subtitle = ""
            notes = []
        title = figure.get_suptitle() or title
        if self.title is not None:
            title = self.title
        height_is_ours = self.size is None and self.figure is None
        self._frame.add_text(title, subtitle, "\n".join(notes), legend, grow=height_is_ours)
        self._frame.fit_square_panels()

    def _finish_axes(self, ax: Axes, title: str, legend: dict[str, Artist]) -> None:
        if self.title is None:
            ax.set_title(ax.get_title() or title)
            layout.wrap_title(ax)
        else:
            ax.set_title(self.title)
        # These were made before our settings applied.
        for text in ax.title, ax.xaxis.label, ax.yaxis.label, *ax.get_yticklabels():
            text.set(usetex=False, family=rc["font.family"])
        if legend:
            ax.legend(
                legend.values(),
                legend.keys(),
                fontsize="small" if len(legend) < 5 else "x-small",
                borderaxespad=0.4,
                frameon=True,
                framealpha=0.75,
                edgecolor="none",
            )


def plot(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """Turn `draw(page, ...)` into a public function that takes the fields of a Page instead."""
    page_parameters = inspect.signature(Page).parameters

    @wraps(draw)
    def public(*args: Any, **kwargs: Any) -> Figure:
        page = Page(**{name: kwargs.pop(name) for name in page_parameters if name in kwargs})
        token = MATHTEXT.set(page.mathtext)
        try:
            with matplotlib.rc_context(page.settings()), quiet_fonts():  # type: ignore[arg-type]
                return draw(page, *args, **kwargs)
        finally:
            MATHTEXT.reset(token)

    signature = inspect.signature(draw)
    _page, *own_parameters = signature.parameters.values()
    parameters = [*own_parameters, *page_parameters.values()]
    vars(public)["__signature__"] = signature.replace(parameters=parameters)
    public.__doc__ = f"{inspect.getdoc(draw)}\n\n{inspect.cleandoc(OPTIONS)}"
    return public


def theme() -> Theme:
    """Return the colours for the plot that is being drawn."""
    paper = rc["axes.facecolor"]
    base = DARK if _is_dark(paper) else LIGHT
    return replace(base, paper=to_rgba(paper, 1), ink=rc["text.color"])


def _our_settings(background: ColorType, font_size: float) -> dict[str, Any]:
    """Return our settings for whatever the caller's style leaves at its default."""
    ours = {key: value for key, value in OUR_SETTINGS.items() if not _caller_set(key)}
    for key in ours.keys() & FONT_SETTINGS:
        ours[key] *= font_size / FONT_SIZE
    if not _caller_set("axes.titlepad"):  # a large tick label reaches further above its panel
        ours["axes.titlepad"] = rc["axes.titlepad"] * max(1, font_size / FONT_SIZE)

    dark = _is_dark(background)
    if dark == _is_dark(rc["text.color"]):  # the text would be invisible
        readable = DARK if dark else LIGHT
        ours |= dict.fromkeys(COLOUR_SETTINGS, readable.ink)
    elif dark or _caller_set("text.color"):  # our greys suit only dark text on a light page
        ours = {key: value for key, value in ours.items() if key not in COLOUR_SETTINGS}

    return ours | {
        "axes.facecolor": background,
        "font.family": list(dict.fromkeys([*rc["font.family"], *fonts()])),
        # TeX would read names as commands, and has no σ or λ outside its maths mode.
        "text.usetex": False,
        "text.parse_math": True,
    }


def _caller_set(key: str) -> bool:
    return bool(rc[key] != default_rc[key])


def _is_dark(colour: ColorType) -> bool:
    red, green, blue, _ = to_rgba(colour)
    luma = 0.3 * red + 0.59 * green + 0.11 * blue
    return luma < 0.45


def _new_figure(height: float) -> Figure:
    """Make a figure with room for panels that are `height` inches high at the usual size."""
    font_size = rc["font.size"]
    width = layout.WIDTH * max(1, font_size / 24)  # larger text would leave no room for panels
    if _caller_set("figure.figsize"):
        width = rc["figure.figsize"][0]
    stretch = np.sqrt(width / layout.WIDTH * font_size / FONT_SIZE)
    figure = layout.Slide(figsize=(width, height * stretch))
    FigureCanvasAgg(figure)
    return figure


def _shrink_text_to_fit(figure: Figure | SubFigure, usual_height: float) -> float:
    """Reduce the fonts for the rest of this plot if the figure is small, and return the factor."""
    if rc["font.size"] != FONT_SIZE:  # the caller chose it
        return 1.0
    width, height = layout.inches(figure)
    share = min(1, width / layout.WIDTH, height / usual_height)
    zoom = share**0.7  # text shrinks less than the figure does, so that it stays legible
    for key in *FONT_SETTINGS, "axes.labelpad":
        if not isinstance(rc[key], str):  # a size such as "small" follows font.size
            rc[key] *= zoom
    return zoom


def _finish_ticks(ax: Axes) -> None:
    # Later ticks copy the look of the first, so make those while our settings apply.
    for axis in ax.xaxis, ax.yaxis:
        axis.get_major_ticks(1)
        axis.get_minor_ticks(1)
    formatter: Any = ax.xaxis.get_major_formatter()
    formatter.format_ticks(list(ax.get_xticks()))
    if formatter.get_offset():  # such as 1e−9, which stands where the label would
        ax.xaxis.labelpad = 1.3 * rc["font.size"]
