"""Batches of cells to a typed table: blank rows and footers go, and anything else must parse."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qframe.arrays import Bools, Ints
from qframe.data import Note
from qframe.errors import DataError
from qframe.tables.cells import Batch, Fault, Spelling, as_text, clean, is_missing, quote
from qframe.tables.columns import Column, Date, Number
from qframe.tables.dates import BadDate, clock_times, is_date, iso_days, parse_dates, whole_days
from qframe.tables.numbers import NumberReader, decimal_mark, first_unsettled, is_text
from qframe.tables.table import Origin, Table, merge_notes

_MISSING = "Cells marked as missing"
_OPEN_END = "9999"


def read_table(
    origin: Origin,
    batches: Iterable[Batch],
    roles: Mapping[str, Column],
    start: int,
    spelling: Spelling,
) -> Table:
    """Read the rows of one sheet, the first of which is its row `start`."""
    columns, faults, markers = _collect(batches, roles, spelling)
    rows = np.arange(start, start + len(next(iter(columns.values()), ())), dtype=np.int32)
    table = Table(columns, rows, (origin,), (_marker_note(markers),))
    table = _without_clutter(table, roles, faults)
    if not len(table):
        raise DataError(f"{origin.name} has no rows of data.")
    notes = list(table.notes)
    for role, column in roles.items():
        if not isinstance(column, Number):
            table.columns[role], note = _interpret(table, role, column, spelling)
            notes.append(note)
    return replace(table, notes=merge_notes(notes))


class _TextReader:
    """Collects one column as codes into its distinct spellings."""

    def __init__(self) -> None:
        self._known = pa.array([], pa.string())
        self._codes = bytearray()

    def add(self, cells: Any) -> None:
        encoded = cells.dictionary_encode(null_encoding="encode")
        spellings = _as_strings(encoded.dictionary).fill_null("")
        joined = pa.concat_arrays([self._known, spellings]).dictionary_encode()
        codes = joined.indices[len(self._known) :].take(encoded.indices)
        self._known = joined.dictionary
        self._codes += memoryview(codes.to_numpy())

    def finish(self) -> Any:
        cells = self._known
        if pc.any(pc.match_substring_regex(cells, r'^\s|[\s"]$|[^ -~]')).as_py():
            cells = pa.array([clean(cell) for cell in cells.to_pylist()], pa.string())
        filled = pc.not_equal(cells, "")
        meanings = pd.Index(pd.array(cells.filter(filled), dtype="str"))
        codes = np.frombuffer(self._codes, np.int32)
        return _recode(codes, filled.to_numpy(zero_copy_only=False), meanings)


def _collect(
    batches: Iterable[Batch], roles: Mapping[str, Column], spelling: Spelling
) -> tuple[dict[str, Any], list[Fault], Counter[str]]:
    numbers = {r: NumberReader(c.missing) for r, c in roles.items() if isinstance(c, Number)}
    texts = {role: _TextReader() for role in roles if role not in numbers}
    faults: list[Fault] = []
    mark, done = spelling.decimal, 0
    # Semicolons come from places where a point can group thousands.
    doubtful = ".," if spelling.separator == ";" else ","
    for batch in batches:
        cells = dict(zip(roles, batch.columns, strict=True))
        faults += [replace(fault, row=fault.row + done) for fault in batch.faults]
        for role in numbers:
            cells[role] = _numeric_or_text(cells[role])
        mark = mark or decimal_mark([cells[role] for role in numbers])
        for role, reader in numbers.items():
            if not mark and (doubt := first_unsettled(cells[role], doubtful)):
                faults.append(Fault(doubt.row + done, doubt.problem, role))
            reader.add(cells[role], mark or ".")
        for role, text in texts.items():
            text.add(cells[role])
        done += len(batch.columns[0])
    columns = {role: (numbers.get(role) or texts.pop(role)).finish() for role in roles}
    markers: Counter[str] = Counter()
    for role, reader in numbers.items():
        faults += [replace(fault, role=role) for fault in reader.faults]
        markers.update(reader.markers)
    if done > 10**6:
        pa.default_memory_pool().release_unused()
    return columns, faults, markers


def _numeric_or_text(cells: Any) -> Any:
    kinds = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
    return cells if any(kind(cells.type) for kind in kinds) else _as_strings(cells)


def _as_strings(cells: Any) -> Any:
    if is_text(cells):
        return cells.cast(pa.string())
    return pa.array([as_text(value) for value in cells.to_pylist()], pa.string())


def _without_clutter(table: Table, roles: Mapping[str, Column], faults: list[Fault]) -> Table:
    """Drop blank rows, repeated headers and a footer, then raise the first fault that is left."""
    drop = np.ones(len(table), bool)
    for column in table.columns.values():
        if drop.any():
            drop &= pd.isna(column)
    drop[[fault.row for fault in faults]] = False
    notes = list(table.notes)
    key = next((r for r, c in roles.items() if isinstance(c, Date) and not c.blanks), None)
    if key and len(table):
        drop |= table.columns[key] == table.origins[0].headers[key]
        footer = _footer(table, key, drop)
        drop[footer] = True
        examples = tuple(cell[:60] for cell in table.columns[key][footer].dropna())
        notes.append(Note("Rows of text below the table ignored", len(footer), examples))
    for fault in sorted(faults, key=lambda fault: fault.row):
        if not drop[fault.row]:
            raise DataError(f"{table.where(fault.row, fault.role)}: {fault.problem}")
    if not drop.any():
        return replace(table, notes=tuple(notes))
    for role, column in table.columns.items():
        kept = column[~drop]
        table.columns[role] = _in_use(kept) if isinstance(kept, pd.Categorical) else kept
    return replace(table, rows=table.rows[~drop], notes=tuple(notes))


def _footer(table: Table, key: str, blank: Bools) -> list[int]:
    """The rows at the end that have nothing like a date and name no asset of the table."""
    dates = table.columns[key]
    names = [c for r, c in table.columns.items() if r != key and isinstance(c, pd.Categorical)]
    footer: list[int] = []
    for row in range(len(table) - 1, -1, -1):
        if blank[row]:
            continue
        cell = dates[row] if dates.codes[row] >= 0 else ""
        mistyped = cell[:1].isdigit() and sum(map(str.isalpha, cell)) < 4
        known = any(c.codes[row] >= 0 and c.codes[row] in c.codes[:row] for c in names[:1])
        if is_date(cell) or mistyped or known:
            return footer[::-1]
        if len(footer) == 50:
            break
        footer.append(row)
    return []


def _in_use(column: Any) -> Any:
    used = np.zeros(len(column.categories) + 1, bool)
    used[column.codes] = True
    return _recode(column.codes, used[:-1], column.categories[used[:-1]])


def _recode(old: Ints, kept: Bools, meanings: Any) -> Any:
    """Give the `kept` categories new meanings, which may coincide, and blank the others."""
    if kept.all() and meanings.is_unique:
        return pd.Categorical.from_codes(old, meanings, validate=False)
    new, categories = pd.factorize(meanings)
    codes: Ints = np.full(len(kept) + 1, -1, np.int32)
    codes[:-1][kept] = new
    return pd.Categorical.from_codes(codes[old], categories, validate=False)


def _interpret(table: Table, role: str, column: Column, spelling: Spelling) -> tuple[Any, Note]:
    """Blank the missing markers of a column of spellings, and read its dates."""
    raw = table.columns[role]
    if not isinstance(column, Date) and not column.missing:
        return raw, _marker_note({})
    if isinstance(column, Date) and not column.missing:
        days = iso_days(pa.array(raw.categories))
        if days is not None and (column.blanks or raw.codes.min() >= 0):
            return raw.rename_categories(pd.DatetimeIndex(days)), _marker_note({})
    cells = raw.categories.tolist()
    kept = np.array([not _is_marker(cell, column) for cell in cells], bool)
    note = _marker_note({})
    if not kept.all():
        counts = pd.Series(raw).value_counts()
        note = _marker_note(counts[raw.categories[~kept]].to_dict())
    meanings = raw.categories[kept]
    if isinstance(column, Date):
        if not column.blanks:
            table.refuse(~np.append(kept, False)[raw.codes], role, "is not a date. Fill it in.")
        try:
            meanings = _moments(meanings.tolist(), column, spelling)
        except BadDate as error:
            row = int(np.argmax(raw == meanings[error.index]))
            raise DataError(f"{table.where(row, role)}: {error}") from None
    return _recode(raw.codes, kept, meanings), note


def _is_marker(cell: str, column: Column) -> bool:
    if not isinstance(column, Date):
        return bool(re.fullmatch(column.missing or "", cell, re.IGNORECASE))
    if column.blanks and _OPEN_END in cell:
        return is_date(cell.replace(_OPEN_END, "2000", 1)) and not is_date(cell)
    return is_missing(cell, column.missing)


def _moments(cells: Sequence[str], column: Date, spelling: Spelling) -> pd.DatetimeIndex:
    moments = parse_dates(cells, spelling.date_order)
    if not column.times:
        days = np.array([day.toordinal() for day in whole_days(cells, moments)], np.int64)
        return pd.DatetimeIndex((np.datetime64("0000-12-31") + days).astype("datetime64[s]"))
    for index, moment in enumerate(() if column.timezone else moments):
        if moment.tzinfo and not moment.utcoffset() and (moment.hour or moment.minute):
            raise BadDate(
                index,
                f"{quote(cells[index])} is in UTC. Say where the market is, such as "
                'timezone = "America/New_York".',
            )
    return pd.DatetimeIndex(clock_times(moments, column.timezone), dtype="datetime64[s]")


def _marker_note(markers: Mapping[Any, int]) -> Note:
    return Note(_MISSING, sum(markers.values()), tuple(clean(cell)[:40] for cell in markers))
