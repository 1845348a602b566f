"""From predictions to target weights: asking the rule, then timing and sizing what it picks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from qframe.arrays import Floats, Ints, ReadOnly, ranges, stable_order
from qframe.blame import blame
from qframe.calendar import Calendar, Span, close_of, open_of
from qframe.components.label import Labels
from qframe.components.rule import PortfolioRule
from qframe.errors import StrategyError
from qframe.market import Market
from qframe.rows import Rows
from qframe.samples import MARKS_TO_TRADE, schedule_dates
from qframe.signals import Signals
from qframe.sizing import resize, size_measure
from qframe.strategy import Strategy
from qframe.targets import Targets
from qframe.walkforward import Forecast, Plan


@dataclass(frozen=True, kw_only=True, eq=False)
class Decisions(ReadOnly):
    """What the rule saw, what it answered, and the targets that follow."""

    signals: Signals
    picks: Floats
    """The rule's weights before the shared controls, rows x sleeves; zero on warm-up rows."""
    targets: Targets


def decide(strategy: Strategy, market: Market, plan: Plan, forecast: Forecast) -> Decisions:
    """Run the portfolio rule over the traded period."""
    rule, samples = strategy.portfolio, plan.splitter.samples
    index, members = forecast.index, forecast.members
    bars = rebalancing_bars(rule, market.calendar, plan.first_bar, plan.last_bar)
    if not strategy.per_announcement and len(bars) <= plan.last_bar - plan.first_bar:
        bar = samples.rows.bar[index]
        due = np.isin(bar, bars, kind="table") | (bar < plan.first_bar)
        index, members = index[due], members[due]
    with blame("portfolio", rule):
        signals = make_signals(
            rule, market, samples.rows, samples.labels, index, members, plan.start
        )
        picks = ask_rule(rule, signals, market)
        picks[(signals.date < plan.start) | (signals.rows.traded < open_of(plan.first_bar))] = 0
        if strategy.per_announcement:
            targets = _around_announcements(rule, market, signals.rows, picks)
        else:
            delay = MARKS_TO_TRADE[strategy.timing]
            targets = _at_rebalances(rule, market, signals, picks.mean(axis=1), bars, delay)
    return Decisions(signals=signals, picks=picks, targets=targets)


def rebalancing_bars(rule: PortfolioRule, calendar: Calendar, first: int, last: int) -> Ints:
    """The first bar, then one for each period: every n-th bar, or a calendar period's last."""
    every = Span.parse(rule.rebalance)
    bars = np.arange(first, last + 1)
    if every.in_bars:
        bars = bars[:: calendar.bars(every)]
    else:
        period = calendar.floor(calendar.date_of(np.arange(first, last + 2)), every)
        ends = bars[period[1:] != period[:-1]][every.count - 1 :: every.count]
        bars = np.union1d(bars[:1], ends)
    return bars[:: rule.hold // (rule.tranches or rule.hold)]


def make_signals(
    rule: PortfolioRule,
    market: Market,
    rows: Rows,
    labels: Labels,
    index: Ints,
    members: Floats,
    start: np.datetime64,
) -> Signals:
    """Sort the predictions for the rows at `index` into the sections that rules rank within."""
    order = np.argsort(index, kind="stable")
    group = np.zeros(len(index), np.int32)
    if rule.group:
        names = market.column(rule.group, rows.asset[index], rows.bar[index])
        group = pd.factorize(names, sort=True)[0].astype(np.int32)
        order = order[stable_order(group[order])]
    order = order[stable_order(rows.decided[index[order]])]
    index = index[order]
    rows = rows.take(index)
    return Signals(
        rows=rows,
        members=members[order],
        date=schedule_dates(market, rows),
        group=group[order],
        start=start,
        _labels=Labels(labels.values[index], labels.known[index]),
    )


def ask_rule(rule: PortfolioRule, signals: Signals, market: Market) -> Floats:
    """The rule's weights as rows x sleeves."""
    picks = np.array(rule.weights(signals, market), float)
    if picks.shape[:1] != (len(signals),) or picks.ndim > 2:
        raise StrategyError(f"weights has shape {picks.shape}, but there are {len(signals)} rows.")
    if not np.isfinite(picks).all():
        raise StrategyError("some weights are not finite. Use 0 for a row that is not held.")
    return picks if picks.ndim == 2 else picks[:, None]


def _at_rebalances(
    rule: PortfolioRule, market: Market, signals: Signals, weight: Floats, bars: Ints, delay: int
) -> Targets:
    held = np.flatnonzero(weight)
    rows = signals.rows.take(held)
    measure = size_measure(rule, market, rows)
    weight = resize(weight[held], signals.section[held], measure, rule.max_weight)
    shape = len(bars), len(market.assets)
    matrix = sparse.csr_array((weight, (np.searchsorted(bars, rows.bar), rows.asset)), shape)
    if (tranches := rule.tranches or rule.hold) > 1:
        ages = np.arange(min(tranches, len(bars)))
        recent = sparse.dia_array((np.ones((len(ages), len(bars))), -ages), (len(bars), len(bars)))
        matrix = recent.tocsr() @ matrix / tranches
    return Targets.from_matrix(close_of(bars) + delay, matrix)


def _around_announcements(
    rule: PortfolioRule, market: Market, rows: Rows, picks: Floats
) -> Targets:
    held = np.flatnonzero(picks.any(axis=1))
    rows, picks = rows.take(held), picks[held]
    assert rows.closed is not None
    bars_held = (rows.closed - rows.traded) // 2
    trade = np.repeat(np.arange(len(rows)), bars_held)
    mark = rows.traded[trade] + 2 * ranges(np.zeros_like(bars_held), bars_held)
    marks = np.union1d(mark, rows.closed)
    # Two reports of one company on one day trade once: the stronger pick stands.
    strongest = np.argsort(-np.abs(picks[trade]), axis=0, kind="stable")
    cell = np.searchsorted(marks, mark) * len(market.assets) + rows.asset[trade]
    cells, first = np.unique(cell, return_index=True)
    time, asset = np.divmod(cells, len(market.assets))
    weight: Floats = np.zeros(len(cells))
    for sleeve, order in zip(picks[trade].T, strongest.T, strict=True):
        part = sleeve[order][np.unique(cell[order], return_index=True)[1]]
        gross = np.bincount(time, np.abs(part))[time]
        weight += part / np.where(gross > 0, gross, 1) / picks.shape[1]
    used = np.flatnonzero(weight)
    measure = size_measure(rule, market, rows.take(trade[first[used]]))
    weight = resize(weight[used], time[used], measure, rule.max_weight)
    shape = len(marks), len(market.assets)
    return Targets.from_matrix(marks, sparse.csr_array((weight, (time[used], asset[used])), shape))
