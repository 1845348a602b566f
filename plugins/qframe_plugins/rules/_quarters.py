"""The report's section on announcement trades, counted by quarter as the earnings paper does."""

import numpy as np
import pandas as pd

import qframe
from qframe import Floats
from qframe.sections import Block, Chart, Figure, Section, Table

_MOST_BPS = 5000.0


def quarters_section(outcome: "qframe.Outcome", thresholds: Floats) -> Section:
    """Trades, quarterly returns rebased to 1, their sum, and the cost that takes it to zero."""
    signals, ledger = outcome.decisions.signals, outcome.ledger
    traded = np.asarray(outcome.decisions.picks.any(axis=1))
    rows = signals.rows.take(traded)
    assert rows.closed is not None
    trades = pd.Series(outcome.market.return_between(rows.asset, rows.traded, rows.closed))
    invested = ledger.long[:-1] > 0
    quarterly = _quarterly(ledger)

    def total_at(extra_bps: float) -> float:
        extra = qframe.Rates(buy=extra_bps / 2e4, sell=extra_bps / 2e4)
        return float(_quarterly(outcome.replay(rates=[*outcome.rates, extra])).sum())

    break_even = np.nan
    if quarterly.sum() > 0 > total_at(_MOST_BPS):
        from scipy.optimize import brentq

        break_even = brentq(total_at, 0, _MOST_BPS, xtol=1e-3)
    extras = np.linspace(0, 1.5 * break_even if break_even > 0 else 50, 11)
    curve = pd.DataFrame(
        {"Sum of quarterly returns": [total_at(extra) for extra in extras]},
        index=pd.Index(extras, name="Extra cost of a round trip, bps"),
    )
    announced = pd.DatetimeIndex(signals.date).to_period("Q").astype(str)
    table = pd.DataFrame(
        {
            "return": quarterly,
            "announcements": pd.Series(traded).groupby(announced).size(),
            "trades": pd.Series(traded).groupby(announced).sum(),
            "threshold": pd.Series(thresholds.mean(axis=1)).groupby(announced).mean(),
        },
        index=quarterly.index,
    )
    formats = {"return": ".2%", "announcements": ",.0f", "trades": ",.0f", "threshold": ".4f"}
    blocks: list[Block] = [
        "Each quarter starts again from 1, after costs. The break-even is the extra cost of a "
        "round trip at which the sum of the quarters reaches zero.",
        Figure("sum", "Sum of quarterly returns", quarterly.sum(), ".1%"),
        Figure("break_even_bps", "Its break-even extra cost, bps", break_even, ".0f"),
        Figure("trades", "Announcements traded", len(rows), ",.0f"),
        Figure("mean_trade", "Mean trade before costs", trades.mean(), ".2%"),
        Figure("days_held", "Days that begin with a position", int(invested.sum()), ",.0f"),
        Figure("threshold", "Mean threshold", table["threshold"].mean(), ".4f"),
        Table("by_quarter", "By quarter", table, formats),
        Chart("Sum of quarterly returns against cost", curve, ".0%"),
    ]
    return Section("quarters", "Trades by quarter", blocks)


def _quarterly(ledger: "qframe.Ledger") -> "pd.Series[float]":
    quarter = pd.DatetimeIndex(ledger.dates).to_period("Q").astype(str)
    return pd.Series(1 + ledger.net).groupby(quarter).prod() - 1
