"""Where a plot is drawn and in what style, and the arguments that every plot takes to say so.

Each plot opens a `Page`, asks it for panels, prepares them with `set_up`, draws on them in the
colours of `theme()`, and ends with `page.finish`. Only the page knows whose figure it is.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import is_color_like, to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.text import Text
from matplotlib.typing import ColorType
from numpy.typing import NDArray

from bayes_linreg.data.validation import Array, flag, fraction, vector
from bayes_linreg.display import counted
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.plots import layout
from bayes_linreg.plots.guest import Guest, Limits
from bayes_linreg.plots.labels import MATHTEXT, fonts, percent, printable, quiet_fonts, typeset
from bayes_linreg.plots.style import DARK, FONT_SIZE, LIGHT, RC, ROLES, Look, Theme

Panels: TypeAlias = Axes | Sequence[Axes] | NDArray[Any]
Colors: TypeAlias = Mapping[str, ColorType]

NO_FONT = (
    "No font here has all the characters of the names, so [ ] gives their position. "
    "Installing Noto Sans CJK adds Chinese, Japanese and Korean."
)
OUR_SETTINGS: dict[str, Any] = RC | {"figure.titlesize": 18, "figure.titleweight": "bold"}
FONT_SETTINGS = [key for key in OUR_SETTINGS if key.endswith("size")]
COLOUR_SETTINGS = [key for key in OUR_SETTINGS if key.endswith("color")]
LEGEND_BOX: Look = {"frameon": True, "framealpha": 0.75, "edgecolor": "none", "borderaxespad": 0.4}
MOST_IN_A_SERIES = 6  # two rows of three panels

# matplotlib's annotations allow only literal keys, and ours are computed.
rc: Any = matplotlib.rcParams
default_rc: Any = matplotlib.rcParamsDefault

_OPEN_PAGE: ContextVar[Page] = ContextVar("page")


@dataclass
class Page:
    """A figure of our own, the caller's Figure or SubFigure, or the caller's Axes.

    The fields are the arguments that plots share. They apply inside a `with` block.
    """

    ax: Panels | None
    figure: Figure | SubFigure | None
    title: str | None
    size: tuple[float, float] | None
    legend: bool
    notes: bool
    mathtext: bool
    colors: Colors | None
    probability: float = field(default=0.95, kw_only=True)
    ml: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        self.guest = None if self.ax is None else Guest(_axes_in(self.ax))
        self._check_place()
        if not isinstance(self.title, str | None):
            raise InputError(f"title must be text, not {type(self.title).__name__}.")
        typeset(self.title or "")
        for name in "legend", "notes", "mathtext", "ml":
            flag(getattr(self, name), name)
        self.probability = fraction(self.probability, "probability")
        _check_colors(self.colors)
        self._callers_sizes = {key for key in FONT_SETTINGS if _caller_set(key)}
        if rc["font.size"] == FONT_SIZE:  # the style may be our own, which the caller has applied
            self._callers_sizes -= {key for key in FONT_SETTINGS if rc[key] == OUR_SETTINGS[key]}

    def _check_place(self) -> None:
        if self.guest and (self.figure is not None or self.size is not None):
            raise InputError("ax already has a figure and a size. Leave out figure= and size=.")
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

    def __enter__(self) -> Page:
        font_size = FONT_SIZE
        if self.guest or _caller_set("font.size"):
            font_size = rc["font.size"]
        settings: Any = _our_settings(self._background(), font_size)
        with ExitStack() as stack:
            stack.enter_context(matplotlib.rc_context(settings))
            stack.enter_context(quiet_fonts())
            stack.callback(MATHTEXT.reset, MATHTEXT.set(self.mathtext))
            stack.callback(_OPEN_PAGE.reset, _OPEN_PAGE.set(self))
            self._undo = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    @property
    def has_one_panel(self) -> bool:
        """Whether there is room for only one panel, so that a plot should draw its main one."""
        return self.guest is not None and len(self.guest.axes) == 1

    @property
    def percent(self) -> str:
        """The probability of bands, intervals and regions, as text such as "95%"."""
        return percent(self.probability)

    @property
    def tails(self) -> Array:
        """The levels of the two quantiles that enclose that probability."""
        return 0.5 + np.array([-0.5, 0.5]) * self.probability

    def _background(self) -> ColorType:
        """Return the colour behind the panels: the nearest that is not transparent."""
        panel = rc["axes.facecolor"]
        figure = rc["figure.facecolor"]
        target = self.guest.axes[0] if self.guest else self.figure
        if target:
            figure = layout.root_of(target).get_facecolor()
            if self.guest or not _caller_set("axes.facecolor"):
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
        if self.guest:
            axes = self.guest.axes
            if len(axes) != count:
                raise InputError(
                    f"This plot has {counted(count, 'panel')}, and ax= holds {len(axes)}. "
                    "Give an Axes for each, or use figure=."
                )
        else:
            axes = self._open_frame(height).add_panels(count, columns or count, **grid)
        return _with_uncrowded_ticks(axes)

    def stacks(self, height: float, counts: Sequence[int]) -> list[Axes]:
        """Return columns of so many Axes each, in a figure of our own or the caller's."""
        return _with_uncrowded_ticks(self._open_frame(height).add_stacks(counts))

    def _open_frame(self, height: float) -> layout.Frame:
        figure = self.figure or _new_figure(height)
        if self.size is not None:
            layout.root_of(figure).set_size_inches(self.size)
        zoom = _shrink_text_to_fit(figure, height, keep=self._callers_sizes)
        self._frame = layout.Frame(figure, zoom)
        return self._frame

    def series(self, height: float, count: int, **grid: Any) -> list[Axes]:
        """Return up to six like panels that share a y axis. `height` is that of a single row."""
        if count <= 3:
            return self.panels(height, count, sharey=True, **grid)
        return self.panels(6.3, count, columns=(count + 1) // 2, sharey=True, **grid)

    def label_outer(self, axes: Iterable[Axes]) -> None:
        """Label a series only along its edges. The caller's grid may be laid out in any way."""
        if not self.guest:
            for ax in axes:
                ax.label_outer()

    def finish(
        self,
        title: str,
        subtitle: str = "",
        notes: Iterable[str] = (),
        unlisted: Collection[str] = (),
    ) -> Figure:
        """Add the heading, the notes, and a legend of every label but the `unlisted`."""
        axes = self.guest.axes if self.guest else self._frame.figure.axes
        callers_artists = self.guest.artists if self.guest else set()
        legend: dict[str, Artist] = {}
        for ax in axes:
            layout.scale_marks(set(ax.get_children()) - callers_artists, rc["font.size"])
            _finish_ticks(ax)
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
                if self.legend and label not in unlisted and not layout.is_transparent(handle):
                    legend.setdefault(label, handle)
        if self.guest:
            self._finish_axes(self.guest, title, legend)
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
        self._frame.place_panels()

    def _finish_axes(self, guest: Guest, title: str, legend: dict[str, Artist]) -> None:
        first = guest.axes[0]
        if self.has_one_panel and not layout.title_of(first).get_text():
            set_up(first, title=title)
        for ax in guest.axes:
            if self.title == "":
                set_up(ax, title="")
            elif guest.is_free(layout.title_of(ax)):
                layout.wrap_title(ax)
        if self.title:
            guest.replace_title(first, self.title)
        if legend:
            size = "small" if len(legend) < 5 else "x-small"
            if "legend.fontsize" in self._callers_sizes:
                size = rc["legend.fontsize"]
            first.legend(legend.values(), legend.keys(), fontsize=size, **LEGEND_BOX)
        guest.finish()


def open_page() -> Page:
    """Return the page of the plot that is being drawn."""
    return _OPEN_PAGE.get()


def theme() -> Theme:
    """Return the colours for the plot that is being drawn."""
    paper = rc["axes.facecolor"]
    ink = rc["text.color"]
    base = DARK if _is_dark(paper) else LIGHT
    base = replace(base, paper=to_rgba(paper, 1), ink=ink, data=ink, truth=ink)
    return base.recoloured(open_page().colors or {})


def set_up(
    ax: Axes,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    xlim: Limits | Array | None = None,
    ylim: Limits | Array | None = None,
) -> None:
    """Set these as `Axes.set` does, but keep any that the caller has set on their own Axes."""
    guest = open_page().guest
    if title is not None and not guest:
        ax.set_title(title)  # which applies the style's colour for titles
    texts = {layout.title_of(ax): title, ax.xaxis.label: xlabel, ax.yaxis.label: ylabel}
    for text, words in texts.items():
        if words is not None and guest:
            guest.write(text, words)
        elif words is not None:
            text.set_text(words)
    for name, limits in ("x", xlim), ("y", ylim):
        if limits is not None and guest:
            guest.set_limits(ax, name, (limits[0], limits[1]))
        elif limits is not None:
            ax.set(**{f"{name}lim": limits})


def _with_uncrowded_ticks(axes: list[Axes]) -> list[Axes]:
    for ax in axes:
        for axis in ax.xaxis, ax.yaxis:
            if axis.get_scale() == "linear" and axis.isDefault_majloc:
                axis.set_major_locator(layout.UncrowdedLocator())
    return axes


def _axes_in(given: Panels) -> list[Axes]:
    """Return one Axes, or a sequence or grid of them, as a list in reading order."""
    axes = list(np.array(given, dtype=object).flat)
    if not axes or not all(isinstance(ax, Axes) for ax in axes):
        raise InputError(
            f"ax must be a matplotlib Axes, or a sequence of them, not {type(given).__name__}."
        )
    if len(set(axes)) < len(axes):
        raise InputError("ax has the same Axes twice. Give each panel its own.")
    if len({layout.root_of(ax) for ax in axes}) > 1:
        raise InputError("The Axes in ax= must all belong to one figure.")
    return axes


def _check_colors(colors: Colors | None) -> None:
    if colors is None:
        return
    if not isinstance(colors, Mapping):
        raise InputError('colors must be a dict, such as {"posterior": "crimson"}.')
    for role, colour in colors.items():
        if role not in ROLES:
            raise unknown("key of colors", role, ROLES)
        if not is_color_like(colour):
            raise InputError(f"colors[{role!r}] is {colour!r:.40}, which is no matplotlib colour.")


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


def _shrink_text_to_fit(figure: Figure | SubFigure, usual_height: float, keep: set[str]) -> float:
    """Reduce the fonts for the rest of this plot if the figure is small, and return the factor."""
    if "font.size" in keep:
        return 1.0
    width, height = layout.inches(figure)
    share = min(1, width / layout.WIDTH, height / usual_height)
    zoom = share**0.7  # text shrinks less than the figure does, so that it stays legible
    for key in *FONT_SETTINGS, "axes.labelpad":
        if key not in keep and not isinstance(rc[key], str):  # "small" follows font.size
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
        ax.xaxis.labelpad = max(ax.xaxis.labelpad, 1.3 * rc["font.size"])
