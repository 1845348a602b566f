"""The ledger's loop over marks, compiled. `qframe.ledger` prepares its arguments."""

import numba
import numpy as np

from qframe.arrays import Array, Floats, Ints

COLUMNS = ("gross", "net", "turnover", "long", "short", "long_profit", "short_profit")
_GROSS, _NET, _TURNOVER, _LONG, _SHORT, _LONG_PROFIT, _SHORT_PROFIT = range(7)
_BUY, _SELL, _IMPACT, _BORROW = range(4)  # the order of `cost.TERMS`
INCIDENTS = ("blocked_entries", "blocked_exits", "delistings", "write_offs")
_BLOCKED_ENTRY, _BLOCKED_EXIT, _DELISTING, _WRITE_OFF = range(4)
_OPEN, _CLOSE, _NONE = 0, 1, -1

_compiled = numba.njit(cache=True, error_model="numpy")
_inlined = numba.njit(inline="always")


@_inlined  # type: ignore[untyped-decorator]
def _rate(buffer: Floats, layout: Ints, model: int, term: int, bar: int, asset: int) -> float:
    place = layout[model, term, 0] + bar * layout[model, term, 1] + asset * layout[model, term, 2]
    return buffer[place]  # type: ignore[no-any-return]


@_compiled  # type: ignore[untyped-decorator]
def keep_books(
    closes: Floats,
    opens: Floats,
    delisted: Ints,
    locks: Array,
    targets: tuple[Ints, Ints, Ints, Floats],
    rates: tuple[Floats, Ints],
    years: Floats,
    interest: float,
    write_off_bars: int,
    first_bar: int,
) -> tuple[Floats, Floats, Floats, Ints, bool]:
    """Run one bar for each of `years`. Equity is rescaled to 1 at every close."""
    marks, offsets, target_asset, target_weight = targets
    buffer, layout = rates
    assets, models = closes.shape[1], len(layout)
    books, costs = np.zeros((len(years), len(COLUMNS))), np.zeros((len(years), models))
    contribution, incidents = np.zeros(assets), np.zeros(len(INCIDENTS), np.int64)
    held, last_price, wanted = np.zeros(assets), np.ones(assets), np.zeros(assets)
    unpriced = np.zeros(assets, np.int64)
    retry = np.full(assets, _NONE)  # the kind of mark at which a blocked exit is tried again
    active = np.empty(assets, np.int64)
    cash, k = 1.0, np.searchsorted(marks, 2 * first_bar)

    for row in range(len(years)):
        bar, book = first_bar + row, books[row]
        cash *= 1 + interest
        for model in range(models):
            if layout[model, _BORROW, 1:].any() or _rate(buffer, layout, model, _BORROW, 0, 0):
                for i in range(assets):
                    short = max(-held[i], 0.0)
                    costs[row, model] += (
                        short * years[row] * _rate(buffer, layout, model, _BORROW, bar, i)
                    )
                cash -= costs[row, model]

        for side in (_OPEN, _CLOSE):
            mark = 2 * bar + side
            rebalancing = k < len(marks) and marks[k] == mark
            if side == _OPEN and not (opens.size and (rebalancing or (retry == _OPEN).any())):
                k += rebalancing
                continue
            prices = closes[bar] if side == _CLOSE else opens[bar]
            if rebalancing:
                for entry in range(offsets[k], offsets[k + 1]):
                    wanted[target_asset[entry]] = target_weight[entry]
                k += 1
            count = 0
            for i in range(assets):
                active[count] = i
                count += (held[i] != 0) | (wanted[i] != 0)

            # Value the positions, and turn those that have ended into cash.
            invested = 0.0
            for i in active[:count]:
                if not np.isnan(prices[i]):
                    profit = held[i] * (prices[i] / last_price[i] - 1)
                    book[_LONG_PROFIT + (held[i] < 0)] += profit
                    contribution[i] += profit
                    held[i] += profit
                    last_price[i], unpriced[i] = prices[i], 0
                elif side == _CLOSE:
                    unpriced[i] += 1
                ended = bar == delisted[i] or unpriced[i] >= write_off_bars
                if side == _CLOSE and ended and (held[i] != 0 or prices[i] == 0):
                    incidents[_DELISTING if bar == delisted[i] else _WRITE_OFF] += 1
                    cash += held[i]
                    held[i], retry[i], last_price[i] = 0.0, _NONE, 1.0
                invested += held[i]
            equity = cash + invested
            if equity <= 0:
                break

            # Set aside what cannot trade. Frozen positions use up part of the intended exposure.
            intended = frozen = free = 0.0
            movable = 0
            for i in active[:count]:
                weight = wanted[i]
                if not rebalancing and retry[i] != side:
                    continue
                intended += abs(weight)
                locked = locks.size > 0 and locks[mark, i] * (weight * equity - held[i]) > 0
                if np.isnan(prices[i]) or mark > 2 * delisted[i] or locked:
                    leaving = held[i] != 0 and weight * held[i] <= 0
                    incidents[_BLOCKED_ENTRY] += held[i] == 0 and weight != 0
                    incidents[_BLOCKED_EXIT] += leaving and retry[i] == _NONE
                    frozen += abs(held[i]) / equity
                    retry[i], wanted[i] = side if leaving else _NONE, 0.0
                else:
                    free += abs(weight)
                    active[movable] = i
                    movable += 1
            scale = min(max(intended - frozen, 0.0) / free, 1.0) if frozen and free else 1.0

            for i in active[:movable]:
                value = wanted[i] * scale * equity
                change = value - held[i]
                size = abs(change) / equity
                book[_TURNOVER] += size
                cash -= change
                held[i], retry[i], wanted[i] = value, _NONE, 0.0
                for model in range(models):
                    rate = _rate(buffer, layout, model, _BUY + (change < 0), bar, i)
                    rate += _rate(buffer, layout, model, _IMPACT, bar, i) * np.sqrt(size)
                    costs[row, model] += rate * abs(change)
                    cash -= rate * abs(change)

        equity = cash + held.sum() if equity > 0 else equity
        book[_NET] = max(equity, 0.0) - 1
        book[_GROSS] = max(equity + costs[row].sum(), 0.0) - 1
        if equity <= 0:
            return books[: row + 1], costs[: row + 1], contribution, incidents, True
        cash /= equity
        held /= equity
        long = short = 0.0
        for i in range(assets):
            long += max(held[i], 0.0)
            short += max(-held[i], 0.0)
        book[_LONG], book[_SHORT] = long, short
    return books, costs, contribution, incidents, False
