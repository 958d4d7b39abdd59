"""Users' names and our numbers, as text that matplotlib prints as it stands."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from matplotlib import font_manager
from matplotlib.cbook import is_math_text
from matplotlib.mathtext import MathTextParser
from rich.cells import cell_len, set_cell_size

from bayes_linreg.display import cell
from bayes_linreg.errors import InputError

MATHTEXT = ContextVar("mathtext", default=False)  # whether the plot being drawn typesets names

# matplotlib's own font has no Chinese, Japanese or Korean. Systems bring one of these.
FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
)


@cache
def fonts() -> list[str]:
    """Return the installed fonts to try for each character, in order."""
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in FALLBACK_FONTS if name in installed)]


@contextmanager
def quiet_fonts() -> Iterator[None]:
    """A figure has a note on missing glyphs, so matplotlib need not warn of each one."""
    log = logging.getLogger("matplotlib.font_manager")  # complains of a fallback with no bold
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            yield
    finally:
        log.setLevel(level)


def printable(text: str) -> bool:
    """Return whether our fonts have every character of the text."""
    faces = [font_manager.get_font(font_manager.findfont(name)) for name in fonts()]
    codes = {ord(character) for character in text if character != "\n"}
    return all(any(face.get_char_index(code) for face in faces) for code in codes)


def plain(name: str, width: int = 24) -> str:
    """Put a name on one line, without its middle if it is long. It is mathtext only on request."""
    text = cell(name)
    if MATHTEXT.get() and is_math_text(text):
        return typeset(text)
    if cell_len(text) > width:
        half = (width - 1) // 2
        start = set_cell_size(text, half)
        end = set_cell_size(text[::-1], half)[::-1]
        text = f"{start}…{end}"
    return text.replace("$", r"\$")


def typeset(text: str) -> str:
    """Return the text, after checking that matplotlib can read any mathtext in it."""
    try:
        if is_math_text(text):
            MathTextParser("path").parse(text)
    except ValueError as error:
        raise InputError(f"{text!r} is not mathtext. Write \\$ for a dollar sign.") from error
    return text


def labels(names: Sequence[str], index: Sequence[int], width: int = 24) -> list[str]:
    """Return labels for names[index]. Any that could not be told apart also get their position."""
    texts = [plain(names[j], width) for j in index]
    uses = Counter(texts)
    for k, j in enumerate(index):
        if uses[texts[k]] > 1 or not printable(texts[k]):
            texts[k] += f" [{j}]"
    return texts


def number(value: float) -> str:
    """Write a number to three significant figures, with no exponent while that is short."""
    rounded = float(f"{value:.3g}") + 0.0  # adding 0 turns −0 into 0
    if 1e3 <= abs(rounded) < 1e6:
        text = f"{rounded:,.0f}"
    else:
        text = re.sub(r"e\+?(-?)0?", r"e\1", f"{rounded:g}")  # 1e+06 becomes 1e6
    return text.replace("-", "−")
