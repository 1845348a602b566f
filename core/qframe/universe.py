"""Which assets are eligible at each close."""

import numpy as np

from qframe.arrays import Bools
from qframe.market import Market
from qframe.settings import Universe


def passes_filters(market: Market, universe: Universe) -> Bools:
    """Bars x assets: priced, and through every filter but membership."""
    passes = market.tradable.copy()
    if universe.min_history:
        age = np.arange(len(passes))[:, None] - passes.argmax(axis=0)
        passes &= age >= universe.min_history
    if universe.min_price:
        passes &= market["close"] >= universe.min_price
    if universe.min_traded_value:
        passes &= market.traded_value(universe.window) >= universe.min_traded_value
    if universe.largest:
        by_value = universe.by == "traded_value"
        size = market.traded_value(universe.window) if by_value else market["capitalisation"]
        passes &= (
            np.isfinite(size) if market.members is None else market.members & np.isfinite(size)
        )
        for keep, sizes in zip(passes, size, strict=True):
            candidates = np.flatnonzero(keep)
            keep[candidates[np.argsort(-sizes[candidates], kind="stable")[universe.largest :]]] = (
                False
            )
    return passes
