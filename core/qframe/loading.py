"""Loading a strategy's sources and joining them into one market."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from qframe.arrays import Floats, Ints
from qframe.blame import blame
from qframe.calendar import Calendar
from qframe.data import Data, Earnings, Factors, Membership, Note, Observations, Quotes
from qframe.dated import DatedColumn
from qframe.digest import digest
from qframe.errors import DataError, StrategyError, listing, suggest
from qframe.events import Events
from qframe.market import Market
from qframe.names import name_finder
from qframe.pricing import price_market
from qframe.strategy import Strategy

_SLOTS: dict[str, type[Data]] = {
    "prices": Quotes,
    "benchmark": Quotes,
    "members": Membership,
    "earnings": Earnings,
    "factors": Factors,
}
_LONGEST_CLOSURE = np.timedelta64(11, "D")


@dataclass(frozen=True, kw_only=True, eq=False)
class Loaded:
    """The market, and what the report says about where it came from."""

    market: Market
    notes: Mapping[str, tuple[Note, ...]]
    """By source, everything that was dropped or changed."""
    hashes: Mapping[str, str]
    """By source, a hash of the values read."""
    includes_dividends: Mapping[str, bool | None]
    """For `prices`, and `benchmark` if there is one."""
    screened: bool
    """Whether the prices went through the screen, which vendor returns do not."""
    index_size: Ints | None = None
    """The number of index members at each bar, priced or not."""
    factors: Factors | None = None


def load_market(strategy: Strategy) -> Loaded:
    """Read every source, prices first."""
    joiner = _Joiner(strategy)
    for name in sorted(strategy.data, key=lambda name: name != "prices"):
        with blame(f"data.{name}", strategy.data[name]):
            joiner.add(name, strategy.data[name].load())
    return joiner.loaded()


class _Joiner:
    market: Market

    def __init__(self, strategy: Strategy) -> None:
        self.strategy = strategy
        self.notes: dict[str, list[Note]] = {}
        self.hashes: dict[str, str] = {}
        self.dividends: dict[str, bool | None] = {}
        self.extras: dict[str, Any] = {}

    def loaded(self) -> Loaded:
        return Loaded(
            market=self.market,
            notes={k: tuple(n for n in notes if n.count) for k, notes in self.notes.items()},
            hashes=self.hashes,
            includes_dividends=self.dividends,
            **self.extras,
        )

    def add(self, name: str, data: Data) -> None:
        wanted = _SLOTS.get(name, Observations)
        if not isinstance(data, wanted):
            homes = [f"[data.{slot}]" for slot, kind in _SLOTS.items() if isinstance(data, kind)]
            home = " or ".join(homes) or "a name of your own, such as [data.signals]"
            raise StrategyError(
                f"gives {type(data).__name__}, but [data.{name}] takes {wanted.__name__}. "
                f"Put it under {home}."
            )
        self.notes[name], self.hashes[name] = list(data.notes), digest(data)
        match data:
            case Quotes():
                self._add_quotes(name, data)
            case Membership():
                self._add_members(name, data.spells)
            case Earnings():
                asset = self._match(name, data.events["asset"], data.aliases, one_each=True)
                events = Events.place(data, asset, self.market.calendar)
                self.market = replace(self.market, events=events)
            case Observations():
                self._add_columns(name, data)
            case Factors():
                self.extras["factors"] = data

    def _add_quotes(self, name: str, quotes: Quotes) -> None:
        if name == "benchmark":
            quotes = replace(quotes, open=None)  # nothing trades at them, so they need no notes
        market, notes = price_market(quotes, self.strategy.screen)
        self.notes[name] += notes
        self.dividends[name] = quotes.includes_dividends
        if name == "benchmark":
            self.market = replace(self.market, benchmark=_aligned(market, self.market.calendar))
            return
        calendar = _with_sessions(market.calendar, self.strategy.trading.exchange)
        self.market = replace(market, calendar=calendar)
        self.extras["screened"] = quotes.returns is None

    def _add_members(self, name: str, spells: pd.DataFrame) -> None:
        dates = self.market.calendar.dates
        asset = self._match(name, spells["asset"])
        starts, ends = (spells[edge].to_numpy("datetime64[D]") for edge in ("start", "end"))
        firsts = np.where(np.isnat(starts), 0, np.searchsorted(dates, starts))
        stops = np.where(np.isnat(ends), len(dates), np.searchsorted(dates, ends, "right"))
        # Members without prices get spare columns, so that overlapping spells count once.
        spare, names = pd.factorize(spells["asset"].where(asset < 0))
        priced = len(self.market.assets)
        inside = np.zeros((len(dates), priced + len(names)), bool)
        for column, first, stop in zip(
            np.where(asset < 0, priced + spare, asset), firsts, stops, strict=True
        ):
            inside[first:stop, column] = True
        self.market = replace(self.market, members=inside[:, :priced].copy())
        self.extras["index_size"] = inside.sum(axis=1)

    def _add_columns(self, name: str, table: Observations) -> None:
        frame = table.values
        asset = self._match(name, frame["asset"]) if "asset" in frame else None
        columns = {
            f"{name}.{column}": DatedColumn.place(table, column, asset, self.market.calendar)
            for column in frame.columns.difference(["date", "asset", "available"], sort=False)
        }
        self.market = replace(self.market, columns={**self.market.columns, **columns})

    def _match(
        self,
        source: str,
        column: "pd.Series[Any]",
        aliases: Mapping[str, tuple[str, ...]] | None = None,
        one_each: bool = False,
    ) -> Ints:
        """Each row's position among the priced assets, or -1."""
        assets, find = self.market.assets, name_finder(self.market.assets)
        codes, names = pd.factorize(column)
        found = np.array([find(str(n), *(aliases or {}).get(str(n), ())) for n in names], np.int64)
        if (found < 0).all():
            raise DataError(
                f"None of its names ({listing(names, 3)}) is in the price data "
                f"({listing(assets, 3)}). Both must use the same identifiers."
            )
        twins = names[(found >= 0) & (found == np.bincount(found[found >= 0]).argmax())]
        if one_each and len(twins) > 1:
            raise DataError(f"{listing(twins)} all match one priced asset. Keep only one of them.")
        unmatched = tuple(map(str, names[found < 0]))
        self.notes[source].append(Note("Names with no prices", len(unmatched), unmatched[:10]))
        return np.append(found, -1)[codes]


