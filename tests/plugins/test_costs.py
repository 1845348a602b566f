"""Each cost model against a case worked by hand."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import qframe
from qframe_plugins.costs.fees import Borrow, Bps, BuySell, HalfSpread
from qframe_plugins.costs.liquidity import SquareRootImpact
from qframe_plugins.rules.median_rank import MedianRank
from support import outcome, quotes, random_quotes, strategy
from toy_models import Ridge

BPS = 1e-4


class Once(qframe.PortfolioRule):
    """From Friday 3 January, 60% long in one asset and 40% short in the other."""

    name = "once"

    def weights(self, signals, market):
        return np.array([0.6, -0.4])[signals.rows.asset]


def charged(*costs, data=None):
    prices = quotes([[10, 20], [11, 20], [9.9, 20], [9.9, 20]], volume=np.full((4, 2), 1e5))
    start = qframe.Schedule(start=date(2020, 1, 3))
    once = strategy(prices, data, portfolio=Once(rebalance="9 bars"), costs=costs, schedule=start)
    return outcome(once).ledger


def test_models_add_up_and_are_kept_apart():
    ledger = charged(Bps(round_trip=5), BuySell(buy=1, sell=10), HalfSpread(spread_bps=8))
    assert ledger.costs[0] / BPS == pytest.approx([2.5, 0.6 + 4, 4])
    assert ledger.net[0] / BPS == pytest.approx(-11.1)


def test_a_duty_applies_between_its_dates():
    old, new = BuySell(sell=10, end=date(2020, 1, 2)), BuySell(sell=5, start=date(2020, 1, 3))
    assert charged(old, new).costs[0] / BPS == pytest.approx([0, 2])


def test_a_weekend_is_three_days_of_borrowing():
    assert charged(Borrow(annual_bps=360)).costs[:, 0] / BPS == pytest.approx([0, 0.4 * 3])


def test_an_assets_own_spread_replaces_the_default_once_it_is_known():
    frame = pd.DataFrame(
        {"date": pd.to_datetime(["2020-01-02", "2020-01-03"]), "asset": "A00", "spread": [30, 99]}
    )
    data = {"mine": qframe.Observations(values=frame)}
    ledger = charged(HalfSpread(spread_bps=10, column="spread"), data=data)
    assert ledger.costs[0, 0] / BPS == pytest.approx(0.6 * 15 + 0.4 * 5)


def test_impact_is_volatility_times_the_root_of_participation():
    close = [[100, 50], [110, 51], [99, 50], [99, 50], [99, 50]]
    prices = quotes(close, volume=np.full((5, 2), 1e4))
    model = SquareRootImpact(capital=1e5, coefficient=0.5, window=2)
    start = qframe.Schedule(start=date(2020, 1, 6))
    ledger = outcome(strategy(prices, portfolio=Once(), costs=[model], schedule=start)).ledger
    first = 0.6 * 0.5 * (0.2 / 2**0.5) * (60_000 / 1_045_000) ** 0.5
    second = 0.4 * 0.5 * ((0.02 + 1 / 51) / 2**0.5) * (40_000 / 505_000) ** 0.5
    assert ledger.costs[0, 0] == pytest.approx(first + second)


def test_changing_the_rule_or_the_costs_trains_nothing():
    parts = {"model": Ridge(penalty=7), "schedule": qframe.Schedule(train="80%")}
    first = outcome(strategy(random_quotes(), **parts))
    other = strategy(random_quotes(), portfolio=MedianRank(k=5), costs=[Bps(round_trip=9)], **parts)
    assert (first.forecast.trained, outcome(other).forecast.trained) == (1, 0)
