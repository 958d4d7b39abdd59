"""The design matrix of a formula, built by formulaic and given readable names.

We first check the formula's size, and then that it treats each row on its own.
"""

import math
import re
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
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
from bayes_linreg.tables.selection import (
    Selection,
    Values,
    reasons_to_omit,
    warn_of_doubtful_predictors,
)

TERMS = 10_000
TRIAL_ROWS = 20
ROW_TOLERANCE = 1e-9  # of a column's largest value; a row alone may be rounded differently
NUDGE = 2.0**-44  # a relative change of 256 ε: small, but clear of rounding
NUDGED_ROWS = 500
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
        """Replace the names of columns by their aliases."""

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
        """Replace the aliases by the names of their columns."""
        return ALIAS.sub(lambda alias: self.name(alias[0]), text)


def aliases_in(text: object) -> list[str]:
    return list(dict.fromkeys(found[0] for found in ALIAS.finditer(str(text))))


@contextmanager
def explained(aliases: Aliases) -> Iterator[None]:
    """Turn whatever is raised into an InputError, since a formula is the user's code."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = aliases.show(str(error).strip().partition("\n")[0]).rstrip(".")
        advice = 'Write it as in "y ~ a + log(b) + C(c)".'
        if "xor" in cause:  # the name of NumPy's function for ^
            advice = _POWER
        raise InputError(f"--formula failed: {cause}. {advice}") from error


def parse(
    formula: str, aliases: Aliases, target: str | None, omitted: Container[str], intercept: bool
) -> tuple[SimpleFormula, SimpleFormula]:
    """Return the two sides of a formula. A dot stands for the columns that are not omitted."""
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
    lhs = getattr(sides, "lhs", None)
    rhs = getattr(sides, "rhs", None)
    if not (isinstance(lhs, SimpleFormula) and isinstance(rhs, SimpleFormula) and len(lhs) == 1):
        raise InputError('--formula needs one target, one ~ and no |, as in "y ~ a + b".')
    return lhs, rhs


def _most_terms(root: object, terms_in_dot: int) -> float:
    """Bound the number of terms before they are listed, since each * doubles them."""
    total = 0.0
    pending = [root]
    while pending:
        node = pending.pop()
        if not isinstance(node, ASTNode):
            total += 1
            continue
        symbol = node.operator.symbol
        if symbol == ".":
            total += terms_in_dot
        elif symbol in ("**", "^"):
            base, exponent = node.args
            if not isinstance(base, ASTNode):
                meaning = "means x crossed with itself, which is x"
                raise InputError(f"In --formula, x{symbol}2 {meaning}. {_POWER}")
            power = min(float(str(exponent)), 20)  # 2²⁰ is already past the limit
            total += _most_terms(base, terms_in_dot) ** power
        elif symbol in ("*", ":"):
            a, b = (_most_terms(side, terms_in_dot) for side in node.args)
            total += a * b
            if symbol == "*":
                total += a + b
        else:
            pending += node.args
    return total


def _evaluate(
    expr: str, frame: pd.DataFrame, scope: dict[str, Any], state: dict | None = None
) -> pd.DataFrame:
    """Evaluate one factor of a formula, such as log(x), to its columns."""
    columns = {name: frame[name].reset_index(drop=True) for name in aliases_in(expr)}
    value = stateful_eval(expr, scope | columns, None, state, None)
    value = getattr(value, "__wrapped__", value)
    return pd.DataFrame(value if isinstance(value, dict) else np.atleast_1d(value))


def require_room(spec: ModelSpec, frame: pd.DataFrame, aliases: Aliases) -> None:
    """Count each term's columns before any is made."""
    require = partial(design.require_room, len(frame), frame.shape[1], formula=True)

    def checked(
        basis: Callable[..., object], x: object, *args: object, **options: object
    ) -> object:
        """Call a basis function, unless its arguments ask for too many columns."""
        sizes = [*args[:1], *map(options.get, ("degree", "df", "levels"))]
        require(max([1, *(int(size) for size in sizes if isinstance(size, int | np.integer))]))
        return basis(x, *args, **options)

    def width(expr: str) -> int:
        if expr in frame:
            return len(frame[expr].cat.categories) if frame[expr].dtype == "category" else 1
        scope = FUNCTIONS | {name: partial(checked, FUNCTIONS[name]) for name in BASES}
        with suppress(Exception):  # a few rows may be too few, as for a spline
            count = _evaluate(expr, frame[:TRIAL_ROWS], scope).shape[1]
            if count > 1:
                return count
        table = _evaluate(expr, frame, scope)
        if not expr.startswith("C(") and all(dtype.kind in "biufc" for dtype in table.dtypes):
            return table.shape[1]
        count = table[0].nunique()
        design.require_levels(aliases.show(expr), count)
        return count

    widths = {factor.expr: width(factor.expr) for factor in spec.factors}
    require(sum(math.prod(widths[f.expr] for f in term.factors) for term in spec.formula))


