"""The one error that bad input raises."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The error for bad input. Its message names the argument, row or column, and the remedy.

    It is a ``ValueError``, so code that catches those catches this too.

    Examples
    --------
    >>> import bayes_linreg as blr
    >>> try:
    ...     blr.example("lime")
    ... except blr.InputError as error:
    ...     print(error)
    Unknown example 'lime'. Did you mean 'line'? Choose from 'diabetes', 'line', ...
    """


@contextmanager
def repeating(warnings: Iterable[str]) -> Iterator[None]:
    """Add these warnings to any `InputError`, since what they warn of may be its real cause."""
    try:
        yield
    except InputError as error:
        unsaid = [f"Warning: {text}" for text in warnings if text not in str(error)]
        error.args = (" ".join([str(error), *unsaid]),)
        raise


def unknown(kind: str, given: object, known: Sequence[str]) -> InputError:
    """Make the error for a name that is not among `known`, which suggests the nearest one."""
    message = f"Unknown {kind} {given!r}."
    folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(str(given).casefold(), folded, n=1)
    if nearest:
        message += f" Did you mean {folded[nearest[0]]!r}?"
    return InputError(f"{message} Choose from {listed(known, most=40)}.")


def listed(names: Sequence[str], most: int = 12) -> str:
    """Quote names for a message, and cut the list short when there are many."""
    text = ", ".join(repr(name) for name in names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text
