"""One component of each kind, and the hooks that offer them."""

import qframe
from qframe_example.cost import PerShare
from qframe_example.feature import NearHigh
from qframe_example.label import ScaledReturn
from qframe_example.model import Bins
from qframe_example.rule import RankWeighted
from qframe_example.source import PolicyRate


@qframe.hookimpl
def register_data_sources() -> list[type[qframe.DataSource]]:
    return [PolicyRate]


@qframe.hookimpl
def register_features() -> list[type[qframe.Feature]]:
    return [NearHigh]


@qframe.hookimpl
def register_labels() -> list[type[qframe.Label]]:
    return [ScaledReturn]


@qframe.hookimpl
def register_models() -> list[type[qframe.Model]]:
    return [Bins]


@qframe.hookimpl
def register_portfolio_rules() -> list[type[qframe.PortfolioRule]]:
    return [RankWeighted]


@qframe.hookimpl
def register_cost_models() -> list[type[qframe.CostModel]]:
    return [PerShare]
