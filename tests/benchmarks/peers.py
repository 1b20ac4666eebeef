"""The other PC implementations. tetrad-port needs Python 3.12, so it gets its own environment.

Run as a script, in that environment, it times tetrad-port: ``peers.py FILE DEPTH``.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
from timing import fastest

ENVIRONMENT = Path(__file__).parents[2] / ".venv-peers"
PYTHON = ENVIRONMENT / "bin" / "python"


def _succeeds(*command):
    return shutil.which(command[0]) and not subprocess.run(command, capture_output=True).returncode


def install_tetrad():
    """Make the environment from any Python 3.12 or later that is at hand, or from conda-forge."""
    if _succeeds(PYTHON, "-c", "import tetrad_port, psutil"):
        return
    pythons = [sys.executable] * (sys.version_info >= (3, 12)) + ["python3.12", "python3.13"]
    ways = [(python, "-m", "venv", ENVIRONMENT) for python in pythons]
    for tool in ("micromamba", "mamba", "conda"):
        ways.append(
            (tool, "create", "-y", "-p", ENVIRONMENT, "-c", "conda-forge", "python=3.12", "pip")
        )
    if not PYTHON.exists() and not any(_succeeds(*way) for way in ways):
        sys.exit("tetrad-port needs Python 3.12. Put python3.12, micromamba or conda on the PATH.")
    install = [PYTHON, "-m", "pip", "install", "--quiet", "tetrad-port==0.3.1", "pandas", "psutil"]
    subprocess.run(install, check=True, capture_output=True)


def tetrad(path, depth):
    """tetrad-port's seconds and edges."""
    command = [PYTHON, __file__, path, str(-1 if depth is None else depth)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def causal_learn(wide):
    """causal-learn's seconds and edges."""
    from causallearn.search.ConstraintBased.PC import pc

    values, found = wide.to_numpy(float), []
    seconds = fastest(lambda: found.append(pc(values, 0.05, "fisherz", show_progress=False)), 6)
    return seconds, found[0].G.get_num_edges()


if __name__ == "__main__":
    from tetrad_port import TetradPort

    table, depth, found = pd.read_csv(sys.argv[1], dtype=float), int(sys.argv[2]), []
    seconds = fastest(lambda: found.append(TetradPort().run_pc(table, 0.05, depth)))
    print(json.dumps([seconds, found[0][0]["num_edges"]]))
