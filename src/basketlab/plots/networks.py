"""Drawing a product network: Graphviz places the products and matplotlib draws them."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pygraphviz
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Affine2DBase

from basketlab.plots.style import COMPLEMENT, NEUTRAL, SUBSTITUTE

# Lengths are in points, at the drawing's natural size.
FONT_SIZE = 9.0
PAGE_WIDTH = 720.0
LEGEND_HEIGHT = 22.0
LARGEST_ZOOM = 1.2
# Layers show the direction of a few arrows best; springs show the clusters of many.
MOST_IN_LAYERS = 14


class _Fit(Affine2DBase):
    """Centres the drawing in its axes, above any legend, at whatever size they end up."""

    def __init__(self, ax: Axes, low: np.ndarray, high: np.ndarray, footer: float) -> None:
        super().__init__()
        self.ax, self.low, self.high, self.footer = ax, low, high, footer

    def get_matrix(self) -> np.ndarray:
        box, point = self.ax.bbox, self.ax.figure.dpi / 72
        room = np.array([box.width, box.height - self.footer * point])
        zoom = min(*(room / (self.high - self.low)), LARGEST_ZOOM * point)
        centred = Affine2D().translate(*-(self.low + self.high) / 2).scale(zoom)
        return centred.translate(*(box.p1 - room / 2)).get_matrix()


class _Label(Text):
    """Text that shrinks with the drawing, and so stays inside its box in axes of any size."""

    def draw(self, renderer: RendererBase) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (1, 0)])
        self.set_fontsize(FONT_SIZE * (right - left) / renderer.points_to_pixels(1.0))
        super().draw(renderer)


def _wrapped(label: object) -> str:
    return textwrap.fill(str(label), 17, max_lines=5, placeholder=" …")


def _box(text: str) -> tuple[float, float]:
    font, lines = FontProperties(size=FONT_SIZE), text.split("\n")
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    return max(max(widths) + 12, 22), 1.25 * FONT_SIZE * len(lines) + 9


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",") for point in text.split()], float)


def _graphviz(
    boxes: np.ndarray, pairs: list[tuple[int, int]], fixed: np.ndarray | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each box's centre and each edge's Bézier points. Graphviz sees numbers, never names."""
    graph = pygraphviz.AGraph(directed=True, strict=False, splines="true", esep="+3")
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    graph.edge_attr.update(dir="none")
    for node, (width, height) in enumerate(boxes / 72):
        graph.add_node(node, width=width, height=height)
    for key, pair in enumerate(pairs):
        graph.add_edge(*pair, key=str(key))
    if fixed is not None:
        for node, (x, y) in enumerate(fixed):
            graph.get_node(node).attr["pos"] = f"{x},{y}"
        graph.layout("nop")
    elif len(boxes) <= MOST_IN_LAYERS:
        graph.graph_attr.update(rankdir="LR", nodesep=0.2, ranksep=0.5)
        graph.layout("dot")
    else:
        graph.graph_attr.update(overlap="vpsc", sep="+11", pack=12, start=1)
        degree = np.bincount(np.ravel(pairs).astype(int))
        for key, pair in enumerate(pairs):  # tight clusters need more room
            graph.get_edge(*pair, key=str(key)).attr["len"] = 0.8 + 0.25 * degree[list(pair)].min()
        graph.layout("neato")
    centres = np.vstack([_points(graph.get_node(node).attr["pos"]) for node in range(len(boxes))])
    curves = [graph.get_edge(*pair, key=str(key)).attr["pos"] for key, pair in enumerate(pairs)]
    return centres, [_points(curve) for curve in curves]


