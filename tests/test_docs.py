"""The code in the manual runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from bayes_linreg.cli.main import main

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
