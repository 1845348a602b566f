"""Buying into announcements whose predicted surprise is high."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

import qframe
from qframe import Floats, Market, Signals
from qframe.sections import Section
from qframe_plugins.rules._quarters import quarters_section


class SurpriseThreshold(qframe.PortfolioRule):
    """Long each announcement predicted above a threshold, in equal weights; cash otherwise.

    Quarters are calendar quarters of the announcement. Source: Liu, Ouyang and Xu (2022).
    """

    name = "surprise_threshold"
    warmup_folds = 1

    top: float = Field(1 / 6, gt=0, lt=1)
    """The share of a quarter's predictions that lie above its threshold."""
    threshold: Literal["previous_quarter", "fixed"] = "previous_quarter"
    """Use the previous quarter's, or one mean of the quarters' before the traded period."""
    quarters: int = Field(20, ge=1)
    """The most quarters that a fixed threshold averages."""
    combine: Literal["union", "sleeves", "mean"] = "union"
    """Hold what any member picks, give each member an equal sleeve, or pick on their mean."""

    @property
    def memory(self) -> qframe.Span | None:
        return None if self.threshold == "fixed" else qframe.Span(1, "quarter")

    def weights(self, signals: Signals, market: Market) -> Floats:
        if signals.rows.event is None:
            raise qframe.StrategyError("it trades announcements, so it needs an earnings label.")
        picked = self._predictions(signals) > self.thresholds(signals)
        return (picked if self.combine == "sleeves" else picked.any(axis=1)).astype(float)

    def thresholds(self, signals: Signals) -> Floats:
        """Rows x members; NaN where no earlier quarter gives one."""
        quarter, first = _quarter(signals.date), _quarter(signals.start)
        cuts = (
            pd.DataFrame(self._predictions(signals), dtype=float)
            .groupby([quarter, signals.group])
            .quantile(1 - self.top)
        )
        if self.threshold == "previous_quarter":
            return cuts.reindex(pd.MultiIndex.from_arrays([quarter - 1, signals.group])).to_numpy()
        age = first - cuts.index.get_level_values(0)
        means = cuts[(age >= 1) & (age <= self.quarters)].groupby(level=1).mean()
        return np.where((quarter >= first)[:, None], means.reindex(signals.group), np.nan)

    def report(self, outcome: "qframe.Outcome") -> list[Section]:
        return [quarters_section(outcome, self.thresholds(outcome.decisions.signals))]

    def _predictions(self, signals: Signals) -> Floats:
        return signals.prediction[:, None] if self.combine == "mean" else signals.members


def _quarter(dates: qframe.Dates | np.datetime64) -> qframe.Ints:
    return np.asarray(dates, "datetime64[M]").astype(np.int64) // 3


@qframe.hookimpl
def register_portfolio_rules() -> list[type[qframe.PortfolioRule]]:
    return [SurpriseThreshold]
