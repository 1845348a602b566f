"""Whole commands by the wall clock, each beside its target. It needs two idle cores."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

import qframe

MAIN_JOB = Path(__file__).resolve().parent.parent / "strategies" / "eps_attention.toml"


class Stopwatch(qframe.Progress):
    """Times the stage of fitting, the start of its workers included."""

    def __init__(self) -> None:
        self.began = self.seconds = 0.0

    def stage(self, name: str, total: int | None = None) -> None:
        self.began = time.perf_counter()

    def advance(self, done: float) -> None:
        self.seconds = time.perf_counter() - self.began


def command(*arguments: object, repeats: int = 1) -> float:
    """The least wall time of a command."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        line = [sys.executable, "-m", "qframe", *map(str, arguments)]
        subprocess.run(line, check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


def fitting(jobs: int, cache: Path) -> float:
    """The wall time that the main job spends fitting, from an empty cache."""
    os.environ["QFRAME_CACHE_DIR"] = str(cache)
    qframe.run(MAIN_JOB, jobs=jobs, progress=(watch := Stopwatch()))
    return watch.seconds


def against(work: str, target: float, seconds: float) -> None:
    harness.row(work, f"target {target:g} s", f"{seconds:.2f} s", target / seconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["QFRAME_CACHE_DIR"] = str(folder / "commands")
        against("`qframe --help`", 0.3, command("--help", repeats=5))
        against("`qframe plugins`", 1, command("plugins", repeats=3))
        run = "run", MAIN_JOB, "--jobs", 2, "--out", folder / "run"
        against("Main job, cold cache, two workers", 60, command(*run))
        against("Main job, fully cached", 10, command(*run))
        one, two = (fitting(jobs, folder / f"jobs-{jobs}") for jobs in (1, 2))
        harness.row("Fitting with two workers", f"one: {one:.1f} s", f"{two:.1f} s", one / two)


if __name__ == "__main__":
    main()
