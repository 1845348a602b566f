"""The market: every source on one calendar and one list of assets."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from qframe.arrays import Array, Bools, Floats, Ints, ReadOnly, fill_forward, lag, plain
from qframe.calendar import NEVER, Calendar
from qframe.dated import DatedColumn
from qframe.errors import DataError, suggest
from qframe.events import Events

Field = Literal["open", "high", "low", "close", "volume", "capitalisation"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Market(ReadOnly):
    """Read-only arrays of bars x assets, NaN where there is no price. Assets are in name order."""

    calendar: Calendar
    assets: tuple[str, ...]
    total_return: Floats
    """The value at each close of 1 invested at the asset's first price, dividends reinvested and
    the delisting return included. Use it for anything that compares prices across days."""
    total_return_open: Floats | None = None
    """The same at each open, where the file has opens."""
    fields: Mapping[str, Floats] = field(default_factory=dict)
    """What the file has of open, high, low, close, volume and capitalisation, unadjusted."""
    delisted: Ints
    """For each asset, the bar of its dated delisting, or `NEVER`."""
    members: Bools | None = None
    """Whether each asset is in the index, where membership was given."""
    benchmark: Floats | None = None
    """The benchmark's level at each close."""
    events: Events | None = None
    columns: Mapping[str, DatedColumn] = field(default_factory=dict)
    """The user's columns, named `source.column`."""
    known_until: int = NEVER
    """The mark at which the data was cut."""

    def __getitem__(self, name: Field) -> Floats:
        """One field as quoted, such as `market["volume"]`, or an error that says it is missing."""
        if name not in self.fields:
            raise DataError(f"The price data has no {name}, which this strategy needs.")
        return self.fields[name]

    @property
    def earnings(self) -> Events:
        """The announcements, or an error that says they are missing."""
        if self.events is None:
            raise DataError("This strategy needs announcements. Add a [data.earnings] table.")
        return self.events

    @property
    def last_bar(self) -> int:
        """The last bar whose close is known."""
        return min(len(self.calendar), (self.known_until + 1) // 2) - 1

    @property
    def returns(self) -> Floats:
        """Total return since the last priced close; NaN where there is no price."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.total_return / lag(fill_forward(self.total_return)) - 1

    @cached_property
    def tradable(self) -> Bools:
        """Whether each asset has a price at each close and is not delisted by it."""
        listed = np.arange(len(self.calendar))[:, None] < self.delisted
        tradable: Bools = np.isfinite(self.total_return) & listed
        tradable.flags.writeable = False
        return tradable

    def frame(self, panel: Array) -> pd.DataFrame:
        """A bars x assets array with its dates and names, for work in pandas."""
        return pd.DataFrame(panel, *self.axes, copy=False)

    @property
    def axes(self) -> "tuple[pd.Index[Any], pd.Index[Any]]":
        """The index and the columns of such a frame."""
        return pd.DatetimeIndex(self.calendar.dates, name="date"), pd.Index(self.assets)

    def traded_value(self, window: int) -> Floats:
        """The mean of close times volume over the priced bars of a trailing window."""
        value = self.frame(self["close"] * self["volume"])
        return value.rolling(window, min_periods=1).mean().to_numpy()

    def volatility(self, window: int) -> Floats:
        """The deviation of `returns` over a trailing window, at least half of it priced."""
        rolling = self.frame(self.returns).rolling(window, min_periods=max(window // 2, 2))
        return rolling.std().to_numpy()

    def value_at(self, asset: Ints, mark: Ints) -> Floats:
        """`total_return` at each mark. A delisted asset keeps its final value."""
        from qframe.market_kernel import values_at  # Numba is slow to import

        pairs = (plain(each, np.int32) for each in np.broadcast_arrays(asset, mark))
        values: Floats = values_at(*self.for_kernels(), int(self.known_until), *pairs)
        return values

    def for_kernels(self) -> tuple[Floats, Floats, Ints]:
        """`total_return`, the same at the opens or an empty array, and `delisted`."""
        opens = np.empty((0, 0)) if self.total_return_open is None else self.total_return_open
        return plain(self.total_return, float), plain(opens, float), plain(self.delisted, np.int64)

    def return_between(self, asset: Ints, start: Ints, end: Ints) -> Floats:
        """The return from buying at one mark to selling at another; NaN without both prices."""
        bought = self.value_at(asset, start)
        bought[start // 2 >= self.delisted[asset]] = np.nan
        sold = self.value_at(asset, end)
        sold /= bought
        sold -= 1
        return sold

    def column(self, name: str, asset: Ints, bar: Ints) -> Array:
        """A user's column, or a category of the earnings data, as known at each bar's close."""
        categories = self.events.categories if self.events else {}
        known = [*self.columns, *(f"earnings.{category}" for category in categories)]
        matches = [k for k in known if name.casefold() in _spellings(k)]
        if len(matches) > 1:
            raise DataError(f"Several tables have a column {name!r}. Write {' or '.join(matches)}.")
        if not matches and sum(k.partition(".")[2] in self.assets for k in known) > 1:
            raise DataError(
                f"No data table has a column {name!r}, but one has a column for each asset. "
                f'To read it as one variable, give its source wide = "{name}".'
            )
        if not matches:
            raise DataError(f"No data table has a column {name!r}. {suggest(name, known)}")
        if matches[0] in self.columns:
            return self.columns[matches[0]].at(asset, bar)
        event = self.earnings.latest(asset, 2 * bar + 1)
        return np.where(event >= 0, categories[matches[0].partition(".")[2]][event], np.nan)

    def cut(self, mark: int) -> Self:
        """The market as it was known at a mark.

        The calendar, the list of assets, scheduled announcement dates and estimates stay.
        """
        closed, opened = max((mark + 1) // 2, 0), max(mark // 2 + 1, 0)

        def blank(panel: Array, is_open: bool) -> Array:
            kept = panel.copy()
            kept[opened if is_open else closed :] = False if kept.dtype == bool else np.nan
            return kept

        return replace(
            self.map_panels(blank),
            members=None if self.members is None else blank(self.members, True),
            benchmark=None if self.benchmark is None else blank(self.benchmark, False),
            delisted=np.where(self.delisted < closed, self.delisted, NEVER),
            events=self.events.cut(mark) if self.events else None,
            columns={name: column.cut(closed - 1) for name, column in self.columns.items()},
            known_until=min(mark, self.known_until),
        )

    def map_panels(self, change: Callable[[Any, bool], Any]) -> Self:
        """Apply `change(panel, is_open)` to each bars x assets array of prices or volumes."""
        opens = self.total_return_open
        return replace(
            self,
            total_return=change(self.total_return, False),
            total_return_open=None if opens is None else change(opens, True),
            fields={name: change(panel, name == "open") for name, panel in self.fields.items()},
        )


def _spellings(name: str) -> tuple[str, str]:
    return name.casefold(), name.casefold().partition(".")[2]
