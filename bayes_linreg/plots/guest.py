"""Drawing in Axes that belong to the caller.

Limits, titles and axis labels that the caller has set are kept. Other limits only ever widen, so
that nothing is cut from this panel or from one that shares its axis.
"""

from collections.abc import Sequence
from weakref import WeakSet

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text

from bayes_linreg.plots.labels import fonts
from bayes_linreg.plots.layout import title_of, titles

Limits = tuple[float, float]

# matplotlib records only that limits were set, and not by whom. They are ours while one of these
# artists is in the Axes, which lasts until the caller clears it or sets limits.
_SIGNS_OF_OUR_LIMITS: dict[str, WeakSet[Artist]] = {"x": WeakSet(), "y": WeakSet()}


class GuestAxis:
    """The limits of one x or y axis of the caller's."""

    def __init__(self, ax: Axes, name: str) -> None:
        self.ax = ax
        self.name = name
        self.axis: Axis = getattr(ax, f"{name}axis")
        self.siblings: list[Axes] = getattr(ax, f"get_shared_{name}_axes")().get_siblings(ax)
        self.before: Limits = getattr(ax, f"get_{name}lim")()
        self.wanted: Limits | None = None

        signs = _SIGNS_OF_OUR_LIMITS[name]
        ours = any(child in signs for other in self.siblings for child in other.get_children())
        self.is_fixed = not ours and not getattr(ax, f"get_autoscale{name}_on")()
        self.is_in_use = any(other.has_data() for other in self.siblings)

    def show(self, needed: Sequence[Limits]) -> None:
        """Set limits that hold all that is needed and all that was there, unless they are fixed."""
        limits = self.before
        if not self.is_fixed:
            ends = np.ravel([*needed, self.before] if self.is_in_use else needed)
            if self.axis.get_scale() == "log" and ends.max() > 0:
                ends = np.where(ends > 0, ends, ends[ends > 0].min() / 10)
            limits = ends.min(), ends.max()
            was_inverted = self.before[0] > self.before[1]
            if was_inverted or needed[0][0] > needed[0][1]:
                limits = limits[::-1]
        getattr(self.ax, f"set_{self.name}lim")(limits)

    def finish(self, our_artists: set[Artist]) -> None:
        if self.is_fixed:
            self.show([])  # placing ticks may have moved the limits
        elif self.wanted:
            signs = _SIGNS_OF_OUR_LIMITS[self.name]
            signs.update(our_artists)
            self.ax.callbacks.connect(
                f"{self.name}lim_changed", lambda ax: signs.difference_update(ax.get_children())
            )


class Guest:
    """The caller's Axes, and what they held before the plot began."""

    def __init__(self, axes: Sequence[Axes]) -> None:
        self.axes = list(axes)
        self.artists = {artist for ax in axes for artist in ax.get_children()}
        self._limits = {(ax, name): GuestAxis(ax, name) for ax in axes for name in "xy"}
        self._taken: set[Text] = set()
        for ax in axes:
            self._taken.update(text for text in (ax.xaxis.label, ax.yaxis.label) if text.get_text())
            if any(text.get_text() for text in titles(ax).values()):
                self._taken.update(titles(ax).values())

    def set_limits(self, ax: Axes, name: str, limits: Limits) -> None:
        """Bring these limits into view on the "x" or "y" axis, as far as the caller allows."""
        axis = self._limits[ax, name]
        axis.wanted = limits
        sharing = [self._limits[other, name] for other in axis.siblings if other in self.axes]
        axis.show([other.wanted for other in (axis, *sharing) if other.wanted])

    def is_free(self, text: Text) -> bool:
        """Return whether the caller left this title or axis label empty."""
        return text not in self._taken

    def write(self, text: Text, words: str) -> None:
        """Fill in a title or axis label in the font that it has, unless the caller has done so."""
        if self.is_free(text):
            text.set_text(words)
            make_printable(text)

    def replace_title(self, ax: Axes, words: str) -> None:
        """Write a title that the caller asked for, in place of any other."""
        text = title_of(ax)
        self._taken.discard(text)
        self.write(text, words)

    def finish(self) -> None:
        # Fixed limits come first, since setting limits removes the signs from shared axes.
        for axis in sorted(self._limits.values(), key=lambda axis: not axis.is_fixed):
            axis.finish(set(axis.ax.get_children()) - self.artists)


def make_printable(text: Text) -> None:
    """Keep TeX from a text that was made before our settings applied, and add fallback fonts."""
    text.set(usetex=False, family=list(dict.fromkeys([*text.get_fontfamily(), *fonts()])))
