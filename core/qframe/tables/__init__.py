"""The one way in for tables: CSV, gzip, zip, Excel, Parquet and DataFrames.

A source subclasses `FileSource` and names the columns it needs by role:

    ROLES = {
        "date": Date("date", "timestamp"),
        "asset": Text("ticker", "symbol"),
        "close": Number("close", "last", missing="[A-E]"),
        "volume": Number("volume", required=False),
    }

    table = self.read(ROLES)  # every file of `path`, stacked; `columns` is applied
    panel = table.panel("date", "asset")  # refuses rows that conflict
    close = panel.spread(table.pop("close"))  # dates x assets; `pop` frees the column
    return Quotes(dates=panel.dates, assets=panel.assets, close=close, notes=panel.notes)

A `Table` also has `numbers`, `text`, `dates`, `frame`, `distinct`, `take`, `lengthen`, `refuse`,
`refuse_percent`, `notes` and `role in table`. `self.read(roles, other_path, columns)` reads a
second file by the same rules.

For several header rows, or columns that are not known in advance, look at the cells and then
read by position. Rows and columns count from 0:

    for sheet in self.sheets():  # one for each file, archive member or DataFrame
        names = sheet.top[1]  # the first rows as text; MultiIndex columns are header rows
        roles = {name: Number(at=i) for i, name in enumerate(names) if i}
        table = sheet.read({"date": Date(at=0), **roles}, start=3)

A `Sheet` also has `find` (the header row and positions of some roles), `grid` (every cell as text)
and `with_rows` (a sheet of rearranged cells). `stack` joins tables, `header_key` is how headers
are compared, and `is_date`, `is_number` and `is_missing` tell what one cell looks like.
"""

from qframe.tables.cells import header_key, is_missing
from qframe.tables.columns import Column, Date, Header, Number, Text
from qframe.tables.dates import is_date
from qframe.tables.numbers import is_number
from qframe.tables.sheet import Sheet
from qframe.tables.source import FileSource, TablePath
from qframe.tables.table import Panel, Table, merge_notes, stack

__all__ = [
    "Column",
    "Date",
    "FileSource",
    "Header",
    "Number",
    "Panel",
    "Sheet",
    "Table",
    "TablePath",
    "Text",
    "header_key",
    "is_date",
    "is_missing",
    "is_number",
    "merge_notes",
    "stack",
]
