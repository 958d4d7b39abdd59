"""The example assignment goes through the real nbgrader, by the commands of docs/nbgrader.md."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.nbgrader

ROOT = Path(__file__).parents[2]
MEAN = """
def posterior_mean(X, y, noise_sd, prior_sd):
    K = prior_sd**2 * X @ X.T + noise_sd**2 * np.eye(len(y))
    return prior_sd**2 * X.T @ np.linalg.solve(K, y)
"""
SLOPE = """
from sklearn.linear_model import Ridge
air_flow_slope = Ridge(225).fit(table.iloc[:, 1:], table.loss).coef_[0]
"""
# The fourth student on the roster hands in nothing.
HANDINS = {
    "student1": {"formula": MEAN, "slope": SLOPE},
    "student2": {"formula": MEAN.replace("**2", ""), "slope": SLOPE},
    "student3": {"formula": MEAN, "slope": SLOPE.replace("225", "0")},
}


def hand_in(course):
    import nbformat

    for student, cells in HANDINS.items():
        folder = course / "submitted" / student / "ridge"
        shutil.copytree(course / "release/ridge", folder)
        notebook = nbformat.read(folder / "ridge.ipynb", as_version=4)
        for cell in notebook.cells:
            cell.source = cells.get(cell.metadata.nbgrader.grade_id, cell.source)
        nbformat.write(notebook, folder / "ridge.ipynb")


def test_an_assignment_from_the_roster_to_the_feedback(tmp_path, monkeypatch):
    course = shutil.copytree(ROOT / "examples/nbgrader", tmp_path / "course")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "jupyter"))
    # nbgrader finds alembic on PATH, as it would in an activated environment.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    page = (ROOT / "docs/nbgrader.md").read_text("utf-8")
    for command in re.findall(r"(?m)^\$ (nbgrader .*)", page):
        if "autograde" in command:
            hand_in(course)
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=course, check=True)

    released = course / "release/ridge"
    assert {path.name for path in released.iterdir()} == {"ridge.ipynb", "stackloss.csv"}
    template = (released / "ridge.ipynb").read_text("utf-8")
    assert "YOUR CODE HERE" in template
    assert not re.search("linalg|WORKED_ANSWERS|unlikely", template)

    with open(course / "grades.csv", newline="") as stream:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(stream)}
    assert scores == {"student1": 3, "student2": 1, "student3": 2, "student4": 0}

    def feedback(student):
        return (course / "feedback" / student / "ridge/ridge.html").read_text("utf-8")

    assert "AssertionError" not in feedback("student1")
    assert "which of your scales are sds" in feedback("student2")
    assert "That is the least-squares slope" in feedback("student3")
