"""Numbers as people spell them. Arrow reads the plain ones; only the rest reach Python."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qframe.arrays import Floats
from qframe.tables.cells import Fault, clean, is_missing, quote

_CURRENCIES = "$€£¥₹₩"
_OTHER = {".": ",", ",": "."}
_EXPONENT = r"(?:[eE][+-]?\d+)?"
_TIDY = str.maketrans({"\u2212": "-", "\u2019": "'"} | dict.fromkeys(_CURRENCIES))
_DIGITS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}"
    )
    for mark, other in _OTHER.items()
}
_PROOF = {
    mark: rf"^[^\w.,]*(?:[\d{other}' ]*[{mark}](?:\d{{1,2}}|\d{{4,}})"
    rf"|(?:0?|\d{{4,}}|\d+(?:[^\w{mark}]\d{{3}})+)[{mark}]\d{{3}}"
    rf"|\d+(?:[{other}]\d{{3}}){{2,}}){_EXPONENT}[^\w.,]*$"
    for mark, other in _OTHER.items()
}
"""Numbers that can only be read with this decimal mark."""


def is_number(cell: str) -> bool:
    """Whether a cell can be read as a number with one decimal mark or the other."""
    return any(_parse(cell, mark) is not None for mark in _OTHER)


def is_text(cells: Any) -> bool:
    """Whether an Arrow array holds strings."""
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def decimal_mark(columns: Sequence[Any]) -> str | None:
    """The decimal mark that some cell proves, if any does."""
    for rows in (64, None):
        for cells in filter(is_text, columns):
            for mark, proof in _PROOF.items():
                if pc.any(pc.match_substring_regex(cells[:rows], proof)).as_py():
                    return mark
    return None


def first_unsettled(cells: Any, marks: str) -> Fault | None:
    """The first number like 1,234, in which one of `marks` could be decimal or thousands."""
    if not is_text(cells):
        return None
    row = pc.index(pc.match_substring_regex(cells, rf"^\W*\d+[{marks}]\d{{3}}\W*$"), True).as_py()
    if row < 0:
        return None
    return Fault(
        row,
        f"no number in the file settles whether {quote(cells[row].as_py())} has a decimal mark or "
        'a thousands mark. Set decimal = "." or decimal = ",".',
    )


class NumberReader:
    """Collects one column of numbers, batch by batch."""

    def __init__(self, missing: str | None) -> None:
        self.markers: Counter[str] = Counter()
        self.faults: list[Fault] = []
        self._missing = missing
        self._first_percent: Fault | None = None
        self._percents = 0
        # Growing a bytearray moves no memory, where joining batches would double it.
        self._values = bytearray()

    def add(self, cells: Any, mark: str) -> None:
        """Read the next rows."""
        if is_text(cells):
            cells = self._without_markers(cells)
            try:
                values = _floats(cells) if mark == "." else None
            except pa.ArrowInvalid:
                values = None
            if values is None or np.isfinite(values).sum() + cells.null_count < len(cells):
                values = self._spelled(cells, mark)
        else:
            values = _floats(cells)
            for row in np.flatnonzero(np.isinf(values))[:1]:
                self.faults.append(self._fault(row, f"{values[row]} is not a finite number."))
        self._values += values.data

    def finish(self) -> Floats:
        """The whole column."""
        values = np.frombuffer(self._values, np.float64)
        if self._first_percent and np.count_nonzero(np.abs(values) > 0) > self._percents:
            self.faults.append(self._first_percent)
        return values

    def _without_markers(self, cells: Any) -> Any:
        """Blank the markers met in earlier batches, so that this one may be plain."""
        if not self.markers:
            return cells
        marked = pc.is_in(cells, pa.array(list(self.markers), cells.type))
        for entry in pc.value_counts(cells.filter(marked)).to_pylist():
            self.markers[entry["values"]] += entry["counts"]
        return pc.if_else(marked, None, cells)

    def _spelled(self, cells: Any, mark: str) -> Floats:
        bare = pc.utf8_trim(cells, f" {_CURRENCIES}")
        plain = pc.match_substring_regex(bare, rf"^-?\d{{1,30}}(?:[{mark}]\d+)?$")
        values = _floats(pc.replace_substring(pc.if_else(plain, bare, None), mark, ".")).copy()
        rows = pc.indices_nonzero(pc.invert(plain)).to_numpy()
        rest = cells.take(rows).dictionary_encode()
        codes = rest.indices.to_numpy()
        _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
        spellings = zip(rest.dictionary.to_pylist(), rows[firsts], counts.tolist(), strict=True)
        read = [self._read(cell, row, count, mark) for cell, row, count in spellings]
        values[rows] = np.array(read)[codes]
        return values

    def _read(self, cell: str, row: int, count: int, mark: str) -> float:
        text = clean(cell)
        value = _parse(text, mark)
        if value is not None:
            if value and "%" in text:
                self._percents += count
                problem = f"{quote(text)} is in percent, and other cells of the column are not."
                self._first_percent = self._first_percent or self._fault(row, problem)
            return value
        if is_missing(text, self._missing):
            self.markers[cell] += count
        elif text and len(self.faults) < 1000:
            remedy = "Correct the cell or leave it empty."
            if is_number(text):
                remedy = f"The file's decimal mark is {mark!r}; if not, set `decimal`."
            self.faults.append(self._fault(row, f"{quote(text)} is not a number. {remedy}"))
        return math.nan

    def _fault(self, row: Any, problem: str) -> Fault:
        return Fault(len(self._values) // 8 + int(row), problem)


def _floats(cells: Any) -> Floats:
    values: Floats = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values


def _parse(cell: str, mark: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).translate(_TIDY).strip()
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1].strip()}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    digits = text.removesuffix("%").rstrip()
    if not _DIGITS[mark].fullmatch(digits):
        return None
    value = float(re.sub(f"[{_OTHER[mark]}' ]", "", digits).replace(mark, "."))
    return (value if digits == text else value / 100) if math.isfinite(value) else None
