"""What each colour and mark means. The hues are from Okabe and Ito's and Paul Tol's palettes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:  # the explorer takes its colours from here, and loads no matplotlib
    from matplotlib.typing import ColorType

Look: TypeAlias = dict[str, Any]  # keyword arguments for `Axes.plot`

POSTERIOR = "#0072B2"  # and ridge, its mode
ML = "#D55E00"  # and the likelihood
PRIOR = "#009E73"  # and the bias that it brings
LASSO = "#882255"
DRAWS = "#56B4E9"  # whatever was drawn at random
NOISE = "#E69F00"  # and the variance that it brings
INK = "#222222"  # data, true values and text
GUIDE = "#777777"
CHAINS = ("#0B2545", "#7B6FD0", "#1F78B4", DRAWS)
SERIES = (  # for curves that are told apart by name; neighbours differ in hue and in lightness
    *(POSTERIOR, "#AA4499", "#117733", "#B8860B", "#332288", "#2A9D9A"),
    *("#CC3355", "#6B7A1E", "#7B6FD0", "#8C510A", "#444444", "#3399DD"),
)

ROLES = ("posterior", "ml", "prior", "lasso", "draws", "noise", "data", "truth")  # keys of colors=

FONT_SIZE = 14  # points, which can be read from the back of a lecture hall


@dataclass(frozen=True)
class Theme:
    """The colours for one background. Shapes repeat what they say, so figures also work in grey."""

    paper: ColorType = "white"
    ink: ColorType = INK
    posterior: ColorType = POSTERIOR
    ml: ColorType = ML
    prior: ColorType = PRIOR
    lasso: ColorType = LASSO
    draws: ColorType = DRAWS
    noise: ColorType = NOISE
    data: ColorType = INK
    truth: ColorType = INK
    guide: str = GUIDE
    faint: str = "#BBBBBB"
    chains: tuple[ColorType, ...] = CHAINS
    series: tuple[ColorType, ...] = SERIES

    def recoloured(self, colors: Mapping[str, ColorType]) -> Theme:
        """Return this theme with other colours for some of the `ROLES`."""
        changes: dict[str, Any] = dict(colors)
        if "draws" in colors:  # one colour for all draws, of whichever chain
            changes["chains"] = (colors["draws"],)
        return replace(self, **changes)

    def estimator(self, name: str) -> ColorType:
        return self.lasso if name == "lasso" else self.posterior

    def mark(self, marker: str, size: float, colour: ColorType, zorder: int) -> Look:
        """Return the look of a point, with a rim of the paper's colour to set it off from lines."""
        shape = {"ls": "", "marker": marker, "ms": size}
        rim = "none" if isinstance(colour, str) and colour == "none" else self.paper
        return shape | {"color": colour, "mec": rim, "zorder": zorder}

    def map_mark(self, estimator: str = "ridge") -> Look:
        return self.mark("o", 9, self.estimator(estimator), 8)

    @property
    def ml_mark(self) -> Look:
        return self.mark("D", 9, self.ml, 6)

    @property
    def pymc_mark(self) -> Look:
        return but(self.mark("o", 15, self.ink, 9), mfc="none", mec=self.ink, mew=1.4)

    @property
    def truth_mark(self) -> Look:
        return but(self.mark("*", 16, self.truth, 7), mew=0.6)

    @property
    def data_mark(self) -> Look:
        return self.mark("o", 7, self.data, 7)

    @property
    def ml_line(self) -> Look:
        return {"color": self.ml, "ls": "--", "lw": 2}

    @property
    def guide_line(self) -> Look:
        return {"color": self.faint, "lw": 0.9, "zorder": 0.5}


def but(look: Look, **changes: Any) -> Look:
    """Return a copy of a look with some of its entries changed.

    Parameters
    ----------
    look : dict
        Keyword arguments for ``Axes.plot``, such as ``ML_LINE``.
    **changes
        The entries to add or replace.

    Returns
    -------
    dict
        The new look.

    Examples
    --------
    >>> from bayes_linreg.plots import style
    >>> style.but(style.ML_LINE, lw=4)
    {'color': '#D55E00', 'ls': '--', 'lw': 4}
    """
    return look | changes


LIGHT = Theme()
DARK = Theme(
    paper="black",
    ink="#EEEEEE",
    posterior="#7CC4FF",
    ml="#FF8A3D",
    prior="#2FD3A0",
    lasso="#EE88BB",
    draws="#3D87B8",
    noise="#F0C040",
    data="#EEEEEE",
    truth="#EEEEEE",
    guide="#AAAAAA",
    faint="#666666",
    chains=("#DDEEFF", "#A79BF5", "#3D87B8", "#7CC4FF"),
    series=(
        *("#7CC4FF", "#EE88BB", "#66CC77", "#EEDD66", "#A79BF5", "#44DDCC"),
        *("#FF7777", "#BBDD55", "#DDAAFF", "#DDAA77", "#DDDDDD", "#4499EE"),
    ),
)

# The light theme, for those who draw figures of their own to match.
ESTIMATOR = {"ridge": POSTERIOR, "lasso": LASSO}
ML_MARK = LIGHT.ml_mark
MAP_MARK = {name: LIGHT.map_mark(name) for name in ESTIMATOR}
PYMC_MARK = LIGHT.pymc_mark
TRUTH_MARK = LIGHT.truth_mark
DATA_MARK = LIGHT.data_mark
ML_LINE = LIGHT.ml_line
GUIDE_LINE = LIGHT.guide_line

RC: dict[str, Any] = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "axes.titlesize": FONT_SIZE,
    "axes.labelcolor": INK,
    "axes.edgecolor": GUIDE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 5),
    "xtick.labelsize": 12,
    "ytick.labelsize": 12,
    "xtick.color": GUIDE,
    "ytick.color": GUIDE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 2.2,
    "legend.fontsize": 13,
    "legend.frameon": False,
    "legend.columnspacing": 1.5,
    "legend.handlelength": 1.7,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0,
}
