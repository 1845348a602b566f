"""A run's series of returns, and their figures on the run's own conventions."""

import numpy as np
import pandas as pd

from qframe.arrays import Floats
from qframe.outcome import Outcome
from qframe.report.wording import bar_word
from qframe.stats import newey_west, performance

PERFORMANCE = {
    "sharpe": ("Sharpe ratio", ".2f"),
    "annual_return": ("Annual return", ",.2%"),
    "annual_volatility": ("Annual volatility", ",.2%"),
    "max_drawdown": ("Max drawdown", ",.2%"),
    "total_return": ("Total return", ",.2%"),
}
"""The label and format of each figure that describes a series of returns."""
PERFORMANCE_FORMATS = {key: spec for key, (_, spec) in PERFORMANCE.items()}


def measure(outcome: Outcome, returns: Floats) -> dict[str, float]:
    """`performance` at the run's frequency and risk-free rate."""
    calendar, trading = outcome.market.calendar, outcome.strategy.trading
    return performance(returns, calendar.per_year, trading.risk_free)


def side_by_side(outcome: Outcome, series: dict[str, Floats]) -> pd.DataFrame:
    """A row of figures for each named series of returns."""
    figures = pd.DataFrame([measure(outcome, each) for each in series.values()], list(series))
    return figures[list(PERFORMANCE)]


def dated(outcome: Outcome, columns: dict[str, Floats]) -> pd.DataFrame:
    """Copies of series that have a value for each bar of the ledger, on its dates."""
    return pd.DataFrame(columns, outcome.returns.index.rename(None), copy=True)


def benchmark_returns(outcome: Outcome) -> Floats | None:
    """The benchmark's return over each bar of the ledger; 0 where it has no earlier level."""
    if (level := outcome.market.benchmark) is None:
        return None
    bars = outcome.plan.first_bar + np.arange(len(outcome.ledger.dates))
    return np.nan_to_num(level[bars] / level[np.maximum(bars - 1, 0)] - 1)


def against_benchmark(outcome: Outcome) -> tuple[float, float]:
    """Alpha for a year, and beta: the line through net returns against the benchmark's."""
    alpha, beta = newey_west(outcome.ledger.net, benchmark_returns(outcome)).coefficients.tolist()
    return alpha * outcome.market.calendar.per_year, beta


def bar_name(outcome: Outcome) -> str:
    """What one of the run's bars is called."""
    return bar_word(outcome.market.calendar.per_year)


def has_traded(outcome: Outcome) -> bool:
    """Whether any trade was made."""
    return bool(outcome.ledger.turnover.any())


def dividend_caveat(outcome: Outcome, source: str) -> str:
    """What to say of a source whose returns lack dividends, or may."""
    match outcome.loaded.includes_dividends.get(source, True):
        case False:
            return "price only, without dividends"
        case None:
            return "not known to include dividends"
    return ""
