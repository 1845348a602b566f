"""The user's own columns, by date and asset or by date alone."""

from collections.abc import Iterable, Sequence
from datetime import time
from typing import Literal, Self
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
from pydantic import model_validator

import qframe
from qframe.tables import (
    Column,
    Date,
    Header,
    Number,
    Sheet,
    Table,
    Text,
    header_key,
    is_missing,
    is_number,
    merge_notes,
    stack,
)
from qframe_plugins.sources._bundled import ASSET_HEADERS, DATE_HEADERS, BundledSource
from qframe_plugins.sources._price_layouts import one_row_a_date, read_wide

_KEYS = ("date", "asset", "available")
_PERIOD_HEADERS = ("observation date", "period", "period end", "month", "quarter", "year")
_FLAGS = {"true": 1, "false": 0}
_NO_TEXT = r"#n/a.*|n/a|nan|null"
"""Not `NA`, which can be North America."""


class UserTable(BundledSource):
    """Any columns of numbers or text, by date and asset or by date alone.

    A value is used from the first close on or after the time it was known: its `available` column
    or else its date, plus `lag`. One of the two must be given. A month, quarter or year (2020-01,
    202001, 2020Q1, 2020) stands for its last day. A later `available` for the same date is a
    revision. The roles for `columns` are date and asset; the other columns keep their headers.
    """

    name = "table"

    available: str | None = None
    """The header of the column that says when each row became known. In a table with no other
    column of dates, it is the date too."""
    lag: qframe.SpanText | None = None
    """How long after its date (or `available`) a value may be used, such as "2 days" or
    "3 months". "0 days" says that it is known at that date's close."""
    max_age: qframe.SpanText | None = None
    """How long a value stays in use if no newer one comes. By default, for ever."""
    market_close: time = time(16)
    """A value stamped at or after this time counts from the next day."""
    timezone: str | None = None
    """The market's time zone, such as "America/New_York", for times that carry a UTC offset."""
    period: Literal["day", "month", "quarter", "year"] | None = None
    """What each date stands for, which moves it to that period's last day. Needed where every date
    is the first of a month, as in FRED's files."""
    values: tuple[str, ...] = ()
    """The headers of the columns to read. By default, all of them."""
    text: tuple[str, ...] = ()
    """The headers of columns that look like numbers but are categories, such as industry codes."""
    wide: str | None = None
    """For one variable with dates down and assets across, the name to give it."""

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if self.available is None and self.lag is None:
            raise ValueError(
                "say when each value was known, or the backtest could use it too early. Give "
                'available = "HEADER" for a column of publication dates, or a delay after each '
                'date such as lag = "2 days" ("0 days" if it is known at that date\'s close)'
            )
        if self.wide and (self.available or self.values or self.text or self.wide in _KEYS):
            raise ValueError("`wide` takes a name of your own, and no available, values or text")
        if self.timezone and self.timezone not in available_timezones():
            raise ValueError(f'timezone {self.timezone!r} is unknown; write as "America/New_York"')
        return self

    def load(self) -> qframe.Observations:
        sheets = list(self.sheets())
        table = self._read(sheets, set())
        # The first rows can be blank, or text by mistake, in a column of numbers.
        if numeric := {role for role in table.columns if self._holds_numbers(table, role)}:
            table = self._read(sheets, numeric)
        table = _one_row_each(table)
        frame = _with_flags_as_numbers(table)
        known = frame.get("available", frame["date"])
        late = known - known.dt.normalize() >= pd.Timedelta(f"{self.market_close:%H:%M:%S}")
        frame["date"] = self._period_ends(frame["date"].dt.normalize(), table)
        if self.available or (late.any() and self.period in (None, "day")):
            frame["available"] = known.dt.normalize() + pd.to_timedelta(late.astype(int), "D")
        notes = [
            *table.notes,
            qframe.Note("Rows with no time of availability dropped", int(known.isna().sum())),
            qframe.Note("Rows known after the close, used from the next day", int(late.sum())),
        ]
        if self.available:
            early = int((frame["available"] < frame["date"]).sum())
            notes.append(qframe.Note("Rows available before their own date", early))
            frame = frame.loc[known.dropna().sort_values(kind="stable").index]
        if frame.empty:
            raise qframe.DataError(f"{table.origins[0].name}: {self.available!r} has no dates.")
        return qframe.Observations(
            values=frame.reset_index(drop=True),
            lag=qframe.Span.parse(self.lag) if self.lag else None,
            max_age=qframe.Span.parse(self.max_age) if self.max_age else None,
            notes=merge_notes(notes),
        )

    def _read(self, sheets: Sequence[Sheet], numeric: set[str]) -> Table:
        keys: dict[str, Column] = {
            "date": Date(*DATE_HEADERS, *_PERIOD_HEADERS, times=True, timezone=self.timezone)
        }
        named = dict(self.columns)
        if not self.wide:
            keys["asset"] = Text(*ASSET_HEADERS, required=False)
        if self.available:
            keys["available"] = Date(blanks=True, times=True, timezone=self.timezone)
            named["available"] = self.available
            if list(sheets[0].find(keys, named).absent) == ["date"]:
                named.setdefault("date", self.available)
        headers = [sheet.find(keys, named).require(sheet.name) for sheet in sheets]
        if self.wide:
            return stack([read_wide(s, h, self.wide) for s, h in zip(sheets, headers, strict=True)])
        places = [self._places(s, h) for s, h in zip(sheets, headers, strict=True)]
        for sheet, header, own in zip(sheets, headers, places, strict=True):
            below = sheet.top[header.row + 1 :]
            numeric |= {n for n, at in own.items() if _mostly_numbers([r[at] for r in below])}
        tables = []
        for sheet, header, own in zip(sheets, headers, places, strict=True):
            values = {
                name: Number(at=at)
                if name in numeric and not self._is_text(name)
                else Text(at=at, missing=_NO_TEXT)
                for name, at in own.items()
            }
            tables.append(sheet.read(header.roles | values, header.row + 1))
        return stack(tables)

    def _places(self, sheet: Sheet, header: Header) -> dict[str, int]:
        """The position of each column of values."""
        keys = {column.at for column in header.roles.values()}
        cells = {at: cell for at, cell in enumerate(header.cells) if cell and at not in keys}
        for name in (*self.values, *self.text):
            if header_key(name) not in map(header_key, cells.values()):
                hint = qframe.suggest(name, cells.values())
                raise qframe.DataError(f"{sheet.name} has no column of values {name!r}. {hint}")
        places: dict[str, int] = {}
        for at, cell in cells.items():
            if self.values and header_key(cell) not in map(header_key, self.values):
                continue
            if cell.casefold() in (*_KEYS, *map(str.casefold, places)):
                raise qframe.DataError(
                    f"{sheet.name}: the header {cell!r} of column {at + 1} is repeated, or is one "
                    f"of {qframe.listing(_KEYS)} without having that role. Rename it, give it its "
                    "role, or list the columns to read in `values`."
                )
            places[cell] = at
        if not places:
            raise qframe.DataError(f"{sheet.name} has no named column of values.")
        return places

    def _is_text(self, name: str) -> bool:
        return header_key(name) in map(header_key, self.text)

    def _holds_numbers(self, table: Table, role: str) -> bool:
        column = table.columns[role]
        if role in _KEYS or self._is_text(role) or not isinstance(column, pd.Categorical):
            return False
        cells = column[column.codes >= 0]
        return not len(cells) or _mostly_numbers(cells[:: len(cells) // 1000 + 1].tolist())

    def _period_ends(
        self, days: "pd.Series[pd.Timestamp]", table: Table
    ) -> "pd.Series[pd.Timestamp]":
        if self.period not in (None, "day"):
            return days.dt.to_period(self.period[0].upper()).dt.end_time.dt.normalize()
        if not (self.period or self.available) and days.nunique() > 2 and (days.dt.day == 1).all():
            raise qframe.DataError(
                f"{table.where(0, 'date')}: every date is the first of a month. If each stands for "
                'the period that it begins, set period = "month", "quarter" or "year", and `lag` '
                'counts from that period\'s end. If it means that very day, set period = "day".'
            )
        return days


def _mostly_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell and not is_missing(cell)]
    return bool(filled) and 2 * sum(map(is_number, filled)) >= len(filled)


def _with_flags_as_numbers(table: Table) -> pd.DataFrame:
    """The table's frame, with columns of true and false as 1 and 0."""
    frame = table.frame()
    for role in frame.columns.difference(list(_KEYS)):
        spellings = getattr(table.columns[role], "categories", [])
        if len(spellings) and {cell.lower() for cell in spellings} <= _FLAGS.keys():
            frame[role] = frame[role].str.lower().map(_FLAGS).astype(float)
    return frame


def _one_row_each(table: Table) -> Table:
    keys = [key for key in _KEYS if key in table]
    if "asset" in table:
        table.refuse(table.text("asset").codes < 0, "asset", "is not allowed here. Fill it in.")
        table.refuse_lookalikes()
        table = table.distinct(*keys)
    else:
        table = one_row_a_date(table, *keys)
    moments = table.columns["date"].categories
    if not moments.normalize().is_unique:
        days = pd.DataFrame(
            {key: table.columns[key] for key in keys} | {"date": table.dates("date")}
        )
        problem = "is a second time on one day, so this is intraday data. Resample it."
        table.refuse(np.asarray(days.duplicated()), "date", problem)
    return table


@qframe.hookimpl
def register_data_sources() -> Iterable[type[qframe.DataSource]]:
    return [UserTable]
