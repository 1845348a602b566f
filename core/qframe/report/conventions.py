"""What was run: the conventions behind the figures, the strategy's settings, and the folds."""

import json
from typing import Any

import numpy as np
import pandas as pd

from qframe.components.model import Signal
from qframe.folds import Fold
from qframe.outcome import Outcome
from qframe.report.blocks import Facts
from qframe.report.series import bar_name, dividend_caveat
from qframe.sections import Block, Figure, Section, Table

_TIMING = {
    "same_close": "Each decision is made at a close and trades at that same close, which nobody "
    "can quite do. The summary also gives the Sharpe ratio with one bar's delay.",
    "next_open": "Each decision is made at a close and trades at the next open.",
    "next_close": "Each decision is made at a close and trades at the next close.",
    "before": "A trade runs from the last close before an announcement to the first close after.",
    "after": "Each trade runs from the first open after an announcement to the next open.",
}


def run_section(outcome: Outcome) -> Section:
    """Conventions, settings and folds."""
    plan = outcome.plan
    blocks: list[Block] = [
        Figure("bars", f"{bar_name(outcome).capitalize()}s", len(outcome.ledger.dates), ",d"),
        Figure("bars_per_year", "Bars in a year", outcome.market.calendar.per_year, "d"),
        Figure("assets", "Assets in the data", len(outcome.market.assets), ",d"),
        Figure("folds_run", "Folds run", len(plan.folds), ",d"),
        Figure("folds_skipped", "Folds skipped", len(plan.skipped), ",d"),
        _facts("conventions", "Conventions", _conventions(outcome)),
        _facts("settings", "The strategy, with its defaults", _settings(outcome)),
        _folds(outcome),
    ]
    return Section("run", "What was run", blocks)


def _facts(key: str, title: str, lines: dict[str, str]) -> Facts:
    return Facts(key, title, pd.DataFrame({"": lines}))


def _conventions(outcome: Outcome) -> dict[str, str]:
    strategy, per_year = outcome.strategy, outcome.market.calendar.per_year
    trading, bar = strategy.trading, bar_name(outcome)
    benchmark = "None."
    if outcome.market.benchmark is not None:
        benchmark = f"It is {dividend_caveat(outcome, 'benchmark') or 'a total return'}."
    return {
        "Timing": _TIMING[strategy.timing],
        "Returns": f"Close to close, for every {bar} of the traded period, starting from cash. "
        "They come from prices after the trade, never from a label. Positions drift between "
        "trades.",
        "Annualising": f"A year is {per_year} {bar}s. Annual return is compounded. Volatility and "
        f"the Sharpe ratio are scaled by the square root of {per_year}.",
        "Risk-free rate": f"The Sharpe ratio deducts {trading.risk_free:.2%} a year. Cash earns "
        f"{'that rate' if trading.cash_interest else 'nothing'}.",
        "Training": "The model fits nothing."
        if isinstance(strategy.model, Signal)
        else "Each fold trains only on labels that were known before its first decision.",
        "Benchmark": benchmark,
    }


def _settings(outcome: Outcome) -> dict[str, str]:
    strategy = outcome.strategy
    tables = {key: component.as_table() for key, component in strategy.components().items()}
    for key in ("schedule", "universe", "trading", "screen", "tune"):
        if options := getattr(strategy, key):
            tables[key] = options.model_dump(mode="json")
    return {key: _one_line(table) for key, table in tables.items()} | {"seed": str(strategy.seed)}


def _one_line(table: dict[str, Any]) -> str:
    given = {key: value for key, value in table.items() if value not in (None, [], {})}
    return ", ".join(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in given.items())


def _folds(outcome: Outcome) -> Table:
    plan, last = outcome.plan, outcome.market.calendar.dates[outcome.plan.last_bar]
    fitted = not isinstance(outcome.strategy.model, Signal)

    def line(fold: Fold) -> dict[str, str]:
        status = "warm-up, not traded" if fold.warmup else "run"
        return {
            "until": str(max(min(fold.stop - np.timedelta64(1, "D"), last), fold.start)),
            **({"trained_from": str(fold.train_start)} if fitted else {}),
            "status": f"skipped: {plan.skipped[fold]}" if fold in plan.skipped else status,
        }

    folds = sorted([*plan.folds, *plan.skipped], key=lambda fold: fold.start)
    index = pd.Index([str(fold.start) for fold in folds], name="Fold from")
    return Table("folds", "Folds", pd.DataFrame(map(line, folds), index))
