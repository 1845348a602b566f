"""Bloomberg's other layouts, rearranged as the long one: a row for each company and period.

Cells stay text here. `qframe.tables` reads them afterwards.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from qframe import DataError
from qframe.tables import Sheet, header_key, is_missing
from qframe_plugins.sources.bloomberg._fields import KEYS, MISSING, UNFINISHED, is_unfinished

SECURITY = re.compile(r"(\S+[ _]\w\w|[^a-z\s]+)[ _](?i:equity|index)")

Rows = Sequence[Sequence[str]]
Known = Mapping[str, str]
"""The role of each header, by its `header_key`."""


class Cell(NamedTuple):
    """Cells with one `asset` and `key` make one row."""

    asset: str
    key: str
    header: str
    value: str


def rearrange(sheet: Sheet, known: Known) -> list[list[str]] | None:
    """The sheet in the long layout, header first; None if that is how it already is."""
    top = sheet.top
    if any(cells[0] == "START-OF-FIELDS" for cells in top):
        return _as_rows(_data_license(sheet))
    for at in range(len(top)):
        if {"field", "value"} <= set(map(header_key, top[at])):
            return _as_rows(_field_and_value(sheet, at, known))
    counts = [sum(_is_field(cell, known) for cell in row) for row in top]
    at = counts.index(max(counts))
    # Descriptions such as "Comparable EPS" can stand above the names of the fields.
    at += counts[at + 1 : at + 2] == [counts[at]]
    corner, *headers = top[at]
    if not counts[at] or any(known.get(header_key(cell)) == "asset" for cell in headers):
        return None

    def below(row: int) -> Rows:
        return list(islice(sheet.rows(), row + 1, None))

    if _is_field(corner, known) and any(map(SECURITY.fullmatch, headers)):
        fields = ["", *(corner if ticker else "" for ticker in headers)]
        return _as_rows(_side_by_side(sheet.name, ["", *headers], fields, below(at), known))
    for row in () if known.get(header_key(corner)) == "asset" else (*range(at)[::-1], at + 1):
        cells = top[row] if row < len(top) else []
        if row > at:  # There, a ticker heads a column only if it stands under a field's name.
            cells = [c for c, above in zip(cells, top[at], strict=False) if _is_field(above, known)]
        if any(map(SECURITY.fullmatch, cells)):
            return _as_rows(
                _side_by_side(sheet.name, top[row], top[at], below(max(at, row)), known)
            )
    return None


def _is_field(header: str, known: Known) -> bool:
    return known.get(header_key(header), "asset") not in KEYS


def _is_blank(cell: str) -> bool:
    return not cell or is_missing(cell, MISSING)


def _side_by_side(
    file: str, tickers: Sequence[str], headers: Sequence[str], rows: Rows, known: Known
) -> Iterator[Cell]:
    """Each field belongs to the nearest ticker and the nearest column of dates on its left."""
    asset, period, dates = "", "period_end", [""] * len(rows)
    undescribed = {"", header_key(headers[0])}
    for at, (ticker, header) in enumerate(zip(tickers, headers, strict=True)):
        column = [row[at] if at < len(row) else "" for row in rows]
        role = known.get(header_key(header))
        asset = ticker or asset
        if _is_field(header, known):
            for day, value in zip(dates, column, strict=True):
                if is_unfinished(day):
                    raise DataError(f"{file}, {asset}: {UNFINISHED}")
                if _is_blank(value):
                    continue
                if _is_blank(day) or value == header:
                    raise DataError(
                        f"{file}, {asset}, column {header!r}: {value!r} has no date beside it. "
                        "Put companies side by side, or each in a file of its own."
                    )
                yield from (Cell(asset, day, period, day), Cell(asset, day, header, value))
        elif role in KEYS or (header_key(header) in undescribed and any(column)):
            period, dates = header if role else "period_end", column


def _field_and_value(sheet: Sheet, at: int, known: Known) -> Iterator[Cell]:
    """xbbg's and pdblp's long frames. A bulk field's cells have a `name` and a `position`."""
    headers = next(islice(sheet.rows(), at, None))
    names = [known.get(key, key) for key in map(header_key, headers)]
    if "asset" not in names:
        raise DataError(
            f"{sheet.name} has no column 'ticker'. If it has another header, say which: "
            'columns = { asset = "HEADER" }.'
        )
    for cells in islice(sheet.rows(), at + 1, None):
        if not any(cells):
            continue
        row = dict(zip(names, cells, strict=False))
        if len(cells) <= names.index("value") or any(cells[len(names) :]):
            raise DataError(f"{sheet.name}: the row {cells} does not fit the header {headers}.")
        asset, day = row.get("asset", ""), row.get("period_end", "")
        if "position" in row and "name" in row:
            yield Cell(asset, row["position"], row["name"], row["value"])
        elif _is_field(row["field"], known) or header_key(row["field"]) in known:
            yield Cell(asset, day, row["field"], row["value"])
            if "period_end" in row:
                yield Cell(asset, day, headers[names.index("period_end")], day)


def _data_license(sheet: Sheet) -> Iterator[Cell]:
    """`gethistory` has a block for each security and field; `getdata`, a row for each security."""
    rows = [row for row in sheet.rows() if any(row) and not row[0].startswith("#")]
    firsts = [row[0] for row in rows]

    def section(name: str) -> Rows:
        if not {f"START-OF-{name}", f"END-OF-{name}"} <= set(firsts):
            raise DataError(f"{sheet.name} has no END-OF-{name}: it is cut off. Download it again.")
        return rows[firsts.index(f"START-OF-{name}") + 1 : firsts.index(f"END-OF-{name}")]

    fields, block = [row[0] for row in section("FIELDS")], None
    for row in section("DATA"):
        asset, day, value = [*row, "", ""][:3]
        if asset in ("START SECURITY", "END SECURITY"):
            block = value
        elif block is None:
            pairs = zip(fields, row[3:], strict=False)
            yield from (Cell(asset, "", *pair) for pair in pairs if not _is_blank(pair[1]))
        elif day:
            yield from (Cell(asset, day, "period_end", day), Cell(asset, day, block, value))


def _as_rows(cells: Iterable[Cell]) -> list[list[str]]:
    """A cell that contradicts an earlier one gets a row of its own, and the join refuses it."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    headers: dict[str, None] = {}
    rivals = []
    for asset, key, header, value in cells:
        row = rows.setdefault((asset, key), {"asset": asset})
        headers[header] = None
        if row.setdefault(header, value) != value:
            rivals.append(row | {header: value})
    columns = ["asset", *headers]
    return [columns, *([row.get(c, "") for c in columns] for row in (*rows.values(), *rivals))]