def _spread(positions: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Given positions, scaled until there is room for an arrow between any two boxes."""
    first, second = np.triu_indices(len(boxes), 1)
    apart = np.abs(positions[first] - positions[second])
    needed = (boxes[first] + boxes[second]) / 2 + 26
    with np.errstate(divide="ignore"):
        scales = (needed / apart).min(axis=1)
    return positions * scales[np.isfinite(scales)].max(initial=1)


def _legend(edges: pd.DataFrame, roomy: bool) -> list[Line2D]:
    effect, undirected = edges["effect"], ~edges["directed"]
    kinds = [
        ("complement", COMPLEMENT, 2.5, effect > 0),
        ("substitute", SUBSTITUTE, 2.5, effect < 0),
        ("no arrowhead: direction unknown", NEUTRAL, 0, undirected & effect.notna() & roomy),
    ]
    return [
        Line2D([], [], color=colour, linewidth=width, label=label)
        for label, colour, width, rows in kinds
        if rows.any()
    ]


def draw_network(
    edges: pd.DataFrame,
    ax: Axes | None = None,
    *,
    labels: Mapping[str, str] | pd.Series | None = None,
    around: str | None = None,
    nodes: Iterable[str] = (),
    positions: Mapping[str, tuple[float, float]] | None = None,
    legend: bool = True,
) -> Figure:
    """Draw ``source`` → ``target``, by ``directed`` and ``effect`` where there are such columns.

    Args:
        ax: the axes to fit the drawing into. Without them the figure takes the size it needs.
        labels: the text to show for each product.
        around: show only this product and its neighbours.
        nodes: products to show even if they have no edge.
        positions: each product's place, in any unit.
    """
    edges = edges.assign(
        directed=edges["directed"].astype(bool) if "directed" in edges else True,
        effect=edges["effect"].astype(float) if "effect" in edges else np.nan,
    ).sort_values(["source", "target"])
    if around is not None:
        touching = edges[(edges["source"] == around) | (edges["target"] == around)]
        nodes = [around, *touching["source"], *touching["target"]]
        edges = edges[edges["source"].isin(nodes) & edges["target"].isin(nodes)]
    shown = list(dict.fromkeys([*nodes, *(positions or ()), *edges["source"], *edges["target"]]))
    own_figure = ax is None
    ax = ax or plt.subplots(figsize=(4, 0.8), layout="constrained")[1]
    figure = cast(Figure, ax.get_figure(root=True))
    ax.set_axis_off()
    if not shown:
        ax.text(0.5, 0.5, "No edges", ha="center", va="center", transform=ax.transAxes)
        return figure

    texts = [_wrapped(node if labels is None else labels.get(node, node)) for node in shown]
    boxes = np.array([_box(text) for text in texts])
    place = {node: k for k, node in enumerate(shown)}
    pairs = [(place[a], place[b]) for a, b in zip(edges["source"], edges["target"], strict=True)]
    fixed = _spread(np.array([positions[n] for n in shown], float), boxes) if positions else None
    centres, curves = _graphviz(boxes, pairs, fixed)

    extent = np.vstack([centres - boxes / 2, centres + boxes / 2, *curves])
    low, high = extent.min(axis=0) - 6, extent.max(axis=0) + 6
    if handles := _legend(edges, own_figure) if legend else []:
        key = ax.legend(handles=handles, loc="lower center", ncols=3, fontsize=8, borderaxespad=0)
        key.set_in_layout(False)
    fit = _Fit(ax, low, high, LEGEND_HEIGHT if handles else 0)
    if own_figure:
        width, height = (high - low) * min(1, PAGE_WIDTH / (high - low)[0])
        figure.set_size_inches(
            max(width + 6, 125 * len(handles)) / 72, (height + fit.footer + 6) / 72
        )

    sizes = (edges["effect"].abs() / edges["effect"].abs().max()).fillna(0.2)
    for curve, size, edge in zip(curves, sizes, edges.itertuples(), strict=True):
        colour = COMPLEMENT if edge.effect > 0 else SUBSTITUTE if edge.effect < 0 else NEUTRAL
        path = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
        style = "-|>" if edge.directed else "-"
        arrow = FancyArrowPatch(path=path, arrowstyle=style, mutation_scale=11, color=colour)
        arrow.set(linewidth=0.7 + 2.6 * size, transform=fit, in_layout=False)
        ax.add_artist(arrow)
    for node, text, (x, y), (width, height) in zip(shown, texts, centres, boxes, strict=True):
        fill, rim = ("#E4E4E4", "#222222") if node == around else ("#F8F8F8", "#AAAAAA")
        corner = (x - width / 2 + 4, y - height / 2 + 4)
        frame = FancyBboxPatch(corner, width - 8, height - 8, boxstyle="round,pad=4")
        frame.set(facecolor=fill, edgecolor=rim, linewidth=0.7, transform=fit, in_layout=False)
        ax.add_artist(frame)
        label = _Label(x, y, text, ha="center", va="center", parse_math=False, clip_on=False)
        label.set(fontsize=FONT_SIZE, transform=fit, in_layout=False)
        ax.add_artist(label)
    return figure
