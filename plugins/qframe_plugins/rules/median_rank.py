"""The top and bottom k."""

import numpy as np
from pydantic import Field

import qframe
from qframe import Bools, Signals
from qframe_plugins.rules._ranked import RankedRule


class MedianRank(RankedRule):
    """Long the k highest predictions and short the k lowest, in equal weights.

    With fewer than 2k assets, each leg takes half. Ties break by asset name, so for a signal with
    few values, such as a flag or a rating, use `quantile`. Source: Fischer and Krauss (2018).
    """

    name = "median_rank"

    k: int = Field(10, ge=1)
    """The number of assets in each leg, or in each leg of each group."""

    def ends(self, signals: Signals) -> tuple[Bools, Bools]:
        most = signals.size // 2 if self.side == "both" else signals.size
        k = np.minimum(most, min(self.k, len(signals)))
        return signals.rank < k, signals.rank >= signals.size - k


@qframe.hookimpl
def register_portfolio_rules() -> list[type[qframe.PortfolioRule]]:
    return [MedianRank]
