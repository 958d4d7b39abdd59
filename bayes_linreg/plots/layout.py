"""The arrangement of a figure: a heading, then the panels, then a legend and notes.

matplotlib's constrained layout places the panels. It leaves no room for a figure's other text, so
`Frame` measures that text once and reserves an empty row for it above and below the panels.
"""

import io
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import Collection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, SubFigure
from matplotlib.gridspec import GridSpecBase, SubplotSpec
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, Locator
from matplotlib.transforms import Bbox

from bayes_linreg.plots.labels import quiet_fonts
from bayes_linreg.plots.style import FONT_SIZE

# These are in inches, at the usual font size.
WIDTH = 11.0
MARGIN = 0.15  # around the heading and notes
LINE_GAP = 0.1  # between one block of text and the next
PANEL_PADS = {"w_pad": 0.11, "h_pad": 0.06}

ALWAYS_NAMED = 30  # rows of a list
POINTS_PER_INCH = 72
# The average widths of characters in matplotlib's font, as shares of the font size.
LETTER_WIDTH = 0.56
DIGIT_WIDTH = 0.62


class Slide(Figure):
    """A Figure that is not registered with pyplot, so nothing shows it twice or keeps it alive."""

    def draw(self, renderer: RendererBase) -> None:
        with quiet_fonts():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Bbox:
        with quiet_fonts():
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Notebooks know how to show a plain Figure only once pyplot has drawn one."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


class RepeatableLayout(ConstrainedLayoutEngine):
    """Constrained layout, rounded. Its last digits vary between runs, and can move a pixel."""

    def execute(self, fig: Figure) -> None:
        super().execute(fig)
        for ax in fig.axes:
            if ax.get_in_layout():
                ax.set_position(Bbox(ax.get_position(original=True).get_points().round(9)))
                ax.set_in_layout(True)  # which setting a position turns off


