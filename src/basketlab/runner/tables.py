"""Setting pandas' tables as a typesetter would: words to the left, numbers to the right."""

import re

from bs4 import BeautifulSoup

_WORD = re.compile(r"\b(?!NaN|inf|to\b)[^\W\d]{2}")


def aligned(html: str) -> str:
    """The HTML with the class ``words`` on the cells of the index and of each column of text."""
    page = BeautifulSoup(html, "html.parser")
    for style in page.select("style[scoped]"):
        style.decompose()
    for table in page.select("table.dataframe"):
        # Columns are counted from the right, since cells of the index on the left may be merged.
        body = [row.find_all("td")[::-1] for row in table.select("tbody tr")]
        numeric = [
            not any(_WORD.search(c.text) for c in cells) for cells in zip(*body, strict=False)
        ]
        for row in table.find_all("tr"):
            for place, cell in enumerate(row.find_all(["th", "td"])[::-1]):
                if place >= len(numeric) or not numeric[place] or cell.has_attr("colspan"):
                    cell["class"] = "words"
    return str(page)
