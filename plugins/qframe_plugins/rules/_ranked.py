"""What the rules that buy the top and sell the bottom of a ranking share."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

import qframe
from qframe import Bools, Floats, Market, Signals
from qframe.sections import Section
from qframe_plugins.rules._picks import picks_section


class RankedRule(qframe.PortfolioRule):
    """Holds the two ends of each section's ranking."""

    side: Literal["long", "short", "both"] = "both"
    """Which legs to hold. With both, each group is long and short by the same amount."""
    gross: float = Field(1.0, gt=0, le=20)
    """The sum of absolute weights. With both legs, 1 averages them and 2 adds them."""

    @abstractmethod
    def ends(self, signals: Signals) -> tuple[Bools, Bools]:
        """Which rows are in the top and which in the bottom."""

    @property
    def memory(self) -> qframe.Span:
        return qframe.Span(0, "bar")

    def weights(self, signals: Signals, market: Market) -> Floats:
        top, bottom = self.ends(signals)
        if self.side != "both":
            picked, sign = (top, 1) if self.side == "long" else (bottom, -1)
            return signals.equal_weights(picked, sign * self.gross)
        held = np.flatnonzero(top | bottom)
        section, is_long = signals.section[held], top[held]
        longs, shorts = np.bincount(section, is_long), np.bincount(section, ~is_long)
        paired = np.zeros(len(signals), bool)
        paired[held] = (longs * shorts > 0)[section]
        weights = signals.equal_weights(paired, self.gross)
        # Each section keeps its share by number of picks, and splits it evenly between its legs.
        leg = np.where(is_long, longs[section], -shorts[section])
        weights[held] *= (longs + shorts)[section] / (2 * leg)
        return weights

    def report(self, outcome: "qframe.Outcome") -> list[Section]:
        if outcome.strategy.per_announcement or not outcome.decisions.picks.any():
            return []
        return [picks_section(outcome, self.gross / 2 if self.side == "both" else self.gross)]
