"""The notebooks where an optional package is missing, or PyMC has changed its defaults."""

import inspect
import sys
from functools import partial
from importlib.metadata import distribution

import pytest

from bayes_linreg import InputError
from bayes_linreg.course import data_file, files, sliders
from notebooks.run import HERE, claims


@pytest.mark.pymc
def test_notebook_2_holds_under_the_announced_defaults_of_find_map(course, monkeypatch):
    import pymc as pm

    if "jitter" not in inspect.signature(pm.find_MAP).parameters:
        pytest.skip("this PyMC has only the old behaviour")
    announced = {"jitter": True, "return_inferencedata": True}
    quick = {"random_seed": 0, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    monkeypatch.setattr(pm, "find_MAP", partial(pm.find_MAP, **announced, **quick))

    notebook, variables = course[name := "2-ridge-is-the-map.ipynb"], {}
    after = claims(HERE / name, notebook)
    for index, cell in enumerate(notebook.cells):
        shows = any(call in cell.source for call in ("blr.plot", "blr.explore", "plt.show"))
        if cell.cell_type == "code" and not shows:
            # The style must not leak into other tests, and `check` never relies on the defaults.
            code = cell.source.replace("\nsetup()", "").partition("report = blr.check")
            exec(code[0] if code[1] else f"{code[0]}\n{after.get(index, '')}", variables)
    assert variables["w_pounds"].all()  # the start really was jittered


def test_notebook_12_says_that_bambi_is_missing(course, monkeypatch):
    monkeypatch.setitem(sys.modules, "bambi", None)
    cells = course["12-partial-pooling.ipynb"].cells
    (source,) = (c.source for c in cells if c.cell_type == "code" and "bmb" in c.source)
    exec(source, variables := {})
    assert "pip install bambi" in variables["by_bambi"]


def test_sliders_start_from_the_defaults(monkeypatch):
    made = {}
    monkeypatch.setattr("ipywidgets.interact", lambda picture, **widgets: made.update(widgets))
    sliders(lambda gap=0.3, n=15: None, gap=(0.01, 10.0), n=(5, 300))
    assert [(w.value, w.min, w.max) for w in made.values()] == [(0.3, -2, 1), (15, 5, 300)]


def test_sliders_say_that_ipywidgets_is_missing(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    sliders(lambda n=15: None, n=(5, 300))
    assert "pip install ipywidgets" in capsys.readouterr().out


@pytest.mark.parametrize("name", files.NAMES)
def test_a_data_file_is_found(name):
    assert len(data_file(name).read_text("utf-8").splitlines()) > 80


def test_a_data_file_says_that_plotnine_is_missing(monkeypatch):
    monkeypatch.setattr(files, "distribution", lambda name: distribution(f"no-{name}"))
    with pytest.raises(InputError, match="pip install plotnine"):
        data_file("mpg.csv")


def test_an_unknown_data_file_is_refused():
    with pytest.raises(InputError, match=r"penguins\.csv"):
        data_file("penguin.csv")
