"""What trading cost, how much more it could bear, and how much capital."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from qframe.arrays import Floats
from qframe.ledger import Ledger
from qframe.outcome import Outcome
from qframe.report.blocks import Plot
from qframe.report.series import PERFORMANCE_FORMATS, dated, measure, side_by_side
from qframe.report.wording import distinct
from qframe.sections import Block, Chart, Figure, Section, Table

_PER_BASIS_POINT = 0.5e-4
"""What one basis point of a round trip costs for each unit of turnover."""
_FURTHEST = 20_000.0
"""The break-even cost is looked for within this many basis points of today's."""
_MULTIPLES = (0.1, 1, 3, 10, 100)


def costs_section(outcome: Outcome) -> Section:
    """Gross against net, each model's share, the cost curve and capacity."""
    ledger, per_year = outcome.ledger, outcome.market.calendar.per_year
    returns = {"Net": ledger.net, "Gross": ledger.gross}
    growth = (1 + dated(outcome, returns)).cumprod() - 1
    paid, even = ledger.costs.sum(axis=1), break_even(ledger)
    blocks: list[Block] = [
        Figure("annual_cost", "Cost a year, of equity", paid.mean().item() * per_year, ".2%"),
        Figure("round_trip_bps", "Paid a round trip, bps", _in_bps(ledger, paid), ".1f"),
        Figure(
            "break_even_bps", "Break-even extra cost of the compounded return, bps", even, ".1f"
        ),
        "The break-even is the extra cost of a round trip, on top of what was paid, at which the "
        "compounded return is zero. A negative one is the saving that it would take to break even.",
    ]
    if not outcome.strategy.costs:
        blocks.append("This strategy has no cost model, so trading was free.")
    blocks += [
        Plot("Cumulative return, gross and net (log scale)", growth, ".0%", style="log"),
        _cost_curve(outcome, even),
        Table(
            "gross_and_net", "Gross and net", side_by_side(outcome, returns), PERFORMANCE_FORMATS
        ),
    ]
    if outcome.strategy.costs:
        blocks.append(_by_model(outcome))
    return Section("costs", "Costs", [*blocks, *_capacity(outcome)])


def with_extra_cost(ledger: Ledger, bps: float) -> Floats:
    """Net returns had each round trip cost more. Turnover is a share of equity before costs."""
    extra = bps * _PER_BASIS_POINT * ledger.turnover * (1 + ledger.gross)
    return np.maximum(ledger.net - extra, -1)


def break_even(ledger: Ledger) -> float:
    """The extra round-trip cost, in basis points, at which the compounded return is zero."""
    from scipy.optimize import brentq

    def growth(bps: float) -> float:
        return float(np.log(np.maximum(1 + with_extra_cost(ledger, bps), 1e-300)).sum())

    if ledger.ruined or not growth(-_FURTHEST) > 0 > growth(_FURTHEST):
        return math.nan
    return float(brentq(growth, -_FURTHEST, _FURTHEST))


def _in_bps(ledger: Ledger, paid: Floats) -> float:
    traded = float((ledger.turnover * (1 + ledger.gross)).sum())
    return float(paid.sum()) / traded / _PER_BASIS_POINT if traded else math.nan


def _cost_curve(outcome: Outcome, even: float) -> Chart:
    extras = np.linspace(0, 1.5 * even if even > 10 else 20, 31)
    annual = [measure(outcome, with_extra_cost(outcome.ledger, x))["annual_return"] for x in extras]
    index = pd.Index(extras, name="Extra cost of a round trip, bps")
    return Chart("Annual return against extra cost", pd.DataFrame({"Net": annual}, index), ".1%")


def _by_model(outcome: Outcome) -> Table:
    ledger, per_year = outcome.ledger, outcome.market.calendar.per_year
    names = pd.Index(distinct(model.name for model in outcome.strategy.costs), name="Model")
    annual = pd.Series(ledger.costs.mean(axis=0) * per_year, names)
    frame = pd.DataFrame(
        {
            "annual_cost": annual,
            "round_trip_bps": [_in_bps(ledger, paid) for paid in ledger.costs.T],
            "share": annual / annual.sum(),
        }
    )
    formats = {"annual_cost": ".2%", "round_trip_bps": ".1f", "share": ".0%"}
    return Table("by_model", "By cost model", frame, formats)


def _capacity(outcome: Outcome) -> list[Table]:
    capital = next((rates.capital for rates in outcome.rates if rates.capital), None)
    if capital is None:
        return []

    def net_at(multiple: float) -> Floats:
        scaled = [
            replace(rates, impact=rates.impact * math.sqrt(multiple)) if rates.capital else rates
            for rates in outcome.rates
        ]
        return (outcome.ledger if multiple == 1 else outcome.replay(rates=scaled)).net

    frame = side_by_side(outcome, {f"{capital * m:,.0f}": net_at(m) for m in _MULTIPLES})
    frame = frame[["sharpe", "annual_return"]].rename_axis("Capital")
    note = (
        f"The same targets at other sizes. The run assumes {capital:,.0f}, and market impact grows "
        "with the square root of capital."
    )
    return [Table("capacity", "Capacity", frame, PERFORMANCE_FORMATS, note)]
