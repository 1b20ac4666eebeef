"""PC's second phase: colliders, then Meek's four rules, never closing a cycle."""

from collections.abc import Iterator, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from basketlab.network.graph import positions
from basketlab.network.skeleton import Skeleton


def _members(nodes: int) -> Iterator[int]:
    """The nodes in a set that is held as the bits of an integer."""
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


class Pattern:
    """A graph whose edges become arrows one at a time. Sets of nodes are integers' bits."""

    def __init__(self, adjacent: np.ndarray) -> None:
        packed = np.packbits(adjacent, axis=1, bitorder="little")
        self.neighbours = [int.from_bytes(row.tobytes(), "little") for row in packed]
        self.undirected = list(self.neighbours)
        self.parents = [0] * len(adjacent)
        self.children = [0] * len(adjacent)
        self._ancestors = [1 << node for node in range(len(adjacent))]
        self._descendants = list(self._ancestors)

    def join(self, a: int, b: int) -> None:
        """Add an undirected edge, unless the pair has an edge."""
        for one, other in ((a, b), (b, a)):
            self.undirected[one] |= 1 << other & ~self.neighbours[one]
            self.neighbours[one] |= 1 << other

    def allows(self, source: int, target: int) -> bool:
        """Whether the arrow would neither reverse another nor close a cycle."""
        return not self._descendants[target] >> source & 1

    def orient(self, source: int, target: int) -> bool:
        """Turn an undirected edge into an arrow if that is allowed, and say whether it was."""
        if not (self.undirected[source] >> target & 1 and self.allows(source, target)):
            return False
        self.undirected[source] ^= 1 << target
        self.undirected[target] ^= 1 << source
        self.children[source] |= 1 << target
        self.parents[target] |= 1 << source
        above, below = self._ancestors[source], self._descendants[target]
        newly_above, newly_below = (
            above & ~self._ancestors[target],
            below & ~self._descendants[source],
        )
        for node in _members(newly_above):
            self._descendants[node] |= below
        for node in _members(newly_below):
            self._ancestors[node] |= above
        return True

    def impose(self, required: np.ndarray, forbidden: np.ndarray) -> None:
        """Point required edges their way, and edges that are forbidden one way the other way."""
        for source, target in [*np.argwhere(required).tolist(), *np.argwhere(forbidden.T).tolist()]:
            self.orient(source, target)

    def _forced(self, a: int, b: int) -> bool:
        """Whether one of Meek's rules turns a — b into a → b."""
        if self.parents[a] & ~self.neighbours[b] or self.children[a] & self.parents[b]:
            return True  # 1: c → a with c, b apart.  2: a → c → b.
        beside = self.undirected[a] & self.parents[b]
        if any(beside & ~self.neighbours[c] & ~(1 << c) for c in _members(beside)):
            return True  # 3: a — c → b and a — d → b with c, d apart.
        apart = self.undirected[a] & ~self.neighbours[b]
        # 4: a — d → c → b with a, c adjacent and d, b apart.
        return any(self.parents[c] & apart for c in _members(self.neighbours[a] & self.parents[b]))

    def apply_meek_rules(self) -> None:
        """Orient every edge whose other direction would make a new collider or a cycle."""
        changed = True
        while changed:
            changed = False
            for a in range(len(self.undirected)):
                for b in _members(self.undirected[a]):
                    changed |= self._forced(a, b) and self.orient(a, b)

    def arrows(self) -> np.ndarray:
        """The arrows so far, as a boolean matrix ``[source, target]``."""
        arrows = np.zeros((len(self.children),) * 2, bool)
        for source, children in enumerate(self.children):
            arrows[source, list(_members(children))] = True
        return arrows

    def order(self, *, opposite: bool = False) -> list[int]:
        """An order that follows the arrows and, where it can, adds no collider (Dor and Tarsi).

        Given the choice, it follows the nodes' numbers, or else does the ``opposite``.
        """
        left, backwards = (1 << len(self.parents)) - 1, []

        def adds_no_collider(node: int) -> bool:
            around = self.neighbours[node] & left
            loose = _members(self.undirected[node] & left)
            return all(around & ~self.neighbours[other] == 1 << other for other in loose)

        def turns(node: int) -> int:
            """The undirected edges that run against the numbers if a node goes last, net."""
            loose = self.undirected[node] & left
            return opposite * (2 * (loose >> node).bit_count() - loose.bit_count())

        while left:
            sinks = [node for node in _members(left) if not self.children[node] & left][::-1]
            sinks, before = sorted(sinks, key=turns, reverse=True) if opposite else sinks, left
            for node in filter(adds_no_collider, sinks):
                if turns(node) < 0 and left != before:
                    break
                backwards.append(node)
                left ^= 1 << node
            if left == before:
                backwards.append(sinks[0])
                left ^= 1 << sinks[0]
        return backwards[::-1]

    def rows(self) -> list[tuple[int, int, bool]]:
        """Each edge as (source, target, directed), with the undirected ones following ``order``."""
        rank = {node: place for place, node in enumerate(self.order())}
        return [
            (source, target, bool(self.children[source] >> target & 1))
            for source, around in enumerate(self.neighbours)
            for target in _members(around)
            if rank[source] < rank[target]
        ]


