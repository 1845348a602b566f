"""What a worker process does on request, and how its failures travel."""

import os
import pickle
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from qframe.errors import FitError, QframeError
from qframe.fitting.job import Answer, Job, run_job
from qframe.samples import FeatureTable

_NOT_A_PLUGIN = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    f"{Path(__file__).parent.parent}{os.sep}",
)


class Service:
    """Holds the feature table between jobs."""

    def __init__(self, report: Callable[[float], None]) -> None:
        self._report = report
        self._table: FeatureTable | None = None

    def answer(self, method: str, argument: Any) -> bytes:
        """The pickled result or failure of a method. An argument in bytes is unpickled first."""
        try:
            if isinstance(argument, bytes | bytearray):
                argument = pickle.loads(argument)
            return bytes(cloudpickle.dumps(getattr(self, method)(argument)))
        except QframeError as error:
            return bytes(cloudpickle.dumps(error))
        except BaseException as error:
            return pickle.dumps(_as_fit_error(error))

    def hold(self, table: FeatureTable | None) -> None:
        """Keep the table for the jobs that follow, or let go of it."""
        self._table = table

    def fit(self, job: Job) -> tuple[bytes, Answer]:
        """Run a job."""
        assert self._table is not None
        return run_job(self._table, job, self._report)

    def call(self, function: Callable[[], object]) -> object:
        """Run a function."""
        return function()


def opened(reply: bytes) -> Any:
    """The result in a reply. A failure is raised."""
    result = pickle.loads(reply)
    if isinstance(result, QframeError):
        raise result
    return result


def _as_fit_error(error: BaseException) -> FitError:
    """Only text travels: unpickling a framework's exception would import the framework."""
    frames = [
        # cloudpickle may blank the file name of code that it sends, but keeps `__file__`.
        traceback.FrameSummary(
            frame.f_globals.get("__file__") or frame.f_code.co_filename, line, frame.f_code.co_name
        )
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    own = [frame for frame in frames if not frame.filename.startswith(_NOT_A_PLUGIN)]
    last = (own or frames)[-1]
    lines = [
        f"{type(error).__name__}: {error}",
        f"At {last.filename}, line {last.lineno}, in {last.name}.",
        *getattr(error, "__notes__", ()),
    ]
    failure = FitError("\n".join(lines))
    failure.add_note("".join(["In the worker:\n", *traceback.format_list(frames)]))
    return failure
