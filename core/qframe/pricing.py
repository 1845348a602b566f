"""From a source's quotes to the market's prices: one index for each asset, delistings included."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from qframe.arrays import Bools, Floats, Ints
from qframe.calendar import NEVER, Calendar
from qframe.data import Note, Quotes, check_panel_size
from qframe.errors import DataError
from qframe.market import Field, Market
from qframe.screen import screen_prices
from qframe.settings import Screen

_PANELS = ("returns", "adjusted", *get_args(Field))


def price_market(quotes: Quotes, rules: Screen) -> tuple[Market, list[Note]]:
    """A market of prices alone, and the screen's notes."""
    quotes = _in_name_order(quotes)
    prices = quotes.close if quotes.adjusted is None else quotes.adjusted
    notes: list[Note] = []
    if quotes.returns is not None:
        index = _compound(quotes.returns)
    elif prices is not None:
        index, notes = screen_prices(quotes, prices, rules)
    else:
        raise DataError("The source gave no returns, adjusted prices or closes.")
    if (stray := _stray_dates(index, rules.stray_share)).any():
        dropped = tuple(map(str, quotes.dates[stray][::-1]))
        notes.append(Note("Dates with hardly any prices dropped", len(dropped), dropped[:10]))
        quotes, index = _select(quotes, ~stray, slice(None)), index[~stray]
        prices = None if prices is None else prices[~stray]
    calendar = Calendar(quotes.dates)
    delisted = _delisting_bars(quotes, calendar, index)
    index[np.arange(len(calendar))[:, None] > delisted] = np.nan
    unpriced = np.isnan(index)
    fields = {
        name: np.where(unpriced, np.nan, getattr(quotes, name))
        for name in get_args(Field)
        if getattr(quotes, name) is not None
    }
    opens = None
    if "open" in fields and prices is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = fields["open"].astype(float) / fields.get("close", prices)
        bad = (ratio < 1 / rules.jump) | (ratio > rules.jump)
        notes.append(
            Note("Opens far from the same bar's close, treated as no price", bad.sum().item())
        )
        opens = np.where(bad, np.nan, ratio * index)
    for i in np.flatnonzero(delisted < NEVER):
        earlier = np.flatnonzero(~unpriced[:, i])
        if len(earlier) and (record := quotes.delistings.get(quotes.assets[i])):
            index[delisted[i], i] = index[earlier[-1], i] * (1 + record.final_return)
    if unpriced.all():
        raise DataError("There is no usable price: every value is missing, zero or negative.")
    market = Market(
        calendar=calendar,
        assets=quotes.assets,
        total_return=index,
        total_return_open=opens,
        fields=fields,
        delisted=delisted,
    )
    return market, notes


def _in_name_order(quotes: Quotes) -> Quotes:
    shape = len(quotes.dates), len(quotes.assets)
    check_panel_size(*shape)
    dates = np.asarray(quotes.dates, "datetime64[D]")
    if len(dates) < 2 or not quotes.assets:
        raise DataError(f"There are {shape[0]} dates and {shape[1]} assets: too few to trade.")
    if (np.diff(dates).astype(int) <= 0).any() or len(set(quotes.assets)) < shape[1]:
        raise DataError("The source must give ascending dates, and no date or asset twice.")
    for name in _PANELS:
        if (panel := getattr(quotes, name)) is not None and panel.shape != shape:
            raise DataError(f"The source's {name} has shape {panel.shape}, not {shape}.")
    order = sorted(range(shape[1]), key=quotes.assets.__getitem__)
    columns = slice(None) if order == list(range(shape[1])) else order
    return _select(replace(quotes, dates=dates), slice(None), columns)


def _select(quotes: Quotes, bars: Bools | slice, assets: list[int] | slice) -> Quotes:
    panels: dict[str, Any] = {
        name: np.ascontiguousarray(panel[bars][:, assets])
        for name in _PANELS
        if (panel := getattr(quotes, name)) is not None
    }
    names = tuple(np.array(quotes.assets, object)[assets])
    return replace(quotes, dates=quotes.dates[bars], assets=names, **panels)


def _stray_dates(index: Floats, share: float) -> Bools:
    """Dates such as one ticker's Saturday row, on which a rule would sell everything else.

    Each is judged against the five dates before it. A move on one counts at the next price.
    """
    priced = pd.Series(np.count_nonzero(~np.isnan(index), axis=1))
    most = share * priced.rolling(5, min_periods=1).median().shift()
    stray = ((priced <= most) & (most >= 1)).to_numpy(copy=True)
    stray[stray] = ~(index[stray] <= 0).any(axis=1)  # a total loss has no next price
    return stray


def _compound(returns: Floats) -> Floats:
    missing = np.isnan(returns)
    index = np.add(returns, 1, dtype=np.float64)
    index[missing] = 1
    index[missing.argmin(axis=0), np.arange(index.shape[1])] = 1
    np.cumprod(index, axis=0, out=index)
    index[missing] = np.nan
    return index


def _delisting_bars(quotes: Quotes, calendar: Calendar, index: Floats) -> Ints:
    """A dated record ends an asset, and so does a total loss."""
    worthless = index <= 0
    bars = np.where(worthless.any(axis=0), worthless.argmax(axis=0), NEVER)
    for i, asset in enumerate(quotes.assets):
        if record := quotes.delistings.get(asset):
            bar = int(calendar.bar_of(np.datetime64(record.date, "D")))
            bars[i] = min(bars[i], bar if bar < len(calendar) else NEVER)
    return bars
