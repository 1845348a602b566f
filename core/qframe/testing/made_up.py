"""Data made in memory, in the forms that sources return."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from qframe.arrays import Dates
from qframe.components.source import DataSource
from qframe.data import Data, Delisting, Earnings, Membership, Observations, Quotes


class Given(DataSource):
    """A source that hands the engine data that is already made."""

    name = "given"

    data: Any
    """What `load` returns."""

    def load(self) -> Data:
        data: Data = self.data
        return data

    def as_table(self) -> dict[str, Any]:
        return {"use": self.name}


def weekdays(bars: int, start: str = "2020-01-01") -> Dates:
    """That many weekdays in a row."""
    return np.busday_offset(start, np.arange(bars), "forward")


def quotes(
    close: ArrayLike, start: str = "2020-01-01", assets: Sequence[str] | None = None, **more: Any
) -> Quotes:
    """Quotes on weekdays from a bars x assets array; assets are A00, A01 and so on."""
    closes = np.array(close, float)
    names = tuple(assets or (f"A{i:02}" for i in range(closes.shape[1])))
    return Quotes(dates=weekdays(len(closes), start), assets=names, close=closes, **more)


def random_quotes(
    bars: int = 300, assets: int = 20, seed: int = 0, gaps: float = 0.01, **more: Any
) -> Quotes:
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


def random_earnings(prices: Quotes, seed: int = 0) -> Earnings:
    """Quarterly announcements for each asset, with a lasting surprise and one reported field."""
    rng = np.random.default_rng(seed)
    ends = pd.date_range(prices.dates[0] - 200, prices.dates[-1], freq="QE")
    index = pd.MultiIndex.from_product([list(prices.assets), ends], names=["asset", "period_end"])
    frame, size = index.to_frame(index=False), len(index)
    habit = rng.normal(0, 0.1, len(prices.assets)).repeat(len(ends))
    events = frame.assign(
        announced=frame["period_end"] + pd.to_timedelta(rng.integers(1, 40, size), "D"),
        session=rng.choice(["before", "during", "after", "unknown"], size),
        consensus=1.0,
        actual=1 + habit + rng.normal(0, 0.1, size),
        revenue=rng.lognormal(5, 1, size),
    )
    return Earnings(events=events, reported=("revenue",))


def made_up_data() -> dict[str, Data]:
    """Two years of 20 assets, by the name of its `[data.NAME]` table.

    Prices have every field and some gaps. A00 lists late, A01 is delisted and A03 leaves the
    index. `signals` has a weekly number, `signal`, and a category, `sector`.
    """
    prices = random_quotes(bars=520)
    assert prices.close is not None and prices.open is not None
    close, dates, assets = prices.close.copy(), prices.dates, list(prices.assets)
    close[:100, 0] = close[400:, 1] = np.nan
    prices = replace(
        prices,
        close=close,
        high=np.maximum(close, prices.open) * 1.01,
        low=np.minimum(close, prices.open) * 0.99,
        delistings={"A01": Delisting(dates[400].item(), -0.3)},
    )
    spells = pd.DataFrame({"asset": assets, "start": dates[0], "end": dates[-1]})
    spells.loc[3, "end"] = dates[450]
    weekly = pd.MultiIndex.from_product([assets, pd.Index(dates[::5])], names=["asset", "date"])
    signals = weekly.to_frame(index=False).assign(
        signal=np.random.default_rng(1).random(len(weekly)),
        sector=np.where(weekly.codes[0] % 2, "Energy", "Retail"),
    )
    return {
        "prices": prices,
        "members": Membership(spells=spells),
        "benchmark": random_quotes(len(dates), assets=1, seed=1, gaps=0),
        "earnings": random_earnings(prices),
        "signals": Observations(values=signals),
    }
