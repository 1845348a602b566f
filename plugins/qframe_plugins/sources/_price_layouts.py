"""The three layouts of a price file, each read as one row for a date and an asset."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import qframe
from qframe.tables import (
    Column,
    Date,
    Header,
    Number,
    Sheet,
    Table,
    Text,
    header_key,
    is_date,
    is_missing,
    is_number,
)
from qframe_plugins.sources._bundled import ASSET_HEADERS, DATE_HEADERS

_FIELDS = {
    "open": ("open", "open price", "px_open"),
    "high": ("high", "high price", "px_high"),
    "low": ("low", "low price", "px_low"),
    "close": ("close", "close/last", "close price", "closing price", "px_last", "price", "last"),
    "adjusted": ("adj close", "adjusted close", "close adj", "adj close price", "adjusted"),
    "volume": ("volume", "vol", "px_volume"),
    "capitalisation": ("market cap", "market capitalisation", "market capitalization"),
    "dividend": ("dividends", "dividend amount", "div cash", "ex-dividend", "dividend"),
    "split": ("stock splits", "split coefficient", "split factor", "split ratio", "splits"),
}
_ROLES: dict[str, Column] = {
    "date": Date(*DATE_HEADERS),
    "asset": Text(*ASSET_HEADERS, required=False),
    **{role: Number(*headers, required=False) for role, headers in _FIELDS.items()},
}
_PRICES = {"close", "adjusted"}
_TICKER_ROW = {"ticker", "tickers", "symbol", "symbols"}
_FILE_ENDING = re.compile(r"([-_ ](data|prices?|daily|history))?( \(\d+\))?$", re.IGNORECASE)


def read_prices(sheet: Sheet, columns: Mapping[str, str]) -> Table:
    """A sheet of any layout, with the roles `date`, `asset` and the fields that it has."""
    if (table := _by_field_and_ticker(sheet, columns)) is not None:
        return table
    header = sheet.find(_ROLES, columns).require(sheet.name)
    if _PRICES & header.roles.keys():
        table = sheet.read(header.roles, header.row + 1)
        if "asset" in table:
            return table
        ticker = _FILE_ENDING.sub("", sheet.stem, count=1) or sheet.stem
        return one_row_a_date(table, "date").with_text("asset", ticker)
    if doubt := _why_not_wide(sheet, header):
        raise qframe.DataError(
            f"{sheet.name} has no column 'close', and is not a table of closes alone with names "
            f"across, since {doubt}. If the close has another header, say which: "
            'columns = { close = "HEADER" }. '
            f"{qframe.suggest('close', filter(None, header.cells))}"
        )
    return read_wide(sheet, header, "close")


def read_wide(sheet: Sheet, header: Header, role: str) -> Table:
    """Dates down and names across, as a long table whose numbers have the given role."""
    date = header.roles["date"]
    places = [at for at in range(len(header.cells)) if at != date.at]
    for at in places:
        if at and not header.cells[at] and any(row[at] for row in sheet.top[header.row :]):
            raise qframe.DataError(f"{sheet.name}: column {at + 1} has values and no name.")
    series = {at: (header.cells[at], role) for at in places if header.cells[at]}
    return _read_series(sheet, date, series, header.row + 1)


def one_row_a_date(table: Table, *keys: str) -> Table:
    """`Table.distinct` for a file in which no column of assets was recognised."""
    try:
        return table.distinct(*keys)
    except qframe.DataError as error:
        raise qframe.DataError(
            f"{error} If a column tells assets apart, name it: "
            'columns = { asset = "HEADER" }. If this is intraday data, resample it.'
        ) from None


def _why_not_wide(sheet: Sheet, header: Header) -> str | None:
    # LOW and OPEN are tickers too, so only the other fields show that a close is missing.
    for role in ("asset", "high", "volume") if len(header.cells) < 30 else ():
        if role in header.roles:
            name = header.cells[header.roles[role].at or 0]
            return f'{name!r} reads as its {role} (if that is a ticker, use = "datastream_ri")'
    rows = [row for row in sheet.top[header.row + 1 :] if any(row)][:3]
    places = [at for at, name in enumerate(header.cells) if name and at != header.roles["date"].at]
    for at in places if rows else ():
        if all(row[at] and not (is_number(row[at]) or is_missing(row[at])) for row in rows):
            return f"{header.cells[at]!r} holds text"
    return None if places else "it has only dates"


def _by_field_and_ticker(sheet: Sheet, columns: Mapping[str, str]) -> Table | None:
    """Two header rows in either order, as a yfinance download has."""
    start = next((i for i, row in enumerate(sheet.top) if is_date(row[0])), 0)
    above = [row for row in sheet.top[:start] if any(row[1:])][-2:]
    known = {header_key(header): role for role, headers in _FIELDS.items() for header in headers}
    known |= {header_key(header): role for role, header in columns.items() if role in _FIELDS}
    for fields, tickers in (above, above[::-1]) if len(above) == 2 else ():
        roles = [known.get(header_key(cell)) for cell in fields]
        prices = Counter(role for role in roles[1:] if role in _PRICES)
        labelled = header_key(tickers[0]) in _TICKER_ROW or not (tickers[0] or fields[0])
        if prices and (max(prices.values()) > 1 or labelled):
            names = _merged(tickers)
            series = {at: (names[at], role) for at, role in enumerate(roles) if at and role}
            return _read_series(sheet, Date(at=0), series, start)
    return None


def _merged(cells: Sequence[str]) -> list[str]:
    """A header whose merged cells, which are blank after the first, have been filled in."""
    names = [""]
    for cell in cells[1:]:
        names.append(cell or names[-1])
    return names


def _read_series(
    sheet: Sheet, date: Column, series: Mapping[int, tuple[str, str]], start: int
) -> Table:
    assets: dict[str, dict[str, str]] = {}
    roles = {"date": date}
    for at, (asset, role) in series.items():
        if role in assets.setdefault(asset, {}):
            raise qframe.DataError(
                f"{sheet.name}: column {at + 1} repeats the {role} of {asset!r}. Keep one of them."
            )
        assets[asset][role] = f"{asset} {role}"
        roles[f"{asset} {role}"] = Number(at=at)
    return sheet.read(roles, start).lengthen(assets)
