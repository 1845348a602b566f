"""Array types and the few array operations that several stages share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]
"""Whole days: `datetime64[D]`."""
Array = NDArray[Any]


class ReadOnly:
    """Base of the frozen dataclasses passed between stages: their arrays refuse writes."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            for item in value.values() if isinstance(value, Mapping) else (value,):
                if isinstance(item, np.ndarray):
                    item.flags.writeable = False


def plain(array: Array, dtype: type) -> Array:
    """Contiguous, read-only and of one type, so that a Numba kernel is compiled once."""
    view: Array = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def fill_forward(panel: Floats) -> Floats:
    """Replace each NaN of a bars x assets array by the last value above it."""
    filled = np.array(panel, order="C")
    rows = filled.reshape(len(filled), -1)
    for previous, row in zip(rows, rows[1:], strict=False):  # noqa: RUF007
        np.copyto(row, previous, where=np.isnan(row))
    return filled


def lag(panel: Floats, bars: int = 1) -> Floats:
    """The array as it stood `bars` bars earlier, NaN before that."""
    if bars < 0:
        raise ValueError("a negative lag would read the future")
    lagged = np.empty_like(panel)
    lagged[:bars] = np.nan
    lagged[bars:] = panel[: max(len(panel) - bars, 0)]
    return lagged


def run_starts(keys: Array) -> Ints:
    """Where each run of equal neighbouring keys begins."""
    return np.flatnonzero(np.concatenate([np.ones(min(len(keys), 1), bool), keys[1:] != keys[:-1]]))


def ranges(starts: Ints, stops: Ints) -> Ints:
    """The ranges `starts[i]:stops[i]`, end to end."""
    sizes = np.asarray(stops, np.int64) - starts
    joined: Ints = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    joined += np.arange(len(joined))
    return joined


def stable_order(keys: Array) -> Ints:
    """A stable argsort of whole numbers or dates, in linear time where their range is small."""
    keys = keys.view(np.int64) if keys.dtype.kind == "M" else keys
    if len(keys) and int(keys.max()) - int(low := keys.min()) < 2**16:
        # NumPy sorts 16-bit keys by radix.
        keys = np.subtract(keys, low, out=np.empty(len(keys), np.uint16), casting="unsafe")
    return np.argsort(keys, kind="stable")
