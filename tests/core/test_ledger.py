"""The backtester against hand-worked cases and a naive ledger that counts shares and cash."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qframe
from qframe import NEVER, Rates, Trading
from qframe.ledger import backtest
from qframe.targets import Targets
from support import weekdays

NAN = np.nan


def market_of(closes, opens=None, delisted=None):
    closes = np.array(closes, float)
    return qframe.Market(
        calendar=qframe.Calendar(weekdays(len(closes))),
        assets=tuple(f"A{i}" for i in range(closes.shape[1])),
        total_return=closes,
        total_return_open=None if opens is None else np.array(opens, float),
        fields={"close": closes},
        delisted=np.array(delisted if delisted is not None else [NEVER] * closes.shape[1]),
    )


def run(market, targets, rates=(), **trading):
    """`targets` maps a mark to every asset's weight."""
    weights = np.array(list(targets.values()), float).reshape(len(targets), len(market.assets))
    targets = Targets.from_matrix(np.array(list(targets)), weights)
    return backtest(market, targets, rates, Trading(**trading), 0, len(market.calendar) - 1)


def naive(market, targets, rates, risk_free, write_off_days):
    """Net return, gross return and turnover for each bar, in currency and shares."""
    cash, shares, price, silent, exits = 1_000_000.0, {}, {}, {}, {}
    equity, lines = cash, []
    dates = market.calendar.dates

    def worth():
        return cash + sum(count * price[asset] for asset, count in shares.items())

    for bar in range(len(dates)):
        paid = turnover = 0.0
        cash *= (1 + risk_free) ** (1 / 252)
        for asset, count in shares.items():
            if count < 0:
                days = (dates[bar] - dates[bar - 1]).astype(int)
                paid += -count * price[asset] * rates.borrow * days / 360
        cash -= paid
        for side, quotes in enumerate((market.total_return_open[bar], market.total_return[bar])):
            mark = 2 * bar + side
            quoted = {asset: quote for asset, quote in enumerate(quotes) if not np.isnan(quote)}
            price |= quoted
            if side:
                silent = {a: 0 if a in quoted else silent.get(a, 0) + 1 for a in shares}
                for asset in list(shares):
                    if bar == market.delisted[asset] or silent[asset] >= write_off_days:
                        cash += shares.pop(asset) * price[asset]
                        exits.pop(asset, None)
            before = worth()
            open_for_trade = {a for a in quoted if mark <= 2 * market.delisted[a]}
            if mark in targets:
                wanted = dict(enumerate(targets[mark]))
                stuck = [a for a in shares if a not in open_for_trade]
                exits = {a: side for a in stuck if wanted[a] * shares[a] <= 0}
                room = sum(map(abs, wanted.values()))
                room -= sum(abs(shares[a]) * price[a] for a in stuck) / before
                wanted = {a: w for a, w in wanted.items() if a in open_for_trade}
                asked = sum(map(abs, wanted.values()))
                if stuck and asked > max(room, 0):
                    wanted = {a: w * max(room, 0) / asked for a, w in wanted.items()}
            else:
                wanted = {a: 0 for a in exits if exits[a] == side and a in open_for_trade}
            for asset, weight in wanted.items():
                order = weight * before / price[asset] - shares.pop(asset, 0)
                value = abs(order) * price[asset]
                fee = value * (rates.buy if order > 0 else rates.sell)
                fee += value * rates.impact[bar, asset] * (value / before) ** 0.5
                cash -= order * price[asset] + fee
                paid, turnover = paid + fee, turnover + value / before
                exits.pop(asset, None)
                silent[asset] = 0
                if weight:
                    shares[asset] = weight * before / price[asset]
        lines.append((worth() / equity - 1, (worth() + paid) / equity - 1, turnover))
        equity = worth()
    return np.array(lines).T


@settings(max_examples=150)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0.02, 0.3, 0.9]), st.sampled_from([0, 0.1, 0.4]))
def test_agrees_with_a_naive_ledger(seed, busy, gaps):
    rng = np.random.default_rng(seed)
    bars, assets = 60, 6
    closes = 20 * np.exp(rng.normal(0, 0.03, (bars, assets)).cumsum(axis=0))
    opens = closes * np.exp(rng.normal(0, 0.01, closes.shape))
    closes[rng.random(closes.shape) < gaps] = NAN
    closes[20 : rng.integers(20, 40), 0] = NAN
    delisted = np.where(rng.random(assets) < 0.3, rng.integers(5, bars, assets), NEVER)
    for asset in np.flatnonzero(delisted < NEVER):
        closes[delisted[asset], asset] = rng.uniform(10, 25)
        closes[delisted[asset] + 1 :, asset] = NAN
    opens[np.isnan(closes) | (rng.random(closes.shape) < gaps)] = NAN
    market = market_of(closes, opens, delisted)
    targets = {
        int(mark): rng.uniform(-0.25, 0.3, assets) * (rng.random(assets) < 0.6)
        for mark in np.flatnonzero(rng.random(2 * bars) < busy)
    }
    rates = Rates(buy=0.001, sell=0.002, impact=rng.uniform(0, 0.01, closes.shape), borrow=0.05)

    ledger = run(market, targets, [rates], risk_free=0.04, write_off_days=7)

    expected = naive(market, targets, rates, 0.04, 7)
    actual = ledger.net, ledger.gross, ledger.turnover
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-10)


