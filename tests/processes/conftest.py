"""A small project in a folder of its own, and the real command running in it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import qframe
from qframe.fitting.fitter import Compute
from qframe.pipeline import execute
from support import random_quotes

# Tests that run in the background inherit an ignored Ctrl-C, and would pass that on to commands.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Project:
    folds = 12

    def __init__(self, folder):
        self.folder, self.notes = folder, folder / "notes"
        self.cache = folder / "cache" / "qframe-cache"
        shutil.copytree(Path(__file__).with_name("project"), folder)
        self.notes.mkdir()
        quotes = random_quotes(bars=300, assets=10, gaps=0)
        close = pd.DataFrame(quotes.close, quotes.dates, list(quotes.assets))
        rows = close.rename_axis(index="date", columns="ticker").stack().rename("close")
        rows.to_csv(folder / "prices.csv")
        self.started = []

    def trouble(self, name, on=True):
        path = self.notes / name
        path.touch() if on else path.unlink()

    def spawn(self, *command, **options):
        """Start Python in a process group of its own, as a shell would."""
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "cwd": self.folder}
        process = subprocess.Popen(
            [sys.executable, *map(str, command)],
            text=True,
            start_new_session=True,
            env=os.environ | {"TOY_PROJECT": str(self.folder)} | options.pop("env", {}),
            **defaults | options,
        )
        self.started.append(process)
        return process

    def start(self, *arguments, **options):
        command = ["-m", "qframe", "run", "toy.toml", "--plugin-file", "toy.py", "--jobs", "1"]
        return self.spawn(*command, "--set", f"model.notes={self.notes}", *arguments, **options)

    def finish(self, process):
        """The exit code and the output, which has no traceback."""
        output, _ = process.communicate(timeout=300)
        assert "Traceback" not in output and "Warning:" not in output, output
        return process.returncode, output

    def strategy(self):
        changes = {"model.notes": str(self.notes)}
        plugin = self.folder / "toy.py"
        return qframe.load_strategy(self.folder / "toy.toml", set=changes, plugin_files=[plugin])

    def forecast(self, compute=None):
        """Fit in this process's workers, with no report."""
        return execute(self.strategy(), compute or Compute(1)).forecast

    def fits(self):
        """The process id of each fit that has begun."""
        return [int(path.name.split("-")[1]) for path in self.notes.glob("fit-*")]

    def cached(self):
        return sorted(self.cache.glob("predictions/*"))

    def processes(self):
        """Whatever was started from this project and still runs, at any depth."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TOY_PROJECT") == str(self.folder):
                    found.append(process)
        return found

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)

    def assert_nothing_left(self):
        assert not list(self.folder.glob("runs/*")) + list(self.folder.glob(".qframe-*"))
        assert not self.processes()

    def assert_resumes(self, expected, kept):
        forecast = self.forecast()
        assert (forecast.reused, forecast.trained) == (kept, self.folds - kept)
        np.testing.assert_array_equal(forecast.members, expected)


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path / "project")
    monkeypatch.setenv("QFRAME_CACHE_DIR", str(made.cache.parent))
    monkeypatch.syspath_prepend(made.folder)
    yield made
    for process in made.started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    """The predictions of a run that nothing disturbed."""
    calm = Project(tmp_path_factory.mktemp("calm") / "project")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QFRAME_CACHE_DIR", str(calm.cache.parent))
        patch.syspath_prepend(calm.folder)
        members = calm.forecast().members
    assert members.std() > 0
    return members
