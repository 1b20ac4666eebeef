"""The one way that repeated work is spread over cores or a cluster."""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, Literal, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend
from tqdm import tqdm

from basketlab.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

JOBS = "BASKETLAB_JOBS"
SCHEDULER = "BASKETLAB_SCHEDULER"
_PATIENCE = 10  # seconds to wait for a scheduler
_busy = ContextVar("busy", default=False)


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    label: str | None = None,
    prefer: Literal["threads", "processes"] = "threads",
    local: bool = False,
) -> list[Result]:
    """``[function(item) for item in items]``, on this machine's cores or on a Dask cluster.

    Each item must carry its own seed, so that the result is the same for any number of workers.
    Threads suit numba and BLAS work, processes suit plain Python. ``local`` work never leaves this
    process: it is too fine for a cluster, or it writes to shared arrays. A call inside another
    call runs as a plain loop. With a label, slow work shows a progress bar to whoever is watching.
    """
    if _busy.get() or len(items) < 2:
        return [function(item) for item in items]
    if (address := os.environ.get(SCHEDULER)) and not local:
        return _on_cluster(address, function, items, label)
    jobs = get_active_backend()[1] or int(os.environ.get(JOBS, -1))
    require = "sharedmem" if local else None
    pool = Parallel(n_jobs=jobs, prefer=prefer, require=require, return_as="generator")
    return _gather(pool(delayed(_call)(function, item) for item in items), len(items), label)


def _call(function: Callable[[Item], Result], item: Item) -> Result:
    token = _busy.set(True)
    try:
        return function(item)
    finally:
        _busy.reset(token)


@cache
def connect(address: str) -> Any:
    """A client of the Dask scheduler at an address."""
    try:
        from distributed import Client

        return Client(address, timeout=_PATIENCE, set_as_default=False)
    except ImportError:
        raise InputError('A cluster needs Dask: pip install "dask[distributed]".') from None
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from None


def _on_cluster(
    address: str, function: Callable[[Item], Result], items: Sequence[Item], label: str | None
) -> list[Result]:
    client = connect(address)
    import dask
    from cloudpickle import dumps

    # joblib scatters large arguments, which die with the worker that holds them. So the function
    # and its data travel once, as a task that the scheduler can repeat, and the items as bytes.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        shared = client.submit(pickle.loads, dumps(function), pure=False)
        with parallel_config(backend="dask", client=client):
            pool = Parallel(n_jobs=-1, return_as="generator")
            results = pool(delayed(_call_packed)(shared, dumps(item)) for item in items)
            return _gather(results, len(items), label)


def _call_packed(function: Any, item: bytes) -> Any:
    if not callable(function):  # for a cluster of one thread, joblib runs its loop here
        return function.client.submit(_call_packed, function, item, pure=False).result()
    return _call(function, pickle.loads(item))


class _NotebookLine:
    """A line of a cell's output that tqdm overwrites, and at last empties."""

    def __init__(self) -> None:
        self.handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        bundle = {"text/plain": text.strip()} if text.strip() else {}
        if self.handle:
            self.handle.update(bundle, raw=True)
        elif bundle:
            self.handle = display(bundle, raw=True, display_id=True)


def _screen() -> Any:
    """Where a person would see progress, if one is watching. A batch run's kernel has no stdin."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if kernel := getattr(shell, "kernel", None):
        return _NotebookLine() if kernel.get_parent()["content"].get("allow_stdin") else None
    return sys.stderr if sys.stderr.isatty() else None


def _gather(results: Iterable[Result], total: int, label: str | None) -> list[Result]:
    if not (screen := label and _screen()):
        return list(results)
    return list(tqdm(results, desc=label, total=total, file=screen, leave=False, delay=1))
