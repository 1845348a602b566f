"""Costs that are quoted as a rate: commission, duty, spread and the fee for borrowing shares."""

from datetime import date

import numpy as np
from pydantic import Field

import qframe
from qframe import Floats, Market, Rates

BPS = 1e-4


class Bps(qframe.CostModel):
    """A flat rate on traded value: half of `round_trip` on each purchase and each sale."""

    name = "bps"

    round_trip: float = Field(ge=0, le=10_000)
    """The cost of buying and then selling, in basis points."""

    def rates(self, market: Market) -> Rates:
        return Rates(buy=self.round_trip / 2 * BPS, sell=self.round_trip / 2 * BPS)


class BuySell(qframe.CostModel):
    """Separate rates for purchases and sales, such as stamp duty. A short sale is a sale.

    For a rate that changed, list the model once for each period.
    """

    name = "buy_sell"

    buy: float = Field(0, ge=0, le=10_000)
    """Basis points of each purchase."""
    sell: float = Field(0, ge=0, le=10_000)
    """Basis points of each sale."""
    start: date = date.min
    """The first date on which the rates apply."""
    end: date = date.max
    """The last."""

    def rates(self, market: Market) -> Rates:
        dates = market.calendar.dates[:, None]
        applies = (dates >= np.datetime64(self.start)) & (dates <= np.datetime64(self.end))
        return Rates(buy=applies * self.buy * BPS, sell=applies * self.sell * BPS)


class HalfSpread(qframe.CostModel):
    """Half the bid-ask spread on each trade."""

    name = "half_spread"

    spread_bps: float = Field(ge=0, le=10_000)
    """The whole spread, in basis points of the price."""
    column: str | None = None
    """A data column with each asset's own spread, used wherever it has a value."""

    def rates(self, market: Market) -> Rates:
        half = _rate(market, self.column, self.spread_bps) / 2
        return Rates(buy=half, sell=half)


class Borrow(qframe.CostModel):
    """A fee on short positions for the time they are held: value x rate x calendar days / 360."""

    name = "borrow"

    annual_bps: float = Field(ge=0, le=100_000)
    """The fee for a year, in basis points."""
    column: str | None = None
    """A data column with each asset's own fee, used wherever it has a value."""

    def rates(self, market: Market) -> Rates:
        return Rates(borrow=_rate(market, self.column, self.annual_bps))


def _rate(market: Market, column: str | None, default_bps: float) -> float | Floats:
    """A column as known at the close before each bar, since a trade may be at the open."""
    if column is None:
        return default_bps * BPS
    bar, asset = np.indices(market.total_return.shape, np.int32)
    values = market.column(column, asset.ravel(), bar.ravel() - 1).reshape(bar.shape)
    if values.dtype == object or (values < 0).any():
        raise qframe.DataError(f"{column!r} must hold basis points, none of them negative.")
    return np.where(np.isnan(values), default_bps, values) * BPS


@qframe.hookimpl
def register_cost_models() -> list[type[qframe.CostModel]]:
    return [Bps, BuySell, HalfSpread, Borrow]
