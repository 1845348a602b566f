"""Statistics of returns and forecasts. Each is NaN, without a warning, where it is undefined."""

from qframe.stats.ranks import rank_correlation_by
from qframe.stats.returns import performance, sharpe, sharpe_interval
from qframe.stats.serial import Regression, Significance, diebold_mariano, newey_west

__all__ = [
    "Regression",
    "Significance",
    "diebold_mariano",
    "newey_west",
    "performance",
    "rank_correlation_by",
    "sharpe",
    "sharpe_interval",
]
