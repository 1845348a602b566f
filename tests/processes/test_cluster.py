"""A real Dask scheduler and workers, all on the loopback interface."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest

import qframe
from qframe.fitting.environment import Environment
from qframe.fitting.fitter import Compute
from qframe.pipeline import execute
from support import ROOT
from toy_models import Ridge

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


NOTEBOOK = """
import numpy as np, qframe

class Scaled(qframe.Fitted):
    def __init__(self, size):
        self.size = size

    def predict(self, inputs):
        return self.size * inputs.table()[:, 0]

class Cell(qframe.Model):
    name, framework = "cell", "other"

    def fit(self, data, seed):
        return Scaled(np.random.default_rng(seed).normal())
"""


class Cluster:
    """Its processes have their own folder, and do not see the project's modules."""

    def __init__(self, project):
        self.project, self.folder = project, project.folder.with_name("cluster")
        self.folder.mkdir()
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        project.wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add_workers(self, count, *options, **env):
        present = len(self.client.nthreads())
        options = self.address, "--nthreads", 1, "--local-directory", self.folder, *options
        workers = [self._start("worker", *options, env=env) for _ in range(count)]
        self.client.wait_for_workers(present + count, timeout=120)
        return workers

    def forecast(self):
        return self.project.forecast(Compute(scheduler=self.address))

    def _start(self, *command, **options):
        return self.project.spawn(
            "-m", "dask", *command, *LOOPBACK, cwd=self.folder, stdout=subprocess.DEVNULL, **options
        )


@pytest.fixture
def cluster(project, monkeypatch):
    monkeypatch.setattr("qframe.fitting.cluster._PART", 20_000)  # so that the table is split
    made = Cluster(project)
    yield made
    made.client.close(timeout=1)


def test_losing_a_worker_mid_run_changes_no_number(project, cluster, expected):
    workers = cluster.add_workers(2, "--no-nanny")
    project.trouble("hang")
    run = project.start("--scheduler", cluster.address, "--out", "out")
    project.wait_until(lambda: len(set(project.fits())) == 2 and len(project.fits()) >= 5)
    workers[0].kill()
    project.trouble("hang", on=False)
    code, output = project.finish(run)
    assert code == 0 and f"{project.folds} trained" in output
    assert len(project.fits()) > project.folds
    project.assert_resumes(expected, kept=project.folds)
    assert {p.pid for p in project.processes()} == {cluster.scheduler.pid, workers[1].pid}


def test_a_late_worker_joins_in_and_each_run_has_its_own_processes(project, cluster, expected):
    cluster.add_workers(1, "--no-nanny")
    project.trouble("hang")
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(cluster.forecast)
        try:
            project.wait_until(lambda: len(project.fits()) == 4)
            cluster.add_workers(1)  # under a nanny, which makes it a daemon
            project.wait_until(lambda: len(set(project.fits())) == 2)
        finally:
            project.trouble("hang", on=False)
        np.testing.assert_array_equal(running.result().members, expected)
    assert len(set(project.fits())) == 2
    assert not any(map(psutil.pid_exists, project.fits()))

    exec(NOTEBOOK, cell := {"__name__": "__main__"})
    strategy = project.strategy().model_copy(update={"model": cell["Cell"]()})
    remote = execute(strategy, Compute(scheduler=cluster.address)).forecast
    shutil.rmtree(project.cache)
    np.testing.assert_array_equal(remote.members, execute(strategy, Compute(1)).forecast.members)


def test_a_worker_with_other_code_is_named_before_any_fit(project, cluster):
    other = shutil.copytree(ROOT / "core", cluster.folder / "core")
    with (other / "qframe" / "fitting" / "blocks.py").open("a") as file:
        file.write("# edited\n")
    cluster.add_workers(1, "--no-nanny", PYTHONPATH=str(other))
    (address,) = cluster.client.nthreads()
    with pytest.raises(qframe.FitError) as failure:
        cluster.forecast()
    assert f"{address}: it has another version of qframe/fitting/blocks.py" in str(failure.value)
    assert not project.fits()


def test_what_a_worker_lacks_is_named():
    here = Environment.of(Ridge())
    here.check()
    (numpy,) = (entry for entry in here.contents if entry.startswith("numpy "))
    for change, cause in [
        ({"packages": here.packages | {("my_plugin", True)}}, "it lacks my_plugin"),
        ({"contents": here.contents - {numpy} | {"numpy 1.0"}}, "another version of numpy"),
        ({"python": "Python 3.0.0 on vax"}, "not Python 3.0.0 on vax"),
    ]:
        with pytest.raises(qframe.FitError, match=cause):
            replace(here, **change).check()


def test_failures_on_a_cluster_are_named(project, cluster, monkeypatch):
    monkeypatch.setattr("qframe.fitting.cluster._PATIENCE", 1)
    with pytest.raises(qframe.FitError, match="has had no workers"):
        cluster.forecast()
    monkeypatch.setattr("qframe.fitting.cluster._PATIENCE", 30)
    cluster.add_workers(1, "--no-nanny")
    project.trouble("raise")
    with pytest.raises(qframe.FitError, match=r"(?s)no such luck.*On the worker tcp://127"):
        cluster.forecast()
    assert len(project.cached()) == 3

    project.trouble("raise", on=False)
    project.trouble("die")
    with pytest.raises(qframe.FitError, match=r"died \(signal 9.*attempt 3, on tcp://127"):
        cluster.forecast()

    def start_fitting():
        begun = len(project.fits())
        run = project.start("--scheduler", cluster.address)
        project.wait_until(lambda: len(project.fits()) > begun)
        return run

    project.trouble("hang")
    (run := start_fitting()).send_signal(signal.SIGINT)
    assert project.finish(run)[0] == 130
    assert not any(map(psutil.pid_exists, project.fits()))

    run = start_fitting()
    cluster.scheduler.kill()
    code, output = project.finish(run)
    assert code == 1 and f"The scheduler at {cluster.address} was lost" in output


def test_a_scheduler_that_does_not_answer(project, monkeypatch):
    monkeypatch.setattr("qframe.fitting.cluster._PATIENCE", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(qframe.QframeError, match=f"no Dask scheduler answers at {address}"):
            project.forecast(Compute(scheduler=address))


def test_the_missing_extra_is_named_before_any_data_is_read(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    (project.folder / "prices.csv").unlink()
    with pytest.raises(qframe.StrategyError, match=r"\[dask\]"):
        qframe.run(project.strategy(), scheduler="unused")
