"""The page that every plot is drawn on: a title, panels, one legend and notes."""

import io
import logging
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from bayes_linreg.plots.labels import fonts, printable
from bayes_linreg.plots.style import RC

WIDTH, MARGIN = 11.0, 0.15  # inches


@contextmanager
def styled(base: str | dict[str, Any] = "default") -> Iterator[None]:
    """Our style on top of `base`, for the length of a call. Also a decorator."""
    style: list[Any] = [base, RC | {"font.family": fonts()}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        log = logging.getLogger("matplotlib.font_manager")  # complains of a fallback with no bold
        level = log.level
        log.setLevel(logging.ERROR)
        try:
            yield
        finally:
            log.setLevel(level)


class Slide(Figure):
    """A Figure that pyplot knows nothing of, so nothing shows it twice or keeps it alive."""

    # Ticks are made and glyphs looked up only when a figure is drawn, which may be much later.
    # The user's other settings, such as those for PDF and SVG, then stay in force.
    def draw(self, renderer: Any) -> None:
        with styled({}):
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with styled({}):
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Notebooks know how to show a plain Figure only once pyplot has drawn one."""
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()

    def panels(self, count: int, columns: int, **shared: Any) -> list[Axes]:
        """Axes in reading order, with no empty ones at the end."""
        grid = list(self.subplots(-(-count // columns), columns, squeeze=False, **shared).flat)
        for spare in grid[count:]:
            spare.remove()
        return grid[:count]

    def finish(self, title: str, subtitle: str = "", notes: Iterable[str] = ()) -> Figure:
        """Grow the page by a heading above, and below by a legend of all labels and the notes."""
        notes = list(dict.fromkeys(notes))
        if not printable("".join(text.get_text() for text in self.findobj(Text))):
            notes.append(
                "No font here has all the characters of the names, so [ ] gives their position. "
                "Installing Noto Sans CJK adds Chinese, Japanese and Korean."
            )
        width, height = self.get_size_inches()
        footer = "\n".join(textwrap.fill(note, int(width * 11.3)) for note in notes)
        above = [self.suptitle(title, size=18, weight="bold", ha="left")]
        above += [self.text(0, 0, subtitle, size=13, color="#555555")] if subtitle else []
        below = [self.text(0, 0, footer, size=11.5, color="#555555")] if footer else []
        legend = self._legend()

        def room(artists: list[Any]) -> list[float]:
            return [a.get_window_extent().height / self.dpi + 0.1 for a in artists if a]

        head, foot = [*room(above), 0.08], room([*below, legend])
        height += sum(head) + sum(foot) + 2 * MARGIN
        self.set_size_inches(width, height)
        for k, text in enumerate(above):
            text.set(position=(MARGIN / width, 1 - (MARGIN + sum(head[:k])) / height), va="top")
            text.set_in_layout(False)
        for text in below:
            text.set(position=(MARGIN / width, MARGIN / height), va="bottom")
        if legend:
            legend.set_bbox_to_anchor((0.5, (MARGIN + sum(foot[:-1])) / height))
        bottom, top = (MARGIN + sum(foot)) / height, 1 - (MARGIN + sum(head)) / height
        side = MARGIN / 2 / width
        rect = side, bottom, 1 - 2 * side, top - bottom
        self._lay_out(rect)
        for text in above:  # or a tight crop, as in a notebook, would cut the heading off
            text.set_in_layout(True)
        return self

    def _lay_out(self, rect: tuple[float, float, float, float]) -> None:
        # The layout misjudges the room around square panels, so they are squared after it.
        aspects = [ax.get_box_aspect() for ax in self.axes]
        for ax in self.axes:
            ax.set_box_aspect(None)
            ticks = ax.xaxis.get_major_formatter()
            ticks.format_ticks(list(ax.get_xticks()))
            if ticks.get_offset():  # such as 1e−9, which stands where the label would
                ax.xaxis.labelpad = 18
        ConstrainedLayoutEngine(rect=rect, w_pad=0.08, h_pad=0.06).execute(self)
        for ax, aspect in zip(self.axes, aspects, strict=True):
            ax.set_box_aspect(aspect)

    def _legend(self) -> Any:
        """Every label once, in as few rows as fit."""
        handles: dict[str, Any] = {}
        for ax in self.axes:
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
                handles.setdefault(label, handle)
        for rows in range(1, len(handles) + 1):
            columns = -(-len(handles) // rows)
            legend = self.legend(handles.values(), handles, ncols=columns, loc="lower center")
            if legend.get_window_extent().width < 0.98 * self.bbox.width:
                return legend
            legend.remove()
        return None


def slide(height: float, width: float = WIDTH) -> Slide:
    """An empty page with this many inches for the panels."""
    figure = Slide(figsize=(width, height))
    FigureCanvasAgg(figure)
    return figure
