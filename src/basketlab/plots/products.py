"""Charts whose labels are users' own product names."""

import textwrap
import warnings
from collections.abc import Sequence

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib_inline.backend_inline import set_matplotlib_formats


def show_any_script() -> None:
    """Show figures as SVG, whose text the browser sets, so that names in any script appear."""
    set_matplotlib_formats("svg")
    plt.rcParams.update({"font.family": "sans-serif", "font.sans-serif": ["DejaVu Sans", "Arial"]})
    # Matplotlib's own font then only measures the text.
    warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not")


def draw_bars(parts: pd.DataFrame, labels: pd.Series, colours: Sequence[str]) -> Figure:
    """One bar a product, first at the top, with one stacked part a column."""
    figure, ax = plt.subplots(figsize=(8, 1.2 + 0.32 * len(parts)))
    starts = parts.cumsum(axis=1) - parts
    for part, colour in zip(parts, colours, strict=True):
        ax.barh(range(len(parts)), parts[part], left=starts[part], color=colour, label=part)
    names = [textwrap.fill(name, 40, max_lines=2, placeholder=" …") for name in labels[parts.index]]
    ax.set_yticks(range(len(parts)), names, fontsize=9)
    ax.invert_yaxis()
    ax.grid(visible=False, axis="y")
    figure.legend(loc="outside upper right", ncols=len(colours), fontsize=9)
    return figure
