"""The part of a cluster run that lives in a Dask worker.

The Dask worker never opens a job. It hands each to a child process that is made for one run, so
fits are single-threaded and frameworks never meet, however the worker was started.
"""

import asyncio
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import LifoQueue
from tempfile import TemporaryDirectory
from typing import Any

from distributed import get_worker

from qframe.fitting.process import Process, Report, WorkerDied

PROGRESS_TOPIC = "qframe-progress"
_ABANDONED_AFTER = 600
"""Seconds without a job, after which a run that was killed gives its memory back."""


class _Run:
    def __init__(self, worker: Any, modules: dict[str, bytes], uses_gpu: bool) -> None:
        self.table = bytearray()
        self.ready = False
        self.closed = threading.Event()
        self._folder = TemporaryDirectory(prefix="qframe-", dir=worker.local_directory)
        for name, source in modules.items():
            path = Path(self._folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source)
        self._started: list[Process] = []
        self._holding: set[Process] = set()
        self._slots: LifoQueue[Process | None] = LifoQueue()
        self._size = 1 if uses_gpu else worker.state.nthreads
        for _ in range(self._size):
            self._slots.put(None)
        self._last_used = time.monotonic()

    def ask(self, method: str, argument: bytes, report: Report = lambda done: None) -> bytes:
        """The reply of the next process that is free."""
        process = self._slots.get()
        try:
            if process is None or not process.alive:
                process = self._start()
            if self.ready and process not in self._holding:
                process.ask("hold", self.table)
                self._holding.add(process)
            return process.ask(method, argument, report)
        finally:
            self._last_used = time.monotonic()
            self._slots.put(process)

    @property
    def abandoned(self) -> bool:
        idle = self._slots.qsize() == self._size
        return idle and time.monotonic() - self._last_used > _ABANDONED_AFTER

    def close(self) -> None:
        self.closed.set()
        for process in self._started:
            process.kill()
        self._folder.cleanup()

    def _start(self) -> Process:
        self._started.append(process := Process([self._folder.name]))
        if self.closed.is_set():
            process.kill()
        return process


_runs: dict[str, _Run] = {}


async def open_run(
    key: str, modules: dict[str, bytes], uses_gpu: bool, check: bytes, dask_worker: Any
) -> bytes:
    """Start a run's first process, and return its reply to `check`."""
    close_run(key)
    run = _runs[key] = _Run(dask_worker, modules, uses_gpu)

    def close_if_abandoned() -> None:
        while not run.closed.wait(10):
            if run.abandoned:
                close_run(key)

    threading.Thread(target=close_if_abandoned, daemon=True).start()
    return await asyncio.to_thread(run.ask, "call", check)


def receive_table(key: str, part: bytes, last: bool) -> None:
    """Take the next part of the pickled feature table."""
    _runs[key].table += part
    _runs[key].ready = last


def fit(key: str, number: int, job: bytes) -> tuple[str, bytes | WorkerDied | None]:
    """This worker's address and a job's reply. None if the run has not been opened here."""
    worker, run = get_worker(), _runs.get(key)
    reported = 0.0

    def report(done: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > 1:
            reported = time.monotonic()
            worker.log_event(PROGRESS_TOPIC, (key, number, done))

    try:
        return worker.address, run.ask("fit", job, report) if run and run.ready else None
    except WorkerDied as death:
        return worker.address, death


def close_run(key: str) -> None:
    """End a run's processes, even in the middle of a fit."""
    with suppress(KeyError):
        _runs.pop(key).close()
