"""Redraw the manual's pictures: run each page's code, and save the figure that is shown after it.

Usage: python -m docs.site.draw
"""

import contextlib
import re
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1]
# A block of code, and the picture that comes straight after it, if there is one.
BLOCK = re.compile(r"^```python\n(.*?)\n```\n(?:\n!\[[^\]]*\]\((pictures/\S+)\))?", re.S | re.M)


def draw(page: Path) -> None:
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    if not any(name for _, name in blocks):
        return
    namespace: dict = {}
    for code, name in blocks:
        if not name:
            exec(code, namespace)
            continue
        *setup, last = code.splitlines()
        exec("\n".join(setup), namespace)
        eval(last, namespace).savefig(DOCS / name, dpi=110)
        # A palette makes the files much smaller.
        picture = Image.open(DOCS / name).convert("RGB")
        picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(DOCS / name, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in sorted(DOCS.glob("*.md")):
            draw(page)
