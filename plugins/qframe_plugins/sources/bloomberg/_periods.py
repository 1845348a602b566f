"""Joining files by company and period, and turning year-to-date figures into quarterly ones."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from qframe import DataError, Ints, Note, listing
from qframe.tables import header_key

FISCAL_PERIOD = r"(?i)(\d{4})\W*(Q[1-4]|S[12]|C[1-4]|A)"
_QUARTERS = {"Q1": 1, "Q2": 2, "Q3": 3, "Q4": 4}
_YEAR_TO_DATE = {"Q1": 1, "C1": 1, "S1": 2, "C2": 2, "C3": 3, "C4": 4, "A": 4}
_SPILL = pd.Timedelta(days=10)
"""A quarter of 13 weeks can end a few days into the next month. No results come out sooner."""


def join(
    frames: Sequence[pd.DataFrame], categories: Collection[str], cumulative: bool
) -> tuple[pd.DataFrame, list[Note]]:
    """One row for each company and period, in that order. Values that disagree are refused."""
    for frame in frames:
        dated = [name for name in frame if name not in ("asset", "file", *categories)]
        if dated and not {"period_end", "fiscal_period"} & set(dated):
            raise DataError(
                f"{frame['file'].iloc[0]} does not say which period its {listing(dated, 3)} "
                "belong to. Add a column of period ends, or name it: "
                'columns = { period_end = "HEADER" }.'
            )
    rows = pd.concat(frames, ignore_index=True)
    rows["asset"] = _one_spelling(rows["asset"], lambda name: " ".join(name.casefold().split()))
    for name in rows.columns.intersection(list(categories)):
        rows[name] = _one_spelling(rows[name], header_key)
    timeless = rows.filter(["period_end", "fiscal_period"]).isna().all(axis=1)
    companies = _merged(rows[timeless].filter(["asset", "file", *categories]), ["asset"])
    rows, notes = rows[~timeless].reset_index(drop=True), []
    if "fiscal_period" in rows:
        rows, left_out = _date_fiscal_periods(rows, _YEAR_TO_DATE if cumulative else _QUARTERS)
        notes.append(Note("Rows for other periods than the quarters, dropped", left_out))
    notes.append(Note("Duplicate rows dropped", int(rows.duplicated().sum())))
    events = _merged(rows.assign(month=_months(rows["period_end"])), ["asset", "month"])
    lasting = companies.set_index("asset").reindex(events["asset"]).set_axis(events.index)
    return events.assign(
        **{str(name): events[name].fillna(c) for name, c in lasting.items()}
    ), notes


def _one_spelling(cells: "pd.Series[str]", key: Callable[[str], str]) -> "pd.Series[str]":
    """Cells with the same key all take its first spelling."""
    first: dict[str, str] = {}
    spellings = {cell: first.setdefault(key(cell), cell) for cell in cells.dropna().unique()}
    return cells.map(spellings).astype("str")


def _months(period_end: "pd.Series[pd.Timestamp]") -> Ints:
    """Months since 1970, so that 29 March, 31 March and 1 April are one period."""
    return np.asarray((period_end - _SPILL).to_numpy("datetime64[M]").astype(int))


def _merged(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    shared = rows[rows.duplicated(keys, keep=False)]
    for field in rows.columns.difference([*keys, "period_end", "file"], sort=False):
        values = shared.dropna(subset=field).drop_duplicates([*keys, field])
        rivals = values[values.duplicated(keys, keep=False)].sort_values(keys, kind="stable")
        if len(rivals):
            one, other = rivals.iloc[0], rivals.iloc[1]
            period = f", period ending {one['period_end']:%Y-%m-%d}" if "month" in keys else ""
            says = [
                f"{row[field]} in {row['file']}".replace(" 00:00:00", "") for row in (one, other)
            ]
            raise DataError(
                f"There are conflicting duplicate rows for {one['asset']}{period}: {field} is "
                f"{says[0]} and {says[1]}. Keep one row for each company and quarter."
            )
    rows = rows.sort_values("period_end") if "month" in keys else rows
    return rows.drop(columns="file").groupby(keys, as_index=False).last()


def _date_fiscal_periods(rows: pd.DataFrame, quarters: dict[str, int]) -> tuple[pd.DataFrame, int]:
    """2019:Q1 is a fiscal quarter, which can end in any month.

    A company's quarters move together, until they typically end in the three months before their
    announcements: in the months of its period ends in the other files, or else the calendar's.
    """
    rows = rows.reindex(columns=rows.columns.union(["period_end", "announced"], sort=False))
    ends, announced = (rows[role].astype("datetime64[s]") for role in ("period_end", "announced"))
    year, label = (part for _, part in rows.pop("fiscal_period").str.extract(FISCAL_PERIOD).items())
    month = (year.astype(float) - 1970) * 12 + 3 * label.str.upper().map(quarters) - 1
    phases = pd.Series(_months(ends) % 3).where(ends.notna())
    phase = phases.groupby(rows["asset"]).transform("last").fillna(2)
    late = (pd.Series(_months(announced)).where(announced.notna()) - month).groupby(rows["asset"])
    latest = np.floor(late.transform("median")) - 1
    month += latest - (latest + 2 - phase) % 3
    dated = month.notna()
    ends[dated] = (month[dated] + 1).to_numpy(int).astype("datetime64[M]") - np.timedelta64(1, "D")
    return rows.assign(period_end=ends)[ends.notna()], int(ends.isna().sum())


def to_quarterly(events: pd.DataFrame, fields: Collection[str], year_end: int) -> pd.DataFrame:
    """Take from each figure the previous quarter's, and from a consensus the previous actual."""
    into_year = (events["month"] + 1 - year_end) % 12
    if (into_year % 3).any():
        stray = events[into_year % 3 > 0].iloc[0]
        raise DataError(
            f"{stray['asset']} has a period ending {stray['period_end']:%Y-%m-%d}, which is not a "
            f"quarter of a year that ends in month {year_end}. Set fiscal_year_end."
        )
    previous = events.assign(month=events["month"] + 3).set_index(["asset", "month"])
    previous = previous.reindex(pd.MultiIndex.from_frame(events[["asset", "month"]]))
    previous = previous.set_axis(events.index)
    unknown = previous["announced"] >= events["announced"]

    def so_far(field: str) -> "pd.Series[float]":
        earlier = previous["actual" if field == "consensus" else field]
        return earlier.mask(unknown).mask(into_year == 3, 0)

    # Rounded, so that a consensus equal to the previous actual leaves exactly zero.
    return events.assign(**{name: (events[name] - so_far(name)).round(10) for name in fields})
