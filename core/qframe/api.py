"""What the commands do, for use from Python."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qframe.audit import Leak, audit
from qframe.errors import StrategyError
from qframe.fitting.fitter import Compute
from qframe.folders import check_replaceable
from qframe.forecasting import NextTrade, market_as_of, next_trade
from qframe.freshness import cautions, stale_columns
from qframe.loading import Loaded, load_market
from qframe.orders import Holdings, make_orders, read_holdings
from qframe.outcome import Outcome
from qframe.pipeline import check_tradable, execute
from qframe.progress import Progress, TerminalProgress
from qframe.report import build_report
from qframe.result import Result, make_record
from qframe.samples import build_samples
from qframe.strategy import Strategy
from qframe.strategy_file import load_strategy
from qframe.walkforward import make_plan

StrategyLike = Strategy | str | Path


def run(
    strategy: StrategyLike,
    *,
    set: Mapping[str, Any] | None = None,
    plugin_files: Iterable[str | Path] = (),
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Train walk-forward, backtest and report. A run folder is written only if `out` is given.

    `set` and `plugin_files` apply to a strategy file, as in `load_strategy`.
    """
    strategy = _resolve(strategy, set, plugin_files)
    if out is not None:
        check_replaceable(Path(out))
    with progress or TerminalProgress() as progress:
        outcome = execute(strategy, Compute(jobs, scheduler, progress))
        progress.stage("Writing the report")
        report = build_report(outcome)
        result = Result(
            returns=outcome.returns,
            predictions=_own_assets(outcome.predictions),
            weights=_own_assets(outcome.weights),
            metrics=report.metrics,
            report=report.html,
            record=make_record("run", strategy, outcome.loaded),
            headline=tuple(report.headline),
            notices=_notices(outcome),
            trained=outcome.forecast.trained,
            reused=outcome.forecast.reused,
        )
        del outcome
        return result if out is None else result.save(out)


@dataclass(frozen=True, eq=False)
class Checked:
    """What `check` found."""

    strategy: Strategy
    loaded: Loaded
    folds: pd.DataFrame
    """Each fold's dates, its numbers of rows, and why it is skipped, if it is."""
    leaks: list[Leak]


def check(
    strategy: StrategyLike,
    *,
    set: Mapping[str, Any] | None = None,
    plugin_files: Iterable[str | Path] = (),
    progress: Progress | None = None,
) -> Checked:
    """Validate, load and lay out a strategy, and audit it for look-ahead. Nothing is trained."""
    strategy = _resolve(strategy, set, plugin_files)
    with progress or TerminalProgress() as progress:
        progress.stage("Loading data")
        loaded = load_market(strategy)
        progress.stage("Checking for look-ahead")
        if leaks := audit(strategy, loaded.market):
            return Checked(strategy, loaded, pd.DataFrame(), leaks)
        plan = make_plan(strategy, loaded.market, build_samples(strategy, loaded.market))
        check_tradable(strategy, loaded.market, plan)
        return Checked(strategy, loaded, plan.summary(strategy.model.validation_share), leaks)


def predict(
    strategy: StrategyLike,
    *,
    set: Mapping[str, Any] | None = None,
    plugin_files: Iterable[str | Path] = (),
    as_of: date | str | None = None,
    holdings: Holdings | None = None,
    capital: float | None = None,
    lot: int = 1,
    out: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> NextTrade:
    """Target weights for the next trade; with `capital`, also orders in multiples of `lot` shares.

    `as_of` cuts the data first. `holdings` is a file or frame with the columns `asset` and
    `shares`, or a dict or Series of shares. `capital` is the whole equity, holdings included.
    """
    strategy = _resolve(strategy, set, plugin_files)
    if (holdings is not None or capital is not None) and not 0 < (capital or 0) < 1e15:
        raise StrategyError("Orders need --capital: the account's whole equity, above zero.")
    if out is not None:
        check_replaceable(Path(out))
    held, day = read_holdings(holdings), _day(as_of) if as_of else None
    with progress or TerminalProgress() as progress:
        progress.stage("Loading data")
        loaded = load_market(strategy)
        market = market_as_of(loaded.market, day)
        trade = next_trade(strategy, market, Compute(jobs, None, progress), live=as_of is None)
    orders = make_orders(market, trade.weights, held, capital, lot) if capital else None
    record = make_record("predict", strategy, loaded)
    trade = replace(trade, orders=orders, record=record, notices=tuple(cautions(market)))
    if out is not None:
        trade.save(out)
    return trade


def _day(given: date | str) -> date:
    try:
        return pd.to_datetime(given, format="ISO8601").date()
    except ValueError:
        raise StrategyError(f"as_of: write {given!r} as a date such as 2024-01-31.") from None


def _own_assets(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep as categories only the assets that occur, which is all that a run folder stores."""
    asset = frame["asset"].cat
    occurs = np.bincount(asset.codes, minlength=len(asset.categories)) > 0
    return frame.assign(asset=asset.set_categories(asset.categories[occurs]))


def _notices(outcome: Outcome) -> tuple[str, ...]:
    skipped = len(outcome.plan.skipped)
    notices = {
        f"Ruined: equity reached zero on {outcome.ledger.dates[-1]}.": outcome.ledger.ruined,
        "The strategy made no trades.": not outcome.ledger.turnover.any(),
        f"Folds skipped for lack of rows: {skipped}. The report lists them.": skipped > 0,
    }
    own = [notice for notice, applies in notices.items() if applies]
    return (*own, *stale_columns(outcome.market, outcome.plan.last_bar))


def _resolve(
    strategy: StrategyLike, changes: Mapping[str, Any] | None, plugin_files: Iterable[str | Path]
) -> Strategy:
    if not isinstance(strategy, Strategy):
        return load_strategy(strategy, set=changes, plugin_files=plugin_files)
    if changes:
        raise StrategyError("`set` applies to a strategy file. Build the Strategy as you want it.")
    return strategy
