"""A run's notebooks and the manual as a static site, which opens from disk with no network."""

import re
import shutil
from collections.abc import Mapping, Sequence
from importlib import util
from io import StringIO
from pathlib import Path
from typing import Any

import nbformat
from jinja2 import Template
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from basketlab.resources import ROOT
from basketlab.runner.folder import copy, files_in
from basketlab.runner.notebooks import Notebook, tagged
from basketlab.runner.tables import aligned

PAGES = Path(__file__).with_name("pages")
_SETTINGS = {
    "project": "basketlab",
    "extensions": ["myst_nb"],
    "myst_enable_extensions": ["dollarmath", "amsmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 3,
    "myst_update_mathjax": False,
    "nb_execution_mode": "off",
    "nb_render_markdown_format": "myst",
    "smartquotes": False,  # users' text is shown as typed
    "mathjax_path": "mathjax/MathJax.js?config=TeX-AMS-MML_HTMLorMML-full",
    "html_theme": "furo",
    "html_title": "basketlab",
    "html_static_path": ["_static"],
    "html_css_files": ["site.css"],
    "html_js_files": [("maths.js", {"priority": 100})],
    "html_copy_source": False,
    "html_use_index": False,
    "html_show_copyright": False,
    "html_show_search_summary": False,  # a page on disk may not fetch another
}
_LINK = re.compile(r"!?\[([^\]]*)\]\((?![a-z]+:|#)([^)#]+)[^)]*\)")


def _title(document: nbformat.NotebookNode) -> str:
    return document.cells[0].source.splitlines()[0].lstrip("# ")


def _fold(cell: nbformat.NotebookNode, tag: str, what: str) -> None:
    cell.metadata.tags = [tag]
    cell.metadata.mystnb = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}


def _add_notebook(path: Path, source: Path) -> str:
    """Add a page, with the cells folded that are folded in the notebook."""
    document = nbformat.read(path, as_version=4)
    for cell in document.cells:
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "text/html" in data:
                data["text/html"] = aligned(data["text/html"])
        if tagged(cell, "solution"):
            _fold(cell, "hide-cell", "the solution")
        elif cell.metadata.get("jupyter", {}).get("source_hidden"):
            _fold(cell, "hide-input", "the code behind these words")
    nbformat.write(document, source / "notebooks" / path.name)
    return _title(document)


def _add_placeholder(notebook: Notebook, source: Path) -> None:
    """A page for a notebook that was left out, so that links to it lead somewhere."""
    document = notebook.read()
    note = f"This run left the notebook out. Add it with `--only {notebook.name[:2]}`."
    text = f"# {_title(document)}\n\n{note}"
    document.cells = [nbformat.v4.new_markdown_cell(text)]
    document.metadata = {"orphan": True}
    nbformat.write(document, source / "notebooks" / f"{notebook.name}.ipynb")


def _add_manual(source: Path) -> list[str]:
    """Copy the manual. A link to a part of the repository that is not here becomes plain text."""
    pages = [path.relative_to(ROOT) for path in sorted(ROOT.glob("docs/*.md"))]
    pages += [path.relative_to(ROOT) for path in ROOT.glob("data/README.md")]
    for page in pages:
        copy(ROOT / page, source / page)
    for page in (source / page for page in pages):
        text = _LINK.sub(
            lambda link, here=page.parent: link[0 if (here / link[2]).is_file() else 1],  # type: ignore[misc]
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")
    return [page.with_suffix("").as_posix() for page in pages]


def build(stage: Path, notebooks: Sequence[Notebook], entries: Mapping[str, Any]) -> None:
    """Add index.html and its pages to a folder that holds the notebooks of ``entries``."""
    source, html = stage / ".site" / "source", stage / ".site" / "html"
    (source / "notebooks").mkdir(parents=True)
    runs = {
        name: {**entry, "title": _add_notebook(stage / "notebooks" / f"{name}.ipynb", source)}
        for name, entry in sorted(entries.items())
    }
    for notebook in notebooks:
        if notebook.name not in entries:
            _add_placeholder(notebook, source)
    index = Template((PAGES / "index.md").read_text(encoding="utf-8"))
    claims = (stage / "claims.csv").exists()
    text = index.render(runs=runs, manual=_add_manual(source), claims=claims)
    (source / "index.md").write_text(text, encoding="utf-8")
    for name in ("site.css", "maths.js"):
        copy(PAGES / name, source / "_static" / name)
    mathjax: Any = util.find_spec("jupyter_server_mathjax")
    unused = shutil.ignore_patterns("localization", "a11y", "mhchem*", "SVG", "otf", "eot")
    static = Path(mathjax.origin).with_name("static")
    shutil.copytree(static, stage / "_static" / "mathjax", ignore=unused)
    with docutils_namespace():
        folders = (source, None, html, stage / ".site" / "doctrees")
        Sphinx(*folders, "html", dict(_SETTINGS), status=None, warning=StringIO()).build()
    for name in files_in(html):
        copy(html / name, stage / name)
