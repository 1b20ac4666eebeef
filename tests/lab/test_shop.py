import subprocess
import sys
from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import basketlab as bl
from basketlab.lab import shop
from basketlab.resources import DATA

ODD = {"P10": "<b>x</b>", "P12": "=1+1", "P16": '$5 "deal"', "P17": "a\\b", "P19": "寿司\x1b"}


@pytest.fixture
def baskets():
    names = ["Tea", "Tea", "POSTAGE", "Jam"]
    rows = [(order, f"s{k}", names[k]) for k in range(4) for order in range(4 - k)]
    return bl.read_baskets(pd.DataFrame(rows, columns=["order", "sku", "description"]))


def test_shared_names_show_their_ids(baskets):
    assert shop.product_labels(baskets).tolist() == ["Tea (s0)", "Tea (s1)", "POSTAGE", "Jam"]
    assert shop.product_ids(baskets, ["jam", "s0", "Tea (s1)"]) == ["s3", "s0", "s1"]
    with pytest.raises(bl.InputError, match="Did you mean 'Jam'"):
        shop.product_ids(baskets, ["Jamm"])


def test_charges_are_passed_over_and_kept_products_added(baskets):
    assert shop.products_to_model(baskets, 3) == (["s0", "s1", "s3"], ["s2"])
    assert shop.products_to_model(baskets, 1, keep=["s3"]) == (["s0", "s3"], [])


def test_a_line_number_taken_for_the_basket_is_refused():
    lines = pd.DataFrame({"transaction_id": range(9), "sku": list("abc") * 3})
    with pytest.raises(bl.InputError, match="--basket"):
        shop.products_to_model(bl.read_baskets(lines), 50)


def test_the_report_shows_names_as_typed_and_no_customers(tmp_path):
    lines = pd.read_csv(DATA / "example_baskets.csv").drop(columns="channel")
    lines = lines.assign(sku=lines["sku"].replace(ODD), customer="secret" + lines["customer"])
    lines.to_csv(tmp_path / "till.csv", index=False)
    out = tmp_path / "out"
    command = ["-c", "from basketlab.runner.cli import app; app()", "analyze"]
    subprocess.run([sys.executable, *command, tmp_path / "till.csv", "--out", out], check=True)

    names = set(list(ODD.values())[:4])
    page = BeautifulSoup((out / "report.html").read_text(encoding="utf-8"), "html.parser")
    assert names <= {cell.text for cell in page.find_all("td")}
    assert not page.find("b")
    drawing = ElementTree.parse(out / "figures" / "13_network.svg").getroot()
    assert names <= set(drawing.itertext())
    assert names <= set(nx.read_graphml(out / "network.graphml"))
    edges = pd.read_csv(out / "edges.csv")
    assert {"<b>x</b>", "'=1+1"} in [{*pair} for pair in edges[["source", "target"]].to_numpy()]
    assert names <= set(bl.DemandModel.load(out / "model.json").products)
    assert not any(b"secret" in path.read_bytes() for path in out.rglob("*.*"))
