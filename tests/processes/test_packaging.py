"""qframe as users install it, away from the checkout. The libraries are this environment's."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from support import ROOT, STRATEGIES

PARTS = ("core", "plugins", "strategies")
SHORT = (
    "schedule.start=2019-10-01",
    "model.members=1",
    "model.epochs=1",
    "schedule.train=6 quarters",
)


def call(*command, cwd, **env):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=os.environ | env, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build(source, kind):
    call(sys.executable, "-m", "hatchling", "build", "--target", kind, cwd=source)
    (built,) = source.glob("dist/*.whl" if kind == "wheel" else "dist/*.tar.gz")
    return built


def install(what, folder):
    options = "--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", folder
    call(sys.executable, "-m", "pip", "install", *options, what, cwd=folder.parent)
    return folder


def package_files(site):
    paths = (path for path in site.glob("qframe*/**/*") if path.is_file())
    return {
        path.relative_to(site): path.read_bytes()
        for path in paths
        if "__pycache__" not in path.parts and path.parent.suffix != ".dist-info"
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of what is in the checkout now."""
    copy = tmp_path_factory.mktemp("source")
    for part in PARTS:
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        call(*git, *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    return build(source, "wheel")


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("wheel") / "site")


def test_the_main_job_runs_from_a_wheel(site, tmp_path):
    def python(*arguments):
        return call(sys.executable, *arguments, cwd=tmp_path, PYTHONPATH=str(site))

    where = python("-c", "import qframe as a, qframe_plugins as b; print(a.__file__, b.__file__)")
    assert where.count(str(site)) == 2
    python(site / "bin" / "qframe", "init")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("strategies/*")} == {
        path.name: path.read_bytes() for path in STRATEGIES.glob("*.toml")
    }
    changes = [f"--set={change}" for change in SHORT]
    output = python(
        site / "bin" / "qframe", "run", "strategies/eps_attention.toml", "--jobs=1", *changes
    )
    assert "0 reused" in output
    (report,) = tmp_path.glob("runs/*/report.html")
    assert "simulated data" in report.read_text().lower()


def test_a_git_url_installs_the_same_files_as_the_wheel(source, site, tmp_path):
    cloned = install(f"git+{source.as_uri()}", tmp_path / "site")
    assert package_files(cloned) == package_files(site)
    call(sys.executable, cloned / "bin" / "qframe", "init", cwd=tmp_path, PYTHONPATH=str(cloned))
    assert (tmp_path / "strategies" / "eps_attention.toml").exists()


def test_an_sdist_builds_the_same_wheel(source, wheel, tmp_path):
    with tarfile.open(build(source, "sdist")) as archive:
        archive.extractall(tmp_path, filter="data")
    (unpacked,) = tmp_path.iterdir()
    assert build(unpacked, "wheel").read_bytes() == wheel.read_bytes()


def test_the_wheel_has_every_file_of_the_packages(source, wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    for part in ("core", "plugins"):
        files = (path for path in (source / part).rglob("*") if path.is_file())
        assert {path.relative_to(source / part).as_posix() for path in files} <= packed
