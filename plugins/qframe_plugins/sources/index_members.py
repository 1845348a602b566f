"""Index membership as spells, and the link from their identifiers to those of the prices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

import qframe
from qframe.tables import Date, Sheet, Table, TablePath, Text, header_key, merge_notes, stack
from qframe_plugins.sources._bundled import BundledSource
from qframe_plugins.sources._permno import tidy_permnos

_STARTS = ("start", "MbrStartDt", "start_date", "from", "date_added", "linkdt", "namedt", "sdate")
_ENDS = (
    *("ending", "MbrEndDt", "end_date", "thru", "to", "date_removed"),
    *("linkenddt", "nameendt", "nameenddt", "edate"),
)
_OPEN = r"\.?[BE]|present|current"
_ROLES = {
    "asset": Text("permno", "ticker", "symbol", "dscode", "code", "isin", "gvkey"),
    "start": Date(*_STARTS, blanks=True, missing=_OPEN),
    "end": Date(*_ENDS, blanks=True, missing=_OPEN),
    "index_number": Text("INDNO", required=False),
}
_NO_MATCH = "#N/A.*"
_LINK_ROLES = {
    "asset": Text(required=False, missing=_NO_MATCH),
    "start": Date(*_STARTS, required=False, blanks=True, missing=_OPEN),
    "end": Date(*_ENDS, required=False, blanks=True, missing=_OPEN),
}
_ALWAYS = {"start": pd.Timestamp("1700-01-01"), "end": pd.Timestamp("2250-01-01")}
_DAY = pd.Timedelta(days=1)


class IndexMembers(BundledSource):
    """Spells in an index, for `[data.members]`: CRSP's DSP500LIST, or ticker, start and end.

    Both ends are inclusive, a blank is an open end, and a company can have several spells. With a
    `link` table the members take the identifiers of the prices. A member that it does not cover
    keeps its own, and the report counts it as part of the index that has no prices.
    """

    name = "index_members"

    link: TablePath | None = None
    """A table from the members' identifier, under the same header as in `path`, to that of the
    prices. It may have start and end dates."""
    link_columns: dict[str, str] = Field(default_factory=dict)
    """The link table's headers, by role: `member`, `asset` (as in the prices), `start`, `end`."""
    carry_forward: bool = True
    """In a file with no blank end, those that share its last date are the current members, and
    stay in the index after it. If false, the index is empty from then on."""

    def load(self) -> qframe.Membership:
        table = self.read(_ROLES)
        if "index_number" in table:
            index = table.text("index_number")
            other = index.codes != index.codes[0]
            table.refuse(other, "index_number", "is a second index. Keep the rows of one.")
        table.refuse(table.text("asset").codes < 0, "asset", "names no member. Fill it in.")
        undated = np.isnat(table.dates("start")) & np.isnat(table.dates("end"))
        table.refuse(undated, "asset", "has neither a start nor an end. Give one, or remove it.")
        tidy_permnos(table, "asset")
        spells, current = self._spells(table)
        notes = [*table.notes, current]
        if self.link is not None:
            spells, unlinked = _linked(spells, self._links(table.origins[0].headers["asset"]))
            notes.append(unlinked)
        for edge, always in _ALWAYS.items():
            spells[edge] = spells[edge].mask(spells[edge] == always).astype("datetime64[s]")
        return qframe.Membership(spells=spells[["asset", *_ALWAYS]], notes=merge_notes(notes))

    def _spells(self, table: Table) -> tuple[pd.DataFrame, qframe.Note]:
        """The table's distinct rows, with far-off dates for open ends."""
        frame = table.frame()
        for edge, always in _ALWAYS.items():
            frame[edge] = frame[edge].fillna(always) if edge in table else always
        table.refuse((frame["end"] < frame["start"]).to_numpy(), "end", "is before the start.")
        frame = frame.drop_duplicates(ignore_index=True)
        last = frame["end"].max()
        current = (frame["end"] == last) & (last < _ALWAYS["end"]) & self.carry_forward
        current &= current.sum() > 1
        frame["end"] = frame["end"].mask(current, _ALWAYS["end"])
        what = f"Members on the file's last date, {last:%Y-%m-%d}, kept in the index after it"
        return frame, qframe.Note(what, int(current.sum()))

    def _links(self, identifier: str) -> pd.DataFrame:
        if isinstance(self.link, str) and self.simulated != self.link.startswith("sample:"):
            raise qframe.StrategyError(
                f"`link` is {self.link!r}: of it and `path`, one is simulated and one is real."
            )
        table = stack([self._link_table(sheet, identifier) for sheet in self.sheets(self.link)])
        table = table.take((table.text("member").codes >= 0) & (table.text("asset").codes >= 0))
        if not len(table):
            raise qframe.DataError(f"{table.origins[0].name} has no row with both identifiers.")
        return self._spells(table)[0].assign(file=table.origins[0].name)

    def _link_table(self, sheet: Sheet, identifier: str) -> Table:
        roles = {"member": Text(identifier, missing=_NO_MATCH), **_LINK_ROLES}
        header = sheet.find(roles, self.link_columns)
        taken = {column.at for column in header.roles.values()}
        others = {at: cell for at, cell in enumerate(header.cells) if header_key(cell)}
        others = {at: cell for at, cell in others.items() if at not in taken}
        if header.absent or ("asset" not in header.roles and len(others) != 1):
            raise qframe.DataError(
                f"{sheet.name} has the columns {qframe.listing(filter(None, header.cells))}. Say "
                "which holds the members' identifier and which that of the prices: "
                'link_columns = { member = "HEADER", asset = "HEADER" }.'
            )
        found = {"asset": roles["asset"].placed(next(iter(others), 0))} | header.roles
        table = sheet.read(found, header.row + 1)
        for role in "member", "asset":
            tidy_permnos(table, role)
        return table


