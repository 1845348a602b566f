"""Alpha and factor loadings, from the returns in `[data.factors]`."""

import numpy as np
import pandas as pd

from qframe.arrays import Array, Bools, Dates, Floats
from qframe.calendar import Calendar
from qframe.data import Factors
from qframe.outcome import Outcome
from qframe.report.wording import bar_word, counted
from qframe.sections import Block, Figure, Section, Table
from qframe.stats import excess, newey_west

_LONGEST = {12: 35, 52: 10}
_LONGEST_DAY = 5
"""The most calendar days in one period. A longer one has a gap in the factors."""
_SHORT_COVERAGE = 0.9
_FEW_FOR_EACH = 10


def factor_sections(outcome: Outcome) -> list[Section]:
    """One section, or none without factors."""
    if (factors := outcome.loaded.factors) is None:
        return []
    returns, loadings, per_year, bars = matched_periods(outcome, factors)
    period, names = bar_word(per_year), list(factors.returns.columns)
    coverage = bars / len(outcome.ledger.dates)
    fit = newey_west(returns, loadings)
    blocks: list[Block] = [
        Figure("alpha", "Alpha a year", float(fit.coefficients[0]) * per_year, ".2%"),
        Figure("alpha_t", "Its t-statistic", float(fit.t[0])),
        Figure("periods", f"Whole {period}s", len(returns), ",d"),
        Figure("coverage", "Of the run covered", coverage, ".0%"),
        f"Net returns by the {period} are regressed on the factors, using whole periods only, with "
        f"Newey-West errors over {counted(fit.lags, 'lag')}. Interest on cash is taken out, and "
        "the risk-free rate is deducted on net exposure alone, so a balanced long-short portfolio "
        "pays none.",
    ]
    if coverage < _SHORT_COVERAGE:
        first, last = (day.date() for day in factors.returns.index[[0, -1]])
        blocks.append(
            f"Coverage is short: whole {period}s that both the run and the factors have make up "
            f"{coverage:.0%} of the run. The factors run from {first} to {last}."
        )
    if len(returns) < _FEW_FOR_EACH * (len(names) + 1):
        blocks.append(f"These are too few {period}s to trust the t-statistics.")
    table = pd.DataFrame(
        {"loading": fit.coefficients[1:], "t": fit.t[1:]}, pd.Index(names, name="Factor")
    )
    blocks.append(Table("loadings", "Loadings", table, {"loading": ".3f", "t": ".2f"}))
    return [Section("factors", "Factors", blocks)]


def matched_periods(outcome: Outcome, factors: Factors) -> tuple[Floats, Floats, int, int]:
    """Excess returns and factor returns over the periods that both wholly cover.

    Also the periods in a year, and how many of the run's bars they hold.
    """
    own, ledger, trading = outcome.market.calendar, outcome.ledger, outcome.strategy.trading
    theirs = Calendar(factors.returns.index.to_numpy("datetime64[D]"))
    coarser = min(theirs, own, key=lambda calendar: calendar.per_year)
    edges = coarser.date_of(np.arange(-1, len(coarser)))
    if coarser.daily:
        edges = np.intersect1d(edges, own.date_of(np.arange(-1, len(own))))
    ours = _Periods(own, edges, outcome.plan.first_bar, len(ledger.dates))
    other = _Periods(theirs, edges, 0, len(theirs))
    whole = ours.whole & other.whole
    whole &= np.diff(edges).astype(int) <= _LONGEST.get(coarser.per_year, _LONGEST_DAY)

    exposure = np.append(0.0, (ledger.long - ledger.short)[:-1])
    rate = -excess(0.0, own.per_year, trading.risk_free)
    interest = ours.total((1 - exposure) * rate * trading.cash_interest, whole)
    bars = ours.total(np.ones(len(exposure)), whole)
    risk_free: Floats = (1 + rate) ** bars - 1
    if factors.risk_free is not None:
        risk_free = other.compound(factors.risk_free.to_numpy(float), whole)
    financing = interest + ours.total(exposure, whole) / bars * risk_free
    returns = ours.compound(ledger.net, whole) - financing
    loadings = np.column_stack(
        [other.compound(f, whole) for f in factors.returns.to_numpy(float).T]
    )
    known = np.isfinite(returns) & np.isfinite(loadings).all(axis=1)
    return returns[known], loadings[known], coarser.per_year, int(bars[known].sum())


class _Periods:
    """The rows of one series that fall between each pair of neighbouring edges."""

    def __init__(self, calendar: Calendar, edges: Dates, first_bar: int, length: int) -> None:
        last = calendar.last_bar_by(edges)
        # A bar must close each period: at most one weekday, a holiday, may lie between them.
        closes = np.busday_count(calendar.date_of(last) + 1, edges + 1) <= 1
        stops = last + 1 - first_bar
        self.starts, self.stops = stops[:-1], stops[1:]
        inside = (self.starts >= 0) & (self.stops <= length) & (self.starts < self.stops)
        self.whole: Bools = inside & closes[:-1] & closes[1:]

    def total(self, values: Floats, which: Bools) -> Floats:
        return self._reduce(np.add, values, which)

    def compound(self, returns: Floats, which: Bools) -> Floats:
        return self._reduce(np.multiply, 1 + returns, which) - 1

    def _reduce(self, operation: np.ufunc, values: Floats, which: Bools) -> Array:
        bounds = np.column_stack([self.starts[which], self.stops[which]]).ravel()
        return np.asarray(operation.reduceat(np.append(values, 0.0), bounds)[::2])
