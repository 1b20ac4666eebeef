"""Imports run one way, and importing the package loads nothing heavy."""

import re
import subprocess
import sys

import pytest

from basketlab.resources import PACKAGE

MAY_IMPORT = {
    "baskets": set(),
    "network": {"baskets"},
    "demand": {"baskets", "network"},
    "choice": set(),
    "plots": set(),
    "lab": {"baskets", "network", "demand", "choice", "plots"},
    "runner": {"lab"},
    ".": set(),
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    modules = (PACKAGE / folder).glob("*.py" if folder == "." else "**/*.py")
    files = [path for path in modules if path.name != "__main__.py"]
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    imported = set(re.findall(r"(?:from|import) basketlab(?:\.| import )(\w+)", source))
    assert files and imported & MAY_IMPORT.keys() <= MAY_IMPORT[folder] | {folder}


def test_the_package_and_its_command_line_load_no_numerical_library():
    code = (
        "import sys, basketlab.runner.cli; print(*{'numpy', 'pandas', 'numba'} & set(sys.modules))"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert loaded.stdout.split() == []
