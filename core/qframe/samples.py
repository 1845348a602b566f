"""Samples: one row for each decision, with its features and its label."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qframe.arrays import Array, Bools, Dates, Floats, Ints, ReadOnly, ranges
from qframe.blame import blame
from qframe.calendar import close_of
from qframe.components.feature import Feature, Scale
from qframe.components.label import Label, Labels
from qframe.cross_section import across_sections
from qframe.errors import DataError, StrategyError, listing
from qframe.market import Market
from qframe.rows import Rows
from qframe.strategy import Strategy
from qframe.universe import passes_filters

MARKS_TO_TRADE = {"same_close": 0, "next_open": 1, "next_close": 2}


@dataclass(frozen=True, kw_only=True, eq=False)
class FeatureTable(ReadOnly):
    """Every row's unscaled features, stored once. It holds no label, and is all a worker gets."""

    values: Floats
    names: tuple[str, ...]
    scales: tuple[Scale, ...]
    codes: Ints
    """Rows x categorical features, numbered in name order; -1 is missing."""
    asset: Ints
    decided: Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class Samples(ReadOnly):
    """Rows sorted by asset name, then time."""

    rows: Rows
    features: FeatureTable
    labels: Labels
    filtered: Bools
    """Whether each row would be eligible but for index membership."""


def build_samples(strategy: Strategy, market: Market) -> Samples:
    """Lay out the rows, and compute their features and labels."""
    rows, filtered = build_rows(strategy, market)
    numeric: dict[str, Floats] = {}
    scales: list[Scale] = []
    codes: list[Ints] = []
    texts: list[str] = []
    for number, feature in enumerate(strategy.features):
        with blame(f"features.{number}", feature):
            columns = compute_feature(feature, market, rows)
            if all(pd.isna(column).all() for column in columns.values()):
                raise DataError("it has no value for any row. Check its window, dates and names.")
        for name in list(columns):
            if columns[name].dtype == object:
                texts.append(repr(name))
                codes.append(pd.factorize(columns.pop(name), sort=True)[0])
            else:
                numeric[column_name(name, number, numeric)] = columns.pop(name)
                scales.append(feature.scale)
    if not numeric:
        raise StrategyError(
            f"features: at least one must be numeric, but every column is text: {listing(texts)}."
        )
    names = tuple(numeric)
    values = np.empty((len(rows), len(names)), np.float32)
    for position, name in enumerate(names):
        values[:, position] = numeric.pop(name)
    table = FeatureTable(
        values=values,
        names=names,
        scales=tuple(scales),
        codes=np.array(codes, np.int32).reshape(len(codes), len(rows)).T.copy(),
        asset=rows.asset,
        decided=rows.decided,
    )
    with blame("label", strategy.label):
        labels = compute_label(strategy.label, market, rows)
    return Samples(rows=rows, features=table, labels=labels, filtered=filtered)


def build_rows(strategy: Strategy, market: Market) -> tuple[Rows, Bools]:
    """The rows, and whether each passes the universe's filters other than membership."""
    if strategy.timing in ("next_open", "after") and market.total_return_open is None:
        raise DataError("trading: this strategy trades at the open, but the prices have no opens.")
    layout = _announcement_rows if strategy.per_announcement else _bar_rows
    parts = layout(market, strategy.timing)
    rows = Rows(eligible=np.empty(0, bool), axes=market.axes, **parts)
    filtered = rows.at(passes_filters(market, strategy.universe))
    eligible = filtered if market.members is None else filtered & rows.at(market.members)
    return replace(rows, eligible=eligible), filtered


def schedule_dates(market: Market, rows: Rows) -> Dates:
    """The date that places each row in a fold: its announcement's, or its bar's."""
    if rows.event is None:
        return market.calendar.dates[rows.bar]
    return market.earnings.announced[rows.event]


def compute_feature(feature: Feature, market: Market, rows: Rows) -> dict[str, Array]:
    """A feature's columns as float32 or text, after its cross-sectional steps."""
    given = feature.compute(market, rows)
    if not isinstance(given, Mapping):
        raise StrategyError('compute must return named columns, as in {"name": rows.at(panel)}.')
    group = market.column(feature.group, rows.asset, rows.bar) if feature.group else None
    columns: dict[str, Array] = {}
    for name, values in given.items():
        column = one_per_row(np.asarray(values), rows, repr(name))
        if column.dtype.kind in "OUT":
            columns[name] = column.astype(object)
            continue
        with np.errstate(over="ignore"):
            column = column.astype(np.float32)
        column[np.isinf(column)] = np.nan
        if steps := feature.cross_section:
            column = across_sections(column, rows, group, steps, feature.winsorise_share)
        columns[name] = column
    return columns


def compute_label(label: Label, market: Market, rows: Rows) -> Labels:
    """A label's values as float32, and the marks at which they are known."""
    given = label.compute(market, rows)
    values = one_per_row(np.array(given.values, np.float32), rows, "values")
    values[np.isinf(values)] = np.nan
    if (
        label.task == "classification"
        and ((values != 0) & (values != 1) & (values == values)).any()
    ):
        raise StrategyError("a classification label must be 0, 1 or NaN.")
    return Labels(values, one_per_row(np.asarray(given.known, np.int32), rows, "known"))


def column_name(name: str, feature: int, taken: Container[str]) -> str:
    """A column's name, with its feature's number added if an earlier feature has the same."""
    return f"{name}_{feature}" if name in taken else name


def one_per_row(column: Array, rows: Rows, what: str) -> Array:
    """The column, or an error if it does not have one value for each row."""
    if column.shape != (len(rows),):
        raise StrategyError(
            f"{what} has shape {column.shape}, but there are {len(rows):,} rows. "
            "`rows.at(panel)` turns a bars x assets array into one value for each row."
        )
    return column


def _bar_rows(market: Market, at: str) -> dict[str, Ints]:
    priced = np.isfinite(market.total_return)
    bars = market.last_bar + 1
    first = np.where(priced.any(axis=0), priced.argmax(axis=0), bars)
    stop = np.maximum(np.minimum(market.delisted + 1, bars), first)
    bar = ranges(first, stop).astype(np.int32)
    decided = close_of(bar)
    return {
        "asset": np.repeat(np.arange(len(first), dtype=np.int32), stop - first),
        "bar": bar,
        "decided": decided,
        "traded": decided + MARKS_TO_TRADE[at] if MARKS_TO_TRADE[at] else decided,
    }


def _announcement_rows(market: Market, timing: str) -> dict[str, Ints]:
    events = market.earnings
    if timing == "before":
        decided, closed = (events.before - 1) | 1, events.known | 1
    else:
        decided = events.known + events.known % 2
        closed = decided + 2
    order = np.lexsort((events.period_end, decided, events.asset))
    # The trade is at the decision's own mark, so that bar's prices are not yet usable.
    parts = {"asset": events.asset, "bar": decided // 2 - 1, "decided": decided, "traded": decided}
    parts = {name: part[order] for name, part in (parts | {"closed": closed}).items()}
    return {name: part.astype(np.int32) for name, part in (parts | {"event": order}).items()}
