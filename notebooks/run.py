"""Execute the notebooks in place, then mark the solutions and try the sliders in the same kernel.

An error, a warning or anything else on stderr fails a notebook, and leaves its file as it was.
"""

import argparse
import ast
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.font_manager  # noqa: F401 (builds the font cache, which a notebook would announce)
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

HERE = Path(__file__).resolve().parent

# The real `interact` swallows exceptions. Sliders clip these values to their ends.
INTERACT = """
def interact(f, **sliders):
    for end in -10**9, 10**9:
        for slider in sliders.values():
            slider.value = end
        display(f(**{name: slider.value for name, slider in sliders.items()}))
"""


def tagged(notebook: nbformat.NotebookNode, tag: str) -> list[str]:
    return [cell.source for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def parts(exercise: str) -> tuple[str, str]:
    """The name of the function that an exercise asks for, and the call that marks it."""
    *_, function, call = ast.parse(exercise).body
    return function.name, ast.unparse(call)


def trials(notebook: nbformat.NotebookNode) -> list[str]:
    solved = [
        f"from solutions import {name}\nresult = {call}\nassert result.correct, result"
        for name, call in map(parts, tagged(notebook, "exercise"))
    ]
    return [*solved, INTERACT, *tagged(notebook, "skip-execution")]


def execute(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    length = len(notebook.cells)
    notebook.cells += map(nbformat.v4.new_code_cell, trials(notebook))
    client = NotebookClient(
        notebook, timeout=600, record_timing=False, resources={"metadata": {"path": path.parent}}
    )
    # With nowhere to look for installed kernels, Jupyter falls back on this very Python.
    kernel = client.create_kernel_manager()
    kernel.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    with TemporaryDirectory() as private:
        if sys.platform != "win32":  # talk through files of our own, not an open port
            kernel.transport, kernel.ip = "ipc", f"{private}/kernel"
        client.execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.get("name") == "stderr":
                raise RuntimeError(f"This cell wrote to stderr:\n{cell.source}\n\n{output.text}")
    del notebook.cells[length:]
    notebook.metadata.pop("widgets", None)
    return notebook


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="files, or how their names begin; default: all")
    parser.add_argument("--check", action="store_true", help="do not rewrite the files")
    options, paths, failed = parser.parse_args(arguments), [], False
    for name in options.names or [""]:
        found = [Path(name)] if Path(name).is_file() else sorted(HERE.glob(f"{name}*.ipynb"))
        paths += found or parser.error(f"no notebook's name begins with {name!r}")
    for path in paths:
        start, outcome = time.perf_counter(), "ok"
        try:
            notebook = execute(path)
            if not options.check:
                nbformat.write(notebook, path)
        except (CellExecutionError, RuntimeError, TimeoutError) as error:
            print(error, file=sys.stderr)
            failed, outcome = True, "FAILED"
        print(f"{path.name:32} {time.perf_counter() - start:4.0f} s  {outcome}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
