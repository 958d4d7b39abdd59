"""A clear error when a library has dropped one of the undocumented parts that we use."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from types import ModuleType

# For each such library, the newest version that has been tested.
TESTED = {
    "arviz_plots": "1.3.2",
    "arviz_stats": "1.3.3",
    "bambi": "0.21.0",
    "formulaic": "1.2.2",
    "pymc": "6.5.1",
    "pytensor": "3.4.1",
}


class LibraryError(ImportError):
    """An installed library lacks a part that this package uses."""


@contextmanager
def naming_versions() -> Iterator[None]:
    """Turn a missing module, name or attribute of such a library into an error with its version.

    It also serves as a decorator. Any other error passes unchanged.
    """
    try:
        yield
    except LibraryError:
        raise
    except (ImportError, AttributeError) as error:
        library = _module_of(error).partition(".")[0]
        if library not in TESTED or not _was_raised_here(error):
            raise
        name = library.replace("_", "-")
        try:
            installed = version(name)
        except PackageNotFoundError:
            raise error from None
        raise LibraryError(
            f"bayes-linreg uses a part of {name} that version {installed} does not have ({error}). "
            f"Upgrade bayes-linreg, or run: pip install -U '{name}<={TESTED[library]}'",
            name=library,
        ) from error


def _module_of(error: ImportError | AttributeError) -> str:
    """The module that lacks something, or that defines the object which does."""
    if isinstance(error, ImportError):
        return error.name or ""
    if isinstance(error.obj, ModuleType):
        return error.obj.__name__
    owner = error.obj if isinstance(error.obj, type) else type(error.obj)
    return owner.__module__


def _was_raised_here(error: BaseException) -> bool:
    """Whether it was our code that asked for the part, and not a user's."""
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in TESTED:  # a library's own __getattr__ may have raised it
            return package == __package__
    return False
