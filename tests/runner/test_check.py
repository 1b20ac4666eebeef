import json
from pathlib import Path

import jupytext
import nbformat
import pytest

from basketlab.runner.check import compare, differences
from basketlab.runner.refresh import refresh


@pytest.mark.parametrize(
    ("ours", "agrees"),
    [
        ("id,n,x\n007,1000000,0.25000001\n", True),
        ("id,n,x\r\n007,1000000,0.25\r\n", True),
        ("id,n,x\n007,1000000,0.2501\n", False),
        ("id,n,x\n007,1000001,0.25\n", False),
        ("id,n,x\n7,1000000,0.25\n", False),
        ("id,n,x\n007,1000000,\n", False),
        ("id,n,x\n007,1000000,nan\n", False),
        ("id,n,y\n007,1000000,0.25\n", False),
        ("id,n\n007,1000000\n", False),
        ("id,n,x\n", False),
    ],
)
def test_numbers_may_differ_by_rounding_and_nothing_else_may(tmp_path, ours, agrees):
    (tmp_path / "committed").write_text("id,n,x\n007,1000000,0.25\n")
    (tmp_path / "run").write_text(ours)
    assert (compare(tmp_path / "run", tmp_path / "committed") is None) == agrees


@pytest.mark.parametrize(
    ("name", "passes", "fails"), [("liu_table_1", 50.01, 50.1), ("10_thin_data", 51, 52)]
)
def test_tables_from_choice_fits_have_more_room(tmp_path, name, passes, fails):
    (committed := tmp_path / f"{name}.csv").write_text("x\n50.0\n")
    for value in (passes, fails):
        (tmp_path / "run").write_text(f"x\n{value}\n")
        assert (compare(tmp_path / "run", committed) is None) == (value == passes)


def test_a_table_missing_on_either_side_is_a_difference(tmp_path):
    run, figures = tmp_path / "run", tmp_path / "figures"
    for path in [run / "figures/new.csv", figures / "lost.csv", figures / "stray.csv"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("a\n")
    (figures / "exhibits.json").write_text(json.dumps({"01": ["lost.csv"], "02": []}))
    names = lambda made: [line.split(":")[0] for line in differences(run, made, figures)]  # noqa: E731
    assert names({"01": ["figures/new.csv"]}) == ["lost.csv", "new.csv"]
    assert names({"01": [], "02": []}) == ["lost.csv", "stray.csv"]
    assert "nothing was compared" in names({"02": []})[0]


def test_refreshed_results_are_stable_and_pass_the_check_until_altered(
    write, reproduce, no_site, monkeypatch, contents
):
    book, figures = Path("book").resolve(), Path("figures").resolve()
    monkeypatch.setattr("basketlab.resources.FIGURES", figures)
    script = write("01_first", "(figures / 't.csv').write_text('x\\n0.5\\n')")
    write("15_claims", "Path(output_dir, 'claims.csv').write_text((figures / 't.csv').read_text())")
    assert refresh([], book, figures)
    first = contents(book), contents(figures)
    assert refresh(["15"], book, figures)
    assert (contents(book), contents(figures)) == first

    stored = nbformat.read(book / "01_first.ipynb", as_version=4)
    assert [c.source for c in stored.cells] == [c.source for c in jupytext.read(script).cells]
    assert "papermill" not in nbformat.writes(stored)
    assert stored.cells[-1].metadata.jupyter == {"source_hidden": True, "outputs_hidden": True}

    assert reproduce("--check").exit_code == 0
    (figures / "claims.csv").write_text("x\n0.51\n")
    result = reproduce("--check", "--only", "15")
    assert result.exit_code == 1 and "claims.csv: line 2" in result.stderr