def _linked(spells: pd.DataFrame, links: pd.DataFrame) -> tuple[pd.DataFrame, qframe.Note]:
    by_member: dict[str, list[Any]] = {}
    for link in links.sort_values("start").itertuples():
        by_member.setdefault(str(link.member).casefold(), []).append(link)
    pieces = [
        (asset or member, start, end, asset is None)
        for member, *spell in zip(spells["asset"], spells["start"], spells["end"], strict=True)
        for asset, start, end in _pieces(by_member.get(member.casefold(), []), *spell)
    ]
    linked = pd.DataFrame(pieces, columns=["asset", "start", "end", "unlinked"])
    if linked["unlinked"].all():
        raise qframe.DataError(
            f"{links['file'].iloc[0]} links none of the members. They are "
            f"{qframe.listing(spells['asset'].unique(), 3)}; it has "
            f"{qframe.listing(links['member'].unique(), 3)}."
        )
    names = linked["asset"][linked["unlinked"]].unique()
    return linked, qframe.Note(
        "Members with no link for some or all of their time", len(names), (*names[:5],)
    )


def _pieces(
    links: list[Any], start: pd.Timestamp, end: pd.Timestamp
) -> Iterator[tuple[str | None, pd.Timestamp, pd.Timestamp]]:
    """A spell cut where its link changes. None stands for no link."""
    previous, rest = None, start
    for link in (link for link in links if link.start <= end and link.end >= start):
        if previous and link.start < rest and link.asset != previous.asset:
            raise qframe.DataError(
                f"{link.file} links {link.member} to both {previous.asset} and {link.asset} at one "
                "time. Keep one, or give them `start` and `end` dates that do not overlap."
            )
        if link.start > rest:
            yield None, rest, link.start - _DAY
        if rest <= min(link.end, end):
            yield link.asset, max(link.start, rest), min(link.end, end)
            previous, rest = link, min(link.end, end) + _DAY
    if rest <= end:
        yield None, rest, end


@qframe.hookimpl
def register_data_sources() -> list[type[qframe.DataSource]]:
    return [IndexMembers]
