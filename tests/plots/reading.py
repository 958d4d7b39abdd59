"""Read back what a figure shows."""

from itertools import combinations

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from scipy import stats

CHI2 = stats.chi2(2).ppf([0.5, 0.95])  # the values of `form` on the two outlines


def lines(where, label):
    """The points of each line or set of marks with this label, in a Figure or an Axes."""
    axes = where.axes if isinstance(where.axes, list) else [where]
    return [line.get_xydata() for ax in axes for line in ax.lines if line.get_label() == label]


def points(where, label):
    return np.vstack(lines(where, label))


def collections(ax, label):
    return [found for found in ax.collections if found.get_label() == label]


def band(ax, label, x):
    vertices = collections(ax, label)[0].get_paths()[0].vertices
    heights = vertices[vertices[:, 0] == x, 1]
    return heights.min(), heights.max()


def form(outline, centre, precision):
    return np.sum((outline - centre) @ precision * (outline - centre), axis=1)


def words(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def faults(figure):
    """Every text that leaves the page or lies on another, as the figure is really drawn."""
    drawn, renderer = [], FigureCanvasAgg(figure).get_renderer()
    draw_text = renderer.draw_text

    def record(*args, mtext=None, **options):
        draw_text(*args, mtext=mtext, **options)
        drawn.append(mtext)

    renderer.draw_text = record
    figure.draw(renderer)
    del renderer.draw_text
    # matplotlib passes no Text along with the lines of a longer one.
    texts = {*filter(None, drawn), *(t for t in figure.findobj(Text) if "\n" in t.get_text())}
    boxes = [(t.get_text(), Text.get_window_extent(t, renderer).padded(-1)) for t in texts]
    page = figure.bbox
    outside = [s for s, box in boxes if not (page.contains(*box.p0) and page.contains(*box.p1))]
    return outside + [(s, t) for (s, a), (t, b) in combinations(boxes, 2) if a.overlaps(b)]
