"""The label of the earnings-surprise study."""

import numpy as np
import pandas as pd

import qframe
from qframe import Labels, Market, Rows
from qframe.sections import Chart, Figure, Section
from qframe.stats import rank_correlation_by


class EpsSurprise(qframe.Label):
    """tanh((actual - consensus) / |consensus|), known from the first mark after the announcement.

    It is missing where the consensus is zero. Source: Liu, Ouyang and Xu (2022).
    """

    name = "eps_surprise"
    per_announcement = True

    def compute(self, market: Market, rows: Rows) -> Labels:
        events = market.earnings
        return Labels(np.tanh(events.surprise[rows.event]), events.known[rows.event])

    def report(self, outcome: "qframe.Outcome") -> list[Section]:
        market, rows, predictions = outcome.market, outcome.predicted_rows, outcome.predictions
        if not len(rows) or rows.closed is None:
            return []
        returns = market.return_between(rows.asset, rows.traded, rows.closed)
        quarters = pd.DatetimeIndex(market.earnings.announced[rows.event]).to_period("Q")
        number, names = pd.factorize(quarters, sort=True)
        signals = {
            "Actual surprise": market.earnings.surprise[rows.event],
            "Prediction": predictions["prediction"].to_numpy(),
        }
        table = pd.DataFrame(
            {
                name: rank_correlation_by(signal, returns, number)
                for name, signal in signals.items()
            },
            index=names.astype(str),
        )
        actual, predicted = table.mean()
        blocks: list[Figure | Chart | str] = [
            "A surprise can be forecast without the forecast earning anything: prices move on the "
            "part that nobody expected. These are mean quarterly rank correlations with the return "
            "of each announcement's trade.",
            Figure("actual_and_return", "Actual surprise against return", actual, ".3f"),
            Figure("prediction_and_return", "Prediction against return", predicted, ".3f"),
            Chart("Rank correlation with the trade's return", table, bars=True),
        ]
        return [Section("surprise", "Surprise and return", blocks)]


@qframe.hookimpl
def register_labels() -> list[type[qframe.Label]]:
    return [EpsSurprise]
