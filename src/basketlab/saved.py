"""Writing and reading a model as versioned JSON."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from basketlab.errors import InputError

Document = TypeVar("Document", bound=BaseModel)


def write_document(path: Path, document: BaseModel, indent: int | None = 1) -> None:
    """Replace the file in one step, so that a failed write leaves an earlier model whole."""
    try:
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_text(document.model_dump_json(indent=indent, exclude_none=True), "utf-8")
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def read_document(path: Path, schema: type[Document], kind: str) -> Document:
    """A file checked against a schema whose first fields are ``format`` and ``version``."""
    try:
        return schema.model_validate_json(path.read_text("utf-8-sig", errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("version",) and problem["type"] == "literal_error":
            message = f"{path} is a version {problem['input']!r} model. Upgrade basketlab."
        else:
            cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
            message = f"{path} is not a {kind} model ({cause}). Use a file written by save()."
        raise InputError(message) from None
