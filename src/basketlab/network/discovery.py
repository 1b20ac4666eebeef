"""From baskets to a network, by either method."""

from collections.abc import Callable
from inspect import signature
from typing import Any, Literal

from basketlab.baskets.core import Baskets
from basketlab.errors import InputError, unknown
from basketlab.network.adjusted import discover_adjusted
from basketlab.network.graph import Network
from basketlab.network.published import discover_published

METHODS: dict[str, Callable[..., Network]] = {
    "adjusted": discover_adjusted,
    "published": discover_published,
}


def discover(
    baskets: Baskets,
    method: Literal["adjusted", "published"] = "adjusted",
    top: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Network:
    """The network among the ``top`` best sellers: by default the baskets' focus, or else 50.

    ``adjusted`` allows for customers' tastes and trip size, and controls the false discovery
    rate. ``published`` is the protocol of Gaur, Kaynar and Zhu, which also reports edges that
    tastes and trip size alone explain. For their options, see ``discover_adjusted`` and
    ``discover_published``.
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if not isinstance(baskets, Baskets):
        raise InputError("discover takes Baskets. Pass a file or a frame to read_baskets first.")
    known = list(signature(METHODS[method]).parameters)[2:]
    if extra := options.keys() - known:
        raise unknown(f"option of the {method} method", min(extra), known)
    return METHODS[method](baskets, baskets.modelled(top), seed=seed, **options)
