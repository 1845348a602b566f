"""Dates as people spell them. Each distinct spelling is parsed once."""

import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache
from typing import Any, get_args
from zoneinfo import ZoneInfo

import pyarrow as pa

from qframe.arrays import Dates
from qframe.tables.cells import DateOrder, quote

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4})"
_CLOCK = re.compile(
    r"(?P<day>.+?)(?:t|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" *(?P<half>[ap]m)? *(?P<offset>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"
)
_NUMERIC = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)?(?:\.0+)?",
        rf"(?P<day>\d\d?)[-/. ]*{_NAME}[-/, ]*(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}[- ](?P<day>\d\d?)(?:, ?|[- ]){_YEAR}",
        rf"{_YEAR}[-/ ]{_NAME}(?:[-/ ](?P<day>\d\d?))?",
        rf"{_YEAR}(?:[-/]|-?m)(?P<month>\d\d?)",
        rf"(?P<month>\d\d?)[-/]{_YEAR}",
        rf"{_NAME}[-/ ]?{_YEAR}",
        rf"{_YEAR}[-:/ ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        _YEAR,
    )
]
_SERIAL = re.compile(r"\d{5}(\.\d+)?")
# From 1970 to 2099. Smaller counts are as likely to be SAS or Stata days, which start in 1960.
_SERIALS = range(25569, 73051)


class BadDate(ValueError):
    """Why the spelling at `index` cannot be read."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def is_date(cell: str) -> bool:
    """Whether a cell can be read as a date."""
    return any(_parse(cell, order) for order in get_args(DateOrder))


def iso_days(cells: Any) -> Dates | None:
    """An Arrow array of strings as timestamps, if they are all like 2024-01-31."""
    try:
        days: Dates = cells.cast(pa.date32()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    known = len(days) and all(is_date(str(edge)) for edge in (days.min(), days.max()))
    return days.astype("datetime64[s]") if known else None


def parse_dates(cells: Sequence[str], order: DateOrder | None) -> list[datetime]:
    """Read distinct spellings, all in the one day and month order that fits them."""
    orders: Sequence[DateOrder] = [order] if order else get_args(DateOrder)
    if not any(_NUMERIC.match(cell) for cell in cells):
        orders = orders[:1]
    readings = {order: [_parse(cell, order) for cell in cells] for order in orders}
    whole = {order: dates for order, dates in readings.items() if all(dates)}
    if not whole:
        best = min(readings, key=lambda order: readings[order].count(None))
        index = readings[best].index(None)
        if is_date(cells[index]):
            reason = f'date_order = "{order}"' if order else "the order of the other dates"
            raise BadDate(index, f"{quote(cells[index])} does not fit {reason}.")
        raise BadDate(index, f"{quote(cells[index])} is not a date. Write dates as 2024-01-31.")
    for index, meanings in enumerate(zip(*whole.values(), strict=True) if len(whole) > 1 else ()):
        if len(set(meanings)) > 1:
            choices = " or ".join(
                f'"{order}" ({meaning:%d %B %Y})'
                for order, meaning in zip(whole, meanings, strict=True)
            )
            raise BadDate(
                index,
                f"no date in the file settles the order of day and month in {quote(cells[index])}. "
                f"Set date_order = {choices}.",
            )
    return [moment for moment in next(iter(whole.values())) if moment]


def clock_times(moments: Sequence[datetime], zone: str | None) -> list[datetime]:
    """Times without their offsets: in `zone` if there is one, or else as written."""
    place = ZoneInfo(zone) if zone else None
    return [
        (moment.astimezone(place) if place else moment).replace(tzinfo=None)
        if moment.tzinfo
        else moment
        for moment in moments
    ]


def whole_days(cells: Sequence[str], moments: Sequence[datetime]) -> list[date]:
    """The dates as written, unless one of them comes with several times."""
    first: dict[date, int] = {}
    days = [moment.date() for moment in moments]
    for index, day in enumerate(days):
        other = first.setdefault(day, index)
        if other != index and moments[other].time() != moments[index].time():
            raise BadDate(
                index,
                f"{quote(cells[other])} and {quote(cells[index])} are times of one day, so this is "
                "intraday data. Resample it to daily, weekly or monthly rows.",
            )
    return days


@lru_cache(maxsize=2**16)
def _parse(cell: str, order: DateOrder) -> datetime | None:
    text = cell.lower()
    try:
        if _SERIAL.fullmatch(text) and int(float(text)) in _SERIALS:
            return datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86400))
        clock = _CLOCK.fullmatch(text) if ":" in text else None
        day = _day(clock["day"] if clock else text, order)
        return _at(day, clock) if clock else day
    except ValueError:
        return None


def _day(text: str, order: DateOrder) -> datetime:
    if numeric := _NUMERIC.fullmatch(text):
        first, _, second, third = numeric.groups()
        year, month, day = {
            "day_first": (third, second, first),
            "month_first": (third, first, second),
            "year_first": (first, second, third),
        }[order]
        return datetime(_year(year), int(month), int(day))
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = found.groupdict()
            years, months = _year(parts["year"]), _month(parts)
            return datetime(years, months, int(parts.get("day") or monthrange(years, months)[1]))
    raise ValueError(text)


def _year(text: str) -> int:
    year = int(text)
    if len(text) == 2:
        # Market data reaches further back than it is scheduled ahead.
        return year + (2000 if year <= 40 else 1900)
    if not 1800 <= year <= 2200:
        raise ValueError(text)
    return year


def _month(parts: dict[str, str]) -> int:
    if "name" in parts:
        return [month.startswith(parts["name"]) for month in _MONTHS].index(True) + 1
    return int(parts["month"]) if "month" in parts else 3 * int(parts.get("quarter", 4))


def _at(day: datetime, clock: re.Match[str]) -> datetime:
    hour, zone = int(clock["hour"]), None
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    if offset := clock["offset"]:
        digits = re.sub(r"\D", "", offset).ljust(4, "0")
        shift = timedelta(hours=int(digits[:2]), minutes=int(digits[2:]))
        zone = timezone(-shift if offset[0] == "-" else shift)
    return day.replace(
        hour=hour, minute=int(clock["minute"]), second=int(clock["second"] or 0), tzinfo=zone
    )
