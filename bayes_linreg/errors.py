"""The one error that bad input raises."""

from collections.abc import Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the argument, row or column, and the remedy."""


def unknown(kind: str, given: object, known: Sequence[str]) -> InputError:
    """The error for a name that is not among `known`: it lists them and suggests the nearest."""
    folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(str(given).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {given!r}.{hint} Choose from {listed(known, most=40)}.")


def listed(names: Sequence[str], most: int = 12) -> str:
    """Quoted names for a message, cut short when there are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name) for name in names[:most]) + more
