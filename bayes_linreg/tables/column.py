"""One column of cells, as numbers or as labels."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_linreg.data.limits import MAGNITUDE
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError

_CURRENCY = "R?[$€£¥₹]"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+−]?)(?:(?P<before>{_CURRENCY})\s?(?P<late>(?<![-+−].)[-−])?)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?\.?)(?P<power>[eE][-+]?[0-9]+)?"
    rf"(?:\s?(?P<after>%|{_CURRENCY}))?"
)
# For each decimal mark: digits, bare or grouped in threes by one other sign, then the decimals.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}'’ \xa0\u202f])[0-9]{{3}}(?:\1[0-9]{{3}})*)"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = {mark: str.maketrans(mark, ".", other + "'’ \xa0\u202f") for mark, other in (".,", ",.")}

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}[-/]\d\d|\d\d?/\d{4}|\d\d?:\d\d(:\d\d)?"
    rf"|\d\d?[-. ]+{_MONTH}([-., ]+\d{{2,4}})?|{_MONTH}[-. ]+\d{{1,4}}(, \d{{4}})?)([T ,].*)?",
    re.IGNORECASE,
)
MEASURE = re.compile(r"[-+−]?[0-9][0-9.,]*\s?([^\s0-9.,+-]\S{0,11})")  # 12 kg
# Meant as a number, in a form that is not read: (12), '12, USD 12, 1,23,456, 1D+02
FIGURE = re.compile(r"(['(][$€£]?|(USD|EUR|GBP|CHF|INR) ?)?-?\d[\d.,]*(D[-+]\d+)?\)?")


def readings(text: str) -> dict[str, float]:
    """The number that the text spells under each decimal mark: two for 1.234, none for a word."""
    if not (parts := _WRITTEN.fullmatch(text)):
        return {}
    sign = "-" if parts["sign"] in ("-", "−") or parts["late"] else ""
    return {
        mark: float(sign + parts["digits"].translate(_PLAIN[mark]) + (parts["power"] or ""))
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(parts["digits"])
    }


def unit(number: str) -> str:
    """The currency or percent sign of a written number, if it has one."""
    parts = _WRITTEN.fullmatch(number)
    return (parts["before"] or "") + (parts["after"] or "") if parts else ""


def is_number(text: str) -> bool:
    return bool(readings(text))


@dataclass(frozen=True)
class Codes:
    """What stands for a missing value, besides an empty cell. Words match in any letter case."""

    words: frozenset[str]
    numbers: frozenset[float] = frozenset()

    def __contains__(self, text: str) -> bool:
        values = readings(text).values() if self.numbers else ()
        return not text or text.casefold() in self.words or not self.numbers.isdisjoint(values)

    @classmethod
    def of(cls, missing: Any) -> Self:
        given = np.array([*missing] if isinstance(missing, set) else missing, object, ndmin=1)
        if not all(isinstance(code, str | Real) for code in given):
            raise InputError(f"missing takes a list of words and numbers, not {missing!r:.40}.")
        texts = [code.strip() for code in given if isinstance(code, str)]
        numbers = [float(code) for code in given if isinstance(code, Real)]
        numbers += [value for text in texts for value in readings(text).values()]
        return cls(frozenset(t.casefold() for t in texts if not is_number(t)), frozenset(numbers))


MISSING = Codes(frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "?"}))

MARKS = {".": "point", ",": "comma"}
TRUTH = {"false": 0.0, "true": 1.0}
# Numbers are codes, such as ticket numbers, if the words among them are both varied and common.
STRAY_WORDS, STRAY_SHARE = 10, 0.1


class Column:
    """Text is examined once for each different value, and `spread` gives each row its result."""

    def __init__(self, name: str, cells: pd.Series, missing_codes: Codes) -> None:
        self.name, self.cells, self.missing_codes = name, cells, missing_codes
        self.declared = isinstance(cells.dtype, pd.CategoricalDtype)
        self.stored = cells.dtype.kind in "biuf"

    @cached_property
    def _factorized(self) -> tuple[NDArray[np.intp], list[Any]]:
        try:
            codes, values = pd.factorize(self.cells)
        except TypeError:  # lists and the like
            codes, values = pd.factorize(self.cells.astype(str))
        return codes, [*values, ""]  # the code of a missing cell is −1

    def spread(self, per_value: list[Any], dtype: Any = None) -> NDArray[Any]:
        return np.array(per_value, dtype)[self._factorized[0]]

    @cached_property
    def texts(self) -> list[str]:
        return [label(value) for value in self._factorized[1]]

    @cached_property
    def _gaps(self) -> list[bool]:
        if self.declared and self.missing_codes == MISSING:  # a declared level NA is meant
            return [not text for text in self.texts]
        return [text in self.missing_codes for text in self.texts]

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        if not self.stored:
            return self.spread(self._gaps)
        coded = (self.cells.eq(code).fillna(False) for code in self.missing_codes.numbers)
        return np.array([self.cells.isna(), *coded], bool).any(axis=0)

    @cached_property
    def words(self) -> list[str]:
        """The different values that are present, as text."""
        return list({text: 0 for text, gap in zip(self.texts, self._gaps, strict=True) if not gap})

    @cached_property
    def logical(self) -> bool:
        return not self.stored and all(word.casefold() in TRUTH for word in self.words)

    @cached_property
    def _readings(self) -> list[dict[str, float]]:
        def read(value: Any, text: str, gap: bool) -> dict[str, float]:
            if gap:
                return {}
            if self.logical:
                return dict.fromkeys(MARKS, TRUTH[text.casefold()])
            if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
                return dict.fromkeys(MARKS, float(value))  # its text might be read two ways
            return readings(text)

        return [] if self.stored else list(map(read, self._factorized[1], self.texts, self._gaps))

    @property
    def all_numbers(self) -> bool:
        if self.stored or self.declared:
            return self.stored
        return all(ways or gap for ways, gap in zip(self._readings, self._gaps, strict=True))

    @cached_property
    def kind(self) -> Literal["empty", "number", "date", "text"]:
        """What the column is meant to hold. `numbers` finds the cells that do not comply."""
        if self.missing.all():
            return "empty"
        if self.stored or self.declared:
            return "number" if self.stored else "text"
        if self.cells.dtype.kind in "mM":
            return "date"
        numeric = [bool(ways) for ways in self._readings]
        spelt = {text for text, is_number in zip(self.texts, numeric, strict=True) if is_number}
        others = [word for word in self.words if word not in spelt]
        dates = sum(bool(DATE.fullmatch(word)) for word in others)
        if not spelt and 2 * dates > len(others):
            return "date"
        share = self.spread(numeric).sum() / (~self.missing).sum()
        if sum(word[0].isalpha() for word in others) > STRAY_WORDS and share < 1 - STRAY_SHARE:
            return "text"
        units = Counter(found[1] for word in others if (found := MEASURE.fullmatch(word)))
        measures = max(units.values(), default=0)
        figures = sum(bool(FIGURE.fullmatch(word) and not DATE.fullmatch(word)) for word in others)
        wordy = len(others) - dates - figures
        if share >= 0.5 or len(spelt) + figures >= wordy or measures > max(2, len(others) / 2):
            return "number"
        return "text"

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the column's own cells show, as 2,5 does and 2,500 does not."""
        shown = Counter(next(iter(ways)) for ways in self._readings if len(ways) == 1)
        return shown.most_common(1)[0][0] if shown else None

    @cached_property
    def ambiguous(self) -> str | None:
        """A cell, such as 1.234, whose value depends on the decimal mark."""
        pairs = [] if self.stored else zip(self.texts, self._readings, strict=True)
        return next((text for text, ways in pairs if len(set(ways.values())) > 1), None)

    @cached_property
    def units(self) -> list[str]:
        return [] if self.stored else list(dict.fromkeys(filter(None, map(unit, self.words))))

    def numbers(self, mark: str) -> Array:
        """Floats, with NaN where missing. Every cell must agree with the decimal mark."""
        if self.stored:
            values = np.where(self.missing, np.nan, self.cells.to_numpy(float, na_value=np.nan))
        else:
            values = self.spread([ways.get(mark, np.nan) for ways in self._readings])
            if (stray := np.isnan(values) & ~self.missing).any():
                raise self.refusal(stray, self._fault(label(self.cells.iloc[stray.argmax()]), mark))
        if self.units:
            # A bare 0.5 beside 45% could be either scale; a bare 12 beside $15 is a price.
            allowed = {self.units[0]} if "%" in self.units else {self.units[0], ""}
            odd = self.spread([unit(text) not in allowed for text in self.texts])
            if (odd := odd & ~self.missing & (values != 0)).any():
                raise self.refusal(odd, f"others are in {self.units[0]}. Use one unit.")
        if (huge := np.abs(values) > MAGNITUDE).any():
            raise self.refusal(huge, f"numbers must lie within ±{MAGNITUDE:g}. Correct it.")
        return values

    def require_one_spelling(self) -> None:
        """'North' beside 'north' is more often a slip than a level of its own."""
        seen: dict[str, str] = {}
        for word in self.words if self.kind == "text" and not self.declared else []:
            key = " ".join(normalize("NFKC", word).casefold().split()).rstrip(".")
            if (other := seen.setdefault(key, word)) != word:
                where = self.spread([text == word for text in self.texts])
                remedy = "Spell them alike, or keep them apart with C() in --formula."
                raise self.refusal(where, f"also {other!r}. {remedy}")

    def _fault(self, text: str, mark: str) -> str:
        """Why this cell is not read as a number, and the remedy."""
        if self.kind != "number":
            return "it must hold numbers. Code it so, or choose another column."
        if text == self.name:
            return "that repeats the header. Keep one header and one table."
        if readings(text):
            return f"others have a decimal {MARKS[mark]}. Use one mark."
        if text in MISSING:
            return "--missing replaces the usual codes. Add this one to it."
        remedy = "Correct the cell, name it in --missing, delete a row of units, totals or notes"
        if MEASURE.fullmatch(text):
            remedy = "Remove the text after the number"
        return f"a number is needed. {remedy}, or use --formula to omit it or make it a category."

    def refusal(self, where: NDArray[np.bool_], but: str) -> InputError:
        i = int(where.argmax())
        found = repr(text[:40]) if (text := label(self.cells.iloc[i])) else "no value"
        row = self.cells.index[i]
        return InputError(f"Column {self.name!r} has {found} in row {row}, but {but}")


def label(value: Any) -> str:
    """A cell as text, alike for 4, 4.0 and " 4"."""
    if isinstance(value, str):
        return normalize("NFC", value.strip())
    return "" if pd.isna(value) is True else str(value).removesuffix(".0")
