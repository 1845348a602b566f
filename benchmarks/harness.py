"""What the benchmarks share: one thread, one clock and one row format. Import it first."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

for _name in ("OMP", "MKL", "OPENBLAS", "NUMBA", "TF_NUM_INTRAOP", "TF_NUM_INTEROP"):
    os.environ[f"{_name}_THREADS" if _name.startswith("TF") else f"{_name}_NUM_THREADS"] = "1"


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of several calls, after one call to warm up."""
    work()
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def in_peer(environment: str, script: str, *arguments: str) -> str:
    """What a script of this folder prints in one of the environments that `make bench` creates."""
    here = Path(__file__).resolve().parent
    python = here.parent / ".venv-peers" / environment / "bin" / "python"
    return subprocess.check_output([python, here / script, *arguments], text=True)


def row(work: str, baseline: str, ours: str, ratio: float) -> None:
    """Print one row of the results table."""
    print(f"| {work} | {baseline} | {ours} | {ratio:.1f} |", flush=True)
