"""Total return indices from Datastream, or any table of dates by names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

import qframe
from qframe.tables import Date, Number, Table, merge_notes
from qframe_plugins.sources._bundled import BundledSource
from qframe_plugins.sources.datastream._header import Layout, Series, find_layout

_ERROR = r'\$\$"?ER.*|#ERROR'
_HOLIDAY_MOVERS = 0.005
_RECENT_ROWS = 20


class DatastreamRi(BundledSource):
    """Datastream's total return index (RI), with dates down and series across, for `[data.prices]`.

    Reads any of Datastream's header rows, or one plain row of names over adjusted prices. Assets
    are named by the Code row if there is one, else by their names. The return is RI / previous RI
    - 1. Failed series and other datatypes are left out.

    A daily row is a holiday, and is dropped, if at most 0.5% as many series moved in it as in the
    20 rows before (after Landis and Skouras). A date of death in a name delists the stock at its
    last value. The padding of other dead stocks is left to `[screen]`.
    """

    name = "datastream_ri"

    def load(self) -> qframe.Quotes:
        layouts = [find_layout(sheet, self.columns) for sheet in self.sheets()]
        dates, series, levels, notes = _joined(layouts)
        _refuse_returns(levels, layouts[0].sheet.name)
        assets = pd.Index([one.asset for one in series])
        open_ = _trading_rows(levels) if qframe.Calendar(dates).daily else np.ones(len(dates), bool)
        holidays = tuple(map(str, dates[~open_]))
        notes.append(qframe.Note("Holiday rows dropped", len(holidays), holidays[:5]))
        dates, levels = dates[open_], levels[open_]
        delistings, buried = _bury(dates, series, levels)
        empty = np.asarray(np.isnan(levels).all(axis=0))
        notes.append(qframe.Note("Series with no values", int(empty.sum()), (*assets[empty][:5],)))
        return qframe.Quotes(
            dates=dates,
            assets=tuple(assets[~empty]),
            adjusted=levels[:, ~empty],
            delistings={a: delistings[a] for a in assets[~empty] if a in delistings},
            includes_dividends=all(one.datatype for one in series) or None,
            notes=merge_notes([*notes, *buried, _coarse(levels)]),
        )


def _joined(
    layouts: Sequence[Layout],
) -> tuple[qframe.Dates, list[Series], qframe.Floats, list[qframe.Note]]:
    """Every sheet on one grid. Sheets can divide the series or the years, and may overlap."""
    tables = [_read(layout) for layout in layouts]
    dates = np.unique(np.concatenate([table.dates("date") for table in tables]))
    qframe.check_panel_size(len(dates), len({s.asset for each in layouts for s in each.series}))
    series: dict[str, Series] = {}
    columns: dict[str, qframe.Floats] = {}
    for layout, table in zip(layouts, tables, strict=True):
        rows = np.searchsorted(dates, table.dates("date"))
        for one in _numbered(layout.series, table):
            column = columns.setdefault(one.asset, np.full(len(dates), np.nan))
            values, earlier = table.numbers(_role(one)), column[rows]
            clash = f"conflicts with another column of {one.asset} on that date. Keep one of them."
            table.refuse(np.abs(values - earlier) > 0, _role(one), clash)
            column[rows] = np.fmax(values, earlier)
            if one.died or one.asset not in series:
                series[one.asset] = one
    notes = [note for layout in layouts for note in layout.notes]
    notes += [note for table in tables for note in table.notes]
    shared = [s.asset for s in series.values() if not s.unique and s.asset.endswith(" #2")]
    notes.append(qframe.Note("Names shared by several series", len(shared), tuple(shared[:5])))
    return dates, list(series.values()), np.column_stack(list(columns.values())), notes


def _role(series: Series) -> str:
    return f"column {series.at + 1}"


def _read(layout: Layout) -> Table:
    numbers = {_role(one): Number(at=one.at, missing=_ERROR) for one in layout.series}
    table = layout.sheet.read({"date": Date(at=layout.date_at), **numbers}, layout.start)
    return table.distinct("date")


def _numbered(series: Sequence[Series], table: Table) -> Iterator[Series]:
    """Different series under one company's name become NAME, NAME #2 and so on."""
    seen: dict[str, dict[bytes, int]] = {}
    for one in series:
        if not one.unique:
            others = seen.setdefault(one.asset, {})
            number = others.setdefault(table.numbers(_role(one)).tobytes(), len(others) + 1)
            one = replace(one, asset=f"{one.asset} #{number}") if number > 1 else one
        yield one


def _refuse_returns(levels: qframe.Floats, file: str) -> None:
    if np.count_nonzero(levels < 0) > np.count_nonzero(levels > 0) / 2:
        raise qframe.DataError(
            f"{file}: over a third of the values are negative, so these are returns. Give the "
            "levels of a total return index, or adjusted prices."
        )


def _trading_rows(levels: qframe.Floats) -> qframe.Bools:
    """Each row is judged from itself and the trading rows before it."""
    trading = np.zeros(len(levels), bool)
    last, quiet_for = np.full(levels.shape[1], np.nan), np.full(levels.shape[1], _RECENT_ROWS)
    for at, row in enumerate(levels):
        moved = (row != last) & ~np.isnan(row)
        trading[at] = moved.sum() > _HOLIDAY_MOVERS * (quiet_for < _RECENT_ROWS).sum()
        if trading[at]:
            last, quiet_for = np.where(moved, row, last), np.where(moved, 0, quiet_for + 1)
    return trading


def _bury(
    dates: qframe.Dates, series: Sequence[Series], levels: qframe.Floats
) -> tuple[dict[str, qframe.Delisting], list[qframe.Note]]:
    """Blank, in place, the padding after each date of death."""
    delistings, contradicted, padding = {}, [], 0
    for one, column in zip(series, levels.T, strict=True):
        if one.died is None:
            continue
        day = np.datetime64(one.died, "D")
        bar = int(np.searchsorted(dates, day))
        onwards = column[bar:][~np.isnan(column[bar:])]
        if (onwards != onwards[:1]).any():
            contradicted.append(one.asset)
            continue
        delistings[one.asset] = qframe.Delisting(one.died.date())
        after = column[bar + (day >= dates[0]) :]
        padding += int(np.isfinite(after).sum())
        after[:] = np.nan
    ignored = "Dates of death ignored, because the series moves after them"
    return delistings, [
        qframe.Note("Values repeated after a date of death, dropped", padding),
        qframe.Note(ignored, len(contradicted), tuple(contradicted[:5])),
    ]


def _coarse(levels: qframe.Floats) -> qframe.Note:
    low = levels[(levels > 0) & (levels < 1)]
    what = "Values under 1 with two decimals, whose returns are coarse; request DPL#(X(RI),6)"
    return qframe.Note(what, len(low) if (low == low.round(2)).all() else 0)


@qframe.hookimpl
def register_data_sources() -> list[type[qframe.DataSource]]:
    return [DatastreamRi]
