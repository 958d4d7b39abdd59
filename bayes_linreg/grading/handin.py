"""Split a student's file or notebook into top-level statements that can be run one at a time."""

import __future__

import ast
import codeop
import dis
import json
import linecache
import re
import textwrap
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import NamedTuple

# A line for IPython and not for Python. Of these, only %time holds a statement to keep.
MAGIC = re.compile(
    r"(?P<indent>\s*)"
    r"(?:(?P<target>[^%=#]+=\s*)?%time\s+(?!-)(?P<timed>.*)"
    r"|(?:[\w, ]+=\s*)?[%!?].*|.*\?|(?:pip|conda|cd|ls)\b.*)"
)
# Leaving these out cannot change an answer, so they get no note.
HARMLESS = re.compile(r"[%!]*(matplotlib|config|pip|conda|ls|time|timeit|capture|prun)\b|.*\?$")
# The start of a line that is not indented, and does not continue the statement above it.
TOP_LEVEL = re.compile(r"(?m)^(@.*\n)*(?![\s#)\]}]|(else|elif|except|finally)\b)(?s:.)")
PYTHON_CELLS = ("%%time", "%%capture", "%%prun")  # cell magics that run their body as it stands


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement, with the global names that it assigns and reads."""

    place: str  # for a message
    code: CodeType | None
    fault: str = ""  # why there is no code
    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()  # the functions and classes that it defines
    imports: bool = False


class _BadSyntax(NamedTuple):
    text: str
    error: Exception


class HandIn(NamedTuple):
    """The statements of a file, and the lines that only IPython could have run."""

    statements: list[Statement]
    left_out: list[str]


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def read(path: str) -> HandIn:
    """Split a Python file, or the code cells of a notebook, into statements."""
    content = Path(path).read_bytes()
    if not is_notebook(path):
        return HandIn(list(_compile(decode_source(content), path, "Importing the file")), [])
    found = HandIn([], [])
    for number, cell in enumerate(json.loads(content)["cells"], 1):
        if cell["cell_type"] == "code":
            source, removed = _without_magics("".join(cell["source"]))
            removed += re.findall(r"(?m)^[^#\n]*\bget_ipython\(.*", source)
            for line in map(str.strip, removed):
                if not HARMLESS.match(line):
                    found.left_out.append(f"`{line:.80}` in cell {number}")
            name = f"<cell {number}>"
            # This lets a traceback quote the cell's lines.
            linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
            found.statements.extend(_compile(source, name, f"Cell {number}"))
    return found


def statements(path: str, names: Collection[str]) -> list[Statement]:
    """List the statements to run: all of a file, or those of a notebook that the names need."""
    found = read(path).statements
    return _needed(found, names) if is_notebook(path) else found


def _without_magics(source: str) -> tuple[str, list[str]]:
    """Return a cell as plain Python, and the lines that were removed from it.

    A line is replaced only where Python rejects it, since a % can also be an operator.
    """
    if source.lstrip().startswith("%%") and source.split()[0] not in PYTHON_CELLS:
        return "", source.lstrip().splitlines()[:1]
    source = re.sub(r"(?m)^%pylab\b.*", "from pylab import *", textwrap.dedent(source))
    lines = source.split("\n")
    removed = []
    for _ in lines:  # each round replaces one line
        try:
            ast.parse("\n".join(lines))
            break
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            magic = MAGIC.fullmatch(lines[index].rstrip())
            if not magic:
                break
            if magic["timed"]:
                lines[index] = magic["indent"] + (magic["target"] or "") + magic["timed"]
            else:
                removed.append(lines[index])
                lines[index] = magic["indent"] + "pass"
    return "\n".join(lines), removed


def _parse(source: str, filename: str) -> Iterator[ast.stmt | _BadSyntax]:
    """Yield each top-level statement, so that a syntax error costs only the one that has it."""
    with suppress(SyntaxError, ValueError):
        yield from ast.parse(source, filename).body
        return
    ends = [line.start() for line in TOP_LEVEL.finditer(source, 1)] + [len(source)]
    start = 0
    while start < len(source):
        padding = "\n" * source.count("\n", 0, start)  # keeps the line numbers
        later = [end for end in ends if end > start]
        # A long string or a bracket can carry a statement past the next such line.
        end = next((end for end in later if not _is_unfinished(source[start:end])), len(source))
        try:
            yield from ast.parse(padding + source[start:end], filename).body
        except (SyntaxError, ValueError) as error:
            end = later[0]
            yield _BadSyntax(source[start:end], error)
        start = end


def _is_unfinished(source: str) -> bool:
    with suppress(SyntaxError, ValueError):
        return codeop.compile_command(source, symbol="exec") is None
    return False


def _compile(source: str, filename: str, place: str) -> Iterator[Statement]:
    flags = 0
    for node in _parse(source, Path(filename).name):
        if isinstance(node, _BadSyntax):
            yield _broken(place, node.text, node.error)
            continue
        try:
            code = compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)
        except SyntaxError as error:  # such as `return` outside a function
            yield _broken(place, ast.unparse(node), error)
            continue
        # `from __future__ import annotations` holds for the statements after it too.
        flags |= code.co_flags & __future__.annotations.compiler_flag
        functions: frozenset[str] = frozenset()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            functions = frozenset([node.name])
        yield Statement(
            place,
            code,
            binds=frozenset(_global_names(code, "STORE")),
            uses=frozenset(_global_names(code, "LOAD", "DELETE")),
            functions=functions,
            imports=isinstance(node, ast.Import | ast.ImportFrom),
        )


def _broken(place: str, text: str, error: Exception) -> Statement:
    """Record a statement that does not compile, with the names that it seems to define."""
    functions = frozenset(re.findall(r"(?m)^def +(\w+)", text))
    variables = frozenset(re.findall(r"(?m)^(\w+) *=", text))
    fault = f"raises {type(error).__name__}: {error}"
    return Statement(place, None, fault, binds=functions | variables, functions=functions)


def _global_names(code: CodeType, *actions: str) -> Iterator[str]:
    """Yield the global names on which the code, or a function within it, takes these actions."""
    for op in dis.get_instructions(code):
        if op.opname.startswith(actions) and op.opname.endswith(("_NAME", "_GLOBAL")):
            yield op.argval
        elif isinstance(op.argval, CodeType):
            yield from _global_names(op.argval, *actions)


def _needed(found: list[Statement], names: Collection[str]) -> list[Statement]:
    """Leave out what cannot change the answers, which is most of the plotting and sampling.

    A statement stays if it assigns a needed name, or touches a needed variable, which it might
    change in place. So does a call with none of the student's names on a module that is needed,
    like np.random.seed(0), or on sys or os.
    """
    own = {name for s in found if not s.imports for name in s.binds}
    variables = {name for s in found if not s.imports for name in s.binds - s.functions}
    # Calling a function may change the variables that it refers to.
    variables |= {name for s in found if (s.binds | s.uses) & variables for name in s.functions}
    needed = set(names)
    kept: set[Statement] = set()

    def matters(s: Statement) -> bool:
        if s.binds or s.uses & own:
            return bool(s.binds & needed or s.uses & needed & variables)
        return s.imports or bool(s.uses & {*needed, "sys", "os"})  # `import *` binds no known name

    while True:
        new = [s for s in found if s not in kept and matters(s)]
        if not new:
            return [s for s in found if s in kept or not s.code]
        kept.update(new)
        needed.update(*(s.uses | s.functions for s in new))
