"""Charts whose labels are users' own product names."""

import textwrap
import warnings
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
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


def shortened(name: str) -> str:
    """A long name without its middle, as variants often differ at the end."""
    return name if len(name) <= 28 else f"{name[:16]}…{name[-11:]}"


def draw_shares(shares: pd.DataFrame, **labels: str) -> Figure:
    """A heat map of shares, in per cent. ``labels`` are the axes' title, xlabel and ylabel."""
    table = 100 * shares.rename(index=shortened, columns=shortened)
    figure, ax = plt.subplots(figsize=(3 + 0.6 * table.shape[1], 1.9 + 0.35 * len(table)))
    ax.pcolormesh(table, vmin=0, vmax=100, cmap="Greens")
    for i, j in np.argwhere(table.notna()):
        share = table.iloc[i, j]
        ink = "white" if share > 60 else "black"
        ax.text(j + 0.5, i + 0.5, f"{share:.0f}", c=ink, ha="center", va="center", in_layout=False)
    ax.set_xticks(np.arange(table.shape[1]) + 0.5, table.columns, rotation=35, ha="right")
    ax.set_yticks(np.arange(len(table)) + 0.5, table.index)
    ax.set(ylim=(len(table), 0), frame_on=False, **labels)
    ax.grid(False)
    return figure
