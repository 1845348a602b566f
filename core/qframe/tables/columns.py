"""The columns that a source asks for, and how they are found under a header."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

from qframe.errors import DataError, StrategyError, listing, suggest
from qframe.tables.cells import header_key
from qframe.tables.dates import is_date


class Column:
    """A column, known by its usual headers (best first) or by its position `at`.

    A `required` column must be in the file. `missing` is a regular expression for the vendor's
    own markers of no value.
    """

    def __init__(
        self,
        *headers: str,
        at: int | None = None,
        required: bool = True,
        missing: str | None = None,
    ) -> None:
        self.headers, self.at, self.required, self.missing = headers, at, required, missing

    def placed(self, at: int) -> Self:
        """The same column at a known position."""
        column = copy(self)
        column.at = at
        return column


class Text(Column):
    """Names and codes, kept as written: `NA` and `000001` are text.

    Only a blank, or a cell that matches `missing`, has no value.
    """


class Number(Column):
    """Numbers, NaN for blanks and missing markers. `2.5%` is 0.025."""


class Date(Column):
    """Dates. A month, quarter or year stands for its last day.

    A row with no date is refused unless `blanks` is set. Several times in one day are refused as
    intraday data unless `times` is set, which keeps the time as written or, given a `timezone`,
    moves times that carry an offset into it.
    """

    def __init__(
        self,
        *headers: str,
        at: int | None = None,
        required: bool = True,
        missing: str | None = None,
        blanks: bool = False,
        times: bool = False,
        timezone: str | None = None,
    ) -> None:
        super().__init__(*headers, at=at, required=required, missing=missing)
        self.blanks, self.times, self.timezone = blanks, times, timezone


@dataclass(frozen=True)
class Header:
    """The row of a sheet that best names some roles."""

    row: int
    cells: Sequence[str]
    roles: dict[str, Column]
    """Those that were found, each with its position."""
    absent: dict[str, str]
    """Those that are needed and were not found, each with the header that was looked for."""

    def require(self, file: str) -> Self:
        """Refuse a header that lacks a needed column."""
        if not self.absent:
            return self
        role, header = next(iter(self.absent.items()))
        garbled = "" if "".join(self.cells).isascii() else " If these are garbled, set `encoding`."
        raise DataError(
            f"{file} has no column {listing(map(repr, self.absent.values()))}. If it has another "
            f'header, say which: columns = {{ {role} = "HEADER" }}. '
            f"{suggest(header, filter(None, self.cells))}{garbled}"
        )


def find_header(
    file: str, top: Sequence[Sequence[str]], roles: Mapping[str, Column], named: Mapping[str, str]
) -> Header:
    """The first row that lacks the fewest needed roles. `named` holds the user's own headers."""
    for role in named.keys() - roles.keys():
        raise StrategyError(f"`columns` has no role {role!r}. {suggest(role, roles)}")
    wanted = {
        role: (named[role],) if role in named else (*column.headers, role)
        for role, column in roles.items()
    }
    needed = [role for role in roles if roles[role].required or role in named]

    def match(row: int) -> Header:
        places = _places(top[row], wanted, named)
        if "date" in roles and "date" not in named and _has_bare_index(top, row):
            places.setdefault("date", [0])
        found = {role: roles[role].placed(places[role][0]) for role in roles if role in places}
        absent = {role: wanted[role][0] for role in needed if role not in found}
        for role, repeats in places.items():
            if len(repeats) > 1 and not absent and not _same_below(top[row:], repeats):
                raise DataError(
                    f"{file}, row {row + 1}: {len(repeats)} columns are called "
                    f"{top[row][repeats[0]]!r}. Rename those that do not hold the {role}."
                )
        return Header(row, top[row], found, absent)

    headers = []
    for row in range(len(top)):
        if row and is_date(top[row][0]):
            continue
        headers.append(match(row))
        # A title such as "Date: today" can name a role, but no data stand below it.
        if not headers[-1].absent and len(headers[-1].roles) > 1:
            return headers[-1]
    return max(headers, key=lambda h: (-len(h.absent), len(h.roles), sum(map(bool, h.cells))))


def _places(
    cells: Sequence[str], wanted: Mapping[str, Sequence[str]], named: Mapping[str, str]
) -> dict[str, list[int]]:
    by_key: dict[str, list[int]] = {}
    for at, cell in enumerate(cells):
        by_key.setdefault(header_key(cell) or cell, []).append(at)
    taken = {header_key(header) for header in named.values()}
    places = {}
    for role, headers in wanted.items():
        for header in headers:
            key = header_key(header) or header
            if key in by_key and (role in named or key not in taken):
                places[role] = [at for at in by_key[key] if cells[at] == header] or by_key[key]
                break
    return places


def _same_below(rows: Sequence[Sequence[str]], places: Sequence[int]) -> bool:
    return all(len({row[at] for at in places if at < len(row)}) < 2 for row in rows[1:])


def _has_bare_index(top: Sequence[Sequence[str]], row: int) -> bool:
    """Whether the first column is dates with no name, as pandas and R save an index."""
    if row + 1 == len(top) or not any(top[row]) or not top[row + 1]:
        return False
    return header_key(top[row][0]) in ("", "index", "unnamed0") and is_date(top[row + 1][0])
