"""The top and bottom quantiles."""

from typing import Literal, Self

from pydantic import Field, model_validator

import qframe
from qframe import Bools, Signals
from qframe_plugins.rules._ranked import RankedRule

_ROUNDING = 1e-9


class Quantile(RankedRule):
    """Long above one percentile of each date's predictions and short below another.

    Set `hold` to keep each day's picks for several days, in staggered tranches. Source: Xu's
    LIFA-Net paper.
    """

    name = "quantile"

    long_above: float = Field(0.7, gt=0, lt=1)
    """The quantile above which assets are bought; 0.9 is the top decile."""
    short_below: float = Field(0.3, gt=0, lt=1)
    """The quantile below which they are sold short."""
    ties: Literal["together", "by_name"] = "together"
    """Equal predictions share their mean place, so that all or none of them are held. `by_name`
    fills each leg in the order of the assets' names instead."""

    @model_validator(mode="after")
    def _legs_apart(self) -> Self:
        if self.side == "both" and self.short_below > self.long_above:
            raise ValueError("short_below must not be above long_above")
        return self

    def ends(self, signals: Signals) -> tuple[Bools, Bools]:
        highest = signals.size - 1
        place = highest - (signals.shared_rank if self.ties == "together" else signals.rank)
        return (
            place > self.long_above * highest + _ROUNDING,
            place < self.short_below * highest - _ROUNDING,
        )


@qframe.hookimpl
def register_portfolio_rules() -> list[type[qframe.PortfolioRule]]:
    return [Quantile]
