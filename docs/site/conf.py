"""Sphinx's settings. `make docs` runs gather.py first, and builds what that writes."""

import re
import shutil
from importlib import metadata
from inspect import isclass
from pathlib import Path

from docutils import nodes
from numpydoc.xref import DEFAULT_LINKS
from sphinx import addnodes

import bayes_linreg as blr
from docs.site.public import ENTRIES

ROOT = Path(__file__).resolve().parents[2]

project = "bayes_linreg"
release = metadata.version("bayes-linreg")
extensions = [
    "myst_nb",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.mathjax",
    "sphinx.ext.viewcode",
    "sphinx_copybutton",
    "sphinx_design",
]
exclude_patterns = ["_served"]

# Markdown as GitHub and Jupyter read it, and the notebooks with their stored outputs.
myst_enable_extensions = ["amsmath", "colon_fence", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
nb_execution_mode = "off"
nb_merge_streams = True

smartquotes = False  # readers copy "weak" and --out from the prose
default_role = "py:obj"
add_module_names = False
autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# Link our own types. numpydoc would link Python's and NumPy's too, which needs the network.
numpydoc_xref_aliases = {name: name for name in DEFAULT_LINKS} | {
    entry.value.__name__: entry.full_name for entry in ENTRIES if isclass(entry.value)
}
toc_object_entries_show_parents = "hide"
copybutton_exclude = ".linenos, .gp, .go"  # leave out prompts and output

# The site loads nothing from another host, so it also works in a room with no network.
mathjax_path = "tex-svg-full.js"
html_static_path = ["static", str(ROOT / "node_modules/mathjax/es5" / mathjax_path)]
html_css_files = ["site.css"]

html_theme = "pydata_sphinx_theme"
html_title = project
html_copy_source = False
html_show_copyright = False
html_theme_options = {
    "header_links_before_dropdown": 8,
    "navbar_align": "left",
    "secondary_sidebar_items": ["page-toc"],
    "show_toc_level": 2,
}
# These pages have no others in their section.
ALONE = ["index", "overview", "explorer", "figures/index", "docs/tutorial", "docs/maths"]
html_sidebars = {page: [] for page in [*ALONE, "listings/**"]}


def copy_served_files(app, error):
    """Put the explorer and the notebooks beside the pages that link to them."""
    if error is None:
        shutil.copytree(app.srcdir / "_served", app.outdir, dirs_exist_ok=True)


def drop_links_from_source(app, page, template, context, doctree):
    """Remove viewcode's links back to the reference, which miss a name that is re-exported."""
    if page.startswith("_modules/"):
        context["body"] = re.sub(r'<a class="viewcode-back".*?</a>\n?', "", context["body"])


def link_public_names(app, doctree):
    """Link a public name in the Markdown, such as `blr.fit` or `read_table`, to its page.

    A bare `prior` or `check` is left alone, since it may be an argument or a command.
    """
    if app.env.docname.startswith("reference/"):
        return
    for literal in list(doctree.findall(nodes.literal)):
        text = literal.astext()
        name = text.removeprefix("blr.")
        is_clear = name != text or "_" in name or name[:1].isupper()
        is_in_prose = isinstance(literal.parent, nodes.paragraph)
        if name in blr.__all__ and is_clear and is_in_prose:
            target = f"bayes_linreg.{name}"
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=target)
            literal.parent.replace(literal, link)
            link += literal


def resolve_short_name(app, env, node, content):
    """Let a docstring write `fit` or `Marginal`, whichever module it is in."""
    if node.get("refdomain") != "py":
        return None
    python = env.get_domain("py")
    target = node["reftarget"]
    matches = [name for name in python.objects if name.endswith(f".{target}")]
    if not matches:
        return None
    name = min(matches, key=len)
    return python.resolve_xref(env, node["refdoc"], app.builder, "obj", name, node, content)


def setup(app):
    app.connect("doctree-read", link_public_names)
    app.connect("missing-reference", resolve_short_name)
    app.connect("html-page-context", drop_links_from_source)
    app.connect("build-finished", copy_served_files)
