"""The market's lookup of prices by mark, compiled: labels call it on every row, many times."""

import numba
import numpy as np

from qframe.arrays import Floats, Ints


@numba.njit(cache=True, boundscheck=True)  # type: ignore[untyped-decorator]
def values_at(
    closes: Floats, opens: Floats, delisted: Ints, known_until: int, assets: Ints, marks: Ints
) -> Floats:
    """See `Market.value_at`. `opens` is empty where there are none."""
    values = np.full(len(assets), np.nan)
    for row in range(len(assets)):
        asset, mark = assets[row], marks[row]
        bar = min(mark >> 1, delisted[asset])
        if 0 <= bar < len(closes) and mark <= known_until:
            if mark & 1 or bar < mark >> 1:
                values[row] = closes[bar, asset]
            elif opens.size:
                values[row] = opens[bar, asset]
    return values
