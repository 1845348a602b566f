"""What was held: turnover, exposure, trades that failed, and the assets behind the result."""

import numpy as np
import pandas as pd

from qframe.outcome import Outcome
from qframe.report.series import bar_name, dated
from qframe.sections import Block, Chart, Figure, Section, Table

_LISTED = 10
_INCIDENTS = {
    "blocked_entries": "Blocked entries",
    "blocked_exits": "Blocked exits",
    "delistings": "Delisted while held",
    "write_offs": "Written off",
}
_MOST_POINTS = 130
"""A longer series of turnover or exposure is drawn as monthly means."""


def trading_section(outcome: Outcome) -> Section:
    """Turnover, exposure, incidents and contributors."""
    ledger, per_year = outcome.ledger, outcome.market.calendar.per_year
    exposure = {"Long": ledger.long, "Short": -ledger.short, "Net": ledger.long - ledger.short}
    if not (ledger.long.any() and ledger.short.any()):
        exposure = {"Net": exposure["Net"]}
    bars, note = dated(outcome, exposure | {"Turnover": ledger.turnover}), ""
    if len(bars) > _MOST_POINTS:
        bars, note = bars.resample("ME").mean(), "Monthly means."
    blocks: list[Block] = [
        Figure(
            "annual_turnover",
            "Turnover a year, times equity",
            ledger.turnover.mean().item() * per_year,
            ",.1f",
        ),
        Figure("long", "Mean long exposure", ledger.long.mean().item(), ".1%"),
        Figure("short", "Mean short exposure", ledger.short.mean().item(), ".1%"),
        *(Figure(key, label, ledger.incidents[key], ",d") for key, label in _INCIDENTS.items()),
        "Turnover is purchases plus sales, over equity. A trade is blocked where the asset has no "
        "price or is at its price limit: an entry then stays in cash, and an exit is tried again. "
        f"A position with no price for {outcome.strategy.trading.write_off_days} trading days is "
        "written off, becoming cash at its last price.",
        Chart("Exposure at the close", bars[list(exposure)], ".0%", note=note),
        Chart(f"Turnover a {bar_name(outcome)}", bars[["Turnover"]], ".0%", note=note),
        _contributors(outcome, "best", "Assets that added most", 1),
        _contributors(outcome, "worst", "Assets that lost most", -1),
    ]
    return Section("trading", "Trading", blocks)


def _contributors(outcome: Outcome, key: str, title: str, sign: int) -> Table:
    added = outcome.ledger.contribution
    order = np.argsort(-sign * added, kind="stable")[:_LISTED]
    order = order[sign * added[order] > 0]
    names = pd.Index([outcome.market.assets[asset] for asset in order], name="Asset")
    frame = pd.DataFrame({"contribution": added[order]}, names)
    note = "Each asset's profit as a share of equity, before costs, summed over the run."
    return Table(key, title, frame, ".2%", note if sign > 0 else "")
