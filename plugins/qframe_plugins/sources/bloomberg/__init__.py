"""Earnings announcements, estimates and fundamentals from Bloomberg or I/B/E/S."""

from datetime import time
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

import pandas as pd
from pydantic import Field, model_validator

import qframe
from qframe.tables import header_key, merge_notes
from qframe_plugins.sources._bundled import BundledSource
from qframe_plugins.sources.bloomberg import _fields
from qframe_plugins.sources.bloomberg._periods import join, to_quarterly
from qframe_plugins.sources.bloomberg._reading import read_sheet
from qframe_plugins.sources.bloomberg._sessions import aliases, sessions

_CORE = ["asset", "period_end", "announced", "session", "actual", "consensus"]
_RESERVED = {*_CORE, *_fields.IBES, "fiscal_period", "time", "file"} - {"BEST_EPS_STDDEV"}
_EPS = {"IS_COMP_EPS_ADJUSTED": "actual", "BEST_EPS": "consensus"}


class BloombergEps(BundledSource):
    """Quarterly earnings from Bloomberg exports or I/B/E/S surprise files, for `[data.earnings]`.

    Needs each quarter's end (`date`), ANNOUNCEMENT_DT, the actual (IS_COMP_EPS_ADJUSTED) and the
    consensus (BEST_EPS). Also takes ANNOUNCEMENT_TIME and whichever it finds of the fields of Liu,
    Ouyang and Xu (2022): fundamentals, which like the actual are unknown until the announcement;
    BEST estimates, known before it; and BICS levels 1 to 4. Other columns are ignored.

    Several files are joined by company and period. An announcement dated on or before its period's
    end is a placeholder, and is dropped and counted. The roles for `columns` are `asset`,
    `period_end`, `fiscal_period`, `announced`, `time`, `actual`, `consensus` and the fields' names.
    """

    name = "bloomberg_eps"

    reported: tuple[str, ...] = ()
    """Further numeric fields that are unknown until the announcement."""
    estimates: tuple[str, ...] = ()
    """Further numeric fields that are known before it. A model sees them for the quarter that it
    predicts, so a field made from the result would be a leak."""
    categories: tuple[str, ...] = ()
    """Further text fields that are known before it."""
    hours: tuple[time, time] | None = None
    """The exchange's open and close on the file's clock. By default 09:30 to 16:00 for US tickers
    and 09:30 to 15:00 for Chinese ones. A time at the close is after it."""
    timezone: str | None = None
    """The exchange's time zone, for announcement dates that carry a time with a UTC offset."""
    unknown_time: Literal["unknown", "before", "after"] = "unknown"
    """How to read an announcement with no time. "unknown" allows for any time of that day. The
    paper takes "after" the close."""
    shift_days: Annotated[int, Field(ge=-7, le=7)] = 0
    """Calendar days added to every announcement date. Chinese filings usually appear the evening
    before their official date: -1, with `unknown_time = "after"`."""
    year_to_date: tuple[str, ...] = ()
    """Fields that add up over the fiscal year, to be turned into quarters: reported fields,
    IS_COMP_EPS_ADJUSTED, and with it BEST_EPS, which loses the previous quarter's actual."""
    fiscal_year_end: Annotated[int, Field(ge=1, le=12)] = 12
    """The month in which the year ends, for `year_to_date`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        kinds = [*(name for names in self._kinds().values() for name in names), *_EPS, *_RESERVED]
        keys = [header_key(name) for name in kinds]
        for name in *self.reported, *self.estimates, *self.categories:
            if keys.count(header_key(name)) > 1:
                raise ValueError(f"{name!r} already has another role, so it cannot be added")
        summed = ["actual", "consensus", *self._kinds()["reported"]]
        for name in set(self._cumulative()) - set(summed):
            raise ValueError(
                f"year_to_date: {name!r} is not a reported field. "
                + qframe.suggest(name, [*_EPS, *summed[2:]])
            )
        if "consensus" in self._cumulative() and "actual" not in self._cumulative():
            raise ValueError("year_to_date: BEST_EPS needs IS_COMP_EPS_ADJUSTED beside it")
        if self.hours and self.hours[0] >= self.hours[1]:
            raise ValueError("hours: the open must come before the close")
        if self.timezone and self.timezone not in available_timezones():
            raise ValueError(f'timezone: {self.timezone!r} is no zone like "America/New_York"')
        return self

    def load(self) -> qframe.Earnings:
        kinds = self._kinds()
        numbers = *kinds["reported"], *kinds["estimates"]
        roles = _fields.bloomberg_roles(numbers, kinds["categories"], self.timezone)
        columns = {_EPS.get(role, role): header for role, header in self.columns.items()}
        frames, notes = zip(*(read_sheet(s, roles, columns) for s in self.sheets()), strict=True)
        files = qframe.listing((frame["file"].iloc[0] for frame in frames), 3)
        self._require(files, columns, {name for frame in frames for name in frame})

        events, joining = join(frames, kinds["categories"], "actual" in self._cumulative())
        if self.year_to_date:
            events = to_quarterly(events, self._cumulative(), self.fiscal_year_end)
        events, dropped = _announcements(events, files)
        events["session"] = sessions(events, self.hours, self.unknown_time)
        events["announced"] = events["announced"].dt.normalize() + pd.Timedelta(
            self.shift_days, "D"
        )

        filled = events.columns[events.notna().any()]
        fields: dict[str, Any] = {k: tuple(n for n in kinds[k] if n in filled) for k in kinds}
        return qframe.Earnings(
            events=events[_CORE + [name for names in fields.values() for name in names]],
            aliases={ticker: aliases(ticker) for ticker in events["asset"].unique()},
            notes=merge_notes([*(note for some in notes for note in some), *joining, *dropped]),
            **fields,
        )

    def _kinds(self) -> dict[str, tuple[str, ...]]:
        return {
            "reported": tuple(dict.fromkeys(_fields.REPORTED + self.reported)),
            "estimates": tuple(dict.fromkeys(_fields.ESTIMATES + self.estimates)),
            "categories": tuple(dict.fromkeys(_fields.CATEGORIES + self.categories)),
        }

    def _cumulative(self) -> list[str]:
        return [_EPS.get(name, name) for name in self.year_to_date]

    def _require(self, files: str, columns: dict[str, str], found: set[Any]) -> None:
        asked = *columns, *self.reported, *self.estimates, *self.categories, *self._cumulative()
        if absent := [repr(columns.get(role, role)) for role in asked if role not in found]:
            raise qframe.DataError(
                f"{files} has no column {qframe.listing(absent)}, which the options name. "
                "Check the spelling against the file's header."
            )
        if absent := [role for role in _fields.ESSENTIAL if role not in found]:
            raise qframe.DataError(_fields.lacking(files, absent))


def _announcements(periods: pd.DataFrame, files: str) -> tuple[pd.DataFrame, list[qframe.Note]]:
    """The periods that have a real announcement date, and notes on the rest."""

    def note(what: str, rows: pd.DataFrame) -> qframe.Note:
        first = rows.head(3)
        examples = first["asset"] + first["period_end"].dt.strftime(" %Y-%m-%d")
        return qframe.Note(what, len(rows), tuple(examples))

    undated = periods["announced"].isna()
    early = periods["announced"].dt.normalize() <= periods["period_end"]
    events = periods[~undated & ~early].reset_index(drop=True)
    if early.sum() > len(events):
        raise qframe.DataError(
            f"{files}: most announcements are dated on or before the end of their period, as for "
            f"{note('', periods[early]).examples[0]}. Each row's date must be the period's end; if "
            'another column has that, say which: columns = { period_end = "HEADER" }.'
        )
    if not (events["actual"].notna() & events["consensus"].notna()).any():
        raise qframe.DataError(
            f"{files}: no quarter has an announcement date, an actual and a consensus together. "
            "Check that the fields have values, and that files name companies and periods alike."
        )
    return events, [
        note("Placeholder announcements, dated by the period's end, dropped", periods[early]),
        note("Periods with no announcement date dropped", periods[undated]),
        note("Announcements with no consensus", events[events["consensus"].isna()]),
        note("Announcements with a consensus of zero", events[events["consensus"] == 0]),
    ]


@qframe.hookimpl
def register_data_sources() -> list[type[qframe.DataSource]]:
    return [BloombergEps]
