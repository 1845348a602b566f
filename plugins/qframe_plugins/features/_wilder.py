"""Wilder's recursion, compiled. It is apart so that listing features does not import Numba."""

import numba
import numpy as np

from qframe import Floats


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def relative_strength(prices: Floats, window: int) -> Floats:
    """The index that `Rsi` defines, for bars x assets with no gap after an asset's first price."""
    bars, assets = prices.shape
    index = np.full((assets, bars), np.nan).T
    for asset in range(assets):
        rise, move, changes = 0.0, 0.0, 0
        for bar in range(1, bars):
            change = prices[bar, asset] - prices[bar - 1, asset]
            if np.isnan(change):
                continue
            changes += 1
            step = 1 / min(changes, window)  # a plain mean, until the window is full
            rise += step * (max(change, 0) - rise)
            move += step * (abs(change) - move)
            if changes >= window:
                index[bar, asset] = 100 * rise / move if move else 50
    return index