def depends_on_other_rows(spec: ModelSpec, frame: pd.DataFrame) -> str | None:
    """Find an expression, if any, whose value for a row changes when the other rows do."""
    if len(frame) <= 1:
        return None
    computed = sorted(f.expr for f in spec.factors if f.eval_method == f.EvalMethod.PYTHON)
    with warnings.catch_warnings(action="ignore"):
        return next((e for e in computed if not _row_by_row(e, frame[aliases_in(e)], spec)), None)


def _row_by_row(expr: str, frame: pd.DataFrame, spec: ModelSpec) -> bool:
    """Say whether the rows keep their values when they are reversed, and when some stand alone."""
    evaluate = partial(_evaluate, expr, scope=FUNCTIONS, state=spec.transform_state)
    together = evaluate(frame)
    expected = together.to_numpy()
    tolerance = None
    if all(dtype.kind == "f" for dtype in together.dtypes):
        tolerance = ROW_TOLERANCE * np.abs(expected).max(axis=0)

    evenly_spaced = np.linspace(0, len(frame) - 1, TRIAL_ROWS, dtype=int)
    alone = {*_extreme_rows(frame), *_extreme_rows(together), *evenly_spaced}
    in_reverse = np.arange(len(frame))[::-1]
    for rows in [in_reverse, *([i] for i in alone)]:
        try:
            found = evaluate(frame.iloc[rows]).to_numpy().reshape(expected[rows].shape)
        except Exception:  # it cannot do without the other rows
            return False
        if tolerance is None:
            same = found == expected[rows]
        else:
            same = abs(found - expected[rows]) <= tolerance
        if not np.all(same):
            return False
    return True


def _extreme_rows(frame: pd.DataFrame) -> list[int]:
    """Find the rows where a clip or a threshold would act, in the first few columns of numbers."""
    numbers = frame.select_dtypes(["number", bool]).to_numpy(float)[:, :5]
    return [*numbers.argmin(axis=0), *numbers.argmax(axis=0)]


