"""The commands that take data: `check`, `fit` and `explore`.

Each heavy library is imported only on the path that needs it.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayes_linreg.checks.report import Report
from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.examples import EXAMPLES, example
from bayes_linreg.display import paragraph, warning
from bayes_linreg.errors import InputError, unknown
from bayes_linreg.fitting.fit import fit
from bayes_linreg.reporting.folder import require_usable
from bayes_linreg.reporting.record import as_json, record

STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}

# The options that go to a function under their own names.
TABLE_OPTIONS = ("target", "formula", "decimal", "encoding", "sheet", "missing", "row_weights")
SCALE_OPTIONS = ("noise_sd", "prior_sd", "penalty")
FIT_OPTIONS = (*SCALE_OPTIONS, "prior", "prior_mean", "prior_cov", "select", "folds", "seed")
SAMPLER_OPTIONS = ("draws", "tune", "chains", "seed")


def fit_or_check(args: Namespace, command: str) -> int:
    """Run `fit` or `check`. `command` is the command line, for the record."""
    if args.folds is not None and args.select != "kfold":
        raise InputError("--folds applies only to --select kfold. Add that, or leave it out.")
    if args.out:
        require_usable(args.out)
    files = []
    with _progress() as tell:
        tell("Reading the data")
        data = _load(args)
        result = fit(data, **_given(args, FIT_OPTIONS))
        if args.command == "check":
            tell("Loading PyMC")
            from bayes_linreg.checks.check import check_fit

            result = check_fit(result, **_given(args, SAMPLER_OPTIONS), progress=tell)
        if args.out:
            tell("Drawing the figures")
            from bayes_linreg.reporting.files import write_files

            loading = _loading_code(args)
            if result.names != data.names:  # the fit left out constant columns
                loading = f"blr.fit({loading}, prior='weak').data"
            files = write_files(result, args.out, command, loading)

    if args.json:
        print(as_json(record(result, command) | {"files": files}))
    else:
        blocks = [repr(table) for table in result.tables()]
        if files:
            blocks.append(paragraph(f"Wrote to {args.out.absolute()}: {', '.join(files)}."))
        _print(result.warnings, result.data.notes, *blocks, paragraph(result.summary))
    if isinstance(result, Report):
        return STATUS[result.verdict]
    return 0


def explore(args: Namespace) -> int:
    """Write the interactive page."""
    from bayes_linreg.explorer.page import build

    data = _load(args)
    scales = {name: getattr(args, name) for name in SCALE_OPTIONS}
    page = build(data, args.scene, scales, f"data = {_loading_code(args)}")
    path = page.save(args.out / "explorer.html")
    _print(page.warnings, data.notes, f"Wrote {path.absolute()}. Open it in a browser.")
    return 0


def _given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return those of these options that have a value."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _is_example(args: Namespace) -> bool:
    return args.data in EXAMPLES and not Path(args.data).is_file()


def _table_arguments(args: Namespace) -> dict[str, Any]:
    """Return the arguments of `read_table` that differ from its defaults."""
    arguments = _given(args, TABLE_OPTIONS)
    if args.no_header:
        arguments["header"] = False
    if args.no_intercept:
        arguments["intercept"] = False
    return arguments


def _load(args: Namespace) -> Dataset:
    data = _load_example(args) if _is_example(args) else _load_file(args)
    if args.standardize:
        return data.standardized()
    return data


def _load_file(args: Namespace) -> Dataset:
    path = Path(args.data)
    if args.data.isidentifier() and not path.exists():
        raise unknown("file or example", args.data, list(EXAMPLES))
    from bayes_linreg.tables.read import read_table

    return read_table(path, **_table_arguments(args))


def _load_example(args: Namespace) -> Dataset:
    for_files = list(_given(args, TABLE_OPTIONS))
    if args.no_header:
        for_files.append("no_header")
    if for_files:
        raise InputError(
            f"--{for_files[0].replace('_', '-')} is for a file, and {args.data!r} is an example. "
            "Name a file, before the options."
        )
    data = example(args.data)
    if args.no_intercept and data.intercept:
        bare = Dataset(data.X, data.y, names=data.columns.labels)
        return bare._with(target=data.target, notes=data.notes)
    return data


def _loading_code(args: Namespace) -> str:
    """Write a Python expression that gives the same data as `_load`."""
    if _is_example(args):
        code = f"blr.example({args.data!r})"
        data = example(args.data)
        if args.no_intercept and data.intercept:
            code = f"blr.Dataset({code}.X, {code}.y, names={list(data.columns.labels)})"
    else:
        keywords = "".join(f", {name}={value!r}" for name, value in _table_arguments(args).items())
        code = f"blr.read_table({args.data!r}{keywords})"
    if args.standardize:
        code += ".standardized()"
    return code


def _print(warnings: Iterable[str], notes: Iterable[str], *blocks: str) -> None:
    """Print the warnings, the notes on the data, and then the rest."""
    texts = [*map(warning, warnings), "\n".join(map(paragraph, notes)), *blocks]
    print("\n\n".join(text for text in texts if text))


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """Give a function that shows the current stage on a terminal, and does nothing in a pipe."""
    if not (sys.stdout.isatty() and sys.stderr and sys.stderr.isatty()):
        yield lambda stage: None
        return
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        yield status.update
