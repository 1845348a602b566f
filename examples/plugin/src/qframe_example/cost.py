"""A cost model."""

import numpy as np
from pydantic import Field

import qframe


class PerShare(qframe.CostModel):
    """A commission on each share, as a fraction of the last quoted close before the trade."""

    name = "per_share"

    commission: float = Field(0.005, ge=0)
    """What one share costs to buy or sell, in the prices' currency."""
    most: float = Field(0.01, gt=0, lt=1)
    """The highest fraction of a trade that is charged, and the rate before any price is known."""

    def rates(self, market: qframe.Market) -> qframe.Rates:
        close = qframe.lag(qframe.fill_forward(market["close"]))
        rate = np.fmin(self.commission / close, self.most)
        return qframe.Rates(buy=rate, sell=rate)