class Frame:
    """A Figure or SubFigure in three rows: the heading, the panels, and the legend and notes."""

    def __init__(self, figure: Figure | SubFigure, zoom: float) -> None:
        """`zoom` is below 1 where a small figure needs small text and margins."""
        self.figure = figure
        self.zoom = zoom
        self.rows = figure.add_gridspec(3, left=0, right=1, bottom=0, top=1, hspace=0, wspace=0)

        # Constrained layout would move the caller's other Axes, and fails on their colorbars.
        root = root_of(figure)
        if not root.axes and not _is_constrained(root):
            pads: dict[str, Any] = {name: pad * zoom**1.5 for name, pad in PANEL_PADS.items()}
            root.set_layout_engine(RepeatableLayout(**pads))

    def add_panels(
        self, count: int, columns: int, sharex: Any = False, sharey: Any = False, **ratios: Any
    ) -> list[Axes]:
        """Fill the middle row with a grid of Axes, and return them in reading order."""
        grid = self._divide(self.rows[1], math.ceil(count / columns), columns, **ratios)
        axes = list(grid.subplots(squeeze=False, sharex=sharex, sharey=sharey).flat)
        for spare in axes[count:]:
            spare.remove()
        return axes[:count]

    def add_stacks(self, counts: Sequence[int]) -> list[Axes]:
        """Fill the middle row with columns of so many Axes each, and return them by column."""
        columns = self._divide(self.rows[1], 1, len(counts))
        axes = []
        for k, count in enumerate(counts):
            axes += list(self._divide(columns[k], count, 1).subplots(squeeze=False).flat)
        return axes

    def _divide(self, cell: SubplotSpec, rows: int, columns: int, **ratios: Any) -> GridSpecBase:
        if not _is_constrained(root_of(self.figure)):  # `place_panels` will leave the gaps
            ratios |= {"hspace": 0, "wspace": 0}
        return cell.subgridspec(rows, columns, **ratios)

    def add_text(
        self, title: str, subtitle: str, notes: str, legend: Mapping[str, Artist], grow: bool
    ) -> None:
        """Write the text, and make room for it by growing the figure or by shrinking the panels."""
        width, height = inches(self.figure)
        margin = MARGIN * self.zoom
        font_size = matplotlib.rcParams["font.size"]
        left: dict[str, Any] = {"x": margin / width, "y": 0, "ha": "left", "wrap": True}
        faint: dict[str, Any] = left | {"alpha": 0.77}

        heading = []
        if title:
            heading.append(self.figure.suptitle(title, va="top", **left))
        if subtitle:
            heading.append(self.figure.text(s=subtitle, size=0.93 * font_size, va="top", **faint))
        footing: list[Text | Legend] = []
        if notes:
            footing.append(self.figure.text(s=notes, size=0.82 * font_size, va="bottom", **faint))
        if legend:
            footing.append(self._add_legend(legend))

        *from_top, head = self._stack(heading)
        *from_bottom, foot = self._stack(footing)
        if grow:
            height += head + foot
            root_of(self.figure).set_figheight(height)
        for text, offset in zip(heading, from_top, strict=True):
            text.set_y(1 - offset / height)
        for block, offset in zip(footing, from_bottom, strict=True):
            if isinstance(block, Legend):
                block.set_bbox_to_anchor((0.5, offset / height), self.figure.transSubfigure)
            else:
                block.set_y(offset / height)
        body = max(height - head - foot, height / 4)  # long notes must not leave the panels no room
        self.rows.set_height_ratios([head, body, foot])
        for ax in self.figure.axes:
            ax.set_subplotspec(ax.get_subplotspec())  # type: ignore[arg-type]  # moves it there

    def place_panels(self) -> None:
        """Make sure that the panels and their labels will fit in the middle row."""
        if _is_constrained(root_of(self.figure)):
            self._fit_square_panels()
        else:
            self._shrink_panels_into_cells()

    def _shrink_panels_into_cells(self) -> None:
        """Without a layout engine, leave room in each cell for the largest of the labels."""
        axes = self.figure.axes
        cells = [ax.get_position(original=True) for ax in axes]
        renderer = RendererAgg(1, 1, self.figure.dpi)
        outwards = np.array([[-1], [1]])  # at a box's lower left corner, and at its upper right
        pad = MARGIN * self.zoom * self.figure.dpi / 2
        for _ in range(2):  # the ticks change with the panels' sizes
            overhangs = [
                outwards * (np.array(ax.get_tightbbox(renderer)) - np.array(ax.bbox)) for ax in axes
            ]
            room = (np.max(overhangs, axis=0) + pad) / self.figure.bbox.size
            for ax, cell in zip(axes, cells, strict=True):
                margins = np.minimum(room, 0.45 * np.array(cell.size))
                ax.set_position(Bbox(cell.get_points() - outwards * margins))

    def _fit_square_panels(self) -> None:
        """Give constrained layout a starting point from which it can place square panels.

        It takes the space beside a square for room that its labels can use, and then takes that
        space away. Starting from the layout of free panels, it stays within the figure.
        """
        squares = [ax for ax in self.figure.axes if ax.get_box_aspect() == 1]
        root = root_of(self.figure)
        engine = root.get_layout_engine()
        if squares and engine:
            for ax in squares:
                ax.set_box_aspect(None)
            engine.execute(root)
            for ax in squares:
                ax.set_box_aspect(1)

    def _add_legend(self, entries: Mapping[str, Artist]) -> Legend:
        """Add a legend of as few rows as fit in the figure's width."""
        for rows in range(1, len(entries) + 1):
            columns = math.ceil(len(entries) / rows)
            legend = self.figure.legend(
                entries.values(), entries.keys(), ncols=columns, loc="lower center"
            )
            if columns == 1 or self._extent(legend).width < 0.98 * self.figure.bbox.width:
                break
            legend.remove()
        return legend

    def _stack(self, blocks: Sequence[Artist]) -> list[float]:
        """Return the inches from the figure's edge to each block, and to the end of the last."""
        offsets = [MARGIN * self.zoom**2]
        for block in blocks:
            height = self._extent(block).height / self.figure.dpi
            offsets.append(offsets[-1] + height + LINE_GAP * self.zoom**2)
        return offsets

    def _extent(self, artist: Artist) -> Bbox:
        # The caller's figure may have a canvas that cannot measure text, or another dpi.
        return artist.get_window_extent(RendererAgg(1, 1, self.figure.dpi))


