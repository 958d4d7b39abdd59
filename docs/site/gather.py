"""Gather the site's source from the repository, where each page is written once.

Usage: python -m docs.site.gather FOLDER

The pages keep their paths, so their relative links hold. Only three kinds of link change: a
folder's README becomes its index, a source file gets a page, and an HTML file is served as it is.
"""

import json
import posixpath
import re
import sys
from pathlib import Path

from docs.site import reference

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", "docs/*.md", "figures/README.md", "notebooks/README.md", "notebooks/*.ipynb"]
PICTURES = {".png", ".gif", ".svg", ".jpg", ".webp"}
RENAMED = {
    "README.md": "overview.md",
    "figures/README.md": "figures/index.md",
    "notebooks/README.md": "notebooks/index.md",
}
NOT_GUIDES = {"docs/tutorial.md", "docs/maths.md", "docs/api.md"}  # each has a place of its own
SERVED = "_served"  # Sphinx copies this folder to the top of the site
LINK = re.compile(r"\[(?P<text>[^\[\]]*)\]\((?P<path>[\w./-]+)(?P<anchor>#[^)\s]*)?\)")


class Source:
    """The files that Sphinx reads, by their paths."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.pages = [name for pattern in PAGES for name in _matching(pattern)]

    def add(self, name: str, text: str) -> None:
        self.files[name] = text.encode()

    def add_page(self, name: str) -> None:
        text = _read(name)
        convert = self._notebook if name.endswith(".ipynb") else self.relink
        text = convert(name, text)
        if name == "notebooks/README.md":
            text += _toctree(_in_order_of(text, _matching("notebooks/*.ipynb")))
        self.add(RENAMED.get(name, name), text)

    def _notebook(self, name: str, text: str) -> str:
        self.add(f"{SERVED}/{name}", text)
        notebook = json.loads(text)
        prose = [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]
        for cell in prose:
            cell["source"] = self.relink(name, "".join(cell["source"]))
        download = f'<a href="{Path(name).name}" download>Download this notebook</a> to run it.'
        prose[0]["source"] += f"\n\n{download}"
        return json.dumps(notebook)

    def relink(self, page: str, text: str) -> str:
        """Point a page's links at the site's own files, and add the files that they need."""
        folder = posixpath.dirname(page)

        def in_the_site(link: re.Match) -> str:
            target = posixpath.normpath(posixpath.join(folder, link["path"]))
            path = ROOT / target
            if not path.exists():  # code such as f[0](x), or a fault that Sphinx will report
                return link[0]
            if path.suffix == ".html":
                self.files[f"{SERVED}/{target}"] = path.read_bytes()
                return f'<a href="{link["path"]}">{link["text"]}</a>'
            if path.suffix in PICTURES:
                self.files[target] = path.read_bytes()
                return link[0]
            if target in self.pages:
                target = RENAMED.get(target, target)
            else:
                target = self._add_listing(target)
            relative = posixpath.relpath(target, folder or ".")
            return f"[{link['text']}]({relative}{link['anchor'] or ''})"

        return LINK.sub(in_the_site, text)

    def _add_listing(self, name: str) -> str:
        """Add a page that shows a source file, or those of a folder, and return its path."""
        is_folder = (ROOT / name).is_dir()
        parts = ["---\norphan: true\nnosearch: true\n---", f"# `{name}`"]
        for file in _matching(f"{name}/*.*") if is_folder else [name]:
            if is_folder:
                parts.append(f"## `{Path(file).name}`")
            language = "python" if file.endswith(".py") else "text"
            parts.append(f"``````{language}\n{_read(file)}``````")
        page = f"listings/{name.lstrip('.')}.md"
        self.add(page, "\n\n".join(parts) + "\n")
        return page

    def add_guides(self) -> None:
        """Make the README's table of the manual into the page that leads to the guides."""
        table = re.search(r"^## The manual\n+((?:\|.*\n)+)", _read("README.md"), re.MULTILINE)[1]
        guides = [name for name in _matching("docs/*.md") if name not in NOT_GUIDES]
        in_order = _in_order_of(table, guides)
        self.add("guides.md", "# Guides\n\n" + self.relink("README.md", table) + _toctree(in_order))

    def write(self, folder: Path) -> None:
        """Touch only what has changed, so that Sphinx reads only that again."""
        for path in folder.rglob("*"):
            if path.is_file() and path.relative_to(folder).as_posix() not in self.files:
                path.unlink()
        for name, content in self.files.items():
            path = folder / name
            if not path.exists() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


def _matching(pattern: str) -> list[str]:
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern))


def _read(name: str) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def _in_order_of(text: str, names: list[str]) -> list[str]:
    """Sort files by the table rows that link to them in a guide. Any others come last."""
    rows = "\n".join(line for line in text.splitlines() if line.startswith("|"))
    linked = [Path(link["path"]).name for link in LINK.finditer(rows)]
    linked += [Path(name).name for name in names]
    return sorted(names, key=lambda name: linked.index(Path(name).name))


def _toctree(names: list[str]) -> str:
    entries = "".join(f"/{name}\n" for name in names)
    return f"\n```{{toctree}}\n:hidden:\n\n{entries}```\n"


def gather() -> Source:
    source = Source()
    for name in source.pages:
        source.add_page(name)
    source.add_guides()
    for name in "index.md", "explorer.md":  # written as if they stood at the top of the repository
        source.add(name, source.relink(name, _read(f"docs/site/{name}")))
    for name, text in reference.pages(_read("figures/README.md")).items():
        source.add(name, text)
    return source


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if folder.exists() and any(folder.iterdir()) and not (folder / SERVED).is_dir():
        sys.exit(f"{folder} holds other files, which would be deleted. Name a new folder.")
    gather().write(folder)
