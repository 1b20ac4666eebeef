import numpy as np
import pandas as pd
import pytest

import basketlab as bl

SEARCHES = {
    "order search": lambda wide, knowledge: bl.order_search(wide, knowledge=knowledge),
    "adjusted": lambda wide, knowledge: bl.discover(
        bl.Baskets.from_wide(wide), knowledge=knowledge, resamples=0
    ),
}
each_search = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)


@pytest.fixture
def chain():
    """A → B → C, with D on its own."""
    draws = np.random.default_rng(0).random((4, 4000))
    a = draws[0] < 0.4
    b = draws[1] < 0.2 + 0.5 * a
    return pd.DataFrame({"A": a, "B": b, "C": draws[2] < 0.2 + 0.5 * b, "D": draws[3] < 0.3}) * 1


def arrows(network):
    return set(network.edges.query("directed")[["source", "target"]].itertuples(False, None))


def pairs(network):
    return {"".join(sorted(pair)) for pair in network.edges[["source", "target"]].to_numpy()}


@each_search
def test_a_required_edge_between_independent_products_is_present_and_marked(search, chain):
    network = search(chain, bl.Knowledge(required=[("D", "A")]))
    marked = network.edges.query("required")
    assert marked[["source", "target", "directed"]].to_numpy().tolist() == [["D", "A", True]]
    assert pairs(network) == {"AB", "BC", "AD"}


@each_search
def test_forbidding_the_ends_of_a_chain_makes_no_collider(search, chain):
    network = search(chain, bl.Knowledge(forbidden=[("A", "C"), ("C", "A")]))
    assert pairs(network) == {"AB", "BC"}
    assert not arrows(network)


@each_search
def test_one_forbidden_arrow_points_the_chain(search, chain):
    assert arrows(search(chain, bl.Knowledge(forbidden=[("B", "A")]))) == {("A", "B"), ("B", "C")}


@each_search
def test_a_pair_forbidden_both_ways_has_no_edge(search, chain):
    assert "AB" not in pairs(search(chain, bl.Knowledge(forbidden=[("A", "B"), ("B", "A")])))


def test_tiers_of_categories_point_edges(chain):
    categories, knowledge = list("zzyx"), bl.Knowledge(tiers=[["y"], ["z"]])
    found = [
        bl.discover(bl.Baskets.from_wide(chain, categories), knowledge=knowledge),
        bl.order_search(chain, knowledge=knowledge, categories=categories),
    ]
    assert [arrows(network) for network in found] == [{("C", "B"), ("B", "A")}] * 2


def test_a_product_leaves_its_categorys_tier_and_others_are_free():
    _, forbidden = bl.Knowledge(tiers=[["x"], ["b"]]).matrices(list("abc"), list("xxy"))
    assert np.argwhere(forbidden).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "cycle: a → b → c → a"),
        ({"required": [("a", "a")]}, "cycle: a → a"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "a → b is both"),
        ({"required": [("b", "a")], "tiers": [["a"], ["b"]]}, "b → a points to an earlier tier"),
        ({"required": ("a", "b")}, "must be a .source, target. pair"),
        ({"tiers": [["a"], ["a"]]}, "two tiers"),
        ({"tiers": [["dairy"]]}, "Unknown modelled category or product 'dairy'"),
        ({"forbidden": [("a", "z")]}, "Unknown modelled product 'z'"),
    ],
)
def test_bad_knowledge_is_named(knowledge, message):
    with pytest.raises(bl.InputError, match=message):
        bl.Knowledge(**knowledge).matrices(list("abc"))
