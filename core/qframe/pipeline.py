"""The one way through: strategy, market, samples, folds, predictions, targets, ledger."""

import numpy as np

from qframe.audit import refuse_leaks
from qframe.blame import blame
from qframe.components.cost import Rates
from qframe.errors import DataError
from qframe.fitting.fitter import Compute
from qframe.ledger import backtest, cost_rates
from qframe.loading import Loaded, load_market
from qframe.market import Market
from qframe.outcome import Outcome
from qframe.portfolio import decide
from qframe.samples import build_samples
from qframe.strategy import Strategy
from qframe.walkforward import Plan, make_plan, walk_forward


def execute(strategy: Strategy, compute: Compute, loaded: Loaded | None = None) -> Outcome:
    """Run a strategy. Whatever can be refused is refused before the first fit."""
    progress = compute.progress
    progress.stage("Loading data")
    loaded = loaded or load_market(strategy)
    market = loaded.market
    progress.stage("Checking for look-ahead")
    refuse_leaks(strategy, market)
    progress.stage("Computing features")
    samples = build_samples(strategy, market)
    plan = make_plan(strategy, market, samples)
    rates = check_tradable(strategy, market, plan)
    forecast = walk_forward(strategy, plan, compute)
    progress.stage("Backtesting")
    decisions = decide(strategy, market, plan, forecast)
    period = plan.first_bar, plan.last_bar
    return Outcome(
        strategy=strategy,
        loaded=loaded,
        samples=samples,
        plan=plan,
        forecast=forecast,
        decisions=decisions,
        rates=rates,
        ledger=backtest(market, decisions.targets, rates, strategy.trading, *period),
    )


def check_tradable(strategy: Strategy, market: Market, plan: Plan) -> list[Rates]:
    """Refuse what would fail only after training, and return the cost models' rates."""
    dates = market.calendar.dates[plan.first_bar : plan.last_bar + 1]
    if len(dates) < 2:
        raise DataError(
            f"schedule: the traded period from {plan.start} has fewer than two bars of prices."
        )
    check_benchmark(market, plan)
    if strategy.portfolio.weighting == "capitalisation":
        with blame("portfolio", strategy.portfolio):
            market["capitalisation"]  # raises if the prices have none
    if strategy.trading.price_limit is not None and "close" not in market.fields:
        raise DataError("trading.price_limit needs closes as quoted, which the price data lacks.")
    return cost_rates(strategy.costs, market)


def check_benchmark(market: Market, plan: Plan) -> None:
    """Refuse a benchmark that does not cover the traded period."""
    dates = market.calendar.dates[plan.first_bar : plan.last_bar + 1]
    if market.benchmark is not None:
        gaps = dates[np.isnan(market.benchmark[plan.first_bar : plan.last_bar + 1])]
        if len(gaps):
            raise DataError(
                f"data.benchmark: it does not cover the traded period, {dates[0]} to {dates[-1]}: "
                f"{len(gaps):,} bars are missing, from {gaps[0]} to {gaps[-1]}. Use a longer "
                "benchmark, set schedule.start or schedule.end, or remove it: --set data.benchmark="
            )
