import os
import socket
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from jupyter_client.manager import run_kernel

import basketlab as bl
from basketlab import parallel
from basketlab.parallel import parallel_map


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 100}
    options["scheduler_kwargs"] = {"dashboard": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster
        parallel.connect(cluster.scheduler_address).close()


def worker_ids(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        return set(client.run(os.getpid).values())


def test_a_nested_call_stays_on_its_thread_and_jobs_are_obeyed(monkeypatch):
    def threads(_=None):
        return set(parallel_map(lambda _: threading.get_ident(), range(8)))

    monkeypatch.setenv(parallel.JOBS, "2")
    assert threading.get_ident() not in threads()
    assert all(len(used) == 1 for used in parallel_map(threads, range(4)))
    with parallel_config(n_jobs=1):
        assert threads() == {threading.get_ident()}
    monkeypatch.setenv(parallel.JOBS, "1")
    assert threads() == {threading.get_ident()}


def test_a_notebook_sends_its_work_to_the_cluster(cluster, write, reproduce, no_site):
    body = """
import os
from basketlab.parallel import parallel_map
for local in (False, True):
    ids = parallel_map(lambda _: os.getpid(), range(20), label="Work", local=local)
    (figures / str(local)).write_text(" ".join(map(str, ids)))"""
    write("01_first", body)
    assert reproduce("--scheduler", cluster.scheduler_address).exit_code == 0
    remote, local = (
        set(map(int, Path("out/figures", name).read_text().split())) for name in ("False", "True")
    )
    assert remote <= worker_ids(cluster) and not local & worker_ids(cluster)
    assert '"stderr"' not in Path("out/notebooks/01_first.ipynb").read_text()


def test_an_absent_scheduler_is_refused(write, reproduce, monkeypatch):
    write("01_first")
    monkeypatch.setattr(parallel, "_PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = reproduce("--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 2 and "No Dask scheduler" in result.stderr


def test_discovery_on_the_cluster_equals_one_process_even_if_a_worker_stops(cluster, monkeypatch):
    baskets = bl.load_theme("pasta", per_category=3)

    def edges():
        return bl.discover(baskets, method="published", subsamples=8, seed=1).edges

    with parallel_config(n_jobs=1):
        alone = edges()
    assert len(alone)
    monkeypatch.setenv(parallel.SCHEDULER, cluster.scheduler_address)
    pd.testing.assert_frame_equal(edges(), alone, check_exact=True)

    doomed, gather = min(worker_ids(cluster)), parallel._gather

    def stop_a_worker(results, *others):
        first = next(results)
        monkeypatch.setattr(parallel, "_gather", gather)
        os.kill(doomed, 9)
        return [first, *results]

    monkeypatch.setattr(parallel, "_gather", stop_a_worker)
    pd.testing.assert_frame_equal(edges(), alone, check_exact=True)
    assert parallel._gather is gather


def test_work_and_data_lost_with_a_worker_are_made_again(cluster, monkeypatch, tmp_path):
    weights, items = np.arange(100_000.0), [np.full(1000, n) for n in range(12)]
    monkeypatch.setenv(parallel.SCHEDULER, cluster.scheduler_address)

    def work(item):
        if item[0] == 5 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            os._exit(1)
        time.sleep(0.05)
        return weights.sum() + item.sum()

    assert parallel_map(work, items) == [weights.sum() + item.sum() for item in items]
    assert (tmp_path / "stopped").exists()


def test_an_error_on_a_worker_keeps_its_kind(cluster, monkeypatch):
    def refuse(_):
        raise bl.InputError("Too few.")

    monkeypatch.setenv(parallel.SCHEDULER, cluster.scheduler_address)
    with pytest.raises(bl.InputError, match="Too few"):
        parallel_map(refuse, range(3))


def test_a_cluster_of_one_worker_still_does_the_work(cluster, monkeypatch):
    worker_ids(cluster)
    cluster.scale(1)
    while len(cluster.scheduler.workers) > 1:
        time.sleep(0.05)
    monkeypatch.setenv(parallel.SCHEDULER, cluster.scheduler_address)
    assert os.getpid() not in parallel_map(lambda _: os.getpid(), range(3))


@pytest.mark.parametrize("interactive", [True, False])
def test_a_progress_bar_shows_only_to_a_person_and_is_then_emptied(interactive):
    code = """
import time
from basketlab.parallel import parallel_map
_ = parallel_map(time.sleep, [1.1, 0], label="Waiting")"""
    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(code, allow_stdin=interactive, output_hook=messages.append)
    assert not {"stream", "error"} & {message["msg_type"] for message in messages}
    shown = [m["content"]["data"] for m in messages if m["msg_type"].endswith("display_data")]
    if interactive:
        assert "Waiting" in shown[0]["text/plain"] and shown[-1] == {}
    else:
        assert not shown
