"""What a portfolio rule is given: out-of-sample predictions, ready to rank."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from qframe.arrays import Bools, Dates, Floats, Ints, ReadOnly, run_starts
from qframe.components.label import Labels
from qframe.rows import Rows


@dataclass(frozen=True, kw_only=True, eq=False)
class Signals(ReadOnly):
    """Eligible rows that have a prediction, sorted by decision time, group and asset name.

    The rows of one decision time and group form a section, within which rules rank.
    """

    rows: Rows
    members: Floats
    """Rows x ensemble members."""
    date: Dates
    """The date that places a row in the schedule: its bar's, or its announcement's."""
    group: Ints
    """0 everywhere unless the strategy ranks within groups."""
    start: np.datetime64
    """The first date of the traded period. Earlier rows are warm-up, and are never traded."""
    _labels: Labels

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def prediction(self) -> Floats:
        """The mean of the members."""
        mean: Floats = self.members.mean(axis=1)
        return mean

    def labels_known_by(self, mark: int) -> Floats:
        """Each row's label if it was known at the mark, else NaN."""
        return np.where(self._labels.known <= mark, self._labels.values, np.nan)

    @cached_property
    def section(self) -> Ints:
        """The number of each row's section, from 0."""
        new = np.zeros(len(self), np.int32)
        new[run_starts(self.rows.decided)] = new[run_starts(self.group)] = 1
        return np.cumsum(new, dtype=np.int32) - 1

    @cached_property
    def size(self) -> Ints:
        """The number of rows in each row's section."""
        return np.bincount(self.section).astype(np.int32)[self.section]

    @cached_property
    def rank(self) -> Ints:
        """Each row's place in its section: 0 for the highest prediction, ties by asset name."""
        rank = np.empty(len(self), np.int32)
        for order in self._orders():
            rank[order] = np.arange(len(order))
        return rank

    @cached_property
    def shared_rank(self) -> Floats:
        """As `rank`, but rows with equal predictions share the mean of their places."""
        rank = np.empty(len(self), np.float32)
        for order in self._orders():
            firsts = run_starts(self.prediction[order])
            ties = np.diff(firsts, append=len(order))
            rank[order] = np.repeat(firsts + (ties - 1) / 2, ties)
        return rank

    def _orders(self) -> Iterator[Ints]:
        """Each section's rows, from the highest prediction down."""
        for start, stop in pairwise([*run_starts(self.section), len(self)]):
            yield start + _highest_first(self.prediction[start:stop])

    def equal_weights(self, picked: Bools, total: float = 1.0) -> Floats:
        """Share `total` equally among the rows picked at each decision time."""
        time = self.rows.decided - self.rows.decided[:1]
        count = np.bincount(time, weights=picked)
        return np.where(picked, (total / np.maximum(count, 1))[time], 0.0)


def _highest_first(values: Floats) -> Ints:
    """A stable descending argsort of float32, as one plain sort, which NumPy vectorises."""
    bits = (np.float32(0) - values).astype(np.float32).view(np.int32).astype(np.int64)
    ordered = bits ^ (bits >> 31 & 0x7FFFFFFF)  # negative floats count backwards
    return np.sort(ordered << 32 | np.arange(len(values))) & 0xFFFFFFFF
