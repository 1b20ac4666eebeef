"""A run's folder. Results are staged, and replace only what an earlier run wrote there."""

import hashlib
import json
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from basketlab.errors import InputError

RECORD = "run.json"
FORMAT = "basketlab-run/1"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    """Relative paths, without hidden files and folders."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(p.as_posix() for p in paths if not any(n.startswith(".") for n in p.parts))


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def new_folder() -> Path:
    """A folder under runs/ that is named after the time, and belongs to no other run."""
    Path("runs").mkdir(exist_ok=True)
    stamp = f"{datetime.now():%Y%m%d-%H%M%S}-"
    return Path("runs", Path(tempfile.mkdtemp(prefix=stamp, dir="runs")).name)


class RunFolder:
    """The destination of a command, which is about to write at least the ``expected`` names."""

    def __init__(self, path: Path, command: str, expected: Iterable[str]) -> None:
        self.path, self.command = path, command
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Give --out a folder.")
        self.earlier = self._inspect(expected)

    def _inspect(self, names: Iterable[str]) -> dict[str, Any]:
        """The earlier run's record, once it is clear that nobody's work is in the way."""
        earlier: dict[str, Any] = {"command": self.command, "files": {}, "notebooks": {}}
        remedy = "Move it, or choose another folder with --out."
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((self.path / RECORD).read_bytes())
            earlier = record if record["format"] == FORMAT else earlier
        if earlier["command"] != self.command:
            raise InputError(f"{self.path} holds a run of `{earlier['command']}`. {remedy}")
        for name in sorted({*names, *earlier["files"], *([] if earlier["files"] else [RECORD])}):
            target = self.path / name
            blocked = [p for p in Path(name).parents if (self.path / p).is_file()]
            if blocked or ".." in Path(name).parts or Path(name).is_absolute():
                raise InputError(f"{target} cannot be written there. {remedy}")
            if target.exists() and (
                target.is_dir() or checksum(target) != earlier["files"].get(name)
            ):
                raise InputError(f"{target} is not as a run left it, so it is kept. {remedy}")
        return earlier

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A hidden folder to work in, which is gone afterwards whatever happens."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.path) as stage:
                yield Path(stage).resolve()
        finally:
            with suppress(OSError):
                self.path.rmdir()  # succeeds only if the run failed in an empty folder

    def publish(self, stage: Path, record: dict[str, Any]) -> None:
        """Move the staged files in, with their record, and remove those that they supersede."""
        files = {name: checksum(stage / name) for name in files_in(stage)}
        record = {"format": FORMAT, "command": self.command, **record, "files": files}
        (stage / RECORD).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
        stale = self._inspect(files)["files"].keys() - files.keys()
        with _uninterrupted():
            for name in stale:
                (self.path / name).unlink(missing_ok=True)
            for name in [*files, RECORD]:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).replace(self.path / name)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    handlers = {
        kind: signal.signal(kind, signal.SIG_IGN) for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
