"""From a vendor's prices to a total-return index, with bad prices screened out."""

import math

import numba
import numpy as np

from qframe.arrays import Array, Floats
from qframe.calendar import Calendar
from qframe.data import Note, Quotes
from qframe.settings import Screen

_NOT_POSITIVE, _NO_VOLUME, _STALE, _HELD_BACK, _BOOKED, _BREAK = range(1, 7)
_WORDING = {
    _NOT_POSITIVE: "Zero or negative values treated as no price",
    _NO_VOLUME: "Repeats with zero volume treated as no price",
    _STALE: "Long runs of one value treated as no price",
    _HELD_BACK: "Prices held back as wild jumps",
    _BOOKED: "Wild jumps that lasted, booked as real",
    _BREAK: "Breaks in a series, given zero return",
}


def screen_prices(quotes: Quotes, prices: Floats, rules: Screen) -> tuple[Floats, list[Note]]:
    """The value of 1 invested at each asset's first good price, and what was left out."""
    volume = quotes.volume
    idle = np.zeros((0, 0), bool) if volume is None else np.ascontiguousarray(volume == 0)
    index = np.array(prices, np.float64, order="C")
    verdicts = _screen(
        index,
        idle,
        math.floor(Calendar(quotes.dates).bars_in(rules.max_repeats)),
        float(rules.jump),
        rules.jump_bars,
        float(rules.break_above),
        float(rules.break_below),
    )
    bars, assets = np.nonzero(verdicts)
    notes = []
    for verdict, what in _WORDING.items():
        hits = np.flatnonzero(verdicts[bars, assets] == verdict)
        firsts = hits[np.unique(assets[hits], return_index=True)[1][:10]]
        examples = tuple(f"{quotes.assets[assets[i]]} {quotes.dates[bars[i]]}" for i in firsts)
        notes.append(Note(what, len(hits), examples))
    return index, notes


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _screen(
    prices: Floats,
    idle: Array,
    max_repeats: int,
    jump: float,
    jump_bars: int,
    break_above: float,
    break_below: float,
) -> Array:
    """Overwrite prices with the index, each cell judged from that bar and earlier ones alone."""
    bars, assets = prices.shape
    verdicts = np.zeros((bars, assets), np.int8)
    previous, good, base = np.full(assets, np.nan), np.full(assets, np.nan), np.ones(assets)
    repeats, held = np.zeros(assets, np.int64), np.zeros(assets, np.int64)
    for bar in range(bars):
        for i in range(assets):
            price = prices[bar, i]
            prices[bar, i] = np.nan
            if not np.isfinite(price):
                continue
            if price <= 0:
                verdicts[bar, i] = _NOT_POSITIVE
                continue
            repeats[i] = repeats[i] + 1 if price == previous[i] else 0
            previous[i] = price
            if repeats[i] and idle.size and idle[bar, i]:
                verdicts[bar, i] = _NO_VOLUME
                continue
            if repeats[i] > max_repeats:
                verdicts[bar, i] = _STALE
                continue
            move = price / good[i]
            if np.isnan(move):
                base[i] = price
            elif move > jump or move < 1 / jump:
                held[i] += 1
                if held[i] <= jump_bars:
                    verdicts[bar, i] = _HELD_BACK
                    continue
                broken = move > break_above or move < break_below
                verdicts[bar, i] = _BREAK if broken else _BOOKED
                base[i] *= move if broken else 1.0
            good[i], held[i] = price, 0
            prices[bar, i] = price / base[i]
    return verdicts
