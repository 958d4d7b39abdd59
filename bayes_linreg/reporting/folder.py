"""The output folder: a new result replaces the last one whole, and nothing else is touched."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from uuid import uuid4

from bayes_linreg.errors import InputError, listed

INDEX = "result.json"  # its "files" are the only ones that a later run may replace or remove
FIGURES = "fit", "forest", "posterior", "scales", "pair", "validation", "diagnostics"
OUR_NAMES = (*(f"{name}.png" for name in FIGURES), "draws.nc", "report.html", INDEX)


def require_usable(folder: Path) -> None:
    """Refuse now, before the long work, what `replacing` would refuse after it."""
    with _os_errors(folder):
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise InputError(f"--out cannot be {str(folder)!r}: {str(existing)!r} is a file.")
        with _scratch(existing):  # the only sure test of whether we may write here
            pass
        ours = _earlier_files(folder)
        foreign = [n for n in OUR_NAMES if os.path.lexists(folder / n) and n not in ours]
    if foreign:
        raise InputError(
            f"{str(folder)!r} holds {listed(foreign)}, which is not from an earlier run and could "
            "be overwritten. Move it, or choose another --out."
        )


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write in. Only if all goes well do its files move into place."""
    require_usable(folder)
    with _os_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _scratch(folder) as scratch:
            new = scratch / "new"
            old = scratch / "old"
            new.mkdir()
            old.mkdir()
            yield new
            moves = [(folder / name, old / name) for name in _earlier_files(folder)]
            moves += [(new / name, folder / name) for name in OUR_NAMES if (new / name).exists()]
            _move_all_or_none(moves)


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    """Move each source to its target. After any failure, even Ctrl-C, move them all back."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                os.rename(target, source)
        raise


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder.

    On Windows, `tempfile` would retry a refusal for hours, and would make the files private.
    """
    folder = parent / f".bayes-linreg-{uuid4().hex[:12]}"
    folder.mkdir()
    try:
        yield folder
    finally:
        rmtree(folder, ignore_errors=True)


def _earlier_files(folder: Path) -> list[str]:
    """Return the files that an earlier run listed as its own."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        index = json.loads((folder / INDEX).read_text(encoding="utf-8"))
        if "bayes-linreg" in index["versions"]:
            return [n for n in OUR_NAMES if n in index["files"] and (folder / n).is_file()]
    return []


@contextmanager
def _os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {str(folder)!r}: {error.strerror or error}. Choose another --out."
        ) from error
