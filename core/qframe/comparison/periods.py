"""What makes runs comparable: one kind of data, one bar, and dates in common."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import pandas as pd

from qframe.errors import DataError, listing
from qframe.report.wording import bar_word


def refuse_mixture(records: Mapping[str, Mapping[str, Any]]) -> None:
    """Refuse runs whose bars differ in length, or of which only some are simulated."""
    bars = {record["bars_per_year"]: name for name, record in records.items()}
    if len(bars) > 1:
        kinds = [f"{name} has one a {bar_word(n)} ({n} a year)" for n, name in bars.items()]
        raise DataError(
            f"The bars differ in frequency: {'; '.join(kinds)}. Their returns cannot be paired, "
            "so give them prices of one frequency, or compare them apart."
        )
    made_up = [name for name, record in records.items() if record["simulated"]]
    if 0 < len(made_up) < len(records):
        raise DataError(
            f"Simulated data ({listing(made_up, 3)}) cannot be compared with real data. Point "
            "every strategy at your own files, or none."
        )


def common_dates(dates: Mapping[str, "pd.Index[Any]"]) -> pd.DatetimeIndex:
    """The dates that every run has."""
    common = reduce(pd.Index.intersection, dates.values())
    if len(common) < 2:
        spans = {period_of(index): name for name, index in dates.items()}
        covered = listing((f"{name} ({span})" for span, name in spans.items()), 6)
        raise DataError(
            f"The runs have fewer than two dates in common: {covered}. Give them periods that "
            "overlap, with schedule.start and schedule.end, on prices that are dated alike."
        )
    return pd.DatetimeIndex(common, name="date")


def period_of(dates: "pd.Index[Any]") -> str:
    """The first and last of some dates."""
    return f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}" if len(dates) else "no dates"
