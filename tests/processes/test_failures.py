"""However a run ends, it says why, leaves nothing behind and keeps its finished fits."""

import os
import random
import signal
import time

import numpy as np
import psutil
import pytest

import qframe
from qframe.fitting.fitter import Compute


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("diverge", "the fit diverged"),
        ("raise", "ValueError: no such luck\nAt {folder}/toy.py, line"),
        ("die", "a worker process died (signal 9"),
    ],
)
def test_a_failed_fit_is_named(project, expected, trouble, cause):
    project.trouble(trouble)
    code, output = project.finish(project.start())
    assert code == 1
    assert cause.format(folder=project.folder) in output
    assert "fold from 2020-" in output and "(toy)" in output
    project.assert_nothing_left()
    project.trouble(trouble, on=False)
    project.assert_resumes(expected, kept=3)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_a_fit(project, expected, number):
    project.trouble("hang")
    run = project.start()
    project.wait_until(lambda: len(project.fits()) == 4 and len(project.cached()) == 3)
    os.killpg(run.pid, number)
    code, output = project.finish(run)
    assert code == 130 and "Interrupted" in output
    project.assert_nothing_left()
    project.trouble("hang", on=False)
    project.assert_resumes(expected, kept=3)


def test_ctrl_c_while_workers_start(project):
    project.trouble("hang")
    run = project.start("--jobs", 2)
    project.wait_until(psutil.Process(run.pid).children)
    os.killpg(run.pid, signal.SIGINT)
    code, output = project.finish(run)
    assert code == 130 and "Interrupted" in output
    project.assert_nothing_left()


def test_a_worker_leaves_a_killed_run_in_the_middle_of_a_fit(project):
    project.trouble("hang")
    run = project.start()
    project.wait_until(lambda: len(project.fits()) == 4)
    run.kill()
    assert project.finish(run)[0] == -signal.SIGKILL
    project.wait_until(lambda: not project.processes())


def test_a_run_killed_at_random_moments_resumes_to_the_same_result(project, expected):
    project.trouble("slow")
    moments = random.Random(0)
    for more_fits in (0, 2, 3):
        begun = len(project.fits())
        run = project.start("--jobs", 2)
        project.wait_until(psutil.Process(run.pid).children)
        project.wait_until(lambda: len(project.fits()) >= begun + more_fits)  # noqa: B023
        time.sleep(moments.uniform(0, 0.15))
        run.kill()
        project.finish(run)
        project.wait_until(lambda: not project.processes())
        project.assert_nothing_left()
    kept = len(list(project.cache.glob("fits/*")))
    code, output = project.finish(project.start("--out", "last"))
    assert code == 0 and kept > 0
    assert f"{project.folds - kept} trained, {kept} reused" in output
    stored = qframe.load_run(project.folder / "last").predictions["prediction"]
    np.testing.assert_array_equal(np.sort(stored), np.sort(expected[:, 0]))
    project.assert_nothing_left()


def test_from_python_a_failure_carries_the_workers_traceback(project):
    project.trouble("raise")
    with pytest.raises(qframe.FitError, match="no such luck") as failure:
        project.forecast()
    assert 'raise ValueError("no such luck")' in failure.value.__notes__[0]


def test_runs_that_share_workers_reuse_them_until_the_code_changes(project):
    compute = Compute(1)
    project.forecast(compute)
    project.cached()[0].unlink()
    for fit in project.cache.glob("fits/*"):
        fit.unlink()
    assert project.forecast(compute).trained == 1
    (first,) = set(project.fits())

    helper = project.folder / "toy_helper.py"
    helper.write_text(helper.read_text().replace("return np", "return 0 * np"))
    assert not project.forecast(compute).members.any()
    (second,) = set(project.fits()) - {first}
    assert not psutil.pid_exists(first)
    del compute
    assert not psutil.pid_exists(second)
