"""The contract of a cost model."""

from abc import abstractmethod
from dataclasses import dataclass

from qframe.arrays import Floats, ReadOnly
from qframe.components.base import Component
from qframe.market import Market

TERMS = ("buy", "sell", "impact", "borrow")


@dataclass(frozen=True, kw_only=True, eq=False)
class Rates(ReadOnly):
    """Each rate is a number, or an array that broadcasts to bars x assets.

    With `x` a trade as a fraction of equity, its cost as a fraction of equity is
    `buy * max(x, 0) + sell * max(-x, 0) + impact * abs(x) ** 1.5`.
    """

    buy: float | Floats = 0.0
    sell: float | Floats = 0.0
    impact: float | Floats = 0.0
    borrow: float | Floats = 0.0
    """A year's fee on the value held short, charged by calendar days over 360."""
    capital: float | None = None
    """The equity at which `impact` holds. The report scales it to show capacity."""


class CostModel(Component):
    """States what trading and holding cost. The ledger charges it; several models add up."""

    @abstractmethod
    def rates(self, market: Market) -> Rates:
        """The rates in force during each bar, from what was known by its close, with no NaN."""
