"""CRSP's daily and monthly stock files, in the legacy (SIZ) and current (CIZ) layouts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

import qframe
from qframe.tables import (
    Date,
    Number,
    Panel,
    Sheet,
    Table,
    Text,
    header_key,
    is_missing,
    merge_notes,
    stack,
)
from qframe_plugins.sources._bundled import BundledSource
from qframe_plugins.sources._permno import tidy_permnos

_LETTER = r"\.?[A-Z]"
_CODES = (-44, -55, -66, -77, -88, -99)
"""With the letters, CRSP's reasons for having no return."""
_STILL_LISTED = {"written": r"\.?A|-88(\D0*)?", "delisting_flag": "N"}
_PERFORMANCE = (500, *range(520, 585))
_PRICES = ("close", "open", "high", "low")
_DELISTING = ("delisting_code", "delisting_return", "delisting_flag", "delisting_action", "written")


def _optional(*headers: str) -> Number:
    return Number(*headers, required=False, missing=_LETTER)


_ROLES = {
    "asset": Text("PERMNO"),
    "date": Date("date", "DlyCalDt", "MthCalDt", "caldt", "YYYYMMDD"),
    "return": Number("RET", "DlyRet", "MthRet", missing=_LETTER),
    "close": _optional("PRC", "DlyPrc", "MthPrc", "DlyClose"),
    "open": _optional("OPENPRC", "DlyOpen"),
    "high": _optional("ASKHI", "DlyHigh"),
    "low": _optional("BIDLO", "DlyLow"),
    "volume": _optional("VOL", "DlyVol", "MthVol"),
    "shares": _optional("SHROUT"),
    "price_factor": _optional("CFACPR", "DlyCumFacPr", "MthCumFacPr"),
    "capitalisation": _optional("DlyCap", "MthCap"),
    "delisting_code": _optional("DLSTCD"),
    "delisting_return": _optional("DLRET"),
    "delisting_flag": Text("DlyDelFlg", "MthDelFlg", required=False),
    "delisting_action": Text("DelActionType", required=False),
}


class Crsp(BundledSource):
    """CRSP's stock file, daily or monthly, legacy or CIZ, for `[data.prices]`. Assets are PERMNOs.

    Needs PERMNO, the date and the total return (RET, DlyRet or MthRet) as a fraction. Also takes
    prices, volume (returned in shares) and capitalisation (in dollars). CRSP's letters and codes
    below -1 are missing values, and a negative price is a bid-ask midpoint.

    A delisting return counts once. In the legacy layout it is DLRET, compounded with that row's
    RET. In CIZ it is the return of the row that DlyDelFlg marks, and DelRet is ignored.
    """

    name = "crsp"

    missing_delisting_return: Annotated[float, Field(ge=-1, le=0)] = -0.3
    """The return of a stock dropped for poor performance (DLSTCD 500 or 520 to 584, or
    DelActionType GDR) where CRSP gives none. Other delistings with no return get 0."""

    def load(self) -> qframe.Quotes:
        tables, endings, legacy = zip(*map(self._read, self.sheets()), strict=True)
        table, ended = stack(tables), stack(endings).distinct("asset")
        del tables
        panel = table.panel()
        columns = {
            role: table.pop(role) for role in _ROLES.keys() - {"asset", "date"} if role in table
        }
        del table
        if "volume" in columns and qframe.Calendar(panel.dates).per_year == 12 and any(legacy):
            if not all(legacy):
                raise qframe.DataError("The monthly files mix the legacy and CIZ layouts. Use one.")
            columns["volume"] *= 100
        returns = panel.spread(columns.pop("return"))
        # CRSP holds these in single precision, and a panel of every listing is large.
        fields: dict[str, Any] = {r: panel.spread(columns.pop(r), np.float32) for r in [*columns]}
        factor = fields.pop("price_factor", None)
        delistings, notes = self._delistings(ended)
        if "close" in fields:
            notes.append(_bridge_gaps(panel, returns, fields["close"], factor))
        notes += _odd_ends(panel, returns, delistings)
        return qframe.Quotes(
            dates=panel.dates,
            assets=panel.assets,
            returns=returns,
            delistings=delistings,
            includes_dividends=True,
            notes=merge_notes([*panel.notes, *notes]),
            **fields,
        )

    def _read(self, sheet: Sheet) -> tuple[Table, Table, bool]:
        """The bars, the delisting records, and whether the layout is the legacy one."""
        header = sheet.find(_ROLES, self.columns).require(sheet.name)
        roles, named = dict(header.roles), header_key(header.cells[header.roles["return"].at or 0])
        legacy = not named.startswith(("dly", "mth")) and "delisting_flag" not in roles
        if not legacy:
            roles.pop("delisting_return", None)
            roles.pop("delisting_code", None)
        if "delisting_return" in roles:  # Its letters tell an active stock from an unknown return.
            roles["written"] = Text(at=roles["delisting_return"].at)
        table = sheet.read(roles, header.row + 1)
        tidy_permnos(table, "asset")
        notes = [_blank_codes(table, role) for role in ("return", "delisting_return")]
        table = replace(table, notes=merge_notes([*table.notes, *notes]))
        ended = _take_delistings(table, monthly=named.startswith("mth"))
        _to_units(table)
        return table, ended, legacy

    def _delistings(self, ended: Table) -> tuple[dict[str, qframe.Delisting], list[qframe.Note]]:
        rows = ended.frame().reindex(columns=["asset", "date", *_DELISTING])
        poor = rows["delisting_code"].isin(_PERFORMANCE) | (rows["delisting_action"] == "GDR")
        unknown = rows["delisting_return"].isna()
        loss = self.missing_delisting_return
        finals = rows["delisting_return"].fillna(poor * loss + 0)
        records = zip(rows["asset"], rows["date"].dt.date, finals, strict=True)
        imputed = f"Delistings for poor performance with no return, given {loss:.0%}"
        return {asset: qframe.Delisting(day, final) for asset, day, final in records}, [
            qframe.Note(what, int(chosen.sum()), tuple(rows["asset"][chosen][:5]))
            for what, chosen in (
                (imputed, unknown & poor),
                ("Other delistings with no return, given 0%", unknown & ~poor),
            )
        ]


