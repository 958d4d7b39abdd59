"""The command's options, and how their values are read."""

from __future__ import annotations

import ast
import os
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from bayes_linreg.cli import grade
from bayes_linreg.errors import InputError, unknown

if TYPE_CHECKING:
    from bayes_linreg.priors import ScalePrior

STATUS = "Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive."


class Parser(ArgumentParser):
    """A parser that raises InputError, and takes no abbreviations."""

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could be broken by tomorrow's new option.
        super().__init__(allow_abbrev=False, **settings)

    def parse_args(self, *given: Any, **named: Any) -> Any:
        args = super().parse_args(*given, **named)
        codes = vars(args).get("missing") or []
        # --missing takes every word that follows it, and so may have taken the file.
        files = [code for code in codes[1:] if os.path.isfile(code)]
        if files and args.data == "diabetes":
            args.data = files[-1]
            codes.remove(args.data)
        return args

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def parser() -> Parser:
    top = Parser(
        prog="bayes-linreg",
        description="Show, and check, that ridge regression is the MAP of a Bayesian linear model.",
        epilog=STATUS,
    )
    top.add_argument("--version", action="version", version=version("bayes-linreg"))
    names = "{check,fit,explore,grade}"
    commands = top.add_subparsers(dest="command", required=True, metavar=names)

    about = "Run PyMC's find_MAP and NUTS, and check them against the closed forms."
    check = commands.add_parser("check", help=about, description=about, epilog=STATUS)
    _add_shared(check)
    add = check.add_argument_group("the sampler").add_argument
    add("--draws", type=int, default=1000, metavar="N", help="for each chain (default: 1000)")
    add("--tune", type=int, default=200, metavar="N", help="steps before those (default: 200)")
    add("--chains", type=int, default=4, metavar="N", help="(default: 4)")

    about = "Give ML, ridge and the exact posterior at once, without PyMC."
    _add_shared(commands.add_parser("fit", help=about, description=about))

    about = "Write explorer.html, a page on which to move σ and s and drag the data."
    _add_explore(commands.add_parser("explore", help=about, description=about))

    about = "Check the formulas in Python files."
    grade.add_arguments(commands.add_parser("grade", help=about, description=grade.DESCRIPTION))
    return top


def _add_data(command: ArgumentParser) -> None:
    """Add the options that say which data to load."""
    command.add_argument(
        "data",
        nargs="?",
        default="diabetes",
        metavar="DATA",
        help="a CSV, TSV, text or xlsx file, or an example: diabetes (the default), line, "
        "collinear, polynomial or wide",
    )
    add = command.add_argument_group("the table").add_argument
    add("--target", metavar="NAME", help="the column to explain; the others are the predictors")
    add("--formula", help='choose and transform columns, as in "y ~ a + log(b) + C(c)"')
    add("--decimal", metavar="MARK", help="the decimal mark, . or ,")
    add("--no-header", action="store_true", help="the first row holds values, not names")
    add("--encoding", metavar="NAME", help="of a text file, such as cp1252 (default: UTF-8)")
    add("--sheet", metavar="NAME", help="of a workbook")
    add(
        "--missing",
        action="extend",
        nargs="+",
        metavar="CODE",
        help="what stands for a missing value, such as -200 NA, in place of the usual codes",
    )
    add("--row-weights", metavar="NAME", help="a column of weights v: a row's variance is σ²/v")
    add("--standardize", action="store_true", help="scale each column to sd 1")
    add("--no-intercept", action="store_true", help="leave out the unpenalised intercept")