@dataclass(frozen=True)
class FormulaSide:
    """One side of a formula, with the levels and centres that it learnt from the fitted rows."""

    spec: ModelSpec
    aliases: Aliases

    @classmethod
    def of(cls, terms: SimpleFormula, aliases: Aliases) -> Self:
        return cls(ModelSpec(terms, output="numpy", na_action="ignore"), aliases)

    def __call__(self, values: Sequence[Values], rows: pd.Index) -> Array:
        _, X = self.fit(self.frame(values, rows))
        return X

    def frame(self, values: Sequence[Values], rows: pd.Index) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(aliases_in(self.spec.formula), values, strict=True)), rows)

    def fit(self, frame: pd.DataFrame, target: bool = False) -> tuple[Self, Array]:
        """Return this side with what it has learnt from the rows, and their matrix."""
        rows = frame.index
        frame = frame.reset_index(drop=True)
        spec, X = self._evaluate(frame)
        finite = np.isfinite(X)
        if not finite.all():
            i, j = np.argwhere(~finite)[0]
            name = self.aliases.show(spec.column_names[j - X.shape[1]])  # X has no intercept
            remedy = "Change --formula, or drop the row."
            raise InputError(f"{name!r} is {X[i, j]} in row {rows[i]}. {remedy}")
        expr = None if target else depends_on_other_rows(spec, frame)
        if expr:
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
        """Measure each column's rounding error, in units of ε, by nudging the inputs.

        For center(x), with x a room temperature in kelvin, it is about 293.
        """
        sample = frame.iloc[:: 1 + len(frame) // NUDGED_ROWS].reset_index(drop=True)
        inputs = sample.select_dtypes(float)
        nudge = inputs * NUDGE * np.random.default_rng(0).normal(size=inputs.shape)
        # Two nudges fall on the same side of a threshold, and a spline needs the fitted range.
        nudged = ((inputs + k * nudge).clip(inputs.min(), inputs.max(), axis=1) for k in (1, 2))
        try:
            near, far = (self._evaluate(sample.assign(**moved))[1] for moved in nudged)
        except InputError:  # the formula takes only some values, as C(a + 1) does
            return None
        smooth = abs(far - near) < 0.1 * abs(far).max(axis=0)
        return norms(np.where(smooth, far - near, 0)) / NUDGE / np.sqrt(len(sample))


def formula_design(selection: Selection, text: str, target: str | None, intercept: bool) -> Dataset:
    """Build the Dataset that a formula describes."""
    aliases = Aliases(list(selection.columns))
    lhs, rhs = parse(text, aliases, target, reasons_to_omit(selection), intercept)
    _check_target(lhs, rhs, aliases, target)
    has_intercept = any(str(term) == "1" for term in rhs)
    if has_intercept and not intercept:
        raise InputError("--formula has + 1, but --no-intercept (intercept=False) is given too.")
    if intercept and not has_intercept:
        selection.notes.append("The formula removes the intercept.")

    targets = [design.Use(aliases.name(alias), is_target=True) for alias in aliases_in(lhs)]
    predictors = [_use(selection, aliases, alias) for alias in aliases_in(rhs)]
    used = {use.name for use in targets + predictors}
    unused = [name for name in selection.columns if name not in used]
    selection.note_omitted(dict.fromkeys(unused, "not in the formula"))
    readers, values = design.read_columns(selection, targets + predictors)
    written = {aliases.name(alias) for alias in aliases_in(aliases.hide(text))}
    warn_of_doubtful_predictors(selection, [use.name for use in predictors], written)
    k = len(targets)

    left = FormulaSide.of(lhs, aliases)
    outputs = left.frame(values[:k], selection.kept_rows)
    left, y = left.fit(outputs, target=True)
    if y.shape[1] != 1 or any("category" in alias for alias in aliases_in(lhs)):
        raise InputError("The left of --formula must give one column of numbers.")

    right = FormulaSide.of(rhs, aliases)
    inputs = right.frame(values[k:], selection.kept_rows)
    right, X = right.fit(inputs)
    names, has_other_contrasts = _names(right, selection.notes)
    states = [*right.spec.transform_state.values(), *left.spec.transform_state.values()]
    learnt = has_other_contrasts or any(states) or depends_on_other_rows(left.spec, outputs)
    return design.dataset_of(
        selection,
        X,
        y[:, 0],
        intercept=has_intercept,
        names=names,
        target=aliases.show(str(lhs)),
        encode=design.Encoder(tuple(readers[k:]), right, selection.missing),
        learnt=bool(learnt),
        magnitudes=right.magnitudes(inputs),
    )


def _check_target(
    lhs: SimpleFormula, rhs: SimpleFormula, aliases: Aliases, target: str | None
) -> None:
    on_left = aliases_in(lhs)
    names = [aliases.name(alias) for alias in on_left]
    if not names or (target is not None and target not in names):
        raise InputError(
            f"The left of --formula must use the target{f' {target!r}' if target else ''}. "
            "Name it there, and leave out --target."
        )
    if str(lhs) == on_left[0] and any(str(term) == on_left[0] for term in rhs):
        raise InputError(f"--formula has {names[0]!r} on both sides. Take it off the right.")


def _use(selection: Selection, aliases: Aliases, alias: str) -> design.Use:
    """Take a predictor as a category if it stands in C(), or holds text."""
    column = selection.columns[aliases.name(alias)]
    if "category" in alias:
        return design.Use(column.name, as_category=True)
    column.require_one_spelling()
    return design.Use(column.name, as_category=column.kind == "text")


def _names(side: FormulaSide, notes: list[str]) -> tuple[list[str], bool]:
    """Name the columns, and add a note on each category.

    Also say whether any category has contrasts that the names do not spell out.
    """
    phrases = {}
    has_other_contrasts = False
    for expr, (_, state) in side.spec.encoder_state.items():
        if "categories" not in state:
            continue
        levels = state["categories"]
        argument = expr.removeprefix("C(").partition(",")[0].removesuffix(")")
        name = side.aliases.show(argument if ALIAS.fullmatch(argument) else expr)
        contrasts = state["contrasts"].contrasts
        if not isinstance(contrasts, TreatmentContrasts):
            has_other_contrasts = True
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
    names = [swap(column) for column in side.spec.column_names if column != "Intercept"]
    return names, has_other_contrasts