def test_positions_drift_and_a_round_trip_is_charged_in_halves():
    market = market_of([[10, 10], [12, 10], [12, 5], [12, 5]])
    ledger = run(market, {1: [0.5, 0.5], 7: [0, 0]}, [Rates(buy=0.00025, sell=0.00025)])
    assert ledger.turnover == pytest.approx([1, 0, 0, 0.85 / 0.84975])
    assert ledger.net[:3] == pytest.approx([-0.00025, 0.1 / 0.99975, -0.25 / 1.09975])
    assert ledger.gross[[0, 3]] == pytest.approx([0, 0])


def test_a_trade_at_the_open_misses_the_overnight_move():
    market = market_of([[10], [12], [15]], opens=[[10], [11], [13.2]])
    assert run(market, {2: [1], 4: [0]}).net == pytest.approx([0, 1 / 11, 0.1])


def test_cash_earns_the_risk_free_rate_unless_switched_off():
    market = market_of([[10]] * 252)
    assert np.prod(1 + run(market, {}, risk_free=0.03).net) == pytest.approx(1.03)
    assert not run(market, {}, risk_free=0.03, cash_interest=False).net.any()


def test_a_blocked_entry_stays_cash():
    ledger = run(market_of([[NAN, 10], [10, 10], [20, 11]]), {1: [0.5, 0.5]})
    assert ledger.net == pytest.approx([0, 0, 0.05])
    assert ledger.incidents["blocked_entries"] == 1


def test_a_blocked_exit_is_retried_and_earns_the_whole_move():
    ledger = run(market_of([[10], [NAN], [NAN], [7], [14]]), {1: [1], 3: [0]})
    assert ledger.net == pytest.approx([0, 0, 0, -0.3, 0])
    assert ledger.turnover == pytest.approx([1, 0, 0, 1, 0])


def test_a_frozen_position_counts_towards_gross_exposure():
    ledger = run(market_of([[10, 10], [NAN, 10], [NAN, 11]]), {1: [0.4, 0], 3: [0, 1]})
    assert ledger.long[1] == pytest.approx(1)
    assert ledger.net[2] == pytest.approx(0.06)


@pytest.mark.parametrize(("gap", "earned"), [(19, 1.0), (20, 0.0)])
def test_twenty_unpriced_days_turn_a_position_into_cash(gap, earned):
    ledger = run(market_of([[10]] + [[NAN]] * gap + [[20]]), {1: [1]})
    assert ledger.net[-1] == earned


@pytest.mark.parametrize(("weight", "profit"), [(0.5, -0.15), (-0.5, 0.15)])
def test_a_delisting_pays_its_return_once_and_cannot_be_traded(weight, profit):
    market = market_of([[10], [7], [NAN]], delisted=[1])
    ledger = run(market, {1: [weight], 3: [weight]})
    assert ledger.net == pytest.approx([0, profit, 0])
    assert ledger.turnover == pytest.approx([0.5, 0, 0])
    assert ledger.long[1] == ledger.short[1] == 0


def test_equity_at_or_below_zero_ends_the_run():
    ledger = run(market_of([[10], [15], [25], [5]]), {1: [-1]})
    assert ledger.ruined
    assert ledger.net == pytest.approx([0, -0.5, -1])


@pytest.mark.parametrize(
    ("limit", "turnover"), [(0.1, [0, 0, 1, 0, 1]), ({"B*": 0.1, "*": 0.2}, [0, 1, 0, 1, 0])]
)
def test_nothing_is_bought_at_limit_up_or_sold_at_limit_down(limit, turnover):
    market = market_of([[10.04], [11.04], [11.50], [10.35], [10.0]])  # 10.04 x 1.1 rounds to 11.04
    ledger = run(market, {3: [1], 5: [1], 7: [0]}, price_limit=limit)
    assert ledger.turnover == pytest.approx(turnover)
