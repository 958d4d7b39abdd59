"""Parse a formula, and check its size and that it treats each row on its own."""

import math
import re
import warnings
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.stateful_transforms import stateful_eval

from bayes_linreg.data.dataset import Dataset
from bayes_linreg.data.factor import norms
from bayes_linreg.data.validation import Array
from bayes_linreg.errors import InputError, listed, unknown
from bayes_linreg.tables import design
from bayes_linreg.tables.layout import tidy
from bayes_linreg.tables.selection import Selection, Values, reasons_to_omit

TERMS = 10_000
TRIAL_ROWS = 20
BASES = "poly", "bs", "cc", "cr", "cs", "hashed"
FUNCTIONS = TRANSFORMS | {"exp10": lambda x: 10.0**x}  # formulaic 1.2 computes x¹⁰
_POWER = "For a power, write I(x**2)."
ALIAS = re.compile(r"_(column|category)(\d+)_")
_PIECE = re.compile(
    r"""(?P<string>"[^"]*"|'[^']*')|`(?P<quoted>[^`]*)`"""
    r"|(?<![\w.])(?P<bare>[^\W\d][\w.]*+)(?P<call>\s*(\(|=(?!=)))?"
)


class Aliases:
    """So that no name is evaluated, column 3 is called _column3_, and _category3_ inside C()."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.of = {name: f"_column{j}_" for j, name in enumerate(names)}

    def hide(self, formula: str) -> str:
        def swap(piece: re.Match[str]) -> str:
            if piece["string"]:
                return piece[0]
            name = piece["bare"] or tidy(piece["quoted"])
            if name in self.of and not piece["call"]:
                return self.of[name]
            root, dot, rest = piece[0].partition(".")
            if piece["bare"] and dot and root in self.of and root not in TRANSFORMS:
                return self.of[root] + dot + rest  # x.clip(0, 1)
            if piece["call"] or (piece["bare"] and root in {*TRANSFORMS, "True", "False", "None"}):
                return piece[0]
            error = unknown("column", name, self.names)
            raise InputError(f"--formula: {error} Put `backticks` around awkward names.")

        hidden = _PIECE.sub(swap, formula)
        return re.sub(r"\bC\(\s*_column(\d+)_(?=\s*[,)])", r"C(_category\1_", hidden)

    def name(self, alias: str) -> str:
        return self.names[int(re.sub(r"\D", "", alias))]

    def show(self, text: str) -> str:
        return ALIAS.sub(lambda alias: self.name(alias[0]), text)


def aliases_in(text: object) -> list[str]:
    return list(dict.fromkeys(found[0] for found in ALIAS.finditer(str(text))))


@contextmanager
def explained(aliases: Aliases) -> Iterator[None]:
    """A formula is the user's code, so whatever it raises is bad input."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = aliases.show(str(error).strip().partition("\n")[0]).rstrip(".")
        advice = _POWER if "xor" in cause else 'Write it as in "y ~ a + log(b) + C(c)".'
        raise InputError(f"--formula failed: {cause}. {advice}") from error


def parse(
    formula: str, aliases: Aliases, target: str | None, omitted: Container[str], intercept: bool
) -> tuple[SimpleFormula, SimpleFormula]:
    """The two sides of a formula, in which a dot stands for the columns that are not omitted."""
    hidden = aliases.hide(formula).strip()
    if "~" not in hidden[1:]:
        if target is None:
            raise InputError('--formula has no target. Put it before a ~, as in "y ~ a + b".')
        hidden = f"{aliases.of[target]} ~ {hidden.removeprefix('~')}"
    parser = DefaultFormulaParser(include_intercept=intercept)
    left = aliases_in(hidden.partition("~")[0].replace("_category", "_column"))
    available = [a for name, a in aliases.of.items() if name not in omitted and a not in left]
    context = {"__formulaic_variables_available__": available}
    with explained(aliases):
        if _most_terms(parser.get_ast(hidden, context=context), len(available)) > TERMS:
            raise InputError(f"--formula expands to over {TERMS:,} terms. Use fewer interactions.")
        sides = Formula(hidden, _parser=parser, _context=context)
    lhs, rhs = getattr(sides, "lhs", None), getattr(sides, "rhs", None)
    if not (isinstance(lhs, SimpleFormula) and isinstance(rhs, SimpleFormula) and len(lhs) == 1):
        raise InputError('--formula needs one target, one ~ and no |, as in "y ~ a + b".')
    return lhs, rhs


