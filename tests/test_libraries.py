import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import bayes_linreg as blr
from bayes_linreg.libraries import TESTED, LibraryError, naming_versions

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("library", TESTED)
def test_each_library_is_bounded_above_its_tested_version(library):
    lines = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["notebooks"]
    bounds = next(r for r in map(Requirement, lines) if r.name == library.replace("_", "-"))
    assert TESTED[library] in bounds.specifier
    assert f"{Version(TESTED[library]).major + 1}.0" not in bounds.specifier


@pytest.mark.pymc
def test_a_name_that_has_gone_from_a_module():
    code = """
import pymc.logprob.basic, bayes_linreg as blr
del pymc.logprob.basic.transformed_conditional_logp
blr.solve
"""
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert f"a part of pymc that version {version('pymc')} does not" in error.splitlines()[-1]


@pytest.mark.pymc
def test_an_attribute_that_has_gone_in_the_middle_of_a_check(five, monkeypatch):
    monkeypatch.delattr("pymc.step_methods.hmc.quadpotential.QuadPotentialDiag")
    with pytest.raises(LibraryError, match=f"version {version('pymc')} .*QuadPotentialDiag"):
        blr.check(five, 3, 2)


def test_a_users_own_error_is_not_blamed_on_a_version():
    import formulaic

    with pytest.raises(AttributeError, match="no_such_part"), naming_versions():
        _ = formulaic.no_such_part
    with pytest.raises(ModuleNotFoundError), naming_versions():
        import no_such_library  # noqa: F401