class UncrowdedLocator(AutoLocator):
    """The usual ticks, thinned until their labels have room."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        ticks = np.asarray(super().__call__())
        if axis.axis_name == "x":
            texts = axis.get_major_formatter().format_ticks(ticks)
            label_ems = DIGIT_WIDTH * max(map(len, texts)) + 0.5
            axis_pixels = axis.axes.bbox.width
        else:
            label_ems = 1.3
            axis_pixels = axis.axes.bbox.height
        em_pixels = axis.majorTicks[0].label1.get_size() * axis.figure.dpi / POINTS_PER_INCH
        gap_pixels = axis_pixels * np.ptp(ticks[:2]) / np.ptp(axis.get_view_interval())
        if not gap_pixels > 0:
            return ticks
        step = int(label_ems * em_pixels / gap_pixels) + 1
        nearest_zero = np.abs(ticks).argmin()
        return ticks[nearest_zero % step :: step]


class RowLocator(Locator):
    """A tick for each row of a list, or for evenly spaced rows if their names would collide."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __call__(self) -> Any:
        axis: Any = self.axis
        name_pixels = axis.majorTicks[0].label1.get_size() * axis.figure.dpi / POINTS_PER_INCH
        row_pixels = axis.axes.bbox.height / np.ptp(axis.get_view_interval())
        rows = np.arange(self.count)
        if self.count <= ALWAYS_NAMED or not row_pixels > 0:
            return rows
        return rows[:: math.ceil(1.15 * name_pixels / row_pixels)]


def limit_ticks(ax: Axes, x: int | None = None, y: int | None = None, whole: bool = False) -> None:
    """Allow each axis at most so many gaps between ticks, unless the caller placed the ticks."""
    for axis, most in (ax.xaxis, x), (ax.yaxis, y):
        locator = axis.get_major_locator()
        if most and isinstance(locator, UncrowdedLocator):
            locator.set_params(nbins=most, integer=whole)


def _is_constrained(figure: Figure) -> bool:
    return isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine)


def root_of(part: Artist) -> Figure:
    """Return the whole Figure to which an Axes or a SubFigure belongs."""
    root = part.get_figure(root=True)
    assert isinstance(root, Figure)
    return root


def inches(figure: Figure | SubFigure) -> tuple[float, float]:
    return figure.bbox.width / figure.dpi, figure.bbox.height / figure.dpi


def scale_marks(artists: Iterable[Artist], font_size: float) -> None:
    """Make lines and marks follow the size of the text, within limits that keep them distinct."""
    factor = float(np.clip(font_size / FONT_SIZE, 0.5, 1.25))
    for artist in artists:
        if isinstance(artist, Line2D):
            artist.set_linewidth(factor * artist.get_linewidth())
            artist.set_markersize(factor * artist.get_markersize())
            artist.set_markeredgewidth(factor * artist.get_markeredgewidth())
        elif isinstance(artist, Collection):
            artist.set_linewidth(list(np.multiply(factor, artist.get_linewidth())))


def is_transparent(artist: Artist) -> bool:
    """Return whether the artist was given the colour "none", and so needs no line in a legend."""
    colours: list[Any] = ["black"]
    if isinstance(artist, Line2D):
        colours = [artist.get_color()]
    elif isinstance(artist, Collection | Patch):
        colours = [artist.get_facecolor(), artist.get_edgecolor()]
    return not any(to_rgba_array(colour)[:, 3].any() for colour in colours)


def titles(ax: Axes) -> dict[str, Text]:
    """Return the three titles that every Axes has, by their places: left, center and right."""
    texts = [child for child in ax.get_children() if isinstance(child, Text)]
    centre, left, right = texts[-3:]
    return {"left": left, "center": centre, "right": right}


def title_of(ax: Axes) -> Text:
    """Return the title that is in use, or else the one in the place that the style prefers."""
    places = titles(ax)
    preferred = places[matplotlib.rcParams["axes.titlelocation"]]
    return next((text for text in (preferred, *places.values()) if text.get_text()), preferred)


def wrap_title(ax: Axes) -> None:
    """Break a panel's title into lines that fit its share of the figure's width."""
    cell = ax.get_subplotspec()
    text = title_of(ax)
    title = text.get_text()
    if cell is None or "$" in title:  # mathtext cannot be broken
        return
    ratios = np.array(cell.get_gridspec().get_width_ratios())
    cell_inches = inches(ax.figure)[0] * ratios[cell.colspan].sum() / ratios.sum()
    panel_points = 0.8 * cell_inches * POINTS_PER_INCH  # the rest of the cell is for tick labels
    letters = int(panel_points / (LETTER_WIDTH * float(text.get_fontsize())))
    text.set_text(textwrap.fill(title, max(letters, 6), break_long_words=False))
