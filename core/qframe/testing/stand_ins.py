"""A strategy of the plainest parts, into which the component under test is put."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from qframe.arrays import Array, Floats
from qframe.components.feature import Feature
from qframe.components.label import Label, Labels
from qframe.components.model import Signal
from qframe.components.rule import PortfolioRule
from qframe.components.source import DataSource
from qframe.data import Data
from qframe.loading import load_market
from qframe.market import Market
from qframe.rows import Rows
from qframe.samples import build_rows, compute_feature
from qframe.settings import Schedule
from qframe.signals import Signals
from qframe.strategy import Strategy
from qframe.testing.made_up import Given, made_up_data

Sources = Mapping[str, Data | DataSource]


class _LastReturn(Feature):
    name = "return"

    def compute(self, market: Market, rows: Rows) -> dict[str, Array]:
        return {self.name: rows.at(market.returns)}


class _NextReturn(Label):
    name = "next_return"

    def compute(self, market: Market, rows: Rows) -> Labels:
        end = rows.traded + 2
        return Labels(market.return_between(rows.asset, rows.traded, end), end)


class _FirstFeature(Signal):
    name = "first_feature"

    def predict(self, features: dict[str, Floats]) -> Floats:
        return next(iter(features.values()))


class _HoldAll(PortfolioRule):
    name = "hold_all"

    def weights(self, signals: Signals, market: Market) -> Floats:
        return signals.equal_weights(np.ones(len(signals), bool))


def stand_in_strategy(data: Sources, **parts: Any) -> Strategy:
    """A strategy on some data, with stand-ins for the parts that are not given."""
    plain = {
        "data": {k: Given(data=v) if isinstance(v, Data) else v for k, v in data.items()},
        "features": [_LastReturn()],
        "label": _NextReturn(),
        "schedule": Schedule(train="1 year", test="1 quarter"),
        "model": _FirstFeature(),
        "portfolio": _HoldAll(),
    }
    return Strategy(**plain | parts)


def made_up_market(data: Sources | None = None) -> Market:
    """The market that components would be given, from `made_up_data()` or from your own."""
    return load_market(stand_in_strategy(data or made_up_data())).market


def feature_values(feature: Feature, data: Sources | None = None, **parts: Any) -> pd.DataFrame:
    """A feature's unscaled columns by `asset` and `date`, to compare with hand-worked numbers."""
    strategy = stand_in_strategy(data or made_up_data(), **parts)
    market = load_market(strategy).market
    rows = build_rows(strategy, market)[0]
    who, when = np.array(market.assets)[rows.asset], market.calendar.date_of(rows.decided // 2)
    index = pd.MultiIndex.from_arrays([who, when], names=["asset", "date"])
    return pd.DataFrame(compute_feature(feature, market, rows), index)
