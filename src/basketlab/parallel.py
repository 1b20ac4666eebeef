"""The one way that repeated work is spread over cores or a cluster."""

import sys
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    label: str | None = None,
    prefer: Literal["threads", "processes"] = "threads",
) -> list[Result]:
    """``[function(item) for item in items]``, on joblib's active back end.

    Each item must carry its own seed, so that the result is the same for any number of workers.
    Threads suit numba and BLAS work, processes suit plain Python. With a label, a terminal
    shows a progress bar.
    """
    pool = Parallel(n_jobs=-1, prefer=prefer, return_as="generator")
    results = pool(delayed(function)(item) for item in items)
    hidden = label is None or not sys.stderr.isatty()
    return list(tqdm(results, desc=label, total=len(items), leave=False, disable=hidden))
