"""Prices and earnings dates from Yahoo Finance, kept in a snapshot."""

import tempfile
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field, model_validator

import qframe
from qframe_plugins.sources.ohlcv import Ohlcv

_Ticker = Annotated[str, Field(pattern=r"^[A-Za-z0-9^][A-Za-z0-9.=-]{0,19}$")]

_REQUEST = "qframe_yahoo_request"
_PRICE_COLUMNS = ["Open", "High", "Low", "Close", "Adj Close", "Volume"]
_MOST_ANNOUNCEMENTS = 100
"""yfinance refuses to ask for more."""


class Yahoo(qframe.DataSource):
    """Daily prices or quarterly earnings from Yahoo Finance, through yfinance.

    The first run downloads and saves `snapshot`. Later runs read only that file, so they repeat
    offline. A reply that lacks any ticker is refused and nothing is saved. Yahoo lists only
    companies that still trade, so the data has survivorship bias.

    Prices: profit comes from the adjusted close. Open, high, low and close are adjusted for splits.

    Earnings: the latest 100 announcements of US listings, with the actual and the consensus EPS.
    Yahoo gives the hour in New York: before 9:00 is before the session, 16:00 or later is after it,
    and midnight is unknown. It gives no fiscal period, so the last month end stands in for it.
    """

    name = "yahoo"

    tickers: Annotated[tuple[_Ticker, ...], Field(min_length=1, max_length=5000)]
    """As Yahoo spells them: "AAPL", "BRK-B", "^GSPC"."""
    start: date
    """The first date to keep."""
    end: date | None = None
    """The last date to keep. By default, prices end the day before the download."""
    kind: Literal["prices", "earnings"] = "prices"
    """What to download: for `[data.prices]` or `[data.benchmark]`, or for `[data.earnings]`."""
    snapshot: qframe.Location
    """The Parquet file that keeps the download."""
    refresh: bool = False
    """Download again. The snapshot is replaced only if no ticker has fewer rows than before."""

    @model_validator(mode="after")
    def _check_request(self) -> Self:
        if self.end and self.end < self.start:
            raise ValueError(f"end ({self.end}) is before start ({self.start})")
        abroad = [ticker for ticker in self.tickers if "." in ticker]
        if self.kind == "earnings" and abroad:
            raise ValueError(
                "Yahoo's announcement times are New York's, so earnings are for US listings only, "
                f"not {qframe.listing(abroad)}. Write share classes with a dash, as in BRK-B"
            )
        return self

    def load(self) -> qframe.Quotes | qframe.Earnings:
        path = Path(self.snapshot)
        rows = self._read(path) if path.exists() else None
        if rows is None or self.refresh:
            fresh = self._download()
            if rows is not None:
                _refuse_shorter(fresh, rows, path)
            _save(fresh, path)
            rows = self._read(path)
        return Ohlcv(path=rows).load() if self.kind == "prices" else _earnings(rows)

    @property
    def _request(self) -> dict[str, Any]:
        tickers = sorted({ticker.upper() for ticker in self.tickers})
        end = self.end and str(self.end)
        return {"kind": self.kind, "tickers": tickers, "start": str(self.start), "end": end}

    def _read(self, path: Path) -> pd.DataFrame:
        try:
            rows = pd.read_parquet(path) if path.is_file() else pd.DataFrame()
        except (OSError, pa.ArrowException):
            rows = pd.DataFrame()
        made_for = rows.attrs.get(_REQUEST)
        if not made_for:
            raise qframe.DataError(f"{path} is not a Yahoo snapshot. Choose another `snapshot`.")
        for key, wanted in self._request.items():
            if made_for[key] != wanted:
                change = f"{made_for[key]}, not {wanted}"
                if key == "tickers":
                    change = (
                        f"they differ in {qframe.listing(sorted({*wanted} ^ {*made_for[key]}))}"
                    )
                raise qframe.DataError(
                    f"{path} was made for other `{key}` ({change}). "
                    "Choose another `snapshot`, or delete it to download again."
                )
        return rows

    def _download(self) -> pd.DataFrame:
        # Ticker by ticker, because `yfinance.download` turns every failure into blank columns.
        import yfinance

        fetch = self._prices if self.kind == "prices" else self._announcements
        replies = {}
        for ticker in self._request["tickers"]:
            try:
                replies[ticker] = fetch(yfinance.Ticker(ticker)).assign(ticker=ticker)
            except Exception as error:  # yfinance lets network and parsing errors through
                raise qframe.DataError(
                    f"Yahoo failed on {ticker} ({type(error).__name__}: {error}). "
                    "Nothing was saved. Try again later."
                ) from error
        if empty := [ticker for ticker, reply in replies.items() if reply.empty]:
            raise qframe.DataError(
                f"Yahoo returned no {self.kind} for {qframe.listing(empty)}. Nothing was saved. "
                "Check the connection, the dates and the spelling; Yahoo drops delisted companies."
            )
        rows = pd.concat(replies.values(), ignore_index=True)
        rows.attrs = {_REQUEST: self._request}
        return rows

    def _prices(self, ticker: Any) -> pd.DataFrame:
        # yfinance's end is exclusive. Today's bar is unfinished, so it is never asked for.
        today = datetime.now(UTC).date()
        stop = min(self.end + timedelta(days=1), today) if self.end else today
        reply = ticker.history(
            start=str(self.start), end=str(stop), interval="1d", auto_adjust=False, actions=False
        )
        if reply["Adj Close"].isna().all():
            return pd.DataFrame()
        rows: pd.DataFrame = reply[_PRICE_COLUMNS].assign(date=reply.index.tz_localize(None))
        return rows[rows["date"].between(str(self.start), str(stop), inclusive="left")]

    def _announcements(self, ticker: Any) -> pd.DataFrame:
        reply = ticker.get_earnings_dates(limit=_MOST_ANNOUNCEMENTS)
        if reply is None or reply.empty:
            return pd.DataFrame()
        rows = pd.DataFrame(
            {
                "date": reply.index.tz_convert("America/New_York").tz_localize(None),
                "actual": reply["Reported EPS"].to_numpy(float),
                "consensus": reply["EPS Estimate"].to_numpy(float),
            }
        )
        days = rows["date"].to_numpy("datetime64[D]")
        return rows[(days >= self.start) & (days <= (self.end or date.max))]


