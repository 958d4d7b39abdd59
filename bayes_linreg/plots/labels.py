"""Users' names and our numbers, as text that matplotlib prints as it stands."""

import logging
import re
import warnings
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
GAP = "…"
BASELINE = re.compile(r" vs [^\]]*(?=\])")  # as in the column species[Gentoo vs Adelie]
LEVEL = re.compile(r"[^:\[]+\[([^\]]+) vs [^\]]*\]")  # the whole of that, and Gentoo within it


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
    return labels([name], [0], width)[0]


def typeset(text: str) -> str:
    """Return the text, after checking that matplotlib can read any mathtext in it."""
    try:
        if is_math_text(text):
            MathTextParser("path").parse(text)
    except ValueError as error:
        raise InputError(f"{text!r} is not mathtext. Write \\$ for a dollar sign.") from error
    return text


def labels(names: Sequence[str], index: Sequence[int], width: int = 24) -> list[str]:
    """Return a label for each of names[index], which fits no other of the names.

    A long name loses the baseline of any category, and an interaction of categories then keeps only
    their levels. After that it loses as much else as it must. One that cannot be told apart or
    printed also gets its position.
    """
    lines = [cell(name) for name in names]
    briefs = [BASELINE.sub("", line) for line in lines]
    levels = [LEVEL.sub(r"\1", line) if len(LEVEL.findall(line)) > 1 else line for line in lines]
    texts = []
    for j in index:
        if MATHTEXT.get() and is_math_text(lines[j]):
            texts.append(typeset(lines[j]))
            continue
        forms = lines
        for shorter in briefs, levels:
            is_shorter = len(shorter[j]) < len(forms[j])
            if cell_len(forms[j]) > width and is_shorter and shorter.count(shorter[j]) == 1:
                forms = shorter
        others = forms[:j] + forms[j + 1 :]
        choices = _shortenings(forms[j], width)
        distinct = next((parts for parts in choices if not _fits_any(parts, others)), None)
        text = GAP.join(distinct or choices[0]).replace("$", r"\$")
        if len(names) > 1 and not (distinct and printable(text)):
            text += f" [{j}]"
        texts.append(text)
    return texts


def _shortenings(name: str, width: int) -> list[list[str]]:
    """Return ways to fit a name in the width, best first. Each lists the parts between gaps."""
    if cell_len(name) <= width:
        return [[name]]
    half = (width - 1) // 2
    choices = [
        [_start(name, half), _end(name, half)],
        [_start(name, width - 1), ""],
        ["", _end(name, width - 1)],
    ]
    words = [match.start() for match in re.finditer(r"(?<=[\W_])\w", name)]
    end = _end(name, width // 3 + 1)
    for start in *words, *range(1, len(name), max(1, half // 2)):
        if cell_len(name[start:]) >= width - 2:
            choices.append(["", _start(name[start:], width - 2 - cell_len(end)), end])
            choices.append(["", _start(name[start:], width - 2), ""])
    return choices


def _start(name: str, width: int) -> str:
    """Return the start of a name, to the end of a word if that keeps over half of the width."""
    start = set_cell_size(name, width).rstrip()
    whole_words = re.sub(r"[^\W_]+$", "", start)
    cuts_a_word = name[len(start) : len(start) + 1].isalnum()
    return whole_words if cuts_a_word and cell_len(whole_words) > width / 2 else start


def _end(name: str, width: int) -> str:
    return _start(name[::-1], width)[::-1]


def _fits_any(parts: list[str], names: list[str]) -> bool:
    """Return whether these parts, with gaps between them, could stand for one of the names."""
    pattern = re.compile(".*".join(map(re.escape, parts)))
    return any(map(pattern.fullmatch, names))


def percent(probability: float) -> str:
    """Write a probability as a percentage to three figures, or more if it would round to 100%."""
    text = f"{100 * probability:.3g}"
    if float(text) == 100:
        text = f"{100 * probability:.12g}"
    return f"{text}%"


def number(value: float) -> str:
    """Write a number to three significant figures, with no exponent while that is short."""
    rounded = float(f"{value:.3g}") + 0.0  # adding 0 turns −0 into 0
    if 1e3 <= abs(rounded) < 1e6:
        text = f"{rounded:,.0f}"
    else:
        text = re.sub(r"e\+?(-?)0?", r"e\1", f"{rounded:g}")  # 1e+06 becomes 1e6
    return text.replace("-", "−")
