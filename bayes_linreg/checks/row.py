"""One row of a check: what was compared, the error and its limit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Row:
    name: str
    status: str  # "pass", "fail" or "inconclusive"
    error: float
    limit: float
    unit: str
    compared: str
    note: str = ""

    @classmethod
    def judged(cls, name: str, error: float, limit: float, unit: str, compared: str) -> Row:
        """Passes only if the error is within the limit, which NaN is not."""
        status = "pass" if error <= limit else "fail"
        return cls(name, status, float(error), float(limit), unit, compared)

    def undecided(self, why: str) -> Row:
        return replace(self, status="inconclusive", note=why)


def verdict(rows: Iterable[Row]) -> str:
    return max((row.status for row in rows), key=["pass", "inconclusive", "fail"].index)