def _refuse_shorter(fresh: pd.DataFrame, saved: pd.DataFrame, path: Path) -> None:
    counts = fresh["ticker"].value_counts() - saved["ticker"].value_counts()
    if (counts < 0).any():
        raise qframe.DataError(
            f"Yahoo returned fewer rows than {path} has for "
            f"{qframe.listing(counts.index[counts < 0])}, so the snapshot was kept. "
            "Try again later, or delete it to accept the shorter history."
        )


def _save(rows: pd.DataFrame, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as private:
            draft = Path(private, "snapshot")
            rows.to_parquet(draft)
            draft.replace(path)
    except OSError as error:
        raise qframe.DataError(f"The snapshot {path} cannot be written: {error}") from None


def _earnings(rows: pd.DataFrame) -> qframe.Earnings:
    hour, day = rows["date"].dt.hour, rows["date"].dt.normalize()
    events = pd.DataFrame(
        {
            "asset": rows["ticker"],
            "period_end": day - pd.to_timedelta(day.dt.day, "D"),
            "announced": day,
            "session": np.select(
                [hour == 0, hour < 9, hour < 16], ["unknown", "before", "during"], "after"
            ),
            "actual": rows["actual"],
            "consensus": rows["consensus"],
        }
    )
    # Yahoo can list one announcement twice. The latest with an actual cannot be too early.
    order = np.lexsort((rows["date"], rows["actual"].notna()))
    kept = events.iloc[order].drop_duplicates(["asset", "period_end"], keep="last")
    repeats = qframe.Note("Second announcements in one month dropped", len(events) - len(kept))
    return qframe.Earnings(
        events=kept.sort_values(["asset", "announced"], ignore_index=True),
        notes=(repeats,) if repeats.count else (),
    )


@qframe.hookimpl
def register_data_sources() -> Iterable[type[qframe.DataSource]]:
    return [Yahoo]
