"""Small networks side by side, each product in the same place, for the lessons done by hand."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from basketlab.plots import draw_network


def side_by_side(
    graphs: Mapping[str, pd.DataFrame],
    places: Mapping[str, tuple[float, float]],
    *,
    labels: Mapping[str, str] | None = None,
    linked_only: bool = False,
    height: float = 2.3,
) -> Figure:
    """One titled panel a frame of edges, in rows of three where they divide so."""
    columns = 3 if len(graphs) % 3 == 0 else len(graphs)
    rows = len(graphs) // columns
    figure, axes = plt.subplots(
        rows, columns, figsize=(9, height * rows), gridspec_kw={"wspace": 0.1}
    )
    for ax, (title, edges) in zip(axes.flat, graphs.items(), strict=True):
        linked = {*edges["source"], *edges["target"]}
        shown = {node: at for node, at in places.items() if node in linked or not linked_only}
        draw_network(edges, ax, labels=labels, positions=shown, legend=False)
        ax.set_title(title)
    return figure
