"""The contract of a label."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from qframe.arrays import Floats, Ints, ReadOnly
from qframe.components.base import Component
from qframe.inputs import Task
from qframe.market import Market
from qframe.rows import Rows


@dataclass(frozen=True, eq=False)
class Labels(ReadOnly):
    """One label for each row."""

    values: Floats
    """NaN where missing. Such a row is not trained on, but is still predicted."""
    known: Ints
    """The mark at which each becomes known. The purge between training and test follows from it."""


class Label(Component):
    """Defines what a model forecasts, and when each answer is known."""

    task: ClassVar[Task] = "regression"
    per_announcement: ClassVar[bool] = False
    """Whether the label makes a row of each announcement, not of each asset and bar."""

    @abstractmethod
    def compute(self, market: Market, rows: Rows) -> Labels:
        """Return each row's label. A return starts at `rows.traded`."""
