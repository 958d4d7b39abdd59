import re

import nbformat
import pytest

from notebooks.run import HERE, NOTEBOOKS


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def notebook(path):
    return nbformat.read(path, as_version=4)


@pytest.fixture(scope="session")
def course():
    """The notebooks by name, in the order of the guide's table."""
    guide = (HERE / "README.md").read_text("utf-8")
    names = re.findall(r"(?m)^\|.*\]\((\S+\.ipynb)\)", guide)
    return {name: nbformat.read(HERE / name, as_version=4) for name in names}
