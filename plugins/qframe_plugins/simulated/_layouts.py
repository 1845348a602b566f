"""The simulated market as each vendor would export it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from qframe import Array, Dates, Floats, fill_forward
from qframe_plugins.simulated._companies import COUNT, SECTORS, UNRECORDED_LOSS, stream
from qframe_plugins.simulated._market import SimulatedMarket

RISK_FREE = 0.00004
MISPRINTS = (100, 100, 10, 0.01, 0, 0)
"""What a few closes are multiplied by, for a day, in the files that give prices for returns."""


def ohlcv(market: SimulatedMarket) -> bytes:
    company, day = np.nonzero(np.isfinite(market.close.T))
    last = market.companies.last, np.arange(COUNT)
    adjusted = market.total_return * (market.close[last] / market.total_return[last])
    wrong = _misprints(market)
    panels = {
        "Open": market.open,
        "High": market.high,
        "Low": market.low,
        "Close": (market.close * wrong).round(2),
        "Adj Close": (adjusted * wrong).round(6),
    }
    return _csv(
        {"Date": market.dates[day], "Ticker": market.companies.ticker[company]}
        | {name: panel[day, company] for name, panel in panels.items()}
        | {"Volume": market.volume[day, company].astype(int)}
    )


def index(market: SimulatedMarket) -> bytes:
    level = (1000 * np.cumprod(1 + market.index_returns)).round(4)
    return _csv({"Date": market.dates, "Close": level, "Adj Close": level})


def eps(market: SimulatedMarket) -> bytes:
    return market.earnings.to_csv(index=False, na_rep="#N/A N/A", lineterminator="\n").encode()


def crsp(market: SimulatedMarket) -> bytes:
    companies = market.companies
    company, day = np.nonzero(market.alive.T)
    last, code = day == companies.last[company], companies.delisting_code[company]
    final = _text(np.where(last, companies.delisting_return[company], np.nan))
    final = final.mask(last, final.fillna("S")).mask(last & (code == 0), "A")
    midpoint = stream("midpoints").random(len(day)) < 0.002
    factor = market.split_factor[-1] / market.split_factor
    return _csv(
        {
            "PERMNO": companies.permno[company],
            "date": _compact(market.dates)[day],
            "TICKER": companies.ticker[company],
            "DLSTCD": _whole(np.where(last, np.where(code, code, 100), np.nan)),
            "DLRET": final,
            "PRC": market.close[day, company] * np.where(midpoint, -1, 1),
            "VOL": _whole(market.volume[day, company]),
            "RET": _text(market.returns[day, company]).mask(day == companies.first[company], "C"),
            "SHROUT": _whole(market.shares[day, company] / 1000),
            "CFACPR": factor[day, company],
            "OPENPRC": market.open[day, company],
        }
    )


def crsp_ciz(market: SimulatedMarket) -> bytes:
    """A delisting takes a row of its own, on the day after the last trade."""
    companies = market.companies
    left = np.flatnonzero(companies.delisting_code)
    ends = companies.last[left] + 1, left
    rows, returns = market.alive.copy(), market.returns.copy()
    rows[ends] = True
    returns[ends] = np.nan_to_num(companies.delisting_return[left], nan=UNRECORDED_LOSS)
    company, day = np.nonzero(rows.T)
    ended, price = ~market.alive[day, company], market.close[day, company]
    why = np.select([day == companies.first[company], np.isnan(price) & ~ended], [1, 2])
    return _csv(
        {
            "PERMNO": companies.permno[company],
            "Ticker": np.where(ended, None, companies.ticker[company]),  # type: ignore[call-overload]
            "DlyCalDt": market.dates[day],
            "DlyDelFlg": np.array(["N", "Y"], object)[ended.astype(int)],
            "DlyPrc": price,
            "DlyCap": (price * market.shares[day, company] / 1000).round(2),
            "DlyRet": returns[day, company].round(6),
            "DlyRetMissFlg": np.array(["NA", "NS", "MP"], object)[why],
            "DlyVol": _whole(market.volume[day, company]),
            "DlyOpen": market.open[day, company],
        }
    )


def datastream(market: SimulatedMarket) -> bytes:
    """Every weekday has a row. Holidays, suspensions and dead stocks repeat the last value."""
    companies, dates = market.companies, market.dates
    days = np.arange(dates[0], dates[-1] + 1)
    weekdays = days[np.is_busday(days)]
    level = np.where(np.isnan(market.close), np.nan, 100 * market.total_return * _misprints(market))
    padded = fill_forward(level).round(6)[np.searchsorted(dates, weekdays, side="right") - 1]
    died = pd.DatetimeIndex(dates[companies.last]).strftime(" DEAD - DELIST.%d/%m/%y")
    names = companies.ticker + np.where(companies.delisting_code, died, "") + " - TOT RETURN IND"
    spelt = pd.DatetimeIndex(weekdays).strftime("%d/%m/%Y")
    head = [
        ["Start", spelt[0], *[""] * COUNT],
        ["End", spelt[-1], *[""] * COUNT],
        ["Frequency", "D", *[""] * COUNT],
        ["Name", *names, "#ERROR"],
        ["Code", *(companies.datastream_code + "(RI)"), ""],
        ["CURRENCY", *["U$"] * COUNT, ""],
    ]
    body = pd.DataFrame(padded, spelt)
    body["failed"] = ["$$ER: 4540,NO DATA VALUES FOUND", *[""] * (len(body) - 1)]
    text = "".join(",".join(row) + "\n" for row in head)
    return (text + body.to_csv(header=False, na_rep="NA", lineterminator="\n")).encode()


def dsp500list(market: SimulatedMarket) -> bytes:
    company, start, end = _spells(market)
    return _csv({"permno": market.companies.permno[company], "start": start, "ending": end})


def members(market: SimulatedMarket) -> bytes:
    return _open_spells(market, "ticker", market.companies.ticker)


def datastream_members(market: SimulatedMarket) -> bytes:
    return _open_spells(market, "dscode", market.companies.datastream_code)


def link(market: SimulatedMarket) -> bytes:
    return _csv({"permno": market.companies.permno, "dscode": market.companies.datastream_code})


def signals(market: SimulatedMarket) -> bytes:
    month, company = np.nonzero(market.alive[market.month_ends])
    return _csv(
        {
            "date": market.dates[market.month_ends[month]],
            "asset": market.companies.ticker[company],
            "signal": market.signal[month, company],
        }
    )


def sectors(market: SimulatedMarket) -> bytes:
    companies = market.companies
    names = np.array(SECTORS, object)[companies.sector]
    return _csv({"date": market.dates[companies.first], "asset": companies.ticker, "sector": names})


def factors(market: SimulatedMarket) -> bytes:
    percent = 100 * np.column_stack([market.index_returns - RISK_FREE, market.styles])
    rows = [
        f"{day},{excess:8.2f},{size:8.2f},{value:8.2f},{100 * RISK_FREE:8.3f}"
        for day, (excess, size, value) in zip(_compact(market.dates), percent, strict=True)
    ]
    head = ["This file was created from qframe's simulated market.", "Returns are in percent.", ""]
    return "\r\n".join([*head, ",Mkt-RF,SMB,HML,RF", *rows[1:], "", "Simulated data", ""]).encode()


LAYOUTS: Mapping[str, Callable[[SimulatedMarket], bytes]] = {
    f"{layout.__name__}.csv": layout
    for layout in (
        *(ohlcv, index, eps, crsp, crsp_ciz, datastream),
        *(dsp500list, link, members, datastream_members, signals, sectors, factors),
    )
}


def _misprints(market: SimulatedMarket) -> Floats:
    rng, wrong = stream("misprints"), np.ones_like(market.close)
    ordinary = np.isfinite(market.returns[:-1] + market.returns[1:])
    wrong.flat[rng.choice(np.flatnonzero(ordinary), len(MISPRINTS), replace=False)] = MISPRINTS
    return wrong


def _spells(market: SimulatedMarket) -> tuple[Array, Dates, Dates]:
    """Each stay in the index: the company, and its first and last days."""
    change = np.diff(market.members.T.astype(int), axis=1, prepend=0, append=0)
    company, start = np.nonzero(change > 0)
    return company, market.dates[start], market.dates[np.nonzero(change < 0)[1] - 1]


def _open_spells(market: SimulatedMarket, header: str, names: Array) -> bytes:
    company, start, end = _spells(market)
    end[end == market.dates[-1]] = np.datetime64("NaT")
    return _csv({header: names[company], "start_date": start, "end_date": end})


def _compact(dates: Dates) -> Array:
    return np.asarray(pd.DatetimeIndex(dates).strftime("%Y%m%d"), int)


def _whole(values: Floats) -> "pd.Series[int]":
    return pd.Series(values.round(), dtype="Int64")


def _text(returns: Floats) -> "pd.Series[str]":
    return pd.Series(pa.array(returns.round(6) + 0, from_pandas=True).cast("string"), dtype="str")


def _csv(columns: Mapping[str, Any]) -> bytes:
    table = pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})
    body = pa.BufferOutputStream()
    bare = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(table, body, bare)
    return (",".join(columns) + "\n").encode() + bytes(body.getvalue())
