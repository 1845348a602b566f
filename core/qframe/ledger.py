"""The backtester: from target weights and prices to returns after costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from qframe.arrays import Array, Dates, Floats, Ints, ReadOnly, fill_forward, lag, plain
from qframe.blame import blame
from qframe.components.cost import TERMS, CostModel, Rates
from qframe.errors import StrategyError
from qframe.ledger_kernel import COLUMNS, INCIDENTS, keep_books
from qframe.market import Market
from qframe.settings import Trading
from qframe.targets import Targets


@dataclass(frozen=True, kw_only=True, eq=False)
class Ledger(ReadOnly):
    """One entry for each bar, close to close. Returns are fractions of the last close's equity."""

    dates: Dates
    gross: Floats
    """`net` with that bar's costs added back."""
    net: Floats
    turnover: Floats
    """The sum of absolute trades over equity before costs."""
    long: Floats
    short: Floats
    """The value held on each side after the close's trades, over equity; both are positive."""
    long_profit: Floats
    short_profit: Floats
    costs: Floats
    """Bars x cost models."""
    contribution: Floats
    """For each asset, the sum of what it added to `gross`."""
    incidents: dict[str, int]
    """Counts of blocked entries, blocked exits, delistings and write-offs."""
    ruined: bool
    """Whether equity reached zero. That bar's return is -100%, and it is the last."""


def cost_rates(models: Sequence[CostModel], market: Market) -> list[Rates]:
    """Each cost model's rates, checked."""
    rates = []
    for number, model in enumerate(models):
        with blame(f"costs.{number}", model):
            rates.append(model.rates(market))
            for term in TERMS:
                rate = np.atleast_2d(getattr(rates[-1], term))
                fits = all(
                    n in (1, m) for n, m in zip(rate.shape, market.total_return.shape, strict=False)
                )
                if rate.ndim > 2 or not fits or not np.isfinite(rate).all():
                    raise StrategyError(f"{term} must be finite and broadcast to bars x assets.")
                if term in ("buy", "sell") and rate.max() >= 1:
                    raise StrategyError(
                        f"its {term} rate reaches {rate.max():g}. Rates are fractions: 5 bps is "
                        "0.0005."
                    )
    return rates


def backtest(
    market: Market,
    targets: Targets,
    rates: Sequence[Rates],
    trading: Trading,
    first_bar: int,
    last_bar: int,
) -> Ledger:
    """Trade to each target, starting from cash, and let positions drift in between."""
    calendar = market.calendar
    dates = calendar.dates[first_bar : last_bar + 1]
    days = np.diff(calendar.date_of(np.arange(first_bar - 1, last_bar + 1))).astype(float)
    interest = (1 + trading.risk_free) ** (1 / calendar.per_year) - 1
    books, costs, contribution, incidents, ruined = keep_books(
        *market.for_kernels(),
        plain(_locks(market, trading), np.int8),
        (targets.marks, targets.offsets, targets.asset, targets.weight),
        _pack(rates),
        days / 360,
        interest if trading.cash_interest else 0.0,
        math.ceil(calendar.bars_in(trading.write_off_days)),
        first_bar,
    )
    return Ledger(
        dates=dates[: len(books)],
        **dict(zip(COLUMNS, books.T.copy(), strict=True)),
        costs=costs,
        contribution=contribution,
        incidents=dict(zip(INCIDENTS, incidents.tolist(), strict=True)),
        ruined=ruined,
    )


def _pack(rates: Sequence[Rates]) -> tuple[Floats, Ints]:
    """Every rate in one buffer, with each one's offset and its steps by bar and by asset."""
    arrays = [np.atleast_2d(getattr(each, term)) for each in rates for term in TERMS]
    offsets = np.cumsum([0, *(array.size for array in arrays)])
    layout = [
        (offset, array.shape[1] * (array.shape[0] > 1), array.shape[1] > 1)
        for offset, array in zip(offsets, arrays, strict=False)
    ]
    buffer = np.concatenate([np.empty(0), *(array.ravel() for array in arrays)], dtype=float)
    return buffer, np.array(layout, np.int64).reshape(len(rates), len(TERMS), 3)


def _locks(market: Market, trading: Trading) -> Array:
    """Marks x assets: 1 at the upper price limit, where buys fail, and -1 at the lower."""
    limits = trading.price_limit
    if limits is None:
        return np.empty((0, 0), np.int8)
    patterns = limits if isinstance(limits, dict) else {"*": limits}
    limit = np.array(
        [
            next((size for pattern, size in patterns.items() if fnmatchcase(name, pattern)), np.nan)
            for name in market.assets
        ]
    )
    # The previous close on this bar's basis, as an exchange restates it after a split or dividend.
    unit = market["close"] / market.total_return
    reference = lag(fill_forward(market.total_return)) * unit / trading.tick
    upper, lower = (np.floor(reference * (1 + sign * limit) + 0.501) for sign in (1, -1))
    locks = np.zeros((2 * len(unit), len(limit)), np.int8)
    for side, index in enumerate((market.total_return_open, market.total_return)):
        if index is not None:
            ticks = np.round(index * unit / trading.tick)
            locks[side::2] = (ticks >= upper).astype(np.int8) - (ticks <= lower)
    return locks
