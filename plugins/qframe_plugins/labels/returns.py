"""Labels made from the returns that follow a trade."""

import numpy as np
from pydantic import Field

import qframe
from qframe import Floats, Labels, Market, Rows
from qframe.sections import Block, Figure, Section

_BLOCK_ROWS = 2**15
"""Rows are worked on a few at a time, so that temporary arrays stay in the processor's cache."""


class ForwardReturn(qframe.Label):
    """The mean one-bar total return over `horizon` bars, from the mark where the trade happens.

    It is missing without a price at both ends. A delisted asset earns its delisting return.
    """

    name = "forward_return"

    horizon: int = Field(1, ge=1, le=2520)
    """The number of bars."""
    overlapping: bool = False
    """Use a rolling mean moved by one bar, most of which precedes the trade. This reproduces the
    fit published for LIFA-Net, and is not a forecast."""

    def compute(self, market: Market, rows: Rows) -> Labels:
        ahead = 1 if self.overlapping else self.horizon
        mean = _sum_of_returns(market, rows, ahead - self.horizon, ahead)
        mean /= self.horizon
        return Labels(mean, rows.traded + 2 * ahead)

    def report(self, outcome: "qframe.Outcome") -> list[Section]:
        if not self.overlapping or not len(rows := outcome.predicted_rows):
            return []
        delay = int(rows.traded[0] - rows.decided[0] + 1) // 2
        known = max(self.horizon - 1 - delay, 0)
        part = _sum_of_returns(outcome.market, rows, -known - delay, -delay) / self.horizon
        label = outcome.predictions["label"]
        both = label.notna() & np.isfinite(part)
        r2 = 1 - ((label - part)[both] ** 2).mean() / label[both].var(ddof=0)
        blocks: list[Block] = [
            f"{known} of the {self.horizon} returns in each label were already known at the "
            "decision. Adding those up, with no model, gives the R² below, so a fit near it shows "
            "no skill. Profit comes from prices after the trade and is not affected.",
            Figure("known_share", "Share of the label already known", known / self.horizon, ".0%"),
            Figure("known_r2", "R² of the known returns alone", r2, ".3f"),
        ]
        return [Section("overlap", "The label overlaps the inputs", blocks)]


class AboveMedian(qframe.Label):
    """1 when the return after the trade is above the median of that date's universe, else 0.

    A return equal to the median is 0. Source: Fischer and Krauss (2018).
    """

    name = "above_median"
    task = "classification"

    horizon: int = Field(1, ge=1, le=2520)
    """The number of bars over which returns are compounded."""

    def compute(self, market: Market, rows: Rows) -> Labels:
        if rows.event is not None:
            raise qframe.StrategyError("it compares assets on one date, not announcements.")
        known = rows.traded + 2 * self.horizon
        returns = market.return_between(rows.asset, rows.traded, known)
        panel = np.full(market.total_return.shape, np.nan)
        panel[rows.bar, rows.asset] = np.where(rows.eligible, returns, np.nan)
        panel.sort(axis=1)  # NaN goes last; np.nanmedian is ten times slower
        bars, count = np.arange(len(panel)), np.count_nonzero(~np.isnan(panel), axis=1)
        median = (panel[bars, (count - 1) // 2] + panel[bars, count // 2]) / 2
        returns -= median[rows.bar]
        # Equal returns can differ in their last bits after dividing by different bases.
        return Labels(np.where(np.isnan(returns), np.float32("nan"), returns > 1e-12), known)


def _sum_of_returns(market: Market, rows: Rows, start: int, stop: int) -> Floats:
    """One-bar returns added up from `start` to `stop` bars after each trade, across any gap."""
    sums = np.empty(len(rows))
    for first in range(0, len(rows), _BLOCK_ROWS):
        part = slice(first, first + _BLOCK_ROWS)
        asset, traded = rows.asset[part], rows.traded[part]
        value = last = market.value_at(asset, traded + 2 * start)
        total = np.where(traded // 2 < market.delisted[asset], last * 0, np.nan)
        for bars in range(start + 1, stop + 1):
            value = market.value_at(asset, traded + 2 * bars)
            priced = value >= 0
            with np.errstate(invalid="ignore"):
                np.add(total, value / last - 1, out=total, where=priced & (last > 0))
            np.copyto(last, value, where=priced)
        sums[part] = np.where(value >= 0, total, np.nan)
    return sums


@qframe.hookimpl
def register_labels() -> list[type[qframe.Label]]:
    return [ForwardReturn, AboveMedian]
