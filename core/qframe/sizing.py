"""The controls on position size that every portfolio rule shares."""

import numpy as np

from qframe.arrays import Floats, Ints
from qframe.components.rule import PortfolioRule
from qframe.market import Market
from qframe.rows import Rows


def size_measure(rule: PortfolioRule, market: Market, rows: Rows) -> Floats | None:
    """What each row's weight is proportional to, as known at its decision; None for equal."""
    if rule.weighting == "equal":
        return None
    if rule.weighting == "capitalisation":
        return rows.at(market["capitalisation"]).astype(float)
    at_rows = rows.at(market.volatility(rule.volatility_window))
    return 1 / np.where(at_rows > 1e-8, at_rows, np.nan)


def resize(weight: Floats, section: Ints, measure: Floats | None, cap: float | None) -> Floats:
    """Share out each side of each section by `measure`, then keep every weight within `cap`.

    A side keeps its total. Where the cap leaves no room for that, both sides of the section
    shrink in proportion, so a neutral section stays neutral.
    """
    if measure is None and cap is None:
        return weight
    side = 2 * section.astype(np.int64) + (weight < 0)
    sides = 2 * (int(section.max(initial=0)) + 1)

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(side, values, sides), float)

    def share(amount: Floats, among: Floats) -> Floats:
        whole = total(among)
        return among * (amount / np.where(whole > 0, whole, 1))[side]

    size = np.abs(weight)
    wanted = total(size)
    if measure is not None:
        known = measure > 0  # a pick without one is given the mean of its side
        mean = total(np.where(known, measure, 0)) / np.maximum(total(known * 1.0), 1)
        size = share(wanted, size * np.where(known, measure, np.where(mean > 0, mean, 1)[side]))
    if cap is not None:
        room = np.divide(cap * total(size * 0 + 1), wanted, out=np.ones(sides), where=wanted > 0)
        wanted *= np.minimum(room.reshape(-1, 2).min(axis=1), 1).repeat(2)
        size, full = share(wanted, size), np.zeros(len(size), bool)
        while (size > cap).any():
            full |= size > cap
            rest = np.maximum(wanted - cap * total(full * 1.0), 0)
            size = np.where(full, cap, share(rest, size * ~full))
    return np.copysign(size, weight)
