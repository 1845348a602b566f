"""The base of every source that is held in tables."""

import os
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator, field_validator

from qframe.components.source import DataSource
from qframe.tables.cells import DateOrder, Spelling
from qframe.tables.columns import Column
from qframe.tables.files import open_sheets
from qframe.tables.frames import FrameSheet
from qframe.tables.sheet import Sheet
from qframe.tables.table import Table, stack


def _path_or_frame(value: Any) -> str | pd.DataFrame:
    if isinstance(value, pd.DataFrame | pd.Series):
        return pd.DataFrame(value)
    if isinstance(value, str | os.PathLike) and str(value):
        return str(value)
    raise ValueError("give the path of a file, a glob or a folder")


def _describe(value: str | pd.DataFrame) -> str:
    return value if isinstance(value, str) else "<DataFrame, {} x {}>".format(*value.shape)


TablePath = Annotated[
    str | pd.DataFrame,
    PlainValidator(_path_or_frame, json_schema_input_type=str),
    PlainSerializer(_describe, return_type=str, when_used="json"),
    Field(json_schema_extra={"format": "path"}),
]
"""The type of an option that names tables: a `Location` or, from Python, a path or DataFrame."""


class FileSource(DataSource):
    """A source that reads CSV, gzip, zip, Excel or Parquet files, or a DataFrame."""

    path: TablePath
    """A file, a glob or a folder. From Python, also a DataFrame."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Headers that the source does not know, by role: `{ date = "Trade day" }`."""
    date_order: DateOrder | None = None
    """How to read 01/02/2024. Needed only where no date in the file settles it."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where no number in the file settles it."""
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    """The character between cells, if it is not a comma, semicolon, tab or bar."""
    encoding: str | None = None
    """The text encoding, such as "gb18030", if it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """The worksheet to read, where a workbook has several."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError('name a text encoding, such as "utf-8" or "cp1252"') from None
        return encoding

    def locate(self, path: str) -> str:
        """Where a path is on disk. Override it for paths with a scheme of their own."""
        return path

    def sheets(self, path: str | pd.DataFrame | None = None) -> Iterator[Sheet]:
        """Each table at `path`, which by default is the source's own."""
        path = self.path if path is None else path
        spelling = Spelling(
            self.date_order, self.decimal, self.separator, self.encoding, self.sheet
        )
        if isinstance(path, str):
            return open_sheets(self.locate(path), spelling)
        return iter([FrameSheet("The DataFrame", "series", spelling, path)])

    def read(
        self,
        roles: Mapping[str, Column],
        path: str | pd.DataFrame | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Table:
        """The rows of every table at `path`. The source's `columns` apply to its own path only."""
        if columns is None and path is None:
            columns = self.columns
        return stack([sheet.table(roles, columns) for sheet in self.sheets(path)])
