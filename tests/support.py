"""Small markets and strategies made in memory, for tests of the engine."""

from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

import qframe
from qframe.cli import main
from qframe.data import Data
from qframe.fitting.fitter import Compute
from qframe.pipeline import execute
from qframe_plugins.features.prices import Return
from qframe_plugins.labels.returns import ForwardReturn
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.rules.median_rank import MedianRank

ROOT = Path(__file__).parent.parent
STRATEGIES = ROOT / "strategies"


class Given(qframe.DataSource):
    """Hands the engine data that a test has made."""

    name = "given"
    data: object

    def load(self) -> Data:
        return self.data

    def as_table(self):
        return {"use": self.name}


def weekdays(bars, start="2020-01-01"):
    return np.busday_offset(start, np.arange(bars), "forward")


def quotes(close, start="2020-01-01", assets=None, **more):
    """Quotes on weekdays from a bars x assets array; assets are A00, A01 and so on."""
    close = np.array(close, float)
    assets = assets or [f"A{i:02}" for i in range(close.shape[1])]
    return qframe.Quotes(
        dates=weekdays(len(close), start), assets=tuple(assets), close=close, **more
    )


def random_quotes(bars=300, assets=20, seed=0, gaps=0.01, **more):
    """A random walk with opens, volumes, capitalisations and a few missing bars."""
    rng = np.random.default_rng(seed)
    close = 50 * np.exp(rng.normal(0, 0.02, (bars, assets)).cumsum(axis=0))
    close[rng.random(close.shape) < gaps] = np.nan
    return quotes(
        close,
        open=close * np.exp(rng.normal(0, 0.01, close.shape)),
        volume=rng.integers(10_000, 1_000_000, close.shape).astype(float),
        capitalisation=close * rng.integers(10**6, 10**8, assets),
        **more,
    )


def random_earnings(prices, seed=0):
    """Quarterly announcements for each asset, with a lasting surprise and one reported field."""
    rng = np.random.default_rng(seed)
    ends = pd.date_range(prices.dates[0] - 200, prices.dates[-1], freq="QE")
    frame = pd.MultiIndex.from_product([prices.assets, ends], names=["asset", "period_end"])
    frame = frame.to_frame(index=False)
    size = len(frame)
    habit = rng.normal(0, 0.1, len(prices.assets)).repeat(len(ends))
    events = frame.assign(
        announced=frame["period_end"] + pd.to_timedelta(rng.integers(1, 40, size), "D"),
        session=rng.choice(["before", "during", "after", "unknown"], size),
        consensus=1.0,
        actual=1 + habit + rng.normal(0, 0.1, size),
        revenue=rng.lognormal(5, 1, size),
    )
    return qframe.Earnings(events=events, reported=("revenue",))


def strategy(prices, data=None, **parts):
    """One-day reversal at the same close on `prices`, with any part replaced.

    `prices` and the values of `data` are sources, or what a source would return.
    """
    sources = {"prices": prices, **(data or {})}
    defaults = {
        "features": [Return()],
        "label": ForwardReturn(),
        "model": Passthrough(negate=True),
        "portfolio": MedianRank(k=2),
        "trading": qframe.Trading(at="same_close"),
    }
    return qframe.Strategy(
        data={k: Given(data=v) if isinstance(v, Data) else v for k, v in sources.items()},
        **defaults | parts,
    )


def outcome(strategy, jobs=1):
    """Everything up to the ledger, with no report."""
    return execute(strategy, Compute(jobs))


def cli(*arguments):
    """Run the command in this process."""
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )
