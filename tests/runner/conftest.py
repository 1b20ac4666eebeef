import pytest
from typer.testing import CliRunner

from basketlab.runner.cli import app

SCRIPT = """\
# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # {number} · A question?
# Some maths, $x_j$, and a [link](02_second.ipynb).

# %% tags=["parameters"]
seed = 0
profile = "full"
output_dir = "runs/notebooks"
{parameters}

# %%
from pathlib import Path

figures = Path(output_dir, "figures")
figures.mkdir(exist_ok=True)
{body}

# %% tags=["solution"]
6 * 7
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a small notebook to ./book, in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book").mkdir()

    def write(name, body="", parameters=""):
        script = tmp_path / "book" / f"{name}.py"
        text = SCRIPT.format(number=name[:2], parameters=parameters, body=body)
        script.write_text(text, encoding="utf-8")
        return script

    return write


@pytest.fixture
def basketlab():
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def reproduce(basketlab):
    return lambda *words: basketlab("reproduce", "--notebooks", "book", "--out", "out", *words)


@pytest.fixture
def no_site(monkeypatch):
    """Skip the site, which is the slow part of a small run."""
    monkeypatch.setattr("basketlab.runner.site.build", lambda *arguments: None)


@pytest.fixture
def contents():
    return lambda folder: {p: p.is_file() and p.read_bytes() for p in folder.rglob("*")}
