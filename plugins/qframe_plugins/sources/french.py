"""Factor returns from Kenneth French's data library."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

import qframe
from qframe.tables import Date, Number, Sheet, Table, header_key, is_date, merge_notes
from qframe_plugins.sources._bundled import DATE_HEADERS, BundledSource

_MISSING_CODES = (-99.99, -999)
_SMALLEST_TYPICAL_PERCENT = 0.06


class FrenchFactors(BundledSource):
    """Daily, weekly or monthly factor returns, as Kenneth French's library writes its CSV files.

    The first block of a file is read, so the annual figures below it are not. -99.99 and -999 are
    missing. `RF` is the risk-free return for each period and every other column is a factor.
    Several files, such as the factors and momentum, are joined by date.
    """

    name = "french_factors"

    percent: bool = True
    """Whether 1.5 means 1.5%, as in the library's files."""

    def load(self) -> qframe.Factors:
        tables = [self._first_block(sheet) for sheet in self.sheets()]
        returns = _joined(tables)
        coded = returns.isin(_MISSING_CODES)
        returns = returns.mask(coded)
        rate = next((name for name in returns.columns if header_key(name) == "rf"), None)
        risk_free = returns.pop(rate) if rate else None
        file = qframe.listing((table.origins[0].name for table in tables), 3)
        if returns.isna().all(axis=None):
            raise qframe.DataError(f"{file} has no factor returns.")
        scale = 100 if self.percent else 1
        notes = [note for table in tables for note in table.notes]
        notes.append(qframe.Note("Returns coded as missing", int(coded.to_numpy().sum())))
        return qframe.Factors(
            returns=returns / scale,
            risk_free=None if risk_free is None else risk_free / scale,
            notes=merge_notes(notes),
        )

    def _first_block(self, sheet: Sheet) -> Table:
        header = sheet.find({"date": Date(*DATE_HEADERS, "month")}, self.columns)
        date = header.require(sheet.name).roles["date"]
        names = {at: cell for at, cell in enumerate(header.cells) if cell and at != date.at}
        if len({*map(header_key, names.values()), "date"}) <= len(names):
            raise qframe.DataError(f"{sheet.name}, row {header.row + 1}: a header is repeated.")
        roles = {"date": date, **{name: Number(at=at) for at, name in names.items()}}
        stop = _next_header(sheet, header.row, date.at or 0)
        table = sheet.read(roles, header.row + 1, stop).distinct("date")
        self._check_units(table, [name for name in names.values() if header_key(name) != "rf"])
        later = sum(map(is_date, sheet.grid()[stop:, date.at])) if stop else 0
        note = qframe.Note("Rows of later blocks, such as annual figures, ignored", later)
        return replace(table, notes=(*table.notes, note))

    def _check_units(self, table: Table, factors: list[str]) -> None:
        if not self.percent:
            for name in factors:
                table.refuse_percent(name, "Remove percent = false.")
            return
        sizes = np.abs([table.numbers(name) for name in factors])
        if (sizes > 0).sum() >= 5 and np.median(sizes[sizes > 0]) < _SMALLEST_TYPICAL_PERCENT:
            raise qframe.DataError(
                f"{table.origins[0].name}: the returns are too small to be in percent. "
                "If they are fractions, or written with % signs, set percent = false."
            )


def _next_header(sheet: Sheet, header: int, date: int) -> int | None:
    """Where the factors' names come again, above the next block."""
    names = [cell for cell in sheet.top[header] if cell]
    for index, row in enumerate(islice(sheet.rows(), header + 1, None), header + 1):
        if [cell for cell in row if cell] == names and not is_date(row[date]):
            return index
    return None


def _joined(tables: list[Table]) -> pd.DataFrame:
    joined = pd.DataFrame(index=pd.DatetimeIndex([], dtype="datetime64[s]"))
    frequencies = set()
    for table in tables:
        frame, file = table.frame().set_index("date").sort_index(), table.origins[0].name
        frequencies.add(qframe.Calendar(frame.index.to_numpy("datetime64[D]")).per_year)
        if len(frequencies) > 1:
            raise qframe.DataError(f"{file} has another frequency than the files before it.")
        differs = ((joined - frame).abs() > 1e-9).any()
        if differs.any():
            raise qframe.DataError(
                f"{file} and an earlier file give different values for {differs.idxmax()!r}. "
                "Keep one of them."
            )
        names = list(dict.fromkeys([*joined, *frame]))
        joined = joined.combine_first(frame)[names]
    return joined.rename_axis("date")


@qframe.hookimpl
def register_data_sources() -> Iterable[type[qframe.DataSource]]:
    return [FrenchFactors]
