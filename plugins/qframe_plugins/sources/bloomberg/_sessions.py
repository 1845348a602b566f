"""Tickers, and announcement times against the hours of the ticker's exchange."""

import re
from datetime import time

import pandas as pd

from qframe import DataError
from qframe.tables import header_key

_TICKER = re.compile(r"(?P<symbol>\S+)(?:\s+(?P<exchange>\w\w))?(?:\s+equity)?", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?", re.IGNORECASE)
_WORDS = {
    **dict.fromkeys(["befmkt", "bmo", "before", "premarket", "beforemarketopen"], "before"),
    **dict.fromkeys(["durmkt", "dmh", "during"], "during"),
    **dict.fromkeys(["aftmkt", "amc", "after", "postmarket", "aftermarketclose"], "after"),
    **dict.fromkeys(["unknown", "tns", "timenotsupplied"], "unknown"),
}
_AMERICA = ("", "US", "UA", "UF", "UN", "UP", "UQ", "UR", "UV", "UW")
_CHINA = ("CH", "CG", "CS", "C1", "C2")
_HOURS = {
    **dict.fromkeys(_AMERICA, (time(9, 30), time(16))),
    **dict.fromkeys(_CHINA, (time(9, 30), time(15))),
}


def aliases(ticker: str) -> tuple[str, ...]:
    """What price files call a Bloomberg ticker, the most specific name first."""
    symbol, exchange = _parts(ticker)
    names = [f"{symbol} {exchange}".strip()]
    if exchange in _CHINA:
        symbol = symbol.zfill(6)
        codes = ("SS", "SH", "XSHG") if symbol.startswith(("6", "900")) else ("SZ", "XSHE")
        names += [name for code in codes for name in (f"{symbol}.{code}", f"{code}{symbol}")]
    return tuple(name for name in dict.fromkeys([*names, symbol]) if name != ticker)


def _parts(ticker: str) -> tuple[str, str]:
    found = _TICKER.fullmatch(ticker)
    symbol, exchange = (found["symbol"], found["exchange"] or "") if found else (ticker, "")
    return symbol, exchange.upper()


def read_time(cell: str) -> str | time | None:
    """A session, a clock time, or None for a cell that is neither."""
    if not _CLOCK.fullmatch(cell):
        return _WORDS.get(header_key(cell))
    moment = pd.to_datetime(f"2000-01-01 {cell}", errors="coerce")
    return moment.time() if isinstance(moment, pd.Timestamp) else None


def sessions(events: pd.DataFrame, hours: tuple[time, time] | None, unknown: str) -> list[str]:
    """From the `time` column, or else the time of `announced`. Midnight stands for no time."""
    said = events["time"] if "time" in events else pd.Series(None, events.index, "str")
    read = {cell: read_time(cell) for cell in said.dropna().unique()}

    def session(ticker: str, when: str | time | None) -> str:
        if when in (None, "unknown", time(0)):
            return unknown
        if not isinstance(when, time):
            return str(when)
        opens, closes = hours or _usual_hours(ticker, when)
        return "before" if when < opens else "during" if when < closes else "after"

    rows = zip(events["asset"].tolist(), said.tolist(), events["announced"].dt.time, strict=True)
    return [session(ticker, read.get(cell, clock)) for ticker, cell, clock in rows]


def _usual_hours(ticker: str, when: time) -> tuple[time, time]:
    symbol, exchange = _parts(ticker)
    if exchange not in _HOURS or (not exchange and symbol[:1].isdigit()):
        raise DataError(
            f"{ticker} announced at {when:%H:%M}, and its exchange's hours are not known. "
            'Give them in the file\'s time zone, such as hours = ["08:00", "16:30"].'
        )
    return _HOURS[exchange]
