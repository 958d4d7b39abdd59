"""The examples in the docstrings run."""

import doctest
import importlib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parents[1]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "bayes_linreg").rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.pymc
@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_print_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    # With no globals, an example must make its own imports, as a reader must.
    failed, tried = doctest.testmod(
        importlib.import_module(module), globs={}, optionflags=flags, verbose=False
    )
    plt.close("all")
    assert tried
    assert not failed
