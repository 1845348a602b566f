"""Typed columns that remember where each row came from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from pandas.api.types import union_categoricals

from qframe.arrays import Array, Bools, Dates, Floats, Ints
from qframe.data import Note, check_panel_size
from qframe.errors import DataError
from qframe.tables.cells import header_key

_TYPICAL_RETURN_LIMIT = 0.25


@dataclass(frozen=True)
class Origin:
    """A file whose rows are numbered from `offset` in a table's `rows`."""

    name: str
    headers: dict[str, str]
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Panel:
    """Where each row of a long table belongs in an array of dates x assets."""

    dates: Dates
    assets: tuple[str, ...]
    cell: Ints
    """For each row of the table, its position in the flattened array."""
    notes: tuple[Note, ...]
    """The table's notes, with the count of repeated rows."""

    def spread(self, values: Array, dtype: DTypeLike = np.float64) -> Floats:
        """One value a row, as dates x assets with NaN where there is no row."""
        flat = np.full(len(self.dates) * len(self.assets), np.nan, dtype)
        flat[self.cell] = values
        return flat.reshape(len(self.dates), len(self.assets))


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that a source asked for, by role."""

    columns: dict[str, Any]
    """A float array for numbers; a `pandas.Categorical` for text and for dates."""
    rows: Ints
    origins: tuple[Origin, ...]
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def numbers(self, role: str) -> Floats:
        """A `Number` column. It may be changed in place."""
        return np.asarray(self.columns[role])

    def pop(self, role: str) -> Floats:
        """A `Number` column, which the table then forgets so that its memory can be freed."""
        return np.asarray(self.columns.pop(role))

    def text(self, role: str) -> "pd.Categorical[str]":
        """A `Text` column, NaN where it is blank."""
        column: pd.Categorical[str] = self.columns[role]
        return column

    def dates(self, role: str) -> Dates:
        """A `Date` column as whole days, NaT where it is blank. `frame` keeps the times."""
        column = self.columns[role]
        days = np.append(column.categories.to_numpy("datetime64[D]"), np.datetime64("NaT"))
        return np.asarray(days[column.codes])

    def frame(self) -> pd.DataFrame:
        """Every column, as floats, strings and timestamps."""
        plain = {
            role: column.categories.array.take(column.codes, allow_fill=True)
            if isinstance(column, pd.Categorical)
            else column
            for role, column in self.columns.items()
        }
        return pd.DataFrame(plain, copy=False)

    def take(self, rows: Bools | Ints) -> Self:
        """Some of the rows."""
        columns = {role: column[rows] for role, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])

    def with_text(self, role: str, text: str) -> Self:
        """The table with one more column, which holds the same text in every row."""
        column = pd.Categorical.from_codes(np.zeros(len(self), np.int8), pd.Index([text]))
        return replace(self, columns={**self.columns, role: column})

    def lengthen(self, assets: Mapping[str, Mapping[str, str]], date: str = "date") -> Self:
        """A wide table as a long one, with a row for each date and asset that has a number.

        `assets` gives each asset's columns by their new roles: `{"ACME": {"close": "column 1"}}`.
        """
        check_panel_size(len(self), len(assets))
        kept = [
            np.flatnonzero(np.any([~np.isnan(self.columns[c]) for c in own.values()], axis=0))
            for own in assets.values()
        ]
        codes = np.repeat(np.arange(len(assets), dtype=np.int32), [len(rows) for rows in kept])
        rows = np.concatenate(kept, dtype=np.int32)
        columns: dict[str, Any] = {
            date: self.columns[date][rows],
            "asset": pd.Categorical.from_codes(codes, pd.Index(list(assets))),
        }
        for role in dict.fromkeys(role for own in assets.values() for role in own):
            parts = [
                self.columns[own[role]][mine] if role in own else np.full(len(mine), np.nan)
                for own, mine in zip(assets.values(), kept, strict=True)
            ]
            columns[role] = np.concatenate(parts)
        empty = tuple(name for name, mine in zip(assets, kept, strict=True) if not len(mine))
        notes = merge_notes([*self.notes, Note("Assets with no values", len(empty), empty)])
        return replace(self, columns=columns, rows=self.rows[rows], notes=notes)

    def where(self, row: int, role: str | None = None) -> str:
        """The file, row and column of a cell, for a message."""
        origin = next(o for o in reversed(self.origins) if o.offset <= self.rows[row])
        column = f", column {origin.headers.get(role, role)!r}" if role else ""
        return f"{origin.name}, row {self.rows[row] - origin.offset + 1}{column}"

    def refuse(self, rows: Bools, role: str, problem: str) -> None:
        """Raise for the first of the marked rows, if any: "FILE, row, column: VALUE `problem`"."""
        if rows.any():
            row = int(rows.argmax())
            raise DataError(f"{self.where(row, role)}: {self._show(row, role)} {problem}")

    def refuse_percent(self, role: str, remedy: str) -> None:
        """Refuse a column of returns whose typical size shows that it is in percent."""
        sizes = np.abs(self.numbers(role)[:: len(self) // 100_000 + 1])
        sizes = sizes[sizes > 0]
        if len(sizes) >= 5 and (typical := np.median(sizes)) > _TYPICAL_RETURN_LIMIT:
            raise DataError(
                f"{self.origins[0].name}, column {self.origins[0].headers.get(role, role)!r}: the "
                f"typical return is {typical:.3g}, so these are in percent. {remedy}"
            )

    def distinct(self, *keys: str) -> Self:
        """One row for each value of the `keys`. Exact repeats are counted; conflicts refused."""
        groups = np.zeros(len(self), np.int64)
        for key in keys:
            column = self.columns[key]
            codes = column.codes if isinstance(column, pd.Categorical) else pd.factorize(column)[0]
            groups = pd.factorize(groups * (int(codes.max(initial=0)) + 2) + codes)[0]
        repeats = self._repeats(groups, len(self), keys)
        table = self.take(np.delete(np.arange(len(self)), repeats)) if len(repeats) else self
        return replace(table, notes=self._notes_with(repeats, keys))

    def panel(self, date: str = "date", asset: str = "asset") -> Panel:
        """Lay the rows out by date and asset. Exact repeats are counted; conflicts refused."""
        for role in (date, asset):
            self.refuse(self.columns[role].codes < 0, role, "is not allowed here. Fill it in.")
        (dates, row), (assets, place) = (
            _in_order(self.columns[date]),
            _in_order(self.columns[asset]),
        )
        check_panel_size(len(dates), len(assets))
        row *= len(assets)
        row += place
        repeats = self._repeats(row, len(dates) * len(assets), (asset, date))
        self.refuse_lookalikes(asset, date)
        days = dates.to_numpy("datetime64[D]")
        return Panel(days, tuple(assets), row, self._notes_with(repeats, (asset, date)))

    def refuse_lookalikes(self, asset: str = "asset", date: str = "date") -> None:
        """Refuse `ACME` beside `acme` or `ACME.`, unless a shared date shows them to be two."""
        names, days = self.columns[asset], self.columns[date].codes
        seen: dict[str, int] = {}
        for code, name in enumerate(names.categories.tolist()):
            if not name.replace("\xa0", " ").isprintable():
                self.refuse(names.codes == code, asset, "has a control character. Remove it.")
            other = seen.setdefault(header_key(name) + "." * ("." in name[:-1]), code)
            if other != code:
                ours, theirs = names.codes == code, names.codes == other
                if theirs.any() and not np.isin(days[ours], days[theirs]).any():
                    twin = f"{names.categories[other]!r} ({self.where(int(theirs.argmax()))})"
                    self.refuse(ours, asset, f"looks like {twin}. Spell each name one way.")

    def _repeats(self, group: Ints, groups: int, keys: Sequence[str]) -> Ints:
        """The rows that repeat an earlier one of their group."""
        seen = np.zeros(groups, bool)
        seen[group] = True
        if np.count_nonzero(seen) == len(self):
            return np.zeros(0, np.int64)
        rows = np.arange(len(self), dtype=np.int32)
        first = np.zeros(groups, np.int32)
        first[group[::-1]] = rows[::-1]
        repeats = np.flatnonzero(first[group] != rows)
        originals = first[group[repeats]]
        for role, column in self.columns.items():
            values = getattr(column, "codes", column)
            ours, theirs = values[repeats], values[originals]
            for at in np.flatnonzero((ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))):
                self._conflict(int(repeats[at]), int(originals[at]), role, keys)
        return repeats

    def _conflict(self, row: int, other: int, role: str, keys: Sequence[str]) -> NoReturn:
        raise DataError(
            f"{self.where(row, role)}: conflicting duplicate rows for "
            f"{', '.join(self._show(row, key) for key in keys)}. This one has "
            f"{self._show(row, role)} and {self.where(other)} has {self._show(other, role)}. "
            "Keep one of them."
        )

    def _notes_with(self, repeats: Ints, keys: Sequence[str]) -> tuple[Note, ...]:
        examples = tuple(", ".join(self._show(row, key) for key in keys) for row in repeats[:3])
        return merge_notes([*self.notes, Note("Duplicate rows dropped", len(repeats), examples)])

    def _show(self, row: int, role: str) -> str:
        value = self.columns[role][row]
        if pd.isna(value):
            return "a blank"
        return repr(value) if isinstance(value, str) else str(value).removesuffix(" 00:00:00")


def stack(tables: Sequence[Table]) -> Table:
    """Tables end to end. A role that some of them lack is blank in their rows."""
    if len(tables) == 1:
        return tables[0]
    columns = {}
    for role, like in {r: column for t in tables for r, column in t.columns.items()}.items():
        parts = [t.columns[role] if role in t else _blank(like, len(t)) for t in tables]
        join: Any = union_categoricals if isinstance(like, pd.Categorical) else np.concatenate
        columns[role] = join(parts)
    rows, origins, offset = [], [], 0
    for table in tables:
        rows.append(table.rows + offset)
        origins += [replace(origin, offset=origin.offset + offset) for origin in table.origins]
        offset = int(rows[-1].max(initial=origins[-1].offset)) + 1
    notes = merge_notes(note for table in tables for note in table.notes)
    return Table(columns, np.concatenate(rows), tuple(origins), notes)


def merge_notes(notes: Iterable[Note]) -> tuple[Note, ...]:
    """One note for each subject, leaving out those that count nothing."""
    merged: dict[str, Note] = {}
    for note in notes:
        old = merged.get(note.what, Note(note.what, 0))
        examples = tuple(dict.fromkeys(old.examples + note.examples))[:5]
        merged[note.what] = Note(note.what, old.count + note.count, examples)
    return tuple(note for note in merged.values() if note.count)


def _blank(like: Any, rows: int) -> Any:
    if isinstance(like, pd.Categorical):
        return pd.Categorical.from_codes(np.full(rows, -1, np.int8), like.categories[:0])
    return np.full(rows, np.nan)


def _in_order(column: Any) -> tuple[Any, Ints]:
    """The values in use, sorted, and each row's position among them."""
    used = np.zeros(len(column.categories), bool)
    used[column.codes] = True
    values = column.categories[used].sort_values()
    return values, values.get_indexer(column.categories).astype(np.int32)[column.codes]
