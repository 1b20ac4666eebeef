"""Writing results so that users' text stays text."""

import re
from pathlib import Path

import networkx as nx
import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table's columns. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.rename(columns=_inert)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = safe[column].map(_inert)
    safe.to_csv(path, index=False, float_format="%.8g", lineterminator="\n")


def printable(text: str) -> str:
    """Text with a visible mark for each control character, which XML and SVG cannot hold."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", lambda match: chr(0x2400 + ord(match[0])), text)


def write_graphml(nodes: pd.DataFrame, edges: pd.DataFrame, path: Path) -> None:
    """Write a network for Gephi or Cytoscape. ``nodes`` is indexed by the ends of ``edges``."""

    def attributes(row: dict) -> dict:
        known = {key: value for key, value in row.items() if pd.notna(value)}
        return {key: printable(v) if isinstance(v, str) else v for key, v in known.items()}

    graph = nx.DiGraph()
    for node, row in nodes.to_dict("index").items():
        graph.add_node(printable(node), **attributes(row))
    for row in map(attributes, edges.to_dict("records")):
        graph.add_edge(row.pop("source"), row.pop("target"), **row)
    nx.write_graphml(graph, path)
