"""Time and peak memory of a call, with any processes that it starts."""

import threading
from contextlib import suppress
from time import perf_counter

import psutil


def fastest(call, within=3.0, most=15):
    """The least of up to ``most`` timings, repeating for as long as ``within`` seconds allow."""
    seconds = []
    while len(seconds) < most and sum(seconds) < within:
        start = perf_counter()
        call()
        seconds.append(perf_counter() - start)
    return min(seconds)


def _resident(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def measure(call, within=1.0):
    """Seconds, and the peak of resident megabytes above what was in use before the call."""
    me, done = psutil.Process(), threading.Event()
    before = _resident([me, *me.children(recursive=True)])
    peaks = [before]

    def watch():
        while not done.wait(0.05):
            peaks.append(_resident([me, *me.children(recursive=True)]))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        seconds = fastest(call, within, most=5)
    finally:
        done.set()
        watcher.join()
    return seconds, (max(peaks) - before) / 1e6
