"""The seam between the engine and whatever runs its jobs, and the local processes behind it."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from typing import Any, Protocol

from loky import ProcessPoolExecutor
from loky.backend import get_context

from qframe.errors import FitError
from qframe.fitting.job import Answer, Job, run_job
from qframe.samples import FeatureTable

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)


class Workers(Protocol):
    """Processes that each hold the feature table and serve one framework."""

    size: int

    def submit(self, job: Job) -> Future[tuple[bytes, Answer]]:
        """Start a job."""

    def progress(self) -> dict[str, float]:
        """The share done of jobs that have reported since the last call, by name."""


class _LocalWorkers:
    def __init__(self, table: FeatureTable, size: int) -> None:
        self.size = size
        context = get_context("loky")
        self._news = context.SimpleQueue()
        self.executor = ProcessPoolExecutor(
            size,
            context=context,
            env=_ONE_THREAD,
            initializer=_start_worker,
            initargs=(table, self._news, os.getpid()),
        )

    def submit(self, job: Job) -> Future[tuple[bytes, Answer]]:
        with _interrupts_held():
            future: Future[tuple[bytes, Answer]] = self.executor.submit(_work, job)
        return future

    def progress(self) -> dict[str, float]:
        news = []
        while not self._news.empty():
            news.append(self._news.get())
        return dict(news)


@contextmanager
def local_workers(table: FeatureTable, size: int) -> Iterator[Workers]:
    """Spawn single-threaded workers, and leave none behind however the block ends."""
    workers = _LocalWorkers(table, size)
    try:
        yield workers
    except BrokenExecutor as error:
        cause = " ".join(str(error).split())
        raise FitError(
            "A worker process died. If memory ran out, use fewer workers with --jobs. "
            f"Finished fits are kept, so running again resumes.\n{cause}"
        ) from error
    finally:
        workers.executor.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers spawned here inherit the mask, so Ctrl-C reaches only the process that stops them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


_worker: dict[str, Any] = {}


def _start_worker(table: FeatureTable, news: Any, parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _worker.update(table=table, news=news)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _work(job: Job) -> tuple[bytes, Answer]:
    return run_job(_worker["table"], job, lambda done: _worker["news"].put((job.name, done)))
