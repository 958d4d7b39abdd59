"""What each colour and mark means. The hues are from Okabe and Ito's and Paul Tol's palettes."""

from typing import Any

POSTERIOR = "#0072B2"  # and ridge, its mode
ML = "#D55E00"  # and the likelihood
PRIOR = "#009E73"  # and the bias that it brings
LASSO = "#882255"
DRAWS = "#56B4E9"  # whatever was drawn at random
NOISE = "#E69F00"  # and the variance that it brings
INK = "#222222"  # data, true values and text
GUIDE = "#777777"
CHAINS = ("#0B2545", "#7B6FD0", "#1F78B4", DRAWS)

ESTIMATOR = {"ridge": POSTERIOR, "lasso": LASSO}


def _mark(marker: str, size: float, colour: str, order: int) -> dict[str, Any]:
    return {
        "ls": "",
        "marker": marker,
        "ms": size,
        "color": colour,
        "mec": "white",
        "zorder": order,
    }


def but(look: dict[str, Any], **changes: Any) -> dict[str, Any]:
    return look | changes


# Shapes repeat what the colours say, so that the figures also work in grey.
ML_MARK = _mark("D", 9, ML, 6)
MAP_MARK = {name: _mark("o", 9, colour, 8) for name, colour in ESTIMATOR.items()}
PYMC_MARK = _mark("o", 15, INK, 9) | {"mfc": "none", "mec": INK, "mew": 1.4}
TRUTH_MARK: dict[str, Any] = _mark("*", 16, INK, 7) | {"mew": 0.6}
DATA_MARK = _mark("o", 7, INK, 7)
ML_LINE: dict[str, Any] = {"color": ML, "ls": "--", "lw": 2}
GUIDE_LINE: dict[str, Any] = {"color": "#BBBBBB", "lw": 0.9, "zorder": 0.5}

RC: dict[str, Any] = {
    "font.size": 14,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "axes.titlesize": 14,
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
