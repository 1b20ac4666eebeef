"""An executed notebook as one page of prose, tables and figures, which needs no other file."""

from base64 import b64encode
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

from docutils.utils.math import MathError
from docutils.utils.math.latex2mathml import tex2mathml
from jinja2 import Template
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode

from basketlab.runner.notebooks import tagged

PAGES = Path(__file__).with_name("pages")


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
        return f'<div class="wide">{data["text/html"]}</div>'
    if "image/svg+xml" in data:
        source = "image/svg+xml;base64," + b64encode(data["image/svg+xml"].encode()).decode()
    elif "image/png" in data:
        source = "image/png;base64," + data["image/png"]
    else:
        return ""
    width = output.metadata.get("image/png", {}).get("width", "")
    return f'<figure><img alt="Chart" width="{width}" src="data:{source}"></figure>'


def render(document: NotebookNode, source: str) -> str:
    """The report on the file named ``source``, without code, exercises or notes for its reader."""
    from bs4 import BeautifulSoup

    blocks = []
    for cell in document.cells:
        if tagged(cell, "notebook-only") or tagged(cell, "solution"):
            continue
        if cell.cell_type == "markdown":
            blocks.append(_MARKDOWN.render(cell.source))
        blocks += [_block(output) for output in cell.get("outputs", [])]
    body = BeautifulSoup("\n".join(blocks), "html.parser")
    for link in body.select('a[href*=".ipynb"], a[href$=".md"]'):
        link.unwrap()
    for style in body.select("style[scoped]"):
        style.decompose()
    for table in body.select("table.dataframe"):
        _align(table)
    heading = body.find("h1")
    title = heading.extract().get_text().split("·", 1)[-1].strip() if heading else "Report"
    sections = []
    for number, section in enumerate(body.find_all("h2"), start=1):
        section["id"] = f"section-{number}"
        sections.append(section.get_text())
    page = Template((PAGES / "report.html").read_text(encoding="utf-8"), autoescape=True)
    return page.render(
        title=title, source=source, sections=sections, body=str(body), version=version("basketlab")
    )


def _align(table: Any) -> None:
    """Mark the columns that hold words, counting from the right, past any merged index cells."""
    rows = [row.find_all(["th", "td"])[::-1] for row in table.find_all("tr")]
    words = {
        place
        for row in rows
        for place, cell in enumerate(row)
        if cell.name == "td" and sum(map(str.isalpha, cell.get_text().replace("NaN", ""))) > 2
    }
    for row in rows:
        for place, cell in enumerate(row):
            if place in words or place >= len(
                table.tbody.tr.find_all("td") if table.tbody.tr else row
            ):
                cell["class"] = "words"
