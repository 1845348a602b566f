"""One sheet, in any layout, as a frame with a row for each company and period."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from qframe import DataError, Note
from qframe.tables import Sheet, Table, Text, header_key
from qframe_plugins.sources.bloomberg._fields import (
    ESSENTIAL,
    IBES,
    KEYS,
    UNFINISHED,
    Roles,
    is_unfinished,
    lacking,
)
from qframe_plugins.sources.bloomberg._layouts import SECURITY, rearrange
from qframe_plugins.sources.bloomberg._periods import FISCAL_PERIOD
from qframe_plugins.sources.bloomberg._sessions import read_time

_KEY_HEADERS = ("asset", "periodend", "date", "dates", "yearperiod")


def read_sheet(
    sheet: Sheet, roles: Roles, columns: Mapping[str, str]
) -> tuple[pd.DataFrame, tuple[Note, ...]]:
    """The roles that the sheet has, and `file`."""
    is_ibes = any("anndats" in map(header_key, row) for row in sheet.top)
    roles = roles | IBES if is_ibes else roles
    known = {header_key(h): role for role, column in roles.items() for h in (role, *column.headers)}
    known |= {header_key(header): role for role, header in columns.items()}
    rows = None if is_ibes else rearrange(sheet, known)
    try:
        if rows:
            named = {role: header for role, header in columns.items() if role != "asset"}
            table = _read_long(sheet.with_rows(rows), roles, named)
        else:
            table = _read_long(sheet, roles, columns)
        table = _quarterly_eps(table) if is_ibes else table
        _check(table)
    except DataError as error:
        raise DataError(_explained(str(error), rows)) from None
    frame = table.frame().assign(file=sheet.name)
    if "year" in frame and "month" in frame:
        months = ((frame["year"] - 1970) * 12 + frame["month"]).to_numpy(int)
        frame["period_end"] = months.astype("datetime64[M]").astype("datetime64[D]") - 1
    return frame.drop(
        columns=["year", "month", "measure", "periodicity"], errors="ignore"
    ), table.notes


def _read_long(sheet: Sheet, roles: Roles, columns: Mapping[str, str]) -> Table:
    header = sheet.find(roles, columns)
    found = dict(header.roles)
    if found.keys() <= set(KEYS):
        mistyped = {role: name for role, name in header.absent.items() if role in columns}
        replace(header, absent=mistyped).require(sheet.name)
        raise DataError(lacking(sheet.name, ESSENTIAL))
    if "period_end" in found:
        found.pop("fiscal_period", None)
    below = sheet.top[header.row + 1 : header.row + 2]
    for at, cell in enumerate(below[0] if below else ()):
        if SECURITY.fullmatch(cell):
            found.setdefault("asset", Text(at=at))
    table = sheet.read(found, header.row + 1)
    if "asset" in table:
        return table
    period = next((role for role in KEYS if role in table), None)
    if "asset" in columns or period is None or pd.Series(table.columns[period]).duplicated().any():
        replace(header, absent={"asset": columns.get("asset", "ticker")}).require(sheet.name)
    return table.with_text("asset", sheet.stem.replace("_", " "))


def _quarterly_eps(table: Table) -> Table:
    """I/B/E/S keeps other measures and periods in the same file."""
    keep = np.asarray(table.text("asset").notna())
    for role, wanted in ("measure", "EPS"), ("periodicity", "QTR"):
        if role in table:
            keep &= (pd.Series(table.text(role)).str.upper() == wanted).to_numpy()
    if not keep.any():
        raise DataError(f"{table.origins[0].name} has no rows of quarterly EPS (EPS and QTR).")
    note = Note("Rows that are not a named company's quarterly EPS, dropped", int((~keep).sum()))
    table = replace(table.take(keep), notes=(*table.notes, note))
    for role, valid in ("year", range(1900, 2200)), ("month", range(1, 13)):
        if role in table:
            table.refuse(~np.isin(table.numbers(role), valid), role, f"is not a {role}.")
    return table


def _check(table: Table) -> None:
    table.refuse(np.asarray(table.text("asset").isna()), "asset", "is no ticker. Fill it in.")
    for role, column in table.columns.items():
        if isinstance(column, pd.Categorical) and column.categories.dtype == "str":
            pending = [cell for cell in column.categories if is_unfinished(cell)]
            table.refuse(column.isin(pending), role, "is not a value.")
    if "time" in table:
        times = table.text("time")
        unreadable = [cell for cell in times.categories if read_time(cell) is None]
        remedy = "Write Bef-mkt, Dur-mkt, Aft-mkt or a time such as 16:05, or leave it empty."
        table.refuse(times.isin(unreadable), "time", f"is not a time. {remedy}")
    if "fiscal_period" in table:
        labelled = pd.Series(table.text("fiscal_period")).str.fullmatch(FISCAL_PERIOD, na=False)
        table.refuse(~labelled.to_numpy(bool), "fiscal_period", "is not a period like 2019:Q1.")


def _explained(message: str, rows: list[list[str]] | None) -> str:
    """A row of rearranged cells is known to the user by its company and period."""
    if rows:
        keys = [at for at, h in enumerate(rows[0]) if header_key(h) in _KEY_HEADERS]

        def name(row: re.Match[str]) -> str:
            return ", " + " ".join(rows[int(row[1]) - 1][at] for at in keys).strip()

        message = re.sub(r", row (\d+)", name, message, count=1)
    where, _, problem = message.partition(": '")
    return f"{where}: {UNFINISHED}" if is_unfinished(problem) else message
