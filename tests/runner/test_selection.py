from pathlib import Path

import pytest

from basketlab.resources import NOTEBOOKS
from basketlab.runner.notebooks import assign, find

DECLARED = 'alpha = 0.05\nkeep = []\nfile = ""\nflag = True\nsizes = [5]\nlabel = "a"\nn: int = 3'


@pytest.fixture(autouse=True)
def book(write):
    write("01_first", parameters=DECLARED)
    write("02_second")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("keep", '["a","b"]', ["a", "b"]),
        ("keep", "007", ["007"]),
        ("flag", "false", False),
        ("label", "007", "007"),
        ("sizes", "[1, 2]", [1, 2]),
        ("alpha", "0.1", 0.1),
        ("n", "4", 4),
    ],
)
def test_a_value_takes_its_type_and_goes_only_where_it_is_declared(name, text, value):
    assert assign(find(Path("book")), {name: text}) == {"01_first": {name: value}, "02_second": {}}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-p alhpa 0.1", "Did you mean 'alpha'"),
        ("-p alpha 5", "less than 1"),
        ("-p alpha nan", "alpha"),
        ("-p seed -1", "greater than or equal to 0"),
        ("-p flag maybe", "like True"),
        ("-p keep [a", "keep"),
        ("-p file absent.csv", "no file absent.csv"),
        ("-p output_dir x", "--out"),
        ("-p alpha", "a name and a value"),
        ("--only 02 -p alpha 0.1", "No selected notebook"),
        ("--only 77", "Unknown notebook"),
        ("--profile fast", "'quick' or 'full'"),
        ("--profile quick -p profile full", "disagree"),
        ("01", "--only"),
        ("--check --profile quick", "profile = 'full'"),
        ("--check -p seed 1", "seed = 0"),
        ("--check", "no committed results"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(reproduce, words, message):
    result = reproduce(*words.split())
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("word", ["2", "02", "02_second", "book/02_second.ipynb"])
def test_a_notebook_is_chosen_by_number_or_name(word):
    assert [notebook.name for notebook in find(Path("book"), [word])] == ["02_second"]


def test_init_copies_the_notebooks_and_keeps_a_changed_one(basketlab):
    assert basketlab("init", "mine").exit_code == basketlab("init", "mine").exit_code == 0
    assert [n.name for n in find(Path("mine"))] == [n.name for n in find(NOTEBOOKS)]
    assert Path("mine/jupytext.toml").exists()
    changed = find(Path("mine"))[0].script
    changed.write_text("my work")
    assert changed.name in basketlab("init", "mine").stderr
    assert changed.read_text() == "my work"
