"""Run numpydoc's validation on every public name and documented member.

Usage: python -m docs.site.validate
"""

import inspect
import sys
from collections.abc import Iterator

from numpydoc.validate import validate

import bayes_linreg as blr
from docs.site.public import ENTRIES, is_property

WAIVED = {
    "GL01",  # a summary may begin on the line of the quotes
    "ES01",  # a summary may be enough
    "PR08",  # a description may begin with a symbol, such as σ
    "RT04",  # and so may that of what is returned
    "SA01",  # See Also is optional
    "SS05",  # it takes any first word that ends in s for a verb
}
NO_EXAMPLE = {"EX01"}
NO_PARAMETERS = {"PR01"}
# A summary may begin with a symbol, such as σ, and a property's is all that it needs.
OF_A_PROPERTY = {"RT01", "SS02"}


def targets() -> Iterator[tuple[str, set[str]]]:
    """Yield each name, with the further checks that do not apply to it."""
    for entry in ENTRIES:
        value = entry.value
        if entry.is_returned:
            yield entry.full_name, NO_PARAMETERS | NO_EXAMPLE
        elif inspect.isclass(value) and not is_constructed(value):
            yield entry.full_name, NO_PARAMETERS
        else:
            yield entry.full_name, set()
        for name, owner in entry.members.items():
            waived = NO_EXAMPLE | OF_A_PROPERTY if is_property(owner, name) else NO_EXAMPLE
            yield f"{owner.__module__}.{owner.__name__}.{name}", waived


def is_constructed(cls: type) -> bool:
    """Whether users call this class. A record's fields are its Attributes, not its Parameters."""
    return not issubclass(cls, tuple | Exception | blr.Fit | blr.Report | blr.Posterior)


def main() -> int:
    faults = [
        f"{name}: {code} {message}"
        for name, waived in dict(targets()).items()
        for code, message in validate(name)["errors"]
        if code not in WAIVED | waived
    ]
    print("\n".join(faults) or "Every public docstring is valid.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
