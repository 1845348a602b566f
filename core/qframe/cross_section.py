"""Transforms of a feature across the rows that are decided together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qframe.arrays import Array, Floats
from qframe.components.feature import Step
from qframe.rows import Rows


def across_sections(
    values: Floats, rows: Rows, group: Array | None, steps: Sequence[Step], tail: float
) -> Floats:
    """Apply steps within each decision time and group. Ineligible rows become NaN.

    A rank runs from -0.5 to 0.5 with ties shared. Rows with no group form a group of their own.
    """
    use = np.flatnonzero(rows.eligible & np.isfinite(values))
    section = rows.decided[use].astype(np.int64)
    if group is not None:
        codes, names = pd.factorize(group[use], use_na_sentinel=False)
        section = section * len(names) + codes
    section = pd.factorize(section)[0]
    column = pd.Series(values[use], dtype=float)
    for step in steps:
        grouped = column.groupby(section)
        if step == "winsorise":
            low, high = (grouped.quantile(q).to_numpy()[section] for q in (tail, 1 - tail))
            column = column.clip(low, high)
        elif step == "rank":
            column = (grouped.rank() - 0.5) / grouped.transform("size") - 0.5
        else:
            column = column - grouped.transform("mean")
        if step == "zscore":
            spread = grouped.transform("std")
            column = (column / spread).where(spread > 0, 0.0)
    result = np.full(len(values), np.nan, np.float32)
    result[use] = column
    return result
