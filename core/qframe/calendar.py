"""Bars, marks and lengths of time.

A bar is a position in the calendar. Each has two marks: `2 * bar` is its open and
`2 * bar + 1` its close, so marks sort in the order in which things happen.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator

from qframe.arrays import Dates, Ints, ReadOnly
from qframe.errors import DataError

NEVER = 2**30
"""A bar or mark later than any real one."""
TRADING_DAYS = 252

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_Position = TypeVar("_Position", int, Ints)
_Days = TypeVar("_Days", np.datetime64, Dates)


def open_of(bar: _Position) -> _Position:
    """The mark at which a bar opens."""
    return 2 * bar


def close_of(bar: _Position) -> _Position:
    """The mark at which a bar closes."""
    return 2 * bar + 1


@dataclass(frozen=True)
class Span:
    """A length of time. A day is a trading day; weeks and longer follow the wall calendar."""

    count: int
    unit: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a span such as "750 days" or "1 quarter"."""
        units = "bar|day|week|month|quarter|year"
        found = re.fullmatch(rf"\s*(\d{{1,5}})\s*({units})s?\s*", text.lower())
        if not found:
            raise ValueError(
                'write a number and a unit, such as "250 days" or "1 quarter" '
                "(bars, days, weeks, months, quarters or years)"
            )
        return cls(int(found[1]), found[2])

    @property
    def in_bars(self) -> bool:
        """Whether the span is counted on the price data's calendar."""
        return self.unit in ("bar", "day")


def _span_text(text: str) -> str:
    Span.parse(text)
    return text


SpanText = Annotated[str, AfterValidator(_span_text)]
"""The type of an option that holds a span."""


@dataclass(frozen=True, eq=False)
class Calendar(ReadOnly):
    """The dates of the price data, continued past both ends at the same frequency.

    Bars before the data are negative. Daily bars continue on `upcoming`, then on weekdays.
    """

    dates: Dates
    upcoming: Dates = field(default_factory=lambda: np.array([], "datetime64[D]"))
    """An exchange's sessions after the last date."""

    def __len__(self) -> int:
        return len(self.dates)

    @cached_property
    def per_year(self) -> int:
        """Bars in a year: 252, 52 or 12, or 365 where weekends trade."""
        gap = np.median(np.diff(self.dates).astype(int)) if len(self) > 1 else 1
        if gap <= 4:
            weekends = 1 - np.is_busday(self.dates).mean()
            return 365 if weekends > 0.25 else TRADING_DAYS
        if gap <= 10:
            return 52
        if 25 <= gap <= 35:
            return 12
        raise DataError(
            f"The prices are typically {gap:.0f} days apart. Use daily, weekly or monthly bars."
        )

    @property
    def daily(self) -> bool:
        """Whether a bar is one day."""
        return self.per_year >= TRADING_DAYS

    def bars_in(self, trading_days: int) -> float:
        """How many bars that many trading days make."""
        return trading_days * min(self.per_year / TRADING_DAYS, 1)

    def bar_of(self, dates: ArrayLike) -> Ints:
        """The first bar on or after each date."""
        padded, before = self._padded
        return np.asarray(np.searchsorted(padded, np.asarray(dates, "datetime64[D]")) - before)

    def last_bar_by(self, dates: ArrayLike) -> Ints:
        """The last bar on or before each date."""
        return self.bar_of(np.asarray(dates, "datetime64[D]") + 1) - 1

    @overload
    def date_of(self, bars: int) -> np.datetime64: ...
    @overload
    def date_of(self, bars: Ints | list[int]) -> Dates: ...
    def date_of(self, bars: Any) -> Any:
        """The date of each bar."""
        padded, before = self._padded
        return padded.take(np.asarray(bars) + before, mode="clip")

    def shift(self, dates: _Days, span: Span, times: int = 1) -> _Days:
        """Dates moved by a multiple of a span. A month's last day moves to a month's last day."""
        days: Any = np.asarray(dates, "datetime64[D]")
        if span.count * times == 0:
            return dates
        if span.in_bars:
            days = self.date_of(self.bar_of(days) + self.bars(span) * times)
        elif span.unit == "week":
            days = days + 7 * span.count * times
        else:
            month = days.astype("datetime64[M]")
            target = month + _MONTHS[span.unit] * span.count * times
            same_day = target.astype("datetime64[D]") + (days - month.astype("datetime64[D]"))
            last_day = (target + 1).astype("datetime64[D]") - 1
            at_end = (days + 1).astype("datetime64[M]") != month
            days = np.where(at_end, last_day, np.minimum(same_day, last_day))
        moved: _Days = days[()]
        return moved

    def floor(self, dates: _Days, span: Span) -> _Days:
        """The first day of the week, month, quarter or year that holds each date."""
        days: Any = np.asarray(dates, "datetime64[D]")
        if span.unit == "week":
            days = np.busday_offset(days, 0, roll="backward", weekmask="Mon")
        elif not span.in_bars:
            month = days.astype("datetime64[M]")
            days = (month - month.astype(int) % _MONTHS[span.unit]).astype("datetime64[D]")
        first: _Days = days[()]
        return first

    def bars(self, span: Span) -> int:
        """The length of a span of bars or trading days."""
        return span.count if span.unit == "bar" else max(round(self.bars_in(span.count)), 1)

    @cached_property
    def _padded(self) -> tuple[Dates, int]:
        def beyond(edge: Any, steps: Ints) -> Any:
            if self.per_year == TRADING_DAYS:
                return np.busday_offset(edge, steps, "backward" if steps[0] > 0 else "forward")
            if self.per_year == 12:
                ends = (edge.astype("datetime64[M]") + steps + 1).astype("datetime64[D]") - 1
                return np.busday_offset(ends, 0, "backward")
            return edge + steps * (365 // self.per_year)

        steps = np.arange(1, 150 * self.per_year)
        known = np.concatenate([self.dates, self.upcoming])
        parts = beyond(known[0], -steps[::-1]), known, beyond(known[-1], steps)
        return np.concatenate(parts), len(steps)
