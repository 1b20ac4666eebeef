"""A product network, and how near it comes to a known truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd

from basketlab.baskets.core import audit_table
from basketlab.errors import InputError, unknown


def positions(names: pd.Index, *edges: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The column of each edge's source, and of its target."""
    column = dict(zip(names.tolist(), range(len(names)), strict=True))
    try:
        sources, targets = (
            np.array([column[name] for table in edges for name in table[end].tolist()], int)
            for end in ("source", "target")
        )
    except KeyError as error:
        raise unknown("product or control variable", error.args[0], names) from None
    return sources, targets


def _no_control_edges() -> pd.DataFrame:
    return pd.DataFrame(columns=["source", "target"])


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Products and the edges between them.

    Attributes:
        products: every modelled product, with or without edges.
        edges: one row a pair, with ``source``, ``target``, ``directed`` and whatever the search
            adds. Where ``directed`` is false the data do not say which way the edge points. Such
            a row is still written in a direction that keeps all the rows free of cycles.
        method: the search that found it.
        settings: the search's settings, which ``fit_demand`` follows.
        control_edges: the published protocol's edges from a control variable to a product.
        audit: products left out, and limits reached.
    """

    products: tuple[str, ...]
    edges: pd.DataFrame
    method: str = "given"
    settings: Mapping[str, Any] = field(default_factory=dict)
    control_edges: pd.DataFrame = field(default_factory=_no_control_edges)
    audit: pd.DataFrame = field(default_factory=audit_table)

    @classmethod
    def from_edges(
        cls, edges: pd.DataFrame | Iterable[tuple[str, str]], products: Iterable[str] | None = None
    ) -> Self:
        """A network whose arrows you supply, as pairs or as ``source`` and ``target`` columns."""
        rows = edges if isinstance(edges, pd.DataFrame) else list(edges)
        table = pd.DataFrame(rows, columns=["source", "target"]).drop_duplicates(ignore_index=True)
        ends = sorted({*table["source"], *table["target"]})
        products = tuple(ends if products is None else products)
        if missing := set(ends) - set(products):
            raise unknown("product", min(missing), products)
        network = cls(products, table.assign(directed=True))
        if not nx.is_directed_acyclic_graph(graph := network.graph()):
            cycle = [source for source, _ in nx.find_cycle(graph)]
            raise InputError(f"These edges form a cycle: {' → '.join([*cycle, cycle[0]])}.")
        return network

    def __repr__(self) -> str:
        counts = f"{len(self.products)} products, {len(self.edges)} edges"
        return f"<Network: {counts}, {int(self.edges['directed'].sum())} of them directed>"

    def graph(self) -> nx.DiGraph:
        """Every row as an arrow, with its columns as attributes."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.products)
        for row in self.edges.to_dict("records"):
            graph.add_edge(row.pop("source"), row.pop("target"), **row)
        return graph

    def recovery(self, truth: pd.DataFrame) -> pd.Series:
        """Counts of how the true edges (``source``, ``target``) fared, and of false edges."""
        true = set(zip(truth["source"], truth["target"], strict=True))
        kinds = ["right", "reversed", "undirected", "missed", "false directed", "false undirected"]
        counts = dict.fromkeys(kinds, 0)
        for source, target, directed in self.edges[["source", "target", "directed"]].to_numpy():
            if (source, target) not in true and (target, source) not in true:
                counts["false directed" if directed else "false undirected"] += 1
            elif not directed:
                counts["undirected"] += 1
            else:
                counts["right" if (source, target) in true else "reversed"] += 1
        found = counts["right"] + counts["reversed"] + counts["undirected"]
        false = counts["false directed"] + counts["false undirected"]
        absent = len(self.products) * (len(self.products) - 1) // 2 - len(true)
        counts["missed"] = len(true) - found
        return pd.Series(
            {"true": len(true), "absent": absent, "found": found, "false": false} | counts
        )
