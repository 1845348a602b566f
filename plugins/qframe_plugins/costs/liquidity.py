"""The cost of moving the price."""

import numpy as np
from pydantic import Field

import qframe
from qframe import Market, Rates


class SquareRootImpact(qframe.CostModel):
    """Market impact: coefficient x volatility x sqrt(order value / mean traded value), per trade.

    Volatility and traded value are for one bar, measured up to the close before the trade. Every
    order is sized as if equity were `capital`, so the cost does not grow with past profits.
    """

    name = "impact"

    capital: float = Field(gt=0)
    """The equity to be traded, in the prices' currency."""
    coefficient: float = Field(1.0, ge=0)
    """The share of one bar's volatility that trading one bar's whole volume costs."""
    window: int = Field(20, ge=2)
    """The bars over which volatility and traded value are measured."""
    unknown_bps: float = Field(100, ge=0)
    """Where there is no volume or volatility yet: the cost of trading 1% of capital."""

    def rates(self, market: Market) -> Rates:
        value = qframe.lag(market.traded_value(self.window))
        volatility = qframe.lag(market.volatility(self.window))
        with np.errstate(divide="ignore", invalid="ignore"):
            impact = self.coefficient * volatility * np.sqrt(self.capital / value)
        unknown = self.unknown_bps * 1e-4 / np.sqrt(0.01)
        return Rates(impact=np.where(np.isfinite(impact), impact, unknown), capital=self.capital)


@qframe.hookimpl
def register_cost_models() -> list[type[qframe.CostModel]]:
    return [SquareRootImpact]
