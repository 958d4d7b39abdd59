import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from notebooks import run


def written(folder, source, *tags):
    path, cell = folder / "lesson.ipynb", new_code_cell(source, metadata={"tags": list(tags)})
    nbformat.write(new_notebook(cells=[cell]), path)
    return path


def test_rewrites_unless_checking_and_uses_this_python(tmp_path, monkeypatch, capsys):
    other = tmp_path / "kernels" / "python3"
    other.mkdir(parents=True)
    (other / "kernel.json").write_text('{"argv": ["no-such-python"], "display_name": "Other"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")
    path = written(tmp_path, "import sys; print(sys.prefix, end='')")
    before = path.read_bytes()

    assert run.main(["--check", str(path)]) == 0
    assert path.read_bytes() == before and " s  ok" in capsys.readouterr().out
    assert run.main([str(path)]) == 0
    (cell,) = nbformat.read(path, as_version=4).cells
    assert cell.outputs[0].text == sys.prefix


FAULTS = {
    "error": ("1 / 0", "plain", "ZeroDivisionError"),
    "warning": ("import warnings; warnings.warn('careful')", "plain", "wrote to stderr"),
    "slider": ("interact(lambda: 1 / 0)", "skip-execution", "ZeroDivisionError"),
    "solution": (
        "def f(): ...\n__import__('argparse').Namespace(correct=f())",
        "exercise",
        "Assert",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_the_run_and_leaves_the_file(tmp_path, capsys, fault):
    source, tag, words = FAULTS[fault]
    (tmp_path / "solutions.py").write_text("def f(): return False")
    path = written(tmp_path, source, tag)
    before = path.read_bytes()
    assert run.main([str(path)]) == 1
    assert path.read_bytes() == before and words in capsys.readouterr().err


def test_an_unknown_name_is_refused(capsys):
    with pytest.raises(SystemExit):
        run.main(["9"])
    assert "no notebook's name begins with '9'" in capsys.readouterr().err
