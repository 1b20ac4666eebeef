"""causal-learn's GES and FCI, called as ``pc`` is, so that all can be scored alike."""

import warnings
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd

from basketlab.network.graph import Network

with warnings.catch_warnings():  # causal-learn asks for a progress widget that we do not use
    warnings.filterwarnings("ignore", "IProgress not found")
    from causallearn.search.ConstraintBased import FCI
    from causallearn.search.ScoreBased import GES


def _network(marks: np.ndarray, names: pd.Index) -> Network:
    """In causal-learn's matrix, 1 at [j, i] is an arrowhead at j. Two heads give no direction."""
    heads = marks.T == 1
    one_way = heads & ~heads.T
    i, j = np.nonzero(one_way | np.triu((marks != 0) & ~one_way.T))
    rows = pd.DataFrame({"source": names[i], "target": names[j], "directed": one_way[i, j]})
    return Network(tuple(names), rows)


def ges(wide: pd.DataFrame) -> Network:
    """Greedy equivalence search, by BIC."""
    return _network(GES.ges(wide.to_numpy())["G"].graph, wide.columns)


def fci(wide: pd.DataFrame) -> Network:
    """Fast causal inference, with Fisher's z at the 5% level."""
    with redirect_stdout(StringIO()):  # it prints its arrows
        graph, _ = FCI.fci(wide.to_numpy(), show_progress=False)
    return _network(graph.graph, wide.columns)
