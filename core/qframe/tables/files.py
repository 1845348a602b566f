"""From a file, a glob or a folder to sheets."""

import glob
import gzip
import io
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, cast

import pyarrow as pa

from qframe.errors import DataError, listing, suggest
from qframe.tables.cells import Spelling, as_text
from qframe.tables.dates import is_date
from qframe.tables.delimited import DelimitedSheet, Opener
from qframe.tables.frames import ParquetSheet
from qframe.tables.sheet import TOP_ROWS, CellSheet, Sheet

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TABLES = (".csv", ".tsv", ".txt", ".gz", ".zip", *_WORKBOOKS, *_PARQUET)


def open_sheets(path: str, spelling: Spelling) -> Iterator[Sheet]:
    """Every table at a path, in name order."""
    for file in _files(path):
        try:
            yield from _sheets(str(file), file, partial(_open, file), spelling)
        except (OSError, zipfile.BadZipFile, pa.ArrowException) as error:
            raise DataError(f"{file} cannot be read: {error}") from None


def _files(path: str) -> list[Path]:
    place = Path(path).expanduser()
    if place.is_dir():
        files = [file for file in place.iterdir() if file.is_file() and _is_table(file)]
        if not files:
            raise DataError(f"The folder {place} has no file that ends in {listing(_TABLES)}.")
        return sorted(files)
    if place.exists():
        return [place]
    # The part of the path that exists is literal, whatever characters it has.
    root = next(parent for parent in place.parents if parent.exists())
    names = glob.glob(str(place.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    if files := [root / name for name in sorted(names) if (root / name).is_file()]:
        return files
    nearby = [file.name for file in root.glob("*") if file.is_dir() or _is_table(file)]
    hint = f" {suggest(place.relative_to(root).parts[0], nearby)}" if nearby else ""
    raise DataError(f"There is no file {place}.{hint}")


def _is_table(file: PurePath) -> bool:
    name = file.name.lower()
    return name.endswith(_TABLES) and not name.startswith((".", "~$", "readme", "license"))


def _sheets(name: str, file: PurePath, opener: Opener, spelling: Spelling) -> Iterator[Sheet]:
    suffix = file.suffix.lower()
    stem = file.stem if suffix in _TABLES else file.name
    if suffix == ".gz":
        yield from _sheets(name, PurePath(stem), partial(_gunzip, opener), spelling)
    elif suffix == ".zip":
        archive = zipfile.ZipFile(io.BytesIO(_bytes(opener)))
        members = [member for member in sorted(archive.namelist()) if _is_table(PurePath(member))]
        if not members:
            raise DataError(f"{name} holds no file that ends in {listing(_TABLES)}.")
        for member in members:
            inside = partial(archive.open, member)
            yield from _sheets(f"{name}/{member}", PurePath(member), inside, spelling)
    elif suffix in _WORKBOOKS:
        yield CellSheet(name, stem, spelling, _worksheet(name, opener, spelling.sheet))
    elif suffix in _PARQUET:
        from pyarrow.parquet import ParquetFile

        parquet = ParquetFile(file if isinstance(file, Path) else io.BytesIO(_bytes(opener)))
        yield ParquetSheet(name, stem, spelling, _first_row(parquet), parquet)
    else:
        yield DelimitedSheet.open(name, stem, spelling, opener)


def _first_row(parquet: Any) -> Any:
    empty = parquet.schema_arrow.empty_table()
    return next(parquet.iter_batches(1), empty).to_pandas()


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


def _bytes(opener: Opener) -> bytes:
    with opener() as stream:
        return stream.read()


def _gunzip(opener: Opener) -> IO[bytes]:
    stream = gzip.GzipFile(fileobj=(packed := opener()))
    stream.myfileobj = cast(io.FileIO, packed)  # So that closing one closes the other.
    return cast(IO[bytes], stream)


def _has_dates(rows: Sequence[Sequence[object]]) -> bool:
    """Tells a sheet of data from one of remarks, which has one date at most."""
    return sum(is_date(as_text(cell)) for row in rows for cell in row[:20]) > 1


def _worksheet(name: str, opener: Opener, chosen: str | None) -> list[list[object]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_bytes(opener)))
        if chosen and chosen not in book.sheet_names:
            raise DataError(f"{name} has no sheet {chosen!r}. {suggest(chosen, book.sheet_names)}")
        titles = [chosen] if chosen else book.sheet_names
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
    except CalamineError as error:
        raise DataError(f"{name} cannot be read as a workbook: {error}.") from None
    used = [sheet for sheet in sheets if sheet.height]
    if len(used) > 1:
        used = [sheet for sheet in used if _has_dates(sheet.to_python(nrows=TOP_ROWS))] or used
    if len(used) > 1:
        found = listing(repr(sheet.name) for sheet in used)
        raise DataError(f'{name} has several sheets: {found}. Choose one with sheet = "NAME".')
    if not used:
        return []
    left = used[0].start[1] if used[0].start else 0
    return [list(row[left:]) for row in used[0].to_python(skip_empty_area=False)]
