"""A heading, panels, a legend and notes, arranged again whenever the figure's size changes."""

import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator

from bayes_linreg.plots.labels import quiet_fonts
from bayes_linreg.plots.style import RC

WIDTH, MARGIN = 11.0, 0.15  # inches


class Slide(Figure):
    """A Figure that pyplot knows nothing of, so nothing shows it twice or keeps it alive."""

    def draw(self, renderer: Any) -> None:
        with quiet_fonts():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with quiet_fonts():
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Notebooks know how to show a plain Figure only once pyplot has drawn one."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


class Uncrowded(AutoLocator):
    """The usual ticks, thinned until their labels have room."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        ticks, box = np.asarray(super().__call__()), axis.axes.bbox
        length, ems = box.height, 1.3
        if axis.axis_name == "x":
            longest = max(map(len, axis.get_major_formatter().format_ticks(ticks)))
            length, ems = box.width, 0.62 * longest + 0.5
        needed = ems * axis.majorTicks[0].label1.get_size() * axis.figure.dpi / 72
        gap = length * np.ptp(ticks[:2]) / np.ptp(axis.get_view_interval())
        every = int(needed / gap) + 1 if gap > 0 else 1
        return ticks[np.abs(ticks).argmin() % every :: every]


class Frame:
    """A Figure or SubFigure in three rows: the heading, the panels, and the legend and notes."""

    def __init__(self, figure: Any, height: float) -> None:
        self.figure, self.height = figure, height
        self.rows = figure.add_gridspec(3, hspace=0)
        self.above: list[Text] = []
        self.below: list[Text] = []
        self.entries: dict[str, Any] = {}
        self.legend: Any = None
        self.scale, self.size = 1.0, np.zeros(2)
        # A legend made after a resize must look as it would have under the style of the call.
        self.rc = dict(matplotlib.rcParams.find_all(r"^(font|text|legend)\.|^axes.facecolor"))

    def write(self, title: str, subtitle: str, notes: str) -> None:
        font, left = self.rc["font.size"], {"x": 0, "y": 1, "ha": "left", "va": "top", "wrap": True}
        if title:
            self.above.append(self.figure.suptitle(title, **left))
        for texts, text, size in (self.above, subtitle, 0.93), (self.below, notes, 0.82):
            if text:
                texts.append(self.figure.text(s=text, size=size * font, alpha=0.77, **left))

    @property
    def resized(self) -> bool:
        return not np.allclose(self.figure.bbox.size / self.figure.dpi, self.size, rtol=0.002)

    def arrange(self) -> float:
        """Fit the text to the present size, and return the inches that are not for panels."""
        width, height = size = self.figure.bbox.size / self.figure.dpi
        if self.resized:
            self.size = size
            if self.rc["font.size"] == RC["font.size"]:  # a size that the caller chose is kept
                self._zoom(min(1, width / WIDTH, height / self.height) ** 0.7 / self.scale)
            for ax in self.figure.axes:
                wrap_title(ax, width)
            self._flow_legend()
        margin, gap = MARGIN * self.scale, 0.1 * self.scale**2
        head = foot = margin * self.scale

        def inches(artist: Any) -> float:
            return self._extent(artist).height / self.figure.dpi + gap

        for text in self.above:
            left = text.get_horizontalalignment() == "left"  # a title of the caller's is centred
            text.set_position((margin / width if left else 0.5, 1 - head / height))
            head += inches(text)
        head += gap / 2
        for text in self.below:
            text.set(position=(margin / width, foot / height), va="bottom")
            foot += inches(text)
        if self.legend in self.figure.legends:
            self.legend.set_bbox_to_anchor((0.5, foot / height), self.figure.transSubfigure)
            foot += inches(self.legend) - gap / 3
        self.rows.set_height_ratios([head, max(height - head - foot, height / 4), foot])
        return head + foot

    def _extent(self, artist: Any) -> Any:
        """Text would otherwise be measured by its last renderer, whose dpi may be another."""
        return artist.get_window_extent(RendererAgg(1, 1, self.figure.dpi))

    def _zoom(self, factor: float) -> None:
        self.scale *= factor
        artists = self.figure.findobj()
        for axis in (axis for ax in self.figure.axes for axis in (ax.xaxis, ax.yaxis)):
            axis.labelpad *= factor
            for tick in *axis.majorTicks, *axis.minorTicks:  # with those not in use just now
                artists += tick.findobj()
        rescale(artists, factor, factor)

    def _draw_legend(self, renderer: Any) -> None:
        self.legend.draw(renderer)

    def _flow_legend(self) -> None:
        """Every label once, in as few rows as fit."""
        if self.legend and self.legend not in self.figure.legends:
            return  # the caller removed it
        with matplotlib.rc_context(self.rc):
            size = float(Text(size=self.rc["legend.fontsize"]).get_fontsize()) * self.scale
            for rows in range(1, len(self.entries) + 1):
                options = {"ncols": -(-len(self.entries) // rows), "loc": "lower center"}
                entries = self.entries.values(), self.entries
                old, self.legend = (
                    self.legend,
                    self.figure.legend(*entries, fontsize=size, **options),
                )
                if old:
                    old.remove()
                    old.draw = self._draw_legend  # a draw in progress still lists the old one
                if self._extent(self.legend).width < 0.98 * self.figure.bbox.width:
                    return


class Layout(ConstrainedLayoutEngine):
    """Constrained layout, after each frame has been fitted to the figure's size."""

    def __init__(self, earlier: Any) -> None:
        self.theirs = type(earlier) is ConstrainedLayoutEngine or getattr(earlier, "theirs", False)
        super().__init__(**earlier.get() if self.theirs else {})
        self.frames: list[Frame] = getattr(earlier, "frames", [])

    def execute(self, fig: Figure) -> None:
        self.frames = [frame for frame in self.frames if set(frame.figure.axes) & set(fig.axes)]
        # The layout misjudges the room around square panels, so they are squared after it.
        aspects = {ax: ax.get_box_aspect() for frame in self.frames for ax in frame.figure.axes}
        for ax in aspects:
            ax.set_box_aspect(None)
        with quiet_fonts():
            for _ in range(2):  # the layout may itself change a SubFigure's size
                for frame in self.frames:
                    frame.arrange()
                if not self.theirs:
                    scale = min((frame.scale for frame in self.frames), default=1.0) ** 1.5
                    self.set(w_pad=0.11 * scale, h_pad=0.06 * scale)
                super().execute(fig)
                if not any(frame.resized for frame in self.frames):
                    break
        for ax, aspect in aspects.items():
            ax.set_box_aspect(aspect)


def rescale(artists: Iterable[Any], marks: float, text: float = 1.0) -> None:
    """Multiply the sizes of lines and marks, and of text."""
    for artist in set(artists):
        if isinstance(artist, Text):
            artist.set_fontsize(float(artist.get_fontsize()) * text)
        elif isinstance(artist, Line2D):
            artist.set(
                lw=artist.get_linewidth() * marks,
                ms=artist.get_markersize() * marks,
                mew=artist.get_markeredgewidth() * marks,
            )
        elif isinstance(artist, Collection):
            artist.set_linewidth(list(np.multiply(artist.get_linewidth(), marks)))


def wrap_title(ax: Axes, inches: float) -> None:
    """Break a panel's title to fit its share of a figure so wide."""
    cell, title = ax.get_subplotspec(), ax.get_title()
    if cell and "$" not in title:
        ratios = np.array(cell.get_gridspec().get_width_ratios())
        share = ratios[cell.colspan].sum() / ratios.sum()
        letters = int(0.8 * share * inches * 72 / (0.56 * float(ax.title.get_fontsize())))
        ax.title.set_text(textwrap.fill(title, max(letters, 6), break_long_words=False))


def legend_entries(axes: Sequence[Axes]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    return entries
