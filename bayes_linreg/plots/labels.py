"""Users' names and our numbers, as text that matplotlib prints as it stands."""

import logging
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
FALLBACKS = (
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
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in FALLBACKS if name in installed)]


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
    """Whether our fonts have every character."""
    faces = [font_manager.get_font(font_manager.findfont(name)) for name in fonts()]
    return all(any(face.get_char_index(ord(c)) for face in faces) for c in set(text) - {"\n"})


def plain(name: str, width: int = 24) -> str:
    """A name on one line, without its middle if it is long, and as mathtext only on request."""
    text = cell(name)
    if MATHTEXT.get() and is_math_text(text):
        return typeset(text)
    if cell_len(text) > width:
        half = (width - 1) // 2
        text = f"{set_cell_size(text, half)}…{set_cell_size(text[::-1], half)[::-1]}"
    return text.replace("$", r"\$")


def typeset(text: str) -> str:
    """The text, once it is known that matplotlib can read any mathtext in it."""
    try:
        if is_math_text(text):
            MathTextParser("path").parse(text)
    except ValueError as error:
        raise InputError(f"{text!r} is not mathtext. Write \\$ for a dollar sign.") from error
    return text


def labels(names: Sequence[str], index: Sequence[int], width: int = 24) -> list[str]:
    """Labels for names[index]. Any that could not be told apart also get their position."""
    texts = [plain(names[j], width) for j in index]
    uses = Counter(texts)
    return [
        text if uses[text] == 1 and printable(text) else f"{text} [{j}]"
        for text, j in zip(texts, index, strict=True)
    ]


def number(value: float) -> str:
    """Three figures, written out in full while that is short."""
    rounded = float(f"{value:.3g}") + 0.0
    text = f"{rounded:,.0f}" if 1e3 <= abs(rounded) < 1e6 else f"{rounded:g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")
