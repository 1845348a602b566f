"""A label."""

from pydantic import Field

import qframe


class ScaledReturn(qframe.Label):
    """The return over `horizon` bars from the trade, over the trailing one-bar deviation."""

    name = "scaled_return"

    horizon: int = Field(5, ge=1)
    """How many bars the return covers."""
    window: int = Field(60, ge=3)
    """How many bars the deviation is measured over."""

    def compute(self, market: qframe.Market, rows: qframe.Rows) -> qframe.Labels:
        end = rows.traded + 2 * self.horizon  # a bar has two marks, its open and its close
        returns = market.return_between(rows.asset, rows.traded, end)
        return qframe.Labels(returns / rows.at(market.volatility(self.window)), known=end)
