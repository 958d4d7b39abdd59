import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from notebooks import run


def written(folder, source, *tags, claim=""):
    (folder / "claims").mkdir()
    (folder / "claims" / "lesson.py").write_text(claim)
    path, cell = folder / "lesson.ipynb", new_code_cell(source, metadata={"tags": list(tags)})
    nbformat.write(new_notebook(cells=[cell]), path)
    return path


def test_rewrites_unless_checking_and_uses_this_python_in_an_empty_folder(
    tmp_path, monkeypatch, capsys
):
    other = tmp_path / "kernels" / "python3"
    other.mkdir(parents=True)
    (other / "kernel.json").write_text('{"argv": ["no-such-python"], "display_name": "Other"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")
    path = written(
        tmp_path,
        "import os, sys; print(sys.prefix, *os.listdir(), end='')",
        claim="# After: sys\nassert os.sep",
    )
    before = path.read_bytes()

    assert run.main(["--check", str(path)]) == 0
    assert path.read_bytes() == before and " s  ok" in capsys.readouterr().out
    assert run.main([str(path)]) == 0
    (cell,) = nbformat.read(path, as_version=4).cells
    assert cell.outputs[0].text == sys.prefix


FAULTS = {
    "warning": ("import warnings; warnings.warn('careful')", "plain", "wrote to stderr"),
    "slider": ("sliders(lambda n: 1 / n, n=(-1, 0))", "skip-execution", "ZeroDivisionError"),
    "claim": ("answer = 41", "plain", "AssertionError"),
    "solution": (
        "X = 0\n__import__('argparse').Namespace(correct=False)",
        "exercise",
        "Assert",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_the_run_and_leaves_the_file(tmp_path, capsys, fault):
    source, tag, words = FAULTS[fault]
    claim = "# After: answer\nassert answer == 42" if fault == "claim" else ""
    path = written(tmp_path, source, tag, claim=claim)
    before = path.read_bytes()
    assert run.main([str(path)]) == 1
    assert path.read_bytes() == before and words in capsys.readouterr().err


def test_a_claim_must_quote_one_cell(tmp_path):
    path = written(tmp_path, "x = 1", claim="# After: y = 1\nassert y")
    with pytest.raises(RuntimeError, match="in 0 cells"):
        run.claims(path, nbformat.read(path, as_version=4))


def test_an_unknown_name_is_refused(capsys):
    with pytest.raises(SystemExit):
        run.main(["99"])
    assert "no notebook is called '99'" in capsys.readouterr().err
