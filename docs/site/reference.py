"""The reference: a page for each public name, and an index of them."""

import inspect
import re
from pathlib import Path

from docs.site.public import GROUPS, Entry, is_property

# In the gallery, a picture comes before the code that draws it.
EXHIBIT = re.compile(r"!\[([^\]\n]*)\]\((\S+\.png)\).*?```python\n(.*?)\n```", re.DOTALL)


def pages(gallery: str) -> dict[str, str]:
    """Return the reStructuredText of each page, by its path. Plots get pictures from `gallery`."""
    index = [
        _heading("Reference"),
        "Each name has a page, which is also its ``help()``. :doc:`/docs/api` says what they have "
        "in common. The examples begin with ``import bayes_linreg as blr``.",
        ".. py:module:: bayes_linreg",
        ".. toctree::\n   :hidden:\n\n   /docs/api",
    ]
    found = {}
    for title, entries in GROUPS.items():
        rows = [f"   * - :doc:`{_file(entry)}`\n     - {_summary(entry)}" for entry in entries]
        files = [f"   {_file(entry)}" for entry in entries]
        index += [
            _heading(title, "-"),
            ".. list-table::\n   :class: names\n   :widths: 1 3",
            "\n".join(rows),
            f".. toctree::\n   :hidden:\n   :caption: {title}",
            "\n".join(files),
        ]
        found |= {f"reference/{_file(entry)}.rst": _page(entry, gallery) for entry in entries}
    return found | {"reference/index.rst": "\n\n".join(index) + "\n"}


def _file(entry: Entry) -> str:
    # Some file systems cannot tell fit from Fit.
    return f"{entry.title}-class" if inspect.isclass(entry.value) else entry.title


def _heading(text: str, rule: str = "=") -> str:
    return f"{text}\n{rule * len(text)}"


def _summary(entry: Entry) -> str:
    return inspect.getdoc(entry.value).partition("\n")[0]


def _picture(entry: Entry, gallery: str) -> list[str]:
    """Show the gallery's first picture that one call of this function draws, if there is one."""
    for description, file, code in EXHIBIT.findall(gallery):
        if code.splitlines()[-1].startswith(f"blr.{entry.path}("):
            caption = "From :doc:`the gallery </figures/index>`, which has its code."
            return [f".. figure:: /figures/{file}\n   :alt: {description}", f"   {caption}"]
    return []


def _page(entry: Entry, gallery: str) -> str:
    module, _, name = entry.full_name.rpartition(".")
    parts = [_heading(entry.title), f".. currentmodule:: {module}"]
    if inspect.ismodule(entry.value):
        parts.append(f".. automodule:: {entry.full_name}")
        if entry.path == "plots.style":  # its names are constants, which have no docstrings
            parts.append(Path(__file__).with_name("style.rst").read_text("utf-8"))
    elif inspect.isclass(entry.value):
        parts += _class(entry, name)
    else:
        parts += [*_picture(entry, gallery), f".. autofunction:: {name}"]
    return "\n\n".join(parts) + "\n"


def _class(entry: Entry, name: str) -> list[str]:
    has_parameters = "\nParameters\n" in inspect.getdoc(entry.value)
    parts = [f".. autoclass:: {name}{'' if has_parameters else '()'}"]
    if entry.bases:
        links = " and ".join(f":class:`~{base.full_name}`" for base in entry.bases)
        parts.append(f"   It also has every member of {links}.")
    members = entry.members
    properties = [member for member in members if is_property(members[member], member)]
    methods = [member for member in members if member not in properties]
    if properties:
        parts.append("   .. rubric:: Properties")
        parts += [f"   .. autoproperty:: {member}" for member in properties]
    if methods:
        parts.append("   .. rubric:: Methods")
        parts += [f"   .. automethod:: {member}" for member in methods]
    return parts
