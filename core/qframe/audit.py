"""The look-ahead audit: run each component again with the future hidden, and compare its past."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qframe.arrays import Array, Bools, Ints
from qframe.blame import blame
from qframe.calendar import Calendar, Span
from qframe.components.base import Component
from qframe.components.cost import TERMS, CostModel
from qframe.components.feature import Feature
from qframe.components.label import Label, Labels
from qframe.components.model import Signal
from qframe.components.rule import PortfolioRule
from qframe.errors import LookAheadError
from qframe.market import Market
from qframe.portfolio import ask_rule, make_signals
from qframe.rows import Rows
from qframe.samples import build_rows, column_name, compute_feature, compute_label
from qframe.strategy import Strategy

QUICK, THOROUGH = (0.1, 0.7), (0.1, 0.3, 0.5, 0.7, 0.85, 0.97)
"""Where the data is cut, as shares of the way through the decisions."""
BLIND_SPOTS = (
    "The audit cannot see what is already wrong in a file: a list of companies chosen because they "
    "survived, figures restated after the fact, or availability dates that are too early."
)
_SPANS = Span(1, "week"), Span(1, "month"), Span(1, "quarter")
_RULE_WINDOW = 130
"""The bars on each side of a cut for which a rule is given predictions."""

_Changes = Iterator[tuple[str, Ints]]
"""Each of a component's outputs, with the marks at which it changed."""


@dataclass(frozen=True)
class Leak:
    """A component whose past changed."""

    key: str
    component: Component
    output: str
    first_date: np.datetime64
    cut_date: np.datetime64

    def __str__(self) -> str:
        early = isinstance(self.component, Label)
        fault = "claims to be known before it is" if early else "looks ahead"
        return (
            f"{self.key} ({self.component.name}) {fault}: its {self.output} for {self.first_date} "
            f"changed when what came after {self.cut_date} was hidden."
        )


def refuse_leaks(strategy: Strategy, market: Market) -> None:
    """The quick audit that precedes every run."""
    if leaks := audit(strategy, market, QUICK):
        raise LookAheadError(
            "\n".join(map(str, leaks)) + "\nUse only what was known at each decision, and nothing "
            "random. A feature that reads the future on purpose must declare itself an oracle."
        )


