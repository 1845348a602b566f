"""Time and memory at ten times the usual size: a CRSP file of 5,000 assets x 30 years against 500.

Each size runs in its own process. With `folds`, it also fits one LSTM fold and one LIFA fold on the
large file and reports the peak memory of all processes together.
"""

import harness  # isort: skip

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv

DAYS = 7560
STRATEGIES = Path(__file__).parent.parent / "strategies"
ONE_FOLD = {
    "sp500_lstm": {
        "data.members": None,
        "schedule.start": "2018-01-02",
        "schedule.end": "2018-12-01",
    },
    "lifa": {},
}


def write_crsp(path: Path, assets: int) -> None:
    """A legacy daily file in which one asset in twenty delists."""
    rng = np.random.default_rng(0)
    days = np.busday_offset("1990-01-02", np.arange(DAYS)).astype(str)
    dates = np.char.replace(days, "-", "").astype(int)
    writer = None
    for asset in range(assets):
        bars = int(rng.integers(DAYS // 2, DAYS)) if asset % 20 == 0 else DAYS
        returns = rng.normal(0.0003, 0.02, bars).round(6)
        alive = np.arange(bars) < bars - 1 if bars < DAYS else np.ones(bars, bool)
        table = pa.table(
            {
                "PERMNO": np.full(bars, 10_000 + asset),
                "date": dates[:bars],
                "DLSTCD": pa.array(np.full(bars, 574), mask=alive),
                "DLRET": pa.array(np.full(bars, -0.3), mask=alive),
                "PRC": (30 * np.cumprod(1 + returns)).round(4) + 0.0001,
                "VOL": rng.integers(1000, 10**7, bars),
                "RET": returns,
            }
        )
        writer = writer or csv.CSVWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def measure(name: str, changes: dict) -> None:
    """Run a strategy, and print the seconds spent in each stage."""
    import qframe

    spent, clock = {}, ["Starting", time.perf_counter()]

    class Stopwatch(qframe.Progress):
        def stage(self, name: str, total: int | None = None) -> None:
            spent[clock[0]] = spent.get(clock[0], 0) + time.perf_counter() - clock[1]
            clock[:] = name, time.perf_counter()

    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as out:
        qframe.run(STRATEGIES / f"{name}.toml", set=changes, out=out, progress=watch)
    watch.stage("Done")
    print(json.dumps(spent))


def watched(name: str, path: Path, changes: dict) -> tuple[dict, float]:
    """The stages' seconds, and the peak gigabytes of the process and its workers."""
    changes = {"data.prices.use": "crsp", "data.prices.path": str(path), **changes}
    environment = os.environ | {"QFRAME_CACHE_DIR": str(path.parent / "cache")}
    command = [sys.executable, __file__, "measure", name, json.dumps(changes)]
    process, peak = psutil.Popen(command, stdout=subprocess.PIPE, env=environment), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    return json.loads(process.stdout.read()), peak / 1e9


def main(folds: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {assets: Path(folder, f"crsp{assets}.csv") for assets in (500, 5000)}
        for assets, path in files.items():
            write_crsp(path, assets)
        watched("reversal", files[500], {})  # so that Numba's compiling counts for neither
        (usual, usual_peak), (large, peak) = (watched("reversal", p, {}) for p in files.values())
        del usual["Starting"], large["Starting"]
        for spent in (usual, large):
            spent["All stages"] = sum(spent.values())
        for stage, small in usual.items():
            sizes = f"500 assets: {small:.1f} s", f"5,000 assets: {large[stage]:.1f} s"
            harness.row(stage, *sizes, large[stage] / small)
        harness.row("Peak memory", f"{usual_peak:.1f} GB", f"{peak:.1f} GB", peak / usual_peak)
        for name, changes in ONE_FOLD.items() if folds else ():
            _, peak = watched(name, files[5000], changes | {"model.epochs": 1})
            harness.row(f"One {name} fold, 5,000 assets", "limit 8 GB", f"{peak:.1f} GB", 8 / peak)


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(sys.argv[2], json.loads(sys.argv[3]))
    else:
        main("folds" in sys.argv)
