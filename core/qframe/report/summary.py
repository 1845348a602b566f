"""The top of the page: warnings, and the headline figures."""

from qframe.outcome import Outcome
from qframe.result import NOT_TRADABLE
from qframe.sections import Figure, Section


def banners_of(outcome: Outcome) -> list[str]:
    """What a reader must know before any figure."""
    strategy = outcome.strategy
    return ["This run uses simulated data."] * strategy.simulated + [NOT_TRADABLE] * strategy.oracle


def summary_section(outcome: Outcome) -> Section:
    """The headline figures."""
    from qframe.stats import performance

    ledger = outcome.ledger
    terms = outcome.market.calendar.per_year, outcome.strategy.trading.risk_free
    net, gross = performance(ledger.net, *terms), performance(ledger.gross, *terms)
    figures = [
        Figure("sharpe", "Sharpe ratio", net["sharpe"]),
        Figure("gross_sharpe", "Sharpe before costs", gross["sharpe"]),
        Figure("annual_return", "Annual return", net["annual_return"], ".1%"),
        Figure("annual_volatility", "Annual volatility", net["annual_volatility"], ".1%"),
        Figure("max_drawdown", "Max drawdown", net["max_drawdown"], ".1%"),
        Figure("total_return", "Total return", net["total_return"], ".1%"),
        Figure("turnover", "Turnover a bar", ledger.turnover.mean().item(), ".1%"),
    ]
    return Section("summary", "Summary", figures)
