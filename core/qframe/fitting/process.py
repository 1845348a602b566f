"""A single-threaded Python process that takes requests on a pipe, and leaves when it closes.

It is a plain subprocess because a Dask worker is a daemon, to which `multiprocessing` and the
pools built on it deny children. It needs no semaphore or tracker that a killed run would leak.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from qframe.errors import FitError

Report = Callable[[float], None]

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
)


class WorkerDied(FitError):
    """A process ended in the middle of a request."""


class Process:
    """Answers one request at a time with the methods of `service.Service`."""

    def __init__(self, first_on_path: Sequence[str] = ()) -> None:
        path = os.pathsep.join(map(str, [*first_on_path, *sys.path]))
        child = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_LIMITS, "1") | {"PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C reaches only the process that will stop this one
        )
        assert child.stdin and child.stdout
        self._child, self._requests, self._replies = child, child.stdin, child.stdout
        weakref.finalize(self, _dispose, child)

    def ask(self, method: str, argument: object, report: Report = lambda done: None) -> bytes:
        """Wait for the reply, which `service.opened` reads. Progress goes to `report`."""
        try:
            _send(self._requests, (method, argument))
            while isinstance(reply := pickle.load(self._replies), float):
                report(reply)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout=5)
            self.kill()
            code = self._child.returncode
            how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
            raise WorkerDied(f"a worker process died ({how}).") from None
        return bytes(reply)

    @property
    def alive(self) -> bool:
        """Whether it can still take requests."""
        return self._child.poll() is None

    def kill(self) -> None:
        """End it now. A request in flight raises `WorkerDied`."""
        _kill(self._child)


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None:
        _kill_group(child.pid)
        child.wait()


def _kill_group(leader: int) -> None:
    """End a worker, with any processes that a model has started in it."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def _dispose(child: "subprocess.Popen[bytes]") -> None:
    _kill(child)
    with suppress(OSError):
        child.__exit__(None, None, None)  # closes the pipes


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, protocol=5)  # which streams arrays without copying them
    pipe.flush()


def _serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a model prints must not land among the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    inbox: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    sending = threading.Lock()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:  # the parent has gone, perhaps in the middle of a fit
            _kill_group(os.getpid())

    def reply(message: float | bytes) -> None:
        try:
            with sending:
                _send(replies, message)
        except OSError:
            _kill_group(os.getpid())

    from qframe.fitting.service import Service

    service = Service(lambda done: reply(float(done)))
    threading.Thread(target=listen, daemon=True).start()
    while True:
        reply(service.answer(*inbox.get()))


if __name__ == "__main__":
    _serve()
