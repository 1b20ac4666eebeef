"""Every notebook: its form, its stored outputs, and a run in the quick profile."""

import json
import re

import jupytext
import nbformat
import pytest
from bs4 import BeautifulSoup
from jupytext.config import load_jupytext_config

from basketlab.lab.parameters import Parameters, validate
from basketlab.resources import FIGURES, NOTEBOOKS, ROOT
from basketlab.runner import site
from basketlab.runner.check import INDEX, read_index
from basketlab.runner.notebooks import LEDGER, assign, find, tagged
from basketlab.runner.runs import Machine, compendium, entry

ALL = find()
each = pytest.mark.parametrize("notebook", ALL, ids=lambda notebook: notebook.name)
BLEMISH = re.compile(
    r"\w+Warning\b|\d+%\||\bit/s\b| at 0x[0-9a-f]+"
    r"|(?<![\w.:/<])/(?:home|Users|root|tmp|work|var|opt|usr)/|\b[A-Z]:\\\w"
)


def stored(notebook):
    return nbformat.read(notebook.script.with_suffix(".ipynb"), as_version=4)


def assert_clean(document):
    for output in (output for cell in document.cells for output in cell.get("outputs", [])):
        assert output.output_type != "error" and output.get("name") != "stderr", output
        words = [text for kind, text in output.get("data", {}).items() if kind.startswith("text/")]
        assert not BLEMISH.findall("\n".join([output.get("text", ""), *words])), output


def test_the_notebooks_are_numbered_without_gaps_and_each_has_a_script():
    assert [int(notebook.name[:2]) for notebook in ALL] == list(range(len(ALL)))
    assert ALL[-1].name == LEDGER
    assert {path.stem for path in NOTEBOOKS.glob("*.ipynb")} == {book.name for book in ALL}


@each
def test_a_notebook_has_its_question_parameters_exercises_and_links(notebook):
    cells = notebook.read().cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert cells[0].source.startswith(f"# {notebook.name[:2]} · ")
    assert tagged(code[0], "parameters")
    defaults = notebook.defaults()
    assert {"seed", "profile", "output_dir"} <= defaults.keys()
    assert validate(defaults).profile == "full"
    assert 2 <= sum(tagged(cell, "solution") for cell in code) <= 3

    link = re.compile(r"\]\((\w+)\.ipynb")
    assert cells[-1].cell_type == "markdown" and link.search(cells[-1].source)
    linked = {name for cell in cells for name in link.findall(cell.source)}
    assert linked <= {other.name for other in ALL}


@each
def test_the_pair_is_in_step(notebook):
    def form(document):
        return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in document.cells]

    assert form(stored(notebook)) == form(notebook.read()), "run `make refresh`"
    # JupyterLab compares the two as text whenever a pull leaves the .ipynb the newer file.
    config = load_jupytext_config(str(notebook.script))
    paired = jupytext.writes(stored(notebook), "py:percent", config=config)
    texts = paired, notebook.script.read_text("utf-8")
    written, script = (text[text.index("# %%") :] for text in texts)
    assert written == script, "save the notebook in JupyterLab"


@each
def test_the_stored_notebook_was_run_and_is_clean(notebook):
    document = stored(notebook)
    code = [cell for cell in document.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert all(
        c.outputs and c.metadata.jupyter.source_hidden for c in code if tagged(c, "solution")
    )
    assert "papermill" not in json.dumps([part.metadata for part in [document, *document.cells]])
    assert_clean(document)


def test_each_committed_exhibit_belongs_to_one_notebook():
    index = read_index(FIGURES)
    assert list(index) == [notebook.name for notebook in ALL]
    present = {path.name for path in FIGURES.iterdir()} - {INDEX, "README.md"}
    assert sorted(name for names in index.values() for name in names) == sorted(present)


def test_the_manual_names_every_parameter():
    manual = (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8")
    names = {*Parameters.model_fields, *(name for book in ALL for name in book.defaults())}
    assert not {name for name in names if f"`{name}`" not in manual}


@pytest.fixture(scope="module")
def quick(request, tmp_path_factory):
    """One quick run of the notebooks whose tests are selected: its folder, and each job."""
    tests = [item for item in request.session.items if "quick" in item.fixturenames]
    chosen = [item.callspec.params["notebook"] for item in tests if hasattr(item, "callspec")]
    notebooks = chosen if len(chosen) == len(tests) else ALL
    stage = tmp_path_factory.mktemp("quick")
    run = compendium(notebooks, assign(notebooks, {"profile": "quick"}), stage, Machine())
    return stage, {job.notebook.name: (job, files) for job, files in run}


@each
def test_a_notebook_runs_in_the_quick_profile(notebook, quick):
    job, _ = quick[1][notebook.name]
    if job.error:
        raise job.error
    assert_clean(job.document)


def test_the_quick_run_makes_a_site_whose_links_lead_somewhere(quick):
    stage, jobs = quick
    site.build(stage, ALL, {name: entry(*done) for name, done in jobs.items() if not done[0].error})
    (stage / "run.json").touch()
    for path in [stage / "index.html", *stage.glob("*/*.html")]:
        page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        targets = [tag.get("src", tag.get("href")) for tag in page.select("[src], [href]")]
        assert not [target for target in targets if ".ipynb" in target and "#" in target]
        local = {re.split("[#?]", target)[0] for target in targets if ":" not in target}
        assert not [target for target in local if not (path.parent / target).exists()], path
        assert not page.select('[src^="http"], link[href^="http"], .problematic'), path
