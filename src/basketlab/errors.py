"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest name or the choices."""
    names = [str(other) for other in known]
    if nearest := get_close_matches(str(name), names, n=1):
        return InputError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    choices = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {choices}.")
