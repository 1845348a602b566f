"""Each study's strategies from an empty cache and again from a full one. It needs two idle cores.

Arguments narrow it to some rows, as in `lifa real:sp500_lstm`. The rows on public data need
QFRAME_REAL_DATA.
"""

import os
import sys
import tempfile
from pathlib import Path

from commands import MAIN_JOB, command

SIMULATED = [
    *("eps_attention", "eps_lstm", "sp500_lstm", "sp500_lstm_mha", "lifa", "lifa_published"),
    *("lifa_linear", "lifa_forest", "lifa_xgboost", "lifa_mlp"),
]
WIDE = ["data.prices.path={}/us_total_return_wide_1990_2019.csv.gz", "data.members="]
REAL = {
    "real:eps_attention": [
        "data.prices.path={}/us_prices_2010_2021.csv.gz",
        "data.earnings.path={}/us_earnings.csv.gz",
        "data.benchmark.path={}/sp500_price_index.csv.gz",
        "schedule.start=2018-01-01",
        "schedule.end=2020-12-31",
    ],
    "real:sp500_lstm": WIDE,
    "real:sp500_lstm_mha": WIDE,
    "real:lifa": ["data.prices.path={}/kaggle_all_stocks_5yr.csv.gz"],
}

if __name__ == "__main__":
    data = os.environ.get("QFRAME_REAL_DATA")
    print("| Strategy | Empty cache | Full cache |\n|---|---|---|", flush=True)
    for name in sys.argv[1:] or [*SIMULATED, *(REAL if data else ())]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["QFRAME_CACHE_DIR"] = folder
            file = MAIN_JOB.with_stem(name.removeprefix("real:"))
            changes = [f"--set={change.format(data)}" for change in REAL.get(name, ())]
            run = "run", file, *changes, "--jobs", 2, "--out", Path(folder, "run")
            print(f"| {name} | {command(*run):.0f} s | {command(*run):.1f} s |", flush=True)