def _most_terms(root: Any, dot: int) -> float:
    """A bound on the terms, found before they are listed: each * doubles them."""
    total, pending = 0.0, [root]
    while pending:
        node = pending.pop()
        if not isinstance(node, ASTNode):
            total += 1
        elif (symbol := node.operator.symbol) == ".":
            total += dot
        elif symbol in ("**", "^"):
            if not isinstance(node.args[0], ASTNode):
                meaning = "means x crossed with itself, which is x"
                raise InputError(f"In --formula, x{symbol}2 {meaning}. {_POWER}")
            total += _most_terms(node.args[0], dot) ** min(float(str(node.args[1])), 20)
        elif symbol in ("*", ":"):
            a, b = (_most_terms(side, dot) for side in node.args)
            total += a * b + (a + b) * (symbol == "*")
        else:
            pending += node.args
    return total


def _evaluate(expr: str, frame: pd.DataFrame, scope: Any, state: Any = None) -> pd.DataFrame:
    columns = {name: frame[name].reset_index(drop=True) for name in aliases_in(expr)}
    value = stateful_eval(expr, scope | columns, None, state, None)
    value = getattr(value, "__wrapped__", value)
    return pd.DataFrame(value if isinstance(value, dict) else np.atleast_1d(value))


def require_room(spec: ModelSpec, frame: pd.DataFrame, aliases: Aliases) -> None:
    """Count each term's columns before any is made."""
    require = partial(design.require_room, len(frame), frame.shape[1], formula=True)

    def checked(basis: Any, x: Any, *args: Any, **options: Any) -> Any:
        sizes = [*args[:1], *map(options.get, ("degree", "df", "levels"))]
        require(max([1, *(int(size) for size in sizes if isinstance(size, int | np.integer))]))
        return basis(x, *args, **options)

    def width(expr: str) -> int:
        if expr in frame:
            return len(frame[expr].cat.categories) if frame[expr].dtype == "category" else 1
        scope = FUNCTIONS | {name: partial(checked, FUNCTIONS[name]) for name in BASES}
        with suppress(Exception):  # a few rows may be too few, as for a spline
            if (count := _evaluate(expr, frame[:TRIAL_ROWS], scope).shape[1]) > 1:
                return count
        table = _evaluate(expr, frame, scope)
        if not expr.startswith("C(") and all(dtype.kind in "biufc" for dtype in table.dtypes):
            return table.shape[1]
        design.require_levels(aliases.show(expr), count := table[0].nunique())
        return count

    widths = {factor.expr: width(factor.expr) for factor in spec.factors}
    require(sum(math.prod(widths[f.expr] for f in term.factors) for term in spec.formula))


def depends_on_other_rows(spec: ModelSpec, frame: pd.DataFrame) -> str | None:
    """An expression, if any, whose value for a row changes when the other rows do."""
    factors = spec.factors if len(frame) > 1 else ()
    computed = sorted(f.expr for f in factors if f.eval_method == f.EvalMethod.PYTHON)
    with warnings.catch_warnings(action="ignore"):
        return next((e for e in computed if not _row_by_row(e, frame[aliases_in(e)], spec)), None)


