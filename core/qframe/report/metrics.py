"""Sections as plain data, for `metrics.json`."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from qframe.sections import Figure, Heatmap, Section, Table


def metrics_of(sections: Iterable[Section]) -> dict[str, Any]:
    """Section key, then block key, then a table's row and column. NaN and infinity become None."""
    metrics: dict[str, Any] = {}
    for section in sections:
        entries = metrics.setdefault(section.key, {})
        for block in section.blocks:
            if isinstance(block, Figure):
                entries[block.key] = plain(block.value)
            elif isinstance(block, Table | Heatmap):
                columns = [name_of(column) for column in block.frame.columns]
                entries[block.key] = {
                    name_of(row): dict(zip(columns, map(plain, cells), strict=True))
                    for row, *cells in block.frame.itertuples(name=None)
                }
    return metrics


def plain(value: Any) -> bool | int | float | str | None:
    """A cell as JSON can hold it."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int | str):
        return value
    return None if value is None or value is pd.NaT or value is pd.NA else name_of(value)


def name_of(label: Any) -> str:
    """A row or column label as text: a date without its time, the levels of a tuple joined."""
    if isinstance(label, tuple):
        return ", ".join(map(name_of, label))
    if isinstance(label, pd.Timestamp | np.datetime64):
        return str(pd.Timestamp(label).date())
    return str(label)
