"""The code in the manual runs, and its links lead somewhere."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from bayes_linreg.cli.main import main
from bayes_linreg.plots import style

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.pymc
@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
def test_code_runs_and_prints_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    for code, shown in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(code, name(page), "exec"), namespace)
        assert " ".join(shown.split()) in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("[a-z]*/*.md"))], ids=name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([\w./-]+\.\w+|[\w./-]+/)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_prints_what_is_shown(capfd):
    page = (ROOT / "docs/command.md").read_text("utf-8")
    arguments, shown = re.search(r"bayes-linreg (.*)\n```\n\n```text\n([^`]*)", page).groups()
    main(arguments.split())
    assert " ".join(shown.split()) in " ".join(capfd.readouterr().out.split())


def test_the_readme_lists_every_page_of_the_manual():
    manual = (ROOT / "README.md").read_text("utf-8").partition("## The manual")[2]
    assert [name(page) for page in PAGES[1:] if f"(docs/{page.name})" not in manual] == []


def test_the_page_on_style_runs_and_its_names_exist():
    page = ROOT / "docs/site/style.rst"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    plt.close("all")
    assert tried
    assert not failed
    assert set(re.findall(r"^``([A-Z_]+)", page.read_text("utf-8"), re.MULTILINE)) <= set(
        dir(style)
    )


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+\.pyi?)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    folders = ROOT / "bayes_linreg", ROOT
    assert paths
    assert [path for path in paths if not any((x / path).exists() for x in folders)] == []
