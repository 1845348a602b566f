"""The next trade: the backtest's own schedule, run up to the last decision and no further."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qframe.audit import refuse_leaks
from qframe.calendar import close_of
from qframe.errors import DataError
from qframe.fitting.fitter import Compute
from qframe.folders import write_csv, writing
from qframe.folds import Fold
from qframe.market import Market
from qframe.pipeline import check_benchmark
from qframe.portfolio import decide, rebalancing_bars
from qframe.result import flagged
from qframe.samples import build_samples
from qframe.strategy import Strategy
from qframe.walkforward import Plan, make_plan, walk_forward

_LONGEST_TRADE = 3
"""Bars for which an announcement's trade may already have been open."""


@dataclass(frozen=True, kw_only=True, eq=False)
class NextTrade:
    """The portfolio to hold, and when to trade to it."""

    weights: pd.DataFrame = field(repr=False)
    """`asset`, `weight`, `as_of`, `trade_date` and `trade_at`. No rows means all cash."""
    as_of: date
    """The last date of the data that was used."""
    trade_date: date
    trade_at: str
    """`open` or `close`."""
    next_decision: date | None = None
    """Set when `as_of` is not a rebalancing date, so that the weights are the last ones chosen."""
    orders: pd.DataFrame | None = field(default=None, repr=False)
    record: dict[str, Any] = field(default_factory=dict, repr=False)
    notices: tuple[str, ...] = ()
    """Signs that the data is incomplete or out of date."""
    trained: int = 0
    reused: int = 0

    def save(self, folder: str | Path) -> None:
        """Write `weights.csv`, and `orders.csv` if there are orders."""
        when = {key: str(getattr(self, key)) for key in ("as_of", "trade_date", "trade_at")}
        with writing(Path(folder), self.record | when) as draft:
            write_csv(draft / "weights.csv", flagged(self.weights, self.record))
            if self.orders is not None:
                write_csv(draft / "orders.csv", flagged(self.orders.assign(**when), self.record))


def market_as_of(market: Market, as_of: date | None) -> Market:
    """The market cut at a date's close."""
    if as_of is None:
        return market
    dates, day = market.calendar.dates, np.datetime64(as_of, "D")
    bar = market.calendar.last_bar_by(day).item()
    if not 0 <= bar < len(dates):
        raise DataError(f"--as-of {as_of} is outside the prices, {dates[0]} to {dates[-1]}.")
    return market.cut(close_of(bar))


def next_trade(strategy: Strategy, market: Market, compute: Compute, live: bool) -> NextTrade:
    """Decide at the market's last close.

    An announcement is decided from the previous close, so a `live` call decides the next session.
    """
    schedule = strategy.schedule.model_copy(update={"end": None})
    strategy, calendar = strategy.model_copy(update={"schedule": schedule}), market.calendar
    horizon = close_of(market.last_bar)
    if strategy.per_announcement:
        horizon += 2 * live - (strategy.timing == "after")
    compute.progress.stage("Checking for look-ahead")
    refuse_leaks(strategy, market)
    compute.progress.stage("Computing features")
    plan = make_plan(strategy, market, build_samples(strategy, market), horizon)
    check_benchmark(market, plan)
    forecast = walk_forward(strategy, plan, compute, _folds_needed(strategy, market, plan))
    targets = decide(strategy, market, plan, forecast).targets
    mark = horizon if strategy.per_announcement else int(targets.marks[-1])
    chosen = targets.mark == mark

    def day(bar: int) -> date:
        return pd.Timestamp(calendar.date_of(bar)).date()

    upcoming = None
    if not strategy.per_announcement:
        bars = rebalancing_bars(strategy.portfolio, calendar, plan.first_bar, len(calendar) + 3000)
        if plan.last_bar not in bars:
            upcoming = next((day(bar) for bar in bars if bar > plan.last_bar), date.max)
    when: dict[str, Any] = {
        "as_of": day(market.last_bar),
        "trade_date": day(mark // 2),
        "trade_at": "close" if mark % 2 else "open",
    }
    assets = [market.assets[i] for i in targets.asset[chosen]]
    return NextTrade(
        weights=pd.DataFrame({"asset": assets, "weight": targets.weight[chosen], **when}),
        next_decision=upcoming,
        trained=forecast.trained,
        reused=forecast.reused,
        **when,
    )


def _folds_needed(strategy: Strategy, market: Market, plan: Plan) -> tuple[Fold, ...]:
    rule, calendar = strategy.portfolio, market.calendar
    if rule.memory is None:
        return plan.folds
    oldest = plan.last_bar - _LONGEST_TRADE
    if not strategy.per_announcement:
        bars = rebalancing_bars(rule, calendar, plan.first_bar, plan.last_bar)
        oldest = int(bars[-(rule.tranches or rule.hold) :][0])
    since = calendar.shift(calendar.floor(calendar.date_of(oldest), rule.memory), rule.memory, -1)
    return tuple(fold for fold in plan.folds if fold.stop > since) or plan.folds[-1:]