def audit(strategy: Strategy, market: Market, shares: tuple[float, ...] = THOROUGH) -> list[Leak]:
    """Find the features, label, signal, rule and cost models that use what was not yet known."""
    rows = build_rows(strategy, market)[0]
    leaks: dict[str, Leak] = {}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # a blank future makes empty slices
        for mark in _choose_cuts(rows, market.calendar, shares):
            cut = _Cut(strategy, _with_gaps(market, mark), rows, mark)
            for key, component in strategy.components().items():
                with blame(key, component):
                    changes = [(int(m.min()), name) for name, m in cut.changes(component) if len(m)]
                if changes and key not in leaks:
                    first, output = min(changes)
                    dates = market.calendar.date_of([first // 2, mark // 2])
                    leaks[key] = Leak(key, component, output, *dates)
            del cut  # before the next one copies the market
    return list(leaks.values())


def _choose_cuts(rows: Rows, calendar: Calendar, shares: tuple[float, ...]) -> list[int]:
    """Marks at which many rows are decided, since a short leak shows only right at the cut.

    They fall inside a week, month and quarter, whose last value may be what is read too early.
    """
    counts = np.bincount(rows.decided[rows.eligible])
    marks, cuts = np.flatnonzero(counts), set()
    for share in shares if len(marks) else ():
        near = marks[int(share * len(marks)) :][: 5 + len(marks) // 100]
        near = near[2 * counts[near] >= counts[near].max()]
        days = calendar.date_of(near // 2), calendar.date_of(near // 2 + 1)
        inside = np.sum([np.equal(*(calendar.floor(d, span) for d in days)) for span in _SPANS], 0)
        cuts.add(int(near[np.lexsort((-counts[near], -inside))[0]]))
    return sorted(cuts)


def _with_gaps(market: Market, mark: int) -> Market:
    """Blank every fifth asset just before a mark, so that filling from the future shows."""
    last = (mark - 1) // 2

    def blank(panel: Array, is_open: bool) -> Array:
        gapped = panel.copy()
        gapped[max(last - 1, 0) : last + 1, 2::5] = np.nan
        return gapped

    market = market.map_panels(blank)
    if not (events := market.events):
        return market
    assets = np.arange(len(market.assets))[2::5]
    latest = np.isin(
        np.arange(len(events.asset)), events.latest(assets, np.full_like(assets, mark))
    )
    return replace(market, events=events.blank(latest))


class _Cut:
    """One market and its rows, whole and as they stood at a mark."""

    def __init__(self, strategy: Strategy, market: Market, rows: Rows, mark: int) -> None:
        self.strategy, self.mark = strategy, mark
        self.rows = replace(rows, eligible=rows.eligible & rows.at(market.tradable))
        self.past = rows.decided <= mark
        self.views = (market, self.rows), (market.cut(mark), self.rows.take(self.past))
        self.decided = self.views[1][1].decided
        self.features: dict[str, Array] = {}
        self.labels: list[Labels] = []

    def changes(self, component: Component) -> _Changes:
        """Components come in the strategy's order, so a signal and a rule find their inputs."""
        checks: dict[type, Callable[..., _Changes]] = {
            Feature: self._feature,
            Label: self._label,
            Signal: self._signal,
            PortfolioRule: self._rule,
            CostModel: self._cost,
        }
        for kind, check in checks.items():
            if isinstance(component, kind):
                yield from check(component)

    def _feature(self, feature: Feature) -> _Changes:
        whole = compute_feature(feature, *self.views[0])
        if isinstance(self.strategy.model, Signal):
            number = [f is feature for f in self.strategy.features].index(True)
            numeric = {name: values for name, values in whole.items() if values.dtype != object}
            self.features |= {column_name(k, number, self.features): v for k, v in numeric.items()}
        if not feature.oracle:
            cut, missing = compute_feature(feature, *self.views[1]), np.float32("nan")
            for name, values in whole.items():
                differs = _differs(values[self.past], cut.get(name, missing))
                yield f"column {name!r}", self.decided[differs]

    def _label(self, label: Label) -> _Changes:
        whole, cut = self.labels = [compute_label(label, *view) for view in self.views]
        known = whole.known[self.past]
        differs = _differs(whole.values[self.past], cut.values) | (known != cut.known)
        yield "value", self.decided[differs & (known <= self.mark)]

    def _signal(self, model: Signal) -> _Changes:
        if self.features:
            whole = np.asarray(model.predict(self.features))
            cut = model.predict({name: values[self.past] for name, values in self.features.items()})
            yield "prediction", self.decided[_differs(whole[self.past], np.asarray(cut))]

    def _rule(self, rule: PortfolioRule) -> _Changes:
        """Random predictions stand in for the model's, so that nothing has to be trained."""
        rows, calendar = self.rows, self.views[0][0].calendar
        reach = 2 * _RULE_WINDOW if rows.event is None else 2 * len(calendar)
        index = np.flatnonzero(rows.eligible & (np.abs(rows.decided - self.mark) <= reach))
        members = np.random.default_rng(0).random((len(index), self.strategy.model.members), "f")
        past = self.past[index]
        if not past.any():
            return
        start = calendar.date_of((int(rows.decided[index].min()) + self.mark) // 4)
        among_past = np.searchsorted(np.flatnonzero(self.past), index[past])
        given = (index, members), (among_past, members[past])
        picks = []
        for (market, seen), labels, predicted in zip(self.views, self.labels, given, strict=True):
            signals = make_signals(rule, market, seen, labels, *predicted, start)
            picks.append(ask_rule(rule, signals, market))
        differs = _differs(picks[0][: len(signals)], picks[1]).any(axis=1)
        yield "weight", signals.rows.decided[differs & (signals.date >= start)]

    def _cost(self, model: CostModel) -> _Changes:
        whole, cut = (model.rates(market) for market, _ in self.views)
        for term in TERMS:
            rates = (np.atleast_2d(getattr(r, term))[: (self.mark + 1) // 2] for r in (whole, cut))
            yield f"{term} rate", 2 * np.flatnonzero(_differs(*rates).any(axis=1))


def _differs(whole: Array, cut: Array | np.float32) -> Bools:
    """Where two outputs differ by more than rounding."""
    whole, cut = np.broadcast_arrays(whole, cut)
    differs: Bools = (whole != cut) & ~(pd.isna(whole) & pd.isna(cut))
    if differs.any() and object not in (whole.dtype, cut.dtype):
        typical = np.nan_to_num(np.nanmedian(np.abs(whole[differs])))
        differs[differs] = ~np.isclose(whole[differs], cut[differs], 1e-5, 1e-6 * typical + 1e-12)
    return differs
