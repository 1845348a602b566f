"""A feature."""

from pydantic import Field

import qframe


class NearHigh(qframe.Feature):
    """The total-return index over its highest value in the last `window` bars; 1 at a high."""

    name = "near_high"

    window: int = Field(252, ge=2)
    """How many bars the high is taken over, the decision's included."""

    def compute(self, market: qframe.Market, rows: qframe.Rows) -> dict[str, qframe.Array]:
        prices = market.frame(market.total_return).ffill()
        return {self.name: rows.at(prices / prices.rolling(self.window).max())}
