import json
import os
import signal
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

import psutil
import pytest
from bs4 import BeautifulSoup

OUT = Path("out")
NAMES = ["<b>x</b>", '$5 "deal" $6', "a\\b", "% off", "1. first", "(x)=", "{ref}`x`", "a--b"]
CODE = '"; raise SystemExit(1) #\n\\'
LEDGER = "Path(output_dir, 'claims.csv').write_text(str(sorted(f.name for f in figures.iterdir())))"


def table(name):
    return f"(figures / '{name}.csv').write_text(f'seed\\n{{seed}}\\n')"


def test_a_run_has_its_site_and_record_whatever_kernels_are_installed(
    write, reproduce, monkeypatch, tmp_path
):
    spec = tmp_path / "jupyter" / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["false"], "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    Path("mine.csv").write_text("a,b")
    Path("random.py").write_text("raise SystemExit")
    body = """
import json, sys
from basketlab.lab.prose import plain, say
(figures / "seen.json").write_text(json.dumps([sys.executable, keep, Path(file).read_text()]))
for name in keep:
    say(plain(name))"""
    write("01_first", body, 'keep = []\nfile = ""')
    write("02_second")
    keep = [*NAMES, "007", CODE]
    words = ["-p", "keep", json.dumps(keep), "-p", "file", "mine.csv", "-p", "seed", "3"]
    assert reproduce("--only", "1", *words).exit_code == 0

    assert json.loads((OUT / "figures/seen.json").read_text()) == [sys.executable, keep, "a,b"]
    record = json.loads((OUT / "run.json").read_text())
    assert record["seeds"] == {"01_first": 3}
    assert record["data_sha256"]["file"] == sha256(b"a,b").hexdigest()
    assert "complete_journey/transactions.parquet" in record["data_sha256"]
    assert record["peak_memory_mb"] > 20 and "numpy" in record["versions"]
    assert not list(OUT.rglob(".*"))
    assert str(tmp_path) not in (OUT / "notebooks/01_first.ipynb").read_text()

    page = BeautifulSoup((OUT / "notebooks/01_first.html").read_text(), "html.parser")
    assert [p.text for p in page.select(".cell_output p")][: len(NAMES)] == NAMES
    assert "42" in page.select_one("details:not([open])").text
    assert page.select_one('article a[href="02_second.html"]')
    assert (
        "--only 02"
        in BeautifulSoup((OUT / "notebooks/02_second.html").read_text(), "html.parser").text
    )
    sources = [tag["src"].split("?")[0] for tag in page.select("script[src]")]
    assert any("MathJax" in source for source in sources)
    assert all((OUT / "notebooks" / source).is_file() for source in sources)


def test_a_rerun_keeps_other_notebooks_and_renews_the_ledger(write, reproduce, no_site):
    write("01_first", table("old"))
    write("02_second", table("other"))
    write("15_claims", LEDGER)
    assert reproduce().exit_code == 0
    assert (OUT / "claims.csv").read_text() == "['old.csv', 'other.csv']"
    (OUT / "figures/notes.txt").write_text("mine")

    write("01_first", table("new"))
    assert reproduce("--only", "01").exit_code == 0
    assert (OUT / "claims.csv").read_text() == "['new.csv', 'other.csv']"
    assert sorted(os.listdir(OUT / "figures")) == ["new.csv", "notes.txt", "other.csv"]

    (OUT / "figures/other.csv").write_text("edited")
    assert "other.csv" in reproduce().stderr
    assert (OUT / "figures/other.csv").read_text() == "edited"


@pytest.mark.parametrize(
    "name", ["index.html", "run.json", "notebooks", "notebooks/01_first.ipynb"]
)
def test_a_file_that_no_run_wrote_is_kept(write, reproduce, name):
    write("01_first")
    (OUT / name).parent.mkdir(parents=True)
    (OUT / name).write_text("mine")
    result = reproduce()
    assert result.exit_code == 2 and name in result.stderr
    assert (OUT / name).read_text() == "mine"


def test_a_failure_names_its_place_and_leaves_earlier_results(write, reproduce, no_site, contents):
    write("01_first", table("a"))
    assert reproduce().exit_code == 0
    before = contents(OUT)
    write("02_second", "import time; time.sleep(600)")
    for body, message in [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "died")]:
        write("01_first", f"{table('a')}\n{body}")
        result = reproduce("-p", "seed", "1", "--jobs", "2")
        assert result.exit_code == 1
        assert "01_first, cell 3" in result.stderr and message in result.stderr
        assert contents(OUT) == before


def test_an_interrupted_run_leaves_no_files_and_no_kernel(write):
    write("01_first", "import os, time; Path('pid').write_text(str(os.getpid())); time.sleep(600)")
    command = [sys.executable, "-m", "basketlab", "reproduce", "--notebooks", "book"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=60)[1].startswith("Stopped")
    assert process.returncode == 130
    assert not psutil.pid_exists(int(Path("pid").read_text()))
    assert os.listdir("runs") == []
