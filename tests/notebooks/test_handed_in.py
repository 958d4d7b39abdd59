"""Solved notebooks get full marks from `grade --course`: today's, and those of an earlier release.

solved_ad3b2c1.json.gz has the code cells of that release's notebooks, with its worked answers
written into the exercises, and each exercise's part and parameters. It must never change.
"""

import ast
import builtins
import gzip
import inspect
import json
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import bayes_linreg as blr
from bayes_linreg.cli.grade import _score
from bayes_linreg.cli.main import main
from bayes_linreg.course import answers
from bayes_linreg.grading import handin
from bayes_linreg.grading.supervisor import Findings
from bayes_linreg.grading.verdict import FormulaCheck
from notebooks.run import parts, tagged

RELEASED = json.loads(
    gzip.decompress(Path(__file__).with_name("solved_ad3b2c1.json.gz").read_bytes())
)
EXERCISES = blr.Answers(answers).exercises


def written(folder, cells):
    path = folder / "handed-in.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell(cell) for cell in cells]), path)
    return path


@pytest.fixture
def grade(tmp_path, capsys):
    def grade(cells):
        main(["grade", str(written(tmp_path, cells)), "--course", "--json"])
        (file,) = json.loads(capsys.readouterr().out)["files"]
        return file

    return grade


def solved(exercise):
    """An exercise's cell, as a student who typed in the worked answer would leave it."""
    name, call = parts(exercise)
    (function,) = ast.parse(inspect.getsource(getattr(answers, name))).body
    function.decorator_list = []
    return f"from bayes_linreg import priors\n\n{ast.unparse(function)}\n\n{call}"


def solved_cells(notebook):
    exercises = tagged(notebook, "exercise")
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    return [solved(cell) if cell in exercises else cell for cell in cells]


def released(name):
    """The test case of a released notebook. One that loads PyMC takes longer."""
    is_slow = any("import pymc" in cell for cell in RELEASED["notebooks"][name])
    return pytest.param(name, marks=[pytest.mark.slow, pytest.mark.pymc] if is_slow else [])


def test_the_released_exercises_keep_their_names_parameters_and_parts():
    assert len(RELEASED["exercises"]) == 35
    for name, before in RELEASED["exercises"].items():
        exercise = EXERCISES[name]
        assert {"part": exercise.part, "parameters": list(exercise.parameters)} == before


def test_no_new_exercise_is_in_a_released_part():
    released_parts = {exercise["part"] for exercise in RELEASED["exercises"].values()}
    in_them = {name for name, exercise in EXERCISES.items() if exercise.part in released_parts}
    assert in_them == RELEASED["exercises"].keys()


@pytest.mark.parametrize("name", [released(name) for name in RELEASED["notebooks"]])
def test_a_solved_notebook_of_the_release_gets_full_marks(grade, name):
    number = name.partition("-")[0]
    count = sum(e["part"].split()[0] == number for e in RELEASED["exercises"].values())
    file = grade(RELEASED["notebooks"][name])
    assert (file["score"], file["out_of"]) == (count, count), file


def test_a_released_notebook_still_loses_the_mark_of_an_exercise_that_it_lacks(grade):
    cells = RELEASED["notebooks"]["1-least-squares.ipynb"]
    file = grade([cell for cell in cells if "def least_squares" not in cell])
    assert (file["score"], file["out_of"]) == (2, 3)


def test_the_solved_notebooks_get_full_marks(grade, course):
    """They are handed in as one file, so that PyMC is loaded only once.

    This has no `pymc` mark, because notebooks/run.py marks the same answers on the newer PyMC.
    """
    count = sum(len(tagged(notebook, "exercise")) for notebook in course.values())
    file = grade([cell for notebook in course.values() for cell in solved_cells(notebook)])
    assert (file["score"], file["out_of"]) == (count, count), file


def test_a_solved_notebook_needs_nothing_from_another(notebook, tmp_path):
    path = written(tmp_path, solved_cells(notebook))
    statements = handin.statements(str(path), EXERCISES)
    defined = {name for statement in statements for name in statement.binds} | set(dir(builtins))
    assert {name for statement in statements for name in statement.uses} <= defined


def test_a_notebook_alone_is_marked_out_of_its_own_exercises(notebook):
    names = [parts(cell)[0] for cell in tagged(notebook, "exercise")]
    results = {name: FormulaCheck(name, "unwritten", "") for name in names}
    found = Findings(results, notes=[], error=None, left_out=[], unmarked=[], stopped={})
    assert _score("handed-in.ipynb", found, EXERCISES, required=[]).out_of == len(names)


def test_an_unsolved_notebook_gets_no_marks(grade, course):
    cells = course["5-choosing-the-penalty.ipynb"].cells
    file = grade([cell.source for cell in cells if cell.cell_type == "code"])
    assert (file["score"], file["out_of"]) == (0, 4)
