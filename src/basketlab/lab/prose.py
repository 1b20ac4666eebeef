"""Sentences that are computed, so that they stay true under other parameters."""

import re
from collections.abc import Iterable

from IPython.display import Markdown, display


def say(markdown: str) -> None:
    """Show a paragraph. Pass users' text through ``plain`` or ``listing`` first."""
    display(Markdown(markdown))


def bullets(*points: str) -> None:
    """Show a list of findings. An empty one is left out."""
    if any(points):
        say("\n".join(f"- {point}" for point in points if point))


def plain(text: object) -> str:
    """Text that Markdown, HTML and MathJax all show as typed."""
    flat = " ".join(str(text).split())
    escaped = re.sub(r"[\\`*_{}\[\]<>#|~&$@:]", lambda match: f"&#{ord(match[0])};", flat)
    # At the start of a line these would begin a list, a rule, a comment or a label.
    escaped = re.sub(r"^(?:[-+=%(]|\d(?=\d*[.)]))", lambda match: f"&#{ord(match[0])};", escaped)
    # MathJax looks for delimiters after entities are decoded, but not across elements.
    return re.sub("&#(36|92);", r"<span>\g<0></span>", escaped)


def listing(names: Iterable[object], none: str = "none") -> str:
    """Names joined as in a sentence, each shown as typed."""
    *first, last = [plain(name) for name in names] or [none]
    comma = "; " if any("," in name for name in [*first, last]) else ", "
    return f"{comma.join(first)} and {last}" if first else last


def count(number: int, thing: str) -> str:
    """As in "no links", "1 link" and "2 links"."""
    return f"{f'{number:,}' if number else 'no'} {thing}{'' if number == 1 else 's'}"


def tally(holds: Iterable[object], thing: str) -> str:
    """For how many things something holds, as in "2 of the 5 themes" and "all 5 themes"."""
    flags = [bool(flag) for flag in holds]
    if len(flags) < 2:
        return f"the one {thing}" if any(flags) else f"no {thing}"
    held, things = sum(flags), count(len(flags), thing)
    if len(flags) == 2 and held != 1:
        return f"both {thing}s" if held else f"neither {thing}"
    if held == len(flags):
        return f"all {things}"
    return f"{f'{held:,}' if held else 'none'} of the {things}"
