from itertools import combinations
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import networkx as nx
import pandas as pd
import pytest
from matplotlib.colors import same_color
from matplotlib.patches import ArrowStyle, FancyArrowPatch

from basketlab import plots

ODD = ["<b>x</b>", "=1+1", '$5 "deal" $6', "a\\b"]


@pytest.fixture(autouse=True)
def style():
    with plt.rc_context():
        plots.use_style()
        yield
    plt.close("all")


def labels(figure):
    return sorted(text.get_text() for text in figure.axes[0].texts)


@pytest.mark.parametrize(("products", "count", "small"), [(3, 2, True), (50, 70, False)])
def test_labels_stay_apart_and_inside(products, count, small):
    edges = nx.to_pandas_edgelist(nx.gnm_random_graph(products, count, seed=1))
    edges = edges.map("A rather long name for product {}".format)
    figure = plots.draw_network(edges, plt.subplots(figsize=(2, 1.5))[1] if small else None)
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


def test_names_show_as_typed_and_drawings_repeat(tmp_path):
    edges = pd.DataFrame({"source": ODD[:3], "target": ODD[1:]})
    for name, rows in {"a.svg": edges, "b.svg": edges[::-1]}.items():
        plots.save(plots.draw_network(rows), tmp_path / name)
    assert set(ODD) <= set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


def test_colour_width_and_head_follow_the_edge():
    edges = pd.DataFrame(
        {"source": ["a", "b"], "target": "c", "effect": [0.4, -0.1], "directed": [True, False]}
    )
    strong, weak = plots.draw_network(edges).axes[0].findobj(FancyArrowPatch)
    assert same_color(strong.get_edgecolor(), plots.COMPLEMENT)
    assert same_color(weak.get_edgecolor(), plots.SUBSTITUTE)
    assert strong.get_linewidth() > weak.get_linewidth()
    assert isinstance(strong.get_arrowstyle(), ArrowStyle.CurveFilledB)
    assert isinstance(weak.get_arrowstyle(), ArrowStyle.Curve)


def test_which_products_are_shown():
    chain = pd.DataFrame({"source": list("abc"), "target": list("bcd")})
    assert labels(plots.draw_network(chain, around="b", labels={"a": "Tea"})) == ["Tea", "b", "c"]
    assert labels(plots.draw_network(chain[:0], nodes=["z"])) == ["z"]
    assert labels(plots.draw_network(chain[:0])) == ["No edges"]


def test_given_positions_are_kept():
    edges = pd.DataFrame({"source": ["a"], "target": ["b"]})
    a, b = plots.draw_network(edges, positions={"a": (0, 0), "b": (0, 1)}).axes[0].texts
    assert a.get_position()[0] == pytest.approx(b.get_position()[0])
    assert a.get_position()[1] < b.get_position()[1]
