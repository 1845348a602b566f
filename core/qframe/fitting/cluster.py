"""Workers on a Dask cluster. `host.py` is the other end."""

import logging
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from qframe.components.model import Model
from qframe.errors import FitError, QframeError, listing
from qframe.fitting import host
from qframe.fitting.environment import Environment
from qframe.fitting.job import Answer, Job
from qframe.fitting.service import opened
from qframe.fitting.workers import RESUME, Workers, packed
from qframe.samples import FeatureTable

_PATIENCE = 5
"""Seconds to wait for the scheduler, and then for its first worker."""
_PATIENCE_MID_RUN = 60
"""Seconds to wait for a worker once all have been lost."""
_ATTEMPTS = 3
_PART = 2**27
"""Bytes of the table in one message, since Dask refuses those over 2 GB."""
_MOST_JOBS_IN_FLIGHT = 1024
_LOGS = ("distributed", "distributed.client")


class _ClusterWorkers:
    def __init__(self, client: Any, table: FeatureTable, model: Model) -> None:
        self.size = 1
        self.threads = ThreadPoolExecutor(_MOST_JOBS_IN_FLIGHT)
        self.key = uuid.uuid4().hex
        self._client, self._table, self._model = client, table, model
        self._environment = Environment.of(model)
        self._numbers = count()
        self._shares: dict[int, float] = {}
        self._preparing = threading.Lock()
        self._prepared: dict[str, float] = {}
        self._counted = self._last_seen = time.monotonic()

    def start(self) -> None:
        """Check and supply the workers that are there. Later ones follow at their first job."""
        while not (addresses := self._count(_PATIENCE)):
            time.sleep(0.2)
        self._client.subscribe_topic(host.PROGRESS_TOPIC, self._note_progress)
        self._prepare(addresses)

    def submit(self, job: Job) -> Future[tuple[bytes, Answer]]:
        return self.threads.submit(self._fit, next(self._numbers), packed(job.model, job), job.name)

    def progress(self) -> float:
        if time.monotonic() - self._counted > 1:
            self._count(_PATIENCE_MID_RUN)
        return sum(self._shares.copy().values())

    def _count(self, patience: float) -> list[str]:
        threads = self._client.nthreads()
        self._counted = time.monotonic()
        if threads:
            self.size = len(threads) if self._model.uses_gpu else sum(threads.values())
            self._last_seen = self._counted
        elif self._counted - self._last_seen > patience:
            address = self._client.scheduler.address
            raise FitError(
                f"The scheduler at {address} has had no workers for {patience} seconds. "
                f"Start one with: dask worker {address}"
            )
        return list(threads)

    def _note_progress(self, event: tuple[float, tuple[str, int, float]]) -> None:
        key, number, done = event[1]
        if key == self.key and number in self._shares:
            self._shares[number] = done

    def _prepare(self, addresses: list[str]) -> None:
        modules = self._environment.own_modules(self._model)
        check = pickle.dumps(self._environment.check)
        addresses = self._on(addresses, host.open_run, modules, self._model.uses_gpu, check)
        table = pickle.dumps(self._table, protocol=5)
        for start in range(0, len(table), _PART):
            part, last = table[start : start + _PART], start + _PART >= len(table)
            addresses = self._on(addresses, host.receive_table, part, last)
        self._prepared |= dict.fromkeys(addresses, time.monotonic())

    def _on(self, addresses: list[str], function: Any, *arguments: Any) -> list[str]:
        """Call a function on workers, and return those that are still there."""
        replies = self._client.run(
            function, self.key, *arguments, workers=addresses, on_error="return"
        )
        present = self._client.nthreads()
        unfit: dict[str, list[str]] = {}
        for address, reply in sorted(replies.items()):
            try:
                if isinstance(reply, Exception):
                    raise reply
                if reply is not None:
                    opened(reply)
            except Exception as error:
                if address in present and not isinstance(error, CommClosedError):
                    unfit.setdefault(str(error).partition("\n")[0], []).append(address)
        if unfit:
            lines = [f"  {listing(where, 4)}: {why}" for why, where in unfit.items()]
            raise FitError(
                f"model ({self._model.name}): these workers cannot fit it as this machine would.\n"
                + "\n".join(lines)
                + "\nInstall the same qframe, plugins and libraries on them, or stop them."
            )
        return [address for address, reply in replies.items() if not isinstance(reply, Exception)]

    def _fit(self, number: int, job: bytes, name: str) -> tuple[bytes, Answer]:
        what, deaths = f"model, {name} ({self._model.name})", 0
        self._shares[number] = 0
        try:
            while deaths < _ATTEMPTS:
                sent = time.monotonic()
                task = self._client.submit(host.fit, self.key, number, job, pure=False)
                address, reply = task.result()
                if isinstance(reply, bytes):
                    return self._result(address, reply)
                with self._preparing:
                    if reply is None and self._prepared.get(address, 0) < sent:
                        self._prepare([address])
                    deaths += reply is not None or address not in self._prepared
            cause = f"{reply or 'a worker died.'} That was attempt {_ATTEMPTS}, on {address}."
        except KilledWorker:
            cause = "every worker that took it died."
        finally:
            del self._shares[number]
        raise FitError(f"{what}: {cause} If memory ran out, start fewer workers. {RESUME}")

    @staticmethod
    def _result(address: str, reply: bytes) -> tuple[bytes, Answer]:
        try:
            result: tuple[bytes, Answer] = opened(reply)
        except QframeError as error:
            error.args = (f"{error}\nOn the worker {address}.",)
            raise
        return result


@contextmanager
def cluster_workers(address: str, table: FeatureTable, model: Model) -> Iterator[Workers]:
    """Run jobs on a Dask scheduler's workers, and leave nothing on them afterwards."""
    with _quiet():
        try:
            client = Client(address, timeout=_PATIENCE, set_as_default=False, name="qframe")
        except (OSError, ValueError) as error:
            raise QframeError(
                f"--scheduler: no Dask scheduler answers at {address}: {error}. Give the address "
                "that `dask scheduler` prints, as in tcp://HOST:8786."
            ) from error
        with client:
            workers = _ClusterWorkers(client, table, model)
            try:
                workers.start()
                yield workers
            except Exception as error:
                lost = isinstance(error, OSError | CancelledError) or client.status != "running"
                if lost and not isinstance(error, QframeError):
                    raise FitError(f"The scheduler at {address} was lost. {RESUME}") from error
                raise
            finally:
                workers.threads.shutdown(wait=False, cancel_futures=True)
                if client.status == "running":
                    with suppress(Exception):  # then the workers clean up by themselves
                        client.run(host.close_run, workers.key, on_error="ignore")


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for failures that are reported here, and warns of any large job."""
    levels = {log: log.level for log in map(logging.getLogger, _LOGS)}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
