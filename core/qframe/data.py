"""What a data source hands to the engine, in the source's own dates and names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from qframe.arrays import Dates, Floats, ReadOnly
from qframe.calendar import Span
from qframe.errors import DataError

MAX_PANEL_CELLS = 500_000_000
"""Dates x assets. Every US listing over thirty years of days is under half of this."""


def check_panel_size(dates: int, assets: int) -> None:
    """Refuse a panel past the stated limit. Call it before making the arrays."""
    if dates * assets > MAX_PANEL_CELLS:
        raise DataError(
            f"{dates:,} dates x {assets:,} assets is past the limit of {MAX_PANEL_CELLS:,} cells. "
            "Check which columns hold the date and the asset, or use a shorter period."
        )


@dataclass(frozen=True)
class Note:
    """One line of the report's data-quality section: what was dropped or changed, and how often."""

    what: str
    count: int
    examples: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Data(ReadOnly):
    """Base of everything a source can return."""

    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Delisting:
    """A vendor's record that an asset ended at the close of `date`."""

    date: date
    final_return: float = 0.0
    """Earned on top of that date's ordinary return, if there is one. -1 is a total loss."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Quotes(Data):
    """Prices for `[data.prices]` or `[data.benchmark]`, as dates x assets arrays with NaN for none.

    Profit comes from `returns` if given, else `adjusted`, else `close`. The engine screens the
    last two for bad prices, so a source leaves zeros, negative values and jumps in.
    """

    dates: Dates
    """Ascending, no repeats."""
    assets: tuple[str, ...]
    """In any order, no repeats."""
    returns: Floats | None = None
    """The vendor's total return since the last priced bar: 0 where a bar has a price and no
    return, NaN where it has no price. Delisting returns go in `delistings`, not here."""
    adjusted: Floats | None = None
    """Closes adjusted for splits and dividends, or a total-return index."""
    open: Floats | None = None
    high: Floats | None = None
    low: Floats | None = None
    close: Floats | None = None
    """Open, high, low and close share one basis: as quoted, where the file has that."""
    volume: Floats | None = None
    """In shares."""
    capitalisation: Floats | None = None
    """In units of currency."""
    delistings: Mapping[str, Delisting] = field(default_factory=dict)
    includes_dividends: bool | None = None
    """Whether profit includes dividends; None where the file does not say."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Membership(Data):
    """Index membership for `[data.members]`."""

    spells: pd.DataFrame
    """Columns `asset` (text), `start` and `end` (both inclusive; NaT is an open end). Keep members
    that have no prices: the report says how much of the index is priced."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Earnings(Data):
    """Announcements for `[data.earnings]`, one row for each company and period."""

    events: pd.DataFrame
    """Columns `asset` (text), `period_end` and `announced` (dates), `session` (one of "before",
    "during", "after" or "unknown", against that day's trading hours), `actual` and `consensus`
    (EPS; `actual` is NaN for a scheduled announcement), and the columns named below."""
    reported: tuple[str, ...] = ()
    """Numeric columns that are unknown until the announcement."""
    estimates: tuple[str, ...] = ()
    """Numeric columns that are known before it."""
    categories: tuple[str, ...] = ()
    """Text columns, such as industries, known before it. None is missing."""
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Other names under which the price data may list an asset, best first."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Observations(Data):
    """The user's own columns, for `[data.NAME]`.

    A value is usable from the first close on or after `available` (or `date`) plus `lag`.
    """

    values: pd.DataFrame
    """Columns `date`, optionally `asset` (text) and `available` (a date), and any others, numeric
    or text. Without `asset`, a value holds for every asset."""
    lag: Span | None = None
    max_age: Span | None = None
    """How long a value stays usable after it first is."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Factors(Data):
    """Factor returns for `[data.factors]`. Only the report sees them."""

    returns: pd.DataFrame
    """Fractions, one column a factor, indexed by the last date of each day, week or month."""
    risk_free: "pd.Series[float] | None" = None
