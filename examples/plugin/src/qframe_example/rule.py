"""A portfolio rule, with a section of its own in the report."""

import numpy as np
from pydantic import Field

import qframe
from qframe.sections import Figure, Section


class RankWeighted(qframe.PortfolioRule):
    """Every asset, weighted by how far its rank is from the middle. Longs and shorts cancel."""

    name = "rank_weighted"

    gross: float = Field(1.0, gt=0)
    """The sum of absolute weights."""

    def weights(self, signals: qframe.Signals, market: qframe.Market) -> qframe.Floats:
        tilt = (signals.size - 1) / 2 - signals.rank
        total = np.bincount(signals.rows.decided, np.abs(tilt))[signals.rows.decided]
        return self.gross * tilt / total.clip(1)

    def report(self, outcome: "qframe.Outcome") -> list[Section]:
        largest = outcome.weights["weight"].abs().max()
        figure = Figure("largest_weight", "Largest weight", largest, ".2%")
        return [Section("concentration", "Concentration", [figure])]
