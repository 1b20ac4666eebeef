import pandas as pd
import pytest

from basketlab.baskets.simulate import World
from basketlab.lab.rivals import fci, ges


@pytest.mark.parametrize("search", [ges, fci])
def test_a_collider_is_pointed_and_a_lone_edge_is_not(search, capsys):
    pairs = [("a", "c"), ("b", "c"), ("d", "e")]
    truth = pd.DataFrame(pairs, columns=["source", "target"]).assign(effect=0.35)
    wide = World(pd.DataFrame({"base": 0.25}, list("abcde")), truth).draw(5000)
    counts = search(wide).recovery(truth)
    assert counts[["right", "undirected", "reversed", "false"]].tolist() == [2, 1, 0, 0]
    assert capsys.readouterr().out == ""
