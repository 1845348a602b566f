"""CSV and its relatives, streamed block by block."""

import csv
import io
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO, Self
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.csv

from qframe.errors import DataError
from qframe.tables.cells import Batch, Fault, Spelling, clean, quote
from qframe.tables.sheet import TOP_ROWS, Sheet, columns_of

Opener = Callable[[], IO[bytes]]

_HEAD_BYTES = 2**20
_BLOCK_CHARACTERS = 2**21
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_SEPARATORS = "\t;|,"


@dataclass(frozen=True, eq=False)
class DelimitedSheet(Sheet):
    """Arrow parses each block of lines. A block with uneven rows goes to `csv` instead."""

    opener: Opener

    @classmethod
    def open(cls, name: str, stem: str, spelling: Spelling, opener: Opener) -> Self:
        """Settle the encoding and the separator, where the user has not."""
        with _explained(name), opener() as stream:
            encoding = spelling.encoding or _encoding(name, stream.read(_HEAD_BYTES))
        sheet = cls(name, stem, replace(spelling, encoding=encoding), opener)
        with sheet._text() as text:
            lines = list(islice(text, TOP_ROWS))
            separator = spelling.separator or _separator(lines)
        if lines and "\0" in lines[0]:
            raise _unknown_encoding(name)
        return replace(sheet, spelling=replace(sheet.spelling, separator=separator))

    def rows(self) -> Iterator[list[str]]:
        with self._text() as text:
            for row in self._split(text):
                joined = "".join(row)
                plain = joined.isascii() and '"' not in joined and "\0" not in joined
                yield list(map(str.strip if plain else clean, row))

    def batches(self, places: Sequence[int], start: int, stop: int | None) -> Iterator[Batch]:
        with self._text() as text:
            above = list(islice(self._split(text), start))
            header = next((row for row in reversed(above) if any(row)), [])
            named = [at for at, cell in enumerate(header) if cell.strip()]
            least = max([*places, *named]) + 1
            most = max([least, *map(len, above)]) if above else 2**31
            if stop is not None:
                rows = list(islice(self._split(text), max(stop - start, 0)))
                yield self._uneven(rows, places, least, most)
                return
            # A wide file needs longer blocks, or the cost of each column would dominate.
            for block in _blocks(text, min(max(_BLOCK_CHARACTERS, 2**14 * len(places)), 2**26)):
                yield self._even(block, places, least, most) or self._uneven(
                    list(self._split(io.StringIO(block))), places, least, most
                )

    def _even(self, block: str, places: Sequence[int], least: int, most: int) -> Batch | None:
        width = len(next(self._split(io.StringIO(block[: block.find("\n") + 1])), []))
        if width < least:
            return None
        wanted = [str(at) for at in sorted({*places, *range(most, width)})]
        data = block.encode(errors="surrogateescape")
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=[str(at) for at in range(width)],
                    use_threads=False,
                    block_size=len(data) + 1,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.spelling.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if '"' in block and len(table) <= block.count("\n", 0, -1):
            return None
        if any(table[str(at)].null_count < len(table) for at in range(most, width)):
            return None
        return Batch([table[str(at)].combine_chunks() for at in places])

    def _uneven(self, rows: list[list[str]], places: Sequence[int], least: int, most: int) -> Batch:
        faults = []
        separator = self.spelling.separator or ","
        for index, row in enumerate(rows):
            if any("\n" in cell and cell.count(separator) >= max(least - 1, 1) for cell in row):
                raise DataError(
                    f"{self.name}: a quote is not closed in the row that begins "
                    f"{quote(separator.join(row))}, so it swallows the next rows. Close it."
                )
            if any(map(clean, row if len(row) < least else row[most:])):
                problem = (
                    f"the row has {len(row)} cells and the header has {least}. Look for a cut-off "
                    "line, or a separator inside a value that is not in quotes."
                )
                faults.append(Fault(index, problem))
        return Batch(columns_of(rows, places), tuple(faults))

    def _split(self, lines: IO[str]) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self.spelling.separator or ",", skipinitialspace=True)

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        # Bytes that do not decode matter only in the columns that are read.
        with _explained(self.name), self.opener() as stream:
            yield io.TextIOWrapper(stream, self.spelling.encoding, "surrogateescape")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _unknown_encoding(name) from None
    except csv.Error as error:
        raise DataError(f"{name} is not a CSV file, or has an unclosed quote: {error}.") from None
    except (OSError, EOFError, zlib.error, BadZipFile, RuntimeError) as error:
        # zipfile raises RuntimeError for a password, or a compression that it lacks.
        raise DataError(f"{name} cannot be read: {error}.") from None


def _unknown_encoding(name: str) -> DataError:
    return DataError(
        f"{name} is not text in the expected encoding. Save it as UTF-8, or name its encoding, "
        'such as encoding = "cp1252" or encoding = "gb18030".'
    )


def _encoding(name: str, head: bytes) -> str:
    from charset_normalizer import from_bytes

    if len(head) == _HEAD_BYTES:
        head = head.rstrip(bytes(range(128, 256)))  # The last character may have been cut.
    # The library's own ranking can put Windows-1252 above valid UTF-8.
    matches = from_bytes(head, threshold=math.inf, cp_isolation=_ENCODINGS, enable_fallback=False)
    if not matches:
        raise _unknown_encoding(name)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _separator(lines: Sequence[str]) -> str:
    """The one that splits most lines evenly. A comma comes last, as it may be a decimal mark."""

    def even_lines(separator: str) -> int:
        if not any(separator in line for line in lines):
            return 0
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator))
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {separator: even_lines(separator) for separator in _SEPARATORS}
    enough = max(0.75 * max(counts.values()), 1)
    return next((separator for separator in counts if counts[separator] >= enough), ",")


def _blocks(text: IO[str], size: int) -> Iterator[str]:
    """Whole lines, not ending inside a quoted cell."""
    while block := text.read(size) + text.readline():
        if '"' in block and block.count('"') % 2:
            for line in islice(text, 1000):
                block += line
                if line.count('"') % 2:
                    break
        yield block
