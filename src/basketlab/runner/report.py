"""An executed notebook as one page of prose, tables and figures, which needs no other file."""

from base64 import b64encode
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from docutils.utils.math import MathError
from docutils.utils.math.latex2mathml import tex2mathml
from jinja2 import Template
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode

from basketlab.runner.tables import aligned

_TEMPLATE = Path(__file__).parent / "pages" / "report.html"


def _maths(tex: str, options: dict[str, Any]) -> str:
    try:
        return tex2mathml(tex, as_block=options["display_mode"])
    except MathError:
        return f"<code>{escape(tex)}</code>"


_MARKDOWN = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, renderer=_maths)


def _block(output: NotebookNode) -> str:
    """An output as Markdown or HTML. Printed text and bare values are working, not findings."""
    data = output.get("data", {})
    if "text/markdown" in data:
        return _MARKDOWN.render(data["text/markdown"])
    if "text/html" in data:
        return f'<div class="wide">{aligned(data["text/html"])}</div>'
    if "image/svg+xml" in data:
        source = "image/svg+xml;base64," + b64encode(data["image/svg+xml"].encode()).decode()
    elif "image/png" in data:
        source = "image/png;base64," + data["image/png"]
    else:
        return ""
    width = output.metadata.get("image/png", {}).get("width", "")
    return f'<figure><img alt="Chart" width="{width}" src="data:{source}"></figure>'


def render(document: NotebookNode, source: str) -> str:
    """The report on the file named ``source``, from a notebook that was run for it."""
    blocks = []
    for cell in document.cells:
        if cell.cell_type == "markdown":
            blocks.append(_MARKDOWN.render(cell.source))
        blocks += [_block(output) for output in cell.get("outputs", [])]
    body = BeautifulSoup("\n".join(blocks), "html.parser")
    for link in body.select('a[href*=".ipynb"], a[href$=".md"]'):
        link.unwrap()
    heading = body.find("h1")
    title = heading.extract().get_text().split("·", 1)[-1].strip() if heading else "Report"
    sections = []
    for number, section in enumerate(body.find_all("h2"), start=1):
        section["id"] = f"section-{number}"
        sections.append(section.get_text())
    page = Template(_TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
    return page.render(
        title=title, source=source, sections=sections, body=str(body), version=version("basketlab")
    )
