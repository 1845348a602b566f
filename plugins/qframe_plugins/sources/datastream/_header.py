"""What the rows above a Datastream table say about its columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from qframe import DataError, Note, listing
from qframe.tables import Date, Sheet, header_key, is_date, is_number

_CODE = re.compile(r"(?:[A-Z0-9]+#\()*(?P<code>[^(),]+)\((?P<datatype>[A-Z0-9]{1,8})\)([~,)].*)?")
_NAME = re.compile(
    r"(?P<name>.*?) +- +(?P<datatype>TOT RETURN IND|PRICE INDEX|MARKET VALUE|UNADJUSTED PRICE"
    r"|TURNOVER BY VOLUME)(?: *\(~?[^()]*\))?",
    re.IGNORECASE,
)
_DEAD = re.compile(
    r" +(?:DEAD(?= *-|$)|DELIST(?:ED|\.)).*?(?P<date>\d\d/\d\d/\d\d)?$", re.IGNORECASE
)
_RETURN_INDEX = ("RI", "TOT RETURN IND")
_PREAMBLE = ("start", "end", "frequency", "currency")
_DATE_HEADERS = ("date", "dates", "name", "code")


@dataclass(frozen=True)
class Series:
    """One column. `datatype` is empty in a plain table of dates by names."""

    at: int
    asset: str
    datatype: str
    died: pd.Timestamp | None
    unique: bool
    """False for a company's name, which its share classes and its successors can share."""


@dataclass(frozen=True)
class Layout:
    """Where a sheet keeps its dates and its return indices."""

    sheet: Sheet
    start: int
    date_at: int
    series: list[Series]
    notes: list[Note]


def find_layout(sheet: Sheet, columns: Mapping[str, str]) -> Layout:
    """A sheet with its dates across the top is turned first."""
    if _is_transposed(sheet.top):
        sheet = sheet.with_rows(sheet.grid().T, "transposed")
    date_at = _date_column(sheet, columns)
    names, codes, start = _header_rows(sheet, date_at)
    pairs = {at: pair for at, pair in enumerate(zip(names, codes, strict=True)) if at != date_at}
    failed = [at for at, pair in pairs.items() if "#ERROR" in pair]
    found = [_series(at, *pair) for at, pair in pairs.items() if any(pair) and at not in failed]
    for series in found:
        if header_key(series.asset) in ("date", "dates") or series.asset in ("Name", "Code"):
            raise DataError(
                f"{sheet.name} has a second column of dates, column {series.at + 1}. Save each "
                "request as a file of its own; `path` can be their folder."
            )
    datatypes = {series.datatype for series in found}
    chosen = [s for s in found if s.datatype in _RETURN_INDEX or datatypes == {""}]
    if not chosen:
        has = f"only {listing(sorted(datatypes - {''}))}" if found else "no series at all"
        raise DataError(f"{sheet.name} has {has}. Request the total return index, datatype RI.")
    notes = [
        Note("Series that Datastream failed to deliver", len(failed)),
        Note("Columns of other datatypes ignored", len(found) - len(chosen)),
    ]
    return Layout(sheet, start, date_at, chosen, notes)


def _dates_in(cells: Sequence[str]) -> int:
    return sum(map(is_date, cells[:200]))


def _is_transposed(top: Sequence[Sequence[str]]) -> bool:
    rows = [row for row in top if any(row)]
    if any(header_key(row[0]) in ("date", "dates") and not _dates_in(row) for row in rows):
        return False
    down = max(_dates_in([row[at] for row in rows]) for at in range(min(len(rows[0]), 3)))
    return 2 * down < len(rows) and max(map(_dates_in, rows[:10])) > max(down, 1)


def _date_column(sheet: Sheet, columns: Mapping[str, str]) -> int:
    header = sheet.find({"date": Date("date", "dates", required=False)}, columns).require(
        sheet.name
    )
    places = [role.at or 0 for role in header.roles.values()]
    if not columns:
        places += range(min(len(header.cells), 3))
    counts = {at: _dates_in([row[at] for row in sheet.top]) for at in places}
    if not max(counts.values()):
        raise DataError(
            f"{sheet.name} has no column of dates. It needs dates down the first column and a "
            "series in each of the others."
        )
    return next(at for at in places if 2 * counts[at] > max(counts.values()))


def _header_rows(sheet: Sheet, date_at: int) -> tuple[Sequence[str], Sequence[str], int]:
    """The names, the codes, and the first row of data."""
    rows: list[Sequence[str]] = []
    for start, row in enumerate(sheet.top):  # noqa: B007
        label, cells = row[date_at], [c for at, c in enumerate(row) if c and at != date_at]
        values = any(map(is_number, cells)) and header_key(label) not in _DATE_HEADERS
        if rows and header_key(label) not in _PREAMBLE and (is_date(label) or values):
            break
        if cells and header_key(label) not in _PREAMBLE:
            if is_date(label):
                raise DataError(f"{sheet.name} has no row of names or codes above its data.")
            rows.insert(0, row)
    else:
        raise DataError(f"{sheet.name} has no rows of data below its names.")
    widest = sorted(rows, key=lambda row: -sum(map(bool, row)))
    coded = [r for r in widest if header_key(r[date_at]) == "code" or any(map(_CODE.fullmatch, r))]
    named = [row for row in widest if header_key(row[date_at]) == "name" and row not in coded]
    blank = [""] * len(widest[0])
    return (named or [r for r in widest if r not in coded] or [blank])[0], [*coded, blank][0], start


def _series(at: int, name: str, code: str) -> Series:
    named, coded = _NAME.fullmatch(name), _CODE.fullmatch(code)
    name = named["name"] if named else name
    datatype = coded["datatype"] if coded else named["datatype"].upper() if named else ""
    dead = _DEAD.search(name)
    died = pd.to_datetime(dead["date"], format="%d/%m/%y", errors="coerce") if dead else None
    asset = coded["code"] if coded else code or _DEAD.sub("", name)
    died = died if isinstance(died, pd.Timestamp) else None
    return Series(at, asset, datatype, died, unique=bool(code) or not named)
