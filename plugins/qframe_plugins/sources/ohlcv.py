"""Prices from Kaggle, Yahoo, Alpha Vantage, nasdaq.com and files like theirs."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import Literal

import numpy as np

import qframe
from qframe.tables import Panel, Table, header_key, merge_notes, stack
from qframe_plugins.sources._bundled import BundledSource
from qframe_plugins.sources._price_layouts import read_prices

Basis = Literal["raw", "split_adjusted", "adjusted"]
Panels = dict[str, qframe.Floats]

_YFINANCE_HISTORY = {"dividends", "stocksplits"}
_KAGGLE = {"date", "open", "high", "low", "close", "volume", "name"}


class Ohlcv(BundledSource):
    """Daily, weekly or monthly prices, in any of these layouts.

    - A row for each date and ticker, as from Kaggle or Alpha Vantage.
    - A file for each ticker, as from Yahoo, nasdaq.com or yfinance's `Ticker.history`. The ticker
      is the file's name, less an ending such as `_data`.
    - Two header rows of fields and tickers, in either order, as from yfinance's `download`.
    - Closes alone, with dates down and names across.

    Profit comes from the adjusted close where there is one, and otherwise from the close. The roles
    for `columns` are date, asset, open, high, low, close, adjusted, volume (shares),
    capitalisation, dividend (cash for each share, on the ex-date) and split (new shares for each
    old one). Zero and negative prices and jumps are left for the engine's screen.
    """

    name = "ohlcv"

    closes: Basis | None = None
    """What the closes allow for, in a file with no adjusted close: nothing, splits, or splits and
    dividends. The rest is applied from the file's split and dividend columns, so that a bar's gross
    return is split x (close + dividend) / previous close. Needed if it has such columns, unless
    they are yfinance's, whose closes are adjusted."""
    redate_bars: bool = True
    """Move weekly or monthly bars that have highs and are all dated on a Monday or the 1st, as
    Yahoo's are, to their last weekday. Switch it off if they really close on those dates."""

    def load(self) -> qframe.Quotes:
        table = stack([read_prices(sheet, self.columns) for sheet in self.sheets()])
        file = qframe.listing((origin.name for origin in table.origins), 1)
        panel = table.panel()
        roles = [role for role in table.columns if role not in ("date", "asset")]
        empty = [role for role in roles if np.isnan(table.numbers(role)).all()]
        panels = {role: panel.spread(table.pop(role)) for role in roles if role not in empty}
        _check_prices(file, panels, panel)
        includes_dividends = self._adjust(file, panels, table, panel)
        unpriced = np.isnan(panels["adjusted"] if "adjusted" in panels else panels["close"])
        closed = unpriced.all(axis=1)
        notes = [
            *panel.notes,
            qframe.Note("Empty columns ignored", len(empty), tuple(empty)),
            qframe.Note("Rows with no price", _count_rows(panel, unpriced)),
            qframe.Note(
                "Dates with no price dropped", int(closed.sum()), (*map(str, panel.dates[closed]),)
            ),
        ]
        kept = np.flatnonzero(~closed)
        dates = panel.dates[kept]
        if self.redate_bars and "high" in panels:
            moved = _closing_dates(dates)
            redated = "Bars dated by their first day, moved to their last"
            notes.append(qframe.Note(redated, int((moved != dates).sum())))
            # Yahoo ends with the latest quote, which supersedes the bar that is under way.
            superseded = np.flatnonzero(moved[:-1] >= moved[1:])
            kept, dates = np.delete(kept, superseded), np.delete(moved, superseded)
        if len(kept) < len(panel.dates):
            panels = {role: values[kept] for role, values in panels.items()}
        return qframe.Quotes(
            dates=dates,
            assets=panel.assets,
            includes_dividends=includes_dividends,
            notes=merge_notes(notes),
            **panels,  # type: ignore[arg-type]
        )

    def _adjust(self, file: str, panels: Panels, table: Table, panel: Panel) -> bool | None:
        """Turn splits and dividends into adjusted closes. Say if profit then has dividends."""
        dividend, split = panels.pop("dividend", None), panels.pop("split", None)
        if "adjusted" in panels:
            # Yahoo repeats an index's close as its adjusted close, with or without dividends.
            same = np.array_equal(panels["adjusted"], panels.get("close", []), equal_nan=True)
            return (self.closes and self.closes == "adjusted") if same else True
        close = panels["close"]
        paid = dividend is not None and bool((dividend > 0).any())
        if split is not None:
            split = np.where(split > 0, split, 1)
        headers = [{*map(header_key, origin.headers.values())} for origin in table.origins]
        basis = self.closes
        if basis is None and all(names >= _YFINANCE_HISTORY for names in headers):
            if split is not None:
                _refuse_unadjusted(file, close, split, panel)
            return paid or None
        if basis is None and (paid or (split is not None and (split != 1).any())):
            raise qframe.DataError(
                f"{file} lists splits or dividends but has no adjusted close, so it does not say "
                'whether its closes allow for them. Set closes = "raw" (as quoted), '
                '"split_adjusted" or "adjusted" (for both).'
            )
        if basis is None:
            price_only = all(names == _KAGGLE or "closelast" in names for names in headers)
            return False if price_only else None
        if basis == "raw" and split is None:
            raise qframe.DataError(
                f'{file} has no split column, which closes = "raw" needs: each split would count '
                'as a loss. Name it with columns = { split = "HEADER" }, or use adjusted closes.'
            )
        if basis != "adjusted":
            panels["adjusted"] = _reinvested(close, dividend, split if basis == "raw" else None)
        return basis == "adjusted" or dividend is not None


