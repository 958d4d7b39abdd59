"""Check that every link, anchor and picture in the built site exists, and that none is remote.

Usage: python -m docs.site.links FOLDER

Sphinx checks its own references, but not the raw HTML of notebooks and of gather.py.
"""

import sys
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """The anchors of one page, and the addresses that it links to or loads."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str | None] = {""}
        self.links: list[str] = []
        self.loads: list[str] = []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        self.anchors.add(values.get("id"))
        address = values.get("href") or values.get("src")
        if address:
            (self.links if tag == "a" else self.loads).append(address)


read = cache(Page)


def faults(path: Path) -> list[str]:
    page = read(path)
    found = [f"loads {address}" for address in page.loads if urlsplit(address).netloc]
    # What follows # in a frame's address is for its script, and is no anchor.
    for address in page.links + [address.partition("#")[0] for address in page.loads]:
        parts = urlsplit(address)
        if parts.scheme or parts.netloc:
            continue
        target = (path.parent / unquote(parts.path)).resolve() if parts.path else path
        if not target.is_file():
            found.append(f"has no file for {address}")
        elif parts.fragment and unquote(parts.fragment) not in read(target).anchors:
            found.append(f"has no anchor for {address}")
    return found


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    pages = [path for path in sorted(folder.rglob("*.html")) if "_static" not in path.parts]
    lines = [f"{path.relative_to(folder)} {fault}" for path in pages for fault in faults(path)]
    if lines or not pages:
        sys.exit("\n".join(lines) or f"{folder} has no pages.")
