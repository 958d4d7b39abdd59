"""`check` and `fit`. Each heavy library is imported only on the path that needs it."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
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


def run(args: Namespace, command: str) -> int:
    if args.folds is not None and args.select != "kfold":
        raise InputError("--folds applies only to --select kfold. Add that, or leave it out.")
    if args.out:
        require_usable(args.out)
    settings = _picked(args, "noise_sd", "prior_sd", "penalty", "prior", "prior_mean", "prior_cov")
    settings |= _picked(args, "select", "folds", "seed")
    files = []
    with _progress() as tell:
        tell("Reading the data")
        data = load(args)
        result = fit(data, **settings)
        if args.command == "check":
            tell("Loading PyMC")
            from bayes_linreg.checks.check import check_fit

            sampler = _picked(args, "draws", "tune", "chains", "seed")
            result = check_fit(result, **sampler, progress=tell)
        if args.out:
            tell("Drawing the figures")
            from bayes_linreg.reporting.files import write_files

            files = write_files(result, args.out, command, _reading(args))

    if args.json:
        print(as_json(record(result, command) | {"files": files}))
    else:
        blocks = [*map(warning, result.warnings), "\n".join(map(paragraph, data.notes))]
        blocks += map(repr, result.tables())
        if files:
            blocks.append(paragraph(f"Wrote to {args.out.absolute()}: {', '.join(files)}."))
        print(*filter(None, blocks), paragraph(result.summary), sep="\n\n")
    return STATUS[result.verdict] if isinstance(result, Report) else 0


def _picked(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def table_options(args: Namespace) -> dict[str, Any]:
    """The options that go to `read_table` under their own names."""
    names = "target", "formula", "decimal", "encoding", "sheet", "missing", "row_weights"
    return _picked(args, *names)


def load(args: Namespace) -> Dataset:
    return _read(args).standardized() if args.standardize else _read(args)


def _read(args: Namespace) -> Dataset:
    options = table_options(args)
    path = Path(args.data)
    if args.data not in EXAMPLES or path.is_file():
        if args.data.isidentifier() and not path.exists():
            raise unknown("file or example", args.data, list(EXAMPLES))
        from bayes_linreg.tables.read import read_table

        return read_table(
            path, **options, header=not args.no_header, intercept=not args.no_intercept
        )
    if given := [*options, *(["no-header"] if args.no_header else [])]:
        raise InputError(
            f"--{given[0].replace('_', '-')} is for a file, and {args.data!r} is an example. "
            "Name a file, before the options."
        )
    data = example(args.data)
    if args.no_intercept and data.intercept:
        bare = Dataset(data.X, data.y, names=data.columns.labels)
        return bare._with(target=data.target, notes=data.notes)
    return data


def _reading(args: Namespace) -> str:
    """`load` as a line of Python, for the report."""
    if args.data in EXAMPLES and not Path(args.data).is_file():
        call = f"blr.example({args.data!r})"
        if args.no_intercept:
            call = f"blr.Dataset({call}.X, {call}.y)"
    else:
        options = table_options(args) | ({"header": False} if args.no_header else {})
        options |= {"intercept": False} if args.no_intercept else {}
        keywords = "".join(f", {name}={value!r}" for name, value in options.items())
        call = f"blr.read_table({args.data!r}{keywords})"
    return f"{call}.standardized()" if args.standardize else call


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A spinner with the current stage on a terminal, and nothing when piped."""
    if not (sys.stdout.isatty() and sys.stderr and sys.stderr.isatty()):
        yield lambda stage: None
        return
    from rich.console import Console

    with Console(stderr=True).status("") as status:
        yield status.update


def run_explore(args: Namespace) -> int:
    from bayes_linreg.explorer.page import build

    data = load(args)
    given = {name: getattr(args, name) for name in ("noise_sd", "prior_sd", "penalty")}
    page = build(data, args.scene, given, _source(args))
    path = page.save(args.out / "explorer.html")
    blocks = [*map(warning, page.warnings), "\n".join(map(paragraph, data.notes))]
    print(*filter(None, blocks), f"Wrote {path.absolute()}. Open it in a browser.", sep="\n\n")
    return 0


def _source(args: Namespace) -> str:
    """The Python that loads the same data."""
    if Path(args.data).is_file() or not args.data.isidentifier():
        options = table_options(args)
        if args.no_header:
            options["header"] = False
        if args.no_intercept:
            options["intercept"] = False
        keywords = "".join(f", {name}={value!r}" for name, value in options.items())
        lines = [f"data = blr.read_table({args.data!r}{keywords})"]
    else:
        lines = [f"data = blr.example({args.data!r})"]
        if args.no_intercept:
            lines.append("data = blr.Dataset(data.X, data.y, names=data.columns.labels)")
    if args.standardize:
        lines.append("data = data.standardized()")
    return "\n".join(lines)
