"""The source against a stand-in for `yfinance.Ticker`. Nothing here reaches the network."""

import inspect
from datetime import date

import numpy as np
import pandas as pd
import pytest
import yfinance
from yfinance.exceptions import YFRateLimitError
from yfinance.scrapers.history import PriceHistory

import qframe
from qframe_plugins.sources.yahoo import Yahoo

EARNINGS_CALL = inspect.signature(yfinance.Ticker.get_earnings_dates)
TIMES = ["2024-10-24 00:00", "2024-07-25 09:00", "2024-04-25 16:00", "2024-01-25 08:00"]


class StandIn:
    """Binds each call to yfinance's real signature, and fails in the ways that it does."""

    failing = None
    rows = 99

    def __init__(self, ticker):
        if self.failing == "limit":
            raise YFRateLimitError
        self.empty = ticker == self.failing

    def history(self, **options):
        inspect.signature(PriceHistory.history).bind(self, **options)
        assert options["auto_adjust"] is False
        if self.empty:
            return yfinance.utils.empty_df()
        days = pd.date_range(options["start"], options["end"], inclusive="left", tz="Asia/Tokyo")
        bar = {"Open": 9.0, "High": 11.0, "Low": 8.0, "Close": 10.0, "Adj Close": 5.0, "Volume": 7}
        return pd.DataFrame(bar, days[: self.rows])

    def get_earnings_dates(self, **options):
        assert EARNINGS_CALL.bind(self, **options).arguments["limit"] <= 100
        index = pd.DatetimeIndex([*TIMES, TIMES[-1], "2023-10-25"], tz="America/New_York")
        values = {"EPS Estimate": 1.0, "Reported EPS": [np.nan, 1.3, 1.2, 1.1, np.nan, 0.9]}
        return None if self.empty else pd.DataFrame(values, index)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(yfinance, "Ticker", StandIn)

    def load(failing=None, rows=99, **options):
        monkeypatch.setattr(StandIn, "failing", failing)
        monkeypatch.setattr(StandIn, "rows", rows)
        request = {"tickers": ("b", "A"), "start": date(2024, 1, 2), "end": date(2024, 1, 4)}
        return Yahoo(snapshot=str(tmp_path / "yahoo.parquet"), **request | options).load()

    return load


def test_prices_include_the_end_date_and_repeat_offline(load):
    for quotes in load(), load(failing="limit"):
        assert quotes.assets == ("A", "B")
        assert [str(day) for day in quotes.dates] == ["2024-01-02", "2024-01-03", "2024-01-04"]
        assert (quotes.adjusted == 5).all() and (quotes.close == 10).all()


def test_earnings_have_sessions_and_keep_scheduled_announcements(load):
    events = load(kind="earnings", tickers=("A",), end=None).events
    assert events["session"].tolist() == ["before", "after", "during", "unknown"]
    np.testing.assert_array_equal(events["actual"], [1.1, 1.2, 1.3, np.nan])
    assert events["period_end"][0] == pd.Timestamp("2023-12-31")


@pytest.mark.parametrize("kind", ["prices", "earnings"])
@pytest.mark.parametrize(("failing", "message"), [("B", "no .* for B"), ("limit", "Rate")])
def test_a_partial_reply_saves_nothing(load, tmp_path, kind, failing, message):
    with pytest.raises(qframe.DataError, match=message):
        load(failing=failing, kind=kind, end=date(2024, 2, 1))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("reply", [{"failing": "A"}, {"rows": 2}])
def test_a_poor_reply_never_replaces_a_snapshot(load, reply):
    load()
    with pytest.raises(qframe.DataError):
        load(refresh=True, **reply)
    assert load(failing="limit").close.shape == (3, 2)


def test_refresh_replaces_a_snapshot_with_a_fuller_one(load):
    load(rows=2)
    assert len(load(refresh=True).dates) == 3


@pytest.mark.parametrize("change", [{"tickers": ("A",)}, {"end": None}, {"kind": "earnings"}])
def test_a_snapshot_of_another_request_is_refused(load, change):
    load()
    with pytest.raises(qframe.DataError, match=f"made for other `{next(iter(change))}`"):
        load(refresh=True, **change)


def test_another_file_is_never_overwritten(load, tmp_path):
    (tmp_path / "yahoo.parquet").write_text("mine")
    with pytest.raises(qframe.DataError, match="not a Yahoo snapshot"):
        load(refresh=True)
    assert (tmp_path / "yahoo.parquet").read_text() == "mine"