def _aligned(benchmark: Market, calendar: Calendar) -> Floats:
    """The benchmark's last level by each close; NaN where it has no recent one."""
    if len(benchmark.assets) > 1:
        raise DataError(f"A benchmark is one series, but this has {listing(benchmark.assets, 4)}.")
    priced = np.isfinite(benchmark.total_return[:, 0])
    dates, level = benchmark.calendar.dates[priced], benchmark.total_return[priced, 0]
    latest = np.searchsorted(dates, calendar.dates, "right") - 1
    covered = (latest >= 0) & (calendar.dates - dates[latest] <= _LONGEST_CLOSURE)
    covered &= calendar.dates < np.busday_offset(dates[-1], 1, "backward")
    if benchmark.calendar.per_year < min(calendar.per_year, 252):
        raise DataError("The benchmark has longer bars than the prices. Use the same frequency.")
    return np.where(covered, level[latest], np.nan)


def _with_sessions(calendar: Calendar, exchange: str | None) -> Calendar:
    if exchange is None or not calendar.daily:
        return calendar
    import exchange_calendars

    names = exchange_calendars.get_calendar_names()
    if exchange not in names:
        raise StrategyError(
            f"trading.exchange: {exchange!r} is unknown. {suggest(exchange, names)}"
        )
    last = pd.Timestamp(calendar.dates[-1])
    recorded = exchange_calendars.get_calendar(exchange).bound_max()
    end = min(last + pd.Timedelta(days=370), recorded or pd.Timestamp.max)
    if end <= last:
        raise StrategyError(
            f"trading.exchange: the holidays of {exchange} are recorded only to {end:%Y-%m-%d}. "
            "Upgrade exchange-calendars, or remove the option to use weekdays."
        )
    start = last - pd.Timedelta(days=30)
    sessions = exchange_calendars.get_calendar(exchange, start=start, end=end).sessions
    return replace(calendar, upcoming=sessions[sessions > last].to_numpy("datetime64[D]"))
