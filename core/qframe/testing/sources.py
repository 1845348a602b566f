"""The contract of a data source, checked on what it loads."""

from collections.abc import Iterator

import pandas as pd
from pandas.api.types import is_datetime64_dtype, is_numeric_dtype, is_string_dtype

from qframe.components.source import DataSource
from qframe.data import Earnings, Factors, Membership, Observations, Quotes
from qframe.digest import digest
from qframe.errors import listing
from qframe.testing.stand_ins import made_up_market

_SESSIONS = ("before", "during", "after", "unknown")
_TYPES = {
    "dates": (is_datetime64_dtype, "dates with no time zone"),
    "numbers": (is_numeric_dtype, "numbers"),
    "text": (lambda column: is_string_dtype(column.dropna().astype(object)), "text"),
}


def source_problems(source: DataSource) -> Iterator[str]:
    """Load twice, and look at the result."""
    data = source.load()
    match data:
        case Quotes():
            if not all(isinstance(asset, str) for asset in data.assets):
                yield "`assets` must hold text, even where identifiers look like numbers."
            made_up_market({"prices": data})
        case Membership():
            yield from _columns(data.spells, text=["asset"], dates=["start", "end"])
            if (data.spells["end"] < data.spells["start"]).any():
                yield "Some spells end before they start."
        case Earnings():
            yield from _earnings_problems(data)
        case Observations():
            text = [name for name in ["asset"] if name in data.values]
            dates = ["date", "available"] if "available" in data.values else ["date"]
            yield from _columns(data.values, text=text, dates=dates)
            if data.values[dates].isna().any(axis=None):
                yield "Some values have no date, so nobody can tell when they were known."
        case Factors():
            if not isinstance(data.returns.index, pd.DatetimeIndex):
                yield "`returns` must be indexed by date."
            if (data.returns < -1).any(axis=None):
                yield "Some returns are below -1. Give fractions, not percentages."
        case _:
            yield (
                "`load` must return Quotes, Membership, Earnings, Factors or Observations, not "
                f"{type(data).__name__}."
            )
    if digest(data) != digest(source.load()):
        yield "Two loads gave different data, so no fit could be reused. Read a saved snapshot."


def _earnings_problems(earnings: Earnings) -> Iterator[str]:
    events = earnings.events
    yield from _columns(
        events,
        text=["asset", "session", *earnings.categories],
        dates=["period_end", "announced"],
        numbers=["actual", "consensus", *earnings.reported, *earnings.estimates],
    )
    if strange := set(events["session"]) - set(_SESSIONS):
        yield f"`session` must be one of {listing(_SESSIONS)}, not {listing(strange, 3)}."
    if events.duplicated(["asset", "period_end"]).any():
        yield "Give one row for each asset and period, as it was first announced."
    early = events["actual"].notna() & ~(events["announced"] > events["period_end"])
    if early.any():
        first = events[early].iloc[0]
        yield (
            f"It looks ahead: {first['asset']} has a result for {first['period_end']:%Y-%m-%d} "
            "that is not announced after that date. `announced` is the day when it became public."
        )


def _columns(frame: pd.DataFrame, **wanted: list[str]) -> Iterator[str]:
    for kind, names in wanted.items():
        fits, words = _TYPES[kind]
        for name in names:
            if name not in frame:
                yield f"The column `{name}` is missing. There are: {listing(frame.columns)}."
            elif frame[name].notna().any() and not fits(frame[name]):
                yield f"The column `{name}` must hold {words}, not {frame[name].dtype}."
