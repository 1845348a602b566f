"""DataFrames and Parquet files, laid out as `to_csv` would write them but keeping their types."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from qframe.errors import DataError
from qframe.tables.cells import Batch, as_text
from qframe.tables.sheet import Sheet


@dataclass(frozen=True, eq=False)
class FrameSheet(Sheet):
    """The index comes first, unless it only numbers the rows."""

    frame: pd.DataFrame

    def rows(self) -> Iterator[list[str]]:
        yield from self._header
        for batch in self._slices(range(len(self._header[0])), 256):
            for row in zip(*(cells.to_pylist() for cells in batch), strict=True):
                yield [as_text(cell) for cell in row]

    def batches(self, places: Sequence[int], start: int, stop: int | None) -> Iterator[Batch]:
        row = len(self._header)
        for batch in self._slices(places, 2**18):
            wanted = slice(max(start - row, 0), None if stop is None else max(stop - row, 0))
            yield Batch([cells[wanted] for cells in batch])
            row += len(batch[0])

    def _slices(self, places: Sequence[int], size: int) -> Iterator[list[Any]]:
        levels = len(self._index_names)
        for start in range(0, len(self.frame), size):
            part = self.frame.iloc[start : start + size]
            yield [
                _arrow(
                    part.index.get_level_values(at) if at < levels else part.iloc[:, at - levels]
                )
                for at in places
            ]

    @cached_property
    def _index_names(self) -> list[str]:
        index = self.frame.index
        counts_rows = pd.api.types.is_integer_dtype(index) and not (index > 10**7).all()
        if counts_rows and index.name is None:
            return []
        return [as_text(name) for name in index.names]

    @cached_property
    def _header(self) -> list[list[str]]:
        columns, index = self.frame.columns, self._index_names
        if columns.nlevels == 1:
            return [index + [as_text(name) for name in columns]]
        rows = [
            [as_text(name)] * len(index) + [as_text(v) for v in columns.get_level_values(level)]
            for level, name in enumerate(columns.names)
        ]
        return [*rows, index + [""] * len(columns)] if any(index) else rows


@dataclass(frozen=True, eq=False)
class ParquetSheet(FrameSheet):
    """`frame` has the headers alone; the rows stay in the file until they are asked for."""

    file: Any

    def _slices(self, places: Sequence[int], size: int) -> Iterator[list[Any]]:
        schema = self.file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        index = [name for name in index if name in schema.names]
        names = index[: len(self._index_names)] + [n for n in schema.names if n not in index]
        wanted = [names[at] for at in places]
        try:
            for batch in self.file.iter_batches(size, columns=set(wanted), use_threads=False):
                yield [_plain(batch[name]) for name in wanted]
        except (OSError, pa.ArrowException) as error:
            raise DataError(f"{self.name} cannot be read: {error}") from None


def _arrow(values: Any) -> Any:
    if values.dtype == object or isinstance(values.dtype, pd.PeriodDtype):
        return pa.array([as_text(value) or None for value in values], pa.string())
    return _plain(pa.array(values, from_pandas=True))


def _plain(cells: Any) -> Any:
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if isinstance(cells.type, pa.ExtensionType):
        return _arrow(cells.to_pandas())
    if pa.types.is_null(cells.type):
        return cells.cast(pa.string())
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