def _add_shared(command: ArgumentParser) -> None:
    """Add the options that `fit` and `check` have in common."""
    _add_data(command)
    model = command.add_argument_group(
        "the model",
        "Of three plain numbers σ, s and λ, any two fix the third. What is left free maximises "
        'the evidence, or is a made-up example\'s own value. A list, as in "[10, 2]", has an '
        "entry for each weight.",
    )
    add = model.add_argument
    add_value = partial(add, type=prior_value, metavar="VALUE")
    add_value("--noise-sd", help='σ, the sd of the noise, or its prior, as in "HalfNormal(2)"')
    add_value("--prior-sd", help="s, the prior sd of each weight; a list; or a prior for s")
    add_value("--penalty", help="λ = σ²/s²; a list; or a matrix")
    add_value("--prior-mean", help="a number or a list (default: 0)")
    add_value("--prior-cov", help='a covariance matrix, as in "[[4, 1], [1, 2]]"')
    add("--select", choices=["loo", "kfold", "holdout", "gcv", "evidence"], help="how to choose λ")
    add("--folds", type=int, metavar="K", help="for --select kfold (default: 5)")
    add(
        "--prior",
        choices=["normal", "laplace", "weak"],
        default="normal",
        help="normal gives ridge (the default), and laplace the lasso; weak is a broad prior on "
        "the weights and σ that does not depend on the units",
    )

    add = command.add_argument_group("the output").add_argument
    add("--seed", type=int, default=0, metavar="N", help="for folds and draws (default: 0)")
    add("--out", type=_folder, metavar="DIR", help="write report.html, figures, JSON and any draws")
    add("--json", action="store_true", help="print one JSON object instead of tables")


def _add_explore(command: ArgumentParser) -> None:
    _add_data(command)
    add = command.add_argument_group("where the page starts").add_argument
    add("--noise-sd", type=float, metavar="SD", help="σ (default: as in fit)")
    add("--prior-sd", type=float, metavar="SD", help="s (default: as in fit)")
    add("--penalty", type=float, metavar="VALUE", help="λ = σ²/s², in place of one of those")
    add(
        "--scene",
        default="data",
        metavar="NAME",
        help="data (the default), shrinkage, lock, arrival, overfitting, collinear or bumps",
    )
    add = command.add_argument_group("the output").add_argument
    add("--out", type=_folder, default=Path(), metavar="DIR", help="(default: the current folder)")


def _folder(text: str) -> Path:
    if not text:  # as an unset shell variable gives; Path would take it for "."
        raise ArgumentTypeError("name a folder")
    return Path(text)


def prior_value(text: str) -> float | list | dict | ScalePrior:
    """Read a value such as 2, [10, 2], {"age": 0.5} or HalfNormal(2). Nothing is evaluated."""
    with suppress(ValueError):
        return float(text)
    try:
        node = ast.parse(text.strip(), mode="eval").body
        if isinstance(node, ast.Call):
            return _distribution(node)
        if isinstance(node, ast.List | ast.Dict):
            return _literal(node)
    except InputError as error:
        raise ArgumentTypeError(str(error).rstrip(".")) from None
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError):
        pass
    raise ArgumentTypeError(
        f'cannot read {text!r:.60}. Give a number such as 2.5, a list such as "[10, 2]", or a '
        'distribution such as "HalfNormal(2)"'
    )


def _distribution(call: ast.Call) -> ScalePrior:
    from bayes_linreg.priors import ScalePrior  # slow to load, and --help does without it

    families = {family.__name__: family for family in ScalePrior.__subclasses__()}
    name = ast.unparse(call.func).removeprefix("priors.").removeprefix("pm.")
    if name not in families:
        raise unknown("distribution", name[:60], list(families))
    arguments = list(map(_literal, call.args))
    keywords = {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
    try:
        return families[name](*arguments, **keywords)
    except TypeError as error:
        raise InputError(str(error).replace(".__init__", "")) from None


def _literal(node: Any) -> Any:
    """Read a literal, a fraction such as 1/54, or a bare word, since a shell strips quotes."""
    if isinstance(node, ast.List):
        return list(map(_literal, node.elts))
    if isinstance(node, ast.Dict):
        return dict(zip(map(_literal, node.keys), map(_literal, node.values), strict=True))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _literal(node.left) / _literal(node.right)
    if isinstance(node, ast.Name):
        return float("inf") if node.id == "inf" else node.id
    return ast.literal_eval(node)
