"""``make bench [ARGS="peers python interfaces panel"]``: the benchmarks, as Markdown tables.

By default all but ``panel``, which writes 8 million baskets and analyses them. Each area runs in
a process of its own. The comparisons with peers run on one thread.
"""

import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import zip_longest
from multiprocessing import get_context
from unittest.mock import patch

import psutil
from timing import measure

AREAS = ["reading", "discovery", "adjusted", "demand", "choice"]
ONE_THREAD = dict.fromkeys(["BASKETLAB_JOBS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def apart(function, *arguments, environment=()):
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(area):
    return getattr(import_module(area), "comparisons", list)()


def time_cases(area, scale, kind="cases"):
    cases = getattr(import_module(area), kind)(scale)
    # A call that takes under a second is repeated, so compilation and imports do not count.
    return [(name, *measure(call)) for name, call in cases.items()]


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    print()
    show(*cells)
    show(*["---"] * len(cells))


def against_peers():
    heading("Workload", "Ours (s)", "Peer", "Peer (s)", "Ratio", "Note")
    for area in AREAS:
        for row in apart(compare, area, environment=ONE_THREAD):
            ours, theirs = row["ours_s"], row["peer_s"]
            peer = [row["peer"], f"{theirs:.3g}", f"{theirs / ours:.3g}"] if theirs else ["–"] * 3
            show(row["workload"], f"{ours:.3g}", *peer, row["note"])


def at_two_sizes(areas, kind="cases"):
    heading("Usual size", "s", "MB", "Ten times", "s", "MB")
    for area in areas:
        sizes = [apart(time_cases, area, scale, kind) for scale in (1, 10)]
        for pair in zip_longest(*sizes):
            cells = [(run[0], f"{run[1]:.3g}", f"{run[2]:,.0f}") if run else "–––" for run in pair]
            show(*cells[0], *cells[1])


SECTIONS = {
    "peers": against_peers,
    "python": lambda: at_two_sizes(AREAS),
    "interfaces": lambda: at_two_sizes(["interfaces"]),
    "panel": lambda: at_two_sizes(["interfaces"], "whole_panel"),
}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(SECTIONS)[:-1]
    if set(chosen) - set(SECTIONS):
        sys.exit(f"Choose from: {', '.join(SECTIONS)}.")
    memory = psutil.virtual_memory().total / 2**30
    print(f"{os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}")
    for section in chosen:
        SECTIONS[section]()
