"""Earnings announcements placed on the calendar's marks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from qframe.arrays import Array, Bools, Dates, Floats, Ints, ReadOnly
from qframe.calendar import Calendar, close_of, open_of
from qframe.data import Earnings


@dataclass(frozen=True, kw_only=True, eq=False)
class Events(ReadOnly):
    """One entry for each announcement, sorted by asset, then `known`, then period."""

    asset: Ints
    period_end: Dates
    announced: Dates
    before: Ints
    """The last mark that is certainly before the announcement."""
    known: Ints
    """The first mark that is certainly after it."""
    actual: Floats
    consensus: Floats
    reported: Mapping[str, Floats]
    """Fields that, like `actual`, are unknown until `known`."""
    estimates: Mapping[str, Floats]
    categories: Mapping[str, Array]

    @classmethod
    def place(cls, earnings: Earnings, asset: Ints, calendar: Calendar) -> Self:
        """Give marks to a source's announcements, leaving out those whose `asset` is -1."""
        frame = earnings.events
        announced = frame["announced"].to_numpy("datetime64[D]")
        period_end = frame["period_end"].to_numpy("datetime64[D]")
        bar = calendar.bar_of(announced)
        on_bar = calendar.date_of(bar) == announced
        session = np.where(on_bar, frame["session"].to_numpy(object), "before")
        during, after = session == "during", session == "after"
        before = close_of(bar - 1) + during + 2 * after
        known = open_of(bar) + during + 2 * (after | (session == "unknown"))
        if not calendar.daily:  # a longer bar opened days before the date that it carries
            known = np.maximum(known, close_of(bar))
        order = np.lexsort((period_end, known, asset))
        order = order[asset[order] >= 0]

        def numbers(name: str) -> Floats:
            return frame[name].to_numpy(float)[order]

        return cls(
            asset=asset[order],
            period_end=period_end[order],
            announced=announced[order],
            before=before[order],
            known=known[order],
            actual=numbers("actual"),
            consensus=numbers("consensus"),
            reported={name: numbers(name) for name in earnings.reported},
            estimates={name: numbers(name) for name in earnings.estimates},
            categories={name: frame[name].to_numpy(object)[order] for name in earnings.categories},
        )

    @property
    def surprise(self) -> Floats:
        """(actual - consensus) / |consensus|, NaN where the consensus is zero."""
        return (self.actual - self.consensus) / np.abs(
            np.where(self.consensus == 0, np.nan, self.consensus)
        )

    def latest(self, asset: Ints, mark: Ints) -> Ints:
        """The position of each asset's latest announcement known at each mark, or -1."""
        stride = 2**32
        keys = self.asset.astype(np.int64) * stride + self.known
        found = np.searchsorted(keys, asset.astype(np.int64) * stride + mark, side="right") - 1
        return np.where((found >= 0) & (self.asset[found] == asset), found, -1)

    def cut(self, mark: int) -> Self:
        """Blank what is not yet known at a mark. Dates and estimates stay."""
        return self.blank(self.known > mark)

    def blank(self, hidden: Bools) -> Self:
        """Blank the results of some announcements."""
        return replace(
            self,
            actual=np.where(hidden, np.nan, self.actual),
            reported={k: np.where(hidden, np.nan, v) for k, v in self.reported.items()},
        )