def _blank_codes(table: Table, role: str) -> qframe.Note:
    values = table.numbers(role) if role in table else np.zeros(0)
    low = np.flatnonzero(values < -1)
    values[low[np.isin(values[low], _CODES)]] = np.nan
    if role == "return":
        table.refuse_percent(role, "CRSP's are fractions: export them again, or divide by 100.")
    values[low] = np.nan
    return qframe.Note("Returns below -1, which are codes for a missing value", len(low))


def _take_delistings(table: Table, monthly: bool) -> Table:
    """Move the delisting columns out of the table, and keep their rows that record one."""
    over = np.zeros(len(table), bool)
    for role in _STILL_LISTED.keys() & table.columns.keys():
        cells = table.text(role)
        over |= cells.isin([c for c in cells.categories if not is_missing(c, _STILL_LISTED[role])])
    if "delisting_code" in table:
        code = table.numbers("delisting_code")
        over = np.where(np.isnan(code), over, code >= 200)
    rows = table.take(np.flatnonzero(over))
    kept = {r: c for r, c in rows.columns.items() if r in ("asset", "date", *_DELISTING)}
    if "delisting_flag" in table and monthly:  # MthRet has the delisting return compounded in.
        kept["delisting_return"] = np.where(np.isnan(rows.numbers("return")), np.nan, 0)
    elif "delisting_flag" in table:
        kept["delisting_return"] = rows.numbers("return")
        for role in {"return", *_PRICES} & table.columns.keys():
            table.numbers(role)[over] = np.nan
    for role in _DELISTING:
        table.columns.pop(role, None)
    return replace(rows, columns=kept, notes=())


def _to_units(table: Table) -> None:
    """Positive prices, and capitalisation in dollars. Volume is -99 where it is unknown."""
    columns = table.columns
    for role in columns.keys() - {"asset", "date", "return"}:
        values = columns[role] = columns[role].astype(np.float32)
        if role in _PRICES:
            np.abs(values, out=values)
        values[values < 0 if role == "volume" else values <= 0] = np.nan
    shares = columns.pop("shares", None)
    if "capitalisation" not in table and shares is not None and "close" in table:
        columns["capitalisation"] = shares * columns["close"]
    if "capitalisation" in table:
        columns["capitalisation"] *= 1000


def _bridge_gaps(
    panel: Panel, returns: qframe.Floats, close: qframe.Floats, factor: qframe.Floats | None
) -> qframe.Note:
    """Give each price that lacks a return the move since the last one; a first price earns zero."""
    bridged = []
    for bar, asset in np.argwhere(np.isnan(returns) & ~np.isnan(close)):
        earlier = np.flatnonzero(~np.isnan(returns[:bar, asset]))
        returns[bar, asset] = 0
        if len(earlier):
            ends = [earlier[-1], bar]
            prices = close[ends, asset].astype(float)
            if factor is not None and np.isfinite(factor[ends, asset]).all():
                prices /= factor[ends, asset]
            returns[bar, asset] = np.nan_to_num(prices[1] / prices[0] - 1)
            bridged.append(f"{panel.assets[asset]} {panel.dates[bar]}")
    caveat = " (export CFACPR to allow for splits)" if factor is None else ""
    what = f"Returns missing after a gap, taken from prices{caveat}"
    return qframe.Note(what, len(bridged), tuple(bridged[:5]))


def _odd_ends(
    panel: Panel, returns: qframe.Floats, delistings: Mapping[str, qframe.Delisting]
) -> list[qframe.Note]:
    bars = np.zeros(len(panel.assets), int)
    for bar, row in enumerate(returns):
        bars[~np.isnan(row)] = bar
    last = dict(zip(panel.assets, panel.dates[bars].tolist(), strict=True))
    early = [a for a in last if a not in delistings and last[a] < panel.dates[-1]]
    late = [a for a, record in delistings.items() if last[a] > record.date]
    return [
        qframe.Note("Stocks that end early with no delisting record", len(early), (*early[:5],)),
        qframe.Note("Stocks with returns after their delisting, ignored", len(late), (*late[:5],)),
    ]


@qframe.hookimpl
def register_data_sources() -> list[type[qframe.DataSource]]:
    return [Crsp]
