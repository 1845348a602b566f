"""The inputs of the earnings-surprise study (Liu, Ouyang and Xu, 2022)."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

import qframe
from qframe import Array, Events, Floats, Ints, Market, Rows

_Columns = Iterator[tuple[str, Array]]


class Fundamentals(qframe.Feature):
    """Everything known about a company before it reports.

    Reported fields and actual EPS come from the latest quarter announced before the decision, and
    consensus fields from the quarter being decided. Each field has a flag for being present and a
    running count of its values. Two reports on one day do not see each other.
    """

    name = "fundamentals"

    past_surprises: int = Field(4, ge=0, le=40)
    """How many earlier quarters' surprises, as tanh, to include one by one."""
    mean_surprise: int = Field(8, ge=0, le=200)
    """Over how many earlier quarters to include their mean as well; 0 leaves it out."""
    industry: bool = True
    """Whether to include the industry levels that the file has, as categories."""
    market_window: int = Field(60, ge=0)
    """The bars of the benchmark's return, if there is a benchmark, up to the day before."""
    scale: qframe.Scale = "rank"
    """By rank among the training rows, because raw fields span many orders of magnitude."""

    def compute(self, market: Market, rows: Rows) -> dict[str, Array]:
        events = market.earnings
        last = _last_announced(market, rows)
        own = last if rows.event is None else rows.event
        columns = {
            **dict(_fields({"eps": events.actual, **events.reported}, events, last)),
            **dict(_fields({"consensus": events.consensus, **events.estimates}, events, own)),
            **dict(self._surprises(events, last)),
        }
        if self.industry:
            columns |= {name: _pick(values, own) for name, values in events.categories.items()}
        if self.market_window and market.benchmark is not None:
            earlier = qframe.lag(market.benchmark, self.market_window)
            columns["market_return"] = rows.at(market.benchmark / earlier - 1)
        return columns

    def _surprises(self, events: Events, last: Ints) -> _Columns:
        surprise = np.tanh(events.surprise)
        first = np.searchsorted(events.asset, events.asset[last])
        total, count = np.zeros(len(last)), np.zeros(len(last))
        for back in range(max(self.past_surprises, self.mean_surprise)):
            earlier = _pick(surprise, np.where(last - back >= first, last - back, -1))
            if back < self.past_surprises:
                yield f"surprise_{back + 1}", earlier
            if back < self.mean_surprise:
                total += np.nan_to_num(earlier)
                count += np.isfinite(earlier)
        if self.mean_surprise:
            yield "mean_surprise", total / np.where(count > 0, count, np.nan)


class Surprise(qframe.Feature):
    """The latest announced surprise: (actual - consensus) / |consensus|.

    In a strategy that decides after each announcement, that is the announcement's own.
    """

    name = "surprise"

    foresight: bool = False
    """Read each announcement's own surprise before it is announced. No such result is tradable."""

    @property
    def oracle(self) -> bool:
        return self.foresight

    def compute(self, market: Market, rows: Rows) -> dict[str, Array]:
        events, which = market.earnings, _last_announced(market, rows)
        if rows.event is not None:
            visible = self.foresight | (events.known[rows.event] <= rows.decided)
            which = np.where(visible, rows.event, which)
        return {"surprise": _pick(events.surprise, which)}


def _last_announced(market: Market, rows: Rows) -> Ints:
    events, mark = market.earnings, rows.decided
    if rows.event is not None:
        eve = qframe.close_of(market.calendar.bar_of(events.announced[rows.event]) - 1)
        mark = np.where(mark < events.known[rows.event], np.minimum(mark, eve), mark)
    return events.latest(rows.asset, mark)


def _fields(fields: dict[str, Floats], events: Events, which: Ints) -> _Columns:
    first = np.searchsorted(events.asset, events.asset[which])
    for name, values in fields.items():
        seen = np.concatenate([[0], np.cumsum(np.isfinite(values))])
        column = _pick(values, which)
        yield name, column
        yield f"{name}_present", np.isfinite(column)
        yield f"{name}_count", np.where(which >= 0, seen[which + 1] - seen[first], 0)


def _pick(values: Array, which: Ints) -> Array:
    return np.where(which >= 0, values[which], np.nan)


@qframe.hookimpl
def register_features() -> list[type[qframe.Feature]]:
    return [Fundamentals, Surprise]
