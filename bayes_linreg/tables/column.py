"""How people write numbers, dates and missing values, and what a column of such cells holds."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Integral, Real
from typing import Literal, NamedTuple, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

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
    """Read a number under each decimal mark that fits: both for 1.234, and none for a word."""
    parts = _WRITTEN.fullmatch(text)
    if not parts:
        return {}
    is_negative = parts["sign"] in ("-", "−") or parts["late"]
    sign = "-" if is_negative else ""
    power = parts["power"] or ""
    return {
        mark: float(sign + parts["digits"].translate(_PLAIN[mark]) + power)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(parts["digits"])
    }


def unit(number: str) -> str:
    """Return the currency or percent sign of a written number, if it has one."""
    parts = _WRITTEN.fullmatch(number)
    if not parts:
        return ""
    return (parts["before"] or "") + (parts["after"] or "")


def is_number(text: str) -> bool:
    return bool(readings(text))


@dataclass(frozen=True)
class Codes:
    """What stands for a missing value, besides an empty cell. Words match in any letter case."""

    words: frozenset[str]
    numbers: frozenset[float] = frozenset()

    def __contains__(self, text: str) -> bool:
        if not text or text.casefold() in self.words:
            return True
        return bool(self.numbers) and not self.numbers.isdisjoint(readings(text).values())

    @classmethod
    def of(cls, missing: object) -> Self:
        """Read the argument `missing`: one code, or several."""
        given = np.array(list(missing) if isinstance(missing, set) else missing, object, ndmin=1)
        if not all(isinstance(code, str | Real) for code in given):
            raise InputError(f"missing takes a list of words and numbers, not {missing!r:.40}.")
        texts = [code.strip() for code in given if isinstance(code, str)]
        numbers = [float(code) for code in given if isinstance(code, Real)]
        numbers += [value for text in texts for value in readings(text).values()]
        words = [text.casefold() for text in texts if not is_number(text)]
        return cls(frozenset(words), frozenset(numbers))


MISSING = Codes(frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "?"}))

MARKS = {".": "point", ",": "comma"}
TRUTH = {"false": 0.0, "true": 1.0}
# Numbers are codes, such as ticket numbers, if the words among them are both varied and common.
STRAY_WORDS = 10
STRAY_SHARE = 0.1


class _Distinct(NamedTuple):
    """The different values in a column. The last is "", for cells that hold nothing."""

    values: list[object]
    of_row: NDArray[np.intp]  # the place of each row's value


class Column:
    """One column of cells, as numbers or as labels.

    Text is examined once for each different value, and `by_row` gives each row its result.
    """

    def __init__(self, name: str, cells: pd.Series, missing_codes: Codes) -> None:
        self.name = name
        self.cells = cells
        self.missing_codes = missing_codes
        self.declared_category = isinstance(cells.dtype, pd.CategoricalDtype)
        self.stored_as_numbers = cells.dtype.kind in "biuf"

    @cached_property
    def _distinct(self) -> _Distinct:
        try:
            codes, values = pd.factorize(self.cells)
        except TypeError:  # lists and the like
            codes, values = pd.factorize(self.cells.astype(str))
        return _Distinct([*values, ""], codes)  # the code of a missing cell is −1

    def by_row(self, per_value: list, dtype: DTypeLike | None = None) -> NDArray:
        return np.array(per_value, dtype)[self._distinct.of_row]

    @cached_property
    def texts(self) -> list[str]:
        return [label(value) for value in self._distinct.values]

    @cached_property
    def _gaps(self) -> list[bool]:
        if self.declared_category and self.missing_codes == MISSING:  # a declared level NA is meant
            return [not text for text in self.texts]
        return [text in self.missing_codes for text in self.texts]

    @cached_property
    def missing(self) -> NDArray[np.bool_]:
        if not self.stored_as_numbers:
            return self.by_row(self._gaps)
        coded = (self.cells.eq(code).fillna(False) for code in self.missing_codes.numbers)
        return np.array([self.cells.isna(), *coded], bool).any(axis=0)

    @cached_property
    def words(self) -> list[str]:
        """The different values that are present, as text."""
        present = (text for text, gap in zip(self.texts, self._gaps, strict=True) if not gap)
        return list(dict.fromkeys(present))

    @cached_property
    def logical(self) -> bool:
        return not self.stored_as_numbers and all(word.casefold() in TRUTH for word in self.words)

    @cached_property
    def _readings(self) -> list[dict[str, float]]:
        """Each different value as a number, under each decimal mark that fits it."""
        if self.stored_as_numbers:
            return []

        def read(value: object, text: str, gap: bool) -> dict[str, float]:
            if gap:
                return {}
            if self.logical:
                return dict.fromkeys(MARKS, TRUTH[text.casefold()])
            if isinstance(value, Real | Decimal) and not isinstance(value, Integral):
                return dict.fromkeys(MARKS, float(value))  # its text might be read two ways
            return readings(text)

        return list(map(read, self._distinct.values, self.texts, self._gaps))

    @property
    def all_numbers(self) -> bool:
        if self.stored_as_numbers or self.declared_category:
            return self.stored_as_numbers
        return all(ways or gap for ways, gap in zip(self._readings, self._gaps, strict=True))

    @cached_property
    def kind(self) -> Literal["empty", "number", "date", "text"]:
        """What the column is meant to hold. `numbers` finds the cells that do not comply."""
        if self.missing.all():
            return "empty"
        if self.stored_as_numbers:
            return "number"
        if self.declared_category:
            return "text"
        if self.cells.dtype.kind in "mM":
            return "date"
        return self._kind_of_text()

    def _kind_of_text(self) -> Literal["number", "date", "text"]:
        is_numeric = [bool(ways) for ways in self._readings]
        numbers = set(compress(self.texts, is_numeric))
        others = [word for word in self.words if word not in numbers]
        n_dates = sum(bool(DATE.fullmatch(word)) for word in others)
        if not numbers and 2 * n_dates > len(others):
            return "date"

        numeric_share = self.by_row(is_numeric).sum() / (~self.missing).sum()
        n_alphabetic = sum(word[0].isalpha() for word in others)
        if n_alphabetic > STRAY_WORDS and numeric_share < 1 - STRAY_SHARE:
            return "text"
        if numeric_share >= 0.5:
            return "number"

        # Most rows cannot be read as numbers, but may be meant as such: (12), or 12 kg.
        n_figures = sum(
            bool(FIGURE.fullmatch(word) and not DATE.fullmatch(word)) for word in others
        )
        n_words = len(others) - n_dates - n_figures
        units = Counter(match[1] for match in map(MEASURE.fullmatch, others) if match)
        mostly_one_unit = max(units.values(), default=0) > max(2, len(others) / 2)
        if len(numbers) + n_figures >= n_words or mostly_one_unit:
            return "number"
        return "text"

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that the column's own cells show, as 2,5 does and 2,500 does not."""
        shown = Counter(next(iter(ways)) for ways in self._readings if len(ways) == 1)
        return max(shown, key=shown.__getitem__, default=None)

    @cached_property
    def ambiguous(self) -> str | None:
        """A cell, such as 1.234, whose value depends on the decimal mark."""
        if self.stored_as_numbers:
            return None
        pairs = zip(self.texts, self._readings, strict=True)
        return next((text for text, ways in pairs if len(set(ways.values())) > 1), None)

    @cached_property
    def units(self) -> list[str]:
        """The different currency or percent signs in the column."""
        if self.stored_as_numbers:
            return []
        return [sign for sign in dict.fromkeys(map(unit, self.words)) if sign]

    def numbers(self, mark: str) -> Array:
        """Return floats, with NaN where missing. Every cell must agree with the decimal mark."""
        if self.stored_as_numbers:
            values = np.where(self.missing, np.nan, self.cells.to_numpy(float, na_value=np.nan))
        else:
            values = self.by_row([ways.get(mark, np.nan) for ways in self._readings])
            unread = np.isnan(values) & ~self.missing
            if unread.any():
                text = label(self.cells.iloc[unread.argmax()])
                raise self.refusal(unread, self._fault(text, mark))
        if self.units:
            allowed = {self.units[0]}
            if "%" not in self.units:  # a bare 0.5 beside 45% could be on either scale
                allowed.add("")  # but a bare 12 beside $15 is a price
            in_other_unit = self.by_row([unit(text) not in allowed for text in self.texts])
            in_other_unit &= ~self.missing & (values != 0)
            if in_other_unit.any():
                raise self.refusal(in_other_unit, f"others are in {self.units[0]}. Use one unit.")
        huge = np.abs(values) > MAGNITUDE
        if huge.any():
            raise self.refusal(huge, f"numbers must lie within ±{MAGNITUDE:g}. Correct it.")
        return values

    def require_one_spelling(self) -> None:
        """Refuse 'North' beside 'north', which is more often a slip than a level of its own."""
        if self.kind != "text" or self.declared_category:
            return
        spellings: dict[str, str] = {}
        for word in self.words:
            key = " ".join(normalize("NFKC", word).casefold().split()).rstrip(".")
            first = spellings.setdefault(key, word)
            if first != word:
                where = self.by_row([text == word for text in self.texts])
                remedy = "Spell them alike, or keep them apart with C() in --formula."
                raise self.refusal(where, f"also {first!r}. {remedy}")

    def _fault(self, text: str, mark: str) -> str:
        """Say why this cell is not read as a number, and give the remedy."""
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
        """Make the error that quotes the first cell that `where` marks."""
        i = int(where.argmax())
        text = label(self.cells.iloc[i])
        found = repr(text[:40]) if text else "no value"
        row = self.cells.index[i]
        return InputError(f"Column {self.name!r} has {found} in row {row}, but {but}")


def label(value: object) -> str:
    """Write a cell as text, alike for 4, 4.0 and " 4"."""
    if isinstance(value, str):
        return normalize("NFC", value.strip())
    if pd.isna(value) is True:  # for a list, it gives an array
        return ""
    return str(value).removesuffix(".0")
