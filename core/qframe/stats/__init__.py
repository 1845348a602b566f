"""Statistics of returns and forecasts. Each is NaN, without a warning, where it is undefined."""

from qframe.stats.ranks import rank_correlation_by
from qframe.stats.returns import excess, performance, sharpe, sharpe_interval
from qframe.stats.selection import (
    deflated_sharpe,
    luckiest_sharpe,
    overfitting_probability,
    sharpe_difference_interval,
)
from qframe.stats.serial import Regression, Significance, diebold_mariano, newey_west

__all__ = [
    "Regression",
    "Significance",
    "deflated_sharpe",
    "diebold_mariano",
    "excess",
    "luckiest_sharpe",
    "newey_west",
    "overfitting_probability",
    "performance",
    "rank_correlation_by",
    "sharpe",
    "sharpe_difference_interval",
    "sharpe_interval",
]
