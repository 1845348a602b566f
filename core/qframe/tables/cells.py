"""Single cells as text, and batches of them on the way from a file to a table."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, Literal

import pandas as pd

DateOrder = Literal["day_first", "month_first", "year_first"]

_MISSING = re.compile(
    r"n/?a|n\.a\.?|nan|nat|<na>|null|none|[-\u2013\u2014]+|\."
    r"|#n/?a(?! requesting).*|#(value!|div/0!|num!|ref!|null!|name\?)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Spelling:
    """What the user has said about a file. None leaves it to the file's contents."""

    date_order: DateOrder | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Fault:
    """Something wrong in a row, which is an error unless the row turns out to be a footer."""

    row: int
    problem: str
    role: str | None = None


@dataclass(frozen=True)
class Batch:
    """Consecutive rows: one Arrow array for each column asked for, null where a cell is empty."""

    columns: list[Any]
    faults: tuple[Fault, ...] = ()
    """Their rows count from the batch's first."""


def clean(cell: str) -> str:
    """A cell without padding, and without the `="001"` that makes Excel keep leading zeros."""
    text = cell.strip().strip("\0\ufeff\u200b")
    if text.endswith('"') and text.startswith(('"', '="')):
        text = text.removeprefix("=")[1:-1].strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def as_text(value: Any) -> str:
    """A workbook's or DataFrame's value, as a CSV file would spell it."""
    if isinstance(value, str):
        return clean(value)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        if value.is_integer():
            return str(int(value))
        # A fourth decimal keeps 1.234 from being taken for a thousand and more.
        return f"{value:.4f}" if str(value)[-4:-3] == "." else str(value)
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date) else str(value)


def header_key(header: str) -> str:
    """A header without case, spaces or punctuation: `Adj Close` and `adj_close` are the same."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", header).casefold())


def is_missing(cell: str, also: str | None = None) -> bool:
    """Whether a cell is a usual marker for no value, or matches the pattern `also`."""
    return bool(_MISSING.fullmatch(cell) or (also and re.fullmatch(also, cell, re.IGNORECASE)))


def quote(cell: str) -> str:
    """A cell for a message."""
    return repr(cell if len(cell) <= 60 else f"{cell[:57]}...")