def edge_table(
    rows: Sequence[tuple[int, int, bool]], names: Sequence[str], **matrices: np.ndarray
) -> pd.DataFrame:
    """Rows of (source, target, directed) as a table of edges, with a column from each matrix."""
    source, target, directed = np.array(rows, dtype=np.int64).reshape(-1, 3).T
    labels = pd.Index(names)
    columns = {"source": labels[source], "target": labels[target], "directed": directed > 0}
    return pd.DataFrame(columns | {name: cells[source, target] for name, cells in matrices.items()})


def orient(
    skeleton: Skeleton, required: np.ndarray | None = None, forbidden: np.ndarray | None = None
) -> Pattern:
    """Orient a skeleton: background knowledge, then colliders, then Meek's rules.

    i → k ← j is a collider if k is not in the set that separated i from j. In a sample colliders
    can conflict, so those whose separation has the largest p-value go first.
    """
    pattern = Pattern(skeleton.adjacent)
    if required is not None and forbidden is not None:
        pattern.impose(required, forbidden)
    linked = skeleton.adjacent.astype(np.float32)
    pairs = np.argwhere(np.triu(~np.isnan(skeleton.p_values) & (linked @ linked > 0)))
    for i, j in pairs[np.argsort(-skeleton.p_values[tuple(pairs.T)], kind="stable")].tolist():
        separator = skeleton.separator(i, j) or ()
        for k in _members(pattern.neighbours[i] & pattern.neighbours[j]):
            if k not in separator and pattern.allows(i, k) and pattern.allows(j, k):
                pattern.orient(i, k)
                pattern.orient(j, k)
    pattern.apply_meek_rules()
    return pattern


def turned_round(edges: pd.DataFrame) -> pd.DataFrame:
    """The same rows with the undirected ones reversed, where that adds no collider or cycle."""
    graph = nx.DiGraph(edges[["source", "target"]].to_numpy().tolist())
    names = pd.Index([*nx.topological_sort(graph)])
    source, target = positions(names, edges)
    adjacent = np.zeros((len(names),) * 2, bool)
    adjacent[source, target] = adjacent[target, source] = True
    pattern = Pattern(adjacent)
    for ends in np.column_stack([source, target])[edges["directed"].to_numpy(bool)].tolist():
        pattern.orient(*ends)
    rank = np.argsort(pattern.order(opposite=True))
    ends = np.where(rank[source] < rank[target], [source, target], [target, source])
    return pd.DataFrame({"source": names[ends[0]], "target": names[ends[1]]})
