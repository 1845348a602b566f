"""The cache and run folders lose nothing and hold nothing wrong, whatever the disk does."""

import errno
import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest

import qframe
from qframe.fitting.cache import Cache
from qframe.folders import check_replaceable, fresh_folder, writing
from support import cli


def write(folder, text="result"):
    with writing(folder, {"kind": "run"}) as draft:
        (draft / "returns.csv").write_text(text)


def test_two_runs_share_a_cache(project, expected):
    project.trouble("hang")
    runs = [project.start(), project.start()]
    project.wait_until(lambda: len(set(project.fits())) == 2)
    project.trouble("hang", on=False)
    assert [project.finish(run)[0] for run in runs] == [0, 0]
    first, second = map(qframe.load_run, project.folder.glob("runs/*"))
    assert first.returns.equals(second.returns) and first.predictions.equals(second.predictions)
    project.assert_resumes(expected, kept=project.folds)


def test_damaged_entries_are_made_again(project, expected):
    project.forecast()
    for number, entry in enumerate(project.cached()):
        entry.write_bytes(entry.read_bytes()[: number * 20])
    cut, flipped, *_ = project.cache.glob("fits/*")
    cut.write_bytes(cut.read_bytes()[:-1])
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"!")
    project.assert_resumes(expected, kept=project.folds - 2)


def test_a_cache_on_a_full_disk_costs_only_a_warning(project, expected, monkeypatch):
    def fill_up(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.warns(UserWarning, match="could not be cached.*No space left"):
        project.assert_resumes(expected, kept=0)
    assert not [path for path in project.cache.rglob("*") if path.is_file()]


def test_a_run_folder_that_does_not_fit_leaves_the_earlier_one(project, expected):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    project.forecast()
    write(project.folder / "out", "earlier")
    code, output = project.finish(project.start("--out", "out", preexec_fn=limit_file_size))
    assert code == 2 and "Cannot write out: File too large" in output
    assert (project.folder / "out" / "returns.csv").read_text() == "earlier"
    project.assert_nothing_left()
    project.assert_resumes(expected, kept=project.folds)


@pytest.mark.parametrize("out", ["prices.csv", "prices.csv/run", "notes/..", "x" * 300])
def test_an_unusable_folder_is_refused_before_training(project, monkeypatch, out):
    monkeypatch.chdir(project.folder)
    with pytest.raises(qframe.QframeError, match="--out"):
        qframe.run(project.strategy(), out=out)
    assert not project.fits()


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_parent_is_refused(tmp_path):
    (tmp_path / "locked").mkdir(mode=0o500)
    with pytest.raises(qframe.QframeError, match="Permission denied"):
        check_replaceable(tmp_path / "locked" / "run")


def test_a_run_replaces_a_run(tmp_path):
    write(tmp_path / "run", "first")
    write(tmp_path / "run", "second")
    assert (tmp_path / "run" / "returns.csv").read_text() == "second"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("name", ["notes.txt", "returns.csv", "run.json"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    write(folder := tmp_path / "run")
    mine = json.dumps({"files": {"returns.csv": "mine"}})
    (folder / name).write_text(mine)
    for attempt in (check_replaceable, write):
        with pytest.raises(qframe.QframeError, match=name):
            attempt(folder)
    assert (folder / name).read_text() == mine


def test_runs_of_the_same_second_get_different_folders():
    assert len({fresh_folder("run") for _ in range(5)}) > 2


def test_old_drafts_of_killed_runs_are_removed(project):
    for parent in (project.folder, project.cache):
        for name in (".qframe-draft-old", ".qframe-draft-live", ".mine"):
            (parent / name / "new").mkdir(parents=True)
            if "live" not in name:
                os.utime(parent / name, (0, 0))
    write(project.folder / "run")
    Cache().put("fits", "key", b"fit")
    for parent in (project.folder, project.cache):
        assert {path.name for path in parent.glob(".*")} == {".qframe-draft-live", ".mine"}


def test_the_cache_is_shown_and_cleared_among_the_users_files(project):
    assert "It is empty" in cli("cache").output
    Cache().put("fits", "key", np.zeros(250_000).tobytes())
    (mine := project.cache.parent / "fits").write_text("mine")
    assert "fits 1 files 2.0 MB" in " ".join(cli("cache").output.split())
    assert cli("cache", "clear").exit_code == 0
    assert list(project.cache.parent.iterdir()) == [mine]
