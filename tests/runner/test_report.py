import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from basketlab.lab.prose import plain
from basketlab.resources import DATA, ROOT
from basketlab.runner import runs
from basketlab.runner.cli import analyze, choice
from basketlab.runner.notebooks import assign, find
from basketlab.runner.report import render

NAMES = ["<b>x</b>", "=1+1", '$5 "deal" $6', "a\\b", "1. first", "![](x.png)", "{{ 1 }}"]


def test_the_report_shows_findings_as_typed_and_hides_the_working():
    shown = [{"text/markdown": plain(name)} for name in NAMES]
    shown += [{"text/html": pd.DataFrame({"name": NAMES, "n": 1}).to_html()}, {"image/png": "AA"}]
    cells = [
        new_markdown_cell("# 13 · Your baskets\n## Maths\n$x_j$, and [onward](14_next.ipynb)"),
        new_code_cell("secret", outputs=[new_output("display_data", data) for data in shown]),
    ]
    html = render(new_notebook(cells=cells), "<i>.csv")
    page = BeautifulSoup(html, "html.parser")
    assert "secret" not in html
    assert page.title.text == "Your baskets · <i>.csv"
    assert [p.text for p in page.select("main > p")][1:] == NAMES
    assert [cell.text for cell in page.select("td.words")] == NAMES
    assert page.select("math msub")
    assert all(
        t.get("src", t.get("href")).startswith(("data:", "#")) for t in page.select("[src], [href]")
    )


@pytest.mark.parametrize(("command", "number"), [(analyze, "13"), (choice, "14")])
def test_each_parameter_of_the_notebook_has_a_flag(command, number):
    [notebook] = find(only=[number])
    flags = command.__annotations__.keys() - {"out", "jobs", "scheduler", "return"}
    assert flags == notebook.defaults().keys() - {"profile", "output_dir"}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "analyze --basket store --basket 1 --keep 007 --keep [a --category-limit a=b=2",
            {"basket": ["store", "1"], "keep": ["007", "[a"], "category_limits": {"a=b": 2}},
        ),
        (
            "choice --size 3 --parent b=a --robust",
            {"size": 3, "parents": {"b": "a"}, "robust": True},
        ),
        ("choice --size a=1 --size b=2", {"size": {"a": 1, "b": 2}}),
    ],
)
def test_flags_become_parameters(basketlab, monkeypatch, words, expected):
    seen = {}

    def report(command, notebook, given, *others):
        seen.update(assign([notebook], given)[notebook.name])

    monkeypatch.setattr(runs, "report", report)
    assert basketlab(*words.split(), __file__).exit_code == 0
    assert {name: seen[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("analyze empty.csv", "empty"),
        ("analyze shop.csv --top 4 --size 1 --keep P01 --keep P02", "keep"),
        ("analyze absent.csv", "absent.csv"),
        ("analyze empty.csv --recapture 2", "recapture"),
        ("choice empty.csv --parent sauce", "--parent"),
    ],
)
def test_bad_input_is_one_line(basketlab, write, words, message):
    Path("empty.csv").touch()
    Path("shop.csv").symlink_to(DATA / "example_baskets.csv")
    result = basketlab(*words.split(), "--out", "out")
    assert result.exit_code == 2
    [line] = result.stderr.splitlines()
    assert message in line
    assert not Path("out").exists()


def test_analyze_takes_the_example_to_a_report(basketlab, tmp_path):
    out = tmp_path / "out"
    assert basketlab("analyze", DATA / "example_baskets.csv", "--out", out).exit_code == 0
    html = (out / "report.html").read_text(encoding="utf-8")
    assert "<table" in html and "<img" in html
    assert "What we found" in html and "kiosk" not in html and "Exercises" not in html
    assert str(ROOT) not in html and str(tmp_path) not in html
    assert "report.html" in json.loads((out / "run.json").read_text())["files"]


def test_the_choice_report_shows_names_as_typed_and_no_customers(basketlab, tmp_path):
    odd = {"Spaghetti": "<b>x</b>", "Penne": "=1+1", "Pesto": '$5 "déal" $6', "Ragu": "a\\b"}
    records = pd.read_csv(DATA / "example_choices.csv", keep_default_na=False, dtype=str)
    records = records.map(lambda cell: "|".join(odd.get(name, name) for name in cell.split("|")))
    file, out = tmp_path / "dos.csv", tmp_path / "out"
    records.assign(customer="secret").to_csv(file, sep="~", encoding="cp850", index=False)
    result = basketlab("choice", file, "--encoding", "cp850", "--separator", "~", "--out", out)
    assert result.exit_code == 0

    names = set(odd.values())
    page = BeautifulSoup((out / "report.html").read_text(encoding="utf-8"), "html.parser")
    assert names <= {cell.text for cell in page.find_all("th")}
    drawings = [ElementTree.parse(path).getroot() for path in out.rglob("*.svg")]
    assert names <= {text for drawing in drawings for text in drawing.itertext()}
    assert names - set(pd.read_csv(out / "assortment.csv")["product"]) == {"=1+1"}
    assert not any(b"secret" in path.read_bytes() for path in out.rglob("*.*"))


def test_help_loads_nothing_heavy():
    code = "import sys, basketlab.runner.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "papermill", "sphinx"} & set(loaded)
