"""The walk-forward schedule: windows of dates, and the rows that each may train on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from qframe.arrays import Bools, Ints, stable_order
from qframe.calendar import Calendar, Span, open_of
from qframe.errors import DataError
from qframe.market import Market
from qframe.samples import Samples, schedule_dates
from qframe.settings import Schedule, parse_length
from qframe.strategy import Strategy

_DAY = np.timedelta64(1, "D")
_GRACE = 7 * _DAY
"""Data that begins on 4 January still counts as beginning with the year."""
_FOREVER = np.datetime64(date.max, "D")


@dataclass(frozen=True)
class Fold:
    """Training runs from `train_start` up to `start`, and testing from `start` up to `stop`."""

    train_start: np.datetime64
    start: np.datetime64
    stop: np.datetime64
    warmup: bool = False


@dataclass(frozen=True, eq=False)
class Split:
    """A fold's rows, as ascending positions in the samples."""

    train: Ints
    validation: Ints
    test: Ints
    cutoff: int
    """The first test decision. Every training and validation label is known before it."""


def lay_out_folds(
    schedule: Schedule, calendar: Calendar, warmup: int, last: np.datetime64
) -> Iterator[Fold]:
    """Folds counted forward from the start, up to the one that holds the date `last`."""
    first = calendar.dates[0]
    train = parse_length(schedule.train) if schedule.train else Span(0, "bar")
    if isinstance(train, float):
        train = Span(int(train * len(calendar)), "bar")
    test = Span.parse(schedule.test) if schedule.test else None

    def shift(day: np.datetime64, span: Span | None, times: int = 1) -> np.datetime64:
        if span is None:
            return _FOREVER if times else day
        return calendar.shift(day, span, times)

    earliest = shift(first, train)
    grace = _GRACE if not train.in_bars else 0 * _DAY
    if test and not test.in_bars:
        floor = calendar.floor(earliest, test)
        on_time = earliest - floor <= grace or not train.count
        earliest, grace = floor if on_time else shift(floor, replace(test, count=1)), 0 * _DAY
    anchor = earliest = shift(earliest, test, warmup)
    needs = f"{schedule.train} of training" + (" and a warm-up fold" if warmup else "")
    if schedule.start:
        start: np.datetime64 = np.datetime64(schedule.start, "D")
        anchor = calendar.floor(start, test) if test else start
        if test is None or test.in_bars:
            anchor = calendar.date_of(max(calendar.bar_of(start).item(), 0))
        if train.count and anchor < earliest - grace:
            raise DataError(
                f"schedule.start: too little history. The prices begin on {first}, so after "
                f"{needs} trading can start on {earliest}, not {start}. "
                "Start later, or shorten schedule.train."
            )
        if start > last:
            raise DataError(f"schedule.start: {start} is after the data's last date, {last}.")
    if anchor > last:
        raise DataError(
            f"schedule.train: too little history. The prices begin on {first}, so after {needs} "
            f"trading could start on {earliest}, but the period ends on {last}. "
            "Shorten schedule.train, or use more data."
        )
    number = -warmup
    while (start := shift(anchor, test, number)) <= last:
        train_start = first if schedule.window == "expanding" else shift(start, train, -1)
        if schedule.history:
            train_start = shift(train_start, Span.parse(schedule.history))
        yield Fold(train_start, start, shift(anchor, test, number + 1), warmup=number < 0)
        number += 1


class Splitter:
    """Picks each fold's rows. This is the one place where training is kept apart from testing."""

    def __init__(
        self,
        strategy: Strategy,
        market: Market,
        samples: Samples,
        horizon: int,
        usable: Bools | None,
    ) -> None:
        """`horizon` is the last mark at which anything is decided; `usable` narrows the rows."""
        self.market, self.samples = market, samples
        per_fold = strategy.universe.members == "fold"
        self._members = market.members if per_fold else None
        self._allowed = samples.filtered if per_fold else samples.rows.eligible
        if usable is not None:
            self._allowed = self._allowed & usable
        dates = schedule_dates(market, samples.rows)
        end = np.datetime64(strategy.schedule.end or date.max, "D")
        self._allowed = self._allowed & (samples.rows.decided <= horizon) & (dates <= end)
        decided_until: Any = np.minimum(market.calendar.date_of(horizon // 2), end)
        self.last_date: np.datetime64 = dates.max(where=self._allowed, initial=decided_until)
        self._by_date = stable_order(dates).astype(np.int32)
        days = dates.view(np.int64)
        first = days.min(initial=decided_until.view(np.int64))
        counts = np.bincount(days - first)
        self._days = first + np.arange(len(counts))
        self._offsets = np.concatenate([[0], np.cumsum(counts)])

    def rows(self, start: np.datetime64, stop: np.datetime64, fold: Fold) -> Ints:
        """The rows dated from `start` up to `stop` that are in the fold's universe."""
        rows = self._dated(start, stop)
        rows = rows[self._allowed[rows]]
        if self._members is not None:
            last_training_bar = max(self.market.calendar.bar_of(fold.start).item() - 1, 0)
            members = self._members[min(last_training_bar, len(self._members) - 1)]
            rows = rows[members[self.samples.rows.asset[rows]]]
        return np.sort(rows)

    def split(self, fold: Fold, validation_share: float = 0.0) -> Split:
        """A fold's rows, with training purged of every label that was not yet known."""
        decided, labels = self.samples.rows.decided, self.samples.labels
        opening = open_of(self.market.calendar.bar_of(fold.start).item())
        # Over every row of the window, since which of them are eligible is not yet known.
        cutoff = int(decided[self._dated(fold.start, fold.stop)].min(initial=opening + 1))
        train = self.rows(fold.train_start, fold.start, fold)
        train = train[(labels.known[train] < cutoff) & np.isfinite(labels.values[train])]
        validation = train[:0]
        if validation_share and len(train):
            times = np.unique(decided[train])
            boundary = times[int(len(times) * (1 - validation_share))]
            held_back = decided[train] >= boundary
            train, validation = (
                train[~held_back & (labels.known[train] < boundary)],
                train[held_back],
            )
        return Split(train, validation, self.rows(fold.start, fold.stop, fold), cutoff)

    def _dated(self, start: np.datetime64, stop: np.datetime64) -> Ints:
        edges = np.array([start, stop], "datetime64[D]").view(np.int64)
        low, high = self._offsets[np.searchsorted(self._days, edges)]
        return self._by_date[low:high]
