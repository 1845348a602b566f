"""A price file to five factors with 15 lags, against pandas `read_csv`, `groupby` and `shift`.

Reads Kaggle's S&P 500 file from QFRAME_REAL_DATA, or makes one of the same size. Each side runs in
its own process, after a first call on a small file that loads its libraries and is not counted.

qframe stores each factor once and gathers lags as a model asks for them, so its side includes one
pass over every row's window. Both compute the label; only qframe checks and screens the prices.
"""

import harness  # isort: skip

import gzip
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

LAGS, BATCH = 15, 4096
STRATEGY = Path(__file__).parents[1] / "strategies" / "lifa.toml"


def with_pandas(path: str) -> Callable[[], object]:
    def work() -> object:
        frame = pd.read_csv(path, parse_dates=["date"]).sort_values(["Name", "date"])
        names = frame["Name"]

        def rolling(values: pd.Series, window: int, how: str) -> pd.Series:
            return values.groupby(names).rolling(window).agg(how).droplevel(0)

        close = frame.groupby("Name")["close"]
        change = close.diff()
        gain, loss = (
            (sign * change).clip(lower=0).groupby(names).ewm(alpha=1 / 14).mean().droplevel(0)
            for sign in (1, -1)
        )
        label = rolling(close.pct_change(), 5, "mean").groupby(names).shift(-5)
        factors = pd.DataFrame(
            {
                "momentum": close.pct_change(10),
                "volatility": rolling(close.pct_change(), 10, "std"),
                "rsi": 100 * gain / (gain + loss),
                "sma_ratio": frame["close"] / rolling(frame["close"], 10, "mean"),
                "volume_change": frame.groupby("Name")["volume"].pct_change(),
            }
        ).groupby(names)
        lagged = [factors.shift(k).add_suffix(f"_{k}") for k in range(LAGS)]
        return pd.concat([*lagged, label], axis=1)

    return work


def with_qframe(path: str) -> Callable[[], object]:
    import qframe
    from qframe.loading import load_market
    from qframe.samples import build_samples

    strategy = qframe.load_strategy(STRATEGY, set={"data.prices.path": path})

    def work() -> object:
        features = build_samples(strategy, load_market(strategy).market).features
        rows, listings = np.arange(len(features.asset)), qframe.run_starts(features.asset)
        inputs = qframe.Inputs(
            values=features.values,
            names=features.names,
            codes=features.codes,
            vocabulary_sizes=(),
            depth=rows - listings[features.asset],
            rows=rows,
            time=features.decided,
            lookback=LAGS,
        )
        return [inputs.windows(slice(first, first + BATCH)).shape for first in rows[::BATCH]]

    return work


def read_with_pandas(path: str) -> Callable[[], object]:
    return lambda: pd.read_csv(path, parse_dates=["date"]).pivot(index="date", columns="Name")


def read_with_qframe(path: str) -> Callable[[], object]:
    from qframe_plugins.sources.ohlcv import Ohlcv

    return Ohlcv(path=path).load


def measure(side: str, path: str) -> None:
    """Print one side's CPU seconds, and the megabytes that its first call adds at its peak."""
    globals()[side](f"{path}.small")()
    work = globals()[side](path)
    before = psutil.Process().memory_info().rss
    work()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit - before
    print(harness.seconds(work), peak / 1e6)


def price_file(folder: str) -> str:
    path = Path(folder, "prices.csv")
    if real := os.environ.get("QFRAME_REAL_DATA"):
        with (
            gzip.open(Path(real, "kaggle_all_stocks_5yr.csv.gz")) as packed,
            path.open("wb") as out,
        ):
            out.writelines(packed)
        return str(path)
    rng, days = np.random.default_rng(0), pd.bdate_range("2013-02-08", periods=1259)
    for number in range(492):
        close = (50 * np.exp(rng.normal(0, 0.015, len(days)).cumsum())).round(2)
        prices = dict.fromkeys(["open", "high", "low", "close"], close)
        rest = {"volume": rng.integers(10**5, 10**7, len(days)), "Name": f"S{number:03}"}
        frame = pd.DataFrame({"date": days, **prices, **rest})
        frame.to_csv(path, mode="a", header=not number, index=False)
    return str(path)


def compare(work: str, baseline: str, sides: tuple[str, str], path: str) -> None:
    (slow, large), (fast, small) = (
        map(float, subprocess.check_output([sys.executable, __file__, side, path]).split())
        for side in sides
    )
    harness.row(f"{work}, time", f"{baseline}: {slow:.2f} s", f"{fast:.2f} s", slow / fast)
    harness.row(f"{work}, memory", f"{baseline}: {large:.0f} MB", f"{small:.0f} MB", large / small)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            file = price_file(scratch)
            pd.read_csv(file, nrows=3000).to_csv(f"{file}.small", index=False)
            reading = "read_with_pandas", "read_with_qframe"
            compare("Kaggle file to checked panels", "pandas `read_csv`, `pivot`", reading, file)
            factors = "with_pandas", "with_qframe"
            compare("Kaggle file to five factors, 15 lags", "pandas", factors, file)