def _closing_dates(dates: qframe.Dates) -> qframe.Dates:
    """The last weekday of each bar, if they are dated by their week's or month's first day."""
    if len(dates) < 4:
        return dates
    month = dates.astype("datetime64[M]")
    month_end = np.busday_offset((month + 1).astype("datetime64[D]") - 1, 0, "backward")
    for first, last in ((dates == month, month_end), (np.is_busday(dates, "Mon"), dates + 4)):
        if first[:-1].all():
            return np.where(first, last, dates)
    return dates


def _count_rows(panel: Panel, cells: qframe.Bools) -> int:
    return int(np.count_nonzero(cells.ravel()[panel.cell]))


def _check_prices(file: str, panels: Panels, panel: Panel) -> None:
    prices = panels.get("adjusted", panels.get("close"))
    if prices is None:
        raise qframe.DataError(f"{file} has no prices: its closes are all blank or missing.")
    if np.count_nonzero(prices < 0) > 0.25 * np.count_nonzero(np.abs(prices) > 0):
        raise qframe.DataError(
            f"Over a quarter of the prices in {file} are negative, so they look like returns. "
            "Compound them into an index, or use the source for this vendor."
        )
    if len(panels) == 1 and len(panel.assets) <= 10:
        _refuse_fields_as_assets(file, prices, panel.assets)
    if "adjusted" in panels and "close" in panels:
        lacking = np.isnan(prices).all(axis=0) & ~np.isnan(panels["close"]).all(axis=0)
        if lacking.any():
            raise qframe.DataError(
                f"In {file}, some assets have an adjusted close and others only a close: "
                f"{qframe.listing(np.array(panel.assets)[lacking], 5)}. Give every asset both."
            )


def _refuse_fields_as_assets(file: str, prices: qframe.Floats, names: Sequence[str]) -> None:
    """Refuse one asset's open, high, low and close that, under unknown headers, pass for four."""
    rows = prices[~np.isnan(prices).any(axis=1)][-250:]
    above = np.asarray((rows[:, :, None] >= rows[:, None, :]).all(axis=0))
    for high, low in permutations(range(len(names)), 2) if len(rows) >= 10 else ():
        # Separate assets can keep their order for long, but seldom in a narrow band that moves.
        narrow = np.median(rows[:, high] - rows[:, low]) < 0.05 * np.median(rows[:, low])
        moves = rows[:, low].max() > rows[:, high].min()
        if narrow and moves and np.count_nonzero(above[high] & above[:, low]) >= 4:
            raise qframe.DataError(
                f"{file} has no column 'close', and {names[high]!r} and {names[low]!r} look like "
                'one asset\'s high and low. Name its close: columns = { close = "HEADER" }.'
            )


def _refuse_unadjusted(file: str, close: qframe.Floats, split: qframe.Floats, panel: Panel) -> None:
    """Refuse closes that are taken for adjusted, but mostly fall by the ratio of a large split."""
    bar, asset = np.nonzero(np.abs(np.log(split[1:])) > np.log(1.4))
    with np.errstate(divide="ignore", invalid="ignore"):
        move = np.log(close[bar + 1, asset] / close[bar, asset])
    fell = np.abs(move + np.log(split[bar + 1, asset])) < np.abs(move) / 2
    if fell.sum() > len(fell) / 2:
        first = fell.argmax()
        raise qframe.DataError(
            f"In {file}, the close of {panel.assets[asset[first]]} jumps with its split on "
            f'{panel.dates[bar[first] + 1]}. If the closes are as quoted, set closes = "raw".'
        )


def _reinvested(
    close: qframe.Floats, dividend: qframe.Floats | None, split: qframe.Floats | None
) -> qframe.Floats:
    """The value of one first share. A dividend buys shares at that bar's close, or the last."""
    growth = np.ones_like(close) if split is None else split
    if dividend is not None:
        price = qframe.fill_forward(np.where(close > 0, close, np.nan))
        growth = growth * (1 + np.nan_to_num(dividend / price))
    return close * np.cumprod(growth, axis=0)


@qframe.hookimpl
def register_data_sources() -> Iterable[type[qframe.DataSource]]:
    return [Ohlcv]
