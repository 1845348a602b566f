"""A user's column, joined to decisions as of the time each value was known."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from qframe.arrays import Array, Ints, ReadOnly
from qframe.calendar import NEVER, Calendar
from qframe.data import Observations

_STRIDE = 2**32


@dataclass(frozen=True, eq=False)
class DatedColumn(ReadOnly):
    """Values sorted by asset, then by the first bar at whose close they were known."""

    asset: Ints | None
    """None where a value holds for every asset."""
    first: Ints
    last: Ints
    """The last bar at which each value is still young enough to use."""
    values: Array

    @classmethod
    def place(cls, table: Observations, name: str, asset: Ints | None, calendar: Calendar) -> Self:
        """Put one column on the calendar, leaving out blanks and rows whose `asset` is -1."""
        frame = table.values
        dated = frame["date"].to_numpy("datetime64[D]")
        known = frame.get("available", frame["date"]).to_numpy("datetime64[D]")
        first = calendar.bar_of(calendar.shift(known, table.lag) if table.lag else known)
        owner = np.zeros(len(frame), np.int64) if asset is None else asset.astype(np.int64)
        order = np.lexsort((known, dated, first, owner))
        order = order[(owner >= 0)[order] & frame[name].notna().to_numpy()[order]]
        # A late revision of an old date must not displace a newer date's value.
        recency = (owner * _STRIDE + dated.astype(np.int64))[order]
        order = order[recency == np.maximum.accumulate(recency)]
        first = first[order]
        last = np.full(len(order), NEVER)
        if table.max_age:
            last = calendar.last_bar_by(calendar.shift(calendar.date_of(first), table.max_age))
        kind = float if pd.api.types.is_numeric_dtype(frame[name]) else object
        owners = None if asset is None else owner[order]
        return cls(owners, first, last, frame[name].to_numpy(kind)[order])

    def at(self, asset: Ints, bar: Ints) -> Array:
        """The latest value known at each bar's close; NaN where there is none."""
        if not len(self.values):
            return np.full(len(bar), np.nan, self.values.dtype)
        if self.asset is None:
            found = np.searchsorted(self.first, bar, side="right") - 1
            usable = found >= 0
        else:
            wanted = asset.astype(np.int64) * _STRIDE + bar
            found = np.searchsorted(self.asset * _STRIDE + self.first, wanted, side="right") - 1
            usable = (found >= 0) & (self.asset[found] == asset)
        return np.where(usable & (bar <= self.last[found]), self.values[found], np.nan)

    def cut(self, bar: int) -> Self:
        """Drop what is not yet known at a bar's close."""
        keep = self.first <= bar
        return replace(
            self,
            asset=None if self.asset is None else self.asset[keep],
            first=self.first[keep],
            last=self.last[keep],
            values=self.values[keep],
        )
