"""The seam between the engine and whatever runs its jobs, and the local processes behind it."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Protocol

import cloudpickle

from qframe.components.model import Model
from qframe.errors import FitError
from qframe.fitting.job import Answer, Job
from qframe.fitting.process import Process, WorkerDied
from qframe.fitting.service import opened
from qframe.samples import FeatureTable

RESUME = "Finished fits are kept, so running again resumes."


class Workers(Protocol):
    """Processes that each hold the feature table and serve one framework."""

    size: int

    def submit(self, job: Job) -> Future[tuple[bytes, Answer]]:
        """Start a job."""

    def progress(self) -> float:
        """The sum of the shares done of the jobs that are running."""


def packed(model: Model, job: Job | None = None) -> bytes:
    """A model, or its job, as it travels. A class with no importable home goes with its code."""
    try:
        return bytes(cloudpickle.dumps(job or model))
    except Exception as error:
        raise FitError(
            f"model ({model.name}): it cannot be sent to a worker: {error}. "
            "Open files, connections and locks inside `fit`, not at the top of the module."
        ) from error


class Spares:
    """Processes kept between batches of jobs, since importing a framework takes seconds."""

    def __init__(self) -> None:
        self._kind: object = None
        self._idle: list[Process] = []

    def take(self, kind: object, count: int) -> list[Process]:
        """Processes that have only ever served this `kind` of job. The others end."""
        idle, self._idle = self._idle if kind == self._kind else [], []
        self._kind = kind
        kept = [process for process in idle if process.alive][:count]
        return kept + [Process() for _ in range(count - len(kept))]

    def keep(self, processes: list[Process]) -> None:
        """Take back what `take` gave. They end when this object does."""
        for process in processes:
            with suppress(WorkerDied):
                process.ask("hold", None)
        self._idle = processes


class _LocalWorkers:
    def __init__(self, table: FeatureTable, processes: list[Process]) -> None:
        self.size = len(processes)
        self.threads = ThreadPoolExecutor(self.size)
        self._table = table
        self._shares: dict[Process, float] = {}
        self._idle: SimpleQueue[Process] = SimpleQueue()
        for process in processes:
            self._idle.put(process)

    def submit(self, job: Job) -> Future[tuple[bytes, Answer]]:
        return self.threads.submit(
            self._fit, packed(job.model, job), f"{job.name} ({job.model.name})"
        )

    def progress(self) -> float:
        return sum(self._shares.copy().values())

    def _fit(self, job: bytes, name: str) -> tuple[bytes, Answer]:
        process = self._idle.get()
        try:
            if process not in self._shares:
                opened(process.ask("hold", self._table))
            reply = process.ask("fit", job, lambda done: self._shares.update({process: done}))
        except WorkerDied as death:
            raise FitError(
                f"model, {name}: {death} If memory ran out, use fewer --jobs. {RESUME}"
            ) from None
        finally:
            self._shares[process] = 0
            self._idle.put(process)
        result: tuple[bytes, Answer] = opened(reply)
        return result


@contextmanager
def local_workers(table: FeatureTable, processes: list[Process]) -> Iterator[Workers]:
    """Run jobs on these processes, which are killed at once if the block fails."""
    workers = _LocalWorkers(table, processes)
    try:
        yield workers
    except BaseException:
        for process in processes:
            process.kill()
        raise
    finally:
        workers.threads.shutdown(cancel_futures=True)
