"""One rectangle of cells, whatever kind of file holds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa

from qframe.arrays import Array
from qframe.errors import DataError
from qframe.tables.cells import Batch, Spelling, as_text
from qframe.tables.columns import Column, Header, find_header
from qframe.tables.reading import read_table
from qframe.tables.table import Origin, Table

TOP_ROWS = 200
"""How far down a header is looked for."""


@dataclass(frozen=True, eq=False)
class Sheet(ABC):
    """A file, a member of an archive, a worksheet or a DataFrame. Rows count from 0."""

    name: str
    """For messages."""
    stem: str
    """The file's name without its folder and extensions."""
    spelling: Spelling

    @abstractmethod
    def rows(self) -> Iterator[list[str]]:
        """Each row as trimmed text. A blank row is there too, and rows can differ in length."""

    @abstractmethod
    def batches(self, places: Sequence[int], start: int, stop: int | None) -> Iterator[Batch]:
        """The cells of some columns and rows."""

    @cached_property
    def top(self) -> list[list[str]]:
        """The first 200 rows, padded to one length."""
        rows = _padded(islice(self.rows(), TOP_ROWS))
        if not any(map(any, rows)):
            raise DataError(f"{self.name} is empty.")
        return rows

    def grid(self) -> Array:
        """Every cell as text, in rows x columns. For big files, `top` and `read` are leaner."""
        return np.array(_padded(self.rows()), dtype=object)

    def with_rows(self, rows: Iterable[Iterable[str]], label: str = "") -> "Sheet":
        """A sheet of other cells, such as `grid().T`, with `label` after its name in messages."""
        name = f"{self.name} ({label})" if label else self.name
        return CellSheet(name, self.stem, self.spelling, [list(row) for row in rows])

    def find(self, roles: Mapping[str, Column], columns: Mapping[str, str] | None = None) -> Header:
        """The row that best names the roles, given the user's `columns`. It may lack some."""
        return find_header(self.name, self.top, roles, columns or {})

    def table(self, roles: Mapping[str, Column], columns: Mapping[str, str] | None = None) -> Table:
        """Find the roles by their headers and read the rows below."""
        header = self.find(roles, columns).require(self.name)
        return self.read(header.roles, header.row + 1)

    def read(self, roles: Mapping[str, Column], start: int, stop: int | None = None) -> Table:
        """Read rows `start` to `stop` of columns that each have a position `at`."""
        places = [column.at for column in roles.values() if column.at is not None]
        above = self.top[start - 1] if 0 < start <= len(self.top) else []
        headers = {
            role: (above[at] if at < len(above) else "") or role
            for role, at in zip(roles, places, strict=True)
        }
        batches = self.batches(places, start, stop)
        return read_table(Origin(self.name, headers), batches, roles, start, self.spelling)


@dataclass(frozen=True, eq=False)
class CellSheet(Sheet):
    """Cells that are already in memory, as a workbook's are."""

    cells: Sequence[Sequence[object]]

    def rows(self) -> Iterator[list[str]]:
        return ([as_text(cell) for cell in row] for row in self.cells)

    def batches(self, places: Sequence[int], start: int, stop: int | None) -> Iterator[Batch]:
        yield Batch(columns_of(self.cells[start:stop], places))


def columns_of(rows: Sequence[Sequence[object]], places: Sequence[int]) -> list[pa.Array]:
    """Some columns of rows of cells, as Arrow strings."""
    return [
        pa.array([as_text(row[at]) or None if at < len(row) else None for row in rows], pa.string())
        for at in places
    ]


def _padded(rows: Iterable[list[str]]) -> list[list[str]]:
    listed = list(rows)
    width = max(map(len, listed), default=0)
    return [row + [""] * (width - len(row)) for row in listed]
