"""Running notebooks with papermill, side by side, each in a kernel of this interpreter."""

import logging
import os
import re
import sys
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import papermill
import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from basketlab.errors import InputError
from basketlab.runner.notebooks import Notebook, tagged

# A threaded BLAS adds in an order that depends on the number of cores.
_REPEATABLE = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# papermill would repeat the checks that have been made, and the failures that are raised.
logging.getLogger("papermill").setLevel(logging.CRITICAL)


class NotebookError(RuntimeError):
    """A notebook stopped. The message names it and the cell."""


@dataclass
class Job:
    """One notebook to run, and afterwards what came of it."""

    notebook: Notebook
    parameters: dict[str, Any]
    folder: Path
    for_report: bool = False
    document: NotebookNode = field(default_factory=NotebookNode)
    error: Exception | None = None
    seconds: float = 0
    peak_memory: int = 0
    kernel: Any = None

    def processes(self) -> list[psutil.Process]:
        """The kernel and its workers."""
        with suppress(psutil.Error, AttributeError):
            process = psutil.Process(self.kernel.provisioner.process.pid)
            return [process, *process.children(recursive=True)]
        return []

    def weigh(self) -> None:
        with suppress(psutil.Error):
            memory = sum(process.memory_info().rss for process in self.processes())
            self.peak_memory = max(self.peak_memory, memory)

    def stop(self) -> None:
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()


def _manager(job: Job, environment: Mapping[str, str], scratch: str) -> type[AsyncKernelManager]:
    """A manager that ignores the installed kernelspecs and the user's IPython start-up files."""

    class Manager(AsyncKernelManager):
        kernel_spec: Any = KernelSpec(
            argv=[sys.executable, "-P", "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            env={**_REPEATABLE, **environment, "IPYTHONDIR": scratch},
            language="python",
        )

        def __init__(self, **options: Any) -> None:
            # Kernels that start together can race for a port, but not for a socket file.
            transport = "ipc" if os.name == "posix" else "tcp"
            file = str(Path(scratch, "k.json"))
            super().__init__(**options, transport=transport, connection_file=file)
            job.kernel = self

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            with Path(scratch, "log").open("wb") as log:
                await super().start_kernel(**options, stdout=log, stderr=log)

    return Manager


def _only_words(cell: NotebookNode) -> bool:
    """Whether a cell shows words and nothing else, or would under other results."""
    shown = [output.get("data", {}) for output in cell.get("outputs", [])]
    speaks = cell.cell_type == "code" and (bool(shown) or "say(" in cell.source)
    return speaks and all("text/markdown" in data for data in shown)


def _fold(cells: Sequence[NotebookNode]) -> None:
    """Fold the solutions, and the code that only puts a result into words."""
    concluding = False
    for cell in cells:
        if cell.cell_type == "markdown" and cell.source.startswith("## "):
            concluding = concluding or cell.source.startswith("## What we found")
        if tagged(cell, "solution"):
            cell.metadata.collapsed = True
            cell.metadata.jupyter = {"source_hidden": True, "outputs_hidden": True}
        elif _only_words(cell) and (concluding or cell.source.startswith("say(")):
            cell.metadata.jupyter = {"source_hidden": True}


def _tidy(document: NotebookNode, job: Job, metadata: NotebookNode) -> NotebookNode:
    """Leave only what two runs share: no timings, paths or random ids."""
    defaults = job.notebook.defaults()
    changed = {name: value for name, value in job.parameters.items() if value != defaults[name]}
    [injected] = [cell for cell in document.cells if tagged(cell, "injected-parameters")]
    injected.source = PythonTranslator.codify(changed, "Changed for this run").strip()
    document.cells = [cell for cell in document.cells if changed or cell is not injected]
    document.metadata = metadata
    document.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for index, cell in enumerate(document.cells):
        cell.id = f"cell-{index:02}"
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
    _fold(document.cells)
    for count, cell in enumerate((c for c in document.cells if c.cell_type == "code"), start=1):
        for part in [cell, *cell.outputs]:
            if "execution_count" in part:
                part.execution_count = count
    return document


def _execute(job: Job, environment: Mapping[str, str]) -> None:
    started, place = time.monotonic(), job.notebook.name

    def reach(cell: NotebookNode, cell_index: int) -> None:
        # Counting from 0 after the injected cell is counting the notebook's own cells from 1.
        nonlocal place
        place = f"{job.notebook.name}, cell {cell_index}"

    source = job.notebook.read()
    metadata = source.metadata.copy()
    for cell in source.cells:
        if job.for_report and (tagged(cell, "notebook-only") or tagged(cell, "solution")):
            cell.source = ""  # emptied and not removed, so that the cells keep their numbers
    with TemporaryDirectory() as scratch:
        try:
            document = papermill.execute_notebook(
                source,
                None,
                parameters={**job.parameters, "output_dir": str(job.folder)},
                kernel_name="python3",
                language="python",
                progress_bar=False,
                start_timeout=300,
                coalesce_streams=True,
                kernel_manager_class=_manager(job, environment, scratch),
                on_cell_execute=reach,
            )
            job.document = _tidy(document, job, metadata)
        except papermill.PapermillExecutionError as error:
            job.error = _explain(error, place)
        except RuntimeError:
            log = Path(scratch, "log").read_text(errors="replace")[-2000:]
            job.error = NotebookError(f"{log}{place}: the kernel died, perhaps for want of memory.")
    job.seconds = time.monotonic() - started


def _explain(error: Any, place: str) -> Exception:
    """The kernel reports an exception by its name alone."""
    import basketlab.solver  # noqa: F401 (it defines kinds of InputError)

    if error.ename == "MemoryError":
        return NotebookError(f"{place} ran out of memory. Give it fewer products or baskets.")
    if error.ename in ["InputError", *(kind.__name__ for kind in InputError.__subclasses__())]:
        refusal = InputError(error.evalue)
        refusal.add_note(place)
        return refusal
    trace = _COLOUR.sub("", "\n".join(error.traceback))
    return NotebookError(f"{trace}\n\n{place} failed: {error.ename}: {error.evalue}")


def run_all(jobs: Sequence[Job], at_once: int, environment: Mapping[str, str]) -> Generator[Job]:
    """Yield each job as it ends. Closing the iterator stops those that have not."""
    pool = ThreadPoolExecutor(at_once)
    waiting = {pool.submit(_execute, job, environment): job for job in jobs}
    try:
        while waiting:
            for future in wait(waiting, timeout=0.2, return_when=FIRST_COMPLETED).done:
                future.result()
                yield waiting.pop(future)
            for job in waiting.values():
                job.weigh()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        while running := [future for future in waiting if not future.done()]:
            for future in running:
                waiting[future].stop()
            wait(running, timeout=0.2)
