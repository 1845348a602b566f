"""The top of the page: warnings, and the headline figures."""

import math

from qframe.outcome import Outcome
from qframe.report.series import PERFORMANCE, against_benchmark, bar_name, has_traded, measure
from qframe.report.wording import counted, spell
from qframe.result import NOT_TRADABLE
from qframe.sections import Figure, Section
from qframe.stats import sharpe_interval

SIMULATED = "This run uses simulated data. Its figures say nothing about real markets."
NO_TRADES = "No trades were made: the portfolio stayed in cash throughout."


def banners_of(outcome: Outcome) -> list[str]:
    """What a reader must know before any figure."""
    strategy, ledger = outcome.strategy, outcome.ledger
    banners = {
        SIMULATED: strategy.simulated,
        NOT_TRADABLE: strategy.oracle,
        f"Ruined: equity reached zero on {ledger.dates[-1]}, which ended the run.": ledger.ruined,
        NO_TRADES: not has_traded(outcome),
    }
    return [banner for banner, applies in banners.items() if applies]


def summary_section(outcome: Outcome) -> Section:
    """The headline figures, and what they cover."""
    ledger, bar = outcome.ledger, bar_name(outcome)
    net = measure(outcome, ledger.net)
    sharpe, *others = (
        Figure(key, label, net[key], spec) for key, (label, spec) in PERFORMANCE.items()
    )
    low, high = sharpe_interval(
        ledger.net, outcome.market.calendar.per_year, outcome.strategy.trading.risk_free
    )
    figures = [sharpe]
    if outcome.strategy.timing == "same_close":
        late = outcome.replay(targets=outcome.decisions.targets.delayed(1))
        label = f"Sharpe traded a {bar} later"
        figures.append(Figure("delayed_sharpe", label, measure(outcome, late.net)["sharpe"]))
    figures += [
        Figure("sharpe_low", "Sharpe, 95% interval from", low),
        Figure("sharpe_high", "Sharpe, 95% interval to", high),
        Figure("gross_sharpe", "Sharpe before costs", measure(outcome, ledger.gross)["sharpe"]),
        *others,
        Figure("turnover", f"Turnover a {bar}", ledger.turnover.mean().item(), ".1%"),
    ]
    if outcome.market.benchmark is not None:
        figures.append(Figure("beta", "Beta to the benchmark", against_benchmark(outcome)[1]))
    unit = "trading day" if bar == "day" else bar
    period = (
        f"From {ledger.dates[0]} to {ledger.dates[-1]}, {counted(len(ledger.dates), unit)}. "
        "Figures are after costs unless they say otherwise."
    )
    return Section("summary", "Summary", [*figures, f"{period} {_verdict(low, high)}"])


def _verdict(low: float, high: float) -> str:
    if math.isnan(low):
        return ""
    interval = f"The Sharpe ratio's interval, {spell(low, '.2f')} to {spell(high, '.2f')},"
    if low > 0:
        return f"{interval} is above zero. It does not allow for other variants that were tried."
    if high < 0:
        return f"{interval} is below zero."
    return f"{interval} includes zero, so this result could be luck."
