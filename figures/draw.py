"""Redraw the gallery: run the code in README.md, and save the picture that each block ends with.

Usage: python figures/draw.py [FOLDER]
"""

import re
import sys
from pathlib import Path

from matplotlib.animation import Animation
from matplotlib.figure import Figure

HERE = Path(__file__).resolve().parent
# A picture, if there is one, and the next block of code.
SECTION = re.compile(r"(?:!\[[^\]]*\]\((\S+\.(?:png|gif))\).*?)?```python\n(.*?)\n```", re.DOTALL)


def save(picture: Figure | Animation, path: Path) -> None:
    if isinstance(picture, Animation):
        picture.save(path, writer="pillow", dpi=80)
    else:
        picture.savefig(path, dpi=110, pil_kwargs={"optimize": True})


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    namespace: dict = {}
    for name, code in SECTION.findall((HERE / "README.md").read_text(encoding="utf-8")):
        *setup, last = code.splitlines()
        exec("\n".join(setup) if name else code, namespace)
        if name:
            save(eval(last, namespace), folder / name)
            print(folder / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE)
