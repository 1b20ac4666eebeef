"""Where the notebooks, their data and the committed results are."""

from functools import cache
from hashlib import sha256
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them at its root.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
DATA = ROOT / "data"
FIGURES = ROOT / "figures"
NOTEBOOKS = ROOT / "notebooks"


@cache
def code_version() -> str:
    """A checksum of the package's source, which changes with any edit."""
    sources = (path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))
    return sha256(b"".join(sources)).hexdigest()[:16]