def _row_by_row(expr: str, frame: pd.DataFrame, spec: ModelSpec) -> bool:
    """Try the rows in reverse, and some alone: the extremes, where a clip or a threshold acts."""
    values = partial(_evaluate, expr, scope=FUNCTIONS, state=spec.transform_state)
    whole, n = values(frame), len(frame)
    numbers = [part.select_dtypes(["number", bool]).to_numpy(float) for part in (frame, whole)]
    extremes = [i for A in numbers for i in (*A.argmin(axis=0)[:5], *A.argmax(axis=0)[:5])]
    expected, floats = whole.to_numpy(), all(dtype.kind == "f" for dtype in whole.dtypes)
    slack = 1e-9 * np.abs(expected).max(axis=0) if floats else 0
    alone = {*extremes, *np.linspace(0, n - 1, TRIAL_ROWS, dtype=int)}
    for rows in [np.arange(n)[::-1], *([i] for i in alone)]:
        try:
            found = values(frame.iloc[rows]).to_numpy().reshape(expected[rows].shape)
        except Exception:  # it cannot do without the other rows
            return False
        if not np.all(abs(found - expected[rows]) <= slack if floats else found == expected[rows]):
            return False
    return True


@dataclass(frozen=True)
class FormulaSide:
    """One side of a formula, with the levels and centres that it learnt from the fitted rows."""

    spec: ModelSpec
    aliases: Aliases

    def __call__(self, values: Sequence[Values], rows: pd.Index) -> Array:
        return self.fit(self.frame(values, rows))[1]

    def frame(self, values: Sequence[Values], rows: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(aliases_in(self.spec.formula), values, strict=True)), rows)

    def fit(self, frame: pd.DataFrame, target: bool = False) -> tuple[Self, Array]:
        rows, frame = frame.index, frame.reset_index(drop=True)
        spec, X = self._evaluate(frame)
        if not (finite := np.isfinite(X)).all():
            i, j = np.argwhere(~finite)[0]
            name = self.aliases.show(spec.column_names[j - X.shape[1]])  # X has no intercept
            remedy = "Change --formula, or drop the row."
            raise InputError(f"{name!r} is {X[i, j]} in row {rows[i]}. {remedy}")
        if not target and (expr := depends_on_other_rows(spec, frame)):
            raise InputError(
                f"{self.aliases.show(expr)} in --formula depends on other rows, so a row would "
                "predict differently alone. Put a fixed number in place of a mean or quantile, "
                "use center(x) or scale(x), or add the column to the table."
            )
        return replace(self, spec=spec), X

    def _evaluate(self, frame: pd.DataFrame) -> tuple[ModelSpec, Array]:
        with explained(self.aliases):
            warnings.simplefilter("error", DataMismatchWarning)
            if not self.spec.structure:
                require_room(self.spec, frame, self.aliases)
            try:
                matrix = self.spec.get_model_matrix(frame, context=FUNCTIONS)
            except DataMismatchWarning as warning:
                levels = str(warning).partition("{")[2].rpartition("}")[0]
                raise InputError(f"A category of --formula has no level {levels}.") from warning
            if np.iscomplexobj(matrix):
                raise TypeError("it gives complex numbers")
            wanted = [name != "Intercept" for name in matrix.model_spec.column_names]
            return matrix.model_spec, np.asarray(matrix, dtype=np.float64)[:, wanted]

    def magnitudes(self, frame: pd.DataFrame) -> Array | None:
        """Each column's rounding error over ε, found by nudging the inputs: 293 for center(K)."""
        sample, step = frame.iloc[:: 1 + len(frame) // 500].reset_index(drop=True), 2.0**-44
        inputs = sample.select_dtypes(float)
        nudge = inputs * step * np.random.default_rng(0).normal(size=inputs.shape)
        # Two nudges fall on the same side of a threshold, and a spline needs the fitted range.
        nudged = ((inputs + k * nudge).clip(inputs.min(), inputs.max(), axis=1) for k in (1, 2))
        try:
            near, far = (self._evaluate(sample.assign(**moved))[1] for moved in nudged)
        except InputError:  # the formula takes only some values, as C(a + 1) does
            return None
        smooth = abs(far - near) < 0.1 * abs(far).max(axis=0)
        return norms(np.where(smooth, far - near, 0)) / step / np.sqrt(len(sample))


def formula_design(selection: Selection, text: str, target: str | None, intercept: bool) -> Dataset:
    aliases, columns = Aliases(list(selection.columns)), selection.columns
    lhs, rhs = parse(text, aliases, target, reasons_to_omit(selection), intercept)
    left, right = aliases_in(lhs), aliases_in(rhs)
    targets, predictors = [*map(aliases.name, left)], [*map(aliases.name, right)]
    if not targets or (target is not None and target not in targets):
        raise InputError(
            f"The left of --formula must use the target{f' {target!r}' if target else ''}. "
            "Name it there, and leave out --target."
        )
    if any(str(term) == left[0] for term in rhs) and str(lhs) == left[0]:
        raise InputError(f"--formula has {targets[0]!r} on both sides. Take it off the right.")
    has_intercept = any(str(term) == "1" for term in rhs)
    if has_intercept and not intercept:
        raise InputError("--formula has + 1, but --no-intercept (intercept=False) is given too.")
    if intercept and not has_intercept:
        selection.notes.append("The formula removes the intercept.")
    used = {*targets, *predictors}
    selection.note_omitted({name: "not in the formula" for name in columns if name not in used})

    uses = [(name, False) for name in targets]
    for name, alias in zip(predictors, right, strict=True):
        uses.append((name, "category" in alias or columns[name].kind == "text"))
        if "category" not in alias:
            columns[name].require_one_spelling()
    found, values = design.variables(selection, uses)
    k, rows = len(left), selection.grid.cells.index[selection.keep]
    specs = (ModelSpec(terms, output="numpy", na_action="ignore") for terms in (lhs, rhs))
    response, side = (FormulaSide(spec, aliases) for spec in specs)
    response, y = response.fit(outputs := response.frame(values[:k], rows), target=True)
    if y.shape[1] != 1 or any("category" in alias for alias in left):
        raise InputError("The left of --formula must give one column of numbers.")
    side, X = side.fit(inputs := side.frame(values[k:], rows))
    names, coded = _names(side, selection.notes)
    states = [*side.spec.transform_state.values(), *response.spec.transform_state.values()]
    fields = {
        "target": aliases.show(str(lhs)),
        "encode": design.Encoder(tuple(found[k:]), side, selection.missing),
        "learnt": bool(coded or any(states) or depends_on_other_rows(response.spec, outputs)),
        "magnitudes": side.magnitudes(inputs),
    }
    return design.dataset_of(selection, X, y[:, 0], has_intercept, names, **fields)


def _names(side: FormulaSide, notes: list[str]) -> tuple[list[str], bool]:
    """The columns' names, and whether any category is coded in a way that they do not tell."""
    phrases, coded = {}, False
    for expr, (_, state) in side.spec.encoder_state.items():
        if "categories" not in state:
            continue
        name, levels = side.aliases.show(expr), state["categories"]
        if plain := ALIAS.fullmatch(expr.removeprefix("C(").partition(",")[0].removesuffix(")")):
            name = side.aliases.name(plain[0])
        contrasts = state["contrasts"].contrasts
        if not isinstance(contrasts, TreatmentContrasts):
            coded = True
            notes.append(f"{name!r} is a category; its levels are {listed([*map(str, levels)])}.")
            continue
        baseline = contrasts.get_drop_field(levels, reduced_rank=False)
        for level in levels:
            phrases[f"{expr}[T.{level}]"] = design.indicator(name, level, baseline)
            phrases[f"{expr}[{level}]"] = design.indicator(name, level, None)
        reduced = any(f"{expr}[T." in column for column in side.spec.column_names)
        notes.append(design.category_note(name, levels, baseline if reduced else None))
    # Phrases are replaced whole, so that no level is taken for an alias.
    pattern = "|".join([*map(re.escape, sorted(phrases, key=len, reverse=True)), ALIAS.pattern])
    swap = partial(re.sub, pattern, lambda m: phrases.get(m[0]) or side.aliases.name(m[0]))
    return [swap(column) for column in side.spec.column_names if column != "Intercept"], coded
